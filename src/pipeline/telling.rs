//! Turns the report of a run into what people read: explanations and statistics.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use serde::Serialize;

use super::price::price;
use super::superopt::Size;
use super::{Optimizer, Report};
use crate::dialect::llvm::pointees::Pointees;
use crate::egraph::matcher::Linked;
use crate::egraph::terms::Cause;
use crate::egraph::{Finding, Stop};
use crate::ir::{Module, Regions};

/// The figures of one or more runs.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// The version of this layout as JSON.
    pub version: u32,
    pub ops_before: u64,
    pub ops_after: u64,
    pub cost_before: u64,
    pub cost_after: u64,
    /// How many e-graphs were built, and their nodes, classes and rounds in all.
    pub graphs: usize,
    pub nodes: usize,
    pub classes: usize,
    pub rounds: usize,
    /// How many graphs stopped for each reason.
    pub stops: BTreeMap<&'static str, usize>,
    /// How many regions were left as they are, for each reason.
    pub skipped: BTreeMap<&'static str, usize>,
    /// By phase. Those of the engine are summed over the threads.
    pub seconds: BTreeMap<&'static str, f64>,
    /// How often each rule fired.
    pub rules: BTreeMap<String, usize>,
    /// The rules that matched so often that they were held back.
    pub backed_off: Vec<String>,
}

impl Stats {
    /// Adds a run of a tracing `optimizer`, which took a module from one size to another.
    pub fn add(&mut self, optimizer: &Optimizer, report: &Report, before: Size, after: Size) {
        self.version = 1;
        self.ops_before += before.ops;
        self.ops_after += after.ops;
        self.cost_before += before.cost;
        self.cost_after += after.cost;
        for graph in report.regions.iter().map(|region| &region.graph) {
            if let Some(reason) = graph.skipped {
                *self.skipped.entry(reason).or_default() += 1;
                continue;
            }
            self.graphs += 1;
            self.nodes += graph.nodes;
            self.classes += graph.classes;
            self.rounds += graph.rounds;
            let stop = match graph.stop {
                Stop::Saturated => "saturated",
                Stop::Fuel => "search limit",
                Stop::Rounds => "round limit",
                Stop::Nodes => "node limit",
                Stop::Interrupted => "interrupted",
            };
            *self.stops.entry(stop).or_default() += 1;
            for (phase, time) in ["build", "saturate", "extract"].into_iter().zip(graph.times) {
                *self.seconds.entry(phase).or_default() += time.as_secs_f64();
            }
            // A name with a colon is a reason why something was not done.
            for &(cause, count) in graph
                .fired
                .iter()
                .filter(|fired| !matches!(fired.0, Cause::Engine(name) if name.contains(':')))
            {
                *self.rules.entry(cause.name(optimizer.rules()).to_owned()).or_default() += count;
            }
        }
        report
            .symbols
            .iter()
            .for_each(|change| *self.rules.entry(change.rule.to_owned()).or_default() += 1);
        self.backed_off.extend(report.backed_off.iter().cloned());
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let join = |items: &mut dyn Iterator<Item = String>| items.collect::<Vec<_>>().join(", ");
        writeln!(f, "ops      {} -> {}", self.ops_before, self.ops_after)?;
        writeln!(f, "cost     {} -> {}", self.cost_before, self.cost_after)?;
        writeln!(
            f,
            "graphs   {}: {} nodes, {} classes, {} rounds",
            self.graphs, self.nodes, self.classes, self.rounds
        )?;
        writeln!(
            f,
            "stopped  {}",
            join(&mut self.stops.iter().map(|(reason, count)| format!("{count} {reason}")))
        )?;
        let phases = ["read", "build", "saturate", "extract", "optimize", "write"].into_iter();
        let mut times = phases
            .filter_map(|phase| Some(format!("{phase} {:.1} ms", self.seconds.get(phase)? * 1e3)));
        writeln!(f, "time     {}", join(&mut times))?;
        for (reason, count) in &self.skipped {
            writeln!(f, "skipped  {count}: {reason}")?;
        }
        if !self.backed_off.is_empty() {
            writeln!(f, "backed off: {}", self.backed_off.join(", "))?;
        }
        let mut rules: Vec<_> = self.rules.iter().collect();
        rules.sort_by_key(|&(_, &count)| std::cmp::Reverse(count));
        rules.iter().try_for_each(|(name, count)| writeln!(f, "{count:>8} {name}"))
    }
}

