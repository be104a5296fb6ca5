//! What is known of the values of a class: its bits, and its signed and unsigned range.
//!
//! Facts come from operators, constants and the ranges that attributes promise. A flag such as `nsw` belongs to one op, and not to
//! every form of its class, so no fact rests on one.

mod compare;
mod facts;
mod promises;
#[cfg(test)]
mod tests;
mod transfer;

pub use self::compare::{induction, narrow};
pub use self::facts::Facts;
pub(crate) use self::facts::{low_bits, signed};
pub(super) use self::promises::{learn_argument_promises, learn_result_promises};
pub use self::transfer::transfer;
use super::terms::{Id, Kind, Node, Sort, Terms};
use crate::dialect::scalar::{Lane, Operator};

/// The facts of a node of `sort`, from those of its children, which are canonical.
#[inline]
pub fn of_node(terms: &Terms, node: Node, sort: Sort) -> Facts {
    let (lane, index_bits) = (terms.lane(sort), terms.setting.index_bits);
    let unknown = Facts::unknown(lane);
    match (node.kind(), node.operands()) {
        _ if unknown.width == 0 => unknown,
        (Kind::Constant, _) if index_bits == Some(64) => {
            Facts::exactly(unknown.width, node.payload())
        }
        (Kind::Constant, _) => Facts::of_word(lane, node.payload()),
        (Kind::Scalar(Operator::Select), &[condition, yes, no]) => {
            let arms = [arm(terms, condition, true, yes), arm(terms, condition, false, no)];
            let operands = [*terms.facts(condition), arms[0], arms[1]];
            transfer(Operator::Select, Lane::Int(1), lane, &operands, index_bits)
        }
        // Most values are wholly unknown, and these operators make any value out of one that is.
        (Kind::Scalar(Operator::Add | Operator::Sub | Operator::Xor), &[a, b])
            if terms.facts(a).is_any() || terms.facts(b).is_any() =>
        {
            unknown
        }
        (Kind::Scalar(_), &[a, b]) if terms.facts(a).is_any() && terms.facts(b).is_any() => unknown,
        (Kind::Scalar(operator), children @ &[first, ..]) => {
            let mut operands = [unknown; 3];
            for (facts, &child) in operands.iter_mut().zip(children) {
                *facts = *terms.facts(child);
            }
            let from = terms.lane(terms.sort_of(first));
            transfer(operator, from, lane, &operands[..children.len()], index_bits)
        }
        (Kind::Opaque(op), []) => promises::of_op(terms, op, lane).unwrap_or(unknown),
        _ => unknown,
    }
}

/// The facts of `value` where `condition` comes out as `holds`.
fn arm(terms: &Terms, condition: Id, holds: bool, value: Id) -> Facts {
    let (test, facts) = (terms.form(condition), *terms.facts(value));
    let (Some(comparison), &[a, b]) = (test.operator(), test.operands()) else { return facts };
    let Some(side) = [a, b].iter().position(|&operand| terms.find(operand) == value) else {
        return facts;
    };
    let (lane, index_bits) = (terms.lane(terms.sort_of(a)), terms.setting.index_bits);
    narrow(comparison, lane, holds, terms.facts(a), terms.facts(b), index_bits)
        .map_or(facts, |(a, b)| [a, b][side])
}
