//! Optimizes a whole module: its functions in parallel, and the symbols that connect them.

mod dead;
mod engine;
mod fingerprint;
mod globals;
pub mod host;
mod inline;
mod merge;
mod optimizer;
mod pointees;
mod program;
mod recursion;
mod rounds;
mod schedule;
pub mod superopt;

pub use optimizer::{Optimizer, RegionReport, Report};
