//! Imports the ops whose regions stay outside the skeleton.
//!
//! The values that such regions capture become operands. If the op has no effects, or a rule names
//! it, its regions are interned up to the names of their values, so that equal ops are one e-node.

use ahash::AHashMap;

use super::Importer;
use crate::dialect::{self, Construct, Permissions, Role};
use crate::egraph::skeleton::{InstrId, Val};
use crate::egraph::terms::{Bodies, OpaqueId, OpaqueOp};
use crate::ir::{AttrKind, Body, Context, Definition, Effects, Op, OpId, Regions, Traits, Value};

/// The most ops that the summary of a region spells out.
const MOST_SUMMARIZED: usize = 200;

impl Importer<'_, '_> {
    /// The op for a counted loop without effects, if a rule names it or it can leave the loop around it.
    pub(super) fn loop_as_term(&mut self, id: OpId, plain: OpaqueId) -> Option<OpaqueId> {
        let (body, op, shape) = (self.body, &self.body[id], self.graph.shape_of(plain).clone());
        let is_counted = matches!(shape.role, Role::Construct(Construct::Counted { .. }));
        let is_outside = |this: &Self, value: Value| {
            let is_before = |val: Val| this.loop_start.is_some_and(|start| val < start);
            this.constant_op(value).is_some() || this.maps.val(value).is_none_or(is_before)
        };
        let is_invariant = self.loop_start.is_some()
            && self.graph.terms.setting.built_in
            && op.operands.iter().all(|&value| is_outside(self, value));
        (is_counted && shape.is_term && (shape.is_watched || is_invariant)).then_some(())?;
        self.effects_of_bodies(op, true).0.is_empty().then_some(())?;

        let step = self.maps.val(*op.operands.get(2)?).and_then(|val| self.graph.known_class(val));
        let step = step.and_then(|class| self.graph.terms.bits(class));
        let always_ends = step.is_some_and(|step| !step.is_zero() && !step.is_negative());
        let term = self.intern_with_bodies(id, always_ends);
        let may_leave = is_invariant
            && self.graph.shape_of(term).may(Permissions::SPECULATE)
            && body.captures(op.inline_regions()).into_iter().all(|value| is_outside(self, value));
        (shape.is_watched || may_leave).then(|| {
            self.imported.has_invariant_loops |= may_leave;
            self.maps.loop_terms.insert(id);
            term
        })
    }

    fn constant_op(&self, value: Value) -> Option<&Op> {
        let is_constant =
            |op: &&Op| self.graph.cx().facts(op.name).traits.contains(Traits::CONSTANT_LIKE);
        self.body.defining_op(value).filter(is_constant)
    }

    /// The effects of the regions of an op, and whether they talk to other threads. With `any`, the
    /// first effect that is found will do.
    fn effects_of_bodies(&mut self, op: &Op, any: bool) -> (Effects, bool) {
        let (cx, body) = (self.graph.cx(), self.body);
        let may_not_end = |op: &Op| {
            cx.facts(op.name).traits & (Traits::LOOP | Traits::FINITE) == Traits::LOOP
                || !op.successors.is_empty()
                || !dialect::are_understood(cx, op.name, [op.properties, op.attributes])
        };
        let other = |holds: bool| if holds { Effects::OTHER } else { Effects::empty() };
        let is_hidden = |op: &Op| matches!(op.regions, Regions::Isolated(_));
        let (mut effects, mut is_convergent) = (other(may_not_end(op)), false);
        effects |= if is_hidden(op) { Effects::all() } else { Effects::empty() };
        for inner in body.walk(op.inline_regions()).map(|id| &body[id]) {
            if any && !effects.is_empty() {
                break;
            }
            let facts = cx.facts(inner.name);
            let mut own = if is_hidden(inner) { Effects::all() } else { facts.effects };
            is_convergent |= facts.traits.contains(Traits::CONVERGENT);
            if facts.traits.intersects(Traits::CALL | Traits::PURE_ON_TENSORS)
                || facts.role.is_some()
            {
                let interned = self.intern_plain(inner);
                let shape = self.graph.shape_of(interned);
                is_convergent |= shape.is_convergent;
                own = if facts.traits.contains(Traits::PURE_ON_TENSORS) {
                    shape.effects
                } else {
                    own
                };
            }
            effects |= own | other(is_convergent || may_not_end(inner));
        }
        (effects, is_convergent)
    }

