//! Each clause of the contract, on programs of each theme and under any settings.

use satura::Optimizer;

use crate::check::{self, keeps_contract};
use crate::generate::{Programs, Theme};
use crate::holds;

fn refined_by_default(cases: u32, theme: Theme) {
    let optimizer = Optimizer::new();
    holds(cases, Programs(Some(theme)), |case| keeps_contract(&optimizer, case).map(drop));
}

#[test]
fn algebra_is_refined() {
    refined_by_default(200, Theme::Algebra);
}

#[test]
fn branches_are_refined() {
    refined_by_default(200, Theme::Branches);
}

#[test]
fn loops_are_refined() {
    refined_by_default(150, Theme::Loops);
}

#[test]
fn memory_is_refined() {
    refined_by_default(150, Theme::Memory);
}

#[test]
fn symbols_are_refined() {
    refined_by_default(100, Theme::Symbols);
}

#[test]
fn any_rules_effort_and_costs_refine() {
    holds(100, Programs(None), |case| {
        keeps_contract(&check::any_optimizer(case.seed), case).map(drop)
    });
}

#[test]
fn any_budget_refines() {
    holds(100, Programs(None), check::right_on_any_budget);
}

#[test]
fn no_run_makes_code_worse() {
    holds(60, Programs(None), check::never_worse);
}

#[test]
fn threads_do_not_change_the_output() {
    let pools =
        [1, 2, 7].map(|count| rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap());
    holds(30, Programs(Some(Theme::Symbols)), |case| {
        let optimize = || satura::optimize(&case.text).map_err(|error| error.to_string());
        let [one, others @ ..] = pools.each_ref().map(|pool| pool.install(optimize));
        match others.into_iter().find(|other| *other != one) {
            Some(other) => Err(format!("one thread gives\n{}\nand more give\n{}", one?, other?)),
            None => Ok(()),
        }
    });
}
