//! What branches and constructs may pass, and how their attributes follow their edited operands.

use super::scalar::Family;
use crate::ir::facts::Arity;
use crate::ir::{Attr, AttrKind, Context, Op, OpName, Type, TypeKind};

/// The properties that belong to a loop, and so to whichever branch closes it.
const ANNOTATIONS: [&str; 1] = ["loop_annotation"];

/// The entries of a branch's properties that must survive when another branch takes its place.
pub fn annotations(cx: &Context, properties: Attr) -> Attr {
    let kept = cx.entries(properties).iter().filter(|entry| ANNOTATIONS.contains(&&*entry.0));
    let kept: Vec<_> = kept.cloned().collect();
    if kept.is_empty() { Attr::EMPTY } else { cx.dict(kept) }
}

/// A branch's properties with the entries of `annotations` added.
pub fn with_annotations(cx: &Context, properties: Attr, annotations: Attr) -> Attr {
    let entries = cx.entries(annotations).iter();
    entries.fold(properties, |dict, (name, value)| cx.with_entry(dict, name, Some(*value)))
}

/// Sets the segment sizes of an op whose last operands are lists of these `sizes`: one list for
/// each successor of a branch, or the one list that a construct carries.
pub fn with_edge_sizes(cx: &Context, op: &mut Op, sizes: &[i64]) {
    let mut edit = |name: &str, change: &dyn Fn(&mut Vec<i64>)| {
        let dicts = [&mut op.properties, &mut op.attributes];
        dicts.into_iter().any(|dict| {
            let Some(AttrKind::IntArray { element, values }) =
                cx.entry(*dict, name).map(|attr| cx.attr(attr))
            else {
                return false;
            };
            let mut new = values.to_vec();
            change(&mut new);
            if new[..] != values[..] {
                let array = AttrKind::IntArray { element: *element, values: new.into() };
                *dict = cx.with_entry(*dict, name, Some(cx.intern_attr(array)));
            }
            true
        })
    };
    let Some((&first, cases)) = sizes.split_first() else { return };
    let last_segments = if edit("case_operand_segments", &|list| *list = cases.to_vec()) {
        vec![first, cases.iter().sum()]
    } else if edit("target_operand_offsets", &|list| *list = sizes.to_vec()) {
        vec![sizes.iter().sum()]
    } else {
        sizes.to_vec()
    };
    edit("operandSegmentSizes", &|list| {
        list.truncate(list.len().saturating_sub(last_segments.len()));
        list.extend(&last_segments);
    });
}

/// Whether the terminator `branch` may pass a value of this type to a successor.
pub fn may_pass(cx: &Context, branch: OpName, ty: Type) -> bool {
    let name = cx.name(branch);
    match (Family::of_op(name), cx.ty(ty)) {
        (Some(family @ (Family::Llvm | Family::Spirv)), TypeKind::Dialect(text)) => {
            text.trim_start_matches('!').split('.').next() == Some(family.name())
        }
        (Some(family @ (Family::Llvm | Family::Spirv)), _) => family.has_number_type(cx, ty),
        _ => {
            let mut lists = cx.facts(branch).operands.iter().filter(|it| it.arity != Arity::One);
            lists.all(|list| {
                list.classes.admits(cx, ty)
                    && list.fixed_type.as_ref().is_none_or(|only| **only == cx.show_type(ty))
            })
        }
    }
}
