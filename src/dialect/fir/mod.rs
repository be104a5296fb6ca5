//! What the ops of FIR and HLFIR mean.
//!
//! A box counts as an address into the data that it describes. It never goes round a loop, since each
//! op that makes one reuses one stack slot, and no shape, shift, slice or field is ever passed on,
//! since code generation reads those off their defining op.

mod build;
mod cases;
mod convert;
pub(super) mod inlining;
mod origin;
mod parts;
mod properties;
mod reboxing;
mod runtime;
mod types;

pub(super) use self::convert::integer_conversion;
use self::types::FirType;
use super::roles::{self, Access, Branch, Construct, Offset, Role, Selector, Trips};
use super::scalar::Family;
use super::{
    Definition, Descriptors, Editor, Footprint, Meaning, Permissions, Signature, Simplified,
    Stored, Target,
};
use crate::ir::{Attr, AttrKind, Context, Type};

/// The ops whose result points into the object that their first operand points into.
const VIEWS: [&str; 11] = [
    "fir.array_coor",
    "fir.box_addr",
    "fir.convert",
    "fir.coordinate_of",
    "fir.declare",
    "fir.embox",
    "fir.emboxchar",
    "fir.rebox",
    "fir.unboxchar",
    "hlfir.declare",
    "hlfir.designate",
];

type Rule = for<'c> fn(&Definition<'c>, &mut dyn Editor<'c>) -> Option<Simplified>;

pub(super) struct Fir;

impl Meaning for Fir {
    fn role(&self, name: &str, op: &Signature) -> Role {
        let family = Family::Arith;
        let branch = |selector| Role::Branch(Branch { selector, jump: "cf.br", family });
        let allocate =
            |on_stack| Role::Allocate { on_stack, initial: None, filler: Some("fir.zero_bits") };
        let store = |access| Role::Store { value: 0, access };
        match name {
            "fir.if" => {
                Role::Construct(Construct::Choice { selector: Selector::Condition, family })
            }
            "fir.do_loop" => counted(
                op,
                if op.attr("finalValue").is_some() { Trips::Unknown } else { Trips::Through },
            ),
            "fir.iterate_while" => counted(op, Trips::Unknown),
            "fir.result" => Role::Yield,
            "fir.unreachable" => Role::Unreachable,
            "fir.select" | "fir.select_case" | "fir.select_rank" | "fir.select_type" => {
                branch(Selector::Unknown)
            }
            // Each such call needs a `fir.save_result` of its own.
            "fir.call" if op.results.iter().any(|&ty| is_saved(op.cx, ty)) => Role::None,
            "fir.call" => roles::call(op, "callee"),
            "fir.address_of" => op.attr("symbol").map_or(Role::None, Role::GlobalAddress),
            "fir.alloca" => allocate(true),
            "fir.allocmem" => allocate(false),
            "fir.freemem" => Role::Free { address: 0 },
            "fir.load" => access(op, 0, op.results.first()).map_or(Role::Volatile, Role::Load),
            "fir.store" => access(op, 1, op.operands.first()).map_or(Role::Volatile, store),
            "hlfir.assign" if is_scalar_assignment(op) => {
                access(op, 1, op.operands.first()).map_or(Role::None, store)
            }
            _ if VIEWS.contains(&name) => view(name, op).map_or(Role::None, Role::Address),
            _ => Role::None,
        }
    }

    fn may_carry(&self, text: &str, _: &Target, round_a_loop: bool) -> bool {
        let ty = FirType(text);
        ty.is_reference() || ty.is_logical() || ty.is_box() && !round_a_loop
    }

    fn may_select(&self, text: &str, target: &Target) -> bool {
        self.may_carry(text, target, false)
    }

    /// Flang takes the variable that a returned aggregate was loaded from for the result's storage.
    fn stored(&self, text: &str) -> Stored {
        match FirType(text) {
            ty if ty.is_box() => Stored::Descriptor,
            ty if ty.is_aggregate() => Stored::Aggregate,
            ty if ty.is_intrinsic() => Stored::Data,
            _ => Stored::Any,
        }
    }

    /// A debugger names variables by their declarations, and alias tags go by the nearest scope.
    fn forbids(&self, name: &str, op: &Signature) -> Permissions {
        let stays = name == "fir.dummy_scope"
            || is_declaration(name) && is_variable(text(op.cx, op.attr("uniq_name")));
        match name {
            "fir.call" => roles::forbidden_to_call(op),
            _ if stays => Permissions::DROP,
            _ => Permissions::empty(),
        }
    }

    fn has_rules(&self, name: &str, op: &Signature) -> bool {
        match name {
            "fir.call" => runtime::entry_point(op.cx, op.attr("callee")).is_some(),
            "fir.select" | "fir.select_case" => true,
            _ => rule(name).is_some() && op.attributes == Attr::EMPTY,
        }
    }

