//! Reads an op as a scalar operator.

use smallvec::SmallVec;

use super::lane::same_shape;
use super::properties::{FlagProperty, predicate_key, read_predicate};
use super::table::{self, Form};
use super::{Family, Flags, Lane, Operator};
use crate::ir::{Attr, Body, Context, Op, OpName, Type};

/// Where an operand of an operator comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// The op's operand at this position.
    Input(u8),
    /// The constant 0 of the result's type.
    Zero,
    /// The constant of the result's type with all bits set.
    Ones,
}

/// What a scalar op computes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    pub operator: Operator,
    pub family: Family,
    pub flags: Flags,
    pub operands: SmallVec<[Operand; 3]>,
}

/// What `op` computes, if it is a scalar op of which every part is understood.
///
/// The answer depends on the op's name, properties, attributes and types alone.
pub fn decode(cx: &Context, body: &Body, op: &Op) -> Option<Scalar> {
    if op.results().len() != 1 || op.has_regions() || !op.successors.is_empty() {
        return None;
    }
    let types: SmallVec<[Type; 4]> = op.operands.iter().map(|&value| body.type_of(value)).collect();
    let result = body.type_of(op.result(0));
    decode_parts(cx, cx.name(op.name), op.properties, op.attributes, &types, result)
}

/// [`decode`], for an op that is in no body and has no discardable attributes.
pub fn decode_op(
    cx: &Context,
    name: OpName,
    properties: Attr,
    operands: &[Type],
    results: &[Type],
) -> Option<Scalar> {
    let &[result] = results else { return None };
    decode_parts(cx, cx.name(name), properties, Attr::EMPTY, operands, result)
}

/// [`decode`], for an op that is given by its parts.
pub fn decode_parts(
    cx: &Context,
    name: &str,
    properties: Attr,
    attributes: Attr,
    types: &[Type],
    result: Type,
) -> Option<Scalar> {
    if let (&[from], Attr::EMPTY, Attr::EMPTY, "fir.convert") =
        (types, properties, attributes, name)
    {
        return crate::dialect::fir::integer_conversion(cx, from, result);
    }
    let family = Family::of_op(name)?;
    let first = *types.first()?;
    let key = predicate_key(family);
    let predicate = match cx.entry(properties, key).or_else(|| cx.entry(attributes, key)) {
        Some(value) => Some(read_predicate(cx, value)?),
        None => None,
    };
    let row = table::rows_named(family, name)
        .find(|row| row.predicate == predicate && row.fits(cx, family, first, result))?;
    let operator = row.operator;
    let count = if matches!(row.form, Form::Plain | Form::Swap) { operator.arity() } else { 1 };
    let rest = if operator.is_select() { result } else { first };
    if types.len() != count || types[1..].iter().any(|&ty| ty != rest) {
        return None;
    }
    let property = FlagProperty::of(family, operator);
    let mut flags = Flags::empty();
    for (name, value) in cx.entries(properties).iter().filter(|entry| &*entry.0 != key) {
        flags = property.filter(|property| property.key == &**name)?.read(cx, *value)?;
    }
    let understood = cx.entries(attributes).iter().all(|entry| &*entry.0 == key);
    understood.then_some(Scalar { operator, family, flags, operands: row.operands() })
}

/// For a SPIR-V op that mixes signed and unsigned types, operand types with which it is decoded.
///
/// The opcode alone gives the sign, so on the same bits in these types the op computes the same.
/// `u >> 2` is the common case: GLSL gives the amount a signed type.
pub fn uniform_operands(
    cx: &Context,
    name: OpName,
    properties: Attr,
    operands: &[Type],
    results: &[Type],
) -> Option<SmallVec<[Type; 3]>> {
    let &[result] = results else { return None };
    if Family::of_op(cx.name(name)) != Some(Family::Spirv)
        || decode_op(cx, name, properties, operands, results).is_some()
    {
        return None;
    }
    let same_bits = |a, b| {
        matches!(Lane::of(cx, a), lane @ Lane::Int(_) if lane == Lane::of(cx, b))
            && same_shape(cx, a, b)
    };
    [result, *operands.first()?].into_iter().find_map(|model| {
        let types: SmallVec<_> =
            operands.iter().map(|&ty| if same_bits(ty, model) { model } else { ty }).collect();
        decode_op(cx, name, properties, &types, results).map(|_| types)
    })
}
