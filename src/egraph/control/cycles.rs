//! Simplifies the cycles of a graph region, each of which is cut at a leaf.

use ahash::AHashMap;

use crate::egraph::RegionGraph;
use crate::egraph::skeleton::State;
use crate::egraph::terms::Cause;

const EQUAL_FEEDBACK: Cause = Cause::Engine("equal-feedback");

impl RegionGraph<'_> {
    /// Replaces each such leaf that stands for a constant, or for the same class as another does.
    pub(in crate::egraph) fn merge_cycles(&mut self) {
        let mut firsts = AHashMap::new();
        for at in 0..self.skeleton.feedback.len() {
            let (leaf, tie) = self.skeleton.feedback[at];
            if self.skeleton.instrs[tie].state != State::Pinned {
                continue;
            }
            let value = self.skeleton.instrs[tie].operands[0];
            let Some(class) = self.known_class(value) else { continue };
            let by = match self.terms.is_constant(class) {
                true => value,
                false => *firsts.entry(class).or_insert(leaf),
            };
            if by != leaf {
                self.replace_value(leaf, by, EQUAL_FEEDBACK);
                self.skeleton.instrs[tie].state = State::Removed;
                self.note(EQUAL_FEEDBACK, Some(tie), Some(class));
                self.needs_sweep = true;
            }
        }
    }
}
