//! MLIR's classes of types and attributes, as `isa` tests them.

use super::expr::Object;
use crate::dialect::classes as dialect;
use crate::ir::{Attr, AttrKind, Context, FloatKind, Signedness, Type, TypeKind};

#[derive(Clone, Debug)]
pub(super) enum Class {
    Type(fn(&TypeKind) -> Option<bool>),
    /// The float type with this keyword.
    Float(String),
    Attr(fn(&Context, &AttrKind) -> Option<bool>),
    /// `array<...>` of this element type.
    Array(String),
    /// The types or attributes of a dialect that start in one of these ways.
    Dialect(Vec<String>),
}

impl Class {
    /// The class with this C++ name, or with the syntax that stands in quotes.
    pub fn named(name: &str) -> Option<Self> {
        if let Some(head) = name.strip_prefix('"') {
            return Some(Self::Dialect(vec![head.strip_suffix('"')?.into()]));
        }
        let heads = |heads: &[&str]| Self::Dialect(heads.iter().map(|&it| it.into()).collect());
        (of_types(name).map(Self::Type))
            .or_else(|| of_attributes(name).map(Self::Attr))
            .or_else(|| float_keyword(name).map(Self::Float))
            .or_else(|| array_element(name).map(Self::Array))
            .or_else(|| dialect::heads(name).map(heads))
    }

    pub fn contains(&self, cx: &Context, object: &Object) -> Option<bool> {
        let has_head = |heads: &[String], text| heads.iter().any(|it| dialect::has_head(text, it));
        match (self, object) {
            (Self::Type(test), &Object::Type(ty)) => test(cx.ty(ty)),
            (Self::Float(keyword), &Object::Type(ty)) => Some(is_float(cx, ty, keyword)),
            (Self::Attr(test), &Object::Attr(attr)) => test(cx, cx.attr(attr)),
            (Self::Array(element), &Object::Attr(attr)) => Some(is_array_of(cx, attr, element)),
            (Self::Dialect(heads), &Object::Type(ty)) => {
                Some(matches!(cx.ty(ty), TypeKind::Dialect(text) if has_head(heads, text)))
            }
            (Self::Dialect(heads), &Object::Attr(attr)) => {
                Some(matches!(cx.attr(attr), AttrKind::Other { text, .. } if has_head(heads, text)))
            }
            _ => None,
        }
    }
}

macro_rules! is {
    ($($pattern:tt)*) => {
        |kind| Some(matches!(kind, $($pattern)*))
    };
}

fn of_types(name: &str) -> Option<fn(&TypeKind) -> Option<bool>> {
    use TypeKind as T;
    Some(match name {
        "Type" => |_| Some(true),
        "IntegerType" => is!(T::Int { .. }),
        "IndexType" => is!(T::Index),
        "NoneType" => is!(T::None),
        "ComplexType" => is!(T::Complex(_)),
        "TupleType" => is!(T::Tuple(_)),
        "FunctionType" => is!(T::Function { .. }),
        "VectorType" => is!(T::Vector { .. }),
        "FixedVectorType" => is!(T::Vector { scalable, .. } if !scalable.contains(&true)),
        "ScalableVectorType" => is!(T::Vector { scalable, .. } if scalable.contains(&true)),
        "TensorType" => is!(T::Tensor { .. }),
        "RankedTensorType" => is!(T::Tensor { shape: Some(_), .. }),
        "UnrankedTensorType" => is!(T::Tensor { shape: None, .. }),
        "BaseMemRefType" => is!(T::MemRef { .. }),
        "MemRefType" => is!(T::MemRef { shape: Some(_), .. }),
        "UnrankedMemRefType" => is!(T::MemRef { shape: None, .. }),
        "FloatType" => |ty| match ty {
            T::Dialect(text) => dialect::is_float(text),
            _ => Some(matches!(ty, T::Float(_))),
        },
        "ShapedType" => |ty| match ty {
            T::Dialect(text) => dialect::is_shaped(text),
            _ => Some(matches!(ty, T::Vector { .. } | T::Tensor { .. } | T::MemRef { .. })),
        },
        "ValueSemantics" => |ty| match ty {
            T::Dialect(text) => dialect::is_shaped(text),
            _ => Some(matches!(ty, T::Vector { .. } | T::Tensor { .. })),
        },
        _ => return None,
    })
}

/// `f8E5M2` for `Float8E5M2Type`, and so on.
fn float_keyword(class: &str) -> Option<String> {
    let keyword = match class.strip_suffix("Type")? {
        "BFloat16" => "bf16".into(),
        "FloatTF32" => "tf32".into(),
        other => format!("f{}", other.strip_prefix("Float")?),
    };
    FloatKind::from_keyword(&keyword).map(|_| keyword)
}

pub(super) fn is_float(cx: &Context, ty: Type, keyword: &str) -> bool {
    matches!(*cx.ty(ty), TypeKind::Float(kind) if FloatKind::from_keyword(keyword) == Some(kind))
}

