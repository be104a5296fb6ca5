//! Compares pieces of the skeleton by class: two have the same signature if they do the same once
//! their own leaves are paired in order.

use std::hash::{BuildHasher, Hash, Hasher};

use smallvec::SmallVec;

use crate::dialect::Permissions;
use crate::egraph::RegionGraph;
use crate::egraph::memory::forget_timeline;
use crate::egraph::queries::own_leaf;
use crate::egraph::skeleton::{Blk, ConstructId, Exit, InstrId, Source, State, Val};
use crate::egraph::terms::{Cause, Id, Sort, Substitution};
use crate::ir::{Attr, Entity, OpName, Type};

/// The most blocks that one piece may have.
const MAX_BLOCKS: usize = 64;

/// Hashes that only tell which signatures are worth comparing.
pub(super) const HASHER: ahash::RandomState = ahash::RandomState::with_seeds(1, 2, 3, 4);

/// One word of a signature.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Token {
    Argument(Type),
    Op(u32),
    Terminator(OpName, Attr, Attr),
    Annotations(Attr),
    /// An edge to the piece's nth block.
    Within(usize),
    Outside(Blk),
    /// An edge to the block after the piece's construct.
    After,
    Class(Id),
    Count(usize),
}

/// Blocks that are entered through the first.
pub(super) struct Piece {
    pub blocks: SmallVec<[Blk; 2]>,
    pub after: Option<Blk>,
}

impl Piece {
    pub fn block(block: Blk) -> Self {
        Self { blocks: smallvec::smallvec![block], after: None }
    }
}

/// The region of a construct that starts at `entry`, unless it is large.
pub(super) fn region_piece(
    graph: &RegionGraph,
    construct: ConstructId,
    entry: Blk,
) -> Option<Piece> {
    let after = graph.skeleton.constructs[construct].after;
    let mut piece = Piece { after: Some(after), ..Piece::block(entry) };
    let mut at = 0;
    while let Some(&block) = piece.blocks.get(at) {
        for edge in &graph.skeleton.blocks[block].edges {
            if edge.to != after && !piece.blocks.contains(&edge.to) {
                piece.blocks.push(edge.to);
            }
            (piece.blocks.len() <= MAX_BLOCKS).then_some(())?;
        }
        at += 1;
    }
    Some(piece)
}

/// The words of a piece's signature but its classes; `None` if it may not be merged.
pub(super) fn outline(
    graph: &RegionGraph,
    piece: &Piece,
    mut emit: impl FnMut(Token),
) -> Option<()> {
    let skeleton = &graph.skeleton;
    for &block in &piece.blocks {
        let data = &skeleton.blocks[block];
        if data.is_sealed || data.is_rigid || matches!(data.exit, Exit::Opaque | Exit::None) {
            return None;
        }
        data.args.iter().for_each(|&arg| emit(Token::Argument(skeleton.vals[arg].ty)));
        for instr in skeleton.pinned(block) {
            let data = &skeleton.instrs[instr];
            graph.shape(instr).may(Permissions::MERGE).then_some(())?;
            emit(Token::Op(data.op.index() as u32));
            emit(Token::Count(data.flags.bits().into()));
        }
        emit(Token::Annotations(data.annotations));
        if !matches!(data.exit, Exit::Jump | Exit::Fall) {
            let op = graph.terms.op(skeleton.instrs[data.terminator?].op);
            emit(Token::Terminator(op.name, op.properties, op.attributes));
            emit(Token::Count(skeleton.exit_operands(block).len()));
        }
        for edge in &data.edges {
            emit(match piece.blocks.iter().position(|&own| own == edge.to) {
                Some(at) => Token::Within(at),
                None if Some(edge.to) == piece.after => Token::After,
                None => Token::Outside(edge.to),
            });
        }
    }
    Some(())
}

/// A hash of a piece's outline, and of the construct that it is in.
pub(super) fn outline_hash(graph: &RegionGraph, piece: &Piece) -> Option<u64> {
    let mut hasher = HASHER.build_hasher();
    graph.skeleton.enclosing(piece.blocks[0]).hash(&mut hasher);
    outline(graph, piece, |token| token.hash(&mut hasher))?;
    Some(hasher.finish())
}

/// The arguments of a piece and the results of its pinned ops, in order.
pub(super) fn own_values(graph: &RegionGraph, piece: &Piece) -> Vec<Val> {
    let skeleton = &graph.skeleton;
    let of_block = |&block: &Blk| {
        let results = skeleton.pinned(block).flat_map(|instr| skeleton.instrs[instr].results());
        skeleton.blocks[block].args.iter().copied().chain(results)
    };
    piece.blocks.iter().flat_map(of_block).collect()
}

