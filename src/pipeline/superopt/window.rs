//! Finds the connected pieces of integer arithmetic in a block, and reads each as a [`Problem`].
//!
//! A window's ops are pure, but a division may be undefined. One with such a division never reaches
//! across an op that might not return, so the division runs exactly when the rest does.

use std::collections::BTreeMap;

use ahash::{AHashMap, AHashSet};
use smallvec::SmallVec;

use super::outline::MOST_OPS;
use super::search::Problem;
use super::spelling::{Meaning, Spelling, meaning, width_of};
use super::terms::{Kind, Prices, Term, TermId, Terms};
use crate::cost::CostModel;
use crate::dialect::limits::Frozen;
use crate::dialect::scalar::{Constant, Operand, Operator, decode_constant};
use crate::ir::{BlockId, Body, Context, Definition, Location, OpId, Table, Traits, Value};

/// The most ops in a window, unless it has few inputs: then all of it may come down to a few ops.
const USUAL_OPS: usize = 80;
const FEW_INPUTS: usize = 8;

pub(super) struct Window {
    pub block: BlockId,
    /// Its ops, in order.
    pub ops: Vec<OpId>,
    /// The value of each input of the problem.
    pub inputs: Vec<Value>,
    /// The value of each output, in order, and the op that gives it.
    pub outputs: Vec<(Value, OpId)>,
    pub spelling: Spelling,
    pub problem: Problem,
    /// Where the terms of the reference were written.
    pub locations: AHashMap<TermId, Location>,
}

pub(super) struct Finder<'a> {
    cx: &'a Context,
    body: &'a Body,
    cost: &'a dyn CostModel,
    index_bits: Option<u32>,
    frozen: Frozen,
    uses: Table<Value, u32>,
    /// For each op, its block and its position there.
    places: Table<OpId, Option<(BlockId, usize)>>,
    prices: AHashMap<Spelling, Prices>,
}

/// An op that could be in a window.
#[derive(Clone)]
struct Member {
    op: OpId,
    meaning: Meaning,
    /// How many ops that might not return come before it in the block.
    barriers: usize,
}

impl<'a> Finder<'a> {
    pub fn new(
        cx: &'a Context,
        body: &'a Body,
        cost: &'a dyn CostModel,
        index_bits: Option<u32>,
    ) -> Self {
        let mut uses = Table::filled(body.value_count(), 0);
        for op in body.walk(&body.roots) {
            body[op].operands.iter().for_each(|&operand| uses[operand] += 1);
        }
        let places = Table::filled(body.op_count(), None);
        Self {
            cx,
            body,
            cost,
            index_bits,
            frozen: Frozen::of(cx, body),
            uses,
            places,
            prices: AHashMap::new(),
        }
    }

    /// The windows of all blocks.
    pub fn windows(&mut self, stop: &dyn Fn() -> bool) -> Vec<Window> {
        let (body, mut windows) = (self.body, Vec::new());
        let mut regions: Vec<_> = body.roots.to_vec();
        while let Some(region) = regions.pop() {
            for &block in body[region].blocks.iter().take_while(|_| !stop()) {
                for (position, &op) in body[block].ops.iter().enumerate() {
                    self.places[op] = Some((block, position));
                    let traits = self.cx.facts(body[op].name).traits;
                    if !traits.intersects(Traits::GRAPH_REGIONS | Traits::FIXED_BODY) {
                        regions.extend(body[op].inline_regions());
                    }
                }
                let groups = self.connected(self.members(block));
                let groups: Vec<_> =
                    groups.into_iter().flat_map(|group| self.fitted(group)).collect();
                windows.extend(
                    groups
                        .iter()
                        .take_while(|_| !stop())
                        .filter_map(|group| self.read(block, group)),
                );
            }
        }
        windows.retain(|window| self.is_promising(window));
        windows
    }

