//! Checks that rules and optimized programs are right.

pub mod equiv;
pub mod rules;
pub mod run;
pub mod smt;
