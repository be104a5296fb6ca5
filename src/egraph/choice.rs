//! Extraction: chooses one e-node, or one one-way edge, for each e-class that is needed.

use ahash::AHashMap;

use super::skeleton::Val;
use super::terms::{Cause, Id, Kind, Node, Terms};
use super::{Effort, RegionGraph, saturate};
use crate::extract::{self, ClassId, Graph};
use crate::ir::Entity;

const CHOSEN: Cause = Cause::Engine("extraction");

/// The steps that exact extraction may take on one graph.
const EXACT_WORK: u64 = 2_000_000;

/// Costs count first, then ops, then how deep in loops they are, and constants last.
const COST_WEIGHT: u64 = 1 << 12;
const OP_WEIGHT: u64 = 1 << 6;
const LOOP_WEIGHT: u64 = 4;

/// How a class is computed.
#[derive(Clone, Copy, Debug)]
pub enum Pick {
    Node(Id),
    /// As this class, which refines it.
    Edge(Id),
}

/// How each needed class is computed.
pub struct Choice {
    picks: Vec<Option<Pick>>,
    /// The one-way edges that it follows.
    pub edges: Vec<(Id, Id)>,
    /// No cheaper choice exists.
    pub is_optimal: bool,
}

/// The nodes that may be chosen, besides the speculatable ops.
#[derive(Clone, Copy)]
pub struct Candidates<'a> {
    /// Whether the leaf with this owner is defined.
    pub has_leaf: &'a dyn Fn(u32) -> bool,
    /// The price of each node that can be put in the place of an op that is not speculatable.
    pub in_place: Option<&'a AHashMap<Id, u32>>,
}

impl Choice {
    /// The cheapest choice that is found for `roots`; `None` if one has no form to choose.
    pub fn new(
        terms: &Terms,
        roots: impl Iterator<Item = Id>,
        candidates: Candidates,
    ) -> Option<Self> {
        let count = terms.node_count();
        let mut problem = Problem {
            terms,
            candidates,
            graph: Graph::default(),
            numbers: vec![None; count],
            classes: Vec::with_capacity(count),
            picks: Vec::with_capacity(count),
        };
        for class in roots {
            let root = problem.number(class);
            problem.graph.add_root(root);
        }
        let mut done = 0;
        while done < problem.classes.len() {
            problem.add_forms(ClassId::new(done));
            done += 1;
        }
        let is_forced = problem.picks.len() == problem.classes.len();
        let (answer, is_optimal) = match terms.setting.effort {
            Effort::Max => {
                let budget = extract::Budget::work(EXACT_WORK).stop_when(terms.stop);
                let exact = extract::exact(&problem.graph, budget)?;
                (exact.choice, exact.optimal)
            }
            // Users' rules take a graph far from its input.
            Effort::Default if terms.has_user_rules() && !is_forced && !(terms.stop)() => {
                (extract::greedy(&problem.graph)?, false)
            }
            _ => (extract::quick(&problem.graph)?, is_forced),
        };
        let mut choice = Choice { picks: vec![None; count], edges: Vec::new(), is_optimal };
        for (number, &class) in problem.classes.iter().enumerate() {
            let pick = answer.node(ClassId::new(number)).map(|node| problem.picks[node.index()]);
            choice.picks[usize::from(class)] = pick;
            if let Some(Pick::Edge(target)) = pick {
                choice.edges.push((class, target));
            }
        }
        Some(choice)
    }

    /// The choice for all that the skeleton of a region uses.
    pub fn for_skeleton(graph: &RegionGraph) -> Option<Self> {
        let uses = graph.flow.order.iter().flat_map(|&block| graph.skeleton.uses(block));
        let roots: Vec<Id> = uses.map(|val| graph.known_class(val)).collect::<Option<_>>()?;
        let has_leaf = |owner| graph.skeleton.defining_block(Val(owner)).is_some();
        Self::new(
            &graph.terms,
            roots.into_iter(),
            Candidates { has_leaf: &has_leaf, in_place: None },
        )
    }

