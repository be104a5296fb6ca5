//! Runs every `.mlir` file under `tests/` that has `CHECK` lines, as LLVM's FileCheck would.
//!
//! `// RUN: satura opt %s FLAGS` gives the command, which is `opt` without such a line; `%S` is the
//! file's folder. The directives are `CHECK`, `CHECK-LABEL`, `CHECK-NEXT`, `CHECK-SAME`,
//! `CHECK-NOT` and `CHECK-COUNT-n`. Patterns may hold `{{regex}}`, `[[NAME:regex]]` and `[[NAME]]`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::bytes::{Regex, RegexBuilder};

fn regex(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).multi_line(true).build().unwrap()
}

struct Checker<'a> {
    output: &'a str,
    at: usize,
    variables: HashMap<String, String>,
}

impl Checker<'_> {
    fn compile(&self, pattern: &str) -> Regex {
        let literal = |text: &str| regex::escape(text).replace(' ', "[ \t]+");
        let (mut compiled, mut rest) = (String::new(), pattern);
        while let Some(start) = ["{{", "[["].iter().filter_map(|open| rest.find(open)).min() {
            compiled += &literal(&rest[..start]);
            let is_regex = rest[start..].starts_with("{{");
            let (inner, after) =
                rest[start + 2..].split_once(if is_regex { "}}" } else { "]]" }).unwrap();
            compiled += &match inner.split_once(':') {
                _ if is_regex => format!("(?:{inner})"),
                Some((name, definition)) => format!("(?P<{name}>{definition})"),
                None => literal(&self.variables[inner]) + r"\b",
            };
            rest = after;
        }
        regex(&(compiled + &literal(rest)))
    }

    /// Moves past the next match, and returns the text that it skipped.
    fn advance(&mut self, pattern: &str) -> Option<&str> {
        let compiled = self.compile(pattern);
        let found = compiled.captures_at(self.output.as_bytes(), self.at)?;
        for name in compiled.capture_names().flatten() {
            self.variables
                .insert(name.to_owned(), self.output[found.name(name)?.range()].to_owned());
        }
        let whole = found.get(0)?;
        Some(&self.output[std::mem::replace(&mut self.at, whole.end())..whole.start()])
    }

    fn forbid(&self, patterns: &mut Vec<&str>, text: &str) -> Result<(), String> {
        match patterns.drain(..).find(|pattern| self.compile(pattern).is_match(text.as_bytes())) {
            Some(pattern) => Err(format!("found `{pattern}`")),
            None => Ok(()),
        }
    }
}

fn check(directives: &[(&str, &str)], output: &str) -> Result<(), String> {
    let mut checker = Checker { output, at: 0, variables: HashMap::new() };
    let mut forbidden = Vec::new();
    for (at, &(kind, pattern)) in directives.iter().enumerate() {
        if kind == "-NOT" {
            forbidden.push(pattern);
            continue;
        }
        // No other directive may match beyond the next label.
        let label = directives[at + 1..].iter().find(|directive| directive.0 == "-LABEL");
        let end = label
            .filter(|_| kind != "-LABEL")
            .and_then(|label| checker.compile(label.1).find_at(output.as_bytes(), checker.at));
        checker.output = &output[..end.map_or(output.len(), |found| found.start())];
        for _ in 0..kind.strip_prefix("-COUNT-").map_or(1, |count| count.parse().unwrap()) {
            let skipped = checker
                .advance(pattern)
                .ok_or_else(|| format!("did not find `{pattern}`"))?
                .to_owned();
            let lines = skipped.matches('\n').count();
            match kind {
                "-NEXT" | "-SAME" if lines != usize::from(kind == "-NEXT") => {
                    return Err(format!("`{pattern}` is on another line"));
                }
                _ => checker.forbid(&mut forbidden, &skipped)?,
            }
        }
    }
    checker.forbid(&mut forbidden, &output[checker.at..])
}

fn run(path: &Path) -> Result<bool, String> {
    let text = std::fs::read_to_string(path).unwrap();
    let comments = || text.lines().filter_map(|line| line.trim_start().strip_prefix("// "));
    let directives: Vec<(&str, &str)> = comments()
        .filter_map(|comment| comment.strip_prefix("CHECK")?.split_once(':'))
        .map(|(kind, pattern)| (kind, pattern.trim()))
        .collect();
    if directives.is_empty() {
        return Ok(false);
    }
    let command =
        comments().find_map(|comment| comment.strip_prefix("RUN: satura ")).unwrap_or("opt %s");
    let expand = |word: &str| {
        word.replace("%s", path.to_str().unwrap())
            .replace("%S", path.parent().unwrap().to_str().unwrap())
    };
    let words = command.split_whitespace().take_while(|&word| word != "|").map(expand);
    let done = Command::new(env!("CARGO_BIN_EXE_satura"))
        .args(words)
        .args(["--host-tool", "none"])
        .output()
        .unwrap();
    if !done.status.success() {
        return Err(String::from_utf8_lossy(&done.stderr).into_owned());
    }
    let output = String::from_utf8(done.stdout).unwrap();
    check(&directives, &output).map(|()| true).map_err(|why| format!("{why} in:\n{output}"))
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let all = entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|extension| extension == "mlir")).collect()
}

#[test]
fn every_file_passes_its_checks() {
    let (mut checked, mut failures) = (0, Vec::new());
    for path in files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")) {
        match run(&path) {
            Ok(has_checks) => checked += usize::from(has_checks),
            Err(why) => failures.push(format!("{}: {why}", path.display())),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(checked > 0);
}

#[test]
fn directives_fail_when_they_should() {
    let output = "f:\n  %0 = a\n  b %0\ng:\n  c\n";
    assert!(check(&[("", "[[X:%.*]] = a"), ("-NEXT", "b [[X]]"), ("-NOT", "a")], output).is_ok());
    assert!(check(&[("", "f:"), ("-NEXT", "b")], output).is_err());
    assert!(check(&[("", "f:"), ("-NOT", "b"), ("", "c")], output).is_err());
    assert!(check(&[("-LABEL", "f:"), ("", "c"), ("-LABEL", "g:")], output).is_err());
    assert!(check(&[("-COUNT-3", "%0")], output).is_err());
}
