//! Chooses one node for each class that the roots need, at the least total cost.
//!
//! A chosen node is paid for once however many others use it, and the choice must have no cycle.
//! That is NP-hard, so the extractors trade time for quality. All are deterministic.
//!
//! ```
//! use satura::extract::{self, Graph};
//!
//! // Two results cost 3 each alone, or 1 each on top of a shared term that costs 3.
//! let mut graph = Graph::default();
//! let shared = graph.add_class();
//! graph.add_node(shared, 3, &[]);
//! for _ in 0..2 {
//!     let result = graph.add_class();
//!     graph.add_node(result, 3, &[]);
//!     graph.add_node(result, 1, &[shared]);
//!     graph.add_root(result);
//! }
//! assert_eq!(extract::quick(&graph).unwrap().cost(), 5);
//! ```

mod budget;
mod choice;
mod cover;
mod cuts;
mod derive;
mod exact;
mod graph;
mod greedy;
mod maxsat;
mod prune;
mod quick;
mod random;
mod reduce;
mod serialized;
#[cfg(test)]
mod tests;
mod totalizer;

pub use budget::Budget;
pub(crate) use budget::Meter;
pub use choice::Choice;
pub use exact::{Exact, exact};
pub use graph::{ClassId, Graph, NodeId};
pub use greedy::greedy;
pub use quick::quick;
pub(crate) use random::Random;
pub use serialized::Serialized;
