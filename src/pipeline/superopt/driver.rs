//! The schedule of a run at maximal effort: rules and searches in turn, each from the best so far.
//!
//! The module is valid and no worse after every phase, so a run can stop anywhere. The cheap phases
//! come first, and under a time limit each early one gets only a part of what is left.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::controls::{Phase, Progress};
use super::pass::Pass;
use super::report::{Size, StopReason, Summary};
use super::search::{DEEP_ROUNDS, Depth};
use crate::dialect::Target;
use crate::egraph::Effort;
use crate::ir::symbols::SymbolUses;
use crate::ir::{BodyId, Diagnostic, Error, Module, Severity};
use crate::pipeline::program::{CallGraph, Symbols};
use crate::pipeline::{Optimizer, Report};

/// The steps of search for one module, unless a limit on time or work is given.
const DEFAULT_WORK: u64 = 3_000_000_000;
/// About how many steps a thread takes in a second.
const STEPS_PER_SECOND: f64 = 1e8;
/// How often the rules and the deep search may hand a better program to each other.
const MOST_RESTARTS: usize = 8;
/// With this much time left, ever longer walks are worth a try.
const AMPLE_TIME: Duration = Duration::from_secs(10);
const HEARTBEAT: Duration = Duration::from_millis(100);

/// The clock and the caller's callbacks, which all threads share.
struct Watch<'a> {
    optimizer: &'a Optimizer,
    started: Instant,
    progress: Mutex<Progress>,
}

impl Watch<'_> {
    fn time_left(&self) -> Option<Duration> {
        Some(self.optimizer.time_limit?.saturating_sub(self.started.elapsed()))
    }

    /// A stop callback that allows `fraction` of the time that is left.
    fn allowing(&self, fraction: f64) -> impl Fn() -> bool + Sync {
        let reserve = self.time_left().map(|left| left.mul_f64(1.0 - fraction));
        move || {
            self.update(false, |_| {});
            self.optimizer.controls.is_cancelled()
                || reserve.is_some() && self.time_left() <= reserve
        }
    }

    /// Changes the progress, and tells the caller if it is news or a heartbeat is due.
    fn update(&self, is_news: bool, change: impl FnOnce(&mut Progress)) {
        let Some(callback) = &self.optimizer.controls.progress else { return };
        let Ok(mut progress) = self.progress.lock() else { return };
        change(&mut progress);
        if is_news || self.started.elapsed() >= progress.elapsed + HEARTBEAT {
            progress.elapsed = self.started.elapsed();
            callback(&progress);
        }
    }
}

struct Run<'a> {
    watch: &'a Watch<'a>,
    module: &'a mut Module,
    report: Report,
    summary: Summary,
    /// The steps that searches may still take, unless only the time limit holds them.
    work_left: Option<u64>,
    searches: u64,
    /// Whether the last deep search was cut short.
    is_partial: bool,
}

/// Optimizes a verified module at maximal effort.
pub(in crate::pipeline) fn run(
    optimizer: &Optimizer,
    module: &mut Module,
) -> Result<Report, Error> {
    run_with(optimizer, module, which::which("z3").is_ok())
}

pub(super) fn run_with(
    optimizer: &Optimizer,
    module: &mut Module,
    has_solver: bool,
) -> Result<Report, Error> {
    let (started, before) = (Instant::now(), size(optimizer, module));
    let (cost_before, cost, elapsed) = (before.cost, before.cost, Duration::ZERO);
    let progress =
        Progress { phase: Phase::Simplifying, elapsed, cost_before, cost, done: 0, total: 0 };
    let watch = Watch { optimizer, started, progress: Mutex::new(progress) };
    let summary = Summary {
        before,
        after: before,
        stop: StopReason::Exhausted,
        is_extraction_optimal: false,
        replaced: 0,
        has_solver,
    };
    let work_left =
        optimizer.controls.work_limit.or(optimizer.time_limit.is_none().then_some(DEFAULT_WORK));
    let mut run = Run {
        watch: &watch,
        module,
        report: Report::default(),
        summary,
        work_left,
        searches: 0,
        is_partial: false,
    };
    run.schedule()?;
    Ok(run.finish())
}

/// The bodies of the functions, each with its target.
fn functions(module: &Module) -> Vec<(BodyId, Target)> {
    let symbols = Symbols::new(module);
    let graph = CallGraph::new(&symbols, &SymbolUses::new(module, &symbols.tables));
    let units = graph.units.rows().iter();
    units.map(|unit| (unit.body, symbols.target_of(module, unit))).collect()
}

fn size(optimizer: &Optimizer, module: &Module) -> Size {
    let bodies = functions(module).into_iter().map(|(body, _)| &module.bodies[body]);
    Size::of(&module.context, bodies, &*optimizer.cost)
}

