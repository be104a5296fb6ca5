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

impl RegionGraph<'_> {
    /// The attributes of the function's argument at `at`.
    fn argument_attributes(&self, at: usize) -> Option<Attr> {
        let count = self.skeleton.blocks[Skeleton::ENTRY].args.len();
        promises::argument_attributes(self.cx(), self.function?, at, count)
    }

    /// Learns the ranges of the function's arguments.
    pub(in crate::egraph) fn learn_argument_promises(&mut self) {
        for at in 0..self.skeleton.blocks[Skeleton::ENTRY].args.len() {
            let Some(attributes) = self.argument_attributes(at) else { return };
            if let Some(range) = promises::range(self.cx(), attributes) {
                let class = self.class(self.skeleton.blocks[Skeleton::ENTRY].args[at]);
                let facts = of_range(self.terms.lane(self.terms.sort_of(class)), range);
                self.terms.learn(class, &facts);
            }
        }
    }

    /// Learns the range of the result of an op that stays in place, or drops an idle freeze.
    pub(in crate::egraph) fn learn_result_promises(&mut self, instr: InstrId, operands: &[Id]) {
        let data = &self.skeleton.instrs[instr];
        let Some(result) = data.results().next() else { return };
        let (op, operand) = (data.op, data.operands.first().copied());
        if let (Some(operand), &[class]) = (operand, operands)
            && promises::is_freeze(self.cx(), self.terms.op(op).name)
            && self.is_defined(class)
        {
            self.skeleton.instrs[instr].state = State::Removed;
            let by = self.leaf_value(class).unwrap_or(operand);
            self.replace_value(result, by, NEVER_POISON);
            return self.note(NEVER_POISON, Some(instr), Some(class));
        }
        let class = self.class(result);
        let lane = self.terms.lane(self.terms.sort_of(class));
        if self.leaf_value(class) == Some(result)
            && let Some(facts) = of_op(&self.terms, op, lane)
        {
            self.terms.learn(class, &facts);
        }
    }

    fn is_defined(&self, class: Id) -> bool {
        self.terms.bits(class).is_some()
            || self.leaf_value(class).is_some_and(|val| self.is_defined_leaf(val))
    }

    fn is_defined_leaf(&self, val: Val) -> bool {
        let cx = self.cx();
        let attributes = match self.skeleton.vals.get(val).map(|data| data.source) {
            Some(Source::Argument(Skeleton::ENTRY)) => {
                let mut arguments = self.skeleton.blocks[Skeleton::ENTRY].args.iter();
                arguments.position(|&arg| arg == val).and_then(|at| self.argument_attributes(at))
            }
            Some(Source::Result(instr)) => {
                let op = self.terms.op(self.skeleton.instrs[instr].op);
                if promises::is_freeze(cx, op.name) {
                    return true;
                }
                promises::result_attributes(cx, op.properties)
            }
            _ => None,
        };
        attributes.is_some_and(|attributes| promises::is_defined(cx, attributes))
    }
}
