//! What satura may assume of an op, by its name.
//!
//! Facts are data, in one text format: generated from ODS for the built-in dialects, corrected by a
//! table of overrides, and added to by users. The engine trusts them, so whatever a table leaves
//! unsaid takes its most cautious value.

pub(crate) mod constraints;
mod dialects;
pub mod ods;
mod read;
mod signature;
#[cfg(test)]
mod tests;
mod write;

use std::ops::Range;

pub use dialects::Dialects;
pub(crate) use dialects::dialect_of;
pub use signature::{
    Arity, AttrFacts, AttrForm, DeclaredRole, Derivation, EnumFacts, Group, Presence, Segments,
    TypeClasses, TypeRelation,
};

use super::{AttrKind, Context, Op};

/// The first line of a facts file, without the version.
const MAGIC: &str = "satura-dialect";
/// The version of the format that is read and written.
const VERSION: &str = "1";

bitflags::bitflags! {
    /// The yes-or-no facts of an op.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u32 {
        /// A dialect table describes the op. Without this, no other fact can be ruled out.
        const KNOWN = 1 << 0;
        const TERMINATOR = 1 << 1;
        /// Its regions use no value from outside.
        const ISOLATED = 1 << 2;
        const SYMBOL = 1 << 3;
        const SYMBOL_TABLE = 1 << 4;
        const COMMUTATIVE = 1 << 5;
        const CONSTANT_LIKE = 1 << 6;
        /// Its blocks need no terminator.
        const NO_TERMINATOR = 1 << 7;
        /// In its regions a use may come before its definition.
        const GRAPH_REGIONS = 1 << 8;
        /// It is defined on all operands, so it may run where the input did not run it.
        const SPECULATABLE = 1 << 9;
        /// It talks to other threads, so it is never moved, shared or merged.
        const CONVERGENT = 1 << 10;
        /// Two equal ops give two values, as `freeze` does. An unused one may still go.
        const DISTINCT = 1 << 11;
        /// It also has the effects of the ops in its regions.
        const RECURSIVE_EFFECTS = 1 << 12;
        /// It has a body and a signature, as `func.func` does.
        const FUNCTION = 1 << 13;
        /// Its groups and attributes are listed in full, so it can be checked against them.
        const SIGNATURE = 1 << 14;
        /// `operandSegmentSizes` gives the size of each group of operands.
        const OPERAND_SEGMENTS = 1 << 15;
        /// `resultSegmentSizes` gives the size of each group of results.
        const RESULT_SEGMENTS = 1 << 16;
        /// All its operands have one type.
        const SAME_OPERAND_TYPES = 1 << 17;
        /// All its operands and results have one type.
        const SAME_TYPES = 1 << 18;
        /// None of its regions has more than one block.
        const SINGLE_BLOCK = 1 << 19;
        /// Stack slots that are made in its regions end with it.
        const ALLOCATION_SCOPE = 1 << 20;
        /// It calls a function.
        const CALL = 1 << 21;
        /// It passes its operands out of the region that it ends.
        const RETURN_LIKE = 1 << 22;
        /// It acts on each position of vectors and tensors alone.
        const ELEMENTWISE = 1 << 23;
        /// It may run its regions many times.
        const LOOP = 1 << 24;
        /// Its operands and results have one shape.
        const SAME_SHAPE = 1 << 25;
        /// Its last operands are the arguments of its successors, in order.
        const FORWARDS = 1 << 26;
        /// Its regions are matched by shape, by its verifier or a later stage, and stay as they are.
        const FIXED_BODY = 1 << 27;
        /// Its verifier or a later stage looks at the ops that define its operands.
        const LIMITED_OPERANDS = 1 << 28;
/// Its effects are on its memrefs. On tensors it has none, and only needs their sizes to agree.
const PURE_ON_TENSORS = 1 << 29;
/// It is a loop that ends if its body does.
const FINITE = 1 << 30;
    }
}

