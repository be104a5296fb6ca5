//! What ops mean: scalar semantics, and the roles of ops in control flow and memory.
//!
//! The engine asks through this module and names no dialect. A new dialect implements [`Meaning`].

pub(crate) mod address;
mod branches;
mod fir;
pub mod linalg;
pub mod llvm;
mod roles;
pub mod scalar;
mod spirv;
mod standard;
pub(crate) mod symbols;
mod target;

pub use branches::{annotations, with_annotations, with_edge_sizes};
pub use roles::{Access, Branch, Construct, Offset, Role, Selector, Trips};
pub use target::Target;

use crate::ir::{Attr, Context, OpName, Type, TypeKind};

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

/// The role of an op.
pub fn role(op: &Signature) -> Role {
    let name = op.cx.name(op.name);
    roles::declared(op).unwrap_or_else(|| meaning(name).role(name, op))
}

/// Whether the optimizer may add a block argument or a region result of this type.
pub fn may_carry(cx: &Context, target: &Target, ty: Type, round_a_loop: bool) -> bool {
    match cx.ty(ty) {
        TypeKind::Dialect(text) => meaning(text).may_carry(text, target, round_a_loop),
        _ => is_number(cx, ty),
    }
}

/// Whether the optimizer may add a select between values of this type.
pub fn may_select(cx: &Context, target: &Target, ty: Type) -> bool {
    match cx.ty(ty) {
        TypeKind::Dialect(text) => meaning(text).may_select(text, target),
        TypeKind::Vector { .. } => !target.is_spirv && is_number(cx, ty),
        _ => is_number(cx, ty),
    }
}

/// Whether a type is a number or a vector of numbers.
pub fn is_number(cx: &Context, ty: Type) -> bool {
    match cx.ty(ty) {
        TypeKind::Vector { element, .. } => is_number(cx, *element),
        kind => matches!(kind, TypeKind::Int { .. } | TypeKind::Index | TypeKind::Float(_)),
    }
}
