//! Finds the allocations whose address is used only to load, store and free, or is only borrowed,
//! and for the others the ops that always run before the address gets out.

use ahash::AHashMap;
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use super::place::Object;
use crate::dialect::Role;
use crate::egraph::RegionGraph;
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

impl RegionGraph<'_> {
    pub(in crate::egraph) fn find_private_objects(&mut self) {
        if !self.memory.has_objects() {
            return;
        }
        let mut private = FixedBitSet::with_capacity(self.skeleton.instrs.len());
        private.extend(self.memory.objects.iter().map(|instr| instr.index()));
        let mut seen = FixedBitSet::with_capacity(self.terms.node_count());
        let (mut open, mut lent, mut timeline) = (Vec::new(), Vec::new(), Timeline::default());
        // The moment, and the place in the order after the last block of the loops that have begun.
        let (mut now, mut loops_end) = (0, 0);
        for position in 0..self.flow.order.len() as u32 {
            let block = self.flow.order[position as usize];
            now += u32::from(position >= loops_end);
            let sources =
                self.flow.predecessors(block).iter().map(|at| self.flow.position(at.from));
            loops_end = sources.fold(loops_end, |end, from| end.max(from + 1));
            let step = u32::from(position >= loops_end);
            let instrs: Vec<_> = self.skeleton.pinned(block).map(Some).chain([None]).collect();
            for instr in instrs {
                if let Some(instr) = instr {
                    self.list_escaping_operands(instr, &mut open, &mut lent);
                    if self.skeleton.instrs[instr].effects.intersects(Effects::WRITE) {
                        timeline.writers.insert(instr, now);
                    }
                } else {
                    let edges =
                        self.skeleton.blocks[block].edges.iter().flat_map(|edge| &edge.args);
                    let passed = self.skeleton.exit_operands(block).iter().chain(edges);
                    open.extend(passed.filter_map(|&val| self.known_class(val)));
                }
                while let Some(source) = self.next_source(&mut open, &mut seen) {
                    if private.contains(source.index()) {
                        private.remove(source.index());
                        timeline.escapes.insert(source, now);
                    }
                }
                now += step;
            }
        }

        let obstacles = std::mem::take(&mut self.memory.timeline).obstacles;
        self.needs_sweep |=
            obstacles.iter().any(|&(op, object)| timeline.is_before_escape(op, object));
        self.memory.timeline = timeline;
        let uncaptured = private.clone();
        lent.into_iter().for_each(|object| private.remove(object.index()));
        self.needs_sweep |= !private.is_subset(&self.memory.private)
            || !uncaptured.is_subset(&self.memory.uncaptured);
        (self.memory.private, self.memory.uncaptured) = (private, uncaptured);
    }

    /// The next pinned op that one of the `open` classes is computed from, or points into.
    fn next_source(&self, open: &mut Vec<Id>, seen: &mut FixedBitSet) -> Option<InstrId> {
        loop {
            let class = self.terms.resolve(open.pop()?);
            if seen.put(class.into()) {
                continue;
            }
            open.extend(self.terms.form(class).operands());
            if let Some(Source::Result(instr)) =
                self.leaf_value(class).map(|val| self.skeleton.vals[val].source)
            {
                if let Role::Address(_) = self.shape(instr).role {
                    let operands = self.skeleton.instrs[instr].operands.iter();
                    open.extend(operands.filter_map(|&val| self.known_class(val)));
                }
                return Some(instr);
            }
        }
    }

    /// Forgets when ops run, since a merge puts the ops of one block on the paths of another.
    pub(in crate::egraph) fn forget_timeline(&mut self) {
        self.memory.timeline = Timeline::default();
    }

    /// Lists the classes that an op lets escape: all its operands, but for the addresses that it
    /// accesses or borrows and that are known to lie in an allocation. Those it borrows are `lent`.
    fn list_escaping_operands(
        &mut self,
        instr: InstrId,
        open: &mut Vec<Id>,
        lent: &mut Vec<InstrId>,
    ) {
        let is_local = matches!(
            self.memory.places.get(&instr).map(|place| place.object),
            Some(Object::Allocated(_))
        );
        let mut addresses: SmallVec<[usize; 2]> = SmallVec::new();
        match &self.shape(instr).role {
            // It escapes if its result does.
            Role::Address(_) => return,
            Role::Load(access) | Role::Store { access, .. } if is_local => {
                addresses.push(access.offset.base);
            }
            Role::Lifetime { address } | Role::Free { address } if is_local => {
                addresses.push(*address)
            }
            Role::Call { .. } | Role::None => {
                for (loan, place) in
                    self.memory.reaches.get(&instr).iter().flat_map(|r| &r.borrowed)
                {
                    if let Object::Allocated(object) = place.object {
                        addresses.push(loan.operand);
                        lent.push(object);
                    }
                }
            }
            _ => {}
        }
        for at in 0..self.skeleton.instrs[instr].operands.len() {
            match self.known_class(self.skeleton.instrs[instr].operands[at]) {
                Some(class) if addresses.contains(&at) => self.list_beside_address(class, open),
                class => open.extend(class),
            }
        }
    }

    /// Lists the classes that an address is computed from, but for the allocation that it lies in.
    fn list_beside_address(&mut self, mut class: Id, open: &mut Vec<Id>) {
        while let Some(mut step) = self.address_step(class) {
            match &step.shape.role {
                Role::Address(offset) => class = step.operands.remove(offset.base),
                Role::Allocate { .. } => return,
                _ => break,
            }
            open.extend(step.operands);
        }
        open.push(class);
    }
}
