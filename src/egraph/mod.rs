//! The e-graph of one region tree, and the loop that saturates it.

pub mod analysis;
pub mod matcher;
pub mod normal;
pub mod terms;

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
