//! Writes the values of a graph region that are used before their definition.

use ahash::AHashMap;

use super::emit::Emitter;
use crate::ir::{Entity, Location, OpId, Value};

impl Emitter<'_, '_, '_, '_> {
    /// Gives each leaf at which a cycle was cut a stand-in, which is in no region.
    pub(super) fn open_cycles(&mut self) {
        let skeleton = &self.graph.skeleton;
        for &(leaf, tie) in &skeleton.feedback {
            let new = &mut self.transfer.new;
            let nowhere = new.add_block();
            let stand_in = new.add_argument(nowhere, skeleton.vals[leaf].ty, Location::default());
            self.define_argument(leaf, stand_in);
            self.feedback.insert(tie, (stand_in, None));
        }
    }

    /// Replaces the stand-ins in the ops from the one at `first_op` on. `None` if a value has come to
    /// be defined as itself alone, which no op can say.
    pub(super) fn close_cycles(&mut self, first_op: usize) -> Option<()> {
        let values: AHashMap<Value, Option<Value>> = self.feedback.values().copied().collect();
        let new = &mut self.transfer.new;
        for op in (first_op..new.op_count()).filter(|_| !values.is_empty()).map(OpId::new) {
            for operand in &mut new[op].operands {
                let mut steps = values.len();
                while let Some(&value) = values.get(operand) {
                    (*operand, steps) = (value?, steps.checked_sub(1)?);
                }
            }
        }
        Some(())
    }
}
