//! Looks for a cheaper program by replacing one term at a time, cheapest method first.
//!
//! `best` is always proved to refine `reference`, the program as it was given.

use ahash::AHashSet;

use super::enumerate::{Bank, Expression, Goal, candidates};
use super::normal::Forms;
use super::outline::{MOST_OPS, OpSet, Outline};
use super::probe::Probe;
use super::prove::{LazySolver, Prover, Verdict};
use super::samples::{Cell, Samples};
use super::terms::{Cost, Kind, Op, Prices, TermId, Terms, mask};
use crate::dialect::scalar::Operator::*;
use crate::extract::{Meter, Random};
use crate::verify::smt::Budget;

const SAMPLES: usize = 256;
/// The rounds of the random walk in a deep search.
pub(super) const DEEP_ROUNDS: u32 = 3;
/// The most ops that the enumerator puts in place of one term.
const LARGEST_REPLACEMENT: usize = 6;
/// The solver's budget for a first attempt, and for the last one on the best unproved candidate.
const FIRST_BUDGET: Budget = Budget(2_000_000);
const LAST_BUDGET: Budget = Budget(12_000_000);

/// A term to replace, and the ops that would go with it.
type Target = (TermId, OpSet);

/// A program to improve, and what its replacement may be like.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Problem {
    pub terms: Terms,
    pub reference: Vec<TermId>,
    /// For each output, how many of the inputs exist where it is needed.
    pub available: Vec<usize>,
    pub prices: Prices,
    /// Whether the words of 64 bits are `index`, which may really have 32.
    pub has_loose_index: bool,
}

/// How much to try.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Depth {
    /// Normal forms, and expressions of up to about three ops. It takes milliseconds.
    Shallow,
    /// Also expressions of up to about five ops, and a short random walk.
    Deep,
    /// A random walk of this many rounds, from a program that a deep search has left as it is.
    Wandering(u32),
}

/// The expressions that are enumerated over a cut.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scope {
    /// One op, on the cut and many constants.
    Small,
    /// One op, on the program's other terms.
    Neighbours,
    /// Two ops, on the cut and the likeliest constants.
    Medium,
    /// Three of the commonest ops, on the cut and hardly any constants.
    Large,
}

pub(super) struct Search<'a, 's> {
    pub problem: Problem,
    pub best: Vec<TermId>,
    pub cost: Cost,
    pub samples: Samples,
    /// Rows that have refuted candidates, latest last.
    pub hard: Vec<usize>,
    pub meter: &'a Meter<'a>,
    pub random: Random,
    solver: &'a LazySolver<'s>,
    /// Candidates that passed the tests and that the solver left open.
    unproved: Vec<(Cost, Vec<TermId>)>,
    /// Questions that found nothing: a target, how many ops die with it, and the leaves.
    fruitless: AHashSet<(Scope, TermId, usize, Vec<TermId>)>,
    rewritten: AHashSet<(TermId, usize)>,
}

impl<'a, 's> Search<'a, 's> {
    pub fn new(
        problem: Problem,
        solver: &'a LazySolver<'s>,
        meter: &'a Meter<'a>,
        seed: u64,
    ) -> Option<Self> {
        let Problem { terms, reference, prices, .. } = &problem;
        let mut random = Random(seed);
        Some(Self {
            best: reference.clone(),
            cost: prices.of(terms, reference)?,
            samples: Samples::generate(terms, reference, SAMPLES, &mut random),
            hard: Vec::new(),
            problem,
            meter,
            random,
            solver,
            unproved: Vec::new(),
            fruitless: AHashSet::new(),
            rewritten: AHashSet::new(),
        })
    }

    /// Improves `best` until nothing at `depth` does, or the meter is spent.
    pub fn run(&mut self, depth: Depth) {
        let step = match depth {
            Depth::Shallow => Self::shallow_step,
            _ => Self::deep_step,
        };
        if let Depth::Wandering(rounds) = depth
            && !(self.has_room() && self.wander(rounds))
        {
            return;
        }
        while !self.meter.is_spent() && self.cost.ops > 0 && step(self) {}
    }

    fn shallow_step(&mut self) -> bool {
        self.rewrite()
            || self.enumerate(Scope::Small)
            || self.route_bits()
            || self.enumerate(Scope::Neighbours)
    }

    fn deep_step(&mut self) -> bool {
        self.rewrite()
            || self.enumerate(Scope::Small)
            || self.route_bits()
            || self.has_room() && self.enumerate(Scope::Medium)
            || self.enumerate(Scope::Neighbours)
            || self.has_room() && (self.wander(DEEP_ROUNDS) || self.enumerate(Scope::Large))
            || self.retry_unproved()
    }

