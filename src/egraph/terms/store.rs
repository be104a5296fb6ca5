//! The e-nodes of one graph: a union-find over their ids, and a hash-cons of their canonical forms.
//!
//! A node's id is also the id of the e-class that it started, and the oldest id of a class is its
//! canonical one. So a node is always younger than the classes of its children, and one scan in the
//! order of the ids visits children first. That scan takes the place of lists of parents.

use std::cell::Cell;

use hashbrown::HashTable;

use super::{Kind, Node};
use crate::ir::entity;

entity! {
    /// An e-node, or the e-class that holds it.
    pub struct Id
}

impl From<usize> for Id {
    #[inline]
    fn from(index: usize) -> Self {
        Self(index as u32)
    }
}

impl From<Id> for usize {
    #[inline]
    fn from(id: Id) -> Self {
        id.0 as usize
    }
}

impl std::fmt::Display for Id {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Default)]
pub(super) struct Store {
    nodes: Vec<Node>,
    /// An older id of the same class, or the id itself.
    leaders: Vec<Cell<Id>>,
    /// Every node but the leaves, which are all different.
    index: HashTable<(Node, Id)>,
}

fn hash_entry(entry: &(Node, Id)) -> u64 {
    entry.0.hash_word()
}

impl Store {
    pub fn reserve(&mut self, nodes: usize) {
        self.nodes.reserve(nodes);
        self.leaders.reserve(nodes);
        self.index.reserve(nodes / 2, hash_entry);
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub fn node(&self, id: Id) -> Node {
        self.nodes[usize::from(id)]
    }

    #[inline]
    pub fn find(&self, id: Id) -> Id {
        let leader = self.leaders[usize::from(id)].get();
        if leader == id || self.leaders[usize::from(leader)].get() == leader {
            return leader;
        }
        self.find_far(id)
    }

    #[inline(never)]
    fn find_far(&self, mut id: Id) -> Id {
        loop {
            let slot = &self.leaders[usize::from(id)];
            let above = self.leaders[usize::from(slot.get())].get();
            if above == slot.get() {
                return above;
            }
            slot.set(above);
            id = above;
        }
    }

    /// Joins two canonical classes, of which `root` is the older.
    pub fn union(&mut self, root: Id, other: Id) {
        self.leaders[usize::from(other)].set(root);
    }

    /// The id of a node whose children are canonical.
    #[inline]
    pub fn lookup(&self, node: Node) -> Option<Id> {
        self.index.find(node.hash_word(), |entry| entry.0 == node).map(|entry| entry.1)
    }

    /// The id of a node whose children are canonical, and whether it is new.
    #[inline]
    pub fn add(&mut self, node: Node) -> (Id, bool) {
        let id = Id::from(self.nodes.len());
        if node.kind() != Kind::Leaf
            && let Some(known) = self.file(node, id)
        {
            return (known, false);
        }
        self.nodes.push(node);
        self.leaders.push(Cell::new(id));
        (id, true)
    }

    /// Gives the node `id` other children. If another node has that form, returns the two, the younger
    /// first, which is no longer found by its form.
    pub fn replace(&mut self, id: Id, node: Node) -> Option<(Id, Id)> {
        self.forget(id);
        self.nodes[usize::from(id)] = node;
        let twin = self.file(node, id)?;
        if id < twin {
            self.forget(twin);
            self.file(node, id);
        }
        Some((id.max(twin), id.min(twin)))
    }

    /// Takes a node out of the hash-cons.
    pub fn forget(&mut self, id: Id) {
        let hash = self.node(id).hash_word();
        if let Ok(entry) = self.index.find_entry(hash, |entry| entry.1 == id) {
            entry.remove();
        }
    }

    #[inline]
    fn file(&mut self, node: Node, id: Id) -> Option<Id> {
        let hash = node.hash_word();
        let known = self.index.find(hash, |entry| entry.0 == node).map(|entry| entry.1);
        if known.is_none() {
            self.index.insert_unique(hash, (node, id), hash_entry);
        }
        known
    }
}
