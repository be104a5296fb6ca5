//! What the graph keeps for each node and each class, in dense tables beside egg's.
//!
//! A node's id is also the id of the class that it started, so one index serves both tables.

use egg::{Analysis, DidMerge, EGraph, Id};

use super::{Node, Sort};
use crate::egraph::analysis::Facts;

pub(super) const NONE: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub(super) struct Member {
    /// The next node of the same class; they form a ring.
    pub next: Id,
    /// The cost of the op, or `None` if the node may not be emitted just anywhere.
    pub cost: Option<u32>,
    /// An op of the input has this form.
    pub is_input: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Class {
    pub sort: Sort,
    /// The oldest form that floats, else the oldest. Following these never leads in a circle.
    pub form: Id,
    /// The leaf of `form` that is defined last.
    pub anchor: u32,
    /// For a leaf: its place in an order of the leaves that agrees with dominance.
    pub rank: u32,
    pub height: u32,
    /// The class that has taken this one's place.
    pub forward: u32,
    /// The first of the one-way edges from this class.
    pub edges: u32,
    /// The last sweep in which `form` was found to have no forwarded class below it.
    pub fresh: u32,
    pub tags: [u64; 2],
    /// For a leaf: how many loops its definition is in.
    pub loop_depth: u8,
    pub forward_is_exact: bool,
    /// Some form is safe to compute wherever the leaves are defined.
    pub floats: bool,
    pub has_parent: bool,
    pub is_input: bool,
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
    /// The classes that have changed since their parents were last matched.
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

    pub fn touch(&mut self, id: Id) {
        if self.class(id).has_parent {
            self.changed.push(id);
        }
    }

    fn join(&mut self, root: Id, other: Id) {
        let (a, b) = (usize::from(root), usize::from(other));
        let after_root = self.members[a].next;
        self.members[a].next = std::mem::replace(&mut self.members[b].next, after_root);

        let gone = self.classes[b].clone();
        let kept = &mut self.classes[a];
        if (!gone.floats, gone.form) < (!kept.floats, kept.form) {
            (kept.form, kept.anchor, kept.fresh) = (gone.form, gone.anchor, gone.fresh);
            kept.floats = gone.floats;
        }
        if kept.forward == NONE {
            (kept.forward, kept.forward_is_exact) = (gone.forward, gone.forward_is_exact);
        }
        kept.height = kept.height.min(gone.height);
        kept.tags = [kept.tags[0] | gone.tags[0], kept.tags[1] | gone.tags[1]];
        kept.has_parent |= gone.has_parent;
        kept.is_input |= gone.is_input;
        kept.facts.join(&gone.facts);
        let mut edge = gone.edges;
        while let Some(moved) = self.edges.get_mut(edge as usize) {
            let next = std::mem::replace(&mut moved.next, kept.edges);
            kept.edges = std::mem::replace(&mut edge, next);
        }
        self.touch(root);
    }
}

/// egg's only task here is to report each union; a class's data is its own id.
impl Analysis<Node> for Rows {
    type Data = Id;

    fn make(_: &mut EGraph<Node, Self>, _: &Node, id: Id) -> Id {
        id
    }

    fn merge(&mut self, root: &mut Id, other: Id) -> DidMerge {
        self.join(*root, other);
        DidMerge(false, false)
    }
}
