//! One search over all the windows of a module, in parallel.
//!
//! Each distinct window gets a fixed share of the work and a solver of its own, so the result does
//! not depend on the threads.

use ahash::AHashMap;
use rayon::prelude::*;

use super::prove::LazySolver;
use super::report::Size;
use super::search::{Depth, Problem, Search};
use super::splice::Splicer;
use super::terms::{TermId, Terms};
use super::window::{Finder, Window};
use crate::cost::CostModel;
use crate::dialect::{Target, limits};
use crate::extract::{Budget, Meter};
use crate::ir::{BodyId, Module};

/// A window gets at least this many steps, or none: with fewer it would find nothing.
const LEAST_SHARE: u64 = 2_000_000;

pub(super) struct Pass<'a> {
    pub depth: Depth,
    pub seed: u64,
    /// The steps that all windows together may take.
    pub work: u64,
    pub has_solver: bool,
    pub cost: &'a dyn CostModel,
    pub stop: &'a (dyn Fn() -> bool + Sync),
    /// Is told how many windows there are, and then what each has saved.
    pub on_start: &'a (dyn Fn(usize) + Sync),
    pub on_window: &'a (dyn Fn(u64) + Sync),
}

/// What a pass did.
#[derive(Default)]
pub(super) struct Outcome {
    pub replaced: usize,
    pub work: u64,
    /// Whether any window was cut short or passed over.
    pub is_partial: bool,
}

#[derive(Default)]
struct Finding {
    program: Option<(Terms, Vec<TermId>)>,
    saving: u64,
    work: u64,
    is_complete: bool,
}

impl Pass<'_> {
    /// Searches `bodies`, each of which comes with its target.
    pub fn run(&self, module: &mut Module, bodies: &[(BodyId, Target)]) -> Outcome {
        let cx = &*module.context;
        let find = |(id, target): &(BodyId, Target)| {
            let body = &module.bodies[*id];
            match limits::hindrance(cx, target, body) {
                Some(_) => Vec::new(),
                None => Finder::new(cx, body, self.cost, target.index_bits).windows(self.stop),
            }
        };
        let windows: Vec<Vec<Window>> = bodies.par_iter().map(find).collect();
        let mut copies: AHashMap<&Problem, u64> = AHashMap::new();
        let mut problems: Vec<&Problem> = windows.iter().flatten().map(|it| &it.problem).collect();
        problems
            .retain(|&problem| *copies.entry(problem).and_modify(|n| *n += 1).or_insert(1) == 1);
        // Where the work does not go round, it goes to the longest chains of ops.
        problems.sort_by_cached_key(|it| {
            let ops = it.prices.of(&it.terms, &it.reference).map_or(0, |cost| cost.ops);
            std::cmp::Reverse(ops.saturating_sub(it.reference.len()) as u64 * copies[it])
        });
        let count = problems.len().min((self.work / LEAST_SHARE) as usize);
        (self.on_start)(count);
        let search = |problem: &Problem| {
            let finding = self.search(problem, self.work / count as u64);
            (self.on_window)(finding.saving * copies[problem]);
            finding
        };
        // A bridge hands the windows out in order, which counts when time runs out.
        let searches =
            problems[..count].iter().par_bridge().map(|&problem| (problem, search(problem)));
        let findings: AHashMap<&Problem, Finding> =
            searches.collect::<Vec<_>>().into_iter().collect();

        let mut outcome = Outcome {
            replaced: 0,
            work: findings.values().map(|finding| finding.work).sum(),
            is_partial: count < problems.len() || findings.values().any(|it| !it.is_complete),
        };
        for (&(id, ref target), windows) in bodies.iter().zip(&windows) {
            let program = |window: &Window| findings.get(&window.problem)?.program.as_ref();
            let better: Vec<_> = windows.iter().filter_map(|it| Some((it, program(it)?))).collect();
            if better.is_empty() {
                continue;
            }
            let mut splicer = Splicer::new(cx, &module.bodies[id]);
            let replaced = better
                .iter()
                .filter_map(|(window, new)| splicer.replace(window, &new.0, &new.1))
                .count();
            // The search takes constants to be free, and a cost model need not.
            let size = |body| Size::of(cx, [body], self.cost);
            if let Some(body) = splicer.finish()
                && size(&body) < size(&module.bodies[id])
                && limits::new_breaches(cx, target, &body, [&module.bodies[id]]).is_empty()
            {
                module.bodies[id] = body;
                outcome.replaced += replaced;
            }
        }
        outcome
    }

    fn search(&self, problem: &Problem, work: u64) -> Finding {
        let meter = Meter::new(Budget::work(work).stop_when(self.stop));
        let solver = LazySolver::new(self.has_solver, self.stop);
        let search =
            meter.spend(0).then(|| Search::new(problem.clone(), &solver, &meter, self.seed));
        let Some(mut search) = search.flatten() else { return Finding::default() };
        let before = search.cost;
        search.run(self.depth);
        // Only the winner is kept of all that the search has added to its arena.
        let mut terms = problem.terms.clone();
        let best = search.problem.terms.copy_into(&mut terms, &search.best, |width| width);
        Finding {
            saving: before.price - search.cost.price,
            program: (search.cost < before).then_some((terms, best)),
            work: meter.used(),
            is_complete: !meter.is_spent(),
        }
    }
}
