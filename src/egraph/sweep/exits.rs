//! Decides which edges of a block can still be taken.

use super::Sweep;
use crate::dialect::scalar::{self, Bits, Constant, Lane, Operator};
use crate::dialect::{Construct, Role, Selector, Trips};
use crate::egraph::RegionGraph;
use crate::egraph::control::{dissolve_along, straighten};
use crate::egraph::queries::{edge_for, selector};
use crate::egraph::skeleton::{Blk, ConstructId, Exit};
use crate::egraph::terms::{Cause, Id, Node};

const KNOWN_BRANCH: Cause = Cause::Engine("known-branch");
const KNOWN_REGION: Cause = Cause::Engine("known-region");
const NO_TRIPS: Cause = Cause::Engine("loop-with-no-trips");
const ONE_TRIP: Cause = Cause::Engine("loop-with-one-trip");
const RUNS_ONCE: Cause = Cause::Engine("region-runs-once");

impl Sweep<'_, '_> {
    pub(super) fn visit_exit(&mut self, block: Blk) {
        let Some(terminator) = self.graph.skeleton.blocks[block].terminator else { return };
        let operands = self.operand_classes(terminator, block);
        for edge in 0..self.graph.skeleton.blocks[block].edges.len() {
            for port in 0..self.graph.skeleton.blocks[block].edges[edge].args.len() {
                self.class(self.graph.skeleton.blocks[block].edges[edge].args[port]);
            }
        }
        let taken = operands.first().and_then(|&class| taken_edge(self.graph, block, class));
        let taken = taken.or_else(|| self.edge_by_dialect(terminator, &operands));
        match (self.graph.skeleton.blocks[block].exit, taken) {
            (Exit::Branch, Some(edge)) if !self.graph.skeleton.blocks[block].is_rigid => {
                self.keep_edge(block, edge, KNOWN_BRANCH, Some(operands[0]));
            }
            (Exit::Branch, Some(edge)) if straighten(self.graph, block, edge) => {
                self.keep_edge(block, edge, KNOWN_REGION, Some(operands[0]));
            }
            (Exit::Enter(construct), Some(edge)) => {
                self.graph.skeleton.dissolve(construct);
                self.keep_edge(block, edge, KNOWN_REGION, Some(operands[0]));
            }
            (Exit::Enter(construct), None) => {
                self.graph.skeleton.constructs[construct].rank = self.rank;
                self.visit_construct(block, construct, &operands);
            }
            (Exit::Yield(construct), _)
                if self.graph.skeleton.constructs[construct].is_dissolved =>
            {
                let edges = &mut self.graph.skeleton.blocks[block].edges;
                edges.iter_mut().rev().skip(1).for_each(|edge| edge.is_dead = true);
            }
            // The test of a loop fails at once.
            (Exit::Yield(construct), Some(1)) => {
                self.graph.skeleton.dissolve(construct);
                self.keep_edge(block, 1, NO_TRIPS, Some(operands[0]));
            }
            (Exit::Opaque, _) => {
                self.rank += 1;
                for val in self.graph.skeleton.instrs[terminator].results() {
                    self.define_leaf(val, block);
                }
            }
            _ => {}
        }
    }

    fn keep_edge(&mut self, block: Blk, kept: usize, rule: Cause, reason: Option<Id>) {
        for (at, edge) in self.graph.skeleton.blocks[block].edges.iter_mut().enumerate() {
            edge.is_dead = at != kept;
        }
        self.invalidated |= self.graph.note_edges(rule, block, reason);
    }

