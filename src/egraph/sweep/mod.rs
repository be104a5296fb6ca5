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

pub(super) use self::arguments::unite_ports;
use self::conditions::Conditions;
use self::derived::Derived;
pub(super) use self::derived::{class_of_term, definition_of, term};
use super::RegionGraph;
use super::memory::prepare_memory;
use super::passes::Invalidated;
use super::skeleton::{Blk, Skeleton, Val};
use super::terms::{Cause, Id};

const UNREACHABLE: Cause = Cause::Engine("unreachable-block");

/// The tables that one sweep leaves to the next, only so that it need not allocate them again.
#[derive(Default)]
pub(super) struct Buffers {
    conditions: Conditions,
    derived: Derived,
}

/// A sweep that is under way.
pub(super) struct Sweep<'g, 'a> {
    pub graph: &'g mut RegionGraph<'a>,
    pub invalidated: Invalidated,
    conditions: Conditions,
    derived: Derived,
    /// The rank of the last leaf that it has passed.
    rank: u32,
}

pub(super) fn sweep(graph: &mut RegionGraph, buffers: &mut Buffers) -> Invalidated {
    let Buffers { conditions, derived } = std::mem::take(buffers);
    let mut sweep =
        Sweep { graph, invalidated: Invalidated::empty(), conditions, derived, rank: 0 };
    sweep.visit_blocks();
    *buffers = Buffers { conditions: sweep.conditions, derived: sweep.derived };
    sweep.invalidated
}

impl Sweep<'_, '_> {
    fn visit_blocks(&mut self) {
        self.graph.terms.begin_sweep();
        self.conditions.clear();
        prepare_memory(self.graph);
        self.prepare_derived();
        for position in 0..self.graph.flow.order.len() {
            let block = self.graph.flow.order[position];
            if !is_reached(self.graph, block) {
                let data = &mut self.graph.skeleton.blocks[block];
                data.edges.iter_mut().for_each(|edge| edge.is_dead = true);
                data.is_removed = true;
                self.invalidated |= self.graph.note_edges(UNREACHABLE, block, None);
                continue;
            }
            self.rank += 1;
            self.graph.skeleton.blocks[block].rank = self.rank;
            self.settle_arguments(block);
            self.assume_entry_condition(block);
            self.visit_all(block);
            self.visit_exit(block);
            if self.graph.flow.has_cycles && self.graph.terms.setting.built_in {
                self.learn_loop_ranges(block);
            }
        }
    }

    /// The class of a value, brought up to date. One without becomes a leaf of the current rank.
    #[inline]
    pub(super) fn class(&mut self, val: Val) -> Id {
        self.graph.class_at(val, self.rank)
    }

    /// Gives a value of `block` its leaf, or moves the leaf that it has to the current rank.
    #[inline]
    fn define_leaf(&mut self, val: Val, block: Blk) -> Id {
        self.graph.define_leaf_at(val, block, self.rank)
    }
}

/// An edge that this sweep has yet to pass counts, unless it only closes a loop.
fn is_reached(graph: &RegionGraph, block: Blk) -> bool {
    let skeleton = &graph.skeleton;
    let leads_here = |&at| !skeleton.edge(at).is_dead && !graph.flow.closes_loop(skeleton, at);
    let is_entered = |construct| !skeleton.blocks[skeleton.head(construct)].is_removed;
    block == Skeleton::ENTRY
        || graph.flow.predecessors(block).iter().any(leads_here)
        || skeleton.blocks[block].part_of.is_some_and(is_entered)
}
