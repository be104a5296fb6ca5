//! The rules about loads and stores, on an alias analysis that the dialects' roles feed.
//!
//! A load takes the value that the accesses before it left in its place, through new arguments if
//! the paths differ. That one mechanism also turns a local object that does not escape into values:
//! no call can touch it, and once its loads are gone, its stores are dead.

mod bytes;
mod descriptors;
mod escape;
mod forward;
mod join;
mod place;
mod stores;

use ahash::AHashMap;
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use self::descriptors::forward_descriptor;
pub(super) use self::descriptors::{Loaded, note_kept_descriptors};
pub(super) use self::escape::{find_private_objects, forget_timeline};
use self::forward::{forward_to_load, stores_what_is_there};
use self::place::{Object, Place, place_of, whole_object};
pub(super) use self::stores::remove_dead_stores;
use super::RegionGraph;
use super::shape::Shape;
use super::skeleton::{Blk, Exit, InstrId, State};
use super::sweep::{Sweep, class_of_term, definition_of};
use super::terms::Id;
use crate::dialect::{self, Loan, Offset, Permissions, Role, Stored};
use crate::ir::{Effects, Entity, Table};

/// What a call of a known routine can reach.
struct Reach {
    /// The addresses that it uses but does not keep, with their places.
    borrowed: SmallVec<[(Loan, Place); 2]>,
    /// What else it may write, of the memory that is exposed.
    writes: Option<Stored>,
}

/// What the sweeps have learned of memory.
#[derive(Default)]
pub(super) struct Memory {
    /// For each load, store, free and lifetime marker that a sweep has passed, what it touches.
    places: AHashMap<InstrId, Place>,
    /// The same for the calls of known routines.
    reaches: AHashMap<InstrId, Reach>,
    /// The ops of each block that write, load or allocate, in order.
    accesses: Table<Blk, Vec<InstrId>>,
    /// The block that the sweep is in, and the place in its accesses of the last one it reached.
    cursor: Option<(Blk, usize)>,
    /// The allocations that the sweep has passed.
    objects: Vec<InstrId>,
    /// The allocations whose address is used only to reach their content.
    private: FixedBitSet,
    /// Those, and the ones that known routines also borrow.
    uncaptured: FixedBitSet,
    timeline: escape::Timeline,
    /// What this sweep knows of the loads of descriptors that stay.
    loaded: AHashMap<InstrId, Loaded>,
    /// The loads of descriptors whose parts have been joined.
    joined: FixedBitSet,
    /// Why each load of a descriptor last stayed, if the setting asks for a trace.
    reasons: AHashMap<InstrId, &'static str>,
    /// How many more steps the loads of this sweep may take to find their values.
    fuel: usize,
}

impl Memory {
    pub(super) fn has_objects(&self) -> bool {
        !self.objects.is_empty()
    }

    fn is_private(&self, object: Object) -> bool {
        matches!(object, Object::Allocated(instr) if self.private.contains(instr.index()))
    }

    fn is_uncaptured(&self, object: Object) -> bool {
        matches!(object, Object::Allocated(instr) if self.uncaptured.contains(instr.index()))
    }

    /// What this sweep knows of the result of a load.
    pub(super) fn loaded(&self, load: InstrId) -> Option<&Loaded> {
        self.loaded.get(&load)
    }

    /// How many accesses of `block` come before `instr`, which the sweep has just reached.
    fn reach(&mut self, block: Blk, instr: InstrId) -> Option<usize> {
        let from = self.cursor.filter(|cursor| cursor.0 == block).map_or(0, |cursor| cursor.1);
        let at = from + self.accesses[block][from..].iter().position(|&access| access == instr)?;
        self.cursor = Some((block, at));
        Some(at)
    }
}

