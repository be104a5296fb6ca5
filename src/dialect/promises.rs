//! What attributes promise of a value: that it lies in a range, or that it is never poison.

use std::ops::RangeInclusive;

use crate::ir::{Attr, AttrKind, Context, OpName};

/// The attributes of argument `at` of a function with these properties and `count` arguments.
pub fn argument_attributes(
    cx: &Context,
    properties: Attr,
    at: usize,
    count: usize,
) -> Option<Attr> {
    match cx.attr(cx.entry(properties, "arg_attrs")?) {
        AttrKind::Array(all) if all.len() == count => all.get(at).copied(),
        _ => None,
    }
}

/// The attributes of the one result of a call with these properties.
pub fn result_attributes(cx: &Context, properties: Attr) -> Option<Attr> {
    match cx.attr(cx.entry(properties, "res_attrs")?) {
        AttrKind::Array(all) if all.len() == 1 => Some(all[0]),
        _ => None,
    }
}

/// Whether an argument or a result with these attributes is never poison.
pub fn is_defined(cx: &Context, attributes: Attr) -> bool {
    cx.entry(attributes, "llvm.noundef").is_some()
}

/// Whether an op gives its operand, or any fixed value in place of poison.
pub fn is_freeze(cx: &Context, name: OpName) -> bool {
    cx.name(name) == "llvm.freeze"
}

/// The bounds of an argument or a result with these attributes. The range may wrap around.
pub fn range(cx: &Context, attributes: Attr) -> Option<RangeInclusive<i64>> {
    constant_range(cx, cx.entry(attributes, "llvm.range")?)
}

/// The bounds of the one result of an op, such as a GPU thread's number. The range may wrap around.
pub fn result_range(cx: &Context, name: OpName, properties: Attr) -> Option<RangeInclusive<i64>> {
    match cx.name(name).split_once('.')? {
        ("gpu", op) => {
            let bound = cx.int(cx.entry(properties, "upper_bound")?).filter(|&bound| bound > 0)?;
            Some(if op.ends_with("_id") { 0..=bound - 1 } else { 0..=bound })
        }
        ("nvvm" | "rocdl", _) => constant_range(cx, cx.entry(properties, "range")?),
        ("llvm", _) => range(cx, result_attributes(cx, properties)?),
        _ => None,
    }
}

/// `#llvm.constant_range<i32, first, end>`
fn constant_range(cx: &Context, attr: Attr) -> Option<RangeInclusive<i64>> {
    let AttrKind::Other { text, .. } = cx.attr(attr) else { return None };
    let parts = text.strip_prefix("#llvm.constant_range<")?.strip_suffix('>')?;
    let mut numbers = parts.split(',').skip(1).map(|number| number.trim().parse::<i64>().ok());
    Some(numbers.next()??..=numbers.next()??.wrapping_sub(1))
}
