//! Learns what attributes promise of arguments and results.
//!
//! Only a leaf is ever known not to be poison: any op of the input may carry a flag that makes it so.

use std::ops::RangeInclusive;

use super::{Facts, low_bits, signed};
use crate::dialect::promises;
use crate::dialect::scalar::Lane;
use crate::egraph::RegionGraph;
use crate::egraph::skeleton::{InstrId, Skeleton, Source, State, Val};
use crate::egraph::terms::{Cause, Id, OpaqueId, Terms};
use crate::ir::Attr;

const NEVER_POISON: Cause = Cause::Engine("never-poison");

/// The facts of the values from one end of `range` up to the other, round the width of `lane`.
fn of_range(lane: Lane, range: RangeInclusive<i64>) -> Facts {
    let (any, (first, last)) = (Facts::unknown(lane), range.into_inner());
    let fits_any_index = [first, last].iter().all(|&end| signed(end as u64, 32) == end);
    if any.width == 0 || lane == Lane::Index && !fits_any_index {
        return any;
    }
    let span = i128::from(last.wrapping_sub(first) as u64 & low_bits(any.width));
    let (low, high) = (i128::from(first), i128::from(first) + span);
    any.with_unsigned(low, high).with_signed(low, high).tight()
}

/// What an op's own attributes say of its result.
pub(super) fn of_op(terms: &Terms, op: OpaqueId, lane: Lane) -> Option<Facts> {
    let op = Some(terms.op(op)).filter(|op| op.results.len() == 1)?;
    Some(of_range(lane, promises::result_range(terms.setting.cx, op.name, op.properties)?))
}

/// The attributes of the function's argument at `at`.
fn argument_attributes(graph: &RegionGraph, at: usize) -> Option<Attr> {
    let count = graph.skeleton.blocks[Skeleton::ENTRY].args.len();
    promises::argument_attributes(graph.cx(), graph.function?, at, count)
}

/// Learns the ranges of the function's arguments.
pub(in crate::egraph) fn learn_argument_promises(graph: &mut RegionGraph) {
    for at in 0..graph.skeleton.blocks[Skeleton::ENTRY].args.len() {
        let Some(attributes) = argument_attributes(graph, at) else { return };
        if let Some(range) = promises::range(graph.cx(), attributes) {
            let class = graph.class(graph.skeleton.blocks[Skeleton::ENTRY].args[at]);
            let facts = of_range(graph.terms.lane(graph.terms.sort_of(class)), range);
            graph.terms.learn(class, &facts);
        }
    }
}

/// Learns the range of the result of an op that stays in place, or drops an idle freeze.
pub(in crate::egraph) fn learn_result_promises(
    graph: &mut RegionGraph,
    instr: InstrId,
    operands: &[Id],
) {
    let data = &graph.skeleton.instrs[instr];
    let Some(result) = data.results().next() else { return };
    let (op, operand) = (data.op, data.operands.first().copied());
    if let (Some(operand), &[class]) = (operand, operands)
        && promises::is_freeze(graph.cx(), graph.terms.op(op).name)
        && is_defined(graph, class)
    {
        graph.skeleton.instrs[instr].state = State::Removed;
        let by = graph.leaf_value(class).unwrap_or(operand);
        graph.replace_value(result, by, NEVER_POISON);
        return graph.note(NEVER_POISON, Some(instr), Some(class));
    }
    let class = graph.class(result);
    let lane = graph.terms.lane(graph.terms.sort_of(class));
    if graph.leaf_value(class) == Some(result)
        && let Some(facts) = of_op(&graph.terms, op, lane)
    {
        graph.terms.learn(class, &facts);
    }
}

fn is_defined(graph: &RegionGraph, class: Id) -> bool {
    graph.terms.bits(class).is_some()
        || graph.leaf_value(class).is_some_and(|val| is_defined_leaf(graph, val))
}

fn is_defined_leaf(graph: &RegionGraph, val: Val) -> bool {
    let cx = graph.cx();
    let attributes = match graph.skeleton.vals.get(val).map(|data| data.source) {
        Some(Source::Argument(Skeleton::ENTRY)) => {
            let mut arguments = graph.skeleton.blocks[Skeleton::ENTRY].args.iter();
            arguments.position(|&arg| arg == val).and_then(|at| argument_attributes(graph, at))
        }
        Some(Source::Result(instr)) => {
            let op = graph.terms.op(graph.skeleton.instrs[instr].op);
            if promises::is_freeze(cx, op.name) {
                return true;
            }
            promises::result_attributes(cx, op.properties)
        }
        _ => None,
    };
    attributes.is_some_and(|attributes| promises::is_defined(cx, attributes))
}
