//! Checks that rules and optimized programs are right.

pub mod run;
pub mod smt;
