//! What the graph keeps for each e-node and each e-class, in dense tables.
//!
//! A node's id is also the id of the class that it started, so one index serves both tables.

use super::{Id, Sort};
use crate::egraph::analysis::Facts;

pub(super) const NONE: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub(super) struct Member {
    /// The nodes of a class form a ring.
    pub next: Id,
    pub previous: Id,
    /// The cost of the op, or `None` if the node may not be emitted just anywhere.
    pub cost: Option<u32>,
    /// An op of the input has this form.
    pub is_input: bool,
    /// It only shows rules an op with effects, which is in the skeleton.
    pub is_effect: bool,
    /// It turned out to be congruent to another node, and has left its ring.
    pub is_dropped: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Class {
    pub sort: Sort,
    /// A leaf or a constant, else the oldest form that is speculatable, else the oldest. Following
    /// these never leads in a circle.
    pub form: Id,
    /// The class that has subsumed this one.
    pub forward: u32,
    /// The first of the one-way edges from this class.
    pub edges: u32,
    pub tags: [u64; 2],
    /// The leaf of `form` that is defined last.
    pub anchor: u32,
    /// For a leaf: its place in an order of the leaves that agrees with dominance.
    pub rank: u32,
    pub height: u32,
    /// The last sweep in which `form` was found to have no subsumed class below it.
    pub fresh: u32,
    /// For a leaf: how many loops its definition is in.
    pub loop_depth: u8,
    pub forward_is_exact: bool,
    /// Some form is safe to compute wherever the leaves are defined.
    pub floats: bool,
    /// `form` is a leaf or a constant.
    pub is_bare: bool,
    pub has_parent: bool,
    pub is_input: bool,
    /// A user's rule names one of its forms, so no rule subsumes it.
    pub is_watched: bool,
    /// It has learned something besides new nodes since the exploring rules last looked.
    pub is_touched: bool,
    pub facts: Facts,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub target: Id,
    pub next: u32,
}

#[derive(Default)]
pub(super) struct Rows {
    pub members: Vec<Member>,
    pub classes: Vec<Class>,
    pub edges: Vec<Edge>,
    /// The classes that have changed since the simplifying rules last matched their parents.
    pub changed: Vec<Id>,
}

impl Rows {
    #[inline]
    pub fn class(&self, id: Id) -> &Class {
        &self.classes[usize::from(id)]
    }

    #[inline]
    pub fn class_mut(&mut self, id: Id) -> &mut Class {
        &mut self.classes[usize::from(id)]
    }

    #[inline]
    pub fn member(&self, id: Id) -> &Member {
        &self.members[usize::from(id)]
    }

    #[inline]
    pub fn member_mut(&mut self, id: Id) -> &mut Member {
        &mut self.members[usize::from(id)]
    }

    /// Notes that the rules may now match otherwise above a class.
    pub fn touch(&mut self, id: Id) {
        self.class_mut(id).is_touched = true;
        self.note_change(id);
    }

    fn note_change(&mut self, id: Id) {
        if self.class(id).has_parent && self.changed.last() != Some(&id) {
            self.changed.push(id);
        }
    }

    fn chain(&mut self, first: Id, second: Id) {
        self.member_mut(first).next = second;
        self.member_mut(second).previous = first;
    }

    /// Takes a node out of its ring, which holds another.
    pub fn unlink(&mut self, id: Id) {
        let Member { previous, next, .. } = *self.member(id);
        self.chain(previous, next);
        self.member_mut(id).is_dropped = true;
    }

    /// Moves all that the class `other` has to `root`.
    pub fn join(&mut self, root: Id, other: Id) {
        let gone = self.class(other).clone();
        let first = self.class(root).form;
        let (last, last_gone) = (self.member(first).previous, self.member(gone.form).previous);
        self.chain(last, gone.form);
        self.chain(last_gone, first);

        let kept = &mut self.classes[usize::from(root)];
        let precedence = |class: &Class| (!class.is_bare, !class.floats, class.form);
        let mut is_news = kept.facts.join(&gone.facts) || gone.is_touched || gone.edges != NONE;
        if precedence(&gone) < precedence(kept) {
            is_news |= gone.is_bare || !kept.floats;
            (kept.form, kept.anchor, kept.fresh) = (gone.form, gone.anchor, gone.fresh);
            (kept.floats, kept.is_bare) = (gone.floats, gone.is_bare);
        }
        if kept.forward == NONE {
            (kept.forward, kept.forward_is_exact) = (gone.forward, gone.forward_is_exact);
        }
        kept.height = kept.height.min(gone.height);
        kept.tags = [kept.tags[0] | gone.tags[0], kept.tags[1] | gone.tags[1]];
        kept.has_parent |= gone.has_parent;
        kept.is_input |= gone.is_input;
        kept.is_watched |= gone.is_watched;
        kept.is_touched |= is_news;
        let mut edge = gone.edges;
        while let Some(moved) = self.edges.get_mut(edge as usize) {
            let next = std::mem::replace(&mut moved.next, kept.edges);
            kept.edges = std::mem::replace(&mut edge, next);
        }
        self.note_change(root);
    }
}
