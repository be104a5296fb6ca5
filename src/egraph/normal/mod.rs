//! Normal forms, which do the work of associativity and distributivity without listing groupings.
//!
//! Each new node gets a normal form of bounded size over *atoms*, the classes that the form does not
//! look into. Classes with one form over the same atoms are equal, poison included, because every op
//! of a form is poison just when an operand is. A node is added only for a spelling that is cheaper
//! than the one written, so the graph stays near the size of the input.

mod address;
mod atoms;
mod bitwise;
mod demanded;
mod equality;
mod factor;
mod mixed;
mod narrowing;
mod plan;
mod polynomial;
mod regroup;
mod relation;
mod ring;
mod sums;
#[cfg(test)]
mod tests;
mod truth;

pub use self::regroup::regroup;
use super::terms::{Id, Terms};
use crate::dialect::scalar::Operator::*;

/// What the normal forms remember between the nodes of one graph.
#[derive(Default)]
pub(crate) struct Memory {
    sums: sums::Forms,
    bitwise: bitwise::Forms,
    /// A cheapest spelling is being added, whose parts need not be searched again.
    is_building: bool,
}

/// Relates the new node `id` to the classes that have its normal form.
pub(crate) fn rewrite(terms: &mut Terms, id: Id) {
    let node = terms.node(id).map(|child| terms.find(child));
    let Some(operator) = node.operator() else { return address::rewrite(terms, id, node) };
    if !terms.normal.is_building {
        match operator {
            And | Or | Xor | Select if terms.lane(node.sort()).width() == Some(1) => {
                relation::rewrite(terms, id, node);
            }
            And | Or | Shl | ShrU | ShrS => demanded::rewrite(terms, id, node),
            Eq | Ne => equality::rewrite(terms, id, node),
            Trunc => {
                demanded::rewrite(terms, id, node);
                narrowing::rewrite(terms, id, node);
            }
            _ => {}
        }
    }
    if matches!(operator, And | Or | Xor) && is_current(terms, id) {
        bitwise::rewrite(terms, id, node);
    }
    if matches!(operator, Add | Sub | Mul | Shl | Xor | FAdd | FSub | FMul | FNeg)
        && is_current(terms, id)
    {
        sums::rewrite(terms, id, node);
    }
}

/// Whether no other class has taken the place of the one that holds `id`.
fn is_current(terms: &Terms, id: Id) -> bool {
    terms.resolve(id) == terms.find(id)
}

/// How many forms of a class are looked at.
const MEMBERS: usize = 4;

/// The positions of the set bits of `mask`, from the lowest.
fn bits_of(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(at)
    })
}

/// A hash that is the same in every run.
fn mix(hash: u64, word: u64) -> u64 {
    (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
}
