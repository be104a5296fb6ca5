//! The common type and attribute constraints of ODS, which upstream gives to PDLL as C++.

use super::{Definition, Native};
use crate::ir::{Attr, AttrKind, Context, Signedness, Type, TypeKind};

/// How MLIR writes the one type that a name such as `I32` or `Index` stands for.
fn spelling(name: &str) -> Option<String> {
    let width = ["I", "SI", "UI"].iter().find_map(|prefix| name.strip_prefix(prefix));
    let is_type = matches!(width, Some("1" | "8" | "16" | "32" | "64" | "128"))
        || matches!(name, "Index" | "F16" | "BF16" | "F32" | "F64" | "F80" | "F128");
    is_type.then(|| name.to_lowercase())
}

fn type_test(name: &str) -> Option<fn(&TypeKind) -> bool> {
    Some(match name {
        "AnyType" => |_| true,
        "AnyInteger" => |ty| matches!(ty, TypeKind::Int { .. }),
        "AnySignlessInteger" => |ty| matches!(ty, TypeKind::Int { sign: Signedness::Signless, .. }),
        "AnyFloat" => |ty| matches!(ty, TypeKind::Float(_)),
        "AnyComplex" => |ty| matches!(ty, TypeKind::Complex(_)),
        "AnyVectorOfAnyRank" => |ty| matches!(ty, TypeKind::Vector { .. }),
        "AnyTensor" => |ty| matches!(ty, TypeKind::Tensor { .. }),
        "AnyRankedTensor" => |ty| matches!(ty, TypeKind::Tensor { shape: Some(_), .. }),
        "AnyMemRef" => |ty| matches!(ty, TypeKind::MemRef { shape: Some(_), .. }),
        _ => return None,
    })
}

fn attribute_test(name: &str) -> Option<fn(&AttrKind) -> bool> {
    Some(match name {
        "AnyAttr" => |_| true,
        "UnitAttr" => |attr| matches!(attr, AttrKind::Unit),
        "BoolAttr" => |attr| matches!(attr, AttrKind::Int { ty: Type::I1, .. }),
        "APIntAttr" => |attr| matches!(attr, AttrKind::Int { .. }),
        "StrAttr" => |attr| matches!(attr, AttrKind::String { .. }),
        "TypeAttr" => |attr| matches!(attr, AttrKind::Type(_)),
        "ArrayAttr" => |attr| matches!(attr, AttrKind::Array(_)),
        "DictionaryAttr" => |attr| matches!(attr, AttrKind::Dict(_)),
        "SymbolRefAttr" => |attr| matches!(attr, AttrKind::SymbolRef(_)),
        _ => return None,
    })
}

/// The constraint `name`.
pub(in crate::pdl) fn find(name: &str) -> Option<Definition> {
    if let Some(test) = type_test(name) {
        return Some((move |cx: &Context, ty: Type| test(cx.ty(ty))).define(name));
    }
    if let Some(test) = attribute_test(name) {
        return Some((move |cx: &Context, attr: Attr| test(cx.attr(attr))).define(name));
    }
    if let Some(wanted) = spelling(name) {
        return Some((move |cx: &Context, ty: Type| cx.show_type(ty) == wanted).define(name));
    }
    let wanted = spelling(name.strip_suffix("Attr")?)?;
    let is_number = move |cx: &Context, attr: Attr| {
        cx.attr(attr).ty().is_some_and(|ty| cx.show_type(ty) == wanted)
    };
    Some(is_number.define(name))
}
