//! The scalar operators, and the dialects that spell them.

/// What a scalar op computes, lane by lane, whichever dialect spells it.
///
/// There is no greater-than: it is a less-than with its operands swapped. `Not` and `Neg` are `Xor`
/// with all ones and `Sub` from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    DivS,
    DivU,
    RemS,
    RemU,
    And,
    Or,
    Xor,
    Shl,
    ShrS,
    ShrU,
    MinS,
    MaxS,
    MinU,
    MaxU,
    Abs,
    Eq,
    Ne,
    LtS,
    LeS,
    LtU,
    LeU,
    Select,
    ExtS,
    ExtU,
    Trunc,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FNeg,
}

/// A group of dialects whose ops are used together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Family {
    /// `arith`, `math` and `ub`.
    Arith,
    Index,
    Llvm,
    Spirv,
}

bitflags::bitflags! {
    /// What an op promises of its operands, and what it permits.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        const NSW = 1 << 0;
        const NUW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const REASSOC = 1 << 8;
        const NNAN = 1 << 9;
        const NINF = 1 << 10;
        const NSZ = 1 << 11;
        const ARCP = 1 << 12;
        const CONTRACT = 1 << 13;
        const AFN = 1 << 14;
        /// All the fast-math flags.
        const FAST = 0x7f << 8;
    }
}
