//! Builds terms again under a hypothesis about their leaves.

use ahash::AHashMap;

use super::{Id, Terms};

/// A replacement of leaves by classes, with the terms that it has been applied to.
#[derive(Default)]
pub struct Substitution {
    done: AHashMap<Id, Id>,
    lowest_rank: Option<u32>,
    /// How many more classes it may rebuild.
    fuel: usize,
}

impl Substitution {
    /// A substitution that changes nothing yet, and gives up after rebuilding `fuel` classes.
    pub fn new(fuel: usize) -> Self {
        Self { fuel, ..Self::default() }
    }

    /// Replaces `class` by `by` from now on. No term above `class` has been substituted yet.
    pub fn bind(&mut self, terms: &Terms, class: Id, by: Id) {
        let rank = terms.rank(class);
        self.lowest_rank = Some(self.lowest_rank.map_or(rank, |lowest| lowest.min(rank)));
        self.done.insert(terms.resolve(class), by);
    }

    /// What `class` becomes; `None` once the fuel is spent.
    pub fn apply(&mut self, terms: &mut Terms, class: Id) -> Option<Id> {
        let mut stack = vec![terms.resolve(class)];
        while let Some(&top) = stack.last() {
            let top = terms.resolve(top);
            if self.known(terms, top).is_some() {
                stack.pop();
                continue;
            }
            self.fuel = self.fuel.checked_sub(1)?;
            let node = terms.form(top).map(|child| terms.resolve(child));
            let open = stack.len();
            stack.extend(node.operands().iter().filter(|&&c| self.known(terms, c).is_none()));
            if stack.len() == open {
                let new = node.map(|child| self.known(terms, child).unwrap_or(child));
                let result = if new == node { top } else { terms.add(new) };
                self.done.insert(top, result);
                self.done.entry(terms.resolve(top)).or_insert(result);
            }
        }
        self.known(terms, terms.resolve(class))
    }

    fn known(&self, terms: &Terms, class: Id) -> Option<Id> {
        if self.lowest_rank.is_none_or(|lowest| terms.rank(class) < lowest) {
            return Some(class);
        }
        self.done.get(&class).map(|&result| terms.resolve(result))
    }
}
