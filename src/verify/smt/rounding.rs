//! Writes float arithmetic as IEEE 754 defines it: the exact real result, rounded.
//!
//! The value of a float and the rounding of a real are unknown functions with a few true
//! properties. That proves identities such as `x * 2 = x + x` at any width without a multiplier's
//! bits. The formula gets easier to satisfy, so only "unsatisfiable" can be trusted.

use std::fmt::Write;

use num_bigint::BigInt;
use num_traits::{Float, Signed};

use super::bitvector::name;
use super::circuit::{Circuit, Gate, Kind, Wire};
use crate::dialect::scalar::{Algebra, Bits, FloatPrimitive, Format, float_from_f64, float_to_f64};

/// An integer of up to this width is converted by one function, whatever its width.
const WIDEST_INTEGER: u32 = 128;

/// With how many earlier floats each is compared.
const MOST_ORDERED: usize = 8;

/// The parts of a float, as terms.
struct Parts {
    negative: String,
    nan: String,
    infinite: String,
    zero: String,
    /// The absolute value, if it is finite.
    size: String,
}

/// What a query has said of floats so far.
#[derive(Default)]
pub(super) struct RealRounding {
    formats: Vec<Format>,
    /// The unsigned bits of each float that is widened, or is the result of widening.
    widened: Vec<(Format, String)>,
}

/// A finite number as an SMT-LIB real.
pub(crate) fn rational(number: f64) -> String {
    let (mantissa, exponent, sign) = number.integer_decode();
    let (numerator, power) =
        (BigInt::from(mantissa) * sign, BigInt::from(1) << exponent.unsigned_abs());
    let magnitude =
        format!("({} {}.0 {power}.0)", if exponent < 0 { '/' } else { '*' }, numerator.abs());
    if numerator.is_negative() { format!("(- {magnitude})") } else { magnitude }
}

fn power_of_two(exponent: i64) -> String {
    let power = BigInt::from(1) << exponent.unsigned_abs();
    if exponent < 0 { format!("(/ 1.0 {power}.0)") } else { format!("{power}.0") }
}

/// A float's bits below its sign.
fn unsigned(format: Format, bits: &Bits) -> String {
    let width = format.width() - 1;
    format!("(_ bv{} {width})", bits.resize(width, false).to_biguint())
}

fn magnitude_of(format: Format, wire: Wire) -> String {
    format!("((_ extract {} 0) {})", format.width() - 2, name(wire))
}

fn precision(format: Format) -> i64 {
    (format.width() - format.exponent_width()).into()
}

fn assert(script: &mut String, truth: String) {
    let _ = writeln!(script, "(assert {truth})");
}

impl RealRounding {
    pub fn is_unused(&self) -> bool {
        self.formats.is_empty()
    }

    /// The term for a gate that rounds, after what it needs has been added to `script`.
    pub fn term(&mut self, circuit: &Circuit, gate: &Gate, script: &mut String) -> Option<String> {
        use FloatPrimitive::*;
        let Kind::Float(primitive, format) = gate.kind else { return None };
        let source = if let FromFloat(source) = primitive { source } else { format };
        if format.width().max(source.width()) > 64 {
            return None;
        }
        self.declare(format, script);
        self.declare(source, script);
        let first = *gate.operands.first()?;
        if let FromInt { signed } = primitive {
            let added = WIDEST_INTEGER.checked_sub(circuit.width(&first))? + 1;
            let extend = if signed { "sign_extend" } else { "zero_extend" };
            return Some(format!("(convert{format:?} ((_ {extend} {added}) {}))", name(first)));
        }
        let mut operands: Vec<_> =
            gate.operands.iter().map(|&wire| parts(circuit, source, wire, script)).collect();
        let result = match (primitive, &mut operands[..]) {
            (Add, [a, b]) => sum(a, b),
            (Sub, [a, b]) => {
                b.negative = format!("(not {})", b.negative);
                sum(a, b)
            }
            (Mul, [a, b]) => product(a, b),
            (Fma, [a, b, c]) => {
                let (product, unit) = (product(a, b), precision(format));
                let result = sum(&product, c);
                // Each addend is a multiple of its unit in the last place, so their sum is not tiny.
                let grains =
                    [(&product.size, -2 * unit), (&c.size, -unit)].map(|(size, exponent)| {
                        format!(
                            "(and (> {size} 0.0) (>= {} (* {size} {})))",
                            result.size,
                            power_of_two(exponent)
                        )
                    });
                assert(script, format!("(or {} {})", result.zero, grains.join(" ")));
                result
            }
            (Div, [a, b]) => quotient(a, b, script),
            (FromFloat(_), [_]) => operands.pop()?,
            _ => return None,
        };
        let Parts { negative, nan, infinite, zero, size } = result;
        let (infinity, nothing) =
            (unsigned(format, &format.infinity()), unsigned(format, &Bits::zero(1)));
        let rounded = format!("(round{format:?} {size})");
        let half_of_least =
            power_of_two(2 - (1 << (format.exponent_width() - 1)) - precision(format));
        assert(script, format!("(bvule {rounded} {infinity})"));
        assert(script, format!("(= (= {rounded} {nothing}) (<= {size} {half_of_least}))"));
        if source.width() < format.width() {
            let exact =
                format!("(and (bvult {rounded} {infinity}) (= (real{format:?} {rounded}) {size}))");
            assert(script, format!("(or {nan} {infinite} {exact})"));
            self.order(source, magnitude_of(source, first), script);
            self.order(format, rounded.clone(), script);
        }
        let quiet = format!("(_ bv{} {})", format.quiet_nan().to_biguint(), format.width());
        let magnitude = format!("(ite {infinite} {infinity} (ite {zero} {nothing} {rounded}))");
        Some(format!("(ite {nan} {quiet} (concat (ite {negative} #b1 #b0) {magnitude}))"))
    }

