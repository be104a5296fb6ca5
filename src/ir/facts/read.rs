//! Reads the text of a facts file. docs/dialects.md describes the format.

use bitflags::Flags;

use super::{
    Arity, AttrFacts, AttrForm, DeclaredRole, Derivation, Effects, EnumFacts, Group, MAGIC,
    OpFacts, Presence, Traits, TypeRelation, VERSION,
};

/// Either ends a line. The two together leave an empty line between them, which says nothing.
const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// A fault in a facts file.
#[derive(Debug)]
pub(super) struct Fault<'a> {
    /// The part of the file's text that is wrong.
    pub at: &'a str,
    pub message: String,
}

type Result<'a, T> = std::result::Result<T, Fault<'a>>;

fn fault<T>(at: &str, message: impl Into<String>) -> Result<'_, T> {
    Err(Fault { at, message: message.into() })
}

/// An `op` or `amend` line, and the lines under it.
pub(super) struct Stanza<'a> {
    /// Whether it changes facts that are there already.
    pub amends: bool,
    /// Whether its file names a `source`, as one that comes from ODS does.
    pub is_generated: bool,
    /// Op names; those of an `amend` may end in `*`.
    pub names: Words<'a>,
    pub lines: &'a str,
}

/// The words of a line, up to any comment. Spaces between double quotes do not end a word.
#[derive(Clone)]
pub(super) struct Words<'a>(&'a str);

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let text = self.0.trim_ascii_start();
        if text.is_empty() || text.starts_with('#') {
            return None;
        }
        let mut quoted = false;
        let end = text.bytes().position(|byte| {
            quoted ^= byte == b'"';
            !quoted && byte.is_ascii_whitespace()
        });
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        self.0 = rest;
        Some(word)
    }
}

impl<'a> Words<'a> {
    fn expect(&mut self, what: &str) -> Result<'a, &'a str> {
        self.next().map_or_else(|| fault(self.0, format!("expected {what}")), Ok)
    }

    fn number(&mut self) -> Result<'a, usize> {
        let word = self.expect("an operand's position")?;
        word.parse().or_else(|_| fault(word, "expected an operand's position, counted from 0"))
    }

    fn end(mut self) -> Result<'a, ()> {
        self.next().map_or(Ok(()), |word| fault(word, format!("unexpected '{word}'")))
    }
}

/// Checks the version of a file and cuts it into stanzas.
pub(super) fn stanzas(text: &str) -> Result<'_, Vec<Stanza<'_>>> {
    let mut stanzas: Vec<Stanza> = Vec::new();
    let (mut versioned, mut start, mut end) = (false, 0, 0);
    let mut is_generated = false;
    for line in text.split_inclusive(LINE_ENDS) {
        end += line.len();
        let mut words = Words(line);
        let Some(keyword) = words.next() else { continue };
        match (keyword, stanzas.last_mut()) {
            (MAGIC, _) if !versioned => {
                let version = words.expect("a version")?;
                if version != VERSION {
                    let message = format!("this satura reads version {VERSION}, not {version}");
                    return fault(version, message);
                }
                versioned = true;
            }
            _ if !versioned => return fault(keyword, not_a_facts_file()),
            ("op" | "amend", _) => {
                words.clone().expect("the name of an op")?;
                stanzas.push(Stanza {
                    amends: keyword == "amend",
                    is_generated,
                    names: words,
                    lines: "",
                });
                start = end;
            }
            ("source", None) => is_generated = true,
            (_, Some(stanza)) => stanza.lines = &text[start..end],
            (_, None) => return fault(keyword, "expected 'op', 'amend' or 'source'"),
        }
    }
    if versioned { Ok(stanzas) } else { fault(text, not_a_facts_file()) }
}

fn not_a_facts_file() -> String {
    format!("expected '{MAGIC} {VERSION}'; `satura dialect` makes a facts file from a .td file")
}

