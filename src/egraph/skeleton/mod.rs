//! The part of a region tree that has an order: blocks, the ops that stay in them, and edges.
//!
//! It is one flat control-flow graph. An op whose regions run in a known way, a *construct*, ends
//! its block with edges into them, and its results are the arguments of the block that follows it.
//! So every rule about edges and arguments serves `scf.for` and `cf.br` alike.

mod edit;
mod flow;

use smallvec::SmallVec;

pub use self::flow::{EdgeRef, Flow};
use super::terms::{Id, OpaqueId};
use crate::dialect::scalar::Flags;
use crate::ir::{Attr, Effects, Location, OpId, Table, Type, Value, entity};

const MAX_CHAIN: usize = 256;

entity! {
    /// A value of the input, or one that a rule has made.
    pub struct Val
}
entity! {
    /// An op of the skeleton.
    pub struct InstrId
}
entity! {
    /// A block of the flat graph.
    pub struct Blk
}
entity! {
    /// An op whose regions are part of the flat graph.
    pub struct ConstructId
}

/// Where a value comes from. Flags are kept by following this to the ops that had them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Argument(Blk),
    Result(InstrId),
    /// It stands for this other value.
    Same(Val),
    /// It stands for both of these, which differ at most in their flags.
    Either(Val, Val),
    /// It is its class, and no op of the input vouches for a flag on it.
    Term,
}

/// A value and the class that stands for it.
#[derive(Clone, Copy, Debug)]
pub struct ValData {
    pub ty: Type,
    /// `None` until a sweep reaches the definition.
    pub class: Option<Id>,
    pub source: Source,
    /// The last sweep that brought the class up to date.
    pub fresh: u32,
}

/// How an op takes part in the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// It is a node, built from its operands in each sweep; it only remembers flags and a place.
    Floating,
    /// A rule has replaced its node, so it no longer needs its operands.
    Replaced,
    /// It is emitted where it stands, and its results are leaves.
    Pinned,
    Removed,
}

/// An op.
#[derive(Clone, Debug)]
pub struct Instr {
    /// The input op that it is, or stands for.
    pub origin: OpId,
    pub location: Location,
    pub op: OpaqueId,
    /// The op's operands, then the values that its regions capture.
    pub operands: SmallVec<[Val; 4]>,
    pub block: Blk,
    pub state: State,
    pub flags: Flags,
    /// Those of its regions included.
    pub effects: Effects,

    /// A rule has erased it, and only uses of its results keep it.
    pub is_expendable: bool,
    /// The id that its node last got.
    pub node: Option<Id>,
    /// The classes of its first operands at that time.
    pub seen: [Id; 3],
    pub(crate) results: std::ops::Range<u32>,
}

impl Instr {
    /// The op's results.
    #[inline]
    pub fn results(&self) -> impl ExactSizeIterator<Item = Val> + Clone + use<> {
        self.results.clone().map(Val)
    }
}

/// How control leaves a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exit {
    /// Along its one edge.
    Jump,
    /// Along the edge that its terminator selects.
    Branch,
    /// Along its one edge, into the rest of the same block of the output.
    Fall,
    /// Into a construct.
    Enter(ConstructId),
    /// Out of a region of a construct.
    Yield(ConstructId),
    Return,
    Unreachable,
    /// By a terminator of which nothing is known. Its edges carry nothing that can be edited.
    Opaque,
    /// The block has no terminator.
    None,
}

/// A way from one block to another.
#[derive(Clone, Debug)]
pub struct Edge {
    pub to: Blk,
    /// One for each of the target's arguments that is not fixed.
    pub args: SmallVec<[Val; 4]>,
    /// The current sweep found that it is never taken.
    pub is_dead: bool,
}

impl Edge {
    /// A live edge.
    pub fn new(to: Blk, args: impl IntoIterator<Item = Val>) -> Self {
        Self { to, args: args.into_iter().collect(), is_dead: false }
    }
}

/// A block of the input, or the part of one between two constructs.
#[derive(Clone, Debug)]
pub struct Block {
    pub args: SmallVec<[Val; 4]>,
    /// How many of the first arguments no edge feeds: parameters, loop counters.
    pub fixed: usize,
    pub instrs: Vec<InstrId>,
    pub exit: Exit,
    /// Holds the operands of the exit that are not arguments of an edge.
    pub terminator: Option<InstrId>,
    /// Properties of the loop that the terminator closes.
    pub annotations: Attr,
    pub edges: SmallVec<[Edge; 2]>,
    /// The construct in whose region it is.
    pub within: Option<ConstructId>,
    /// A block whose edges carry the very same values, so that both gain and lose arguments.
    pub twin: Option<Blk>,
    /// The construct whose entry makes this block part of the output, even if no edge leads here.
    pub part_of: Option<ConstructId>,
    /// Branches may lead here: it is neither the entry of a region nor follows a construct.
    pub is_target: bool,
    /// An edge that cannot be edited leads here.
    pub is_sealed: bool,
    /// It is in a construct whose branches must keep their structure.
    pub is_rigid: bool,
    /// It has a part in that structure by its position, so it stays even if nothing reaches it.
    pub is_landmark: bool,
    /// It may hold nothing but its terminator.
    pub is_closed: bool,
    pub is_removed: bool,
    /// Its place among the blocks of the output.
    pub order: u32,
    /// The rank of its arguments in the current sweep.
    pub rank: u32,
    /// The cost of the pure ops that it is the first to need.
    pub work: u32,
}

