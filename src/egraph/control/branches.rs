//! Simplifies branches: skips blocks that only forward, turns cheap diamonds into selects, and joins
//! chains of blocks.
//!
//! Each rule looks only at the edges that leave one block, and at counts of predecessors.

use smallvec::SmallVec;

use crate::dialect::scalar::{self, Family, Flags, Operator};
use crate::dialect::{self, Construct, Role, Selector};
use crate::egraph::RegionGraph;
use crate::egraph::skeleton::{Blk, ConstructId, Edge, Exit, Source, Val};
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

/// How many edges lead to each block.
pub(super) type Counts = Table<Blk, u32>;

impl RegionGraph<'_> {
    pub(in crate::egraph) fn simplify_branches(&mut self) {
        let mut counts = Table::filled(self.skeleton.blocks.len(), 0);
        for &block in &self.flow.order {
            counts[block] = self.flow.predecessors(block).len() as u32;
        }
        for position in (0..self.flow.order.len()).rev() {
            let block = self.flow.order[position];
            while !self.skeleton.blocks[block].is_removed {
                self.skip_forwarding_blocks(block, &mut counts);
                match self.skeleton.blocks[block].exit {
                    Exit::Branch if self.skeleton.blocks[block].is_rigid => {
                        self.flatten_selection(block, &mut counts)
                    }
                    Exit::Branch => self.flatten_branch(block, &mut counts),
                    Exit::Enter(construct) => self.flatten_construct(block, construct, &mut counts),
                    _ => {}
                }
                if !self.join_successor(block, &counts, SHORT_BLOCK) {
                    break;
                }
            }
        }
        for position in 0..self.flow.order.len() {
            let block = self.flow.order[position];
            while !self.skeleton.blocks[block].is_removed
                && self.join_successor(block, &counts, usize::MAX)
            {}
        }
    }

    pub(super) fn has_effects(&self, block: Blk) -> bool {
        self.skeleton.pinned(block).next().is_some()
    }

    fn join_successor(&mut self, block: Blk, counts: &Counts, longest: usize) -> bool {
        let data = &self.skeleton.blocks[block];
        let (Exit::Jump | Exit::Fall, [edge]) = (data.exit, &data.edges[..]) else { return false };
        let (next, target) = (edge.to, &self.skeleton.blocks[edge.to]);
        let is_free = data.exit == Exit::Fall || !data.is_rigid || self.may_join_rigid(block, next);
        if counts[next] != 1 || next == block || !is_free || target.instrs.len() > longest {
            return false;
        }
        let passed: SmallVec<[(Val, Val); 4]> =
            target.args.iter().copied().zip(edge.args.iter().copied()).collect();
        for (arg, by) in passed {
            if self.skeleton.vals[arg].source == Source::Argument(next) {
                self.replace_value(arg, by, JOIN);
            }
        }
        self.note_edges(JOIN, block, None);
        self.skeleton.append_block(block, next);
        true
    }

    fn skip_forwarding_blocks(&mut self, block: Blk, counts: &mut Counts) {
        if !matches!(self.skeleton.blocks[block].exit, Exit::Jump | Exit::Branch) {
            return;
        }
        for index in 0..self.skeleton.blocks[block].edges.len() {
            for _ in 0..HOPS {
                let over = self.skeleton.blocks[block].edges[index].to;
                let Some(edge) = self.edge_past(block, index) else { break };
                let annotations = self.skeleton.blocks[over].annotations;
                if annotations != Attr::EMPTY {
                    self.skeleton.blocks[block].annotations = annotations;
                }
                counts[edge.to] += 1;
                self.skeleton.blocks[block].edges[index] = edge;
                self.release(over, counts);
                self.note_edges(SKIP, block, None);
            }
        }
    }

    /// Notes that an edge to a block without effects is gone; the last one takes the block along.
    pub(super) fn release(&mut self, block: Blk, counts: &mut Counts) {
        counts[block] -= 1;
        if counts[block] == 0 {
            self.skeleton.blocks[block].is_removed = true;
            for edge in std::mem::take(&mut self.skeleton.blocks[block].edges) {
                counts[edge.to] -= 1;
            }
        }
    }

    /// The edge that does what an edge and the forwarding block at its end do together.
    fn edge_past(&self, block: Blk, index: usize) -> Option<Edge> {
        let from = &self.skeleton.blocks[block];
        let first = &from.edges[index];
        let over = &self.skeleton.blocks[first.to];
        let (Exit::Jump, [second]) = (over.exit, &over.edges[..]) else { return None };
        let can_annotate = [Attr::EMPTY, over.annotations].contains(&from.annotations)
            && matches!(self.selector(block), None | Some(Selector::Condition));
        if over.work != 0
            || over.is_rigid
            || second.to == first.to
            || first.to == block
            || over.annotations != Attr::EMPTY && !can_annotate
            || !over.args.is_empty() && self.flow.dominates_others(first.to)
            || self.has_effects(first.to)
            || !self.passes_like(block, first.to, &second.args)
        {
            return None;
        }
        let passed = |&val: &Val| {
            let class = self.known_class(val)?;
            match self
                .leaf_value(class)
                .and_then(|leaf| over.args.iter().position(|&arg| arg == leaf))
            {
                Some(port) => first.args.get(port).copied(),
                None if over.args.is_empty() => Some(val),
                None => (self.earliest_block(class)? != first.to).then_some(val),
            }
        };
        Some(Edge {
            to: second.to,
            args: second.args.iter().map(passed).collect::<Option<_>>()?,
            is_dead: false,
        })
    }

    /// Whether the branch of `block` may pass the values that the one of `other` does.
    fn passes_like(&self, block: Blk, other: Blk, vals: &[Val]) -> bool {
        let family = |block: Blk| match &self.shape(self.skeleton.blocks[block].terminator?).role {
            Role::Branch(branch) => Some(branch.family),
            _ => None,
        };
        let is_same = family(block) == family(other) && family(block) != Some(Family::Arith);
        is_same || vals.iter().all(|&val| self.may_pass(self.skeleton.vals[val].ty))
    }

    /// Whether a block has no effect, and so little work that it may as well always be done.
    pub(super) fn is_cheap_arm(&mut self, block: Blk, family: Family, condition: Val) -> bool {
        let data = &self.skeleton.blocks[block];
        if !data.args.is_empty()
            || data.is_landmark
            || data.annotations != Attr::EMPTY
            || self.has_effects(block)
        {
            return false;
        }
        let work = data.work;
        let class = self.class(condition);
        let unit = Node::scalar(Operator::Select, family, self.terms.sort_of(class), &[class; 3]);
        work <= ARM_BUDGET.saturating_mul(self.terms.spelled_cost(unit).unwrap_or(0))
    }

    pub(super) fn flatten_branch(&mut self, block: Blk, counts: &mut Counts) {
        let data = &self.skeleton.blocks[block];
        let Some(Role::Branch(branch)) = data.terminator.map(|instr| &self.shape(instr).role)
        else {
            return;
        };
        let (family, is_two_way) = (branch.family, branch.selector == Selector::Condition);
        let mut edges = data.edges.clone();
        let mut arms: SmallVec<[Blk; 2]> = SmallVec::new();
        if is_two_way && edges[0].to != edges[1].to {
            let condition = self.skeleton.exit_operands(block)[0];
            let past = [0, 1].map(|at| {
                let arm = edges[at].to;
                let is_arm = counts[arm] == 1
                    && self.skeleton.blocks[arm].exit == Exit::Jump
                    && arm != block;
                (is_arm && self.is_cheap_arm(arm, family, condition))
                    .then(|| self.skeleton.blocks[arm].edges[0].clone())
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
        let is_whole = !self.skeleton.blocks[block].is_rigid || self.skeleton.blocks[to].is_closed;
        if !is_whole || edges.iter().any(|edge| edge.to != to) {
            return;
        }
        // Each arm loses a jump, and a target with no other way in is joined.
        let saved = arms.len() + usize::from(counts[to] as usize == edges.len());
        let Some(args) =
            self.unite_edges(block, &edges, is_two_way.then_some(family), saved, &arms)
        else {
            return;
        };
        for &arm in &arms {
            (self.skeleton.blocks[arm].is_removed, counts[arm]) = (true, 0);
        }
        counts[to] -= edges.len() as u32 - 1;
        self.skeleton.set_only_edge(block, Edge::new(to, args));
    }

    fn flatten_construct(&mut self, block: Blk, construct: ConstructId, counts: &mut Counts) {
        let data = self.skeleton.constructs[construct].clone();
        let Role::Construct(Construct::Choice { selector: Selector::Condition, family }) =
            self.shape(data.enter).role
        else {
            return;
        };
        let condition = self.skeleton.exit_operands(block)[0];
        let mut edges = Vec::new();
        for &arm in &data.entries {
            if self.skeleton.blocks[arm].exit != Exit::Yield(construct)
                || !self.is_cheap_arm(arm, family, condition)
            {
                return;
            }
            edges.push(self.skeleton.blocks[arm].edges[0].clone());
        }
        // The op and its two yields go.
        let Some(args) = self.unite_edges(block, &edges, Some(family), 3, &data.entries) else {
            return;
        };
        for &arm in &data.entries {
            self.skeleton.blocks[arm].is_removed = true;
        }
        counts[data.after] = 1;
        self.skeleton.bypass(construct, args);
    }

    /// The values for one edge that does what the branch of `block` between `edges` to one target
    /// does, at the price of at most `allowed` selects of `family`. On success, the ops of `arms`
    /// have moved to `block`.
    pub(super) fn unite_edges(
        &mut self,
        block: Blk,
        edges: &[Edge],
        family: Option<Family>,
        allowed: usize,
        arms: &[Blk],
    ) -> Option<SmallVec<[Val; 4]>> {
        let cx = self.cx();
        let terminator = self.skeleton.blocks[block].terminator?;
        let mut selects: SmallVec<[_; 4]> = SmallVec::new();
        let mut new_ops = 0;
        for port in 0..edges[0].args.len() {
            let class = self.known_class(edges[0].args[port])?;
            if edges.iter().all(|edge| self.known_class(edge.args[port]) == Some(class)) {
                continue;
            }
            let vals =
                [self.skeleton.exit_operands(block)[0], edges[0].args[port], edges[1].args[port]];
            let ty = self.skeleton.vals[vals[1]].ty;
            let is_shaped = self.terms.is_shaped(self.terms.sort_of(class));
            let operator = if is_shaped { Operator::SelectAll } else { Operator::Select };
            let spelled =
                scalar::spell(cx, family?, operator, Flags::empty(), Type::I1, ty, &[None; 3]);
            let spelled = spelled.filter(|_| dialect::may_select(cx, self.target, ty))?;
            let (op, operands) = self.intern_spelled(&spelled, &vals, ty);
            let classes: SmallVec<[_; 3]> = operands.iter().map(|&val| self.class(val)).collect();
            let node = self.terms.op_node(op, &classes);
            let result = self.terms.add(node);
            new_ops += usize::from(!self.terms.is_input(result) && !self.terms.is_constant(result));
            if new_ops > allowed {
                return None;
            }
            selects.push((port, op, operands, ty));
        }

        self.note_edges(if selects.is_empty() { SAME_TARGET } else { SELECT }, block, None);
        for &arm in arms {
            self.skeleton.move_instrs(arm, block);
        }
        let mut args = edges[0].args.clone();
        for port in (0..args.len()).filter(|&port| selects.iter().all(|select| select.0 != port)) {
            args[port] =
                edges[1..].iter().fold(args[port], |all, edge| self.either(all, edge.args[port]));
        }
        let place = &self.skeleton.instrs[terminator];
        let place = (place.origin, place.location, block);
        for (port, op, operands, ty) in selects {
            let instr = self.add_instr(op, operands, [ty], place);
            let data = &mut self.skeleton.blocks[block];
            data.instrs.push(instr);
            data.work = data.work.saturating_add(self.terms.price(op).max(1));
            self.visit_new(instr);
            args[port] = self.skeleton.instrs[instr].results().next()?;
        }
        Some(args)
    }
}