/// The facts that the lines under an `op` give.
pub(super) fn define(lines: &str) -> Result<'_, OpFacts> {
    let mut facts = OpFacts { traits: Traits::KNOWN, ..OpFacts::unknown() };
    apply(lines, &mut facts, false)?;
    Ok(facts)
}

/// Changes `facts` as the lines under an `amend` say.
pub(super) fn amend<'a>(lines: &'a str, facts: &mut OpFacts) -> Result<'a, ()> {
    apply(lines, facts, true)
}

fn apply<'a>(lines: &'a str, facts: &mut OpFacts, amends: bool) -> Result<'a, ()> {
    for line in lines.split(LINE_ENDS) {
        let mut words = Words(line);
        let Some(keyword) = words.next() else { continue };
        match keyword {
            "traits" => {
                for word in words {
                    let (name, holds) = word.strip_prefix('-').map_or((word, true), |n| (n, false));
                    facts.traits.set(flag(name, "trait")?, holds);
                }
            }
            "effects" => {
                words.clone().expect("'none', 'any' or effects")?;
                let effects = effects(words.flat_map(|word| word.split(',')))?;
                if amends {
                    facts.replace_effects(effects);
                }
                facts.unconfined_effects = effects;
            }
            "operand" => group(words, &mut facts.operands, amends)?,
            "result" => group(words, &mut facts.results, amends)?,
            "region" => group(words, &mut facts.regions, amends)?,
            "successor" => group(words, &mut facts.successors, amends)?,
            "attribute" => facts.attributes.push(attribute(words)?),
            "discardable" => facts.discardable.extend(words.map(Box::from)),
            "type" => facts.relations.push(relation(words)?),
            "parents" => facts.parents = words.map(Box::from).collect(),
            "implicit-terminator" => {
                facts.implicit_terminator = Some(words.expect("the name of an op")?.into());
                words.end()?;
            }
            "format" => facts.format = Some(words.0.trim().into()),
            "role" => {
                let role = role(words)?;
                facts.traits |= match role {
                    DeclaredRole::Jump | DeclaredRole::Branch | DeclaredRole::Switch { .. } => {
                        Traits::TERMINATOR | Traits::FORWARDS
                    }
                    DeclaredRole::Return => Traits::TERMINATOR,
                    _ => Traits::empty(),
                };
                facts.role = Some(role);
            }
            _ => return fault(keyword, format!("unknown kind of fact '{keyword}'")),
        }
    }
    facts.sum_effects();
    Ok(())
}

/// The flag whose constant is `word` in capitals.
fn flag<'a, F: Flags>(word: &'a str, what: &str) -> Result<'a, F> {
    F::from_name(&word.to_ascii_uppercase().replace('-', "_")).map_or_else(
        || {
            let known = super::write::flag_words(F::all()).join(", ");
            fault(word, format!("unknown {what} '{word}'; the choices are {known}"))
        },
        Ok,
    )
}

fn effects<'a>(mut words: impl Iterator<Item = &'a str>) -> Result<'a, Effects> {
    words.try_fold(Effects::empty(), |sum, word| match word {
        "none" => Ok(sum),
        "any" => Ok(Effects::all()),
        _ => Ok(sum | flag(word, "effect")?),
    })
}

/// Splits `key=value` or `key="value"`; a bare word has no value.
fn option(word: &str) -> Result<'_, (&str, Option<&str>)> {
    let Some((key, value)) = word.split_once('=') else { return Ok((word, None)) };
    match value.strip_prefix('"').map(|rest| rest.strip_suffix('"')) {
        None => Ok((key, Some(value))),
        Some(None) => fault(value, "this quote is not closed at the end of the word"),
        Some(inside) => Ok((key, inside)),
    }
}

