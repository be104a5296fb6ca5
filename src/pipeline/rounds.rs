//! Takes a module round by round to where neither its functions nor its symbols change.
//!
//! A round optimizes callees before their callers. What then follows for the module as a whole, a
//! function with one call left or a global that nothing writes any more, starts the next.

use super::engine::Engine;
use super::globals::Globals;
use super::inline::Inliner;
use super::merge::{self, Classes};
use super::program::{BodyKind, CallGraph, Symbols, op_at};
use super::schedule::{Finished, Known, Pass};
use super::{Report, SymbolChange, dead};
use crate::egraph::{Effort, NoSymbols};
use crate::ir::symbols::{SymbolId, SymbolUses};
use crate::ir::{BodyId, Error, Location, Module, Table};

/// Above this many ops, functions are inlined before they are first optimized. That halves the
/// work, and misses only those that would have turned out to be equal.
const MOST_OPS_TO_OPTIMIZE_TWICE: usize = 2000;

struct Rounds<'a> {
    engine: &'a Engine<'a>,
    module: &'a mut Module,
    symbols: Symbols,
    uses: SymbolUses,
    globals: Globals,
    classes: Classes,
    known: Table<BodyId, Known>,
    inliner: Inliner,
    report: Report,
}

/// Optimizes a module that has been verified.
pub(super) fn run(engine: &Engine, module: &mut Module) -> Result<Report, Error> {
    let symbols = Symbols::new(module);
    let bodies = module.bodies.len();
    let ops: usize = module.bodies.rows().iter().map(|body| body.op_count()).sum();
    let mut rounds = Rounds {
        engine,
        uses: SymbolUses::new(module, &symbols.tables),
        module,
        symbols,
        globals: Globals::default(),
        classes: Classes::default(),
        known: Table::filled(bodies, Known::default()),
        inliner: Inliner::new(bodies),
        report: Report::default(),
    };
    let (count, inlines_first) = match engine.optimizer.effort {
        Effort::Fast => (1, true),
        Effort::Default => (4, ops > MOST_OPS_TO_OPTIMIZE_TWICE),
        Effort::Max => (16, false),
    };
    rounds.erase_dead();
    for round in 0..count {
        if engine.is_out_of_time() || !rounds.round(round > 0 || inlines_first)? {
            break;
        }
    }
    rounds.optimize_containers();
    Ok(rounds.report)
}

