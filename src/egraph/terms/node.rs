//! The e-node: 16 bytes, `Copy`, and canonical under commutativity.

use super::Id;
use crate::dialect::scalar::{Family, Operator};
use crate::ir::{Entity, entity};

entity! {
    /// A type as one graph numbers it; on a float node, with the node's fast-math flags.
    pub struct Sort
}

entity! {
    /// A name, attributes and signature that one graph knows no scalar meaning for.
    pub struct OpaqueId
}

/// What a node is, apart from its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Scalar(Operator),
    /// An integer, a float or a splat; see `Terms::constant`.
    Constant,
    Poison,
    /// A block argument, or a result of an op that stays in the skeleton.
    Leaf,
    /// An op. With any number of results but one, its class is the tuple of them.
    Opaque(OpaqueId),
    /// One result of its child, which is a tuple.
    Result(u32),
    /// The operands of an opaque op that do not fit in its node.
    Pack,
}

const CONSTANT: u8 = 250;
const POISON: u8 = 251;
const LEAF: u8 = 252;
const OPAQUE: u8 = 253;
const RESULT: u8 = 254;
const PACK: u8 = 255;

const ARITY_SHIFT: u32 = 8;
const COMMUTATIVE: u32 = 1 << 10;
const FAMILY_SHIFT: u32 = 11;
/// An opaque node has no family, so it uses that bit.
const UNORDERED: u32 = 1 << FAMILY_SHIFT;
const INDEX_SHIFT: u32 = 13;

/// How many sorts, and how many opaque ops, one graph can name.
pub(super) const MAX_INDEX: usize = 1 << (32 - INDEX_SHIFT);

/// One way to compute the value of a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Node {
    /// From the lowest bit: tag, arity, commutativity, family, and a sort or an opaque op.
    head: u32,
    /// The children, and after them any payload.
    words: [Id; 3],
}

impl std::hash::Hash for Node {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash_word());
    }
}

impl Node {
    #[inline]
    fn new(tag: u8, index: usize, children: &[Id]) -> Self {
        let words = std::array::from_fn(|at| children.get(at).copied().unwrap_or(Id(0)));
        let arity = (children.len() as u32) << ARITY_SHIFT;
        Self { head: u32::from(tag) | arity | (index as u32) << INDEX_SHIFT, words }
    }

    /// `operator` on `operands`, with a result of `sort`.
    #[inline]
    pub fn scalar(operator: Operator, family: Family, sort: Sort, operands: &[Id]) -> Self {
        let mut node = Self::new(operator as u8, sort.index(), operands);
        node.head |= (family as u32) << FAMILY_SHIFT;
        node.commuting(operator.is_commutative())
    }

    /// `payload` is the value, or beyond 64 bits its place in the graph's table.
    pub(super) fn constant(sort: Sort, payload: u64) -> Self {
        let mut node = Self::new(CONSTANT, sort.index(), &[]);
        node.words[0] = Id::from(payload as u32 as usize);
        node.words[1] = Id::from((payload >> 32) as usize);
        node
    }

    pub(super) fn poison(sort: Sort) -> Self {
        Self::new(POISON, sort.index(), &[])
    }

    pub(super) fn leaf(sort: Sort, owner: u32, serial: usize) -> Self {
        let mut node = Self::new(LEAF, sort.index(), &[]);
        node.words[0] = Id::from(owner as usize);
        node.words[1] = Id::from(serial);
        node
    }

    /// `commuting` is the number of the op's operands if they may come in any order.
    pub(super) fn opaque(op: OpaqueId, commuting: Option<usize>, children: &[Id]) -> Self {
        let mut node = Self::new(OPAQUE, op.index(), children).commuting(commuting == Some(2));
        node.head |= if commuting > Some(2) { UNORDERED } else { 0 };
        node
    }

    pub(super) fn result(sort: Sort, tuple: Id, index: u32) -> Self {
        let mut node = Self::new(RESULT, sort.index(), &[tuple]);
        node.words[1] = Id::from(index as usize);
        node
    }

    pub(super) fn pack(children: &[Id]) -> Self {
        Self::new(PACK, 0, children)
    }

