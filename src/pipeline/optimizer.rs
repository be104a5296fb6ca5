//! The optimizer's settings, and what it reports of a run.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::engine::Engine;
use super::{rounds, superopt};
use crate::cost::{CostModel, Model};
use crate::egraph::matcher::{Linked, Probe};
use crate::egraph::terms::Cause;
use crate::egraph::{Effort, Limits, Stop};
use crate::ir::verify::verify;
use crate::ir::{Diagnostic, Error, Module, Severity, Text};
use crate::ir_bridge;
use crate::pdl::Rules;
use crate::verify::rules::refutes_reverse;

/// Optimizes modules. One optimizer serves any number of them, from any number of threads.
///
/// Functions are optimized in parallel on the current `rayon` pool, and the result is the same for
/// any number of threads.
///
/// ```
/// use satura::cost::Model;
/// use satura::{Effort, Module, Optimizer};
///
/// let optimizer = Optimizer::new().effort(Effort::Max).cost_model(Model::Size.boxed());
/// let mut module = Module::parse("func.func private @unused()")?;
/// assert_eq!(optimizer.optimize(&mut module)?.erased, 1);
/// # Ok::<(), satura::Error>(())
/// ```
#[derive(Clone)]
pub struct Optimizer {
    rules: Rules,
    pub(super) built_in: bool,
    pub(super) cost: Arc<dyn CostModel>,
    pub(super) effort: Effort,
    pub(super) limits: Limits,
    pub(super) inlines: bool,
    pub(super) trace: bool,
    pub(super) inspection: super::Inspection,
    pub(super) time_limit: Option<Duration>,
    pub(super) controls: superopt::Controls,
}

/// What a run did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// What the user should know, such as a rule that turned out to be wrong.
    pub warnings: Vec<Diagnostic>,
    /// How many symbols were erased, for whatever reason.
    pub erased: usize,
    /// How many functions gave way to an equal one.
    pub merged: usize,
    /// How many calls were inlined.
    pub inlined: usize,
    /// Each e-graph that was built, under [`Optimizer::trace`]; else those that a warning is about.
    pub regions: Vec<RegionReport>,
    /// The names of the rules that matched so often that they were held back.
    pub backed_off: Vec<String>,
    /// What became of symbols, under [`Optimizer::trace`].
    pub symbols: Vec<SymbolChange>,
    /// At [`Effort::Max`], what the run gained and why it ended.
    pub search: Option<superopt::Summary>,
}

/// A symbol that was erased, merged or inlined.
#[derive(Clone, Debug)]
pub struct SymbolChange {
    /// The name of the rule.
    pub rule: &'static str,
    /// The symbol's name.
    pub name: Text,
    /// Of the symbol, or of the call.
    pub location: crate::ir::Location,
}

/// What became of one e-graph.
#[derive(Clone, Debug)]
pub struct RegionReport {
    /// The name of the function, or other symbol, that it is in.
    pub symbol: Option<Text>,
    pub graph: ir_bridge::Report,
}

impl Default for Optimizer {
    fn default() -> Self {
        Self::new()
    }
}

impl Optimizer {
    /// An optimizer with the built-in rules, the latency model and the default effort.
    pub fn new() -> Self {
        Self::with_rules(Rules::builtin())
    }

    /// An optimizer with these rules alone. Unless the built-in rules are among them, constants are
    /// not folded either; dead code and common subexpressions still go.
    pub fn with_rules(rules: Rules) -> Self {
        let built_in = rules.iter().any(|rule| rule.built_in);
        Self {
            built_in,
            rules: rules.with_one_way(&refutes_reverse),
            cost: Model::default().boxed().into(),
            effort: Effort::default(),
            limits: Limits::default(),
            inlines: true,
            trace: false,
            inspection: super::Inspection::default(),
            time_limit: None,
            controls: superopt::Controls::default(),
        }
    }

    /// Sets how hard to look for better code.
    #[must_use]
    pub fn effort(self, effort: Effort) -> Self {
        Self { effort, ..self }
    }

    /// Stops the rules from adding e-nodes to a graph of this size, whatever the effort.
    #[must_use]
    pub fn node_limit(self, nodes: usize) -> Self {
        Self { limits: Limits { nodes: Some(nodes), ..self.limits }, ..self }
    }

    /// Stops the rules after so many iterations on a graph, whatever the effort. In an iteration, a
    /// user's rules go one step further.
    #[must_use]
    pub fn iter_limit(self, iterations: usize) -> Self {
        Self { limits: Limits { iterations: Some(iterations), ..self.limits }, ..self }
    }

    /// Sets what counts as better code.
    #[must_use]
    pub fn cost_model(self, cost: Box<dyn CostModel>) -> Self {
        Self { cost: cost.into(), ..self }
    }

    /// Sets whether private functions are inlined where that pays, as they are by default.
    #[must_use]
    pub fn inline(self, inlines: bool) -> Self {
        Self { inlines, ..self }
    }

