//! Gives an address one step from its base, with constant indices in the op and no idle cast.
//!
//! Each result is one op that is no more often poison than those it replaces, so it takes their place.

use crate::dialect::address::{Index, Path, is_path};
use crate::dialect::scalar::{Lane, Operator};
use crate::egraph::analysis::signed;
use crate::egraph::terms::{Cause, Id, Kind, Node, OpaqueOp, Terms};
use crate::ir::Attr;
use crate::pdl::equation::Bound;

const ADDRESS: Cause = Cause::Engine("address");

/// The base and the path of a node that computes one address.
fn decode(terms: &Terms, node: Node) -> Option<(Id, Path<Id>)> {
    let Kind::Opaque(op) = node.kind() else { return None };
    let (cx, op) = (terms.setting.cx, terms.op(op));
    let is_scalar = op.operands.first() == op.results.first();
    if !is_path(cx, op.name) || op.attributes != Attr::EMPTY || !is_scalar {
        return None;
    }
    let operands = terms.all_operands(node);
    let (&base, indices) = operands.split_first()?;
    let is_vector = operands.iter().any(|&class| terms.is_shaped(terms.sort_of(class)));
    Some((terms.resolve(base), Path::decode(cx, op.properties, indices).filter(|_| !is_vector)?))
}

/// An index as a constant, or without the sign extension that the op does anyway.
fn plain_index(terms: &Terms, class: Id) -> Index<Id> {
    let class = terms.resolve(class);
    let constant = match (terms.word(class), terms.lane(terms.sort_of(class))) {
        (Some(word), Lane::Int(width)) => Index::constant(signed(word, width)),
        _ => None,
    };
    let node = terms.form(class);
    let is_sign_extension = |&narrow: &Id| {
        let lane = terms.lane(terms.sort_of(narrow));
        let lowest = terms.facts(narrow).bound(Bound::LowSigned, lane).zip(lane.width());
        match node.operator() {
            Some(Operator::ExtS) => true,
            Some(Operator::ExtU) => lowest.is_some_and(|(word, width)| signed(word, width) >= 0),
            _ => false,
        }
    };
    let narrow = node.operands().first().copied().filter(is_sign_extension);
    constant.unwrap_or(Index::Operand(narrow.unwrap_or(class)))
}

pub(super) fn rewrite(terms: &mut Terms, id: Id, node: Node) {
    // The SPIR-V back end reads the types of pointers off their element types.
    let target = terms.target;
    let (false, Kind::Opaque(op)) = (target.is_spirv, node.kind()) else { return };
    let Some((mut base, written)) = decode(terms, node) else { return };
    let (cx, mut path) = (terms.setting.cx, written.clone());
    for index in &mut path.indices {
        if let Index::Operand(class) = *index {
            *index = plain_index(terms, class);
        }
    }
    if path.is_identity() {
        return terms.simplify_to(id, base, ADDRESS);
    }
    let inner = decode(terms, terms.form(base));
    match inner.and_then(|(start, first)| Some((start, first.then(cx, target, &path)?))) {
        Some(merged) => (base, path) = merged,
        None if path == written => return,
        None => {}
    }
    let (properties, mut operands) = path.encode(cx);
    operands.insert(0, base);
    let types = operands.iter().map(|&class| terms.ty(terms.sort_of(class))).collect();
    let op = OpaqueOp { properties, operands: types, ..terms.op(op).clone() };
    let (results, _) = terms.add_op(op, &operands);
    terms.simplify_to(id, results[0], ADDRESS);
}
