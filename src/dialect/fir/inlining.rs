//! Makes the declarations of an inlined procedure those of its caller.
//!
//! A dummy argument's scope promises that it overlaps no other during one call, and it also covers
//! each later declaration. In the caller it would last too long: to the end of the function, and over
//! all the trips of a loop. So the scope goes, and each access gets the alias tag of the actual
//! argument. The names go too, or a debugger would show the variables as the caller's.

use super::origin::is_target;
use super::{is_declaration, is_variable, text};
use crate::ir::{AttrKind, Context, Op};

/// The place of `dummy_scope` among the groups of a declaration's operands.
const SCOPE_GROUP: usize = 3;

fn has_scope(cx: &Context, op: &Op) -> bool {
    cx.facts(op.name).operand_group(cx, op, "dummy_scope").is_some_and(|group| !group.is_empty())
}

/// Whether an op declares a dummy argument as a `TARGET`. Its actual argument need be none, and
/// would then get two tags that are taken not to overlap.
pub fn needs_its_scope(cx: &Context, op: &Op) -> bool {
    is_declaration(cx.name(op.name))
        && is_target(cx, op.attr(cx, "fortran_attrs"))
        && has_scope(cx, op)
}

/// Changes the copy of an op for its place in a caller. Returns whether it is still needed.
pub fn adapt(cx: &Context, op: &mut Op) -> bool {
    let name = cx.name(op.name);
    if !is_declaration(name) {
        return !matches!(name, "fir.dummy_scope" | "fir.use_stmt");
    }
    let mut changes = vec![("dummy_arg_no", None)];
    let old_name = text(cx, op.attr(cx, "uniq_name"));
    if is_variable(old_name) {
        let name = AttrKind::String { text: format!(".inlined.{old_name}").into(), ty: None };
        changes.push(("uniq_name", Some(cx.intern_attr(name))));
    }
    if let Some(scope) = cx.facts(op.name).operand_group(cx, op, "dummy_scope")
        && let Some(AttrKind::IntArray { element, values }) =
            op.attr(cx, "operandSegmentSizes").map(|sizes| cx.attr(sizes))
    {
        let sizes = values.iter().enumerate();
        let values = sizes.map(|(at, &size)| if at == SCOPE_GROUP { 0 } else { size }).collect();
        let sizes = cx.intern_attr(AttrKind::IntArray { element: *element, values });
        changes.push(("operandSegmentSizes", Some(sizes)));
        op.operands.drain(scope);
    }
    for (key, value) in changes {
        op.attributes = cx.with_entry(op.attributes, key, None);
        op.properties = cx.with_entry(op.properties, key, value);
    }
    true
}
