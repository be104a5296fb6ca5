//! The life of one graph: built from a region, saturated, and written back if that pays.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::emit::{Planned, emit};
use super::import::{Order, Refusal, import};
use super::place::Plan;
use super::transfer::Transfer;
use super::{Imported, Job, Report, Stage, flags};
use crate::egraph::terms::{Cause, NoRules, Rewriter, Setting};
use crate::egraph::{Budget, Choice, RegionGraph, Stop};
use crate::ir::{Body, RegionId, Table};

/// The graph of one region.
pub(super) struct Unit<'g> {
    pub graph: RegionGraph<'g>,
    imported: Imported,
    region: RegionId,
    report: Report,
    /// When the current phase began, if phases are timed.
    clock: Option<Instant>,
}

impl Unit<'_> {
    fn lap(&mut self) -> Duration {
        let start = self.clock.as_mut().map(|start| std::mem::replace(start, Instant::now()));
        start.map(|start| start.elapsed()).unwrap_or_default()
    }

    fn show(&self, job: &Job, body: &Body, stage: Stage) {
        if let Some(observer) = job.observer {
            observer.observe(stage, &self.graph, body);
        }
    }

    pub fn budget(&self, job: &Job) -> Budget {
        let (has_user_rules, ops) = (self.graph.terms.has_user_rules(), self.imported.measure.ops);
        Budget::new(job.effort, job.limits, has_user_rules, ops as usize)
    }

    pub fn saturate(&mut self, job: &Job, body: &Body, budget: Budget) -> Stop {
        let rounds = &mut self.report.rounds;
        let stop = self.graph.saturate(budget, &mut |graph| {
            *rounds += 1;
            job.observer
                .iter()
                .for_each(|observer| observer.observe(Stage::Round(*rounds), graph, body));
            true
        });
        self.report.stop = stop;
        let explored = if stop == Stop::Interrupted { stop } else { self.graph.exploration };
        let is_cut_short =
            self.graph.terms.has_user_rules() && self.graph.terms.contradiction().is_none();
        self.report.cut_short =
            Some(explored).filter(|&stop| is_cut_short && stop != Stop::Saturated);
        let time = self.lap();
        self.report.times[1] += time;
        stop
    }

    /// Each rule that fired, and how often. A control rule counts once for all its steps on terms.
    fn fired(&self) -> Vec<(Cause, usize)> {
        let count = |causes: &mut dyn Iterator<Item = Cause>| {
            let mut counts = BTreeMap::new();
            causes.for_each(|cause| *counts.entry(cause).or_default() += 1);
            counts
        };
        let mut counts = count(&mut self.graph.terms.steps().iter().map(|step| step.cause));
        counts.extend(count(&mut self.graph.events.iter().map(|event| event.rule)));
        counts.into_iter().collect()
    }
}

