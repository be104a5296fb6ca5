//! Shows a graph to people and to other tools: as Graphviz, and as egraph-serialize JSON.

mod dot;
mod json;
mod labels;
mod render;

use std::collections::BTreeSet;

use ahash::AHashMap;

use super::RegionGraph;
use super::skeleton::{Source, State, Val};
use super::terms::{Cause, Id};
use crate::ir::Entity;

/// A picture of more classes than this is of no use, and Graphviz takes minutes over it.
const MAX_CLASSES: usize = 250;
/// How many steps from the focus a class may be.
const RADIUS: usize = 2;

/// What a dump needs from outside the graph.
#[derive(Clone, Copy)]
pub struct Legend<'a> {
    pub title: &'a str,
    /// What the source calls a value.
    pub value_name: &'a dyn Fn(Val) -> Option<String>,
    /// What a pointer points to, where that has been deduced.
    pub pointee: &'a dyn Fn(Val) -> Option<String>,
    pub rule_name: &'a dyn Fn(Cause) -> String,
    /// The node that extraction chose for a class.
    pub chosen: &'a dyn Fn(Id) -> Option<Id>,
    /// Show only the classes near the value of this name.
    pub around: Option<&'a str>,
}

/// A graph with names for its classes.
pub struct View<'v, 'a> {
    graph: &'v RegionGraph<'a>,
    legend: Legend<'v>,
    /// The first named value of each class.
    named: AHashMap<Id, (Val, String)>,
}

impl<'v, 'a> View<'v, 'a> {
    /// Names the classes of a graph.
    pub fn new(graph: &'v RegionGraph<'a>, legend: Legend<'v>) -> Self {
        let mut view = Self { graph, legend, named: AHashMap::new() };
        let vals = graph.skeleton.vals.keys();
        let names: Vec<_> = vals.filter_map(|val| Some((val, (legend.value_name)(val)?))).collect();
        // A class goes by the value that it was made for before those that it came to stand for.
        for (val, name) in &names {
            view.named.extend(
                view.own_class(*val)
                    .filter(|class| !view.named.contains_key(class))
                    .map(|class| (class, (*val, name.clone()))),
            );
        }
        for (val, name) in names {
            graph
                .known_class(val)
                .into_iter()
                .for_each(|class| _ = view.named.entry(class).or_insert((val, name.clone())));
        }
        view
    }

    /// The class of a value as the input computes it, before any replacement.
    fn own_class(&self, val: Val) -> Option<Id> {
        let (skeleton, terms) = (&self.graph.skeleton, &self.graph.terms);
        let own = match skeleton.vals[val].source {
            Source::Result(instr) if skeleton.instrs[instr].state != State::Pinned => {
                let instr = &skeleton.instrs[instr];
                instr.node.filter(|_| instr.results().len() == 1)
            }
            Source::Same(_) | Source::Either(..) => return None,
            _ => None,
        };
        own.or(skeleton.vals[val].class).map(|id| terms.find(id))
    }

    /// The classes that a class leads to: its forms' operands, and what refines or replaces it.
    fn below(&self, class: Id) -> Vec<Id> {
        let terms = &self.graph.terms;
        let operands = terms.members(class).flat_map(|id| terms.all_operands(terms.node(id)));
        let steps = terms.refinements(class).chain([terms.resolve(class)]).map(|id| terms.find(id));
        operands.map(|id| terms.resolve(id)).chain(steps).filter(|&other| other != class).collect()
    }

    /// The classes that the skeleton uses or that the input computes, and all below them.
    fn classes(&self) -> BTreeSet<Id> {
        let (graph, skeleton) = (self.graph, &self.graph.skeleton);
        let used = graph.flow.order.iter().flat_map(|&block| skeleton.uses(block));
        let mut open: Vec<Id> = used.filter_map(|val| graph.known_class(val)).collect();
        let is_live = |val: &Val| match skeleton.vals[*val].source {
            Source::Result(instr) => {
                let instr = &skeleton.instrs[instr];
                instr.state == State::Floating && !skeleton.blocks[instr.block].is_removed
            }
            _ => false,
        };
        open.extend(skeleton.vals.keys().filter(is_live).filter_map(|val| self.own_class(val)));
        let mut found = self.closure(open, BTreeSet::new());
        // A replaced op is shown where its replacement is, if it adds little.
        let replaced = self.named.keys().copied().filter(|&class| !found.contains(&class));
        let is_near = |&class: &Id| {
            self.below(class)
                .iter()
                .all(|other| found.contains(other) || graph.terms.is_constant(*other))
                && graph.terms.resolve(class) != class
        };
        let replaced: Vec<Id> = replaced.filter(is_near).collect();
        found = self.closure(replaced, found);
        found
    }

    fn closure(&self, mut open: Vec<Id>, mut found: BTreeSet<Id>) -> BTreeSet<Id> {
        while let Some(class) = open.pop() {
            if found.insert(class) {
                open.extend(self.below(class));
            }
        }
        found
    }

    /// The classes to draw, and how many are left out. `None` if the focus is not in this graph.
    fn shown(&self) -> Option<(BTreeSet<Id>, usize)> {
        let mut all = self.classes();
        all.retain(|&class| !self.graph.terms.is_constant(class));
        let mut shown = all.clone();
        if let Some(name) = self.legend.around {
            let is_focus = |&val: &Val| {
                (self.legend.value_name)(val)
                    .is_some_and(|own| own.get(1..) == Some(name.trim_start_matches('%')))
            };
            let val = self.graph.skeleton.vals.keys().find(is_focus)?;
            shown = self.own_class(val).into_iter().chain(self.graph.known_class(val)).collect();
            for _ in 0..RADIUS {
                let above = all
                    .iter()
                    .copied()
                    .filter(|&class| self.below(class).iter().any(|child| shown.contains(child)));
                let near: Vec<Id> =
                    above.chain(shown.iter().flat_map(|&class| self.below(class))).collect();
                shown.extend(near);
            }
            shown.retain(|class| all.contains(class));
        }
        let shown: BTreeSet<Id> = shown.into_iter().take(MAX_CLASSES).collect();
        let left_out = all.len() - shown.len();
        Some((shown, left_out))
    }

    fn block_name(&self, block: super::skeleton::Blk) -> String {
        format!("^bb{}", block.index())
    }
}
