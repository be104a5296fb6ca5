//! Chooses one node for each class that the skeleton needs.

use crate::egraph::skeleton::Val;
use crate::egraph::terms::{Cause, Id, Kind, Node, Terms};
use crate::egraph::{Effort, RegionGraph};
use crate::extract::{self, ClassId, Graph};
use crate::ir::Entity;

const CHOSEN: Cause = Cause::Engine("extraction");

/// The steps that exact extraction may take on one graph.
const EXACT_WORK: u64 = 2_000_000;

/// Costs count first, then ops, then how deep in loops they are, and constants last.
const COST_WEIGHT: u64 = 1 << 12;
const OP_WEIGHT: u64 = 1 << 6;
const LOOP_WEIGHT: u64 = 4;

/// The node that computes each needed class.
pub struct Choice {
    nodes: Vec<Option<Id>>,
    /// The one-way edges that it follows.
    pub edges: Vec<(Id, Id)>,
    /// No cheaper choice exists.
    pub is_optimal: bool,
}

impl Choice {
    /// The id of the node for a resolved class.
    #[inline]
    pub fn node_id(&self, class: Id) -> Option<Id> {
        self.nodes.get(usize::from(class)).copied().flatten()
    }

    /// The node for a resolved class, with its children resolved.
    #[inline]
    pub fn node(&self, terms: &Terms, class: Id) -> Node {
        terms
            .node(self.node_id(class).unwrap_or_else(|| terms.form_id(class)))
            .map(|child| terms.resolve(child))
    }

    /// Forwards the classes whose edges were chosen, and removes what is then dead.
    pub(super) fn commit(&self, graph: &mut RegionGraph) {
        // Only a one-way step can have dropped a leaf.
        if self.edges.is_empty() {
            return;
        }
        for &(source, target) in &self.edges {
            graph.terms.replace(source, target, CHOSEN);
        }
        graph.remove_dead_code(Some(&|class| self.node_id(class)));
        graph.update_flow();
    }
}

#[derive(Clone, Copy)]
enum Pick {
    Node(Id),
    Edge(Id),
}

struct Problem {
    graph: Graph,
    numbers: Vec<Option<ClassId>>,
    classes: Vec<Id>,
    picks: Vec<Pick>,
}

impl Problem {
    #[inline]
    fn number(&mut self, class: Id) -> ClassId {
        *self.numbers[usize::from(class)].get_or_insert_with(|| {
            self.classes.push(class);
            self.graph.add_class()
        })
    }

    fn add_forms(&mut self, region: &RegionGraph, number: ClassId) {
        let (terms, class) = (&region.terms, self.classes[number.index()]);
        let depth = u64::from(terms.loop_depth(class).min(8));
        let inputs = terms.members(class).filter(|&id| terms.is_input_form(id));
        for id in inputs.chain(terms.members(class).filter(|&id| !terms.is_input_form(id))) {
            let node = terms.node(id).map(|child| terms.resolve(child));
            let weight = match (node.kind(), terms.cost(id)) {
                (_, None) => continue,
                (Kind::Leaf, _) if region.skeleton.defining_block(Val(node.owner())).is_none() => {
                    continue;
                }
                (Kind::Leaf | Kind::Pack | Kind::Result(_), _) => 0,
                (Kind::Constant | Kind::Poison, _) => 1,
                (_, Some(cost)) => u64::from(cost) * COST_WEIGHT + OP_WEIGHT + depth * LOOP_WEIGHT,
            };
            if node.operands().iter().all(|&child| child != class && terms.floats(child)) {
                let mut children = [number; 3];
                children
                    .iter_mut()
                    .zip(node.operands())
                    .for_each(|(slot, &child)| *slot = self.number(child));
                self.graph.add_node(number, weight, &children[..node.operands().len()]);
                self.picks.push(Pick::Node(id));
            }
        }
        for target in terms.refinements(class).map(|target| terms.resolve(target)) {
            if target != class && terms.floats(target) {
                let child = self.number(target);
                self.graph.add_node(number, 0, &[child]);
                self.picks.push(Pick::Edge(target));
            }
        }
    }
}

/// `None` if some needed class has no form that can be emitted.
pub(super) fn choose(region: &RegionGraph, stop: &dyn Fn() -> bool) -> Option<Choice> {
    let terms = &region.terms;
    let count = terms.node_count();
    let mut problem = Problem {
        graph: Graph::default(),
        numbers: vec![None; count],
        classes: Vec::with_capacity(count),
        picks: Vec::with_capacity(count),
    };
    for val in region.flow.order.iter().flat_map(|&block| region.skeleton.uses(block)) {
        let root = problem.number(region.known_class(val)?);
        problem.graph.add_root(root);
    }
    let mut done = 0;
    while done < problem.classes.len() {
        problem.add_forms(region, ClassId::new(done));
        done += 1;
    }
    let (answer, is_optimal) = match terms.setting.effort {
        Effort::Max => {
            let exact =
                extract::exact(&problem.graph, extract::Budget::work(EXACT_WORK).stop_when(stop))?;
            (exact.choice, exact.optimal)
        }
        _ => (extract::quick(&problem.graph)?, problem.picks.len() == problem.classes.len()),
    };
    let mut choice =
        Choice { nodes: vec![None; terms.node_count()], edges: Vec::new(), is_optimal };
    for (number, &class) in problem.classes.iter().enumerate() {
        match answer.node(ClassId::new(number)).map(|node| problem.picks[node.index()]) {
            Some(Pick::Node(id)) => choice.nodes[usize::from(class)] = Some(id),
            Some(Pick::Edge(target)) => choice.edges.push((class, target)),
            None => {}
        }
    }
    Some(choice)
}
