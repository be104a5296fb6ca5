//! Builds terms again over changed parts: after forwards, after unions, or under a hypothesis.

use ahash::AHashMap;
use fixedbitset::FixedBitSet;

use super::rows::NONE;
use super::{Cause, Id, Terms};
use crate::egraph::analysis;

const CONGRUENCE: Cause = Cause::Engine("congruence");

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

impl Terms<'_> {
    /// Starts a sweep, in which [`Terms::refresh`] looks at each class once more.
    pub fn begin_sweep(&mut self) {
        self.sweep += 1;
    }

    /// The class that stands for `id`, built again wherever a class below it was forwarded.
    #[inline]
    pub fn refresh(&mut self, id: Id) -> Id {
        let class = self.resolve(id);
        if !self.has_stale || self.rows().class(class).fresh == self.sweep {
            return class;
        }
        self.refresh_below(class);
        self.resolve(class)
    }

    /// [`Terms::refresh`] for a node whose children this sweep has found unchanged, if the node's
    /// class still stands for itself.
    #[inline]
    pub fn confirm(&mut self, id: Id) -> Option<Id> {
        let (class, sweep) = (self.find(id), self.sweep);
        let row = self.rows_mut().class_mut(class);
        if row.form == id && row.forward == NONE {
            row.fresh = sweep;
            return Some(class);
        }
        (self.refresh(class) == class).then_some(class)
    }

    /// The number of the current sweep.
    #[inline]
    pub fn sweep(&self) -> u32 {
        self.sweep
    }

    fn refresh_below(&mut self, root: Id) {
        let mut stack: smallvec::SmallVec<[(Id, bool); 8]> = smallvec::smallvec![(root, false)];
        while let Some((class, children_are_done)) = stack.pop() {
            let (class, sweep) = (self.resolve(class), self.sweep);
            let old = self.form(class);
            if !children_are_done {
                if std::mem::replace(&mut self.rows_mut().class_mut(class).fresh, sweep) != sweep {
                    stack.push((class, true));
                    stack.extend(old.operands().iter().map(|&child| (child, false)));
                }
                continue;
            }
            let new = old.map(|child| self.resolve(child));
            if new == old.map(|child| self.find(child)) {
                if !new.operands().is_empty() {
                    self.rows_mut().class_mut(class).anchor = self.anchor_of(new);
                }
                continue;
            }
            let was_input = self.is_input_form(self.form_id(class));
            let id = self.insert(new, was_input);
            let (class, target) = (self.resolve(class), self.resolve(id));
            if target != class {
                self.record(super::StepKind::OneWay, class, target, CONGRUENCE);
                self.forward(class, target, false);
                stack.push((target, false));
            } else if self.find(id) == class && !new.operands().contains(&class) {
                let anchor = self.anchor_of(new);
                let row = self.rows_mut().class_mut(class);
                (row.form, row.anchor, row.fresh) = (id, anchor, sweep);
            }
        }
    }

    /// Whether [`Terms::rematch`] has anything to look at.
    pub fn is_dirty(&self) -> bool {
        self.has_room() && !(self.rows().changed.is_empty() && self.postponed.is_empty())
    }

    /// Restores congruence, then matches again the nodes near a class that changed.
    /// Returns whether any class was joined or forwarded.
    pub fn rematch(&mut self) -> bool {
        if !self.is_dirty() {
            return false;
        }
        let mut progress = std::mem::take(&mut self.needs_rebuild) && self.graph.rebuild() > 0;
        let before = self.step_count;
        let mut due = self.near_changes();
        due.extend(self.postponed.drain(..).map(usize::from));
        for id in due.ones().map(Id::from) {
            if !self.has_room() {
                break;
            }
            self.revisit(id);
        }
        progress |= self.step_count != before;
        progress
    }

    /// The nodes from which a pattern could reach a class that has changed.
    fn near_changes(&mut self) -> FixedBitSet {
        let mut level = std::mem::take(&mut self.rows_mut().changed);
        let mut seen = FixedBitSet::with_capacity(self.node_count());
        let mut nodes = seen.clone();
        for _ in 0..self.setting.rewriter.reach() {
            for class in std::mem::take(&mut level).into_iter().map(|class| self.find(class)) {
                if seen.put(class.into()) {
                    continue;
                }
                // What is above a forwarded class is built again, and matched then.
                let goes_on = self.rows().class(class).forward == NONE;
                for parent in self.graph[class].parents() {
                    if !nodes.put(parent.into()) && goes_on {
                        level.push(parent);
                    }
                }
            }
        }
        nodes
    }

    fn revisit(&mut self, id: Id) {
        let (node, class) = (self.node(id), self.find(id));
        if self.resolve(class) != class {
            return;
        }
        if node.operands().iter().any(|&child| self.resolve(child) != self.find(child)) {
            // The representative form is left to the next sweep, which has the ranks in order.
            if self.form_id(class) != id {
                match self.add_exactly(node) {
                    (new, true) => self.equate(class, new, CONGRUENCE),
                    (new, false) => self.refine(class, new, CONGRUENCE),
                };
            }
            return;
        }
        let facts =
            analysis::of_node(self, node.map(|child| self.find(child)), self.sort_of(class));
        self.learn(class, &facts);
        if self.resolve(class) == class {
            self.rewrite(id);
        }
    }
}
