//! Inlines private functions where that lowers the cost of the module: one with a single call site,
//! and one whose copies are no dearer than it and its calls were.
//!
//! Callers come first, and each takes in its whole tree of single calls at once, so that every op
//! is copied once however deep the calls go.

mod splice;

use ahash::AHashMap;

use super::price::price;
use super::program::{CallGraph, Symbols, Unit, UnitId, op_at};
use crate::cost::CostModel;
use crate::dialect::symbols::inlining::{self, Demands};
use crate::dialect::symbols::role_of;
use crate::dialect::{Offset, Role, Target, limits};
use crate::ir::symbols::{SymbolUse, SymbolUses};
use crate::ir::{Body, BodyId, Location, Module, Table, Value};

/// A function takes in no more once it has this many ops, so that back ends and threads cope.
const MOST_OPS: usize = 5000;
/// No larger function is copied to several sites.
const MOST_SHARED_OPS: usize = 200;
/// How many bytes of stack slots a function takes in.
const MOST_STACK: u64 = 16 << 10;

/// A function that may be inlined.
struct Candidate {
    demands: Demands,
    /// Its ops, without the one that returns.
    size: usize,
    /// It is copied to several sites.
    is_shared: bool,
}

/// What all callers consult.
struct Plan<'a> {
    module: &'a Module,
    symbols: &'a Symbols,
    graph: &'a CallGraph,
    candidates: &'a Table<UnitId, Option<Box<Candidate>>>,
}

impl Plan<'_> {
    /// Inlines calls in the body of `caller`, unless an operand would then break a limit.
    fn splice_within_limits(&self, caller: &Unit, body: &mut Body) -> Vec<(UnitId, Location)> {
        let (cx, target) = (&*self.module.context, self.symbols.target_of(self.module, caller));
        let before = limits::may_apply(cx, &target).then(|| body.clone());
        let inlined = splice::into(self, caller, body);
        let callees = inlined.iter().map(|call| &self.module.bodies[self.graph.units[call.0].body]);
        match before {
            Some(before)
                if !limits::new_breaches(cx, &target, body, callees.chain([&before]))
                    .is_empty() =>
            {
                *body = before;
                Vec::new()
            }
            _ => inlined,
        }
    }
}

/// Inlines in one module, round after round.
pub(super) struct Inliner {
    /// The number of calls at which each function, as it is now, was found to be no candidate.
    refused_at: Table<BodyId, usize>,
}

impl Inliner {
    pub fn new(bodies: usize) -> Self {
        Self { refused_at: Table::filled(bodies, 0) }
    }

    /// Takes note that a body has changed.
    pub fn reconsider(&mut self, body: BodyId) {
        self.refused_at[body] = 0;
    }

    /// Inlines what pays. Returns the bodies that changed, and the callee and place of each call.
    pub fn run(
        &mut self,
        module: &mut Module,
        symbols: &Symbols,
        uses: &SymbolUses,
        graph: &CallGraph,
        cost: &dyn CostModel,
    ) -> (Vec<BodyId>, Vec<(UnitId, Location)>) {
        let mut candidates = Table::with_capacity(graph.units.len());
        for unit in graph.units.rows() {
            // A copy of a function's only call would be a second call.
            let is_single = |&callee: &UnitId| graph.units[callee].sites == 1;
            let may_be = unit.is_removable
                && !(unit.is_recursive || unit.is_pinned)
                && (unit.sites == 1 || (unit.sites > 1 && !unit.callees.iter().any(is_single)))
                && self.refused_at[unit.body] != unit.sites;
            let found = may_be.then(|| candidate(module, symbols, uses, unit, cost));
            if matches!(found, Some(None)) {
                self.refused_at[unit.body] = unit.sites;
            }
            candidates.push(found.flatten().map(Box::new));
        }

        let mut is_absorbed = Table::<UnitId, bool>::filled(graph.units.len(), false);
        let (mut changed, mut calls) = (Vec::new(), Vec::new());
        for &id in graph.components.iter().rev().flatten() {
            let unit = &graph.units[id];
            if is_absorbed[id] || unit.callees.iter().all(|&callee| candidates[callee].is_none()) {
                continue;
            }
            let mut body = std::mem::take(&mut module.bodies[unit.body]);
            let plan = Plan { module, symbols, graph, candidates: &candidates };
            let inlined = plan.splice_within_limits(unit, &mut body);
            module.bodies[unit.body] = body;
            for &(callee, _) in inlined.iter().filter(|call| graph.units[call.0].sites == 1) {
                is_absorbed[callee] = true;
                module.bodies[graph.units[callee].body] = Body::default();
            }
            changed.extend((!inlined.is_empty()).then_some(unit.body));
            calls.extend(inlined);
        }
        (changed, calls)
    }
}

