//! Spells types and attributes so that they can be compared between two modules.
//!
//! The name of an alias or of a resource means something only in its own file. An identity has what
//! the name stands for in its place, or a digest of that where it is long.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use ahash::AHashMap;

use super::aliases_of;
use super::terms::Writer;
use crate::ir::lexical::{Mention, mentions, run_end, string_end};
use crate::ir::{Attr, Context, Module, Type};

/// Aliases can double a text at each step, so a longer one than this goes by its digest.
const LONGEST_SPELLED: usize = 2048;

/// The texts by which the terms of a module are known outside it. Equal texts are equal terms.
pub(crate) struct Identities<'m> {
    cx: &'m Context,
    /// By the position of the alias.
    aliases: Vec<String>,
    /// The digest of each builtin resource.
    blobs: AHashMap<&'m str, String>,
    /// The path and the digest of each other resource. Any op or attribute may refer to those.
    pub foreign_resources: Vec<String>,
}

impl<'m> Identities<'m> {
    pub fn new(module: &'m Module) -> Self {
        let cx = &*module.context;
        let mut this =
            Self { cx, aliases: Vec::new(), blobs: AHashMap::new(), foreign_resources: Vec::new() };
        module.style.metadata.iter().for_each(|section| this.read_resources(section));
        this.foreign_resources.sort_unstable();
        let aliases = aliases_of(cx);
        let mut writer = Writer::new(cx, aliases);
        for (index, alias) in aliases.all.iter().enumerate() {
            writer.defined = index;
            writer.term(alias.term, false);
            let text = this.resolve(&std::mem::take(&mut writer.out));
            this.aliases.push(if text.len() > LONGEST_SPELLED { digest(&text) } else { text });
        }
        this
    }

    pub fn attr(&self, attr: Attr) -> String {
        self.resolve(&self.cx.show_attr(attr))
    }

    pub fn ty(&self, ty: Type) -> String {
        self.resolve(&self.cx.show_type(ty))
    }

    /// `text` with its aliases and resources replaced.
    fn resolve(&self, text: &str) -> String {
        let aliases = aliases_of(self.cx);
        let (mut resolved, mut copied) = (String::new(), 0);
        let text = self.with_blobs(text);
        for (range, _) in mentions(&text).filter(|it| matches!(it.1, Mention::Alias)) {
            let position = aliases.position(&text[range.clone()]);
            if let Some(identity) = position.and_then(|at| self.aliases.get(at)) {
                resolved.extend([&text[copied..range.start], identity]);
                copied = range.end;
            }
        }
        resolved + &text[copied..]
    }

    fn with_blobs(&self, text: &str) -> String {
        let (mut resolved, mut copied) = (String::new(), 0);
        let mut tokens = tokens(if self.blobs.is_empty() { "" } else { text });
        while let Some((_, token)) = tokens.next() {
            if token == "dense_resource"
                && let Some((_, "<")) = tokens.next()
                && let Some((start, name)) = tokens.next()
                && let Some(blob) = self.blobs.get(name.trim_matches('"'))
            {
                resolved.extend([&text[copied..start], blob]);
                copied = start + name.len();
            }
        }
        resolved + &text[copied..]
    }

    /// Reads `{-# kind: { owner: { name: value, ... }, ... }, ... #-}`.
    fn read_resources(&mut self, section: &'m str) {
        let (mut path, mut key) = (Vec::new(), "");
        let mut previous = "";
        for (_, token) in tokens(section.trim_start_matches("{-#")) {
            match (previous, token) {
                (_, ":") => key = previous.trim_matches('"'),
                (_, "{") => path.push(key),
                (_, "}") => _ = path.pop(),
                (":", value) if path == ["dialect_resources", "builtin"] => {
                    self.blobs.insert(key, digest(value));
                }
                (":", value) => {
                    self.foreign_resources.push(format!("{path:?} {key} {}", digest(value)));
                }
                _ => {}
            }
            previous = token;
        }
    }
}

/// The strings, words and marks of `text`, each with its offset.
fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte > 127 || b"_$.-".contains(&byte);
    std::iter::from_fn(move || {
        loop {
            let start = run_end(bytes, at, |byte| byte.is_ascii_whitespace());
            at = match bytes[start..] {
                [] => return None,
                [b'/', b'/', ..] => {
                    at = run_end(bytes, start, |byte| !matches!(byte, b'\n' | b'\r'));
                    continue;
                }
                [b'"', ..] => string_end(bytes, start).unwrap_or(bytes.len()),
                _ => run_end(bytes, start, is_word).max(start + 1),
            };
            return Some((start, &text[start..at]));
        }
    })
}

/// 128 bits of `text`, in a form that no MLIR has.
fn digest(text: &str) -> String {
    let half = |key: u8| BuildHasherDefault::<DefaultHasher>::default().hash_one((key, text));
    format!("\u{ab}{:016x}{:016x}\u{bb}", half(0), half(1))
}
