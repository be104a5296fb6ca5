//! Errors that point into a source file.
//!
//! An error is small whatever the input: source lines and messages are clipped, and only the first
//! [`Error::MOST`] diagnostics of a run are kept.

use std::fmt;
use std::sync::Arc;

use super::Text;

/// How many characters of a source line are shown on each side of the column.
const EXCERPT_REACH: usize = 80;
/// How many characters of a message are shown.
const MESSAGE_LENGTH: usize = 500;

/// A named text that byte offsets refer to. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Source {
    name: Arc<str>,
    text: Text,
    /// How many lines of the file come before the text.
    lines_before: usize,
}

impl Default for Source {
    fn default() -> Self {
        Self::new("<input>", "")
    }
}

impl Source {
    /// The file `name` with the contents `text`, less any byte-order mark. If its lines end in a
    /// carriage return alone, they get a line feed in its place, so every offset stays.
    pub fn new(name: &str, text: impl Into<Text>) -> Self {
        let mut text: Text = text.into();
        if ends_lines_with_carriage_return(&text) {
            text = text.replace("\r\n", " \n").replace('\r', "\n").into();
        }
        let start = text.len() - text.strip_prefix('\u{feff}').unwrap_or(&text).len();
        Self { name: name.into(), text: text.slice(start..text.len()), lines_before: 0 }
    }

    /// The file `name` with the contents `bytes`, which must be UTF-8.
    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Result<Self, Error> {
        String::from_utf8(bytes).map(|text| Self::new(name, text)).map_err(|cause| {
            let valid = &cause.as_bytes()[..cause.utf8_error().valid_up_to()];
            let source = Self::new(name, &*String::from_utf8_lossy(valid));
            source.error(source.text.len(), "this is not UTF-8 text")
        })
    }

    /// The parts between the lines that hold only `marker`. Each keeps the file's line numbers.
    pub fn split(&self, marker: &str) -> Vec<Source> {
        let mut parts = Vec::new();
        let (mut start, mut end, mut lines_before) = (0, 0, self.lines_before);
        let mut finish = |range, lines_before| {
            parts.push(Self {
                name: self.name.clone(),
                text: self.text.slice(range),
                lines_before,
            });
        };
        for (index, line) in self.text.split_inclusive('\n').enumerate() {
            if line.trim() == marker {
                finish(start..end, lines_before);
                (start, lines_before) = (end + line.len(), self.lines_before + index + 1);
            }
            end += line.len();
        }
        finish(start..end, lines_before);
        parts
    }

    /// How many lines of the file come before the text.
    pub fn lines_before(&self) -> usize {
        self.lines_before
    }

    /// The name that diagnostics give.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The contents.
    pub fn text(&self) -> &Text {
        &self.text
    }

    /// The line and column of a byte offset. This scans the text up to there.
    pub fn position(&self, offset: usize) -> Position {
        let text = &*self.text;
        let offset = (0..=offset.min(text.len())).rfind(|&at| text.is_char_boundary(at));
        let (before, after) = text.split_at(offset.unwrap_or(0));
        let left = before.rsplit('\n').next().unwrap_or_default();
        let right = after.lines().next().unwrap_or_default();
        let column = left.chars().count();
        let shown_left = match left.char_indices().nth_back(EXCERPT_REACH) {
            Some((start, _)) => format!("...{}", &left[start..]),
            None => left.to_owned(),
        };
        let visible = |c: char| if c.is_control() && c != '\t' { ' ' } else { c };
        let line = format!("{shown_left}{}", clip(right, EXCERPT_REACH));
        let mut excerpt: String = line.chars().map(visible).collect();
        excerpt.push('\n');
        excerpt.extend(shown_left.chars().map(|c| if c == '\t' { c } else { ' ' }));
        excerpt.push('^');
        Position {
            file: self.name.to_string(),
            line: self.lines_before + memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1,
            column: column + 1,
            excerpt,
        }
    }

    /// A diagnostic at a byte offset.
    pub fn diagnostic(
        &self,
        severity: Severity,
        offset: usize,
        message: impl fmt::Display,
    ) -> Diagnostic {
        let message = clip(&message.to_string(), MESSAGE_LENGTH);
        Diagnostic { severity, message, position: Some(self.position(offset)) }
    }

