//! The loop in which the rules about terms, control and memory reach one fixpoint.
//!
//! Control and memory rules never make code worse, so they commit and the old form goes. A round is
//! a sweep, which classes every op and kills edges as it goes, and then the rules that need to see
//! the whole graph. Those that guess or that have a price wait until the rest is quiet.

use super::terms::Exploration;
use super::{Effort, RegionGraph, adopt, normal};

/// How often the skeleton takes over the best terms that users' rules have found.
const MOST_ADOPTIONS: usize = 4;

/// Why saturation ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    /// No rule had anything left to do.
    Saturated,
    /// The search for matches was cut short.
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
    /// The budget for a region of `ops` ops.
    pub fn new(effort: Effort, limits: Limits, has_user_rules: bool, ops: usize) -> Self {
        let rounds = |work: usize, least, most| (work / ops.max(1)).clamp(least, most);
        let (nodes, rounds, for_users, iterations) = match effort {
            Effort::Fast => (3 * ops + 200, 2, 0, 8),
            Effort::Default => (5 * ops + 2_000, rounds(1_000_000, 8, 40), 20_000, 100),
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

impl RegionGraph<'_> {
    /// Runs rounds until nothing changes, the budget is spent, or `proceed` says no. It is asked
    /// after each round.
    pub fn saturate(
        &mut self,
        mut budget: Budget,
        proceed: &mut dyn FnMut(&RegionGraph) -> bool,
    ) -> Stop {
        self.terms.set_node_limit(budget.nodes);
        self.adoptions.0 = 0;
        let stop = loop {
            let exploration = self.round(&budget);
            if !proceed(self) || self.terms.poll() || self.terms.contradiction().is_some() {
                break Stop::Interrupted;
            }
            let Exploration::Ended(stop) = exploration else {
                budget.iterations -= 1;
                continue;
            };
            self.exploration = stop;
            budget.rounds = budget.rounds.saturating_sub(1);
            if !self.needs_sweep {
                break if self.terms.has_room() { stop } else { Stop::Nodes };
            }
            if budget.rounds == 0 {
                break stop.max(Stop::Rounds);
            }
        };
        if self.needs_sweep && self.terms.has_user_rules() && self.terms.contradiction().is_none() {
            self.class_values();
            self.remove_dead_code(None);
            self.update_flow();
            self.adopt();
        }
        // The rules after a sweep leave edges that only the next one makes whole.
        if self.needs_sweep {
            self.class_values();
            self.remove_dead_code(None);
        }
        // It only gives extraction more to choose from, so no round follows it.
        if stop != Stop::Interrupted && self.terms.setting.effort > Effort::Fast {
            normal::regroup(&mut self.terms);
        }
        self.update_flow();
        self.note_kept_descriptors();
        stop
    }

    /// Gives every value its class, in one sweep and nothing more.
    pub fn class_values(&mut self) {
        self.update_flow();
        self.sweep();
        self.update_flow();
    }

    fn round(&mut self, budget: &Budget) -> Exploration {
        let setting = self.terms.setting;
        self.needs_sweep = false;
        self.update_flow();
        self.sweep();
        if setting.effort > Effort::Fast {
            self.needs_sweep |= self.terms.rematch();
        }
        let exploration = setting.rewriter.explore(&mut self.terms, budget);
        self.needs_sweep |= exploration == Exploration::Continues;
        self.merge_cycles();

        self.update_flow();
        self.find_private_objects();
        self.remove_dead_stores();
        self.remove_dead_code(None);
        self.update_flow();
        let has_blocks = self.flow.order.len() > 1;
        if has_blocks {
            self.merge_equal_blocks();
            self.update_flow();
            self.simplify_branches();
        }
        if !self.needs_sweep {
            self.adopt();
        }
        if has_blocks && !self.needs_sweep && setting.effort > Effort::Fast {
            self.confirm_loop_guesses();
        }
        if has_blocks && !self.needs_sweep && setting.effort > Effort::Fast {
            self.merge_similar_blocks();
        }
        exploration
    }

    fn adopt(&mut self) {
        let (count, progress) = self.adoptions;
        if self.terms.has_user_rules()
            && self.terms.has_alternatives()
            && count < MOST_ADOPTIONS
            && progress != self.terms.progress()
        {
            self.needs_sweep |= adopt::adopt_best_terms(self);
            self.adoptions = (count + 1, self.terms.progress());
        }
    }
}
