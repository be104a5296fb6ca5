//! Writes a circuit in SMT-LIB's theories of bit vectors and floats.

use std::fmt::Write;

use super::circuit::{Circuit, Gate, Kind, Wire};
use super::rounding::RealRounding;
use super::solver::Query;
use crate::dialect::scalar::{Counting, FloatPrimitive, Format, Primitive, Relation, Rounding};

/// Sums of products are normalized first, because a SAT solver cannot redo a multiplier's algebra.
const BITS: &str = "(then simplify propagate-values solve-eqs \
    (using-params simplify :som true :flat true :hoist_mul false :pull_cheap_ite true :bv_sort_ac true) \
    max-bv-sharing bit-blast aig sat)";
const FLOATS: &str = "qffp";
const FUNCTIONS: &str = "(then simplify propagate-values solve-eqs smt)";

/// Which gates become unknown functions of their operands.
///
/// That can only make a formula easier to satisfy, so an unsatisfiable one is unsatisfiable exactly.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Precision {
    /// Only those that SMT-LIB lacks.
    Exact,
    /// Also multiplications and divisions; and float arithmetic is exact, and then rounded somehow.
    Rounded,
    /// Also all float arithmetic.
    Coarse,
}

/// Whether a gate is so large in bits that a solver does well to try without it.
pub(super) fn is_costly(circuit: &Circuit, gate: &Gate) -> bool {
    use Primitive::{DivS, DivU, Mul, RemS, RemU};
    match gate.kind {
        Kind::Binary(Mul) => gate.operands.iter().all(|&operand| circuit.value(operand).is_none()),
        Kind::Binary(DivS | DivU | RemS | RemU) | Kind::Float(..) => true,
        _ => false,
    }
}

/// The query whether `goal` can hold. It shows the circuit's inputs, and then the words `shown`.
pub(super) fn query(circuit: &Circuit, goal: Wire, shown: &[Wire], precision: Precision) -> Query {
    let shown = [&circuit.inputs(), shown].concat();
    let mut writer =
        Writer { gates: &circuit.gates(), script: String::new(), functions: Vec::new() };
    let (mut has_floats, mut rounding) = (false, RealRounding::default());
    for wire in circuit.cone(&[&shown[..], &[goal]].concat()) {
        let gate = &writer.gates[wire.index()];
        let (name, sort) = (name(wire), sort(gate.width));
        let hidden = precision != Precision::Exact && is_costly(circuit, gate);
        let term = match precision {
            _ if !hidden => writer.term(gate),
            Precision::Rounded => rounding.term(circuit, gate, &mut writer.script),
            _ => None,
        };
        has_floats |= !hidden
            && term.is_some()
            && matches!(gate.kind, Kind::Float(..) | Kind::ToInt { .. } | Kind::Fits { .. });
        let line = match term {
            None if gate.operands.is_empty() => format!("(declare-const {name} {sort})\n"),
            term => {
                let term = term.unwrap_or_else(|| writer.unknown_function(gate));
                format!("(define-const {name} {sort} {term})\n")
            }
        };
        writer.script.push_str(&line);
    }
    let tactic = match (has_floats, writer.functions.is_empty() && rounding.is_unused()) {
        (false, true) => BITS,
        (true, true) => FLOATS,
        (_, false) => FUNCTIONS,
    };
    let script = format!("{}(assert {})\n", writer.script, name(goal));
    Query { script, tactic, shown: shown.into_iter().map(name).collect() }
}

pub(super) fn name(wire: Wire) -> String {
    format!("w{}", wire.index())
}

fn sort(width: u32) -> String {
    if width == 0 { "Bool".into() } else { format!("(_ BitVec {width})") }
}

/// The indices of a format's sort. SMT-LIB has none for x87's, which stores its leading bit.
fn indices(format: Format) -> Option<String> {
    let exponent = format.exponent_width();
    (format != Format::F80).then(|| format!("{exponent} {}", format.width() - exponent))
}

