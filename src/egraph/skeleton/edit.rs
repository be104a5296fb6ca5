//! The changes that rules make to the skeleton.

use smallvec::SmallVec;

use super::{
    Blk, Block, ConstructId, Edge, EdgeRef, Exit, Instr, InstrId, Skeleton, Source, Val, ValData,
};
use crate::egraph::terms::Id;
use crate::ir::{Attr, Type};

impl Skeleton {
    /// Adds an empty block with no exit.
    pub fn add_block(&mut self, within: Option<ConstructId>) -> Blk {
        let order = self.blocks.len() as u32;
        self.blocks.push(Block {
            args: SmallVec::new(),
            fixed: 0,
            instrs: Vec::new(),
            exit: Exit::None,
            terminator: None,
            annotations: Attr::EMPTY,
            edges: SmallVec::new(),
            within,
            twin: None,
            part_of: None,
            is_target: false,
            is_sealed: false,
            is_rigid: false,
            is_landmark: false,
            is_closed: false,
            is_removed: false,
            order,
            rank: 0,
            work: 0,
        })
    }

    /// Adds a value.
    #[inline]
    pub fn add_val(&mut self, ty: Type, class: Option<Id>, source: Source) -> Val {
        self.vals.push(ValData { ty, class, source, fresh: 0 })
    }

    /// Appends an argument to a block, whose edges the caller extends.
    pub fn add_argument(&mut self, block: Blk, ty: Type) -> Val {
        let val = self.add_val(ty, None, Source::Argument(block));
        self.blocks[block].args.push(val);
        val
    }

    /// Adds an op with new results of these types. The caller lists it in its block.
    #[inline]
    pub fn add_instr(
        &mut self,
        mut instr: Instr,
        results: impl IntoIterator<Item = Type>,
    ) -> InstrId {
        let (id, first) = (self.instrs.next_key(), self.vals.len() as u32);
        for ty in results {
            self.add_val(ty, None, Source::Result(id));
        }
        instr.results = first..self.vals.len() as u32;
        self.instrs.push(instr)
    }

    /// The edges that carry the same values as `at`: itself, and its neighbour to the twin.
    fn twin_edges(&mut self, at: EdgeRef) -> impl Iterator<Item = &mut Edge> {
        let twin = self.blocks[self.edge(at).to].twin;
        let index = at.index as usize;
        let edges = &mut self.blocks[at.from].edges;
        let range = if twin.is_some() { 0..edges.len() } else { index..index + 1 };
        edges[range].iter_mut()
    }

    /// Sets the value that an edge passes to the argument `port` after the fixed ones.
    pub fn set_edge_arg(&mut self, at: EdgeRef, port: usize, val: Val) {
        self.twin_edges(at).for_each(|edge| edge.args[port] = val);
    }

    /// Appends a value to an edge.
    pub fn push_edge_arg(&mut self, at: EdgeRef, val: Val) {
        self.twin_edges(at).for_each(|edge| edge.args.push(val));
    }

    /// Makes a block leave along `edge` alone, by a jump, or by falling out of a construct.
    pub fn set_only_edge(&mut self, block: Blk, edge: Edge) {
        let block = &mut self.blocks[block];
        let is_branch = matches!(block.exit, Exit::Jump | Exit::Branch);
        block.exit = if is_branch { Exit::Jump } else { Exit::Fall };
        block.edges = smallvec::smallvec![edge];
        if let Some(terminator) = block.terminator {
            self.instrs[terminator].operands.clear();
        }
    }

    /// Makes the blocks of a construct part of the enclosing region. The caller sees to it that
    /// they are left as one chain.
    pub fn dissolve(&mut self, construct: ConstructId) {
        let construct = &mut self.constructs[construct];
        construct.is_dissolved = true;
        for &block in construct.entries.iter().chain([&construct.after]) {
            let block = &mut self.blocks[block];
            (block.twin, block.part_of) = (None, None);
        }
    }

    /// Replaces a construct by nothing. `results` are for the arguments that edges feed.
    pub fn bypass(&mut self, construct: ConstructId, results: impl IntoIterator<Item = Val>) {
        self.dissolve(construct);
        let after = self.constructs[construct].after;
        let block = &mut self.blocks[after];
        for val in block.args.drain(..std::mem::take(&mut block.fixed)) {
            self.vals[val].source = Source::Term;
        }
        self.set_only_edge(self.head(construct), Edge::new(after, results));
    }

    /// Moves the ops of `from` to the end of `to`.
    pub fn move_instrs(&mut self, from: Blk, to: Blk) {
        let moved = std::mem::take(&mut self.blocks[from].instrs);
        for &instr in &moved {
            self.instrs[instr].block = to;
        }
        let work = std::mem::take(&mut self.blocks[from].work);
        let to = &mut self.blocks[to];
        to.instrs.extend(moved);
        to.work = to.work.saturating_add(work);
    }

    /// Appends `next`, whose arguments have been replaced, to its only predecessor `block`.
    pub fn append_block(&mut self, block: Blk, next: Blk) {
        self.move_instrs(next, block);
        let gone = &mut self.blocks[next];
        gone.is_removed = true;
        let (exit, terminator, annotations) = (gone.exit, gone.terminator, gone.annotations);
        let edges = std::mem::take(&mut gone.edges);
        let landmark = std::mem::take(&mut gone.is_landmark).then_some(gone.order);
        if let Some(terminator) = terminator {
            self.instrs[terminator].block = block;
        }
        let block = &mut self.blocks[block];
        (block.exit, block.terminator, block.annotations) = (exit, terminator, annotations);
        block.edges = edges;
        if let Some(order) = landmark {
            (block.is_landmark, block.order) = (true, order);
        }
    }

    /// Drops the edges that a sweep found dead. A block that had any has one left, or is dead.
    pub fn drop_dead_edges(&mut self) {
        for block in self.blocks.keys() {
            let data = &self.blocks[block];
            let left_a_construct = matches!(
                data.exit,
                Exit::Enter(construct) | Exit::Yield(construct) if self.constructs[construct].is_dissolved
            );
            if !data.is_removed
                && (left_a_construct || data.edges.iter().any(|edge| edge.is_dead))
                && let Some(edge) = data.edges.iter().find(|edge| !edge.is_dead)
            {
                self.set_only_edge(block, edge.clone());
            }
        }
    }
}
