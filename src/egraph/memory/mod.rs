//! The rules about loads and stores, on an alias analysis that the dialects' roles feed.
//!
//! A load takes the value that the accesses before it left in its place, through new arguments if
//! the paths differ. That one mechanism also turns a local object that does not escape into values:
//! no call can touch it, and once its loads are gone, its stores are dead.

mod escape;
mod forward;
mod join;
mod place;
mod stores;

use fixedbitset::FixedBitSet;

use self::place::{Object, Place};
use super::RegionGraph;
use super::shape::Shape;
use super::skeleton::{Blk, Exit, InstrId, State};
use super::terms::Id;
use crate::dialect::Role;
use crate::ir::{Effects, Entity, Table};

/// What the sweeps have learned of memory.
#[derive(Default)]
pub(super) struct Memory {
    /// For each load, store, free and lifetime marker that a sweep has passed, what it touches.
    places: ahash::AHashMap<InstrId, Place>,
    /// The ops of each block that write, load or allocate, in order.
    accesses: Table<Blk, Vec<InstrId>>,
    /// The block that the sweep is in, and the place in its accesses of the last one it reached.
    cursor: Option<(Blk, usize)>,
    /// The allocations that the sweep has passed.
    objects: Vec<InstrId>,
    /// The allocations whose address is used only to reach their content.
    private: FixedBitSet,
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

    /// How many accesses of `block` come before `instr`, which the sweep has just reached.
    fn reach(&mut self, block: Blk, instr: InstrId) -> Option<usize> {
        let from = self.cursor.filter(|cursor| cursor.0 == block).map_or(0, |cursor| cursor.1);
        let at = from + self.accesses[block][from..].iter().position(|&access| access == instr)?;
        self.cursor = Some((block, at));
        Some(at)
    }
}

impl RegionGraph<'_> {
    /// Lists the accesses of each block for the sweep that starts.
    pub(super) fn prepare_memory(&mut self) {
        self.memory.objects.clear();
        self.memory.cursor = None;
        self.memory.fuel = 64 * self.skeleton.instrs.len() + 10_000;
        let mut accesses = std::mem::take(&mut self.memory.accesses);
        accesses.rows_mut().iter_mut().for_each(Vec::clear);
        while accesses.len() < self.skeleton.blocks.len() {
            accesses.push(Vec::new());
        }
        for &block in &self.flow.order {
            let data = &self.skeleton.blocks[block];
            let opaque_exit = data.terminator.filter(|_| data.exit == Exit::Opaque);
            accesses[block].extend(self.skeleton.pinned(block).chain(opaque_exit).filter(
                |&instr| {
                    let effects = self.skeleton.instrs[instr].effects;
                    effects.intersects(Effects::WRITE | Effects::FREE)
                        || matches!(
                            self.shape(instr).role,
                            Role::Load(_) | Role::Allocate { .. } | Role::Lifetime { .. }
                        )
                },
            ));
        }
        self.memory.accesses = accesses;
    }

    /// Applies the memory rules to an op that the sweep has reached. Returns whether it is gone.
    pub(super) fn visit_access(
        &mut self,
        instr: InstrId,
        block: Blk,
        shape: &Shape,
        operands: &[Id],
    ) -> bool {
        let place = match &shape.role {
            Role::Allocate { .. } => {
                self.memory.objects.push(instr);
                return false;
            }
            Role::Load(access) | Role::Store { access, .. } => {
                self.place(&access.offset, access.size, operands)
            }
            Role::Lifetime { address } | Role::Free { address } => {
                self.whole_object(operands[*address])
            }
            _ => return false,
        };
        self.memory.places.insert(instr, place.clone());
        let is_gone = match shape.role {
            Role::Load(_) => self.forward_to_load(instr, block, &place),
            Role::Store { value, .. } => self.stores_what_is_there(instr, block, &place, value),
            _ => false,
        };
        if is_gone {
            self.skeleton.instrs[instr].state = State::Removed;
        }
        is_gone
    }

    /// The private object that an access touches.
    pub(super) fn private_target(&self, instr: InstrId) -> Option<InstrId> {
        match self.memory.has_objects().then(|| self.memory.places.get(&instr))??.object {
            object @ Object::Allocated(allocation) if self.memory.is_private(object) => {
                Some(allocation)
            }
            _ => None,
        }
    }
}
