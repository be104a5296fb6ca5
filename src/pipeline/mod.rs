//! Optimizes a whole module.

pub mod host;
pub mod superopt;