    /// With one op for each output, only a small expression could be better.
    fn has_room(&self) -> bool {
        self.cost.ops > self.best.len()
    }

    /// The ops that could be replaced, those that free most first, each with what it frees.
    pub fn targets(&self, outline: &Outline) -> Vec<Target> {
        let terms = &self.problem.terms;
        let narrow = outline.ops.iter().filter(|&&id| terms[id].width <= 64);
        let mut targets: Vec<_> = narrow.map(|&id| (id, outline.private(terms, id))).collect();
        targets.sort_by_key(|(_, private)| std::cmp::Reverse(private.count()));
        targets
    }

    /// Writes terms anew from their normal forms: all outputs together, then each term alone.
    pub fn rewrite(&mut self) -> bool {
        let mut forms = Forms::default();
        let mut ways = |search: &mut Self, target| {
            let Problem { terms, prices, .. } = &mut search.problem;
            forms.rewrite(terms, prices, target, search.meter)
        };
        if self.best.len() > 1 {
            let mut outputs = self.best.clone();
            for output in &mut outputs {
                let ways = ways(self, *output);
                let cost = |&way: &TermId| {
                    Some((self.problem.prices.of(&self.problem.terms, &[way])?, way))
                };
                *output = ways.iter().filter_map(cost).min().map_or(*output, |(_, way)| way);
            }
            if self.consider(vec![outputs]) {
                return true;
            }
        }
        for (target, private) in self.targets(&Outline::new(&self.problem.terms, &self.best)) {
            let is_algebraic = matches!(
                self.problem.terms.op(target),
                Some(Op::Scalar(Add | Sub | Mul | Shl | And | Or | Xor))
            );
            if is_algebraic
                && !self.meter.is_spent()
                && self.rewritten.insert((target, private.count()))
            {
                let ways = ways(self, target).into_iter();
                let programs =
                    ways.map(|way| self.problem.terms.replace(&self.best, target, way)).collect();
                if self.consider(programs) {
                    return true;
                }
            }
        }
        false
    }

    fn enumerate(&mut self, scope: Scope) -> bool {
        let outline = Outline::new(&self.problem.terms, &self.best);
        let (fewest_ops, most_cuts) = match scope {
            Scope::Small => (2, 60),
            Scope::Neighbours => (1, usize::MAX),
            Scope::Medium => (3, 5),
            Scope::Large => (5, 2),
        };
        let mut by_cut: Vec<(Vec<TermId>, Vec<Target>)> = Vec::new();
        for (target, private) in self.targets(&outline) {
            let terms = &self.problem.terms;
            let limit = self.limit(&outline, private);
            let cuts = match scope {
                _ if limit + 1 < fewest_ops => continue,
                Scope::Neighbours => vec![self.neighbours(&outline, target, 20)],
                _ => outline.cuts(terms, target, if scope == Scope::Large { 3 } else { 5 }),
            };
            for (rank, cut) in cuts.into_iter().enumerate() {
                let outside =
                    cut.iter().fold(OpSet::default(), |all, &leaf| all.or(outline.needs(leaf)));
                let is_worthwhile =
                    rank == 0 || cut.len() <= 3 && private.without(outside).count() >= fewest_ops;
                match by_cut.iter().position(|known| known.0 == cut) {
                    _ if !is_worthwhile => {}
                    Some(at) => by_cut[at].1.push((target, private)),
                    None => by_cut.push((cut, vec![(target, private)])),
                }
            }
        }
        for (cut, mut targets) in by_cut.into_iter().take(most_cuts) {
            targets.truncate(if scope == Scope::Small { usize::MAX } else { 6 });
            targets.retain(|&(id, private)| {
                self.fruitless.insert((scope, id, private.count(), cut.clone()))
            });
            // Candidates that fail show which samples the enumerator should have seen.
            for _ in 0..4 {
                let before = self.hard.len();
                if targets.is_empty() || self.meter.is_spent() {
                    break;
                } else if self.enumerate_over(scope, &cut, &targets) {
                    return true;
                } else if self.hard.len() == before {
                    break;
                }
            }
        }
        false
    }

