//! Optimizes the units of a module in parallel, each as soon as its callees are done.
//!
//! A unit learns only from finished callees and from its own component, so the order in which the
//! threads happen to work changes nothing.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use smallvec::SmallVec;

use super::RegionReport;
use super::engine::{Engine, Surroundings};
use super::globals::Globals;
use super::merge::{self, Class, Classes};
use super::program::{CallGraph, Symbols, UnitId};
use super::recursion::Assumption;
use crate::egraph::{Callee, Effort};
use crate::ir::symbols::SymbolUse;
use crate::ir::symbols::finder::UseFinder;
use crate::ir::{Body, BodyId, Entity, Module, Table};
use crate::ir_bridge::Outcome;

/// The number of ops from which threads repay their start.
const WORTH_THREADS: usize = 300;

/// What has been learned of a unit.
#[derive(Debug, Default)]
pub(super) struct Finished {
    /// None if it has not changed since the last round.
    pub summary: Option<Callee>,
    /// Shared with the functions that are equal to it.
    pub class: Option<Class>,
    pub reports: Vec<RegionReport>,
    /// The uses of symbols in its body, if that has changed.
    pub uses: Option<Vec<SymbolUse>>,
}

/// What earlier passes found of a body.
#[derive(Clone, Default)]
pub(super) struct Known {
    pub summary: Callee,
    pub class: Option<Class>,
    /// Neither it nor its globals have changed since it was optimized.
    pub is_settled: bool,
}

/// One pass over the call graph.
pub(super) struct Pass<'a> {
    pub engine: &'a Engine<'a>,
    pub symbols: &'a Symbols,
    pub graph: &'a CallGraph,
    pub globals: &'a Globals,
    pub classes: &'a Classes,
    pub known: &'a Table<BodyId, Known>,
}

impl Pass<'_> {
    /// Replaces the body of each unit by a better one.
    pub fn run(&self, module: &mut Module) -> Vec<Finished> {
        let graph = self.graph;

        let units = graph.units.rows();
        let due = units.iter().filter(|unit| !self.known[unit.body].is_settled);
        let ops: usize = due.map(|unit| module.bodies[unit.body].op_count()).sum();
        let take = |body: BodyId| Mutex::new(std::mem::take(&mut module.bodies[body]));
        let bodies = units.iter().map(|unit| unit.body).map(take).collect();
        let finished = units.iter().map(|_| OnceLock::new()).collect();
        let work = Work { pass: self, module, finders: Mutex::default(), bodies, finished };
        if ops < WORTH_THREADS || graph.components.len() < 2 || rayon::current_num_threads() < 2 {
            (0..graph.components.len()).for_each(|component| work.finish(component));
        } else {
            work.finish_in_parallel();
        }
        let Work { bodies, finished, .. } = work;
        for (unit, body) in units.iter().zip(bodies) {
            module.bodies[unit.body] = body.into_inner().unwrap_or_else(PoisonError::into_inner);
        }
        finished.into_iter().map(|cell| cell.into_inner().unwrap_or_default()).collect()
    }
}

struct Work<'a> {
    pass: &'a Pass<'a>,
    /// Without the bodies of the units.
    module: &'a Module,
    /// Those that no thread is using.
    finders: Mutex<Vec<UseFinder>>,

    bodies: Vec<Mutex<Body>>,
    finished: Vec<OnceLock<Finished>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Which components wait for which.
struct Waiting {
    callers: Vec<Vec<usize>>,
    unfinished_callees: Vec<AtomicUsize>,
}

