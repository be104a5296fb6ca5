//! Order, predecessors, dominance and loops of the skeleton, as of one moment.
//!
//! Dominance also counts an edge from the head of a construct to each block that is part of it, so
//! that a value dominates just the places where MLIR's scoping lets it be used.

use super::{Blk, Exit, Skeleton};
use crate::ir::{Dominators, Entity, Table};

/// An edge, by the block that it leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EdgeRef {
    pub from: Blk,
    pub index: u32,
}

#[derive(Clone, Copy, Default)]
struct Row {
    position: u32,
    first_predecessor: u32,
    predecessors: u32,
    /// The header of the innermost loop that the block is in.
    header: Option<Blk>,
    /// For a header: that of the loop around its own.
    outer: Option<Blk>,
    depth: u8,
}

/// What follows from the edges. Dominance stays true as edges die.
#[derive(Default)]
pub struct Flow {
    /// The reachable blocks in reverse postorder.
    pub order: Vec<Blk>,
    /// Some edge leads back in that order.
    pub has_cycles: bool,
    dominators: Dominators,
    rows: Table<Blk, Row>,
    predecessors: Vec<EdgeRef>,
}

impl Flow {
    /// Analyses the skeleton, and marks the blocks that cannot be reached as removed.
    pub fn new(skeleton: &mut Skeleton) -> Self {
        let Skeleton { blocks, constructs, .. } = &*skeleton;
        let dominators = Dominators::new(blocks.len(), Skeleton::ENTRY.index(), |block| {
            let block = &blocks[Blk::new(block)];
            let construct =
                if let Exit::Enter(c) = block.exit { Some(&constructs[c]) } else { None };
            let parts = construct.into_iter().flat_map(|c| c.entries.iter().chain([&c.after]));
            // Successors go last first, so that the order keeps to that of the input.
            block.edges.iter().rev().map(|edge| &edge.to).chain(parts).map(|block| block.index())
        });
        let order = dominators.reverse_postorder().map(Blk::new).collect();
        let rows = Table::filled(blocks.len(), Row::default());
        let mut flow = Self { order, dominators, rows, ..Self::default() };
        for block in skeleton.blocks.keys() {
            skeleton.blocks[block].is_removed = !flow.dominators.is_reachable(block.index());
        }
        flow.list_predecessors(skeleton);
        if flow.has_cycles {
            flow.find_loops(skeleton);
        }
        flow
    }

    fn list_predecessors(&mut self, skeleton: &Skeleton) {
        for (position, &block) in self.order.iter().enumerate() {
            self.rows[block].position = position as u32;
            for edge in &skeleton.blocks[block].edges {
                self.rows[edge.to].predecessors += 1;
            }
        }
        let mut total = 0;
        for row in self.rows.rows_mut() {
            row.first_predecessor = total;
            total += std::mem::take(&mut row.predecessors);
        }
        self.predecessors = vec![EdgeRef { from: Skeleton::ENTRY, index: 0 }; total as usize];
        for (position, &from) in self.order.iter().enumerate() {
            for (index, edge) in skeleton.blocks[from].edges.iter().enumerate() {
                let row = &mut self.rows[edge.to];
                let at = row.first_predecessor + row.predecessors;
                self.predecessors[at as usize] = EdgeRef { from, index: index as u32 };
                row.predecessors += 1;
                self.has_cycles |= row.position <= position as u32;
            }
        }
    }

    fn find_loops(&mut self, skeleton: &Skeleton) {
        // The outermost loop found so far around each header, with its paths kept short.
        let mut top: Table<Blk, Option<Blk>> = Table::filled(self.rows.len(), None);
        let mut stack = Vec::new();
        for at in (0..self.order.len()).rev() {
            let header = self.order[at];
            let edges = self.predecessors(header).iter();
            stack.extend(edges.filter(|&&e| self.closes_loop(skeleton, e)).map(|edge| edge.from));
            if !stack.is_empty() {
                self.rows[header].header = Some(header);
            }
            while let Some(block) = stack.pop() {
                let Some(inner) = self.rows[block].header else {
                    self.rows[block].header = Some(header);
                    stack.extend(self.predecessors(block).iter().map(|edge| edge.from));
                    continue;
                };
                let mut outermost = inner;
                while let Some(next) = top[outermost].filter(|_| outermost != header) {
                    top[outermost] = Some(header);
                    outermost = next;
                }
                if outermost != header {
                    (top[outermost], self.rows[outermost].outer) = (Some(header), Some(header));
                    stack.extend(self.predecessors(outermost).iter().map(|edge| edge.from));
                }
            }
        }
        for &block in &self.order {
            let row = self.rows[block];
            let around = if row.header == Some(block) { row.outer } else { row.header };
            let depth = around.map_or(0, |header| self.rows[header].depth);
            self.rows[block].depth = depth.saturating_add(u8::from(row.header == Some(block)));
        }
    }

    /// Whether an edge leads back to a block that every path to it has passed.
    pub fn closes_loop(&self, skeleton: &Skeleton, at: EdgeRef) -> bool {
        let to = skeleton.edge(at).to;
        self.retreats(at.from, to)
            && (self.dominates(to, at.from)
                || matches!(skeleton.blocks[at.from].exit, Exit::Yield(_)))
    }

    /// Whether a sweep reaches `to` no later than `from`.
    #[inline]
    pub fn retreats(&self, from: Blk, to: Blk) -> bool {
        self.position(to) <= self.position(from)
    }

    /// A block's place in the order.
    #[inline]
    pub fn position(&self, block: Blk) -> u32 {
        self.rows[block].position
    }

    /// The edges into a block, in the order of the blocks that they leave.
    #[inline]
    pub fn predecessors(&self, block: Blk) -> &[EdgeRef] {
        let row = &self.rows[block];
        &self.predecessors[row.first_predecessor as usize..][..row.predecessors as usize]
    }

    /// Whether every path to `below` passes `above`.
    #[inline]
    pub fn dominates(&self, above: Blk, below: Blk) -> bool {
        self.dominators.dominates(above.index(), below.index())
    }

    /// Whether a block dominates any other.
    pub fn dominates_others(&self, block: Blk) -> bool {
        self.dominators.size(block.index()) > 1
    }

    /// The nearest other block that dominates `block`.
    pub fn dominator(&self, block: Blk) -> Option<Blk> {
        self.dominators.parent(block.index()).map(Blk::new)
    }

    /// The nearest block that dominates both.
    #[inline]
    pub fn common_dominator(&self, a: Blk, b: Blk) -> Blk {
        Blk::new(self.dominators.common(a.index(), b.index()))
    }

    /// The header of the innermost loop that a block is in.
    #[inline]
    pub fn loop_header(&self, block: Blk) -> Option<Blk> {
        self.rows[block].header
    }

    /// How many loops a block is in.
    #[inline]
    pub fn loop_depth(&self, block: Blk) -> u8 {
        self.rows.get(block).map_or(0, |row| row.depth)
    }
}