impl Rounds<'_> {
    fn erase_dead(&mut self) {
        let dead = dead::find(&self.symbols, &mut self.uses);
        dead.iter().for_each(|&symbol| self.note("dead-symbol", symbol, None));
        self.report.erased += dead.len();
        self.symbols.tables.erase(self.module, &dead);
    }

    /// Reports, under a trace, that `rule` applied to `symbol`: at `place`, or where it is defined.
    fn note(&mut self, rule: &'static str, symbol: SymbolId, place: Option<Location>) {
        if self.engine.optimizer.trace {
            let symbol = self.symbols.tables.symbol(symbol);
            let location = place.unwrap_or(op_at(self.module, symbol.op).location);
            self.report.symbols.push(SymbolChange { rule, name: symbol.name.clone(), location });
        }
    }

    /// Returns whether there was anything to do.
    fn round(&mut self, inlines: bool) -> Result<bool, Error> {
        let mut graph = CallGraph::new(&self.symbols, &self.uses);
        if inlines && self.engine.optimizer.inlines && self.inline(&graph) {
            graph = CallGraph::new(&self.symbols, &self.uses);
        }
        for global in self.globals.update(self.module, &self.symbols, &self.uses) {
            self.uses
                .of(global)
                .iter()
                .for_each(|found| self.known[found.user.body].is_settled = false);
        }
        if graph.units.rows().iter().all(|unit| self.known[unit.body].is_settled) {
            return Ok(false);
        }
        self.classes.find_rivals(&self.symbols, &graph);
        let Self { engine, symbols, globals, classes, known, module, .. } = self;
        let finished = Pass { engine, symbols, graph: &graph, globals, classes, known }.run(module);
        let duplicates = merge::duplicates(&graph, &finished);
        self.record(&graph, finished);
        self.merge(&duplicates)?;
        self.erase_dead();
        Ok(true)
    }

    fn record(&mut self, graph: &CallGraph, finished: Vec<Finished>) {
        let (mut changed, mut uses) = (Vec::new(), Vec::new());
        for (unit, finished) in graph.units.rows().iter().zip(finished) {
            let known = &mut self.known[unit.body];
            (known.class, known.is_settled) = (finished.class, true);
            finished.summary.into_iter().for_each(|summary| known.summary = summary);
            self.report.regions.extend(finished.reports);
            if let Some(found) = finished.uses {
                self.inliner.reconsider(unit.body);
                changed.push(unit.body);
                uses.extend(found);
            }
        }
        self.uses.replace(changed.into_iter(), uses.into_iter());
    }

    /// For each pair, makes the calls of the first function call the second.
    fn merge(&mut self, pairs: &[(SymbolId, SymbolId)]) -> Result<(), Error> {
        if !pairs.is_empty() {
            let calls = pairs.iter().flat_map(|pair| self.uses.of(pair.0));
            let mut callers: Vec<BodyId> = calls.map(|call| call.user.body).collect();
            callers.sort_unstable();
            callers.dedup();
            self.symbols.tables.replace_all_uses(self.module, &self.uses, pairs)?;
            self.uses.refresh(self.module, &self.symbols.tables, &callers);
            self.report.merged += pairs.len();
            pairs.iter().for_each(|pair| self.note("merge-equal-functions", pair.0, None));
        }
        Ok(())
    }

    /// Returns whether any call was inlined.
    fn inline(&mut self, graph: &CallGraph) -> bool {
        let cost = &*self.engine.optimizer.cost;
        let (changed, calls) =
            self.inliner.run(self.module, &self.symbols, &self.uses, graph, cost);
        if calls.is_empty() {
            return false;
        }
        for &(callee, place) in &calls {
            graph.units[callee]
                .function
                .into_iter()
                .for_each(|it| self.note("inline", it, Some(place)));
        }
        self.report.inlined += calls.len();
        changed.iter().for_each(|&body| self.known[body].is_settled = false);
        self.uses.refresh(self.module, &self.symbols.tables, &changed);
        self.erase_dead();
        true
    }

    /// Optimizes the ops that stand among symbols or around isolated ops, such as those in a
    /// function of an unknown dialect. It comes last, as it renumbers the ops that are symbols.
    fn optimize_containers(&mut self) {
        let (cx, Symbols { tables, targets, kinds, .. }) =
            (self.module.context.clone(), &self.symbols);
        let mut changed = Vec::new();
        for (id, holder) in tables.bodies().filter(|entry| kinds[entry.0] == BodyKind::Container) {
            let body = &self.module.bodies[id];
            if let Some(scope) = tables.scope_of(id).filter(|_| body.value_count() > 0) {
                let table = &targets[scope.table];
                let within = |at| table.within(&cx, op_at(self.module, at));
                let target = holder.map_or_else(|| table.clone(), within);
                let mut outcome = self.engine.run(&cx, &target, &NoSymbols, body);
                let name = scope.owner.map(|owner| &tables.symbol(owner).name);
                self.report.regions.extend(self.engine.reports(name, &mut outcome));
                changed.extend(outcome.body.map(|body| (id, body)));
            }
        }
        if !changed.is_empty() {
            changed.into_iter().for_each(|(id, body)| self.module.bodies[id] = body);
            self.symbols = Symbols::new(self.module);
            self.uses = SymbolUses::new(self.module, &self.symbols.tables);
            self.erase_dead();
        }
    }
}
