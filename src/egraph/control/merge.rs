//! Merges blocks, arms and loops that are equal by class.
//!
//! Blocks are hashed after their successors, so that merging those makes them equal in the same
//! pass. Two blocks with the same successors dominate nothing unless one dominates the other, so no
//! value of theirs is used elsewhere.

use std::collections::hash_map::Entry;

use ahash::AHashMap;

use super::signature::{
    HASHER, Piece, Token, are_equal, outline_hash, region_piece, signature_of, unite_pieces,
};
use crate::dialect::{Construct, Role};
use crate::egraph::RegionGraph;
use crate::egraph::passes::Invalidated;
use crate::egraph::queries::has_effects;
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
            let tokens = if are_equal(graph, &tokens, &own) { own.clone() } else { tokens };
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

pub(in crate::egraph) fn merge_equal_blocks(graph: &mut RegionGraph) -> Invalidated {
    let mut invalidated = Invalidated::empty();
    let mut survivor = Table::filled(graph.skeleton.blocks.len(), None);
    let mut twins = Twins::new();
    for position in (1..graph.flow.order.len()).rev() {
        let block = graph.flow.order[position];
        redirect_edges(graph, block, &survivor);
        let piece = Piece::block(block);
        let is_candidate = graph.skeleton.blocks[block].is_target && !only_forwards(graph, block);
        let Some(hash) = is_candidate.then(|| outline_hash(graph, &piece)).flatten() else {
            continue;
        };
        let signature = |graph: &mut RegionGraph, block| signature_of(graph, &Piece::block(block));
        let Some(twin) = twins.find(graph, (hash, block), signature) else { continue };
        if can_merge(graph, twin, block) {
            unite_pieces(graph, &Piece::block(twin), &piece, BLOCKS);
            invalidated |= graph.note_edges(BLOCKS, block, None);
            survivor[block] = Some(twin);
        }
    }
    if !invalidated.is_empty() {
        redirect_all_edges(graph, &survivor);
    }
    invalidated
}

/// Whether a block does nothing but jump, so that it is better skipped than merged.
fn only_forwards(graph: &RegionGraph, block: Blk) -> bool {
    let data = &graph.skeleton.blocks[block];
    data.exit == Exit::Jump && data.work == 0 && !has_effects(graph, block)
}

/// Whether two blocks with the same successors may become one.
pub(super) fn can_merge(graph: &RegionGraph, a: Blk, b: Blk) -> bool {
    graph.skeleton.enclosing(a) == graph.skeleton.enclosing(b)
        && !graph.flow.dominates(a, b)
        && !graph.flow.dominates(b, a)
}

fn redirect_edges(graph: &mut RegionGraph, block: Blk, to: &Table<Blk, Option<Blk>>) {
    for edge in &mut graph.skeleton.blocks[block].edges {
        edge.to = to[edge.to].unwrap_or(edge.to);
    }
}

/// Redirects the edges of the blocks that `flow` knows.
pub(super) fn redirect_all_edges(graph: &mut RegionGraph, to: &Table<Blk, Option<Blk>>) {
    for position in 0..graph.flow.order.len() {
        redirect_edges(graph, graph.flow.order[position], to);
    }
}

pub(in crate::egraph) fn merge_equal_constructs(graph: &mut RegionGraph) -> Invalidated {
    let mut invalidated = Invalidated::empty();
    let mut loops = Twins::new();
    for position in 0..if graph.skeleton.constructs.is_empty() { 0 } else { graph.flow.order.len() }
    {
        let data = &graph.skeleton.blocks[graph.flow.order[position]];
        let (Exit::Enter(construct), false) = (data.exit, data.is_removed) else { continue };
        let merged = match graph.shape(graph.skeleton.constructs[construct].enter).role {
            Role::Construct(Construct::Choice { .. }) => merge_equal_arms(graph, construct),
            Role::Construct(Construct::Counted { .. }) => {
                merge_equal_loop(graph, construct, &mut loops)
            }
            _ => None,
        };
        invalidated |= merged.unwrap_or_default();
    }
    invalidated
}

