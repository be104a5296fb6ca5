//! Checks whether one module refines another, function by function.
//!
//! Each function that code outside the module can call is first run in both modules, in the same
//! made-up worlds. If no run tells them apart, the solver is asked for a proof, which it can give
//! for functions without loops. A function that was only run is reported as tested.
//!
//! Neither looks at the attributes of the function or at what surrounds it, so those must be the same.
//!
//! ```
//! use satura::Module;
//! use satura::verify::equiv::{Checker, Verdict};
//!
//! let half = |op: &str, by: u8| {
//!     Module::parse(&format!(
//!         "func.func @half(%a: i8) -> i8 {{
//!            %by = arith.constant {by} : i8
//!            %half = {op} %a, %by : i8
//!            return %half : i8
//!          }}"
//!     ))
//! };
//! let checker = Checker::new().solver(None);
//! let findings = checker.check(&half("arith.divsi", 2)?, &half("arith.shrsi", 1)?)?;
//! assert!(matches!(findings[0].verdict, Verdict::Counterexample(_)));
//! # Ok::<(), satura::Error>(())
//! ```

mod definition;
mod proof;
mod reliance;
mod runs;
mod saturation;
mod sides;
mod verdict;

use self::proof::Prover;
use self::reliance::Judge;
use self::runs::{Pair, Runs};
use self::saturation::Saturation;
use self::sides::Sides;
pub use self::verdict::{Counterexample, Finding, Verdict};
use super::run::{Program, Seed};
use super::smt::Budget;
use crate::dialect::symbols;
use crate::egraph::matcher::Linked;
use crate::egraph::{Explanation, Limits};
use crate::ir::symbols::SymbolId;
use crate::ir::verify::verify;
use crate::ir::{Diagnostic, Error, Module, Severity};
use crate::pdl::Rules;

/// How thoroughly to compare two modules.
#[derive(Clone, Copy, Debug)]
pub struct Checker {
    solver: Option<Budget>,
    runs: usize,
    fuel: u64,
    seed: Seed,
}

/// Whether each function of `second` refines that of `first`, with the default settings.
///
/// # Errors
/// If a module is not valid.
pub fn equiv(first: &Module, second: &Module) -> Result<Vec<Finding>, Error> {
    Checker::new().check(first, second)
}

/// Checks an optimized module against its input. Returns a warning for each function that may
/// differ, and how the others were checked.
///
/// # Errors
/// If the output is not valid, or a function of it does not refine the input's.
pub fn validate(input: &Module, output: &Module) -> Result<(Vec<Diagnostic>, Vec<Finding>), Error> {
    let findings = equiv(input, output)?;
    let (mut faults, mut warnings) = (Vec::new(), Vec::new());
    for Finding { function, offset, verdict } in &findings {
        match verdict {
            Verdict::Counterexample(_) | Verdict::Mismatch(_) => {
                faults.push((*offset, format!("the optimized {function} is wrong: {verdict}")));
            }
            Verdict::Suspect(..) => {
                let message = format!("the optimized {function} may be wrong: {verdict}");
                warnings.push(input.source.diagnostic(
                    Severity::Warning,
                    *offset as usize,
                    message,
                ));
            }
            _ => {}
        }
    }
    input.source.check(faults).map(|()| (warnings, findings))
}

impl Default for Checker {
    fn default() -> Self {
        Self::new()
    }
}

impl Checker {
    /// How many times each function is run, by default.
    pub const RUNS: usize = 256;
    /// About how many ops one run may take, by default.
    pub const FUEL: u64 = 50_000;

    /// A checker that also asks the `z3` on `PATH`, if there is one.
    pub fn new() -> Self {
        Self { solver: Some(Budget::default()), runs: Self::RUNS, fuel: Self::FUEL, seed: Seed(0) }
    }

    /// Sets the solver's budget for each question. Without one, functions are only run.
    #[must_use]
    pub fn solver(self, solver: Option<Budget>) -> Self {
        Self { solver, ..self }
    }

