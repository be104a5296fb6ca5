//! The terms of one region tree: an e-graph with one-way steps, rewritten as it is built.
//!
//! All forms of a class agree on every input, poison included, and have the same leaves, so any of
//! them serves wherever one does. A class that *refines* another is reached by a one-way edge. If it
//! is plainly cheaper and no user's rule names the other, it *subsumes* it, and a forward leads to it.
//! Its leaves are among the other's.

mod changes;
mod congruence;
mod edges;
mod insert;
mod node;
mod opaque;
mod proof;
mod relate;
mod rewriter;
mod rows;
mod sorts;
mod store;
mod substitution;
mod trace;

use ahash::AHashMap;

pub use self::changes::{Changes, Snapshot};
pub use self::node::{Kind, Node, OpaqueId, Sort};
pub use self::opaque::{Bodies, OpForm, OpaqueOp};
pub use self::proof::{Link, Tree};
pub use self::rewriter::{Exploration, InputOp, InputOps, NoRules, Rewriter, Verdict};
use self::rows::{NONE, Rows};
pub use self::store::Id;
use self::store::Store;
pub use self::substitution::Substitution;
pub use self::trace::{Cause, Step, StepKind, Visit};
use crate::cost::CostModel;
use crate::dialect::Target;
use crate::dialect::scalar::{Bits, Constant};
use crate::egraph::analysis::Facts;
use crate::egraph::{Effort, normal};
use crate::ir::Context;

/// What a graph of terms works with.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub cx: &'a Context,
    pub rewriter: &'a dyn Rewriter,
    pub cost: &'a dyn CostModel,
    pub effort: Effort,
    /// Whether constants fold and the normal forms apply.
    pub built_in: bool,
    /// The width of `index`, if the module's data layout fixes it.
    pub index_bits: Option<u32>,
    /// Whether to record every step.
    pub trace: bool,
}

/// An e-graph of pure terms.
pub struct Terms<'a> {
    pub setting: Setting<'a>,
    /// The machine, and the environment of the function.
    pub(crate) target: &'a Target,
    /// What the normal forms remember between nodes.
    pub(crate) normal: normal::Memory,
    /// Asked now and then. Once it says yes, no rule fires any more.
    pub(crate) stop: &'a dyn Fn() -> bool,
    store: Store,
    rows: Rows,
    /// Whether any of the rules is a user's.
    has_user_rules: bool,
    /// No rule subsumes any class.
    watches_all: bool,
    preferences: edges::Preferences,
    sorts: sorts::Sorts,
    opaque: opaque::OpaqueOps,
    wide: Vec<Bits>,
    wide_index: AHashMap<Bits, u32>,
    costs: AHashMap<(u32, Sort), Option<u32>>,
    /// Rules stop firing at this many nodes.
    node_limit: usize,
    /// How many rewrites are under way, one within the other.
    depth: u32,
    /// Nodes that were added too deep in other rewrites to be matched then.
    postponed: Vec<Id>,
    sweep: u32,
    /// Some class that is in use was forwarded, so those above it may be out of date.
    has_stale: bool,
    /// Some class was.
    has_forwards: bool,
    /// The oldest class that a union has absorbed, of those that nodes still name as a child.
    first_absorbed: Option<Id>,

    unions: usize,
    dropped: usize,
    is_interrupted: bool,
    trace: trace::Trace,
    contradiction: Option<(Id, Id)>,
}

impl<'a> Terms<'a> {
    /// An empty graph in which rules fire until it has `node_limit` nodes.
    pub fn new(setting: Setting<'a>, node_limit: usize) -> Self {
        Self {
            setting,
            target: Target::any(),
            normal: normal::Memory::default(),
            stop: &|| false,
            store: Store::default(),
            rows: Rows::default(),
            has_user_rules: setting.rewriter.has_user_rules(),
            watches_all: false,
            preferences: edges::Preferences::default(),
            sorts: sorts::Sorts::default(),
            opaque: opaque::OpaqueOps::default(),
            wide: Vec::new(),
            wide_index: AHashMap::default(),
            costs: AHashMap::default(),
            node_limit,
            depth: 0,
            postponed: Vec::new(),
            sweep: 1,
            has_stale: false,
            has_forwards: false,
            first_absorbed: None,

            unions: 0,
            dropped: 0,
            is_interrupted: false,
            trace: trace::Trace::default(),
            contradiction: None,
        }
    }