impl Work<'_> {
    fn finish_in_parallel(&self) {
        let graph = self.pass.graph;
        let mut callers = vec![Vec::new(); graph.components.len()];
        let mut counts = vec![0; graph.components.len()];
        for unit in graph.units.rows() {
            let components = unit.callees.iter().map(|&callee| graph.units[callee].component);
            for component in components.filter(|&component| component != unit.component) {
                callers[component].push(unit.component);
                counts[unit.component] += 1;
            }
        }
        let mut ready: Vec<usize> = (0..counts.len()).filter(|&at| counts[at] == 0).collect();
        // The largest first, so that none of them is left to run alone at the end.
        let size = |&at: &usize| self.body(graph.components[at][0]).op_count();
        ready.sort_by_cached_key(|at| std::cmp::Reverse(size(at)));
        let unfinished_callees = counts.into_iter().map(AtomicUsize::new).collect();
        let waiting = Waiting { callers, unfinished_callees };
        rayon::scope_fifo(|scope| ready.iter().for_each(|&at| self.start(scope, &waiting, at)));
    }

    fn start<'s>(&'s self, scope: &rayon::ScopeFifo<'s>, waiting: &'s Waiting, component: usize) {
        scope.spawn_fifo(move |scope| {
            self.finish(component);
            for &caller in &waiting.callers[component] {
                if waiting.unfinished_callees[caller].fetch_sub(1, Ordering::AcqRel) == 1 {
                    self.start(scope, waiting, caller);
                }
            }
        });
    }

    fn body(&self, unit: UnitId) -> MutexGuard<'_, Body> {
        lock(&self.bodies[unit.index()])
    }

    fn class(&self, unit: UnitId) -> Option<Class> {
        self.finished[unit.index()].get()?.class
    }

    /// What this pass has newly learned of a finished unit.
    fn news(&self, unit: UnitId) -> Option<&Callee> {
        self.finished[unit.index()].get()?.summary.as_ref()
    }

    fn summary(&self, unit: UnitId) -> Callee {
        self.news(unit).unwrap_or(&self.known(unit).summary).clone()
    }

    fn known(&self, unit: UnitId) -> &Known {
        &self.pass.known[self.pass.graph.units[unit].body]
    }

    fn around<'s>(
        &'s self,
        unit: UnitId,
        summary: &'s (dyn Fn(UnitId) -> Callee + Sync),
    ) -> Surroundings<'s> {
        let Pass { symbols, graph, globals, .. } = *self.pass;
        Surroundings {
            module: self.module,
            symbols,
            graph,
            globals,
            unit: &graph.units[unit],
            summary,
        }
    }

    fn finish(&self, component: usize) {
        let graph = self.pass.graph;
        let members = &graph.components[component];
        let summary = |callee| self.summary(callee);
        let class = |callee| self.class(callee);
        let unify = |&id: &UnitId| {
            merge::unify_calls(&self.around(id, &summary), &class, &mut self.body(id))
        };
        let unified = members.iter().map(unify).fold(false, |any, changed| any | changed);
        let callees = members.iter().flat_map(|&id| &graph.units[id].callees);
        let mut callees = callees.filter(|&&callee| graph.units[callee].component != component);
        let is_due = unified
            || members.iter().any(|&id| !self.known(id).is_settled)
            || callees.clone().any(|&callee| self.news(callee).is_some());
        let mut results: SmallVec<[Finished; 1]> =
            members.iter().map(|_| Finished::default()).collect();
        if is_due {
            for ((&id, outcome), result) in
                members.iter().zip(self.optimize(members)).zip(&mut results)
            {
                *result = self.commit(id, outcome, unified);
            }
        }
        let is_as_before = !is_due && callees.all(|&id| self.class(id) == self.known(id).class);
        let before = self
            .known(members[0])
            .class
            .filter(|class| is_as_before && class.member == 0 && members.len() == 1);
        let group = self.pass.classes.has_rivals(members).then(|| {
            before.map(|class| class.group).unwrap_or_else(|| {
                let bodies = members.iter().map(|&id| (self.around(id, &summary), self.body(id)));
                self.pass.classes.group_of(members, &bodies.collect::<Vec<_>>(), &class)
            })
        });
        for ((&id, result), member) in members.iter().zip(results).zip(0..) {
            let class = group.map(|group| Class { group, member });
            self.finished[id.index()].get_or_init(|| Finished { class, ..result });
        }
    }

    /// Puts the new body of a unit in place of the old one, which is freed.
    fn commit(&self, id: UnitId, mut outcome: Outcome, was_edited: bool) -> Finished {
        let Pass { engine, symbols: Symbols { tables, .. }, graph, .. } = *self.pass;
        let at = graph.units[id].body;
        let owner = tables.scope_of(at).and_then(|scope| scope.owner);
        let reports = engine.reports(owner.map(|owner| &tables.symbol(owner).name), &mut outcome);
        let mut body = self.body(id);
        let is_new = outcome.body.map(|new| *body = new).is_some();
        let uses = (is_new || was_edited).then(|| {
            let mut finder = lock(&self.finders).pop().unwrap_or_default();
            let uses = finder.uses_in(self.module, tables, at, &body);
            lock(&self.finders).push(finder);
            uses
        });
        let summary = Some(outcome.summary).filter(|new| *new != self.known(id).summary);
        Finished { summary, class: None, reports, uses }
    }

    /// Optimizes the members of a component. What they assume of one another has been confirmed.
    fn optimize(&self, members: &[UnitId]) -> Vec<Outcome> {
        let Pass { engine, symbols, graph, .. } = *self.pass;
        let cx = &*self.module.context;
        let mut assumption = Assumption::default();
        if graph.units[members[0]].is_recursive && engine.optimizer.effort > Effort::Fast {
            let bodies: Vec<_> = members.iter().map(|&id| self.body(id)).collect();
            assumption = Assumption::hopeful(cx, bodies.iter().map(|body| &**body));
        }
        loop {
            let summary = |callee| match members.binary_search(&callee) {
                Ok(at) => assumption.of(at),
                Err(_) => self.summary(callee),
            };
            let optimize = |&id: &UnitId| {
                let target = symbols.target_of(self.module, &graph.units[id]);
                engine.run(cx, &target, &self.around(id, &summary), &self.body(id))
            };
            let outcomes: Vec<Outcome> = members.iter().map(optimize).collect();
            if assumption.confirm(
                outcomes.iter().map(|outcome| &outcome.summary),
                graph.units[members[0]].is_recursive,
            ) {
                return outcomes;
            }
        }
    }
}
