//! One-way edges between e-classes, and how users' rules see through them.
//!
//! A class that a user's rule names is never subsumed, so the nodes above it stay too. Copying them
//! for every edge below would give exponentially many, so each class *prefers* at most one of its
//! refinements, and a node is copied once, over the classes that its children prefer.
//!
//! The result of an op that is pure but not speculatable is a leaf, which ties terms to the op's place.
//! Its *unpinned* class is the op itself. Rules explore the unpinned copies of terms and nothing else
//! above such a leaf, so they find the same equalities as if the op could move.

use std::cell::Cell;

use smallvec::{SmallVec, smallvec};

use super::rows::{Edge, NONE};
use super::{Cause, Id, Node, StepKind, Terms};
use crate::algebra::components::{UNREACHED, components};

const MUTUAL: Cause = Cause::Engine("refine-each-other");

/// How many classes one search along edges may find.
const MOST_REFINEMENTS: usize = 256;

/// How far below a node the classes that it is copied over are brought up to date first.
const MOST_SETTLED: usize = 64;

/// How many edges of a child are tried in the search for a congruent node.
const MOST_LOOKUPS: usize = 8;

struct Row {
    /// A class that refines this one, or [`NONE`]. These form a forest.
    preferred: Cell<u32>,
    unpinned: u32,
    /// The number of ops in the smallest tree of the class.
    size: u32,
    /// The last pass in which its representative form was copied, if it had to be.
    settled_in: u32,
}

/// What is kept for each class if there are users' rules.
#[derive(Default)]
pub(super) struct Preferences {
    rows: Vec<Row>,
    is_in_use: bool,
    /// [`Terms::progress`] when edges were last propagated.
    propagated_at: usize,
    /// How often they were.
    pass: u32,
    /// Some search along edges has been cut short.
    is_cut_short: Cell<bool>,
    work: Cell<u32>,
}

