//! IEEE 754 arithmetic on bits, done in software so that every machine folds alike.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd};

use super::{Bits, FloatPrimitive, Lane, Operator, Rounding};
use crate::ir::FloatKind;

/// A float format with IEEE 754's zeros, infinities and NaNs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    F16,
    BF16,
    F32,
    F64,
    F80,
    F128,
}

impl Format {
    /// The format of a float type, unless it is a small one.
    #[inline]
    pub fn of(kind: FloatKind) -> Option<Format> {
        Some(match kind {
            FloatKind::F16 => Format::F16,
            FloatKind::BF16 => Format::BF16,
            FloatKind::F32 => Format::F32,
            FloatKind::F64 => Format::F64,
            FloatKind::F80 => Format::F80,
            FloatKind::F128 => Format::F128,
            FloatKind::Small(_) => return None,
        })
    }

    /// The format of a float lane.
    #[inline]
    pub fn of_lane(lane: Lane) -> Option<Format> {
        if let Lane::Float(kind) = lane { Format::of(kind) } else { None }
    }

    /// How many bits a float has.
    #[inline]
    pub fn width(self) -> u32 {
        [16, 16, 32, 64, 80, 128][self as usize]
    }

    /// How many of them are the exponent.
    pub fn exponent_width(self) -> u32 {
        [5, 8, 8, 11, 15, 15][self as usize]
    }

    /// The positive quiet NaN with no payload.
    pub fn quiet_nan(self) -> Bits {
        self.infinity().or(&self.infinity().lshr(1))
    }

    /// Positive infinity.
    pub fn infinity(self) -> Bits {
        // x87 stores the leading one of the significand.
        let ones = self.exponent_width() + u32::from(self == Format::F80);
        Bits::from_u128(self.width(), ((1 << ones) - 1) << (self.width() - 1 - ones))
    }
}

/// Evaluates `$body` with `$float` as the software type of a format.
macro_rules! in_format {
    ($format:expr, $float:ident => $body:expr) => {
        match $format {
            Format::F16 => in_format!(@as Half, $float => $body),
            Format::BF16 => in_format!(@as BFloat, $float => $body),
            Format::F32 => in_format!(@as Single, $float => $body),
            Format::F64 => in_format!(@as Double, $float => $body),
            Format::F80 => in_format!(@as X87DoubleExtended, $float => $body),
            Format::F128 => in_format!(@as Quad, $float => $body),
        }
    };
    (@as $ty:ty, $float:ident => $body:expr) => {{
        type $float = $ty;
        $body
    }};
}

/// Exact, since `f128` holds every value of the other formats.
fn widen(format: Format, bits: &Bits) -> Quad {
    let bits = bits.to_u128().unwrap_or(0);
    in_format!(format, F => F::from_bits(bits).convert(&mut false).value)
}

fn narrow(format: Format, value: Quad) -> Bits {
    let bits =
        in_format!(format, F => FloatConvert::<F>::convert(value, &mut false).value.to_bits());
    Bits::from_u128(format.width(), bits)
}

/// The float in `format` that is nearest to `value`.
pub fn float_from_f64(format: Format, value: f64) -> Bits {
    narrow(format, widen(Format::F64, &Bits::from_u64(64, value.to_bits())))
}

/// The `f64` that is nearest to a float in `format`.
pub fn float_to_f64(format: Format, bits: &Bits) -> f64 {
    f64::from_bits(narrow(Format::F64, widen(format, bits)).to_u64().unwrap_or(0))
}

