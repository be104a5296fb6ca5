//! The e-graph of one region tree, and the loop that saturates it.

pub mod analysis;
pub mod matcher;
pub mod normal;
