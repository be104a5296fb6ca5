//! Shows by equality saturation that one function refines another.
//!
//! The two must have the same blocks, and the same ops with effects or regions in the same order. Those
//! are paired, and each pair's results are one input of an e-graph that holds the other ops of both.
//! The rules must then lead from each operand of the first to that of the second.

use std::sync::Arc;

use ahash::{AHashMap, AHashSet};

use super::runs::Pair;
use crate::cost::Size;
use crate::dialect::scalar::Flags;
use crate::dialect::{self, Permissions};
use crate::egraph::matcher::Linked;
use crate::egraph::terms::{Cause, Id, OpForm, OpaqueId, OpaqueOp, Setting, Terms};
use crate::egraph::{Effort, Explanation, FreeTerms, Limits};
use crate::ir::{Attr, Body, Definition, Op, OpId, RegionId, Regions, Type, Value};
use crate::verify::run::Program;

const DROP_FLAGS: Cause = Cause::Engine("drop-flags");

/// Rules, ready for the first module.
pub(super) struct Saturation<'a> {
    pub programs: [&'a Program<'a>; 2],
    pub rules: Arc<Linked>,
    pub limits: Limits,
}

/// What the rules must show: the second term refines one of the first.
struct Goal {
    sources: Vec<Id>,
    target: Id,
}

struct Pairing<'a, 'g> {
    programs: [&'a Program<'a>; 2],
    bodies: [&'a Body; 2],
    graph: FreeTerms<'g>,
    terms: [AHashMap<Value, Id>; 2],
    /// The operands of paired ops.
    operands: Vec<[Id; 2]>,
    /// The ops of the second that may trap, and are not known to be needed by the next paired op.
    traps: Vec<Goal>,
    /// The ops of the second that some paired op needs.
    needed: AHashSet<OpId>,
}

impl Saturation<'_> {
    /// The chain for each operand in which the two differ, if the rules show that the second refines
    /// the first. One that is too long to find is left out.
    pub fn prove(&self, pair: Pair) -> Option<Vec<Explanation>> {
        let [first, second] = self.programs;
        let (cx, rewriter, rules) = (first.cx(), self.rules.rewriter(), self.rules.rules());
        let mut target = first.target_of(pair[0]).clone();
        target.floats = first.float_environment(pair[0]);
        (target.floats == second.float_environment(pair[1])).then_some(())?;
        let (built_in, index_bits) = (rules.iter().any(|rule| rule.built_in), target.index_bits);
        let (rewriter, effort) = (&rewriter, Effort::Default);
        let setting =
            Setting { cx, rewriter, cost: &Size, effort, built_in, index_bits, trace: true };
        let mut pairing = Pairing {
            programs: self.programs,
            bodies: [first.body_of(pair[0])?.1, second.body_of(pair[1])?.1],
            graph: FreeTerms::new(setting, true),
            terms: Default::default(),
            operands: Vec::new(),
            traps: Vec::new(),
            needed: AHashSet::new(),
        };
        pairing.graph.terms.target = &target;
        pairing.pair_bodies()?;

        let Pairing { mut graph, mut operands, traps, .. } = pairing;
        let mut seen = AHashSet::new();
        operands.retain(|&[a, b]| a != b && seen.insert([a, b]));
        let leads_to =
            |terms: &Terms, from: Id, to: Id| terms.reachable(from).contains(&terms.find(to));
        let is_shown = |terms: &Terms| {
            operands.iter().all(|&[a, b]| leads_to(terms, a, b))
                && traps
                    .iter()
                    .all(|goal| goal.sources.iter().any(|&it| leads_to(terms, it, goal.target)))
        };
        graph.saturate(self.limits, &is_shown);
        (is_shown(&graph.terms) && graph.terms.contradiction().is_none()).then_some(())?;
        Some(operands.iter().filter_map(|&[a, b]| graph.explain(rules, a, b)).collect())
    }
}

impl Pairing<'_, '_> {
    /// A type of either module, as one of the first's context.
    fn ty(&self, side: usize, ty: Type) -> Option<Type> {
        self.programs[0].cx().parse_type(&self.programs[side].identities.ty(ty)).ok()
    }

    fn attr(&self, side: usize, attr: Attr) -> Option<Attr> {
        self.programs[0].cx().parse_attr(&self.programs[side].identities.attr(attr)).ok()
    }

    fn intern(&mut self, side: usize, op: &Op) -> Option<OpaqueId> {
        let ty = |value| self.ty(side, self.bodies[side].type_of(value));
        let op = OpaqueOp {
            name: self.programs[0].cx().intern_name(self.programs[side].cx().name(op.name)),
            properties: self.attr(side, op.properties)?,
            attributes: self.attr(side, op.attributes)?,
            operands: op.operands.iter().copied().map(ty).collect::<Option<_>>()?,
            results: op.results().map(ty).collect::<Option<_>>()?,
            bodies: None,
        };
        Some(self.graph.terms.intern_op(op))
    }

    /// Makes two values one input.
    fn pair_values(&mut self, values: [Value; 2]) -> Option<()> {
        let [ty, other] = [0, 1].map(|side| self.ty(side, self.bodies[side].type_of(values[side])));
        (ty == other).then_some(())?;
        let name = self.programs[0].module.value_name(self.bodies[0], values[0]);
        let name = name.map_or_else(|| format!("%{}", values[0].0), |name| name.to_string());
        let input = self.graph.input(&name, ty?);
        self.terms.iter_mut().zip(values).for_each(|(terms, value)| _ = terms.insert(value, input));
        Some(())
    }

