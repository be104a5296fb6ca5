//! Reads types.

use smallvec::SmallVec;

use super::{Parsed, Reader, affine, fail};
use crate::ir::aliases::Term;
use crate::ir::lexical::{run_end, suffix_end};
use crate::ir::limits::MAX_INTEGER_WIDTH;
use crate::ir::{Attr, AttrKind, DYNAMIC, FloatKind, Signedness, Type, TypeKind};

pub(in crate::ir) type Types = SmallVec<[Type; 4]>;

impl<'a> Reader<'a> {
    /// Any type.
    pub fn ty(&mut self) -> Parsed<Type> {
        let Some(key) = self.type_key() else { return self.nested(Self::uncached_type) };
        let end = self.cursor.at + key.len();
        if let Some(&ty) = self.caches.types.get(key) {
            self.cursor.advance_to(end);
            return Ok(ty);
        }
        let ty = self.nested(Self::uncached_type)?;
        if self.cursor.end == end {
            self.caches.types.insert(key, ty);
        }
        Ok(ty)
    }

    /// The text that the next type seems to have. Nothing after it can extend a type.
    #[inline]
    fn type_key(&self) -> Option<&'a str> {
        let cursor = &self.cursor;
        let (bytes, start) = (cursor.bytes(), cursor.at);
        let mut end = match cursor.peek() {
            _ if !self.may_cache() => return None,
            b'!' => suffix_end(bytes, start + 1),
            _ => start + cursor.peek_word().len(),
        };
        if cursor.byte_at(end) == b'<' {
            let mut depth = 0;
            end += 1 + self.window(end).iter().position(|&byte| {
                depth += i32::from(byte == b'<') - i32::from(byte == b'>');
                depth == 0
            })?;
        }
        (end > start).then(|| &cursor.text[start..end])
    }

    /// One or more types with commas between them.
    pub fn type_list(&mut self, types: &mut Types) -> Parsed<()> {
        loop {
            types.push(self.ty()?);
            if !self.cursor.eat(b',') {
                return Ok(());
            }
        }
    }

    /// Any number of types between `open` and `close`.
    fn enclosed_types(&mut self, open: u8, close: u8) -> Parsed<Types> {
        let mut types = Types::new();
        self.list(open, close, &mut |this| this.ty().map(|ty| types.push(ty)))?;
        Ok(types)
    }

    /// What follows an arrow: one type, or any number in parentheses.
    pub fn result_types(&mut self) -> Parsed<Types> {
        match self.cursor.peek() {
            b'(' => self.enclosed_types(b'(', b')'),
            _ => Ok(Types::from_slice(&[self.ty()?])),
        }
    }

    /// A function type, as its inputs and its results.
    #[inline]
    pub fn signature(&mut self) -> Parsed<(&'a [Type], &'a [Type])> {
        let start = self.cursor.at;
        let key = self.signature_key();
        if let Some(key) = key
            && let Some(&known) = self.caches.signatures.get(key)
        {
            self.cursor.advance_to(start + key.len());
            return Ok(known);
        }
        let ty = self.ty()?;
        let TypeKind::Function { inputs, results } = self.cx.ty(ty) else {
            return fail(start, "expected a function type, such as '(i32) -> i32'");
        };
        if let Some(key) = key.filter(|key| self.cursor.end == start + key.len()) {
            self.caches.signatures.insert(key, (inputs, results));
        }
        Ok((inputs, results))
    }

    /// The rest of the line, less any location.
    #[inline]
    fn signature_key(&self) -> Option<&'a str> {
        let start = self.cursor.at;
        let length = memchr::memchr2(b'\n', b'\r', self.window(start))?;
        let line = &self.cursor.text[start..start + length];
        let located = if line.ends_with(')') { line.rsplit_once(' ') } else { None };
        Some(located.filter(|parts| parts.1.starts_with("loc(")).map_or(line, |parts| parts.0))
    }

    fn uncached_type(&mut self) -> Parsed<Type> {
        let start = self.cursor.at;
        let kind = match self.cursor.peek() {
            b'(' => {
                let inputs = self.enclosed_types(b'(', b')')?;
                self.cursor.expect_token("->")?;
                let results = self.result_types()?;
                TypeKind::Function { inputs: inputs[..].into(), results: results[..].into() }
            }
            b'!' => match self.dialect_term(b'!')? {
                Ok(text) => TypeKind::Dialect(text),
                Err(Term::Type(ty)) => return Ok(ty),
                Err(Term::Attr(_)) => return fail(start, "expected a type"),
            },
            _ => match self.cursor.word("a type")? {
                "index" => TypeKind::Index,
                "none" => TypeKind::None,
                "tuple" => TypeKind::Tuple(self.enclosed_types(b'<', b'>')?[..].into()),
                "complex" => self.angled(|this| Ok(TypeKind::Complex(this.ty()?)))?,
                "vector" => self.angled(Self::vector)?,
                "tensor" => self.angled(Self::tensor)?,
                "memref" => self.angled(Self::memref)?,
                word => scalar(word, start)?,
            },
        };
        Ok(self.cx.intern_type(kind))
    }

    fn vector(&mut self) -> Parsed<TypeKind> {
        let (mut shape, mut scalable) = (Vec::new(), Vec::new());
        while matches!(self.cursor.peek(), b'0'..=b'9' | b'[') {
            let (start, scales) = (self.cursor.at, self.cursor.eat(b'['));
            match self.cursor.natural("a size")? {
                0 => return fail(start, "the sizes of a vector must be positive"),
                size => shape.push(size),
            }
            scalable.push(scales);
            if scales {
                self.cursor.expect(b']')?;
            }
            self.cursor.expect(b'x')?;
        }
        Ok(TypeKind::Vector { shape: shape.into(), scalable: scalable.into(), element: self.ty()? })
    }

    /// `4x?x`, or `*x` for no rank.
    fn shape(&mut self) -> Parsed<Option<Box<[i64]>>> {
        if self.cursor.eat(b'*') {
            return self.cursor.expect(b'x').map(|()| None);
        }
        let mut shape = Vec::new();
        while matches!(self.cursor.peek(), b'0'..=b'9' | b'?') {
            shape.push(if self.cursor.eat(b'?') {
                DYNAMIC
            } else {
                self.cursor.natural("a size")?
            });
            self.cursor.expect(b'x')?;
        }
        Ok(Some(shape.into()))
    }

    fn tensor(&mut self) -> Parsed<TypeKind> {
        let (shape, element) = (self.shape()?, self.ty()?);
        let encoded = self.cursor.eat(b',') && self.cursor.peek() != b'>';
        let encoding = encoded.then(|| self.attribute()).transpose()?;
        Ok(TypeKind::Tensor { shape, element, encoding })
    }

    fn memref(&mut self) -> Parsed<TypeKind> {
        let (shape, element) = (self.shape()?, self.ty()?);
        let (mut layout, mut space) = (None, None);
        if self.cursor.eat(b',') {
            let first = self.attribute()?;
            let second = self.cursor.eat(b',').then(|| self.attribute()).transpose()?;
            (layout, space) = match second.is_some() || self.is_layout(first) {
                true => (Some(first), second),
                false => (None, Some(first)),
            };
        }
        // MLIR takes these for the defaults, so each type must have one handle.
        let layout = layout.filter(|&layout| match (self.cx.attr(layout), &shape) {
            (AttrKind::Other { text, .. }, Some(shape)) => **text != affine::identity(shape.len()),
            _ => true,
        });
        let space = space.filter(|&space| self.cx.int(space) != Some(0));
        Ok(TypeKind::MemRef { shape, element, layout, space })
    }

    fn is_layout(&self, attr: Attr) -> bool {
        matches!(self.cx.attr(attr), AttrKind::Other { text, .. }
            if text.starts_with("affine_map<") || text.starts_with("strided<"))
    }
}

/// The integer or float type that `word` names.
fn scalar(word: &str, offset: usize) -> Parsed<TypeKind> {
    let (prefix, digits) =
        word.split_at(run_end(word.as_bytes(), 0, |byte| !byte.is_ascii_digit()));
    let numbered = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    let sign = match (prefix, numbered) {
        ("i", true) => Signedness::Signless,
        ("si", true) => Signedness::Signed,
        ("ui", true) => Signedness::Unsigned,
        _ => {
            return match FloatKind::from_keyword(word) {
                Some(kind) => Ok(TypeKind::Float(kind)),
                None => fail(offset, format_args!("unknown type '{word}'")),
            };
        }
    };
    match digits.parse() {
        Ok(width) if width <= MAX_INTEGER_WIDTH => Ok(TypeKind::Int { width, sign }),
        _ => fail(offset, format_args!("an integer type has at most {MAX_INTEGER_WIDTH} bits")),
    }
}

/// Whether `word` starts a builtin type.
pub(super) fn is_type_keyword(word: &str) -> bool {
    matches!(word, "index" | "none" | "tuple" | "complex" | "vector" | "tensor" | "memref")
        || scalar(word, 0).is_ok()
}
