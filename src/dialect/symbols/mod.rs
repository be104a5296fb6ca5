//! What each dialect says of its symbols: linkage, the contents of globals, and inlining.

mod contents;
pub(crate) mod inlining;

pub(crate) use contents::Contents;
use smallvec::SmallVec;

use super::{Role, Signature, Target};
use crate::ir::symbols::Visibility;
use crate::ir::{Attr, AttrKind, Body, Context, Op, Text, Traits, Type, TypeKind};

/// The attributes that say what a function is called and who can see it, not what it does.
pub(crate) const NAMING: [&str; 9] = [
    "sym_name",
    "sym_visibility",
    "linkage",
    "llvm.linkage",
    "dso_local",
    "unnamed_addr",
    "visibility_",
    "fir.host_symbol",
    "fir.internal_name",
];

/// How far the definition in the file is the one that the program will use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Definitive {
    /// The linker may put any other in its place.
    Interposable,
    /// The linker may pick another that was compiled from the same source. That one may keep an
    /// effect which this one has lost, so only the content of a constant can be relied on.
    Equivalent,
    Exact,
}

/// Who else can see a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Linkage {
    /// Every use of it is in the file.
    pub is_local: bool,
    /// It may be erased if nothing in the file uses it.
    pub is_discardable: bool,
    pub definitive: Definitive,
}

impl Linkage {
    /// That of a symbol of which nothing is known.
    pub const OPAQUE: Self =
        Self { is_local: false, is_discardable: false, definitive: Definitive::Interposable };
}

/// How the symbols of one table will be linked.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Linking {
    /// The module names its target, so it is on its way to a linker, and LLVM's linkage counts
    /// even where MLIR's visibility says public. A fragment may still be joined to other MLIR.
    is_object_file: bool,
    /// Any exported symbol that is not `dso_local` may be replaced at load time.
    is_interposable: bool,
    /// It is a SPIR-V module that can be entered only at its entry points.
    is_spirv_program: bool,
}

impl Linking {
    /// How the table of `holder`, which holds `members`, is linked.
    pub fn of<'a>(cx: &Context, holder: &Op, members: impl Iterator<Item = &'a Op>) -> Self {
        let is_object_file = holder.attr(cx, "llvm.target_triple").is_some();
        let mut linking = Self { is_object_file, ..Self::default() };
        for op in members {
            match cx.name(op.name) {
                "spirv.EntryPoint" => {
                    linking.is_spirv_program = holder.attr(cx, "vce_triple").is_some();
                }
                "llvm.module_flags" => {
                    linking.is_interposable |= mentions(cx, op, "flags", "SemanticInterposition");
                }
                _ => {}
            }
        }
        linking
    }

    /// The linkage of the symbol `op`.
    pub fn linkage(self, cx: &Context, op: &Op, visibility: Visibility) -> Linkage {
        let traits = cx.facts(op.name).traits;
        if !traits.contains(Traits::SYMBOL) || op.results().len() != 0 {
            return Linkage::OPAQUE;
        }
        let name = cx.name(op.name);
        let (is_internal, is_optional, definitive) = match llvm_linkage(cx, op) {
            "internal" | "private" => (true, true, Definitive::Exact),
            "linkonce_odr" | "available_externally" => (false, true, Definitive::Equivalent),
            "weak_odr" => (false, false, Definitive::Equivalent),
            "linkonce" => (false, true, Definitive::Interposable),
            "" | "external" if !self.is_interposable || op.attr(cx, "dso_local").is_some() => {
                (false, false, Definitive::Exact)
            }
            _ => (false, false, Definitive::Interposable),
        };
        let is_unexported = self.is_spirv_program
            && op.attr(cx, "linkage_attributes").is_none()
            && op.attr(cx, "spirv.entry_point_abi").is_none()
            && (name == "spirv.func" || spirv_storage(cx, op) == Some("Private"));
        let is_hidden = visibility != Visibility::Public || is_unexported;
        let by_linkage =
            self.is_object_file && !is_type_descriptor(cx, op) && !is_offloaded(cx, op);
        let is_replaceable = mentions(cx, op, "linkage_attributes", "LinkOnceODR");
        Linkage {
            is_local: (is_hidden && definitive == Definitive::Exact) || (by_linkage && is_internal),
            is_discardable: is_hidden || (by_linkage && is_optional),
            definitive: match () {
                _ if mentions(cx, op, "passthrough", "naked") => Definitive::Interposable,
                _ if is_replaceable => Definitive::Equivalent,
                _ => definitive,
            },
        }
    }
}

