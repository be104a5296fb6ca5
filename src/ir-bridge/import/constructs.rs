//! Imports the ops whose regions become part of the flat graph.

use smallvec::SmallVec;

use super::Importer;
use crate::dialect::{Construct, Role, Selector};
use crate::egraph::skeleton::{self, Blk, ConstructId, Edge, Exit, State, Val};
use crate::egraph::terms::OpaqueId;
use crate::ir::{Op, OpId};

/// Constructs nested deeper than this are copied as they are.
const MAX_DEPTH: usize = 128;

impl Importer<'_, '_> {
    /// The blocks that a yield from `block` leads to; the one after the construct is last.
    pub(super) fn yield_targets(&self, construct: ConstructId, block: Blk) -> SmallVec<[Blk; 2]> {
        let skeleton = &self.graph.skeleton;
        let data = &skeleton.constructs[construct];
        match self.graph.shape(data.enter).role {
            Role::Construct(Construct::Counted { .. }) => [data.entries[0], data.after].into(),
            Role::Construct(Construct::While) if self.segment_start(block) == data.entries[0] => {
                [data.entries[1], data.after].into()
            }
            Role::Construct(Construct::While) => smallvec::smallvec![data.entries[0]],
            _ => smallvec::smallvec![data.after],
        }
    }

    /// The first of the blocks that one block of the input has been cut into.
    fn segment_start(&self, mut block: Blk) -> Blk {
        let skeleton = &self.graph.skeleton;
        while let Some(construct) =
            skeleton.blocks[block].part_of.filter(|&c| skeleton.constructs[c].after == block)
        {
            block = skeleton.head(construct);
        }
        block
    }

    /// How many of an op's last operands enter its first region, if it has the regions and the
    /// terminators that a construct of this kind needs.
    fn carried_in(&mut self, op: &Op, kind: &Construct) -> Option<usize> {
        let (body, regions) = (self.body, op.inline_regions());
        let results = op.results().len();
        // Each region's count of arguments and of yielded values, if it is one block that yields.
        let mut counts = regions.iter().map(|&region| {
            let &[block] = &body[region].blocks[..] else { return None };
            let last = &body[*body[block].ops.last()?];
            let interned = self.intern(last);
            let yields = self.graph.shape_of(interned).role == Role::Yield && !last.has_regions();
            yields.then_some((body[block].arguments.len(), last.operands.len()))
        });
        let fits = match kind {
            Construct::Choice { selector, .. } => {
                let wanted = match selector {
                    Selector::Cases { cases, .. } => cases.len() + 1,
                    Selector::Condition => 2,
                    Selector::Always | Selector::Unknown => return None,
                };
                let is_omitted =
                    |at: usize| at > 0 && results == 0 && body[regions[at]].blocks.is_empty();
                regions.len() == wanted
                    && op.operands.len() == 1
                    && counts
                        .enumerate()
                        .all(|(at, counts)| counts == Some((0, results)) || is_omitted(at))
            }
            &Construct::Counted { carried, .. } => {
                let (arguments, yielded) = counts.next()??;
                let fits = arguments > carried && yielded >= carried && results >= carried;
                return (fits && regions.len() == 1 && op.operands.len() >= carried + 3)
                    .then_some(carried);
            }
            Construct::While => {
                let carried = op.operands.len();
                let fits = counts.eq([Some((carried, results + 1)), Some((results, carried))]);
                return fits.then_some(carried);
            }
            Construct::Once { .. } => match regions {
                [region] => {
                    op.operands.is_empty()
                        && body[*region]
                            .blocks
                            .first()
                            .is_some_and(|&b| body[b].arguments.is_empty())
                }
                _ => false,
            },
        };
        fits.then_some(0)
    }

