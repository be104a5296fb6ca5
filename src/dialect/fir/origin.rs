//! Keeps the alias tags right when a stored box takes the place of a load.
//!
//! Flang tags each access by the variable that its address comes from, and takes accesses with
//! different tags not to overlap. A box that is loaded comes from the variable that holds it; one that is
//! forwarded comes from wherever it was made. So a box is forwarded only if it then gets a tag that
//! overlaps all that the load's did, and each load can be decided alone:
//!
//! - for a `POINTER`, if it comes from another pointer or from a `TARGET` that cannot be moved;
//! - for a local `ALLOCATABLE`, if it comes from an allocation that can take the variable's name, or for
//!   a `TARGET` no name and a declaration with that attribute;
//! - for the link to a host, always: what is declared as `host_assoc` has no tag.
//!
//! Passes over HLFIR compare the origins themselves, so there only a load stands for a load.

use smallvec::SmallVec;

use super::build::{Boxing, embox, grouped};
use super::types::FirType;
use super::{VIEWS, is_declaration, text};
use crate::dialect::{Definition, Editor, Term};
use crate::ir::{Attr, AttrKind, Context, Type};

/// How many values are looked at on the way to the origins of one.
const MAX_STEPS: usize = 96;

/// The name of the declaration that marks an allocation as a `TARGET`. No debugger shows it.
const TARGET_NAME: &str = ".target";

const OTHER_TAG: &str = "descriptor-stays: its data would get another alias tag";
const NOT_LOCAL: &str = "descriptor-stays: it is no local variable, and alias tags go by its name";
const RETURNED: &str = "descriptor-stays: it may be the result of the function";
const IN_HLFIR: &str =
    "descriptor-stays: passes over HLFIR go by the variable that it is loaded from";

/// The values that another comes from, each once.
pub(super) struct Walk<T> {
    found: SmallVec<[T; 8]>,
    done: usize,
}

impl<T: Copy + PartialEq> Walk<T> {
    pub fn from(start: T) -> Self {
        Self { found: smallvec::smallvec![start], done: 0 }
    }

    /// The next one, if any is left; `None` if there are too many.
    pub fn next(&mut self) -> Option<Option<T>> {
        self.done += 1;
        (self.found.len() <= MAX_STEPS).then(|| self.found.get(self.done - 1).copied())
    }

    pub fn extend(&mut self, more: impl IntoIterator<Item = T>) {
        for item in more.into_iter().take(MAX_STEPS + 1) {
            if !self.found.contains(&item) {
                self.found.push(item);
            }
        }
    }
}

/// The variable that a descriptor is loaded from.
struct Holder {
    /// Its address, under each of its declarations.
    names: SmallVec<[Term; 3]>,
    is_pointer: bool,
    is_target: bool,
    is_hlfir: bool,
    /// It is a field of a local tuple, as an inlined internal procedure finds its host's arrays in.
    is_host_link: bool,
    /// The name of its slot, if it is a local variable.
    local_name: Option<Attr>,
}

impl Holder {
    fn at(editor: &dyn Editor, address: Term) -> Self {
        let pointee = FirType::of(editor.cx(), editor.ty(address)).pointee();
        let mut holder = Self {
            names: smallvec::smallvec![address],
            is_pointer: pointee.is_some_and(FirType::is_pointer),
            is_target: false,
            is_hlfir: false,
            is_host_link: is_in_local_tuple(editor, address).is_some(),
            local_name: None,
        };
        let mut next = editor.definition(address);
        while let Some(op) = next.take().filter(|_| holder.names.len() < MAX_STEPS) {
            holder.is_hlfir |= op.name.starts_with("hlfir.");
            if op.name == "fir.alloca" {
                holder.is_target |= op.attr("fir.target").is_some();
                holder.local_name = op.attr("uniq_name");
            } else if let (true, Some(&below)) = (is_declaration(op.name), op.operands.first()) {
                holder.is_target = is_target(op.cx, op.attr("fortran_attrs"));
                holder.names.push(below);
                next = editor.definition(below);
            }
        }
        holder
    }

