//! The optimization of one body, a step at a time.

use super::transfer::Transfer;
use super::unit::Unit;
use super::{Job, Outcome};
use crate::dialect::limits::Frozen;
use crate::egraph::terms::Rewriter;
use crate::egraph::{Budget, RegionGraph, Stop};
use crate::ir::{Body, Value};

/// The graph of a body's first region, for a caller to saturate, question and extract.
pub struct Steps<'a> {
    transfer: Transfer<'a, 'a>,
    unit: Unit<'a>,
}

impl<'a> Steps<'a> {
    /// Builds the graph, rewriting each op once as it is added. `None` if the region is empty, or
    /// is one that the optimizer leaves as it is.
    pub fn build(job: &'a Job<'a>, rewriter: &'a dyn Rewriter, body: &'a Body) -> Option<Self> {
        let mut transfer = Transfer::new(job, body, Frozen::of(job.cx, body));
        let mut unit = transfer.build(*body.roots.first()?, true, rewriter).ok()?;
        unit.graph.terms.set_node_limit(unit.budget(job).nodes);
        unit.graph.class_values();
        Some(Self { transfer, unit })
    }

    /// The budget that the optimizer would give this graph.
    pub fn budget(&self) -> Budget {
        self.unit.budget(self.transfer.job)
    }

    /// Runs the rules. It may be called again with a larger budget.
    pub fn saturate(&mut self, budget: Budget) -> Stop {
        self.unit.saturate(self.transfer.job, self.transfer.old, budget)
    }

    /// Whether one class stands for two values of the body: then they are equal wherever both are
    /// defined and neither is poison. False says only that this has not been found.
    pub fn are_equal(&mut self, a: Value, b: Value) -> bool {
        let mut class = |value| {
            let class = self.unit.graph.known_class(self.transfer.maps.val(value)?)?;
            Some(self.unit.graph.terms.refresh(class))
        };
        class(a).zip(class(b)).is_some_and(|(a, b)| self.unit.graph.terms.resolve(a) == b)
    }

    /// The graph as it stands.
    pub fn graph(&self) -> &RegionGraph<'a> {
        &self.unit.graph
    }

    /// The best body that the graph holds.
    pub fn extract(mut self) -> Outcome {
        let first = self.transfer.write(self.unit);
        self.transfer.finish(first).0
    }
}