impl Optimizer {
    /// What all the ops of a module cost, and how many there are.
    pub fn size(&self, module: &Module) -> Size {
        let (cx, mut size, mut open) = (&*module.context, Size::default(), vec![Module::TOP]);
        while let Some(body) = open.pop().map(|id| &module.bodies[id]) {
            for op in body.walk(&body.roots).map(|op| &body[op]) {
                size.cost += price(cx, &*self.cost, body, op);
                size.ops += 1;
                if let Regions::Isolated(inner) = op.regions {
                    open.push(inner);
                }
            }
        }
        size
    }

    /// What became of the rule that [`Inspection::why_not`](super::Inspection) names: where it fired
    /// and whether its result is used, or else where its best match was and which test that failed.
    pub fn why_not(&self, module: &Module, report: &Report) -> String {
        const MOST_LINES: usize = 10;
        let Some(name) = &self.inspection.why_not else { return String::new() };
        let findings = || report.regions.iter().flat_map(|region| &region.graph.findings);
        let Some(best) = findings().map(|finding| finding.progress.min(Finding::FIRED)).max()
        else {
            let linked = Linked::new(self.rules(), &module.context).ok();
            let root =
                linked.and_then(|linked| self.probe(&linked, name).ok()).map(|it| it.root_name());
            let (file, root) = (module.source.name(), root.unwrap_or_default());
            return format!(
                "{file}: `{name}` does not match: no code that was optimized has {root}\n"
            );
        };
        let mut lines: Vec<_> = (findings().filter(|finding| finding.progress >= best))
            .map(|it| (it.progress, it.location.map(|location| location.offset), &it.text))
            .collect();
        lines.sort_unstable();
        lines.dedup();
        let mut text = String::new();
        for &(_, offset, finding) in lines.iter().take(MOST_LINES) {
            let place = offset.map(|offset| module.source.position(offset as usize));
            let place = place.map(|it| format!(":{}:{}", it.line, it.column)).unwrap_or_default();
            _ = writeln!(text, "{}{place}: `{name}` {finding}", module.source.name());
        }
        if lines.len() > MOST_LINES {
            _ = writeln!(text, "and {} more places", lines.len() - MOST_LINES);
        }
        text
    }

    /// A line for each change of a run with [`Inspection::explain`](super::Inspection): its place in
    /// the source, the op, and the rules that led to it. `module` is the result of the run.
    pub fn explain(&self, module: &Module, report: &Report) -> String {
        let mut lines: Vec<(u32, String)> = Vec::new();
        for change in report.regions.iter().flat_map(|region| &region.graph.changes) {
            let rules: Vec<&str> =
                change.rules.iter().map(|&cause| cause.name(self.rules())).collect();
            let op = change.op.map_or("block", |op| module.context.name(op));
            lines.push((change.location.offset, format!("{op}: {}", rules.join(" -> "))));
        }
        for graph in report.regions.iter().map(|region| &region.graph) {
            let line = |reason| (graph.location.offset, format!("region: stays: {reason}"));
            lines.extend(graph.skipped.map(line));
        }
        lines.extend(
            report.symbols.iter().map(|change| {
                (change.location.offset, format!("@{}: {}", change.name, change.rule))
            }),
        );
        lines.sort_by_key(|line| line.0);
        let mut text = String::new();
        let (source, mut at) = (&module.source, 0);
        let (mut row, mut column) = (source.lines_before() + 1, 1);
        for (offset, line) in lines {
            for c in source.text().get(at..offset as usize).unwrap_or_default().chars() {
                (row, column) = if c == '\n' { (row + 1, 1) } else { (row, column + 1) };
            }
            at = offset as usize;
            _ = writeln!(text, "{}:{row}:{column}: {line}", source.name());
        }
        let pointees = super::pointees::is_spirv(module).then(|| Pointees::deduce(module));
        for (name, _, function) in pointees.into_iter().flat_map(|all| all.functions) {
            for (at, pointee) in function
                .parameters
                .iter()
                .enumerate()
                .filter_map(|(at, pointee)| Some((at, pointee.as_ref()?)))
            {
                _ = writeln!(
                    text,
                    "{}: @{name}: parameter {at} points to {pointee}",
                    module.source.name()
                );
            }
        }
        text
    }
}
