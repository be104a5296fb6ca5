//! Decodes an op into what the interpreter does for it.

use std::sync::Arc;

use super::datum::{element_count, is_numeric};
use super::{Program, Seed};
use crate::dialect::llvm::layout::Layout;
use crate::dialect::scalar::meaning::Operation;
use crate::dialect::scalar::{self, Constant, Lane, Scalar, constant_of_attr};
use crate::dialect::significance::limits_effects;
use crate::dialect::symbols::role_of;
use crate::dialect::{Construct, Offset, Role, Selector};
use crate::ir::symbols::{SymbolId, TableId};
use crate::ir::{Attr, AttrKind, Body, Context, Effects, Op, Traits, Type, TypeKind};

/// What running an op amounts to.
pub(super) enum Action {
    /// Gives these elements, or the only one in every position.
    Constant(Vec<Constant>),
    Scalar(Scalar, Operation),
    /// Gives the low and the high part of a sum or a product of twice the width.
    Extended {
        is_product: bool,
        signed: bool,
    },
    /// Is undefined unless its first operand is true.
    Assume,
    /// Shows its operands to the world, and touches no memory.
    Output(Arc<str>),
    /// Gives its first operand.
    Identity,
    Branch(Selector),
    Construct(Construct),
    Yield,
    Return,
    Unreachable,
    Assert(Arc<str>),
    Call(SymbolId),
    Memory(MemoryAction),
    /// Its results are some function of its operands.
    Function(Arc<str>, Seed),
    /// The world does it. It `is_guess` unless the op calls a function that may do anything.
    Effect {
        name: Arc<str>,
        is_guess: bool,
    },
    Unsupported,
}

/// What an op on pointers or memrefs does.
pub(super) enum MemoryAction {
    Null,
    Global(SymbolId),
    Address(Offset),
    /// Makes an object of the result's shape, or of operand 0 times `stride` bytes.
    Allocate {
        on_stack: bool,
        stride: Option<u64>,
        initial: Option<usize>,
    },
    Forget(usize),
    Free(usize),
    Load(Offset),
    Store(usize, Offset),
    Dimension,
    Subview,
    Copy,
    CopyBytes,
    SetBytes,
}

impl Action {
    pub fn of(program: &Program, table: TableId, body: &Body, op: &Op) -> Action {
        let cx = program.cx();
        let result = op.results().next().map(|value| body.type_of(value));
        if let Some(elements) = result.and_then(|ty| constant(cx, body, op, ty)) {
            return Action::Constant(elements);
        }
        // Discardable attributes do not change what an op computes.
        let mut bare = op.clone();
        bare.attributes = Attr::EMPTY;
        if let Some((decoded, ty)) = scalar::decode(cx, body, &bare).zip(result) {
            let (from, to) = (Lane::of(cx, body.type_of(op.operands[0])), Lane::of(cx, ty));
            let operation =
                Operation { operator: decoded.operator, flags: decoded.flags, from, to };
            return Action::Scalar(decoded, operation);
        }
        match cx.name(op.name) {
            "llvm.mlir.undef" | "llvm.mlir.poison" | "ub.poison" | "spirv.Undef" => {
                Action::Constant(vec![Constant::Poison])
            }
            "llvm.freeze" | "llvm.intr.expect" | "memref.cast" => Action::Identity,
            "arith.addui_extended" => Action::Extended { is_product: false, signed: false },
            "arith.mului_extended" => Action::Extended { is_product: true, signed: false },
            "arith.mulsi_extended" => Action::Extended { is_product: true, signed: true },
            "llvm.intr.assume" => Action::Assume,
            "llvm.intr.memcpy" | "llvm.intr.memmove" => Action::Memory(MemoryAction::CopyBytes),
            "llvm.intr.memset" => Action::Memory(MemoryAction::SetBytes),
            "llvm.mlir.zero" if result.is_some_and(|ty| is_pointer(cx, ty)) => {
                Action::Memory(MemoryAction::Null)
            }
            "memref.dim" => Action::Memory(MemoryAction::Dimension),
            "memref.subview" => Action::Memory(MemoryAction::Subview),
            "memref.copy" => Action::Memory(MemoryAction::Copy),
            _ => by_role(program, table, body, op).unwrap_or_else(|| by_facts(program, body, op)),
        }
    }
}

fn constant(cx: &Context, body: &Body, op: &Op, ty: Type) -> Option<Vec<Constant>> {
    if !is_numeric(cx, ty) {
        return None;
    }
    if let Some((constant, _)) = scalar::decode_constant(cx, body, op) {
        return Some(vec![constant]);
    }
    cx.facts(op.name).traits.contains(Traits::CONSTANT_LIKE).then_some(())?;
    let value = op.attr(cx, "value")?;
    let Some(count) = element_count(cx, ty) else {
        return Some(vec![Constant::Bits(constant_of_attr(cx, value, ty)?)]);
    };
    let element = |at| {
        let element = cx.dense_element(value, at as u64)?;
        constant_of_attr(cx, element, cx.attr(element).ty()?).map(Constant::Bits)
    };
    (0..count).map(element).collect()
}

