//! MLIR's types as data.

use super::{Attr, Text, entity};

entity! {
    /// An interned type. Equal handles are equal types; their order means nothing.
    pub struct Type
}

impl Type {
    /// `i1`, in every context.
    pub const I1: Type = Type(0);
    /// `index`, in every context.
    pub const INDEX: Type = Type(1);
}

/// The size of a dimension that is only known at run time.
pub const DYNAMIC: i64 = -1;

/// Whether an integer type is spelled `i`, `si` or `ui`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signedness {
    Signless,
    Signed,
    Unsigned,
}

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatKind {
    F16,
    BF16,
    F32,
    F64,
    F80,
    F128,
    /// `tf32` and the formats of 8 bits or fewer, by their keyword.
    Small(&'static str),
}

/// What a type is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Int {
        width: u32,
        sign: Signedness,
    },
    Index,
    Float(FloatKind),
    None,
    Complex(Type),
    Tuple(Box<[Type]>),
    Function {
        inputs: Box<[Type]>,
        results: Box<[Type]>,
    },
    /// `scalable` has one entry for each dimension.
    Vector {
        shape: Box<[i64]>,
        scalable: Box<[bool]>,
        element: Type,
    },
    /// No shape means unranked.
    Tensor {
        shape: Option<Box<[i64]>>,
        element: Type,
        encoding: Option<Attr>,
    },
    /// No shape means unranked.
    MemRef {
        shape: Option<Box<[i64]>>,
        element: Type,
        layout: Option<Attr>,
        space: Option<Attr>,
    },
    /// A dialect's type as it is written, from the `!` on.
    Dialect(Text),
}
