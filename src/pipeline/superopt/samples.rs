//! Test vectors, and the values that terms take on them.
//!
//! Tests only ever reject a candidate. They lean towards the inputs on which near-misses differ:
//! edges, the program's constants, related operands, poison, and every counterexample so far.

use std::rc::Rc;

use ahash::AHashMap;

use super::terms::{Kind, Op, TermId, Terms, mask};
use crate::dialect::scalar::meaning::{self, Datum, Operation};
use crate::dialect::scalar::{Bits, Concrete, Lane, Operator};
use crate::extract::Random;

/// How many columns are kept before all are dropped.
const CACHED_COLUMNS: usize = 1500;

/// What a term gives on one input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cell {
    Bits(u128),
    Poison,
    /// The term, or one that it needs, has undefined behaviour.
    Undefined,
}

impl Cell {
    /// Whether `new` may stand in for this.
    pub fn allows(self, new: Cell) -> bool {
        self == new || self == Cell::Undefined || (self == Cell::Poison && new != Cell::Undefined)
    }

    /// The low bits, or zero.
    pub fn word(self) -> u64 {
        if let Cell::Bits(bits) = self { bits as u64 } else { 0 }
    }
}

/// A cell for each input of an arena.
pub(super) type Row = Vec<Cell>;

pub(super) struct Samples {
    rows: Vec<Row>,
    columns: AHashMap<TermId, Rc<[Cell]>>,
}

impl Samples {
    pub fn new(rows: Vec<Row>) -> Self {
        Self { rows, columns: AHashMap::new() }
    }

