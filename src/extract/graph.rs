//! The graph that extraction works on: classes of interchangeable nodes, each with a cost.

use crate::ir::{Entity, Table, entity};

entity! {
    /// A set of interchangeable nodes. Classes are numbered in order of creation.
    pub struct ClassId
}

entity! {
    /// One way to compute a class. Nodes are numbered in order of creation.
    pub struct NodeId
}

impl NodeId {
    /// Stands for no node, in half the space of an `Option`.
    pub(super) const NONE: Self = Self(u32::MAX);
}

/// A node for each class, or [`NodeId::NONE`].
pub(super) type Picks = Table<ClassId, NodeId>;

#[derive(Clone, Copy, Debug)]
struct Class {
    first: NodeId,
    last: NodeId,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    cost: u64,
    class: ClassId,
    next_sibling: NodeId,
    children_start: u32,
    children_end: u32,
}

/// Classes, their nodes and the roots that must be computed. It may have cycles.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    classes: Table<ClassId, Class>,
    nodes: Table<NodeId, Node>,
    children: Vec<ClassId>,
    roots: Vec<ClassId>,
    /// The classes that have more than one node.
    open: Vec<ClassId>,
}

impl Graph {
    /// Empties the graph.
    pub fn clear(&mut self) {
        self.classes = Table::with_capacity(self.classes.len());
        self.nodes = Table::with_capacity(self.nodes.len());
        self.children.clear();
        self.roots.clear();
        self.open.clear();
    }

    /// Adds a class with no nodes yet.
    #[inline]
    pub fn add_class(&mut self) -> ClassId {
        self.classes.push(Class { first: NodeId::NONE, last: NodeId::NONE })
    }

    /// Adds a way to compute `class` from `children`. Ties go to the first node of a class.
    #[inline]
    pub fn add_node(&mut self, class: ClassId, cost: u64, children: &[ClassId]) -> NodeId {
        let children_start = self.children.len() as u32;
        self.children.extend_from_slice(children);
        let children_end = self.children.len() as u32;
        let next_sibling = NodeId::NONE;
        let node =
            self.nodes.push(Node { cost, class, next_sibling, children_start, children_end });
        let row = &mut self.classes[class];
        if row.first == NodeId::NONE {
            row.first = node;
        } else {
            if row.first == row.last {
                self.open.push(class);
            }
            self.nodes[row.last].next_sibling = node;
        }
        row.last = node;
        node
    }

    /// Changes what `node` costs.
    pub fn set_cost(&mut self, node: NodeId, cost: u64) {
        self.nodes[node].cost = cost;
    }

    /// Requires `class` to be computed.
    #[inline]
    pub fn add_root(&mut self, class: ClassId) {
        self.roots.push(class);
    }

    /// The classes that must be computed.
    pub fn roots(&self) -> &[ClassId] {
        &self.roots
    }

    /// The number of classes.
    pub fn class_count(&self) -> usize {
        self.classes.len()
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// All classes, in order of creation.
    pub fn classes(&self) -> impl DoubleEndedIterator<Item = ClassId> + use<> {
        self.classes.keys()
    }

    /// All nodes, in order of creation.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        self.nodes.keys()
    }

    /// The nodes of `class`, in order of creation.
    #[inline]
    pub fn nodes_of(&self, class: ClassId) -> impl Iterator<Item = NodeId> {
        let mut next = self.classes[class].first;
        std::iter::from_fn(move || {
            let node = next;
            next = self.nodes.get(node)?.next_sibling;
            Some(node)
        })
    }

    /// The class that `node` computes.
    #[inline]
    pub fn class_of(&self, node: NodeId) -> ClassId {
        self.nodes[node].class
    }

    /// What `node` costs, without its children.
    #[inline]
    pub fn cost(&self, node: NodeId) -> u64 {
        self.nodes[node].cost
    }

    /// The classes that `node` needs, as they were given.
    #[inline]
    pub fn children(&self, node: NodeId) -> &[ClassId] {
        let node = &self.nodes[node];
        &self.children[node.children_start as usize..node.children_end as usize]
    }

    /// The first node of each class.
    pub(super) fn first_nodes(&self) -> Picks {
        let mut picks = self.per_class(NodeId::NONE);
        for (pick, class) in picks.rows_mut().iter_mut().zip(self.classes.rows()) {
            *pick = class.first;
        }
        picks
    }

    /// How many children each node has.
    pub(super) fn child_counts(&self) -> Table<NodeId, u32> {
        let mut counts = self.per_node(0);
        for (count, node) in counts.rows_mut().iter_mut().zip(self.nodes.rows()) {
            *count = node.children_end - node.children_start;
        }
        counts
    }

    /// Nodes plus edges: the steps that one pass over the graph takes.
    pub(super) fn size(&self) -> usize {
        self.nodes.len() + self.children.len()
    }

    /// The classes that have more than one node.
    pub(super) fn open_classes(&self) -> &[ClassId] {
        &self.open
    }

    /// Whether `class` has more than one node.
    #[inline]
    pub(super) fn is_open(&self, class: ClassId) -> bool {
        self.classes[class].first != self.classes[class].last
    }

    /// A table with `row` for each class.
    pub(super) fn per_class<T: Clone>(&self, row: T) -> Table<ClassId, T> {
        Table::filled(self.class_count(), row)
    }

    /// A table with `row` for each node.
    pub(super) fn per_node<T: Clone>(&self, row: T) -> Table<NodeId, T> {
        Table::filled(self.node_count(), row)
    }
}

/// For each class, the nodes that have it as a child, once for each time they name it.
pub(super) struct Users {
    starts: Vec<u32>,
    nodes: Vec<NodeId>,
}

impl Users {
    pub fn new(graph: &Graph) -> Self {
        let mut starts = vec![0u32; graph.class_count() + 1];
        for child in &graph.children {
            starts[child.index()] += 1;
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut nodes = vec![NodeId::NONE; graph.children.len()];
        for node in graph.nodes().rev() {
            for child in graph.children(node) {
                let start = &mut starts[child.index()];
                *start -= 1;
                nodes[*start as usize] = node;
            }
        }
        Self { starts, nodes }
    }

    #[inline]
    pub fn of(&self, class: ClassId) -> &[NodeId] {
        &self.nodes[self.starts[class.index()] as usize..self.starts[class.index() + 1] as usize]
    }
}
