//! Simplifies the cycles of a graph region, each of which is cut at a leaf.

use ahash::AHashMap;

use crate::egraph::RegionGraph;
use crate::egraph::passes::Invalidated;
use crate::egraph::skeleton::State;
use crate::egraph::terms::Cause;

const EQUAL_FEEDBACK: Cause = Cause::Engine("equal-feedback");

/// Replaces each such leaf that stands for a constant, or for the same class as another does.
pub(in crate::egraph) fn merge_cycles(graph: &mut RegionGraph) -> Invalidated {
    let mut invalidated = Invalidated::empty();
    let mut firsts = AHashMap::new();
    for at in 0..graph.skeleton.feedback.len() {
        let (leaf, tie) = graph.skeleton.feedback[at];
        if graph.skeleton.instrs[tie].state != State::Pinned {
            continue;
        }
        let value = graph.skeleton.instrs[tie].operands[0];
        let Some(class) = graph.known_class(value) else { continue };
        let by = match graph.terms.is_constant(class) {
            true => value,
            false => *firsts.entry(class).or_insert(leaf),
        };
        if by != leaf {
            graph.replace_value(leaf, by, EQUAL_FEEDBACK);
            graph.skeleton.instrs[tie].state = State::Removed;
            graph.note(EQUAL_FEEDBACK, Some(tie), Some(class));
            invalidated |= Invalidated::VALUES;
        }
    }
    invalidated
}
