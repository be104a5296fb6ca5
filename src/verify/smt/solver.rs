//! Talks SMT-LIB to one z3 process.
//!
//! Every query has a budget in z3's own steps, so that no answer depends on a clock.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use num_bigint::BigUint;

use crate::ir::Error;

/// The line that follows each reply.
const END: &str = "satura-end";

/// A running z3. It ends when this is dropped.
pub struct Solver {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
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

impl Solver {
    /// Starts the `z3` on `PATH`.
    pub fn start() -> Result<Solver, Error> {
        let mut command = Command::new("z3");
        command
            .args(["-smt2", "-in"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.spawn().map_err(|error| {
            Error::new(format!("cannot run `z3`: {error}; proofs need the z3 solver on PATH"))
        })?;
        match (child.stdin.take(), child.stdout.take()) {
            (Some(input), Some(output)) => {
                Ok(Solver { child, input, output: BufReader::new(output) })
            }
            _ => Err(Error::new("cannot talk to `z3`")),
        }
    }

    /// Forgets earlier queries, which otherwise sway how far a budget reaches.
    pub(crate) fn reset(&mut self) -> Result<(), Error> {
        self.exchange("(reset)").map(drop)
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
        let reply = self.exchange(&format!(
            "(push)\n{script}(set-option :rlimit {steps})\n(check-sat-using {tactic})\n(set-option :rlimit 0)"
        ))?;
        let out_of_steps =
            |reply: &str| reply.contains("resource limit") || reply.contains("canceled");
        let answer = match reply.trim() {
            "unsat" => Answer::No,
            "sat" if shown.is_empty() => Answer::Yes(Vec::new()),
            "sat" => {
                let values = self.exchange(&format!("(get-value ({}))", shown.join(" ")))?;
                let values: Vec<_> =
                    values.split(['(', ')', ' ', '\n']).filter_map(literal).collect();
                if values.len() == shown.len() { Answer::Yes(values) } else { Answer::Unknown }
            }
            reply if reply == "unknown" || out_of_steps(reply) => Answer::Unknown,
            reply => return Err(Error::new(format!("unexpected answer from `z3`: {reply}"))),
        };
        self.exchange("(pop)")?;
        Ok(answer)
    }

    fn exchange(&mut self, commands: &str) -> Result<String, Error> {
        let Solver { input, output, .. } = self;
        // z3 may print while it reads, and either pipe may fill.
        let result = std::thread::scope(|scope| {
            let writer = scope
                .spawn(|| input.write_all(format!("{commands}\n(echo \"{END}\")\n").as_bytes()));
            let reply = read_reply(output);
            writer.join().unwrap_or(Ok(())).and(reply)
        });
        result.map_err(|error| Error::new(format!("`z3` stopped answering: {error}")))
    }
}

fn read_reply(output: &mut impl BufRead) -> io::Result<String> {
    let mut reply = String::new();
    for line in output.lines() {
        let line = line?;
        if line.trim().trim_matches('"') == END {
            return Ok(reply);
        }
        reply.extend([&line, "\n"]);
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}

fn literal(token: &str) -> Option<BigUint> {
    match token.as_bytes() {
        [b'#', b'x', digits @ ..] => BigUint::parse_bytes(digits, 16),
        [b'#', b'b', digits @ ..] => BigUint::parse_bytes(digits, 2),
        _ => None,
    }
}

impl Drop for Solver {
    fn drop(&mut self) {
        // Either fails only if the process has already gone.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
