//! A position in MLIR text, and the tokens that can be taken there.
//!
//! Nothing is tokenized ahead or allocated. Between calls the cursor stands on the first byte of a
//! token, past any space and comments.

use std::fmt::Display;

use crate::ir::lexical::{continues_word, run_end, string_end, suffix_end, word_end};

/// Why reading stopped.
#[derive(Debug)]
pub(in crate::ir) struct Fault {
    pub offset: usize,
    pub message: String,
    /// The op whose custom syntax only a host tool knows, if that is the cause.
    pub foreign_op: Option<String>,
}

pub(in crate::ir) type Parsed<T> = Result<T, Box<Fault>>;

/// A fault at `offset`.
#[cold]
pub(in crate::ir) fn fail<T>(offset: usize, message: impl Display) -> Parsed<T> {
    Err(Box::new(Fault { offset, message: message.to_string(), foreign_op: None }))
}

/// A number as it is written.
#[derive(Clone, Copy)]
pub(super) struct Number<'a> {
    pub offset: usize,
    /// With any sign and `0x`.
    pub text: &'a str,
    /// Without them.
    pub digits: &'a str,
    pub negative: bool,
    pub radix: u32,
    pub is_float: bool,
}

#[derive(Clone, Copy)]
pub(in crate::ir) struct Cursor<'a> {
    pub text: &'a str,
    /// Where the next token starts.
    pub at: usize,
    /// Where the last token ended.
    pub end: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut cursor = Self { text, at: 0, end: 0 };
        cursor.advance_to(0);
        cursor
    }

    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.text.as_bytes()
    }

    /// The first byte of the next token; zero at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.byte_at(self.at)
    }

    #[inline]
    pub fn byte_at(&self, offset: usize) -> u8 {
        self.bytes().get(offset).copied().unwrap_or(0)
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.text.len()
    }

    /// Takes everything before `end`.
    #[inline]
    pub fn advance_to(&mut self, end: usize) {
        self.end = end;
        self.at = end + usize::from(self.byte_at(end) == b' ');
        if matches!(self.peek(), 0..=b' ' | b'/') {
            self.skip_space();
        }
    }

    fn skip_space(&mut self) {
        let bytes = self.bytes();
        loop {
            self.at = run_end(bytes, self.at, |byte| matches!(byte, b' ' | b'\n' | b'\t' | b'\r'));
            let rest = &bytes[self.at..];
            if !rest.starts_with(b"//") {
                return;
            }
            self.at += memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        }
    }

    /// Takes and returns everything before `end`.
    #[inline]
    pub fn take_to(&mut self, end: usize) -> &'a str {
        let token = &self.text[self.at..end];
        self.advance_to(end);
        token
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance_to(self.at + 1);
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Parsed<()> {
        if self.eat(byte) { Ok(()) } else { self.expected(format_args!("'{}'", byte as char)) }
    }

    /// Whether the next token is the keyword or the punctuation `token`.
    #[inline]
    pub fn sees(&self, token: &str) -> bool {
        let word = token.as_bytes().first().is_some_and(u8::is_ascii_alphabetic);
        self.bytes()[self.at..].starts_with(token.as_bytes())
            && !(word && continues_word(self.byte_at(self.at + token.len())))
    }

    /// Whether a dictionary or a region comes next.
    #[inline]
    pub fn sees_brace(&self) -> bool {
        self.peek() == b'{' && !self.sees("{-#")
    }

    #[inline]
    pub fn eat_token(&mut self, token: &str) -> bool {
        let found = self.sees(token);
        if found {
            self.advance_to(self.at + token.len());
        }
        found
    }

    pub fn expect_token(&mut self, token: &str) -> Parsed<()> {
        if self.eat_token(token) { Ok(()) } else { self.expected(format_args!("'{token}'")) }
    }

    /// Fails for want of `what`: at the next token, or at the end of the line if it is on another.
    #[cold]
    pub fn expected<T>(&self, what: impl Display) -> Parsed<T> {
        let apart = self.is_done() || self.bytes()[self.end..self.at].contains(&b'\n');
        self.expected_at(if apart { self.end } else { self.at }, what)
    }

    #[cold]
    pub fn expected_at<T>(&self, offset: usize, what: impl Display) -> Parsed<T> {
        let found = match (self.peek_word(), self.text[self.at..].chars().next()) {
            (_, None) => "the end of the input".to_owned(),
            ("", Some(character)) => format!("{character:?}"),
            (word, _) => format!("'{word}'"),
        };
        fail(offset, format_args!("expected {what}, found {found}"))
    }

    /// The bare identifier that comes next; empty if there is none.
    #[inline]
    pub fn peek_word(&self) -> &'a str {
        &self.text[self.at..word_end(self.bytes(), self.at)]
    }

    #[inline]
    pub fn word(&mut self, what: &str) -> Parsed<&'a str> {
        match self.peek_word().len() {
            0 => self.expected(what),
            length => Ok(self.take_to(self.at + length)),
        }
    }

    /// A name with its `sigil`, such as `%x`.
    #[inline]
    pub fn name(&mut self, sigil: u8, what: &str) -> Parsed<&'a str> {
        let end = suffix_end(self.bytes(), self.at + 1);
        if self.peek() != sigil || end == self.at + 1 {
            return self.expected(what);
        }
        Ok(self.take_to(end))
    }

    /// What stands between a pair of quotes.
    #[inline]
    pub fn string(&mut self) -> Parsed<&'a str> {
        if self.peek() != b'"' {
            return self.expected("a string");
        }
        let end = self.string_end(self.at)?;
        let quoted = self.take_to(end);
        Ok(&quoted[1..quoted.len() - 1])
    }

    #[inline]
    fn string_end(&self, start: usize) -> Parsed<usize> {
        match string_end(self.bytes(), start) {
            Some(end) => Ok(end),
            None => fail(start, "this string has no closing quote"),
        }
    }

    /// A run of decimal digits.
    pub fn natural(&mut self, what: &str) -> Parsed<i64> {
        let (start, end) = (self.at, run_end(self.bytes(), self.at, |byte| byte.is_ascii_digit()));
        if start == end {
            return self.expected(what);
        }
        self.take_to(end).parse().or_else(|_| fail(start, "this number is too large"))
    }

    /// An integer of 64 bits, with any sign, in decimal or hexadecimal.
    pub fn integer(&mut self) -> Parsed<i64> {
        let number = self.number()?;
        let magnitude = u64::from_str_radix(number.digits, number.radix).ok().map(i128::from);
        let value = magnitude.map(|value| if number.negative { -value } else { value });
        match value.and_then(|value| i64::try_from(value).ok()) {
            Some(value) => Ok(value),
            None => fail(number.offset, "expected an integer that fits in 64 bits"),
        }
    }

    pub(super) fn number(&mut self) -> Parsed<Number<'a>> {
        let (bytes, offset) = (self.bytes(), self.at);
        let negative = self.eat(b'-');
        let decimal = |from| run_end(bytes, from, |byte| byte.is_ascii_digit());
        let hex =
            bytes[self.at..].starts_with(b"0x") && self.byte_at(self.at + 2).is_ascii_hexdigit();
        let start = self.at + if hex { 2 } else { 0 };
        let mut end = if hex {
            run_end(bytes, start, |byte| byte.is_ascii_hexdigit())
        } else {
            decimal(start)
        };
        if start == end {
            return self.expected("a number");
        }
        let is_float = !hex && self.byte_at(end) == b'.';
        if is_float {
            end = decimal(end + 1);
            let exponent = end + 1 + usize::from(matches!(self.byte_at(end + 1), b'+' | b'-'));
            if matches!(self.byte_at(end), b'e' | b'E') && self.byte_at(exponent).is_ascii_digit() {
                end = decimal(exponent);
            }
        }
        self.advance_to(end);
        let (text, digits) = (&self.text[offset..end], &self.text[start..end]);
        Ok(Number { offset, text, digits, negative, radix: if hex { 16 } else { 10 }, is_float })
    }

    /// Takes the `<...>` of a dialect's type or attribute, in which only brackets and strings count.
    pub(super) fn dialect_body(&mut self) -> Parsed<()> {
        let mut open = smallvec::SmallVec::<[u8; 16]>::new();
        let mut at = self.at;
        loop {
            let Some(&byte) = self.bytes().get(at) else {
                return fail(self.at, "this '<' is never closed");
            };
            let in_angles = open.last().is_none_or(|&close| close == b'>');
            match byte {
                b'"' => at = self.string_end(at)? - 1,
                b'-' if self.byte_at(at + 1) == b'>' => at += 1,
                // The comparisons of an affine set.
                b'<' | b'>' if !in_angles && self.byte_at(at + 1) == b'=' => {}
                b'<' => open.push(b'>'),
                b'(' => open.push(b')'),
                b'[' => open.push(b']'),
                b'{' => open.push(b'}'),
                b'>' | b')' | b']' | b'}' if open.pop() != Some(byte) => {
                    return fail(at, format_args!("unbalanced '{}'", byte as char));
                }
                _ => {}
            }
            at += 1;
            if open.is_empty() {
                self.advance_to(at);
                return Ok(());
            }
        }
    }

    /// Where the first `close` ends that is in no string, comment or nested `open`.
    pub(super) fn closing(&self, open: u8, close: u8) -> Option<usize> {
        let bytes = self.bytes();
        let mut depth = 0usize;
        let mut at = self.at;
        // Slashes are rare, so they are searched for apart from the rest, a stretch at a time.
        let mut slash_free = at;
        loop {
            let next = at + memchr::memchr3(open, close, b'"', &bytes[at..])?;
            if slash_free < next {
                let (from, to) = (slash_free.max(at), (next + 1024).min(bytes.len()));
                slash_free = memchr::memchr(b'/', &bytes[from..to]).map_or(to, |n| from + n);
                if slash_free < next {
                    at = slash_free + 1;
                    if bytes[at] == b'/' {
                        at += memchr::memchr2(b'\n', b'\r', &bytes[at..])?;
                    }
                    slash_free = at;
                    continue;
                }
            }
            at = next + 1;
            match bytes[next] {
                b'"' => at = string_end(bytes, next)?,
                byte if byte == open => depth += 1,
                _ if depth == 0 => return Some(at),
                _ => depth -= 1,
            }
        }
    }
}
