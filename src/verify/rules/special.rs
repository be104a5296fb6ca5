//! Tests a rule that holds over the real numbers on what they lack: NaNs, infinities and signed zeros.
//!
//! Only `nnan`, `ninf` and `nsz` let a rule ignore those. Regrouping several ops under `reassoc`
//! cannot help changing how an infinite operand spreads, as `a * (b + c)` shows. So such a rule is
//! tested on finite operands alone, and may give one non-finite result for another.

use super::claim::{Claim, is_relaxed, tested_flags};
use super::report::{Counterexample, Direction};
use super::sample::is_far;
use super::typing::{Palette, typings};
use crate::dialect::rounding::rounds;
use crate::dialect::scalar::{Algebra, Bits, Flags, Format, Lane, float_from_f64, float_to_f64};
use crate::ir::FloatKind;
use crate::pdl::equation::{Equation, Term, TermKind};
use crate::verify::run::Seed;
use crate::verify::smt::circuit::Wire;
use crate::verify::smt::simulate::Simulator;

const TYPES: Palette = Palette { widths: &[1, 32], floats: &[FloatKind::F32, FloatKind::F64] };

/// With more combinations of values than this, only so many are drawn.
const MOST_CASES: usize = 2048;

/// Looks for operands on which a relaxed rule takes more than its flags grant.
pub(super) fn search(equation: &Equation) -> Result<(), Box<Counterexample>> {
    if !is_relaxed(equation) {
        return Ok(());
    }
    let grant = Grant {
        regroups: equation.terms.iter().filter(|term| is_regrouped(term)).count() > 1,
        ignores_zero_sign: equation.terms.iter().any(|it| tested_flags(it).contains(Flags::NSZ)),
    };
    let numbers = grant.numbers(equation);
    let typings = typings(equation, &TYPES).unwrap_or_default();
    let mut claims = typings.iter().filter_map(|it| Claim::new(equation, it, Flags::empty()));
    claims.find_map(|claim| grant.refute(&claim, &numbers)).map_or(Ok(()), |it| Err(Box::new(it)))
}

fn is_regrouped(term: &Term) -> bool {
    matches!(term.kind, TermKind::Apply { operator, flags, .. }
        if rounds(operator) && flags.contains(Flags::REASSOC))
}

/// What the flags of a rule allow.
struct Grant {
    regroups: bool,
    ignores_zero_sign: bool,
}

impl Grant {
    /// The floats to try. The rule's own literals are among them, since a divisor may vanish there.
    fn numbers(&self, equation: &Equation) -> Vec<f64> {
        let literals = equation.terms.iter().filter_map(|term| match term.kind {
            TermKind::Float(number) if (1e-3..=16.0).contains(&number.abs()) => Some(number.abs()),
            _ => None,
        });
        let mut sizes: Vec<f64> = [0.0, 1.0, 2.0].into_iter().chain(literals).collect();
        sizes.extend([f64::INFINITY, f64::NAN].into_iter().filter(|_| !self.regroups));
        sizes.sort_by(f64::total_cmp);
        sizes.dedup();
        sizes.into_iter().flat_map(|size| [size, -size]).collect()
    }

    fn refute(&self, claim: &Claim, numbers: &[f64]) -> Option<Counterexample> {
        let circuit = &claim.circuit;
        let (root, result) = claim.sides(Direction::Forward);
        let wires = [claim.applies, root.bits, root.poison, result.bits, result.poison];
        let mut simulator = Simulator::new(circuit, &wires);
        let mut inputs: Vec<_> =
            circuit.inputs().iter().map(|wire| Bits::zero(circuit.width(wire))).collect();
        let total = numbers.len().checked_pow(claim.unknowns.len() as u32);
        let total = total.filter(|&total| total <= MOST_CASES);
        (0..total.unwrap_or(MOST_CASES)).find_map(|case| {
            let mut digits =
                if total.is_some() { case } else { Seed(case as u64).below(usize::MAX) };
            for unknown in &claim.unknowns {
                let (digit, input) = (digits % numbers.len(), &mut inputs[unknown.input]);
                *input = match Format::of_lane(unknown.lane) {
                    Some(format) => float_from_f64(format, numbers[digit]),
                    None => Bits::from_u64(input.width(), digit as u64),
                };
                digits /= numbers.len();
            }
            simulator.run(&inputs)?;
            let is_right = !simulator.holds(claim.applies)
                || simulator.holds(root.poison)
                || !simulator.holds(result.poison)
                    && self.allows(
                        root.lane,
                        &simulator.bits(root.bits),
                        &simulator.bits(result.bits),
                    );
            (!is_right).then(|| claim.counterexample(Direction::Forward, Wire::TRUE, &inputs))?
        })
    }

    /// Whether `new` may stand for `old`.
    fn allows(&self, lane: Lane, old: &Bits, new: &Bits) -> bool {
        let Some(format) = Format::of_lane(lane) else { return self.regroups || old == new };
        let (a, b) = (float_to_f64(format, old), float_to_f64(format, new));
        match (a.is_finite(), b.is_finite()) {
            (true, true) if a == 0.0 && b == 0.0 => self.ignores_zero_sign || old == new,
            (true, true) => !is_far(lane, old, new),
            (false, false) => self.regroups || a == b || a.is_nan() && b.is_nan(),
            _ => false,
        }
    }
}