/// An op whose regions are part of the flat graph.
#[derive(Clone, Debug)]
pub struct Construct {
    pub enter: InstrId,
    /// The entry of each region.
    pub entries: SmallVec<[Blk; 2]>,
    /// The block whose arguments are the results.
    pub after: Blk,
    pub within: Option<ConstructId>,
    /// The rank of the last leaf that is defined before it, in the current sweep.
    pub rank: u32,
    /// What is left of its regions now belongs to the enclosing one.
    pub is_dissolved: bool,
}

/// The blocks, ops and values of one region tree.
#[derive(Clone, Debug, Default)]
pub struct Skeleton {
    pub blocks: Table<Blk, Block>,
    pub instrs: Table<InstrId, Instr>,
    pub vals: Table<Val, ValData>,
    pub constructs: Table<ConstructId, Construct>,
    /// The values of the input that are no results of ops in the skeleton, sorted; under a trace.
    pub input_values: Vec<(Val, Value)>,
    /// In a graph region: the parameters that stand for values which are used before their definition,
    /// sorted. Each has a *tie*, a pinned op that is never emitted, whose operand is that value.
    pub feedback: Vec<(Val, InstrId)>,
    /// Some op has an integer flag, so that equal classes may not be equal values.
    pub has_flags: bool,
    /// Some access has tags for alias analysis.
    pub has_alias_tags: bool,
}

impl Skeleton {
    /// The first block.
    pub const ENTRY: Blk = Blk(0);

    /// The construct that `block` is in now.
    pub fn enclosing(&self, block: Blk) -> Option<ConstructId> {
        let mut within = self.blocks[block].within;
        while let Some(gone) = within.filter(|&c| self.constructs[c].is_dissolved) {
            within = self.constructs[gone].within;
        }
        within
    }

    /// The tie of a parameter that stands for a later value.
    pub fn tie(&self, leaf: Val) -> Option<InstrId> {
        self.feedback
            .binary_search_by_key(&leaf, |entry| entry.0)
            .ok()
            .map(|at| self.feedback[at].1)
    }

    /// The block that a construct is entered from.
    pub fn head(&self, construct: ConstructId) -> Blk {
        self.instrs[self.constructs[construct].enter].block
    }

    /// The operands of a block's exit that are not arguments of an edge.
    #[inline]
    pub fn exit_operands(&self, block: Blk) -> &[Val] {
        self.blocks[block].terminator.map_or(&[], |instr| &self.instrs[instr].operands)
    }

    /// The ops that stay in a block, without its terminator.
    pub fn pinned(&self, block: Blk) -> impl DoubleEndedIterator<Item = InstrId> {
        let instrs = self.blocks[block].instrs.iter().copied();
        instrs.filter(|&instr| self.instrs[instr].state == State::Pinned)
    }

    /// Every value that the ops and the exit of a block use, in order.
    pub fn uses(&self, block: Blk) -> impl Iterator<Item = Val> {
        let instrs = self.pinned(block).chain(self.blocks[block].terminator);
        let operands = instrs.flat_map(|instr| &self.instrs[instr].operands);
        operands.chain(self.blocks[block].edges.iter().flat_map(|edge| &edge.args)).copied()
    }

    /// The block that defines a value, if it is a leaf that is still defined.
    #[inline]
    pub fn defining_block(&self, val: Val) -> Option<Blk> {
        match self.vals.get(val)?.source {
            Source::Argument(block) => Some(block),
            Source::Result(instr) => {
                let instr = &self.instrs[instr];
                (instr.state == State::Pinned).then_some(instr.block)
            }
            _ => None,
        }
    }

    /// The blocks that follow one another from `block` on without a choice, up to a limit. It passes
    /// over constructs, and follows jumps only where they are rigid.
    pub fn chain(&self, block: Blk) -> Vec<Blk> {
        let next = |&block: &Blk| {
            let data = &self.blocks[block];
            match data.exit {
                Exit::Enter(inner) => Some(self.constructs[inner].after),
                Exit::Jump if !data.is_rigid => None,
                Exit::Fall | Exit::Jump => {
                    data.edges.iter().find(|edge| !edge.is_dead).map(|edge| edge.to)
                }
                _ => None,
            }
        };
        std::iter::successors(Some(block), next).take(MAX_CHAIN).collect()
    }

    /// The edge that `at` names.
    #[inline]
    pub fn edge(&self, at: EdgeRef) -> &Edge {
        &self.blocks[at.from].edges[at.index as usize]
    }
}
