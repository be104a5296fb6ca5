//! Which functions may be inlined, and into which. What is not listed here is not.

use super::{NAMING, argument_attributes, ask, mentions, role_of, type_attr};
use crate::dialect::llvm::layout::Layout;
use crate::dialect::{Role, Target, are_understood, fir, is_shared_allocation, may_carry};
use crate::ir::{
    Attr, AttrKind, Body, Context, DYNAMIC, Definition, Effects, Op, OpId, Text, Traits, Type,
    TypeKind,
};

/// The dialects whose ops mean the same in any function, with the exceptions in [`is_tied`].
const PORTABLE: [&str; 17] = [
    "arith", "builtin", "cf", "complex", "fir", "func", "hlfir", "index", "linalg", "llvm", "math",
    "memref", "scf", "spirv", "tensor", "ub", "vector",
];

/// The attributes of a function that its caller need not share, besides those that name it.
const HINTS: [&str; 15] = [
    "function_type",
    "arg_attrs",
    "res_attrs",
    "CConv",
    "alignment",
    "always_inline",
    "inline_hint",
    "no_unwind",
    "will_return",
    "memory_effects",
    "uwtable_kind",
    "function_entry_count",
    "function_control",
    "fir.proc_attrs",
    "convergent",
];

/// The attributes that say how the code in a function is compiled. It may be inlined only into a
/// function that has just the same ones.
const MODES: [&str; 24] = [
    "arm_in_za",
    "arm_inout_za",
    "arm_locally_streaming",
    "arm_out_za",
    "arm_preserves_za",
    "arm_streaming",
    "arm_streaming_compatible",
    "denormal_fp_math",
    "denormal_fp_math_f32",
    "fp_contract",
    "frame_pointer",
    "garbageCollector",
    "intel_reqd_sub_group_size",
    "no_infs_fp_math",
    "no_nans_fp_math",
    "no_signed_zeros_fp_math",
    "passthrough",
    "prefer_vector_width",
    "reciprocal_estimates",
    "section",
    "target_cpu",
    "target_features",
    "tune_cpu",
    "vscale_range",
];

/// The attributes that say how a function is entered. The code that it takes in does not care.
const ENTRY: [&str; 17] = [
    "comdat",
    "fir.bindc_name",
    "frame_pointer",
    "gpu.kernel",
    "instrument_function_entry",
    "instrument_function_exit",
    "linkage_attributes",
    "llvm.emit_c_interface",
    "no_inline",
    "nvvm.kernel",
    "personality",
    "reqd_work_group_size",
    "rocdl.kernel",
    "section",
    "spirv.entry_point_abi",
    "vec_type_hint",
    "work_group_size_hint",
];

/// The attributes of arguments that only promise something, or say how the value is passed. Any
/// other may copy or pin the argument, or be a promise that a back end would miss.
const ARGUMENT_HINTS: [&str; 27] = [
    "fir.bindc_name",
    "fir.char_proc",
    "fir.contiguous",
    "fir.host_assoc",
    "fir.optional",
    "llvm.align",
    "llvm.byref",
    "llvm.dead_on_return",
    "llvm.dead_on_unwind",
    "llvm.dereferenceable",
    "llvm.dereferenceable_or_null",
    "llvm.inreg",
    "llvm.nest",
    "llvm.nocapture",
    "llvm.nofree",
    "llvm.nonnull",
    "llvm.noundef",
    "llvm.range",
    "llvm.readnone",
    "llvm.readonly",
    "llvm.returned",
    "llvm.signext",
    "llvm.sret",
    "llvm.writable",
    "llvm.writeonly",
    "llvm.zeroext",
    "spirv.decoration",
];

/// What inlining a function asks of the place of the call.
#[derive(Clone, Debug, Default)]
pub(crate) struct Demands {
    /// The call must stand in the outermost region of its function.
    pub outermost: bool,
    /// The op that joins its blocks to the caller's, if it has several.
    pub jump: Option<&'static str>,
    /// Its stack slots, each after the constants that it takes. They move to the caller's entry.
    pub slots: Vec<OpId>,
    /// The bytes of those slots.
    pub stack: u64,
    /// The ops that leave it.
    pub returns: Vec<OpId>,
}

