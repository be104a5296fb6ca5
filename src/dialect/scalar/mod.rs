//! Scalar semantics, written once for all the dialects that spell them.

mod operator;

pub use operator::{Family, Flags, Operator};
