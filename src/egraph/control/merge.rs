//! Merges blocks, arms and loops that are equal by class.
//!
//! Blocks are hashed after their successors, so that merging those makes them equal in the same
//! pass. Two blocks with the same successors dominate nothing unless one dominates the other, so no
//! value of theirs is used elsewhere.

use std::collections::hash_map::Entry;

use ahash::AHashMap;

use super::signature::{HASHER, Piece, Token};
use crate::dialect::{Construct, Role};
use crate::egraph::RegionGraph;
use crate::egraph::skeleton::{Blk, ConstructId, Edge, Exit};
use crate::egraph::terms::Cause;
use crate::ir::Table;

const BLOCKS: Cause = Cause::Engine("merge-equal-blocks");
const ARMS: Cause = Cause::Engine("merge-equal-arms");
const LOOPS: Cause = Cause::Engine("merge-equal-loops");

/// Finds an earlier item with the same signature, which it computes only if cheap hashes collide.
struct Twins<T> {
    /// The first item of each hash, until its signature is entered.
    waiting: AHashMap<u64, Option<T>>,
    entered: AHashMap<(u64, Vec<Token>), T>,
}

impl<T: Copy> Twins<T> {
    fn new() -> Self {
        Self { waiting: AHashMap::default(), entered: AHashMap::default() }
    }

    fn find(
        &mut self,
        graph: &mut RegionGraph,
        (hash, item): (u64, T),
        signature: fn(&mut RegionGraph, T) -> Option<Vec<Token>>,
    ) -> Option<T> {
        let first = match self.waiting.entry(hash) {
            Entry::Vacant(entry) => {
                entry.insert(Some(item));
                return None;
            }
            Entry::Occupied(mut entry) => entry.insert(None),
        };
        let earlier = first.and_then(|first| Some((signature(graph, first)?, first)));
        let own = signature(graph, item)?;
        if let Some((tokens, first)) = earlier {
            // Making the second signature may have joined classes of the first.
            let tokens = if graph.are_equal(&tokens, &own) { own.clone() } else { tokens };
            self.entered.insert((hash, tokens), first);
        }
        match self.entered.entry((hash, own)) {
            Entry::Occupied(entry) => Some(*entry.get()),
            Entry::Vacant(entry) => {
                entry.insert(item);
                None
            }
        }
    }
}