    fn enumerate_over(&mut self, scope: Scope, cut: &[TermId], targets: &[Target]) -> bool {
        let Some(probe) = self.probe(&self.best.clone()) else { return false };
        let (constants, size) = match scope {
            Scope::Small => (80, (1, 20_000)),
            Scope::Neighbours => (12, (1, 20_000)),
            Scope::Medium => (if cut.len() > 2 { 5 } else { 14 }, (2, 120_000)),
            Scope::Large => (2, (3, 200_000)),
        };
        let mut ops: Vec<_> = self.problem.prices.ops().collect();
        if scope == Scope::Large {
            ops.retain(|&(op, ..)| {
                self.is_in_use(op) || op.is(|it| matches!(it, Add | Sub | And | Or | Xor))
            });
        }
        let constants = self.constants(cut, targets[0].0, constants);
        let atoms = probe.atoms(&mut self.problem.terms, &mut self.samples, cut, &constants);
        let bank = Bank::new(&self.problem.terms, &atoms, ops, size, self.meter);
        targets.iter().any(|&(target, private)| {
            let limit = self.limit(&probe.outline, private);
            let exact = probe.exact_goal(&self.problem.terms, &mut self.samples, target);
            let relaxed = (size.0 == 1)
                .then(|| probe.relaxed_goal(&mut self.problem.terms, &mut self.samples, target));
            [Some(exact), relaxed.flatten()].into_iter().flatten().any(|goal| {
                let programs = self.programs(&probe, &bank, &goal, (target, private), limit);
                self.consider(programs)
            })
        })
    }

    pub fn probe(&mut self, outputs: &[TermId]) -> Option<Probe> {
        let Problem { terms, reference, .. } = &self.problem;
        self.meter.spend(3000);
        Probe::new(terms, &mut self.samples, (reference, outputs), &self.hard)
    }

    /// The probed program with each candidate for `goal` in place of `target`.
    pub fn programs(
        &mut self,
        probe: &Probe,
        bank: &Bank,
        goal: &Goal,
        (target, private): Target,
        limit: usize,
    ) -> Vec<Vec<TermId>> {
        let terms = &mut self.problem.terms;
        let found = candidates(bank, goal, (probe.outline.bit(target), private), limit, self.meter);
        self.meter.spend(found.len() * 20 * probe.outline.ops.len());
        let program = |expression: &Expression| {
            let replacement = expression.build(bank, terms);
            terms.replace(&probe.outputs, target, replacement)
        };
        found.iter().map(program).collect()
    }

    /// How many ops could be cheaper than the ops `private`.
    fn limit(&self, outline: &Outline, private: OpSet) -> usize {
        let Problem { terms, prices, .. } = &self.problem;
        let Cost { price, ops } = outline.cost(terms, prices, private);
        let by_price = (price.saturating_sub(1) / prices.unit()) as usize;
        by_price.min(ops + 2).max(ops - 1).min(LARGEST_REPLACEMENT)
    }

    /// Up to `most` terms that do not need `target`, the nearest to it first, in order.
    pub fn neighbours(&self, outline: &Outline, target: TermId, most: usize) -> Vec<TermId> {
        let terms = &self.problem.terms;
        let below = terms.cone(&[target]);
        let mut near: Vec<TermId> = terms.inputs.iter().chain(&outline.ops).copied().collect();
        near.retain(|&id| !outline.needs(id).meets(outline.bit(target)));
        let is_below = |id: &TermId| below.binary_search(id).is_ok();
        near.sort_by_cached_key(|id| match () {
            () if is_below(id) && terms.op(*id).is_none() => (0, 0),
            () if is_below(id) => (1, outline.needs(target).without(outline.needs(*id)).count()),
            () if terms[*id].operands.iter().any(is_below) => (1, 4),
            () => (2, 0),
        });
        near.truncate(most);
        near.sort_unstable();
        near
    }

    pub fn is_in_use(&self, op: Op) -> bool {
        let terms = &self.problem.terms;
        terms.cone(&self.best).iter().any(|&id| terms.op(id) == Some(op))
    }

    /// For each width in play, the `most` constants that are likeliest to help with `target`.
    pub fn constants(&self, variables: &[TermId], target: TermId, most: usize) -> Vec<(u32, u64)> {
        let Problem { terms, reference, .. } = &self.problem;
        let mut widths: Vec<u32> =
            variables.iter().chain([&target]).map(|&id| terms[id].width).collect();
        widths.retain(|&width| width <= 64);
        widths.sort_unstable();
        widths.dedup();
        let of = |outputs: &[TermId]| -> Vec<u64> {
            terms.cone(outputs).iter().rev().filter_map(|&id| terms.constant_of(id)).collect()
        };
        let (own, given) = (of(&[target]), of(reference));
        let few = || own.iter().copied().take(5);
        let mut constants = Vec::new();
        for width in widths {
            let (last, half) = (u64::from(width) - 1, u64::from(width) / 2);
            let derived = few().flat_map(|a| {
                let with = move |b: u64| [a.wrapping_sub(b), a.wrapping_add(b), a.wrapping_mul(b)];
                [!a, a.wrapping_neg(), a.wrapping_add(1), a.wrapping_sub(1)]
                    .into_iter()
                    .chain(few().flat_map(with))
            });
            let all = ([u64::MAX, 1, 0].into_iter().chain(few()).chain([last, half, 2, 1 << last]))
                .chain(own.iter().chain(&given).copied().take(20))
                .chain(derived.take(25))
                .chain(3..last);
            let mut seen = AHashSet::new();
            let distinct = all.map(|bits| bits & mask(width)).filter(|&bits| seen.insert(bits));
            constants.extend(distinct.take(most).map(|bits| (width, bits)));
        }
        constants
    }

