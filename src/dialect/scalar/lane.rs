//! The type of one lane of a scalar op.

use std::fmt;

use super::Format;
use crate::ir::{Context, FloatKind, Type, TypeKind};

/// A scalar type, or the element of a vector or tensor, without its signedness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    /// At least one bit wide.
    Int(u32),
    Index,
    /// Never [`FloatKind::Small`]: those formats disagree on zeros, infinities and NaNs.
    Float(FloatKind),
    /// Anything else. It can be selected and compared, and never folds.
    Other,
}

impl Lane {
    /// The lane of `ty`.
    #[inline]
    pub fn of(cx: &Context, ty: Type) -> Lane {
        match *cx.ty(element_type(cx, ty)) {
            TypeKind::Int { width: 0, .. } | TypeKind::Float(FloatKind::Small(_)) => Lane::Other,
            TypeKind::Int { width, .. } => Lane::Int(width),
            TypeKind::Index => Lane::Index,
            TypeKind::Float(kind) => Lane::Float(kind),
            _ => Lane::Other,
        }
    }

    /// How many bits a constant in this lane has: 64 for `index`.
    #[inline]
    pub fn width(self) -> Option<u32> {
        match self {
            Lane::Int(width) => Some(width),
            Lane::Index => Some(64),
            Lane::Float(kind) => Format::of(kind).map(Format::width),
            Lane::Other => None,
        }
    }

    /// This lane on a machine whose `index` has `bits` bits.
    #[inline]
    pub fn with_index_bits(self, bits: u32) -> Lane {
        if self == Lane::Index { Lane::Int(bits) } else { self }
    }
}

impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Lane::Int(width) => write!(f, "i{width}"),
            Lane::Index => f.write_str("index"),
            Lane::Float(kind) => f.write_str(&format!("{kind:?}").to_lowercase()),
            Lane::Other => f.write_str("opaque"),
        }
    }
}

/// The element of a vector or tensor type; any other type itself.
#[inline]
pub(super) fn element_type(cx: &Context, ty: Type) -> Type {
    match *cx.ty(ty) {
        TypeKind::Vector { element, .. } | TypeKind::Tensor { element, .. } => element,
        _ => ty,
    }
}

/// Whether two types differ at most in their elements.
pub(super) fn same_shape(cx: &Context, a: Type, b: Type) -> bool {
    use TypeKind::{Tensor, Vector};
    match (cx.ty(a), cx.ty(b)) {
        (Vector { shape, scalable, .. }, Vector { shape: s, scalable: t, .. }) => {
            shape == s && scalable == t
        }
        (Tensor { shape, encoding, .. }, Tensor { shape: s, encoding: e, .. }) => {
            shape == s && encoding == e
        }
        (Vector { .. } | Tensor { .. }, _) | (_, Vector { .. } | Tensor { .. }) => false,
        _ => true,
    }
}
