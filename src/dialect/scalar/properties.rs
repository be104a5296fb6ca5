//! How each dialect writes flags and predicates in the properties of an op.

use super::table::{self, INTEGER_PREDICATES};
use super::{Family, Flags, Operator};
use crate::ir::{Attr, AttrKind, Context, OpName, Type};

/// How a property holds flags.
#[derive(Clone, Copy)]
enum Encoding {
    /// `#prefix<nsw, nuw>`, with this between the words.
    Words { prefix: &'static str, separator: &'static str },
    /// An integer of this width, whose bits are the flags from the lowest possible one up.
    Number(u32),
    /// Present or absent.
    Unit,
}

/// The property in which an op holds its flags.
#[derive(Clone, Copy)]
pub(super) struct FlagProperty {
    pub key: &'static str,
    encoding: Encoding,
    possible: Flags,
}

/// In the order in which MLIR prints them, for each prefix.
const WORDS: [(&str, Flags); 9] = [
    ("nsw", Flags::NSW),
    ("nuw", Flags::NUW),
    ("reassoc", Flags::REASSOC),
    ("nnan", Flags::NNAN),
    ("ninf", Flags::NINF),
    ("nsz", Flags::NSZ),
    ("arcp", Flags::ARCP),
    ("contract", Flags::CONTRACT),
    ("afn", Flags::AFN),
];

impl FlagProperty {
    /// The property of the op that `family` has for `operator`.
    pub fn of(family: Family, operator: Operator) -> Option<FlagProperty> {
        use {Encoding::*, Family::*};
        const WRAP: Flags = Flags::NSW.union(Flags::NUW);
        let words = |prefix, separator| Words { prefix, separator };
        let possible = operator.possible_flags();
        let (key, encoding) = match (family, possible) {
            (Arith, WRAP) => ("overflowFlags", words("#arith.overflow<", ", ")),
            (Llvm, WRAP) => ("overflowFlags", Number(32)),
            (Arith | Llvm, Flags::EXACT) => ("isExact", Unit),
            (Llvm, Flags::DISJOINT) => ("isDisjoint", Unit),
            (Llvm, Flags::NNEG) => ("nonNeg", Unit),
            (Llvm, Flags::NSW) => ("is_int_min_poison", Number(1)),
            (Llvm, Flags::NONZERO) => ("is_zero_poison", Number(1)),
            (Arith, Flags::FAST) if !operator.is_select() => {
                ("fastmath", words("#arith.fastmath<", ","))
            }
            (Llvm, Flags::FAST) if !operator.is_cast() => {
                ("fastmathFlags", words("#llvm.fastmath<", ", "))
            }
            _ => return None,
        };
        Some(FlagProperty { key, encoding, possible })
    }

    /// The flags that the property's value holds, if it is well formed.
    pub fn read(self, cx: &Context, value: Attr) -> Option<Flags> {
        let flags = match (self.encoding, cx.attr(value)) {
            (Encoding::Unit, AttrKind::Unit) => self.possible,
            (Encoding::Number(_), AttrKind::Int { .. }) => {
                let number = u8::try_from(cx.int(value)?).ok()?;
                Flags::from_bits(u16::from(number) << self.possible.bits().trailing_zeros())?
            }
            (_, AttrKind::Other { text, .. }) => {
                let list = text.split_once('<')?.1.strip_suffix('>')?;
                let flag = |word: &str| match word.trim() {
                    "none" => Some(Flags::empty()),
                    "fast" => Some(Flags::FAST),
                    word => WORDS.iter().find(|entry| entry.0 == word).map(|entry| entry.1),
                };
                list.split(',').map(flag).collect::<Option<Flags>>()?
            }
            _ => return None,
        };
        self.possible.contains(flags).then_some(flags)
    }

    /// The value that holds those of `flags` that the op can have, unless it is left out.
    pub fn write(self, cx: &Context, flags: Flags) -> Option<Attr> {
        let flags = flags & self.possible;
        match self.encoding {
            Encoding::Unit => (!flags.is_empty()).then_some(Attr::UNIT),
            Encoding::Number(width) => {
                let number = flags.bits() >> self.possible.bits().trailing_zeros();
                Some(integer(cx, number.into(), cx.int_type(width)))
            }
            Encoding::Words { prefix, separator } => {
                let mut words: Vec<_> = WORDS
                    .iter()
                    .filter(|entry| flags.contains(entry.1))
                    .map(|entry| entry.0)
                    .collect();
                if prefix.starts_with("#llvm") && flags.contains(Flags::REASSOC) {
                    words.rotate_left(1);
                }
                let list = match flags {
                    Flags::FAST => "fast".into(),
                    _ if flags.is_empty() => "none".into(),
                    _ => words.join(separator),
                };
                Some(other(cx, format!("{prefix}{list}>")))
            }
        }
    }
}

fn integer(cx: &Context, value: i64, ty: Type) -> Attr {
    cx.intern_attr(AttrKind::Int { value: value.into(), ty })
}

/// An attribute of a dialect, as it is written.
pub(super) fn other(cx: &Context, text: String) -> Attr {
    cx.intern_attr(AttrKind::Other { text: text.into(), ty: None })
}

/// The name of the property that holds a comparison's predicate.
pub(super) fn predicate_key(family: Family) -> &'static str {
    if family == Family::Index { "pred" } else { "predicate" }
}

/// The number of the predicate that a property holds.
pub(super) fn read_predicate(cx: &Context, value: Attr) -> Option<u8> {
    match cx.attr(value) {
        AttrKind::Other { text, .. } => {
            let word = text.strip_suffix('>')?.split_whitespace().next_back()?;
            INTEGER_PREDICATES.iter().position(|entry| entry.0 == word)?.try_into().ok()
        }
        _ => cx.int(value)?.try_into().ok(),
    }
}

/// The property's value for a predicate.
pub(super) fn write_predicate(cx: &Context, family: Family, number: u8) -> Attr {
    match INTEGER_PREDICATES.get(usize::from(number)) {
        Some((word, ..)) if family == Family::Index => {
            other(cx, format!("#index<cmp_predicate {word}>"))
        }
        _ => integer(cx, number.into(), cx.int_type(64)),
    }
}

/// The properties of a scalar op called `name`, with its flags replaced by `flags`.
pub fn with_flags(cx: &Context, name: OpName, properties: Attr, flags: Flags) -> Attr {
    let name = cx.name(name);
    let property = Family::of_op(name).and_then(|family| {
        FlagProperty::of(family, table::rows_named(family, name).next()?.operator)
    });
    let Some(property) = property else { return properties };
    let old = cx
        .entry(properties, property.key)
        .map_or(Some(Flags::empty()), |old| property.read(cx, old));
    if old == Some(flags & property.possible) {
        return properties;
    }
    cx.with_entry(properties, property.key, property.write(cx, flags))
}