    /// How a resolved class is computed, if it is needed.
    #[inline]
    pub fn pick(&self, class: Id) -> Option<Pick> {
        self.picks.get(usize::from(class)).copied().flatten()
    }

    /// The id of the node for a resolved class.
    #[inline]
    pub fn node_id(&self, class: Id) -> Option<Id> {
        match self.pick(class)? {
            Pick::Node(id) => Some(id),
            Pick::Edge(_) => None,
        }
    }

    /// The ids of all chosen nodes.
    pub fn node_ids(&self) -> impl Iterator<Item = Id> + '_ {
        (0..self.picks.len()).filter_map(|class| self.node_id(Id::from(class)))
    }

    /// The node for a resolved class, with its children resolved.
    #[inline]
    pub fn node(&self, terms: &Terms, class: Id) -> Node {
        terms
            .node(self.node_id(class).unwrap_or_else(|| terms.form_id(class)))
            .map(|child| terms.resolve(child))
    }

    /// Lets the target of each chosen edge subsume its source, and removes what is then dead.
    pub fn commit(&self, graph: &mut RegionGraph) {
        // Only a one-way step can have dropped a leaf.
        if self.edges.is_empty() {
            return;
        }
        for &(source, target) in &self.edges {
            graph.terms.replace(source, target, CHOSEN);
        }
        saturate::remove_unchosen(graph, &|class| self.node_id(class));
    }
}

struct Problem<'p, 'a> {
    terms: &'p Terms<'a>,
    candidates: Candidates<'p>,
    graph: Graph,
    numbers: Vec<Option<ClassId>>,
    classes: Vec<Id>,
    picks: Vec<Pick>,
}

impl Problem<'_, '_> {
    #[inline]
    fn number(&mut self, class: Id) -> ClassId {
        *self.numbers[usize::from(class)].get_or_insert_with(|| {
            self.classes.push(class);
            self.graph.add_class()
        })
    }

    fn add_forms(&mut self, number: ClassId) {
        let (terms, class) = (self.terms, self.classes[number.index()]);
        // A speculatable class may be needed anywhere, so it has only forms that are speculatable too.
        let in_place = self.candidates.in_place.filter(|_| !terms.floats(class));
        let is_usable = |other: Id| other != class && (in_place.is_some() || terms.floats(other));
        let depth = u64::from(terms.loop_depth(class).min(8));
        let inputs = terms.members(class).filter(|&id| terms.is_input_form(id));
        for id in inputs.chain(terms.members(class).filter(|&id| !terms.is_input_form(id))) {
            let node = terms.node(id).map(|child| terms.resolve(child));
            let weight = match (node.kind(), terms.cost(id).or_else(|| in_place?.get(&id).copied()))
            {
                (_, None) => continue,
                (Kind::Leaf, _) if !(self.candidates.has_leaf)(node.owner()) => continue,
                (Kind::Leaf | Kind::Pack | Kind::Result(_), _) => 0,
                (Kind::Constant | Kind::Poison, _) => 1,
                (_, Some(cost)) => u64::from(cost) * COST_WEIGHT + OP_WEIGHT + depth * LOOP_WEIGHT,
            };
            if node.operands().iter().all(|&child| is_usable(child)) {
                let mut children = [number; 3];
                for (slot, &child) in children.iter_mut().zip(node.operands()) {
                    *slot = self.number(child);
                }
                self.graph.add_node(number, weight, &children[..node.operands().len()]);
                self.picks.push(Pick::Node(id));
            }
        }
        for target in terms.refinements(class).map(|target| terms.resolve(target)) {
            if is_usable(target) {
                let child = self.number(target);
                self.graph.add_node(number, 0, &[child]);
                self.picks.push(Pick::Edge(target));
            }
        }
    }
}
