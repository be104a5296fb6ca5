//! Simplifies branches: skips blocks that only forward, turns cheap diamonds into selects, and joins
//! chains of blocks.
//!
//! Each rule looks only at the edges that leave one block, and at counts of predecessors.

use smallvec::SmallVec;

use super::rigid::{may_join_rigid, straighten};
use crate::dialect::scalar::{self, Family, Flags, Operator};
use crate::dialect::{self, Construct, Role, Selector};
use crate::egraph::RegionGraph;
use crate::egraph::passes::Invalidated;
use crate::egraph::queries::{has_effects, selector};
use crate::egraph::skeleton::{Blk, ConstructId, Edge, Exit, InstrId, Source, Val};
use crate::egraph::terms::{Cause, Node};
use crate::ir::{Attr, Table, Type};

const SKIP: Cause = Cause::Engine("skip-forwarding-block");
const SAME_TARGET: Cause = Cause::Engine("branch-with-one-target");
const SELECT: Cause = Cause::Engine("branch-to-select");
const JOIN: Cause = Cause::Engine("join-blocks");

/// How many forwarding blocks in a row are skipped at once; they may form a circle.
const HOPS: usize = 4;
/// The work of an arm that is done on both paths once it is a select, in selects.
const ARM_BUDGET: u32 = 4;
/// Longer blocks are joined top down, so that no op is moved again and again.
const SHORT_BLOCK: usize = 64;

struct Simplifier<'g, 'a> {
    graph: &'g mut RegionGraph<'a>,
    /// How many edges lead to each block.
    counts: Table<Blk, u32>,
    invalidated: Invalidated,
}

pub(in crate::egraph) fn simplify_branches(graph: &mut RegionGraph) -> Invalidated {
    let mut counts = Table::filled(graph.skeleton.blocks.len(), 0);
    for &block in &graph.flow.order {
        counts[block] = graph.flow.predecessors(block).len() as u32;
    }
    let mut simplifier = Simplifier { graph, counts, invalidated: Invalidated::empty() };
    simplifier.visit_blocks();
    simplifier.invalidated
}

impl Simplifier<'_, '_> {
    fn visit_blocks(&mut self) {
        for position in (0..self.graph.flow.order.len()).rev() {
            let block = self.graph.flow.order[position];
            while !self.graph.skeleton.blocks[block].is_removed {
                self.skip_forwarding_blocks(block);
                match self.graph.skeleton.blocks[block].exit {
                    Exit::Branch if self.graph.skeleton.blocks[block].is_rigid => {
                        self.flatten_selection(block)
                    }
                    Exit::Branch => self.flatten_branch(block),
                    Exit::Enter(construct) => self.flatten_construct(block, construct),
                    _ => {}
                }
                if !self.join_successor(block, SHORT_BLOCK) {
                    break;
                }
            }
        }
        for position in 0..self.graph.flow.order.len() {
            let block = self.graph.flow.order[position];
            while !self.graph.skeleton.blocks[block].is_removed
                && self.join_successor(block, usize::MAX)
            {}
        }
    }

    fn join_successor(&mut self, block: Blk, longest: usize) -> bool {
        let data = &self.graph.skeleton.blocks[block];
        let (Exit::Jump | Exit::Fall, [edge]) = (data.exit, &data.edges[..]) else { return false };
        let (next, target) = (edge.to, &self.graph.skeleton.blocks[edge.to]);
        let is_free =
            data.exit == Exit::Fall || !data.is_rigid || may_join_rigid(self.graph, block, next);
        if self.counts[next] != 1 || next == block || !is_free || target.instrs.len() > longest {
            return false;
        }
        let passed: SmallVec<[(Val, Val); 4]> =
            target.args.iter().copied().zip(edge.args.iter().copied()).collect();
        for (arg, by) in passed {
            if self.graph.skeleton.vals[arg].source == Source::Argument(next) {
                self.graph.replace_value(arg, by, JOIN);
            }
        }
        self.invalidated |= self.graph.note_edges(JOIN, block, None);
        self.graph.skeleton.append_block(block, next);
        true
    }

    fn skip_forwarding_blocks(&mut self, block: Blk) {
        if !matches!(self.graph.skeleton.blocks[block].exit, Exit::Jump | Exit::Branch) {
            return;
        }
        for index in 0..self.graph.skeleton.blocks[block].edges.len() {
            for _ in 0..HOPS {
                let over = self.graph.skeleton.blocks[block].edges[index].to;
                let Some(edge) = edge_past(self.graph, block, index) else { break };
                let annotations = self.graph.skeleton.blocks[over].annotations;
                if annotations != Attr::EMPTY {
                    self.graph.skeleton.blocks[block].annotations = annotations;
                }
                self.counts[edge.to] += 1;
                self.graph.skeleton.blocks[block].edges[index] = edge;
                self.release(over);
                self.invalidated |= self.graph.note_edges(SKIP, block, None);
            }
        }
    }

