//! What ops mean.

pub mod scalar;
pub(crate) mod symbols;
