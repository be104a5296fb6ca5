//! The roles of the ops of `spirv`.

use super::roles::{self, Branch, Construct, Role, Selector};
use super::scalar::Family;
use super::{Meaning, Signature};

pub(super) struct Spirv;

impl Meaning for Spirv {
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
            _ => Role::None,
        }
    }
}
