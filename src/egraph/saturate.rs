//! The loop in which the rules about terms, control and memory reach one fixpoint.
//!
//! Control and memory rules never make code worse, so they commit and the old form goes. A round is
//! a sweep, which classes every op and kills edges as it goes, and then the rules that need to see
//! the whole graph. Those that guess or that have a price wait until the rest is quiet.

use super::{Effort, RegionGraph, normal};

/// Why saturation ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    /// No rule had anything left to do.
    Saturated,
    /// The rounds were used up.
    Rounds,
    /// The graph reached its limit of nodes.
    Nodes,
    /// The caller asked for it.
    Interrupted,
}

/// How far saturation may go. It counts work, so the result does not depend on the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Rules stop adding nodes to a graph of this size.
    pub nodes: usize,
    pub rounds: usize,
}

impl Budget {
    /// The budget for a region of `ops` ops.
    pub fn new(effort: Effort, ops: usize) -> Self {
        let rounds = |work: usize, least, most| (work / ops.max(1)).clamp(least, most);
        match effort {
            Effort::Fast => Self { nodes: 3 * ops + 200, rounds: 2 },
            Effort::Default => Self { nodes: 5 * ops + 2_000, rounds: rounds(1_000_000, 8, 40) },
            Effort::Max => Self { nodes: 20 * ops + 30_000, rounds: rounds(10_000_000, 16, 100) },
        }
    }
}

impl RegionGraph<'_> {
    /// Runs rounds until nothing changes, the budget is spent, or `proceed` says no. It is asked
    /// after each round.
    pub fn saturate(
        &mut self,
        budget: Budget,
        proceed: &mut dyn FnMut(&RegionGraph) -> bool,
    ) -> Stop {
        self.terms.set_node_limit(budget.nodes);
        let mut rounds = 0;
        let stop = loop {
            self.round();
            rounds += 1;
            if !proceed(self) || self.terms.contradiction().is_some() {
                break Stop::Interrupted;
            }
            if !self.needs_sweep {
                break if self.terms.has_room() { Stop::Saturated } else { Stop::Nodes };
            }
            if rounds >= budget.rounds {
                break Stop::Rounds;
            }
        };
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

    fn round(&mut self) {
        let setting = self.terms.setting;
        self.needs_sweep = false;
        self.update_flow();
        self.sweep();
        if setting.effort > Effort::Fast {
            self.needs_sweep |= self.terms.rematch();
        }
        self.needs_sweep |= setting.rewriter.finish_round(&mut self.terms);

        self.update_flow();
        self.find_private_objects();
        self.remove_dead_stores();
        self.remove_dead_code(None);
        self.update_flow();
        if self.flow.order.len() == 1 {
            return;
        }
        self.merge_equal_blocks();
        self.update_flow();
        self.simplify_branches();
        if !self.needs_sweep && setting.effort > Effort::Fast {
            self.confirm_loop_guesses();
        }
        if !self.needs_sweep && setting.effort > Effort::Fast {
            self.merge_similar_blocks();
        }
    }
}
