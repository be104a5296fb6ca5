//! Runs a circuit on given inputs.

use super::circuit::{Circuit, Gate, Kind, Wire, compute};
use crate::dialect::scalar::{Algebra, Bits, Concrete, Machine, Word};

/// The part of a circuit that some wires need, ready to be run many times.
pub(crate) struct Simulator {
    gates: Vec<(Wire, Gate)>,
    values: Values,
}

/// The value of each wire. Machine words are several times faster, where they are enough.
enum Values {
    Words(Vec<Word>),
    Bits(Vec<Bits>),
}

impl Simulator {
    pub fn new(circuit: &Circuit, roots: &[Wire]) -> Simulator {
        let mut gates: Vec<_> =
            circuit.cone(roots).into_iter().map(|wire| (wire, circuit.gate(wire))).collect();
        let fits_word = |gate: &Gate| {
            gate.width <= 64
                && !matches!(gate.kind, Kind::Float(..) | Kind::ToInt { .. } | Kind::Fits { .. })
        };
        let count = circuit.gates().len();
        let mut values = if gates.iter().all(|(_, gate)| fits_word(gate)) {
            Values::Words(vec![Word::new(1, 0); count])
        } else {
            Values::Bits(vec![Bits::zero(1); count])
        };
        gates.retain(|(wire, gate)| {
            let Kind::Constant(bits) = &gate.kind else { return true };
            match &mut values {
                Values::Words(words) => words[wire.index()] = Machine.constant(bits),
                Values::Bits(all) => all[wire.index()] = bits.clone(),
            }
            false
        });
        Simulator { gates, values }
    }

    /// Computes every wire from the inputs, given by number. Fails if some gate cannot be computed.
    pub fn run(&mut self, inputs: &[Bits]) -> Option<()> {
        match &mut self.values {
            Values::Words(words) => run(&Machine, &self.gates, inputs, words),
            Values::Bits(bits) => run(&Concrete, &self.gates, inputs, bits),
        }
    }

    /// The value of a word in the last run.
    pub fn bits(&self, wire: Wire) -> Bits {
        match &self.values {
            Values::Words(words) => {
                Bits::from_u64(words[wire.index()].width, words[wire.index()].bits)
            }
            Values::Bits(bits) => bits[wire.index()].clone(),
        }
    }

    /// Whether a truth value held in the last run.
    pub fn holds(&self, wire: Wire) -> bool {
        match &self.values {
            Values::Words(words) => words[wire.index()].bits != 0,
            Values::Bits(bits) => !bits[wire.index()].is_zero(),
        }
    }
}

fn run<A: Algebra<Truth = bool>>(
    alg: &A,
    gates: &[(Wire, Gate)],
    inputs: &[Bits],
    values: &mut [A::Word],
) -> Option<()> {
    for (wire, gate) in gates {
        let operands = gate.operands.as_slice();
        values[wire.index()] = match gate.kind {
            Kind::Input(number) => alg.constant(inputs.get(number)?),
            _ => compute(alg, &gate.kind, gate.width, &|at| &values[operands[at].index()])?,
        };
    }
    Some(())
}
