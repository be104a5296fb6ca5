//! Removes the stores whose place is written again, or dies, before anything can read it.
//!
//! Each block starts from what all its successors overwrite. A back edge overwrites nothing.

use smallvec::SmallVec;

use super::place::{Object, Place, may_overlap, may_read};
use crate::dialect::Role;
use crate::egraph::RegionGraph;
use crate::egraph::passes::Invalidated;
use crate::egraph::skeleton::{Blk, Exit, InstrId, State};
use crate::egraph::terms::Cause;
use crate::ir::{Effects, Table, Type};

const DEAD_STORE: Cause = Cause::Engine("dead-store");

/// How many overwritten places are remembered at a time.
const MAX_PLACES: usize = 16;

type Instrs = SmallVec<[InstrId; 4]>;

/// What is certain to be lost from some point on, before it is read.
#[derive(Clone, Default)]
struct Doomed {
    /// The stores, frees and lifetime markers that follow.
    writers: Instrs,
    /// The function returns, and nothing is read before but by these loads.
    returns_after: Option<Instrs>,
}

pub(in crate::egraph) fn remove_dead_stores(graph: &mut RegionGraph) -> Invalidated {
    if graph.memory.places.is_empty() {
        return Invalidated::empty();
    }
    let mut at_entry = Table::filled(graph.skeleton.blocks.len(), Doomed::default());
    for position in (0..graph.flow.order.len()).rev() {
        let block = graph.flow.order[position];
        let mut doomed = doomed_at_exit(graph, block, &at_entry);
        for at in (0..graph.skeleton.blocks[block].instrs.len()).rev() {
            let instr = graph.skeleton.blocks[block].instrs[at];
            if graph.skeleton.instrs[instr].state == State::Pinned
                && step_back(graph, instr, &mut doomed)
            {
                graph.skeleton.instrs[instr].state = State::Removed;
                graph.note(DEAD_STORE, Some(instr), None);
            }
        }
        at_entry[block] = doomed;
    }
    Invalidated::empty()
}

fn doomed_at_exit(graph: &RegionGraph, block: Blk, at_entry: &Table<Blk, Doomed>) -> Doomed {
    let data = &graph.skeleton.blocks[block];
    match (data.exit, &data.edges[..]) {
        (Exit::Return, _) => Doomed { writers: Instrs::new(), returns_after: Some(Instrs::new()) },
        (Exit::Opaque, _) | (_, []) => Doomed::default(),
        (_, [first, others @ ..]) => others
            .iter()
            .fold(at_entry[first.to].clone(), |both, edge| meet(graph, both, &at_entry[edge.to])),
    }
}

fn meet(graph: &RegionGraph, mut both: Doomed, other: &Doomed) -> Doomed {
    let places = &graph.memory.places;
    both.writers.retain(|&mut a| {
        other.writers.iter().any(|&b| a == b || overwrites(graph, b, a, &places[&a]))
    });
    both.returns_after =
        both.returns_after.zip(other.returns_after.as_ref()).and_then(|(mut loads, more)| {
            loads.extend(
                more.iter().copied().filter(|load| !loads.contains(load)).collect::<Instrs>(),
            );
            (loads.len() <= MAX_PLACES).then_some(loads)
        });
    both
}

fn stored_type(graph: &RegionGraph, store: InstrId) -> Option<Type> {
    let Role::Store { value, .. } = graph.shape(store).role else { return None };
    Some(graph.skeleton.vals[graph.skeleton.instrs[store].operands[value]].ty)
}

/// Whether `later` leaves nothing of what `earlier` has written to its `place`.
fn overwrites(graph: &RegionGraph, later: InstrId, earlier: InstrId, place: &Place) -> bool {
    let own = &graph.memory.places[&later];
    match stored_type(graph, later) {
        None => own.object == place.object && matches!(own.object, Object::Allocated(_)),
        ty => own.covers(place) || own.starts_with(place) && ty == stored_type(graph, earlier),
    }
}

/// Moves `doomed` to the point before an op. Returns whether that is a dead store.
fn step_back(graph: &RegionGraph, instr: InstrId, doomed: &mut Doomed) -> bool {
    let places = &graph.memory.places;
    match (&graph.shape(instr).role, places.get(&instr)) {
        (Role::Load(_), Some(place)) => {
            doomed.writers.retain(|writer| !may_overlap(graph, &places[&*writer], place));
            doomed.returns_after.take_if(|loads| loads.len() == MAX_PLACES);
            doomed.returns_after.iter_mut().for_each(|loads| loads.push(instr));
        }
        (role @ (Role::Store { .. } | Role::Lifetime { .. } | Role::Free { .. }), Some(place)) => {
            let is_local = matches!(place.object, Object::Allocated(allocation)
                if matches!(graph.shape(allocation).role, Role::Allocate { on_stack: true, .. }));
            let is_unread =
                |loads: &Instrs| !loads.iter().any(|load| may_overlap(graph, &places[load], place));
            let is_lost = is_local && doomed.returns_after.as_ref().is_some_and(is_unread)
                || doomed.writers.iter().any(|&later| overwrites(graph, later, instr, place));
            if is_lost && matches!(role, Role::Store { .. }) {
                return true;
            }
            if doomed.writers.len() == MAX_PLACES {
                doomed.writers.remove(0);
            }
            doomed.writers.push(instr);
        }
        // An op that may not return lets the world see memory as it is.
        _ if graph.skeleton.instrs[instr].effects.intersects(Effects::READ | Effects::OTHER) => {
            doomed.writers.retain(|writer| !may_read(graph, instr, &places[&*writer]));
            doomed.returns_after = None;
        }
        _ => {}
    }
    false
}
