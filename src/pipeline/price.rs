//! What an op of a body costs.

use crate::cost::{CostModel, OpView};
use crate::dialect::scalar;
use crate::dialect::symbols::types_of;
use crate::ir::{Body, Context, Op};

pub(super) fn price(cx: &Context, model: &dyn CostModel, body: &Body, op: &Op) -> u64 {
    let (operands, results) = types_of(body, op);
    let operator = scalar::decode(cx, body, op).map(|scalar| scalar.operator);
    model.cost(&OpView { operator, ..OpView::new(cx, op.name, &operands, &results) }).into()
}