/// The keyword of an op's LLVM linkage, or nothing.
fn llvm_linkage<'a>(cx: &'a Context, op: &Op) -> &'a str {
    let names = ["linkage", "llvm.linkage", "linkName"];
    let text = names.iter().find_map(|name| text_of(cx, op.attr(cx, name)?)).map_or("", |t| t);
    text.trim_start_matches("#llvm.linkage<").trim_end_matches('>').trim().trim_matches('"')
}

fn text_of(cx: &Context, attr: Attr) -> Option<&Text> {
    match cx.attr(attr) {
        AttrKind::String { text, .. } | AttrKind::Other { text, .. } => Some(text),
        _ => None,
    }
}

/// Whether the attribute `name` of `op`, or an element of it, has `word` in its text.
pub(super) fn mentions(cx: &Context, op: &Op, name: &str, word: &str) -> bool {
    op.attr(cx, name).is_some_and(|attr| has_word(cx, attr, word))
}

/// Whether an attribute, or an element of it or of its elements, has `word` in its text.
pub(super) fn has_word(cx: &Context, attr: Attr, word: &str) -> bool {
    let elements = |attr| match cx.attr(attr) {
        AttrKind::Array(items) => &items[..],
        _ => &[],
    };
    let has = |&attr: &Attr| text_of(cx, attr).is_some_and(|text| text.contains(word));
    has(&attr) || elements(attr).iter().any(|item| has(item) || elements(*item).iter().any(has))
}

/// Whether one of the `arg_attrs` of a call or a function ties an argument to the op that gives it.
pub(super) fn has_fixed_arguments(cx: &Context, arguments: Option<Attr>) -> bool {
    const FIXED: [&str; 4] =
        ["llvm.immarg", "llvm.inalloca", "llvm.preallocated", "llvm.swifterror"];
    argument_attributes(cx, arguments).any(|name| FIXED.contains(&name))
}

/// The names of the attributes of all arguments.
fn argument_attributes(cx: &Context, arguments: Option<Attr>) -> impl Iterator<Item = &str> {
    let dicts = match arguments.map(|attr| cx.attr(attr)) {
        Some(AttrKind::Array(dicts)) => &dicts[..],
        _ => &[],
    };
    dicts.iter().flat_map(|&dict| cx.entries(dict)).map(|entry| &*entry.0)
}

/// What the attributes of a function say of its calls, whatever its body does.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CallLimits {
    /// It may do more than its body shows.
    pub hides_effects: bool,
    /// Two calls of it that have effects are never merged.
    pub is_convergent: bool,
    /// Some argument must stay the constant or the slot that it is.
    pub has_fixed_arguments: bool,
    /// A function that calls it is never inlined: it may return twice, which only the frame that made
    /// the call can take, or the call may not be copied.
    pub pins_its_callers: bool,
}

impl CallLimits {
    /// The limits of the symbol `op`.
    pub fn of(cx: &Context, op: &Op) -> Self {
        if !cx.facts(op.name).traits.contains(Traits::FUNCTION) {
            return Self::default();
        }
        let has = |name: &str| op.attr(cx, name).is_some();
        let says = |word| has(word) || mentions(cx, op, "passthrough", word);
        let is_understood = super::are_understood(cx, op.name, [op.properties, op.attributes]);
        let is_instrumented = has("instrument_function_entry")
            || has("instrument_function_exit")
            || says("instrument-function");
        Self {
            hides_effects: !is_understood || is_instrumented,
            is_convergent: !is_understood || says("convergent") || says("nomerge"),
            has_fixed_arguments: has_fixed_arguments(cx, op.attr(cx, "arg_attrs")),
            pins_its_callers: says("returns_twice") || says("noduplicate"),
        }
    }
}

/// Whether a module may hold code for threads that run in lockstep, in a dialect whose functions do
/// not say that they are convergent.
pub(crate) fn may_be_simt(cx: &Context) -> bool {
    const DIALECTS: [&str; 6] = ["amdgpu.", "cuf.", "gpu.", "nvgpu.", "xegpu.", "acc."];
    cx.names().any(|name| DIALECTS.iter().any(|dialect| name.starts_with(dialect)))
}

