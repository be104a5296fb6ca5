//! Decides whether a wire can be true, by trying encodings from the cheapest up.

use super::bitvector::{self, Precision, is_costly};
use super::circuit::{Circuit, Kind, Wire};
use super::integer;
use super::solver::{Answer, Solver};
use crate::dialect::scalar::{Algebra, Bits, Primitive, Relation};
use crate::ir::Error;

/// How much work one question may take, in z3's resource units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget(pub u64);

impl Default for Budget {
    /// A few seconds for each encoding.
    fn default() -> Self {
        Budget(20_000_000)
    }
}

/// The values of a circuit's inputs, and then of the words that were asked for.
pub(crate) type Model = Vec<Bits>;

/// Whether some inputs make `goal` true, and then also the values of the words `shown`.
///
/// A model may rest on what the solver made up for an operation that SMT-LIB lacks.
pub(crate) fn decide(
    solver: &mut Solver,
    circuit: &Circuit,
    goal: Wire,
    shown: &[Wire],
    Budget(steps): Budget,
) -> Result<Answer<Model>, Error> {
    if goal == Wire::FALSE {
        return Ok(Answer::No);
    }
    let mut search = Search { solver, circuit, shown };
    let gates: Vec<_> = circuit.cone(&[goal]).into_iter().map(|wire| circuit.gate(wire)).collect();
    let has_floats = gates.iter().any(|gate| matches!(gate.kind, Kind::Float(..)));
    if gates.iter().any(|gate| is_costly(circuit, gate))
        && search.refutes_coarsely(goal, steps / 40)?
    {
        return Ok(Answer::No);
    }
    if has_floats {
        return search.exactly(goal, steps * 4);
    }
    let answer = search.exactly(goal, steps / 40)?;
    if answer != Answer::Unknown {
        return Ok(answer);
    }
    if search.refutes_in_integers(goal, steps / 40)? {
        return Ok(Answer::No);
    }
    search.exactly(goal, steps)
}

struct Search<'a, 'stop> {
    solver: &'a mut Solver<'stop>,
    circuit: &'a Circuit,
    shown: &'a [Wire],
}

impl Search<'_, '_> {
    fn exactly(&mut self, goal: Wire, steps: u64) -> Result<Answer<Model>, Error> {
        let query = bitvector::query(self.circuit, goal, self.shown, Precision::Exact);
        Ok(match self.solver.check(&query, steps)? {
            Answer::Yes(values) => {
                let wires = self.circuit.inputs().into_iter().chain(self.shown.iter().copied());
                let bits = |(wire, value)| Bits::from_biguint(self.circuit.width(&wire), value);
                Answer::Yes(wires.zip(values).map(bits).collect())
            }
            Answer::No => Answer::No,
            Answer::Unknown => Answer::Unknown,
        })
    }

    fn refutes_coarsely(&mut self, goal: Wire, steps: u64) -> Result<bool, Error> {
        let mut query = bitvector::query(self.circuit, goal, &[], Precision::Coarse);
        query.shown.clear();
        Ok(self.solver.check(&query, steps)? == Answer::No)
    }

    fn refutes_in_integers(&mut self, goal: Wire, steps: u64) -> Result<bool, Error> {
        let is_signed = |&wire: &Wire| {
            use Primitive::{DivS, RemS, ShrS};
            matches!(
                self.circuit.gate(wire).kind,
                Kind::Binary(DivS | RemS | ShrS)
                    | Kind::Resize { signed: true }
                    | Kind::Compare(Relation::LtS)
            )
        };
        let signed = self.circuit.cone(&[goal]).iter().any(is_signed);
        let query = integer::query(
            self.circuit,
            goal,
            signed,
            "(then simplify propagate-values solve-eqs smt)",
        );
        Ok(self.solver.check(&query, steps)? == Answer::No)
    }
}
