//! `satura prove`.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use satura::ir::{Dialects, Error};
use satura::pdl::Rules;
use satura::verify::rules::{self, Verdict};
use satura::verify::smt::Budget;

/// Prove rewrite rules with z3.
///
/// Prints proved, one-way, counterexample or unknown for each rule. Exits with 1 if any rule is
/// wrong, and otherwise with 3 if any is unknown.
#[derive(clap::Args)]
pub struct Args {
    /// PDLL or PDL files; without any, the built-in rules
    rules: Vec<PathBuf>,
    /// Look for included files in DIR
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Prove only the rule of this name; may be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// The solver's resource units for each question
    #[arg(long, value_name = "N", default_value_t = Budget::default().0)]
    budget: u64,
    /// How many solvers run at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

/// How many rules got each verdict.
#[derive(Default)]
struct Tally {
    proved: usize,
    one_way: usize,
    refuted: usize,
    unknown: usize,
}

impl Args {
    pub fn run(self) -> ExitCode {
        match self.prove() {
            Ok(Tally { refuted: 1.., .. }) => ExitCode::FAILURE,
            Ok(Tally { unknown: 1.., .. }) => ExitCode::from(3),
            result => crate::io::finish(result.map(drop)),
        }
    }

    fn load(&self) -> Result<Rules, Error> {
        let only = self.only.clone();
        let keep = move |name: &str| only.is_empty() || only.iter().any(|wanted| wanted == name);
        let mut builder = Rules::builder().include_dirs(&self.include).only(keep);
        if self.rules.is_empty() {
            builder = builder.builtin();
        }
        let mut dialects = Dialects::default();
        for path in &self.rules {
            builder = builder.file(path, &mut dialects)?;
        }
        let rules = builder.build();
        match self.only.iter().find(|&name| rules.iter().all(|rule| rule.name() != name)) {
            Some(name) if rules.skipped() == 0 => {
                Err(Error::new(format!("there is no rule `{name}`")))
            }
            _ => Ok(rules),
        }
    }

    fn prove(&self) -> Result<Tally, Error> {
        let rules = self.load()?;
        for warning in rules.warnings() {
            _ = writeln!(io::stderr(), "{warning}");
        }
        let threads = self.threads.map_or(0, NonZeroUsize::get);
        rayon::ThreadPoolBuilder::new().num_threads(threads).build_global().map_err(Error::new)?;
        let mut tally = Tally { unknown: rules.skipped(), ..Tally::default() };
        // The exit status tells the outcome even if nobody reads the lines.
        rules::prove_each(&rules, Budget(self.budget), |rule, verdict| {
            let at = rule.position();
            _ = writeln!(
                io::stdout(),
                "{}:{}:{}: {}: {verdict}",
                at.file,
                at.line,
                at.column,
                rule.name()
            );
            *match verdict {
                Verdict::Proved => &mut tally.proved,
                Verdict::OneWay => &mut tally.one_way,
                Verdict::Counterexample(_) => &mut tally.refuted,
                Verdict::Unknown(_) => &mut tally.unknown,
            } += 1;
        })?;
        let Tally { proved, one_way, refuted, unknown } = tally;
        if proved + one_way > 0 {
            _ = writeln!(io::stderr(), "note: {}", rules::BOUNDS);
        }
        _ = writeln!(
            io::stderr(),
            "{proved} proved, {one_way} one-way, {refuted} refuted, {unknown} unknown"
        );
        Ok(tally)
    }
}
