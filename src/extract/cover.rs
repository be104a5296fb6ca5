//! Improves picks one class at a time, by what a switch really adds and frees.
//!
//! This is the exact-area recovery of technology mapping. Reference counts say which classes the
//! roots need. Ranks keep the picks acyclic: no pick has a child of higher rank than its class, so
//! only a switch to a child of at least equal rank needs a search. Each trial gives up after a
//! fixed number of steps, which keeps a pass linear.

use super::derive::Derivation;
use super::graph::{ClassId, Graph, NodeId, Picks};
use crate::ir::Table;

/// The edges that one trial may follow, beyond those of the nodes that it compares.
const TRIAL_EDGES: usize = 96;

/// Acyclic picks for all derivable classes, and how often the roots' part uses each class.
pub(super) struct Cover<'a> {
    graph: &'a Graph,
    pub picks: Picks,
    uses: Table<ClassId, u32>,
    ranks: Table<ClassId, u32>,
    /// The derivable classes with more than one node, children first.
    open: Vec<ClassId>,
    /// The nodes that the current trial would start to use, and those that it would free.
    added: Vec<NodeId>,
    freed: Vec<NodeId>,
    /// The classes that the current search for a cycle has reached, with their former ranks.
    reached: Vec<(ClassId, u32)>,
}

impl<'a> Cover<'a> {
    /// The cover of a derivation that includes the roots.
    pub fn new(graph: &'a Graph, Derivation { picks, mut order }: Derivation) -> Self {
        let (mut uses, mut ranks) = (graph.per_class(0), graph.per_class(0));
        for &root in graph.roots() {
            uses[root] += 1;
        }
        for (position, &class) in order.iter().enumerate().rev() {
            ranks[class] = position as u32 + 1;
            if uses[class] > 0 {
                graph.children(picks[class]).iter().for_each(|&child| uses[child] += 1);
            }
        }
        order.retain(|&class| graph.is_open(class));
        let (added, freed, reached) = (Vec::new(), Vec::new(), Vec::new());
        Self { graph, picks, uses, ranks, open: order, added, freed, reached }
    }

    /// Makes every switch that pays, until none does or `passes` are spent.
    pub fn recover(&mut self, passes: usize) {
        let graph = self.graph;
        for _ in 0..passes {
            let mut improved = false;
            for position in 0..self.open.len() {
                let class = self.open[position];
                if self.uses[class] == 0 {
                    self.prepare_unused(class);
                    continue;
                }
                let before = self.picks[class];
                for node in graph.nodes_of(class).filter(|&node| node != before) {
                    improved |= self.is_derivable(node) && self.try_switch(class, node);
                }
            }
            if !improved {
                break;
            }
        }
    }

    fn is_derivable(&self, node: NodeId) -> bool {
        self.graph.children(node).iter().all(|&child| self.picks[child] != NodeId::NONE)
    }

    /// Gives a class that is not in use the node that would add least, for its users to try.
    fn prepare_unused(&mut self, class: ClassId) {
        let graph = self.graph;
        let mut best = None;
        for node in graph.nodes_of(class) {
            let is_below = |&child: &ClassId| (1..self.ranks[class]).contains(&self.ranks[child]);
            if node != self.picks[class] && !graph.children(node).iter().all(is_below) {
                continue;
            }
            let (cost, counted) = self.acquire(node, best.map_or(u128::MAX, |(cost, _)| cost));
            self.undo_acquire(counted);
            match cost {
                Some(cost) if best.is_none_or(|(least, _)| cost < least) => {
                    best = Some((cost, node));
                }
                // Too large to measure is not known to be worse.
                None if node == self.picks[class] && best.is_none() => return,
                _ => {}
            }
        }
        if let Some((_, node)) = best {
            self.picks[class] = node;
        }
    }

    /// Switches `class` to `node` if that is cheaper, or as cheap and `node` is the earlier.
    fn try_switch(&mut self, class: ClassId, node: NodeId) -> bool {
        let old = self.picks[class];
        let (cost, acquired) = self.acquire(node, u128::MAX);
        if let Some(cost) = cost {
            let (pays, released) = self.release(old, cost + u128::from(node > old));
            if pays && self.make_room(class, node) {
                self.picks[class] = node;
                self.finish_release(released);
                return true;
            }
            for &node in &self.freed[..released] {
                self.graph.children(node).iter().for_each(|&child| self.uses[child] += 1);
            }
        }
        self.undo_acquire(acquired);
        false
    }

    /// Counts a use of `node`'s children. Gives the cost of all that comes into use, unless it is
    /// too large to measure or above `limit`, and how many of `self.added` have been counted.
    fn acquire(&mut self, node: NodeId, limit: u128) -> (Option<u128>, usize) {
        self.added.clear();
        self.added.push(node);
        let mut fuel = TRIAL_EDGES + self.graph.children(node).len();
        let (mut cost, mut counted) = (0, 0);
        while let Some(&node) = self.added.get(counted) {
            let children = self.graph.children(node);
            cost += u128::from(self.graph.cost(node));
            if cost > limit || children.len() > fuel {
                return (None, counted);
            }
            fuel -= children.len();
            for &child in children {
                self.uses[child] += 1;
                if self.uses[child] == 1 {
                    self.added.push(self.picks[child]);
                }
            }
            counted += 1;
        }
        (Some(cost), counted)
    }

    fn undo_acquire(&mut self, counted: usize) {
        for &node in &self.added[..counted] {
            self.graph.children(node).iter().for_each(|&child| self.uses[child] -= 1);
        }
    }

    /// Drops uses from `node` down until what is freed costs `target`. Gives whether it does, and
    /// how many of `self.freed` have dropped their children.
    fn release(&mut self, node: NodeId, target: u128) -> (bool, usize) {
        self.freed.clear();
        self.freed.push(node);
        let mut fuel = TRIAL_EDGES;
        let (mut cost, mut dropped) = (0, 0);
        while let Some(&node) = self.freed.get(dropped) {
            cost += u128::from(self.graph.cost(node));
            if cost >= target {
                return (true, dropped);
            }
            let Some(left) = fuel.checked_sub(self.graph.children(node).len()) else { break };
            fuel = left;
            self.drop_children(node);
            dropped += 1;
        }
        (false, dropped)
    }

    fn finish_release(&mut self, mut dropped: usize) {
        while let Some(&node) = self.freed.get(dropped) {
            self.drop_children(node);
            dropped += 1;
        }
    }

    #[inline]
    fn drop_children(&mut self, node: NodeId) {
        for &child in self.graph.children(node) {
            self.uses[child] -= 1;
            if self.uses[child] == 0 {
                self.freed.push(self.picks[child]);
            }
        }
    }

    /// Lowers ranks so that `class` may pick `node`, unless that might close a cycle.
    fn make_room(&mut self, class: ClassId, node: NodeId) -> bool {
        let rank = self.ranks[class];
        self.reached.clear();
        let mut fuel = TRIAL_EDGES + self.graph.children(node).len();
        let (mut node, mut next) = (node, 0);
        let is_clear = loop {
            let children = self.graph.children(node);
            if children.len() > fuel || children.contains(&class) {
                break false;
            }
            fuel -= children.len();
            for &child in children {
                if self.ranks[child] >= rank {
                    // Rank zero marks the class as seen.
                    self.reached.push((child, std::mem::take(&mut self.ranks[child])));
                }
            }
            let Some(&(child, _)) = self.reached.get(next) else { break true };
            (node, next) = (self.picks[child], next + 1);
        };
        for &(child, former) in &self.reached {
            self.ranks[child] = if is_clear { rank } else { former };
        }
        is_clear
    }
}
