//! Each clause of the contract, on programs of each theme and under any settings.

use std::time::Duration;

use satura::verify::run::Seed;
use satura::{Effort, Optimizer};

use crate::check::{self, keeps_contract};
use crate::generate::{Case, Programs, Theme};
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
fn a_users_rules_refine() {
    holds(150, Programs(None), |case| {
        keeps_contract(&check::with_user_rules(case.seed), case).map(drop)
    });
}

/// The limit only ends the search: what has been found by any time must be right.
#[test]
#[ignore = "needs z3"]
fn the_most_effort_refines() {
    let optimizer = Optimizer::new().effort(Effort::Max).time_limit(Duration::from_secs(1));
    holds(20, Programs(None), |case| keeps_contract(&optimizer, case).map(drop));
}

#[test]
fn any_budget_refines() {
    holds(100, Programs(None), check::right_on_any_budget);
}

/// The values that a loop is found to keep must have their classes before anything is emitted.
#[test]
fn a_budget_may_end_just_after_a_loop_guess() {
    let text = "func.func @f(%a: i32, %b: i32, %c: i1) -> (i32, i32) {
          %r:3 = scf.while (%x = %a, %y = %b, %z = %a) : (i32, i32, i32) -> (i32, i32, i32) {
            scf.condition(%c) %x, %y, %z : i32, i32, i32
          } do {
          ^bb0(%x: i32, %y: i32, %z: i32):
            scf.yield %x, %z, %z : i32, i32, i32
          }
          %unused = memref.alloca() : memref<1xi32>
          return %r#1, %r#0 : i32, i32
        }";
    let case = Case { text: text.into(), seed: Seed(0) };
    for rounds in 1..=4 {
        assert_eq!(check::right_on_budget(&case, 1000, rounds), Ok(()));
    }
}

#[test]
fn a_loop_value_may_stay_poison() {
    let text = "func.func @f(%a: i32, %c: i1) -> (i32, i32) {
          %poison = ub.poison : i32
          %r:2 = scf.while (%x = %a, %y = %poison) : (i32, i32) -> (i32, i32) {
            scf.condition(%c) %x, %y : i32, i32
          } do {
          ^bb0(%x: i32, %y: i32):
            scf.yield %x, %y : i32, i32
          }
          return %r#0, %r#1 : i32, i32
        }";
    let case = Case { text: text.into(), seed: Seed(0) };
    assert_eq!(keeps_contract(&Optimizer::new(), &case).map(drop), Ok(()));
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
