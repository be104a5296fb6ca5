//! Works out what an access touches, and whether two accesses can overlap.

use std::rc::Rc;

use smallvec::SmallVec;

use crate::dialect::scalar::Operator;
use crate::dialect::{Loan, Offset, Role, Stored};
use crate::egraph::RegionGraph;
use crate::egraph::shape::Shape;
use crate::egraph::skeleton::{InstrId, Skeleton, Source};
use crate::egraph::terms::{Id, Kind};
use crate::ir::Attr;

/// How many address computations are looked through.
const MAX_STEPS: usize = 16;
/// Offsets are compared only below this, which no width of addresses wraps.
const MAX_DISTANCE: u64 = 1 << 30;

/// The object that an address points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Object {
    Allocated(InstrId),
    Global {
        identity: Attr,
        is_constant: bool,
    },
    /// One that existed before the region was entered.
    Outer,
    Unknown,
}

/// Bytes of memory: `size` of them at `base` plus the scaled `indices` plus `offset`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub object: Object,
    pub base: Id,
    pub indices: SmallVec<[(Id, i64); 2]>,
    pub offset: i64,
    /// Without it, an access may reach anywhere in the object.
    pub size: Option<u64>,
    pub stored: Stored,
}

impl Place {
    /// Whether both start at the same address.
    pub fn starts_with(&self, other: &Place) -> bool {
        self.distance_to(other) == Some(0)
    }

    /// How many bytes after this place the other starts.
    pub fn distance_to(&self, other: &Place) -> Option<i64> {
        let distance = other.offset.checked_sub(self.offset)?;
        (self.base == other.base
            && self.indices == other.indices
            && distance.unsigned_abs() < MAX_DISTANCE)
            .then_some(distance)
    }

    /// Whether this place holds all of the other.
    pub fn covers(&self, other: &Place) -> bool {
        match (self.distance_to(other), self.size, other.size) {
            (Some(distance @ 0..), Some(own), Some(size)) => distance as u64 + size <= own,
            _ => false,
        }
    }
}

/// One op that an address comes from.
pub(super) struct Step {
    pub shape: Rc<Shape>,
    pub operands: SmallVec<[Id; 4]>,
    pub instr: Option<InstrId>,
}

/// The op that computes an address.
pub(super) fn address_step(graph: &mut RegionGraph, class: Id) -> Option<Step> {
    let node = graph.terms.form(class);
    if let Kind::Opaque(op) = node.kind() {
        let operands =
            graph.terms.all_operands(node).iter().map(|&c| graph.terms.resolve(c)).collect();
        return Some(Step { shape: graph.shape_of(op).clone(), operands, instr: None });
    }
    let Source::Result(instr) = graph.skeleton.vals.get(graph.leaf_value(class)?)?.source else {
        return None;
    };
    let operands = graph.skeleton.instrs[instr].operands.iter().map(|&val| graph.known_class(val));
    Some(Step {
        operands: operands.collect::<Option<_>>()?,
        shape: graph.shape(instr).clone(),
        instr: Some(instr),
    })
}

/// The place of an access with these operands.
pub(super) fn place_of(
    graph: &mut RegionGraph,
    offset: &Offset,
    size: Option<u64>,
    operands: &[Id],
) -> Place {
    let base = operands[offset.base];
    let (object, stored) = (Object::Unknown, Stored::Any);
    let mut place = Place { object, base, indices: SmallVec::new(), offset: 0, size, stored };
    let mut is_exact = offset.is_exact && add_offset(graph, &mut place, offset, operands).is_some();
    if !is_exact {
        // Equal indices still give equal addresses; no real scale is this low.
        let indices = operands[offset.base + 1..].iter().copied().zip(i64::MIN..);
        place = Place { indices: indices.collect(), offset: 0, size: None, ..place };
    }
    let mut class = base;
    for _ in 0..MAX_STEPS {
        let Some(step) = address_step(graph, class) else {
            let from = graph.leaf_value(class).and_then(|val| graph.skeleton.defining_block(val));
            place.object =
                if from == Some(Skeleton::ENTRY) { Object::Outer } else { Object::Unknown };
            break;
        };
        match (&step.shape.role, step.instr, step.shape.global) {
            (Role::Address(offset), ..) => {
                class = step.operands[offset.base];
                let mut further = Place { base: class, ..place.clone() };
                is_exact = is_exact
                    && offset.is_exact
                    && add_offset(graph, &mut further, offset, &step.operands).is_some();
                if is_exact {
                    place = further;
                }
                continue;
            }
            (Role::Allocate { .. }, Some(instr), _) => place.object = Object::Allocated(instr),
            (_, _, Some(global)) => {
                place.object =
                    Object::Global { identity: global.identity, is_constant: global.is_constant };
            }
            _ => {}
        }
        break;
    }
    place.indices.sort_unstable();
    place
}

