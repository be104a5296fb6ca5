//! The spelling of names, strings and floats, which the reader and the printer share.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

use super::{FloatKind, Text};

/// Whether a bare identifier can start with `byte`.
#[inline]
pub(super) fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

/// Whether a bare identifier can have `byte` after its start.
#[inline]
pub(super) fn continues_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')
}

/// Where the bare identifier at `start` ends; at `start` if there is none.
#[inline]
pub(super) fn word_end(bytes: &[u8], start: usize) -> usize {
    if !bytes.get(start).is_some_and(|&byte| starts_word(byte)) {
        return start;
    }
    run_end(bytes, start, continues_word)
}

/// Where the name ends that starts at `start`, after a `%`, `^`, `#` or `!`.
#[inline]
pub(super) fn suffix_end(bytes: &[u8], start: usize) -> usize {
    if bytes.get(start).is_some_and(u8::is_ascii_digit) {
        return run_end(bytes, start, |byte| byte.is_ascii_digit());
    }
    run_end(bytes, start, |byte| continues_word(byte) || byte == b'-')
}

/// Where the run of bytes that pass `test` ends.
#[inline]
pub(super) fn run_end(bytes: &[u8], mut at: usize, test: impl Fn(u8) -> bool) -> usize {
    while bytes.get(at).is_some_and(|&byte| test(byte)) {
        at += 1;
    }
    at
}

/// Where the string that opens at `start` ends, after its quote; none if its line ends first.
#[inline]
pub(super) fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        at += memchr::memchr3(b'"', b'\\', b'\n', bytes.get(at..)?)?;
        match bytes[at] {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            _ => return None,
        }
    }
}

/// Writes `name` bare if it is an identifier, and else in quotes.
pub(super) fn push_name(out: &mut String, name: &str) {
    let bare = !name.is_empty() && word_end(name.as_bytes(), 0) == name.len();
    let quote = if bare { "" } else { "\"" };
    out.extend([quote, name, quote]);
}

/// Writes `@root::@nested`.
pub(super) fn push_symbol(out: &mut String, path: &[Text]) {
    for (index, name) in path.iter().enumerate() {
        out.push_str(if index == 0 { "@" } else { "::@" });
        push_name(out, name);
    }
}

/// `bytes` as MLIR writes them between quotes.
pub fn escape(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for &byte in bytes {
        match byte {
            b'\\' => text.push_str("\\\\"),
            b' '..=b'~' if byte != b'"' => text.push(byte as char),
            _ => _ = write!(text, "\\{byte:02X}"),
        }
    }
    text
}

/// The bytes that the text between quotes stands for; none if it has an unknown escape.
pub fn unescape(text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text.bytes();
    let digit = |byte: u8| (byte as char).to_digit(16);
    while let Some(byte) = rest.next() {
        bytes.push(match byte {
            b'\\' => match rest.next()? {
                b'n' => b'\n',
                b't' => b'\t',
                same @ (b'\\' | b'"') => same,
                high => (digit(high)? * 16 + digit(rest.next()?)?) as u8,
            },
            _ => byte,
        });
    }
    Some(bytes)
}

/// The one spelling that all spellings of a string share, so that equal strings are equal text.
pub(super) fn respell(text: &str) -> Option<Cow<'_, str>> {
    let plain = |byte: u8| (b' '..=b'~').contains(&byte) & (byte != b'\\');
    if text.bytes().fold(true, |all, byte| all & plain(byte)) {
        return Some(Cow::Borrowed(text));
    }
    Some(Cow::Owned(escape(&unescape(text)?)))
}

/// What a piece of uninterpreted text refers to.
pub(super) enum Mention {
    /// `#name` or `!name`.
    Alias,
    /// `@root::@nested`, with where each name is, inside any quotes.
    Symbol(Vec<Range<usize>>),
}

/// The aliases and symbols that `text` mentions outside strings, with where each stands.
pub(super) fn mentions(text: &str) -> impl Iterator<Item = (Range<usize>, Mention)> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = run_end(bytes, at, |byte| !matches!(byte, b'"' | b'#' | b'!' | b'@'));
            at = start + 1;
            match *bytes.get(start)? {
                b'"' => at = string_end(bytes, start)?,
                b'@' => {
                    let mut path = Vec::new();
                    let mut next = at;
                    while let Some((name, end)) = symbol_name(bytes, next) {
                        path.push(name);
                        at = end;
                        if !bytes[end..].starts_with(b"::@") {
                            break;
                        }
                        next = end + 3;
                    }
                    if !path.is_empty() {
                        return Some((start..at, Mention::Symbol(path)));
                    }
                }
                _ => {
                    at = suffix_end(bytes, at);
                    if !bytes[start..at].contains(&b'.') && bytes.get(at) != Some(&b'<') {
                        return Some((start..at, Mention::Alias));
                    }
                }
            }
        }
    })
}

