//! The roles of the ops of `func`, `cf`, `scf` and `memref`.

use super::roles::{self, Access, Branch, Construct, Offset, Role, Selector, Trips};
use super::scalar::Family;
use super::{Meaning, Permissions, Signature};
use crate::ir::{DYNAMIC, TypeKind};

pub(super) struct Standard;

impl Meaning for Standard {
    fn role(&self, name: &str, op: &Signature) -> Role {
        let family = Family::Arith;
        let branch = |selector| Role::Branch(Branch { selector, jump: "cf.br", family });
        let choice = |selector| Role::Construct(Construct::Choice { selector, family });
        let allocate = |on_stack| Role::Allocate { on_stack, initial: None, filler: None };
        match name {
            "cf.br" => branch(Selector::Always),
            "cf.cond_br" => branch(Selector::Condition),
            "cf.switch" => branch(roles::switch(op, "case_values")),
            "cf.assert" => Role::Assert,
            "func.return" => Role::Return,
            "func.call" => roles::call(op, "callee"),
            "ub.unreachable" => Role::Unreachable,
            "scf.if" => choice(Selector::Condition),
            "scf.index_switch" => choice(roles::switch(op, "cases")),
            "scf.for" => Role::Construct(Construct::Counted {
                carried: op.results.len(),
                trips: Trips::Below { signed: op.attr("unsignedCmp").is_none() },
                may_carry_more: true,
            }),
            "scf.while" => Role::Construct(Construct::While),
            "scf.execute_region" if op.attr("no_inline").is_none() => {
                Role::Construct(Construct::Once { rigid: false, empty_entry: false })
            }
            "scf.yield" | "scf.condition" => Role::Yield,
            "memref.alloca" | "memref.alloc" if !is_private(op) => Role::Convergent,
            "memref.alloca" => allocate(true),
            "memref.alloc" => allocate(false),
            "memref.dealloc" => Role::Free { address: 0 },
            "memref.get_global" => op.attr("name").map_or(Role::None, Role::GlobalAddress),
            "memref.load" => element(op, 0).map_or(Role::None, Role::Load),
            "memref.store" => {
                element(op, 1).map_or(Role::None, |access| Role::Store { value: 0, access })
            }
            "memref.cast"
            | "memref.subview"
            | "memref.view"
            | "memref.reinterpret_cast"
            | "memref.expand_shape"
            | "memref.collapse_shape"
            | "memref.transpose" => Role::Address(Offset::within(0)),
            _ => Role::None,
        }
    }

    fn forbids(&self, name: &str, op: &Signature) -> Permissions {
        match name {
            "func.call" => roles::forbidden_to_call(op),
            _ => Permissions::empty(),
        }
    }
}

/// Whether an allocation is in a memory space that belongs to one thread. In any other, all the
/// threads that run it may get the same object.
fn is_private(op: &Signature) -> bool {
    const PRIVATE: [&str; 2] = ["#gpu.address_space<private>", "#spirv.storage_class<Function>"];
    op.results.iter().all(|&ty| match op.cx.ty(ty) {
        TypeKind::MemRef { space: Some(space), .. } => {
            op.cx.int(*space) == Some(0) || PRIVATE.contains(&&*op.cx.show_attr(*space))
        }
        _ => true,
    })
}

/// The element of the memref in operand `base` at the indices that follow it.
fn element(op: &Signature, base: usize) -> Option<Access> {
    let TypeKind::MemRef { shape: Some(shape), element, layout, .. } =
        op.cx.ty(*op.operands.get(base)?)
    else {
        return None;
    };
    if op.operands.len() != base + 1 + shape.len() {
        return None;
    }
    // All accesses through one memref have one element type, so any size tells them apart.
    let size = op.target.size_of(op.cx, *element).unwrap_or(8).max(1);
    let mut offset = Offset::at(base);
    let mut stride = i64::try_from(size).ok().filter(|_| layout.is_none());
    for (at, &extent) in shape.iter().enumerate().rev() {
        let Some(step) = stride else {
            return Some(Access { offset: Offset::within(base), size: None });
        };
        offset.scaled.push((base + 1 + at, step));
        stride = step.checked_mul(extent).filter(|_| extent != DYNAMIC);
    }
    Some(Access { offset, size: Some(size) })
}
