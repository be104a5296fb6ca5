//! Bounds the optimum from below with planning's landmark cuts (LM-cut).
//!
//! A cut is a set of nodes of which every choice has at least one. Each cut takes its weight out of
//! the costs of its nodes, so the weights add up to a lower bound, however few cuts are found.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::budget::Meter;
use super::graph::{ClassId, Graph, NodeId, Users};
use crate::ir::Table;

/// Weighted cuts, and what they leave of each node's cost.
pub(super) struct Cuts {
    pub cuts: Vec<(u64, Vec<NodeId>)>,
    pub residues: Table<NodeId, u64>,
    pub bound: u128,
}

struct Cutter<'a> {
    graph: &'a Graph,
    users: &'a Users,
    leaves: Vec<NodeId>,
    residues: Table<NodeId, u64>,
    /// For each class, the least cost of the dearest path in a derivation of it.
    heights: Table<ClassId, u128>,
    /// For each node, its highest child.
    supports: Table<NodeId, Option<ClassId>>,
    heap: BinaryHeap<Reverse<(u128, ClassId)>>,
}

/// Finds cuts until none is left, the bound reaches `target`, or `steps` are spent.
pub(super) fn cuts(graph: &Graph, users: &Users, target: u128, steps: u64, meter: &Meter) -> Cuts {
    let mut cutter = Cutter::new(graph, users);
    let (mut cuts, mut bound) = (Vec::new(), 0);
    let end = meter.used().saturating_add(steps);
    while bound < target && meter.used() < end && meter.spend(graph.size()) {
        let Some(cut) = cutter.next_cut() else { break };
        let Some(weight) = cut.iter().map(|&node| cutter.residues[node]).min() else { break };
        for &node in &cut {
            cutter.residues[node] -= weight;
            cutter.relax(node);
        }
        cutter.propagate();
        bound += u128::from(weight);
        cuts.push((weight, cut));
    }
    Cuts { cuts, residues: cutter.residues, bound }
}

impl<'a> Cutter<'a> {
    fn new(graph: &'a Graph, users: &'a Users) -> Self {
        let mut cutter = Self {
            graph,
            users,
            leaves: graph.nodes().filter(|&node| graph.children(node).is_empty()).collect(),
            residues: graph.per_node(0),
            heights: graph.per_class(u128::MAX),
            supports: graph.per_node(None),
            heap: BinaryHeap::new(),
        };
        for node in graph.nodes() {
            cutter.residues[node] = graph.cost(node);
            cutter.relax(node);
        }
        cutter.propagate();
        cutter
    }

    /// Finds `node`'s highest child again, and lowers its class if it can.
    fn relax(&mut self, node: NodeId) {
        let children = self.graph.children(node).iter().copied();
        let support = children.max_by_key(|&child| self.heights[child]);
        self.supports[node] = support;
        let below = support.map_or(0, |child| self.heights[child]);
        let height = below.saturating_add(self.residues[node].into());
        let class = self.graph.class_of(node);
        if height < self.heights[class] {
            self.heights[class] = height;
            self.heap.push(Reverse((height, class)));
        }
    }

    fn propagate(&mut self) {
        while let Some(Reverse((height, class))) = self.heap.pop() {
            if height == self.heights[class] {
                for &user in self.users.of(class) {
                    if self.supports[user] == Some(class) {
                        self.relax(user);
                    }
                }
            }
        }
    }

    /// The nodes by which paths of supports first enter the zone from which the highest root is free.
    fn next_cut(&self) -> Option<Vec<NodeId>> {
        let graph = self.graph;
        let root = graph.roots().iter().copied().max_by_key(|&root| self.heights[root])?;
        if self.heights[root] == 0 {
            return None;
        }
        let (mut in_zone, mut pending) = (graph.per_class(false), vec![root]);
        in_zone[root] = true;
        while let Some(class) = pending.pop() {
            let free = graph.nodes_of(class).filter(|&node| self.residues[node] == 0);
            for support in free.filter_map(|node| self.supports[node]) {
                if !std::mem::replace(&mut in_zone[support], true) {
                    pending.push(support);
                }
            }
        }
        let (mut is_reached, mut cut) = (graph.per_class(false), Vec::new());
        let mut ready = self.leaves.clone();
        while let Some(node) = ready.pop() {
            let class = graph.class_of(node);
            if in_zone[class] {
                cut.push(node);
            } else if !std::mem::replace(&mut is_reached[class], true) {
                let users = self.users.of(class).iter();
                ready.extend(users.filter(|&&user| self.supports[user] == Some(class)));
            }
        }
        Some(cut)
    }
}
