//! Finds the nodes at which rules may match in a new way, so that no match is looked for twice.

use fixedbitset::FixedBitSet;

use super::rows::NONE;
use super::{Id, Kind, Node, Terms};

/// Each node and its class, as the exploring rules last saw them.
#[derive(Default)]
pub struct Snapshot(Vec<(Node, Id)>);

/// What has happened since a [`Snapshot`].
pub struct Changes {
    /// The nodes that are new, have other children, are in another class, or have a child that has
    /// learned something. A match without any of them was there before.
    pub nodes: FixedBitSet,
    /// The nodes from which a pattern could reach one of those.
    pub roots: FixedBitSet,
    /// The nodes that [are superseded](Terms::is_superseded), changed or not.
    pub superseded: FixedBitSet,
}

impl Terms<'_> {
    /// The nodes from which a simplifying rule could reach a class that has changed.
    pub(super) fn near_changes(&mut self) -> FixedBitSet {
        let mut classes = FixedBitSet::with_capacity(self.node_count());
        let mut nodes = classes.clone();
        let changed = std::mem::take(&mut self.rows.changed);
        classes.extend(changed.into_iter().map(|class| usize::from(self.find(class))));
        for _ in 0..self.setting.rewriter.reach() {
            classes = self.add_parents(&classes, &mut nodes);
        }
        nodes
    }

    /// Adds the parents of `classes` to `nodes`, and returns the classes of those that are new there.
    fn add_parents(&self, classes: &FixedBitSet, nodes: &mut FixedBitSet) -> FixedBitSet {
        let mut above = FixedBitSet::with_capacity(nodes.len());
        for at in classes.minimum().unwrap_or(nodes.len())..nodes.len() {
            let (id, node) = (Id::from(at), self.node(Id::from(at)));
            let is_among = |child: &&Id| classes.contains(self.find(**child).into());
            // What is above a subsumed class is built again, and matched then.
            if let Some(&child) = node.operands().iter().find(is_among)
                && !nodes.put(at)
                && self.row(child).forward == NONE
            {
                above.insert(self.find(id).into());
            }
        }
        above
    }

    /// What has changed since `snapshot`, for patterns that look `reach` levels deep. It brings the
    /// snapshot up to date. Congruence must hold.
    pub fn changes_since(&mut self, snapshot: &mut Snapshot, reach: usize) -> Changes {
        let count = self.node_count();
        let mut nodes = FixedBitSet::with_capacity(count);
        let (mut holders, mut touched) = (nodes.clone(), nodes.clone());
        let is_first = snapshot.0.is_empty();
        for (at, id) in (0..count).map(|at| (at, Id::from(at))) {
            let now = (self.node(id), self.find(id));
            if now.1 == id && std::mem::take(&mut self.rows.class_mut(id).is_touched) {
                touched.insert(at);
            }
            match snapshot.0.get_mut(at) {
                Some(seen) if *seen == now => continue,
                Some(seen) => *seen = now,
                None => snapshot.0.push(now),
            }
            if self.is_live(id) {
                nodes.insert(at);
                holders.insert(now.1.into());
                // The search reads a pack as part of the node above it.
                touched.set(now.1.into(), now.0.kind() == Kind::Pack || touched[now.1.into()]);
            }
        }
        let mut superseded = FixedBitSet::with_capacity(count);
        if self.has_preferences() {
            let is_superseded =
                |&at: &usize| self.is_live(at.into()) && self.is_superseded(at.into());
            superseded.extend((0..count).filter(is_superseded));
        }
        if is_first {
            return Changes { roots: nodes.clone(), nodes, superseded };
        }
        // Two classes may have come to share a refinement, through a change far down their edges.
        let mut changed = &holders | &touched;
        touched.union_with(&self.add_sources_of_edges(&mut changed));
        holders.union_with(&self.add_parents(&touched, &mut nodes));
        let mut roots = nodes.clone();
        // An op with several results takes two levels of nodes, and one with many operands takes more.
        for _ in 1..self.opaque.levels() * reach {
            if holders.is_clear() {
                break;
            }
            self.add_sources_of_edges(&mut holders);
            holders = self.add_parents(&holders, &mut roots);
        }
        Changes { nodes, roots, superseded }
    }

    /// Adds to `classes` those from which one-way edges lead to one of them, and returns all such.
    fn add_sources_of_edges(&self, classes: &mut FixedBitSet) -> FixedBitSet {
        let mut sources = FixedBitSet::with_capacity(classes.len());
        if self.rows.edges.is_empty() || classes.is_clear() {
            return sources;
        }
        let reversed =
            |source: Id| self.refinements(source).map(move |to| (self.resolve(to), source));
        let mut edges: Vec<(Id, Id)> = self.classes_with_edges().flat_map(reversed).collect();
        edges.sort_unstable();
        let mut open: Vec<Id> = classes.ones().map(Id::from).collect();
        while let Some(target) = open.pop() {
            let start = edges.partition_point(|edge| edge.0 < target);
            for &(_, source) in edges[start..].iter().take_while(|edge| edge.0 == target) {
                sources.insert(source.into());
                open.extend((!classes.put(source.into())).then_some(source));
            }
        }
        sources
    }
}