    /// Whether an allocation is the variable's own, so that its name may change.
    fn owns(&self, allocation: &Definition) -> bool {
        let [name, own] =
            [allocation.attr("uniq_name"), self.local_name].map(|n| text(allocation.cx, n));
        !self.is_pointer
            && self.local_name.is_some()
            && (matches!(name.strip_prefix(own), Some("" | ".alloc"))
                || matches!(name, "" | ".auto.alloc"))
    }
}

fn is_in_local_tuple(editor: &dyn Editor, address: Term) -> Option<()> {
    let field = editor.definition(address).filter(|op| op.name == "fir.coordinate_of")?;
    let slot = editor.definition(*field.operands.first()?).filter(|op| op.name == "fir.alloca")?;
    FirType::of(slot.cx, *slot.results.first()?).pointee()?.0.starts_with("tuple<").then_some(())
}

/// Whether the `fortran_attrs` of a declaration make it a `TARGET`.
pub(super) fn is_target(cx: &Context, attributes: Option<Attr>) -> bool {
    text(cx, attributes).contains("target")
}

/// Whether a declaration is of an argument of an inlined call. Its tags hold only during that call.
fn is_inlined(editor: &dyn Editor, declaration: &Definition) -> bool {
    match declaration.groups() {
        Some([_, _, _, [], _]) => false,
        Some([&[address], ..]) => editor.choices(address).is_none_or(|choices| !choices.is_empty()),
        _ => true,
    }
}

/// Where a box comes from.
enum Origin<'c> {
    /// It is loaded from this address.
    Load(Term),
    Allocation(Term, Definition<'c>),
    /// Data that has a declaration as a `TARGET`, and stays where it is.
    Target,
}

/// All but null that a box may come from.
/// `None` if any is of another kind.
fn origins<'c>(editor: &dyn Editor<'c>, value: Term) -> Option<Vec<Origin<'c>>> {
    let mut origins = Vec::new();
    let mut walk = Walk::from((value, false));
    while let Some((term, is_declared_target)) = walk.next()? {
        let Some(op) = editor.definition(term) else {
            let choices = editor.choices(term)?;
            if choices.is_empty() {
                origins.push(is_declared_target.then_some(Origin::Target)?);
            }
            walk.extend(choices.into_iter().map(|choice| (choice, is_declared_target)));
            continue;
        };
        let is_named = op.attr("uniq_name").is_some();
        match op.name {
            "fir.zero_bits" => {}
            "fir.load" => origins.push(Origin::Load(*op.operands.first()?)),
            "fir.allocmem" if is_named || !is_declared_target => {
                origins.push(Origin::Allocation(term, op));
            }
            "fir.allocmem" | "fir.alloca" | "fir.address_of" if is_declared_target => {
                origins.push(Origin::Target);
            }
            "fir.declare" if is_inlined(editor, &op) => return None,
            name if VIEWS.contains(&name) && name.starts_with("fir.") => {
                let is_target = is_declared_target
                    || name == "fir.declare" && is_target(op.cx, op.attr("fortran_attrs"));
                walk.extend([(*op.operands.first()?, is_target)]);
            }
            _ => return None,
        }
    }
    Some(origins)
}

/// Whether an address holds a `POINTER` whose accesses get the tag of all targets of this function.
fn holds_pointer(editor: &dyn Editor, address: Term) -> bool {
    let mut ops = std::iter::successors(editor.definition(address), |op| {
        let is_step = op.name == "fir.load" || VIEWS.contains(&op.name);
        editor.definition(*op.operands.first().filter(|_| is_step)?)
    });
    let is_foreign = |op: Definition| is_declaration(op.name) && is_inlined(editor, &op);
    FirType::of(editor.cx(), editor.ty(address)).pointee().is_some_and(FirType::is_pointer)
        && !ops.by_ref().take(MAX_STEPS).any(is_foreign)
        && ops.next().is_none()
}

