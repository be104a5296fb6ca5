//! Imports terminators as exits and edges.

use smallvec::SmallVec;

use super::Importer;
use crate::dialect::{self, Role, Selector};
use crate::egraph::skeleton::{Blk, ConstructId, Edge, Exit, State};
use crate::egraph::terms::OpaqueId;
use crate::ir::OpId;

impl Importer<'_, '_> {
    pub(super) fn add_exit(
        &mut self,
        id: OpId,
        interned: OpaqueId,
        block: Blk,
        within: Option<ConstructId>,
    ) {
        let (cx, op) = (self.graph.cx(), &self.body[id]);
        let shape = self.graph.shape_of(interned).clone();
        let mut targets: SmallVec<[Blk; 2]> =
            op.successors.iter().map(|&to| self.maps.blocks[to]).collect();
        let is_plain = !op.has_regions() && op.results().len() == 0;
        let mut exit = match (&shape.role, within, targets.len()) {
            _ if !is_plain => Exit::Opaque,
            (Role::Branch(branch), _, count) => match (&branch.selector, count) {
                (Selector::Always, 1) => Exit::Jump,
                (Selector::Condition, 2) | (Selector::Unknown, 1..) => Exit::Branch,
                (Selector::Cases { cases, .. }, _) if cases.len() + 1 == count => Exit::Branch,
                _ => Exit::Opaque,
            },
            (Role::Yield, Some(construct), 0) => {
                targets = self.yield_targets(construct, block);
                Exit::Yield(construct)
            }
            (Role::Return, _, 0) => Exit::Return,
            (Role::Unreachable, _, 0) => Exit::Unreachable,
            _ => Exit::Opaque,
        };
        let blocks = &self.graph.skeleton.blocks;
        let ports = |to: Blk| blocks[to].args.len() - blocks[to].fixed;
        let is_shared = matches!(exit, Exit::Yield(_));
        let passed =
            targets.iter().take(if is_shared { 1 } else { usize::MAX }).map(|&to| ports(to)).sum();
        let least_own = usize::from(exit == Exit::Branch);
        let own = op
            .operands
            .len()
            .checked_sub(passed)
            .filter(|&own| own >= least_own && (own == 0 || exit != Exit::Jump));
        if own.is_none() {
            self.refuse_if(is_shared, "a region yields fewer values than its op takes");
            exit = Exit::Opaque;
        }
        let own = own.filter(|_| exit != Exit::Opaque).unwrap_or(op.operands.len());

        let instr = self.add_instr(id, interned, block, own, true);
        self.graph.skeleton.instrs[instr].state = State::Pinned;
        if op.has_regions() {
            self.add_captures(instr, id);
        }
        let mut rest = &op.operands[own..];
        for to in targets {
            let target = &mut self.graph.skeleton.blocks[to];
            target.is_sealed |= exit == Exit::Opaque;
            let count = rest.len().min(target.args.len() - target.fixed);
            let edge = Edge::new(to, rest[..count].iter().map(|&value| self.val(value)));
            self.graph.skeleton.blocks[block].edges.push(edge);
            rest = &rest[if is_shared { 0 } else { count }..];
        }
        let data = &mut self.graph.skeleton.blocks[block];
        (data.exit, data.terminator) = (exit, Some(instr));
        if let Role::Branch(branch) = &shape.role {
            if !self.graph.branch_ops.contains(&op.name) {
                self.graph.branch_ops.push(op.name);
            }
            data.annotations = dialect::annotations(cx, op.properties);
            if exit == Exit::Jump {
                self.imported.jump = Some(op.name);
            } else if self.imported.jump.is_none() {
                self.imported.jump = Some(cx.intern_name(branch.jump));
            }
        }
    }
}
