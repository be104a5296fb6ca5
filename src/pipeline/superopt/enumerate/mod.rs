//! Finds expressions that agree with a goal on a few test vectors.
//!
//! A [`Bank`] holds all small expressions over some terms, built bottom up, with one for each
//! behaviour. A [`Goal`] is then matched top down against one or two of them under a last op, with
//! constants solved for and not guessed. What comes out is only a candidate.

mod bank;
mod constants;
mod matcher;

pub(super) use bank::{Atom, Bank};
pub(super) use matcher::candidates;

use smallvec::SmallVec;

use super::terms::{Op, TermId, Terms};

/// How many test vectors tell expressions apart.
pub(super) const LANES: usize = 32;

/// A value on each of the test vectors.
pub(super) type Lanes = [u64; LANES];

/// What an expression must give.
#[derive(Clone)]
pub(super) struct Goal {
    width: u32,
    values: Lanes,
    /// The lanes that matter, with differing values first, so that a mismatch shows early.
    care: SmallVec<[usize; LANES]>,
}

impl Goal {
    pub fn new(width: u32, values: Lanes, matters: impl Fn(usize) -> bool) -> Self {
        let mut care: SmallVec<_> = (0..LANES).filter(|&lane| matters(lane)).collect();
        let lanes = care.clone();
        let repeats =
            |lane| lanes.iter().filter(|&&l| l < lane && values[l] == values[lane]).count();
        care.sort_by_cached_key(|&lane| repeats(lane));
        Self { width, values, care }
    }

    #[inline]
    fn holds(&self, value: impl Fn(usize) -> Option<u64>) -> bool {
        self.care.iter().all(|&lane| value(lane) == Some(self.values[lane]))
    }

    fn cared(&self) -> impl Iterator<Item = u64> {
        self.care.iter().map(|&lane| self.values[lane])
    }
}

/// An expression over the entries of a bank.
#[derive(Clone, Debug)]
pub(super) enum Expression {
    Entry(usize),
    Constant { width: u32, bits: u64 },
    Apply { op: Op, width: u32, operands: Vec<Expression> },
}

impl Expression {
    fn apply<const N: usize>(op: impl Into<Op>, width: u32, operands: [Self; N]) -> Self {
        Self::Apply { op: op.into(), width, operands: operands.into() }
    }

    pub fn build(&self, bank: &Bank, terms: &mut Terms) -> TermId {
        match self {
            Self::Entry(entry) => bank.build(*entry, terms),
            Self::Constant { width, bits } => terms.constant(*width, *bits),
            Self::Apply { op, width, operands } => {
                let operands: Vec<_> = operands.iter().map(|it| it.build(bank, terms)).collect();
                terms.apply(*op, *width, &operands)
            }
        }
    }
}
