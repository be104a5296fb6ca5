//! Finds the allocations whose address is used only to load, store and free, or is only borrowed,
//! and for the others the ops that always run before the address gets out.

use ahash::AHashMap;
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use super::place::{Object, address_step};
use crate::dialect::Role;
use crate::egraph::RegionGraph;
use crate::egraph::passes::Invalidated;
use crate::egraph::skeleton::{InstrId, Source};
use crate::egraph::terms::Id;
use crate::ir::{Effects, Entity};

/// When ops run and allocations escape. No path leads from one moment to an earlier one, so all of a
/// loop is one moment.
#[derive(Default)]
pub(super) struct Timeline {
    writers: AHashMap<InstrId, u32>,
    escapes: AHashMap<InstrId, u32>,
    /// The ops that have ended a search of this sweep, each with the allocation that it was about.
    obstacles: Vec<(InstrId, InstrId)>,
}

impl Timeline {
    fn is_before_escape(&self, writer: InstrId, allocation: InstrId) -> bool {
        let moments = self.writers.get(&writer).zip(self.escapes.get(&allocation));
        moments.is_some_and(|(runs, escapes)| runs < escapes)
    }

    /// Whether an op that is not given the address of an object may know it all the same.
    pub fn may_know(&mut self, writer: InstrId, object: Object) -> bool {
        let Object::Allocated(allocation) = object else { return true };
        let may_know = !self.is_before_escape(writer, allocation);
        self.obstacles.extend(may_know.then_some((writer, allocation)));
        may_know
    }
}

pub(in crate::egraph) fn find_private_objects(graph: &mut RegionGraph) -> Invalidated {
    if !graph.memory.has_objects() {
        return Invalidated::empty();
    }
    let mut private = FixedBitSet::with_capacity(graph.skeleton.instrs.len());
    private.extend(graph.memory.objects.iter().map(|instr| instr.index()));
    let mut seen = FixedBitSet::with_capacity(graph.terms.node_count());
    let (mut open, mut lent, mut timeline) = (Vec::new(), Vec::new(), Timeline::default());
    // The moment, and the place in the order after the last block of the loops that have begun.
    let (mut now, mut loops_end) = (0, 0);
    for position in 0..graph.flow.order.len() as u32 {
        let block = graph.flow.order[position as usize];
        now += u32::from(position >= loops_end);
        let sources = graph.flow.predecessors(block).iter().map(|at| graph.flow.position(at.from));
        loops_end = sources.fold(loops_end, |end, from| end.max(from + 1));
        let step = u32::from(position >= loops_end);
        let instrs: Vec<_> = graph.skeleton.pinned(block).map(Some).chain([None]).collect();
        for instr in instrs {
            if let Some(instr) = instr {
                list_escaping_operands(graph, instr, &mut open, &mut lent);
                if graph.skeleton.instrs[instr].effects.intersects(Effects::WRITE) {
                    timeline.writers.insert(instr, now);
                }
            } else {
                let edges = graph.skeleton.blocks[block].edges.iter().flat_map(|edge| &edge.args);
                let passed = graph.skeleton.exit_operands(block).iter().chain(edges);
                open.extend(passed.filter_map(|&val| graph.known_class(val)));
            }
            while let Some(source) = next_source(graph, &mut open, &mut seen) {
                if private.contains(source.index()) {
                    private.remove(source.index());
                    timeline.escapes.insert(source, now);
                }
            }
            now += step;
        }
    }

    let obstacles = std::mem::take(&mut graph.memory.timeline).obstacles;
    let has_cleared_obstacle =
        obstacles.iter().any(|&(op, object)| timeline.is_before_escape(op, object));
    graph.memory.timeline = timeline;
    let uncaptured = private.clone();
    lent.into_iter().for_each(|object| private.remove(object.index()));
    let has_found_more = !private.is_subset(&graph.memory.private)
        || !uncaptured.is_subset(&graph.memory.uncaptured);
    (graph.memory.private, graph.memory.uncaptured) = (private, uncaptured);
    Invalidated::values_if(has_cleared_obstacle || has_found_more)
}

/// The next pinned op that one of the `open` classes is computed from, or points into.
fn next_source(graph: &RegionGraph, open: &mut Vec<Id>, seen: &mut FixedBitSet) -> Option<InstrId> {
    loop {
        let class = graph.terms.resolve(open.pop()?);
        if seen.put(class.into()) {
            continue;
        }
        open.extend(graph.terms.form(class).operands());
        if let Some(Source::Result(instr)) =
            graph.leaf_value(class).map(|val| graph.skeleton.vals[val].source)
        {
            if let Role::Address(_) = graph.shape(instr).role {
                let operands = graph.skeleton.instrs[instr].operands.iter();
                open.extend(operands.filter_map(|&val| graph.known_class(val)));
            }
            return Some(instr);
        }
    }
}

/// Forgets when ops run, since a merge puts the ops of one block on the paths of another.
pub(in crate::egraph) fn forget_timeline(graph: &mut RegionGraph) {
    graph.memory.timeline = Timeline::default();
}

/// Lists the classes that an op lets escape: all its operands, but for the addresses that it
/// accesses or borrows and that are known to lie in an allocation. Those it borrows are `lent`.
fn list_escaping_operands(
    graph: &mut RegionGraph,
    instr: InstrId,
    open: &mut Vec<Id>,
    lent: &mut Vec<InstrId>,
) {
    let is_local = matches!(
        graph.memory.places.get(&instr).map(|place| place.object),
        Some(Object::Allocated(_))
    );
    let mut addresses: SmallVec<[usize; 2]> = SmallVec::new();
    match &graph.shape(instr).role {
        // It escapes if its result does.
        Role::Address(_) => return,
        Role::Load(access) | Role::Store { access, .. } if is_local => {
            addresses.push(access.offset.base);
        }
        Role::Lifetime { address } | Role::Free { address } if is_local => addresses.push(*address),
        Role::Call { .. } | Role::None => {
            for (loan, place) in graph.memory.reaches.get(&instr).iter().flat_map(|r| &r.borrowed) {
                if let Object::Allocated(object) = place.object {
                    addresses.push(loan.operand);
                    lent.push(object);
                }
            }
        }
        _ => {}
    }
    for at in 0..graph.skeleton.instrs[instr].operands.len() {
        match graph.known_class(graph.skeleton.instrs[instr].operands[at]) {
            Some(class) if addresses.contains(&at) => list_beside_address(graph, class, open),
            class => open.extend(class),
        }
    }
}

/// Lists the classes that an address is computed from, but for the allocation that it lies in.
fn list_beside_address(graph: &mut RegionGraph, mut class: Id, open: &mut Vec<Id>) {
    while let Some(mut step) = address_step(graph, class) {
        match &step.shape.role {
            Role::Address(offset) => class = step.operands.remove(offset.base),
            Role::Allocate { .. } => return,
            _ => break,
        }
        open.extend(step.operands);
    }
    open.push(class);
}
