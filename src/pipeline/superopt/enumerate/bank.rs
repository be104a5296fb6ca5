//! All small expressions over some atoms, with the first one kept for each behaviour.

use std::ops::Range;

use hashbrown::HashTable;
use smallvec::SmallVec;

use super::{LANES, Lanes};
use crate::dialect::scalar::Operator::{self, *};
use crate::extract::Meter;
use crate::pipeline::superopt::outline::OpSet;
use crate::pipeline::superopt::terms::{Op, TermId, Terms};

/// A term that expressions may use as it is.
pub(in crate::pipeline::superopt) struct Atom {
    pub term: TermId,
    pub values: Lanes,
    /// The ops of the current program that it keeps alive.
    pub needs: OpSet,
}

#[derive(Clone, Copy)]
enum Source {
    Atom(TermId),
    Apply(Op, [u32; 2]),
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    source: Source,
    pub width: u32,
    /// How many new ops it takes.
    pub level: usize,
    pub is_constant: bool,
    pub needs: OpSet,
}

pub(in crate::pipeline::superopt) struct Bank {
    /// In order of level.
    pub(super) entries: Vec<Entry>,
    pub(super) values: Vec<Lanes>,
    /// The ops on offer, with the widths of their first operand and their result.
    pub(super) ops: Vec<(Op, u32, u32)>,
    levels: Vec<Range<usize>>,
    index: HashTable<u32>,
    hasher: ahash::RandomState,
}

/// `op` on each lane, unless it is poison or undefined on one.
pub(super) fn on_lanes(op: Op, from: u32, to: u32, a: &Lanes, b: &Lanes) -> Option<Lanes> {
    #[inline(always)]
    fn run(op: Op, from: u32, to: u32, a: &Lanes, b: &Lanes) -> Option<Lanes> {
        let mut result = [0; LANES];
        for lane in 0..LANES {
            result[lane] = op.eval(from, to, [a[lane], b[lane], 0])?;
        }
        Some(result)
    }
    // The commonest operators get loops of their own.
    match op {
        Op::Scalar(Add) => run(Op::Scalar(Add), from, to, a, b),
        Op::Scalar(Sub) => run(Op::Scalar(Sub), from, to, a, b),
        Op::Scalar(Mul) => run(Op::Scalar(Mul), from, to, a, b),
        Op::Scalar(And) => run(Op::Scalar(And), from, to, a, b),
        Op::Scalar(Or) => run(Op::Scalar(Or), from, to, a, b),
        Op::Scalar(Xor) => run(Op::Scalar(Xor), from, to, a, b),
        _ => run(op, from, to, a, b),
    }
}

/// Whether an op is worth trying below the last one, given which operands are constants.
fn is_useful_inside(op: Op, [first, second]: [bool; 2]) -> bool {
    match op {
        Op::Scalar(Sub | LeS | LeU) => !second && (op == Op::Scalar(Sub) || !first),
        Op::Scalar(DivS | DivU | RemS | RemU) => !first,
        Op::Scalar(operator) => !operator.may_trap(),
        Op::MulHigh { .. } => !first && !second,
        Op::Carry => false,
    }
}

impl Bank {
    /// Expressions of up to `levels` of `ops`, as far as `capacity` allows.
    pub fn new(
        terms: &Terms,
        atoms: &[Atom],
        mut ops: Vec<(Op, u32, u32)>,
        (levels, capacity): (usize, usize),
        meter: &Meter,
    ) -> Self {
        ops.retain(|&(_, from, to)| from.max(to) <= 64);
        let mut bank = Self {
            entries: Vec::new(),
            values: Vec::new(),
            ops,
            levels: Vec::new(),
            index: HashTable::new(),
            hasher: ahash::RandomState::new(),
        };
        for &Atom { term, values, needs } in atoms {
            let (width, is_constant) = (terms[term].width, terms.constant_of(term).is_some());
            bank.insert(
                Entry { source: Source::Atom(term), width, level: 0, is_constant, needs },
                values,
            );
        }
        bank.levels.push(0..bank.entries.len());
        for level in 1..=levels {
            let start = bank.entries.len();
            bank.grow(level, capacity, meter);
            bank.levels.push(start..bank.entries.len());
        }
        bank
    }

