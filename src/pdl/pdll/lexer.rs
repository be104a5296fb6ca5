//! Cuts PDLL text into tokens.

use crate::ir::Text;
use crate::pdl::pattern::{Checked, Place};

/// What a token is. A keyword is a `Word`, since most may also name an op or an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    Integer,
    String,
    /// `[{ ... }]`
    Code,
    /// `#name`
    Directive,
    /// `->`
    Arrow,
    /// `=>`
    FatArrow,
    Mark(u8),
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
}

/// The first token at or after `from`.
pub(super) fn token_at(text: &str, from: Place) -> Checked<Token> {
    let bytes = text.as_bytes();
    let start = skip_space(bytes, from.offset as usize);
    let place = Place { offset: start as u32, ..from };
    let run = |from: usize, within: fn(&u8) -> bool| {
        from + bytes[from..].iter().take_while(|byte| within(byte)).count()
    };
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let (kind, end) = match bytes[start..] {
        [] => (Kind::End, start),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (Kind::Word, run(start, in_word)),
        [b'0'..=b'9', ..] => (Kind::Integer, run(start, u8::is_ascii_digit)),
        [b'#', ..] => (Kind::Directive, run(start + 1, in_word)),
        [b'-', b'>', ..] => (Kind::Arrow, start + 2),
        [b'=', b'>', ..] => (Kind::FatArrow, start + 2),
        [b'"', ..] => (Kind::String, string_end(bytes, place)?),
        [b'[', b'{', ..] => match text[start..].find("}]") {
            Some(length) => (Kind::Code, start + length + 2),
            None => return place.fail("this code block has no `}]`"),
        },
        [
            mark @ (b'(' | b')' | b'{' | b'}' | b'[' | b']' | b'<' | b'>' | b':' | b',' | b'.'
            | b'=' | b';'),
            ..,
        ] => (Kind::Mark(mark), start + 1),
        _ => {
            let found = text[start..].chars().next().unwrap_or_default();
            return place.fail(format!("unexpected character {found:?}"));
        }
    };
    Ok(Token { kind, start: start as u32, end: end as u32 })
}

fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    loop {
        match bytes[at..] {
            [b' ' | b'\n' | b'\t' | b'\r', ..] => at += 1,
            [b'/', b'/', ..] => {
                at += memchr::memchr2(b'\n', b'\r', &bytes[at..]).unwrap_or(bytes.len() - at)
            }
            _ => return at,
        }
    }
}

fn string_end(bytes: &[u8], open: Place) -> Checked<usize> {
    let mut at = open.offset as usize + 1;
    loop {
        at += match bytes[at..] {
            [b'"', ..] => return Ok(at + 1),
            [b'\\', b'"' | b'\\' | b'n' | b't', ..] => 2,
            [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => 3,
            [b'\\', ..] => return Place { offset: at as u32, ..open }.fail("unknown escape"),
            [] | [b'\n', ..] => return open.fail("this string has no closing quote"),
            _ => 1,
        };
    }
}

/// What a `String` token stands for.
pub(super) fn unquote(text: &Text, token: Token) -> Text {
    let inside = text.slice(token.start as usize + 1..token.end as usize - 1);
    if !inside.contains('\\') {
        return inside;
    }
    let mut bytes = inside.bytes();
    let mut plain = Vec::new();
    let digit = |byte: Option<u8>| byte.and_then(|byte| char::from(byte).to_digit(16)).unwrap_or(0);
    while let Some(byte) = bytes.next() {
        plain.push(match byte {
            b'\\' => match bytes.next() {
                Some(b'n') => b'\n',
                Some(b't') => b'\t',
                Some(same @ (b'"' | b'\\')) => same,
                high => (digit(high) * 16 + digit(bytes.next())) as u8,
            },
            _ => byte,
        });
    }
    String::from_utf8_lossy(&plain).into_owned().into()
}
