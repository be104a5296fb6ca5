//! Limits on operands that go beyond their types: a step that may not be the constant 0, an affine
//! symbol, an image that is used in the block that loads it.
//!
//! Any rule can break one, and so can inlining, so no rule asks. The result is checked instead. An
//! operand that has newly come to break a limit is *frozen* in the input: the ops that compute it stay
//! as they are, and the body is optimized again. A check may be stricter than the real limit, since
//! what the input already did never counts.

mod affine;
mod definitions;
mod exceptions;

use ahash::{AHashMap, AHashSet};
use fixedbitset::FixedBitSet;

use super::symbols::ask;
use super::{Target, floats};
use crate::ir::{Body, Context, Definition, Entity, Op, OpName, Traits, Value};

/// An operand that may break a limit. It is the same in a body and in what is made of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Breach {
    /// Where the op that has it starts in the source.
    offset: u32,
    op: OpName,
    operand: usize,
    /// The limit, as a reason for leaving code as it is.
    pub reason: &'static str,
}

impl Breach {
    fn new(op: &Op, operand: usize, reason: &'static str) -> Self {
        Self { offset: op.location.offset, op: op.name, operand, reason }
    }
}

/// Whether any code of a module can break a limit.
#[inline]
pub(crate) fn may_apply(cx: &Context, target: &Target) -> bool {
    cx.may_have(Traits::LIMITED_OPERANDS) || target.floats.reported.is_some()
}

fn is_limited(cx: &Context, op: &Op) -> bool {
    cx.facts(op.name).traits.contains(Traits::LIMITED_OPERANDS)
}

fn breaches(cx: &Context, target: &Target, body: &Body) -> Vec<Breach> {
    let mut found = Vec::new();
    if cx.may_have(Traits::LIMITED_OPERANDS) && definitions::check(cx, body, &mut found) {
        affine::check(cx, body, &mut found);
    }
    if target.floats.reported.is_some() {
        exceptions::check(cx, target, body, &mut found);
    }
    found
}

/// The limits that `new` breaks, and none of the bodies that it was made of.
pub(crate) fn new_breaches<'a>(
    cx: &Context,
    target: &Target,
    new: &Body,
    old: impl IntoIterator<Item = &'a Body>,
) -> Vec<Breach> {
    let mut found = breaches(cx, target, new);
    if !found.is_empty() {
        let before: AHashSet<Breach> =
            old.into_iter().flat_map(|body| breaches(cx, target, body)).collect();
        found.retain(|breach| !before.contains(breach));
    }
    found
}

/// Why no part of a body may be changed, if that is so.
///
/// Later stages take float arithmetic to be free of effects. Where the program reads or sets the float
/// environment, they leave it in order only while its operands go through memory as they did.
pub(crate) fn hindrance(cx: &Context, target: &Target, body: &Body) -> Option<&'static str> {
    let computes = |op| ask(cx, target, body, &body[op], floats::arithmetic).is_some();
    (target.floats.is_accessed && body.walk(&body.roots).any(computes))
        .then_some("it computes on floats, and the program reads or sets the float environment")
}

/// The values of a body whose definitions must stay as they are.
#[derive(Clone, Debug, Default)]
pub(crate) struct Frozen(FixedBitSet);

impl Frozen {
    /// The values that are frozen from the start: those that a body captures which must still have
    /// its shape after a later stage has folded it.
    pub fn of(cx: &Context, body: &Body) -> Self {
        let mut frozen = Self::default();
        if cx.may_have(Traits::LIMITED_OPERANDS) {
            let ops = body.walk(&body.roots).map(|op| &body[op]);
            for op in ops.filter(|op| op.has_regions() && definitions::is_folded_later(cx, op)) {
                frozen.add(cx, body, body.captures(op.inline_regions()));
            }
        }
        frozen
    }

    #[inline]
    pub fn contains(&self, value: Value) -> bool {
        self.0.contains(value.index())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Freezes the operands of `body` that have come to be `breaches`. Returns whether any is new.
    pub fn add_breaches(&mut self, cx: &Context, body: &Body, breaches: &[Breach]) -> bool {
        let mut by_offset: AHashMap<u32, Vec<&Breach>> = AHashMap::new();
        breaches.iter().for_each(|it| by_offset.entry(it.offset).or_default().push(it));
        let before = self.0.count_ones(..);
        for op in body.walk(&body.roots).map(|op| &body[op]) {
            for breach in by_offset.get(&op.location.offset).into_iter().flatten() {
                // A rule may have given the op another form.
                let own = op.operands.get(breach.operand..=breach.operand);
                let operands = own.filter(|_| op.name == breach.op).unwrap_or(&op.operands);
                self.add(cx, body, operands.to_vec());
                operands.iter().for_each(|value| self.0.grow_and_insert(value.index()));
            }
        }
        self.0.count_ones(..) > before
    }

    /// Freezes values with what they are computed from, up to constants and ops with effects.
    fn add(&mut self, cx: &Context, body: &Body, mut open: Vec<Value>) {
        while let Some(value) = open.pop() {
            let op = match body.definition(value) {
                _ if self.contains(value) => continue,
                Definition::Result(op) => Some(&body[op]),
                Definition::Argument(_) => None,
            };
            if op.is_some_and(|op| is_constant(cx, op)) {
                continue;
            }
            self.0.grow_and_insert(value.index());
            if let Some(op) = op.filter(|op| cx.facts(op.name).effects.is_empty()) {
                open.extend(op.operands.iter().copied().chain(body.captures(op.inline_regions())));
            }
        }
    }
}

fn is_constant(cx: &Context, op: &Op) -> bool {
    cx.facts(op.name).traits.contains(Traits::CONSTANT_LIKE)
}
