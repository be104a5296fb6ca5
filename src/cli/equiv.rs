//! `satura equiv`.

use std::io::{Write, stderr, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use satura::verify::equiv::{Checker, Finding, Verdict};
use satura::verify::run::Seed;
use satura::verify::smt::{Budget, Solver};
use satura::{Dialects, Error, Module};

use crate::{io, rules};

/// Check that B refines A.
///
/// Prints proved, tested, counterexample or unknown for each function of A that can be called from
/// outside. Exits with 0 if all are proved, with 1 if any has a counterexample, and else with 3.
/// With --rules, also tries equality saturation, and prints the rewrites that lead from A to B.
#[derive(clap::Args)]
pub struct Args {
    /// The MLIR that says what must happen
    #[arg(value_name = "A")]
    first: PathBuf,
    /// The MLIR that should refine it
    #[arg(value_name = "B")]
    second: PathBuf,
    #[command(flatten)]
    rules: rules::Flags,
    /// Run each function N times
    #[arg(long, value_name = "N", default_value_t = Checker::RUNS)]
    runs: usize,
    /// Cut a run short after about N ops
    #[arg(long, value_name = "N", default_value_t = Checker::FUEL)]
    fuel: u64,
    /// Make up the runs from N
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The solver's resource units for each question; 0 only runs the functions
    #[arg(long, value_name = "N", default_value_t = Budget::default().0)]
    budget: u64,
    #[command(flatten)]
    reading: io::Reading,
}

impl Args {
    pub fn run(self) -> ExitCode {
        match self.compare() {
            Ok(findings) if findings.iter().any(|it| it.verdict.is_refuted()) => ExitCode::FAILURE,
            Ok(findings)
                if findings.is_empty()
                    || findings.iter().any(|it| it.verdict != Verdict::Proved) =>
            {
                ExitCode::from(3)
            }
            result => io::finish(result.map(drop)),
        }
    }

    fn compare(&self) -> Result<Vec<Finding>, Error> {
        let mut dialects = self.rules.dialects()?;
        let rules = self.rules.has_files().then(|| self.rules.rules(&mut dialects)).transpose()?;
        rules
            .iter()
            .flat_map(|rules| rules.warnings())
            .for_each(|it| _ = writeln!(stderr(), "{it}"));
        let (first, second) =
            (self.read(&self.first, &dialects)?, self.read(&self.second, &dialects)?);
        let mut budget = (self.budget > 0).then_some(Budget(self.budget));
        if budget.is_some() && Solver::start().is_err() {
            _ = writeln!(stderr(), "warning: z3 is not on PATH, so functions are only tested");
            budget = None;
        }
        let checker = Checker::new().solver(budget).runs(self.runs).fuel(self.fuel);
        let checker = checker.seed(Seed(self.seed));
        let findings = match &rules {
            Some(rules) => checker.check_with_rules(&first, &second, rules, self.rules.limits())?,
            None => {
                checker.check(&first, &second)?.into_iter().map(|it| (it, Vec::new())).collect()
            }
        };
        // The exit status tells the outcome even if nobody reads the lines.
        for (Finding { function, verdict, .. }, chains) in &findings {
            let basis = if chains.is_empty() { "" } else { " from the rules" };
            _ = writeln!(stdout(), "{function}: {verdict}{basis}");
            chains.iter().for_each(|chain| _ = writeln!(stdout(), "{chain}"));
        }
        if findings.is_empty() {
            let name = first.source.name();
            _ = writeln!(
                stdout(),
                "unknown: {name} defines no function that can be called from outside"
            );
        }
        Ok(findings.into_iter().map(|found| found.0).collect())
    }

    fn read(&self, path: &Path, dialects: &Dialects) -> Result<Module, Error> {
        let modules = self.reading.read(Some(path), dialects.clone(), false)?.into_modules();
        modules.into_iter().next().ok_or_else(|| Error::new("the file holds no module"))
    }
}