    /// Makes room for `nodes` more nodes.
    pub fn reserve(&mut self, nodes: usize) {
        self.store.reserve(nodes);
        self.rows.members.reserve(nodes);
        self.rows.classes.reserve(nodes);
    }

    #[inline]
    fn row(&self, id: Id) -> &rows::Class {
        self.rows.class(self.find(id))
    }

    /// How many nodes were ever added. Every id is below this.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.store.len()
    }

    /// How many nodes there are, now that congruent ones count once.
    #[inline]
    pub fn size(&self) -> usize {
        self.store.len() - self.dropped
    }

    /// A number that grows with every node, union and one-way step.
    pub fn progress(&self) -> usize {
        self.store.len() + self.unions + self.trace.count
    }

    /// Whether any of the rules is a user's.
    #[inline]
    pub fn has_user_rules(&self) -> bool {
        self.has_user_rules
    }

    /// Makes an empty graph keep every form, as if a user's rule named each op.
    pub fn watch_all(&mut self) {
        (self.has_user_rules, self.watches_all) = (true, true);
    }

    /// Asks whether to stop. If so, no rule fires from now on.
    pub fn poll(&mut self) -> bool {
        self.is_interrupted = self.is_interrupted || (self.stop)();
        self.is_interrupted
    }

    /// How many classes there are.
    pub fn class_count(&self) -> usize {
        self.store.len() - self.unions
    }

    /// Whether rules may still add nodes.
    #[inline]
    pub fn has_room(&self) -> bool {
        self.size() < self.node_limit && !self.is_interrupted
    }

    /// Lets rules fire until the graph has `limit` nodes.
    pub fn set_node_limit(&mut self, limit: usize) {
        (self.node_limit, self.is_interrupted) = (limit, false);
    }

    /// How many rewrites the current one is nested in: 1 while an input op is rewritten.
    #[inline]
    pub fn depth(&self) -> u32 {
        self.depth
    }

    /// The canonical id of the class that holds the node or class `id`.
    #[inline]
    pub fn find(&self, id: Id) -> Id {
        self.store.find(id)
    }

    /// The class that stands for `id` now, which is equal to it or refines it.
    #[inline]
    pub fn resolve(&self, id: Id) -> Id {
        self.resolve_exactly(id).0
    }

    /// [`Terms::resolve`], and whether the class is equal to `id`.
    #[inline(always)]
    pub fn resolve_exactly(&self, id: Id) -> (Id, bool) {
        let class = self.find(id);
        if !self.has_forwards || self.rows.class(class).forward == NONE {
            (class, true)
        } else {
            self.follow_forwards(class)
        }
    }

    #[inline(never)]
    fn follow_forwards(&self, mut class: Id) -> (Id, bool) {
        let mut exact = true;
        // A union can close a circle of forwards, of which any class serves.
        for _ in 0..self.node_count() {
            let row = self.rows.class(class);
            if row.forward == NONE {
                break;
            }
            let next = self.find(Id::from(row.forward as usize));
            if next == class {
                break;
            }
            (class, exact) = (next, exact && row.forward_is_exact);
        }
        (class, exact)
    }

    /// The node with this id.
    #[inline]
    pub fn node(&self, id: Id) -> Node {
        self.store.node(id)
    }

    /// The id of the class's representative form. These never lead in a circle.
    #[inline]
    pub fn form_id(&self, class: Id) -> Id {
        self.row(class).form
    }

    /// The class's representative form.
    #[inline]
    pub fn form(&self, class: Id) -> Node {
        self.node(self.form_id(class))
    }

    /// The ids of the nodes of a class, starting with its representative.
    #[inline]
    pub fn members(&self, class: Id) -> impl Iterator<Item = Id> + '_ {
        let first = self.form_id(class);
        std::iter::successors(Some(first), move |&id| {
            Some(self.rows.members[usize::from(id)].next).filter(|&next| next != first)
        })
    }

    /// Whether a node is in the ring of a class that nothing has subsumed.
    #[inline]
    pub fn is_live(&self, id: Id) -> bool {
        !self.rows.member(id).is_dropped && self.row(id).forward == NONE
    }

    /// Whether a node only shows rules an op with effects.
    #[inline]
    pub fn is_effect(&self, id: Id) -> bool {
        self.rows.member(id).is_effect
    }

    /// Whether a user's rule names one of the forms of a class.
    #[inline]
    pub fn is_watched(&self, class: Id) -> bool {
        self.row(class).is_watched
    }

    /// The [`Node::tag_bit`]s of the nodes of a class, and of those one edge away.
    #[inline]
    pub fn tags(&self, class: Id) -> u128 {
        let [low, high] = self.row(class).tags;
        u128::from(low) | u128::from(high) << 64
    }

    /// The sort of a class, without flags.
    #[inline]
    pub fn sort_of(&self, class: Id) -> Sort {
        self.row(class).sort
    }

    /// What holds of the class's value wherever it is not poison.
    #[inline]
    pub fn facts(&self, class: Id) -> &Facts {
        &self.row(class).facts
    }

    /// The value of a constant class of at most 64 bits a lane.
    #[inline]
    pub fn word(&self, class: Id) -> Option<u64> {
        let node = self.form(class);
        (node.kind() == Kind::Constant && self.is_narrow(node.sort())).then(|| node.payload())
    }

    /// The value of a constant class.
    #[inline]
    pub fn constant(&self, class: Id) -> Option<Constant> {
        let node = self.form(class);
        match node.kind() {
            Kind::Poison => Some(Constant::Poison),
            Kind::Constant => Some(Constant::Bits(match self.lane(node.sort()).width()? {
                width @ ..=64 => Bits::from_u64(width, node.payload()),
                _ => self.wide[node.payload() as usize].clone(),
            })),
            _ => None,
        }
    }

    /// The value of a constant class that is not poison.
    pub fn bits(&self, class: Id) -> Option<Bits> {
        match self.constant(class)? {
            Constant::Bits(bits) => Some(bits),
            Constant::Poison => None,
        }
    }

    /// Whether a class is a constant or poison.
    #[inline]
    pub fn is_constant(&self, class: Id) -> bool {
        matches!(self.form(class).kind(), Kind::Constant | Kind::Poison)
    }

    /// Whether the class can be computed wherever its leaves are defined.
    #[inline]
    pub fn floats(&self, class: Id) -> bool {
        self.row(class).floats
    }

    /// The cost of emitting the node `id`; `None` if it may trap, or has no spelling.
    #[inline]
    pub fn cost(&self, id: Id) -> Option<u32> {
        self.rows.members[usize::from(id)].cost
    }

    /// Whether the input computes this class.
    #[inline]
    pub fn is_input(&self, class: Id) -> bool {
        self.row(class).is_input
    }

    /// Whether an op of the input has the form of the node `id`.
    #[inline]
    pub fn is_input_form(&self, id: Id) -> bool {
        self.rows.members[usize::from(id)].is_input
    }

    /// The leaf of a class that is defined last: where it is defined, they all are.
    #[inline]
    pub fn anchor(&self, class: Id) -> Option<Id> {
        let anchor = self.row(class).anchor;
        (anchor != NONE).then(|| Id::from(anchor as usize))
    }

    /// The rank of the class's anchor; 0 without one. Loop invariants rank below what varies.
    #[inline]
    pub fn rank(&self, class: Id) -> u32 {
        self.anchor(class).map_or(0, |leaf| self.rows.class(leaf).rank)
    }

    /// How many loops the class varies in: the depth of its anchor's definition.
    #[inline]
    pub fn loop_depth(&self, class: Id) -> u8 {
        self.anchor(class).map_or(0, |leaf| self.rows.class(leaf).loop_depth)
    }

    /// Places a leaf in the order of dominance, in which ranks start at 1, and in its loops.
    #[inline]
    pub fn place_leaf(&mut self, leaf: Id, rank: u32, loop_depth: u8) {
        let row = self.rows.class_mut(leaf);
        (row.rank, row.loop_depth) = (rank, loop_depth);
    }

    /// Two different constants that the rules made equal, which means that a rule is wrong.
    pub fn contradiction(&self) -> Option<(Id, Id)> {
        self.contradiction
    }

    /// Whether the graph has more kinds of types or ops than its nodes can name.
    pub fn has_overflowed(&self) -> bool {
        self.sorts.len().max(self.opaque.len()) >= node::MAX_INDEX
    }
}