    /// The cost of a program that could stand where the reference does.
    pub fn cost_of(&self, program: &[TermId]) -> Option<Cost> {
        let Problem { terms, available, prices, .. } = &self.problem;
        let is_placeable = |(&output, &available): (&TermId, &usize)| {
            let is_late =
                |&id: &TermId| matches!(terms[id].kind, Kind::Input(at) if at >= available);
            available == terms.inputs.len() || !terms.cone(&[output]).iter().any(is_late)
        };
        let cost = prices.of(terms, program)?;
        let size = terms.cone(program).iter().filter(|&&id| terms.op(id).is_some()).count();
        (size <= MOST_OPS && program.iter().zip(available).all(is_placeable)).then_some(cost)
    }

    /// `program`, or the same without flags, if it passes the tests. Otherwise the failing row.
    pub fn tested(&mut self, program: Vec<TermId>) -> Result<Vec<TermId>, usize> {
        let Problem { terms, reference, .. } = &mut self.problem;
        self.meter.spend(300 * self.cost.ops);
        let Some(row) = self.samples.first_fault(terms, reference, &program) else {
            return Ok(program);
        };
        let plain = terms.without_flags(&program);
        if plain != program && self.samples.first_fault(terms, reference, &plain).is_none() {
            return Ok(plain);
        }
        Err(row)
    }

    /// Adopts the cheapest of `programs` that is better than `best` and can be proved.
    pub fn consider(&mut self, programs: Vec<Vec<TermId>>) -> bool {
        let priced =
            programs.into_iter().filter_map(|program| Some((self.cost_of(&program)?, program)));
        let mut better: Vec<_> = priced.filter(|(cost, _)| *cost < self.cost).collect();
        better.sort_by_key(|(cost, _)| *cost);
        let (mut lessons, mut failures) = (0, 0);
        for (cost, program) in better {
            let row = match self.tested(program) {
                _ if self.meter.is_spent() || failures == 2 => break,
                Ok(program) if self.unproved.iter().any(|(_, tried)| *tried == program) => continue,
                Ok(program) => {
                    // What defeats the solver once tends to do so again, in another form.
                    let budget = Budget(FIRST_BUDGET.0 >> self.unproved.len().min(4));
                    match self.adopt(&program, budget) {
                        Verdict::Proved => return true,
                        Verdict::Refuted(_) => self.samples.rows().len() - 1,
                        Verdict::Unknown => {
                            self.unproved.push((cost, program));
                            failures += 1;
                            continue;
                        }
                    }
                }
                Err(row) => row,
            };
            let recent = &self.hard[self.hard.len().saturating_sub(8)..];
            let has_poison = self.samples.rows()[row].contains(&Cell::Poison);
            if lessons < 4 && !has_poison && !recent.contains(&row) {
                self.hard.push(row);
                lessons += 1;
            }
        }
        false
    }

    /// Makes `program` the best if it can be proved.
    fn adopt(&mut self, program: &[TermId], budget: Budget) -> Verdict {
        let Problem { terms, reference, prices, has_loose_index, .. } = &self.problem;
        let (samples, solver) = (&mut self.samples, self.solver);
        let mut prover = Prover { terms, samples, solver, budget, meter: self.meter };
        // The best so far is the nearer, but it may have lost freedom that the reference gives.
        let (mut basis, mut verdict) = (&self.best, prover.prove(&self.best, program));
        if self.best != *reference
            && (verdict != Verdict::Proved)
            && (verdict != Verdict::Unknown || budget == LAST_BUDGET)
        {
            (basis, verdict) = (reference, prover.prove(reference, program));
        }
        if verdict == Verdict::Proved && *has_loose_index && !prover.prove_narrowed(basis, program)
        {
            return Verdict::Unknown;
        }
        if let (Verdict::Proved, Some(cost)) = (&verdict, prices.of(terms, program)) {
            (self.best, self.cost) = (program.to_vec(), cost);
        }
        verdict
    }

    /// Gives the solver longer on the cheapest candidate that it left open.
    fn retry_unproved(&mut self) -> bool {
        let cheapest = std::mem::take(&mut self.unproved).into_iter().min_by_key(|(cost, _)| *cost);
        cheapest.is_some_and(|(cost, program)| {
            cost < self.cost && self.adopt(&program, LAST_BUDGET) == Verdict::Proved
        })
    }
}