    /// A lone op is left to the rules, unless several others might cost less. One that is alone
    /// with its terminator stays too, as some regions must hold exactly one op.
    fn is_promising(&self, window: &Window) -> bool {
        let Problem { terms, reference, prices, .. } = &window.problem;
        let is_dear = || prices.of(terms, reference).is_some_and(|it| it.price > 2 * prices.unit());
        window.ops.len() > 1 || self.body[window.block].ops.len() > 2 && is_dear()
    }

    fn members(&self, block: BlockId) -> Vec<Member> {
        let (mut members, mut barriers) = (Vec::new(), 0);
        for (position, &op) in self.body[block].ops.iter().enumerate() {
            let is_defined = |&value: &Value| self.position_in(block, value) < Some(position);
            match meaning(self.cx, self.body, &self.body[op], self.index_bits) {
                Some(meaning)
                    if self.body[op].operands.iter().all(is_defined)
                        && !self.frozen.contains(self.body[op].result(0)) =>
                {
                    members.push(Member { op, meaning, barriers });
                }
                _ => barriers += usize::from(self.constant(op).is_none()),
            }
        }
        members
    }

    /// Where in `block` a value is defined, unless it is defined before.
    fn position_in(&self, block: BlockId, value: Value) -> Option<usize> {
        let Definition::Result(op) = self.body.definition(value) else { return None };
        self.places[op].filter(|place| place.0 == block).map(|place| place.1)
    }

    fn constant(&self, op: OpId) -> Option<u128> {
        match decode_constant(self.cx, self.body, &self.body[op])? {
            (Constant::Bits(bits), _) => bits.to_u128(),
            (Constant::Poison, _) => None,
        }
    }

    fn constant_of(&self, value: Value) -> Option<u128> {
        let Definition::Result(op) = self.body.definition(value) else { return None };
        self.constant(op)
    }

    /// Groups members of one family that feed each other or share an operand.
    fn connected(&self, members: Vec<Member>) -> Vec<Vec<Member>> {
        fn leader(leaders: &mut [usize], mut at: usize) -> usize {
            while leaders[at] != at {
                leaders[at] = leaders[leaders[at]];
                at = leaders[at];
            }
            at
        }
        let mut leaders: Vec<usize> = (0..members.len()).collect();
        let mut first_touch = AHashMap::new();
        for (at, member) in members.iter().enumerate() {
            let op = &self.body[member.op];
            let variables =
                op.operands.iter().copied().filter(|&value| self.constant_of(value).is_none());
            for value in variables.chain(op.results()) {
                let other = *first_touch.entry((value, member.meaning.family)).or_insert(at);
                let (a, b) = (leader(&mut leaders, at), leader(&mut leaders, other));
                leaders[a.max(b)] = a.min(b);
            }
        }
        let mut groups: BTreeMap<usize, Vec<Member>> = BTreeMap::new();
        for (at, member) in members.into_iter().enumerate() {
            groups.entry(leader(&mut leaders, at)).or_default().push(member);
        }
        groups.into_values().collect()
    }

    /// Cuts a group into runs that are small enough, agree on types, and keep divisions in place.
    fn fitted(&self, group: Vec<Member>) -> Vec<Vec<Member>> {
        let results = group.iter().flat_map(|member| self.body[member.op].results());
        let mut inputs: AHashSet<Value> =
            group.iter().flat_map(|member| self.body[member.op].operands.iter().copied()).collect();
        results.for_each(|result| _ = inputs.remove(&result));
        inputs.retain(|&input| self.constant_of(input).is_none());
        let most_ops = if inputs.len() <= FEW_INPUTS { MOST_OPS - 8 } else { USUAL_OPS };
        let mut runs: Vec<Vec<Member>> = Vec::new();
        let (mut spelling, mut size, mut may_trap) = (None::<Spelling>, 0, false);
        for member in group {
            let op = &self.body[member.op];
            let traps = member.meaning.results.iter().any(|result| result.0.is(Operator::may_trap));
            let types =
                || op.operands.iter().copied().chain(op.results()).map(|v| self.body.type_of(v));
            let extend = |known: Spelling| known.with(self.cx, types(), self.index_bits);
            let fits = runs.last().and_then(|run| run.first()).is_some_and(|first| {
                size + 2 <= most_ops && (!(may_trap || traps) || first.barriers == member.barriers)
            });
            spelling = spelling.filter(|_| fits).and_then(extend);
            if spelling.is_none() {
                (spelling, size, may_trap) =
                    (extend(Spelling::new(member.meaning.family)), 0, false);
                runs.push(Vec::new());
            }
            (size, may_trap) = (size + op.results().len(), may_trap || traps);
            runs.last_mut()
                .filter(|_| spelling.is_some())
                .into_iter()
                .for_each(|run| run.push(member.clone()));
        }
        runs.into_iter().flat_map(|run| self.connected(run)).collect()
    }

