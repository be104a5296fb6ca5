//! What an op costs.

use crate::dialect::scalar::Operator;
use crate::ir::{Context, OpName, Traits, Type};

/// An op as a cost model sees it.
#[derive(Clone, Copy)]
pub struct OpView<'a> {
    pub cx: &'a Context,
    pub name: OpName,
    /// What it computes, if it is a scalar op.
    pub operator: Option<Operator>,
    pub operands: &'a [Type],
    pub results: &'a [Type],
}

impl<'a> OpView<'a> {
    /// The view of an op that is not known to be scalar.
    pub fn new(cx: &'a Context, name: OpName, operands: &'a [Type], results: &'a [Type]) -> Self {
        Self { cx, name, operator: None, operands, results }
    }
}

/// Prices ops. The optimizer looks for the program with the least sum.
pub trait CostModel: Send + Sync {
    /// The cost of one op.
    fn cost(&self, op: &OpView) -> u32;
}

/// Every op but a constant costs 1.
pub struct Size;

impl CostModel for Size {
    fn cost(&self, op: &OpView) -> u32 {
        u32::from(!op.cx.facts(op.name).traits.contains(Traits::CONSTANT_LIKE))
    }
}