    fn simplify<'c>(&self, op: &Definition<'c>, editor: &mut dyn Editor<'c>) -> Option<Simplified> {
        rule(op.name)?(op, editor)
    }

    fn taken_edge<'c>(&self, branch: &Definition<'c>, editor: &dyn Editor<'c>) -> Option<usize> {
        cases::taken_edge(branch, editor)
    }

    fn footprint<'c>(&self, call: &Definition<'c>, editor: &dyn Editor<'c>) -> Option<Footprint> {
        runtime::footprint(call, editor)
    }

    fn descriptors(&self) -> Option<&'static dyn Descriptors> {
        Some(&parts::Boxes)
    }
}

fn rule(name: &str) -> Option<Rule> {
    Some(match name {
        "fir.array_coor" => reboxing::element_of_box,
        "fir.box_addr" => properties::address,
        "fir.box_dims" => properties::dimension,
        "fir.box_elesize" => properties::element_size,
        "fir.convert" => convert::conversion,
        "fir.is_present" => properties::presence,
        "fir.rebox" => reboxing::box_of_box,
        "fir.unboxchar" => properties::character_parts,
        _ => return None,
    })
}

/// The text of a string attribute or of a dialect's; empty for anything else.
fn text(cx: &Context, attr: Option<Attr>) -> &str {
    match attr.map(|attr| cx.attr(attr)) {
        Some(AttrKind::String { text, .. } | AttrKind::Other { text, .. }) => text,
        _ => "",
    }
}

fn is_declaration(name: &str) -> bool {
    matches!(name, "fir.declare" | "hlfir.declare")
}

/// Whether a declaration with this name is of a variable that a debugger shows.
fn is_variable(name: &str) -> bool {
    name.starts_with("_Q") && !name.starts_with("_QQ")
}

fn is_saved(cx: &Context, result: Type) -> bool {
    let ty = FirType::of(cx, result);
    ty.is_box() || ty.is_aggregate()
}

fn counted(op: &Signature, trips: Trips) -> Role {
    let fixed = usize::from(op.attr("finalValue").is_some())
        + usize::from(op.cx.name(op.name) == "fir.iterate_while");
    op.results.len().checked_sub(fixed).map_or(Role::None, |carried| {
        let may_carry_more = op.attr("unordered").is_none();
        Role::Construct(Construct::Counted { carried, trips, may_carry_more })
    })
}

/// An access of a `value` through the operand `address`, unless it is volatile.
fn access(op: &Signature, address: usize, value: Option<&Type>) -> Option<Access> {
    let pointee = FirType::of(op.cx, *op.operands.get(address)?).pointee()?;
    let is_plain = !FirType::of(op.cx, *value?).is_volatile();
    is_plain.then(|| Access { offset: Offset::at(address), size: pointee.size() })
}

/// Whether an `hlfir.assign` does no more than a store.
fn is_scalar_assignment(op: &Signature) -> bool {
    let &[value, address] = op.operands else { return false };
    let pointee = FirType::of(op.cx, address).pointee();
    let pointee = pointee.filter(|ty| ty.is_intrinsic() && ty.character().is_none());
    op.properties == Attr::EMPTY
        && op.attributes == Attr::EMPTY
        && pointee.is_some_and(|ty| op.cx.parse_type(ty.0).is_ok_and(|ty| ty == value))
}

/// Where the result of one of the [`VIEWS`] points. It is exact only while the type pointed to stays
/// or is that of a field, so that two views of one object never disagree about its layout.
fn view(name: &str, op: &Signature) -> Option<Offset> {
    let [from, to] = [op.operands.first()?, op.results.first()?].map(|&ty| FirType::of(op.cx, ty));
    let is_address = |ty: FirType| {
        ty.data().is_some() || ty.0.starts_with("!fir.boxchar<") || ty.0 == "!llvm.ptr"
    };
    if !is_address(from) || !is_address(to) {
        return None;
    }
    let exact = match name {
        "fir.coordinate_of" => field_offset(op, from),
        "fir.convert" => (from.is_reference() && from.pointee() == to.pointee()).then_some(0),
        _ => (is_declaration(name) && from.is_reference() && from == to).then_some(0),
    };
    Some(exact.map_or(Offset::within(0), |constant| Offset { constant, ..Offset::at(0) }))
}

fn field_offset(op: &Signature, base: FirType) -> Option<i64> {
    let AttrKind::IntArray { values: path, .. } = op.cx.attr(op.attr("field_indices")?) else {
        return None;
    };
    let start = (0u64, base.pointee()?);
    let (offset, _) = path.iter().try_fold(start, |(offset, record), &index| {
        let (start, field) = record.field(index.try_into().ok()?)?;
        Some((offset.checked_add(start)?, field))
    })?;
    offset.try_into().ok()
}