/// `i32` for `DenseI32ArrayAttr`, and so on.
fn array_element(class: &str) -> Option<String> {
    match class.strip_prefix("Dense")?.strip_suffix("ArrayAttr")? {
        "Bool" => Some("i1".into()),
        name @ ("I8" | "I16" | "I32" | "I64" | "F32" | "F64") => Some(name.to_lowercase()),
        _ => None,
    }
}

fn is_array_of(cx: &Context, attr: Attr, wanted: &str) -> bool {
    match cx.attr(attr) {
        AttrKind::IntArray { element, .. } => cx.show_type(*element) == wanted,
        other @ AttrKind::Other { text, .. } if keyword(other) == "array" => {
            text.split(['<', ':', '>']).nth(1).is_some_and(|element| element.trim() == wanted)
        }
        _ => false,
    }
}

/// The word that starts an attribute which is kept as text; `#` for a dialect's.
pub(super) fn keyword(attr: &AttrKind) -> &str {
    match attr {
        AttrKind::Other { text, .. } if text.starts_with('#') => "#",
        AttrKind::Other { text, .. } => text.split(['<', '(', '[']).next().unwrap_or("").trim(),
        _ => "",
    }
}

/// The type of the elements of a `dense<...>`.
fn dense_element<'c>(cx: &'c Context, attr: &AttrKind) -> Option<&'c TypeKind> {
    let (AttrKind::Splat { ty, .. } | AttrKind::Dense { ty, .. }) = attr else { return None };
    super::functions::element_type(cx, *ty).map(|element| cx.ty(element))
}

fn of_attributes(name: &str) -> Option<fn(&Context, &AttrKind) -> Option<bool>> {
    use {AttrKind as A, TypeKind as T};
    Some(match name {
        "Attribute" => |_, _| Some(true),
        "UnitAttr" => |_, it| Some(matches!(it, A::Unit)),
        "IntegerAttr" => |_, it| Some(matches!(it, A::Int { .. })),
        "BoolAttr" => |_, it| Some(matches!(it, A::Int { ty: Type::I1, .. })),
        "FloatAttr" => |cx, it| {
            let is_small =
                matches!(*it, A::Other { ty: Some(ty), .. } if matches!(cx.ty(ty), T::Float(_)));
            Some(matches!(it, A::Float { .. }) || is_small && keyword(it) != "#")
        },
        "StringAttr" => |_, it| Some(matches!(it, A::String { .. })),
        "TypeAttr" => |_, it| Some(matches!(it, A::Type(_))),
        "ArrayAttr" => |_, it| Some(matches!(it, A::Array(_))),
        "DictionaryAttr" => |_, it| Some(matches!(it, A::Dict(_))),
        "SymbolRefAttr" => |_, it| Some(matches!(it, A::SymbolRef(_))),
        "FlatSymbolRefAttr" => |_, it| Some(matches!(it, A::SymbolRef(path) if path.len() == 1)),
        "AffineMapAttr" => |_, it| Some(keyword(it) == "affine_map"),
        "IntegerSetAttr" => |_, it| Some(keyword(it) == "affine_set"),
        "StridedLayoutAttr" => |_, it| Some(keyword(it) == "strided"),
        "LocationAttr" => |_, it| Some(keyword(it) == "loc"),
        "DistinctAttr" => |_, it| Some(keyword(it) == "distinct"),
        "SparseElementsAttr" => |_, it| Some(keyword(it) == "sparse"),
        "DenseResourceElementsAttr" => |_, it| Some(keyword(it) == "dense_resource"),
        "DenseArrayAttr" => {
            |_, it| Some(matches!(it, A::IntArray { .. }) || keyword(it) == "array")
        }
        "DenseElementsAttr" => |_, it| Some(matches!(it, A::Splat { .. } | A::Dense { .. })),
        "DenseIntElementsAttr" => {
            |cx, it| Some(matches!(dense_element(cx, it), Some(T::Int { .. } | T::Index)))
        }
        "DenseFPElementsAttr" => |cx, it| Some(matches!(dense_element(cx, it), Some(T::Float(_)))),
        "DenseIntOrFPElementsAttr" => |cx, it| Some(dense_element(cx, it).is_some_and(is_number)),
        "DenseStringElementsAttr" => {
            |cx, it| Some(dense_element(cx, it).is_some_and(|element| !is_number(element)))
        }
        // A dialect's attribute may have these two interfaces.
        "ElementsAttr" => |_, it| match keyword(it) {
            "#" => None,
            "sparse" | "dense_resource" => Some(true),
            _ => Some(matches!(it, A::Splat { .. } | A::Dense { .. })),
        },
        "TypedAttr" => |_, it| {
            (keyword(it) != "#").then(|| it.ty().is_some() || matches!(it, A::String { .. }))
        },
        _ => return None,
    })
}

fn is_number(ty: &TypeKind) -> bool {
    matches!(ty, TypeKind::Int { .. } | TypeKind::Index | TypeKind::Float(_) | TypeKind::Complex(_))
}

/// Whether a type is an integer, of this `sign` if one is given.
pub(super) fn is_integer(ty: &TypeKind, wanted: Option<Signedness>) -> bool {
    matches!(*ty, TypeKind::Int { sign, .. } if wanted.is_none_or(|wanted| wanted == sign))
}
