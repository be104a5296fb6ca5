//! The meaning of integer operators on machine words, for searches that run millions of them.

use super::meaning::{self, Datum};
use super::{Algebra, Bits, Counting, FloatPrimitive, Format, Operator, Primitive, Relation};

/// From 1 to 64 bits; those above the width are zero.
#[derive(Clone, Copy)]
pub(crate) struct Word {
    pub bits: u64,
    pub width: u32,
}

impl Word {
    #[inline(always)]
    pub fn new(width: u32, bits: u64) -> Word {
        Word { bits: bits & u64::MAX >> (64 - width), width }
    }

    #[inline(always)]
    fn signed(self) -> i64 {
        (self.bits << (64 - self.width)) as i64 >> (64 - self.width)
    }
}

/// The algebra of words of up to 64 bits. It has no floats.
pub(crate) struct Machine;

impl Algebra for Machine {
    type Word = Word;
    type Truth = bool;

    #[inline(always)]
    fn width(&self, word: &Word) -> u32 {
        word.width
    }

    fn constant(&self, bits: &Bits) -> Word {
        Word::new(bits.width(), bits.to_u64().unwrap_or(0))
    }

    #[inline(always)]
    fn number(&self, width: u32, value: i64) -> Word {
        Word::new(width, value as u64)
    }

    #[inline(always)]
    fn binary(&self, primitive: Primitive, a: &Word, b: &Word) -> Word {
        let (x, y) = (a.bits, b.bits);
        let bits = match primitive {
            Primitive::Add => x.wrapping_add(y),
            Primitive::Sub => x.wrapping_sub(y),
            Primitive::Mul => x.wrapping_mul(y),
            Primitive::DivS if y == 0 && a.signed() < 0 => 1,
            Primitive::DivS | Primitive::DivU if y == 0 => u64::MAX,
            Primitive::RemS | Primitive::RemU if y == 0 => x,
            Primitive::DivS => a.signed().wrapping_div(b.signed()) as u64,
            Primitive::DivU => x / y,
            Primitive::RemS => a.signed().wrapping_rem(b.signed()) as u64,
            Primitive::RemU => x % y,
            Primitive::And => x & y,
            Primitive::Or => x | y,
            Primitive::Xor => x ^ y,
            Primitive::Shl | Primitive::ShrU if y >= 64 => 0,
            Primitive::Shl => x << y,
            Primitive::ShrU => x >> y,
            Primitive::ShrS => (a.signed() >> y.min(63)) as u64,
        };
        Word::new(a.width, bits)
    }

    #[inline(always)]
    fn compare(&self, relation: Relation, a: &Word, b: &Word) -> bool {
        match relation {
            Relation::Eq => a.bits == b.bits,
            Relation::LtS => a.signed() < b.signed(),
            Relation::LtU => a.bits < b.bits,
        }
    }

    #[inline(always)]
    fn resize(&self, word: &Word, width: u32, signed: bool) -> Word {
        Word::new(width, if signed { word.signed() as u64 } else { word.bits })
    }

    #[inline(always)]
    fn count(&self, counting: Counting, &Word { bits, width }: &Word) -> Word {
        let count = match counting {
            Counting::LeadingZeros => bits.leading_zeros() - (64 - width),
            Counting::TrailingZeros => bits.trailing_zeros().min(width),
            Counting::Ones => bits.count_ones(),
        };
        Word::new(width, count.into())
    }

    #[inline(always)]
    fn reverse(&self, &Word { bits, width }: &Word, group: u32) -> Word {
        let reversed = if group == 8 { bits.swap_bytes() } else { bits.reverse_bits() };
        Word::new(width, reversed >> (64 - width))
    }

    #[inline(always)]
    fn choose(&self, condition: bool, a: &Word, b: &Word) -> Word {
        if condition { *a } else { *b }
    }

    #[inline(always)]
    fn truth(&self, value: bool) -> bool {
        value
    }

    #[inline(always)]
    fn not(&self, a: bool) -> bool {
        !a
    }

    #[inline(always)]
    fn and(&self, a: bool, b: bool) -> bool {
        a & b
    }

    fn float(&self, _: FloatPrimitive, _: Format, _: &[Word]) -> Option<Word> {
        None
    }

    fn float_to_int(&self, _: Format, _: &Word, _: u32, _: bool) -> Option<(Word, bool)> {
        None
    }
}

/// The result of an integer operator without flags, zero-extended from `result_width`.
///
/// There is none for poison, undefined behaviour, a float operator or a width outside 1 to 64.
/// A select ignores `operand_width`.
#[inline(always)]
pub fn eval_word(
    operator: Operator,
    operand_width: u32,
    result_width: u32,
    operands: [u64; 3],
) -> Option<u64> {
    let width = if operator.is_select() { result_width } else { operand_width };
    if !(1..=64).contains(&width) || !(1..=64).contains(&result_width) {
        return None;
    }
    let words = operands.map(|bits| Word::new(width, bits));
    let [a, b, _] = words.map(|bits| Datum { bits, poison: false });
    if meaning::traps(&Machine, operator, &a, &b)
        || meaning::shifts_too_far(&Machine, operator, &b.bits)
    {
        return None;
    }
    Some(meaning::integer_value(&Machine, operator, result_width, &words)?.bits)
}
