//! Numbers the values and blocks of a body, in the order in which they are printed.
//!
//! In generic form a nested body sees the names around it, so its numbers start after theirs. They
//! do not depend on any other body, so all can be printed at once.

use fixedbitset::FixedBitSet;

use super::Writer;
use crate::ir::{BlockId, Body, Entity, Op, RegionId, Value};

/// The first free numbers of results and of the arguments of entry blocks.
#[derive(Clone, Copy, Default)]
pub(in crate::ir) struct Counters {
    results: u32,
    arguments: u32,
}

#[derive(Clone, Copy)]
enum Name {
    /// The body does not reach the definition.
    Missing,
    /// `%arg0`.
    Argument(u32),
    /// `%0`.
    Single(u32),
    /// `%0#1`.
    Member(u32, u32),
}

/// A body with the names of what is in it.
pub(in crate::ir) struct Named<'a> {
    pub body: &'a Body,
    values: Vec<Name>,
    blocks: Vec<u32>,
    /// The blocks that are successors.
    entered: FixedBitSet,
    pub(super) next: Counters,
}

impl<'a> Named<'a> {
    pub(super) fn new(body: &'a Body, next: Counters) -> Self {
        let values = vec![Name::Missing; body.value_count()];
        let mut named = Self {
            body,
            values,
            blocks: vec![u32::MAX; body.block_count()],
            entered: FixedBitSet::new(),
            next,
        };
        // Each entry is a block, and the rest of its ops once it has been entered.
        let mut stack = Vec::new();
        named.enter(&body.roots, &mut stack);
        while let Some((block, rest)) = stack.last_mut() {
            let ops = rest.get_or_insert_with(|| {
                named.name_arguments(*block);
                body[*block].ops.iter()
            });
            let mut ops = ops.map(|&op| &body[op]).inspect(|op| named.visit(op));
            match ops.find(|op| !op.inline_regions().is_empty()) {
                Some(op) => named.enter(op.inline_regions(), &mut stack),
                None => drop(stack.pop()),
            }
        }
        named
    }

    fn enter<T>(&mut self, regions: &[RegionId], stack: &mut Vec<(BlockId, Option<T>)>) {
        for &region in regions.iter().rev() {
            for (number, &block) in self.body[region].blocks.iter().enumerate().rev() {
                self.blocks[block.index()] = number as u32;
                stack.push((block, None));
            }
        }
    }

    fn name_arguments(&mut self, block: BlockId) {
        for argument in &self.body[block].arguments {
            self.values[argument.index()] = match self.blocks[block.index()] {
                0 => Name::Argument(take(&mut self.next.arguments)),
                _ => Name::Single(take(&mut self.next.results)),
            };
        }
    }

    #[inline]
    fn visit(&mut self, op: &Op) {
        op.successors.iter().for_each(|block| self.entered.grow_and_insert(block.index()));
        match op.results().len() {
            0 => {}
            1 => self.values[op.result(0).index()] = Name::Single(take(&mut self.next.results)),
            _ => {
                let number = take(&mut self.next.results);
                for (index, result) in op.results().enumerate() {
                    self.values[result.index()] = Name::Member(number, index as u32);
                }
            }
        }
    }

    #[inline]
    pub fn value(&self, out: &mut Writer, value: Value) {
        match self.values[value.index()] {
            Name::Single(number) => {
                out.out.push('%');
                out.number(number);
            }
            Name::Argument(number) => {
                out.text("%arg");
                out.number(number);
            }
            Name::Member(number, index) => {
                out.text("%");
                out.number(number);
                out.text("#");
                out.number(index);
            }
            Name::Missing => out.text("%undefined"),
        }
    }

    /// `%0 = ` or `%0:2 = `, for an op with results.
    #[inline]
    pub(super) fn results(&self, out: &mut Writer, op: &Op) {
        let Some(first) = op.results().next() else { return };
        if let Name::Member(number, _) = self.values[first.index()] {
            out.text("%");
            out.number(number);
            out.text(":");
            out.number(op.results().len());
        } else {
            self.value(out, first);
        }
        out.text(" = ");
    }

    /// Whether an op branches to `block`, so that it needs a label even if it is an entry.
    pub fn is_successor(&self, block: BlockId) -> bool {
        self.entered.contains(block.index())
    }

    pub fn block(&self, out: &mut Writer, block: BlockId) {
        out.text("^bb");
        out.number(self.blocks[block.index()]);
    }
}

fn take(counter: &mut u32) -> u32 {
    std::mem::replace(counter, *counter + 1)
}