    /// States that finite floats are in the order of their bits.
    fn order(&mut self, format: Format, bits: String, script: &mut String) {
        let infinity = unsigned(format, &format.infinity());
        for (_, other) in self.widened.iter().filter(|other| other.0 == format).take(MOST_ORDERED) {
            let finite = format!("(and (bvult {bits} {infinity}) (bvult {other} {infinity}))");
            for (a, b) in [(&bits, other), (other, &bits)] {
                assert(
                    script,
                    format!(
                        "(=> {finite} (= (bvult {a} {b}) (< (real{format:?} {a}) (real{format:?} {b}))))"
                    ),
                );
            }
        }
        self.widened.push((format, bits));
    }

    fn declare(&mut self, format: Format, script: &mut String) {
        if self.is_unused() {
            script.push_str("(declare-fun quotient (Real Real) Real)\n");
        }
        if !self.formats.contains(&format) {
            self.formats.push(format);
            let (width, wide) = (format.width(), WIDEST_INTEGER + 1);
            let one = unsigned(format, &float_from_f64(format, 1.0));
            let _ =
                writeln!(script, "(declare-fun real{format:?} ((_ BitVec {})) Real)", width - 1);
            let _ =
                writeln!(script, "(declare-fun round{format:?} (Real) (_ BitVec {}))", width - 1);
            let _ = writeln!(
                script,
                "(declare-fun convert{format:?} ((_ BitVec {wide})) (_ BitVec {width}))"
            );
            assert(script, format!("(= (round{format:?} 1.0) {one})"));
        }
    }
}

fn parts(circuit: &Circuit, format: Format, wire: Wire, script: &mut String) -> Parts {
    let top = format.width() - 1;
    let bits = magnitude_of(format, wire);
    let infinity = unsigned(format, &format.infinity());
    let zero = format!("(= {bits} (_ bv0 {top}))");
    let mut size = format!("(real{format:?} {bits})");
    assert(script, format!("(and (>= {size} 0.0) (= {zero} (= {size} 0.0)))"));
    assert(script, format!("(=> (bvult {bits} {infinity}) (= (round{format:?} {size}) {bits}))"));
    let number = circuit.value(wire).map(|bits| float_to_f64(format, &bits).abs());
    if let Some(exact) = number.filter(|number| number.is_finite()).map(rational) {
        assert(script, format!("(= {size} {exact})"));
        size = exact;
    }
    Parts {
        negative: format!("(= ((_ extract {top} {top}) {}) #b1)", name(wire)),
        nan: format!("(bvugt {bits} {infinity})"),
        infinite: format!("(= {bits} {infinity})"),
        zero,
        size,
    }
}

fn product(a: &Parts, b: &Parts) -> Parts {
    let invalid = format!("(and {} {}) (and {} {})", a.infinite, b.zero, a.zero, b.infinite);
    Parts {
        negative: format!("(xor {} {})", a.negative, b.negative),
        nan: format!("(or {} {} {invalid})", a.nan, b.nan),
        infinite: format!("(or {} {})", a.infinite, b.infinite),
        zero: format!("(or {} {})", a.zero, b.zero),
        size: format!("(* {} {})", a.size, b.size),
    }
}

fn quotient(a: &Parts, b: &Parts, script: &mut String) -> Parts {
    let size = format!("(quotient {} {})", a.size, b.size);
    assert(
        script,
        format!("(and (>= {size} 0.0) (or {} (= (* {size} {}) {})))", b.zero, b.size, a.size),
    );
    assert(script, format!("(or {} (= (= {size} 1.0) (= {} {})))", b.zero, a.size, b.size));
    let invalid = format!("(and {} {}) (and {} {})", a.infinite, b.infinite, a.zero, b.zero);
    Parts {
        negative: format!("(xor {} {})", a.negative, b.negative),
        nan: format!("(or {} {} {invalid})", a.nan, b.nan),
        infinite: format!("(or {} {})", a.infinite, b.zero),
        zero: format!("(or {} {})", a.zero, b.infinite),
        size,
    }
}

fn sum(a: &Parts, b: &Parts) -> Parts {
    let signed = |x: &Parts| format!("(ite {} (- {1}) {1})", x.negative, x.size);
    let exact = format!("(+ {} {})", signed(a), signed(b));
    let finite_sign =
        format!("(ite (= {exact} 0.0) (and {} {}) (< {exact} 0.0))", a.negative, b.negative);
    let invalid =
        format!("(and {} {} (xor {} {}))", a.infinite, b.infinite, a.negative, b.negative);
    Parts {
        negative: format!(
            "(ite {} {} (ite {} {} {finite_sign}))",
            a.infinite, a.negative, b.infinite, b.negative
        ),
        nan: format!("(or {} {} {invalid})", a.nan, b.nan),
        infinite: format!("(or {} {})", a.infinite, b.infinite),
        zero: format!("(= {exact} 0.0)"),
        size: format!("(ite (< {exact} 0.0) (- {exact}) {exact})"),
    }
}