/// All of the object that `address` points into.
pub(super) fn whole_object(graph: &mut RegionGraph, address: Id) -> Place {
    place_of(graph, &Offset::at(0), None, &[address])
}

fn add_offset(
    graph: &RegionGraph,
    place: &mut Place,
    offset: &Offset,
    operands: &[Id],
) -> Option<()> {
    place.offset = place.offset.checked_add(offset.constant)?;
    for &(operand, scale) in &offset.scaled {
        let (index, constant) = split_index(graph, operands[operand])?;
        place.offset = place.offset.checked_add(constant.checked_mul(scale)?)?;
        place.indices.extend(index.map(|index| (index, scale)));
    }
    Some(())
}

/// An index as a class plus a small constant. A narrow sum could wrap, so it stays whole.
fn split_index(graph: &RegionGraph, class: Id) -> Option<(Option<Id>, i64)> {
    let terms = &graph.terms;
    let width =
        terms.lane(terms.sort_of(class)).width().filter(|width| (1..=64).contains(width))?;
    let signed = |class| {
        let value = (terms.word(class)? << (64 - width)) as i64 >> (64 - width);
        (value.unsigned_abs() < MAX_DISTANCE).then_some(value)
    };
    if let Some(value) = signed(class) {
        return Some((None, value));
    }
    let node = terms.form(class).map(|child| terms.resolve(child));
    let split = match (node.operator(), node.operands(), width) {
        (Some(Operator::Add), &[a, b], 64) => [(a, b), (b, a)]
            .into_iter()
            .find_map(|(index, other)| Some((Some(index), signed(other)?))),
        _ => None,
    };
    split.or(Some((Some(class), 0)))
}

/// Whether two places can share a byte.
pub(super) fn may_overlap(graph: &RegionGraph, a: &Place, b: &Place) -> bool {
    if let (Some(distance), Some(first), Some(second)) = (a.distance_to(b), a.size, b.size) {
        return distance.unsigned_abs() < if distance >= 0 { first } else { second };
    }
    match (a.object, b.object) {
        _ if !a.stored.may_share(b.stored) => false,
        (x, y) if x == y => true,
        (x, y) if graph.memory.is_uncaptured(x) || graph.memory.is_uncaptured(y) => false,
        (Object::Unknown, _) | (_, Object::Unknown) => true,
        (Object::Allocated(_), _) | (_, Object::Allocated(_)) => false,
        (Object::Global { .. }, Object::Global { .. }) => false,
        _ => true,
    }
}

/// Whether an op that is no known access can read a place.
pub(super) fn may_read(graph: &RegionGraph, instr: InstrId, place: &Place) -> bool {
    !graph.memory.is_uncaptured(place.object) || borrowed_as(graph, instr, place).next().is_some()
}

/// Whether an op that is no known access can change a place that it does not borrow.
pub(super) fn may_write(graph: &RegionGraph, instr: InstrId, place: &Place) -> bool {
    !graph.memory.is_uncaptured(place.object)
        && graph
            .memory
            .reaches
            .get(&instr)
            .is_none_or(|reach| reach.writes.is_some_and(|kind| kind.may_share(place.stored)))
}

/// The loans of a routine that may be of a place, with what they point to.
pub(super) fn borrowed_as<'s>(
    graph: &'s RegionGraph,
    call: InstrId,
    place: &'s Place,
) -> impl Iterator<Item = &'s (Loan, Place)> {
    let borrowed = graph.memory.reaches.get(&call).into_iter().flat_map(|reach| &reach.borrowed);
    borrowed.filter(move |(_, other)| may_overlap(graph, place, other))
}
