//! How a dialect's rules see the code around an op, and add to it.

use smallvec::SmallVec;

use super::scalar::{Family, Operator};
use crate::ir::{Attr, AttrKind, Context, Type};

/// A value, as the [`Editor`] numbers it. Equal terms are equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term(pub u32);

/// The operands or the results of an op.
pub type TermList = SmallVec<[Term; 4]>;

/// An op with its operands.
#[derive(Clone)]
pub struct Definition<'c> {
    pub cx: &'c Context,
    pub name: &'c str,
    pub properties: Attr,
    pub attributes: Attr,
    pub operands: TermList,
    pub results: SmallVec<[Type; 2]>,
    /// Which of the results was asked about.
    pub result: usize,
}

impl Definition<'_> {
    /// The property, or else the attribute, called `name`.
    pub fn attr(&self, name: &str) -> Option<Attr> {
        self.cx.entry(self.properties, name).or_else(|| self.cx.entry(self.attributes, name))
    }

    /// The operands of an op that has `N` groups of them, by group.
    pub fn groups<const N: usize>(&self) -> Option<[&[Term]; N]> {
        let AttrKind::IntArray { values, .. } = self.cx.attr(self.attr("operandSegmentSizes")?)
        else {
            return None;
        };
        let mut groups: [&[Term]; N] = [&[]; N];
        let mut rest = &self.operands[..];
        for (group, &size) in groups.iter_mut().zip(values) {
            (*group, rest) = rest.split_at_checked(size.try_into().ok()?)?;
        }
        rest.is_empty().then_some(groups)
    }
}

/// What is known of a descriptor that is still loaded from memory.
#[derive(Clone)]
pub enum Known<'c> {
    /// It has the bits of this value, which may not stand for it.
    Same(Term),
    /// These are its parts.
    Parts(TermList),
    /// This call wrote it last, through this operand.
    LeftBy { call: Definition<'c>, operand: usize },
}

/// What a dialect's rules make of an op.
pub enum Simplified {
    /// These values take the place of its results, whatever they cost.
    Results(TermList),
    /// Its one result, an integer, is never 0.
    NonZero,
}

impl From<Term> for Simplified {
    fn from(term: Term) -> Self {
        Self::Results(smallvec::smallvec![term])
    }
}

/// The code around one place. What is added goes there, is simplified in turn, and is dropped if it
/// stays unused. An op that may trap must be one that cannot at that place.
pub trait Editor<'c> {
    /// The context of the module.
    fn cx(&self) -> &'c Context;

    /// The type of a value.
    fn ty(&self, term: Term) -> Type;

    /// The bits of a constant of at most 64.
    fn word(&self, term: Term) -> Option<u64>;

    /// The op that gives a value, unless that is an argument, a constant or a floating scalar op.
    fn definition(&self, term: Term) -> Option<Definition<'c>>;

    /// The values that an argument or a select is one of. A parameter has none.
    fn choices(&self, term: Term) -> Option<TermList>;

    /// What is known of the result of a load.
    fn known(&self, term: Term) -> Option<Known<'c>>;

    /// Whether the region returns a value of this type.
    fn is_returned(&self, ty: Type) -> bool;

    /// The constant with these bits.
    fn constant(&mut self, ty: Type, word: u64) -> Term;

    /// Adds a scalar op; `None` if the family cannot spell it.
    fn scalar(&mut self, how: (Family, Operator), operands: &[Term], result: Type) -> Option<Term>;

    /// Adds an op without effects.
    fn op(&mut self, name: &str, properties: Attr, operands: &[Term], results: &[Type])
    -> TermList;

    /// Changes the properties of the op with effects that gives `term`, but not what it does.
    fn set_properties(&mut self, term: Term, properties: Attr);
}