fn arithmetic<F: Float>(primitive: FloatPrimitive, operands: &[Bits]) -> Option<StatusAnd<u128>> {
    let float = |at: usize| Some(F::from_bits(operands.get(at)?.to_u128()?));
    let result = match primitive {
        FloatPrimitive::Add => float(0)? + float(1)?,
        FloatPrimitive::Sub => float(0)? - float(1)?,
        FloatPrimitive::Mul => float(0)? * float(1)?,
        FloatPrimitive::Div => float(0)? / float(1)?,
        FloatPrimitive::Rem => float(0)?.c_fmod(float(1)?),
        FloatPrimitive::Fma => float(0)?.mul_add(float(1)?, float(2)?),
        FloatPrimitive::ToIntegral(rounding) => float(0)?.round_to_integral(match rounding {
            Rounding::Down => Round::TowardNegative,
            Rounding::Up => Round::TowardPositive,
            Rounding::TowardZero => Round::TowardZero,
            Rounding::TiesAway => Round::NearestTiesToAway,
            Rounding::TiesEven => Round::NearestTiesToEven,
        }),
        FloatPrimitive::FromInt { signed } => {
            let int = operands.first()?;
            if signed && int.is_negative() {
                F::from_u128(int.neg().to_u128()?).map(|float| -float)
            } else {
                F::from_u128(int.to_u128()?)
            }
        }
        _ => return None,
    };
    Some(result.map(F::to_bits))
}

/// Whether a sum, a product, a quotient or a conversion from an integer needs no rounding.
pub(super) fn is_exact(primitive: FloatPrimitive, format: Format, operands: &[Bits]) -> bool {
    in_format!(format, F => arithmetic::<F>(primitive, operands))
        .is_some_and(|result| result.status == Status::OK)
}

/// Whether a float is normal or zero.
pub(super) fn is_ordinary(format: Format, bits: &Bits) -> bool {
    let bits = bits.to_u128().unwrap_or(0);
    in_format!(format, F => F::from_bits(bits).is_normal() || F::from_bits(bits).is_zero())
}

/// Computes a primitive, but for square roots above 64 bits and integers above 128.
pub(super) fn compute(
    primitive: FloatPrimitive,
    format: Format,
    operands: &[Bits],
) -> Option<Bits> {
    let host = |at: usize| Some(float_to_f64(format, operands.get(at)?));
    // Hosts differ in the NaN that they make.
    let from_host =
        |value: f64| float_from_f64(format, if value.is_nan() { f64::NAN } else { value });
    match primitive {
        FloatPrimitive::FromFloat(source) => Some(narrow(format, widen(source, operands.first()?))),
        // Rounding a root twice is harmless when the first has over twice the precision.
        FloatPrimitive::Sqrt if format.width() <= 64 => Some(from_host(host(0)?.sqrt())),
        FloatPrimitive::Approximate(operator) => {
            let x = host(0)?;
            Some(from_host(match operator {
                Operator::Pow => x.powf(host(1)?),
                Operator::Rsqrt => x.sqrt().recip(),
                Operator::Exp => x.exp(),
                Operator::Exp2 => x.exp2(),
                Operator::Log => x.ln(),
                Operator::Log2 => x.log2(),
                Operator::Log10 => x.log10(),
                Operator::Sin => x.sin(),
                Operator::Cos => x.cos(),
                Operator::Tan => x.tan(),
                Operator::Tanh => x.tanh(),
                _ => return None,
            }))
        }
        _ => {
            let bits = in_format!(format, F => arithmetic::<F>(primitive, operands))?.value;
            Some(Bits::from_u128(format.width(), bits))
        }
    }
}

/// The integer part of a float, and whether it fits in `width` bits, which are at most 128.
pub(super) fn to_int(
    format: Format,
    float: &Bits,
    width: u32,
    signed: bool,
) -> Option<(Bits, bool)> {
    if width > 128 {
        return None;
    }
    let float = widen(format, float);
    let magnitude = float.abs().to_u128_r(128, Round::TowardZero, &mut false);
    let limit = match (signed, float.is_negative()) {
        (true, true) => Bits::min_signed(width),
        (true, false) => Bits::max_signed(width),
        (false, true) => Bits::zero(width),
        (false, false) => Bits::ones(width),
    };
    let fits =
        !magnitude.status.contains(Status::INVALID_OP) && magnitude.value <= limit.to_u128()?;
    let bits = Bits::from_u128(width, magnitude.value);
    Some((if float.is_negative() { bits.neg() } else { bits }, fits))
}
