//! The default cost model: roughly how long an op takes on a current CPU or GPU.
//!
//! An op that a back end expands well, such as a product by 9, costs less than two plain ones, so
//! that it is never traded for its expansion.

use super::{CostModel, OpView};
use crate::dialect::linalg;
use crate::dialect::scalar::{Lane, Operator};
use crate::ir::{Context, Effects, Traits, Type, TypeKind};

/// What [`Latency`] charges for a plain op, such as an integer addition.
pub const UNIT: u32 = 4;

/// The bits that one instruction works on in a vector or a tensor.
const VECTOR_BITS: u64 = 256;

/// The size that a dynamic dimension is taken to have.
const DYNAMIC_SIZE: u64 = 16;

/// Keeps the sum of a few costs within 32 bits.
const MOST: u64 = 1 << 28;

/// Prices an op by its operator, and by the size of its types.
pub struct Latency;

impl CostModel for Latency {
    fn cost(&self, op: &OpView) -> u32 {
        if op.is_constant() {
            return 0;
        }
        if let Some(count) = linalg::multiplications(op.cx, op.name, op.operands) {
            return count.saturating_mul(of_operator(Operator::Mul).into()).min(MOST) as u32;
        }
        let facts = op.cx.facts(op.name);
        let each = match op.operator {
            Some(operator) => of_operator(operator),
            None if facts.traits.contains(Traits::CALL) => 5 * UNIT,
            None if facts.effects.intersects(Effects::READ | Effects::WRITE) => 3 * UNIT,
            None => UNIT,
        };
        // Other ops on tensors, such as a slice or an extraction, need not touch every element.
        let is_lanewise = op.operator.is_some() || facts.traits.contains(Traits::ELEMENTWISE);
        let types = op.operands.iter().chain(op.results).filter(|_| is_lanewise);
        let count = types.map(|&ty| instructions(op.cx, ty)).max().unwrap_or(1);
        count.saturating_mul(each.into()).min(MOST) as u32
    }
}

fn of_operator(operator: Operator) -> u32 {
    use Operator::*;
    match operator {
        Trunc | Bitcast | IndexCastS | IndexCastU | ExtU => UNIT - 1,
        FAdd | FSub => UNIT + 2,
        Mul | FMul | Fma | FMulAdd | Ctlz | Cttz | Ctpop | BitReverse => 2 * UNIT - 1,
        SToF | UToF | FToS | FToU => 2 * UNIT - 1,
        DivU | RemU | FDiv | Sqrt | Rsqrt => 6 * UNIT,
        DivS | RemS => 7 * UNIT,
        ModS | CeilDivS | CeilDivU | FloorDivS => 8 * UNIT,
        Pow | FRem => 24 * UNIT,
        _ if operator.is_approximate() => 12 * UNIT,
        _ => UNIT,
    }
}

/// How many instructions a lane-wise op on a type takes.
fn instructions(cx: &Context, ty: Type) -> u64 {
    let width = u64::from(Lane::of(cx, ty).width().unwrap_or(64));
    let shape = match cx.ty(ty) {
        TypeKind::Vector { shape, .. } | TypeKind::Tensor { shape: Some(shape), .. } => shape,
        _ => return width.div_ceil(64),
    };
    let sizes = shape.iter().map(|&size| u64::try_from(size).unwrap_or(DYNAMIC_SIZE));
    sizes.fold(width, u64::saturating_mul).div_ceil(VECTOR_BITS).max(1)
}
