//! The operators of C++, and the functions and methods of MLIR that predicates call.
//!
//! A method takes its object as its first argument. Where C++ would assert, there is no answer.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, ToPrimitive, Zero};

use super::classes::{is_float, is_integer, keyword};
use super::expr::{Object, truth};
use crate::dialect::classes as dialect;
use crate::ir::{Attr, AttrKind, Context, DYNAMIC, Signedness, Type, TypeKind, escape, unescape};

pub(super) type Function = fn(&Context, &[Object]) -> Option<Object>;

/// `ShapedType::kDynamic`.
pub(super) const DYNAMIC_SIZE: i64 = i64::MIN;

/// The widest integer type of MLIR.
const MOST_BITS: u32 = (1 << 24) - 1;

const MOST_TUPLE_PARTS: usize = 1 << 16;

/// The operator `symbol`, with this many operands.
pub(super) fn operator(symbol: &str, operands: usize) -> Option<Function> {
    Some(match (symbol, operands) {
        ("!", 1) => |_, it| answer(!truth(it.first()?)?),
        ("-", 1) => |_, it| answer(-it.first()?.as_int()?),
        ("==", 2) => |cx, it| answer(are_equal(cx, it)?),
        ("!=", 2) => |cx, it| answer(!are_equal(cx, it)?),
        ("<", 2) => |_, it| answer(order(it)?.is_lt()),
        ("<=", 2) => |_, it| answer(order(it)?.is_le()),
        (">", 2) => |_, it| answer(order(it)?.is_gt()),
        (">=", 2) => |_, it| answer(order(it)?.is_ge()),
        ("+", 2) => |_, it| ints(it).and_then(|(a, b)| answer(a + b)),
        ("-", 2) => |_, it| ints(it).and_then(|(a, b)| answer(a - b)),
        ("*", 2) => |_, it| ints(it).and_then(|(a, b)| answer((a * b).to_i64()?)),
        ("%", 2) => |_, it| ints(it).filter(|it| !it.1.is_zero()).and_then(|(a, b)| answer(a % b)),
        ("&", 2) => |_, it| ints(it).and_then(|(a, b)| answer(a & b)),
        ("|", 2) => |_, it| ints(it).and_then(|(a, b)| answer(a | b)),
        ("[", 2) => |cx, it| items(cx, it.first()?)?.get(it.get(1)?.as_index()?).cloned(),
        _ => return None,
    })
}

/// The free function `name`, or the method of a `Builder`, with this many arguments.
pub(super) fn function(name: &str, arguments: usize) -> Option<Function> {
    Some(match (name, arguments) {
        ("APInt", 2) => |_, it| ints(it).and_then(|(width, value)| bits(value, width.to_u32()?)),
        ("is_contained", 2) => |cx, it| answer(items(cx, it.first()?)?.contains(it.get(1)?)),
        ("is_sorted", 1) => |cx, it| {
            let items = items(cx, it.first()?)?;
            answer(items.iter().map(Object::as_int).collect::<Option<Vec<_>>>()?.is_sorted())
        },
        // An iterator is the rest of its list.
        ("std::begin", 1) => |cx, it| items(cx, it.first()?).map(Object::List),
        ("std::end", 1) => |_, _| Some(Object::List(Vec::new())),
        ("std::adjacent_find", 2) => |_, it| match it {
            [Object::List(all), Object::List(end)] if end.is_empty() => {
                let at = all.windows(2).position(|pair| pair[0] == pair[1]);
                Some(Object::List(all[at.unwrap_or(all.len())..].into()))
            }
            _ => None,
        },
        ("ShapedType::isDynamic", 1) => |_, it| answer(it[0] == Object::int(DYNAMIC_SIZE)),
        ("ShapedType::isStatic", 1) => |_, it| answer(it[0] != Object::int(DYNAMIC_SIZE)),
        ("getElementTypeOrSelf", 1) => |cx, it| match kind(cx, it)? {
            TypeKind::Dialect(text) if dialect::is_shaped(text).is_none() => None,
            TypeKind::Complex(_) => it.first().cloned(),
            _ => Some(Object::Type(element_type(cx, ty(it)?).unwrap_or(ty(it)?))),
        },
        ("getFlattenedTypes", 1) => |cx, it| Some(types(&flattened(cx, ty(it)?)?)),
        ("$_builder.getUnitAttr", 0) => |_, _| Some(Object::Attr(Attr::UNIT)),
        ("$_builder.getIndexType", 0) => |_, _| Some(Object::Type(Type::INDEX)),
        ("$_builder.getIntegerType", 1) => {
            |cx, it| Some(Object::Type(cx.int_type(it.first()?.as_int()?.to_u32()?)))
        }
        ("$_builder.getIntegerAttr", 2) => |cx, it| {
            let text = format!("{} : {}", it.get(1)?.as_int()?, cx.show_type(ty(it)?));
            cx.parse_attr(&text).ok().map(Object::Attr)
        },
        ("$_builder.getStringAttr", 1) => |cx, it| {
            let [Object::Text(text)] = it else { return None };
            let text = escape(text.as_bytes()).into();
            Some(Object::Attr(cx.intern_attr(AttrKind::String { text, ty: None })))
        },
        ("$_builder.getBoolAttr", 1) => |cx, it| {
            let value = truth(it.first()?)?.into();
            Some(Object::Attr(cx.intern_attr(AttrKind::Int { value, ty: Type::I1 })))
        },
        _ => return None,
    })
}

