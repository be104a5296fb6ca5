//! The first content of a global variable, by byte offset.

use ahash::AHashMap;

use super::type_attr;
use crate::dialect::Target;
use crate::dialect::llvm::layout::Layout;
use crate::dialect::scalar::{Bits, Constant, Lane, constant_of_attr};
use crate::ir::{
    Attr, AttrKind, Body, Context, Module, Op, Regions, Type, TypeKind, Value, unescape,
};

/// How many ops of an initializer are followed.
const MOST_STEPS: usize = 4096;

/// What a global starts with, as far as it is known.
#[derive(Debug, Default)]
pub(crate) struct Contents {
    /// Where pieces overlap, the first counts.
    pieces: Vec<Piece>,
}

#[derive(Debug)]
struct Piece {
    offset: u64,
    size: u64,
    data: Data,
}

#[derive(Debug)]
enum Data {
    Unknown,
    Zero,
    Bytes(Vec<u8>),
    /// One number, of this type.
    Scalar(Attr, Type),
    /// Dense elements, one after the other.
    Elements(Attr),
}

impl Contents {
    /// The content of the global variable `op`.
    pub fn of(module: &Module, target: &Target, op: &Op) -> Self {
        Self { pieces: pieces(module, target, op).unwrap_or_default() }
    }

    /// The number of type `ty` at an offset in bytes.
    pub fn read(&self, cx: &Context, target: &Target, offset: u64, ty: Type) -> Option<Constant> {
        if !matches!(cx.ty(ty), TypeKind::Int { .. } | TypeKind::Index | TypeKind::Float(_)) {
            return None;
        }
        // As the roles of loads count them, an `index` has eight bytes.
        let size = target.size_of(cx, ty).unwrap_or(8).max(1);
        let end = offset.checked_add(size)?;
        let overlaps = |piece: &&Piece| piece.offset < end && offset < piece.offset + piece.size;
        let piece = self.pieces.iter().find(overlaps)?;
        let within = offset.checked_sub(piece.offset).filter(|at| at + size <= piece.size)?;
        let bits = match piece.data {
            Data::Zero => Bits::zero(Lane::of(cx, ty).width()?),
            Data::Bytes(ref bytes) if Lane::of(cx, ty) == Lane::Int(8) => {
                Bits::from_u64(8, (*bytes.get(usize::try_from(within).ok()?)?).into())
            }
            Data::Scalar(attr, own) if own == ty && within == 0 => constant_of_attr(cx, attr, ty)?,
            Data::Elements(attr) if within % size == 0 => {
                let element = cx.dense_element(attr, within / size)?;
                constant_of_attr(cx, element, cx.attr(element).ty().filter(|&own| own == ty)?)?
            }
            _ => return None,
        };
        Some(Constant::Bits(bits))
    }
}

fn pieces(module: &Module, target: &Target, op: &Op) -> Option<Vec<Piece>> {
    let cx = &*module.context;
    let whole = |data| Some(vec![Piece { offset: 0, size: 1 << 62, data }]);
    let ty = type_attr(cx, op, "type").or_else(|| type_attr(cx, op, "global_type"))?;
    if let Some(attr) = ["initial_value", "value", "initVal"].iter().find_map(|n| op.attr(cx, n)) {
        return whole(data(cx, target, attr, ty));
    }
    let Regions::Isolated(id) = op.regions else { return None };
    let body = &module.bodies[id];
    let &[block] = &body[*body.roots.first()?].blocks[..] else { return None };
    let &[value] = &body[*body[block].ops.last()?].operands[..] else { return None };
    match body.defining_op(value).map(|op| cx.name(op.name))? {
        "llvm.insertvalue" => inserted(cx, target, body, value),
        _ => whole(leaf(cx, target, body, value)),
    }
}

/// The pieces of an aggregate that `llvm.insertvalue`s build, the last inserted first.
fn inserted(cx: &Context, target: &Target, body: &Body, value: Value) -> Option<Vec<Piece>> {
    let mut pieces = Vec::new();
    let mut pending = vec![(value, 0)];
    let mut layouts = AHashMap::new();
    for _ in 0..MOST_STEPS {
        let Some((value, offset)) = pending.pop() else { break };
        let ty = body.type_of(value);
        let layout = layouts.entry(ty).or_insert_with(|| Layout::of(cx, target, ty)).as_ref()?;
        let Some(op) = body.defining_op(value).filter(|op| cx.name(op.name) == "llvm.insertvalue")
        else {
            pieces.push(Piece { offset, size: layout.size, data: leaf(cx, target, body, value) });
            continue;
        };
        let (AttrKind::IntArray { values: position, .. }, &[container, member]) =
            (cx.attr(op.attr(cx, "position")?), &op.operands[..])
        else {
            return None;
        };
        let (at, _) = position.iter().try_fold((offset, layout), |(at, layout), &index| {
            let (bytes, member) = layout.member(index)?;
            Some((at.checked_add_signed(bytes).filter(|&at| at < 1 << 48)?, member))
        })?;
        pending.extend([(container, offset), (member, at)]);
    }
    Some(pieces)
}

fn leaf(cx: &Context, target: &Target, body: &Body, value: Value) -> Data {
    let Some(op) = body.defining_op(value) else { return Data::Unknown };
    match (cx.name(op.name), op.attr(cx, "value")) {
        ("llvm.mlir.zero" | "fir.zero_bits", _) => Data::Zero,
        ("llvm.mlir.constant" | "arith.constant", Some(attr)) => {
            data(cx, target, attr, body.type_of(value))
        }
        _ => Data::Unknown,
    }
}

/// What the attribute `attr` means as the value of an object of type `ty`.
fn data(cx: &Context, target: &Target, attr: Attr, ty: Type) -> Data {
    match cx.attr(attr) {
        AttrKind::Int { ty: own, .. } | AttrKind::Float { ty: own, .. } if *own == ty => {
            Data::Scalar(attr, ty)
        }
        AttrKind::String { text, .. } => unescape(text).map_or(Data::Unknown, Data::Bytes),
        AttrKind::Splat { .. } | AttrKind::Dense { .. } if is_packed(cx, target, attr, ty) => {
            Data::Elements(attr)
        }
        _ => Data::Unknown,
    }
}

/// Whether an object of type `ty` holds the elements of `attr` with nothing between them.
fn is_packed(cx: &Context, target: &Target, attr: Attr, ty: Type) -> bool {
    let Some(element) = cx.dense_element(attr, 0).and_then(|first| cx.attr(first).ty()) else {
        return false;
    };
    match cx.ty(ty) {
        TypeKind::MemRef { layout: None, element: own, .. } => *own == element,
        TypeKind::Dialect(text) => {
            let width = Lane::of(cx, element).width();
            let stride = Layout::of(cx, target, element).map(|layout| layout.stride() * 8);
            let innermost = text.trim_end_matches(['>', ' ']);
            width.is_some_and(|bits| bits >= 8 && bits.is_power_of_two())
                && stride.is_none_or(|stride| Some(stride) == width.map(u64::from))
                && innermost
                    .strip_suffix(&cx.show_type(element))
                    .is_some_and(|t| t.ends_with(['x', ' ']))
                && !text.contains("vector")
        }
        _ => false,
    }
}
