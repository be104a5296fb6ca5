//! Scalar semantics, written once for all the dialects that spell them.
//!
//! [`meaning`] defines each [`Operator`] over an abstract [`Algebra`]. Folding, the interpreter and
//! the solver encoding are that one definition on different algebras, so they cannot drift apart.
//! [`decode`] and [`spell`] translate between operators and the ops of each [`Family`].

mod algebra;
mod bits;
mod concrete;
mod constant;
mod decode;
mod exceptions;
mod float;
mod lane;
pub mod meaning;
mod operator;
mod properties;
mod spell;
mod table;
#[cfg(test)]
mod tests;
mod word;

pub use algebra::{Algebra, Counting, FloatPrimitive, Primitive, Relation, Rounding};
pub use bits::Bits;
pub use concrete::{Concrete, evaluate, fold, is_safe};
pub use constant::{
    Constant, constant_attr, constant_of_attr, decode_constant, decode_constant_op, spell_constant,
};
pub use decode::{Operand, Scalar, decode, decode_op, decode_parts, uniform_operands};
pub(crate) use exceptions::{Raised, raised};
pub use float::{Format, float_from_f64, float_to_f64};
pub use lane::Lane;
pub use operator::{Family, Flags, Operator};
pub use properties::with_flags;
pub use spell::{Spelled, spell, spelling, spellings};
pub use word::eval_word;
pub(crate) use word::{Machine, Word};
