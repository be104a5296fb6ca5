//! How a caller limits, cancels and watches a run.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::pipeline::Optimizer;

type Listener = dyn Fn(&Progress) + Send + Sync;

/// The settings of an [`Optimizer`] that matter for long runs.
#[derive(Clone, Default)]
pub(in crate::pipeline) struct Controls {
    cancel: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    pub(super) progress: Option<Arc<Listener>>,
    pub(super) work_limit: Option<u64>,
}

impl Controls {
    pub fn is_cancelled(&self) -> bool {
        self.cancel.as_ref().is_some_and(|cancel| cancel())
    }
}

/// Where a run at [`Effort::Max`](crate::Effort::Max) has got to.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// What it is doing.
    pub phase: Phase,
    /// The time since it began.
    pub elapsed: Duration,
    /// What the input cost.
    pub cost_before: u64,
    /// What the best module so far costs.
    pub cost: u64,
    /// How many pieces of straight-line code this phase has searched.
    pub done: usize,
    /// How many it has in all. A phase that runs rules has none.
    pub total: usize,
}

/// A part of a run at [`Effort::Max`](crate::Effort::Max). All but the last can come again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// The optimizer at default effort.
    Simplifying,
    /// The explosive rules, and exact extraction.
    Saturating,
    /// Normal forms, enumeration and proofs.
    Searching,
    /// The run is over.
    Finished,
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Phase::Simplifying => "simplifying",
            Phase::Saturating => "saturating",
            Phase::Searching => "searching",
            Phase::Finished => "finished",
        })
    }
}

impl Optimizer {
    /// Makes a run stop, and keep the best that it has found, once `cancel` returns true. It is
    /// called often and from several threads, and once true it must stay so.
    #[must_use]
    pub fn cancel_when(mut self, cancel: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        self.controls.cancel = Some(Arc::new(cancel));
        self
    }

    /// Has a run at maximal effort call `progress` at each phase, and about ten times a second.
    #[must_use]
    pub fn on_progress(mut self, progress: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        self.controls.progress = Some(Arc::new(progress));
        self
    }

    /// Limits the search beyond rules to about this many steps for a module, of which one thread
    /// takes about 10⁸ a second. Unlike a time limit, it gives the same result on every run.
    ///
    /// Without this or a time limit, the limit is 3·10⁹.
    #[must_use]
    pub fn work_limit(mut self, steps: u64) -> Self {
        self.controls.work_limit = Some(steps);
        self
    }
}