    fn read(&mut self, block: BlockId, members: &[Member]) -> Option<Window> {
        let (cx, body) = (self.cx, self.body);
        let ops: Vec<OpId> = members.iter().map(|member| member.op).collect();
        let operands = || ops.iter().flat_map(|&op| body[op].operands.iter().copied());
        let results =
            || ops.iter().flat_map(|&op| body[op].results().map(move |value| (value, op)));
        let types =
            operands().chain(results().map(|result| result.0)).map(|value| body.type_of(value));
        let spelling =
            Spelling::new(members.first()?.meaning.family).with(cx, types, self.index_bits)?;
        let width = |value| width_of(cx, body.type_of(value), self.index_bits);

        let mut inputs: Vec<Value> = Vec::new();
        for value in operands().filter(|&value| self.constant_of(value).is_none()) {
            if !inputs.contains(&value) && results().all(|result| result.0 != value) {
                inputs.push(value);
            }
        }
        inputs.sort_by_key(|&value| self.position_in(block, value));
        let (mut terms, mut term_of) = (Terms::default(), AHashMap::new());
        for &input in &inputs {
            term_of.insert(input, terms.add_input(width(input)?));
        }
        let mut locations = AHashMap::new();
        for Member { op, meaning, .. } in members {
            let op = &body[*op];
            let mut operands = SmallVec::new();
            for operand in &meaning.operands {
                operands.push(match *operand {
                    Operand::Zero => terms.constant(width(op.result(0))?, 0u8),
                    Operand::Ones => terms.constant(width(op.result(0))?, u128::MAX),
                    Operand::Input(at) => {
                        let value = op.operands[usize::from(at)];
                        match self.constant_of(value) {
                            Some(bits) => terms.constant(width(value)?, bits),
                            None => term_of[&value],
                        }
                    }
                });
            }
            for (value, &(op_of_result, flags)) in op.results().zip(&meaning.results) {
                let kind = Kind::Apply(op_of_result, flags);
                let term =
                    terms.intern(Term { kind, width: width(value)?, operands: operands.clone() });
                term_of.insert(value, term);
                locations.entry(term).or_insert(op.location);
            }
        }

        let is_used_outside = |&(value, _): &(Value, OpId)| {
            self.uses[value] as usize > operands().filter(|&operand| operand == value).count()
        };
        let outputs: Vec<(Value, OpId)> = results().filter(is_used_outside).collect();
        let reference: Vec<TermId> = outputs.iter().map(|(value, _)| term_of[value]).collect();
        let available = |&(output, _): &(Value, OpId)| {
            inputs.partition_point(|&input| {
                self.position_in(block, input) < self.position_in(block, output)
            })
        };
        let available = outputs.iter().map(available).collect();
        let prices =
            self.prices.entry(spelling.clone()).or_insert_with(|| spelling.prices(cx, self.cost));
        let has_loose_index = self.index_bits.is_none() && spelling.has_index(cx);
        let problem =
            Problem { terms, reference, available, prices: prices.clone(), has_loose_index };
        Some(Window { block, ops, inputs, outputs, spelling, problem, locations })
    }
}