/// Lists the accesses of each block for the sweep that starts.
pub(super) fn prepare_memory(graph: &mut RegionGraph) {
    graph.memory.objects.clear();
    graph.memory.loaded.clear();
    graph.memory.cursor = None;
    graph.memory.fuel = 64 * graph.skeleton.instrs.len() + 10_000;
    let mut accesses = std::mem::take(&mut graph.memory.accesses);
    accesses.rows_mut().iter_mut().for_each(Vec::clear);
    while accesses.len() < graph.skeleton.blocks.len() {
        accesses.push(Vec::new());
    }
    for &block in &graph.flow.order {
        let data = &graph.skeleton.blocks[block];
        let opaque_exit = data.terminator.filter(|_| data.exit == Exit::Opaque);
        accesses[block].extend(graph.skeleton.pinned(block).chain(opaque_exit).filter(|&instr| {
            let effects = graph.skeleton.instrs[instr].effects;
            effects.intersects(Effects::WRITE | Effects::FREE)
                || matches!(
                    graph.shape(instr).role,
                    Role::Load(_) | Role::Allocate { .. } | Role::Lifetime { .. }
                )
        }));
    }
    graph.memory.accesses = accesses;
}

/// Applies the memory rules to an op that the sweep has reached. Returns whether it is gone.
pub(super) fn visit_access(
    sweep: &mut Sweep,
    instr: InstrId,
    block: Blk,
    shape: &Shape,
    operands: &[Id],
) -> bool {
    let place = match &shape.role {
        Role::Allocate { .. } => {
            sweep.graph.memory.objects.push(instr);
            return false;
        }
        Role::Load(access) | Role::Store { access, .. } => {
            let data = &sweep.graph.skeleton.instrs[instr];
            let value = match shape.role {
                Role::Store { value, .. } => Some(data.operands[value]),
                _ => data.results().next(),
            };
            let stored = value
                .map(|val| dialect::stored(sweep.graph.cx(), sweep.graph.skeleton.vals[val].ty));
            let place = place_of(sweep.graph, &access.offset, access.size, operands);
            Place { stored: stored.unwrap_or(Stored::Any), ..place }
        }
        Role::Call { .. } | Role::None if shape.has_rules => {
            find_reach(sweep, instr, operands);
            return false;
        }
        Role::Lifetime { address } | Role::Free { address } => {
            whole_object(sweep.graph, operands[*address])
        }
        _ => return false,
    };
    sweep.graph.memory.places.insert(instr, place.clone());
    let is_gone = match (&shape.role, place.stored) {
        _ if !shape.may(Permissions::SHARE) => false,
        (Role::Load(_), Stored::Aggregate) => false,
        (Role::Load(access), Stored::Descriptor) => {
            forward_descriptor(sweep, instr, &place, operands[access.offset.base])
        }
        (Role::Load(_), _) => forward_to_load(sweep, instr, block, &place),
        (Role::Store { value, .. }, _) => stores_what_is_there(sweep, instr, block, &place, *value),
        _ => false,
    };
    if is_gone {
        sweep.graph.skeleton.instrs[instr].state = State::Removed;
    }
    is_gone
}

fn find_reach(sweep: &mut Sweep, call: InstrId, operands: &[Id]) {
    let definition = definition_of(sweep.graph, sweep.graph.skeleton.instrs[call].op, operands);
    let Some(footprint) = dialect::footprint(&definition, &sweep.site(call)) else { return };
    let borrowed = footprint.borrowed.iter().map(|&loan| {
        let place = place_of(
            sweep.graph,
            &Offset::at(0),
            loan.size,
            &[class_of_term(sweep.graph, loan.address)],
        );
        (loan, Place { stored: loan.stored, ..place })
    });
    let reach = Reach { borrowed: borrowed.collect(), writes: footprint.writes };
    sweep.graph.memory.reaches.insert(call, reach);
}

/// Whether a merge of blocks may give an access or a call other addresses: that makes stale what is
/// known of allocations and of what a routine reaches.
pub(super) fn may_change_addresses(graph: &RegionGraph, instr: InstrId) -> bool {
    !graph.memory.reaches.contains_key(&instr)
        && !matches!(
            graph.memory.places.get(&instr),
            Some(Place { object: Object::Allocated(_), .. })
        )
}

/// The private object that an access touches.
pub(super) fn private_target(graph: &RegionGraph, instr: InstrId) -> Option<InstrId> {
    match graph.memory.has_objects().then(|| graph.memory.places.get(&instr))??.object {
        object @ Object::Allocated(allocation) if graph.memory.is_private(object) => {
            Some(allocation)
        }
        _ => None,
    }
}