impl Terms<'_> {
    /// The classes that a one-way edge leads to from `class`.
    #[inline]
    pub fn refinements(&self, class: Id) -> impl Iterator<Item = Id> + '_ {
        let edges = &self.rows.edges;
        let first = edges.get(self.row(class).edges as usize);
        std::iter::successors(first, |edge| edges.get(edge.next as usize)).map(|edge| edge.target)
    }

    /// Whether a one-way edge leaves a class.
    #[inline]
    pub fn has_refinements(&self, class: Id) -> bool {
        !self.rows.edges.is_empty() && self.row(class).edges != NONE
    }

    /// `class` and all that one-way edges lead to from it, the nearest first.
    pub fn reachable(&self, class: Id) -> SmallVec<[Id; 8]> {
        let mut found: SmallVec<[Id; 8]> = smallvec![self.find(class)];
        let mut at = 0;
        while let Some(&next) = found.get(at) {
            for target in self.refinements(next).map(|target| self.resolve(target)) {
                if found.len() == MOST_REFINEMENTS {
                    self.preferences.is_cut_short.set(true);
                    return found;
                }
                let work = &self.preferences.work;
                work.set(work.get().saturating_add(1 + found.len() as u32 / 64));
                if !found.contains(&target) {
                    found.push(target);
                }
            }
            at += 1;
        }
        found
    }

    /// About how many visits of nodes the searches along edges since the last call are worth.
    #[inline]
    pub fn take_edge_work(&self) -> u32 {
        self.preferences.work.take()
    }
    /// Whether a search along edges has ever been cut short.
    pub fn has_too_many_refinements(&self) -> bool {
        self.preferences.is_cut_short.get()
    }

    /// The nearest class that refines both, or is one of them and refines the other.
    pub fn common_refinement(&self, a: Id, b: Id) -> Option<Id> {
        if !self.has_refinements(a) && !self.has_refinements(b) {
            return (self.find(a) == self.find(b)).then(|| self.find(a));
        }
        let others = self.reachable(b);
        self.reachable(a).into_iter().find(|class| others.contains(class))
    }

    /// Whether the graph has any edge or unpinned class, and so extraction a choice of classes.
    pub fn has_alternatives(&self) -> bool {
        !self.rows.edges.is_empty() || self.preferences.is_in_use
    }

    pub(super) fn classes_with_edges(&self) -> impl Iterator<Item = Id> + '_ {
        (0..self.node_count()).map(Id::from).filter(|&id| {
            let row = self.rows.class(id);
            row.edges != NONE && row.forward == NONE && self.find(id) == id
        })
    }

    /// Adds an edge between two canonical classes. Returns whether it is new.
    pub(super) fn link(&mut self, source: Id, target: Id) -> bool {
        if self.refinements(source).any(|known| self.resolve(known) == target) {
            return false;
        }
        let tags = self.row(target).tags;
        let at = self.rows.edges.len() as u32;
        let row = self.rows.class_mut(source);
        let next = std::mem::replace(&mut row.edges, at);
        row.tags = [row.tags[0] | tags[0], row.tags[1] | tags[1]];
        self.rows.edges.push(Edge { target, next });
        self.rows.touch(source);
        true
    }

    fn preference(&self, class: Id) -> &Row {
        &self.preferences.rows[usize::from(self.find(class))]
    }

    fn preference_mut(&mut self, class: Id) -> &mut Row {
        let class = self.find(class);
        &mut self.preferences.rows[usize::from(class)]
    }

    fn tree_size(&self, node: Node) -> u32 {
        let own = u32::from(!node.operands().is_empty());
        node.operands()
            .iter()
            .fold(own, |sum, &child| sum.saturating_add(self.preference(child).size))
    }

    pub(super) fn add_preference_row(&mut self, node: Node) {
        let size = self.tree_size(node);
        self.preferences.rows.push(Row {
            preferred: Cell::new(NONE),
            unpinned: NONE,
            size,
            settled_in: 0,
        });
    }

    #[inline]
    pub(super) fn has_preferences(&self) -> bool {
        self.preferences.is_in_use
    }

    /// The refinement of `class` that nodes are copied over; the class itself if it has none.
    #[inline]
    pub fn preferred(&self, class: Id) -> Id {
        let start = self.resolve(class);
        if !self.has_preferences() {
            return start;
        }
        let mut class = start;
        // A subsumption can close a circle, of which any class serves.
        for _ in 0..MOST_REFINEMENTS {
            let next = self.preference(class).preferred.get();
            if next == NONE || self.resolve(Id(next)) == class {
                break;
            }
            class = self.resolve(Id(next));
        }
        if class != start {
            self.preference(start).preferred.set(class.0);
        }
        class
    }

    /// The class that computes what `class` does, with ops in the place of their pinned results.
    #[inline]
    pub fn unpinned(&self, class: Id) -> Id {
        let mut class = self.resolve(class);
        for _ in 0..if self.has_preferences() { MOST_REFINEMENTS } else { 0 } {
            match self.preference(class).unpinned {
                next if next == NONE || self.resolve(Id(next)) == class => break,
                next => class = self.resolve(Id(next)),
            }
        }
        class
    }

    /// Records that `op` is the op without effects whose result is `leaf`.
    pub fn unpin(&mut self, leaf: Id, op: Id) {
        let op = self.unpinned(op);
        if self.unpinned(leaf) != op {
            self.preferences.is_in_use = true;
            self.preference_mut(leaf).unpinned = op.0;
            self.rows.touch(self.find(leaf));
        }
    }

    /// Whether the unpinned copy of a node stands for it before the rules.
    #[inline]
    pub fn is_above_pinned(&self, id: Id) -> bool {
        let is_pinned = |&child: &Id| self.preference(child).unpinned != NONE;
        self.has_preferences() && self.node(id).operands().iter().any(is_pinned)
    }

    /// Whether the class of a node, or a child, prefers a smaller class. Rules come to it last.
    #[inline]
    pub fn is_superseded(&self, id: Id) -> bool {
        let prefers_smaller =
            |&class: &Id| self.preference(self.preferred(class)).size < self.preference(class).size;
        self.has_preferences() && self.node(id).operands().iter().chain([&id]).any(prefers_smaller)
    }

    /// Makes `source` prefer its refinement `target`, if that is smaller than what it prefers now,
    /// or if it prefers nothing yet and the step `is_direct`.
    pub(super) fn prefer(&mut self, source: Id, target: Id, is_direct: bool) {
        let (old, new) = (self.preferred(source), self.preferred(target));
        let is_better = self.preference(new).size < self.preference(old).size
            || self.is_constant(new) && !self.is_constant(old)
            || is_direct && old == self.find(source);
        if new != old && is_better {
            self.preferences.is_in_use = true;
            self.preference(source).preferred.set(new.0);
        }
    }

    /// Is called before two canonical classes are joined.
    pub(super) fn join_preferences(&mut self, root: Id, other: Id) {
        let Row { size, unpinned, .. } = *self.preference(other);
        let ends = [root, other].map(|class| self.preferred(class));
        let outside = ends.into_iter().filter(|end| ![root, other].contains(end));
        let preferred = outside.min_by_key(|&end| self.preference(end).size);
        let row = self.preference_mut(root);
        row.preferred.set(preferred.map_or(NONE, |class| class.0));
        (row.size, row.unpinned) = (row.size.min(size), row.unpinned.min(unpinned));
    }

    /// Copies a node over the classes that its children are unpinned to, or else prefer.
    pub(super) fn follow_preferences(&mut self, id: Id) {
        self.follow_within(id, MOST_SETTLED);
    }

    /// A preferred class is often younger than the nodes that are copied over it. If it came to prefer a
    /// copy of its own only afterwards, all above would be copied again for each such class on the way.
    fn settle(&mut self, class: Id, depth: usize) {
        let (target, pass) = (self.preferred(class), self.preferences.pass);
        if depth > 0 && self.preference(target).settled_in != pass {
            self.follow_within(self.form_id(target), depth - 1);
        }
    }

    fn follow_within(&mut self, id: Id, depth: usize) {
        if self.form_id(id) == id {
            self.preference_mut(id).settled_in = self.preferences.pass;
        }
        if !self.is_live(id) || self.is_effect(id) || self.is_stale(id) || !self.has_room() {
            return;
        }
        let node = self.node(id).map(|child| self.find(child));
        if self.is_above_pinned(id) {
            if self.preference(id).unpinned == NONE || self.form_id(id) == id {
                let copy = self.insert(node.map(|child| self.unpinned(child)), false);
                self.unpin(id, copy);
            }
            return;
        }
        node.operands().iter().for_each(|&child| self.settle(child, depth));
        let node = node.map(|child| self.find(child));
        let preferred = node.map(|child| self.preferred(child));
        if preferred != node {
            let copy = self.insert(preferred, false);
            self.link_copy(id, copy, self.form_id(id) == id);
        }
    }

    fn link_copy(&mut self, id: Id, copy: Id, is_direct: bool) {
        let (source, target) = (self.find(id), self.resolve(copy));
        if source != target && !self.is_constant(source) && self.is_live(id) {
            if self.link(source, target) {
                self.record_copy(id, copy, target);
            }
            self.prefer(source, target, is_direct);
        }
    }

    /// Adds an edge from a node to each one that differs by one edge below.
    fn link_congruent(&mut self, id: Id) {
        let node = self.node(id);
        for (position, &child) in node.operands().iter().enumerate() {
            let targets = self.refinements(child).take(MOST_LOOKUPS).map(|to| self.resolve(to));
            let copies: SmallVec<[Id; MOST_LOOKUPS]> =
                targets.filter_map(|to| self.lookup_node(node.with_child(position, to))).collect();
            copies.into_iter().for_each(|copy| self.link_copy(id, copy, false));
        }
    }

    /// Carries edges upwards, and joins the classes that refine each other. Returns whether nodes
    /// have to be canonicalized again.
    pub(super) fn propagate_edges(&mut self) -> bool {
        if !self.has_alternatives() || self.preferences.propagated_at == self.progress() {
            return false;
        }
        self.join_cycles();
        self.canonicalize();
        self.preferences.pass += 1;
        for id in (0..self.node_count()).map(Id::from) {
            if !self.is_live(id) || self.is_effect(id) || self.is_stale(id) {
                continue;
            }
            let size = self.tree_size(self.node(id));
            let row = self.preference_mut(id);
            row.size = row.size.min(size);
            self.follow_preferences(id);
            if !self.is_above_pinned(id) {
                self.link_congruent(id);
            }
        }
        self.preferences.propagated_at = self.progress();
        self.first_absorbed.is_some()
    }

    /// Joins the classes on each cycle of edges, and drops the edges that then say nothing.
    fn join_cycles(&mut self) {
        let sources: Vec<Id> = self.classes_with_edges().collect();
        // The edge from a leaf only shows the op that gives it.
        let successors = |class: Id| {
            let is_leaf = self.is_leaf(class);
            self.refinements(class).filter(move |_| !is_leaf).map(|to| self.resolve(to))
        };
        let numbers = components(self.node_count(), sources.iter().copied(), successors);
        let mut firsts = ahash::AHashMap::new();
        for &class in sources.iter().filter(|&&class| numbers[class] != UNREACHED) {
            let first = *firsts.entry(numbers[class]).or_insert(class);
            let (a, b) = (self.find(first), self.find(class));
            if a != b {
                self.record(StepKind::Equal, a, b, MUTUAL);
                self.union(a, b);
            }
        }
        let mut edges = Vec::with_capacity(self.rows.edges.len());
        let mut heads = Vec::with_capacity(sources.len());
        for class in
            (0..self.node_count()).map(Id::from).filter(|&id| self.rows.class(id).edges != NONE)
        {
            let mut targets: SmallVec<[Id; 8]> = SmallVec::new();
            if self.find(class) == class {
                targets.extend(self.refinements(class).map(|to| self.resolve(to)));
            }
            targets.retain(|target| *target != class);
            targets.sort_unstable_by(|a, b| b.cmp(a));
            targets.dedup();
            let head = targets.into_iter().fold(NONE, |next, target| {
                edges.push(Edge { target, next });
                edges.len() as u32 - 1
            });
            heads.push((class, head));
        }
        heads.into_iter().for_each(|(class, head)| self.rows.class_mut(class).edges = head);
        self.rows.edges = edges;
    }
}