fn merge_equal_arms(graph: &mut RegionGraph, construct: ConstructId) -> Option<Invalidated> {
    let entries = graph.skeleton.constructs[construct].entries.clone();
    let pieces: Vec<Piece> = entries
        .iter()
        .map(|&entry| region_piece(graph, construct, entry))
        .collect::<Option<_>>()?;
    let (first, others) = pieces.split_first()?;
    let hash = outline_hash(graph, first)?;
    others.iter().all(|other| outline_hash(graph, other) == Some(hash)).then_some(())?;
    let signature = signature_of(graph, first)?;
    for other in others {
        let own = signature_of(graph, other)?;
        are_equal(graph, &signature, &own).then_some(())?;
    }
    for other in others {
        unite_pieces(graph, first, other, ARMS);
    }
    let head = graph.skeleton.head(construct);
    graph.skeleton.dissolve(construct);
    let invalidated = graph.note_edges(ARMS, head, None);
    graph.skeleton.set_only_edge(head, Edge::new(entries[0], []));
    Some(invalidated)
}

/// The body of a loop whose results depend on its operands alone.
fn pure_body(graph: &RegionGraph, construct: ConstructId) -> Option<Piece> {
    let piece = region_piece(graph, construct, graph.skeleton.constructs[construct].entries[0])?;
    let is_pure =
        |&block: &Blk| graph.skeleton.pinned(block).all(|instr| graph.shape(instr).is_term);
    piece.blocks.iter().all(is_pure).then_some(piece)
}

fn loop_operands(graph: &RegionGraph, construct: ConstructId) -> Option<Vec<Token>> {
    let op = graph.terms.op(graph.skeleton.instrs[graph.skeleton.constructs[construct].enter].op);
    let head = graph.skeleton.head(construct);
    let initial = &graph.skeleton.blocks[head].edges[0].args;
    let classes = graph.skeleton.exit_operands(head).iter().chain(initial);
    let classes = classes.map(|&val| graph.known_class(val).map(Token::Class));
    classes.chain([Some(Token::Terminator(op.name, op.properties, op.attributes))]).collect()
}

fn merge_equal_loop(
    graph: &mut RegionGraph,
    construct: ConstructId,
    loops: &mut Twins<ConstructId>,
) -> Option<Invalidated> {
    let hash = HASHER.hash_one(loop_operands(graph, construct)?);
    let signature = |graph: &mut RegionGraph, construct| {
        let body = pure_body(graph, construct)?;
        let mut tokens = signature_of(graph, &body)?;
        tokens.extend(loop_operands(graph, construct)?);
        Some(tokens)
    };
    let twin = loops.find(graph, (hash, construct), signature)?;
    let [first, second] = [twin, construct].map(|c| graph.skeleton.constructs[c].after);
    let [first_head, head] = [twin, construct].map(|c| graph.skeleton.head(c));
    (graph.flow.dominates(first, head) && !graph.skeleton.blocks[first].is_removed).then_some(())?;
    let (kept, gone) = (pure_body(graph, twin)?, pure_body(graph, construct)?);
    unite_pieces(graph, &kept, &gone, LOOPS);
    for at in 0..graph.skeleton.exit_operands(head).len() {
        let [a, b] = [first_head, head].map(|block| graph.skeleton.exit_operands(block)[at]);
        let enter = graph.skeleton.constructs[twin].enter;
        graph.skeleton.instrs[enter].operands[at] = graph.either(a, b);
    }
    for port in 0..graph.skeleton.blocks[head].edges[0].args.len() {
        let [a, b] =
            [first_head, head].map(|block| graph.skeleton.blocks[block].edges[0].args[port]);
        let both = graph.either(a, b);
        graph.skeleton.blocks[first_head].edges.iter_mut().for_each(|edge| edge.args[port] = both);
    }
    let [equals, results] = [first, second].map(|block| graph.skeleton.blocks[block].args.clone());
    let fixed = graph.skeleton.blocks[second].fixed;
    for (&result, &by) in results.iter().zip(&equals).take(fixed) {
        graph.replace_value(result, by, LOOPS);
    }
    let invalidated = graph.note_edges(LOOPS, head, None);
    graph.skeleton.bypass(construct, equals[fixed..].iter().copied());
    Some(invalidated)
}
