//! Bit vectors of any width.
//!
//! The bits above the width are zero, and the width alone picks the representation, so derived
//! equality is equality of values. Operations are total: they follow SMT-LIB where a divisor is zero
//! or a shift is too long. Both operands of one operation have the same width.

use std::fmt;
use std::sync::Arc;

use num_bigint::{BigInt, BigUint, Sign};
use num_traits::{One, ToPrimitive, Zero};

/// A bit vector. It allocates only above 128 bits.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Bits(Repr);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Repr {
    /// Two halves, because a `u128` would double the alignment.
    Small {
        width: u32,
        low: u64,
        high: u64,
    },
    Big {
        width: u32,
        value: Arc<BigUint>,
    },
}

// These take references and wrap at the width, so the operator traits would mislead.
#[allow(clippy::should_implement_trait)]
impl Bits {
    /// The low `width` bits of `value`, zero-extended.
    #[inline]
    pub fn from_u128(width: u32, value: u128) -> Bits {
        if width > 128 {
            return Bits(Repr::Big { width, value: Arc::new(value.into()) });
        }
        let value = value & u128::MAX.checked_shr(128 - width).unwrap_or(0);
        Bits(Repr::Small { width, low: value as u64, high: (value >> 64) as u64 })
    }

    /// The low `width` bits of `value`, zero-extended.
    #[inline]
    pub fn from_u64(width: u32, value: u64) -> Bits {
        Bits::from_u128(width, value.into())
    }

    /// The low `width` bits of `value`, sign-extended.
    #[inline]
    pub fn from_i64(width: u32, value: i64) -> Bits {
        Bits::from_u64(64, value as u64).resize(width, true)
    }

    /// An `i1`.
    #[inline]
    pub fn from_bool(value: bool) -> Bits {
        Bits::from_u64(1, value.into())
    }

    /// The low `width` bits of `value`.
    pub fn from_biguint(width: u32, mut value: BigUint) -> Bits {
        if value.bits() > u64::from(width) {
            value &= (BigUint::one() << width) - 1u32;
        }
        match value.to_u128() {
            Some(small) => Bits::from_u128(width, small),
            None => Bits(Repr::Big { width, value: Arc::new(value) }),
        }
    }

    /// The low `width` bits of `value` in two's complement.
    pub fn from_bigint(width: u32, value: &BigInt) -> Bits {
        if let Some(small) = value.to_i64() {
            return Bits::from_i64(width, small);
        }
        let magnitude = Bits::from_biguint(width, value.magnitude().clone());
        if value.sign() == Sign::Minus { magnitude.neg() } else { magnitude }
    }

    /// No bit set.
    #[inline]
    pub fn zero(width: u32) -> Bits {
        Bits::from_u64(width, 0)
    }

    /// The number one.
    #[inline]
    pub fn one(width: u32) -> Bits {
        Bits::from_u64(width, 1)
    }

    /// Every bit set.
    #[inline]
    pub fn ones(width: u32) -> Bits {
        match width {
            ..=128 => Bits::from_u128(width, u128::MAX),
            _ => Bits::from_biguint(width, (BigUint::one() << width) - 1u32),
        }
    }

    /// The least signed value: the sign bit alone.
    pub fn min_signed(width: u32) -> Bits {
        Bits::one(width).shl(width.saturating_sub(1))
    }

    /// The greatest signed value.
    pub fn max_signed(width: u32) -> Bits {
        Bits::ones(width).lshr(1)
    }

    /// How many bits it has.
    #[inline]
    pub fn width(&self) -> u32 {
        match self.0 {
            Repr::Small { width, .. } | Repr::Big { width, .. } => width,
        }
    }

    #[inline]
    fn small(&self) -> Option<u128> {
        match self.0 {
            Repr::Small { low, high, .. } => Some(u128::from(high) << 64 | u128::from(low)),
            Repr::Big { .. } => None,
        }
    }

    /// The unsigned value, if it fits.
    #[inline]
    pub fn to_u128(&self) -> Option<u128> {
        match &self.0 {
            Repr::Small { .. } => self.small(),
            Repr::Big { value, .. } => value.to_u128(),
        }
    }

