//! The `#name = ...` and `!name = ...` definitions of a file.
//!
//! The reader resolves an alias wherever it understands the text around it. The table stays for
//! the aliases in uninterpreted text, and so that the printer can write shared terms once. An alias
//! refers only to those before it.

use ahash::AHashMap;

use super::{Attr, Text, Type};

/// A type or an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    Type(Type),
    Attr(Attr),
}

#[derive(Clone, Debug)]
pub(super) struct Alias {
    /// With its `#` or `!`.
    pub name: Text,
    pub term: Term,
    /// Where its definition ends in the source.
    pub offset: usize,
    /// How deep its term nests.
    pub depth: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Aliases {
    /// In the order of their definitions.
    pub all: Vec<Alias>,
    /// How many of them are defined before the last op. The rest can only name locations.
    pub leading: usize,
    by_name: AHashMap<NameKey, usize>,
    by_term: AHashMap<Term, usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct NameKey(Text);

impl std::borrow::Borrow<str> for NameKey {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl Aliases {
    /// Adds an alias, unless its name is taken.
    pub fn define(&mut self, alias: Alias) -> bool {
        let index = self.all.len();
        if *self.by_name.entry(NameKey(alias.name.clone())).or_insert(index) != index {
            return false;
        }
        self.by_term.entry(alias.term).or_insert(index);
        self.all.push(alias);
        true
    }

    /// The position in [`Self::all`] of the alias `name`.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// The alias `name`.
    pub fn get(&self, name: &str) -> Option<&Alias> {
        Some(&self.all[self.position(name)?])
    }

    /// The position of the first alias of `term`.
    pub fn position_of(&self, term: Term) -> Option<usize> {
        self.by_term.get(&term).copied()
    }
}