    /// Adds an op as a construct, if it is one, and returns the block that follows it.
    pub(super) fn add_construct(&mut self, id: OpId, interned: OpaqueId, head: Blk) -> Option<Blk> {
        let (body, op) = (self.body, &self.body[id]);
        let shape = self.graph.shape_of(interned).clone();
        let Role::Construct(kind) = &shape.role else { return None };
        let carried = self.carried_in(op, kind)?;
        if self.depth >= MAX_DEPTH {
            let is_rigid = matches!(kind, Construct::Once { rigid: true, .. });
            self.refuse_if(is_rigid, "its structured control flow is nested too deep");
            return None;
        }
        let own = op.operands.len() - carried;
        let enter = self.add_instr(id, interned, head, own, false);
        let initial: SmallVec<[Val; 4]> =
            op.operands[own..].iter().map(|&value| self.val(value)).collect();
        let skeleton = &mut self.graph.skeleton;
        skeleton.instrs[enter].state = State::Pinned;
        let (within, is_rigid) = (skeleton.blocks[head].within, skeleton.blocks[head].is_rigid);
        let after = skeleton.add_block(within);
        let (entries, first_val) = (SmallVec::new(), skeleton.vals.next_key());
        let construct = skeleton.constructs.push(skeleton::Construct {
            enter,
            entries,
            after,
            within,
            rank: 0,
            is_dissolved: false,
        });
        for value in op.results() {
            let val = self.graph.skeleton.add_argument(after, body.type_of(value));
            self.define(value, val);
        }
        let entries: SmallVec<[Blk; 2]> = (op.inline_regions().iter())
            .map(|&region| {
                self.declare_blocks(region, Some(construct))
                    .unwrap_or_else(|| self.graph.skeleton.add_block(Some(construct)))
            })
            .collect();

        let blocks = &mut self.graph.skeleton.blocks;
        let mut targets = entries.clone();
        match *kind {
            Construct::Choice { .. } => {}
            Construct::Counted { .. } => {
                for block in [entries[0], after] {
                    blocks[block].fixed = blocks[block].args.len() - carried;
                }
                (blocks[entries[0]].twin, blocks[after].twin) = (Some(after), Some(entries[0]));
                targets.push(after);
            }
            Construct::While => {
                (blocks[entries[1]].twin, blocks[after].twin) = (Some(after), Some(entries[1]));
                targets.truncate(1);
            }
            Construct::Once { rigid, empty_entry } => {
                let own = &body[op.inline_regions()[0]].blocks;
                for (at, &block) in own.iter().enumerate().filter(|_| rigid) {
                    let data = &mut blocks[self.maps.blocks[block]];
                    // A loop also has its header and the block that continues it.
                    data.is_landmark = at.min(own.len() - 1 - at) <= usize::from(empty_entry);
                    (data.is_rigid, data.is_closed) =
                        (true, at + 1 == own.len() || at == 0 && empty_entry);
                }
            }
        }
        blocks[after].is_rigid = is_rigid;
        entries.iter().chain([&after]).for_each(|&block| blocks[block].part_of = Some(construct));
        let data = &mut blocks[head];
        data.edges = targets.into_iter().map(|to| Edge::new(to, initial.iter().copied())).collect();
        (data.exit, data.terminator) = (Exit::Enter(construct), Some(enter));
        self.graph.skeleton.constructs[construct].entries = entries.clone();

        self.depth += 1;
        let is_loop = matches!(kind, Construct::Counted { .. } | Construct::While);
        let outer_loop = self.loop_start;
        self.loop_start = is_loop.then_some(first_val).or(outer_loop);
        for (&region, &entry) in op.inline_regions().iter().zip(&entries) {
            self.fill_blocks(region, Some(construct));
            // An omitted region yields nothing, with the op that ends the first.
            if body[region].blocks.is_empty() {
                let last = *body[body[op.inline_regions()[0]].blocks[0]].ops.last()?;
                let interned = self.intern(&body[last]);
                self.add_exit(last, interned, entry, Some(construct));
            }
        }
        (self.depth, self.loop_start) = (self.depth - 1, outer_loop);
        Some(after)
    }
}
