//! Rewrite rules: PDL and PDLL to patterns, and patterns to one bytecode.
//!
//! Both languages are read into one pattern form. A pattern over scalar operators is then an
//! [`Equation`](equation::Equation), which holds for every width and can be proved; any other names
//! its ops. Both kinds compile into one trie, which `egraph::matcher` runs.

mod builtin;
pub(crate) mod bytecode;
mod check;
mod dialect;
pub mod equation;
mod files;
mod image;
pub mod natives;
pub(crate) mod pattern;
mod pdll;
mod rules;
#[cfg(test)]
mod tests;

pub use pattern::Sort;
pub use rules::{Rule, Rules, RulesBuilder};
