//! What may still be done in a construct whose branches must keep their structure: all of it goes
//! once there is one way through, and blocks without a part in the structure are joined.

use crate::egraph::RegionGraph;
use crate::egraph::skeleton::{Blk, ConstructId, Exit};

/// Dissolves the rigid construct around `block`, if its `edge` completes the only way through.
/// The caller then drops the other edges.
pub(in crate::egraph) fn straighten(graph: &mut RegionGraph, block: Blk, edge: usize) -> bool {
    let skeleton = &graph.skeleton;
    let Some(construct) = skeleton.enclosing(block) else { return false };
    let mut way = skeleton.chain(skeleton.constructs[construct].entries[0]);
    let Some(at) = way.iter().position(|&passed| passed == block) else { return false };
    way.truncate(at + 1);
    way.extend(skeleton.chain(skeleton.blocks[block].edges[edge].to));
    dissolve_along(graph, construct, way)
}

/// Dissolves a construct whose region runs once, if `way` leads through it to a yield.
pub(in crate::egraph) fn dissolve_along(
    graph: &mut RegionGraph,
    construct: ConstructId,
    way: Vec<Blk>,
) -> bool {
    let skeleton = &mut graph.skeleton;
    if way.last().is_none_or(|&last| skeleton.blocks[last].exit != Exit::Yield(construct)) {
        return false;
    }
    skeleton.dissolve(construct);
    let is_rigid = skeleton.blocks[skeleton.head(construct)].is_rigid;
    for passed in way {
        let data = &mut skeleton.blocks[passed];
        (data.is_rigid, data.is_landmark, data.is_closed, data.is_target) =
            (is_rigid, false, false, false);
        if matches!(data.exit, Exit::Jump | Exit::Branch) {
            data.exit = Exit::Fall;
        }
    }
    true
}

/// Whether a rigid block may take in `next`, to which it alone jumps.
pub(super) fn may_join_rigid(graph: &RegionGraph, block: Blk, next: Blk) -> bool {
    let (first, second) = (&graph.skeleton.blocks[block], &graph.skeleton.blocks[next]);
    match (first.is_landmark, second.is_landmark) {
        _ if first.is_closed || second.is_closed => false,
        (false, false) => true,
        // A header must end in the branch that its structure is declared with.
        (true, false) => first.is_target && matches!(second.exit, Exit::Jump | Exit::Branch),
        // The block becomes the one that continues the loop, which holds no construct.
        (false, true) => first.is_target && matches!(second.exit, Exit::Jump | Exit::Branch),
        (true, true) => false,
    }
}