    /// The unsigned value, if it fits.
    #[inline]
    pub fn to_u64(&self) -> Option<u64> {
        self.to_u128()?.try_into().ok()
    }

    /// The signed value, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        let negative = self.is_negative();
        let magnitude = if negative { self.not().to_u64() } else { self.to_u64() };
        let magnitude = i64::try_from(magnitude?).ok()?;
        Some(if negative { !magnitude } else { magnitude })
    }

    /// The unsigned value.
    pub fn to_biguint(&self) -> BigUint {
        match &self.0 {
            Repr::Small { .. } => self.small().unwrap_or(0).into(),
            Repr::Big { value, .. } => (**value).clone(),
        }
    }

    /// The signed or the unsigned value.
    pub fn to_bigint(&self, signed: bool) -> BigInt {
        if signed && self.is_negative() {
            -BigInt::from(self.neg().to_biguint())
        } else {
            self.to_biguint().into()
        }
    }

    /// Whether no bit is set.
    #[inline]
    pub fn is_zero(&self) -> bool {
        self.to_u128() == Some(0)
    }

    /// Whether it is the number one.
    #[inline]
    pub fn is_one(&self) -> bool {
        self.to_u128() == Some(1)
    }

    /// Whether every bit is set.
    #[inline]
    pub fn is_ones(&self) -> bool {
        self.count_ones() == self.width()
    }

    /// Whether exactly one bit is set.
    pub fn is_power_of_two(&self) -> bool {
        self.count_ones() == 1
    }

    /// Whether the sign bit is set.
    #[inline]
    pub fn is_negative(&self) -> bool {
        self.bit(self.width().saturating_sub(1))
    }

    /// The bit of weight 2^`index`.
    #[inline]
    pub fn bit(&self, index: u32) -> bool {
        match &self.0 {
            Repr::Small { .. } => {
                self.small().and_then(|v| v.checked_shr(index)).unwrap_or(0) & 1 != 0
            }
            Repr::Big { value, .. } => value.bit(index.into()),
        }
    }

    /// How many bits are set.
    #[inline]
    pub fn count_ones(&self) -> u32 {
        match &self.0 {
            Repr::Small { low, high, .. } => low.count_ones() + high.count_ones(),
            Repr::Big { value, .. } => value.count_ones() as u32,
        }
    }

    /// How many zeros stand above the highest one.
    pub fn leading_zeros(&self) -> u32 {
        match self.small() {
            Some(value) => value.leading_zeros() - (128 - self.width()),
            None => self.width() - self.to_biguint().bits() as u32,
        }
    }

    /// How many zeros stand below the lowest one.
    pub fn trailing_zeros(&self) -> u32 {
        match self.small() {
            Some(value) => value.trailing_zeros().min(self.width()),
            None => self.to_biguint().trailing_zeros().map_or(self.width(), |zeros| zeros as u32),
        }
    }

    #[inline]
    fn zip(
        &self,
        other: &Bits,
        small: impl FnOnce(u128, u128) -> u128,
        big: fn(BigUint, BigUint) -> BigUint,
    ) -> Bits {
        match (self.small(), other.small()) {
            (Some(a), Some(b)) => Bits::from_u128(self.width(), small(a, b)),
            _ => Bits::from_biguint(self.width(), big(self.to_biguint(), other.to_biguint())),
        }
    }

    /// The wrapping sum.
    #[inline]
    pub fn add(&self, other: &Bits) -> Bits {
        self.zip(other, u128::wrapping_add, |a, b| a + b)
    }

    /// The wrapping difference.
    #[inline]
    pub fn sub(&self, other: &Bits) -> Bits {
        self.add(&other.neg())
    }

    /// The wrapping product.
    #[inline]
    pub fn mul(&self, other: &Bits) -> Bits {
        self.zip(other, u128::wrapping_mul, |a, b| a * b)
    }

    /// The wrapping negation.
    #[inline]
    pub fn neg(&self) -> Bits {
        self.not().add(&Bits::one(self.width()))
    }

    /// The magnitude of the signed value, to be read as unsigned.
    pub fn abs(&self) -> Bits {
        self.negate_if(self.is_negative())
    }

    fn negate_if(&self, condition: bool) -> Bits {
        if condition { self.neg() } else { self.clone() }
    }

    /// The unsigned quotient; all ones for a divisor of zero.
    pub fn udiv(&self, other: &Bits) -> Bits {
        if other.is_zero() {
            return Bits::ones(self.width());
        }
        self.zip(other, |a, b| a / b, |a, b| a / b)
    }

    /// The unsigned remainder; the dividend for a divisor of zero.
    pub fn urem(&self, other: &Bits) -> Bits {
        if other.is_zero() {
            return self.clone();
        }
        self.zip(other, |a, b| a % b, |a, b| a % b)
    }

    /// The signed quotient, rounded toward zero.
    pub fn sdiv(&self, other: &Bits) -> Bits {
        self.abs().udiv(&other.abs()).negate_if(self.is_negative() != other.is_negative())
    }

    /// The signed remainder, with the dividend's sign.
    pub fn srem(&self, other: &Bits) -> Bits {
        self.abs().urem(&other.abs()).negate_if(self.is_negative())
    }

    /// The bits set in both.
    #[inline]
    pub fn and(&self, other: &Bits) -> Bits {
        self.zip(other, |a, b| a & b, |a, b| a & b)
    }

    /// The bits set in either.
    #[inline]
    pub fn or(&self, other: &Bits) -> Bits {
        self.zip(other, |a, b| a | b, |a, b| a | b)
    }

    /// The bits set in just one.
    #[inline]
    pub fn xor(&self, other: &Bits) -> Bits {
        self.zip(other, |a, b| a ^ b, |a, b| a ^ b)
    }

    /// The complement.
    #[inline]
    pub fn not(&self) -> Bits {
        self.xor(&Bits::ones(self.width()))
    }

    /// Shifted left.
    #[inline]
    pub fn shl(&self, amount: u32) -> Bits {
        match self.small() {
            _ if amount >= self.width() => Bits::zero(self.width()),
            Some(value) => Bits::from_u128(self.width(), value << amount),
            None => Bits::from_biguint(self.width(), self.to_biguint() << amount),
        }
    }

    /// Shifted right, filling with zeros.
    #[inline]
    pub fn lshr(&self, amount: u32) -> Bits {
        match self.small() {
            Some(value) => Bits::from_u128(self.width(), value.checked_shr(amount).unwrap_or(0)),
            None => Bits::from_biguint(self.width(), self.to_biguint() >> amount),
        }
    }

    /// Shifted right, filling with the sign.
    #[inline]
    pub fn ashr(&self, amount: u32) -> Bits {
        if self.is_negative() { self.not().lshr(amount).not() } else { self.lshr(amount) }
    }

    /// Whether it is less than `other`, both unsigned.
    #[inline]
    pub fn ult(&self, other: &Bits) -> bool {
        match (self.small(), other.small()) {
            (Some(a), Some(b)) => a < b,
            _ => self.to_biguint() < other.to_biguint(),
        }
    }

    /// Whether it is less than `other`, both signed.
    #[inline]
    pub fn slt(&self, other: &Bits) -> bool {
        self.ult(other) != (self.is_negative() != other.is_negative())
    }

    /// Truncated or extended to `width`, with copies of the sign if `signed`.
    #[inline]
    pub fn resize(&self, width: u32, signed: bool) -> Bits {
        let zero_extend = |bits: &Bits| match bits.small() {
            Some(value) => Bits::from_u128(width, value),
            None => Bits::from_biguint(width, bits.to_biguint()),
        };
        if signed && self.is_negative() {
            zero_extend(&self.not()).not()
        } else {
            zero_extend(self)
        }
    }

    /// With its groups of `group` bits in the opposite order. `group` divides the width.
    pub fn reverse(&self, group: u32) -> Bits {
        let width = self.width();
        let mut reversed = BigUint::zero();
        for index in (0..width).filter(|&index| self.bit(index)) {
            let start = width.saturating_sub((index / group + 1) * group);
            reversed.set_bit((start + index % group).into(), true);
        }
        Bits::from_biguint(width, reversed)
    }
}

/// The signed value; 0 or 1 for an `i1`.
impl fmt::Display for Bits {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.to_bigint(self.width() > 1).fmt(f)
    }
}

impl fmt::Debug for Bits {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self} : i{}", self.width())
    }
}
