//! What ops mean: scalar semantics, and the roles of ops in control flow and memory.
//!
//! The engine asks through this module and names no dialect. A new dialect implements [`Meaning`].

pub(crate) mod address;
mod attributes;
mod branches;
pub(crate) mod classes;
mod editor;
mod fir;
mod floats;
pub(crate) mod limits;
pub mod linalg;
pub mod llvm;
mod permissions;
pub(crate) mod promises;
mod roles;
pub(crate) mod rounding;
pub mod scalar;
pub(crate) mod significance;
mod spirv;
mod standard;
pub(crate) mod symbols;
mod target;

pub(crate) use attributes::{alias_tags, are_understood};
pub(crate) use branches::may_pass;
pub use branches::{annotations, with_annotations, with_edge_sizes};
pub use editor::{Definition, Editor, Known, Simplified, Term, TermList};
pub(crate) use floats::{FloatEnvironment, arithmetic as float_arithmetic};
pub(crate) use permissions::effects;
pub use permissions::{Permissions, permissions};
pub use roles::{
    Access, Branch, Construct, Footprint, Loan, Offset, Role, Selector, Stored, Trips,
};
pub(crate) use spirv::access_whole_variables;
pub use target::Target;

use crate::ir::{Attr, Context, Effects, OpName, Type, TypeKind};

/// An op apart from the values of its operands.
#[derive(Clone, Copy)]
pub struct Signature<'a> {
    pub cx: &'a Context,
    pub target: &'a Target,
    pub name: OpName,
    pub properties: Attr,
    pub attributes: Attr,
    pub operands: &'a [Type],
    pub results: &'a [Type],
}

impl Signature<'_> {
    /// The property, or else the attribute, called `name`.
    pub fn attr(&self, name: &str) -> Option<Attr> {
        self.cx.entry(self.properties, name).or_else(|| self.cx.entry(self.attributes, name))
    }
}

/// What a dialect tells the engine beyond the facts from ODS.
trait Meaning {
    /// The role of the op whose full name is `name`.
    fn role(&self, name: &str, op: &Signature) -> Role;

    /// Whether a value of the dialect's type `text` may become a block argument or a result.
    fn may_carry(&self, _text: &str, _: &Target, _round_a_loop: bool) -> bool {
        false
    }

    /// Whether a select may choose between values of the dialect's type `text`.
    fn may_select(&self, _text: &str, _: &Target) -> bool {
        false
    }

    /// What the memory rules may do with a value of the dialect's type `text`.
    fn stored(&self, _text: &str) -> Stored {
        Stored::Any
    }

    /// What may not be done with an op, though its facts and its attributes allow it.
    fn forbids(&self, _name: &str, _: &Signature) -> Permissions {
        Permissions::empty()
    }

    /// Whether `simplify`, `taken_edge` or `footprint` is to be asked about an op.
    fn has_rules(&self, _name: &str, _: &Signature) -> bool {
        false
    }

    /// What an op without effects comes to, given the ops that define its operands.
    fn simplify<'c>(&self, _: &Definition<'c>, _: &mut dyn Editor<'c>) -> Option<Simplified> {
        None
    }

    /// The only edge that a branch with an unknown selector can take, given its own operands.
    fn taken_edge<'c>(&self, _: &Definition<'c>, _: &dyn Editor<'c>) -> Option<usize> {
        None
    }

    /// What a call can reach, if that is less than everything.
    fn footprint<'c>(&self, _: &Definition<'c>, _: &dyn Editor<'c>) -> Option<Footprint> {
        None
    }

    /// What the memory rules need to know of the dialect's descriptors, if it has any.
    fn descriptors(&self) -> Option<&'static dyn Descriptors> {
        None
    }
}

/// A *descriptor* is a value with an address among its parts. A later stage may judge that address by
/// where it came from, so a stored descriptor cannot always stand for a load of it.
pub trait Descriptors {
    /// Why `value` may not stand for a load of it from `address`, if it may not.
    fn hindrance(&self, value: Term, address: Term, editor: &dyn Editor) -> Option<&'static str>;

    /// What stands for a load of `value` from `address`, where nothing hinders that.
    fn stand_in(&self, value: Term, address: Term, editor: &mut dyn Editor) -> Term;

    /// The types of the parts of a descriptor, all of which may go round a loop.
    fn part_types(&self, cx: &Context, ty: Type) -> Option<Vec<Type>>;

    /// The parts of a descriptor whose type has some. It adds no scalar op.
    fn take_apart(&self, value: Term, editor: &mut dyn Editor) -> TermList;