    fn visit_construct(&mut self, block: Blk, construct: ConstructId, operands: &[Id]) {
        let data = &self.graph.skeleton.constructs[construct];
        let entry = data.entries[0];
        match self.graph.shape(data.enter).clone().role {
            Role::Construct(Construct::Counted { trips, .. }) => {
                match count_trips(self.graph, trips, operands) {
                    Some(0) => {
                        self.graph.skeleton.dissolve(construct);
                        self.keep_edge(block, 1, NO_TRIPS, Some(operands[0]));
                    }
                    Some(1) => {
                        self.graph.skeleton.dissolve(construct);
                        self.keep_edge(block, 0, ONE_TRIP, Some(operands[0]));
                        enter_once(self.graph, block, construct);
                    }
                    _ => {}
                }
            }
            Role::Construct(Construct::Once { .. })
                if dissolve_along(self.graph, construct, self.graph.skeleton.chain(entry)) =>
            {
                self.keep_edge(block, 0, RUNS_ONCE, None);
            }
            _ => {}
        }
    }
}

/// The only edge that `block` can take when its exit tests `class`.
fn taken_edge(graph: &RegionGraph, block: Blk, class: Id) -> Option<usize> {
    let terms = &graph.terms;
    match selector(graph, block)? {
        Selector::Cases { cases, default } if terms.word(class).is_none() => {
            let is_possible =
                |case: &(Bits, u32)| case.0.to_u64().is_none_or(|w| terms.facts(class).allows(w));
            (!cases.iter().any(is_possible)).then_some(*default as usize)
        }
        _ => edge_for(graph, block, terms.word(class)?),
    }
}

/// Passes the lower bound to the counter of a loop with one trip, and kills its back edge.
fn enter_once(graph: &mut RegionGraph, head: Blk, construct: ConstructId) {
    let body = graph.skeleton.constructs[construct].entries[0];
    let lower = graph.skeleton.exit_operands(head)[0];
    graph.skeleton.blocks[body].fixed = 0;
    for &at in graph.flow.predecessors(body) {
        let edge = &mut graph.skeleton.blocks[at.from].edges[at.index as usize];
        edge.args.insert(0, lower);
        edge.is_dead = at.from != head;
    }
}

/// The trips of a counted loop, if they are known to be none or one.
fn count_trips(graph: &mut RegionGraph, trips: Trips, operands: &[Id]) -> Option<u8> {
    let &[lower, upper, step, ..] = operands else { return None };
    let sort = graph.terms.sort_of(lower);
    let boolean = graph.terms.boolean(sort);
    let compare = |graph: &mut RegionGraph, operator, a, b| {
        let class =
            graph.terms.add(Node::scalar(operator, scalar::Family::Arith, boolean, &[a, b]));
        graph.terms.word(class).map(|word| word != 0)
    };
    let (lane, bits) = (graph.terms.lane(sort), graph.terms.setting.index_bits);
    let constants = [lower, upper, step].map(|class| graph.terms.constant(class));
    let fold = |operator: Operator, a: &Constant, b: &Constant| {
        let to = if operator.is_comparison() { Lane::Int(1) } else { lane };
        scalar::fold(operator, lane, to, &[a.clone(), b.clone()], bits)
    };
    let holds = |operator, a: &Constant, b: &Constant| {
        Some(fold(operator, a, b)? == Constant::Bits(Bits::from_u64(1, 1)))
    };
    let (enters, next_is_out) = match trips {
        Trips::Below { signed: true } => (Operator::LtS, Operator::LeS),
        Trips::Below { signed: false } => (Operator::LtU, Operator::LeU),
        Trips::Through => {
            let zero = graph.terms.add_word(sort, 0);
            compare(graph, Operator::LtS, zero, step).filter(|&ascends| ascends)?;
            (Operator::LeS, Operator::LtS)
        }
        Trips::Unknown => return None,
    };
    if !compare(graph, enters, lower, upper)? {
        // `Through` divides `upper - lower + step`, which must not wrap.
        let is_exact = trips != Trips::Through || constants.iter().all(Option::is_some);
        return is_exact.then_some(0);
    }
    let [Some(lower), Some(upper), Some(step)] = &constants else { return None };
    let next = fold(Operator::Add, lower, step)?;
    (holds(next_is_out, upper, &next)? && holds(enters, lower, &next)?).then_some(1)
}
