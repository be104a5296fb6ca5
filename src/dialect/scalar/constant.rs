//! Reads and writes the ops that give one value in every lane.

use smallvec::SmallVec;

use super::lane::element_type;
use super::properties::other;
use super::table::has_type;
use super::{Bits, Family, Lane, Spelled};
use crate::ir::{Attr, AttrKind, Body, Context, DYNAMIC, Op, OpName, Signedness, Type, TypeKind};

/// The value in every lane of a scalar, vector or tensor. A float is its bits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Bits(Bits),
    Poison,
}

impl Constant {
    /// The bits, unless it is poison.
    #[inline]
    pub fn bits(&self) -> Option<&Bits> {
        match self {
            Constant::Bits(bits) => Some(bits),
            Constant::Poison => None,
        }
    }
}

/// The bits that a number or splat attribute gives to each lane of `ty`.
pub fn constant_of_attr(cx: &Context, attr: Attr, ty: Type) -> Option<Bits> {
    let element = element_type(cx, ty);
    let attr = match *cx.attr(attr) {
        AttrKind::Splat { element: attr, .. } if element != ty => attr,
        _ => attr,
    };
    let lane = Lane::of(cx, ty);
    match (cx.attr(attr), lane) {
        (AttrKind::Int { value, .. }, Lane::Int(_) | Lane::Index) => {
            Some(Bits::from_bigint(lane.width()?, value))
        }
        (&AttrKind::Float { bits, ty }, Lane::Float(_)) if ty == element => {
            Some(Bits::from_u128(lane.width()?, bits))
        }
        _ => None,
    }
}

/// The attribute of type `ty` with `bits` in each lane, if there is one.
pub fn constant_attr(cx: &Context, bits: &Bits, ty: Type) -> Option<Attr> {
    let element = element_type(cx, ty);
    let attr = cx.intern_attr(match *cx.ty(element) {
        TypeKind::Int { width, sign } => {
            let signed = sign == Signedness::Signed || sign == Signedness::Signless && width > 1;
            AttrKind::Int { value: bits.to_bigint(signed), ty: element }
        }
        TypeKind::Index => AttrKind::Int { value: bits.to_bigint(true), ty: element },
        TypeKind::Float(_) => AttrKind::Float { bits: bits.to_u128()?, ty: element },
        _ => return None,
    });
    match cx.ty(ty) {
        TypeKind::Tensor { shape: Some(shape), encoding: None, .. }
            if !shape.contains(&DYNAMIC) => {}
        TypeKind::Vector { .. } => {}
        _ => return (element == ty).then_some(attr),
    }
    Some(cx.intern_attr(AttrKind::Splat { element: attr, ty }))
}

/// The constant that `op` gives, if it is a number, a splat or poison, and has nothing else to say.
///
/// The answer depends on the op's name, properties, attributes and types alone.
pub fn decode_constant(cx: &Context, body: &Body, op: &Op) -> Option<(Constant, Family)> {
    if op.results().len() != 1 || !op.operands.is_empty() || op.has_regions() {
        return None;
    }
    // Older generic forms have the value among the attributes.
    let properties = match (op.properties, op.attributes) {
        (dict, Attr::EMPTY) | (Attr::EMPTY, dict) => dict,
        _ => return None,
    };
    decode_constant_op(cx, op.name, properties, &[body.type_of(op.result(0))])
}

/// [`decode_constant`], for an op that is in no body.
pub fn decode_constant_op(
    cx: &Context,
    name: OpName,
    properties: Attr,
    results: &[Type],
) -> Option<(Constant, Family)> {
    let &[ty] = results else { return None };
    if cx.entries(properties).iter().any(|entry| &*entry.0 != "value") {
        return None;
    }
    let (name, value) = (cx.name(name), cx.entry(properties, "value"));
    let width = Lane::of(cx, ty).width()?;
    let constant = match name {
        "arith.constant"
        | "index.constant"
        | "index.bool.constant"
        | "llvm.mlir.constant"
        | "spirv.Constant" => Constant::Bits(constant_of_attr(cx, value?, ty)?),
        "llvm.mlir.zero" => Constant::Bits(Bits::zero(width)),
        "llvm.mlir.poison" => Constant::Poison,
        // Another value may leave some lanes defined.
        "ub.poison" if value.is_none_or(|value| value == whole_poison(cx)) => Constant::Poison,
        _ => return None,
    };
    Some((constant, Family::of_op(name)?))
}

fn whole_poison(cx: &Context) -> Attr {
    other(cx, "#ub.poison".into())
}

/// The op with which `family` writes a constant of type `ty`. SPIR-V has none for poison.
pub fn spell_constant(
    cx: &Context,
    family: Family,
    constant: &Constant,
    ty: Type,
) -> Option<Spelled> {
    let (name, value) = match (constant, family) {
        (Constant::Poison, Family::Arith | Family::Index) => ("ub.poison", Some(whole_poison(cx))),
        (Constant::Poison, Family::Llvm) => ("llvm.mlir.poison", None),
        (Constant::Bits(bits), _) if has_type(cx, family, ty) => {
            let name = match (family, ty) {
                (Family::Index, Type::INDEX) => "index.constant",
                (Family::Index, Type::I1) => "index.bool.constant",
                (Family::Arith | Family::Index, _) => "arith.constant",
                (Family::Llvm, _) => "llvm.mlir.constant",
                (Family::Spirv, _) => "spirv.Constant",
            };
            (name, Some(constant_attr(cx, bits, ty)?))
        }
        _ => return None,
    };
    let properties = cx.with_entry(Attr::EMPTY, "value", value);
    Some(Spelled { name: cx.intern_name(name), properties, operands: SmallVec::new() })
}
