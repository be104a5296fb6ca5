//! Custom syntax, for the dialects that people write by hand.
//!
//! Each op has a declarative format: its `assemblyFormat` from ODS, or else one from
//! [`format::written_here`]. One interpreter reads all of them and one prints them. What a format
//! cannot say is a [`Directive`], a pair of functions.
//!
//! Printing loses nothing: an op is printed in custom syntax only if reading that text would give
//! the same op, and in generic form otherwise.

mod attributes;
mod directives;
mod format;
mod function;
mod loops;
mod print;
mod read;

use std::ops::Range;

use print::View;
use read::Draft;

use super::facts::{Arity, Derivation};
use super::print::Printer;
use super::read::{Parsed, Reader, Types};
use super::{Attr, Context, OpFacts, Type, TypeKind};

/// The dialects whose custom syntax is read and printed without a host tool.
pub const NATIVE_DIALECTS: [&str; 10] =
    ["builtin", "func", "arith", "math", "cf", "scf", "index", "ub", "memref", "pdl"];

/// The ops in whose regions the ops of a dialect go without its name.
const DEFAULT_DIALECTS: [(&str, &str); 4] = [
    ("builtin.module", "builtin"),
    ("func.func", "func"),
    ("pdl.pattern", "pdl"),
    ("pdl.rewrite", "pdl"),
];

const SEGMENT_SIZES: &str = "operandSegmentSizes";

/// A run of an op's groups of values. The groups of operands count first, then those of results.
type Slots = Range<usize>;

/// One part of a format. A number is the position of a group or an attribute in the op's facts.
enum Element {
    /// A keyword or punctuation.
    Literal(Box<str>),
    /// A space where there would be none, or none where there would be one.
    Space(bool),
    Newline,
    Operands(usize),
    Attribute(usize),
    Regions(usize),
    Successor(usize),
    Types(Slots),
    FunctionType(Slots, Slots),
    /// The attributes that have no place of their own, after `attributes` if `keyword`.
    Dictionary {
        keyword: bool,
    },
    /// Elements that are there if the one at `anchor` is.
    Optional {
        elements: Vec<Element>,
        anchor: usize,
    },
    /// With the position of each argument.
    Directive(&'static Directive, Vec<usize>),
}

/// `custom<Name>(...)`.
struct Directive {
    name: &'static str,
    arguments: usize,
    read: for<'a> fn(&mut Reader<'a>, &mut Draft<'a>, &[usize]) -> Parsed<()>,
    /// Gives none, before it has printed a region, if the op cannot be written this way.
    print: fn(&mut Printer, &mut View, &[usize]) -> Option<()>,
}

/// Where the types of a group come from when the text does not give them.
enum Inference {
    Fixed(Type),
    /// The type of an attribute.
    Attribute(usize),
    Derived(usize, Derivation),
}

/// The compiled format of one op.
pub(super) struct Syntax {
    elements: Vec<Element>,
    /// For each slot whose types are not written. Each uses only written types and earlier entries.
    inferences: Vec<(usize, Inference)>,
    /// For each attribute, whether it has a place of its own.
    placed: Vec<bool>,
    /// For each attribute, the value that MLIR gives it when it is left out.
    defaults: Vec<Option<Attr>>,
    /// For each attribute, the type of its integers.
    integer_types: Vec<Option<Type>>,
    has_dictionary: bool,
    /// The dialect whose name the ops in its regions leave out.
    default_dialect: &'static str,
}

/// The types that follow from `from`.
fn derive(cx: &Context, from: &[Type], derivation: Derivation) -> Option<Types> {
    use TypeKind::{Function, MemRef, Tensor, Vector};
    if derivation == Derivation::Same {
        return Some(Types::from_slice(from));
    }
    let &[from] = from else { return None };
    let one = match (derivation, cx.ty(from)) {
        (Derivation::Inputs, Function { inputs: all, .. })
        | (Derivation::Results, Function { results: all, .. }) => {
            return Some(Types::from_slice(all));
        }
        (
            Derivation::Element,
            Vector { element, .. } | Tensor { element, .. } | MemRef { element, .. },
        ) => *element,
        (Derivation::BoolOfShape, shaped @ (Vector { .. } | Tensor { .. })) => {
            let mut kind = shaped.clone();
            if let Vector { element, .. } | Tensor { element, .. } = &mut kind {
                *element = Type::I1;
            }
            cx.intern_type(kind)
        }
        (Derivation::BoolOfShape, _) => Type::I1,
        _ => return None,
    };
    Some(Types::from_slice(&[one]))
}

fn is_native(op: &str) -> bool {
    op.split('.').next().is_some_and(|dialect| NATIVE_DIALECTS.contains(&dialect))
}

/// Whether `slots` always hold exactly one value.
fn is_single(facts: &OpFacts, slots: &Slots) -> bool {
    let group = facts.operands.iter().chain(&facts.results).nth(slots.start);
    slots.len() == 1 && group.is_some_and(|group| group.arity == Arity::One)
}

/// The attribute that has the sizes of the lists in a group of operands.
fn list_sizes(facts: &OpFacts, group: usize) -> Option<usize> {
    let Arity::Lists(name) = &facts.operands.get(group)?.arity else { return None };
    facts.attributes.iter().position(|attribute| attribute.name == *name)
}
