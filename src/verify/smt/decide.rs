//! Decides whether a wire can be true, by trying encodings from the cheapest up.

use super::bitvector::{self, Precision, is_costly};
use super::circuit::{Circuit, Gate, Kind, Wire};
use super::integer::{self, Products};
use super::solver::{Answer, Query, Solver};
use crate::dialect::scalar::{Algebra, Bits, Counting, Primitive, Relation};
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

/// A way to put a question.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Method {
    /// With unknown functions for the costly gates.
    Coarse,
    /// With floats as real numbers that are rounded.
    Rounded,
    /// Bit by bit.
    Exact,
    /// In integer arithmetic.
    Integers(Products),
    /// For each shift amount or power of two in turn.
    Cases,
}

/// The methods in the order in which they are tried, each with the inverse of its share of the budget.
const SCHEDULE: [(Method, u64); 10] = [
    (Method::Coarse, 200),
    (Method::Rounded, 20),
    (Method::Exact, 200),
    (Method::Cases, 2),
    (Method::Integers(Products::BySolver), 100),
    (Method::Integers(Products::ByLemmas), 4),
    (Method::Coarse, 10),
    (Method::Rounded, 2),
    (Method::Integers(Products::BySolver), 10),
    (Method::Exact, 1),
];

/// Decides related questions, such as one rule at several widths.
pub(crate) struct Decider<'a, 'stop> {
    solver: &'a mut Solver<'stop>,
    budget: Budget,
    /// The entry of the schedule that last succeeded after others had failed. It is tried first.
    favourite: Option<usize>,
}

impl<'a, 'stop> Decider<'a, 'stop> {
    pub fn new(solver: &'a mut Solver<'stop>, budget: Budget) -> Self {
        Decider { solver, budget, favourite: None }
    }

    /// Whether some inputs make `goal` true, and then also the values of the words `shown`.
    ///
    /// A model may rest on what the solver made up for an operation that SMT-LIB lacks.
    pub fn decide(
        &mut self,
        circuit: &Circuit,
        goal: Wire,
        shown: &[Wire],
    ) -> Result<Answer<Model>, Error> {
        self.schedule(&Question { circuit, goal, shown, is_case: false })
    }

    /// Inputs that make `goal` true, if a small part of the budget is enough to find some.
    pub fn find(&mut self, circuit: &Circuit, goal: Wire) -> Result<Option<Model>, Error> {
        if goal == Wire::FALSE {
            return Ok(None);
        }
        let question = Question { circuit, goal, shown: &[], is_case: false };
        Ok(match self.attempt(&question, Method::Exact, self.budget.0 / 100)? {
            Answer::Yes(model) => Some(model),
            Answer::No | Answer::Unknown => None,
        })
    }

    fn schedule(&mut self, question: &Question) -> Result<Answer<Model>, Error> {
        if question.goal == Wire::FALSE {
            return Ok(Answer::No);
        }
        let favourite = self.favourite;
        for entry in favourite
            .into_iter()
            .chain((0..SCHEDULE.len()).filter(|&entry| Some(entry) != favourite))
        {
            let (method, share) = SCHEDULE[entry];
            let answer = self.attempt(question, method, self.budget.0 / share)?;
            if answer != Answer::Unknown {
                // The last entry's budget would be wasted on a width where it no longer succeeds.
                self.favourite =
                    Some(entry).filter(|entry| (1..SCHEDULE.len() - 1).contains(entry));
                return Ok(answer);
            }
        }
        Ok(Answer::Unknown)
    }

    fn attempt(
        &mut self,
        question: &Question,
        method: Method,
        steps: u64,
    ) -> Result<Answer<Model>, Error> {
        let &Question { circuit, goal, shown, .. } = question;
        let gates: Vec<_> =
            circuit.cone(&[goal]).into_iter().map(|wire| circuit.gate(wire)).collect();
        let has_floats = gates.iter().any(|gate| matches!(gate.kind, Kind::Float(..)));
        let query = match method {
            Method::Exact => {
                let query = bitvector::query(circuit, goal, shown, Precision::Exact);
                let wires = circuit.inputs().into_iter().chain(shown.iter().copied());
                let bits = |(wire, value)| Bits::from_biguint(circuit.width(&wire), value);
                return Ok(match self.solver.check(&query, steps)? {
                    Answer::Yes(values) => Answer::Yes(wires.zip(values).map(bits).collect()),
                    Answer::No => Answer::No,
                    Answer::Unknown => Answer::Unknown,
                });
            }
            Method::Cases => return self.split(question, &gates, Budget(steps)),
            Method::Coarse if gates.iter().any(|gate| is_costly(circuit, gate)) => Query {
                shown: Vec::new(),
                ..bitvector::query(circuit, goal, &[], Precision::Coarse)
            },
            Method::Rounded if has_floats => Query {
                shown: Vec::new(),
                ..bitvector::query(circuit, goal, &[], Precision::Rounded)
            },
            Method::Integers(products) if !has_floats => {
                integer::query(circuit, goal, gates.iter().any(reads_sign), products)
            }
            _ => return Ok(Answer::Unknown),
        };
        Ok(if self.solver.check(&query, steps)? == Answer::No {
            Answer::No
        } else {
            Answer::Unknown
        })
    }

