//! Asks the solver about a pair of functions, and checks its answer against what it leaves out.
//!
//! The solver takes both modules to have the same variables, with any content. So a proof counts
//! only if their definitions agree, and a counterexample only if it can be run or they have none.

use ahash::AHashMap;

use super::runs::{Outcome, Pair, Runs};
use super::{Counterexample, Verdict};
use crate::dialect::symbols;
use crate::ir::Regions;
use crate::ir::symbols::SymbolId;
use crate::verify::run::{Datum, Program, Seed};
use crate::verify::smt::{Budget, Difference, Equivalence, Function, Solver};

/// In how many worlds the solver's arguments are tried.
const CONFIRMATIONS: u64 = 16;

pub(super) struct Prover<'a> {
    runs: &'a Runs<'a>,
    budget: Budget,
    has_variables: bool,
    variables_agree: bool,
}

impl<'a> Prover<'a> {
    pub fn new(runs: &'a Runs<'a>, budget: Budget) -> Self {
        let [first, second] = runs.programs.map(variables);
        let agrees = |(path, (text, is_visible)): (_, &(String, bool))| {
            second.get(path).map_or(!is_visible, |other| other.0 == *text)
        };
        let variables_agree = first.iter().all(agrees);
        Self {
            runs,
            budget,
            has_variables: !first.is_empty() || !second.is_empty(),
            variables_agree,
        }
    }

    /// The verdict, if there is a solver and it finds one.
    pub fn prove(&self, pair: Pair, seed: Seed) -> Option<Verdict> {
        let [first, second] = [0, 1].map(|side| {
            let program = self.runs.programs[side];
            let (target, op) =
                (program.target_of(pair[side]), program.symbols.symbol(pair[side]).op);
            Function { module: program.module, symbols: &program.symbols, target, op }
        });
        match Solver::start().ok()?.refines_function(first, second, self.budget).ok()? {
            Equivalence::Proved => self.variables_agree.then_some(Verdict::Proved),
            Equivalence::Counterexample(found) if !self.has_variables => {
                Some(self.confirm(pair, &found, seed).unwrap_or_else(|| self.quote(pair, found)))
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
                Outcome::Differs(verdict) => Some(verdict),
                _ => None,
            }
        })
    }

    /// A counterexample that needs more of the world than its arguments.
    fn quote(&self, pair: Pair, found: Difference) -> Verdict {
        let show = |number: &Option<Datum>| number.as_ref().map_or("_".into(), Datum::to_string);
        let arguments: Vec<String> = self.numbers(pair, &found).iter().map(show).collect();
        let name = self.runs.programs[0].path(pair[0]).join("::@");
        Verdict::Counterexample(Counterexample {
            calls: vec![format!("@{name}({})", arguments.join(", "))],
            index_bits: found.index_bits,
            difference: format!(
                "for some memory and some results of calls, they differ in {}",
                found.what
            ),
        })
    }
}

/// The definition of each variable as text, and whether it can be named from outside.
fn variables<'a>(program: &'a Program) -> AHashMap<Vec<&'a str>, (String, bool)> {
    let ids = program.symbols.symbols().map(|(id, _)| id);
    ids.filter(|&id| symbols::variable(program.cx(), program.op_of(id)).is_some())
        .map(|id| (program.path(id), (definition(program, id), program.is_visible(id))))
        .collect()
}

fn definition(program: &Program, variable: SymbolId) -> String {
    let (cx, op) = (program.cx(), program.op_of(variable));
    let mut text = cx.show_attr(op.properties) + &cx.show_attr(op.attributes);
    if let Regions::Isolated(id) = op.regions {
        let body = &program.module.bodies[id];
        for op in body.walk(&body.roots).map(|op| &body[op]) {
            text +=
                &format!("{}{:?}{}", cx.name(op.name), op.operands, cx.show_attr(op.properties));
        }
    }
    text
}