    /// Makes each run stop searching after this long and keep the best that it has found. The
    /// result then depends on the machine.
    #[must_use]
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Sets whether the report tells of each e-graph: its size, its rules and its times.
    #[must_use]
    pub fn trace(self, trace: bool) -> Self {
        Self { trace, ..self }
    }

    /// Sets what to record of each e-graph, in the reports of a run. Anything turns the trace on.
    #[must_use]
    pub fn inspect(self, inspection: super::Inspection) -> Self {
        Self { trace: self.trace || inspection.is_on(), inspection, ..self }
    }

    /// The rules in force.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// Verifies `module` and optimizes it in place.
    ///
    /// # Errors
    /// If the module is not valid, or a rule cannot be used with it. It is then unchanged.
    pub fn optimize(&self, module: &mut Module) -> Result<Report, Error> {
        verify(module)?;
        self.optimize_verified(module)
    }

    /// [`Self::optimize`] for a module that has passed [`verify`], as those of a
    /// [`Document`](super::host::Document) have. Any other may cause a panic.
    ///
    /// # Errors
    /// If a rule cannot be used with the module. It is then unchanged.
    pub fn optimize_verified(&self, module: &mut Module) -> Result<Report, Error> {
        if self.effort == Effort::Max {
            return superopt::run(self, module);
        }
        let deadline = self.deadline();
        self.run_rules(module, &|| self.is_over(deadline))
    }

    /// When a run that starts now must end.
    pub(super) fn deadline(&self) -> Option<Instant> {
        self.time_limit.and_then(|limit| Instant::now().checked_add(limit))
    }

    /// Whether the time is up, or the run has been cancelled.
    pub(super) fn is_over(&self, deadline: Option<Instant>) -> bool {
        deadline.is_some_and(|deadline| Instant::now() >= deadline) || self.controls.is_cancelled()
    }

    /// Takes a verified module to a fixpoint of the rules, or as far as `stop` allows.
    pub(super) fn run_rules(
        &self,
        module: &mut Module,
        stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<Report, Error> {
        let rules = Linked::new(&self.rules, &module.context)?;
        let evidence = super::pointees::Evidence::record(module);
        let inspected = self.inspection.is_on().then(|| {
            let bodies = std::mem::take(&mut module.bodies);
            let shell = module.clone();
            module.bodies = bodies;
            shell
        });
        let probe =
            self.inspection.why_not.as_ref().map(|name| self.probe(&rules, name)).transpose()?;
        let engine = Engine { optimizer: self, rules: &rules, stop, inspected, probe };
        let mut report = rounds::run(&engine, module)?;
        evidence.restore(module);
        report.warnings = rules.warnings();
        report.backed_off = rules.backed_off().iter().map(|rule| rule.name().to_owned()).collect();
        let wrong = report.regions.iter().filter(|region| !region.graph.wrong_rules.is_empty());
        let warnings = wrong.take(Error::MOST).map(|region| self.blame(module, &region.graph));
        report.warnings.extend(warnings);
        report.warnings.extend(limit_notice(&report.regions));
        Ok(report)
    }

    pub(super) fn probe(&self, rules: &Arc<Linked>, name: &str) -> Result<Probe, Error> {
        // A user's rule hides a built-in one of its name.
        let number = self.rules.all().iter().rposition(|rule| rule.name() == name);
        number
            .and_then(|number| Probe::new(rules, number as u32))
            .ok_or_else(|| Error::new(format!("no rule is named `{name}`")))
    }

    fn blame(&self, module: &Module, graph: &ir_bridge::Report) -> Diagnostic {
        let name = |cause: &Cause| match cause {
            Cause::Rule(number) => Some(format!("'{}'", self.rules.all()[*number as usize].name())),
            _ => None,
        };
        let names: Vec<String> = graph.wrong_rules.iter().filter_map(name).collect();
        let message = format!(
            "two different constants were found equal, so this code stays as it was; \
             one of these rules is wrong: {}",
            names.join(", ")
        );
        module.source.diagnostic(Severity::Warning, graph.location.offset as usize, message)
    }
}

/// The one line that tells where a limit has cut users' rules short.
fn limit_notice(regions: &[RegionReport]) -> Option<Diagnostic> {
    let stop = regions.iter().filter_map(|region| region.graph.cut_short).max()?;
    let (limit, remedy) = match stop {
        Stop::Nodes => ("the node limit", "; `--node-limit` raises it"),
        Stop::Rounds => ("the iteration limit", "; `--iter-limit` raises it"),
        Stop::Interrupted => ("the time limit", ""),
        Stop::Fuel | Stop::Saturated => ("the limit on matching", "; it grows with `--node-limit`"),
    };
    let stopped = regions.iter().filter(|region| region.graph.cut_short == Some(stop));
    let names: std::collections::BTreeSet<&str> =
        stopped.map(|region| region.symbol.as_deref().unwrap_or("module")).collect();
    let others = match names.len() - 1 {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let message = format!("{limit} cut the rules short in @{}{others}{remedy}", names.first()?);
    Some(Diagnostic { severity: Severity::Warning, message, position: None })
}
