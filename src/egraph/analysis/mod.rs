//! What is known of the values of a class.

use super::terms::{Node, Sort, Terms};
use crate::dialect::scalar::Lane;

/// What holds of every lane of a value that is not poison.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {}

impl Facts {
    /// Adds what `other` knows of the same value. Returns whether that was news.
    pub fn join(&mut self, _other: &Facts) -> bool {
        false
    }

    /// What holds of a value that is this one or `other`.
    pub fn either(&self, _other: &Facts) -> Facts {
        Facts {}
    }

    /// The only value that the facts allow.
    pub fn value(&self, _lane: Lane) -> Option<u64> {
        None
    }
}

/// The facts of a node of `sort`, from those of its children, which are canonical.
pub fn of_node(_terms: &Terms, _node: Node, _sort: Sort) -> Facts {
    Facts {}
}