    fn pair_bodies(&mut self) -> Option<()> {
        let bodies = self.bodies;
        let mut open: Vec<[RegionId; 2]> = zip(&bodies[0].roots, &bodies[1].roots)?.collect();
        // A region is paired after the one around it, whose values it may use.
        while let Some(regions) = open.pop() {
            let blocks: Vec<_> =
                zip(&bodies[0][regions[0]].blocks, &bodies[1][regions[1]].blocks)?.collect();
            let twins: AHashSet<_> = blocks.iter().copied().collect();
            for [a, b] in blocks.iter().map(|pair| [0, 1].map(|side| &bodies[side][pair[side]])) {
                zip(&a.arguments, &b.arguments)?.try_for_each(|values| self.pair_values(values))?;
            }
            for pair in blocks {
                let mut ops = [0, 1].map(|side| bodies[side][pair[side]].ops.iter().copied());
                let mut computed = Vec::new();
                loop {
                    let first = self.add_terms(0, &mut ops[0], &mut |_, id| computed.push(id))?;
                    let mut guarded = Vec::new();
                    let second = self.add_terms(1, &mut ops[1], &mut |op, id| {
                        guarded.extend(op.zip(Some(id)))
                    })?;
                    let paired = first.zip(second).map(|(a, b)| [&bodies[0][a], &bodies[1][b]]);
                    if let Some([a, b]) = paired {
                        self.pair_ops([a, b])?;
                        zip(&a.successors, &b.successors)?
                            .all(|it| twins.contains(&it))
                            .then_some(())?;
                        open.extend(zip(a.inline_regions(), b.inline_regions())?);
                    }
                    let unneeded = guarded.into_iter().filter(|(op, _)| !self.needed.contains(op));
                    let goals: Vec<_> = unneeded
                        .map(|(_, target)| Goal { sources: computed.clone(), target })
                        .collect();
                    self.traps.extend(goals);
                    if paired.is_none() {
                        (first.is_none() && second.is_none()).then_some(())?;
                        break;
                    }
                }
            }
        }
        Some(())
    }

    /// Adds the ops of one side up to the next that must be paired, and returns that. Tells `added` of
    /// each result, with its op if that may trap.
    fn add_terms(
        &mut self,
        side: usize,
        ops: &mut dyn Iterator<Item = OpId>,
        added: &mut dyn FnMut(Option<OpId>, Id),
    ) -> Option<Option<OpId>> {
        for id in ops {
            let op = &self.bodies[side][id];
            let known = self.intern(side, op)?;
            if op.has_regions() || !self.is_term(known) {
                return Some(Some(id));
            }
            let operands: Vec<Id> = op
                .operands
                .iter()
                .map(|value| self.terms[side].get(value).copied())
                .collect::<Option<_>>()?;
            let mut results = self.graph.apply(known, &operands);
            // A node has no integer flags, so an op with some is a node of its own that it refines.
            if matches!(self.graph.terms.op_form(known), OpForm::Scalar(it) if !Flags::FAST.contains(it.flags))
            {
                let node = self.graph.terms.opaque_node(known, &operands);
                let flagged = self.graph.add_results(known, node);
                self.graph.terms.refine(flagged[0], results[0], DROP_FLAGS);
                results = flagged;
            }
            let may_trap = !self.graph.terms.permissions(known).contains(Permissions::SPECULATE);
            for (value, result) in op.results().zip(results) {
                self.terms[side].insert(value, result);
                added(may_trap.then_some(id), result);
            }
        }
        Some(None)
    }

    fn is_term(&self, op: OpaqueId) -> bool {
        let terms = &self.graph.terms;
        let signature = terms.op(op).signature(terms.setting.cx, terms.target);
        terms.is_pure(op)
            && (terms.target.floats == Default::default()
                || dialect::float_arithmetic(&signature).is_none())
    }

    fn pair_ops(&mut self, ops: [&Op; 2]) -> Option<()> {
        let is_hidden = |op: &&Op| matches!(op.regions, Regions::Isolated(_));
        (self.intern(0, ops[0])? == self.intern(1, ops[1])? && !ops.iter().any(is_hidden))
            .then_some(())?;
        for values in zip(&ops[0].operands, &ops[1].operands)? {
            let [a, b] = [0, 1].map(|side| self.terms[side].get(&values[side]).copied());
            self.operands.push([a?, b?]);
        }
        let (body, mut open) = (self.bodies[1], ops[1].operands.to_vec());
        while let Some(value) = open.pop() {
            if let Definition::Result(op) = body.definition(value)
                && self.needed.insert(op)
            {
                open.extend(&body[op].operands);
            }
        }
        ops[0].results().zip(ops[1].results()).try_for_each(|(a, b)| self.pair_values([a, b]))
    }
}

/// The pairs of two lists, if they have one length.
fn zip<'a, T: Copy>(a: &'a [T], b: &'a [T]) -> Option<impl Iterator<Item = [T; 2]> + 'a> {
    (a.len() == b.len()).then(|| a.iter().zip(b).map(|(&a, &b)| [a, b]))
}