struct Writer<'a> {
    gates: &'a [Gate],
    script: String,
    /// What each declared function stands for, and its sorts.
    functions: Vec<(Kind, String)>,
}

impl Writer<'_> {
    fn unknown_function(&mut self, gate: &Gate) -> String {
        let domain: Vec<_> =
            gate.operands.iter().map(|wire| sort(self.gates[wire.index()].width)).collect();
        let key = (gate.kind.clone(), format!("({}) {}", domain.join(" "), sort(gate.width)));
        let number = self.functions.iter().position(|known| *known == key).unwrap_or_else(|| {
            let _ = writeln!(self.script, "(declare-fun f{} {})", self.functions.len(), key.1);
            self.functions.push(key);
            self.functions.len() - 1
        });
        let function = format!("f{number}");
        if gate.kind.commutes() {
            let mut swapped = gate.clone();
            swapped.operands.swap(0, 1);
            let _ = writeln!(
                self.script,
                "(assert (= {} {}))",
                call(&function, gate),
                call(&function, &swapped)
            );
        }
        call(&function, gate)
    }

    fn term(&self, gate: &Gate) -> Option<String> {
        let width = gate.width;
        let first = || name(gate.operands[0]);
        let slice =
            |low: u32, count: u32| format!("((_ extract {} {low}) {})", low + count - 1, first());
        let function = match gate.kind {
            Kind::Input(_) | Kind::Function(_) => return None,
            Kind::Constant(ref bits) => {
                return Some(format!("(_ bv{} {width})", bits.to_biguint()));
            }
            Kind::Truth(value) => return Some(value.to_string()),
            Kind::Resize { signed } => {
                let Some(added) = width.checked_sub(self.gates[gate.operands[0].index()].width)
                else {
                    return Some(slice(0, width));
                };
                &format!("(_ {}_extend {added})", if signed { "sign" } else { "zero" })
            }
            Kind::Count(counting) => return Some(count(counting, width, |at| slice(at, 1))),
            Kind::Reverse { group } if group == width => return Some(first()),
            Kind::Reverse { group } => {
                let groups: Vec<_> =
                    (0..width / group).map(|at| slice(at * group, group)).collect();
                return Some(format!("(concat {})", groups.join(" ")));
            }
            Kind::Float(primitive, format) => return float(primitive, format, gate),
            Kind::ToInt { format, signed } => {
                let sign = if signed { 's' } else { 'u' };
                return Some(format!(
                    "((_ fp.to_{sign}bv {width}) RTZ {})",
                    as_float(format, gate.operands[0])?
                ));
            }
            Kind::Fits { format, width, signed } => {
                return fits(format, gate.operands[0], width, signed);
            }
            Kind::Binary(primitive) => match primitive {
                Primitive::Add => "bvadd",
                Primitive::Sub => "bvsub",
                Primitive::Mul => "bvmul",
                Primitive::DivS => "bvsdiv",
                Primitive::DivU => "bvudiv",
                Primitive::RemS => "bvsrem",
                Primitive::RemU => "bvurem",
                Primitive::And => "bvand",
                Primitive::Or => "bvor",
                Primitive::Xor => "bvxor",
                Primitive::Shl => "bvshl",
                Primitive::ShrS => "bvashr",
                Primitive::ShrU => "bvlshr",
            },
            Kind::Compare(Relation::Eq) => "=",
            Kind::Compare(Relation::LtS) => "bvslt",
            Kind::Compare(Relation::LtU) => "bvult",
            Kind::Choose => "ite",
            Kind::Not => "not",
            Kind::And => "and",
        };
        Some(call(function, gate))
    }
}

fn call(function: &str, gate: &Gate) -> String {
    let operands: Vec<_> = gate.operands.iter().map(|&wire| name(wire)).collect();
    format!("({function} {})", operands.join(" "))
}

