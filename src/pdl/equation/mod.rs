//! A rule over scalar operators, as terms with inferred types. The matcher runs this form and the
//! prover proves it, so each condition's meaning is stated once, here.
//!
//! A term's operands come before it in [`Equation::terms`]. Operators act lane by lane, so a rule
//! that holds for scalars holds for vectors.

mod draft;
mod spelled;
mod vocabulary;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub(super) use self::draft::{Typed, typed_like};
pub(super) use self::spelled::{Meanings, from_spelled_ops};
pub(super) use self::vocabulary::{from_vocabulary, uses_vocabulary};
use crate::dialect::scalar::{Family, Flags, Lane, Operator};

/// A position in [`Equation::terms`].
pub type TermId = usize;

/// A position in [`Equation::types`]. Terms with the same one have the same type.
pub type TypeVar = usize;

/// `root` may be replaced by `result` wherever all the `conditions` hold.
///
/// The rule does not apply where a constant term that is not `matched` is poison or undefined.
#[derive(Clone, Debug, PartialEq)]
pub struct Equation {
    /// Every term of the rule.
    pub terms: Vec<Term>,
    /// What each type variable may stand for.
    pub types: Vec<TypeBound>,
    /// The term that is matched.
    pub root: TermId,
    /// The term that replaces it.
    pub result: TermId,
    /// What must hold besides the shape of `root`.
    pub conditions: Vec<Condition>,
    /// The dialects that the rule spells its ops in, or `None` if it is written for all.
    pub family: Option<Family>,
    /// Whether `result` only refines `root`, by a mark or by the rule's form.
    pub one_way: bool,
}

/// One node of a rule.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// What it computes.
    pub kind: TermKind,
    /// Its type.
    pub ty: TypeVar,
    /// Whether it is a constant in every match.
    pub constant: bool,
    /// Whether it is the root or stands under it. Other terms are computed or built.
    pub matched: bool,
}

/// What a [`Term`] computes.
#[derive(Clone, Debug, PartialEq)]
pub enum TermKind {
    /// Any value, poison included.
    Variable,
    /// Any constant. It is never poison.
    Symbol,
    /// This integer, wrapped to the term's width.
    Int(i128),
    /// This number. The rule does not apply to a type that cannot hold it exactly.
    Float(f64),
    /// The least signed integer.
    SignedMin,
    /// The greatest signed integer.
    SignedMax,
    /// The width in bits of a type. The rule does not apply if it does not fit, unsigned.
    Width(TypeVar),
    /// Some constant that bounds the term, unless that term is poison.
    Known(Bound, TermId),
    /// An operator over other terms.
    ///
    /// A matched op has at least `flags`. A built float op has the fast-math flags common to the
    /// matched ones. An extension or truncation that is not matched is its operand at equal
    /// widths, and the rule does not apply where it would go the wrong way.
    Apply {
        /// What is applied.
        operator: Operator,
        /// What it is applied to.
        operands: SmallVec<[TermId; 3]>,
        /// The flags that are tested.
        flags: Flags,
    },
}

/// How a constant `k` bounds a value `x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Bound {
    /// `x & k == 0`
    Zeros,
    /// `x & k == k`
    Ones,
    /// `k <= x`, unsigned.
    LowUnsigned,
    /// `x <= k`, unsigned.
    HighUnsigned,
    /// `k <= x`, signed.
    LowSigned,
    /// `x <= k`, signed.
    HighSigned,
}

/// A test on a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// The `i1` term is true, poison or undefined. A constant term is true.
    Holds(TermId),
    /// The term is not known to be true. A constant term is false; of any other, nothing follows.
    Unproved(TermId),
    /// The term is not known to be a constant. Nothing follows from that.
    NotConstant(TermId),
    /// The graph already has the term. Nothing follows from that.
    Exists(TermId),
    /// The two types differ.
    Differ(TypeVar, TypeVar),
}

/// The element types that a type variable ranges over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TypeBound {
    /// Integers and floats.
    Any,
    /// Integers of any width, and `index`.
    Int,
    /// Integers of more than one bit, and `index`.
    WideInt,
    /// Integers of this width.
    IntOf(u32),
    /// Floats of any format.
    Float,
}

impl Equation {
    /// The terms that `term` is computed from.
    pub fn operands(&self, term: TermId) -> &[TermId] {
        match &self.terms[term].kind {
            TermKind::Apply { operands, .. } => operands,
            TermKind::Known(_, of) => std::slice::from_ref(of),
            _ => &[],
        }
    }
}

impl TypeBound {
    /// Whether the bound allows elements in `lane`. Only `Any` allows those that are not numbers.
    #[inline]
    pub fn admits(self, lane: Lane) -> bool {
        match (self, lane) {
            (TypeBound::Any, _) | (TypeBound::Float, Lane::Float(_)) => true,
            (TypeBound::Int | TypeBound::WideInt, Lane::Index) => true,
            (TypeBound::Int, Lane::Int(_)) => true,
            (TypeBound::WideInt, Lane::Int(width)) => width > 1,
            (TypeBound::IntOf(wanted), Lane::Int(width)) => width == wanted,
            _ => false,
        }
    }
}
