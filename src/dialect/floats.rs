//! The floating-point environment that code runs in: rounding and denormal modes, exception flags
//! and traps. It counts as far as the module declares or uses it.

use super::Signature;
use super::scalar::{self, Flags, Lane, Operator, Raised};
use crate::ir::{Context, Module, Op, Traits, Type, TypeKind};

/// What the program can see of the environment. The default is nothing, with IEEE 754's own modes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct FloatEnvironment {
    /// Arithmetic rounds or flushes in another way, which stays the same throughout.
    pub has_other_modes: bool,
    /// The least exception that may trap or be reported, in this file or in another.
    pub reported: Option<Raised>,
    /// The program reads or sets the modes or the flags as it runs.
    pub is_accessed: bool,
}

/// The routines of C's `fenv.h` and its relatives that set a mode or touch a flag. Flang's runtime
/// has them under its own prefix.
const ACCESSORS: [&str; 22] = [
    "feclearexcept",
    "fedisableexcept",
    "feenableexcept",
    "fegetenv",
    "fegetexceptflag",
    "feholdexcept",
    "fesetenv",
    "fesetexcept",
    "fesetexceptflag",
    "fesetmode",
    "fesetround",
    "fetestexcept",
    "fetestexceptflag",
    "feupdateenv",
    "fpsetmask",
    "fpsetround",
    "_clearfp",
    "_control87",
    "_controlfp",
    "_controlfp_s",
    "_statusfp",
    "SetUnderflowMode",
];

/// The names of the modes and of the control and status registers, as intrinsics and assembly
/// spell them.
const REGISTERS: [&str; 16] = [
    "set.rounding",
    "fpenv",
    "fpmode",
    "mxcsr",
    "fldcw",
    "fldenv",
    "stsw",
    "fpcr",
    "fpsr",
    "fpscr",
    "mtfs",
    "setrnd",
    "setflm",
    "fsrm",
    "fflags",
    "fcsr",
];

impl FloatEnvironment {
    /// What the functions that a module names, and the intrinsics that it calls, show of the
    /// environment. A callee inherits the modes and the flags, so it holds for all of the module.
    pub fn of_module<'a>(module: &Module, symbols: impl Iterator<Item = &'a str>) -> Self {
        let cx = &*module.context;
        // Fortran always keeps the flags, reports them at STOP, and may be linked to trap on them.
        let is_fortran =
            cx.names().any(|name| name.starts_with("fir.") || name.starts_with("hlfir."));
        let mut environment =
            Self { reported: is_fortran.then_some(Raised::Serious), ..Self::default() };
        for name in symbols {
            let runtime = name.strip_prefix("_FortranA");
            environment.reported = match runtime {
                Some(entry) if entry.starts_with("StopStatement") => Some(Raised::Inexact),
                Some(_) => environment.reported.or(Some(Raised::Serious)),
                None => environment.reported,
            };
            environment.is_accessed |= ACCESSORS.contains(&runtime.unwrap_or(name))
                || name.starts_with("llvm.") && names_a_register(name);
        }
        environment.is_accessed |= has_inline_access(module);
        environment
    }

    /// The environment of the code in `holder`, a function or a SPIR-V execution mode.
    pub fn with_attributes_of(mut self, cx: &Context, holder: &Op) -> Self {
        let entries = cx.entries(holder.properties).iter().chain(cx.entries(holder.attributes));
        for (name, value) in entries {
            let text = || cx.show_attr(*value);
            match name.trim_start_matches("llvm.") {
                "denormal_fp_math" | "denormal_fp_math_f32" => {
                    self.has_other_modes |= flushes(&text());
                }
                "passthrough" => {
                    self.is_accessed |= super::symbols::has_word(cx, *value, "strictfp");
                    self.has_other_modes |=
                        super::symbols::has_word(cx, *value, "denormal-fp-math")
                            && flushes(&text());
                }
                "execution_mode" => {
                    let modes = ["RoundingModeRT", "DenormFlushToZero", "FloatingPointModeALT"];
                    let text = text();
                    self.has_other_modes |= modes.iter().any(|mode| text.contains(mode))
                        && !text.contains("RoundingModeRTE");
                }
                _ => {}
            }
        }
        self
    }

    /// All that either environment lets the program see.
    pub fn join(self, other: Self) -> Self {
        Self {
            has_other_modes: self.has_other_modes || other.has_other_modes,
            reported: self.reported.into_iter().chain(other.reported).min(),
            is_accessed: self.is_accessed || other.is_accessed,
        }
    }

    /// Whether float arithmetic computes what satura takes it to.
    pub fn has_known_values(self) -> bool {
        !self.has_other_modes && !self.is_accessed
    }

    /// Whether float arithmetic with these flags may run where the input did not run it. Regrouping
    /// changes which exceptions are raised, so `reassoc` gives up on them.
    #[inline]
    pub fn may_speculate(self, flags: Flags) -> bool {
        !self.is_accessed && (self.reported.is_none() || flags.contains(Flags::REASSOC))
    }

    /// Whether the program can tell that an op which raises this was folded.
    pub fn reports(self, raised: Raised) -> bool {
        self.reported.is_some_and(|least| raised >= least)
    }
}