fn count(counting: Counting, width: u32, bit: impl Fn(u32) -> String) -> String {
    if counting == Counting::Ones {
        // Adding in few bits keeps the adders small.
        let needed = width.ilog2() + 1;
        let terms: Vec<_> =
            (0..width).map(|at| format!("((_ zero_extend {}) {})", needed - 1, bit(at))).collect();
        return format!(
            "((_ zero_extend {}) (bvadd (_ bv0 {needed}) {}))",
            width - needed,
            terms.join(" ")
        );
    }
    let position =
        |zeros| if counting == Counting::TrailingZeros { zeros } else { width - 1 - zeros };
    let tests: String = (0..width)
        .map(|zeros| format!("(ite (= {} #b1) (_ bv{zeros} {width}) ", bit(position(zeros))))
        .collect();
    format!("{tests}(_ bv{width} {width}){}", ")".repeat(width as usize))
}

fn as_float(format: Format, wire: Wire) -> Option<String> {
    Some(format!("((_ to_fp {}) {})", indices(format)?, name(wire)))
}

fn float(primitive: FloatPrimitive, format: Format, gate: &Gate) -> Option<String> {
    let sort = indices(format)?;
    let apply = |function: &str| {
        let operands = gate.operands.iter().map(|&wire| as_float(format, wire));
        Some(format!("({function} {})", operands.collect::<Option<Vec<_>>>()?.join(" ")))
    };
    let value = match primitive {
        FloatPrimitive::Add => apply("fp.add RNE")?,
        FloatPrimitive::Sub => apply("fp.sub RNE")?,
        FloatPrimitive::Mul => apply("fp.mul RNE")?,
        FloatPrimitive::Div => apply("fp.div RNE")?,
        FloatPrimitive::Sqrt => apply("fp.sqrt RNE")?,
        FloatPrimitive::Fma => apply("fp.fma RNE")?,
        FloatPrimitive::ToIntegral(rounding) => {
            let mode = match rounding {
                Rounding::Down => "RTN",
                Rounding::Up => "RTP",
                Rounding::TowardZero => "RTZ",
                Rounding::TiesAway => "RNA",
                Rounding::TiesEven => "RNE",
            };
            integral(format, gate.operands[0], mode)?
        }
        FloatPrimitive::FromFloat(source) => {
            format!("((_ to_fp {sort}) RNE {})", as_float(source, gate.operands[0])?)
        }
        FloatPrimitive::FromInt { signed: true } => call(&format!("(_ to_fp {sort}) RNE"), gate),
        FloatPrimitive::FromInt { signed: false } => {
            call(&format!("(_ to_fp_unsigned {sort}) RNE"), gate)
        }
        // `fp.rem` rounds its quotient to nearest, unlike `fmod`.
        FloatPrimitive::Rem | FloatPrimitive::Approximate(_) => return None,
    };
    let nan = format!("(_ bv{} {})", format.quiet_nan().to_biguint(), format.width());
    Some(format!("(let ((v {value})) (ite (fp.isNaN v) {nan} (fp.to_ieee_bv v)))"))
}

fn integral(format: Format, wire: Wire, mode: &str) -> Option<String> {
    let float = as_float(format, wire)?;
    Some(match format {
        // z3 4.8 gives up on this format, and `f32` holds all its values.
        Format::BF16 => {
            format!("((_ to_fp 8 8) RNE (fp.roundToIntegral {mode} ((_ to_fp 8 24) RNE {float})))")
        }
        _ => format!("(fp.roundToIntegral {mode} {float})"),
    })
}

fn fits(format: Format, wire: Wire, width: u32, signed: bool) -> Option<String> {
    // A limit that the format cannot hold becomes an infinity, which is as good.
    let power = num_bigint::BigUint::from(1u8) << (width - u32::from(signed));
    let limit = format!("((_ to_fp {}) RNE {power}.0)", indices(format)?);
    let least = if signed {
        format!("(fp.neg {limit})")
    } else {
        format!("(_ +zero {})", indices(format)?)
    };
    Some(format!(
        "(let ((v {})) (and (not (fp.isInfinite v)) (fp.leq {least} v) (fp.lt v {limit})))",
        integral(format, wire, "RTZ")?
    ))
}
