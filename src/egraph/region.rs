//! The e-graph of one region tree: its terms, its skeleton, and the link between the two.

use std::rc::Rc;

use smallvec::SmallVec;

use super::memory::Memory;
use super::passes::Invalidated;
use super::shape::Shape;
use super::skeleton::{Blk, Flow, Instr, InstrId, Skeleton, Source, State, Val};
use super::terms::{Cause, Id, Kind, Node, OpaqueId, OpaqueOp, Setting, Sort, Terms};
use super::{Budget, Stop, Symbols, saturate};
use crate::dialect::scalar::{self, Bits, Spelled};
use crate::dialect::{self, Target};
use crate::ir::{Context, Entity, Location, OpId, OpName, Type};

/// One application of a control or memory rule.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub rule: Cause,
    /// Of the op that it changed.
    pub location: Location,
    /// The class that it relied on, if there is one: a condition, an incoming or a stored value.
    pub reason: Option<Id>,
    /// The op that it changed, unless that has no terminator.
    pub instr: Option<InstrId>,
    /// The value that the op tested, if it is a terminator and the rule had a reason.
    pub tested: Option<Val>,
}

/// One region tree as an e-graph.
pub struct RegionGraph<'a> {
    pub terms: Terms<'a>,
    pub skeleton: Skeleton,
    /// As of the start of the pass that is running, if that needs it. It is empty before the first.
    pub flow: Flow,
    pub target: &'a Target,
    pub symbols: &'a dyn Symbols,
    /// The properties of the function, if the region is its body.
    pub function: Option<crate::ir::Attr>,
    /// The control and memory rules that fired, in order, if the setting asks for a trace.
    pub events: Vec<Event>,
    /// The values whose uses are never given another value, whatever a branch tells of them.
    pub frozen: ahash::AHashSet<Val>,
    /// The ops of its branches. A value may be passed along an edge only if they all take it.
    pub branch_ops: SmallVec<[OpName; 4]>,
    /// Why the exploring rules have stopped.
    pub exploration: Stop,
    /// The nodes that the skeleton has taken over from users' rules, if the setting asks for a trace.
    pub(super) adopted: Vec<Id>,
    /// How often it has done so, and the progress of the terms after the last time.
    pub(super) adoptions: (usize, usize),
    pub(super) shapes: Vec<Option<Rc<Shape>>>,
    pub(super) unknown_shape: Rc<Shape>,
    pub(super) memory: Memory,
    /// Leaves that stand for "the nth value of this sort" when two blocks are compared.
    pub(super) placeholders: ahash::AHashMap<(usize, Sort), Id>,
}

impl<'a> RegionGraph<'a> {
    /// An empty graph.
    pub fn new(setting: Setting<'a>, target: &'a Target, symbols: &'a dyn Symbols) -> Self {
        let mut terms = Terms::new(setting, usize::MAX);
        terms.target = target;
        Self {
            terms,
            skeleton: Skeleton::default(),
            flow: Flow::default(),
            target,
            symbols,
            function: None,
            events: Vec::new(),
            frozen: ahash::AHashSet::default(),
            branch_ops: SmallVec::new(),
            exploration: Stop::Saturated,
            adopted: Vec::new(),
            adoptions: (0, 0),
            shapes: Vec::new(),
            unknown_shape: Rc::new(Shape::unknown()),
            memory: Memory::default(),
            placeholders: ahash::AHashMap::default(),
        }
    }