/// The op that makes a box of a whole allocation.
fn boxed_allocation<'c>(editor: &dyn Editor<'c>, value: Term) -> Option<Boxing<'c>> {
    let boxing = Boxing::of(editor, value).filter(|boxing| boxing.is_dense(editor))?;
    (editor.definition(boxing.source)?.name == "fir.allocmem").then_some(boxing)
}

/// Why `value` may not stand for a load of it from `address`, if it may not.
pub(super) fn hindrance(value: Term, address: Term, editor: &dyn Editor) -> Option<&'static str> {
    let holder = Holder::at(editor, address);
    if let Some(load) = editor.definition(value).filter(|op| op.name == "fir.load") {
        if holder.names.contains(load.operands.first()?) {
            return None;
        }
        // Flang takes the variable that a returned box was loaded from for the result's storage.
        if editor.is_returned(editor.ty(value)) {
            return Some(RETURNED);
        }
    }
    if holder.is_host_link {
        return None;
    }
    let Some(origins) = origins(editor, value) else { return Some(OTHER_TAG) };
    let fits = |origin: &Origin| match origin {
        Origin::Load(from) => {
            holder.names.contains(from) || holder.is_pointer && holds_pointer(editor, *from)
        }
        Origin::Allocation(_, op) => {
            holder.owns(op) && (!holder.is_target || boxed_allocation(editor, value).is_some())
        }
        Origin::Target => holder.is_pointer || holder.is_target && holder.local_name.is_some(),
    };
    match origins.iter().all(fits) {
        _ if holder.is_hlfir => Some(IN_HLFIR),
        true => None,
        false if holder.is_pointer || holder.local_name.is_some() => Some(OTHER_TAG),
        false => Some(NOT_LOCAL),
    }
}

/// What stands for a load of `value` from `address`, where nothing hinders that.
pub(super) fn stand_in(value: Term, address: Term, editor: &mut dyn Editor) -> Term {
    let (cx, holder) = (editor.cx(), Holder::at(editor, address));
    if holder.local_name.is_none() {
        return value;
    }
    let name = holder.local_name.filter(|_| !holder.is_target);
    for origin in origins(editor, value).unwrap_or_default() {
        if let Origin::Allocation(term, op) = origin {
            editor.set_properties(term, cx.with_entry(op.properties, "uniq_name", name));
        }
    }
    let boxing = boxed_allocation(editor, value).filter(|_| holder.is_target);
    boxing.and_then(|boxing| as_target(editor, &boxing, value)).unwrap_or(value)
}

/// The same box, of an address that is declared as a `TARGET`.
fn as_target(editor: &mut dyn Editor, boxing: &Boxing, value: Term) -> Option<Term> {
    let (cx, ty) = (editor.cx(), editor.ty(value));
    let properties = "{fortran_attrs = #fir.var_attrs<target>, storage_offset = 0 : ui64}";
    let name = cx.intern_attr(AttrKind::String { text: TARGET_NAME.into(), ty: None });
    let properties = cx.with_entry(cx.parse_attr(properties).ok()?, "uniq_name", Some(name));
    let shape = boxing.bounds.write(editor)?;
    let mut lengths = boxing.lengths.clone();
    if let (Some((_, Some(length))), []) = (boxing.to.element()?.character(), &lengths[..]) {
        lengths.push(editor.constant(Type::INDEX, length));
    }
    let groups = [&[boxing.source], &shape[..], &lengths, &[], &[]];
    let address_type = editor.ty(boxing.source);
    let address = grouped(editor, ("fir.declare", properties), &groups, address_type);
    Some(embox(editor, address, [&shape, &[], &boxing.lengths], ty))
}
