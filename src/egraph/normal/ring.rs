//! The coefficients of polynomials. Each is an `i64`, and zero is 0 in every ring.

use num_bigint::BigInt;
use num_traits::ToPrimitive;

use crate::dialect::scalar::{Bits, Flags, Format, Lane, Operator, float_from_f64, float_to_f64};
use crate::egraph::analysis::{low_bits, signed};
use crate::egraph::terms::{Id, Sort, Terms};

/// How coefficients add and multiply. An operation gives `None` where it leaves the ring's range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ring {
    /// Integers of at most 64 bits, sign-extended. What holds at 64 bits holds of a narrower `index`.
    Wrapping(u32),
    /// Integers of more bits. Only small ones are coefficients, so they never wrap.
    Wide(u32),
    /// Floats that may be regrouped, as the bits of an `f64`.
    Float(Format),
}

impl Ring {
    /// The ring of the nodes of `sort`, whose fast-math flags matter.
    #[inline]
    pub fn of(terms: &Terms, sort: Sort) -> Option<Ring> {
        match terms.lane(sort) {
            Lane::Int(width @ 65..) => Some(Ring::Wide(width)),
            Lane::Int(width) => Some(Ring::Wrapping(width)),
            Lane::Index => Some(Ring::Wrapping(64)),
            lane if terms.flags(sort).contains(Flags::REASSOC | Flags::NSZ) => {
                Format::of_lane(lane).filter(|format| format.width() <= 64).map(Ring::Float)
            }
            _ => None,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Ring::Float(_))
    }

    /// The ring's spelling of `Add`, `Sub` or `Mul`.
    pub fn spell(self, operator: Operator) -> Operator {
        match (self, operator) {
            (Ring::Float(_), Operator::Add) => Operator::FAdd,
            (Ring::Float(_), Operator::Sub) => Operator::FSub,
            (Ring::Float(_), Operator::Mul) => Operator::FMul,
            _ => operator,
        }
    }

    #[inline]
    pub fn one(self) -> i64 {
        if self.is_float() { 1f64.to_bits() as i64 } else { 1 }
    }

    #[inline]
    pub fn add(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Ring::Wrapping(width) => Some(signed(a.wrapping_add(b) as u64, width)),
            Ring::Wide(_) => a.checked_add(b).filter(|&sum| sum != i64::MIN),
            Ring::Float(format) => rounded(format, float(a) + float(b)),
        }
    }

    #[inline]
    pub fn multiply(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Ring::Wrapping(width) => Some(signed(a.wrapping_mul(b) as u64, width)),
            Ring::Wide(_) => a.checked_mul(b).filter(|&product| product != i64::MIN),
            Ring::Float(format) => {
                rounded(format, float(a) * float(b)).filter(|&p| p != 0 || a == 0 || b == 0)
            }
        }
    }

    #[inline]
    pub fn negate(self, a: i64) -> i64 {
        match self {
            Ring::Wrapping(width) => signed(a.wrapping_neg() as u64, width),
            Ring::Float(_) if a != 0 => a ^ i64::MIN,
            _ => -a,
        }
    }

    /// `a` without its sign, which in every ring is that of the `i64`.
    #[inline]
    pub fn magnitude(self, a: i64) -> i64 {
        if a < 0 { self.negate(a) } else { a }
    }

    /// A coefficient that gives `a` when multiplied by `b`.
    pub fn divide(self, a: i64, b: i64) -> Option<i64> {
        let quotient = match self {
            Ring::Float(format) => rounded(format, float(a) / float(b))?,
            _ => a.checked_div(b)?,
        };
        (self.multiply(quotient, b) == Some(a)).then_some(quotient)
    }

    /// The shift that multiplies by `a`, at every width that the ring's integers may have.
    pub fn as_shift(self, a: i64, is_index: bool) -> Option<u32> {
        let word = match self {
            Ring::Wrapping(width) => a as u64 & low_bits(width),
            Ring::Wide(_) => u64::try_from(a).ok()?,
            Ring::Float(_) => return None,
        };
        word.is_power_of_two().then(|| word.trailing_zeros()).filter(|&n| !is_index || n < 32)
    }

    /// The coefficient that a constant class is.
    #[inline]
    pub fn coefficient(self, terms: &Terms, class: Id) -> Option<i64> {
        match self {
            Ring::Wrapping(width) => terms.word(class).map(|word| signed(word, width)),
            Ring::Wide(_) => terms.bits(class)?.to_bigint(true).to_i64().filter(|&n| n != i64::MIN),
            Ring::Float(format) => rounded(format, float_to_f64(format, &terms.bits(class)?)),
        }
    }

    /// The class of a coefficient.
    pub fn constant(self, terms: &mut Terms, sort: Sort, a: i64) -> Id {
        match self {
            Ring::Wrapping(width) => terms.add_word(sort, a as u64 & low_bits(width)),
            Ring::Wide(width) => terms.add_bits(sort, Bits::from_bigint(width, &BigInt::from(a))),
            Ring::Float(format) => terms.add_bits(sort, float_from_f64(format, float(a))),
        }
    }
}

fn float(coefficient: i64) -> f64 {
    f64::from_bits(coefficient as u64)
}

/// The nearest coefficient, unless `value` overflows or vanishes in `format`.
fn rounded(format: Format, value: f64) -> Option<i64> {
    if value == 0.0 {
        return Some(0);
    }
    let nearest = match format.width() {
        64 => value,
        32 => f64::from(value as f32),
        _ => float_to_f64(format, &float_from_f64(format, value)),
    };
    nearest.is_normal().then(|| nearest.to_bits() as i64)
}
