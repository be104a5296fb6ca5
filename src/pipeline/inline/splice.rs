//! Copies callees into one function's body, in one pass over it and over the copies.

use ahash::AHashMap;
use smallvec::SmallVec;

use super::{Candidate, MOST_OPS, MOST_STACK, Plan};
use crate::dialect::Role;
use crate::dialect::symbols::{inlining, role_of};
use crate::ir::{
    Attr, BlockId, Body, Entity, Location, Op, OpId, RegionId, Regions, Traits, Value,
};
use crate::pipeline::program::{Unit, UnitId, op_at};

/// How deep in regions a call may be inlined; the callee's own regions may be as deep as any.
const MOST_NESTING: usize = 16;
/// How many calls a location may tell of.
const MOST_FRAMES: usize = 16;

/// Inlines calls in `body`, the body of `caller`, and returns the callee and the place of each.
pub(super) fn into(plan: &Plan, caller: &Unit, body: &mut Body) -> Vec<(UnitId, Location)> {
    let &[root] = &body.roots[..] else { return Vec::new() };
    let mut splicer = Splicer {
        plan,
        caller,
        size: body.walk(&body.roots).count(),
        frames: vec![0; body.op_count()],
        body,
        stack: 0,
        slots: Vec::new(),
        replacements: AHashMap::new(),
        inlined: Vec::new(),
    };
    let mut pending = vec![(root, 0)];
    while let Some((region, nesting)) = pending.pop() {
        splicer.splice_region(region, nesting, &mut pending);
    }
    splicer.finish(root)
}

struct Splicer<'a> {
    plan: &'a Plan<'a>,
    caller: &'a Unit,
    body: &'a mut Body,
    size: usize,
    /// For each op, how many calls its location tells of; `MOST_FRAMES` if it must stay a call.
    frames: Vec<usize>,
    stack: u64,
    /// The copies of stack slots, which are in no block yet.
    slots: Vec<OpId>,
    /// What stands for the results of the calls that are gone.
    replacements: AHashMap<Value, Value>,
    inlined: Vec<(UnitId, Location)>,
}

/// The copy of a callee, which is in no region yet.
struct Copy {
    blocks: Vec<BlockId>,
    /// The blocks whose last op is a copy of a return.
    exits: Vec<BlockId>,
}

impl<'a> Splicer<'a> {
    fn splice_region(
        &mut self,
        region: RegionId,
        nesting: usize,
        inner: &mut Vec<(RegionId, usize)>,
    ) {
        let cx = &*self.plan.module.context;
        let target = &self.plan.symbols.targets[self.caller.table];
        // The blocks and the ops that are still to come, the next one last.
        let to_come = |body: &mut Body, block: BlockId| {
            let mut ops = std::mem::take(&mut body[block].ops);
            ops.reverse();
            (block, ops)
        };
        let blocks = std::mem::take(&mut self.body[region].blocks);
        let mut blocks: Vec<_> = blocks.iter().rev().map(|&b| to_come(self.body, b)).collect();
        while let Some((block, mut ops)) = blocks.pop() {
            self.body[region].blocks.push(block);
            while let Some(id) = ops.pop() {
                let Some((callee, candidate)) = self.choose(id, nesting) else {
                    let op = &self.body[id];
                    if op.has_regions()
                        && nesting < MOST_NESTING
                        && matches!(role_of(cx, target, self.body, op), Role::Construct(_))
                    {
                        inner.extend(op.inline_regions().iter().map(|&r| (r, nesting + 1)));
                    }
                    self.body[block].ops.push(id);
                    continue;
                };
                let copy = self.copy(id, callee, candidate);
                let first = std::mem::take(&mut self.body[copy.blocks[0]].ops);
                let Some(jump) = candidate.demands.jump else {
                    let Some((&exit, rest)) = first.split_last() else { continue };
                    self.replace_results(id, &self.body[exit].operands.clone());
                    ops.extend(rest.iter().rev());
                    continue;
                };
                let after = self.join(id, &copy, &first, jump);
                blocks.push((after, ops));
                blocks.extend(copy.blocks[1..].iter().rev().map(|&b| to_come(self.body, b)));
                ops = first.into_iter().rev().collect();
            }
        }
    }

