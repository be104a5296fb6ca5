//! MLIR's attributes as data.

use num_bigint::BigInt;

use super::{Text, Type, entity};

entity! {
    /// An interned attribute. Equal handles are equal attributes; their order means nothing.
    pub struct Attr
}

impl Attr {
    /// The empty dictionary, in every context.
    pub const EMPTY: Attr = Attr(0);
    /// `unit`, in every context.
    pub const UNIT: Attr = Attr(1);
}

/// What an attribute is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AttrKind {
    Unit,
    /// An integer in the range of its type: signed, unless the type is `i1` or unsigned.
    Int {
        value: BigInt,
        ty: Type,
    },
    /// A float, as the bits of its format. One of a small format is an `Other`.
    Float {
        bits: u128,
        ty: Type,
    },
    /// A string as it is written between the quotes, with escapes in MLIR's own spelling.
    String {
        text: Text,
        ty: Option<Type>,
    },
    Type(Type),
    Array(Box<[Attr]>),
    /// Entries sorted by name.
    Dict(Box<[(Text, Attr)]>),
    /// `@root::@nested`, never empty. Names are spelled as the text of a `String` is.
    SymbolRef(Box<[Text]>),
    /// `array<i32: 1, 2>`, of integers.
    IntArray {
        element: Type,
        values: Box<[i64]>,
    },
    /// `dense<element>` with one `Int` or `Float` for all positions of the shaped type.
    Splat {
        element: Attr,
        ty: Type,
    },
    /// Any other `dense<...>`; `text` is what stands between the angle brackets.
    Dense {
        text: Text,
        ty: Type,
    },
    /// Any other attribute as it is written, without its trailing type.
    Other {
        text: Text,
        ty: Option<Type>,
    },
}

impl AttrKind {
    /// The type that is written after the attribute, or that a number has.
    pub fn ty(&self) -> Option<Type> {
        match *self {
            Self::Int { ty, .. } | Self::Float { ty, .. } => Some(ty),
            Self::Splat { ty, .. } | Self::Dense { ty, .. } => Some(ty),
            Self::String { ty, .. } | Self::Other { ty, .. } => ty,
            _ => None,
        }
    }
}
