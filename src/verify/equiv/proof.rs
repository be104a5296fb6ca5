//! Asks the solver about a pair of functions, and checks its answer against what it leaves out.
//!
//! The solver takes variables to have any content. So a counterexample counts only if it can be run,
//! or the modules have none. What a proof takes for granted is checked in [`super::reliance`].

use super::runs::{Outcome, Pair, Runs};
use super::{Counterexample, Verdict};
use crate::dialect::symbols;
use crate::verify::run::{Datum, Program, Seed};
use crate::verify::smt::{Budget, Difference, Equivalence, Function, Solver};

/// In how many worlds the solver's arguments are tried.
const CONFIRMATIONS: u64 = 16;

pub(super) struct Prover<'a> {
    runs: &'a Runs<'a>,
    budget: Budget,
    has_variables: bool,
}

impl<'a> Prover<'a> {
    pub fn new(runs: &'a Runs<'a>, budget: Budget) -> Self {
        let has_variables = |program: &&Program| {
            let mut ids = program.symbols.symbols().map(|(id, _)| id);
            ids.any(|id| symbols::variable(program.cx(), program.op_of(id)).is_some())
        };
        Self { runs, budget, has_variables: runs.programs.iter().any(has_variables) }
    }

    /// The verdict, if there is a solver and it finds one.
    pub fn prove(&self, pair: Pair, seed: Seed) -> Option<Verdict> {
        let [first, second] =
            [0, 1].map(|side| Function { program: self.runs.programs[side], symbol: pair[side] });
        match Solver::start().ok()?.refines_function(first, second, self.budget).ok()? {
            Equivalence::Proved => Some(Verdict::Proved),
            Equivalence::Counterexample(found) if !self.has_variables => {
                let confirmed = self.confirm(pair, &found, seed).filter(Verdict::is_refuted);
                Some(confirmed.unwrap_or_else(|| self.quote(pair, found)))
            }
            Equivalence::Counterexample(found) | Equivalence::Suspect(found) => {
                self.confirm(pair, &found, seed)
            }
            Equivalence::Unknown(_) => None,
        }
    }

    /// The arguments that are numbers.
    fn numbers(&self, pair: Pair, found: &Difference) -> Vec<Option<Datum>> {
        let program = self.runs.programs[0];
        let arguments = program.parameters(pair[0]).into_iter().zip(&found.arguments);
        let datum = |ty, lanes: &[_]| Datum::of_constants(program.cx(), ty, lanes);
        arguments.map(|(ty, lanes)| (!lanes.is_empty()).then(|| datum(ty, lanes))).collect()
    }

    fn confirm(&self, pair: Pair, found: &Difference, seed: Seed) -> Option<Verdict> {
        let numbers = self.numbers(pair, found);
        (0..CONFIRMATIONS).find_map(|world| {
            match self.runs.run(None, pair, Some(&numbers), seed.with(world), found.index_bits) {
                // The solver's floats are not tame, so rounding may explain anything on them.
                Outcome::Differs(verdict) if !verdict.rests_on_rounding() => Some(verdict),
                _ => None,
            }
        })
    }

    /// A counterexample that needs more of the world than its arguments.
    fn quote(&self, pair: Pair, found: Difference) -> Verdict {
        let show = |number: &Option<Datum>| number.as_ref().map_or("_".into(), Datum::to_string);
        let arguments: Vec<String> = self.numbers(pair, &found).iter().map(show).collect();
        let name = self.runs.programs[0].reference(pair[0]);
        Verdict::Counterexample(Counterexample {
            calls: vec![format!("{name}({})", arguments.join(", "))],
            index_bits: found.index_bits,
            difference: format!(
                "for some memory and some results of calls, they differ in {}",
                found.what
            ),
        })
    }
}
