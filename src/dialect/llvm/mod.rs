//! The roles of the ops of `llvm`.

mod copies;
pub mod layout;
pub mod pointees;

use self::layout::Layout;
use super::roles::{self, Access, Branch, Offset, Role, Selector};
use super::scalar::Family;
use super::{Definition, Editor, Footprint, Meaning, Permissions, Signature, Target};
use crate::ir::AttrKind;

/// Marks the place of an operand among a `getelementptr`'s constant indices.
pub const DYNAMIC_INDEX: i64 = i32::MIN as i64;

pub(super) struct Llvm;

impl Meaning for Llvm {
    fn role(&self, name: &str, op: &Signature) -> Role {
        let family = Family::Llvm;
        let branch = |selector| Role::Branch(Branch { selector, jump: "llvm.br", family });
        let access = |base, ty: Option<&_>| Access {
            offset: Offset::at(base),
            size: ty.and_then(|&ty| op.target.size_of(op.cx, ty)),
        };
        match name {
            "llvm.br" => branch(Selector::Always),
            "llvm.cond_br" => branch(Selector::Condition),
            "llvm.switch" => branch(roles::switch(op, "case_values")),
            "llvm.blocktag" => Role::Label,
            "llvm.return" => Role::Return,
            "llvm.unreachable" => Role::Unreachable,
            "llvm.call" if is_plain_call(op) => roles::call(op, "callee"),
            "llvm.call" => Role::Convergent,
            "llvm.mlir.addressof" => op.attr("global_name").map_or(Role::None, Role::GlobalAddress),
            "llvm.getelementptr" => Role::Address(element(op).unwrap_or(Offset::within(0))),
            "llvm.alloca" if is_private_slot(op) => {
                Role::Allocate { on_stack: true, initial: None, filler: Some("llvm.mlir.zero") }
            }
            "llvm.alloca" => Role::Convergent,
            "llvm.intr.lifetime.start" | "llvm.intr.lifetime.end" => Role::Lifetime { address: 0 },
            "llvm.load" | "llvm.store" if !is_plain_access(op) => Role::Volatile,
            "llvm.load" => Role::Load(access(0, op.results.first())),
            "llvm.store" => Role::Store { value: 0, access: access(1, op.operands.first()) },
            _ => Role::None,
        }
    }

    fn forbids(&self, name: &str, op: &Signature) -> Permissions {
        match name {
            "llvm.call" => roles::forbidden_to_call(op),
            "llvm.intr.threadlocal.address" if op.target.may_change_thread => {
                Permissions::SHARE | Permissions::MERGE
            }
            _ => Permissions::empty(),
        }
    }

    fn has_rules(&self, name: &str, op: &Signature) -> bool {
        copies::is_plain_copy(name, op)
    }

    fn footprint<'c>(&self, op: &Definition<'c>, editor: &dyn Editor<'c>) -> Option<Footprint> {
        copies::footprint(op, editor)
    }

    fn may_carry(&self, text: &str, target: &Target, _: bool) -> bool {
        self.may_select(text, target)
    }

    /// The SPIR-V back end types a pointer by its uses, and a join of two would retype them.
    fn may_select(&self, text: &str, target: &Target) -> bool {
        text.starts_with("!llvm.ptr") && !target.is_spirv
    }
}

/// Whether an `alloca` belongs to one thread, as those of the generic address space and of the GPUs'
/// private one do, and is not the argument area of a call.
fn is_private_slot(op: &Signature) -> bool {
    let is_private = |&ty| matches!(&*op.cx.show_type(ty), "!llvm.ptr" | "!llvm.ptr<5>");
    op.attr("inalloca").is_none() && op.results.iter().all(is_private)
}

fn is_plain_access(op: &Signature) -> bool {
    op.attr("volatile_").is_none() && op.attr("ordering").is_none_or(|at| op.cx.int(at) == Some(0))
}

/// A call with no operand bundle, which need not stay next to its return.
fn is_plain_call(op: &Signature) -> bool {
    let must_tail = op.attr("TailCallKind").is_some_and(
        |kind| matches!(op.cx.attr(kind), AttrKind::Other { text, .. } if text.contains("musttail")),
    );
    !must_tail && op.attr("op_bundle_tags").is_none()
}

/// The offset that a `getelementptr` adds, where the data layout fixes it.
fn element(op: &Signature) -> Option<Offset> {
    let cx = op.cx;
    let (AttrKind::Type(ty), AttrKind::IntArray { values: indices, .. }) =
        (cx.attr(op.attr("elem_type")?), cx.attr(op.attr("rawConstantIndices")?))
    else {
        return None;
    };
    let whole = Layout::array_of(Layout::of(cx, op.target, *ty)?);
    let (mut layout, mut offset, mut operands) = (&whole, Offset::at(0), 1..op.operands.len());
    for &index in indices {
        if index == DYNAMIC_INDEX {
            layout = layout.element()?;
            offset.scaled.push((operands.next()?, layout.stride().try_into().ok()?));
        } else {
            let bytes;
            (bytes, layout) = layout.member(index)?;
            offset.constant = offset.constant.checked_add(bytes)?;
        }
    }
    Some(offset)
}
