//! Bitwise functions of up to six classes as truth tables, and their cheapest spellings.

use std::sync::LazyLock;

use smallvec::SmallVec;

use super::plan::{Plan, Slot};
use super::{atoms::Atoms, bits_of};
use crate::dialect::scalar::Operator::{self, And, Or, Xor};
use crate::egraph::terms::Id;

/// The most atoms that a function has.
const LIMIT: usize = 6;

/// The table of each variable.
pub(super) const VARIABLES: [u64; LIMIT] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];

/// The value of a class, bit by bit. It is poison just when one of the atoms is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Function {
    /// Sorted. Atom `i` is variable `i` of the table, which need not depend on it.
    pub atoms: Atoms<LIMIT>,
    pub table: u64,
}

fn evaluate(operator: Operator, a: u64, b: u64) -> u64 {
    match operator {
        And => a & b,
        Or => a | b,
        _ => a ^ b,
    }
}

/// The table with variable `at` fixed to `value`.
fn cofactor(table: u64, at: usize, value: bool) -> u64 {
    let half = if value { (table & VARIABLES[at]) >> (1 << at) } else { table & !VARIABLES[at] };
    half | half << (1 << at)
}

/// The table with variable `from` renamed to `to`, on which it does not depend.
fn rename(table: u64, from: usize, to: usize) -> u64 {
    cofactor(table, from, true) & VARIABLES[to] | cofactor(table, from, false) & !VARIABLES[to]
}

/// The variables that a table depends on, as bits.
pub(super) fn support(table: u64) -> u32 {
    let depends = |at: usize| (table ^ table >> (1 << at)) & !VARIABLES[at] != 0;
    (0..LIMIT).map(|at| u32::from(depends(at)) << at).sum()
}

/// The table with its first variables moved to the set bits of `places`.
pub(super) fn spread(mut table: u64, mut places: u32) -> u64 {
    while places & (places + 1) != 0 {
        let to = places.ilog2() as usize;
        places ^= 1 << to;
        table = rename(table, places.count_ones() as usize, to);
    }
    table
}

/// The table with the variables in `used` moved to the front.
fn pack(table: u64, used: u32) -> u64 {
    let step = |table, (to, from)| if to == from { table } else { rename(table, from, to) };
    bits_of(used).enumerate().fold(table, step)
}

impl Function {
    pub fn atom(class: Id) -> Self {
        Self { atoms: [class].into_iter().collect(), table: VARIABLES[0] }
    }

    /// The function whose bits are all `bit`.
    pub fn constant(bit: bool) -> Self {
        Self { atoms: Atoms::default(), table: if bit { u64::MAX } else { 0 } }
    }

    /// `And`, `Or` or `Xor` of two functions, unless that has too many atoms.
    pub fn combine(operator: Operator, a: &Self, b: &Self) -> Option<Self> {
        let (atoms, places) = Atoms::union(&a.atoms, &b.atoms)?;
        let (a, b) = (spread(a.table, places[0].taken), spread(b.table, places[1].taken));
        Some(Self { atoms, table: evaluate(operator, a, b) })
    }

    /// The same value over the atoms that it depends on, if it has others.
    pub fn without_idle_atoms(&self) -> Option<Self> {
        let used = support(self.table);
        (used.count_ones() as usize != self.atoms.len()).then(|| Self {
            atoms: bits_of(used).map(|at| self.atoms[at]).collect(),
            table: pack(self.table, used),
        })
    }

    /// Plans the function: optimally up to three atoms, and beyond that if atoms pair up.
    pub fn spell(&self, plan: &mut Plan) -> Option<Slot> {
        let mut slots: SmallVec<[Slot; LIMIT]> =
            self.atoms.iter().map(|&a| plan.class(a)).collect();
        let mut table = self.table;
        while support(table).count_ones() > 3 {
            let used = support(table);
            let mut pairs =
                bits_of(used).flat_map(|x| bits_of(used >> x >> 1).map(move |y| (x, x + 1 + y)));
            let (x, y, (inner, outer)) =
                pairs.find_map(|(x, y)| Some((x, y, fuse(table, x, y)?)))?;
            slots[x] = spell_small(inner, &[slots[x], slots[y]], plan);
            table = outer;
        }
        let inputs: SmallVec<[Slot; 3]> = bits_of(support(table)).map(|at| slots[at]).collect();
        Some(spell_small(pack(table, support(table)) as u8, &inputs, plan))
    }
}

/// A function of `x` and `y` through which alone the table sees them, and the table with `x` for it.
fn fuse(table: u64, x: usize, y: usize) -> Option<(u8, u64)> {
    let cases =
        [0, 1, 2, 3].map(|case| cofactor(cofactor(table, x, case & 1 != 0), y, case & 2 != 0));
    let other = *cases.iter().find(|&&case| case != cases[0])?;
    let inner: u8 = (0..4).map(|case| u8::from(cases[case] == other) << case).sum();
    let outer = other & VARIABLES[x] | cases[0] & !VARIABLES[x];
    cases
        .iter()
        .all(|&case| case == cases[0] || case == other)
        .then_some((inner | inner << 4, outer))
}

/// The last op of the shortest formula for a function of three variables.
#[derive(Clone, Copy)]
struct Recipe {
    ops: u8,
    last: Option<(Operator, u8, u8)>,
}

/// Found in order of size. `not x` is `x ^ 0xff`.
static RECIPES: LazyLock<[Recipe; 256]> = LazyLock::new(|| {
    let mut recipes = [Recipe { ops: 0, last: None }; 256];
    let mut by_size = vec![vec![0xaa, 0xcc, 0xf0, 0xff, 0]];
    let mut missing = 256 - by_size[0].len();
    while missing > 0 {
        let (ops, mut found) = (by_size.len(), Vec::new());
        for left in 0..ops.div_ceil(2) {
            for (&a, &b) in by_size[left]
                .iter()
                .flat_map(|a| by_size[ops - 1 - left].iter().map(move |b| (a, b)))
            {
                for operator in [And, Or, Xor] {
                    let table = evaluate(operator, u64::from(a), u64::from(b)) as u8;
                    let recipe = &mut recipes[usize::from(table)];
                    if recipe.last.is_none() && !by_size[0].contains(&table) {
                        *recipe = Recipe { ops: ops as u8, last: Some((operator, a, b)) };
                        found.push(table);
                    }
                }
            }
        }
        missing -= found.len();
        by_size.push(found);
    }
    recipes
});

/// How many ops the function of three variables with this table takes.
pub(super) fn ops_of(table: u8) -> u32 {
    RECIPES[usize::from(table)].ops.into()
}

fn spell_small(table: u8, inputs: &[Slot], plan: &mut Plan) -> Slot {
    if let Some((operator, a, b)) = RECIPES[usize::from(table)].last {
        let (a, b) = (spell_small(a, inputs, plan), spell_small(b, inputs, plan));
        return plan.apply(operator, a, b);
    }
    let variable = VARIABLES[..3].iter().position(|&variable| variable as u8 == table);
    match variable.and_then(|at| inputs.get(at)) {
        Some(&input) => input,
        None => plan.number(if table == 0xff { -1 } else { 0 }),
    }
}
