//! Rules out most nodes before a search starts, by what their first two operands are.

use serde::{Deserialize, Serialize};

use super::trie::Edge;
use super::{Instr, Reg};
use crate::dialect::scalar::Operator;
use crate::pdl::equation::TypeBound;

/// What a class holds, in one word: its operators, and whether it is a constant. Some operators
/// share a bit, so a test may pass in vain. No outline is zero.
pub(crate) type Outline = u64;

/// The bit of [`Outline`] that constants have, and no other class.
pub(crate) const CONSTANT: Outline = 1 << 63;

const ANYTHING: Outline = Outline::MAX;

/// The registers of the root's first two operands.
const OPERANDS: [Reg; 2] = [1, 2];

/// The outline for a set of nodes' tags, in which an operator's bit is its number.
#[inline]
pub(crate) fn fold_tags(tags: u128) -> Outline {
    let both = tags as u64 | (tags >> 64) as u64;
    both & !CONSTANT | both >> 63
}

/// What a test needs of a register, if an outline can say it.
pub(super) fn need((instr, key): Edge) -> Option<(Reg, Outline)> {
    match instr {
        Instr::EachNode { class, .. } => Some((class, fold_tags(1 << key))),
        Instr::IsConstant(class) => Some((class, CONSTANT)),
        _ => None,
    }
}

/// When some rule with one operator at its root may match.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Filter {
    /// If each operand has one of the bits that a pair lists for it.
    pairs: Vec<[Outline; 2]>,
    /// If the operands are the same class.
    pub if_same: bool,
    /// If the result is an `i1`.
    pub if_bool: bool,
}

impl Filter {
    /// Lets through what the rule with this path can match.
    pub(super) fn admit(&mut self, operator: Operator, path: &[Edge]) {
        let has = |wanted: Instr| path.iter().any(|edge| edge.0 == wanted);
        let is_same = |edge: &Edge| matches!(edge.0, Instr::Same(a, b, _) if [a, b] == OPERANDS);
        if path.iter().any(is_same) && operator.arity() > 1 {
            self.if_same = true;
        } else if has(Instr::Admits { class: 0, bound: TypeBound::IntOf(1), or_opaque: false })
            && !operator.is_comparison()
        {
            self.if_bool = true;
        } else {
            let needs =
                |reg: Reg| path.iter().filter_map(|&edge| need(edge)).find(|need| need.0 == reg);
            let [first, second] = OPERANDS.map(|reg| needs(reg).map_or(ANYTHING, |need| need.1));
            let second = if operator.arity() > 1 { second } else { ANYTHING };
            match self.pairs.iter_mut().find(|pair| pair[1] == second) {
                Some(pair) => pair[0] |= first,
                None => self.pairs.push([first, second]),
            }
        }
    }

    /// Whether a rule may match operands with these outlines as they are, and the other way round.
    #[inline]
    pub fn orders(&self, a: Outline, b: Outline) -> [bool; 2] {
        let (mut after_a, mut after_b) = (0, 0);
        for &[first, second] in &self.pairs {
            after_a |= if a & first != 0 { second } else { 0 };
            after_b |= if b & first != 0 { second } else { 0 };
        }
        [after_a & b != 0, after_b & a != 0]
    }
}
