//! A random walk among programs of about the same cost, to reach gains that no one step gives.
//!
//! Regrouping a sum, or computing one output from another, often pays only several steps later.
//! Steps are checked by tests alone; a program is proved when it beats the best.

use super::enumerate::Bank;
use super::search::Search;
use super::terms::{Cost, Op, TermId};
use crate::dialect::scalar::Operator::*;

/// The steps of one round, for each op of the program.
const STEPS_PER_OP: usize = 25;
/// How many ops the walk may be above the best program.
const LEEWAY: u64 = 2;

impl Search<'_, '_> {
    /// Walks for `rounds`, each from the best program, until that improves.
    pub(super) fn wander(&mut self, rounds: u32) -> bool {
        (0..rounds).any(|round| {
            let climbing = [0.0, 0.3, 0.1][round as usize % 3];
            let (mut program, mut cost) = (self.best.clone(), self.cost);
            for _ in 0..STEPS_PER_OP * self.cost.ops.min(16) {
                if self.meter.is_spent() {
                    break;
                }
                let unit = self.problem.prices.unit();
                let may_climb =
                    cost.price < self.cost.price + LEEWAY * unit && self.random.chance(climbing);
                if let Some(next) =
                    self.neighbour(&program, cost.price + u64::from(may_climb) * unit, may_climb)
                {
                    (cost, program) = next;
                }
                if cost < self.cost {
                    return self.consider(vec![program]);
                }
            }
            false
        })
    }

    /// `program` with one term replaced, at no more than `ceiling`. A gain is never passed over.
    fn neighbour(
        &mut self,
        program: &[TermId],
        ceiling: u64,
        may_climb: bool,
    ) -> Option<(Cost, Vec<TermId>)> {
        let probe = self.probe(program)?;
        let mut targets = self.targets(&probe.outline);
        self.random.shuffle(&mut targets);
        let &(target, private) = targets.first()?;

        let mut variables = self.neighbours(&probe.outline, target, 24);
        self.random.shuffle(&mut variables);
        variables.truncate(14);
        variables.sort_unstable();
        let terms = &self.problem.terms;
        let in_use: Vec<Op> = probe.outline.ops.iter().filter_map(|&id| terms.op(id)).collect();
        let has_constants = terms.cone(program).iter().any(|&id| terms.constant_of(id).is_some());
        let mut kinds: Vec<Op> = Op::all().collect();
        kinds.retain(|&op| in_use.contains(&op) || self.random.chance(affinity(op, &in_use)));
        let ops = self.problem.prices.ops().filter(|(op, ..)| kinds.contains(op)).collect();
        let constants = self.constants(&variables, target, if has_constants { 7 } else { 0 });

        let terms = &mut self.problem.terms;
        let atoms = probe.atoms(terms, &mut self.samples, &variables, &constants);
        let bank = Bank::new(terms, &atoms, ops, (1, 2000), self.meter);
        let relaxed =
            self.random.chance(0.3).then(|| probe.relaxed_goal(terms, &mut self.samples, target));
        let goal =
            relaxed.flatten().unwrap_or_else(|| probe.exact_goal(terms, &mut self.samples, target));
        let limit = private.count() + usize::from(may_climb);
        let mut programs = self.programs(&probe, &bank, &goal, (target, private), limit.min(8));
        self.random.shuffle(&mut programs);

        let now = self.cost_of(program)?;
        let others = programs.into_iter().filter(|other| other != program);
        let mut priced: Vec<_> =
            others.filter_map(|other| Some((self.cost_of(&other)?, other))).collect();
        priced.retain(|(cost, _)| cost.price <= ceiling);
        priced.sort_by_key(|(cost, _)| (*cost >= self.cost, may_climb || *cost >= now));
        priced.into_iter().take(8).find_map(|(cost, other)| Some((cost, self.tested(other).ok()?)))
    }
}

/// The chance that a step may use `op`, which the program does not.
fn affinity(op: Op, in_use: &[Op]) -> f64 {
    let family = |op| match op {
        Op::Scalar(Add | Sub | Mul) => 1,
        Op::Scalar(And | Or | Xor) => 2,
        Op::Scalar(MinS | MaxS | LtS | LeS) => 3,
        Op::Scalar(MinU | MaxU | LtU | LeU) => 4,
        Op::Scalar(Shl | ShrS | ShrU) => 5,
        _ => 0,
    };
    if family(op) != 0 && in_use.iter().any(|&used| family(used) == family(op)) {
        0.6
    } else {
        0.08
    }
}
