//! Optimal extraction as an anytime search: local search from above, cuts and MaxSAT from below.

use super::budget::{Budget, Meter};
use super::choice::Choice;
use super::cuts::cuts;
use super::graph::{Graph, Users};
use super::greedy::{LocalSearch, ROUNDS};
use super::maxsat::MaxSat;
use super::prune::pruned;
use super::quick::quick_with;
use super::reduce::Reduced;

/// The steps that cuts may take before MaxSAT has its turn.
const CUT_STEPS: u64 = 100_000_000;
/// MaxSAT's first turn, in steps. Each later one is half as long again.
const FIRST_TURN: u64 = 1_000_000;

/// The answer of [`exact`].
#[derive(Clone, Debug)]
pub struct Exact {
    /// The cheapest choice found.
    pub choice: Choice,
    /// No choice costs less than this.
    pub lower_bound: u64,
    /// Whether `choice` is proved to be the cheapest.
    pub optimal: bool,
}

/// The cheapest choice that `budget` allows, or `None` if a root has no acyclic derivation.
///
/// Whatever the budget, it is never dearer than [`quick`](super::quick), and ties keep that answer.
pub fn exact(graph: &Graph, budget: Budget) -> Option<Exact> {
    let users = Users::new(graph);
    let mut choice = quick_with(graph, &users)?;
    let meter = Meter::new(budget);
    let mut bound = 0;
    if graph.open_classes().is_empty() {
        bound = choice.total;
    } else if meter.spend(10 * graph.size()) {
        let reduced = pruned(Reduced::new(graph, &users), choice.total, &meter);
        bound = reduced.offset;
        if meter.spend(10 * graph.size()) {
            let (found, least) = close_gap(&reduced, &meter)?;
            choice = choice.crossed_with(&reduced.lift(graph, &found)?, graph);
            bound += least;
        }
    }
    let lower_bound = u64::try_from(bound).unwrap_or(u64::MAX);
    Some(Exact { optimal: bound >= choice.total, choice, lower_bound })
}

/// The best choice in the reduced graph, and a lower bound.
fn close_gap(reduced: &Reduced, meter: &Meter) -> Option<(Choice, u128)> {
    let Reduced { graph, users, .. } = reduced;
    let mut search = LocalSearch::new(reduced)?;
    let round = 4 * graph.size() + 100;
    let improve = |search: &mut LocalSearch, rounds: u64, bound: u128| {
        for _ in 0..rounds {
            if search.best.total <= bound || !meter.spend(round) {
                break;
            }
            search.step();
        }
    };
    improve(&mut search, ROUNDS as u64, 0);
    let cuts = cuts(graph, users, search.best.total, CUT_STEPS, meter);
    let mut bound = cuts.bound;
    if bound < search.best.total && !meter.is_spent() {
        let mut solver = MaxSat::new(graph, users, cuts, meter);
        let mut turn = FIRST_TURN;
        while bound < search.best.total && !meter.is_spent() {
            solver.run(&mut search, turn);
            bound = solver.bound;
            improve(&mut search, turn / 2 / round as u64, bound);
            turn = turn.saturating_add(turn / 2);
        }
    }
    bound = bound.min(search.best.total);
    Some((search.best, bound))
}
