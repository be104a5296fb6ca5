//! One line on a terminal that says how a long run is going.

use std::io::{IsTerminal, Write, stderr};
use std::time::Duration;

use satura::Optimizer;
use satura::pipeline::superopt::{Phase, Progress};

/// Shorter runs show nothing.
const QUIET: Duration = Duration::from_millis(500);
/// Goes to the start of the line and erases it.
const ERASE: &str = "\r\x1b[K";

/// Has `optimizer` show its progress on standard error, if that is a terminal.
pub fn on_terminal(optimizer: Optimizer) -> Optimizer {
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    if stderr().is_terminal() && !is_dumb { optimizer.on_progress(show) } else { optimizer }
}

fn show(progress: &Progress) {
    let Progress { phase, elapsed, cost_before, cost, done, total, .. } = *progress;
    let count = if total > 1 { format!(" {done}/{total}") } else { String::new() };
    let line = match phase {
        _ if elapsed < QUIET => return,
        Phase::Finished => ERASE.to_owned(),
        _ => format!(
            "{ERASE}{:.1} s  cost {cost_before} -> {cost}  {phase}{count}",
            elapsed.as_secs_f64()
        ),
    };
    // Progress that cannot be shown is no reason to fail.
    _ = stderr().write_all(line.as_bytes());
}