/// What inlining `function`, whose body is `body`, asks; none if it may never be inlined.
pub(crate) fn demands(
    cx: &Context,
    target: &Target,
    function: &Op,
    body: &Body,
) -> Option<Demands> {
    let &[root] = &body.roots[..] else { return None };
    let blocks = &body[root].blocks;
    let name = cx.name(function.name);
    if refuses(cx, function) || target.floats.is_accessed {
        return None;
    }
    let mut demands = Demands::default();
    for last in blocks.iter().map(|&block| body[block].ops.last()) {
        match role_of(cx, target, body, &body[*last?]) {
            Role::Return => demands.returns.push(*last?),
            Role::Branch(_) | Role::Unreachable => {}
            _ => return None,
        }
    }
    if blocks.len() > 1 || demands.returns.len() != 1 {
        demands.outermost = true;
        demands.jump = Some(match name {
            "func.func" => "cf.br",
            "llvm.func" => "llvm.br",
            _ => return None,
        });
    }
    let first_return = demands.returns.first().map_or(&[][..], |&op| &body[op].operands);
    let mut returned = first_return.iter().map(|&value| body.type_of(value));
    let may_join =
        |ty| name == "llvm.func" || !is_dialect_type(cx, ty) || may_carry(cx, target, ty, false);
    if returned.clone().any(|ty| needs_its_call(cx, ty))
        || (demands.returns.len() > 1 && !returned.all(may_join))
    {
        return None;
    }
    add_slots(cx, target, body, &body[*blocks.first()?].ops, &mut demands)?;

    let mut slots = 0;
    let mut returns = 0;
    for op in body.walk(&body.roots).map(|op| &body[op]) {
        let name = cx.name(op.name);
        if is_tied(cx, op)
            || cx.facts(op.name).effects == Effects::ALLOCATE
                && ask(cx, target, body, op, is_shared_allocation)
        {
            return None;
        }
        slots += usize::from(is_slot(name));
        returns += usize::from(name.ends_with(".return") || name.starts_with("spirv.Return"));
        demands.outermost |= name.starts_with("spirv.mlir.") && op.has_regions();
    }
    // Any other slot would pile up in a loop, and any other return would leave the caller.
    let hoisted = demands.slots.iter().filter(|&&op| is_slot(cx.name(body[op].name))).count();
    (slots == hoisted && returns <= demands.returns.len()).then_some(demands)
}

/// Whether `callee` may be inlined at `call` in `caller`, as far as their attributes go.
pub(crate) fn permits(cx: &Context, caller: &Op, call: &Op, callee: &Op) -> bool {
    let entries = |op: &Op| cx.entries(op.properties).iter().chain(cx.entries(op.attributes));
    let fits = |other: &Op, (name, value): &(Text, Attr)| {
        NAMING.contains(&&**name)
            || HINTS.contains(&&**name)
            || MODES.contains(&&**name) && other.attr(cx, name) == Some(*value)
    };
    // An op with a debug scope must say from where it was inlined.
    let has_site = call.location.written.is_some() || callee.location.written.is_none();
    caller.name == callee.name
        && call.attributes == Attr::EMPTY
        && !refuses(cx, call)
        && has_site
        && entries(callee).all(|entry| fits(caller, entry))
        && entries(caller).all(|entry| ENTRY.contains(&&*entry.0) || fits(callee, entry))
}

/// Changes the copy of an op for its place in a caller. Returns whether it is still needed.
pub(crate) fn adapt(cx: &Context, op: &mut Op) -> bool {
    fir::inlining::adapt(cx, op)
}

/// The location of an op at `inner` that was inlined from a call at `call`.
pub(crate) fn inlined_location(cx: &Context, inner: Attr, call: Attr) -> Attr {
    let bare = |attr| match cx.attr(attr) {
        AttrKind::Other { text, .. } => text.split_once('(').and_then(|t| t.1.strip_suffix(')')),
        _ => None,
    };
    bare(inner).zip(bare(call)).map_or(inner, |(inner, call)| {
        let text = format!("loc(callsite({inner} at {call}))").into();
        cx.intern_attr(AttrKind::Other { text, ty: None })
    })
}

/// Whether a function, or a call, asks not to be inlined or passes an argument in a special way.
fn refuses(cx: &Context, op: &Op) -> bool {
    let has = |name: &&str| op.attr(cx, name).is_some();
    let words = ["noinline", "optnone", "presplit", "instrument-function", "strictfp"];
    ["no_inline", "optimize_none", "personality", "var_callee_type"].iter().any(has)
        || mentions(cx, op, "function_control", "DontInline")
        || mentions(cx, op, "inline_attr", "no_inline")
        || words.iter().any(|word| mentions(cx, op, "passthrough", word))
        || !argument_attributes(cx, op.attr(cx, "arg_attrs")).all(|it| ARGUMENT_HINTS.contains(&it))
}

