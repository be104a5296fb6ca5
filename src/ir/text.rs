//! Immutable text that may share the buffer of the file that it came from.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::sync::Arc;

/// A string that is cheap to clone, and to cut from a source file without a copy.
#[derive(Clone)]
pub struct Text {
    buffer: Arc<String>,
    range: Range<usize>,
}

impl Text {
    /// Whether this is `other`. Texts of different lengths are told apart without reading them.
    #[inline]
    pub fn is(&self, other: &str) -> bool {
        self.range.len() == other.len()
            && self.buffer.as_bytes()[self.range.clone()] == *other.as_bytes()
    }

    /// The part of this text at the byte offsets `range`.
    pub fn slice(&self, range: Range<usize>) -> Text {
        let start = self.range.start;
        Text { buffer: self.buffer.clone(), range: start + range.start..start + range.end }
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        &self.buffer[self.range.clone()]
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Text { range: 0..text.len(), buffer: Arc::new(text) }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Text {}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self)
    }
}
