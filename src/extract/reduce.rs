//! Shrinks a graph without changing its optimum.
//!
//! Every choice in the reduced graph lifts to one in the original that costs at most `offset` more,
//! and an optimal one lifts to an optimal one.

use super::choice::Choice;
use super::derive::derivable;
use super::graph::{ClassId, Graph, NodeId, Users};
use crate::algebra::components::{UNREACHED, components};
use crate::ir::Table;

/// A smaller graph, and the way back. Its nodes have sorted, distinct children.
pub(super) struct Reduced {
    pub graph: Graph,
    pub users: Users,
    /// What every choice pays beyond its cost in `graph`.
    pub offset: u128,
    origins: Table<NodeId, NodeId>,
    /// Nodes of the original graph, for the classes that need no more thought.
    settled: Vec<NodeId>,
}

impl Reduced {
    /// Reduces a graph whose roots can be derived.
    pub fn new(original: &Graph, users: &Users) -> Self {
        Self::step(original, users, |_| true).without(|_| false)
    }

    /// Reduces further, given nodes that some optimal choice does without.
    pub fn without(mut self, is_dropped: impl Fn(NodeId) -> bool) -> Self {
        let mut next = Self::step(&self.graph, &self.users, |node| !is_dropped(node));
        for node in next.origins.rows_mut().iter_mut().chain(&mut next.settled) {
            *node = self.origins[*node];
        }
        next.settled.append(&mut self.settled);
        next.offset += self.offset;
        next
    }

    /// The choice in `original` that `choice` stands for.
    pub fn lift(&self, original: &Graph, choice: &Choice) -> Option<Choice> {
        let mut picks = original.per_class(NodeId::NONE);
        let chosen = choice.classes().iter().map(|&class| self.origins[choice.picks[class]]);
        for node in self.settled.iter().copied().chain(chosen) {
            picks[original.class_of(node)] = node;
        }
        Choice::new(original, &picks)
    }

    fn step(graph: &Graph, users: &Users, is_kept: impl Fn(NodeId) -> bool) -> Self {
        let derived = derivable(graph, users, &is_kept);
        let mut usable = graph.per_node(false);
        for node in graph.nodes() {
            let is_sound = |&child: &ClassId| {
                child != graph.class_of(node) && derived.picks[child] != NodeId::NONE
            };
            usable[node] = is_kept(node) && graph.children(node).iter().all(is_sound);
        }
        let usable = &usable;
        let nodes_of = move |class| graph.nodes_of(class).filter(move |&node| usable[node]);

        // A class that every choice needs pays for its cheapest node in advance.
        let required = required_classes(graph, nodes_of);
        let mut prepaid = graph.per_class(None);
        let mut offset = 0;
        for &class in &required {
            prepaid[class] = nodes_of(class).map(|node| graph.cost(node)).min();
            offset += u128::from(prepaid[class].unwrap_or(0));
        }
        let cost = |node| graph.cost(node) - prepaid[graph.class_of(node)].unwrap_or(0);
        let free = derivable(graph, users, |node| usable[node] && cost(node) == 0);
        let is_open = |&class: &ClassId| free.picks[class] == NodeId::NONE;
        let open_children = |node| graph.children(node).iter().copied().filter(is_open);

        let roots = required.iter().copied().filter(is_open);
        let component = components(graph.class_count(), roots.clone(), |class| {
            nodes_of(class).flat_map(open_children)
        });
        let mut reduced = Graph::default();
        let mut images = graph.per_class(None);
        for class in graph.classes() {
            if component[class] != UNREACHED {
                images[class] = Some(reduced.add_class());
            }
        }
        roots.filter_map(|root| images[root]).for_each(|root| reduced.add_root(root));
        let (mut origins, mut children) = (Table::default(), Vec::new());
        for (class, image) in graph.classes().filter_map(|class| Some((class, images[class]?))) {
            for node in nodes_of(class) {
                // An edge to a root matters only if it might close a cycle.
                let matters = |&child: &ClassId| {
                    prepaid[child].is_none() || component[child] == component[class]
                };
                children.clear();
                children.extend(open_children(node).filter(matters).filter_map(|c| images[c]));
                children.sort_unstable();
                children.dedup();
                reduced.add_node(image, cost(node), &children);
                origins.push(node);
            }
        }
        let settled = free.order.iter().map(|&class| free.picks[class]).collect();
        Self { users: Users::new(&reduced), graph: reduced, offset, origins, settled }
    }
}

/// The roots, and each class that is a child of all the nodes of a class already found.
fn required_classes<Nodes: Iterator<Item = NodeId>>(
    graph: &Graph,
    nodes_of: impl Fn(ClassId) -> Nodes,
) -> Vec<ClassId> {
    let mut is_required = graph.per_class(false);
    let mut required = graph.roots().to_vec();
    required.retain(|&root| !std::mem::replace(&mut is_required[root], true));
    let mut last_user = graph.per_class(NodeId::NONE);
    let mut common = Vec::new();
    let mut next = 0;
    while let Some(&class) = required.get(next) {
        let mut nodes = nodes_of(class);
        common.extend_from_slice(nodes.next().map_or(&[], |first| graph.children(first)));
        for node in nodes {
            graph.children(node).iter().for_each(|&child| last_user[child] = node);
            common.retain(|&child| last_user[child] == node);
        }
        let is_new = |&child: &ClassId| !std::mem::replace(&mut is_required[child], true);
        required.extend(common.drain(..).filter(is_new));
        next += 1;
    }
    required
}