fn flushes(mode: &str) -> bool {
    ["preserve-sign", "positive-zero", "dynamic"].iter().any(|word| mode.contains(word))
}

fn names_a_register(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    REGISTERS.iter().any(|word| text.contains(word))
}

fn has_inline_access(module: &Module) -> bool {
    let cx = &*module.context;
    let key = |name: &str| match name {
        "llvm.call_intrinsic" => Some("intrin"),
        "llvm.inline_asm" => Some("asm_string"),
        _ => None,
    };
    let is_access = |op: &Op| {
        let text = key(cx.name(op.name)).and_then(|key| op.attr(cx, key));
        text.is_some_and(|text| names_a_register(&cx.show_attr(text)))
    };
    cx.names().any(|name| key(name).is_some())
        && (module.bodies.rows().iter())
            .any(|body| body.walk(&body.roots).any(|op| is_access(&body[op])))
}

/// Whether a value of this type holds floats.
pub(super) fn holds_floats(cx: &Context, ty: Type) -> bool {
    match cx.ty(ty) {
        TypeKind::Float(_) => true,
        TypeKind::Complex(element)
        | TypeKind::Vector { element, .. }
        | TypeKind::Tensor { element, .. } => holds_floats(cx, *element),
        TypeKind::Dialect(text) => ["!spirv.matrix", "!spirv.coopmatrix", "!fir.vector"]
            .iter()
            .any(|it| text.starts_with(it)),
        _ => false,
    }
}

/// The fast-math flags of an op without effects, if it may do arithmetic on floats. Only the ops
/// that are known just to move floats around do not.
pub(crate) fn arithmetic(op: &Signature) -> Option<Flags> {
    let (cx, facts) = (op.cx, op.cx.facts(op.name));
    let is_computation = facts.effects.is_empty()
        && facts.regions.is_empty()
        && !facts.traits.contains(Traits::TERMINATOR)
        && !op.operands.is_empty()
        && op.operands.iter().chain(op.results).any(|&ty| holds_floats(cx, ty));
    is_computation.then_some(())?;
    if let Some(scalar) = scalar::decode_op(cx, op.name, op.properties, op.operands, op.results) {
        return scalar.operator.is_float_arithmetic().then_some(scalar.flags);
    }
    const MOVERS: [&str; 14] = [
        "extract",
        "insert",
        "shuffle",
        "broadcast",
        "elements",
        "composite",
        "bitcast",
        "freeze",
        "no_reassoc",
        "create",
        "shape",
        "transpose",
        "splat",
        "select",
    ];
    let name = cx.name(op.name).to_ascii_lowercase();
    let is_mover = matches!(&*name, "complex.re" | "complex.im")
        || MOVERS.iter().any(|word| name.contains(word));
    (!is_mover).then_some(Flags::empty())
}

/// The operator of a `fir.convert` that has a float on either side.
pub(super) fn conversion(from: Lane, to: Lane) -> Option<Operator> {
    Some(match (from, to) {
        (Lane::Float(_), Lane::Float(_)) if from.width() < to.width() => Operator::FExt,
        (Lane::Float(_), Lane::Float(_)) => Operator::FTrunc,
        (Lane::Float(_), Lane::Int(_)) => Operator::FToS,
        (Lane::Int(_) | Lane::Index, Lane::Float(_)) => Operator::SToF,
        _ => return None,
    })
}
