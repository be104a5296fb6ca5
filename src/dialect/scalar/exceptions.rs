//! Which IEEE 754 exceptions an operator raises on constants.

use super::meaning::Operation;
use super::{Bits, Constant, Flags, FloatPrimitive, Format, Lane, Operator, Rounding};
use super::{evaluate, float};

/// The worst exception that an op may raise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Raised {
    Nothing,
    Inexact,
    /// Invalid, division by zero, overflow or underflow.
    Serious,
}

/// What `operator` may raise on `operands`, and its result if that can be computed.
pub(crate) fn raised(
    operator: Operator,
    (from, to): (Lane, Lane),
    operands: &[Bits],
) -> (Raised, Option<Bits>) {
    let constants: Vec<Constant> = operands.iter().cloned().map(Constant::Bits).collect();
    let outcome = evaluate(Operation { operator, flags: Flags::empty(), from, to }, &constants, 64);
    let result = outcome.filter(|it| !it.undefined && !it.result.poison).map(|it| it.result.bits);
    let raised = match &result {
        _ if !operator.is_float_arithmetic() => Raised::Nothing,
        Some(result) if !is_exceptional(operator, (from, to), operands, result) => {
            match is_exact(operator, (from, to), operands, result) {
                Some(true) => Raised::Nothing,
                _ => Raised::Inexact,
            }
        }
        _ => Raised::Serious,
    };
    (raised, result)
}

/// Whether an infinity, a NaN or a denormal takes part, or the result may have underflowed to zero.
fn is_exceptional(
    operator: Operator,
    (from, to): (Lane, Lane),
    operands: &[Bits],
    result: &Bits,
) -> bool {
    use Operator::{FDiv, FMul, FMulAdd, FTrunc, Fma};
    let is_special =
        |lane, bits| Format::of_lane(lane).is_some_and(|format| !float::is_ordinary(format, bits));
    let is_zero = |bits: &Bits| bits.shl(1).is_zero();
    let may_underflow =
        matches!(operator, FMul | FDiv | Fma | FMulAdd | FTrunc) || operator.is_approximate();
    operands.iter().any(|bits| is_special(from, bits))
        || is_special(to, result)
        || may_underflow && is_zero(result) && !operands.iter().take(2).any(is_zero)
}

fn is_exact(
    operator: Operator,
    (from, to): (Lane, Lane),
    operands: &[Bits],
    result: &Bits,
) -> Option<bool> {
    use {FloatPrimitive as P, Operator::*};
    let format = Format::of_lane(to).or(Format::of_lane(from))?;
    let exact = |primitive| float::is_exact(primitive, format, operands);
    let gives_operand = |primitive, format, from: &[Bits]| {
        Some(float::compute(primitive, format, from)? == operands[0])
    };
    Some(match operator {
        FAdd => exact(P::Add),
        FSub => exact(P::Sub),
        FMul => exact(P::Mul),
        FDiv => exact(P::Div),
        Fma | FMulAdd => exact(P::Mul) && exact(P::Fma),
        SToF | UToF => exact(P::FromInt { signed: operator == SToF }),
        FToS | FToU => gives_operand(P::ToIntegral(Rounding::TowardZero), format, operands)?,
        FTrunc => gives_operand(
            P::FromFloat(format),
            Format::of_lane(from)?,
            std::slice::from_ref(result),
        )?,
        Sqrt => {
            let roots = [result.clone(), result.clone()];
            float::is_exact(P::Mul, format, &roots) && gives_operand(P::Mul, format, &roots)?
        }
        _ => !operator.is_approximate(),
    })
}
