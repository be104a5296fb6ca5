//! Picks a node for every class that can be computed, bottom up, by an estimate of its cost.
//!
//! A class settles once all its nodes are priced. Only when cycles leave no such class does the
//! cheapest candidate settle early, as in Dijkstra's algorithm, so most classes never see the heap.
//! A node is picked after its children have settled, so the picks have no cycle.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::graph::{ClassId, Graph, NodeId, Picks, Users};
use crate::ir::Table;

/// The price of a deep graph as a tree would be infinite, and then no number once it is shared.
const MOST_PRICE: f64 = 1e280;

/// How a derivation prices nodes.
pub(super) trait Estimate {
    /// The price of `node`, whose children have all settled. It is never negative.
    fn price(&mut self, node: NodeId) -> f64;
    /// Records that `class` has settled on `node`, at `price`.
    fn settle(&mut self, class: ClassId, node: NodeId, price: f64);
}

/// A node for every class that has an acyclic derivation.
pub(super) struct Derivation {
    pub picks: Picks,
    /// The derived classes, each after the children of its pick.
    pub order: Vec<ClassId>,
}

#[derive(Clone, Copy)]
struct Candidate {
    price: f64,
    /// Nodes still to be priced; zero once the class has settled.
    unpriced: u32,
}

struct Deriver<'a> {
    graph: &'a Graph,
    candidates: Table<ClassId, Candidate>,
    /// Classes whose candidate changed since the heap was last filled.
    changed: Vec<ClassId>,
    heap: BinaryHeap<Reverse<(u64, ClassId)>>,
    result: Derivation,
}

/// Derives all that can be derived. Of nodes at one price, the earliest wins.
pub(super) fn derive(graph: &Graph, users: &Users, estimate: &mut impl Estimate) -> Derivation {
    let mut deriver = Deriver {
        graph,
        candidates: graph.per_class(Candidate { price: f64::INFINITY, unpriced: 0 }),
        changed: Vec::new(),
        heap: BinaryHeap::new(),
        result: Derivation {
            picks: graph.per_class(NodeId::NONE),
            order: Vec::with_capacity(graph.class_count()),
        },
    };
    let mut waiting = graph.child_counts();
    for node in graph.nodes() {
        deriver.candidates[graph.class_of(node)].unpriced += 1;
    }
    for node in graph.nodes().filter(|&node| waiting[node] == 0) {
        deriver.offer(node, estimate);
    }
    let mut next = 0;
    while next < deriver.result.order.len() || deriver.settle_cheapest(estimate) {
        for &user in users.of(deriver.result.order[next]) {
            waiting[user] -= 1;
            if waiting[user] == 0 {
                deriver.offer(user, estimate);
            }
        }
        next += 1;
    }
    deriver.result
}

impl Deriver<'_> {
    #[inline]
    fn offer(&mut self, node: NodeId, estimate: &mut impl Estimate) {
        let class = self.graph.class_of(node);
        let (candidate, pick) = (&mut self.candidates[class], &mut self.result.picks[class]);
        if candidate.unpriced == 0 {
            return;
        }
        candidate.unpriced -= 1;
        let price = estimate.price(node).min(MOST_PRICE);
        if (price, node) < (candidate.price, *pick) {
            (candidate.price, *pick) = (price, node);
            if candidate.unpriced > 0 {
                self.changed.push(class);
            }
        }
        if candidate.unpriced == 0 {
            self.settle(class, estimate);
        }
    }

    #[inline]
    fn settle(&mut self, class: ClassId, estimate: &mut impl Estimate) {
        self.candidates[class].unpriced = 0;
        estimate.settle(class, self.result.picks[class], self.candidates[class].price);
        self.result.order.push(class);
    }

    fn settle_cheapest(&mut self, estimate: &mut impl Estimate) -> bool {
        for class in self.changed.drain(..) {
            let candidate = self.candidates[class];
            if candidate.unpriced > 0 {
                // The bits of floats that are not negative sort as the floats do.
                self.heap.push(Reverse((candidate.price.to_bits(), class)));
            }
        }
        while let Some(Reverse((_, class))) = self.heap.pop() {
            if self.candidates[class].unpriced > 0 {
                self.settle(class, estimate);
                return true;
            }
        }
        false
    }
}

/// Prices a node at its own cost plus a share of each child's price: "area flow".
pub(super) struct Flow<'a, Cost> {
    pub graph: &'a Graph,
    /// What a node itself costs.
    pub cost: Cost,
    /// Before a class settles, the part of its price that a user pays; afterwards, the amount.
    pub shares: Table<ClassId, f64>,
}

impl<Cost: Fn(NodeId) -> u64> Estimate for Flow<'_, Cost> {
    #[inline]
    fn price(&mut self, node: NodeId) -> f64 {
        let own = (self.cost)(node) as f64;
        self.graph.children(node).iter().fold(own, |sum, &child| sum + self.shares[child])
    }

    #[inline]
    fn settle(&mut self, class: ClassId, _: NodeId, price: f64) {
        self.shares[class] *= price;
    }
}

/// For each class, one over the number of classes and roots that could use it.
pub(super) fn optimistic_shares(graph: &Graph, users: &Users) -> Table<ClassId, f64> {
    let mut shares = graph.per_class(0.0);
    for &root in graph.roots() {
        shares[root] = 1.0;
    }
    let mut last_child = graph.per_class(u32::MAX);
    for class in graph.classes() {
        let mut count: f64 = shares[class];
        for &user in users.of(class) {
            let parent = graph.class_of(user);
            count += f64::from(u8::from(last_child[parent] != class.0));
            last_child[parent] = class.0;
        }
        shares[class] = 1.0 / count.max(1.0);
    }
    shares
}

/// Derives what the `is_allowed` nodes can compute, by whichever node is ready first.
pub(super) fn derivable(
    graph: &Graph,
    users: &Users,
    is_allowed: impl Fn(NodeId) -> bool,
) -> Derivation {
    let mut result = Derivation { picks: graph.per_class(NodeId::NONE), order: Vec::new() };
    let offer = |result: &mut Derivation, node| {
        let class = graph.class_of(node);
        if result.picks[class] == NodeId::NONE && is_allowed(node) {
            result.picks[class] = node;
            result.order.push(class);
        }
    };
    let mut waiting = graph.child_counts();
    graph.nodes().filter(|&node| waiting[node] == 0).for_each(|node| offer(&mut result, node));
    let mut next = 0;
    while let Some(&class) = result.order.get(next) {
        for &user in users.of(class) {
            waiting[user] -= 1;
            if waiting[user] == 0 {
                offer(&mut result, user);
            }
        }
        next += 1;
    }
    result
}