/// The method `name`, with this many arguments besides its object.
pub(super) fn method(name: &str, arguments: usize) -> Option<Function> {
    of_scalar_types(name, arguments)
        .or_else(|| of_shaped_types(name, arguments))
        .or_else(|| of_numbers(name, arguments))
        .or_else(|| of_attributes_and_lists(name, arguments))
}

fn of_scalar_types(name: &str, arguments: usize) -> Option<Function> {
    use {Signedness as S, TypeKind as T};
    Some(match (name, arguments) {
        ("isInteger", 0 | 1) => |cx, it| is_int(cx, it, None),
        ("isSignlessInteger", 0 | 1) | ("isSignless", 0) => {
            |cx, it| is_int(cx, it, Some(S::Signless))
        }
        ("isSignedInteger", 0 | 1) | ("isSigned", 0) => |cx, it| is_int(cx, it, Some(S::Signed)),
        ("isUnsignedInteger", 0 | 1) | ("isUnsigned", 0) => {
            |cx, it| is_int(cx, it, Some(S::Unsigned))
        }
        ("isIndex", 0) => |cx, it| answer(matches!(kind(cx, it)?, T::Index)),
        ("isIntOrIndex", 0) => |cx, it| answer(matches!(kind(cx, it)?, T::Int { .. } | T::Index)),
        ("isSignlessIntOrIndex", 0) => {
            |cx, it| answer(matches!(kind(cx, it)?, T::Int { sign: S::Signless, .. } | T::Index))
        }
        ("isFloat", 0) => |cx, it| is_float_or(cx, it, |_| false),
        ("isIntOrFloat", 0) => |cx, it| is_float_or(cx, it, |ty| is_integer(ty, None)),
        ("isIntOrIndexOrFloat", 0) => {
            |cx, it| is_float_or(cx, it, |ty| matches!(ty, T::Int { .. } | T::Index))
        }
        ("isSignlessIntOrFloat", 0) => {
            |cx, it| is_float_or(cx, it, |ty| is_integer(ty, Some(S::Signless)))
        }
        ("isSignlessIntOrIndexOrFloat", 0) => |cx, it| {
            is_float_or(cx, it, |ty| matches!(ty, T::Int { sign: S::Signless, .. } | T::Index))
        },
        ("isBF16", 0) => |cx, it| answer(is_float(cx, ty(it)?, "bf16")),
        ("isTF32", 0) => |cx, it| answer(is_float(cx, ty(it)?, "tf32")),
        ("isF16", 0) => |cx, it| answer(is_float(cx, ty(it)?, "f16")),
        ("isF32", 0) => |cx, it| answer(is_float(cx, ty(it)?, "f32")),
        ("isF64", 0) => |cx, it| answer(is_float(cx, ty(it)?, "f64")),
        ("isF80", 0) => |cx, it| answer(is_float(cx, ty(it)?, "f80")),
        ("isF128", 0) => |cx, it| answer(is_float(cx, ty(it)?, "f128")),
        ("getWidth" | "getIntOrFloatBitWidth", 0) => |cx, it| answer(width(kind(cx, it)?)?),
        _ => return None,
    })
}

