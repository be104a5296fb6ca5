//! The loop in which the rules about terms, control and memory reach one fixpoint.
//!
//! A round runs the [`PASSES`] that are due. Each says what it has invalidated, and from that alone
//! the driver here recomputes the flow and decides on another round.

use super::passes::{ADOPT, DEAD_CODE, Invalidated, PASSES, Pass, SWEEP, Shared};
use super::skeleton::Flow;
use super::terms::{Exploration, Id};
use super::{Effort, RegionGraph, control, memory, normal};

/// Why saturation ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    /// No rule had anything left to do.
    Saturated,
    /// A search was cut short: for matches, or for what a place in memory holds.
    Fuel,
    /// The rounds were used up.
    Rounds,
    /// The graph reached its limit of nodes.
    Nodes,
    /// The caller asked for it.
    Interrupted,
}

/// The limits that a user has set for each graph. Any other goes with the effort.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    pub nodes: Option<usize>,
    pub iterations: Option<usize>,
}

/// How far saturation may go. It counts work, so the result does not depend on the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// The simplifying rules stop adding nodes to a graph of this size.
    pub nodes: usize,
    /// The exploring rules do at this size.
    pub explored_nodes: usize,
    /// The rounds in which the exploring rules make progress.
    pub iterations: usize,
    /// The other rounds.
    pub rounds: usize,
}

impl Budget {
    /// For a driver that runs no rounds.
    const NONE: Self = Self { nodes: 0, explored_nodes: 0, iterations: 0, rounds: 0 };

    /// The budget for a region of `ops` ops.
    pub fn new(effort: Effort, limits: Limits, has_user_rules: bool, ops: usize) -> Self {
        let rounds = |work: usize, least, most| (work / ops.max(1)).clamp(least, most);
        let (nodes, rounds, for_users, iterations) = match effort {
            Effort::Fast => (3 * ops + 200, 2, 0, 8),
            Effort::Default => (5 * ops + 2_000, rounds(1_000_000, 8, 40), 38_000, 100),
            Effort::Max => (20 * ops + 30_000, rounds(10_000_000, 16, 100), 70_000, 300),
        };
        // What users' rules have added leaves room to simplify.
        let (explored_nodes, nodes, iterations) = match has_user_rules {
            true => (nodes + for_users, 2 * nodes + for_users, iterations),
            false => (nodes, nodes, rounds),
        };
        Self {
            nodes: limits.nodes.unwrap_or(nodes),
            explored_nodes: limits.nodes.unwrap_or(explored_nodes),
            iterations: limits.iterations.unwrap_or(iterations),
            rounds: limits.iterations.filter(|_| !has_user_rules).unwrap_or(rounds),
        }
    }
}

/// Runs passes on a graph, and keeps track of what they invalidate.
struct Driver<'g, 'a> {
    graph: &'g mut RegionGraph<'a>,
    shared: Shared,
    /// By the passes since the last round began.
    invalidated: Invalidated,
    /// Edges have changed since the flow was computed. No driver leaves a graph so.
    flow_is_stale: bool,
}

impl<'g, 'a> Driver<'g, 'a> {
    fn new(graph: &'g mut RegionGraph<'a>, budget: Budget) -> Self {
        let flow_is_stale = graph.flow.order.is_empty();
        Self {
            graph,
            shared: Shared::new(budget),
            invalidated: Invalidated::empty(),
            flow_is_stale,
        }
    }

    /// Whether no pass of this round has left work for another.
    fn is_quiet(&self) -> bool {
        !self.invalidated.intersects(Invalidated::EDGES | Invalidated::VALUES)
    }

    fn record(&mut self, invalidated: Invalidated) {
        self.invalidated |= invalidated;
        self.flow_is_stale |= invalidated.contains(Invalidated::EDGES);
    }

    fn update_flow(&mut self) {
        if std::mem::take(&mut self.flow_is_stale) {
            self.graph.skeleton.drop_dead_edges();
            self.graph.flow = Flow::new(&mut self.graph.skeleton);
        }
    }

