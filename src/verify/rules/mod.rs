//! Checks rewrite rules against the scalar semantics, by testing and by proof.

mod claim;
mod equation;
mod reals;
mod report;
mod sample;
mod typing;

pub use equation::{prove_equation, refutes_reverse, test_equation};
pub use report::{Binding, Counterexample, Direction, Verdict};