    /// Asks again for each telling value of one word, and then for all its other values.
    fn split(
        &mut self,
        question: &Question,
        gates: &[Gate],
        budget: Budget,
    ) -> Result<Answer<Model>, Error> {
        let &Question { circuit, goal, .. } = question;
        let Some(Cases { word, values, covered }) = telling_values(circuit, gates) else {
            return Ok(Answer::Unknown);
        };
        let given =
            |old: Wire, new: Wire| circuit.substitute(goal, &|wire| (wire == old).then_some(new));
        let mut goals = vec![circuit.and(circuit.not(covered), given(covered, Wire::FALSE))];
        for value in values.iter().map(|value| circuit.constant(value)) {
            goals.push(circuit.and(circuit.equal(word, value), given(word, value)));
        }
        if question.is_case {
            // With two words fixed each case is trivial, so one query for all saves round trips.
            let goal = goals.into_iter().fold(Wire::FALSE, |any, goal| circuit.or(any, goal));
            return self.attempt(&Question { goal, ..*question }, Method::Exact, budget.0 / 4);
        }
        let mut decider = Decider::new(self.solver, budget);
        for goal in goals {
            let answer = decider.schedule(&Question { goal, is_case: true, ..*question })?;
            if answer != Answer::No {
                return Ok(answer);
            }
        }
        Ok(Answer::No)
    }
}

#[derive(Clone, Copy)]
struct Question<'a> {
    circuit: &'a Circuit,
    goal: Wire,
    shown: &'a [Wire],
    /// Whether it is one case of another question.
    is_case: bool,
}

fn reads_sign(gate: &Gate) -> bool {
    use Primitive::{DivS, RemS, ShrS};
    matches!(
        gate.kind,
        Kind::Binary(DivS | RemS | ShrS)
            | Kind::Resize { signed: true }
            | Kind::Compare(Relation::LtS)
    )
}

/// Values of a word at which a question gets much simpler.
struct Cases {
    word: Wire,
    values: Vec<Bits>,
    /// Whether the word has one of them.
    covered: Wire,
}

/// The powers of two, for a shifted divisor or a word whose bits are counted; or else the amounts in
/// range, for a shift.
fn telling_values(circuit: &Circuit, gates: &[Gate]) -> Option<Cases> {
    use Primitive::{DivS, DivU, RemS, RemU, Shl, ShrS, ShrU};
    let powers = |width| (0..width).map(|at| Bits::one(width).shl(at)).collect::<Vec<_>>();
    let by_shifted = |gate: &&Gate| {
        matches!(gate.kind, Kind::Binary(DivS | DivU | RemS | RemU))
            && circuit.gate(gate.operands[1]).kind == Kind::Binary(Shl)
    };
    if let Some(division) = gates.iter().find(by_shifted) {
        let (word, values) = (division.operands[1], powers(division.width));
        let tests = values.iter().map(|value| circuit.equal(word, circuit.constant(value)));
        let covered = tests.fold(Wire::FALSE, |any, test| circuit.or(any, test));
        return Some(Cases { word, values, covered });
    }
    if let Some(count) = gates.iter().find(|gate| gate.kind == Kind::Count(Counting::Ones)) {
        let (word, width) = (count.operands[0], count.width);
        let covered = circuit.equal(circuit.count(Counting::Ones, &word), circuit.number(width, 1));
        return Some(Cases { word, values: powers(width), covered });
    }
    let shift = gates.iter().find(|gate| {
        matches!(gate.kind, Kind::Binary(Shl | ShrS | ShrU))
            && circuit.value(gate.operands[1]).is_none()
    })?;
    let (word, width) = (shift.operands[1], shift.width);
    let covered = circuit.compare(Relation::LtU, &word, &circuit.number(width, width.into()));
    Some(Cases {
        word,
        values: (0..width).map(|at| Bits::from_u64(width, at.into())).collect(),
        covered,
    })
}