    /// Runs a pass, due or not.
    fn run(&mut self, pass: &Pass) {
        if pass.needs_flow {
            self.update_flow();
        }
        let invalidated = (pass.run)(self.graph, &mut self.shared);
        debug_assert!(
            pass.needs_flow || !invalidated.contains(Invalidated::EDGES),
            "`{}` changes edges, so it needs the flow",
            pass.name
        );
        self.record(invalidated);
    }

    fn is_due(&mut self, pass: &Pass) -> bool {
        (self.is_quiet() || !pass.waits_for_quiet)
            && self.graph.terms.setting.effort >= pass.least_effort
            && (!pass.needs_blocks || self.has_several_blocks())
    }

    fn has_several_blocks(&mut self) -> bool {
        self.update_flow();
        self.graph.flow.order.len() > 1
    }

    fn round(&mut self) {
        self.invalidated = Invalidated::empty();
        for pass in PASSES {
            if self.is_due(pass) {
                self.run(pass);
            }
        }
    }

    fn run_rounds(&mut self, proceed: &mut dyn FnMut(&RegionGraph) -> bool) -> Stop {
        loop {
            self.round();
            let (graph, budget) = (&mut *self.graph, &mut self.shared.budget);
            if !proceed(graph) || graph.terms.poll() || graph.terms.contradiction().is_some() {
                return Stop::Interrupted;
            }
            let Exploration::Ended(stop) = self.shared.exploration else {
                budget.iterations -= 1;
                continue;
            };
            graph.exploration = stop;
            budget.rounds = budget.rounds.saturating_sub(1);
            if self.is_quiet() {
                return match self.graph.terms.has_room() {
                    false => Stop::Nodes,
                    true if self.invalidated.contains(Invalidated::SATURATION) => {
                        stop.max(Stop::Fuel)
                    }
                    true => stop,
                };
            }
            if self.shared.budget.rounds == 0 {
                return stop.max(Stop::Rounds);
            }
        }
    }

    /// Follows up a last round that was not quiet. The passes after a sweep leave edges that only
    /// the next one makes whole.
    fn settle(&mut self) {
        let terms = &self.graph.terms;
        if terms.has_user_rules() && terms.contradiction().is_none() {
            [SWEEP, DEAD_CODE, ADOPT].iter().for_each(|pass| self.run(pass));
        }
        [SWEEP, DEAD_CODE].iter().for_each(|pass| self.run(pass));
    }
}

/// See [`RegionGraph::saturate`].
pub(super) fn saturate(
    graph: &mut RegionGraph,
    budget: Budget,
    proceed: &mut dyn FnMut(&RegionGraph) -> bool,
) -> Stop {
    graph.terms.set_node_limit(budget.nodes);
    graph.adoptions.0 = 0;
    let mut driver = Driver::new(graph, budget);
    let stop = driver.run_rounds(proceed);
    if !driver.is_quiet() {
        driver.settle();
    }
    // It only gives extraction more to choose from, so no round follows it.
    if stop != Stop::Interrupted && driver.graph.terms.setting.effort > Effort::Fast {
        normal::regroup(&mut driver.graph.terms);
    }
    driver.update_flow();
    memory::note_kept_descriptors(graph);
    stop
}

/// See [`RegionGraph::class_values`].
pub(super) fn class_values(graph: &mut RegionGraph) {
    let mut driver = Driver::new(graph, Budget::NONE);
    driver.run(&SWEEP);
    driver.update_flow();
}

/// Removes what is dead once each class is computed by its `chosen` node.
pub(super) fn remove_unchosen(graph: &mut RegionGraph, chosen: &dyn Fn(Id) -> Option<Id>) {
    let mut driver = Driver::new(graph, Budget::NONE);
    let invalidated = control::remove_dead_code(driver.graph, Some(chosen));
    driver.record(invalidated);
    driver.update_flow();
}