fn group<'a>(mut words: Words<'a>, groups: &mut Vec<Group>, amends: bool) -> Result<'a, ()> {
    let name = words.expect("a name, or '_'")?;
    if !amends {
        groups.push(Group { name: if name == "_" { "" } else { name }.into(), ..Group::default() });
    }
    let Some(group) = groups.iter_mut().rfind(|group| !amends || &*group.name == name) else {
        return fault(name, format!("the op has no group named '{name}'"));
    };
    for word in words {
        match option(word)? {
            ("optional", None) => group.arity = Arity::Optional,
            ("variadic", None) => group.arity = Arity::Variadic,
            ("lists", Some(sizes)) => group.arity = Arity::Lists(sizes.into()),
            ("type", Some(ty)) => group.fixed_type = Some(ty.into()),
            ("effects", Some(list)) => group.effects = effects(list.split(','))?,
            ("of", Some(list)) => {
                let classes = list.split(',').map(|class| flag(class, "class of types"));
                group.classes = classes.collect::<Result<Vec<_>>>()?.into_iter().collect();
            }
            _ => return fault(word, format!("unknown option '{word}'")),
        }
    }
    Ok(())
}

fn attribute(mut words: Words<'_>) -> Result<'_, AttrFacts> {
    let mut attribute = AttrFacts { name: words.expect("a name")?.into(), ..AttrFacts::default() };
    for word in words {
        match (option(word)?, &mut attribute.form) {
            (("optional", None), _) => attribute.presence = Presence::Optional,
            (("defaulted", None), _) => attribute.presence = Presence::Defaulted,
            (("default", Some(text)), _) => attribute.default = Some(text.into()),
            (("int", Some(ty)), form) => *form = AttrForm::Int(ty.into()),
            (("int-array", Some(ty)), form) => *form = AttrForm::IntArray(ty.into()),
            (("enum", Some(storage)), form) => {
                let facts = EnumFacts { storage: storage.into(), ..EnumFacts::default() };
                *form = AttrForm::Enum(Box::new(facts));
            }
            (("separator", Some(text)), AttrForm::Enum(facts)) => {
                facts.separator = Some(text.into());
            }
            (("cases", Some(list)), AttrForm::Enum(facts)) => {
                facts.cases = list.split(',').map(enum_case).collect::<Result<_>>()?;
            }
            (_, form) => match AttrForm::WORDS.into_iter().find(|entry| entry.1 == word) {
                Some((plain, _)) => *form = plain,
                None => return fault(word, format!("unknown option '{word}'")),
            },
        }
    }
    Ok(attribute)
}

fn enum_case(text: &str) -> Result<'_, (Box<str>, u64)> {
    let case =
        text.rsplit_once(':').and_then(|(name, value)| Some((name.into(), value.parse().ok()?)));
    case.map_or_else(|| fault(text, "expected 'keyword:number'"), Ok)
}

fn relation(mut words: Words<'_>) -> Result<'_, TypeRelation> {
    let to = words.expect("a name")?.into();
    let word = words.expect("how the type is derived")?;
    let Some(&(derivation, _)) = Derivation::WORDS.iter().find(|entry| entry.1 == word) else {
        let known = Derivation::WORDS.map(|entry| entry.1).join(", ");
        return fault(word, format!("unknown derivation '{word}'; the choices are {known}"));
    };
    let from = words.expect("a name")?.into();
    words.end()?;
    Ok(TypeRelation { from, to, derivation })
}

fn role(mut words: Words<'_>) -> Result<'_, DeclaredRole> {
    const ROLES: &str = "jump, branch, switch, return, call, load or store";
    let role = match words.expect(ROLES)? {
        "jump" => DeclaredRole::Jump,
        "branch" => DeclaredRole::Branch,
        "switch" => DeclaredRole::Switch { cases: words.expect("an attribute's name")?.into() },
        "return" => DeclaredRole::Return,
        "call" => DeclaredRole::Call { callee: words.expect("an attribute's name")?.into() },
        "load" => DeclaredRole::Load { address: words.number()? },
        "store" => DeclaredRole::Store { value: words.number()?, address: words.number()? },
        word => return fault(word, format!("expected {ROLES}")),
    };
    words.end()?;
    Ok(role)
}
