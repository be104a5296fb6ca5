//! The record of the steps that the graph took, for statistics and explanations.

use super::{Id, Terms};

/// The rule behind a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    /// A PDL rule, by its place in the rule set.
    Rule(u32),
    /// A rule of the engine itself, by name.
    Engine(&'static str),
}

/// What a step established.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    Equal,
    OneWay,
}

/// One application of a rule to terms.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub kind: StepKind,
    pub source: Id,
    pub target: Id,
    pub cause: Cause,
    /// How many rewrites were under way.
    pub depth: u32,
}

impl Terms<'_> {
    /// The steps so far, in order; none unless the setting asks for a trace.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    #[inline]
    pub(crate) fn record(&mut self, kind: StepKind, source: Id, target: Id, cause: Cause) {
        self.step_count += 1;
        if self.setting.trace {
            self.steps.push(Step { kind, source, target, cause, depth: self.depth });
        }
    }
}