/// The leaf that stands for the nth value of a sort in any piece.
pub(super) fn placeholder_for(graph: &mut RegionGraph, number: usize, sort: Sort) -> Id {
    let terms = &mut graph.terms;
    *graph
        .placeholders
        .entry((number, sort))
        .or_insert_with(|| terms.add_leaf(sort, u32::MAX, u32::MAX))
}

/// The whole signature of a piece.
pub(super) fn signature_of(graph: &mut RegionGraph, piece: &Piece) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    outline(graph, piece, |token| tokens.push(token))?;
    let mut pairing = Substitution::new(4 * graph.terms.node_count());
    for (number, val) in own_values(graph, piece).into_iter().enumerate() {
        if let Some(leaf) = own_leaf(graph, val) {
            let placeholder = placeholder_for(graph, number, graph.terms.sort_of(leaf));
            pairing.bind(&graph.terms, leaf, placeholder);
        }
    }
    for val in piece_uses(graph, piece) {
        let class = graph.known_class(val)?;
        tokens.push(Token::Class(pairing.apply(&mut graph.terms, class)?));
    }
    Some(tokens)
}

/// Whether two signatures are equal, given all that the graph knows by now.
pub(super) fn are_equal(graph: &RegionGraph, a: &[Token], b: &[Token]) -> bool {
    let current = |token: &Token| match *token {
        Token::Class(class) => Token::Class(graph.terms.resolve(class)),
        other => other,
    };
    a.iter().map(current).eq(b.iter().map(current))
}

pub(super) fn piece_uses(graph: &RegionGraph, piece: &Piece) -> Vec<Val> {
    piece.blocks.iter().flat_map(|&block| graph.skeleton.uses(block)).collect()
}

/// Sets the values that a piece uses, in the order of [`piece_uses`].
pub(super) fn set_piece_uses(
    graph: &mut RegionGraph,
    piece: &Piece,
    vals: impl IntoIterator<Item = Val>,
) {
    let mut vals = vals.into_iter();
    let mut set = |slot: &mut Val| *slot = vals.next().unwrap_or(*slot);
    for &block in &piece.blocks {
        let instrs: Vec<InstrId> =
            graph.skeleton.pinned(block).chain(graph.skeleton.blocks[block].terminator).collect();
        for instr in instrs {
            graph.skeleton.instrs[instr].operands.iter_mut().for_each(&mut set);
        }
        graph.skeleton.blocks[block]
            .edges
            .iter_mut()
            .flat_map(|edge| &mut edge.args)
            .for_each(&mut set);
    }
}

/// Gives a piece's own values new leaves, since what was known of them held only for the paths
/// that led there before.
pub(super) fn renew_leaves(graph: &mut RegionGraph, piece: &Piece, rule: Cause) {
    forget_timeline(graph);
    for val in own_values(graph, piece) {
        let (Some(old), Some(block)) = (own_leaf(graph, val), graph.skeleton.defining_block(val))
        else {
            continue;
        };
        graph.skeleton.vals[val].class = None;
        let new = graph.define_leaf_at(val, block, graph.terms.rank(old));
        graph.terms.replace(old, new, rule);
    }
}

/// Makes `kept` do the work of `gone` too, which has the same signature.
///
/// Its pure ops are then fixed to their classes: built again, they would take up their flags,
/// which held only on its own paths.
pub(super) fn unite_pieces(graph: &mut RegionGraph, kept: &Piece, gone: &Piece, rule: Cause) {
    let pairs = piece_uses(graph, kept).into_iter().zip(piece_uses(graph, gone));
    let united: Vec<Val> = pairs.map(|(a, b)| graph.either(a, b)).collect();
    set_piece_uses(graph, kept, united);
    for &block in &kept.blocks {
        for &instr in &graph.skeleton.blocks[block].instrs {
            let state = &mut graph.skeleton.instrs[instr].state;
            *state = if *state == State::Floating { State::Replaced } else { *state };
        }
    }
    renew_leaves(graph, kept, rule);
    for (by, val) in own_values(graph, kept).into_iter().zip(own_values(graph, gone)) {
        if let (Some(old), Some(new)) = (own_leaf(graph, val), own_leaf(graph, by)) {
            graph.terms.replace(old, new, rule);
            graph.skeleton.vals[val].source = Source::Same(by);
        }
    }
    for &block in &gone.blocks {
        graph.skeleton.blocks[block].is_removed = true;
        for instr in graph.skeleton.pinned(block).collect::<Vec<_>>() {
            graph.skeleton.instrs[instr].state = State::Removed;
        }
    }
}