/// Whether an op depends on the function that it is in, or may.
fn is_tied(cx: &Context, op: &Op) -> bool {
    let (name, facts) = (cx.name(op.name), cx.facts(op.name));
    let (dialect, rest) = name.split_once('.').unwrap_or((name, ""));
    if !are_understood(cx, op.name, [op.properties, op.attributes]) {
        return true;
    }
    if !PORTABLE.contains(&dialect) {
        let is_pure =
            facts.effects == Effects::empty() && facts.traits.contains(Traits::SPECULATABLE);
        return facts.role.is_none() && (!is_pure || op.has_regions());
    }
    if dialect != "llvm" {
        return !facts.traits.contains(Traits::SIGNATURE)
            || name == "spirv.Kill"
            || fir::inlining::needs_its_scope(cx, op);
    }
    let prefixes = ["intr.coro", "intr.va", "intr.stack", "intr.experimental", "block", "call_"];
    let metadata = ["alias_scopes", "noalias_scopes", "access_groups"];
    !facts.traits.contains(Traits::SIGNATURE)
        || prefixes.iter().any(|prefix| rest.starts_with(prefix))
        || metadata.iter().any(|name| op.attr(cx, name).is_some())
        // LLVM wants the places that a loop names to be in the scope of its function.
        || ["startLoc", "endLoc"].iter().any(|key| mentions(cx, op, "loop_annotation", key))
        // A tail call promises to leave the stack of its function alone.
        || (op.attr(cx, "TailCallKind").is_some() && !mentions(cx, op, "TailCallKind", "<none>"))
}

fn is_dialect_type(cx: &Context, ty: Type) -> bool {
    matches!(cx.ty(ty), TypeKind::Dialect(_))
}

/// Whether a result of this type is lowered together with the call that gives it.
fn needs_its_call(cx: &Context, ty: Type) -> bool {
    matches!(cx.ty(ty), TypeKind::Dialect(text) if text.starts_with("!fir.") && !text.starts_with("!fir.logical"))
}

/// Whether the op `name` makes a slot in its function's frame.
pub(crate) fn is_slot(name: &str) -> bool {
    matches!(name, "memref.alloca" | "llvm.alloca" | "fir.alloca" | "spirv.Variable")
}

/// Notes the stack slots among the ops of an entry block; none if one has no fixed size.
fn add_slots(
    cx: &Context,
    target: &Target,
    body: &Body,
    entry: &[OpId],
    demands: &mut Demands,
) -> Option<()> {
    for &id in entry.iter().filter(|&&op| is_slot(cx.name(body[op].name))) {
        let op = &body[id];

        let bytes = match (cx.name(op.name), &op.operands[..]) {
            ("spirv.Variable", []) => 0,
            ("llvm.alloca", &[count]) => {
                let Definition::Result(constant) = body.definition(count) else {
                    return None;
                };
                let is_constant = cx.name(body[constant].name) == "llvm.mlir.constant";
                let count = cx.int(body[constant].attr(cx, "value").filter(|_| is_constant)?)?;
                demands.slots.push(constant);
                let size = Layout::of(cx, target, type_attr(cx, op, "elem_type")?)?.stride();
                size.checked_mul(count.try_into().ok()?)?
            }
            ("memref.alloca", []) => rough_size(cx, body.type_of(op.result(0)))?,
            ("fir.alloca", []) => rough_size(cx, type_attr(cx, op, "in_type")?)?,
            _ => return None,
        };
        demands.slots.push(id);
        demands.stack = demands.stack.checked_add(bytes)?;
    }
    Some(())
}

/// A generous estimate of the bytes of a memref or of a FIR scalar.
fn rough_size(cx: &Context, ty: Type) -> Option<u64> {
    const SCALAR: u64 = 16;
    match cx.ty(ty) {
        TypeKind::MemRef { shape: Some(shape), element, .. } if !shape.contains(&DYNAMIC) => {
            let each =
                matches!(cx.ty(*element), TypeKind::Vector { .. }).then_some(SCALAR * SCALAR);
            shape.iter().try_fold(each.unwrap_or(SCALAR), |size, &n| size.checked_mul(n as u64))
        }
        TypeKind::Int { .. } | TypeKind::Index | TypeKind::Float(_) | TypeKind::Complex(_) => {
            Some(SCALAR)
        }
        TypeKind::Dialect(text) if text.starts_with("!fir.logical") => Some(SCALAR),
        _ => None,
    }
}
