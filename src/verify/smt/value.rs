//! Scalar values as wires, and what it means for one to refine another.

use smallvec::SmallVec;

use super::circuit::{Circuit, Wire};
use super::simulate::Simulator;
use crate::dialect::scalar::meaning::{self, Datum, Operation};
use crate::dialect::scalar::{Algebra, Constant, Family, Format, Lane, Operator};

/// One lane of a value, with what it took to compute it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Computed {
    pub lane: Lane,
    pub bits: Wire,
    pub poison: Wire,
    /// Whether computing it, or any of its operands, is undefined behaviour.
    pub undefined: Wire,
    /// Whether float arithmetic may have made it, so that it may be any NaN if it is one.
    pub any_nan: bool,
}

impl Computed {
    /// A value that is never poison.
    pub fn defined(bits: Wire, lane: Lane) -> Computed {
        Computed { lane, bits, poison: Wire::FALSE, undefined: Wire::FALSE, any_nan: false }
    }

    /// Any value, or poison. It adds two inputs to the circuit: the bits, and then the poison.
    pub fn variable(circuit: &Circuit, lane: Lane) -> Option<Computed> {
        let value = Computed::defined(circuit.input(lane.width()?), lane);
        Some(Computed { poison: meaning::is_true(circuit, &circuit.input(1)), ..value })
    }

    /// The value as the scalar semantics takes it.
    pub fn datum(&self) -> Datum<Circuit> {
        Datum { bits: self.bits, poison: self.poison }
    }

    /// Whether it is poison or undefined.
    pub fn is_lost(&self, circuit: &Circuit) -> Wire {
        circuit.or(self.poison, self.undefined)
    }

    /// What a simulator must compute for [`read`](Self::read).
    pub fn wires(&self) -> [Wire; 3] {
        [self.bits, self.poison, self.undefined]
    }

    /// Its value in the simulator's last run, unless it was undefined.
    pub fn read(&self, simulator: &Simulator) -> Option<Constant> {
        let bits = || Constant::Bits(simulator.bits(self.bits));
        let value = if simulator.holds(self.poison) { Constant::Poison } else { bits() };
        (!simulator.holds(self.undefined)).then_some(value)
    }
}

/// Applies an operation, unless it is ill typed. Its lanes are not `index`.
///
/// Where implementations may differ, one unknown bit for each operator picks the behaviour, so a
/// proof holds for either.
pub(crate) fn apply(circuit: &Circuit, op: Operation, operands: &[Computed]) -> Option<Computed> {
    use Operator::{CopySign, FAbs, FNeg, IndexCastS, IndexCastU};
    let rest = if op.operator.is_select() { op.to } else { op.from };
    let typed = match op.operator {
        IndexCastS | IndexCastU => matches!((op.from, op.to), (Lane::Int(_), Lane::Int(_))),
        operator => operator.accepts(op.from, op.to),
    };
    if !typed || operands.iter().skip(1).any(|operand| operand.lane != rest) {
        return None;
    }
    let data: SmallVec<[_; 3]> = operands.iter().map(Computed::datum).collect();
    let outcome = meaning::apply(circuit, op, &data)?;
    let bits = outcome.alternative.map_or(outcome.result.bits, |alternative| {
        circuit.choose(circuit.choice(op.operator as usize), &alternative, &outcome.result.bits)
    });
    let undefined =
        operands.iter().fold(outcome.undefined, |any, operand| circuit.or(any, operand.undefined));
    let moves_bits = !op.operator.is_float() || matches!(op.operator, FNeg | FAbs | CopySign);
    let any_nan = matches!(op.to, Lane::Float(_))
        && (!moves_bits || operands.iter().any(|operand| operand.any_nan));
    Some(Computed { lane: op.to, bits, poison: outcome.result.poison, undefined, any_nan })
}

/// [`apply`], for the op that `family` has.
pub(crate) fn apply_in(
    circuit: &Circuit,
    family: Family,
    op: Operation,
    operands: &[Computed],
) -> Option<Computed> {
    let result = apply(circuit, op, operands)?;
    let data: SmallVec<[_; 3]> = operands.iter().map(Computed::datum).collect();
    let open = meaning::dialect_poison(circuit, family, op.operator, &data);
    Some(Computed { poison: circuit.or(result.poison, open), ..result })
}

/// `a` if the condition holds, else `b`. Neither is undefined.
pub(crate) fn choose(circuit: &Circuit, condition: Wire, a: &Computed, b: &Computed) -> Computed {
    Computed {
        bits: circuit.choose(condition, &a.bits, &b.bits),
        poison: circuit.choose_truth(condition, a.poison, b.poison),
        any_nan: a.any_nan || b.any_nan,
        ..*a
    }
}

/// Whether two values have the same bits, or are NaNs of which one may be any.
pub(crate) fn agree(circuit: &Circuit, a: &Computed, b: &Computed) -> Wire {
    let equal = circuit.equal(a.bits, b.bits);
    match Format::of_lane(a.lane) {
        Some(format) if a.any_nan || b.any_nan => {
            let is_nan = |value: &Computed| meaning::is_nan(circuit, format, &value.bits);
            circuit.or(equal, circuit.and(is_nan(a), is_nan(b)))
        }
        _ => equal,
    }
}

/// Whether `target` may stand for `source`, undefined behaviour apart.
pub(crate) fn refines(circuit: &Circuit, source: &Computed, target: &Computed) -> Wire {
    circuit
        .or(source.poison, circuit.and(circuit.not(target.poison), agree(circuit, source, target)))
}
