//! The questions about a graph that several passes ask.

use super::RegionGraph;
use super::skeleton::{Blk, ConstructId, Exit, Val};
use super::terms::Id;
use crate::dialect::scalar::Bits;
use crate::dialect::{Construct, Role, Selector};

/// How the exit of a block picks its edge.
pub fn selector<'g>(graph: &'g RegionGraph, block: Blk) -> Option<&'g Selector> {
    let data = &graph.skeleton.blocks[block];
    match (data.exit, &graph.shape(data.terminator?).role) {
        (Exit::Branch, Role::Branch(branch)) => Some(&branch.selector),
        (Exit::Enter(_), Role::Construct(Construct::Choice { selector, .. })) => Some(selector),
        (Exit::Yield(construct), _) if data.edges.len() == 2 => {
            let role = &graph.shape(graph.skeleton.constructs[construct].enter).role;
            (*role == Role::Construct(Construct::While)).then_some(&Selector::Condition)
        }
        _ => None,
    }
}

/// The edge that `block` takes when the value that its exit tests is `word`.
pub(super) fn edge_for(graph: &RegionGraph, block: Blk, word: u64) -> Option<usize> {
    match selector(graph, block)? {
        Selector::Condition => Some(usize::from(word == 0)),
        Selector::Cases { cases, default } => {
            let edge_at = |mask: u64| {
                let matches =
                    |case: &&(Bits, u32)| case.0.to_u64().is_some_and(|w| (w ^ word) & mask == 0);
                cases.iter().find(matches).map_or(*default, |case| case.1) as usize
            };
            // An `index` must pick the same case at either width.
            let tested = *graph.skeleton.exit_operands(block).first()?;
            let is_index = graph.skeleton.vals[tested].ty == crate::ir::Type::INDEX;
            let edge = edge_at(u64::MAX);
            (!is_index || edge == edge_at(u32::MAX.into())).then_some(edge)
        }
        Selector::Always | Selector::Unknown => None,
    }
}

/// Whether a construct ends if the ops and the branches in it do.
pub(super) fn always_ends(graph: &RegionGraph, construct: ConstructId) -> bool {
    graph.shape(graph.skeleton.constructs[construct].enter).role
        != Role::Construct(Construct::While)
}

/// Whether a block has a pinned op.
pub(super) fn has_effects(graph: &RegionGraph, block: Blk) -> bool {
    graph.skeleton.pinned(block).next().is_some()
}

/// The leaf that `val` still is.
pub(super) fn own_leaf(graph: &RegionGraph, val: Val) -> Option<Id> {
    graph.known_class(val).filter(|&class| graph.leaf_value(class) == Some(val))
}
