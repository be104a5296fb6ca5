//! The e-graph of one region tree, and the loop that saturates it.
//!
//! [`terms`] holds the pure ops, free of blocks; [`skeleton`] holds what has an order. A
//! [`RegionGraph`] is both, and runs the rules about terms, control and memory to one fixpoint.

mod adopt;
pub mod analysis;
mod choice;
mod control;
pub mod dump;
mod explain;
mod expression;
mod free;
pub mod matcher;
mod memory;
pub mod normal;
mod passes;
mod queries;
mod region;
mod saturate;
mod shape;
pub mod skeleton;
mod summary;
mod sweep;
mod symbols;
pub mod terms;
mod why_not;

pub use choice::{Candidates, Choice, Pick};
pub use explain::Change;
pub use expression::{Explanation, Expression, Rewrite};
pub use free::FreeTerms;
pub use queries::selector;
pub use region::{Event, RegionGraph};
pub use saturate::{Budget, Limits, Stop};
pub use shape::Shape;
pub use symbols::{Callee, Global, NoSymbols, Symbols};
pub use why_not::{Finding, why_not};

/// How hard to look for better code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    /// One sweep of the rules that only simplify.
    Fast,
    /// Saturation, with the graph kept near the size of the input.
    #[default]
    Default,
    /// Also the rules that make the graph explode, and exact extraction.
    Max,
}
