//! The parts that ops play in control flow and in memory.

use smallvec::SmallVec;

use super::scalar::{Bits, Family};
use super::{Permissions, Signature, Term, symbols};
use crate::ir::facts::DeclaredRole;
use crate::ir::{Attr, AttrKind, TypeKind};

/// What the engine may assume of an op, beyond its facts.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Role {
    #[default]
    None,
    /// It does what its facts say, and is never merged with another such op.
    Convergent,
    /// It may do anything, whatever its facts say.
    Volatile,
    /// A terminator whose last operands are its successors' arguments, in order.
    Branch(Branch),
    /// An op whose regions run as this says.
    Construct(Construct),
    /// Ends a region of a construct. Its last operands are the values that it passes on.
    Yield,
    /// Leaves the function with its operands.
    Return,
    /// Is never executed.
    Unreachable,
    /// Names its block for use elsewhere, so the region must stay as it is.
    Label,
    /// Does nothing if operand 0 is true.
    Assert,
    /// Calls the function of this symbol with its operands.
    Call {
        callee: Attr,
        convergent: bool,
    },
    /// Gives the address of the object of this symbol.
    GlobalAddress(Attr),
    /// Gives an address in the object that one of its operands points into.
    Address(Offset),
    /// Gives the address of a new object, which dies with the function if it is on the stack.
    Allocate {
        on_stack: bool,
        /// The operand that is its first content.
        initial: Option<usize>,
        /// An op without operands that may stand for content that was never written.
        filler: Option<&'static str>,
    },
    /// Makes the content of the object of this operand undefined.
    Lifetime {
        address: usize,
    },
    Free {
        address: usize,
    },
    Load(Access),
    Store {
        value: usize,
        access: Access,
    },
}

impl Role {
    /// Whether an op with these counts of operands and results has all that the role names.
    pub fn fits(&self, operands: usize, results: usize) -> bool {
        let has = |offset: &Offset| {
            offset.base < operands && offset.scaled.iter().all(|term| term.0 < operands)
        };
        match self {
            Role::Address(offset) => has(offset) && results > 0,
            Role::Load(access) => has(&access.offset) && results == 1,
            Role::Store { value, access } => {
                has(&access.offset) && *value < operands && results == 0
            }
            Role::Lifetime { address } | Role::Free { address } => {
                *address < operands && results == 0
            }
            Role::Allocate { initial, .. } => {
                initial.is_none_or(|at| at < operands) && results == 1
            }
            _ => true,
        }
    }
}

/// How a terminator or a construct picks one of its edges.
#[derive(Clone, Debug, PartialEq)]
pub enum Selector {
    /// There is one edge.
    Always,
    /// Edge 0 if operand 0 is true, else edge 1.
    Condition,
    /// The edge of the case that equals operand 0, or else the edge `default`.
    Cases { cases: Box<[(Bits, u32)]>, default: u32 },
    /// One of them, by the operands, and with no other effect.
    Unknown,
}

/// A terminator whose edges can be edited.
#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    pub selector: Selector,
    /// The op for an unconditional edge in its place.
    pub jump: &'static str,
    /// Spells a select in its place.
    pub family: Family,
}

/// How many times a counted loop runs, given its first three operands: lower, upper and step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trips {
    /// While the counter is less than the upper bound.
    Below { signed: bool },
    /// `(upper - lower + step) / step` times, if that is positive.
    Through,
    /// Finitely many times.
    Unknown,
}

/// How the regions of an op run.
#[derive(Clone, Debug, PartialEq)]
pub enum Construct {
    /// One region runs once, and yields the results. An empty region yields nothing.
    Choice { selector: Selector, family: Family },
    /// The last `carried` operands, arguments, yielded values and results go round the loop.
    Counted { carried: usize, trips: Trips, may_carry_more: bool },
    /// Region 0 takes the operands, and yields a condition and values: for region 1 if it is true,
    /// which yields to region 0 again, else for the results.
    While,
    /// The region runs once. If it is `rigid`, no block or edge of it may come or go, and its
    /// last block, and its first if `empty_entry`, hold only their terminator.
    Once { rigid: bool, empty_entry: bool },
}

/// An address, as an operand plus a sum of other operands.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Offset {
    pub base: usize,
    /// Bytes.
    pub constant: i64,
    /// Operands, each a signed index, with the bytes of one step.
    pub scaled: SmallVec<[(usize, i64); 2]>,
    /// The sum is right. Otherwise the address is just some function of the operands.
    pub is_exact: bool,
}

impl Offset {
    /// The address in the operand `base` itself.
    pub fn at(base: usize) -> Self {
        Self { base, is_exact: true, ..Self::default() }
    }

    /// Somewhere in the object of the operand `base`.
    pub fn within(base: usize) -> Self {
        Self { base, ..Self::default() }
    }
}

/// The memory that a load or a store touches.
#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    pub offset: Offset,
    /// Bytes, if known.
    pub size: Option<u64>,
}

