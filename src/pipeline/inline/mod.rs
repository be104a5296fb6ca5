//! Inlines private functions where that lowers the cost of the module: one with a single call site,
//! which then goes, and one that is no dearer than a call of it.
//!
//! Callers come first, and each takes in its whole tree of single calls at once, so that every op
//! is copied once however deep the calls go.

mod splice;

use super::program::{CallGraph, Symbols, Unit, UnitId, op_at};
use crate::cost::{CostModel, OpView};
use crate::dialect::scalar;
use crate::dialect::symbols::inlining::{self, Demands};
use crate::dialect::symbols::types_of;
use crate::ir::{Body, Context, Module, Op, Table};

/// A function takes in no more once it has this many ops, so that back ends and threads cope.
const MOST_OPS: usize = 5000;
/// How many bytes of stack slots a function takes in.
const MOST_STACK: u64 = 16 << 10;

/// A function that may be inlined.
struct Candidate {
    demands: Demands,
    /// Its ops, without the one that returns.
    size: usize,
    /// What those ops cost, if it is to be copied to several sites.
    cost_of_copy: Option<u64>,
}

/// What all callers consult.
struct Plan<'a> {
    module: &'a Module,
    symbols: &'a Symbols,
    graph: &'a CallGraph,
    cost: &'a dyn CostModel,
    candidates: &'a Table<UnitId, Option<Box<Candidate>>>,
}

/// Inlines what pays. Returns each unit that changed, with the number of calls that it lost.
pub(super) fn run(
    module: &mut Module,
    symbols: &Symbols,
    graph: &CallGraph,
    cost: &dyn CostModel,
) -> Vec<(UnitId, usize)> {
    let mut candidates = Table::default();
    for unit in graph.units.rows() {
        candidates.push(candidate(module, symbols, unit, cost).map(Box::new));
    }
    // A copy of a function's only call would be a second call.
    for (id, unit) in graph.units.iter() {
        let is_single = |&callee: &UnitId| graph.units[callee].sites == 1;
        if unit.sites > 1 && unit.callees.iter().any(is_single) {
            candidates[id] = None;
        }
    }

    let mut is_absorbed = Table::<UnitId, bool>::filled(graph.units.len(), false);
    let mut changed = Vec::new();
    for &id in graph.components.iter().rev().flatten() {
        let unit = &graph.units[id];
        if is_absorbed[id] || unit.callees.iter().all(|&callee| candidates[callee].is_none()) {
            continue;
        }
        let mut body = std::mem::take(&mut module.bodies[unit.body]);
        let plan = Plan { module, symbols, graph, cost, candidates: &candidates };
        let inlined = splice::into(&plan, unit, &mut body);
        module.bodies[unit.body] = body;
        for &callee in inlined.iter().filter(|&&callee| graph.units[callee].sites == 1) {
            is_absorbed[callee] = true;
            module.bodies[graph.units[callee].body] = Body::default();
        }
        if !inlined.is_empty() {
            changed.push((id, inlined.len()));
        }
    }
    changed
}

fn candidate(
    module: &Module,
    symbols: &Symbols,
    unit: &Unit,
    model: &dyn CostModel,
) -> Option<Candidate> {
    let (cx, body) = (&*module.context, &module.bodies[unit.body]);
    if !unit.is_removable || unit.is_recursive || unit.saves_its_frame || unit.sites == 0 {
        return None;
    }
    let size = body.walk(&body.roots).take(MOST_OPS).count().saturating_sub(1);
    // The function and its return go, which pays for a few copies of a few ops.
    if size.saturating_sub(1) * (unit.sites - 1) > 3 {
        return None;
    }
    let function = op_at(module, unit.holder);
    let demands = inlining::demands(cx, &symbols.targets[unit.table], function, body)?;
    let cost_of_copy = (unit.sites > 1).then(|| {
        let ops = body.walk(&body.roots).filter(|op| !demands.returns.contains(op));
        ops.map(|op| price(cx, model, body, &body[op])).sum()
    });
    Some(Candidate { demands, size, cost_of_copy })
}

fn price(cx: &Context, model: &dyn CostModel, body: &Body, op: &Op) -> u64 {
    let (operands, results) = types_of(body, op);
    let operator = scalar::decode(cx, body, op).map(|scalar| scalar.operator);
    model.cost(&OpView { operator, ..OpView::new(cx, op.name, &operands, &results) }).into()
}