    /// Whether [`Descriptors::put_together`] gives `value` back from its parts.
    fn is_sum_of_parts(&self, value: Term, editor: &dyn Editor) -> bool;

    /// The descriptor with these parts.
    fn put_together(&self, ty: Type, parts: &[Term], editor: &mut dyn Editor) -> Option<Term>;
}

/// The dialect of an op name or of a type's text.
fn meaning(text: &str) -> &'static dyn Meaning {
    match text.trim_start_matches('!').split('.').next() {
        Some("llvm") => &llvm::Llvm,
        Some("fir" | "hlfir") => &fir::Fir,
        Some("spirv") => &spirv::Spirv,
        _ => &standard::Standard,
    }
}

/// The role of an op. One with an attribute that is not understood has none, and if it would have
/// been an access, it may do anything.
pub fn role(op: &Signature) -> Role {
    let name = op.cx.name(op.name);
    match roles::declared(op).unwrap_or_else(|| meaning(name).role(name, op)) {
        role @ (Role::None | Role::Label | Role::Convergent | Role::Volatile) => role,
        role if attributes::permissions(op).is_some() => role,
        Role::Load(_) | Role::Store { .. } | Role::Lifetime { .. } | Role::Free { .. } => {
            Role::Volatile
        }
        Role::Call { .. } => Role::Convergent,
        _ => Role::None,
    }
}

/// Whether an op allocates one object for all the threads that run it. Copies of the op would be
/// other objects, and two such ops never become one.
pub(crate) fn is_shared_allocation(op: &Signature) -> bool {
    op.cx.facts(op.name).effects == Effects::ALLOCATE && role(op) == Role::Convergent
}

/// Whether a value of this type may be used only in the block that defines it.
pub(crate) fn is_block_local(cx: &Context, ty: Type) -> bool {
    matches!(cx.ty(ty), TypeKind::Dialect(text) if spirv::is_handle(text))
}

/// Whether [`simplify`], [`taken_edge`] or [`footprint`] may have something to say of an op.
pub fn has_rules(op: &Signature) -> bool {
    let name = op.cx.name(op.name);
    meaning(name).has_rules(name, op)
}

/// What an op without effects comes to, given the ops that define its operands.
pub fn simplify<'c>(op: &Definition<'c>, editor: &mut dyn Editor<'c>) -> Option<Simplified> {
    meaning(op.name).simplify(op, editor)
}

/// The only edge that a branch with an unknown selector can take, given its own operands.
pub fn taken_edge<'c>(branch: &Definition<'c>, editor: &dyn Editor<'c>) -> Option<usize> {
    meaning(branch.name).taken_edge(branch, editor)
}

/// What a call can reach, if that is less than everything.
pub fn footprint<'c>(call: &Definition<'c>, editor: &dyn Editor<'c>) -> Option<Footprint> {
    meaning(call.name).footprint(call, editor)
}

/// What the memory rules may do with a value of this type.
#[inline]
pub fn stored(cx: &Context, ty: Type) -> Stored {
    match cx.ty(ty) {
        TypeKind::Dialect(text) => meaning(text).stored(text),
        TypeKind::Int { .. } | TypeKind::Float(_) | TypeKind::Complex(_) => Stored::Data,
        _ => Stored::Any,
    }
}

/// What is known of the descriptors of this type.
pub fn descriptors(cx: &Context, ty: Type) -> Option<&'static dyn Descriptors> {
    let TypeKind::Dialect(text) = cx.ty(ty) else { return None };
    meaning(text).descriptors()
}

/// Whether the optimizer may add a block argument or a region result of this type.
pub fn may_carry(cx: &Context, target: &Target, ty: Type, round_a_loop: bool) -> bool {
    match cx.ty(ty) {
        TypeKind::Dialect(text) => meaning(text).may_carry(text, target, round_a_loop),
        _ => is_number(cx, ty) && target.computes_on(cx, ty),
    }
}

/// Whether the optimizer may add a select between values of this type.
pub fn may_select(cx: &Context, target: &Target, ty: Type) -> bool {
    match cx.ty(ty) {
        TypeKind::Dialect(text) => meaning(text).may_select(text, target),
        TypeKind::Vector { .. } if target.is_spirv => false,
        _ => is_number(cx, ty) && target.computes_on(cx, ty),
    }
}

/// Whether a type is a number or a vector of numbers.
pub fn is_number(cx: &Context, ty: Type) -> bool {
    match cx.ty(ty) {
        TypeKind::Vector { element, .. } => is_number(cx, *element),
        kind => matches!(kind, TypeKind::Int { .. } | TypeKind::Index | TypeKind::Float(_)),
    }
}
