//! Says what became of one rule in a graph: how far it matched, or why its result was passed over.

use ahash::{AHashMap, AHashSet};

use super::choice::{Candidates, Choice};
use super::matcher::Probe;
use super::skeleton::Val;
use super::terms::{Cause, Id, Kind, Terms, Visit};
use super::{Effort, RegionGraph, Stop};
use crate::ir::Location;

/// How many applications of the rule in one graph are priced.
const MOST_PRICED: usize = 8;

/// What became of a rule at one place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Of the op at which it matched, or of one that this op was derived from.
    pub location: Option<Location>,
    /// How many of its tests passed; [`Finding::FIRED`] or [`Finding::USED`] if it was applied.
    pub progress: usize,
    /// What happened, as it follows the name of the rule in a sentence.
    pub text: String,
}

impl Finding {
    /// The rule was applied, and its result passed over.
    pub const FIRED: usize = usize::MAX - 1;
    /// The output has the rule's result.
    pub const USED: usize = usize::MAX;
}

/// What became of the rule of `probe`. The graph records proofs, and `choice` is its extraction.
pub fn why_not(graph: &RegionGraph, choice: &Choice, probe: &Probe) -> Vec<Finding> {
    let (terms, cause) = (&graph.terms, Cause::Rule(probe.rule));
    let locations = locations(graph);
    let locate = |id: Id| locations.get(&terms.find(id)).copied();
    let is_used = || "fired, and its result is used".to_owned();
    let on_effects = graph.events.iter().filter(|event| event.rule == cause);
    let mut findings: Vec<Finding> = on_effects
        .map(|event| Finding {
            location: Some(event.location),
            progress: Finding::USED,
            text: is_used(),
        })
        .collect();

    let chosen: AHashSet<Id> = choice.node_ids().chain(graph.adopted.iter().copied()).collect();
    let steps = terms.steps().iter().enumerate().filter(|(_, step)| step.cause == cause);
    let mut priced = 0;
    for (number, step) in steps {
        let location = locate(step.source);
        let sides =
            terms.sides(number).and_then(|sides| Some((sides.0.first()?, sides.1.first()?)));
        let (progress, text) = match sides {
            Some((matched, built)) if !holds(terms, &chosen, matched, built) => {
                priced += 1;
                if priced > MOST_PRICED {
                    continue;
                }
                (
                    Finding::FIRED,
                    format!("fired, but {}", passed_over(graph, &chosen, step.source, built)),
                )
            }
            _ => (Finding::USED, is_used()),
        };
        findings.push(Finding { location, progress, text });
    }
    if findings.is_empty()
        && let Some(attempt) = probe.best_attempt(terms)
    {
        let text = match attempt.failure {
            Some(failure) => format!("does not match: {failure}"),
            None => format!("matches, but {}", not_applied(graph, probe, attempt.root)),
        };
        findings.push(Finding { location: locate(attempt.root), progress: attempt.passed, text });
    }
    findings
}

/// For each class, where the input computes it, or a class that it was derived from.
fn locations(graph: &RegionGraph) -> AHashMap<Id, Location> {
    let (terms, mut found) = (&graph.terms, AHashMap::new());
    let mut open = std::collections::VecDeque::new();
    for data in graph.skeleton.instrs.rows() {
        let results = data.results().filter_map(|val| graph.skeleton.vals[val].class);
        open.extend(data.node.into_iter().chain(results).map(|class| (class, data.location)));
    }
    while let Some((class, location)) = open.pop_front() {
        let class = terms.find(class);
        if found.contains_key(&class) {
            continue;
        }
        found.insert(class, location);
        let children = terms.members(class).flat_map(|id| terms.all_operands(terms.node(id)));
        let next = terms.refinements(class).chain([terms.unpinned(class)]).chain(children);
        open.extend(next.map(|class| (class, location)));
    }
    found
}

/// Whether the chosen nodes have the result of a rule in the place of what it matched.
fn holds(terms: &Terms, chosen: &AHashSet<Id>, matched: &Visit, built: &Visit) -> bool {
    let is_chosen = |id: Id| {
        let node = terms.node(id);
        let forms = [node.map(|it| terms.find(it)), node.map(|it| terms.preferred(it))];
        chosen.contains(&id)
            || forms
                .iter()
                .any(|&form| terms.lookup_node(form).is_some_and(|it| chosen.contains(&it)))
    };
    let is_needed = || terms.members(terms.resolve(built.id)).any(|id| chosen.contains(&id));
    match built.node {
        Some(_) => is_chosen(built.id),
        None => !is_chosen(matched.id) && is_needed(),
    }
}

/// Why the result `built` for the class `source` is not in the output.
fn passed_over(graph: &RegionGraph, chosen: &AHashSet<Id>, source: Id, built: &Visit) -> String {
    let terms = &graph.terms;
    let is_needed = |class: Id| terms.members(class).any(|id| chosen.contains(&id));
    if !terms.reachable(terms.resolve(source)).into_iter().any(is_needed) {
        return "the output does not need the value that it rewrote".into();
    }
    let price = |id: Id| match terms.node(id).kind() {
        Kind::Opaque(op) => terms.cost(id).unwrap_or_else(|| terms.price(op)),
        _ => terms.cost(id).or_else(|| terms.known_cost(terms.node(id))).unwrap_or(0),
    };
    let is_guarded = |&id: &Id| terms.cost(id).is_none() && !terms.is_effect(id);
    let ids = (0..terms.node_count()).map(Id::from).filter(is_guarded);
    let in_place = ids.map(|id| (id, price(id))).collect();
    let has_leaf = |owner| graph.skeleton.vals.get(Val(owner)).is_some();
    let cost = |roots: &[Id]| {
        let candidates = Candidates { has_leaf: &has_leaf, in_place: Some(&in_place) };
        let choice = Choice::new(terms, roots.iter().map(|&it| terms.resolve(it)), candidates)?;
        Some(choice.node_ids().map(|id| u64::from(price(id))).sum::<u64>())
    };
    let result = match built.node {
        Some(_) if terms.cost(built.id).is_none() && terms.floats(source) => None,
        Some(_) => cost(terms.node(built.id).operands()).map(|it| it + u64::from(price(built.id))),
        None => cost(&[built.id]),
    };
    let (Some(result), Some(best)) = (result, cost(&[source])) else {
        return "its result has an op that may trap or have effects, where the input has none"
            .into();
    };
    let reason = if result > best { "" } else { ", and was there first or shares more ops" };
    format!("its result costs {result}, and the form that was chosen costs {best}{reason}")
}

/// Why a whole match at the node `root` has led to no step.
fn not_applied(graph: &RegionGraph, probe: &Probe, root: Id) -> &'static str {
    match graph.exploration {
        _ if probe.is_explosive() && graph.terms.setting.effort < Effort::Max => {
            "it runs only at `--effort max`"
        }
        _ if probe.tests_flags() => "an op lacks a flag that it tests, or its result is no cheaper",
        _ if graph.terms.is_effect(root) => {
            "the op has effects, and its results are still needed; `--pure` says that it has none"
        }
        Stop::Nodes | Stop::Fuel => "the node limit was reached; raise it with `--node-limit`",
        Stop::Rounds => "the iteration limit was reached; raise it with `--iter-limit`",
        _ => "its result was known already, is ill typed, or needs a native that failed",
    }
}
