//! Compares pieces of the skeleton by class: two have the same signature if they do the same once
//! their own leaves are paired in order.

use std::hash::{BuildHasher, Hash, Hasher};

use smallvec::SmallVec;

use crate::dialect::Permissions;
use crate::egraph::RegionGraph;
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

impl RegionGraph<'_> {
    /// The region of a construct that starts at `entry`, unless it is large.
    pub(super) fn region_piece(&self, construct: ConstructId, entry: Blk) -> Option<Piece> {
        let after = self.skeleton.constructs[construct].after;
        let mut piece = Piece { after: Some(after), ..Piece::block(entry) };
        let mut at = 0;
        while let Some(&block) = piece.blocks.get(at) {
            for edge in &self.skeleton.blocks[block].edges {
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
    pub(super) fn outline(&self, piece: &Piece, mut emit: impl FnMut(Token)) -> Option<()> {
        let skeleton = &self.skeleton;
        for &block in &piece.blocks {
            let data = &skeleton.blocks[block];
            if data.is_sealed || data.is_rigid || matches!(data.exit, Exit::Opaque | Exit::None) {
                return None;
            }
            data.args.iter().for_each(|&arg| emit(Token::Argument(skeleton.vals[arg].ty)));
            for instr in skeleton.pinned(block) {
                let data = &skeleton.instrs[instr];
                self.shape(instr).may(Permissions::MERGE).then_some(())?;
                emit(Token::Op(data.op.index() as u32));
                emit(Token::Count(data.flags.bits().into()));
            }
            emit(Token::Annotations(data.annotations));
            if !matches!(data.exit, Exit::Jump | Exit::Fall) {
                let op = self.terms.op(skeleton.instrs[data.terminator?].op);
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
    pub(super) fn outline_hash(&self, piece: &Piece) -> Option<u64> {
        let mut hasher = HASHER.build_hasher();
        self.skeleton.enclosing(piece.blocks[0]).hash(&mut hasher);
        self.outline(piece, |token| token.hash(&mut hasher))?;
        Some(hasher.finish())
    }

    /// The arguments of a piece and the results of its pinned ops, in order.
    pub(super) fn own_values(&self, piece: &Piece) -> Vec<Val> {
        let skeleton = &self.skeleton;
        let of_block = |&block: &Blk| {
            let results = skeleton.pinned(block).flat_map(|instr| skeleton.instrs[instr].results());
            skeleton.blocks[block].args.iter().copied().chain(results)
        };
        piece.blocks.iter().flat_map(of_block).collect()
    }

    /// The leaf that `val` still is.
    pub(super) fn own_leaf(&self, val: Val) -> Option<Id> {
        self.known_class(val).filter(|&class| self.leaf_value(class) == Some(val))
    }

    /// The leaf that stands for the nth value of a sort in any piece.
    pub(super) fn placeholder(&mut self, number: usize, sort: Sort) -> Id {
        let terms = &mut self.terms;
        *self
            .placeholders
            .entry((number, sort))
            .or_insert_with(|| terms.add_leaf(sort, u32::MAX, u32::MAX))
    }

    /// The whole signature of a piece.
    pub(super) fn signature(&mut self, piece: &Piece) -> Option<Vec<Token>> {
        let mut tokens = Vec::new();
        self.outline(piece, |token| tokens.push(token))?;
        let mut pairing = Substitution::new(4 * self.terms.node_count());
        for (number, val) in self.own_values(piece).into_iter().enumerate() {
            if let Some(leaf) = self.own_leaf(val) {
                let placeholder = self.placeholder(number, self.terms.sort_of(leaf));
                pairing.bind(&self.terms, leaf, placeholder);
            }
        }
        for val in self.piece_uses(piece) {
            let class = self.known_class(val)?;
            tokens.push(Token::Class(pairing.apply(&mut self.terms, class)?));
        }
        Some(tokens)
    }

    /// Whether two signatures are equal, given all that the graph knows by now.
    pub(super) fn are_equal(&self, a: &[Token], b: &[Token]) -> bool {
        let current = |token: &Token| match *token {
            Token::Class(class) => Token::Class(self.terms.resolve(class)),
            other => other,
        };
        a.iter().map(current).eq(b.iter().map(current))
    }

    pub(super) fn piece_uses(&self, piece: &Piece) -> Vec<Val> {
        piece.blocks.iter().flat_map(|&block| self.skeleton.uses(block)).collect()
    }

    /// Sets the values that a piece uses, in the order of [`RegionGraph::piece_uses`].
    pub(super) fn set_piece_uses(&mut self, piece: &Piece, vals: impl IntoIterator<Item = Val>) {
        let mut vals = vals.into_iter();
        let mut set = |slot: &mut Val| *slot = vals.next().unwrap_or(*slot);
        for &block in &piece.blocks {
            let instrs: Vec<InstrId> =
                self.skeleton.pinned(block).chain(self.skeleton.blocks[block].terminator).collect();
            for instr in instrs {
                self.skeleton.instrs[instr].operands.iter_mut().for_each(&mut set);
            }
            self.skeleton.blocks[block]
                .edges
                .iter_mut()
                .flat_map(|edge| &mut edge.args)
                .for_each(&mut set);
        }
    }

    /// Gives a piece's own values new leaves, since what was known of them held only for the paths
    /// that led there before.
    pub(super) fn renew_leaves(&mut self, piece: &Piece, rule: Cause) {
        self.forget_timeline();
        for val in self.own_values(piece) {
            let (Some(old), Some(block)) = (self.own_leaf(val), self.skeleton.defining_block(val))
            else {
                continue;
            };
            self.skeleton.vals[val].class = None;
            let new = self.define_leaf_at(val, block, self.terms.rank(old));
            self.terms.replace(old, new, rule);
        }
    }

    /// Makes `kept` do the work of `gone` too, which has the same signature.
    ///
    /// Its pure ops are then fixed to their classes: built again, they would take up their flags,
    /// which held only on its own paths.
    pub(super) fn unite_pieces(&mut self, kept: &Piece, gone: &Piece, rule: Cause) {
        let pairs = self.piece_uses(kept).into_iter().zip(self.piece_uses(gone));
        let united: Vec<Val> = pairs.map(|(a, b)| self.either(a, b)).collect();
        self.set_piece_uses(kept, united);
        for &block in &kept.blocks {
            for &instr in &self.skeleton.blocks[block].instrs {
                let state = &mut self.skeleton.instrs[instr].state;
                *state = if *state == State::Floating { State::Replaced } else { *state };
            }
        }
        self.renew_leaves(kept, rule);
        for (by, val) in self.own_values(kept).into_iter().zip(self.own_values(gone)) {
            if let (Some(old), Some(new)) = (self.own_leaf(val), self.own_leaf(by)) {
                self.terms.replace(old, new, rule);
                self.skeleton.vals[val].source = Source::Same(by);
            }
        }
        for &block in &gone.blocks {
            self.skeleton.blocks[block].is_removed = true;
            for instr in self.skeleton.pinned(block).collect::<Vec<_>>() {
                self.skeleton.instrs[instr].state = State::Removed;
            }
        }
    }
}