impl RegionGraph<'_> {
    pub(in crate::egraph) fn merge_equal_blocks(&mut self) {
        self.merge_equal_constructs();
        self.update_flow();
        let mut survivor = Table::filled(self.skeleton.blocks.len(), None);
        let mut twins = Twins::new();
        for position in (1..self.flow.order.len()).rev() {
            let block = self.flow.order[position];
            self.redirect_edges(block, &survivor);
            let piece = Piece::block(block);
            let is_candidate = self.skeleton.blocks[block].is_target && !self.only_forwards(block);
            let Some(hash) = is_candidate.then(|| self.outline_hash(&piece)).flatten() else {
                continue;
            };
            let signature = |graph: &mut RegionGraph, block| graph.signature(&Piece::block(block));
            let Some(twin) = twins.find(self, (hash, block), signature) else { continue };
            if self.can_merge(twin, block) {
                self.unite_pieces(&Piece::block(twin), &piece, BLOCKS);
                self.note_edges(BLOCKS, block, None);
                survivor[block] = Some(twin);
            }
        }
        self.redirect_all_edges(&survivor);
    }

    /// Whether a block does nothing but jump, so that it is better skipped than merged.
    fn only_forwards(&self, block: Blk) -> bool {
        let data = &self.skeleton.blocks[block];
        data.exit == Exit::Jump && data.work == 0 && !self.has_effects(block)
    }

    /// Whether two blocks with the same successors may become one.
    pub(super) fn can_merge(&self, a: Blk, b: Blk) -> bool {
        self.skeleton.enclosing(a) == self.skeleton.enclosing(b)
            && !self.flow.dominates(a, b)
            && !self.flow.dominates(b, a)
    }

    fn redirect_edges(&mut self, block: Blk, to: &Table<Blk, Option<Blk>>) {
        for edge in &mut self.skeleton.blocks[block].edges {
            edge.to = to[edge.to].unwrap_or(edge.to);
        }
    }

    /// Redirects the edges of the blocks that `flow` knows, if a merge has made it stale.
    pub(super) fn redirect_all_edges(&mut self, to: &Table<Blk, Option<Blk>>) {
        for position in 0..if self.flow_is_stale { self.flow.order.len() } else { 0 } {
            self.redirect_edges(self.flow.order[position], to);
        }
    }

    fn merge_equal_constructs(&mut self) {
        let mut loops = Twins::new();
        for position in
            0..if self.skeleton.constructs.is_empty() { 0 } else { self.flow.order.len() }
        {
            let data = &self.skeleton.blocks[self.flow.order[position]];
            let (Exit::Enter(construct), false) = (data.exit, data.is_removed) else { continue };
            match self.shape(self.skeleton.constructs[construct].enter).role {
                Role::Construct(Construct::Choice { .. }) => self.merge_equal_arms(construct),
                Role::Construct(Construct::Counted { .. }) => {
                    self.merge_equal_loop(construct, &mut loops)
                }
                _ => None,
            };
        }
    }

    fn merge_equal_arms(&mut self, construct: ConstructId) -> Option<()> {
        let entries = self.skeleton.constructs[construct].entries.clone();
        let pieces: Vec<Piece> = entries
            .iter()
            .map(|&entry| self.region_piece(construct, entry))
            .collect::<Option<_>>()?;
        let (first, others) = pieces.split_first()?;
        let hash = self.outline_hash(first)?;
        others.iter().all(|other| self.outline_hash(other) == Some(hash)).then_some(())?;
        let signature = self.signature(first)?;
        for other in others {
            let own = self.signature(other)?;
            self.are_equal(&signature, &own).then_some(())?;
        }
        for other in others {
            self.unite_pieces(first, other, ARMS);
        }
        let head = self.skeleton.head(construct);
        self.skeleton.dissolve(construct);
        self.note_edges(ARMS, head, None);
        self.skeleton.set_only_edge(head, Edge::new(entries[0], []));
        Some(())
    }

    /// The body of a loop whose results depend on its operands alone.
    fn pure_body(&self, construct: ConstructId) -> Option<Piece> {
        let piece = self.region_piece(construct, self.skeleton.constructs[construct].entries[0])?;
        let is_pure =
            |&block: &Blk| self.skeleton.pinned(block).all(|instr| self.shape(instr).is_term);
        piece.blocks.iter().all(is_pure).then_some(piece)
    }

    fn loop_operands(&self, construct: ConstructId) -> Option<Vec<Token>> {
        let op = self.terms.op(self.skeleton.instrs[self.skeleton.constructs[construct].enter].op);
        let head = self.skeleton.head(construct);
        let initial = &self.skeleton.blocks[head].edges[0].args;
        let classes = self.skeleton.exit_operands(head).iter().chain(initial);
        let classes = classes.map(|&val| self.known_class(val).map(Token::Class));
        classes.chain([Some(Token::Terminator(op.name, op.properties, op.attributes))]).collect()
    }

    fn merge_equal_loop(
        &mut self,
        construct: ConstructId,
        loops: &mut Twins<ConstructId>,
    ) -> Option<()> {
        let hash = HASHER.hash_one(self.loop_operands(construct)?);
        let signature = |graph: &mut RegionGraph, construct| {
            let body = graph.pure_body(construct)?;
            let mut tokens = graph.signature(&body)?;
            tokens.extend(graph.loop_operands(construct)?);
            Some(tokens)
        };
        let twin = loops.find(self, (hash, construct), signature)?;
        let [first, second] = [twin, construct].map(|c| self.skeleton.constructs[c].after);
        let [first_head, head] = [twin, construct].map(|c| self.skeleton.head(c));
        (self.flow.dominates(first, head) && !self.skeleton.blocks[first].is_removed)
            .then_some(())?;
        let (kept, gone) = (self.pure_body(twin)?, self.pure_body(construct)?);
        self.unite_pieces(&kept, &gone, LOOPS);
        for at in 0..self.skeleton.exit_operands(head).len() {
            let [a, b] = [first_head, head].map(|block| self.skeleton.exit_operands(block)[at]);
            let enter = self.skeleton.constructs[twin].enter;
            self.skeleton.instrs[enter].operands[at] = self.either(a, b);
        }
        for port in 0..self.skeleton.blocks[head].edges[0].args.len() {
            let [a, b] =
                [first_head, head].map(|block| self.skeleton.blocks[block].edges[0].args[port]);
            let both = self.either(a, b);
            self.skeleton.blocks[first_head]
                .edges
                .iter_mut()
                .for_each(|edge| edge.args[port] = both);
        }
        let [equals, results] =
            [first, second].map(|block| self.skeleton.blocks[block].args.clone());
        let fixed = self.skeleton.blocks[second].fixed;
        for (&result, &by) in results.iter().zip(&equals).take(fixed) {
            self.replace_value(result, by, LOOPS);
        }
        self.note_edges(LOOPS, head, None);
        self.skeleton.bypass(construct, equals[fixed..].iter().copied());
        Some(())
    }
}
