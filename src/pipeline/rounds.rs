//! Takes a module round by round to where neither its functions nor its symbols change.
//!
//! A round optimizes callees before their callers. What then follows for the module as a whole, a
//! function with one call left or a global that nothing writes any more, starts the next.

use super::engine::Engine;
use super::globals::Globals;
use super::program::{CallGraph, Symbols, op_at};
use super::schedule::Pass;
use super::{Report, dead, inline, merge};
use crate::dialect::symbols::is_initializer;
use crate::egraph::{Callee, Effort, NoSymbols};
use crate::ir::symbols::SymbolUses;
use crate::ir::{BodyId, Error, Module, Op, Table, Traits};

/// Above this many ops, functions are inlined before they are first optimized. That halves the
/// work, and misses only those that would have turned out to be equal.
const MOST_OPS_TO_OPTIMIZE_TWICE: usize = 2000;

struct Rounds<'a> {
    engine: &'a Engine<'a>,
    module: &'a mut Module,
    symbols: Symbols,
    uses: SymbolUses,
    globals: Globals,
    summaries: Table<BodyId, Callee>,
    /// The bodies that have changed, or whose globals have, since they were optimized.
    is_due: Table<BodyId, bool>,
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
        summaries: Table::filled(bodies, Callee::default()),
        is_due: Table::filled(bodies, true),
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
        self.report.erased += dead::erase(self.module, &mut self.symbols, &mut self.uses);
    }

    fn find_uses(&mut self) {
        self.uses = SymbolUses::new(self.module, &self.symbols.tables);
    }

    /// Returns whether there was anything to do.
    fn round(&mut self, inlines: bool) -> Result<bool, Error> {
        let mut graph = CallGraph::new(self.module, &self.symbols, &self.uses);
        if inlines && self.engine.optimizer.inlines && self.inline(&graph) {
            graph = CallGraph::new(self.module, &self.symbols, &self.uses);
        }
        for global in self.globals.update(self.module, &self.symbols, &self.uses) {
            self.uses.of(global).iter().for_each(|found| self.is_due[found.user.body] = true);
        }
        if !graph.units.rows().iter().any(|unit| self.is_due[unit.body]) {
            return Ok(false);
        }
        let Self { engine, symbols, globals, summaries, is_due, module, .. } = self;
        let pass = Pass { engine, symbols, graph: &graph, globals, summaries, is_due };
        let finished = pass.run(module);
        self.is_due.rows_mut().fill(false);

        let duplicates = merge::duplicates(&graph, &finished);
        for (unit, finished) in graph.units.rows().iter().zip(finished) {
            self.report.regions.extend(finished.reports);
            finished.summary.into_iter().for_each(|summary| self.summaries[unit.body] = summary);
        }
        self.find_uses();
        if !duplicates.is_empty() {
            self.symbols.tables.replace_all_uses(self.module, &self.uses, &duplicates)?;
            self.report.merged += duplicates.len();
            self.find_uses();
        }
        self.erase_dead();
        Ok(true)
    }

    /// Returns whether any call was inlined.
    fn inline(&mut self, graph: &CallGraph) -> bool {
        let changed = inline::run(
            self.module,
            &self.symbols,
            &self.uses,
            graph,
            &*self.engine.optimizer.cost,
        );
        for &(unit, calls) in &changed {
            self.is_due[graph.units[unit].body] = true;
            self.report.inlined += calls;
        }
        if !changed.is_empty() {
            self.find_uses();
            self.erase_dead();
        }
        !changed.is_empty()
    }

    /// Optimizes the ops that stand among symbols or around isolated ops, such as those in a
    /// function of an unknown dialect. It comes last, as it renumbers the ops that are symbols.
    fn optimize_containers(&mut self) {
        let (cx, Symbols { tables, targets, .. }) = (self.module.context.clone(), &self.symbols);
        let mut changed = Vec::new();
        for (id, holder) in tables.bodies() {
            let (body, holder) = (&self.module.bodies[id], holder.map(|at| op_at(self.module, at)));
            let is_table = |op: &Op| cx.facts(op.name).traits.contains(Traits::SYMBOL_TABLE);
            let is_unit = !tables.is_container(id) && holder.is_some_and(|op| !is_table(op));
            let Some(scope) = tables.scope_of(id).filter(|_| !is_unit) else { continue };
            let computes = body.walk(&body.roots).any(|op| body[op].results().len() != 0);
            if computes && !holder.is_some_and(|op| is_initializer(&cx, op)) {
                let mut outcome = self.engine.run(&cx, &targets[scope.table], &NoSymbols, body);
                let name = scope.owner.map(|owner| &tables.symbol(owner).name);
                self.report.regions.extend(self.engine.reports(name, &mut outcome));
                changed.extend(outcome.body.map(|body| (id, body)));
            }
        }
        if !changed.is_empty() {
            changed.into_iter().for_each(|(id, body)| self.module.bodies[id] = body);
            self.symbols = Symbols::new(self.module);
            self.find_uses();
            self.erase_dead();
        }
    }
}
