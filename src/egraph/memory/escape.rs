//! Finds the allocations whose address is used only to load, store and free, or is only borrowed.

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use super::place::Object;
use crate::dialect::Role;
use crate::egraph::RegionGraph;
use crate::egraph::skeleton::{InstrId, Source};
use crate::egraph::terms::Id;
use crate::ir::Entity;

impl RegionGraph<'_> {
    pub(in crate::egraph) fn find_private_objects(&mut self) {
        if !self.memory.has_objects() {
            return;
        }
        let (mut open, mut lent) = (Vec::new(), Vec::new());
        for position in 0..self.flow.order.len() {
            let block = self.flow.order[position];
            for instr in self.skeleton.pinned(block).collect::<Vec<_>>() {
                self.list_escaping_operands(instr, &mut open, &mut lent);
            }
            let edges = self.skeleton.blocks[block].edges.iter().flat_map(|edge| &edge.args);
            let passed = self.skeleton.exit_operands(block).iter().chain(edges);
            open.extend(passed.filter_map(|&val| self.known_class(val)));
        }

        let mut private = FixedBitSet::with_capacity(self.skeleton.instrs.len());
        private.extend(self.memory.objects.iter().map(|instr| instr.index()));
        let mut seen = FixedBitSet::with_capacity(self.terms.node_count());
        while let Some(class) = open.pop() {
            let class = self.terms.resolve(class);
            if seen.put(class.into()) {
                continue;
            }
            open.extend(self.terms.form(class).operands());
            if let Some(Source::Result(instr)) =
                self.leaf_value(class).map(|val| self.skeleton.vals[val].source)
            {
                private.remove(instr.index());
                if let Role::Address(_) = self.shape(instr).role {
                    let operands = self.skeleton.instrs[instr].operands.iter();
                    open.extend(operands.filter_map(|&val| self.known_class(val)));
                }
            }
        }
        let uncaptured = private.clone();
        lent.into_iter().for_each(|object| private.remove(object.index()));
        self.needs_sweep |= !private.is_subset(&self.memory.private)
            || !uncaptured.is_subset(&self.memory.uncaptured);
        (self.memory.private, self.memory.uncaptured) = (private, uncaptured);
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
