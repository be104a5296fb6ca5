//! The roles of the ops of FIR and HLFIR.

use super::roles::{self, Branch, Construct, Role, Selector, Trips};
use super::scalar::Family;
use super::{Meaning, Signature};

pub(super) struct Fir;

impl Meaning for Fir {
    fn role(&self, name: &str, op: &Signature) -> Role {
        let family = Family::Arith;
        match name {
            "fir.if" => {
                Role::Construct(Construct::Choice { selector: Selector::Condition, family })
            }
            "fir.do_loop" => counted(
                op,
                if op.attr("finalValue").is_some() { Trips::Unknown } else { Trips::Through },
            ),
            "fir.iterate_while" => counted(op, Trips::Unknown),
            "fir.result" => Role::Yield,
            "fir.unreachable" => Role::Unreachable,
            "fir.select" | "fir.select_case" | "fir.select_rank" | "fir.select_type" => {
                Role::Branch(Branch { selector: Selector::Unknown, jump: "cf.br", family })
            }
            "fir.call" => roles::call(op, "callee"),
            _ => Role::None,
        }
    }
}

fn counted(op: &Signature, trips: Trips) -> Role {
    let fixed = usize::from(op.attr("finalValue").is_some())
        + usize::from(op.cx.name(op.name) == "fir.iterate_while");
    op.results.len().checked_sub(fixed).map_or(Role::None, |carried| {
        let may_carry_more = op.attr("unordered").is_none();
        Role::Construct(Construct::Counted { carried, trips, may_carry_more })
    })
}
