//! The meaning of operators on constants: folding and interpreting.

use smallvec::SmallVec;

use super::meaning::{self, Datum, Operation, Outcome};
use super::{Algebra, Bits, Constant, Counting, Flags, FloatPrimitive, Format, Lane, Operator};
use super::{Primitive, Relation, float};

/// The algebra of [`Bits`].
#[derive(Clone, Copy, Debug)]
pub struct Concrete;

impl Algebra for Concrete {
    type Word = Bits;
    type Truth = bool;

    fn width(&self, word: &Bits) -> u32 {
        word.width()
    }

    fn constant(&self, bits: &Bits) -> Bits {
        bits.clone()
    }

    fn binary(&self, primitive: Primitive, a: &Bits, b: &Bits) -> Bits {
        let amount = || b.to_u64().and_then(|b| b.try_into().ok()).unwrap_or(u32::MAX);
        match primitive {
            Primitive::Add => a.add(b),
            Primitive::Sub => a.sub(b),
            Primitive::Mul => a.mul(b),
            Primitive::DivS => a.sdiv(b),
            Primitive::DivU => a.udiv(b),
            Primitive::RemS => a.srem(b),
            Primitive::RemU => a.urem(b),
            Primitive::And => a.and(b),
            Primitive::Or => a.or(b),
            Primitive::Xor => a.xor(b),
            Primitive::Shl => a.shl(amount()),
            Primitive::ShrS => a.ashr(amount()),
            Primitive::ShrU => a.lshr(amount()),
        }
    }

    fn compare(&self, relation: Relation, a: &Bits, b: &Bits) -> bool {
        match relation {
            Relation::Eq => a == b,
            Relation::LtS => a.slt(b),
            Relation::LtU => a.ult(b),
        }
    }

    fn resize(&self, word: &Bits, width: u32, signed: bool) -> Bits {
        word.resize(width, signed)
    }

    fn count(&self, counting: Counting, word: &Bits) -> Bits {
        let count = match counting {
            Counting::LeadingZeros => word.leading_zeros(),
            Counting::TrailingZeros => word.trailing_zeros(),
            Counting::Ones => word.count_ones(),
        };
        Bits::from_u64(word.width(), count.into())
    }

    fn reverse(&self, word: &Bits, group: u32) -> Bits {
        word.reverse(group)
    }

    fn choose(&self, condition: bool, a: &Bits, b: &Bits) -> Bits {
        if condition { a } else { b }.clone()
    }

    fn truth(&self, value: bool) -> bool {
        value
    }

    fn not(&self, a: bool) -> bool {
        !a
    }

    fn and(&self, a: bool, b: bool) -> bool {
        a && b
    }

    fn float(&self, primitive: FloatPrimitive, format: Format, operands: &[Bits]) -> Option<Bits> {
        float::compute(primitive, format, operands)
    }

    fn float_to_int(
        &self,
        format: Format,
        x: &Bits,
        width: u32,
        signed: bool,
    ) -> Option<(Bits, bool)> {
        float::to_int(format, x, width, signed)
    }
}

/// Runs an operation, whose lanes may be `index`, on a machine where that has `index_bits` bits.
///
/// An `index` result has `index_bits` bits. `None` means that it cannot be computed.
pub fn evaluate(
    op: Operation,
    operands: &[Constant],
    index_bits: u32,
) -> Option<Outcome<Concrete>> {
    let (from, to) = (op.from.with_index_bits(index_bits), op.to.with_index_bits(index_bits));
    let mut data = SmallVec::<[Datum<Concrete>; 3]>::new();
    for (at, operand) in operands.iter().enumerate() {
        let width = if op.operator.propagates_poison(at) { from } else { to }.width()?;
        data.push(match operand {
            Constant::Bits(bits) => Datum { bits: bits.resize(width, true), poison: false },
            Constant::Poison => Datum { bits: Bits::zero(width), poison: true },
        });
    }
    meaning::apply(&Concrete, Operation { from, to, ..op }, &data)
}

/// The result of an operator without flags. `operand_lane` is the lane of the first operand.
///
/// There is none if the behaviour is undefined or if implementations may differ. Unless `index_bits`
/// gives the width of `index`, the result must also be right at both 32 and 64 bits.
pub fn fold(
    operator: Operator,
    operand_lane: Lane,
    result_lane: Lane,
    operands: &[Constant],
    index_bits: Option<u32>,
) -> Option<Constant> {
    if operator.is_approximate() {
        return None;
    }
    let op = Operation { operator, flags: Flags::empty(), from: operand_lane, to: result_lane };
    let width = result_lane.width()?;
    let at = |index_bits| {
        let Outcome { result, alternative, undefined } = evaluate(op, operands, index_bits)?;
        match alternative {
            _ if undefined => None,
            _ if result.poison => Some(Constant::Poison),
            Some(other) if other != result.bits => None,
            _ => Some(Constant::Bits(result.bits.resize(width, true))),
        }
    };
    let result = at(index_bits.unwrap_or(64))?;
    if index_bits.is_some() || ![operand_lane, result_lane].contains(&Lane::Index) {
        return Some(result);
    }
    let agree = match (&result, at(32)?) {
        (Constant::Bits(wide), Constant::Bits(narrow)) if result_lane == Lane::Index => {
            wide.resize(32, false) == narrow.resize(32, false)
        }
        (wide, narrow) => *wide == narrow,
    };
    agree.then_some(result)
}

/// Whether an operator is free of undefined behaviour whatever its unknown operands are, poison
/// included.
pub fn is_safe(operator: Operator, lane: Lane, operands: &[Option<&Bits>]) -> bool {
    if !operator.may_trap() {
        return true;
    }
    [32, 64].into_iter().all(|index_bits| {
        let Some(width) = lane.with_index_bits(index_bits).width() else { return false };
        let datum = |at: usize| match operands.get(at) {
            Some(Some(bits)) => Datum { bits: bits.resize(width, true), poison: false },
            _ => Datum { bits: Bits::zero(width), poison: true },
        };
        !meaning::traps(&Concrete, operator, &datum(0), &datum(1))
    })
}
