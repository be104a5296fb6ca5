//! Turns the accesses to parts of a small function variable into accesses to the whole, so that the
//! memory rules can make values of it.

use ahash::AHashMap;

use super::cells;
use super::composites::{CHAIN, EXTRACT, INSERT, numbered};
use crate::ir::{Attr, Body, Context, Op, OpId, Type, Value};

/// Larger variables are better left in memory.
const MAX_CELLS: u64 = 32;

/// An address in a variable: the variable, the type of its content, and a path of constants.
type Address = (Value, Type, Vec<i64>);

/// The body with each part of a variable that does not escape read by an extract and written by an
/// insert; `None` if there is no such part. That pays only once the loads and stores are gone.
pub fn access_whole_variables(cx: &Context, body: &Body) -> Option<Body> {
    let first = *body[*body[*body.roots.first()?].blocks.first()?].ops.last()?;
    cx.name(body[first].name).starts_with("spirv.").then_some(())?;
    let addresses = find_addresses(cx, body);
    let mut new = body.clone();
    let inner = body.walk(&body.roots).flat_map(|op| body[op].inline_regions());
    for &block in body.roots.iter().chain(inner).flat_map(|&region| &body[region].blocks) {
        let mut ops = Vec::new();
        for &id in &body[block].ops {
            let address = body[id].operands.first().and_then(|address| addresses.get(address));
            if let Some(address) =
                address.filter(|address| !address.2.is_empty() && cx.name(body[id].name) != CHAIN)
            {
                widen(cx, &mut new, id, address, &mut ops);
            }
            ops.push(id);
        }
        new[block].ops = ops;
    }
    (new.op_count() > body.op_count()).then_some(new)
}

/// The addresses in the variables that are only loaded and stored, whole or at constant paths.
fn find_addresses(cx: &Context, body: &Body) -> AHashMap<Value, Address> {
    let mut addresses: AHashMap<Value, Address> = AHashMap::new();
    for op in body.walk(&body.roots).map(|op| &body[op]) {
        let found = match cx.name(op.name) {
            "spirv.Variable" => cells::pointer(cx, body.type_of(op.result(0)))
                .filter(|(pointee, _)| {
                    cells::count(pointee).is_some_and(|count| count <= MAX_CELLS)
                        && !pointee.contains("ptr")
                })
                .and_then(|(pointee, _)| {
                    Some((op.result(0), cx.parse_type(pointee).ok()?, Vec::new()))
                }),
            CHAIN => addresses.get(&op.operands[0]).and_then(|base| extend(cx, body, base, op)),
            _ => None,
        };
        addresses.extend(found.map(|address| (op.result(0), address)));
    }
    let mut escaping = ahash::AHashSet::new();
    for op in body.walk(&body.roots).map(|op| &body[op]) {
        let is_plain = op.properties == Attr::EMPTY && op.attributes == Attr::EMPTY;
        let is_access = match cx.name(op.name) {
            "spirv.Load" | "spirv.Store" => is_plain,
            CHAIN => addresses.contains_key(&op.result(0)),
            _ => false,
        };
        let others = op.operands.iter().skip(usize::from(is_access));
        escaping.extend(others.filter_map(|value| addresses.get(value)).map(|address| address.0));
    }
    addresses.retain(|_, address| !escaping.contains(&address.0));
    addresses
}

/// The address that an access chain gives, if its indices are constants within bounds.
fn extend(
    cx: &Context,
    body: &Body,
    (variable, ty, path): &Address,
    chain: &Op,
) -> Option<Address> {
    let (mut pointee, _) = cells::pointer(cx, body.type_of(chain.operands[0]))?;
    let mut path = path.clone();
    for &index in &chain.operands[1..] {
        let constant = body.defining_op(index).filter(|op| cx.name(op.name) == "spirv.Constant")?;
        let index = cx.int(constant.attr(cx, "value")?)?;
        pointee = cells::part(pointee, index.try_into().ok()?)?;
        path.push(index);
    }
    Some((*variable, *ty, path))
}

/// Makes a load an extract, or a store one of the whole, and appends the ops that it then needs.
fn widen(
    cx: &Context,
    body: &mut Body,
    access: OpId,
    (variable, ty, path): &Address,
    ops: &mut Vec<OpId>,
) {
    let old = body[access].clone();
    let indices = numbered(cx, "indices", path);
    let mut add = |body: &mut Body, name, properties, operands: &[Value]| {
        let mut op = Op::new(cx.intern_name(name), old.location);
        (op.properties, op.operands) = (properties, operands.into());
        let id = body.add_op(op, [*ty]);
        ops.push(id);
        body[id].result(0)
    };
    let whole = add(body, "spirv.Load", Attr::EMPTY, &[*variable]);
    if let Some(&stored) = old.operands.get(1) {
        let changed = add(body, INSERT, indices, &[stored, whole]);
        body[access].operands = [*variable, changed][..].into();
    } else {
        let op = &mut body[access];
        (op.name, op.properties, op.operands) =
            (cx.intern_name(EXTRACT), indices, [whole][..].into());
    }
}
