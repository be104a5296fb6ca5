//! The named constraints of ODS, each with its C++ predicate on one line.
//!
//! A line is a subject (`type`, `attr` or `op`), a name and a predicate, in which `$` is the subject,
//! `@Name(x)` applies another constraint, and a class that ODS defines is given by its syntax, as in
//! `isa<"!llvm.ptr">($)`. The built-in table has a paragraph for each upstream `.td` file, and is
//! not looked at until a rule needs it.

use std::borrow::Cow;
use std::sync::LazyLock;

use ahash::AHashMap;

/// The lines of each upstream file, by the path under which it is included.
static FILES: LazyLock<AHashMap<&str, &str>> = LazyLock::new(|| {
    let paragraphs = include_str!("constraints.txt").split("\nfile ").skip(1);
    paragraphs
        .filter_map(|text| text.split_once('\n'))
        .map(|(path, lines)| (path.trim_end(), lines))
        .collect()
});

/// What a constraint is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    Type,
    Attr,
    Op,
}

impl Subject {
    pub(super) const WORDS: [(Self, &str); 3] =
        [(Self::Type, "type"), (Self::Attr, "attr"), (Self::Op, "op")];
}

/// The constraints that one `#include` brings.
#[derive(Clone, Debug)]
pub(crate) enum Constraints {
    /// Those of the upstream file with this path, and of all that it includes.
    BuiltIn(Cow<'static, str>),
    Lines(String),
}

impl Constraints {
    /// Those of ODS itself, which no dialect defines.
    pub const COMMON: &Self = &Self::BuiltIn(Cow::Borrowed("mlir/IR/OpBase.td"));

    /// Whether the built-in table has the file that is included as `path`.
    pub fn is_builtin(path: &str) -> bool {
        FILES.contains_key(path)
    }

    /// Those of a built-in file that defines `name`, unless another defines it otherwise.
    pub fn defining(name: &str) -> Option<Self> {
        let all = FILES.iter().filter_map(|(&path, lines)| Some((path, find(lines, name)?)));
        let all: Vec<_> = all.collect();
        let &(path, first) = all.iter().min_by_key(|found| found.0)?;
        all.iter().all(|found| found.1 == first).then(|| Self::BuiltIn(path.into()))
    }

    /// The subject and the predicate of the constraint `name`.
    pub fn find(&self, name: &str) -> Option<(Subject, &str)> {
        let mut paths = match self {
            Self::Lines(lines) => return find(lines, name),
            Self::BuiltIn(path) => vec![&**path],
        };
        let mut done = 0;
        while let Some(lines) = paths.get(done).and_then(|&path| FILES.get(path).copied()) {
            if let found @ Some(_) = find(lines, name) {
                return found;
            }
            for path in lines.lines().map_while(|line| line.strip_prefix("include ")) {
                if !paths.contains(&path) {
                    paths.push(path);
                }
            }
            done += 1;
        }
        None
    }
}

fn find<'a>(lines: &'a str, name: &str) -> Option<(Subject, &'a str)> {
    let needle = format!(" {name} ");
    memchr::memmem::find_iter(lines.as_bytes(), &needle).find_map(|at| {
        let word = lines[..at].rsplit('\n').next()?;
        let (subject, _) = Subject::WORDS.into_iter().find(|entry| entry.1 == word)?;
        Some((subject, lines[at + needle.len()..].lines().next()?))
    })
}

/// The tokens of a C++ expression. A qualified name is one, and so is a string.
pub(crate) fn tokens(mut code: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        code = code.trim_start();
        let mut rest = code;
        while let Some(after) = rest.strip_prefix("::").or_else(|| rest.strip_prefix(is_in_word)) {
            rest = after;
        }
        let length = match code.chars().next()? {
            _ if rest.len() < code.len() => code.len() - rest.len(),
            '"' => code[1..].find('"').map_or(code.len(), |end| end + 2),
            _ if ["&&", "||", "==", "!=", "<=", ">="].iter().any(|it| code.starts_with(it)) => 2,
            other => other.len_utf8(),
        };
        let (token, rest) = code.split_at(length);
        code = rest;
        Some(token)
    })
}

pub(super) fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_$@".contains(c)
}
