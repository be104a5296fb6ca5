//! Which float operators round, and which fast-math flags let each round in another way.
//!
//! A flag grants only what LLVM's Language Reference says of it. `afn` approximates functions and
//! not arithmetic, `arcp` concerns quotients, and `contract` lets a result go unrounded into the op
//! that uses it. None of them says anything of NaNs, infinities or the sign of a zero.

use super::scalar::Flags;
use super::scalar::Operator::{self, *};

/// Whether the result of an operator may be another number than the exact one.
pub fn rounds(operator: Operator) -> bool {
    matches!(operator, FAdd | FSub | FMul | FDiv | Sqrt | Fma | FMulAdd | FTrunc)
        || operator.is_approximate()
}

/// The flags under which an operator need not give the rounded result of its own operands.
pub fn freeing_flags(operator: Operator) -> Flags {
    Flags::REASSOC
        | match operator {
            FMul | Fma | FMulAdd | FTrunc => Flags::CONTRACT,
            FDiv => Flags::ARCP | Flags::CONTRACT,
            Sqrt | Rsqrt => Flags::AFN | Flags::CONTRACT,
            _ if operator.is_approximate() => Flags::AFN,
            _ => Flags::empty(),
        }
}