    /// The function to inline in place of the op `id`, if it is a call and that is right and pays.
    fn choose(&self, id: OpId, nesting: usize) -> Option<(UnitId, &'a Candidate)> {
        let Plan { module, symbols, graph, candidates } = *self.plan;
        let (cx, op) = (&*module.context, &self.body[id]);
        let facts = cx.facts(op.name);
        if !facts.traits.contains(Traits::CALL) && facts.role.is_none() {
            return None;
        }
        let table = self.caller.table;
        let Role::Call { callee, .. } = role_of(cx, &symbols.targets[table], self.body, op) else {
            return None;
        };
        let unit = graph.function(symbols.tables.resolve(cx, table, callee)?)?;
        let candidate = candidates[unit].as_deref()?;
        let (demands, callee) = (&candidate.demands, &graph.units[unit]);
        let pays = candidate.is_shared || self.size + candidate.size <= MOST_OPS;
        // In a recursive function, more stack is taken at every level.
        let most_stack = if self.caller.is_recursive { 0 } else { MOST_STACK };
        let (from, to) = (op_at(module, self.caller.holder), op_at(module, callee.holder));
        (pays
            && self.frames[id.index()] < MOST_FRAMES
            && (nesting == 0 || !demands.outermost)
            && self.stack.saturating_add(demands.stack) <= most_stack
            && self.fits(op, &module.bodies[callee.body], candidate)
            && inlining::permits(cx, from, op, to))
        .then_some((unit, candidate))
    }

    /// Whether the values of `call` have the very types of those that they meet in `callee`.
    fn fits(&self, call: &Op, callee: &Body, candidate: &Candidate) -> bool {
        let here = |value| self.body.type_of(value);
        let there = |&value: &Value| callee.type_of(value);
        let parameters = &callee[callee[callee.roots[0]].blocks[0]].arguments;
        call.operands.iter().copied().map(here).eq(parameters.iter().map(there))
            && (candidate.demands.returns.iter())
                .all(|&exit| call.results().map(here).eq(callee[exit].operands.iter().map(there)))
    }

    /// Copies `callee` as it is called by `call`. Its entry block gets no arguments.
    fn copy(&mut self, call: OpId, callee: UnitId, candidate: &Candidate) -> Copy {
        let cx = &*self.plan.module.context;
        let from = &self.plan.module.bodies[self.plan.graph.units[callee].body];
        let Op { operands: arguments, location: site, .. } = self.body[call].clone();
        let mut inlined_at = AHashMap::<Attr, Attr>::new();
        let mut locate = |location: Location| match (location.written, site.written) {
            (Some(inner), Some(outer)) => {
                let make = || inlining::inlined_location(cx, inner, outer);
                Location {
                    written: Some(*inlined_at.entry(inner).or_insert_with(make)),
                    ..location
                }
            }
            (inner, outer) => Location { written: inner.or(outer), ..location },
        };
        let mut values = vec![Value(0); from.value_count()];
        let mut blocks = vec![BlockId(0); from.block_count()];
        let mut ops = vec![OpId(0); from.op_count()];
        let (outermost, first_op) = (from.roots[0], self.body.op_count());
        let entry = from[outermost].blocks[0];
        for (parameter, argument) in from[entry].arguments.iter().zip(arguments) {
            values[parameter.index()] = argument;
        }

        let root = self.body.add_region();
        let mut pending = vec![(outermost, root)];
        while let Some((old_region, region)) = pending.pop() {
            for &old in &from[old_region].blocks {
                let block = self.body.add_block();
                blocks[old.index()] = block;
                self.body[region].blocks.push(block);
                for &argument in from[old].arguments.iter().filter(|_| old != entry) {
                    let (ty, location) =
                        (from.type_of(argument), locate(from.location_of(argument)));
                    values[argument.index()] = self.body.add_argument(block, ty, location);
                }
                for &id in &from[old].ops {
                    let mut op = from[id].clone();
                    if !inlining::adapt(cx, &mut op) {
                        continue;
                    }
                    op.location = locate(op.location);
                    let regions: SmallVec<_> =
                        op.inline_regions().iter().map(|_| self.body.add_region()).collect();
                    pending.extend(op.inline_regions().iter().copied().zip(regions.clone()));
                    op.regions = Regions::Inline(regions);
                    let new = self.body.add_op(op, from[id].results().map(|v| from.type_of(v)));
                    for (old, new) in from[id].results().zip(self.body[new].results()) {
                        values[old.index()] = new;
                    }
                    ops[id.index()] = new;
                    self.body[block].ops.push(new);
                }
            }
        }
        for id in (first_op..self.body.op_count()).map(OpId::new) {
            let op = &mut self.body[id];
            op.operands.iter_mut().for_each(|value| *value = values[value.index()]);
            op.successors.iter_mut().for_each(|block| *block = blocks[block.index()]);
        }

        let frames = match candidate.is_shared {
            true => MOST_FRAMES,
            false => self.frames[call.index()] + usize::from(site.written.is_some()),
        };
        self.frames.resize(self.body.op_count(), frames);
        self.size += candidate.size;
        self.inlined.push((callee, site));
        let blocks = std::mem::take(&mut self.body[root].blocks);
        self.hoist(&blocks, candidate, &ops);
        let returns = &candidate.demands.returns;
        let mut returns = returns.iter().map(|exit| ops[exit.index()]).peekable();
        let is_exit = |block: &BlockId| {
            returns.next_if(|exit| self.body[*block].ops.last() == Some(exit)).is_some()
        };
        Copy { exits: blocks.iter().copied().filter(is_exit).collect(), blocks }
    }

