//! What an attribute adds to the meaning of an op or of a function, for a check of equivalence.
//!
//! A checker knows an op by its role and a function by its body. What is not listed here may change
//! either in any way.

use super::FloatEnvironment;
use super::attributes::is_bookkeeping;
use super::symbols::NAMING;
use crate::ir::facts::{DeclaredRole, dialect_of};
use crate::ir::{Attr, AttrKind, Context, Op};

/// How much an attribute matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Significance {
    /// It is a hint or a name, or the role covers it.
    None,
    /// It only allows more behaviours, so the code without it refines the code with it.
    Promise,
    Unknown,
}

/// The dialects whose inherent attributes are known by name.
const KNOWN_DIALECTS: [&str; 9] =
    ["cf", "fir", "func", "hlfir", "llvm", "memref", "scf", "spirv", "ub"];

const DEFAULTS: [&str; 8] = [
    "#arith.fastmath<none>",
    "#arith.overflow<none>",
    "#llvm.cconv<ccc>",
    "#llvm.fastmath<none>",
    "#llvm.linkage<external>",
    "#llvm.tailcallkind<none>",
    "#spirv.function_control<None>",
    "#spirv.selection_control<None>",
];

/// The attributes of `op` that say more than their absence would.
pub(crate) fn stated<'c>(cx: &'c Context, op: &Op) -> impl Iterator<Item = (&'c str, Attr)> {
    let facts = cx.facts(op.name);
    let is_implied =
        move |key: &str, value| is_default(cx, key, value) && facts.attribute(key).is_some();
    let properties = cx.entries(op.properties).iter().filter(move |it| !is_implied(&it.0, it.1));
    properties.chain(cx.entries(op.attributes)).map(|(key, value)| (&**key, *value))
}

fn is_default(cx: &Context, key: &str, value: Attr) -> bool {
    match (key, cx.attr(value)) {
        ("arg_attrs" | "res_attrs", AttrKind::Array(all)) => {
            all.iter().all(|&it| it == Attr::EMPTY)
        }
        ("visibility_" | "unnamed_addr" | "nontemporal", _) => cx.int(value) == Some(0),
        (_, AttrKind::Other { text, .. }) => DEFAULTS.contains(&&**text),
        _ => false,
    }
}

/// What the attributes of an op add to its role. The alignment of an `llvm` access or slot, and the
/// convention of a call, are left to the checker.
pub(crate) fn of_op(cx: &Context, op: &Op) -> Significance {
    let (name, facts) = (cx.name(op.name), cx.facts(op.name));
    let dialect = dialect_of(name);
    let of_role = match &facts.role {
        Some(DeclaredRole::Call { callee: key } | DeclaredRole::Switch { cases: key }) => {
            Some(&**key)
        }
        _ => None,
    };
    let one = |(key, value): (&str, Attr)| match (dialect, key) {
        _ if Some(key) == of_role || is_bookkeeping(dialect, key) => Significance::None,
        _ if !KNOWN_DIALECTS.contains(&dialect) || facts.attribute(key).is_none() => {
            Significance::Unknown
        }
        (_, "alignment") if dialect == "llvm" || name.starts_with("memref.alloc") => {
            Significance::None
        }
        (_, "callee" | "CConv" | "op_bundle_sizes" | "msg" | "ordering" | "storage_class")
        | (_, "cases" | "case_values" | "case_operand_segments")
        | (_, "elem_type" | "in_type" | "rawConstantIndices" | "noWrapFlags")
        | (_, "branch_weights" | "weights" | "selection_control" | "nontemporal")
        | (_, "pinned") => Significance::None,
        (_, "tbaa" | "alias_scopes" | "noalias_scopes" | "access_groups" | "loop_annotation")
        | (_, "alignment" | "invariant" | "invariantGroup" | "dereferenceable")
        | (_, "fastmath" | "fastmathFlags" | "TailCallKind") => Significance::Promise,
        _ => of_call_or_callee(cx, key, value),
    };
    stated(cx, op).map(one).max().unwrap_or(Significance::None)
}

/// What the attributes of `callee` add to its body, where `caller` calls it.
pub(crate) fn of_callee(cx: &Context, caller: &Op, call: &Op, callee: &Op) -> Significance {
    let convention = |op| stated(cx, op).find(|entry| entry.0 == "CConv");
    let floats = |op| FloatEnvironment::default().with_attributes_of(cx, op);
    if convention(call) != convention(callee) || floats(caller) != floats(callee) {
        return Significance::Unknown;
    }
    let one = |(key, value): (&str, Attr)| match key {
        _ if NAMING.contains(&key) => Significance::None,
        _ if is_bookkeeping(dialect_of(cx.name(callee.name)), key) => Significance::None,
        "function_type"
        | "CConv"
        | "alignment"
        | "section"
        | "comdat"
        | "optimize_none"
        | "frame_pointer"
        | "uwtable_kind"
        | "tune_cpu"
        | "function_entry_count" => Significance::None,
        "function_control" | "target_cpu" | "target_features" => Significance::Promise,
        // What the caller has too cannot make the callee's ops mean something else than its own.
        _ if !key.ends_with("_attrs") && caller.attr(cx, key) == Some(value) => {
            of_call_or_callee(cx, key, value).min(Significance::Promise)
        }
        _ => of_call_or_callee(cx, key, value),
    };
    stated(cx, callee).map(one).max().unwrap_or(Significance::None)
}

fn of_call_or_callee(cx: &Context, key: &str, value: Attr) -> Significance {
    match (key, cx.attr(value)) {
        ("no_inline" | "always_inline" | "inline_hint" | "inline_attr", _) => Significance::None,
        ("memory_effects" | "no_unwind" | "will_return", _) => Significance::Promise,
        ("arg_attrs" | "res_attrs", AttrKind::Array(all)) => {
            let entries = all.iter().flat_map(|&dict| cx.entries(dict));
            entries.map(|entry| of_parameter(&entry.0)).max().unwrap_or(Significance::None)
        }
        _ => Significance::Unknown,
    }
}

fn of_parameter(key: &str) -> Significance {
    match key.strip_prefix("llvm.") {
        _ if key == "fir.bindc_name" => Significance::None,
        Some("noundef" | "nonnull" | "range" | "align" | "signext" | "zeroext" | "returned")
        | Some("dereferenceable" | "dereferenceable_or_null" | "noalias" | "nocapture")
        | Some("nofree" | "readnone" | "readonly" | "writeonly") => Significance::Promise,
        _ => Significance::Unknown,
    }
}

/// Whether a call or a declaration says that the callee does less than any function may.
pub(crate) fn limits_effects(cx: &Context, op: &Op) -> bool {
    stated(cx, op).any(|(key, value)| match key {
        "sym_name" => cx.show_attr(value).starts_with("\"llvm."),
        "passthrough" => {
            ["memory", "read", "noreturn"].iter().any(|it| cx.show_attr(value).contains(it))
        }
        "memory_effects" | "llvm.readnone" | "fir.runtime" | "function_control" => true,
        _ => false,
    })
}
