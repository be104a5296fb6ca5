//! The record of the steps that the graph took, for statistics and explanations.

use ahash::AHashMap;

use super::congruence::CONGRUENCE;
use super::{Id, Node, Terms};
use crate::pdl::Rules;

/// The rule behind a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    /// A PDL rule, by its place in the rule set.
    Rule(u32),
    /// A rule of the engine itself, by name.
    Engine(&'static str),
}

impl Cause {
    /// The name of the rule.
    pub fn name(self, rules: &Rules) -> &str {
        match self {
            Cause::Rule(number) => rules.all()[number as usize].name(),
            Cause::Engine(name) => name,
        }
    }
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

/// One op on either side of a rule's application.
#[derive(Clone, Copy, Debug)]
pub struct Visit {
    /// The class by which the op above names it.
    pub via: Id,
    pub id: Id,
    /// The node, with the children that the rule saw or gave it. `None` stands for the term `id` as
    /// a whole.
    pub node: Option<Node>,
}

/// The two sides of a step, each with its root first.
#[derive(Clone, Debug, Default)]
pub(super) struct Sides {
    pub matched: Vec<Visit>,
    pub built: Vec<Visit>,
}

#[derive(Default)]
pub(super) struct Trace {
    pub count: usize,
    pub steps: Vec<Step>,
    /// Each node as it was added, if proofs are wanted. So each id stands for one term.
    pub originals: Option<Vec<Node>>,
    /// By the number of the step.
    pub sides: AHashMap<usize, Sides>,
}

impl Trace {
    #[inline]
    pub fn note_node(&mut self, node: Node) {
        if let Some(originals) = &mut self.originals {
            originals.push(node);
        }
    }
}

impl Terms<'_> {
    /// The steps so far, in order; none unless the setting asks for a trace.
    pub fn steps(&self) -> &[Step] {
        &self.trace.steps
    }

    /// Makes an empty graph record what [`Terms::prove`] needs.
    pub fn record_proofs(&mut self) {
        self.setting.trace = true;
        self.trace.originals = Some(Vec::new());
    }

    /// Whether the two sides of each step are recorded.
    #[inline]
    pub fn records_proofs(&self) -> bool {
        self.trace.originals.is_some()
    }

    /// What the step with this number matched and built, if that was recorded.
    pub fn sides(&self, step: usize) -> Option<(&[Visit], &[Visit])> {
        self.trace.sides.get(&step).map(|sides| (&sides.matched[..], &sides.built[..]))
    }

    /// Notes what the step with this number matched and built, if it leads from the one to the other.
    pub fn record_sides(&mut self, step: usize, matched: Vec<Visit>, built: Vec<Visit>) {
        if self.records_proofs() && step < self.trace.steps.len() {
            self.trace.sides.insert(step, Sides { matched, built });
        }
    }

    #[inline]
    pub(crate) fn record(&mut self, kind: StepKind, source: Id, target: Id, cause: Cause) {
        self.trace.count += 1;
        if self.setting.trace {
            self.trace.steps.push(Step { kind, source, target, cause, depth: self.depth });
        }
    }

    /// Records that the node `copy` is the node `id` over equal or better children.
    pub(super) fn record_congruence(&mut self, kind: StepKind, id: Id, copy: Id) {
        self.record(kind, id, copy, CONGRUENCE);
    }

    /// The same for a one-way step, which ends in the class that stands for `copy`.
    pub(super) fn record_copy(&mut self, id: Id, copy: Id, target: Id) {
        match self.records_proofs() {
            true => self.record_congruence(StepKind::OneWay, id, copy),
            false => self.record(StepKind::OneWay, self.find(id), target, CONGRUENCE),
        }
    }
}