fn of_shaped_types(name: &str, arguments: usize) -> Option<Function> {
    Some(match (name, arguments) {
        ("getElementType", 0) => |cx, it| element_type(cx, shaped(cx, it)?).map(Object::Type),
        ("getElementTypeBitWidth", 0) => |cx, it| answer(width(cx.ty(element_type(cx, ty(it)?)?))?),
        ("hasRank", 0) => |cx, it| answer(shape(cx, it)?.is_some()),
        ("getRank", 0) => |cx, it| answer(shape(cx, it)??.len()),
        ("hasStaticShape", 0) => {
            |cx, it| answer(shape(cx, it)?.is_some_and(|shape| !shape.contains(&DYNAMIC)))
        }
        ("getShape", 0) => |cx, it| Some(Object::List(shape(cx, it)??.iter().map(size).collect())),
        ("getDimSize", 1) => |cx, it| shape(cx, it)??.get(it.get(1)?.as_index()?).map(size),
        ("isDynamicDim", 1) => {
            |cx, it| answer(*shape(cx, it)??.get(it.get(1)?.as_index()?)? == DYNAMIC)
        }
        ("getNumDynamicDims", 0) => {
            |cx, it| answer(shape(cx, it)??.iter().filter(|&&size| size == DYNAMIC).count())
        }
        ("getNumElements", 0) => |cx, it| answer(element_count(cx, it)?),
        ("isScalable", 0) => |cx, it| answer(scalable(cx, it)?.contains(&true)),
        ("allDimsScalable", 0) => |cx, it| {
            scalable(cx, it).and_then(|all| answer(!all.is_empty() && !all.contains(&false)))
        },
        ("getScalableDims", 0) => |cx, it| {
            Some(Object::List(scalable(cx, it)?.iter().map(|&it| Object::int(it)).collect()))
        },
        ("isStrided", 0) => |cx, it| match *kind(cx, it)? {
            TypeKind::MemRef { layout: None, .. } => answer(true),
            TypeKind::MemRef { layout: Some(layout), .. } => {
                (keyword(cx.attr(layout)) == "strided").then(|| Object::int(true))
            }
            _ => None,
        },
        ("getTypes", 0) => |cx, it| match kind(cx, it)? {
            TypeKind::Tuple(parts) => Some(types(parts)),
            _ => None,
        },
        _ => return None,
    })
}

/// The methods of `APInt`, and those of `IntegerAttr` that give its value.
fn of_numbers(name: &str, arguments: usize) -> Option<Function> {
    Some(match (name, arguments) {
        ("getInt" | "getSInt" | "getSExtValue", 0) => |cx, it| answer(signed(cx, it)?.to_i64()?),
        ("getUInt" | "getZExtValue", 0) => |cx, it| answer(unsigned(cx, it)?.to_u64()?),
        ("isNegative", 0) => |cx, it| answer(sign(cx, it)?.0),
        ("isZero", 0) => |cx, it| answer(sign(cx, it)?.1),
        ("isNonNegative", 0) => |cx, it| answer(!signed(cx, it)?.is_negative()),
        ("isStrictlyPositive", 0) => |cx, it| answer(signed(cx, it)?.is_positive()),
        ("isOne", 0) => |cx, it| answer(unsigned(cx, it)?.is_one()),
        ("isAllOnes", 0) => |cx, it| answer((-signed(cx, it)?).is_one()),
        ("isPowerOf2", 0) => |cx, it| answer(unsigned(cx, it)?.magnitude().count_ones() == 1),
        ("eq", 1) => |cx, it| answer(are_equal(cx, it)?),
        _ => return None,
    })
}

fn of_attributes_and_lists(name: &str, arguments: usize) -> Option<Function> {
    Some(match (name, arguments) {
        ("getType", 0) => |cx, it| attr(cx, it)?.ty().map(Object::Type),
        ("getValue", 0) => |cx, it| value(cx, it.first()?),
        ("asArrayRef", 0) => |cx, it| items(cx, it.first()?).map(Object::List),
        ("size", 0) => |cx, it| answer(length(cx, it.first()?)?),
        ("empty", 0) => |cx, it| answer(length(cx, it.first()?)? == 0),
        ("front", 0) => |cx, it| items(cx, it.first()?)?.first().cloned(),
        ("back", 0) => |cx, it| items(cx, it.first()?)?.pop(),
        ("drop_back", 0) => {
            |cx, it| Some(Object::List(items(cx, it.first()?)?.split_last()?.1.into()))
        }
        _ => return None,
    })
}

