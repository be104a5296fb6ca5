//! Regions into an e-graph, and the chosen nodes back out.
//!
//! A region, with the regions of the constructs in it, is one graph. The regions of any other op
//! are graphs of their own, so nothing moves into or out of them.

mod cycles;
mod emit;
mod flags;
mod import;
mod place;
mod steps;
mod structure;
mod transfer;
mod unit;

use std::time::Duration;

use self::import::Imported;
pub use self::steps::Steps;
use crate::cost::CostModel;
use crate::dialect::Target;
use crate::dialect::limits::{self, Frozen};
use crate::egraph::terms::{Cause, Rewriter};
use crate::egraph::{Callee, Change, Choice, Effort, Finding, Limits, RegionGraph, Stop, Symbols};
use crate::ir::{Body, Context, Location, RegionId};

/// How often a body is optimized again with more of its operands frozen.
const MOST_ATTEMPTS: usize = 4;

/// All that the optimization of one body works with.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub cx: &'a Context,
    /// Makes the rules for one graph.
    pub rewriter: &'a dyn Fn() -> Box<dyn Rewriter + 'a>,
    pub cost: &'a dyn CostModel,
    pub symbols: &'a dyn Symbols,
    pub target: &'a Target,
    pub effort: Effort,
    pub limits: Limits,
    /// Whether constants fold and the normal forms apply.
    pub built_in: bool,
    /// Whether to record which rules fire, and to time the phases.
    pub trace: bool,
    /// Asked now and then; true ends saturation with what has been found.
    pub stop: &'a dyn Fn() -> bool,
    /// Is shown each graph at each stage.
    pub observer: Option<&'a dyn Observer>,
}

/// A point in the life of a graph.
#[derive(Clone, Copy)]
pub enum Stage<'a> {
    /// Every value has its class, and no rule has run.
    Built,
    /// After this many rounds.
    Round(usize),
    /// Saturation is over, and these nodes were chosen.
    Extracted(&'a Choice),
    /// Dead code is gone; `is_kept` tells whether the result replaces the input.
    Placed { choice: &'a Choice, is_kept: bool },
}

/// Looks at graphs as they are optimized.
pub trait Observer {
    /// Whether to build each graph once more without rules, for [`Stage::Built`].
    fn wants_built(&self) -> bool {
        false
    }

    /// Whether graphs record what each rule has matched and built.
    fn wants_proofs(&self) -> bool {
        false
    }

    /// Is shown the graph of a region of `body`.
    fn observe(&self, stage: Stage, graph: &RegionGraph, body: &Body);
}

/// What a region costs: its ops by the cost model, then the count of ops, blocks and arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Measure {
    pub cost: u64,
    pub size: u64,
    pub ops: u64,
}

impl Measure {
    fn add_op(&mut self, cost: u32) {
        *self = Self { cost: self.cost + u64::from(cost), size: self.size + 1, ops: self.ops + 1 };
    }
}

/// What became of one graph.
#[derive(Clone, Debug)]
pub struct Report {
    /// Of the region's first op.
    pub location: Location,
    /// Why the region was left as it is, if no graph was made of it or none could be used.
    pub skipped: Option<&'static str>,
    pub before: Measure,
    /// The same as `before` if the region keeps its input form.
    pub after: Measure,
    pub nodes: usize,
    pub classes: usize,
    pub rounds: usize,
    pub stop: Stop,
    /// Why users' rules did not run dry, if there are any and they did not.
    pub cut_short: Option<Stop>,
    /// No cheaper choice of nodes exists in the graph.
    pub is_optimal: bool,
    /// Each rule that fired and how often, sorted, if the job asks for a trace.
    pub fired: Vec<(Cause, usize)>,
    /// The time to build, to saturate and to extract, if the job asks for a trace.
    pub times: [Duration; 3],
    /// The rules that made two constants equal, if any did. The region then stays as it was.
    pub wrong_rules: Vec<Cause>,
    /// What an observer has drawn or exported of this graph and the others of its body.
    pub dumps: Vec<Dump>,
    /// What an observer has found changed there.
    pub changes: Vec<Change>,
    /// What an observer has found of one rule there.
    pub findings: Vec<Finding>,
}

