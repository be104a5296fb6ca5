//! Builds a new body from an old one, region by region: optimized where that pays, else copied.

use std::time::Instant;

use super::emit::{Planned, emit};
use super::import::{Maps, import};
use super::place::Plan;
use super::{Imported, Job, Outcome, Report, Stage, choose, flags};
use crate::egraph::terms::{Cause, NoRules, Rewriter, Setting};
use crate::egraph::{Budget, Callee, RegionGraph};
use crate::ir::{BlockId, Body, Op, OpId, RegionId, Regions, Table, Traits, Value, verify};

/// Regions nested deeper than this in ops that are no constructs are copied as they are.
const MAX_DEPTH: usize = 32;

pub(super) struct Transfer<'t, 'j> {
    job: &'t Job<'j>,
    pub old: &'t Body,
    pub new: Body,
    /// The new value for each old one that a copied op or an inner region uses.
    pub values: Table<Value, Value>,
    blocks: Table<BlockId, BlockId>,
    maps: Maps,
    reports: Vec<Report>,
    summary: Callee,
    depth: usize,
    /// Some root, and some region below one, was replaced.
    has_changed: [bool; 2],
}

/// Also returns whether the region of an op in the body has changed.
pub(super) fn run(job: &Job, old: &Body) -> (Outcome, bool) {
    let mut transfer = Transfer {
        job,
        old,
        new: Body::default(),
        values: Table::filled(old.value_count(), Value(0)),
        blocks: Table::filled(old.block_count(), BlockId(0)),
        maps: Maps::new(old),
        reports: Vec::new(),
        summary: Callee::default(),
        depth: 0,
        has_changed: [false; 2],
    };
    let has_inner = old.roots.len() > 1 || old.walk(&old.roots).any(|op| is_inner(&old[op]));
    let holds_values = old.value_count() > 0 || old.block_count() > 1;
    for &root in old.roots.iter().filter(|_| holds_values || has_inner) {
        let region =
            transfer.optimize(root, true).or_else(|| has_inner.then(|| transfer.copy(root)));
        transfer.new.roots.extend(region);
    }
    let Transfer { new, reports, summary, has_changed: [root, inner], .. } = transfer;
    // A body that is wrong in this way would be a fault of the engine, which its user is spared.
    let is_valid = || {
        let holds = verify::dominance_holds(job.cx, &new, !root);
        debug_assert!(holds, "a value does not dominate its use");
        holds
    };
    let body = ((root || inner) && is_valid()).then_some(new);
    let summary = if old.roots.len() == 1 { summary } else { Callee::default() };
    (Outcome { body, summary, reports }, inner)
}

fn is_inner(op: &Op) -> bool {
    !op.inline_regions().is_empty()
}

