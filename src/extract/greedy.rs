//! A good choice without a proof: several bottom-up passes, then local search.

use super::choice::Choice;
use super::derive::{Estimate, Flow, derive, optimistic_shares};
use super::graph::{ClassId, Graph, NodeId, Users};
use super::quick::{quick_with, recovered};
use super::random::Random;
use super::reduce::Reduced;
use crate::ir::Table;

/// Rounds of local search.
pub(super) const ROUNDS: usize = 12;
/// A sub-DAG of more classes than this is priced as one lump, which keeps the pass linear.
const LARGEST_SUB_DAG: usize = 400;

/// A choice that is usually within a percent of the optimum, in about a microsecond a node.
///
/// It is never dearer than [`quick`](super::quick), and `None` if a root has no acyclic derivation.
pub fn greedy(graph: &Graph) -> Option<Choice> {
    let users = Users::new(graph);
    let first = quick_with(graph, &users)?;
    let reduced = Reduced::new(graph, &users);
    let mut search = LocalSearch::new(&reduced)?;
    (0..ROUNDS).for_each(|_| search.step());
    Some(first.crossed_with(&reduced.lift(graph, &search.best)?, graph))
}

/// Derives the graph again and again, with most of the current answer free and the rest dearer.
pub(super) struct LocalSearch<'a> {
    graph: &'a Graph,
    users: &'a Users,
    optimistic: Table<ClassId, f64>,
    random: Random,
    current: Choice,
    /// Rounds since `current` last got cheaper.
    stalled: usize,
    pub best: Choice,
}

impl<'a> LocalSearch<'a> {
    /// Rounds without a gain after which the search moves on to a dearer answer.
    const PATIENCE: usize = 40;

    pub fn new(Reduced { graph, users, .. }: &'a Reduced) -> Option<Self> {
        let mut trees = Flow { graph, cost: |node| graph.cost(node), shares: graph.per_class(1.0) };
        let by_trees = recovered(graph, derive(graph, users, &mut trees))?;
        let by_dags = recovered(graph, derive(graph, users, &mut SubDags::new(graph)))?;
        let best = by_dags.crossed_with(&by_trees, graph);
        Some(Self::starting_at(graph, users, best.crossed_with(&quick_with(graph, users)?, graph)))
    }

    pub fn starting_at(graph: &'a Graph, users: &'a Users, best: Choice) -> Self {
        let (optimistic, random) = (optimistic_shares(graph, users), Random(0));
        Self { graph, users, optimistic, random, current: best.clone(), stalled: 0, best }
    }

    /// Takes in what is better about an answer found elsewhere.
    pub fn offer(&mut self, choice: Choice) {
        let before = self.best.total;
        self.best = choice.crossed_with(&self.best, self.graph);
        if self.best.total < before {
            (self.current, self.stalled) = (self.best.clone(), 0);
        }
    }

    /// One round. It takes a few passes over the graph.
    pub fn step(&mut self) {
        if self.best.total == 0 {
            return;
        }
        let Some(found) = self.neighbour() else { return };
        let before = self.current.total;
        // Ties go to the new answer, so that the search drifts across plateaus.
        self.current = if self.stalled >= Self::PATIENCE && found.total > before {
            self.stalled = 0;
            found
        } else {
            found.crossed_with(&self.current, self.graph)
        };
        self.stalled = if self.current.total < before { 0 } else { self.stalled + 1 };
        if self.current.total != before {
            self.offer(self.current.clone());
        }
        if self.random.chance(0.2 / Self::PATIENCE as f64) {
            self.current = self.best.clone();
        }
    }

    fn neighbour(&mut self) -> Option<Choice> {
        let (graph, random) = (self.graph, &mut self.random);
        let mut costs = graph.per_node(0);
        let noise = if random.chance(0.5) { 0.0 } else { random.unit() };
        for node in graph.nodes() {
            costs[node] = (graph.cost(node) as f64 * 16.0 * (1.0 + noise * random.unit())) as u64;
        }
        let mut shares =
            if random.chance(0.3) { self.optimistic.clone() } else { graph.per_class(1.0) };
        let (rate, spread) = (0.02 + 0.4 * random.unit() * random.unit(), random.unit());
        let (penalty, kept_are_given) = (random.below(4), random.chance(0.5));
        let mut is_torn = graph.per_class(false);
        for &class in self.current.classes().iter().rev() {
            let node = self.current.picks[class];
            if is_torn[class] || random.chance(rate) {
                costs[node] = costs[node].saturating_mul(1 + penalty);
                graph.children(node).iter().for_each(|&c| is_torn[c] |= random.chance(spread));
                shares[class] = 1.0;
            } else {
                costs[node] = 0;
                if kept_are_given {
                    shares[class] = 0.0;
                }
            }
        }
        let mut flow = Flow { graph, cost: |node| costs[node], shares };
        recovered(graph, derive(graph, self.users, &mut flow))
    }
}

/// Prices a node at the cost of its whole sub-DAG, each class once.
struct SubDags<'a> {
    graph: &'a Graph,
    /// For each settled class, the classes in its sub-DAG that cost something.
    members: Table<ClassId, std::ops::Range<usize>>,
    pool: Vec<ClassId>,
    /// What a class adds as a member.
    weights: Table<ClassId, f64>,
    prices: Table<ClassId, f64>,
    seen_at: Table<ClassId, usize>,
    clock: usize,
}

impl<'a> SubDags<'a> {
    fn new(graph: &'a Graph) -> Self {
        Self {
            graph,
            members: graph.per_class(0..0),
            pool: Vec::new(),
            weights: graph.per_class(0.0),
            prices: graph.per_class(f64::INFINITY),
            seen_at: graph.per_class(0),
            clock: 0,
        }
    }

    /// Appends the members of `node`'s children to the pool, each once.
    fn gather(&mut self, node: NodeId) {
        self.clock += 1;
        for &child in self.graph.children(node) {
            for position in self.members[child].clone() {
                let member = self.pool[position];
                if std::mem::replace(&mut self.seen_at[member], self.clock) != self.clock {
                    self.pool.push(member);
                }
            }
        }
    }
}

impl Estimate for SubDags<'_> {
    fn price(&mut self, node: NodeId) -> f64 {
        let (class, children) = (self.graph.class_of(node), self.graph.children(node));
        let own = self.graph.cost(node) as f64;
        let mut price = own + children.iter().map(|&child| self.prices[child]).fold(0.0, f64::max);
        if children.len() > 1 && price <= self.prices[class] {
            let start = self.pool.len();
            self.gather(node);
            price = self.pool.drain(start..).fold(own, |sum, member| sum + self.weights[member]);
        }
        self.prices[class] = self.prices[class].min(price);
        price
    }

    fn settle(&mut self, class: ClassId, node: NodeId, price: f64) {
        let start = self.pool.len();
        self.gather(node);
        self.weights[class] = self.graph.cost(node) as f64;
        let is_pool_full = start > 64 * self.graph.size().max(1 << 16);
        if self.pool.len() - start >= LARGEST_SUB_DAG || is_pool_full {
            self.pool.truncate(start);
            self.weights[class] = price;
        }
        if self.weights[class] > 0.0 {
            self.pool.push(class);
        }
        self.members[class] = start..self.pool.len();
    }
}
