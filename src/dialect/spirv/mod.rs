//! The roles of the ops of `spirv`.

mod cells;
mod composites;
mod variables;

pub use variables::access_whole_variables;

use super::editor::{Definition, Editor, Simplified};
use super::roles::{self, Access, Branch, Construct, Offset, Role, Selector};
use super::scalar::Family;
use super::{Meaning, Signature, Target};
use crate::ir::AttrKind;

pub(super) struct Spirv;

impl Meaning for Spirv {
    fn has_rules(&self, name: &str, _: &Signature) -> bool {
        composites::has_rules(name)
    }

    fn simplify<'c>(&self, op: &Definition<'c>, editor: &mut dyn Editor<'c>) -> Option<Simplified> {
        composites::simplify(op, editor).map(Simplified::from)
    }

    /// Composites of numbers. A pointer would need a capability.
    fn may_carry(&self, text: &str, target: &Target, _: bool) -> bool {
        cells::count(text).is_some() && !text.contains("ptr") && target.computes_on_text(text)
    }

    fn role(&self, name: &str, op: &Signature) -> Role {
        let branch = |selector| {
            Role::Branch(Branch { selector, jump: "spirv.Branch", family: Family::Spirv })
        };
        let once = |empty_entry| Role::Construct(Construct::Once { rigid: true, empty_entry });
        match name {
            "spirv.Branch" => branch(Selector::Always),
            "spirv.BranchConditional" => branch(Selector::Condition),
            "spirv.Switch" => branch(roles::switch(op, "literals")),
            "spirv.mlir.selection" => once(false),
            "spirv.mlir.loop" => once(true),
            "spirv.mlir.merge" => Role::Yield,
            "spirv.Return" | "spirv.ReturnValue" => Role::Return,
            "spirv.Unreachable" => Role::Unreachable,
            // The callee may hold a barrier.
            "spirv.FunctionCall" => op
                .attr("callee")
                .map_or(Role::None, |callee| Role::Call { callee, convergent: true }),
            "spirv.Variable" => {
                let initial = (!op.operands.is_empty()).then_some(0);
                Role::Allocate { on_stack: true, initial, filler: Some("spirv.Undef") }
            }
            "spirv.mlir.addressof" => op.attr("variable").map_or(Role::None, Role::GlobalAddress),
            "spirv.AccessChain" => {
                Role::Address(cells::access_chain(op).unwrap_or(Offset::within(0)))
            }
            "spirv.Load" => access(op).map_or(Role::Volatile, Role::Load),
            "spirv.Store" => {
                access(op).map_or(Role::Volatile, |access| Role::Store { value: 1, access })
            }
            _ => Role::None,
        }
    }
}

/// Whether the type `text` is an image or a sampler, which is used only in the block that gives it.
pub(super) fn is_handle(text: &str) -> bool {
    ["!spirv.image", "!spirv.sampled_image", "!spirv.sampler"].iter().any(|it| text.starts_with(it))
}

/// The access through operand 0, unless something but this invocation's own code may take part.
fn access(op: &Signature) -> Option<Access> {
    let is_plain = |attr| match op.cx.attr(attr) {
        AttrKind::Other { text, .. } => {
            ["<None>", "<Aligned>"].iter().any(|end| text.ends_with(end))
        }
        _ => false,
    };
    op.attr("memory_access").is_none_or(is_plain).then_some(())?;
    let (pointee, storage) = cells::pointer(op.cx, *op.operands.first()?)?;
    let is_own = matches!(storage, "Function" | "Private" | "PushConstant");
    // Another stage may see an output at any time, and a ray's data changes behind its pointer.
    let is_shared = matches!(
        storage,
        "Input" | "Workgroup" | "Uniform" | "StorageBuffer" | "UniformConstant" | "CrossWorkgroup"
    );
    (is_own || is_shared && !op.target.has_volatile_memory)
        .then(|| Access { offset: Offset::at(0), size: cells::count(pointee) })
}