impl<'j> Transfer<'_, 'j> {
    /// The graph of a region, before any sweep, or why the region is best left as it is.
    pub fn build<'g>(
        &mut self,
        region: RegionId,
        may_be_graph: bool,
        rewriter: &'g dyn Rewriter,
    ) -> Result<Unit<'g>, &'static str>
    where
        'j: 'g,
    {
        let Job { cx, cost, effort, trace, target, symbols, built_in, .. } = *self.job;
        let clock = trace.then(Instant::now);
        let setting =
            Setting { cx, rewriter, cost, effort, built_in, index_bits: target.index_bits, trace };
        let mut order = if may_be_graph { Order::Unknown } else { Order::AsWritten };
        let (graph, imported) = loop {
            let mut graph = RegionGraph::new(setting, target, symbols);
            graph.terms.stop = self.job.stop;
            if self.job.observer.is_some_and(|observer| observer.wants_proofs()) {
                graph.terms.record_proofs();
            }
            if self.depth == 0 {
                graph.function = symbols.own_properties();
                graph.skeleton.instrs = Table::with_capacity(self.old.op_count());
                graph.skeleton.vals = Table::with_capacity(self.old.value_count() + 16);
                graph.terms.reserve(2 * self.old.op_count());
            }
            match import(&mut graph, (self.old, &self.frozen), region, &mut self.maps, order) {
                Ok(imported) => break (graph, imported),
                Err(Refusal::OutOfOrder) => order = Order::ByUses,
                Err(Refusal::Because(reason)) => return Err(reason),
            }
        };
        self.has_graph_root |= order == Order::ByUses && self.depth == 0;

        let (before, after) = (imported.measure, imported.measure);
        let report = Report { before, after, ..Report::new(self.old, region) };
        let mut unit = Unit { graph, imported, region, report, clock };
        unit.report.times[0] = unit.lap();
        Ok(unit)
    }

    /// Writes a better form of a region, if it finds one.
    pub fn optimize(&mut self, region: RegionId, may_be_graph: bool) -> Option<RegionId> {
        let (job, old) = (self.job, self.old);
        old[region].blocks.first()?;
        if job.observer.is_some_and(|observer| observer.wants_built())
            && let Ok(mut unit) = self.build(region, may_be_graph, &NoRules)
        {
            unit.graph.terms.setting.built_in = false;
            unit.graph.class_values();
            unit.show(job, old, Stage::Built);
        }
        let rewriter = (job.rewriter)();
        let unit = self.build(region, may_be_graph, &*rewriter);
        let mut unit =
            unit.map_err(|reason| self.reports.push(Report::skipped(old, region, reason))).ok()?;
        unit.saturate(job, old, unit.budget(job));
        self.write(unit)
    }

    /// Writes the best form that a graph holds, unless that is no better than the input.
    pub fn write(&mut self, mut unit: Unit) -> Option<RegionId> {
        let terms = &unit.graph.terms;
        (unit.report.nodes, unit.report.classes) = (terms.node_count(), terms.class_count());
        unit.report.fired = unit.fired();
        // The reports of the regions inside come after this one's.
        let place = self.reports.len();
        let new = if terms.contradiction().is_some() {
            unit.report.wrong_rules = self.wrong_rules(unit.region, unit.budget(self.job));
            None
        } else {
            self.extract(&mut unit)
        };
        self.has_changed[self.depth.min(1)] |= new.is_some();
        // A loop that has left another is a construct the next time.
        self.has_changed[1] |= new.is_some() && unit.imported.has_invariant_loops;
        self.reports.insert(place, unit.report);
        new
    }

    fn extract(&mut self, unit: &mut Unit) -> Option<RegionId> {
        let (job, old) = (self.job, self.old);
        (!unit.graph.terms.has_overflowed()).then_some(())?;
        let choice = Choice::for_skeleton(&unit.graph)?;
        unit.report.is_optimal = choice.is_optimal;
        unit.show(job, old, Stage::Extracted(&choice));
        choice.commit(&mut unit.graph);
        if self.depth == 0 {
            self.summary = unit.graph.summary();
        }
        let allowed = flags::allowed_flags(&mut unit.graph, &choice);
        let plan = Plan::new(&mut unit.graph, &choice, &unit.imported)?;
        let before = unit.imported.measure;
        let is_kept = plan.measure < before || plan.measure == before && plan.hoists;
        unit.show(job, old, Stage::Placed { choice: &choice, is_kept });
        let Unit { graph, imported, .. } = &*unit;
        let planned = Planned { graph, choice: &choice, plan: &plan, imported, allowed: &allowed };
        let new = is_kept.then(|| emit(self, &planned)).flatten();
        unit.report.after = if new.is_some() { plan.measure } else { before };
        unit.report.times[2] = unit.lap();
        new
    }

    /// The rules that led to two constants in one class, from another run with a trace.
    fn wrong_rules(&mut self, region: RegionId, budget: Budget) -> Vec<Cause> {
        let rewriter = (self.job.rewriter)();
        let Ok(Unit { mut graph, .. }) = self.build(region, true, &*rewriter) else {
            return Vec::new();
        };
        graph.terms.setting.trace = true;
        graph.saturate(budget, &mut |_| true);
        let terms = &graph.terms;
        let culprits = terms.contradiction().map(|(a, b)| [a, b].map(|class| terms.resolve(class)));
        let touches =
            |class| culprits.is_some_and(|culprits| culprits.contains(&terms.resolve(class)));
        let steps =
            terms.steps().iter().filter(|step| touches(step.source) || touches(step.target));
        let mut rules: Vec<Cause> = steps.map(|step| step.cause).collect();
        rules.sort_unstable();
        rules.dedup();
        rules
    }
}