    /// An error at a byte offset.
    pub fn error(&self, offset: usize, message: impl fmt::Display) -> Error {
        self.diagnostic(Severity::Error, offset, message).into()
    }

    /// One error for all the `(offset, message)` pairs, in source order; `Ok` if there are none.
    pub fn check(&self, mut faults: Vec<(u32, String)>) -> Result<(), Error> {
        if faults.is_empty() {
            return Ok(());
        }
        faults.sort();
        faults.dedup();
        let diagnostics = faults.iter().take(Error::MOST);
        let diagnostics =
            diagnostics.map(|(at, text)| self.diagnostic(Severity::Error, *at as usize, text));
        let omitted = faults.len().saturating_sub(Error::MOST);
        Err(Error { diagnostics: diagnostics.collect(), omitted, foreign_op: None })
    }
}

/// The first line decides, since in any other file a carriage return may be part of a string.
fn ends_lines_with_carriage_return(text: &str) -> bool {
    let first = memchr::memchr2(b'\n', b'\r', text.as_bytes());
    first.is_some_and(|at| !text[at..].trim_start_matches('\r').starts_with('\n'))
}

fn clip(text: &str, length: usize) -> String {
    match text.char_indices().nth(length) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// A place in a file. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The source line, and under it a line with a caret at the column.
    pub excerpt: String,
}

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    /// More about the diagnostic before it.
    Note,
}

/// One message, shown as `file:line:col: error: ...` with the source line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub position: Option<Position>,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        };
        match &self.position {
            Some(Position { file, line, column, excerpt }) => {
                write!(f, "{file}:{line}:{column}: {severity}: {}\n{excerpt}", self.message)
            }
            None => write!(f, "{severity}: {}", self.message),
        }
    }
}

/// Why something failed: one or more diagnostics.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    diagnostics: Vec<Diagnostic>,
    omitted: usize,
    foreign_op: Option<Box<str>>,
}

impl Error {
    /// How many diagnostics an error holds; any more are only counted.
    pub const MOST: usize = 20;

    /// An error that belongs to no place in a file.
    pub fn new(message: impl fmt::Display) -> Self {
        Diagnostic { severity: Severity::Error, message: message.to_string(), position: None }
            .into()
    }

    /// This error with one more diagnostic, such as a note.
    pub fn with(mut self, diagnostic: Diagnostic) -> Self {
        if self.diagnostics.len() < Self::MOST {
            self.diagnostics.push(diagnostic);
        } else {
            self.omitted += 1;
        }
        self
    }

    /// This error followed by `other`.
    pub fn and(mut self, other: Error) -> Self {
        self.omitted += other.omitted;
        other.diagnostics.into_iter().fold(self, Self::with)
    }

    /// The op whose custom syntax stopped the reader, if that is the cause. A host tool may know it.
    pub fn foreign_op(&self) -> Option<&str> {
        self.foreign_op.as_deref()
    }

    pub(super) fn caused_by_foreign_op(self, op: String) -> Self {
        Self { foreign_op: Some(op.into()), ..self }
    }

    /// The diagnostics, of which there is at least one.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostics: vec![diagnostic], omitted: 0, foreign_op: None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, diagnostic) in self.diagnostics.iter().enumerate() {
            write!(f, "{}{diagnostic}", if index == 0 { "" } else { "\n" })?;
        }
        match self.omitted {
            0 => Ok(()),
            more => write!(f, "\nnote: {more} more not shown"),
        }
    }
}

/// As `Display`, so that `unwrap` and a `main` that returns an error show the source line.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_the_line_and_a_caret() {
        let source = Source::new("a.mlir", "\u{feff}one\r\n\té two\r\nthree");
        assert_eq!(source.error(9, "no").to_string(), "a.mlir:2:4: error: no\n\té two\n\t  ^");
    }

    #[test]
    fn stays_small_on_a_huge_line_with_many_faults() {
        let source = Source::new("a.mlir", "x".repeat(100_000));
        let faults = (0..1000).map(|at| (at * 100, "y".repeat(10_000))).collect();
        let text = source.check(faults).unwrap_err().to_string();
        assert!(text.len() < 20_000 && text.ends_with("980 more not shown"));
    }
}
