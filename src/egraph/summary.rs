//! What the callers of a function may assume, read off its saturated graph.

use super::memory::private_target;
use super::queries::always_ends;
use super::skeleton::Exit;
use super::{Callee, RegionGraph};
use crate::dialect::Role;
use crate::dialect::scalar::Constant;
use crate::ir::Effects;

impl RegionGraph<'_> {
    /// What a call of the region, as the body of a function, does.
    pub fn summary(&self) -> Callee {
        let mut pinned = self.flow.order.iter().flat_map(|&block| self.skeleton.pinned(block));
        let is_convergent = pinned.any(|instr| self.shape(instr).is_convergent);
        let mut effects = Effects::empty();
        let mut results: Option<Vec<Option<Constant>>> = None;
        for &block in &self.flow.order {
            for instr in self.skeleton.pinned(block) {
                let (shape, own) = (self.shape(instr), self.skeleton.instrs[instr].effects);
                let is_local = private_target(self, instr).is_some()
                    || matches!(shape.role, Role::Allocate { on_stack: true, .. });
                effects |= match () {
                    _ if is_local => Effects::empty(),
                    _ if !own.is_empty() || shape.is_term => own,
                    // It may give another value each time, or be convergent.
                    _ => Effects::OTHER,
                };
            }
            let data = &self.skeleton.blocks[block];
            let may_loop = match data.exit {
                Exit::Enter(construct) => !always_ends(self, construct),
                Exit::Yield(_) => false,
                _ => data.edges.iter().any(|edge| self.flow.retreats(block, edge.to)),
            };
            effects.set(Effects::OTHER, may_loop || effects.contains(Effects::OTHER));
            match data.exit {
                Exit::Opaque | Exit::None => return Callee { is_convergent, ..Callee::default() },
                Exit::Return => {
                    let returned = self.skeleton.exit_operands(block).iter();
                    let returned = returned
                        .map(|&val| self.terms.bits(self.known_class(val)?).map(Constant::Bits));
                    results = Some(match results {
                        Some(so_far) => so_far
                            .into_iter()
                            .zip(returned)
                            .map(|(a, b)| a.filter(|a| Some(a) == b.as_ref()))
                            .collect(),
                        None => returned.collect(),
                    });
                }
                _ => {}
            }
        }
        Callee { effects, results: results.unwrap_or_default(), is_convergent, ..Callee::default() }
    }
}
