//! Optimizes a whole module: its functions in parallel, and the symbols that connect them.

mod dead;
mod engine;
mod fingerprint;
mod globals;
pub mod host;
mod inline;
mod inspect;
mod merge;
mod optimizer;
mod pointees;
mod price;
mod program;
mod recursion;
mod rounds;
mod schedule;
mod session;
pub mod superopt;
mod telling;

pub use inspect::Inspection;
pub use optimizer::{Optimizer, RegionReport, Report, SymbolChange};
pub use session::{EGraph, Term};
pub use telling::Stats;
