//! Ties a module that was read from a tool's generic form to the text that the tool was given.

use super::aliases::Term;
use super::lexical::string_end;
use super::read::Cursor;
use super::{AttrKind, Context, Location, Module, Source};

/// Turns lines and columns into offsets.
pub(crate) struct LineStarts {
    starts: Vec<usize>,
    lines_before: usize,
    length: usize,
}

impl LineStarts {
    /// The offset of a line and a column in bytes, both counted from 1.
    pub fn offset(&self, line: usize, column: usize) -> Option<usize> {
        let start = self.starts.get(line.checked_sub(self.lines_before + 1)?)?;
        Some(start.saturating_add(column.saturating_sub(1)).min(self.length))
    }
}

impl Source {
    pub(crate) fn line_starts(&self) -> LineStarts {
        let breaks = memchr::memchr_iter(b'\n', self.text().as_bytes()).map(|at| at + 1);
        let starts = std::iter::once(0).chain(breaks).collect();
        LineStarts { starts, lines_before: self.lines_before(), length: self.text().len() }
    }

    /// Whether the text has a `loc(...)` outside its strings and comments.
    pub(crate) fn has_locations(&self) -> bool {
        let mut cursor = Cursor::new(self.text());
        while !cursor.is_done() {
            if cursor.eat_token("loc") && cursor.peek() == b'(' {
                return true;
            }
            let (bytes, at) = (cursor.bytes(), cursor.at);
            let end = match cursor.peek() {
                b'"' => string_end(bytes, at).unwrap_or(at),
                b'%' | b'^' | b'#' | b'!' | b'@' => super::lexical::suffix_end(bytes, at + 1),
                _ => super::lexical::word_end(bytes, at),
            };
            cursor.advance_to(end.max(at + 1));
        }
        false
    }
}

impl Module {
    /// Makes `source` the module's source, by the locations that name it as `file`. They are then
    /// dropped, unless `keep_locations`.
    pub(crate) fn point_into(&mut self, source: Source, file: &str, keep_locations: bool) {
        let lines = source.line_starts();
        let prefix = format!("loc(\"{file}\":");
        for body in self.bodies.rows_mut() {
            for location in body.locations_mut() {
                let place = place_of(&self.context, *location, &prefix);
                let offset = place.and_then(|(line, column)| {
                    Some(with_results(
                        source.text(),
                        lines.offset(line, 1)?,
                        lines.offset(line, column)?,
                    ))
                });
                // What has a location of the user's own has no known place in the text.
                location.offset = offset.unwrap_or(0) as u32;
                if place.is_some() && !keep_locations {
                    location.written = None;
                }
            }
        }
        self.source = source;
    }
}

/// The line and the column of a location that starts with `prefix`.
fn place_of(cx: &Context, location: Location, prefix: &str) -> Option<(usize, usize)> {
    let text_of = |attr| match cx.attr(attr) {
        AttrKind::Other { text, .. } => Some(&**text),
        _ => None,
    };
    let mut text = text_of(location.written?)?;
    let inside = text.strip_prefix("loc(")?.strip_suffix(')')?;
    if let Some(Term::Attr(attr)) = cx.aliases()?.get(inside).map(|alias| alias.term) {
        text = text_of(attr)?;
    }
    let (line, column) = text.strip_prefix(prefix)?.strip_suffix(')')?.split_once(':')?;
    Some((line.parse().ok()?, column.parse().ok()?))
}

/// Where the op whose name is at `offset` starts, if its results are on the line at `line_start`.
fn with_results(text: &str, line_start: usize, offset: usize) -> usize {
    const LONGEST_RESULTS: usize = 400;
    let before = text.get(line_start..offset).filter(|it| it.len() <= LONGEST_RESULTS);
    let results = before.unwrap_or_default().trim_start();
    let only_results = results.starts_with('%')
        && results.trim_end().find('=') == Some(results.trim_end().len() - 1);
    if only_results { offset - results.len() } else { offset }
}
