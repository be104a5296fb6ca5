//! What an op costs.

mod latency;

use ahash::AHashMap;
pub use latency::{Latency, UNIT};

use crate::dialect::scalar::Operator;
use crate::ir::{Context, OpName, Traits, Type};

/// An op as a cost model sees it.
#[derive(Clone, Copy)]
pub struct OpView<'a> {
    /// What its name and types mean.
    pub cx: &'a Context,
    /// Its name.
    pub name: OpName,
    /// What it computes, if it is a scalar op.
    pub operator: Option<Operator>,
    /// The types of its operands.
    pub operands: &'a [Type],
    /// The types of its results.
    pub results: &'a [Type],
}

impl<'a> OpView<'a> {
    /// The view of an op that is not known to be scalar.
    pub fn new(cx: &'a Context, name: OpName, operands: &'a [Type], results: &'a [Type]) -> Self {
        Self { cx, name, operator: None, operands, results }
    }

    fn is_constant(&self) -> bool {
        self.cx.facts(self.name).traits.contains(Traits::CONSTANT_LIKE)
    }
}

/// Prices ops. The optimizer looks for the program with the least sum.
pub trait CostModel: Send + Sync {
    /// The cost of one op.
    fn cost(&self, op: &OpView) -> u32;
}

/// The built-in cost models.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Model {
    /// See [`Latency`].
    #[default]
    Latency,
    /// See [`Size`].
    Size,
}

impl Model {
    /// The model itself.
    pub fn boxed(self) -> Box<dyn CostModel> {
        match self {
            Model::Latency => Box::new(Latency),
            Model::Size => Box::new(Size),
        }
    }
}

/// Every op but a constant costs 1.
pub struct Size;

impl CostModel for Size {
    fn cost(&self, op: &OpView) -> u32 {
        u32::from(!op.is_constant())
    }
}

/// A model in which some ops have a fixed cost, whatever their types.
pub struct Overrides {
    base: Box<dyn CostModel>,
    costs: AHashMap<Box<str>, u32>,
}

impl Overrides {
    /// The model `base`, with no cost changed yet.
    pub fn new(base: Box<dyn CostModel>) -> Self {
        Self { base, costs: AHashMap::default() }
    }

    /// Sets the cost of the ops named `op`.
    pub fn set(&mut self, op: &str, cost: u32) {
        self.costs.insert(op.into(), cost);
    }
}

impl CostModel for Overrides {
    fn cost(&self, op: &OpView) -> u32 {
        self.costs.get(op.cx.name(op.name)).copied().unwrap_or_else(|| self.base.cost(op))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Dialects, TypeKind};

    fn price(model: &dyn CostModel, name: &str, operator: Operator, shape: &[i64]) -> u32 {
        let cx = Context::new(Dialects::default());
        let element = cx.int_type(32);
        let ty = match shape {
            [] => element,
            _ => cx.intern_type(TypeKind::Tensor {
                shape: Some(shape.into()),
                element,
                encoding: None,
            }),
        };
        let (operands, results) = ([ty, ty], [ty]);
        let view = OpView::new(&cx, cx.intern_name(name), &operands, &results);
        model.cost(&OpView { operator: Some(operator), ..view })
    }

    #[test]
    fn a_product_is_dearer_than_one_plain_op_and_cheaper_than_two() {
        let product = price(&Latency, "arith.muli", Operator::Mul, &[]);
        assert_eq!(price(&Latency, "arith.shli", Operator::Shl, &[]), UNIT);
        assert!(UNIT < product && product < 2 * UNIT);
    }

    #[test]
    fn latency_grows_with_the_shape_and_never_wraps() {
        let sum = |shape| price(&Latency, "arith.addi", Operator::Add, shape);
        assert_eq!(sum(&[4]), UNIT);
        assert_eq!(sum(&[100, 8]), 100 * UNIT);
        assert!(sum(&[1 << 40, 1 << 40]) > sum(&[1 << 20]));
    }

    #[test]
    fn an_override_changes_one_op() {
        let mut model = Overrides::new(Model::Size.boxed());
        model.set("arith.muli", 50);
        assert_eq!(price(&model, "arith.muli", Operator::Mul, &[]), 50);
        assert_eq!(price(&model, "arith.addi", Operator::Add, &[]), 1);
    }
}
