//! An answer: a node for exactly the classes that the roots need, with no cycle.

use super::graph::{ClassId, Graph, NodeId, Picks};
use crate::ir::Table;

/// The nodes that an extractor chose.
#[derive(Clone, Debug)]
pub struct Choice {
    pub(super) picks: Picks,
    pub(super) total: u128,
    order: Vec<ClassId>,
}

impl Choice {
    /// The node of `class`, if the roots need that class.
    #[inline]
    pub fn node(&self, class: ClassId) -> Option<NodeId> {
        self.picks.get(class).copied().filter(|&node| node != NodeId::NONE)
    }

    /// The sum of the chosen nodes' costs, or `u64::MAX` if it is more.
    pub fn cost(&self) -> u64 {
        u64::try_from(self.total).unwrap_or(u64::MAX)
    }

    /// The classes that the roots need, each after the children of its node.
    pub fn classes(&self) -> &[ClassId] {
        &self.order
    }

    /// The part of `picks` that the roots need, unless it has a gap or a cycle.
    pub(super) fn new(graph: &Graph, picks: &Picks) -> Option<Self> {
        let mut walk = Walk::new(graph);
        if !graph.roots().iter().all(|&root| walk.visit(picks, root)) {
            return None;
        }
        let mut needed = graph.per_class(NodeId::NONE);
        let mut total = 0;
        for &class in &walk.order {
            needed[class] = picks[class];
            total += u128::from(graph.cost(picks[class]));
        }
        Some(Self { picks: needed, total, order: walk.order })
    }

    /// Combines two answers, taking the cheaper side in each place where they differ.
    ///
    /// The classes on which they disagree fall into groups that no chosen edge connects, and each
    /// group is decided alone. Ties go to `self`.
    pub(super) fn crossed_with(self, other: &Self, graph: &Graph) -> Self {
        let differs = |class: ClassId| self.picks[class] != other.picks[class];
        let differing: Vec<ClassId> = graph.classes().filter(|&class| differs(class)).collect();
        if differing.is_empty() {
            return self;
        }
        let mut groups = Groups(graph.per_class(None));
        for &class in &differing {
            for node in [self.node(class), other.node(class)].into_iter().flatten() {
                for &child in graph.children(node).iter().filter(|&&child| differs(child)) {
                    groups.join(class, child);
                }
            }
        }
        let cost = |node: Option<NodeId>| node.map_or(0, |node| i128::from(graph.cost(node)));
        let mut gains = graph.per_class(0);
        for &class in &differing {
            gains[groups.leader(class)] += cost(self.node(class)) - cost(other.node(class));
        }
        let mut taken = differing;
        taken.retain(|&class| gains[groups.leader(class)] > 0);
        if taken.is_empty() {
            return self;
        }
        let mut picks = self.picks.clone();
        for class in taken {
            picks[class] = other.picks[class];
        }
        // Two sides that have no cycle may have one together.
        Self::new(graph, &picks)
            .unwrap_or_else(|| if other.total < self.total { other.clone() } else { self })
    }
}

/// A union-find over classes.
struct Groups(Table<ClassId, Option<ClassId>>);

impl Groups {
    fn leader(&mut self, mut class: ClassId) -> ClassId {
        while let Some(parent) = self.0[class] {
            let above = self.0[parent].unwrap_or(parent);
            self.0[class] = Some(above);
            class = above;
        }
        class
    }

    fn join(&mut self, a: ClassId, b: ClassId) {
        let (a, b) = (self.leader(a), self.leader(b));
        if a != b {
            self.0[a.max(b)] = Some(a.min(b));
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Unseen,
    /// On the stack, or found to lead to a gap or a cycle.
    Ungrounded,
    Grounded,
}

/// A depth-first walk over picked nodes, which finds the classes that they really compute.
pub(super) struct Walk<'a> {
    graph: &'a Graph,
    marks: Table<ClassId, Mark>,
    stack: Vec<(ClassId, &'a [ClassId])>,
    /// The grounded classes, children first.
    pub order: Vec<ClassId>,
}

impl<'a> Walk<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let order = Vec::with_capacity(graph.class_count());
        Self { graph, marks: graph.per_class(Mark::Unseen), stack: Vec::new(), order }
    }

    /// Whether `picks` compute `start` with no gap and no cycle.
    pub fn visit(&mut self, picks: &Picks, start: ClassId) -> bool {
        let mut class = start;
        loop {
            match self.marks[class] {
                Mark::Grounded => {}
                Mark::Unseen if picks[class] != NodeId::NONE => {
                    self.marks[class] = Mark::Ungrounded;
                    self.stack.push((class, self.graph.children(picks[class])));
                }
                _ => {
                    self.stack.clear();
                    return false;
                }
            }
            class = loop {
                let Some((parent, rest)) = self.stack.last_mut() else { return true };
                if let Some(&child) = rest.split_off_first() {
                    break child;
                }
                self.marks[*parent] = Mark::Grounded;
                self.order.push(*parent);
                self.stack.pop();
            };
        }
    }
}
