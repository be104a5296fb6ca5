//! Makes the skeleton use the best terms that users' rules have found.
//!
//! Those rules subsume nothing, so the skeleton does not see their one-way steps by itself. Once they
//! are quiet, each value that it uses is extracted, and pointed to the class of the chosen term. An op
//! of that term that is not speculatable is put where the input computed the value that it is part
//! of. The ops that it replaces are then dead.

use ahash::AHashMap;
use smallvec::{SmallVec, smallvec};

use super::RegionGraph;
use super::choice::{Candidates, Choice, Pick};
use super::skeleton::{Blk, InstrId, Source, State, Val};
use super::terms::{Id, Kind, Node};

/// How many of the latest places where a class was put are looked at for one that dominates.
const RECALL: usize = 8;

/// A chosen term, over the leaves that the skeleton has.
#[derive(Clone, Copy)]
enum Built {
    Class(Id),
    /// The tuple of the results of a pinned op.
    Results(InstrId),
}

/// A term, and the block from which on it can be used if it holds a pinned op.
type Placed = (Option<Blk>, Built);

struct Adopter<'g, 'a> {
    graph: &'g mut RegionGraph<'a>,
    /// Each chosen class with how it is computed, as of before any node was added.
    chosen: AHashMap<Id, (Pick, SmallVec<[Id; 3]>, Node)>,

    built: AHashMap<Id, SmallVec<[Placed; 1]>>,
    block: Blk,
    /// The ops of the block so far.
    instrs: Vec<InstrId>,
    /// The term that is being visited, until it is among them.
    current: Option<InstrId>,
    has_changed: bool,
}

/// Returns whether the skeleton has changed.
pub(super) fn adopt_best_terms(graph: &mut RegionGraph) -> bool {
    let in_place = prices_in_place(graph);
    let uses = graph.flow.order.iter().flat_map(|&block| {
        let data = &graph.skeleton.blocks[block];
        let instrs = graph.skeleton.pinned(block).filter(|&instr| !is_unpinned(graph, instr));
        let operands =
            instrs.chain(data.terminator).flat_map(|it| &graph.skeleton.instrs[it].operands);
        operands.chain(data.edges.iter().flat_map(|edge| &edge.args))
    });
    let roots = uses.filter_map(|&val| Some(graph.terms.unpinned(graph.known_class(val)?)));
    let has_leaf = |owner| graph.skeleton.defining_block(Val(owner)).is_some();
    let candidates = Candidates { has_leaf: &has_leaf, in_place: Some(&in_place) };
    let Some(choice) = Choice::new(&graph.terms, roots, candidates) else { return false };
    if graph.terms.setting.trace {
        graph.adopted.extend(choice.node_ids());
    }
    let terms = &graph.terms;
    let entry = |class: Id| {
        let (pick, node) = (choice.pick(class)?, choice.node(terms, class));
        let below =
            if let Pick::Edge(target) = pick { smallvec![target] } else { node.operands().into() };
        Some((class, (pick, below, node)))
    };
    let chosen = (0..terms.node_count()).map(Id::from).filter_map(entry).collect();
    let (order, built, block) = (graph.flow.order.clone(), AHashMap::new(), Blk(0));
    let mut adopter = Adopter {
        graph,
        chosen,
        built,
        block,
        instrs: Vec::new(),
        current: None,
        has_changed: false,
    };
    order.into_iter().for_each(|block| adopter.visit(block));
    adopter.has_changed
}

/// The price of each node that has no effects, but is not speculatable.
pub(super) fn prices_in_place(graph: &mut RegionGraph) -> AHashMap<Id, u32> {
    let mut prices = AHashMap::new();
    for id in (0..graph.terms.node_count()).map(Id::from) {
        if graph.terms.cost(id).is_some() || !graph.terms.is_live(id) || graph.terms.is_effect(id) {
            continue;
        }
        let node = graph.terms.node(id);
        let price = match node.kind() {
            Kind::Scalar(_) => graph.terms.spelled_cost(node),
            Kind::Opaque(op) => graph.shape_of(op).is_term.then(|| graph.terms.price(op)),
            _ => None,
        };
        prices.extend(price.map(|price| (id, price)));
    }
    prices
}

/// Whether rules see a pinned op as a term.
fn is_unpinned(graph: &RegionGraph, instr: InstrId) -> bool {
    let mut classes =
        graph.skeleton.instrs[instr].results().filter_map(|val| graph.known_class(val));
    graph.shape(instr).is_term && classes.any(|class| graph.terms.unpinned(class) != class)
}

impl Adopter<'_, '_> {
    fn visit(&mut self, block: Blk) {
        self.block = block;
        let mut repointed = AHashMap::new();
        for instr in std::mem::take(&mut self.graph.skeleton.blocks[block].instrs) {
            let state = self.graph.skeleton.instrs[instr].state;
            if state == State::Pinned && !is_unpinned(self.graph, instr) {
                self.repoint_operands(instr, &mut repointed);
                self.instrs.push(instr);
                continue;
            }
            // A new op comes first, so that it is the one which stays if the two are equal.
            self.current = Some(instr);
            for val in
                self.graph.skeleton.instrs[instr].results().filter(|_| state != State::Removed)
            {
                let class = self.graph.known_class(val);
                let unpinned = class.map(|class| self.graph.terms.unpinned(class));
                if let Some(unpinned) = unpinned.filter(|_| unpinned != class) {
                    self.build(unpinned, instr);
                }
            }
            self.instrs.extend(self.current.take());
        }
        let data = &self.graph.skeleton.blocks[block];
        if let Some(site) = data.terminator.or(self.instrs.last().copied()) {
            if data.terminator.is_some() {
                self.repoint_operands(site, &mut repointed);
            }
            let mut edges = std::mem::take(&mut self.graph.skeleton.blocks[block].edges);
            for val in edges.iter_mut().flat_map(|edge| &mut edge.args) {
                *val = self.repoint(*val, site, &mut repointed);
            }
            self.graph.skeleton.blocks[block].edges = edges;
        }
        self.graph.skeleton.blocks[block].instrs = std::mem::take(&mut self.instrs);
    }