fn by_role(program: &Program, table: TableId, body: &Body, op: &Op) -> Option<Action> {
    let (cx, target) = (program.cx(), &program.targets[table]);
    let role = match role_of(cx, target, body, op) {
        Role::Address(offset) if !offset.is_exact => role_of(cx, &program.common_layout, body, op),
        role => role,
    };
    role.fits(op.operands.len(), op.results().len()).then_some(())?;
    let is_memref = |offset: &Offset| {
        matches!(cx.ty(body.type_of(op.operands[offset.base])), TypeKind::MemRef { .. })
    };
    let is_known = |offset: &Offset| offset.is_exact || is_memref(offset);
    Some(Action::Memory(match role {
        Role::Branch(branch) => return Some(Action::Branch(branch.selector)),
        Role::Construct(construct) => return Some(Action::Construct(construct)),
        Role::Yield => return Some(Action::Yield),
        Role::Return => return Some(Action::Return),
        Role::Unreachable => return Some(Action::Unreachable),
        Role::Assert => return Some(Action::Assert(describe(program, body, op))),
        Role::Call { callee, .. } => {
            let defined = program.symbols.resolve(cx, table, callee);
            return Some(match defined.filter(|&callee| program.body_of(callee).is_some()) {
                Some(callee) => Action::Call(callee),
                None => Action::Effect {
                    name: cx.show_attr(callee).into(),
                    is_guess: limits_effects(cx, op)
                        || defined.is_none_or(|it| limits_effects(cx, program.op_of(it))),
                },
            });
        }
        Role::Volatile => {
            return Some(Action::Effect { name: describe(program, body, op), is_guess: true });
        }
        Role::GlobalAddress(name) => {
            MemoryAction::Global(program.symbols.resolve(cx, table, name)?)
        }
        Role::Address(offset) if offset.is_exact => MemoryAction::Address(offset),
        Role::Allocate { on_stack, initial, .. } => {
            let stride = op.attr(cx, "elem_type").and_then(|attr| match *cx.attr(attr) {
                AttrKind::Type(ty) => Layout::of(cx, target, ty)
                    .or_else(|| Layout::of(cx, &program.common_layout, ty)),
                _ => None,
            });
            MemoryAction::Allocate { on_stack, stride: stride.map(|it| it.stride()), initial }
        }
        Role::Lifetime { address } => MemoryAction::Forget(address),
        Role::Free { address } => MemoryAction::Free(address),
        Role::Load(access) if is_known(&access.offset) => MemoryAction::Load(access.offset),
        Role::Store { value, access } if is_known(&access.offset) => {
            MemoryAction::Store(value, access.offset)
        }
        Role::Address(_) | Role::Load(_) | Role::Store { .. } => return Some(Action::Unsupported),
        _ => return None,
    }))
}

fn by_facts(program: &Program, body: &Body, op: &Op) -> Action {
    let cx = program.cx();
    let (facts, name) = (cx.facts(op.name), describe(program, body, op));
    let takes_address = op.operands.iter().any(|&value| is_pointer(cx, body.type_of(value)));
    if !facts.traits.contains(Traits::KNOWN) {
        Action::Effect { name, is_guess: true }
    } else if op.has_regions() || facts.traits.contains(Traits::TERMINATOR) {
        Action::Unsupported
    } else if facts.effects.is_empty() && !takes_address {
        let identity = Seed(0).with_text(&name);
        Action::Function(name, identity)
    } else if facts.effects == Effects::OTHER && op.results().len() == 0 && !takes_address {
        Action::Output(name)
    } else if facts.effects == Effects::all() {
        Action::Effect { name, is_guess: true }
    } else {
        Action::Unsupported
    }
}

/// All that tells an op from another but its operands, in a form that two modules share.
fn describe(program: &Program, body: &Body, op: &Op) -> Arc<str> {
    let mut text = program.cx().name(op.name).to_owned();
    for dictionary in [op.properties, op.attributes] {
        if dictionary != Attr::EMPTY {
            text += &program.identities.attr(dictionary);
        }
    }
    for result in op.results() {
        text = text + ":" + &program.identities.ty(body.type_of(result));
    }
    text.into()
}

/// Whether the values of a type are [`Pointer`](super::Pointer)s.
pub(super) fn is_pointer(cx: &Context, ty: Type) -> bool {
    const POINTERS: [&str; 5] = ["!llvm.ptr", "!spirv.ptr", "!fir.ref", "!fir.ptr", "!fir.heap"];
    match cx.ty(ty) {
        TypeKind::MemRef { .. } => true,
        TypeKind::Dialect(text) => POINTERS.iter().any(|start| text.starts_with(start)),
        _ => false,
    }
}