    pub(super) fn offers(&self, op: impl Into<Op>, from: u32, to: u32) -> bool {
        self.ops.contains(&(op.into(), from, to))
    }

    /// The width and the bits of each constant.
    pub(super) fn constants(&self) -> impl Iterator<Item = (u32, u64)> {
        let constants = self.levels[0].clone().filter(|&entry| self.entries[entry].is_constant);
        constants.map(|entry| (self.entries[entry].width, self.values[entry][0]))
    }

    pub(super) fn find(&self, width: u32, values: &Lanes) -> Option<usize> {
        let is_same = |&entry: &u32| {
            self.values[entry as usize] == *values && self.entries[entry as usize].width == width
        };
        self.index.find(self.hasher.hash_one(values), is_same).map(|&entry| entry as usize)
    }

    /// `entry` and the entries below it that are not atoms: using one of them again is free.
    pub(super) fn parts(&self, entry: usize) -> SmallVec<[usize; 4]> {
        let mut parts = SmallVec::new();
        let mut pending: SmallVec<[usize; 4]> = [entry].into_iter().collect();
        while let Some(part) = pending.pop() {
            if let Source::Apply(_, operands) = self.entries[part].source
                && !parts.contains(&part)
            {
                parts.push(part);
                pending.extend(operands.map(|operand| operand as usize));
            }
        }
        parts
    }

    pub(super) fn build(&self, entry: usize, terms: &mut Terms) -> TermId {
        match self.entries[entry].source {
            Source::Atom(term) => term,
            Source::Apply(op, operands) => {
                let operands = operands.map(|operand| self.build(operand as usize, terms));
                terms.apply(op, self.entries[entry].width, &operands[..op.arity()])
            }
        }
    }

    fn grow(&mut self, level: usize, capacity: usize, meter: &Meter) {
        let with_arity = |arity| -> Vec<_> {
            self.ops.iter().copied().filter(|(op, ..)| op.arity() == arity).collect()
        };
        let (unary, binary) = (with_arity(1), with_arity(2));
        let is_full = |bank: &Self| bank.entries.len() >= capacity || meter.is_spent();
        for entry in self.levels[level - 1].clone() {
            self.combine(&unary, level, entry, entry, meter);
            for part in self.parts(entry) {
                self.combine(&binary, level, entry, part, meter);
            }
            if is_full(self) {
                return;
            }
        }
        // Atoms come variables first, and then constants from the most to the least likely. With
        // the small side outermost, a full bank lacks only the least likely expressions.
        for low in 0..level.div_ceil(2) {
            for small in self.levels[low].clone() {
                let larger = self.levels[level - 1 - low].clone();
                for large in larger.start.max(small)..larger.end {
                    self.combine(&binary, level, large, small, meter);
                    if is_full(self) {
                        return;
                    }
                }
            }
        }
    }

    fn combine(&mut self, ops: &[(Op, u32, u32)], level: usize, a: usize, b: usize, meter: &Meter) {
        let (x, y) = (self.entries[a], self.entries[b]);
        if x.width != y.width || (x.is_constant && y.is_constant) {
            return;
        }
        for &(op, from, width) in ops.iter().filter(|op| op.1 == x.width) {
            for [a, b] in
                [[a, b], [b, a]].into_iter().take(if op.is_commutative() || a == b { 1 } else { 2 })
            {
                if !is_useful_inside(op, [a, b].map(|entry| self.entries[entry].is_constant)) {
                    continue;
                }
                meter.spend(if op.is(Operator::may_trap) { 30 } else { 15 });
                let Some(values) = on_lanes(op, from, width, &self.values[a], &self.values[b])
                else {
                    continue;
                };
                if values.iter().any(|&value| value != values[0]) {
                    let (source, needs) =
                        (Source::Apply(op, [a as u32, b as u32]), x.needs.or(y.needs));
                    self.insert(Entry { source, width, level, is_constant: false, needs }, values);
                }
            }
        }
    }

    fn insert(&mut self, entry: Entry, values: Lanes) {
        if self.find(entry.width, &values).is_none() {
            let rehash = |&entry: &u32| self.hasher.hash_one(self.values[entry as usize]);
            self.index.insert_unique(
                self.hasher.hash_one(values),
                self.entries.len() as u32,
                rehash,
            );
            self.entries.push(entry);
            self.values.push(values);
        }
    }
}
