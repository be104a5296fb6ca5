//! Checks the blocks of a region: terminators, edges, and the arguments that edges pass.

use smallvec::SmallVec;

use super::{Checker, Verdict, require};
use crate::ir::facts::{Arity, DeclaredRole};
use crate::ir::{AttrKind, BlockId, Op, OpFacts, RegionId, Traits};

impl<'a> Checker<'a> {
    /// Checks the `regions` of `owner`, which is none for the top level of the file.
    pub(super) fn check_regions(&mut self, owner: Option<&Op>, regions: &[RegionId]) {
        let body = self.body;
        for &region in regions {
            let blocks = &body[region].blocks;
            let traits = owner.map_or(Traits::empty(), |owner| self.cx.facts(owner.name).traits);
            if let Some(owner) = owner
                && blocks.len() > 1
                && traits.contains(Traits::SINGLE_BLOCK)
            {
                self.report(owner, "allows only one block in a region");
            }
            let needs_terminator = blocks.len() > 1
                || (traits.contains(Traits::SIGNATURE) && !traits.contains(Traits::NO_TERMINATOR));
            for &block in blocks {
                self.check_block(owner, blocks[0], block, needs_terminator);
            }
        }
    }

    fn check_block(&mut self, owner: Option<&Op>, entry: BlockId, block: BlockId, must_end: bool) {
        let (cx, body) = (self.cx, self.body);
        let ops = &body[block].ops;
        if let Some(owner) = owner.filter(|_| must_end && ops.is_empty()) {
            self.report(owner, "has an empty block, which needs a terminator");
        }
        for (at, op) in ops.iter().map(|&op| &body[op]).enumerate() {
            let facts = cx.facts(op.name);
            let is_last = at + 1 == ops.len();
            let ends = facts.traits.contains(Traits::TERMINATOR) || !op.successors.is_empty();
            let verdict = if ends && !is_last {
                Err("must be the last op of its block".into())
            } else if is_last && must_end && !ends && facts.traits.contains(Traits::SIGNATURE) {
                Err("ends a block, but is not a terminator".into())
            } else if op.successors.contains(&entry) {
                Err("branches to the entry block of its region".into())
            } else {
                self.check_parent(facts, owner).and_then(|()| self.check_passed(op, facts, owner))
            };
            if let Err(message) = verdict {
                self.report(op, message);
            }
        }
    }

    fn check_parent(&self, facts: &OpFacts, owner: Option<&Op>) -> Verdict {
        if facts.parents.is_empty() || !facts.traits.contains(Traits::SIGNATURE) {
            return Ok(());
        }
        let parent = owner.map_or("builtin.module", |owner| self.cx.name(owner.name));
        require(facts.parents.iter().any(|name| &**name == parent), || {
            format!("must stand in '{}', not in '{parent}'", facts.parents.join("' or '"))
        })
    }

    /// Checks the values that a terminator passes on.
    fn check_passed(&self, op: &'a Op, facts: &OpFacts, owner: Option<&Op>) -> Verdict {
        if facts.traits.contains(Traits::FORWARDS) {
            self.check_edges(op, facts)
        } else if let Some(owner) = owner.filter(|_| facts.traits.contains(Traits::TERMINATOR)) {
            self.check_return(op, owner)
        } else {
            Ok(())
        }
    }

    fn check_edges(&self, op: &'a Op, facts: &OpFacts) -> Verdict {
        let body = self.body;
        let wanted = |&block: &BlockId| body[block].arguments.len();
        let total: usize = op.successors.iter().map(wanted).sum();
        let sizes = self.edge_sizes(op, facts);
        let fixed = facts.operands.iter().filter(|group| group.arity == Arity::One).count();
        let passed = match (&sizes, &facts.role) {
            (Some(sizes), _) => sizes.iter().sum(),
            (_, Some(DeclaredRole::Jump)) => op.operands.len(),
            (_, Some(_)) => op.operands.len().saturating_sub(1),
            _ => op.operands.len().saturating_sub(fixed).min(total),
        };
        require(sizes.is_some() || passed == total, || {
            format!("passes {passed} values, but its successors take {total}")
        })?;
        let mut start = op.operands.len() - passed;
        for (edge, block) in op.successors.iter().enumerate() {
            let size = sizes.as_ref().map_or(wanted(block), |sizes| sizes[edge]);
            let given = op.operands[start..start + size].iter().map(|&value| body.type_of(value));
            let taken = body[*block].arguments.iter().map(|&value| body.type_of(value));
            self.match_types(("passes", given), ("the successor takes", taken))?;
            start += size;
        }
        Ok(())
    }

    /// How many values `op` passes to each successor, if its groups of operands tell.
    fn edge_sizes(&self, op: &Op, facts: &OpFacts) -> Option<SmallVec<[usize; 2]>> {
        let segments = facts.operand_segments(self.cx, op)?;
        let first = facts.operands.len().checked_sub(facts.successors.len())?;
        let mut sizes = SmallVec::<[usize; 2]>::new();
        let groups = facts.operands[first..].iter().zip(&segments[first..]);
        for ((operands, range), successors) in groups.zip(&facts.successors) {
            match (&operands.arity, &successors.arity) {
                (Arity::Variadic, Arity::One) => sizes.push(range.len()),
                (Arity::Lists(name), Arity::Variadic) => {
                    let AttrKind::IntArray { values, .. } = self.cx.attr(op.attr(self.cx, name)?)
                    else {
                        return None;
                    };
                    let fits =
                        |&size: &i64| usize::try_from(size).ok().filter(|&s| s <= range.len());
                    sizes.extend(values.iter().map(fits).collect::<Option<Vec<_>>>()?);
                }
                _ => return None,
            }
        }
        let passed = op.operands.len() - segments.get(first)?.start;
        (sizes.len() == op.successors.len() && sizes.iter().sum::<usize>() == passed)
            .then_some(sizes)
    }
}
