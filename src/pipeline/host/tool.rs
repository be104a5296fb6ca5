//! Finds and runs the host tool.
//!
//! The tool gets its input on a pipe and fixed flags, so no name or text of the user's is ever part
//! of a command.

use std::convert::Infallible;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::str::FromStr;

use super::default_tool;
use crate::ir::facts::ods::tblgen::versioned_tools;
use crate::ir::{Diagnostic, Error, Form, Module, Severity, Source};

/// What the tool calls its input.
pub(super) const STDIN: &str = "<stdin>";
const ALWAYS: &str = "--allow-unregistered-dialect";
const TO_GENERIC: [&str; 2] = ["--mlir-print-op-generic", "--mlir-print-debuginfo"];
/// How many characters of the tool's own words an error shows.
const QUOTED_LENGTH: usize = 2000;

/// The program that reads and prints what satura does not know natively.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum HostTool {
    /// `fir-opt` for FIR and otherwise `mlir-opt`, from `PATH`, with or without a version suffix.
    #[default]
    Auto,
    /// No program is ever run.
    None,
    /// This program, which takes the flags of `mlir-opt`.
    Path(PathBuf),
}

impl FromStr for HostTool {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text {
            "auto" => Self::Auto,
            "none" => Self::None,
            path => Self::Path(path.into()),
        })
    }
}

impl HostTool {
    /// The tool for the file `name`; or else `cause`, with a note on how to do without one.
    pub(super) fn find(&self, name: &str, contents: &[u8], cause: Error) -> Result<Tool, Error> {
        let usual = default_tool(contents);
        let why = match self {
            Self::Path(program) => return Ok(Tool { program: program.clone() }),
            Self::None => "no host tool is allowed".to_owned(),
            Self::Auto => {
                match which::which(usual).ok().or_else(|| versioned_tools(usual).next()) {
                    Some(program) => return Ok(Tool { program }),
                    None => format!("there is no {usual} on PATH"),
                }
            }
        };
        Err(cause.with(note(format!(
            "{why}; name one with --host-tool, or make generic form with: {usual} {} {}",
            TO_GENERIC[0],
            quoted(name),
        ))))
    }
}

fn note(message: String) -> Diagnostic {
    Diagnostic { severity: Severity::Note, message, position: None }
}

/// `name` as one word of a shell command.
fn quoted(name: &str) -> String {
    let plain = name.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c));
    if plain { name.to_owned() } else { format!("'{}'", name.replace('\'', r"'\''")) }
}

/// A host tool that was found.
#[derive(Clone, Debug)]
pub(super) struct Tool {
    program: PathBuf,
}

impl Tool {
    /// The generic form of `input`. Errors point into `source`, if that is what `input` holds.
    pub fn read(&self, input: &[&[u8]], source: Option<&Source>) -> Result<String, Error> {
        let output = self.run(&TO_GENERIC, input)?;
        if !output.status.success() {
            let located = source.and_then(|source| located_errors(&output, source));
            let by = note(format!("reported by the host tool {}", self.program.display()));
            return Err(located.map_or_else(|| self.failure("failed", &output), |it| it.with(by)));
        }
        String::from_utf8(output.stdout).map_err(|cause| {
            Error::new(format_args!("{} did not print text: {cause}", self.program.display()))
        })
    }

    /// `module` as the tool prints it with `flags`.
    pub fn write(&self, module: &Module, flags: &[&str]) -> Result<Vec<u8>, Error> {
        let output = self.run(flags, &[module.to_text(Form::Generic).as_bytes()])?;
        match output.status.success() {
            true => Ok(output.stdout),
            false => Err(self.failure("refused the output, which --generic would show", &output)),
        }
    }

    fn run(&self, flags: &[&str], input: &[&[u8]]) -> Result<Output, Error> {
        let cannot_run = |cause| {
            Error::new(format_args!("cannot run the host tool {}: {cause}", self.program.display()))
        };
        let mut command = Command::new(&self.program);
        command.arg(ALWAYS).args(flags);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(cannot_run)?;
        let stdin = child.stdin.take();
        std::thread::scope(|scope| {
            // A tool that stops reading says why by its exit status.
            scope
                .spawn(|| stdin.map(|mut pipe| input.iter().try_for_each(|it| pipe.write_all(it))));
            child.wait_with_output().map_err(cannot_run)
        })
    }

    fn failure(&self, what: &str, output: &Output) -> Error {
        let words: String =
            String::from_utf8_lossy(&output.stderr).chars().take(QUOTED_LENGTH).collect();
        let (program, status) = (self.program.display(), output.status);
        Error::new(format!("the host tool {program} {what} ({status})\n{words}").trim_end())
    }
}

/// The tool's errors as errors in `source`; none unless the first one has a place there.
fn located_errors(output: &Output, source: &Source) -> Option<Error> {
    let words = String::from_utf8_lossy(&output.stderr);
    let lines = source.line_starts();
    let diagnostic = |line: &str| {
        let mut fields = line.strip_prefix(STDIN)?.strip_prefix(':')?.splitn(4, ':');
        let offset = lines.offset(fields.next()?.parse().ok()?, fields.next()?.parse().ok()?)?;
        let severity = match fields.next()?.trim() {
            "error" => Severity::Error,
            "note" => Severity::Note,
            _ => return None,
        };
        let message = fields.next()?.trim();
        let restates_op = message.starts_with("see current operation");
        (!restates_op).then(|| source.diagnostic(severity, offset, message))
    };
    let mut diagnostics = words.lines().filter_map(diagnostic).take(Error::MOST - 1);
    let first = diagnostics.next().filter(|first| first.severity == Severity::Error)?;
    Some(diagnostics.fold(first.into(), Error::with))
}