fn candidate(
    module: &Module,
    symbols: &Symbols,
    uses: &SymbolUses,
    unit: &Unit,
    model: &dyn CostModel,
) -> Option<Candidate> {
    let (cx, body) = (&*module.context, &module.bodies[unit.body]);

    let target = &symbols.target_of(module, unit);
    let size = body.walk(&body.roots).take(MOST_OPS).count().saturating_sub(1);
    let is_shared = unit.sites > 1;
    if is_shared
        && (size > MOST_SHARED_OPS
            || !copies_pay(module, target, model, body, uses.of(unit.function?)))
    {
        return None;
    }
    let demands = inlining::demands(cx, target, op_at(module, unit.holder), body)?;
    Some(Candidate { demands, size, is_shared })
}

/// Whether a copy of `body` in place of each of `calls` leaves no more ops, and either costs no more
/// than the call or lets a stack slot of the caller become a value.
fn copies_pay(
    module: &Module,
    target: &Target,
    model: &dyn CostModel,
    body: &Body,
    calls: &[SymbolUse],
) -> bool {
    let cx = &*module.context;
    let size = body.walk(&body.roots).count().saturating_sub(1);
    let saved = ops_for_slots(module, target, body, calls);
    // The function and its return go too.
    if size * (calls.len() - 1) > calls.len() * (1 + saved) + 2 {
        return false;
    }
    let call = price(cx, model, &module.bodies[calls[0].user.body], op_at(module, calls[0].user));
    let ops = body.walk(&body.roots).take(size);
    saved > 0 || ops.map(|op| price(cx, model, body, &body[op])).sum::<u64>() <= call
}

/// How many ops each of `calls` spends on passing values through stack slots: for a parameter that
/// always gets a slot and that `body` only loads and stores, the slot, a store, and those accesses.
fn ops_for_slots(module: &Module, target: &Target, body: &Body, calls: &[SymbolUse]) -> usize {
    let cx = &*module.context;
    let gets_a_slot = |at: usize| {
        calls.iter().all(|call| {
            let caller = &module.bodies[call.user.body];
            let argument = caller[call.user.op].operands.get(at);
            argument
                .and_then(|&value| caller.defining_op(value))
                .is_some_and(|op| inlining::is_slot(cx.name(op.name)))
        })
    };
    let Some(&entry) = body.roots.first().and_then(|&root| body[root].blocks.first()) else {
        return 0;
    };
    let parameters = body[entry].arguments.iter().enumerate();
    let slots = parameters.filter(|&(at, _)| gets_a_slot(at)).map(|(_, &parameter)| (parameter, 2));
    let mut saved: AHashMap<Value, usize> = slots.collect();
    for op in body.walk(&body.roots).map(|op| &body[op]) {
        for (at, operand) in op.operands.iter().enumerate() {
            let Some(count) = saved.get_mut(operand) else { continue };
            match role_of(cx, target, body, op) {
                Role::Load(access) | Role::Store { access, .. }
                    if access.offset == Offset::at(at) =>
                {
                    *count += 1;
                }
                _ => _ = saved.remove(operand),
            }
        }
    }
    saved.values().sum()
}