/// Whether `op` describes a Fortran derived type. Code generation finds it by its name alone.
fn is_type_descriptor(cx: &Context, op: &Op) -> bool {
    cx.name(op.name) == "fir.global"
        && [".dt.", "XdtX"].iter().any(|mark| mentions(cx, op, "sym_name", mark))
}

/// Whether `op` has a twin on a device, which the run time pairs with it by name.
fn is_offloaded(cx: &Context, op: &Op) -> bool {
    let names =
        ["data_attr", "cuf.proc_attr", "acc.declare", "acc.routine_info", "omp.declare_target"];
    names.iter().any(|name| op.attr(cx, name).is_some())
}

fn type_attr(cx: &Context, op: &Op, name: &str) -> Option<Type> {
    match cx.attr(op.attr(cx, name)?) {
        AttrKind::Type(ty) => Some(*ty),
        _ => None,
    }
}

/// The storage class of a `spirv.GlobalVariable`.
fn spirv_storage<'a>(cx: &'a Context, op: &Op) -> Option<&'a str> {
    let ty = type_attr(cx, op, "type").filter(|_| cx.name(op.name) == "spirv.GlobalVariable")?;
    let TypeKind::Dialect(text) = cx.ty(ty) else { return None };
    Some(text.rsplit(',').next()?.trim_end_matches('>').trim())
}

/// The group of symbols that the linker keeps or drops together with `op`.
pub(crate) fn comdat(cx: &Context, op: &Op) -> Option<Attr> {
    op.attr(cx, "comdat")
}

/// Whether `function` may be neither merged with another nor inlined, however it is used. The SPIR-V
/// back end types the pointers of an LLVM function by the calls that pass them.
pub(crate) fn must_stay_apart(cx: &Context, target: &Target, function: &Op) -> bool {
    comdat(cx, function).is_some() || (target.is_spirv && cx.name(function.name) == "llvm.func")
}

/// A global variable that overlaps no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Variable {
    /// No program may write it.
    pub is_read_only: bool,
    /// Only the program's own stores change it.
    pub is_plain: bool,
}

/// What `op` is, if it is a global variable of its own.
pub(crate) fn variable(cx: &Context, op: &Op) -> Option<Variable> {
    let has = |name| op.attr(cx, name).is_some();
    match cx.name(op.name) {
        "memref.global" | "llvm.mlir.global" | "fir.global" => {
            // A loader or a linker script may reach it without naming it.
            let is_plain =
                !(has("externally_initialized") || has("section") || is_offloaded(cx, op));
            Some(Variable {
                is_read_only: has("constant") && !has("externally_initialized"),
                is_plain,
            })
        }
        // Two buffers may be bound to the same memory.
        "spirv.GlobalVariable" if !has("aliased") && !has("volatile") => {
            let is_read_only = match spirv_storage(cx, op)? {
                "Input" if mentions(cx, op, "built_in", "HelperInvocation") => return None,
                "Input" | "PushConstant" => true,
                "Private" | "Output" | "Workgroup" => false,
                _ => return None,
            };
            Some(Variable { is_read_only, is_plain: false })
        }
        _ => None,
    }
}

/// The role of an op of `body`.
pub(crate) fn role_of(cx: &Context, target: &Target, body: &Body, op: &Op) -> Role {
    ask(cx, target, body, op, super::role)
}

/// Puts a question about an op of `body`.
pub(crate) fn ask<T>(
    cx: &Context,
    target: &Target,
    body: &Body,
    op: &Op,
    question: impl FnOnce(&Signature) -> T,
) -> T {
    let (operands, results) = types_of(body, op);
    let Op { name, properties, attributes, .. } = *op;
    let (operands, results) = (&operands[..], &results[..]);
    question(&Signature { cx, target, name, properties, attributes, operands, results })
}

/// The types of the operands and of the results of an op of `body`.
pub(crate) fn types_of(body: &Body, op: &Op) -> (SmallVec<[Type; 8]>, SmallVec<[Type; 8]>) {
    let operands = op.operands.iter().map(|&value| body.type_of(value)).collect();
    (operands, op.results().map(|value| body.type_of(value)).collect())
}
