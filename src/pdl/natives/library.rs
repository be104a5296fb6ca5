//! The natives that are built in. `rules/include/natives.pdll` declares and explains them.

use super::{Definition, Int, Known, Native, Value};
use crate::dialect::scalar::{self, Bits, Constant, Lane, Operator};
use crate::ir::{Context, Type, TypeKind};

/// The built-in native `name`.
pub(super) fn find(name: &str) -> Option<Definition> {
    let test = |test: fn(&Bits) -> bool| (move |_: &Context, a: Int| test(&a.bits)).define(name);
    let resize = |signed: bool| {
        let resize = move |cx: &Context, a: Int, ty: Type| {
            Some(Int { bits: a.bits.resize(integer_width(cx, ty)?, signed), ty })
        };
        resize.define(name)
    };
    let known = |read: fn(Known) -> u64| {
        let bound = move |cx: &Context, value: Value| {
            let bits = Bits::from_u64(integer_width(cx, value.ty)?, read(value.known?));
            Some(Int { bits, ty: value.ty })
        };
        bound.define(name)
    };
    let lane = |test: fn(Lane) -> bool| {
        (move |cx: &Context, ty: Type| test(Lane::of(cx, ty))).define(name)
    };
    Some(match name {
        "IsZero" => test(Bits::is_zero),
        "IsOne" => test(Bits::is_one),
        "IsAllOnes" => test(Bits::is_ones),
        "IsNegative" => test(Bits::is_negative),
        "IsPowerOfTwo" => test(Bits::is_power_of_two),
        "Log2" => log2.define(name),
        "Neg" => (|_: &Context, a: Int| Int { bits: a.bits.neg(), ..a }).define(name),
        "Not" => (|_: &Context, a: Int| Int { bits: a.bits.not(), ..a }).define(name),
        "CastS" => resize(true),
        "CastU" => resize(false),
        "BitWidth" => bit_width.define(name),
        "IsInteger" => lane(|lane| matches!(lane, Lane::Int(_) | Lane::Index)),
        "IsFloat" => lane(|lane| matches!(lane, Lane::Float(_))),
        "IsShaped" => is_shaped.define(name),
        "Computes" => super::bodies::computes.define(name),
        "KnownZeros" => known(|known| known.zeros),
        "KnownOnes" => known(|known| known.ones),
        "LowU" => known(|known| known.unsigned.0),
        "HighU" => known(|known| known.unsigned.1),
        "LowS" => known(|known| known.signed.0),
        "HighS" => known(|known| known.signed.1),
        _ => return arithmetic(name, Operator::from_name(name)?),
    })
}

/// An integer operator on attributes. A comparison is a constraint.
fn arithmetic(name: &str, operator: Operator) -> Option<Definition> {
    Some(match operator.arity() {
        _ if operator.is_float() || operator.is_cast() => return None,
        _ if operator.is_comparison() => {
            let holds = move |cx: &Context, a: Int, b: Int| {
                fold(cx, operator, &[a, b]).is_some_and(|result| result.bits.is_one())
            };
            holds.define(name)
        }
        1 => (move |cx: &Context, a: Int| fold(cx, operator, &[a])).define(name),
        2 => (move |cx: &Context, a: Int, b: Int| fold(cx, operator, &[a, b])).define(name),
        _ => return None,
    })
}

/// `None` if the types differ, or if the result is poison or undefined.
fn fold(cx: &Context, operator: Operator, operands: &[Int]) -> Option<Int> {
    let ty = operands.first()?.ty;
    let from = Lane::of(cx, ty);
    let to = if operator.is_comparison() { Lane::Int(1) } else { from };
    if operands.iter().any(|operand| operand.ty != ty) || !operator.accepts(from, to) {
        return None;
    }
    let constants: Vec<_> =
        operands.iter().map(|operand| Constant::Bits(operand.bits.clone())).collect();
    let bits = scalar::fold(operator, from, to, &constants, None)?.bits()?.clone();
    Some(Int { bits, ty })
}

fn integer_width(cx: &Context, ty: Type) -> Option<u32> {
    Some(Lane::of(cx, ty)).filter(|lane| !matches!(lane, Lane::Float(_)))?.width()
}

fn log2(_: &Context, a: Int) -> Option<Int> {
    let width = a.bits.width();
    let highest = (width - a.bits.leading_zeros()).checked_sub(1)?;
    Some(Int { bits: Bits::from_u64(width, highest.into()), ..a })
}

fn bit_width(cx: &Context, ty: Type) -> Option<Int> {
    let width = Some(Lane::of(cx, ty)).filter(|&lane| lane != Lane::Index)?.width()?;
    Some(Int { bits: Bits::from_u64(64, width.into()), ty: cx.int_type(64) })
}

fn is_shaped(cx: &Context, ty: Type) -> bool {
    matches!(cx.ty(ty), TypeKind::Vector { .. } | TypeKind::Tensor { .. } | TypeKind::MemRef { .. })
}
