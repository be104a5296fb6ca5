//! Merges private functions that are equal after saturation.
//!
//! Each finished component is spelled out and interned, with its callees as their classes, so that
//! callers of equal functions are equal too. Class numbers depend on the threads; which function of
//! a class survives depends only on the order in the module.

use std::ops::Deref;
use std::sync::{Mutex, PoisonError};

use ahash::AHashMap;

use super::engine::Surroundings;
use super::fingerprint;
use super::program::{CallGraph, Symbols, UnitId, op_at};
use super::schedule::Finished;
use crate::dialect::Role;
use crate::dialect::symbols::role_of;
use crate::ir::symbols::{SymbolId, TableId};
use crate::ir::{AttrKind, Body, Entity, OpId, Type};

/// Equal functions have equal classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Class {
    /// Stands for the spelling of the function's component.
    pub group: u32,
    /// The function's position in its component.
    pub member: u32,
}

/// The spellings that have been seen.
#[derive(Default)]
pub(super) struct Classes {
    /// Whether another function has the type of each unit's, and one of them may go.
    has_rival: Vec<bool>,
    groups: Mutex<AHashMap<Box<[u32]>, u32>>,
}

impl Classes {
    /// Prepares for a pass over `graph`.
    pub fn find_rivals(&mut self, symbols: &Symbols, graph: &CallGraph) {
        let kind = |id: UnitId| -> Option<(TableId, Option<Type>)> {
            let unit = Some(&graph.units[id]).filter(|unit| unit.is_only_called)?;
            Some((unit.table, symbols.tables.symbol(unit.function?).function_type))
        };
        let mut kinds: AHashMap<_, (usize, bool)> = AHashMap::new();
        for (kind, unit) in graph.units.iter().filter_map(|(id, unit)| Some((kind(id)?, unit))) {
            let (count, any_removable) = kinds.entry(kind).or_default();
            (*count, *any_removable) = (*count + 1, *any_removable || unit.is_removable);
        }
        let has_rival = |id| kind(id).is_some_and(|kind| matches!(kinds[&kind], (2.., true)));
        self.has_rival = graph.units.keys().map(has_rival).collect();
    }

    /// Whether the component of `members` may be equal to another.
    pub fn has_rivals(&self, members: &[UnitId]) -> bool {
        members.iter().all(|id| self.has_rival[id.index()])
    }

    /// The group of a finished component.
    pub fn group_of(
        &self,
        members: &[UnitId],
        bodies: &[(Surroundings, impl Deref<Target = Body>)],
        class: &dyn Fn(UnitId) -> Option<Class>,
    ) -> u32 {
        let mut words = Vec::with_capacity(bodies.iter().map(|body| 12 * body.1.op_count()).sum());
        for (around, body) in bodies {
            let callee = |reference| {
                let callee = around.callee_unit(reference)?;
                match members.binary_search(&callee) {
                    Ok(at) => Some([u32::MAX, at as u32]),
                    Err(_) => class(callee).map(|class| [class.group, class.member]),
                }
            };
            let function = op_at(around.module, around.unit.holder);
            words.push(around.unit.table.0);
            let target = around.symbols.target_of(around.module, around.unit);
            fingerprint::spell(
                (&around.module.context, &target),
                function,
                body,
                &callee,
                &mut words,
            );
            words.push(words.len() as u32);
        }
        let mut groups = self.groups.lock().unwrap_or_else(PoisonError::into_inner);
        let next = groups.len() as u32;
        *groups.entry(words.into()).or_insert(next)
    }
}

/// For each of `units` that may go and is equal to another, the one that takes its place: the
/// first that has to stay anyway, or else the first.
fn survivors(
    graph: &CallGraph,
    units: impl Iterator<Item = (UnitId, Class)> + Clone,
) -> Vec<(UnitId, UnitId)> {
    let mut survivors: AHashMap<Class, UnitId> = AHashMap::new();
    let is_removable = |id: UnitId| graph.units[id].is_removable;
    for (id, class) in units.clone() {
        let survivor = survivors.entry(class).or_insert(id);
        if is_removable(*survivor) && !is_removable(id) {
            *survivor = id;
        }
    }
    let pairs = units.map(|(id, class)| (id, survivors[&class]));
    pairs.filter(|&(id, survivor)| id != survivor && is_removable(id)).collect()
}

/// Makes the calls in `body` of functions that are equal name one of them, so that the engine sees
/// equal calls. Returns whether any changed.
pub(super) fn unify_calls(
    around: &Surroundings,
    class: &dyn Fn(UnitId) -> Option<Class>,
    body: &mut Body,
) -> bool {
    let Surroundings { module, symbols, graph, unit, .. } = *around;
    if unit.callees.len() < 2 {
        return false;
    }
    let pairs = survivors(graph, unit.callees.iter().filter_map(|&id| Some((id, class(id)?))));
    if pairs.is_empty() {
        return false;
    }
    let cx = &*module.context;
    let survivor = |reference| {
        let at = pairs.binary_search_by_key(&around.callee_unit(reference)?, |pair| pair.0).ok()?;
        let name = symbols.tables.symbol(graph.units[pairs[at].1].function?).name.clone();
        Some(cx.intern_attr(AttrKind::SymbolRef([name].into())))
    };
    for id in body.walk(&body.roots).collect::<Vec<OpId>>() {
        if let Role::Call { callee, .. } =
            role_of(cx, &symbols.targets[unit.table], body, &body[id])
            && let Some(new) = survivor(callee)
        {
            let op = &mut body[id];
            for dict in [&mut op.properties, &mut op.attributes] {
                if let Some((name, _)) = cx.entries(*dict).iter().find(|entry| entry.1 == callee) {
                    *dict = cx.with_entry(*dict, name, Some(new));
                }
            }
        }
    }
    true
}

/// Each function that is equal to another and may go, with the one that takes its place.
pub(super) fn duplicates(graph: &CallGraph, finished: &[Finished]) -> Vec<(SymbolId, SymbolId)> {
    let classes = graph.units.keys().filter_map(|id| Some((id, finished[id.index()].class?)));
    let symbol = |id: UnitId| graph.units[id].function;
    let pairs = survivors(graph, classes.collect::<Vec<_>>().into_iter()).into_iter();
    pairs.filter_map(|(old, new)| symbol(old).zip(symbol(new))).collect()
}
