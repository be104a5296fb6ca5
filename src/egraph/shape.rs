//! What the engine needs to know of an op, worked out once for each name, attributes and types.

use std::rc::Rc;

use super::skeleton::InstrId;
use super::terms::{OpForm, OpaqueId};
use super::{Global, RegionGraph};
use crate::dialect::scalar::{Constant, Flags};
use crate::dialect::{self, Permissions, Role};
use crate::ir::{Attr, Effects, Entity, Traits};

/// The engine's view of a kind of op.
#[derive(Debug)]
pub struct Shape {
    pub role: Role,
    /// With those of the regions that are not part of the skeleton.
    pub effects: Effects,
    /// Its integer flags.
    pub flags: Flags,
    /// Its results are a function of its operands, so it is a node.
    pub is_term: bool,
    /// What may be done with it, given what is known of its callee.
    pub permissions: Permissions,
    /// It talks to other threads.
    pub is_convergent: bool,
    /// Some rule names it.
    pub is_watched: bool,
    /// Its dialect has rules for it.
    pub has_rules: bool,
    /// For a call: the results that are always the same.
    pub constant_results: Vec<Option<Constant>>,
    /// For the address of a global.
    pub global: Option<Global>,
    /// For an access: the tags that alias analysis knows it by.
    pub alias_tags: Option<Attr>,
}

impl RegionGraph<'_> {
    /// The shape of the op of an instruction.
    #[inline]
    pub fn shape(&self, instr: InstrId) -> &Rc<Shape> {
        self.shapes[self.skeleton.instrs[instr].op.index()].as_ref().unwrap_or(&self.unknown_shape)
    }

    /// The shape of an op, which is worked out on first use.
    #[inline]
    pub fn shape_of(&mut self, op: OpaqueId) -> &Rc<Shape> {
        if self.shapes.len() <= op.index() {
            self.shapes.resize(op.index() + 1, None);
        }
        if self.shapes[op.index()].is_none() {
            self.shapes[op.index()] = Some(Rc::new(self.new_shape(op)));
        }
        self.shapes[op.index()].as_ref().unwrap_or(&self.unknown_shape)
    }

    /// Another number for `op`, under which it keeps its effects and has no role.
    pub fn freeze_op(&mut self, op: OpaqueId) -> OpaqueId {
        let (shape, frozen) = (self.shape_of(op).clone(), self.terms.freeze_op(op));
        self.shapes.resize(self.shapes.len().max(frozen.index() + 1), None);
        self.shapes[frozen.index()] = Some(Rc::new(Shape {
            effects: shape.effects,
            permissions: shape.permissions & Permissions::DROP,
            is_convergent: shape.is_convergent,
            ..Shape::unknown()
        }));
        frozen
    }

    fn new_shape(&self, id: OpaqueId) -> Shape {
        let pure = |flags: Flags| Shape {
            effects: Effects::empty(),
            flags: flags - Flags::FAST,
            is_term: true,
            permissions: Permissions::all(),
            ..Shape::unknown()
        };
        match self.terms.op_form(id) {
            OpForm::Scalar(scalar) => return pure(scalar.flags),
            OpForm::Constant(..) => return pure(Flags::empty()),
            OpForm::Opaque => {}
        }
        let (cx, op) = (self.cx(), self.terms.op(id));
        let facts = cx.facts(op.name);
        let signature = op.signature(cx, self.target);
        let role = dialect::role(&signature);
        let role =
            if role.fits(op.operands.len(), op.results.len()) { role } else { Role::Volatile };
        let (effects, permissions) = (dialect::effects(&signature), self.terms.permissions(id));
        let alias_tags = dialect::alias_tags(&signature);
        let mut shape = Shape { effects, permissions, alias_tags, ..Shape::unknown() };
        match role {
            Role::Volatile => shape.effects = Effects::all(),
            Role::Load(_) => shape.effects = Effects::READ,
            Role::Store { .. } => shape.effects = Effects::WRITE,
            Role::Allocate { .. } => shape.effects = Effects::ALLOCATE,
            Role::GlobalAddress(symbol) => shape.global = self.symbols.global(symbol),
            Role::Call { callee, .. } => {
                let callee = self.symbols.callee(callee);
                (shape.effects, shape.constant_results) = (callee.effects, callee.results);
                shape.is_convergent = callee.is_convergent;
                if callee.has_fixed_arguments {
                    shape.permissions -= Permissions::VARY_OPERANDS;
                }
            }
            _ => {}
        }
        if let Some(bodies) = op.bodies {
            shape.effects |= bodies.effects;
            shape.is_convergent |= bodies.are_convergent;
        }
        let is_call = matches!(role, Role::Call { .. });
        shape.is_convergent |= facts.traits.contains(Traits::CONVERGENT)
            || matches!(role, Role::Convergent)
            || matches!(role, Role::Call { convergent: true, .. }) && !shape.effects.is_empty();
        if shape.is_convergent {
            shape.permissions &= Permissions::INTERPRET;
        }
        // An op without results or effects is there to say something.
        if !is_call && op.results.is_empty() {
            shape.permissions -= Permissions::DROP;
        }
        if matches!(role, Role::Allocate { .. }) {
            shape.permissions -= Permissions::MERGE;
        }
        shape.is_term =
            shape.may(Permissions::SHARE) && shape.effects.is_empty() && !op.results.is_empty();
        shape.is_watched = self.terms.setting.rewriter.watches(op.name);
        shape.has_rules = self.terms.setting.built_in
            && permissions.contains(Permissions::INTERPRET)
            && dialect::has_rules(&signature);
        Shape { role, ..shape }
    }
}

impl Shape {
    /// The shape of an op that may do anything.
    pub(super) fn unknown() -> Self {
        Self {
            role: Role::None,
            effects: Effects::all(),
            flags: Flags::empty(),
            is_term: false,
            permissions: Permissions::empty(),
            is_convergent: false,
            is_watched: false,
            has_rules: false,
            constant_results: Vec::new(),
            global: None,
            alias_tags: None,
        }
    }

    /// Whether all of these things may be done with the op.
    #[inline]
    pub fn may(&self, wanted: Permissions) -> bool {
        self.permissions.contains(wanted)
    }
}
