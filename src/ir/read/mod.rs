//! Reads MLIR text.
//!
//! Most of a file repeats a few types, dictionaries and signatures, so each is read once and then
//! found by its text. A piece of text enters a cache only after reading has ended exactly at its
//! end, so a hit means what reading it again would.

mod affine;
mod attrs;
mod cursor;
mod file;
mod numbers;
mod ops;
mod scope;
mod types;

use std::borrow::Cow;

use ahash::AHashMap;
pub(super) use cursor::{Cursor, Fault, Parsed, fail};
pub(super) use file::read_module;
pub(super) use ops::{RegionSyntax, Uses};
pub(super) use scope::Argument;
use smallvec::SmallVec;
pub(super) use types::Types;

use super::aliases::{Aliases, Term};
use super::custom::Syntax;
use super::limits::{MAX_TERM_DEPTH, descend};
use super::style::{Dictionaries, Style};
use super::{Attr, Body, BodyId, Context, Error, OpName, Source, Table, Text, Type};

/// How many bytes of text a cache takes for a key.
const LONGEST_KEY: usize = 1024;

/// What pieces of text have been read as.
#[derive(Default)]
pub(super) struct Caches<'a> {
    /// The names of ops in custom syntax.
    pub syntaxes: AHashMap<&'a str, (OpName, &'a Syntax)>,
    /// The properties of an op in custom syntax, by its attributes and the sizes of its groups.
    pub properties: AHashMap<(OpName, SmallVec<[u32; 8]>), Attr>,
    types: AHashMap<&'a str, Type>,
    signatures: AHashMap<&'a str, (&'a [Type], &'a [Type])>,
    dictionaries: AHashMap<&'a str, Attr>,
    names: AHashMap<&'a str, ops::Spelled<'a>>,
    modernized: AHashMap<(OpName, Dictionaries), Dictionaries>,
}

/// The state of one thread that reads one text.
pub(super) struct Reader<'a> {
    pub cx: &'a Context,
    pub cursor: Cursor<'a>,
    pub scope: scope::Scope<'a>,
    pub style: Style,
    pub caches: Caches<'a>,
    source: &'a Text,
    aliases: Cow<'a, Aliases>,
    /// The aliases that locations name, with where. They may be defined at the end of the file.
    location_aliases: Vec<(&'a str, usize)>,
    labels: scope::Labels<'a>,
    spare_scopes: Vec<scope::Scope<'a>>,
    bodies: Table<BodyId, Body>,
    /// None if every body is read in place.
    deferred: Option<Vec<file::Deferred<'a>>>,
    /// Those that did not stop the reading.
    faults: Vec<(u32, String)>,
    region_depth: usize,
    term_depth: usize,
    /// The greatest `term_depth` in the alias that is being defined.
    deepest: usize,
    defines_alias: bool,
    /// Whether the text is apart from the file, and so comes after all its aliases.
    sees_all_aliases: bool,
}

impl<'a> Reader<'a> {
    fn new(cx: &'a Context, source: &'a Text) -> Self {
        Self {
            cx,
            cursor: Cursor::new(source),
            scope: Default::default(),
            style: Style::default(),
            source,
            caches: Caches::default(),
            aliases: cx.aliases().map_or_else(Cow::default, Cow::Borrowed),
            location_aliases: Vec::new(),
            labels: Default::default(),
            spare_scopes: Vec::new(),
            bodies: Table::default(),
            deferred: None,
            faults: Vec::new(),
            region_depth: 0,
            term_depth: 0,
            deepest: 0,
            defines_alias: false,
            sees_all_aliases: false,
        }
    }

    /// Whether a type may be found by its text, which would hide how deep it nests.
    #[inline]
    fn may_cache(&self) -> bool {
        self.term_depth == 0 && !self.defines_alias
    }

    /// The bytes from `start` on that a key may span.
    #[inline]
    fn window(&self, start: usize) -> &'a [u8] {
        let rest = &self.cursor.bytes()[start..];
        &rest[..rest.len().min(LONGEST_KEY)]
    }

    /// Reads a part of a type or an attribute.
    fn nested<T: Send>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T> + Send) -> Parsed<T> {
        if self.term_depth == MAX_TERM_DEPTH {
            return Self::too_deep(self.cursor.at);
        }
        self.term_depth += 1;
        self.deepest = self.deepest.max(self.term_depth);
        let result = descend(self.region_depth + self.term_depth, || read(self));
        self.term_depth -= 1;
        result
    }

    fn too_deep<T>(offset: usize) -> Parsed<T> {
        fail(offset, format_args!("types and attributes nest more than {MAX_TERM_DEPTH} deep"))
    }

    /// Any number of items with commas between them, between `open` and `close`.
    pub fn list(
        &mut self,
        open: u8,
        close: u8,
        item: &mut dyn FnMut(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        self.cursor.expect(open)?;
        if self.cursor.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if self.cursor.eat(close) {
                return Ok(());
            }
            if !self.cursor.eat(b',') {
                return self.cursor.expected(format_args!("',' or '{}'", close as char));
            }
        }
    }

    fn angled<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.cursor.expect(b'<')?;
        let inside = read(self)?;
        self.cursor.expect(b'>')?;
        Ok(inside)
    }

    /// A type for a message, with the aliases that are known so far.
    pub fn show(&self, ty: Type) -> String {
        super::print::show(self.cx, &self.aliases, Term::Type(ty))
    }
}

impl Context {
    /// The type that `text` spells. It may use the aliases of the file that was read.
    pub fn parse_type(&self, text: &str) -> Result<Type, Error> {
        self.parse_alone(text, |reader| reader.ty())
    }

    /// The attribute that `text` spells. It may use the aliases of the file that was read.
    pub fn parse_attr(&self, text: &str) -> Result<Attr, Error> {
        self.parse_alone(text, |reader| reader.attribute())
    }

    fn parse_alone<T>(&self, text: &str, read: fn(&mut Reader) -> Parsed<T>) -> Result<T, Error> {
        let text = Text::from(text);
        let mut reader = Reader::new(self, &text);
        reader.sees_all_aliases = true;
        let result = read(&mut reader).and_then(|term| match reader.cursor.is_done() {
            true => Ok(term),
            false => reader.cursor.expected("nothing more"),
        });
        result
            .map_err(|fault| Source::new("<text>", text.clone()).error(fault.offset, fault.message))
    }
}
