//! Property tests: the optimizer keeps its contract on generated programs.
//!
//! The programs are the same in every run. `PROPTEST_CASES=N` gives each property N of them, and
//! `PROPTEST_RNG_SEED=N` gives it others.

mod check;
mod contract;
mod coverage;
mod egg;
mod generate;

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestRunner};

/// Asserts that `property` holds for `cases` programs, and else shows a small one that it fails on.
fn holds<S: Strategy>(cases: u32, programs: S, property: impl Fn(&S::Value) -> Result<(), String>) {
    let mut config =
        Config { failure_persistence: None, max_shrink_iters: 2000, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    // Each test has programs of its own.
    let base = if let RngSeed::Fixed(seed) = config.rng_seed { seed } else { 0 };
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    config.rng_seed = RngSeed::Fixed(satura::verify::run::Seed(base).with_text(&test).0);
    let test = |case| property(&case).map_err(TestCaseError::fail);
    if let Err(error) = TestRunner::new(config).run(&programs, test) {
        panic!("{error}");
    }
}