    /// Takes the copies of the callee's stack slots out of their block.
    fn hoist(&mut self, blocks: &[BlockId], candidate: &Candidate, copies: &[OpId]) {
        let mut slots: Vec<_> =
            candidate.demands.slots.iter().map(|op| copies[op.index()]).collect();
        slots.sort_unstable();
        slots.dedup();
        self.body[blocks[0]].ops.retain(|op| slots.binary_search(op).is_err());
        self.slots.extend(slots);
        self.stack += candidate.demands.stack;
    }

    /// Makes the returns of `copy`, whose entry block held `first`, jump to a new block.
    fn join(&mut self, call: OpId, copy: &Copy, first: &[OpId], jump: &str) -> BlockId {
        let jump = self.plan.module.context.intern_name(jump);
        let after = self.body.add_block();
        let (results, location) = (self.body[call].results(), self.body[call].location);
        let mut returned = SmallVec::new();
        for &block in &copy.exits {
            let Some(&exit) = self.body[block].ops.last().or(first.last()) else { continue };
            let op = &mut self.body[exit];
            (op.name, op.properties, op.attributes) = (jump, Attr::EMPTY, Attr::EMPTY);
            op.successors.push(after);
            if copy.exits.len() == 1 {
                returned = std::mem::take(&mut op.operands);
            }
        }
        if copy.exits.len() != 1 {
            let add = |result| self.body.add_argument(after, self.body.type_of(result), location);
            returned = results.map(add).collect();
        }
        self.replace_results(call, &returned);
        after
    }

    fn replace_results(&mut self, call: OpId, values: &[Value]) {
        for (result, &value) in self.body[call].results().zip(values) {
            // Unreachable code may pass a call its own result.
            let value = self.resolve(value);
            self.replacements.extend((value != result).then_some((result, value)));
        }
    }

    /// The value that finally stands for `value`.
    fn resolve(&mut self, value: Value) -> Value {
        let mut end = value;
        while let Some(&next) = self.replacements.get(&end) {
            end = next;
        }
        let mut at = value;
        while let Some(next) = self.replacements.get_mut(&at) {
            at = std::mem::replace(next, end);
        }
        end
    }

    fn finish(mut self, root: RegionId) -> Vec<(UnitId, Location)> {
        if !self.inlined.is_empty() {
            let entry = self.body[root].blocks[0];
            self.body[entry].ops.splice(0..0, std::mem::take(&mut self.slots));
            for id in (0..self.body.op_count()).map(OpId::new) {
                for at in 0..self.body[id].operands.len() {
                    self.body[id].operands[at] = self.resolve(self.body[id].operands[at]);
                }
            }
        }
        self.inlined
    }
}
