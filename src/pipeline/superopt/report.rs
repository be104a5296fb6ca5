//! What a run at maximal effort says of itself.

use std::fmt;

use crate::cost::CostModel;
use crate::ir::{Body, Context};
use crate::pipeline::price::price;

/// What code costs, compared by the cost model first and then by the number of ops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    /// The sum of the cost model's prices.
    pub cost: u64,
    /// The number of ops, constants and terminators included.
    pub ops: u64,
}

impl Size {
    pub(super) fn of<'a>(
        cx: &Context,
        bodies: impl IntoIterator<Item = &'a Body>,
        model: &dyn CostModel,
    ) -> Self {
        let mut size = Self::default();
        for body in bodies {
            for op in body.walk(&body.roots).map(|op| &body[op]) {
                size.cost += price(cx, model, body, op);
                size.ops += 1;
            }
        }
        size
    }
}

/// Why a run at maximal effort ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// Every method was tried on the result, and none improved it.
    Exhausted,
    /// Some search ran out of its share of the work.
    WorkLimit,
    /// The time limit was reached.
    TimeLimit,
    /// The caller cancelled it.
    Cancelled,
}

/// The outcome of a run at maximal effort.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The input's functions.
    pub before: Size,
    /// The result's functions.
    pub after: Size,
    /// Why the run ended.
    pub stop: StopReason,
    /// Whether the last extraction from each e-graph was proved optimal. A cheaper program may
    /// still exist outside that e-graph.
    pub is_extraction_optimal: bool,
    /// How many pieces of straight-line code were replaced, each with a proof.
    pub replaced: usize,
    /// Whether z3 was to be had. Without it, the candidates that only it can prove are passed over.
    pub has_solver: bool,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { before, after, replaced, .. } = self;
        let stop = match self.stop {
            StopReason::Exhausted => "nothing left to try",
            StopReason::WorkLimit => "work limit",
            StopReason::TimeLimit => "time limit",
            StopReason::Cancelled => "cancelled",
        };
        let extraction = if self.is_extraction_optimal { "optimal" } else { "not proved optimal" };
        write!(f, "cost {} -> {}, ops {} -> {}, ", before.cost, after.cost, before.ops, after.ops)?;
        write!(f, "proved replacements {replaced}, extraction {extraction}, stopped: {stop}")
    }
}
