//! Puts questions about scalar code to z3.
//!
//! The scalar semantics builds a circuit of primitives. The same circuit is written out for the
//! solver and run on concrete values, so a counterexample is confirmed before it is reported.

mod bitvector;
pub(crate) mod circuit;
mod dag;
pub(crate) mod decide;
mod function;
mod integer;
mod products;
pub(crate) mod rounding;
pub(crate) mod simulate;
pub(crate) mod solver;
#[cfg(test)]
mod tests;
pub(crate) mod value;

pub use dag::{Dag, Refinement, Step};
pub use decide::Budget;
pub use function::{Difference, Equivalence, Function};
pub use solver::Solver;
