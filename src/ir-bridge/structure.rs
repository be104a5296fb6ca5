//! What a construct with a rigid structure needs written besides its live code.

use super::emit::Emitter;
use crate::dialect::scalar::{self, Family, Flags, Lane, Operator};
use crate::egraph::skeleton::{Blk, Exit};
use crate::ir::{Location, Op, Value};

impl Emitter<'_, '_, '_, '_> {
    /// Writes each landmark that nothing reaches as its terminator alone. `None` if that would need
    /// a value that there is not.
    pub(super) fn write_unreached_landmarks(&mut self) -> Option<()> {
        let skeleton = &self.graph.skeleton;
        for (block, data) in
            skeleton.blocks.iter().filter(|(_, data)| data.is_landmark && data.is_removed)
        {
            let construct = data.within?;
            if skeleton.constructs[construct].is_dissolved
                || skeleton.blocks[skeleton.head(construct)].is_removed
            {
                continue;
            }
            let instr = &skeleton.instrs[data.terminator?];
            let mut op = self.blank_op(instr.op, instr.location, Flags::all());
            let to = data.edges.first()?.to;
            match data.exit {
                // It passes the header's arguments back to it.
                Exit::Jump => {
                    let header =
                        self.blocks[to].starts.filter(|_| !skeleton.blocks[to].is_removed)?;
                    op.successors.push(header);
                    op.operands.extend_from_slice(&self.transfer.new[header].arguments);
                }
                Exit::Yield(_) if skeleton.blocks[to].args.is_empty() => {}
                _ => return None,
            }
            self.blocks[block].starts = Some(self.transfer.new.add_block());
            self.blocks[block].last = Some(self.transfer.new.add_op(op, []));
        }
        Some(())
    }

    /// `value`, or a copy of it if it is a result of a construct. MLIR's SPIR-V serializer has no
    /// id yet for such a result when it writes the phi of a loop's header.
    pub(super) fn shield(
        &mut self,
        block: Blk,
        mut value: Value,
        location: Location,
    ) -> Option<Value> {
        let (cx, new) = (self.graph.cx(), &mut self.transfer.new);
        if !new.defining_op(value).is_some_and(Op::has_regions) {
            return Some(value);
        }
        let ty = new.type_of(value);
        let copies: &[Operator] = match Lane::of(cx, ty) {
            Lane::Float(_) => &[Operator::FNeg, Operator::FNeg],
            _ => &[Operator::Or],
        };
        let family = Family::of_op(cx.name(new.defining_op(value)?.name))?;
        for &operator in copies {
            let spelled = scalar::spell(
                cx,
                family,
                operator,
                Flags::empty(),
                ty,
                ty,
                &[None; 2][..operator.arity()],
            )?;
            let mut op = Op::new(spelled.name, location);
            (op.properties, op.operands) =
                (spelled.properties, spelled.operands.iter().map(|_| value).collect());
            let id = new.add_op(op, [ty]);
            self.blocks[block].ops.push(id);
            value = new[id].result(0);
        }
        Some(value)
    }
}