fn answer(value: impl Into<BigInt>) -> Option<Object> {
    Some(Object::int(value))
}

fn ints(operands: &[Object]) -> Option<(&BigInt, &BigInt)> {
    operands.first()?.as_int().zip(operands.get(1)?.as_int())
}

fn order(operands: &[Object]) -> Option<Ordering> {
    ints(operands).map(|(a, b)| a.cmp(b))
}

fn are_equal(cx: &Context, operands: &[Object]) -> Option<bool> {
    use Object::{Attr, Bits, Int, Null, Text, Type};
    match operands {
        [Bits { width: a, .. }, Bits { width: b, .. }] if a != b => None,
        [Bits { value, width }, Int(other)] | [Int(other), Bits { value, width }] => {
            Some(wrapped(value, *width) == wrapped(other, 64))
        }
        [attr @ Attr(_), text @ Text(_)] | [text @ Text(_), attr @ Attr(_)] => {
            Some(value(cx, attr)? == *text)
        }
        [Attr(_) | Type(_), Null] | [Null, Attr(_) | Type(_)] => Some(false),
        [a, b] if std::mem::discriminant(a) == std::mem::discriminant(b) => Some(a == b),
        _ => None,
    }
}

fn ty(arguments: &[Object]) -> Option<Type> {
    if let Object::Type(ty) = arguments.first()? { Some(*ty) } else { None }
}

fn kind<'c>(cx: &'c Context, arguments: &[Object]) -> Option<&'c TypeKind> {
    Some(cx.ty(ty(arguments)?))
}

fn attr<'c>(cx: &'c Context, arguments: &[Object]) -> Option<&'c AttrKind> {
    if let Object::Attr(attr) = arguments.first()? { Some(cx.attr(*attr)) } else { None }
}

fn types(all: &[Type]) -> Object {
    Object::List(all.iter().copied().map(Object::Type).collect())
}

fn width(ty: &TypeKind) -> Option<u32> {
    match *ty {
        TypeKind::Int { width, .. } => Some(width),
        TypeKind::Float(kind) => Some(kind.bit_count()),
        _ => None,
    }
}

/// Whether a type is an integer of this `sign`, and of the width in the second argument if there is one.
fn is_int(cx: &Context, arguments: &[Object], sign: Option<Signedness>) -> Option<Object> {
    let ty = kind(cx, arguments)?;
    let has_width = |wanted: &Object| width(ty).map(Object::int).as_ref() == Some(wanted);
    answer(is_integer(ty, sign) && arguments.get(1).is_none_or(has_width))
}

fn is_float_or(cx: &Context, arguments: &[Object], test: fn(&TypeKind) -> bool) -> Option<Object> {
    match kind(cx, arguments)? {
        TypeKind::Dialect(text) => answer(dialect::is_float(text)?),
        ty => answer(matches!(ty, TypeKind::Float(_)) || test(ty)),
    }
}

pub(super) fn element_type(cx: &Context, ty: Type) -> Option<Type> {
    match *cx.ty(ty) {
        TypeKind::Complex(element)
        | TypeKind::Vector { element, .. }
        | TypeKind::Tensor { element, .. }
        | TypeKind::MemRef { element, .. } => Some(element),
        _ => None,
    }
}

/// A type, or that of an `ElementsAttr`, which has its methods.
fn shaped(cx: &Context, arguments: &[Object]) -> Option<Type> {
    ty(arguments).or_else(|| attr(cx, arguments)?.ty())
}

/// The sizes of a shaped type, if it has a rank.
fn shape<'c>(cx: &'c Context, arguments: &[Object]) -> Option<Option<&'c [i64]>> {
    match cx.ty(shaped(cx, arguments)?) {
        TypeKind::Vector { shape, .. } => Some(Some(shape)),
        TypeKind::Tensor { shape, .. } | TypeKind::MemRef { shape, .. } => Some(shape.as_deref()),
        _ => None,
    }
}

fn element_count(cx: &Context, arguments: &[Object]) -> Option<i64> {
    let shape = shape(cx, arguments)?.filter(|shape| !shape.contains(&DYNAMIC))?;
    shape.iter().try_fold(1i64, |count, &size| count.checked_mul(size))
}