    fn repoint_operands(&mut self, instr: InstrId, repointed: &mut AHashMap<Val, Val>) {
        for at in 0..self.graph.skeleton.instrs[instr].operands.len() {
            let val = self.graph.skeleton.instrs[instr].operands[at];
            self.graph.skeleton.instrs[instr].operands[at] = self.repoint(val, instr, repointed);
        }
    }

    /// The value to use in the place of `val`.
    fn repoint(&mut self, val: Val, site: InstrId, repointed: &mut AHashMap<Val, Val>) -> Val {
        let Some(old) = self.graph.known_class(val).filter(|_| !self.graph.frozen.contains(&val))
        else {
            return val;
        };
        match self.build(self.graph.terms.unpinned(old), site) {
            Some(Built::Class(new))
                if self.graph.terms.resolve(new) != self.graph.terms.resolve(old) =>
            {
                self.has_changed = true;
                self.graph.terms.mark_input(new);
                let skeleton = &mut self.graph.skeleton;
                let add = || skeleton.add_val(skeleton.vals[val].ty, Some(new), Source::Same(val));
                *repointed.entry(val).or_insert_with(add)
            }
            _ => val,
        }
    }

    fn available(&self, class: Id) -> Option<Placed> {
        let mut places = self.built.get(&class)?.iter().rev().take(RECALL);
        places
            .find(|place| place.0.is_none_or(|from| self.graph.flow.dominates(from, self.block)))
            .copied()
    }

    /// The chosen term of a class, whose pinned ops are added here if they have not run yet.
    fn build(&mut self, root: Id, site: InstrId) -> Option<Built> {
        let mut open: SmallVec<[Id; 8]> = smallvec![root];
        while let Some(&class) = open.last() {
            if self.available(class).is_some() {
                open.pop();
                continue;
            }
            let (pick, below, node) = self.chosen.get(&class)?.clone();
            let waiting = open.len();
            open.extend(below.iter().copied().filter(|&child| self.available(child).is_none()));
            if open.len() > waiting {
                continue;
            }
            let parts: SmallVec<[_; 3]> =
                below.iter().filter_map(|&it| self.available(it)).collect();
            let is_local = parts.iter().any(|part| part.0.is_some());
            let (is_pinned, built) = match pick {
                Pick::Edge(_) => (false, parts[0].1),
                Pick::Node(id) => self.build_node((id, node), &parts, site)?,
            };
            let from = (is_local || is_pinned).then_some(self.block);
            self.built.entry(class).or_default().push((from, built));
        }
        self.available(root).map(|place| place.1)
    }

    /// The node `id` over `parts`, which are what its children have become. Also returns
    /// whether it is a pinned op.
    fn build_node(
        &mut self,
        (id, old): (Id, Node),
        parts: &[Placed],
        site: InstrId,
    ) -> Option<(bool, Built)> {
        let graph = &mut *self.graph;
        let mut classes = SmallVec::<[Id; 3]>::new();
        for part in parts {
            match (part.1, old.kind()) {
                (Built::Class(class), _) => classes.push(class),
                (Built::Results(instr), Kind::Result(at)) => {
                    let val = graph.skeleton.instrs[instr].results().nth(at as usize)?;
                    return Some((true, Built::Class(graph.known_class(val)?)));
                }
                (Built::Results(_), _) => return None,
            }
        }
        let mut children = classes.iter();
        let node = old.map(|child| children.next().copied().unwrap_or(child));
        if graph.terms.cost(id).is_none() {
            return Some((true, self.pin(node, site)?));
        }
        if node == old {
            return Some((false, Built::Class(graph.terms.find(id))));
        }
        let copy = graph.terms.insert(graph.terms.resolve_children(node).0, false);
        graph.terms.vouch_for(copy);
        let class = graph.terms.resolve(copy);
        graph.terms.floats(class).then_some((false, Built::Class(class)))
    }

    /// The op for a node that is not speculatable: `site` if that is the same, and else a new one.
    fn pin(&mut self, node: Node, site: InstrId) -> Option<Built> {
        let graph = &mut *self.graph;
        let data = &graph.skeleton.instrs[site];
        let current = |node: Node| graph.terms.resolve_children(node).0;
        let is_same = data.state == State::Pinned
            && data.node.is_some_and(|own| current(graph.terms.node(own)) == current(node));
        let instr = if is_same {
            self.instrs.extend(self.current.take());
            site
        } else {
            (!graph.skeleton.blocks[self.block].is_closed).then_some(())?;
            let place = (data.origin, data.location, self.block);
            let (op, operands) = graph.op_of(node)?;
            let results = graph.terms.op(op).results.clone();
            let instr = graph.add_instr(op, operands, results, place);
            graph.skeleton.instrs[instr].state = State::Pinned;
            let rank = graph.skeleton.blocks[self.block].rank;
            for val in graph.skeleton.instrs[instr].results() {
                graph.define_leaf_at(val, self.block, rank);
            }
            self.instrs.push(instr);
            self.has_changed = true;
            instr
        };
        let mut results = graph.skeleton.instrs[instr].results();
        Some(match results.len() {
            1 => Built::Class(graph.known_class(results.next()?)?),
            _ => Built::Results(instr),
        })
    }
}