impl Report {
    fn new(body: &Body, region: RegionId) -> Self {
        let first = body.walk(&[region]).next();
        Self {
            location: first.map(|op| body[op].location).unwrap_or_default(),
            skipped: None,
            before: Measure::default(),
            after: Measure::default(),
            nodes: 0,
            classes: 0,
            rounds: 0,
            stop: Stop::Rounds,
            cut_short: None,
            is_optimal: false,
            fired: Vec::new(),
            times: Default::default(),
            wrong_rules: Vec::new(),
            dumps: Vec::new(),
            changes: Vec::new(),
            findings: Vec::new(),
        }
    }

    fn skipped(body: &Body, region: RegionId, reason: &'static str) -> Self {
        Self { skipped: Some(reason), ..Self::new(body, region) }
    }
}

/// A graph as text.
#[derive(Clone, Debug)]
pub struct Dump {
    /// `before`, `round-1` and so on, or `after`.
    pub stage: String,
    /// `dot` or `json`.
    pub format: &'static str,
    pub text: String,
}

/// The result of optimizing one body.
#[derive(Debug)]
pub struct Outcome {
    /// `None` if the body stays as it was.
    pub body: Option<Body>,
    /// What a call of it does, if it is the body of a function.
    pub summary: Callee,
    pub reports: Vec<Report>,
}

impl Outcome {
    /// The outcome of leaving a body as it is.
    pub fn skipped(body: &Body, reason: &'static str) -> Self {
        let reports = body.roots.first().map(|&root| Report::skipped(body, root, reason));
        Self { body: None, summary: Callee::unexamined(), reports: reports.into_iter().collect() }
    }
}

/// Optimizes the regions of a body, but not the bodies of the isolated ops in it.
pub fn optimize_body(job: &Job, body: &Body) -> Outcome {
    if let Some(reason) = limits::hindrance(job.cx, job.target, body) {
        return Outcome::skipped(body, reason);
    }
    let (mut outcome, inner_changed) = run_within_limits(job, body);
    // What an inner region no longer captures may now be dead, and two inner regions may now be equal.
    if let Some(first) =
        outcome.body.as_ref().filter(|_| inner_changed && job.effort > Effort::Fast)
    {
        let (second, _) = run_within_limits(&Job { observer: None, ..*job }, first);
        for (report, later) in outcome.reports.iter_mut().zip(&second.reports).take(1) {
            report.after = report.after.min(later.after);
        }
        outcome.body = second.body.or(outcome.body);
    }
    outcome
}

/// Optimizes a body once, and freezes the operands that would come to break a limit. Also returns
/// whether the region of an op in the body has changed.
fn run_within_limits(job: &Job, body: &Body) -> (Outcome, bool) {
    let Job { cx, target, .. } = *job;
    if !limits::may_apply(cx, target) {
        return transfer::run(job, body, Frozen::default());
    }
    let (mut frozen, mut attempts) = (Frozen::of(cx, body), 0);
    loop {
        let result = transfer::run(&Job { observer: None, ..*job }, body, frozen.clone());
        let breaches =
            result.0.body.as_ref().map(|new| limits::new_breaches(cx, target, new, [body]));
        attempts += 1;
        match breaches.as_deref() {
            Some(all @ [first, ..]) => {
                if attempts == MOST_ATTEMPTS || !frozen.add_breaches(cx, body, all) {
                    return (Outcome::skipped(body, first.reason), false);
                }
            }
            // An observer sees only the attempt that counts.
            _ if job.observer.is_some() => return transfer::run(job, body, frozen),
            _ => return result,
        }
    }
}
