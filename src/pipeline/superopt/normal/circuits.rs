//! The smallest formula of and, or, xor and not for each function of up to four variables.
//!
//! They are found on first use, by building all formulas in order of size.

use std::sync::OnceLock;

use crate::dialect::scalar::Operator::{self, And, Or, Xor};
use crate::pipeline::superopt::terms::{TermId, Terms};

pub(super) const MOST_VARIABLES: usize = 4;

/// Bit `i` is the function's value where the variables have the bits of `i`.
pub(super) type TruthTable = u16;

#[derive(Clone, Copy)]
enum Gate {
    Constant,
    Variable(usize),
    Binary(Operator, TruthTable, TruthTable),
}

pub(super) struct Circuits {
    gates: Vec<Option<(usize, Gate)>>,
    /// For each size, the functions that need so many gates.
    by_size: Vec<Vec<TruthTable>>,
}

impl Circuits {
    pub fn of(variables: usize) -> &'static Self {
        static ALL: [OnceLock<Circuits>; MOST_VARIABLES + 1] = [const { OnceLock::new() }; 5];
        ALL[variables].get_or_init(|| Self::new(variables))
    }

    fn new(variables: usize) -> Self {
        let rows = 1 << variables;
        let ones = TruthTable::MAX >> (16 - rows);
        let mut gates = vec![None; 1 << rows];
        gates[0] = Some((0, Gate::Constant));
        gates[usize::from(ones)] = Some((0, Gate::Constant));
        let mut by_size = vec![vec![ones]];
        for variable in 0..variables {
            let table = [0xaaaa, 0xcccc, 0xf0f0, 0xff00][variable] & ones;
            gates[usize::from(table)] = Some((0, Gate::Variable(variable)));
            by_size[0].push(table);
        }
        let mut missing = gates.len() - variables - 2;
        while missing > 0 {
            let (size, mut found) = (by_size.len(), Vec::new());
            for left in 0..size.div_ceil(2) {
                for &a in &by_size[left] {
                    for &b in &by_size[size - 1 - left] {
                        for (operator, table) in [(And, a & b), (Or, a | b), (Xor, a ^ b)] {
                            gates[usize::from(table)].get_or_insert_with(|| {
                                found.push(table);
                                (size, Gate::Binary(operator, a, b))
                            });
                        }
                    }
                }
            }
            missing -= found.len();
            by_size.push(found);
        }
        Self { gates, by_size }
    }

    pub fn size(&self, table: TruthTable) -> usize {
        self.gates[usize::from(table)].map_or(0, |(size, _)| size)
    }

    /// The functions of at most `size` gates.
    pub fn up_to(&self, size: usize) -> impl Iterator<Item = TruthTable> {
        self.by_size.iter().take(size + 1).flatten().copied()
    }

    pub fn build(&self, table: TruthTable, variables: &[TermId], terms: &mut Terms) -> TermId {
        match self.gates[usize::from(table)].map_or(Gate::Constant, |(_, gate)| gate) {
            Gate::Constant => {
                terms.constant(terms[variables[0]].width, if table == 0 { 0 } else { u64::MAX })
            }
            Gate::Variable(variable) => variables[variable],
            Gate::Binary(operator, a, b) => {
                let (a, b) = (self.build(a, variables, terms), self.build(b, variables, terms));
                terms.binary(operator, a, b)
            }
        }
    }
}
