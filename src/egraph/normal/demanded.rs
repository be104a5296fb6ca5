//! Drops the work whose bits a mask, a shift or a truncation throws away.
//!
//! What is demanded belongs to a use and not to a class, so each such op looks a few levels down,
//! and is built again over what it finds.

use super::plan::Builder;
use crate::dialect::scalar::Lane;
use crate::dialect::scalar::Operator::*;
use crate::egraph::analysis::low_bits;
use crate::egraph::terms::{Id, Node, Terms};

/// How many levels below the op are looked at.
const DEPTH: u32 = 3;

pub(super) fn rewrite(terms: &mut Terms, id: Id, node: Node) {
    let is_masking =
        node.operands().len() == 1 || node.operands().iter().any(|&c| terms.is_constant(c));
    let Some(all) = mask_of(terms, id).filter(|_| is_masking) else { return };
    let mut builder = Builder::like(node);
    builder.is_exact = false;
    if let Some(result) = rebuild(terms, &mut builder, node, all, DEPTH) {
        builder.relate(terms, id, result, "demanded-bits");
    }
}

/// All the bits of a class, if it is an integer of a fixed width that has facts.
fn mask_of(terms: &Terms, class: Id) -> Option<u64> {
    match terms.lane(terms.sort_of(class)) {
        Lane::Int(width @ ..=64) => Some(low_bits(width)),
        _ => None,
    }
}

/// The bits up to the highest of `demanded`, on which a carry into those depends.
fn with_lower(demanded: u64) -> u64 {
    low_bits(64 - demanded.leading_zeros())
}

/// A class with fewer ops that agrees with `class` on the `demanded` bits.
fn simplify(
    terms: &mut Terms,
    builder: &mut Builder,
    class: Id,
    demanded: u64,
    depth: u32,
) -> Option<Id> {
    let node = terms.form(class).map(|child| terms.find(child));
    node.operator()?;
    let demanded = demanded & mask_of(terms, class)?;
    let facts = terms.facts(class);
    if demanded & !(facts.zeros() | facts.ones()) == 0 {
        return Some(terms.add_word(terms.sort_of(class), facts.ones() & demanded));
    }
    match stand_in(terms, node, demanded).filter(|&inner| terms.sort_of(inner) == node.sort()) {
        Some(inner) if depth == 0 => Some(inner),
        Some(inner) => simplify(terms, builder, inner, demanded, depth - 1).or(Some(inner)),
        None => rebuild(terms, builder, node, demanded, depth),
    }
}

/// A class below `node` that has its `demanded` bits already.
fn stand_in(terms: &Terms, node: Node, demanded: u64) -> Option<Id> {
    let operator = node.operator()?;
    let (a, b) = (*node.operands().first()?, *node.operands().last()?);
    let passes = |kept: Id, other: Id| {
        let (x, y) = (terms.facts(kept), terms.facts(other));
        let changed = match operator {
            And => demanded & !y.ones() & !x.zeros(),
            Or => demanded & !y.zeros() & !x.ones(),
            Xor => demanded & !y.zeros(),
            _ => with_lower(demanded) & !y.zeros(),
        };
        (changed == 0).then_some(kept)
    };
    let inner = terms.form(a).map(|child| terms.find(child));
    match (operator, inner.operator(), inner.operands()) {
        (And | Or | Xor | Add, ..) => passes(a, b).or_else(|| passes(b, a)),
        (Sub, ..) => passes(a, b),
        (ExtS | ExtU, Some(Trunc), &[wide]) => {
            (demanded & !mask_of(terms, a)? == 0).then_some(wide)
        }
        (ShrS | ShrU, Some(Shl), &[x, amount]) if amount == b => {
            let kept = mask_of(terms, a)?.checked_shr(terms.word(b)?.try_into().ok()?)?;
            (demanded & !kept == 0).then_some(x)
        }
        (Shl, Some(ShrS | ShrU), &[x, amount]) if amount == b => {
            (u64::from(demanded.trailing_zeros()) >= terms.word(b)?).then_some(x)
        }
        _ => None,
    }
}

/// The bits of the operand at `at` on which the `demanded` bits of `node` depend.
fn demand_on(terms: &Terms, node: Node, at: usize, demanded: u64) -> Option<u64> {
    let operands = node.operands();
    let all = mask_of(terms, operands[at])?;
    let sign = all ^ all >> 1;
    let other = || terms.word(operands[1 - at]);
    let amount = || other().filter(|&n| at == 0 && n < all.count_ones().into());
    let bits = match node.operator()? {
        And => demanded & other().unwrap_or(all),
        Or => demanded & !other().unwrap_or(0),
        Xor | Trunc | ExtU => demanded,
        Select if at > 0 => demanded,
        Add | Sub | Mul => with_lower(demanded),
        ExtS => demanded | if demanded & !all != 0 { sign } else { 0 },
        Shl => demanded >> amount()?,
        ShrU => demanded << amount()?,
        ShrS => demanded << amount()? | if demanded & !(all >> amount()?) != 0 { sign } else { 0 },
        _ => return None,
    };
    (bits & all != all).then_some(bits)
}

/// `node` over simpler operands, if it has any.
fn rebuild(
    terms: &mut Terms,
    builder: &mut Builder,
    node: Node,
    demanded: u64,
    depth: u32,
) -> Option<Id> {
    let depth = depth.checked_sub(1)?;
    let (mut operands, mut is_simpler) = ([Id::from(0); 3], false);
    for (at, &operand) in node.operands().iter().enumerate() {
        let simpler = demand_on(terms, node, at, demanded)
            .and_then(|bits| simplify(terms, builder, operand, bits, depth));
        is_simpler |= simpler.is_some();
        operands[at] = simpler.unwrap_or(operand);
    }
    let (operator, operands) = (node.operator()?, &operands[..node.operands().len()]);
    is_simpler.then(|| builder.add(terms, operator, node.sort(), operands))
}
