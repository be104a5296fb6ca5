//! Writes facts as the lines of a facts file, which read back as the same facts.

use std::fmt::{self, Display, Formatter};

use bitflags::Flags;

use super::{
    Arity, AttrFacts, AttrForm, DeclaredRole, Derivation, Effects, Group, OpFacts, Presence, Traits,
};

/// The names of the flags in a set, as a facts file spells them.
pub(super) fn flag_words(flags: impl Flags) -> Vec<String> {
    flags.iter_names().map(|(name, _)| name.to_ascii_lowercase().replace('_', "-")).collect()
}

/// The lines that stand under the op's `op` line.
impl Display for OpFacts {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "  traits {}", flag_words(self.traits - Traits::KNOWN).join(" "))?;
        match self.unconfined_effects {
            effects if effects.is_empty() => writeln!(f, "  effects none")?,
            effects if effects == Effects::all() => writeln!(f, "  effects any")?,
            effects => writeln!(f, "  effects {}", flag_words(effects).join(" "))?,
        }
        for (keyword, groups) in [
            ("operand", &self.operands),
            ("result", &self.results),
            ("region", &self.regions),
            ("successor", &self.successors),
        ] {
            groups.iter().try_for_each(|group| writeln!(f, "  {keyword} {group}"))?;
        }
        self.attributes.iter().try_for_each(|attribute| writeln!(f, "  attribute {attribute}"))?;
        if !self.discardable.is_empty() {
            writeln!(f, "  discardable {}", self.discardable.join(" "))?;
        }
        for relation in &self.relations {
            let word = word_of(&Derivation::WORDS, &relation.derivation);
            writeln!(f, "  type {} {word} {}", relation.to, relation.from)?;
        }
        if !self.parents.is_empty() {
            writeln!(f, "  parents {}", self.parents.join(" "))?;
        }
        if let Some(name) = &self.implicit_terminator {
            writeln!(f, "  implicit-terminator {name}")?;
        }
        if let Some(format) = &self.format {
            writeln!(f, "  format {format}")?;
        }
        self.role.iter().try_for_each(|role| writeln!(f, "  role {role}"))
    }
}

fn word_of<T: PartialEq>(words: &[(T, &'static str)], value: &T) -> &'static str {
    words.iter().find(|entry| entry.0 == *value).map_or("", |entry| entry.1)
}

fn option(f: &mut Formatter, key: &str, value: &str) -> fmt::Result {
    let quote = if value.contains(' ') { "\"" } else { "" };
    write!(f, " {key}={quote}{value}{quote}")
}

impl Display for Group {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(if self.name.is_empty() { "_" } else { &self.name })?;
        match &self.arity {
            Arity::One => {}
            Arity::Optional => f.write_str(" optional")?,
            Arity::Variadic => f.write_str(" variadic")?,
            Arity::Lists(sizes) => option(f, "lists", sizes)?,
        }
        if let Some(ty) = &self.fixed_type {
            option(f, "type", ty)?;
        }
        if !self.classes.is_all() {
            option(f, "of", &flag_words(self.classes).join(","))?;
        }
        if !self.effects.is_empty() {
            option(f, "effects", &flag_words(self.effects).join(","))?;
        }
        Ok(())
    }
}

impl Display for AttrFacts {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.name)?;
        f.write_str(match self.presence {
            Presence::Required => "",
            Presence::Defaulted => " defaulted",
            Presence::Optional => " optional",
        })?;
        if let Some(text) = &self.default {
            option(f, "default", text)?;
        }
        match &self.form {
            AttrForm::Any => Ok(()),
            AttrForm::Int(ty) => option(f, "int", ty),
            AttrForm::IntArray(ty) => option(f, "int-array", ty),
            AttrForm::Enum(facts) => {
                option(f, "enum", &facts.storage)?;
                if let Some(separator) = &facts.separator {
                    option(f, "separator", separator)?;
                }
                let cases = facts.cases.iter().map(|(name, value)| format!("{name}:{value}"));
                option(f, "cases", &cases.collect::<Vec<_>>().join(","))
            }
            plain => write!(f, " {}", word_of(&AttrForm::WORDS, plain)),
        }
    }
}

impl Display for DeclaredRole {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Jump => f.write_str("jump"),
            Self::Branch => f.write_str("branch"),
            Self::Switch { cases } => write!(f, "switch {cases}"),
            Self::Return => f.write_str("return"),
            Self::Call { callee } => write!(f, "call {callee}"),
            Self::Load { address } => write!(f, "load {address}"),
            Self::Store { value, address } => write!(f, "store {value} {address}"),
        }
    }
}
