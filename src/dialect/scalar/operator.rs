//! The scalar operators, and the dialects that spell them.

use super::Lane;

macro_rules! operators {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What a scalar op computes, lane by lane, whichever dialect spells it.
        ///
        /// There is no greater-than: it is a less-than with its operands swapped. `Not` and `Neg` are
        /// `Xor` with all ones and `Sub` from zero.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        pub enum Operator {
            $($(#[$doc])* $name,)*
        }

        impl Operator {
            /// Every operator, at the index that `as u8` gives.
            pub const ALL: &'static [Operator] = &[$(Operator::$name),*];

            /// The name that rules use.
            pub fn name(self) -> &'static str {
                [$(stringify!($name)),*][self as usize]
            }
        }
    };
}

operators! {
    Add,
    Sub,
    Mul,
    DivS,
    DivU,
    /// Has the sign of the dividend.
    RemS,
    RemU,
    /// Has the sign of the divisor.
    ModS,
    CeilDivS,
    CeilDivU,
    FloorDivS,
    And,
    Or,
    Xor,
    Shl,
    ShrS,
    ShrU,
    /// The high half of `a:b` shifted left by `c` modulo the width. With `a = b` it rotates.
    FunnelShl,
    /// The low half of `a:b` shifted right by `c` modulo the width.
    FunnelShr,
    MinS,
    MaxS,
    MinU,
    MaxU,
    AddSatS,
    AddSatU,
    SubSatS,
    SubSatU,
    /// Wraps on the least value, unless [`Flags::NSW`] makes that poison.
    Abs,
    /// The width for zero, unless [`Flags::NONZERO`] makes that poison.
    Ctlz,
    Cttz,
    Ctpop,
    ByteSwap,
    BitReverse,
    Eq,
    Ne,
    LtS,
    LeS,
    LtU,
    LeU,
    /// Its condition has the shape of its result.
    Select,
    /// Chooses a whole vector or tensor by one `i1`.
    SelectAll,
    ExtS,
    ExtU,
    Trunc,
    /// Sign-extends or truncates, to or from `index`.
    IndexCastS,
    /// Zero-extends or truncates, to or from `index`.
    IndexCastU,
    /// Between integers and floats of one width and shape.
    Bitcast,
    // From here on, `is_float` holds.
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// C's `fmod`.
    FRem,
    FNeg,
    FAbs,
    CopySign,
    Sqrt,
    /// Rounds once.
    Fma,
    /// Rounds once or twice.
    FMulAdd,
    /// NaN if either operand is; -0 is less than +0.
    FMinimum,
    FMaximum,
    /// The other operand if one is NaN; either of two zeros.
    FMinNum,
    FMaxNum,
    /// Either operand if one is NaN; either of two zeros.
    FMinAny,
    FMaxAny,
    Floor,
    Ceil,
    RoundToZero,
    /// Ties go away from zero.
    Round,
    RoundEven,
    /// Ordered comparisons are false, and unordered ones true, if an operand is NaN.
    FOEq,
    FONe,
    FOLt,
    FOLe,
    FOrd,
    FUEq,
    FUNe,
    FULt,
    FULe,
    FUno,
    FExt,
    FTrunc,
    SToF,
    UToF,
    /// Poison if the integer part does not fit.
    FToS,
    FToU,
    // From here on, `is_approximate` holds.
    Pow,
    Rsqrt,
    Exp,
    Exp2,
    Log,
    Log2,
    Log10,
    Sin,
    Cos,
    Tan,
    Tanh,
}

use Operator::*;

impl Operator {
    /// The operator for which `as u8` gives `index`.
    #[inline]
    pub fn from_index(index: u8) -> Option<Operator> {
        Self::ALL.get(usize::from(index)).copied()
    }

