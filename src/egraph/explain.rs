//! Reads off a traced graph which rules changed each op of the input.

use std::collections::VecDeque;

use ahash::AHashMap;

use super::RegionGraph;
use super::skeleton::{InstrId, Source, State};
use super::terms::{Cause, Id, Kind, OpForm, Step, StepKind};
use crate::ir::{Location, OpName};

/// How many classes the search for one chain may pass.
const MAX_SEARCH: usize = 256;

/// One change to the input.
#[derive(Clone, Debug)]
pub struct Change {
    pub location: Location,
    /// The op there.
    pub op: Option<OpName>,
    /// The rules that led to the change, the last of which made it.
    pub rules: Vec<Cause>,
}

struct Explainer<'e, 'a> {
    graph: &'e RegionGraph<'a>,
    chosen: &'e dyn Fn(Id) -> Option<Id>,
    /// For each id, the steps that lead from it, and where to.
    leaving: AHashMap<Id, Vec<(usize, Id)>>,
}

impl Explainer<'_, '_> {
    /// The rule of a step, after those that had rewritten its result while it was being built.
    fn rules_of(&self, at: usize) -> impl Iterator<Item = Cause> {
        let steps = self.graph.terms.steps();
        let Step { depth, target, cause, .. } = steps[at];
        let nested = steps[..at].iter().rev().take_while(move |step| step.depth > depth);
        std::iter::once(cause).chain(
            nested
                .filter(move |step| step.target == target && step.source != target)
                .map(|step| step.cause),
        )
    }

    /// The rules on a shortest way from one node to another.
    fn chain(&self, from: Id, to: Id) -> Option<Vec<Cause>> {
        let mut came_by = AHashMap::from([(from, None)]);
        let mut open = VecDeque::from([from]);
        while let Some(id) =
            open.pop_front().filter(|_| !came_by.contains_key(&to) && came_by.len() < MAX_SEARCH)
        {
            for &(step, next) in self.leaving.get(&id).into_iter().flatten() {
                came_by.entry(next).or_insert_with(|| {
                    open.push_back(next);
                    Some((step, id))
                });
            }
        }
        let way = std::iter::successors(*came_by.get(&to)?, |&(_, before)| came_by[&before]);
        let steps: Vec<usize> = way.map(|(step, _)| step).collect();
        Some(steps.into_iter().rev().flat_map(|step| self.rules_of(step)).collect())
    }

    /// The rules that took a pure op to the form that stands for it now; none if it is unchanged.
    fn rules_for(&self, instr: InstrId) -> Vec<Cause> {
        let (terms, data) = (&self.graph.terms, &self.graph.skeleton.instrs[instr]);
        let (Some(own), Some(result), 1) = (data.node, data.results().next(), data.results().len())
        else {
            return Vec::new();
        };
        let Some(class) = self.graph.known_class(result).filter(|_| data.state != State::Pinned)
        else {
            return Vec::new();
        };
        if matches!(terms.op_form(data.op), OpForm::Scalar(_))
            && matches!(terms.node(own).kind(), Kind::Constant | Kind::Poison)
        {
            return vec![Cause::Engine("fold")];
        }
        let last = (self.chosen)(class)
            .or_else(|| (class != terms.find(own)).then(|| terms.form_id(class)));
        // An op that is gone has served its users in the forms that rules gave it.
        if last.is_none() {
            let steps = self.leaving.get(&own).into_iter().flatten();
            return steps
                .map(|&(at, _)| terms.steps()[at])
                .filter(|step| step.source == own)
                .map(|step| step.cause)
                .collect();
        }
        let current = |id: Id| terms.node(id).map(|child| terms.resolve(child));
        let changed = last.filter(|&last| current(last) != current(own));
        changed
            .and_then(|last| self.chain(own, last).or_else(|| self.chain(own, terms.find(last))))
            .unwrap_or_default()
    }
}

impl RegionGraph<'_> {
    /// The changes in the order of the source. The graph's setting must ask for a trace; `chosen`
    /// gives the node that extraction chose for a class.
    pub fn changes(&self, chosen: &dyn Fn(Id) -> Option<Id>) -> Vec<Change> {
        let mut explainer = Explainer { graph: self, chosen, leaving: AHashMap::new() };
        for (at, step) in
            self.terms.steps().iter().enumerate().filter(|(_, step)| step.source != step.target)
        {
            explainer.leaving.entry(step.source).or_default().push((at, step.target));
            if step.kind == StepKind::Equal
                && !self.terms.is_constant(step.target)
                && !self.terms.is_leaf(step.target)
            {
                explainer.leaving.entry(step.target).or_default().push((at, step.source));
            }
        }
        let skeleton = &self.skeleton;
        let name = |instr: InstrId| self.terms.op(skeleton.instrs[instr].op).name;
        let mut changes: Vec<Change> = (skeleton.instrs.iter())
            .map(|(instr, data)| Change {
                location: data.location,
                op: Some(name(instr)),
                rules: explainer.rules_for(instr),
            })
            .collect();
        for event in &self.events {
            let mut rules = match event.tested.map(|val| skeleton.vals[val].source) {
                Some(Source::Result(instr)) => explainer.rules_for(instr),
                _ => Vec::new(),
            };
            rules.push(event.rule);
            changes.push(Change { location: event.location, op: event.instr.map(name), rules });
        }
        for change in &mut changes {
            // These only carry out what another rule has found.
            change.rules.retain(|rule| !matches!(rule, Cause::Engine("extraction" | "congruence")));
            change.rules.dedup();
        }
        changes.retain(|change| !change.rules.is_empty());
        changes.sort_by_key(|change| change.location.offset);
        changes.dedup_by(|a, b| a.location == b.location && a.rules == b.rules);
        changes
    }
}
