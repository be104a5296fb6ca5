//! The one question that is asked before an op is dropped, shared, moved or forwarded.
//!
//! The answer starts from the op's facts. Its attributes and the environment of its function can
//! only take from it, and an attribute that is not understood takes everything.

use super::{Signature, attributes, floats, meaning};
use crate::ir::Traits;

bitflags::bitflags! {
    /// What the optimizer may do with an op, if its effects allow that too.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Permissions: u8 {
        /// It may go if nothing uses its results.
        const DROP = 1 << 0;
        /// An equal value from before it may take the place of its result.
        const SHARE = 1 << 1;
        /// Its result may take the place of a later load.
        const FORWARD = 1 << 2;
        /// It may run where the input did not run it.
        const SPECULATE = 1 << 3;
        /// Two copies on different paths may become one.
        const MERGE = 1 << 4;
        /// Such copies may differ in their operands, which then become block arguments.
        const VARY_OPERANDS = 1 << 5;
        /// It has the role and the scalar meaning of its name, so rules may look through it.
        const INTERPRET = 1 << 6;
    }
}

/// What the optimizer may do with an op.
pub fn permissions(op: &Signature) -> Permissions {
    use Permissions as P;
    let (facts, name) = (op.cx.facts(op.name), op.cx.name(op.name));
    let has = |traits| facts.traits.intersects(traits);
    let mut allowed = attributes::permissions(op).unwrap_or(P::empty());
    if !has(Traits::KNOWN) {
        return P::empty();
    }
    if has(Traits::SYMBOL | Traits::TERMINATOR | Traits::CONVERGENT) {
        allowed &= P::INTERPRET;
    }
    if has(Traits::DISTINCT) {
        allowed -= P::SHARE | P::SPECULATE | P::MERGE;
    }
    if !has(Traits::SPECULATABLE) || !facts.effects.is_empty() {
        allowed -= P::SPECULATE;
    }
    let environment = op.target.floats;
    if environment != Default::default()
        && let Some(flags) = floats::arithmetic(op)
    {
        if !environment.has_known_values() {
            allowed -= P::INTERPRET;
        }
        if !environment.may_speculate(flags) {
            allowed -= P::SPECULATE;
        }
    }
    allowed - meaning(name).forbids(name, op)
}
