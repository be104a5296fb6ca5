//! Checks rewrite rules against the scalar semantics, by testing and by proof.
//!
//! A rule is checked as the kind that it has: an equality in both directions, a one-way rule in one.
//! To check your own rules from a test, with no solver:
//!
//! ```
//! use satura::{pdl::Rules, verify};
//!
//! let rules = Rules::parse(
//!     r#"#include "scalar.pdll"
//!        Pattern AddOfAndOr => replace Add(And(x: Value, y: Value), Or(x, y)) with add(x, y);"#,
//! )?;
//! verify::rules::test(&rules)?;
//! # Ok::<(), satura::ir::Error>(())
//! ```
//!
//! With z3 on `PATH`, [`prove`] gives a [`Verdict`] for each rule.

mod claim;
mod equation;
mod reals;
mod report;
mod sample;
mod special;
mod typing;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;

use rayon::prelude::*;

pub use self::equation::{BOUNDS, prove_equation, refutes_reverse, test_equation};
pub use self::report::{Binding, Counterexample, Direction, Verdict};
pub use self::sample::edge_values;
use super::smt::{Budget, Solver};
use crate::ir::{Error, Severity};
use crate::pdl::{Rule, Rules};

const NO_MEANING: &str = "it has an op or a native whose meaning is not known";

/// Tests rules with no solver: on all values at small widths, and on edge values at wide ones.
///
/// # Errors
/// Names each rule that is wrong, with a counterexample, or that could not be tested.
pub fn test(rules: &Rules) -> Result<(), Error> {
    let complaint = |rule: &Rule| {
        let problem = match rule.equation().map(test_equation) {
            Some(Ok(1..)) => return None,
            Some(Ok(0)) => "cannot be tested: it applied to no test case".into(),
            Some(Err(found)) => format!("is wrong\n{found}"),
            None => format!("cannot be tested: {NO_MEANING}"),
        };
        Some(rule.diagnostic(Severity::Error, &format!("rule {} {problem}", rule.name())))
    };
    let complaints: Vec<_> =
        rules.with_one_way(&refutes_reverse).all().par_iter().filter_map(complaint).collect();
    complaints.into_iter().map(Error::from).reduce(Error::and).map_or(Ok(()), Err)
}

/// The verdict on each rule, in order.
///
/// # Errors
/// If z3 cannot be run.
pub fn prove(rules: &Rules) -> Result<Vec<Verdict>, Error> {
    let mut verdicts = Vec::new();
    prove_each(rules, Budget::default(), |_, verdict| verdicts.push(verdict))?;
    Ok(verdicts)
}

/// Proves rules on as many threads as rayon has, and reports each in order as soon as it can.
///
/// # Errors
/// If z3 cannot be run.
pub fn prove_each(
    rules: &Rules,
    budget: Budget,
    mut report: impl FnMut(&Rule, Verdict),
) -> Result<(), Error> {
    let rules = rules.with_one_way(&refutes_reverse);
    let rules = rules.all();
    let (next, failed) = (&AtomicUsize::new(0), &AtomicBool::new(false));
    let work = |sender: mpsc::Sender<(usize, Verdict)>| {
        let stop = || failed.load(Ordering::Relaxed);
        let mut solver = Solver::start_until(&stop)?;
        loop {
            let number = next.fetch_add(1, Ordering::Relaxed);
            let Some(rule) = rules.get(number) else { return Ok(()) };
            let verdict = match rule.equation() {
                Some(equation) => prove_equation(&mut solver, equation, budget)?,
                None => Verdict::Unknown(NO_MEANING.into()),
            };
            if stop() || sender.send((number, verdict)).is_err() {
                return Ok(());
            }
        }
    };
    std::thread::scope(|scope| {
        let (sender, verdicts) = mpsc::channel();
        let count = rayon::current_num_threads().min(rules.len()).max(1);
        let start = |sender| {
            scope.spawn(move || work(sender).inspect_err(|_| failed.store(true, Ordering::Relaxed)))
        };
        let workers: Vec<_> = std::iter::repeat_n(sender, count).map(start).collect();
        let (mut waiting, mut reported) = (BTreeMap::new(), 0);
        for (number, verdict) in verdicts {
            waiting.insert(number, verdict);
            while let Some(verdict) = waiting.remove(&reported) {
                report(&rules[reported], verdict);
                reported += 1;
            }
        }
        workers.into_iter().try_for_each(|worker| {
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}