fn size(&size: &i64) -> Object {
    Object::int(if size == DYNAMIC { DYNAMIC_SIZE } else { size })
}

fn scalable<'c>(cx: &'c Context, arguments: &[Object]) -> Option<&'c [bool]> {
    if let TypeKind::Vector { scalable, .. } = kind(cx, arguments)? { Some(scalable) } else { None }
}

/// The types in a nest of tuples, unless aliases have made it too large.
fn flattened(cx: &Context, tuple: Type) -> Option<Vec<Type>> {
    let (mut pending, mut leaves) = (vec![tuple], Vec::new());
    for _ in 0..MOST_TUPLE_PARTS {
        let Some(ty) = pending.pop() else { return Some(leaves) };
        match cx.ty(ty) {
            TypeKind::Tuple(parts) => pending.extend(parts.iter().rev()),
            _ => leaves.push(ty),
        }
    }
    None
}

/// `value` modulo `2^width`.
fn wrapped(value: &BigInt, width: u32) -> BigInt {
    value.mod_floor(&(BigInt::one() << width))
}

fn bits(value: &BigInt, width: u32) -> Option<Object> {
    let half = (width <= MOST_BITS).then(|| (BigInt::one() << width) >> 1u32)?;
    Some(Object::Bits { value: wrapped(&(value + &half), width) - half, width })
}

/// What `getValue` gives. A float stays an attribute.
fn value(cx: &Context, object: &Object) -> Option<Object> {
    match attr(cx, std::slice::from_ref(object))? {
        AttrKind::Int { value, ty } => bits(value, width(cx.ty(*ty)).unwrap_or(64)),
        AttrKind::Float { .. } => Some(object.clone()),
        AttrKind::Type(ty) => Some(Object::Type(*ty)),
        AttrKind::String { text, .. } => String::from_utf8(unescape(text)?).ok().map(Object::Text),
        _ => items(cx, object).map(Object::List),
    }
}

/// The signed value and the width of an `APInt` or of an integer attribute.
fn integer(cx: &Context, arguments: &[Object]) -> Option<(BigInt, u32)> {
    let object = arguments.first()?;
    match value(cx, object).unwrap_or_else(|| object.clone()) {
        Object::Bits { value, width } => Some((value, width)),
        _ => None,
    }
}

fn signed(cx: &Context, arguments: &[Object]) -> Option<BigInt> {
    Some(integer(cx, arguments)?.0)
}

fn unsigned(cx: &Context, arguments: &[Object]) -> Option<BigInt> {
    integer(cx, arguments).map(|(value, width)| wrapped(&value, width))
}

/// Whether an integer or a float is negative, and whether it is zero.
fn sign(cx: &Context, arguments: &[Object]) -> Option<(bool, bool)> {
    if let Some(&AttrKind::Float { bits, ty }) = attr(cx, arguments) {
        let sign = 1u128.checked_shl(width(cx.ty(ty))?.checked_sub(1)?)?;
        return Some((bits & sign != 0, bits & !sign == 0));
    }
    signed(cx, arguments).map(|value| (value.is_negative(), value.is_zero()))
}

/// The members of a list or of an array attribute.
pub(super) fn items(cx: &Context, object: &Object) -> Option<Vec<Object>> {
    if let Object::List(items) = object {
        return Some(items.clone());
    }
    match attr(cx, std::slice::from_ref(object))? {
        AttrKind::Array(items) => Some(items.iter().copied().map(Object::Attr).collect()),
        AttrKind::IntArray { values, .. } => {
            Some(values.iter().copied().map(Object::int).collect())
        }
        _ => None,
    }
}

fn length(cx: &Context, object: &Object) -> Option<usize> {
    match (object, attr(cx, std::slice::from_ref(object))) {
        (Object::Text(text), _) => Some(text.len()),
        (_, Some(AttrKind::String { text, .. })) => Some(unescape(text)?.len()),
        (_, Some(AttrKind::Splat { .. } | AttrKind::Dense { .. })) => {
            element_count(cx, std::slice::from_ref(object))?.to_usize()
        }
        (_, Some(AttrKind::Dict(entries))) => Some(entries.len()),
        (_, Some(array @ AttrKind::Other { text, .. })) if keyword(array) == "array" => {
            Some(text.matches([':', ',']).count())
        }
        _ => Some(items(cx, object)?.len()),
    }
}