impl<'j> Transfer<'_, 'j> {
    /// The regions of an old op, in which the `captured` values become `values`.
    pub fn regions_with(&mut self, op: OpId, captured: &[Value], values: Vec<Value>) -> Regions {
        let swap = |transfer: &mut Self, values: Vec<Value>| -> Vec<Value> {
            let pairs = captured.iter().zip(values);
            pairs.map(|(&old, new)| std::mem::replace(&mut transfer.values[old], new)).collect()
        };
        let before = swap(self, values);
        let regions = self.regions_of(op);
        swap(self, before);
        regions
    }

    fn regions_of(&mut self, op: OpId) -> Regions {
        let old = self.old;
        let Regions::Inline(regions) = &old[op].regions else { return old[op].regions.clone() };
        let traits = self.job.cx.facts(old[op].name).traits;
        let may_be_graph =
            !traits.contains(Traits::KNOWN) || traits.contains(Traits::GRAPH_REGIONS);
        self.depth += 1;
        let regions = regions.iter().map(|&region| {
            // An op that holds just one other often exists to say something about it.
            let is_wrapper = matches!(old[region].blocks[..], [block] if old[block].ops.len() <= 2);
            let is_free = !is_wrapper && self.depth <= MAX_DEPTH && !self.is_construct(op);
            is_free
                .then(|| self.optimize(region, may_be_graph))
                .flatten()
                .unwrap_or_else(|| self.copy(region))
        });
        let regions = Regions::Inline(regions.collect());
        self.depth -= 1;
        regions
    }

    /// Whether an op's regions belong to the graph of the region that it is in.
    fn is_construct(&self, op: OpId) -> bool {
        let (old, op) = (self.old, &self.old[op]);
        let operands: Vec<_> = op.operands.iter().map(|&value| old.type_of(value)).collect();
        let results: Vec<_> = op.results().map(|value| old.type_of(value)).collect();
        let signature = crate::dialect::Signature {
            cx: self.job.cx,
            target: self.job.target,
            name: op.name,
            properties: op.properties,
            attributes: op.attributes,
            operands: &operands,
            results: &results,
        };
        matches!(crate::dialect::role(&signature), crate::dialect::Role::Construct(_))
    }

    /// Copies a region. All its ops are made before any operand is set, which may come later.
    fn copy(&mut self, region: RegionId) -> RegionId {
        let old = self.old;
        let copy = self.new.add_region();
        for &block in &old[region].blocks {
            let new = self.new.add_block();
            self.new[copy].blocks.push(new);
            self.blocks[block] = new;
            for &value in &old[block].arguments {
                self.values[value] =
                    self.new.add_argument(new, old.type_of(value), old.location_of(value));
            }
            for &op in &old[block].ops {
                let id = self
                    .new
                    .add_op(old[op].clone(), old[op].results().map(|value| old.type_of(value)));
                self.new[new].ops.push(id);
                old[op]
                    .results()
                    .zip(self.new[id].results())
                    .for_each(|(from, to)| self.values[from] = to);
            }
        }
        for &block in &old[region].blocks {
            for (at, &op) in old[block].ops.iter().enumerate() {
                let id = self.new[self.blocks[block]].ops[at];
                self.new[id].operands.iter_mut().for_each(|value| *value = self.values[*value]);
                self.new[id].successors.iter_mut().for_each(|block| *block = self.blocks[*block]);
                if is_inner(&old[op]) {
                    self.new[id].regions = self.regions_of(op);
                }
            }
        }
        copy
    }

    fn build<'g>(
        &mut self,
        region: RegionId,
        may_be_graph: bool,
        rewriter: &'g dyn Rewriter,
        built_in: bool,
    ) -> Option<(RegionGraph<'g>, Imported)>
    where
        'j: 'g,
    {
        let Job { cx, cost, effort, trace, target, symbols, .. } = *self.job;
        let setting =
            Setting { cx, rewriter, cost, effort, built_in, index_bits: target.index_bits, trace };
        let mut graph = RegionGraph::new(setting, target, symbols);
        let imported = import(&mut graph, self.old, region, &mut self.maps, may_be_graph)?;
        Some((graph, imported))
    }

    /// Writes a better form of a region, if it finds one.
    fn optimize(&mut self, region: RegionId, may_be_graph: bool) -> Option<RegionId> {
        let (job, old) = (self.job, self.old);
        let observe = |stage: Stage, graph: &RegionGraph| {
            job.observer.iter().for_each(|o| o.observe(stage, graph, old))
        };
        if job.observer.is_some_and(|observer| observer.wants_built()) {
            let (mut graph, _) = self.build(region, may_be_graph, &NoRules, false)?;
            graph.class_values();
            observe(Stage::Built, &graph);
        }
        let mut clock = job.trace.then(Instant::now);
        let mut lap = || {
            clock
                .as_mut()
                .map(|start| std::mem::replace(start, Instant::now()).elapsed())
                .unwrap_or_default()
        };
        let rewriter = (job.rewriter)();
        let (mut graph, imported) = self.build(region, may_be_graph, &*rewriter, job.built_in)?;
        let to_build = lap();

        let budget =
            job.budget.unwrap_or_else(|| Budget::new(job.effort, imported.measure.ops as usize));
        let mut round = 0;
        let (stop, rounds) = graph.saturate(budget, &mut |graph| {
            round += 1;
            observe(Stage::Round(round), graph);
            !(job.stop)()
        });
        let report = self.reports.len();
        self.reports.push(Report {
            location: graph
                .skeleton
                .instrs
                .rows()
                .first()
                .map(|instr| instr.location)
                .unwrap_or_default(),
            before: imported.measure,
            after: imported.measure,
            nodes: graph.terms.node_count(),
            classes: graph.terms.class_count(),
            rounds,
            stop,
            is_optimal: false,
            fired: fired(&graph),
            times: [to_build, lap(), Default::default()],
            wrong_rules: Vec::new(),
        });
        if graph.terms.contradiction().is_some() {
            self.reports[report].wrong_rules = self.wrong_rules(region, budget);
            return None;
        }
        (!graph.terms.has_overflowed() && graph.keeps_rigid_blocks()).then_some(())?;

        let choice = choose::choose(&graph, job.stop)?;
        observe(Stage::Extracted(&choice), &graph);
        choice.commit(&mut graph);
        if self.depth == 0 {
            self.summary = graph.summary();
        }
        let allowed = flags::allowed_flags(&mut graph, &choice);
        let plan = Plan::new(&mut graph, &choice, &imported)?;
        let is_kept =
            plan.measure < imported.measure || plan.measure == imported.measure && plan.hoists;
        observe(Stage::Placed { choice: &choice, is_kept }, &graph);
        self.reports[report].is_optimal = choice.is_optimal;
        self.reports[report].times[2] = lap();
        is_kept.then_some(())?;
        let planned = Planned {
            graph: &graph,
            choice: &choice,
            plan: &plan,
            imported: &imported,
            allowed: &allowed,
        };
        let new = emit(self, &planned)?;
        self.reports[report].after = plan.measure;
        self.has_changed[self.depth.min(1)] = true;
        Some(new)
    }

    /// The rules that led to two constants in one class, from another run with a trace.
    fn wrong_rules(&mut self, region: RegionId, budget: Budget) -> Vec<Cause> {
        let rewriter = (self.job.rewriter)();
        let Some((mut graph, _)) = self.build(region, false, &*rewriter, self.job.built_in) else {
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

fn fired(graph: &RegionGraph) -> Vec<(Cause, usize)> {
    let steps = graph.terms.steps().iter().map(|step| step.cause);
    let is_event = |cause: &Cause| {
        matches!(cause, Cause::Engine(_)) && graph.events.iter().any(|event| event.rule == *cause)
    };
    let mut counts = std::collections::BTreeMap::new();
    steps.for_each(|cause| *counts.entry(cause).or_default() += 1);
    counts.retain(|cause, _| !is_event(cause));
    graph.events.iter().for_each(|event| *counts.entry(event.rule).or_default() += 1);
    counts.into_iter().collect()
}
