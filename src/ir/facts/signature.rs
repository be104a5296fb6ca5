//! The parts that an op is declared to have: groups of values, attributes and how types relate.

use std::ops::Range;

use smallvec::SmallVec;

use super::Effects;
use crate::ir::{Context, Signedness, Type, TypeKind};

/// How many members a [`Group`] has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Arity {
    #[default]
    One,
    Optional,
    Variadic,
    /// Any number of lists, whose lengths are in the attribute of this name.
    Lists(Box<str>),
}

bitflags::bitflags! {
    /// A set of builtin types: any of the containers in it, holding any of the elements in it.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct TypeClasses: u16 {
        /// An element on its own.
        const SCALAR = 1 << 0;
        const VECTOR = 1 << 1;
        const TENSOR = 1 << 2;
        const MEMREF = 1 << 3;
        /// `i1`.
        const BOOL = 1 << 4;
        /// The other signless integers.
        const INT = 1 << 5;
        /// Signed and unsigned integers.
        const SIGNED = 1 << 6;
        const INDEX = 1 << 7;
        const FLOAT = 1 << 8;
        const OTHER = 1 << 9;
    }
}

impl Default for TypeClasses {
    fn default() -> Self {
        Self::all()
    }
}

impl TypeClasses {
    /// Whether `ty` may be in the set. A dialect's type always may: it can implement any interface.
    pub fn admits(self, cx: &Context, ty: Type) -> bool {
        if self.is_all() {
            return true;
        }
        let (container, element) = match cx.ty(ty) {
            TypeKind::Vector { element, .. } => (Self::VECTOR, cx.ty(*element)),
            TypeKind::Tensor { element, .. } => (Self::TENSOR, cx.ty(*element)),
            TypeKind::MemRef { element, .. } => (Self::MEMREF, cx.ty(*element)),
            scalar => (Self::SCALAR, scalar),
        };
        let element = match element {
            TypeKind::Int { width: 1, sign: Signedness::Signless } => Self::BOOL,
            TypeKind::Int { sign: Signedness::Signless, .. } => Self::INT,
            TypeKind::Int { .. } => Self::SIGNED,
            TypeKind::Index => Self::INDEX,
            TypeKind::Float(_) => Self::FLOAT,
            TypeKind::Dialect(_) => return true,
            _ => Self::OTHER,
        };
        self.contains(container | element)
    }
}

/// A named run of an op's operands, results, regions or successors.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Group {
    /// Empty if the definition gives none.
    pub name: Box<str>,
    pub arity: Arity,
    /// The one type that its members have, as MLIR writes it: `index`, `!pdl.range<type>`.
    pub fixed_type: Option<Box<str>>,
    /// A superset of the types that its members may have.
    pub classes: TypeClasses,
    /// What the op does to the memory that its members refer to.
    pub effects: Effects,
}

/// The positions of the members of each group.
pub type Segments = SmallVec<[Range<usize>; 4]>;

/// Shares `count` members out among `groups`, by `sizes` or else evenly among the variable ones.
pub(super) fn segments(groups: &[Group], count: usize, sizes: Option<&[i64]>) -> Option<Segments> {
    let variable = groups.iter().filter(|group| group.arity != Arity::One).count();
    let share = count.checked_sub(groups.len() - variable)? / variable.max(1);
    if sizes.is_some_and(|sizes| sizes.len() != groups.len()) {
        return None;
    }
    let mut end = 0usize;
    let mut ranges = Segments::new();
    for (at, group) in groups.iter().enumerate() {
        let size = match sizes {
            Some(sizes) => usize::try_from(sizes[at]).ok()?,
            None if group.arity == Arity::One => 1,
            None => share,
        };
        if (group.arity == Arity::One && size != 1) || (group.arity == Arity::Optional && size > 1)
        {
            return None;
        }
        let start = end;
        end = end.checked_add(size)?;
        ranges.push(start..end);
    }
    (end == count).then_some(ranges)
}

/// Whether an attribute must be written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Presence {
    #[default]
    Required,
    /// MLIR fills in the default, so its generic form always shows the attribute.
    Defaulted,
    /// It stays absent if it is not written.
    Optional,
}

/// An inherent attribute or property of an op.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AttrFacts {
    pub name: Box<str>,
    pub presence: Presence,
    /// What its absence means, as MLIR writes it: `false`, `#arith.overflow<none>`.
    pub default: Option<Box<str>>,
    pub form: AttrForm,
}

/// The kind of value that an attribute holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum AttrForm {
    #[default]
    Any,
    Unit,
    Bool,
    /// An integer of this type, which the custom syntax leaves out.
    Int(Box<str>),
    String,
    /// A string that the custom syntax writes as `@name`.
    SymbolName,
    SymbolRef,
    Type,
    Array,
    /// `array<i32: ...>` of this element type, which the custom syntax writes as `[...]`.
    IntArray(Box<str>),
    Enum(Box<EnumFacts>),
}

impl AttrForm {
    /// The forms that one word of a facts file describes.
    pub(super) const WORDS: [(Self, &str); 7] = [
        (Self::Unit, "unit"),
        (Self::Bool, "bool"),
        (Self::String, "string"),
        (Self::SymbolName, "symbol-name"),
        (Self::SymbolRef, "symbol-ref"),
        (Self::Type, "type"),
        (Self::Array, "array"),
    ];
}

/// The keywords of an enumeration and how a choice of them is stored.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EnumFacts {
    pub cases: Vec<(Box<str>, u64)>,
    /// What is printed between the cases of a set of bits; none if the cases exclude one another.
    pub separator: Option<Box<str>>,
    /// The attribute as MLIR writes it, with `$` for the keywords (`#arith.overflow<$>`,
    /// `#index<cmp_predicate $>`), or else the type of the integer that holds the value (`i64`).
    pub storage: Box<str>,
}

/// How one type follows from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Derivation {
    Same,
    /// The element type of a shaped type.
    Element,
    /// `i1` in the same shape.
    BoolOfShape,
    /// The inputs of a function type.
    Inputs,
    /// The results of a function type.
    Results,
}

impl Derivation {
    /// Each derivation with its word in a facts file.
    pub(super) const WORDS: [(Self, &str); 5] = [
        (Self::Same, "same"),
        (Self::Element, "element"),
        (Self::BoolOfShape, "bool-of-shape"),
        (Self::Inputs, "inputs"),
        (Self::Results, "results"),
    ];
}

/// The type of `to` follows from that of `from`. Each names a group or a typed attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeRelation {
    pub from: Box<str>,
    pub to: Box<str>,
    pub derivation: Derivation,
}

/// What a facts file says that an op does. Numbers are positions among the operands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeclaredRole {
    /// As `cf.br`: it passes all its operands to its one successor.
    Jump,
    /// As `cf.cond_br`: an `i1`, then the arguments of each of its two successors.
    Branch,
    /// As `cf.switch`: an integer, then the arguments of the default successor and of each case.
    Switch { cases: Box<str> },
    /// As `func.return`.
    Return,
    /// As `func.call`: it passes all its operands to the function that this attribute names.
    Call { callee: Box<str> },
    /// As `memref.load`: the operands after the address are indices.
    Load { address: usize },
    /// As `memref.store`: the other operands are indices.
    Store { value: usize, address: usize },
}
