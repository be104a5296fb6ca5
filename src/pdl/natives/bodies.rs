//! How rules see the regions of an op: as its attribute `body`, which `Computes` tests.

use crate::ir::{Attr, AttrKind, Context, Traits};

/// The name of the attribute.
pub(crate) const ATTRIBUTE: &str = "body";

/// How deep an expression may nest.
const MOST_DEPTH: usize = 100;

/// The attribute for regions that yield `summary`. `identity` tells them from all others.
pub(crate) fn attribute(cx: &Context, summary: Attr, identity: Box<[i64]>) -> Attr {
    let identity =
        cx.intern_attr(AttrKind::IntArray { element: cx.int_type(64), values: identity });
    cx.intern_attr(AttrKind::Array([summary, identity].into()))
}

/// Whether `body` yields the expressions in the string `wanted`.
pub(super) fn computes(cx: &Context, body: Attr, wanted: Attr) -> bool {
    let read = |attr| match cx.attr(attr) {
        AttrKind::String { text, .. } => {
            normal_forms(cx, &text.split_whitespace().collect::<String>(), 0)
        }
        _ => None,
    };
    let AttrKind::Array(parts) = cx.attr(body) else { return false };
    parts
        .first()
        .and_then(|&summary| read(summary))
        .is_some_and(|found| Some(found) == read(wanted))
}

/// The expressions in a list, each with its commutative operands sorted and its numbers respelled.
fn normal_forms(cx: &Context, list: &str, depth: usize) -> Option<Vec<String>> {
    let normal_form = |text: &str| {
        let Some((head, operands)) = text.strip_suffix(')').and_then(|it| it.split_once('('))
        else {
            let is_large = text.parse::<i128>().is_ok_and(|it| it.unsigned_abs() >> 53 != 0);
            let number = text.parse::<f64>().ok().filter(|_| !is_large);
            return Some(number.map_or(text.into(), |number| number.to_string()));
        };
        let mut operands = normal_forms(cx, operands, depth + 1)?;
        let name = head.split(['{', '#']).next()?;
        if cx.dialects().facts(name).traits.contains(Traits::COMMUTATIVE) {
            operands.sort_unstable();
        }
        Some(format!("{head}({})", operands.join(",")))
    };
    (depth < MOST_DEPTH).then_some(())?;
    let mut nesting = 0;
    let is_separator = |c| {
        nesting += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        c == ',' && nesting == 0
    };
    list.split(is_separator).map(normal_form).collect()
}
