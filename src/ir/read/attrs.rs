//! Reads attributes and locations.

use std::borrow::Cow;

use super::types::is_type_keyword;
use super::{Parsed, Reader, fail};
use crate::ir::aliases::Term;
use crate::ir::lexical::{respell, run_end, starts_word, string_end};
use crate::ir::limits::MAX_TERM_DEPTH;
use crate::ir::{Attr, AttrKind, Text, Type};

impl Reader<'_> {
    /// Any attribute.
    pub fn attribute(&mut self) -> Parsed<Attr> {
        self.attribute_of(None)
    }

    /// Any attribute. If `implied` is given, it stands for the `: type`, which is not read.
    pub fn attribute_of(&mut self, implied: Option<Type>) -> Parsed<Attr> {
        self.nested(|this| this.any_attribute(implied))
    }

    fn any_attribute(&mut self, implied: Option<Type>) -> Parsed<Attr> {
        let start = self.cursor.at;
        let kind = match self.cursor.peek() {
            b'{' => return self.uncached_dictionary(),
            b'[' => {
                let mut items = Vec::new();
                self.list(b'[', b']', &mut |this| this.attribute().map(|item| items.push(item)))?;
                AttrKind::Array(items.into())
            }
            b'"' => AttrKind::String { text: self.string()?, ty: self.suffix_type(implied)? },
            b'@' => AttrKind::SymbolRef(self.symbol_path()?.into()),
            b'-' | b'0'..=b'9' => {
                let number = self.cursor.number()?;
                let ty = self.suffix_type(implied)?;
                self.number_of(number, ty)?
            }
            b'#' => match self.dialect_term(b'#')? {
                Ok(text) => AttrKind::Other { text, ty: self.suffix_type(implied)? },
                Err(Term::Attr(attr)) => return Ok(attr),
                Err(Term::Type(_)) => return fail(start, "expected an attribute"),
            },
            b'(' | b'!' => AttrKind::Type(self.ty()?),
            _ if is_type_keyword(self.cursor.peek_word()) => AttrKind::Type(self.ty()?),
            _ => self.keyword_attribute(implied)?,
        };
        Ok(self.cx.intern_attr(kind))
    }

    fn keyword_attribute(&mut self, implied: Option<Type>) -> Parsed<AttrKind> {
        let start = self.cursor.at;
        let text = match self.cursor.word("an attribute")? {
            "unit" => return Ok(AttrKind::Unit),
            "true" => return Ok(AttrKind::Int { value: 1.into(), ty: Type::I1 }),
            "false" => return Ok(AttrKind::Int { value: 0.into(), ty: Type::I1 }),
            "array" => return self.dense_array(start),
            "dense" => return self.dense(implied),
            "sparse" | "dense_resource" => {
                self.elements_body()?;
                let text = self.text_since(start);
                return Ok(AttrKind::Other { text, ty: Some(self.elements_type(implied)?) });
            }
            "affine_map" => self.angled(|this| this.affine(true))?.into(),
            "affine_set" => self.angled(|this| this.affine(false))?.into(),
            "strided" => self.angled(Self::strided)?.into(),
            "loc" => {
                self.enclosed_location()?;
                self.text_since(start)
            }
            "distinct" => {
                self.cursor.expect(b'[')?;
                self.cursor.natural("an identifier")?;
                self.cursor.expect(b']')?;
                self.angled(|this| {
                    (this.cursor.peek() != b'>').then(|| this.attribute()).transpose()
                })?;
                self.text_since(start)
            }
            word => return fail(start, format_args!("expected an attribute, found '{word}'")),
        };
        Ok(AttrKind::Other { text, ty: None })
    }

    fn suffix_type(&mut self, implied: Option<Type>) -> Parsed<Option<Type>> {
        if implied.is_none() && self.cursor.eat(b':') { self.ty().map(Some) } else { Ok(implied) }
    }

    /// A dictionary, with its braces.
    #[inline]
    pub fn dictionary(&mut self) -> Parsed<Attr> {
        let start = self.cursor.at;
        let length = memchr::memchr(b'}', self.window(start));
        let key = length.map(|length| &self.cursor.text[start..=start + length]);
        if let Some(key) = key
            && let Some(&known) = self.caches.dictionaries.get(key)
        {
            self.cursor.advance_to(start + key.len());
            return Ok(known);
        }
        let dictionary = self.uncached_dictionary()?;
        if let Some(key) = key.filter(|key| self.cursor.end == start + key.len()) {
            self.caches.dictionaries.insert(key, dictionary);
        }
        Ok(dictionary)
    }

    /// A dictionary if one comes next, and else the empty one.
    #[inline]
    pub fn optional_dictionary(&mut self) -> Parsed<Attr> {
        if self.cursor.sees_brace() { self.dictionary() } else { Ok(Attr::EMPTY) }
    }

    fn uncached_dictionary(&mut self) -> Parsed<Attr> {
        let mut entries = Vec::new();
        self.list(b'{', b'}', &mut |this| {
            let (start, name) = (this.cursor.at, this.bare_or_quoted("an attribute name")?);
            if name.is_empty() {
                return fail(start, "an attribute name cannot be empty");
            }
            let value = if this.cursor.eat(b'=') { this.attribute()? } else { Attr::UNIT };
            entries.push((name, value, start));
            Ok(())
        })?;
        entries.sort_by(|a, b| (*a.0).cmp(&b.0));
        if let Some([_, (name, _, start)]) = entries.windows(2).find(|two| two[0].0 == two[1].0) {
            return fail(*start, format_args!("duplicate key '{name}' in a dictionary"));
        }
        let entries = entries.into_iter().map(|(name, value, _)| (name, value));
        Ok(self.cx.intern_attr(AttrKind::Dict(entries.collect())))
    }

    /// A string, with its escapes in MLIR's own spelling.
    pub fn string(&mut self) -> Parsed<Text> {
        let start = self.cursor.at;
        match respell(self.cursor.string()?) {
            Some(Cow::Borrowed(text)) => Ok(self.source.slice(start + 1..start + 1 + text.len())),
            Some(Cow::Owned(text)) => Ok(text.into()),
            None => fail(start, "this string has an unknown escape"),
        }
    }

    fn bare_or_quoted(&mut self, what: &str) -> Parsed<Text> {
        let start = self.cursor.at;
        if self.cursor.peek() == b'"' {
            return self.string();
        }
        self.cursor.word(what)?;
        Ok(self.source.slice(start..self.cursor.end))
    }

    /// `@name`.
    pub fn symbol_name(&mut self) -> Parsed<Text> {
        let next = self.cursor.byte_at(self.cursor.at + 1);
        if !(starts_word(next) || next == b'"') || !self.cursor.eat(b'@') {
            return self.cursor.expected("a symbol name, such as '@f'");
        }
        self.bare_or_quoted("a symbol name")
    }

    /// `@root::@nested`.
    pub fn symbol_path(&mut self) -> Parsed<Vec<Text>> {
        let mut path = vec![self.symbol_name()?];
        while self.cursor.eat_token("::") {
            path.push(self.symbol_name()?);
        }
        Ok(path)
    }

    /// The text of a dialect's type or attribute, or else what an alias stands for.
    pub(super) fn dialect_term(&mut self, sigil: u8) -> Parsed<Result<Text, Term>> {
        let start = self.cursor.at;
        let name = self.cursor.name(sigil, "a dialect's name or an alias")?;
        if self.cursor.byte_at(self.cursor.end) == b'<' {
            self.cursor.dialect_body()?;
        } else if !name.contains('.') {
            let alias = self.aliases.get(name);
            let Some(alias) = alias.filter(|it| it.offset <= start || self.sees_all_aliases) else {
                return fail(start, format_args!("undefined alias '{name}'"));
            };
            let (term, depth) = (alias.term, self.term_depth + alias.depth - 1);
            if depth > MAX_TERM_DEPTH {
                return Self::too_deep(start);
            }
            self.deepest = self.deepest.max(depth);
            return Ok(Err(term));
        }
        Ok(Ok(self.verbatim_since(start)))
    }

    /// The text that was taken from `start` on, with plain line ends.
    pub(super) fn verbatim_since(&self, start: usize) -> Text {
        let text = self.source.slice(start..self.cursor.end);
        if !text.contains('\r') {
            return text;
        }
        let lines: Vec<_> = text.split('\n').map(|line| line.trim_end_matches('\r')).collect();
        lines.join("\n").into()
    }

    /// The tokens that were taken from `start` on, as one line without comments.
    pub(super) fn text_since(&self, start: usize) -> Text {
        let text = self.source.slice(start..self.cursor.end);
        if memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_none() {
            return text;
        }
        let mut line = String::with_capacity(text.len());
        let mut rest = super::Cursor::new(&text);
        while !rest.is_done() {
            let plain = |byte: u8| !matches!(byte, 0..=b' ' | b'"' | b'/');
            let quoted = if rest.peek() == b'"' { string_end(rest.bytes(), rest.at) } else { None };
            line.push_str(if rest.at > rest.end { " " } else { "" });
            let end = quoted.unwrap_or_else(|| run_end(rest.bytes(), rest.at + 1, plain));
            line.push_str(rest.take_to(end));
        }
        line.into()
    }

    /// The `loc(...)` after an op or an argument, which may name an alias that is defined later.
    #[inline]
    pub fn trailing_location(&mut self) -> Parsed<Option<Attr>> {
        if self.cursor.peek() == b'l' && self.cursor.sees("loc") {
            return self.written_location().map(Some);
        }
        Ok(None)
    }

    fn written_location(&mut self) -> Parsed<Attr> {
        let start = self.cursor.at;
        self.cursor.expect_token("loc")?;
        let mut ahead = self.cursor;
        if ahead.eat(b'(')
            && let Ok(name) = ahead.name(b'#', "")
            && !name.contains('.')
            && ahead.eat(b')')
        {
            self.location_aliases.push((name, start));
            self.cursor = ahead;
        } else {
            self.enclosed_location()?;
        }
        Ok(self.cx.intern_attr(AttrKind::Other { text: self.text_since(start), ty: None }))
    }

    fn enclosed_location(&mut self) -> Parsed<()> {
        self.cursor.expect(b'(')?;
        self.nested(Self::location)?;
        self.cursor.expect(b')')
    }

    fn location(&mut self) -> Parsed<()> {
        match self.cursor.peek() {
            b'#' => self.dialect_term(b'#').map(drop),
            b'"' => {
                self.string()?;
                match self.cursor.peek() {
                    b'(' => self.enclosed_location(),
                    b':' => self.line_and_column(),
                    _ => Ok(()),
                }
            }
            _ if self.cursor.eat_token("unknown") => Ok(()),
            _ if self.cursor.eat_token("callsite") => {
                self.cursor.expect(b'(')?;
                self.nested(Self::location)?;
                self.cursor.expect_token("at")?;
                self.nested(Self::location)?;
                self.cursor.expect(b')')
            }
            _ if self.cursor.eat_token("fused") => {
                if self.cursor.peek() == b'<' {
                    self.angled(Self::attribute)?;
                }
                self.list(b'[', b']', &mut |this| this.nested(Self::location))
            }
            _ => self.cursor.expected("a location"),
        }
    }

    /// `:1`, `:1:2`, `:1:2 to :3` or `:1:2 to 3:4`.
    fn line_and_column(&mut self) -> Parsed<()> {
        let cursor = &mut self.cursor;
        cursor.expect(b':')?;
        cursor.natural("a line number")?;
        if cursor.eat(b':') {
            cursor.natural("a column number")?;
            if cursor.eat_token("to") {
                if cursor.peek() != b':' {
                    cursor.natural("a line number")?;
                }
                cursor.expect(b':')?;
                cursor.natural("a column number")?;
            }
        }
        Ok(())
    }
}
