//! The built-in rules, compiled ahead of time into `rules/builtin.bin`, so that a run need not
//! read them.
//!
//! The image is only a cache. It starts with a fingerprint of the rules' text, and is passed over
//! once that has changed. A test keeps it current.

use serde::{Deserialize, Serialize};

use super::builtin;
use super::bytecode::Program;
use crate::dialect::scalar::Operator;

const BYTES: &[u8] = include_bytes!("../../rules/builtin.bin");

/// Changes with the layout or the meaning of the bytecode.
const VERSION: &str = "3";

/// A rule without its equation.
#[derive(Serialize, Deserialize)]
pub(super) struct Heading<'a> {
    pub name: &'a str,
    /// A position in [`builtin::RULES`].
    pub file: usize,
    pub offset: u32,
    pub benefit: u16,
    pub explosive: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Image<'a> {
    #[serde(borrow)]
    pub headings: Vec<Heading<'a>>,
    pub program: Program,
}

/// A hash that is the same on every machine and with every compiler.
fn fingerprint() -> [u8; 8] {
    let files = builtin::HEADERS.iter().chain(builtin::RULES).map(|file| file.1);
    let texts = files.chain(Operator::ALL.iter().map(|operator| operator.name())).chain([VERSION]);
    let mix =
        |hash: u64, word: u64| (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let hash = texts.fold(0, |hash, text| {
        let (words, rest) = text.as_bytes().as_chunks();
        let words = words.iter().map(|&word| u64::from_le_bytes(word));
        words.chain(rest.iter().map(|&byte| byte.into())).fold(mix(hash, text.len() as u64), mix)
    });
    hash.to_le_bytes()
}

impl Image<'static> {
    /// The image, if it is that of today's rules.
    pub fn load() -> Option<Self> {
        postcard::from_bytes(BYTES.strip_prefix(&fingerprint())?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pdl::{Rule, Rules};

    fn heading(rule: &Rule) -> Heading<'_> {
        let file = builtin::RULES.iter().position(|file| file.0 == rule.position().file).unwrap();
        let Rule { benefit, explosive, offset, .. } = *rule;
        Heading { name: rule.name(), file, offset, benefit, explosive }
    }

    #[test]
    fn is_current() {
        let rules = Rules::builtin_from_text();
        let image = Image {
            headings: rules.iter().map(heading).collect(),
            program: rules.program().clone(),
        };
        let bytes = postcard::to_extend(&image, fingerprint().to_vec()).unwrap();
        if std::env::var_os("SATURA_UPDATE").is_some() {
            return std::fs::write(
                concat!(env!("CARGO_MANIFEST_DIR"), "/rules/builtin.bin"),
                bytes,
            )
            .unwrap();
        }
        assert!(bytes == BYTES, "run `SATURA_UPDATE=1 cargo test --lib pdl::image`");
        assert!(Image::load().is_some());
        assert!(Rules::builtin().disassembly() == rules.disassembly());
    }
}