    /// Notes that an edge to a block without effects is gone; the last one takes the block along.
    fn release(&mut self, block: Blk) {
        self.counts[block] -= 1;
        if self.counts[block] == 0 {
            self.graph.skeleton.blocks[block].is_removed = true;
            for edge in std::mem::take(&mut self.graph.skeleton.blocks[block].edges) {
                self.counts[edge.to] -= 1;
            }
        }
    }

    fn flatten_branch(&mut self, block: Blk) {
        let data = &self.graph.skeleton.blocks[block];
        let Some(Role::Branch(branch)) = data.terminator.map(|instr| &self.graph.shape(instr).role)
        else {
            return;
        };
        let (family, is_two_way) = (branch.family, branch.selector == Selector::Condition);
        let mut edges = data.edges.clone();
        let mut arms: SmallVec<[Blk; 2]> = SmallVec::new();
        if is_two_way && edges[0].to != edges[1].to {
            let condition = self.graph.skeleton.exit_operands(block)[0];
            let past = [0, 1].map(|at| {
                let arm = edges[at].to;
                let is_arm = self.counts[arm] == 1
                    && self.graph.skeleton.blocks[arm].exit == Exit::Jump
                    && arm != block;
                (is_arm && is_cheap_arm(self.graph, arm, family, condition))
                    .then(|| self.graph.skeleton.blocks[arm].edges[0].clone())
            });
            for at in 0..2 {
                let meets = |edge: &Edge| {
                    edge.to == edges[1 - at].to
                        || past[1 - at].as_ref().is_some_and(|other| other.to == edge.to)
                };
                if let Some(edge) =
                    past[at].clone().filter(|edge| edges[0].to != edges[1].to && meets(edge))
                {
                    arms.push(std::mem::replace(&mut edges[at], edge).to);
                }
            }
        }
        let to = edges[0].to;
        let is_whole =
            !self.graph.skeleton.blocks[block].is_rigid || self.graph.skeleton.blocks[to].is_closed;
        if !is_whole || edges.iter().any(|edge| edge.to != to) {
            return;
        }
        // Each arm loses a jump, and a target with no other way in is joined.
        let saved = arms.len() + usize::from(self.counts[to] as usize == edges.len());
        let Some(args) =
            self.unite_edges(block, &edges, is_two_way.then_some(family), saved, &arms)
        else {
            return;
        };
        for &arm in &arms {
            (self.graph.skeleton.blocks[arm].is_removed, self.counts[arm]) = (true, 0);
        }
        self.counts[to] -= edges.len() as u32 - 1;
        self.graph.skeleton.set_only_edge(block, Edge::new(to, args));
    }

    fn flatten_construct(&mut self, block: Blk, construct: ConstructId) {
        let data = self.graph.skeleton.constructs[construct].clone();
        let Role::Construct(Construct::Choice { selector: Selector::Condition, family }) =
            self.graph.shape(data.enter).role
        else {
            return;
        };
        let condition = self.graph.skeleton.exit_operands(block)[0];
        let mut edges = Vec::new();
        for &arm in &data.entries {
            if self.graph.skeleton.blocks[arm].exit != Exit::Yield(construct)
                || !is_cheap_arm(self.graph, arm, family, condition)
            {
                return;
            }
            edges.push(self.graph.skeleton.blocks[arm].edges[0].clone());
        }
        // The op and its two yields go.
        let Some(args) = self.unite_edges(block, &edges, Some(family), 3, &data.entries) else {
            return;
        };
        for &arm in &data.entries {
            self.graph.skeleton.blocks[arm].is_removed = true;
        }
        self.counts[data.after] = 1;
        self.graph.skeleton.bypass(construct, args);
    }

    /// The values for one edge that does what the branch of `block` between `edges` to one target
    /// does, at the price of at most `allowed` selects of `family`. On success, the ops of `arms`
    /// have moved to `block`.
    fn unite_edges(
        &mut self,
        block: Blk,
        edges: &[Edge],
        family: Option<Family>,
        allowed: usize,
        arms: &[Blk],
    ) -> Option<SmallVec<[Val; 4]>> {
        let cx = self.graph.cx();
        let terminator = self.graph.skeleton.blocks[block].terminator?;
        let mut selects: SmallVec<[_; 4]> = SmallVec::new();
        let mut new_ops = 0;
        for port in 0..edges[0].args.len() {
            let class = self.graph.known_class(edges[0].args[port])?;
            if edges.iter().all(|edge| self.graph.known_class(edge.args[port]) == Some(class)) {
                continue;
            }
            let vals = [
                self.graph.skeleton.exit_operands(block)[0],
                edges[0].args[port],
                edges[1].args[port],
            ];
            let ty = self.graph.skeleton.vals[vals[1]].ty;
            let is_shaped = self.graph.terms.is_shaped(self.graph.terms.sort_of(class));
            let operator = if is_shaped { Operator::SelectAll } else { Operator::Select };
            let spelled =
                scalar::spell(cx, family?, operator, Flags::empty(), Type::I1, ty, &[None; 3]);
            let spelled = spelled.filter(|_| dialect::may_select(cx, self.graph.target, ty))?;
            let (op, operands) = self.graph.intern_spelled(&spelled, &vals, ty);
            let classes: SmallVec<[_; 3]> =
                operands.iter().map(|&val| self.graph.class(val)).collect();
            let node = self.graph.terms.op_node(op, &classes);
            let result = self.graph.terms.add(node);
            new_ops += usize::from(
                !self.graph.terms.is_input(result) && !self.graph.terms.is_constant(result),
            );
            if new_ops > allowed {
                return None;
            }
            selects.push((port, op, operands, ty));
        }

        self.invalidated |= self.graph.note_edges(
            if selects.is_empty() { SAME_TARGET } else { SELECT },
            block,
            None,
        );
        for &arm in arms {
            self.graph.skeleton.move_instrs(arm, block);
        }
        let mut args = edges[0].args.clone();
        for port in (0..args.len()).filter(|&port| selects.iter().all(|select| select.0 != port)) {
            args[port] = edges[1..]
                .iter()
                .fold(args[port], |all, edge| self.graph.either(all, edge.args[port]));
        }
        let place = &self.graph.skeleton.instrs[terminator];
        let place = (place.origin, place.location, block);
        for (port, op, operands, ty) in selects {
            let instr = self.graph.add_instr(op, operands, [ty], place);
            let data = &mut self.graph.skeleton.blocks[block];
            data.instrs.push(instr);
            data.work = data.work.saturating_add(self.graph.terms.price(op).max(1));
            visit_new(self.graph, instr);
            args[port] = self.graph.skeleton.instrs[instr].results().next()?;
        }
        Some(args)
    }

