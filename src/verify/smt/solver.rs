//! Talks SMT-LIB to one z3 process.
//!
//! Every query has a budget in z3's own steps, so that no answer depends on a clock. Some of z3's
//! procedures forget to count, so one that runs far beyond its budget is ended, and knows no answer.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use num_bigint::BigUint;

use crate::ir::Error;

/// The line that follows each reply.
const END: &str = "satura-end";

/// How often a waiting query asks whether to stop.
const POLL: Duration = Duration::from_millis(10);

/// A query may take this long, and a second more for each [`SLOWEST_STEPS`] of its budget.
const PATIENCE: Duration = Duration::from_secs(20);

/// About a fiftieth of the steps that z3 takes in a second.
const SLOWEST_STEPS: u64 = 100_000;

/// A running z3. It ends when this is dropped.
pub struct Solver<'a> {
    child: Child,
    input: ChildStdin,
    /// Filled by a thread, so that z3 never waits for us to read while we write.
    replies: Receiver<String>,
    stop: &'a dyn Fn() -> bool,
    stopped: bool,
}

/// Whether a formula can be made true.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Answer<Model> {
    No,
    Yes(Model),
    Unknown,
}

/// A formula, as SMT-LIB commands.
pub(crate) struct Query {
    /// Declarations and assertions.
    pub script: String,
    /// The tactic that decides it.
    pub tactic: &'static str,
    /// Bit vectors whose values are wanted if it is satisfiable.
    pub shown: Vec<String>,
}

impl<'a> Solver<'a> {
    /// Starts the `z3` on `PATH`.
    pub fn start() -> Result<Self, Error> {
        Self::start_until(&|| false)
    }

    /// Starts a solver that ends as soon as `stop` holds, and from then on knows no answer.
    pub fn start_until(stop: &'a dyn Fn() -> bool) -> Result<Self, Error> {
        let mut command = Command::new("z3");
        command
            .args(["-smt2", "-in"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let failure = |error| {
            Error::new(format!("cannot run `z3`: {error}; proofs need the z3 solver on PATH"))
        };
        let mut child = command.spawn().map_err(failure)?;
        let (Some(input), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
            return Err(failure(io::ErrorKind::BrokenPipe.into()));
        };
        let (sender, replies) = mpsc::channel();
        let solver = Solver { child, input, replies, stop, stopped: false };
        thread::Builder::new().spawn(move || forward_replies(output, &sender)).map_err(failure)?;
        Ok(solver)
    }

    /// Forgets earlier queries, which otherwise sway how far a budget reaches.
    pub(crate) fn reset(&mut self) -> Result<(), Error> {
        self.exchange_within(PATIENCE, "(reset)").map(drop)
    }

    /// Decides a query within `steps` of z3's resource units.
    pub(crate) fn check(
        &mut self,
        query: &Query,
        steps: u64,
    ) -> Result<Answer<Vec<BigUint>>, Error> {
        let Query { script, tactic, shown } = query;
        // The limit is lifted at once, or the commands between queries would use it up.
        let steps = steps.clamp(1, u32::MAX.into());
        let patience = PATIENCE + Duration::from_secs(steps / SLOWEST_STEPS);
        let reply = self.exchange_within(patience, &format!(
            "(push)\n{script}(set-option :rlimit {steps})\n(check-sat-using {tactic})\n(set-option :rlimit 0)"
        ))?;
        let Some(reply) = reply else { return Ok(Answer::Unknown) };
        let out_of_steps =
            |reply: &str| reply.contains("resource limit") || reply.contains("canceled");
        let answer = match reply.trim() {
            "unsat" => Answer::No,
            "sat" if shown.is_empty() => Answer::Yes(Vec::new()),
            "sat" => {
                let request = format!("(get-value ({}))", shown.join(" "));
                let Some(values) = self.exchange_within(patience, &request)? else {
                    return Ok(Answer::Unknown);
                };
                let values: Vec<_> =
                    values.split(['(', ')', ' ', '\n']).filter_map(literal).collect();
                if values.len() == shown.len() { Answer::Yes(values) } else { Answer::Unknown }
            }
            reply if reply == "unknown" || out_of_steps(reply) => Answer::Unknown,
            reply => return Err(Error::new(format!("unexpected answer from `z3`: {reply}"))),
        };
        // Not waiting for it saves a round trip.
        _ = self.input.write_all(b"(pop)\n");
        Ok(answer)
    }

    /// Runs SMT-LIB commands, and returns what they print, unless z3 had to be ended.
    fn exchange_within(
        &mut self,
        patience: Duration,
        commands: &str,
    ) -> Result<Option<String>, Error> {
        if self.stopped {
            return Ok(None);
        }
        let gone = || Error::new("`z3` ended without an answer");
        self.input
            .write_all(format!("{commands}\n(echo \"{END}\")\n").as_bytes())
            .map_err(|_| gone())?;
        let start = Instant::now();
        while !self.stopped && start.elapsed() < patience {
            match self.replies.recv_timeout(POLL) {
                Ok(reply) => return Ok(Some(reply)),
                Err(RecvTimeoutError::Timeout) => self.stopped = (self.stop)(),
                Err(RecvTimeoutError::Disconnected) => return Err(gone()),
            }
        }
        self.end();
        if !self.stopped {
            *self = Solver::start_until(self.stop)?;
        }
        Ok(None)
    }

    fn end(&mut self) {
        // Either fails only if the process has already gone.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn forward_replies(output: ChildStdout, sender: &Sender<String>) {
    let mut reply = String::new();
    for line in BufReader::new(output).lines().map_while(Result::ok) {
        if line.trim().trim_matches('"') != END {
            reply.extend([&line, "\n"]);
        } else if sender.send(std::mem::take(&mut reply)).is_err() {
            return;
        }
    }
}

fn literal(token: &str) -> Option<BigUint> {
    match token.as_bytes() {
        [b'#', b'x', digits @ ..] => BigUint::parse_bytes(digits, 16),
        [b'#', b'b', digits @ ..] => BigUint::parse_bytes(digits, 2),
        _ => None,
    }
}

impl Drop for Solver<'_> {
    fn drop(&mut self) {
        self.end();
    }
}
