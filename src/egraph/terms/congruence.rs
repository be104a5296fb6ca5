//! Congruence: what holds of a class holds of the nodes above it.
//!
//! After a union, a node above gets its canonical children in place. If another node has that form,
//! their classes are joined and one of the two is dropped. After a one-way step, the node is added
//! again over the new child, and the same kind of step leads to that copy. A sweep asks for the copies
//! that it needs as it goes, and [`Terms::rebuild`] does the rest.

use super::rows::NONE;
use super::{Cause, Id, StepKind, Terms};
use crate::egraph::analysis;

pub(super) const CONGRUENCE: Cause = Cause::Engine("congruence");

impl Terms<'_> {
    /// Joins two different canonical classes, and returns the class that holds both.
    pub(super) fn union(&mut self, a: Id, b: Id) -> Id {
        let (root, other) = (a.min(b), a.max(b));
        if self.is_constant(root) && self.is_constant(other) {
            self.contradiction = Some((root, other));
            return root;
        }
        if self.rows.class(other).has_parent {
            self.first_absorbed = Some(self.first_absorbed.map_or(other, |first| first.min(other)));
        }
        // The older class may be one that was subsumed, and the younger the one that it leads to.
        let forwards = [root, other].map(|class| self.resolve_exactly(class));
        let outside = forwards.into_iter().find(|forward| ![root, other].contains(&forward.0));
        if self.has_user_rules {
            self.join_preferences(root, other);
        }
        self.store.union(root, other);
        self.rows.join(root, other);
        self.unions += 1;
        let row = self.rows.class_mut(root);
        (row.forward, row.forward_is_exact) = outside.map_or((NONE, false), |it| (it.0.0, it.1));
        self.has_stale |= outside.is_some();
        root
    }

    /// Restores congruence everywhere.
    pub fn rebuild(&mut self) {
        loop {
            self.canonicalize();
            if !self.has_user_rules || !self.propagate_edges() {
                return;
            }
        }
    }

    /// Gives every node its canonical children.
    pub fn canonicalize(&mut self) {
        while let Some(first) = self.first_absorbed.take() {
            let mut at = usize::from(first);
            while at < self.node_count() {
                let id = Id::from(at);
                let pending = self.first_absorbed;
                self.repair(id);
                // This scan has yet to reach the parents of a younger class.
                if pending.is_none() && self.first_absorbed >= Some(id) {
                    self.first_absorbed = None;
                }
                at += 1;
            }
        }
    }

    #[inline]
    fn repair(&mut self, id: Id) {
        let old = self.node(id);
        let new = old.map(|child| self.find(child));
        if new == old && !old.is_unordered() || !self.is_live(id) {
            return;
        }
        let twins = match self.in_order(new) {
            new if new == old => return,
            // Other packs of operands are other terms, which a proof must be able to tell apart.
            sorted if sorted != new => {
                self.store.forget(id);
                Some((id, self.insert(sorted, false)))
            }
            new => self.store.replace(id, new),
        };
        if let Some((duplicate, kept)) = twins {
            self.drop_duplicate(duplicate, kept);
        }
    }

    /// Joins the classes of two congruent nodes, and keeps only `kept`.
    fn drop_duplicate(&mut self, duplicate: Id, kept: Id) {
        let (a, b) = (self.find(duplicate), self.find(kept));
        let class = if a == b { a } else { self.union(a, b) };
        if a != b {
            self.record_congruence(StepKind::Equal, duplicate, kept);
        }
        if self.find(duplicate) != self.find(kept) {
            return;
        }
        let gone = self.rows.member(duplicate).clone();
        let member = self.rows.member_mut(kept);
        member.cost = member.cost.or(gone.cost);
        member.is_input |= gone.is_input;
        if self.rows.class(class).form == duplicate {
            self.rows.class_mut(class).form = kept;
        }
        self.rows.unlink(duplicate);
        self.dropped += 1;
    }

    /// Starts a sweep, in which [`Terms::refresh`] looks at each class once more.
    pub fn begin_sweep(&mut self) {
        self.sweep += 1;
    }

    /// The class that stands for `id`, built again wherever a class below it was forwarded.
    #[inline]
    pub fn refresh(&mut self, id: Id) -> Id {
        let class = self.resolve(id);
        if !self.has_stale || self.rows.class(class).fresh == self.sweep {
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
        let row = self.rows.class_mut(class);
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
                if std::mem::replace(&mut self.rows.class_mut(class).fresh, sweep) != sweep {
                    stack.push((class, true));
                    stack.extend(old.operands().iter().map(|&child| (child, false)));
                }
                continue;
            }
            let new = old.map(|child| self.resolve(child));
            if new == old.map(|child| self.find(child)) {
                if !new.operands().is_empty() {
                    self.rows.class_mut(class).anchor = self.anchor_of(new);
                }
                continue;
            }
            let was_input = self.is_input_form(self.form_id(class));
            let id = self.insert(new, was_input);
            let (class, target) = (self.resolve(class), self.resolve(id));
            if target != class {
                self.record_copy(self.form_id(class), id, target);
                self.forward(class, target, false);
                stack.push((target, false));
            } else if self.find(id) == class && !new.operands().contains(&class) {
                let anchor = self.anchor_of(new);
                let row = self.rows.class_mut(class);
                (row.form, row.anchor, row.fresh) = (id, anchor, sweep);
            }
        }
    }

    /// Builds every class again that has a subsumed one below it.
    pub fn refresh_all(&mut self) {
        if self.has_stale {
            self.begin_sweep();
            for id in (0..self.node_count()).map(Id::from) {
                if self.find(id) == id && self.is_live(id) {
                    self.refresh(id);
                }
            }
        }
    }

    /// Whether some child of a node has been subsumed.
    #[inline]
    pub fn is_stale(&self, id: Id) -> bool {
        self.has_stale
            && self.node(id).operands().iter().any(|&child| self.row(child).forward != NONE)
    }

    /// Restores congruence, then gives the simplifying rules and the analyses the nodes near a class
    /// that changed. Returns whether any class was joined or subsumed.
    pub fn rematch(&mut self) -> bool {
        if !self.has_room() || self.rows.changed.is_empty() && self.postponed.is_empty() {
            return false;
        }
        let before = (self.unions, self.trace.count);
        self.rebuild();

        let mut due = self.near_changes();
        due.extend(self.postponed.drain(..).map(usize::from));
        for id in due.ones().map(Id::from) {
            if !self.has_room() {
                break;
            }
            self.revisit(id);
        }
        (self.unions, self.trace.count) != before
    }

    fn revisit(&mut self, id: Id) {
        let (node, class) = (self.node(id), self.find(id));
        if !self.is_live(id) || self.is_effect(id) {
            return;
        }
        if self.is_stale(id) {
            // The representative form is left to the next sweep, which has the ranks in order.
            if self.form_id(class) != id {
                match self.add_exactly(node) {
                    (new, true) => self.equate(class, new, CONGRUENCE),
                    (new, false) => self.refine_indirectly(class, new, CONGRUENCE),
                };
            }
            return;
        }
        let facts =
            analysis::of_node(self, node.map(|child| self.find(child)), self.sort_of(class));
        self.learn(class, &facts);
        if self.has_user_rules {
            self.update_speculation(id);
        }
        if self.resolve(class) == self.find(class) {
            self.rewrite(id);
        }
    }
}