    /// Turns a selection with cheap arms into selects. `block` is rigid and ends in a branch.
    fn flatten_selection(&mut self, block: Blk) {
        let data = &self.graph.skeleton.blocks[block];
        if data
            .part_of
            .is_some_and(|construct| self.graph.skeleton.constructs[construct].entries[0] == block)
        {
            self.flatten_branch(block);
            if self.graph.skeleton.blocks[block].exit == Exit::Jump {
                straighten(self.graph, block, 0);
            }
        }
    }
}

/// The edge that does what an edge and the forwarding block at its end do together.
fn edge_past(graph: &RegionGraph, block: Blk, index: usize) -> Option<Edge> {
    let from = &graph.skeleton.blocks[block];
    let first = &from.edges[index];
    let over = &graph.skeleton.blocks[first.to];
    let (Exit::Jump, [second]) = (over.exit, &over.edges[..]) else { return None };
    let can_annotate = [Attr::EMPTY, over.annotations].contains(&from.annotations)
        && matches!(selector(graph, block), None | Some(Selector::Condition));
    if over.work != 0
        || over.is_rigid
        || second.to == first.to
        || first.to == block
        || over.annotations != Attr::EMPTY && !can_annotate
        || !over.args.is_empty() && graph.flow.dominates_others(first.to)
        || has_effects(graph, first.to)
        || !passes_like(graph, block, first.to, &second.args)
    {
        return None;
    }
    let passed = |&val: &Val| {
        let class = graph.known_class(val)?;
        match graph.leaf_value(class).and_then(|leaf| over.args.iter().position(|&arg| arg == leaf))
        {
            Some(port) => first.args.get(port).copied(),
            None if over.args.is_empty() => Some(val),
            None => (graph.earliest_block(class)? != first.to).then_some(val),
        }
    };
    Some(Edge {
        to: second.to,
        args: second.args.iter().map(passed).collect::<Option<_>>()?,
        is_dead: false,
    })
}

/// Whether the branch of `block` may pass the values that the one of `other` does.
fn passes_like(graph: &RegionGraph, block: Blk, other: Blk, vals: &[Val]) -> bool {
    let family = |block: Blk| match &graph.shape(graph.skeleton.blocks[block].terminator?).role {
        Role::Branch(branch) => Some(branch.family),
        _ => None,
    };
    let is_same = family(block) == family(other) && family(block) != Some(Family::Arith);
    is_same || vals.iter().all(|&val| graph.may_pass(graph.skeleton.vals[val].ty))
}

/// Whether a block has no effect, and so little work that it may as well always be done.
fn is_cheap_arm(graph: &mut RegionGraph, block: Blk, family: Family, condition: Val) -> bool {
    let data = &graph.skeleton.blocks[block];
    if !data.args.is_empty()
        || data.is_landmark
        || data.annotations != Attr::EMPTY
        || has_effects(graph, block)
    {
        return false;
    }
    let work = data.work;
    let class = graph.class(condition);
    let unit = Node::scalar(Operator::Select, family, graph.terms.sort_of(class), &[class; 3]);
    work <= ARM_BUDGET.saturating_mul(graph.terms.spelled_cost(unit).unwrap_or(0))
}

/// Classes the result of a scalar op that cannot trap, which a rule has made between sweeps.
fn visit_new(graph: &mut RegionGraph, instr: InstrId) {
    let data = graph.skeleton.instrs[instr].clone();
    let operands: SmallVec<[_; 4]> = data.operands.iter().map(|&val| graph.class(val)).collect();
    let node = graph.terms.op_node(data.op, &operands);
    let id = graph.terms.add_input(node);
    data.results().for_each(|val| graph.skeleton.vals[val].class = Some(id));
}
