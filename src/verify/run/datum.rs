//! The values that a run computes with, and when one may stand for another.

use std::fmt;
use std::sync::Arc;

use super::Seed;
use crate::dialect::scalar::{Bits, Concrete, Constant, Format, Lane, float_to_f64, meaning};
use crate::ir::{Context, DYNAMIC, Type, TypeKind};

/// A vector or a tensor with more elements than this is not taken apart.
const MOST_ELEMENTS: i64 = 4096;

/// A scalar, or one position of a vector.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Element {
    /// An integer.
    Int(Bits),
    /// A float, as its bits.
    Float(Bits, Format),
    /// A NaN that arithmetic has made, which may be any.
    AnyNan(Format),
    /// Anything may stand for it.
    Poison,
}

/// A place in an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pointer {
    /// In a run, the number of the object; in a trace, its name in the world.
    pub(super) object: u64,
    pub(super) offset: i64,
    /// For a memref, the size of each dimension and its stride in bytes.
    pub(super) dimensions: Arc<[(i64, i64)]>,
}

/// The value of an SSA value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Datum {
    /// A number, or poison of any type.
    Scalar(Element),
    /// A vector or a tensor, in row-major order.
    Elements(Arc<[Element]>),
    /// A pointer or a memref.
    Pointer(Pointer),
    /// A value of which only its identity is known.
    Opaque(Seed),
}

impl Element {
    pub(super) fn new(bits: Bits, lane: Lane) -> Self {
        match Format::of_lane(lane) {
            Some(format) => Self::Float(bits, format),
            None => Self::Int(bits),
        }
    }

    /// One of the constants that it may be.
    pub(super) fn constant(&self) -> Constant {
        match self {
            Self::Int(bits) | Self::Float(bits, _) => Constant::Bits(bits.clone()),
            Self::AnyNan(format) => Constant::Bits(format.quiet_nan()),
            Self::Poison => Constant::Poison,
        }
    }

    pub(super) fn is_refined_by(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Poison, _) => true,
            (Self::AnyNan(_), Self::Float(bits, format))
            | (Self::Float(bits, format), Self::AnyNan(_)) => {
                meaning::is_nan(&Concrete, *format, bits)
            }
            _ => self == other,
        }
    }

    fn digest(&self, seed: Seed) -> Option<Seed> {
        match self {
            Self::Int(bits) | Self::Float(bits, _) => Some(seed.with_bits(bits)),
            Self::AnyNan(_) | Self::Poison => None,
        }
    }
}

impl Pointer {
    pub(super) fn to(object: u64) -> Self {
        Self { object, offset: 0, dimensions: Arc::default() }
    }
}

impl Datum {
    /// Poison, of any type.
    pub const POISON: Datum = Datum::Scalar(Element::Poison);

    /// An integer of `width` bits.
    pub fn int(width: u32, value: i64) -> Self {
        Self::Scalar(Element::Int(Bits::from_i64(width, value)))
    }

    /// The scalar, or else the vector or tensor, of type `ty` with these elements.
    pub fn of_constants(cx: &Context, ty: Type, constants: &[Constant]) -> Self {
        let lane = Lane::of(cx, ty);
        Self::build(element_count(cx, ty), |at| match constants.get(at) {
            Some(Constant::Bits(bits)) => Element::new(bits.clone(), lane),
            _ => Element::Poison,
        })
    }

    /// A vector of `count` elements, or else a scalar.
    pub(super) fn build(count: Option<usize>, mut element: impl FnMut(usize) -> Element) -> Self {
        match count {
            Some(count) => Self::Elements((0..count).map(element).collect()),
            None => Self::Scalar(element(0)),
        }
    }

    /// The element at a position of a vector. A scalar stands in every position.
    pub(super) fn element(&self, at: usize) -> Option<&Element> {
        match self {
            Self::Scalar(element) => Some(element),
            Self::Elements(elements) => elements.get(at),
            Self::Pointer(_) | Self::Opaque(_) => None,
        }
    }

    /// The bits of an integer that is not poison.
    pub fn bits(&self) -> Option<&Bits> {
        if let Self::Scalar(Element::Int(bits)) = self { Some(bits) } else { None }
    }

    /// Whether `other` may stand for it.
    pub fn is_refined_by(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Scalar(Element::Poison), _) => true,
            (Self::Scalar(own), Self::Scalar(other)) => own.is_refined_by(other),
            (Self::Elements(own), _) => own
                .iter()
                .enumerate()
                .all(|(at, own)| other.element(at).is_some_and(|other| own.is_refined_by(other))),
            _ => self == other,
        }
    }

    /// A seed that depends on the value, unless another value may stand for it.
    pub(super) fn digest(&self, seed: Seed) -> Option<Seed> {
        match self {
            Self::Scalar(element) => element.digest(seed),
            Self::Elements(all) => all.iter().try_fold(seed, |seed, element| element.digest(seed)),
            Self::Pointer(_) => None,
            Self::Opaque(identity) => Some(seed.with(identity.0)),
        }
    }
}

/// How many elements a vector or tensor type has, if they are numbers and few enough to list.
pub(super) fn element_count(cx: &Context, ty: Type) -> Option<usize> {
    let shape = match cx.ty(ty) {
        TypeKind::Vector { shape, scalable, .. } if !scalable.contains(&true) => shape,
        TypeKind::Tensor { shape: Some(shape), .. } if !shape.contains(&DYNAMIC) => shape,
        _ => return None,
    };
    let count = shape.iter().try_fold(1i64, |count, &size| count.checked_mul(size))?;
    (count <= MOST_ELEMENTS && Lane::of(cx, ty) != Lane::Other).then_some(count as usize)
}

/// Whether the values of a type are [`Element`]s.
pub(super) fn is_numeric(cx: &Context, ty: Type) -> bool {
    match cx.ty(ty) {
        TypeKind::Vector { .. } | TypeKind::Tensor { .. } => element_count(cx, ty).is_some(),
        _ => Lane::of(cx, ty) != Lane::Other,
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(bits) if bits.width() == 1 => write!(f, "{}", bits.is_one()),
            Self::Int(bits) => write!(f, "{}", bits.to_bigint(true)),
            Self::Float(bits, format) if meaning::is_nan(&Concrete, *format, bits) => {
                write!(f, "0x{:X}", bits.to_biguint())
            }
            Self::Float(bits, format) => write!(f, "{:?}", float_to_f64(*format, bits)),
            Self::AnyNan(_) => f.write_str("NaN"),
            Self::Poison => f.write_str("poison"),
        }
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Scalar(element) => element.fmt(f),
            Self::Elements(elements) => {
                let shown: Vec<String> = elements.iter().map(Element::to_string).collect();
                write!(f, "[{}]", shown.join(", "))
            }
            Self::Pointer(Pointer { object: 0, offset: 0, .. }) => f.write_str("null"),
            Self::Pointer(at) => write!(f, "<object {:x}>{:+}", at.object as u16, at.offset),
            Self::Opaque(identity) => write!(f, "<value {:x}>", identity.0 as u16),
        }
    }
}
