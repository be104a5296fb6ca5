//! Runs the e-graph engine on one body, with what is known of the rest of the module.

use std::sync::Arc;

use super::globals::Globals;
use super::inspect::Inspector;
use super::program::{CallGraph, Symbols, Unit, UnitId, op_at};
use super::{Optimizer, RegionReport};
use crate::dialect::access_whole_variables;
use crate::dialect::scalar::Constant;
use crate::dialect::symbols::Contents;
use crate::dialect::{Target, linalg};
use crate::egraph::matcher::{Linked, Probe};
use crate::egraph::terms::Rewriter;
use crate::egraph::{self, Callee, Global};
use crate::ir::symbols::SymbolId;
use crate::ir::{Attr, Body, Context, Module, Text, Type, at_depth};
use crate::ir_bridge::{self, Job, Observer, Outcome};

/// The settings of one run on one module.
pub(super) struct Engine<'a> {
    pub optimizer: &'a Optimizer,
    pub rules: &'a Arc<Linked>,
    /// Whether the time is up, or the run has been cancelled.
    pub stop: &'a (dyn Fn() -> bool + Sync),
    /// The module without its bodies, if graphs are to be drawn or explained.
    pub inspected: Option<Module>,
    /// For the rule whose fate is to be told.
    pub probe: Option<Probe>,
}

impl Engine<'_> {
    pub fn is_out_of_time(&self) -> bool {
        (self.stop)()
    }

    /// Optimizes `body`. Past the deadline it stays as it is.
    pub fn run(
        &self,
        cx: &Context,
        target: &Target,
        symbols: &(dyn egraph::Symbols + Sync),
        body: &Body,
    ) -> Outcome {
        if self.is_out_of_time() {
            return Outcome::skipped(body, "the time was up");
        }
        at_depth(nesting(body), || self.run_here(cx, target, symbols, body))
    }

    fn run_here(
        &self,
        cx: &Context,
        target: &Target,
        symbols: &dyn egraph::Symbols,
        body: &Body,
    ) -> Outcome {
        let rewriter = || Box::new(self.rules.rewriter()) as Box<dyn Rewriter>;
        let inspector = self.inspected.as_ref().map(|module| Inspector {
            wanted: &self.optimizer.inspection,
            rules: self.optimizer.rules(),
            module,
            symbol: symbols.own_name(),
            probe: self.probe.as_ref(),
            pointees: Default::default(),
            found: Default::default(),
        });
        let job = Job {
            cx,
            rewriter: &rewriter,
            cost: &*self.optimizer.cost,
            symbols,
            target,
            effort: self.optimizer.effort,
            limits: self.optimizer.limits,
            built_in: self.optimizer.built_in,
            trace: self.optimizer.trace,
            stop: &|| self.is_out_of_time(),
            observer: inspector.as_ref().map(|inspector| inspector as &dyn Observer),
        };
        let associated = job.built_in.then(|| linalg::associate_products(cx, body)).flatten();
        let widened = job.built_in.then(|| access_whole_variables(cx, body)).flatten();
        let count = |body: &Body| body.walk(&body.roots).count();
        let mut outcome = (widened.map(|widened| ir_bridge::optimize_body(&job, &widened)))
            .filter(|outcome| outcome.body.as_ref().is_some_and(|new| count(new) < count(body)))
            .unwrap_or_else(|| ir_bridge::optimize_body(&job, associated.as_ref().unwrap_or(body)));
        inspector.into_iter().for_each(|inspector| inspector.finish(outcome.reports.first_mut()));
        Outcome { body: outcome.body.or(associated), ..outcome }
    }

    /// The reports of `outcome` that are wanted: all under a trace, else those that need a warning.
    pub fn reports(&self, symbol: Option<&Text>, outcome: &mut Outcome) -> Vec<RegionReport> {
        let reports = std::mem::take(&mut outcome.reports).into_iter();
        let wanted = reports.filter(|report| {
            self.optimizer.trace || !report.wrong_rules.is_empty() || report.cut_short.is_some()
        });
        wanted.map(|graph| RegionReport { symbol: symbol.cloned(), graph }).collect()
    }
}

/// How deep the regions of `body` nest, or a small bound on that.
fn nesting(body: &Body) -> usize {
    const FEW_BLOCKS: usize = 16;
    if body.block_count() <= FEW_BLOCKS {
        return body.block_count();
    }
    let mut deepest = 0;
    let mut pending: Vec<_> = body.roots.iter().map(|&region| (region, 1)).collect();
    while let Some((region, depth)) = pending.pop() {
        deepest = deepest.max(depth);
        for &op in body[region].blocks.iter().flat_map(|&block| &body[block].ops) {
            pending.extend(body[op].inline_regions().iter().map(|&inner| (inner, depth + 1)));
        }
    }
    deepest
}

/// The module as one unit sees it.
pub(super) struct Surroundings<'a> {
    pub module: &'a Module,
    pub symbols: &'a Symbols,
    pub graph: &'a CallGraph,
    pub globals: &'a Globals,
    pub unit: &'a Unit,
    /// What one of the unit's callees does.
    pub summary: &'a (dyn Fn(UnitId) -> Callee + Sync),
}

impl Surroundings<'_> {
    /// The function that `reference` names, if the unit was scheduled after it or with it. Of any
    /// other, what is known would depend on the threads.
    pub fn callee_unit(&self, reference: Attr) -> Option<UnitId> {
        self.unit_of(self.symbols.tables.resolve(
            &self.module.context,
            self.unit.table,
            reference,
        )?)
    }

    fn unit_of(&self, symbol: SymbolId) -> Option<UnitId> {
        self.graph.function(symbol).filter(|callee| self.unit.callees.binary_search(callee).is_ok())
    }
}

impl egraph::Symbols for Surroundings<'_> {
    fn own_name(&self) -> Option<&str> {
        let tables = &self.symbols.tables;
        Some(&tables.symbol(tables.scope_of(self.unit.body)?.owner?).name)
    }

    fn own_properties(&self) -> Option<Attr> {
        Some(op_at(self.module, self.unit.holder).properties)
    }

    fn callee(&self, reference: Attr) -> Callee {
        let Self { module, symbols, unit, .. } = self;
        let symbol = symbols.tables.resolve(&module.context, unit.table, reference);
        let limits = symbol.map(|symbol| symbols.declared[symbol].calls).unwrap_or_default();
        let mut callee = match symbol.and_then(|symbol| self.unit_of(symbol)) {
            Some(callee) => (self.summary)(callee),
            None => {
                Callee { is_convergent: symbols.targets[unit.table].is_simt, ..Callee::default() }
            }
        };
        callee.is_convergent |= limits.is_convergent && !callee.effects.is_empty();
        Callee { has_fixed_arguments: limits.has_fixed_arguments, ..callee }
    }

    fn global(&self, reference: Attr) -> Option<Global> {
        let symbol =
            self.symbols.tables.resolve(&self.module.context, self.unit.table, reference)?;
        let variable = self.globals.get(symbol)?;
        Some(Global { identity: reference, is_constant: variable.is_constant })
    }

    fn read_global(&self, reference: Attr, offset: u64, ty: Type) -> Option<Constant> {
        let (cx, tables) = (&*self.module.context, &self.symbols.tables);
        let symbol = tables.resolve(cx, self.unit.table, reference)?;
        let target = &self.symbols.targets[tables.symbol(symbol).scope.table];
        let read =
            || Contents::of(self.module, target, op_at(self.module, tables.symbol(symbol).op));
        self.globals.get(symbol)?.contents.as_ref()?.get_or_init(read).read(cx, target, offset, ty)
    }
}