/// What the memory rules may do with a value, by its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stored {
    /// It may share its bytes with anything.
    Any,
    /// It never shares a byte with a descriptor.
    Data,
    /// See [`super::Descriptors`].
    Descriptor,
    /// As `Any`, but a later stage looks at the load that gives it, which must stay.
    Aggregate,
}

impl Stored {
    /// Whether values of these two kinds can share a byte.
    pub fn may_share(self, other: Self) -> bool {
        !matches!((self, other), (Self::Data, Self::Descriptor) | (Self::Descriptor, Self::Data))
    }
}

/// What a known routine can reach.
#[derive(Clone, Debug, PartialEq)]
pub struct Footprint {
    /// The addresses that it uses but does not keep.
    pub borrowed: SmallVec<[Loan; 2]>,
    /// What else it may write, of the memory that any call can reach.
    pub writes: Option<Stored>,
}

/// An address that a routine borrows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Loan {
    pub operand: usize,
    /// The address, as loads and stores have it.
    pub address: Term,
    /// How many bytes from there on it touches, if that is known.
    pub size: Option<u64>,
    pub stored: Stored,
    pub is_written: bool,
    /// What it sets each of those bytes to, if that is known.
    pub fill: Option<u8>,
}

/// The role that a user's facts file gives an op.
pub(super) fn declared(op: &Signature) -> Option<Role> {
    let branch = |selector| Role::Branch(Branch { selector, jump: "cf.br", family: Family::Arith });
    let access = |address: usize, fixed: usize| Access {
        offset: if op.operands.len() == fixed {
            Offset::at(address)
        } else {
            Offset::within(address)
        },
        size: None,
    };
    Some(match op.cx.facts(op.name).role.as_ref()? {
        DeclaredRole::Jump => branch(Selector::Always),
        DeclaredRole::Branch => branch(Selector::Condition),
        DeclaredRole::Switch { cases } => branch(switch(op, cases)),
        DeclaredRole::Return => Role::Return,
        DeclaredRole::Call { callee } => call(op, callee),
        DeclaredRole::Load { address } => Role::Load(access(*address, 1)),
        DeclaredRole::Store { value, address } => {
            Role::Store { value: *value, access: access(*address, 2) }
        }
    })
}

/// A call of the symbol in the attribute `callee`, if it is there.
pub(super) fn call(op: &Signature, callee: &str) -> Role {
    let convergent = op.attr("convergent").is_some();
    match op.attr(callee) {
        Some(callee) => Role::Call { callee, convergent },
        None if convergent => Role::Convergent,
        None => Role::None,
    }
}

/// What may not be done with a call, for what it says of its callee and its arguments.
pub(super) fn forbidden_to_call(op: &Signature) -> Permissions {
    let is_intrinsic = op.attr("callee").is_some_and(|callee| {
        matches!(op.cx.attr(callee), AttrKind::SymbolRef(path) if path[0].starts_with("llvm."))
    });
    let mut forbidden = Permissions::empty();
    let is_fixed = is_intrinsic || symbols::has_fixed_arguments(op.cx, op.attr("arg_attrs"));
    forbidden.set(Permissions::VARY_OPERANDS, is_fixed);
    // The callee may ask which thread it is on.
    forbidden.set(Permissions::SHARE, op.target.may_change_thread);
    forbidden
}

/// The selector of a switch whose edge 0 is the default, with its cases in the attribute `name`.
pub(super) fn switch(op: &Signature, name: &str) -> Selector {
    let values = op.attr(name).map_or(Some(Vec::new()), |attr| integers(op, attr));
    cases(op, values.map(|values| values.into_iter().zip(1..).collect()), 0)
}

/// The selector for `cases` of operand 0, given as values with their edges.
pub(super) fn cases(op: &Signature, cases: Option<Vec<(i64, u32)>>, default: u32) -> Selector {
    let width = match op.operands.first().map(|&ty| op.cx.ty(ty)) {
        Some(&TypeKind::Int { width: width @ 1..=64, .. }) => width,
        Some(TypeKind::Index) => 64,
        _ => return Selector::Unknown,
    };
    let bits = |value: i64| Bits::from_u64(width, value as u64 & u64::MAX >> (64 - width));
    cases.map_or(Selector::Unknown, |cases| Selector::Cases {
        cases: cases.into_iter().map(|(value, edge)| (bits(value), edge)).collect(),
        default,
    })
}

fn integers(op: &Signature, attr: Attr) -> Option<Vec<i64>> {
    let cx = op.cx;
    let ty = match cx.attr(attr) {
        AttrKind::IntArray { values, .. } => return Some(values.to_vec()),
        AttrKind::Array(items) => return items.iter().map(|&item| cx.int(item)).collect(),
        AttrKind::Splat { ty, .. } | AttrKind::Dense { ty, .. } => *ty,
        _ => return None,
    };
    let count = match cx.ty(ty) {
        TypeKind::Vector { shape, .. } | TypeKind::Tensor { shape: Some(shape), .. } => &shape[..],
        _ => return None,
    };
    // Reading one element takes time in proportion to its position.
    let &[count @ 0..=4096] = count else { return None };
    (0..count as usize).map(|at| cx.int(cx.dense_element(attr, at as _)?)).collect()
}