    /// The operator with this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Operator> {
        Self::ALL.iter().copied().find(|operator| operator.name() == name)
    }

    /// How many operands it takes.
    #[inline]
    pub fn arity(self) -> usize {
        match self {
            Select | SelectAll | FunnelShl | FunnelShr | Fma | FMulAdd => 3,
            Abs | Ctlz | Cttz | Ctpop | ByteSwap | BitReverse | FNeg | FAbs | Sqrt => 1,
            Floor | Ceil | RoundToZero | Round | RoundEven => 1,
            _ if self.is_cast() || self > Pow => 1,
            _ => 2,
        }
    }

    /// Whether it has two operands, whose order does not matter.
    #[inline]
    pub fn is_commutative(self) -> bool {
        matches!(self, Add | Mul | And | Or | Xor | MinS | MaxS | MinU | MaxU | AddSatS | AddSatU)
            || matches!(self, Eq | Ne | FOEq | FONe | FOrd | FUEq | FUNe | FUno)
            || matches!(self, FAdd | FMul | FMinimum | FMaximum | FMinNum | FMaxNum)
    }

    /// Whether some operands make it undefined behaviour.
    #[inline]
    pub fn may_trap(self) -> bool {
        (DivS..=FloorDivS).contains(&self)
    }

    /// Whether poison in the operand at `index` always gives poison or undefined behaviour.
    #[inline]
    pub fn propagates_poison(self, index: usize) -> bool {
        !self.is_select() || index == 0
    }

    /// Whether it reads an operand, or writes its result, as a float.
    #[inline]
    pub fn is_float(self) -> bool {
        self >= FAdd
    }

    /// Whether it depends on the float environment: it rounds, flushes or raises exceptions.
    #[inline]
    pub fn is_float_arithmetic(self) -> bool {
        self.is_float() && !matches!(self, FNeg | FAbs | CopySign)
    }

    /// Whether libraries differ in how they round it, so that it never folds.
    #[inline]
    pub fn is_approximate(self) -> bool {
        self >= Pow
    }

    /// Whether it gives an `i1` for each lane of two operands.
    #[inline]
    pub fn is_comparison(self) -> bool {
        (Eq..=LeU).contains(&self) || (FOEq..=FUno).contains(&self)
    }

    /// Whether its operand does not tell its result's type.
    #[inline]
    pub fn is_cast(self) -> bool {
        (ExtS..=Bitcast).contains(&self) || (FExt..=FToU).contains(&self)
    }

    /// Whether its first operand chooses one of the other two.
    #[inline]
    pub fn is_select(self) -> bool {
        matches!(self, Select | SelectAll)
    }

    /// Whether it is well typed from a first operand in `from` to a result in `to`.
    pub fn accepts(self, from: Lane, to: Lane) -> bool {
        use Lane::{Float, Index, Int, Other};
        let (narrow, wide) = (from.width(), to.width());
        match (self, from, to) {
            (Select | SelectAll, Int(1), _) => true,
            (ExtS | ExtU, Int(_), Int(_)) | (FExt, Float(_), Float(_)) => narrow < wide,
            (Trunc, Int(_), Int(_)) | (FTrunc, Float(_), Float(_)) => narrow > wide,
            (IndexCastS | IndexCastU, Int(_), Index) => true,
            (IndexCastS | IndexCastU, Index, Int(_)) => true,
            (Bitcast, Int(_) | Float(_), Int(_) | Float(_)) => narrow == wide,
            (SToF | UToF, Int(_), Float(_)) | (FToS | FToU, Float(_), Int(_)) => true,
            _ if self.is_cast() || self.is_select() => false,
            (ByteSwap, Int(width), _) => from == to && width % 16 == 0,
            (_, Other, Int(1)) => (Eq..=LeU).contains(&self),
            (_, Other, _) => false,
            _ if self.is_float() != matches!(from, Float(_)) => false,
            _ => to == if self.is_comparison() { Int(1) } else { from },
        }
    }

    /// The flags that mean something on it.
    pub fn possible_flags(self) -> Flags {
        match self {
            Add | Sub | Mul | Shl | Trunc => Flags::NSW | Flags::NUW,
            DivS | DivU | ShrS | ShrU => Flags::EXACT,
            Or => Flags::DISJOINT,
            ExtU | UToF => Flags::NNEG,
            Abs => Flags::NSW,
            Ctlz | Cttz => Flags::NONZERO,
            SToF | FToS | FToU => Flags::empty(),
            _ if self.is_float() || self.is_select() => Flags::FAST,
            _ => Flags::empty(),
        }
    }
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

impl Family {
    /// Every family, at the index that `as u8` gives.
    pub const ALL: [Family; 4] = [Family::Arith, Family::Index, Family::Llvm, Family::Spirv];

    /// The name of its main dialect.
    pub fn name(self) -> &'static str {
        ["arith", "index", "llvm", "spirv"][self as usize]
    }

    /// The family of the dialect that the op `name` is in.
    pub fn of_op(name: &str) -> Option<Family> {
        match name.split_once('.')?.0 {
            "arith" | "math" | "ub" => Some(Family::Arith),
            "index" => Some(Family::Index),
            "llvm" => Some(Family::Llvm),
            "spirv" => Some(Family::Spirv),
            _ => None,
        }
    }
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
        /// Counting the leading or trailing zeros of zero is poison.
        const NONZERO = 1 << 5;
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