    /// The op `id` with its regions. If it `always_ends`, it is speculatable if its regions are.
    pub(super) fn intern_with_bodies(&mut self, id: OpId, always_ends: bool) -> OpaqueId {
        let (cx, body, op) = (self.graph.cx(), self.body, &self.body[id]);
        let plain = self.intern_plain(op);
        let shape = self.graph.shape_of(plain).clone();
        let captures = body.captures(op.inline_regions());
        let (effects, are_convergent) = self.effects_of_bodies(op, false);
        let mut bodies = Bodies {
            number: self.imported.owners.len() as u32,
            count: op.inline_regions().len() as u32,
            captures: captures.len() as u32,
            price: 0,
            effects,
            permissions: Permissions::DROP | Permissions::INTERPRET,
            are_speculatable: always_ends,
            are_convergent,
            summary: None,
        };
        let is_pure = effects.is_empty() && shape.is_term;
        if is_pure {
            (bodies.price, bodies.permissions) = self.price_and_permissions(op);
        }
        if is_pure || shape.is_watched && bodies.count > 0 {
            let structure = self.structure(op, &captures);
            bodies.number = *self.structures.entry(structure).or_insert(bodies.number);
        }
        if shape.is_watched && bodies.count > 0 {
            let text = effects.is_empty().then(|| summary(cx, body, op, &captures)).flatten();
            let text = text.unwrap_or_else(|| "(".into()).into();
            bodies.summary = Some(cx.intern_attr(AttrKind::String { text, ty: None }));
        }
        if bodies.number as usize == self.imported.owners.len() {
            self.imported.owners.push(id);
        }
        self.imported.captures.insert(id, (bodies.number, captures));
        let whole = OpaqueOp { bodies: Some(bodies), ..self.graph.terms.op(plain).clone() };
        let whole = self.graph.terms.intern_op(whole);
        self.freeze_if_limited(op, whole)
    }

    /// What the ops in regions without effects cost, and what they allow their owner.
    fn price_and_permissions(&mut self, op: &Op) -> (u32, Permissions) {
        let (cx, body) = (self.graph.cx(), self.body);
        let (mut price, mut allowed) = (0u32, Permissions::all() - Permissions::VARY_OPERANDS);
        for inner in body.walk(op.inline_regions()).map(|id| &body[id]) {
            let interned = self.intern_plain(inner);
            price = price.saturating_add(self.graph.terms.price(interned));
            let traits = cx.facts(inner.name).traits;
            // An op without operands that is tied to its place tells which element this is.
            let is_position = traits.contains(Traits::DISTINCT) && inner.operands.is_empty();
            let own = self.graph.terms.permissions(interned);
            if traits.contains(Traits::TERMINATOR) {
                continue;
            }
            if !own.contains(Permissions::DROP) {
                allowed = Permissions::DROP | Permissions::INTERPRET;
            }
            if !own.contains(Permissions::SPECULATE) && !is_position {
                allowed -= Permissions::SPECULATE;
            }
        }
        (price, allowed)
    }

