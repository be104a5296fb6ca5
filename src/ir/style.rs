//! How a file was spelled, so that it can be printed back the same way.
//!
//! Older MLIR and xDSL write inherent attributes in the `{...}` dictionary, where MLIR 22 has
//! properties. The reader moves them to [`Op::properties`](super::Op::properties), and the printer
//! moves them back.

use ahash::AHashMap;

use super::{Attr, Context, OpFacts, OpName, Text, Traits};

/// The names of the segment sizes: today's, and that of MLIR 17 and before.
const SEGMENT_SIZES: [(Traits, &str, &str); 2] = [
    (Traits::OPERAND_SEGMENTS, "operandSegmentSizes", "operand_segment_sizes"),
    (Traits::RESULT_SEGMENTS, "resultSegmentSizes", "result_segment_sizes"),
];

bitflags::bitflags! {
    /// Where generic ops have had their inherent attributes.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Placement: u8 {
        const PROPERTIES = 1;
        const ATTRIBUTES = 2;
    }
}

/// The spelling of a file.
#[derive(Clone, Debug, Default)]
pub struct Style {
    /// Whether any op was in custom syntax.
    pub(super) custom: bool,
    /// Whether segment sizes had their old names.
    pub(super) old_segment_names: bool,
    pub(super) placements: AHashMap<OpName, Placement>,
    /// The offsets of the ops that had no properties but inherent attributes, sorted.
    pub(super) old_ops: Vec<u32>,
    /// The `{-# ... #-}` sections.
    pub(super) metadata: Vec<Text>,
}

impl Style {
    /// This style, but with properties where today's MLIR has them.
    pub fn modern(self) -> Self {
        Self { custom: self.custom, metadata: self.metadata, ..Self::default() }
    }

    /// Adds what was seen in another part of the file.
    pub(super) fn merge(&mut self, other: Style) {
        self.custom |= other.custom;
        self.old_segment_names |= other.old_segment_names;
        self.old_ops.extend(other.old_ops);
        for (name, placement) in other.placements {
            *self.placements.entry(name).or_default() |= placement;
        }
    }

    /// Where ops called `name` had their inherent attributes; failing that, where the ops of their
    /// dialect did, or else all ops.
    pub(super) fn placement(&self, cx: &Context, name: OpName) -> Placement {
        if self.old_ops.is_empty() {
            return Placement::PROPERTIES;
        }
        if let Some(&placement) = self.placements.get(&name) {
            return placement;
        }
        let dialect = |name| cx.name(name).split('.').next();
        let (mut near, mut all) = (Placement::empty(), Placement::empty());
        for (&other, &placement) in &self.placements {
            all |= placement;
            if dialect(other) == dialect(name) {
                near |= placement;
            }
        }
        match if near.is_empty() { all } else { near } {
            Placement::ATTRIBUTES => Placement::ATTRIBUTES,
            _ => Placement::PROPERTIES,
        }
    }
}

/// An op's two dictionaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Dictionaries {
    pub properties: Attr,
    pub attributes: Attr,
}

impl Dictionaries {
    /// With each inherent attribute among the properties, under today's name; and whether one had
    /// an old name.
    pub fn modernized(self, cx: &Context, facts: &OpFacts) -> (Self, bool) {
        let segments = || SEGMENT_SIZES.iter().filter(|names| facts.traits.contains(names.0));
        let today = |name: &str| segments().find(|names| names.2 == name).map(|names| names.1);
        let mut properties = cx.entries(self.properties).to_vec();
        if properties.is_empty() && self.properties != Attr::EMPTY {
            return (self, false);
        }
        let mut attributes = Vec::new();
        for entry in cx.entries(self.attributes) {
            let name = today(&entry.0).unwrap_or(&entry.0);
            let inherent = facts.attribute(name).is_some() || segments().any(|it| it.1 == name);
            let moves = inherent && cx.entry(self.properties, &entry.0).is_none();
            if moves { &mut properties } else { &mut attributes }.push(entry.clone());
        }
        let mut renamed = false;
        for &(_, new, old) in segments() {
            if properties.iter().all(|entry| &*entry.0 != new) {
                renamed |= rename(&mut properties, old, new);
            }
        }
        (Self { properties: cx.dict(properties), attributes: cx.dict(attributes) }, renamed)
    }

    /// As an older file has them.
    pub fn antiquated(self, cx: &Context, as_attributes: bool, old_segment_names: bool) -> Self {
        let mut entries = cx.entries(self.properties).to_vec();
        if entries.is_empty() {
            return self;
        }
        for (_, new, old) in SEGMENT_SIZES.into_iter().filter(|_| old_segment_names) {
            if entries.iter().all(|entry| &*entry.0 != old) {
                rename(&mut entries, new, old);
            }
        }
        let clash = entries.iter().any(|entry| cx.entry(self.attributes, &entry.0).is_some());
        if !as_attributes || clash {
            return Self { properties: cx.dict(entries), ..self };
        }
        entries.extend_from_slice(cx.entries(self.attributes));
        Self { properties: Attr::EMPTY, attributes: cx.dict(entries) }
    }
}

fn rename(entries: &mut [(Text, Attr)], from: &str, to: &str) -> bool {
    let entry = entries.iter_mut().find(|entry| &*entry.0 == from);
    entry.map(|entry| entry.0 = to.into()).is_some()
}
