//! Finds the allocations whose address is used only to load, store and free.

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
        let mut open: Vec<Id> = Vec::new();
        for position in 0..self.flow.order.len() {
            let block = self.flow.order[position];
            for instr in self.skeleton.pinned(block).collect::<Vec<_>>() {
                self.list_escaping_operands(instr, &mut open);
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
        self.needs_sweep |= !private.is_subset(&self.memory.private);
        self.memory.private = private;
    }

    /// Lists the classes that an op lets escape: all its operands, but for the address of an access
    /// that is known to lie in an allocation.
    fn list_escaping_operands(&mut self, instr: InstrId, open: &mut Vec<Id>) {
        let is_local = matches!(
            self.memory.places.get(&instr).map(|place| place.object),
            Some(Object::Allocated(_))
        );
        let mut address = match &self.shape(instr).role {
            // It escapes if its result does.
            Role::Address(_) => return,
            Role::Load(access) | Role::Store { access, .. } if is_local => Some(access.offset.base),
            Role::Lifetime { address } | Role::Free { address } if is_local => Some(*address),
            _ => None,
        };
        let operands = self.skeleton.instrs[instr].operands.iter();
        let mut operands: SmallVec<[Id; 4]> =
            operands.filter_map(|&val| self.known_class(val)).collect();
        while let Some(at) = address.take().filter(|&at| at < operands.len()) {
            let class = operands.remove(at);
            open.extend(operands.drain(..));
            match self.address_step(class).map(|step| (step.shape, step.operands)) {
                Some((shape, below)) => match &shape.role {
                    Role::Address(offset) => (address, operands) = (Some(offset.base), below),
                    Role::Allocate { .. } => {}
                    _ => open.push(class),
                },
                None => open.push(class),
            }
        }
        open.extend(operands);
    }
}