    /// A list that is the same for two ops just if their regions are, up to the names of values.
    fn structure(&self, op: &Op, captures: &[Value]) -> Vec<u32> {
        let (body, mut words) = (self.body, Vec::new());
        let mut numbers = AHashMap::new();
        let mut name = |value: Value, words: &mut Vec<u32>| {
            let next = numbers.len() as u32;
            words.extend([*numbers.entry(value).or_insert(next), body.type_of(value).0]);
        };
        words.push(captures.len() as u32);
        for &value in captures {
            name(value, &mut words);
            // Regions are optimized with the constants that they capture.
            let constant = body.defining_op(value).filter(|op| op.operands.is_empty());
            words.extend(
                constant.map_or([u32::MAX; 3], |op| [op.name.0, op.properties.0, op.attributes.0]),
            );
        }
        let inner = body.walk(op.inline_regions()).map(|id| &body[id]);
        for (at, op) in std::iter::once(op).chain(inner).enumerate() {
            if at > 0 {
                words.extend([op.name.0, op.properties.0, op.attributes.0]);
                words.extend(
                    [op.operands.len(), op.results().len(), op.successors.len()]
                        .map(|it| it as u32),
                );
                op.operands.iter().copied().chain(op.results()).for_each(|it| name(it, &mut words));
                words.extend(op.successors.iter().map(|block| block.0));
            }
            words.push(match op.regions {
                Regions::Isolated(hidden) => !hidden.0,
                Regions::Inline(ref regions) => regions.len() as u32,
            });
            for &region in op.inline_regions() {
                words.push(body[region].blocks.len() as u32);
                for block in body[region].blocks.iter().map(|&block| &body[block]) {
                    words.extend([block.arguments.len() as u32, block.ops.len() as u32]);
                    block.arguments.iter().for_each(|&value| name(value, &mut words));
                }
            }
        }
        words
    }

    /// Gives an op operands for the values that its regions capture.
    pub(super) fn add_captures(&mut self, instr: InstrId, id: OpId) {
        for value in
            self.imported.captures.get(&id).map(|entry| entry.1.clone()).unwrap_or_default()
        {
            let val = self.val(value);
            self.graph.skeleton.instrs[instr].operands.push(val);
        }
    }
}

/// What the first region of an op yields, as expressions over its arguments.
fn summary(cx: &Context, body: &Body, op: &Op, captures: &[Value]) -> Option<String> {
    let &[block] = &body[*op.inline_regions().first()?].blocks[..] else { return None };
    let mut speller =
        Speller { cx, body, arguments: &body[block].arguments, captures, fuel: MOST_SUMMARIZED };
    speller.list(&body[*body[block].ops.last()?].operands)
}

struct Speller<'a> {
    cx: &'a Context,
    body: &'a Body,
    arguments: &'a [Value],
    captures: &'a [Value],
    fuel: usize,
}

impl Speller<'_> {
    fn list(&mut self, values: &[Value]) -> Option<String> {
        let parts: Option<Vec<String>> =
            values.iter().map(|&value| self.expression(value)).collect();
        Some(parts?.join(", "))
    }

    fn expression(&mut self, value: Value) -> Option<String> {
        let (cx, position) = (self.cx, |list: &[Value]| list.iter().position(|&it| it == value));
        self.fuel = self.fuel.checked_sub(1)?;
        let op = match self.body.definition(value) {
            Definition::Result(op) => Some(&self.body[op]),
            Definition::Argument(_) => None,
        };
        let untyped = |attr| cx.show_attr(attr).split(" : ").next().unwrap_or_default().to_owned();
        let is_constant = |op: &&Op| cx.facts(op.name).traits.contains(Traits::CONSTANT_LIKE);
        if let Some(literal) = op.filter(is_constant).and_then(|op| op.attr(cx, "value")) {
            return Some(untyped(literal));
        }
        if let Some(at) = position(self.arguments) {
            return Some(format!("%{at}"));
        }
        if let Some(at) = position(self.captures) {
            return Some(format!("%outer{at}"));
        }
        let op = op.filter(|op| !op.has_regions())?;
        let entries = cx.entries(op.properties).iter().chain(cx.entries(op.attributes));
        let attributes: Vec<String> = entries
            .map(|(name, value)| format!("{name} = {}", untyped(*value)))
            .filter(|entry| !entry.ends_with("<none>"))
            .collect();
        let mut text = cx.name(op.name).to_owned();
        if !attributes.is_empty() {
            text += &format!("{{{}}}", attributes.join(", "));
        }
        if op.results().len() > 1 {
            text += &format!("#{}", op.results().position(|result| result == value)?);
        }
        Some(format!("{text}({})", self.list(&op.operands)?))
    }
}
