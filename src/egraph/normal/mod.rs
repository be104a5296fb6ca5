//! Normal forms of sums, products and bitwise chains.

use super::terms::{Id, Terms};

/// What the normal forms remember between the nodes of one graph.
#[derive(Default)]
pub(crate) struct Memory {}

/// Relates the new node `id` to the classes that have its normal form.
pub(crate) fn rewrite(_terms: &mut Terms, _id: Id) {}
