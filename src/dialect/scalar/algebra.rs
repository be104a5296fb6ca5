//! The primitives in which the meaning of every operator is written.

use super::{Bits, Format, Operator};

/// A total operation on two words of one width, as SMT-LIB defines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    Add,
    Sub,
    Mul,
    DivS,
    DivU,
    RemS,
    RemU,
    And,
    Or,
    Xor,
    Shl,
    ShrS,
    ShrU,
}

/// A comparison of two words of one width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Eq,
    LtS,
    LtU,
}

/// Which bits of a word to count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Counting {
    LeadingZeros,
    TrailingZeros,
    Ones,
}

/// Which integer a float is rounded to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Down,
    Up,
    TowardZero,
    TiesAway,
    TiesEven,
}

/// An IEEE 754 operation that rounds to the nearest float, ties to even.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatPrimitive {
    Add,
    Sub,
    Mul,
    Div,
    /// C's `fmod`.
    Rem,
    Sqrt,
    Fma,
    ToIntegral(Rounding),
    FromFloat(Format),
    FromInt {
        signed: bool,
    },
    /// One of the operators that libraries round as they please.
    Approximate(Operator),
}

impl FloatPrimitive {
    /// How many operands it takes.
    pub fn arity(self) -> usize {
        match self {
            Self::Add | Self::Sub | Self::Mul | Self::Div | Self::Rem => 2,
            Self::Fma => 3,
            Self::Approximate(operator) => operator.arity(),
            _ => 1,
        }
    }
}

/// Words and truth values, be they numbers or a solver's terms. Floats are their bits.
pub trait Algebra {
    /// A bit vector that knows its width.
    type Word: Clone;
    /// True or false.
    type Truth: Copy;

    /// The width of a word.
    fn width(&self, word: &Self::Word) -> u32;
    /// A constant.
    fn constant(&self, bits: &Bits) -> Self::Word;
    /// `value`, truncated or sign-extended to `width`.
    fn number(&self, width: u32, value: i64) -> Self::Word {
        self.constant(&Bits::from_i64(width, value))
    }
    /// Computes a primitive.
    fn binary(&self, primitive: Primitive, a: &Self::Word, b: &Self::Word) -> Self::Word;
    /// Compares two words.
    fn compare(&self, relation: Relation, a: &Self::Word, b: &Self::Word) -> Self::Truth;
    /// Truncates or extends to `width`, with copies of the sign if `signed`.
    fn resize(&self, word: &Self::Word, width: u32, signed: bool) -> Self::Word;
    /// Counts bits, giving a word of the same width.
    fn count(&self, counting: Counting, word: &Self::Word) -> Self::Word;
    /// Reverses the order of the groups of `group` bits.
    fn reverse(&self, word: &Self::Word, group: u32) -> Self::Word;
    /// `a` if the condition holds, else `b`.
    fn choose(&self, condition: Self::Truth, a: &Self::Word, b: &Self::Word) -> Self::Word;

    /// A constant truth value.
    fn truth(&self, value: bool) -> Self::Truth;
    /// Negation.
    fn not(&self, a: Self::Truth) -> Self::Truth;
    /// Conjunction.
    fn and(&self, a: Self::Truth, b: Self::Truth) -> Self::Truth;
    /// Disjunction.
    fn or(&self, a: Self::Truth, b: Self::Truth) -> Self::Truth {
        self.not(self.and(self.not(a), self.not(b)))
    }
    /// `a` if the condition holds, else `b`.
    fn choose_truth(&self, condition: Self::Truth, a: Self::Truth, b: Self::Truth) -> Self::Truth {
        self.or(self.and(condition, a), self.and(self.not(condition), b))
    }

    /// Computes a float in `format`, unless this algebra cannot.
    fn float(
        &self,
        primitive: FloatPrimitive,
        format: Format,
        operands: &[Self::Word],
    ) -> Option<Self::Word>;
    /// The integer part of a float, and whether it fits in `width` bits.
    fn float_to_int(
        &self,
        format: Format,
        float: &Self::Word,
        width: u32,
        signed: bool,
    ) -> Option<(Self::Word, Self::Truth)>;
}