impl Run<'_> {
    fn schedule(&mut self) -> Result<(), Error> {
        self.apply_rules(Effort::Default, 1.0)?;
        self.search(Depth::Shallow, 0.5);
        self.apply_rules(Effort::Max, 0.25)?;
        let mut depth = Depth::Deep;
        let mut rounds = DEEP_ROUNDS;
        for _ in 0..MOST_RESTARTS {
            if self.search(depth, 0.9) && self.apply_rules(Effort::Max, 0.5)? {
                depth = Depth::Deep;
            } else if rounds == DEEP_ROUNDS || self.watch.time_left() > Some(AMPLE_TIME) {
                rounds *= 3;
                depth = Depth::Wandering(rounds);
            } else {
                break;
            }
        }
        Ok(())
    }

    fn begin(&self, phase: Phase, total: usize) {
        let cost = self.summary.after.cost;
        self.watch.update(true, |now| *now = Progress { phase, cost, done: 0, total, ..*now });
    }

    /// Measures the module, and says whether it has got cheaper.
    fn has_gained(&mut self) -> bool {
        let now = size(self.watch.optimizer, self.module);
        now.cost < std::mem::replace(&mut self.summary.after, now).cost
    }

    /// Runs the optimizer for `fraction` of the time left. Returns whether the cost fell.
    fn apply_rules(&mut self, effort: Effort, fraction: f64) -> Result<bool, Error> {
        let (optimizer, stop) = (self.watch.optimizer, self.watch.allowing(fraction));
        let is_max = effort == Effort::Max;
        if is_max && stop() {
            return Ok(false);
        }
        self.begin(if is_max { Phase::Saturating } else { Phase::Simplifying }, 0);
        let traced = optimizer.clone().effort(effort).trace(optimizer.trace || is_max);
        let mut report = traced.run_rules(self.module, &stop)?;
        self.summary.is_extraction_optimal =
            is_max && !stop() && report.regions.iter().all(|it| it.graph.is_optimal);
        report.regions.retain(|region| optimizer.trace || !region.graph.wrong_rules.is_empty());
        self.absorb(report);
        Ok(self.has_gained())
    }

    fn absorb(&mut self, report: Report) {
        let all = &mut self.report;
        for warning in report.warnings {
            if all.warnings.iter().all(|known| known.to_string() != warning.to_string()) {
                all.warnings.push(warning);
            }
        }
        all.backed_off.extend(report.backed_off);
        all.backed_off.sort_unstable();
        all.backed_off.dedup();
        all.regions.extend(report.regions);
        all.erased += report.erased;
        all.merged += report.merged;
        all.inlined += report.inlined;
    }

    /// Searches with `fraction` of the time and work left. Returns whether anything was replaced.
    fn search(&mut self, depth: Depth, fraction: f64) -> bool {
        let (watch, stop) = (self.watch, self.watch.allowing(fraction));
        // Whoever turns the built-in rules off wants the code changed by their own rules alone.
        if !watch.optimizer.built_in || stop() {
            return false;
        }
        // The clock ends the search anyway; this only keeps one window from taking all the time.
        let threads = rayon::current_num_threads() as f64;
        let by_time =
            watch.time_left().map(|left| left.as_secs_f64() * STEPS_PER_SECOND * threads * 2.0);
        let work = self.work_left.map(|left| left as f64).or(by_time).unwrap_or(0.0) * fraction;
        self.searches += 1;
        let cost = self.summary.after.cost;
        let pass = Pass {
            depth,
            seed: self.searches,
            work: work as u64,
            has_solver: self.summary.has_solver,
            cost: &*watch.optimizer.cost,
            stop: &stop,
            on_start: &|total| {
                watch.update(true, |now| {
                    *now = Progress { phase: Phase::Searching, cost, done: 0, total, ..*now }
                })
            },
            on_window: &|saving| {
                watch.update(false, |now| {
                    (now.done, now.cost) = (now.done + 1, now.cost.saturating_sub(saving))
                })
            },
        };
        let outcome = pass.run(self.module, &functions(self.module));
        self.work_left = self.work_left.map(|left| left.saturating_sub(outcome.work));
        self.is_partial =
            outcome.is_partial || self.is_partial && matches!(depth, Depth::Wandering(_));
        self.summary.replaced += outcome.replaced;
        if outcome.replaced > 0 {
            self.has_gained();
        }
        outcome.replaced > 0
    }

    fn finish(mut self) -> Report {
        let optimizer = self.watch.optimizer;
        let is_late = self.watch.time_left().is_some_and(|left| left.is_zero());
        self.summary.stop = match () {
            () if optimizer.controls.is_cancelled() => StopReason::Cancelled,
            () if is_late || self.is_partial && self.work_left.is_none() => StopReason::TimeLimit,
            () if self.is_partial => StopReason::WorkLimit,
            () => StopReason::Exhausted,
        };
        if !self.summary.has_solver && optimizer.built_in {
            let message =
                "z3 is not on PATH, so the replacements that only it can prove were skipped";
            self.report.warnings.push(Diagnostic {
                severity: Severity::Warning,
                message: message.into(),
                position: None,
            });
        }
        self.begin(Phase::Finished, 0);
        Report { search: Some(self.summary), ..self.report }
    }
}
