//! Runs scalar operators, on scalars, vectors and pointers.

use smallvec::SmallVec;

use super::fast_math::FastMath;
use super::{Datum, Element, Ending};
use crate::dialect::scalar::meaning::{self, Operation};
use crate::dialect::scalar::{Bits, Concrete, Constant, Family, Flags, Format, Lane, Operand};
use crate::dialect::scalar::{Operator, Scalar, evaluate};

/// The flags under which an op may give another result on any operands.
const RELAXED: Flags = Flags::REASSOC.union(Flags::ARCP).union(Flags::CONTRACT).union(Flags::AFN);

/// The result of a scalar op with `count` elements; `None` if it cannot be computed.
pub(super) fn compute(
    scalar: &Scalar,
    operation: Operation,
    operands: &[Datum],
    count: Option<usize>,
    (index_bits, fast_math): (u32, &mut FastMath),
) -> Result<Option<Datum>, Ending> {
    if let (true, [Datum::Scalar(condition), yes, no]) = (scalar.operator.is_select(), operands) {
        return Ok(Some(match condition {
            Element::Int(bit) => if bit.is_one() { yes } else { no }.clone(),
            _ => Datum::POISON,
        }));
    }
    if operation.from == Lane::Other {
        return Ok(compare_pointers(scalar, operands));
    }
    let Some(width) = operation.to.with_index_bits(index_bits).width() else { return Ok(None) };
    let mut results = SmallVec::<[Element; 4]>::new();
    for at in 0..count.unwrap_or(1) {
        let element = |source: &Operand| match *source {
            Operand::Input(input) => operands[usize::from(input)].element(at).cloned(),
            Operand::Zero => Some(Element::Int(Bits::zero(width))),
            Operand::Ones => Some(Element::Int(Bits::ones(width))),
        };
        let elements: Option<SmallVec<[Element; 3]>> =
            scalar.operands.iter().map(element).collect();
        match elements.and_then(|it| apply(scalar.family, operation, &it, index_bits, fast_math)) {
            Some(result) => results.push(result?),
            None => return Ok(None),
        }
    }
    Ok(Some(Datum::build(count, |at| results[at].clone())))
}

fn apply(
    family: Family,
    operation: Operation,
    operands: &[Element],
    index_bits: u32,
    fast_math: &mut FastMath,
) -> Option<Result<Element, Ending>> {
    use Operator::{Bitcast, CopySign, FAbs, FNeg};
    if let (true, [Element::Int(bit), yes, no]) = (operation.operator.is_select(), operands) {
        return Some(Ok(if bit.is_one() { yes } else { no }.clone()));
    }
    let constants: SmallVec<[Constant; 3]> = operands.iter().map(Element::constant).collect();
    let outcome = evaluate(operation, &constants, index_bits)?;
    if outcome.undefined {
        return Some(Err(Ending::Undefined(
            "a division by zero or by poison, or one that overflows",
        )));
    }
    let bits = outcome.result.bits;
    let is_any_nan = |at: usize| matches!(operands[at], Element::AnyNan(_));
    let shows_nan = match operation.operator {
        Bitcast => is_any_nan(0),
        CopySign => is_any_nan(1),
        _ => false,
    };
    if outcome.result.poison
        || is_left_open(family, operation, &constants, &bits)
            && (family == Family::Spirv || fast_math.hides(operation.to, &bits))
        || shows_nan
        || outcome.alternative.is_some_and(|other| other != bits) && !fast_math.is_ignored
    {
        return Some(Ok(Element::Poison));
    }
    let moves_bits = matches!(operation.operator, Bitcast | CopySign | FAbs | FNeg);
    Some(Ok(match Format::of_lane(operation.to) {
        Some(format)
            if meaning::is_nan(&Concrete, format, &bits) && (!moves_bits || is_any_nan(0)) =>
        {
            Element::AnyNan(format)
        }
        _ => Element::new(bits, operation.to),
    }))
}

/// Whether the op's dialect or its fast-math flags permit another result than `result`.
fn is_left_open(
    family: Family,
    operation: Operation,
    operands: &[Constant],
    result: &Bits,
) -> bool {
    let bits = || operands.iter().filter_map(Constant::bits);
    if family == Family::Spirv {
        let data = bits().map(|bits| meaning::Datum { bits: bits.clone(), poison: false });
        let data: SmallVec<[_; 3]> = data.collect();
        return meaning::dialect_poison(&Concrete, family, operation.operator, &data);
    }
    if !matches!(operation.to, Lane::Float(_)) {
        return false;
    }
    let is_zero = |float: &Bits| meaning::magnitude(&Concrete, float).is_zero();
    let shows_sign = matches!(operation.operator, Operator::FDiv | Operator::CopySign);
    operation.flags.intersects(RELAXED)
        || operation.flags.contains(Flags::NSZ)
            && (is_zero(result) || shows_sign && bits().any(is_zero))
}

/// The low part of a product or a sum, and its high part or its carry.
pub(super) fn extended(
    is_product: bool,
    signed: bool,
    operands: &[Datum],
    count: Option<usize>,
) -> [Datum; 2] {
    let part = |is_high: bool, at: usize| {
        let (Some(Element::Int(a)), Some(Element::Int(b))) =
            (operands[0].element(at), operands[1].element(at))
        else {
            return Element::Poison;
        };
        let width = a.width();
        let (a, b) = (a.resize(2 * width, signed), b.resize(2 * width, signed));
        let whole = if is_product { a.mul(&b) } else { a.add(&b) };
        Element::Int(match is_high {
            true => whole.lshr(width).resize(if is_product { width } else { 1 }, false),
            false => whole.resize(width, false),
        })
    };
    [false, true].map(|is_high| Datum::build(count, |at| part(is_high, at)))
}

fn compare_pointers(scalar: &Scalar, operands: &[Datum]) -> Option<Datum> {
    let &[Operand::Input(a), Operand::Input(b)] = &scalar.operands[..] else { return None };
    let (a, b) = match (&operands[usize::from(a)], &operands[usize::from(b)]) {
        (Datum::Pointer(a), Datum::Pointer(b)) => (a, b),
        (Datum::Scalar(_), _) | (_, Datum::Scalar(_)) => return Some(Datum::POISON),
        _ => return None,
    };
    let order = (a.object == b.object).then(|| a.offset.cmp(&b.offset));
    let holds = match scalar.operator {
        Operator::Eq => order.is_some_and(|order| order.is_eq()),
        Operator::Ne => order.is_none_or(|order| order.is_ne()),
        Operator::LtS | Operator::LtU => order?.is_lt(),
        Operator::LeS | Operator::LeU => order?.is_le(),
        _ => return None,
    };
    Some(Datum::int(1, holds.into()))
}
