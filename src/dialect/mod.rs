//! What ops mean.

pub mod scalar;