    #[inline]
    fn commuting(mut self, commutative: bool) -> Self {
        self.head |= if commutative { COMMUTATIVE } else { 0 };
        self
    }

    #[inline]
    fn word(self, at: usize) -> u32 {
        usize::from(self.words[at]) as u32
    }

    /// A byte that tells the kinds, and the scalar operators, apart: `Operator as u8` for those.
    #[inline]
    pub fn tag(self) -> u8 {
        self.head as u8
    }

    /// The bit that stands for a tag in `Terms::tags`.
    #[inline]
    pub fn tag_bit(tag: u8) -> u128 {
        1 << (tag & 127)
    }

    /// What the node is.
    #[inline]
    pub fn kind(self) -> Kind {
        match self.tag() {
            CONSTANT => Kind::Constant,
            POISON => Kind::Poison,
            LEAF => Kind::Leaf,
            OPAQUE => Kind::Opaque(OpaqueId(self.head >> INDEX_SHIFT)),
            RESULT => Kind::Result(self.word(1)),
            PACK => Kind::Pack,
            tag => Kind::Scalar(Operator::ALL[usize::from(tag)]),
        }
    }

    /// The operator of a scalar node.
    #[inline]
    pub fn operator(self) -> Option<Operator> {
        Operator::ALL.get(usize::from(self.tag())).copied()
    }

    /// The dialects that spell a scalar node.
    #[inline]
    pub fn family(self) -> Family {
        Family::ALL[(self.head >> FAMILY_SHIFT & 3) as usize]
    }

    /// The sort of any node but an opaque one or a pack.
    #[inline]
    pub fn sort(self) -> Sort {
        Sort(self.head >> INDEX_SHIFT)
    }

    /// Whether the first two children may be swapped.
    #[inline]
    pub fn is_commutative(self) -> bool {
        self.head & COMMUTATIVE != 0
    }

    /// Whether it has more than two operands, which may come in any order. They are kept sorted.
    #[inline]
    pub fn is_unordered(self) -> bool {
        self.tag() == OPAQUE && self.head & UNORDERED != 0
    }

    /// The children. They are canonical as of the last time that congruence was restored.
    #[inline]
    pub fn operands(&self) -> &[Id] {
        &self.words[..self.arity()]
    }

    #[inline]
    fn arity(self) -> usize {
        (self.head >> ARITY_SHIFT & 3) as usize
    }

    /// The node with each child replaced. Two that commute are sorted, so both orders are one node.
    #[inline]
    pub fn map(self, mut replace: impl FnMut(Id) -> Id) -> Self {
        // Written without a loop, so that the words stay in registers.
        let (arity, [a, b, c]) = (self.arity(), self.words);
        let a = if arity > 0 { replace(a) } else { a };
        let b = if arity > 1 { replace(b) } else { b };
        let c = if arity > 2 { replace(c) } else { c };
        let words = if self.is_commutative() { [a.min(b), a.max(b), c] } else { [a, b, c] };
        Self { words, ..self }
    }

    /// The node with the child at `position` replaced.
    pub fn with_child(self, position: usize, child: Id) -> Self {
        let mut positions = 0..;
        self.map(|old| if positions.next() == Some(position) { child } else { old })
    }

    /// A hash, by two folded products, that is the same in every run.
    #[inline]
    pub(super) fn hash_word(self) -> u64 {
        let fold = |a: u64, b: u64| {
            let product = u128::from(a) * u128::from(b);
            product as u64 ^ (product >> 64) as u64
        };
        let low = u64::from(self.head) << 32 | u64::from(self.word(0));
        let high = u64::from(self.word(1)) << 32 | u64::from(self.word(2));
        fold(fold(low ^ 0x243f_6a88_85a3_08d3, high ^ 0x1319_8a2e_0370_7344), 0x9e37_79b9_7f4a_7c15)
    }

    /// Everything but the children and the payload.
    #[inline]
    pub fn head(self) -> u32 {
        self.head
    }

    pub(crate) fn payload(self) -> u64 {
        u64::from(self.word(0)) | u64::from(self.word(1)) << 32
    }

    /// The number that a leaf was made with.
    #[inline]
    pub fn owner(self) -> u32 {
        self.word(0)
    }
}
