//! Decides which edges of a block can still be taken.

use crate::dialect::scalar::{self, Bits, Constant, Lane, Operator};
use crate::dialect::{Construct, Role, Selector, Trips};
use crate::egraph::RegionGraph;
use crate::egraph::skeleton::{Blk, ConstructId, Exit};
use crate::egraph::terms::{Cause, Id, Node};

const KNOWN_BRANCH: Cause = Cause::Engine("known-branch");
const KNOWN_REGION: Cause = Cause::Engine("known-region");
const NO_TRIPS: Cause = Cause::Engine("loop-with-no-trips");
const ONE_TRIP: Cause = Cause::Engine("loop-with-one-trip");
const RUNS_ONCE: Cause = Cause::Engine("region-runs-once");

impl RegionGraph<'_> {
    pub(super) fn visit_exit(&mut self, block: Blk) {
        let Some(terminator) = self.skeleton.blocks[block].terminator else { return };
        let operands = self.operand_classes(terminator, block);
        for edge in 0..self.skeleton.blocks[block].edges.len() {
            for port in 0..self.skeleton.blocks[block].edges[edge].args.len() {
                self.class(self.skeleton.blocks[block].edges[edge].args[port]);
            }
        }
        let taken = operands.first().and_then(|&class| self.taken_edge(block, class));
        let taken = taken.or_else(|| self.edge_by_dialect(terminator, &operands));
        match (self.skeleton.blocks[block].exit, taken) {
            (Exit::Branch, Some(edge)) if !self.skeleton.blocks[block].is_rigid => {
                self.keep_edge(block, edge, KNOWN_BRANCH, Some(operands[0]));
            }
            (Exit::Branch, Some(edge)) if self.straighten(block, edge) => {
                self.keep_edge(block, edge, KNOWN_REGION, Some(operands[0]));
            }
            (Exit::Enter(construct), Some(edge)) => {
                self.skeleton.dissolve(construct);
                self.keep_edge(block, edge, KNOWN_REGION, Some(operands[0]));
            }
            (Exit::Enter(construct), None) => {
                self.skeleton.constructs[construct].rank = self.rank;
                self.visit_construct(block, construct, &operands);
            }
            (Exit::Yield(construct), _) if self.skeleton.constructs[construct].is_dissolved => {
                let edges = &mut self.skeleton.blocks[block].edges;
                edges.iter_mut().rev().skip(1).for_each(|edge| edge.is_dead = true);
            }
            // The test of a loop fails at once.
            (Exit::Yield(construct), Some(1)) => {
                self.skeleton.dissolve(construct);
                self.keep_edge(block, 1, NO_TRIPS, Some(operands[0]));
            }
            (Exit::Opaque, _) => {
                self.rank += 1;
                for val in self.skeleton.instrs[terminator].results() {
                    self.define_leaf(val, block);
                }
            }
            _ => {}
        }
    }

    /// The only edge that `block` can take when its exit tests `class`.
    pub(in crate::egraph) fn taken_edge(&self, block: Blk, class: Id) -> Option<usize> {
        let terms = &self.terms;
        match self.selector(block)? {
            Selector::Cases { cases, default } if terms.word(class).is_none() => {
                let is_possible = |case: &(Bits, u32)| {
                    case.0.to_u64().is_none_or(|w| terms.facts(class).allows(w))
                };
                (!cases.iter().any(is_possible)).then_some(*default as usize)
            }
            _ => self.edge_for(block, terms.word(class)?),
        }
    }

    /// The edge that `block` takes when the value that its exit tests is `word`.
    pub(in crate::egraph) fn edge_for(&self, block: Blk, word: u64) -> Option<usize> {
        match self.selector(block)? {
            Selector::Condition => Some(usize::from(word == 0)),
            Selector::Cases { cases, default } => {
                let edge_at = |mask: u64| {
                    let matches = |case: &&(Bits, u32)| {
                        case.0.to_u64().is_some_and(|w| (w ^ word) & mask == 0)
                    };
                    cases.iter().find(matches).map_or(*default, |case| case.1) as usize
                };
                // An `index` must pick the same case at either width.
                let tested = *self.skeleton.exit_operands(block).first()?;
                let is_index = self.skeleton.vals[tested].ty == crate::ir::Type::INDEX;
                let edge = edge_at(u64::MAX);
                (!is_index || edge == edge_at(u32::MAX.into())).then_some(edge)
            }
            Selector::Always | Selector::Unknown => None,
        }
    }

    fn keep_edge(&mut self, block: Blk, kept: usize, rule: Cause, reason: Option<Id>) {
        for (at, edge) in self.skeleton.blocks[block].edges.iter_mut().enumerate() {
            edge.is_dead = at != kept;
        }
        self.note_edges(rule, block, reason);
    }

    fn visit_construct(&mut self, block: Blk, construct: ConstructId, operands: &[Id]) {
        let data = &self.skeleton.constructs[construct];
        let entry = data.entries[0];
        match self.shape(data.enter).clone().role {
            Role::Construct(Construct::Counted { trips, .. }) => {
                match self.count_trips(trips, operands) {
                    Some(0) => {
                        self.skeleton.dissolve(construct);
                        self.keep_edge(block, 1, NO_TRIPS, Some(operands[0]));
                    }
                    Some(1) => {
                        self.skeleton.dissolve(construct);
                        self.keep_edge(block, 0, ONE_TRIP, Some(operands[0]));
                        self.enter_once(block, construct);
                    }
                    _ => {}
                }
            }
            Role::Construct(Construct::Once { .. })
                if self.dissolve_along(construct, self.skeleton.chain(entry)) =>
            {
                self.keep_edge(block, 0, RUNS_ONCE, None);
            }
            _ => {}
        }
    }

    /// Passes the lower bound to the counter of a loop with one trip, and kills its back edge.
    fn enter_once(&mut self, head: Blk, construct: ConstructId) {
        let body = self.skeleton.constructs[construct].entries[0];
        let lower = self.skeleton.exit_operands(head)[0];
        self.skeleton.blocks[body].fixed = 0;
        for &at in self.flow.predecessors(body) {
            let edge = &mut self.skeleton.blocks[at.from].edges[at.index as usize];
            edge.args.insert(0, lower);
            edge.is_dead = at.from != head;
        }
    }

    /// The trips of a counted loop, if they are known to be none or one.
    fn count_trips(&mut self, trips: Trips, operands: &[Id]) -> Option<u8> {
        let &[lower, upper, step, ..] = operands else { return None };
        let sort = self.terms.sort_of(lower);
        let boolean = self.terms.boolean(sort);
        let compare = |graph: &mut Self, operator, a, b| {
            let class =
                graph.terms.add(Node::scalar(operator, scalar::Family::Arith, boolean, &[a, b]));
            graph.terms.word(class).map(|word| word != 0)
        };
        let (lane, bits) = (self.terms.lane(sort), self.terms.setting.index_bits);
        let constants = [lower, upper, step].map(|class| self.terms.constant(class));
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
                let zero = self.terms.add_word(sort, 0);
                compare(self, Operator::LtS, zero, step).filter(|&ascends| ascends)?;
                (Operator::LeS, Operator::LtS)
            }
            Trips::Unknown => return None,
        };
        if !compare(self, enters, lower, upper)? {
            // `Through` divides `upper - lower + step`, which must not wrap.
            let is_exact = trips != Trips::Through || constants.iter().all(Option::is_some);
            return is_exact.then_some(0);
        }
        let [Some(lower), Some(upper), Some(step)] = &constants else { return None };
        let next = fold(Operator::Add, lower, step)?;
        (holds(next_is_out, upper, &next)? && holds(enters, lower, &next)?).then_some(1)
    }
}