    /// `count` rows that suit the program `outputs`.
    pub fn generate(terms: &Terms, outputs: &[TermId], count: usize, random: &mut Random) -> Self {
        let mut constants = vec![0, 1];
        constants.extend(terms.cone(outputs).iter().filter_map(|&id| terms.constant_of(id)));
        let mut rows = Vec::with_capacity(count);
        for index in 0..count {
            // Most rows mix all styles. In the others all inputs are alike, as tests of order,
            // overflow and shift amounts need.
            let shared = (index % 4 == 3).then(|| random.below(STYLES));
            let mut row = Row::new();
            for &input in &terms.inputs {
                let style =
                    if index < 3 { 0 } else { shared.unwrap_or_else(|| random.below(STYLES)) };
                let width = terms[input].width;
                let low = word(style, width.min(64), &row, &constants, random);
                let high = [0, u64::MAX, random.next()][random.below(3) as usize];
                let bits = u128::from(high) << 64 | u128::from(low);
                let is_poison = index % 16 == 14 && random.below(3) == 0;
                row.push(if is_poison {
                    Cell::Poison
                } else {
                    Cell::Bits(bits & u128::MAX >> (128 - width))
                });
            }
            rows.push(row);
        }
        Self::new(rows)
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub fn add(&mut self, row: Row) {
        self.rows.push(row);
        self.columns.clear();
    }

    /// The value of `id` on each row.
    pub fn column(&mut self, terms: &Terms, id: TermId) -> Rc<[Cell]> {
        if self.columns.len() > CACHED_COLUMNS {
            self.columns.clear();
        }
        if !self.columns.contains_key(&id) {
            for needed in terms.cone(&[id]) {
                if !self.columns.contains_key(&needed) {
                    let column = self.compute(terms, needed);
                    self.columns.insert(needed, column);
                }
            }
        }
        self.columns[&id].clone()
    }

    /// For each row, whether any of `outputs` has undefined behaviour there.
    pub fn undefined(&mut self, terms: &Terms, outputs: &[TermId]) -> Vec<bool> {
        let mut undefined = vec![false; self.rows.len()];
        for &output in outputs {
            for (flag, &cell) in undefined.iter_mut().zip(&*self.column(terms, output)) {
                *flag |= cell == Cell::Undefined;
            }
        }
        undefined
    }

    /// For each row, whether `new` fails to refine `old`. Outputs that only `old` has count for
    /// their undefined behaviour.
    pub fn faults(&mut self, terms: &Terms, old: &[TermId], new: &[TermId]) -> Vec<bool> {
        let undefined = self.undefined(terms, old);
        let mut faults = vec![false; self.rows.len()];
        for (&old, &new) in old.iter().zip(new).filter(|(old, new)| old != new) {
            let (old, new) = (self.column(terms, old), self.column(terms, new));
            for (row, fault) in faults.iter_mut().enumerate() {
                *fault |= !undefined[row] && !old[row].allows(new[row]);
            }
        }
        faults
    }

    /// The first row on which `new` fails to refine `old`.
    pub fn first_fault(&mut self, terms: &Terms, old: &[TermId], new: &[TermId]) -> Option<usize> {
        self.faults(terms, old, new).iter().position(|&fault| fault)
    }

    fn compute(&self, terms: &Terms, id: TermId) -> Rc<[Cell]> {
        let term = &terms[id];
        let (op, flags) = match term.kind {
            Kind::Input(position) => return self.rows.iter().map(|row| row[position]).collect(),
            Kind::Constant(bits) => return self.rows.iter().map(|_| Cell::Bits(bits)).collect(),
            Kind::Apply(op, flags) => (op, flags),
        };
        let from = terms.operand_width(id);
        let is_plain = flags.is_empty() && from.max(term.width) <= 64;
        let [a, b, c] = [0, 1, 2].map(|at| &self.columns[&term.operands[at % term.operands.len()]]);
        let cell = |row: usize| match [a[row], b[row], c[row]] {
            [Cell::Bits(a), Cell::Bits(b), Cell::Bits(c)] if is_plain => {
                match op.eval(from, term.width, [a as u64, b as u64, c as u64]) {
                    Some(bits) => Cell::Bits(bits.into()),
                    None if op.is(Operator::may_trap) => Cell::Undefined,
                    None => Cell::Poison,
                }
            }
            cells if cells.contains(&Cell::Undefined) => Cell::Undefined,
            cells => exact_cell(terms, id, &cells),
        };
        (0..self.rows.len()).map(cell).collect()
    }
}

/// One step of the general interpreter: any width, flags and poison.
fn exact_cell(terms: &Terms, id: TermId, cells: &[Cell]) -> Cell {
    let datum = |(&operand, &cell): (&TermId, &Cell)| {
        let bits = if let Cell::Bits(bits) = cell { bits } else { 0 };
        Datum { bits: Bits::from_u128(terms[operand].width, bits), poison: cell == Cell::Poison }
    };
    // The other ops are at most 64 bits wide and have no flags, so an operand is poison.
    let Kind::Apply(Op::Scalar(operator), flags) = terms[id].kind else { return Cell::Poison };
    let operands: Vec<_> = terms[id].operands.iter().zip(cells).map(datum).collect();
    let (from, to) = (Lane::Int(terms.operand_width(id)), Lane::Int(terms[id].width));
    match meaning::apply(&Concrete, Operation { operator, flags, from, to }, &operands) {
        Some(outcome) if outcome.undefined => Cell::Undefined,
        Some(outcome) if outcome.result.poison => Cell::Poison,
        outcome => {
            outcome.and_then(|it| it.result.bits.to_u128()).map_or(Cell::Undefined, Cell::Bits)
        }
    }
}

const STYLES: u64 = 14;

fn word(style: u64, width: u32, earlier: &[Cell], constants: &[u64], random: &mut Random) -> u64 {
    let [a, b, c] = [random.next(), random.next(), random.next()];
    let bit = random.below(width.into());
    let nudged = |value: u64| value.wrapping_add([0, 0, 1, u64::MAX][(c % 4) as usize]);
    let constant = |seed: u64| constants[seed as usize % constants.len()];
    let relative = earlier.get(b as usize % earlier.len().max(1)).map_or(a, |cell| cell.word());
    let small = (a & mask(width)) >> bit;
    let bits = match style {
        0 | 1 => a,
        2 => small,
        3 => small.wrapping_neg(),
        4 => [a & b & c, a | b | c, a << bit][(b >> 8) as usize % 3],
        5 => nudged(1 << bit),
        6 => bit,
        7 => nudged([0, 0, u64::MAX, 1 << (width - 1), 2][(a % 5) as usize]),
        8 => nudged(constant(a)),
        9 => constant(b)
            .wrapping_mul(constant(c))
            .wrapping_mul(small >> (width / 2) | 1 << (a >> 63)),
        10 => nudged(relative),
        11 => nudged(relative.wrapping_neg()),
        12 => relative ^ [1 << bit, small][(c % 2) as usize],
        _ => nudged(constant(a).wrapping_neg()),
    };
    bits & mask(width)
}