    /// The context of the module.
    #[inline]
    pub fn cx(&self) -> &'a Context {
        self.terms.setting.cx
    }

    /// Runs rounds until nothing changes, the budget is spent, or `proceed` says no. It is asked
    /// after each round.
    pub fn saturate(
        &mut self,
        budget: Budget,
        proceed: &mut dyn FnMut(&RegionGraph) -> bool,
    ) -> Stop {
        saturate::saturate(self, budget, proceed)
    }

    /// Gives every value its class, in one sweep and nothing more.
    pub fn class_values(&mut self) {
        saturate::class_values(self);
    }

    /// The class of a value that a sweep has passed, brought up to date.
    #[inline]
    pub fn class(&mut self, val: Val) -> Id {
        self.class_at(val, self.skeleton.blocks[Skeleton::ENTRY].rank)
    }

    /// The same for any value: one that has no class yet becomes a leaf of `rank`.
    #[inline]
    pub(super) fn class_at(&mut self, val: Val, rank: u32) -> Id {
        let class = match self.skeleton.vals[val].class {
            Some(class) => self.terms.refresh(class),
            None => self.define_leaf_at(val, Skeleton::ENTRY, rank),
        };
        let data = &mut self.skeleton.vals[val];
        (data.class, data.fresh) = (Some(class), self.terms.sweep());
        class
    }

    /// The class of a value as far as it is known; a later sweep may improve on it.
    #[inline]
    pub fn known_class(&self, val: Val) -> Option<Id> {
        self.skeleton.vals[val].class.map(|class| self.terms.resolve(class))
    }

    /// [`RegionGraph::known_class`] for each of some values.
    #[inline]
    pub fn known_classes(&self, vals: &[Val]) -> Option<SmallVec<[Id; 4]>> {
        let mut classes = SmallVec::new();
        for &val in vals {
            classes.push(self.known_class(val)?);
        }
        Some(classes)
    }

    /// The value that a leaf class was made for.
    #[inline]
    pub fn leaf_value(&self, class: Id) -> Option<Val> {
        let node = self.terms.form(class);
        (node.kind() == Kind::Leaf).then(|| Val(node.owner()))
    }

    /// The block from which on a class can be computed; `None` if that is not known.
    #[inline]
    pub fn earliest_block(&self, class: Id) -> Option<Blk> {
        match self.terms.anchor(class) {
            Some(leaf) => self.skeleton.defining_block(Val(self.terms.node(leaf).owner())),
            None => Some(Skeleton::ENTRY),
        }
    }

    /// Whether a class can be computed before `block` starts, however that is reached.
    pub fn is_available_before(&self, class: Id, block: Blk) -> bool {
        self.earliest_block(class)
            .is_some_and(|from| from != block && self.flow.dominates(from, block))
    }

    /// Whether each branch of the region may pass a value of this type.
    pub(super) fn may_pass(&self, ty: Type) -> bool {
        self.branch_ops.iter().all(|&branch| dialect::may_pass(self.cx(), branch, ty))
    }

    /// Whether a block of the region may gain an argument of this type.
    pub(super) fn may_carry(&self, ty: Type, round_a_loop: bool) -> bool {
        dialect::may_carry(self.cx(), self.target, ty, round_a_loop) && self.may_pass(ty)
    }

    /// Gives a value of `block` its leaf, or moves the leaf that it has to `rank`.
    pub(super) fn define_leaf_at(&mut self, val: Val, block: Blk, rank: u32) -> Id {
        let data = self.skeleton.vals[val];
        let class = data.class.unwrap_or_else(|| {
            let sort = self.terms.sort(data.ty);
            self.terms.add_leaf(sort, val.index() as u32, rank)
        });
        if self.leaf_value(class) == Some(val) {
            self.terms.place_leaf(self.terms.form_id(class), rank, self.flow.loop_depth(block));
        }
        self.skeleton.vals[val].class = Some(class);
        class
    }

    /// A value for a class that no op of the input computes.
    pub(super) fn term_value(&mut self, class: Id) -> Val {
        let ty = self.terms.ty(self.terms.sort_of(class));
        self.terms.mark_input(class);
        self.skeleton.add_val(ty, Some(class), Source::Term)
    }

    /// A value of the class of `a` that may stand for `b` too.
    pub(super) fn either(&mut self, a: Val, b: Val) -> Val {
        let data = self.skeleton.vals[a];
        let is_bare = |class| self.terms.form(class).operands().is_empty();
        if a == b || !self.skeleton.has_flags || self.known_class(a).is_some_and(is_bare) {
            return a;
        }
        self.skeleton.add_val(data.ty, data.class, Source::Either(a, b))
    }

    /// Makes `by` stand for `val`, which is an argument or a result of a pinned op, everywhere.
    pub(super) fn replace_value(&mut self, val: Val, by: Val, rule: Cause) {
        let class = self.class(by);
        self.replace_leaf(val, class, rule);
        self.skeleton.vals[val].source = Source::Same(by);
    }

    /// Gives `val` a new class, and sends the terms over its leaf there, if it has one.
    pub(super) fn replace_leaf(&mut self, val: Val, class: Id, rule: Cause) {
        if let Some(old) = self.skeleton.vals[val].class.replace(class)
            && self.leaf_value(old) == Some(val)
        {
            self.terms.replace(old, class, rule);
        }
    }

    /// Adds an op that is in no block's list yet.
    #[inline]
    pub fn add_instr(
        &mut self,
        op: OpaqueId,
        operands: SmallVec<[Val; 4]>,
        results: impl IntoIterator<Item = Type>,
        (origin, location, block): (OpId, Location, Blk),
    ) -> InstrId {
        self.shape_of(op);
        let shape = self.shapes[op.index()].as_ref().unwrap_or(&self.unknown_shape);
        let (flags, effects) = (shape.flags, shape.effects);
        let state = if shape.is_term { State::Floating } else { State::Pinned };
        self.skeleton.has_alias_tags |= shape.alias_tags.is_some();
        self.skeleton.has_flags |= !flags.is_empty();
        let instr = Instr {
            origin,
            location,
            op,
            operands,
            block,
            state,
            flags,
            effects,

            is_expendable: false,
            node: None,
            seen: [Id::from(0); 3],
            results: 0..0,
        };
        self.skeleton.add_instr(instr, results)
    }

    /// The op for a scalar spelling, with its operands picked from those of the operator.
    pub(super) fn intern_spelled(
        &mut self,
        spelled: &Spelled,
        operands: &[Val],
        result: Type,
    ) -> (OpaqueId, SmallVec<[Val; 4]>) {
        let vals: SmallVec<[Val; 4]> =
            spelled.operands.iter().map(|&at| operands[usize::from(at)]).collect();
        let types = vals.iter().map(|&val| self.skeleton.vals[val].ty).collect();
        let op = OpaqueOp::new(spelled.name, spelled.properties, types, &[result]);
        (self.terms.intern_op(op), vals)
    }

    /// The op for a node, with a value for each operand. `None` if one of those is not speculatable.
    pub(super) fn op_of(&mut self, node: Node) -> Option<(OpaqueId, SmallVec<[Val; 4]>)> {
        let operands: SmallVec<[Id; 4]> =
            self.terms.all_operands(node).iter().map(|&class| self.terms.refresh(class)).collect();
        operands.iter().all(|&operand| self.terms.floats(operand)).then_some(())?;
        let vals: SmallVec<[Val; 4]> =
            operands.iter().map(|&class| self.term_value(class)).collect();
        match node.kind() {
            Kind::Opaque(op) => Some((op, vals)),
            Kind::Scalar(operator) => {
                let (from, to) = (self.skeleton.vals[vals[0]].ty, self.terms.ty(node.sort()));
                let unknown: &[Option<&Bits>] = &[None; 3][..vals.len()];
                let (family, flags) = (node.family(), self.terms.flags(node.sort()));
                let spelled = scalar::spell(self.cx(), family, operator, flags, from, to, unknown)?;
                Some(self.intern_spelled(&spelled, &vals, to))
            }
            _ => None,
        }
    }

    /// Notes that a rule changed the op `instr`.
    #[inline]
    pub fn note(&mut self, rule: Cause, instr: Option<InstrId>, reason: Option<Id>) {
        if self.terms.setting.trace {
            let location = instr.map(|instr| self.skeleton.instrs[instr].location);
            let block = instr.map(|instr| self.skeleton.instrs[instr].block);
            let ended = block.filter(|&block| {
                reason.is_some() && self.skeleton.blocks[block].terminator == instr
            });
            let tested =
                ended.and_then(|block| self.skeleton.exit_operands(block).first().copied());
            self.events.push(Event {
                rule,
                location: location.unwrap_or_default(),
                reason,
                instr,
                tested,
            });
        }
    }

    /// Notes that a rule changed the edges of `block`. The pass must return the result.
    pub(super) fn note_edges(
        &mut self,
        rule: Cause,
        block: Blk,
        reason: Option<Id>,
    ) -> Invalidated {
        self.note(rule, self.skeleton.blocks[block].terminator, reason);
        Invalidated::EDGES
    }
}