/// The name that starts at `start`, after an `@`, and where its token ends.
fn symbol_name(bytes: &[u8], start: usize) -> Option<(Range<usize>, usize)> {
    if bytes.get(start) == Some(&b'"') {
        return string_end(bytes, start).map(|end| (start + 1..end - 1, end));
    }
    let end = word_end(bytes, start);
    (end > start).then_some((start..end, end))
}

/// The formats that have no variant of [`FloatKind`] to themselves, with their widths.
const SMALL_FLOATS: [(&str, u32); 12] = [
    ("tf32", 19),
    ("f8E5M2", 8),
    ("f8E4M3", 8),
    ("f8E4M3FN", 8),
    ("f8E5M2FNUZ", 8),
    ("f8E4M3FNUZ", 8),
    ("f8E4M3B11FNUZ", 8),
    ("f8E3M4", 8),
    ("f8E8M0FNU", 8),
    ("f6E2M3FN", 6),
    ("f6E3M2FN", 6),
    ("f4E2M1FN", 4),
];

fn convert<A: FloatConvert<B>, B: Float>(bits: u128) -> u128 {
    A::from_bits(bits).convert(&mut false).value.to_bits()
}

impl FloatKind {
    /// The format that `keyword` names.
    pub(crate) fn from_keyword(keyword: &str) -> Option<Self> {
        let common = [Self::F32, Self::F64, Self::F16, Self::BF16, Self::F80, Self::F128];
        let small = SMALL_FLOATS.iter().map(|entry| Self::Small(entry.0));
        common.into_iter().chain(small).find(|kind| kind.keyword() == keyword)
    }

    /// How the type is spelled.
    pub(super) fn keyword(self) -> &'static str {
        match self {
            Self::F16 => "f16",
            Self::BF16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::F80 => "f80",
            Self::F128 => "f128",
            Self::Small(keyword) => keyword,
        }
    }

    /// How many bits a value has.
    pub(crate) fn bit_count(self) -> u32 {
        match self {
            Self::F16 | Self::BF16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
            Self::F80 => 80,
            Self::F128 => 128,
            Self::Small(keyword) => {
                SMALL_FLOATS.iter().find(|entry| entry.0 == keyword).map_or(8, |entry| entry.1)
            }
        }
    }

    /// The bits of a decimal literal. MLIR reads each as an `f64` first, whatever its type.
    pub(super) fn read_decimal(self, literal: &str) -> Option<u128> {
        let double = u128::from(literal.parse::<f64>().ok()?.to_bits());
        Some(match self {
            Self::F16 => convert::<Double, Half>(double),
            Self::BF16 => convert::<Double, BFloat>(double),
            Self::F32 => convert::<Double, Single>(double),
            Self::F64 => double,
            Self::F80 => convert::<Double, X87DoubleExtended>(double),
            Self::F128 => convert::<Double, Quad>(double),
            Self::Small(_) => return None,
        })
    }

    /// A decimal literal that reads back as exactly `bits`, if there is one.
    pub(super) fn write_decimal(self, bits: u128) -> Option<String> {
        let double = match self {
            Self::F16 => convert::<Half, Double>(bits),
            Self::BF16 => convert::<BFloat, Double>(bits),
            Self::F32 => convert::<Single, Double>(bits),
            Self::F64 => bits,
            Self::F80 => convert::<X87DoubleExtended, Double>(bits),
            Self::F128 => convert::<Quad, Double>(bits),
            Self::Small(_) => return None,
        };
        let value = Some(f64::from_bits(double as u64)).filter(|value| value.is_finite())?;
        let mut spellings = (6..=16).map(|digits| format!("{value:.digits$e}"));
        let text = spellings.find(|text| self.read_decimal(text) == Some(bits))?;
        let (mantissa, exponent) = text.split_once('e')?;
        Some(format!("{mantissa}e{:+03}", exponent.parse::<i32>().ok()?))
    }
}