bitflags::bitflags! {
    /// What an op may do besides computing its results.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Effects: u8 {
        const READ = 1 << 0;
        const WRITE = 1 << 1;
        const ALLOCATE = 1 << 2;
        const FREE = 1 << 3;
        /// Anything else: input and output, or never returning.
        const OTHER = 1 << 4;
    }
}

/// The facts of one op name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OpFacts {
    pub traits: Traits,
    /// All of them, for an op that declares none.
    pub effects: Effects,
    /// Those of `effects` that are not confined to what an operand or a result refers to.
    pub unconfined_effects: Effects,
    pub operands: Vec<Group>,
    pub results: Vec<Group>,
    pub regions: Vec<Group>,
    pub successors: Vec<Group>,
    /// Its inherent attributes, without the segment sizes.
    pub attributes: Vec<AttrFacts>,
    /// Discardable attributes that take nothing back from these facts.
    pub discardable: Vec<Box<str>>,
    pub relations: Vec<TypeRelation>,
    /// The ops that it may stand directly in; any, if there are none.
    pub parents: Vec<Box<str>>,
    /// The terminator that the custom syntax of its regions may leave out.
    pub implicit_terminator: Option<Box<str>>,
    /// Its declarative `assemblyFormat`, on one line.
    pub format: Option<Box<str>>,
    pub role: Option<DeclaredRole>,
}

impl OpFacts {
    /// The facts of an op that may do anything.
    pub fn unknown() -> Self {
        Self { effects: Effects::all(), unconfined_effects: Effects::all(), ..Self::default() }
    }

    /// Makes `effects` the sum of the unconfined effects and those on operands and results.
    fn sum_effects(&mut self) {
        let groups = self.operands.iter().chain(&self.results);
        self.effects = groups.fold(self.unconfined_effects, |sum, group| sum | group.effects);
    }

    /// Gives the op these effects and no others, on any memory.
    fn replace_effects(&mut self, effects: Effects) {
        (self.effects, self.unconfined_effects) = (effects, effects);
        for group in self.operands.iter_mut().chain(&mut self.results) {
            group.effects = Effects::empty();
        }
    }

    /// The inherent attribute `name`.
    pub fn attribute(&self, name: &str) -> Option<&AttrFacts> {
        self.attributes.iter().find(|attribute| &*attribute.name == name)
    }

    /// Where each group of `op`'s operands is; none if they do not fit the signature.
    pub fn operand_segments(&self, cx: &Context, op: &Op) -> Option<Segments> {
        let sizes = match self.traits.contains(Traits::OPERAND_SEGMENTS) {
            true => Some(segment_sizes(cx, op, ["operandSegmentSizes", "operand_segment_sizes"])?),
            false => None,
        };
        signature::segments(&self.operands, op.operands.len(), sizes)
    }

    /// Where each group of `op`'s results is; none if they do not fit the signature.
    pub fn result_segments(&self, cx: &Context, op: &Op) -> Option<Segments> {
        let sizes = match self.traits.contains(Traits::RESULT_SEGMENTS) {
            true => Some(segment_sizes(cx, op, ["resultSegmentSizes", "result_segment_sizes"])?),
            false => None,
        };
        signature::segments(&self.results, op.results().len(), sizes)
    }

    /// Where the group `name` of `op`'s operands is.
    pub fn operand_group(&self, cx: &Context, op: &Op, name: &str) -> Option<Range<usize>> {
        let at = self.operands.iter().position(|group| &*group.name == name)?;
        Some(self.operand_segments(cx, op)?.swap_remove(at))
    }
}

/// The sizes under either name: today's, or that of MLIR 17 and before.
fn segment_sizes<'a>(cx: &'a Context, op: &Op, names: [&str; 2]) -> Option<&'a [i64]> {
    match cx.attr(names.iter().find_map(|name| op.attr(cx, name))?) {
        AttrKind::IntArray { values, .. } => Some(values),
        _ => None,
    }
}
