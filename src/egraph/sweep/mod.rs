//! One pass over the blocks in reverse postorder, which gives every value its class.
//!
//! What it finds takes effect at once: a branch that is decided loses its other edges before their
//! targets are reached, so a chain of decisions of any length takes one sweep.

mod arguments;
mod conditions;
mod derived;
mod exits;
mod instrs;
mod ranges;

pub(super) use self::conditions::Conditions;
pub(super) use self::derived::{Derived, term};
use super::RegionGraph;
use super::skeleton::{Blk, Skeleton};
use super::terms::Cause;

const UNREACHABLE: Cause = Cause::Engine("unreachable-block");

impl RegionGraph<'_> {
    pub(super) fn sweep(&mut self) {
        self.terms.begin_sweep();
        self.conditions.clear();
        self.prepare_memory();
        self.prepare_derived();
        self.rank = 0;
        for position in 0..self.flow.order.len() {
            let block = self.flow.order[position];
            if !self.is_reached(block) {
                self.skeleton.blocks[block].edges.iter_mut().for_each(|edge| edge.is_dead = true);
                self.skeleton.blocks[block].is_removed = true;
                self.note_edges(UNREACHABLE, block, None);
                continue;
            }
            self.rank += 1;
            self.skeleton.blocks[block].rank = self.rank;
            self.settle_arguments(block);
            self.assume_entry_condition(block);
            self.visit_all(block);
            self.visit_exit(block);
            if self.flow.has_cycles && self.terms.setting.built_in {
                self.learn_loop_ranges(block);
            }
        }
    }

    /// An edge that this sweep has yet to pass counts, unless it only closes a loop.
    fn is_reached(&self, block: Blk) -> bool {
        let skeleton = &self.skeleton;
        let leads_here = |&at| !skeleton.edge(at).is_dead && !self.flow.closes_loop(skeleton, at);
        let is_entered = |construct| !skeleton.blocks[skeleton.head(construct)].is_removed;
        block == Skeleton::ENTRY
            || self.flow.predecessors(block).iter().any(leads_here)
            || skeleton.blocks[block].part_of.is_some_and(is_entered)
    }
}
