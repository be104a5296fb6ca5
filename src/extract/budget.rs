//! How long exact extraction may go on.

use std::cell::Cell;

/// The steps between two calls of the stop callback: some tens of microseconds.
const POLL_INTERVAL: u64 = 4096;

/// A limit on work, and optionally a callback that can end the search sooner.
///
/// A step takes roughly 10 ns. Without a callback, the answer depends on the graph and the number
/// of steps alone.
#[derive(Clone, Copy)]
pub struct Budget<'a> {
    steps: u64,
    stop: Option<&'a dyn Fn() -> bool>,
}

impl<'a> Budget<'a> {
    /// At most about `steps` steps.
    pub fn work(steps: u64) -> Self {
        Self { steps, stop: None }
    }

    /// As long as a proof takes.
    pub fn unlimited() -> Self {
        Self::work(u64::MAX)
    }

    /// Also ends the search once `stop` returns true. It is called often, so it should be cheap.
    pub fn stop_when(self, stop: &'a dyn Fn() -> bool) -> Self {
        Self { stop: Some(stop), ..self }
    }
}

/// Counts the steps taken against a [`Budget`]. Once spent, it stays so.
pub(crate) struct Meter<'a> {
    budget: Budget<'a>,
    used: Cell<u64>,
    next_poll: Cell<u64>,
    stopped: Cell<bool>,
}

impl<'a> Meter<'a> {
    pub fn new(budget: Budget<'a>) -> Self {
        Self { budget, used: Cell::new(0), next_poll: Cell::new(0), stopped: Cell::new(false) }
    }

    pub fn used(&self) -> u64 {
        self.used.get()
    }

    /// Counts `steps`, and says whether the search may go on.
    pub fn spend(&self, steps: usize) -> bool {
        let used = self.used.get().saturating_add(steps as u64);
        self.used.set(used);
        if used >= self.next_poll.get() && !self.stopped.get() {
            self.next_poll.set(used.saturating_add(POLL_INTERVAL));
            self.stopped.set(self.budget.stop.is_some_and(|stop| stop()));
        }
        !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.stopped.get() || self.used.get() >= self.budget.steps
    }
}
