//! The one question that is asked before an op is dropped, shared, moved or forwarded.
//!
//! The answer starts from the op's facts. Its attributes and the environment of its function can
//! only take from it, and an attribute that is not understood takes everything.

use super::{Signature, attributes, floats, meaning};
use crate::ir::{DYNAMIC, Effects, Traits, Type, TypeKind};

bitflags::bitflags! {
    /// What the optimizer may do with an op, if its effects allow that too.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    let is_total = match is_on_tensors(op) {
        true => op.operands.iter().chain(op.results).all(|&ty| has_static_shape(op, ty)),
        false => has(Traits::SPECULATABLE) && facts.effects.is_empty(),
    };
    if !is_total {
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

/// The effects of an op on operands of these types, without those of its regions.
pub(crate) fn effects(op: &Signature) -> Effects {
    if is_on_tensors(op) { Effects::empty() } else { op.cx.facts(op.name).effects }
}

/// Whether an op has effects only on memrefs, and is given none.
fn is_on_tensors(op: &Signature) -> bool {
    let facts = op.cx.facts(op.name);
    let is_value = |&ty: &Type| match op.cx.ty(ty) {
        TypeKind::Tensor { encoding, .. } => encoding.is_none(),
        kind => !matches!(kind, TypeKind::MemRef { .. } | TypeKind::Dialect(_)),
    };
    facts.traits.contains(Traits::PURE_ON_TENSORS)
        && !facts.effects.is_empty()
        && !op.results.is_empty()
        && op.operands.iter().all(is_value)
}

fn has_static_shape(op: &Signature, ty: Type) -> bool {
    match op.cx.ty(ty) {
        TypeKind::Tensor { shape, .. } => shape.as_ref().is_some_and(|it| !it.contains(&DYNAMIC)),
        _ => true,
    }
}