    /// Sets how many times each function is run.
    #[must_use]
    pub fn runs(self, runs: usize) -> Self {
        Self { runs, ..self }
    }

    /// Sets about how many ops one run may take.
    #[must_use]
    pub fn fuel(self, fuel: u64) -> Self {
        Self { fuel, ..self }
    }

    /// Sets the seed from which the runs are made up.
    #[must_use]
    pub fn seed(self, seed: Seed) -> Self {
        Self { seed, ..self }
    }

    /// A finding for each function of `first` that code outside it can call, in order. Functions are
    /// checked in parallel on the current `rayon` pool, and the findings do not depend on it.
    ///
    /// # Errors
    /// If a module is not valid.
    pub fn check(&self, first: &Module, second: &Module) -> Result<Vec<Finding>, Error> {
        Ok(self.compare(first, second, None)?.into_iter().map(|found| found.0).collect())
    }

    /// [`Checker::check`], which also takes a function to be proved if `rules` lead from the first's
    /// terms to the second's within `limits`. Such a finding comes with a chain of rewrites for each
    /// value that the two compute differently, and holds if the rules do.
    ///
    /// # Errors
    /// If a module is not valid, or a rule cannot be used with the first.
    pub fn check_with_rules(
        &self,
        first: &Module,
        second: &Module,
        rules: &Rules,
        limits: Limits,
    ) -> Result<Vec<(Finding, Vec<Explanation>)>, Error> {
        let rules = rules.with_one_way(&super::rules::refutes_reverse);
        self.compare(first, second, Some((Linked::new(&rules, &first.context)?, limits)))
    }

    fn compare(
        &self,
        first: &Module,
        second: &Module,
        rules: Option<(std::sync::Arc<Linked>, Limits)>,
    ) -> Result<Vec<(Finding, Vec<Explanation>)>, Error> {
        verify(first)?;
        verify(second)?;
        let (first, second) = (&Program::new(first), &Program::new(second));
        let sides = Sides::new(first, second);
        let functions = sides.entry_points();
        let keeps_state = first.symbols.symbols().any(|(id, _)| {
            let variable = symbols::variable(first.cx(), first.op_of(id));
            !first.is_visible(id) && variable.is_some_and(|variable| !variable.is_read_only)
        });
        let pairs = functions.iter().filter_map(|(_, pair)| pair.as_ref().ok().copied());
        let preludes: Vec<Pair> =
            pairs.filter(|it| keeps_state && first.is_visible(it[0])).collect();
        let runs = Runs { programs: [first, second], preludes: &preludes, fuel: self.fuel };
        let prover = self.solver.map(|budget| Prover::new(&runs, budget));
        let saturation =
            rules.map(|(rules, limits)| Saturation { programs: runs.programs, rules, limits });
        let judge = Judge { checker: self, sides: &sides, runs: &runs, prover, saturation };
        let pairs = functions.iter().filter_map(|(_, pair)| pair.ok());
        let mut verdicts = judge.verdicts(pairs.map(|pair| pair[0]).collect()).into_iter();
        let surroundings = sides.surroundings_difference();
        let finding = |(function, pair): (SymbolId, Result<Pair, &str>)| {
            let (verdict, mut chains) = match pair.map(|_| verdicts.next()) {
                Err(reason) => (Verdict::Mismatch(reason.into()), Vec::new()),
                Ok(Some((Verdict::Counterexample(found), _))) if !first.is_visible(function) => {
                    (Verdict::Suspect(found, "how it is called".into()), Vec::new())
                }
                Ok(found) => found.map(|it| (it.0.unless(surroundings.as_deref()), it.1))?,
            };
            chains.retain(|_| verdict == Verdict::Proved);
            let offset = first.op_of(function).location.offset;
            Some((Finding { function: first.reference(function), offset, verdict }, chains))
        };
        Ok(functions.into_iter().filter_map(finding).collect())
    }
}
