//! Nodes for ops that have no scalar meaning: any number of operands and results, and attributes.

use ahash::AHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Id, Kind, Node, OpaqueId, Sort, Terms, node::MAX_INDEX};
use crate::cost::OpView;
use crate::dialect::scalar::{self, Bits, Constant, Family, Operand, Scalar};
use crate::dialect::{self, Permissions, Signature, Target};
use crate::ir::{Attr, Context, Effects, OpName, Table, Traits, Type, TypeKind};

/// Everything about an op but its operands' values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OpaqueOp {
    pub name: OpName,
    pub properties: Attr,
    pub attributes: Attr,
    pub operands: SmallVec<[Type; 4]>,
    pub results: SmallVec<[Type; 2]>,
    /// Its regions, unless they are part of the skeleton.
    pub bodies: Option<Bodies>,
}

/// The regions of an op. The values that they capture follow the op's own operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bodies {
    /// Regions have the same number only if they are the same up to the names of their values.
    pub number: u32,
    /// How many regions there are.
    pub count: u32,
    pub captures: u32,
    /// The cost of their ops.
    pub price: u32,
    pub effects: Effects,
    /// What they leave of the op's permissions.
    pub permissions: Permissions,
    /// They make the op speculatable, whatever its facts say.
    pub are_speculatable: bool,
    pub are_convergent: bool,
    /// What they yield, as a string for rules to test.
    pub summary: Option<Attr>,
}

impl OpaqueOp {
    /// An op with no regions and no discardable attributes.
    pub fn new(
        name: OpName,
        properties: Attr,
        operands: SmallVec<[Type; 4]>,
        results: &[Type],
    ) -> Self {
        Self {
            name,
            properties,
            attributes: Attr::EMPTY,
            operands,
            results: results.into(),
            bodies: None,
        }
    }
    /// The op as the dialects are asked about it.
    pub fn signature<'a>(&'a self, cx: &'a Context, target: &'a Target) -> Signature<'a> {
        let Self { name, properties, attributes, ref operands, ref results, .. } = *self;
        Signature { cx, target, name, properties, attributes, operands, results }
    }
}

/// How an op is held in the graph.
#[derive(Clone, Debug)]
pub enum OpForm {
    Scalar(Scalar),
    Constant(Constant, Family),
    Opaque,
}

#[derive(Clone)]
struct Entry {
    op: OpaqueOp,
    form: OpForm,
    permissions: Permissions,
    /// The cost of the op where it stands.
    price: u32,
    sort: Sort,
    cost: Option<u32>,
    commutative: bool,
    is_watched: bool,
}

#[derive(Default)]
pub(super) struct OpaqueOps {
    entries: Table<OpaqueId, Entry>,
    index: AHashMap<OpaqueOp, OpaqueId>,
    has_bodies: bool,
    /// The most results and packs that lie between an op and the next.
    most_indirections: usize,
    /// Some op that a rule names is beyond the plain form of rules.
    has_rich_op: bool,
}

impl OpaqueOps {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn sort(&self, id: OpaqueId) -> Sort {
        self.entries[id].sort
    }

    pub fn cost(&self, id: OpaqueId) -> Option<u32> {
        self.entries[id].cost
    }

    /// The most levels of nodes that one op takes.
    pub fn levels(&self) -> usize {
        1 + self.most_indirections
    }

    pub fn is_watched(&self, id: OpaqueId) -> bool {
        self.entries[id].is_watched
    }
}

fn form_of(cx: &Context, op: &OpaqueOp) -> OpForm {
    let OpaqueOp { name, properties, operands, results, .. } = op;
    if op.attributes != Attr::EMPTY || op.bodies.is_some() {
        OpForm::Opaque
    } else if operands.is_empty() {
        let constant = scalar::decode_constant_op(cx, *name, *properties, results);
        constant.map_or(OpForm::Opaque, |(value, family)| OpForm::Constant(value, family))
    } else {
        scalar::decode_op(cx, *name, *properties, operands, results)
            .map_or(OpForm::Opaque, OpForm::Scalar)
    }
}

impl Terms<'_> {
    /// The number of an opaque op.
    pub fn intern_op(&mut self, op: OpaqueOp) -> OpaqueId {
        if let Some(&id) = self.opaque.index.get(&op) {
            return id;
        }
        if self.opaque.len() >= MAX_INDEX {
            return OpaqueId(0);
        }
        let cx = self.setting.cx;
        let facts = cx.facts(op.name);
        let ty = match op.results[..] {
            [ty] => ty,
            _ => cx.intern_type(TypeKind::Tuple(op.results[..].into())),
        };
        let mut permissions = dialect::permissions(&op.signature(cx, self.target));
        if let Some(bodies) = op.bodies {
            let is_granted = bodies.are_speculatable && permissions.contains(Permissions::SHARE);
            permissions |= if is_granted { Permissions::SPECULATE } else { Permissions::empty() };
            permissions &= bodies.permissions;
        }
        let form = form_of(cx, &op);
        let operator =
            if let OpForm::Scalar(scalar) = &form { Some(scalar.operator) } else { None };
        let view = OpView { operator, ..OpView::new(cx, op.name, &op.operands, &op.results) };
        let price =
            self.setting.cost.cost(&view).saturating_add(op.bodies.map_or(0, |it| it.price));
        let entry = Entry {
            form: if permissions.contains(Permissions::INTERPRET) { form } else { OpForm::Opaque },
            permissions,
            price,
            sort: self.sort(ty),
            cost: permissions.contains(Permissions::SPECULATE).then_some(price),
            commutative: facts.traits.contains(Traits::COMMUTATIVE)
                && (op.operands.len() == 2 || !facts.traits.contains(Traits::OPERAND_SEGMENTS))
                && op.bodies.is_none_or(|bodies| bodies.captures == 0)
                && op.operands.windows(2).all(|pair| pair[0] == pair[1]),
            is_watched: self.setting.rewriter.watches(op.name),
            op: op.clone(),
        };
        self.opaque.has_bodies |= op.bodies.is_some();
        if entry.is_watched {
            let children = op.operands.len() + op.bodies.map_or(0, |it| it.captures as usize);
            let indirections = children.saturating_sub(2) / 2 + usize::from(op.results.len() > 1);
            self.opaque.most_indirections = self.opaque.most_indirections.max(indirections);
            self.opaque.has_rich_op |= op.results.len() != 1
                || op.bodies.is_some()
                || children > if entry.commutative { 2 } else { 3 }
                || facts.traits.contains(Traits::OPERAND_SEGMENTS);
        }
        let id = self.opaque.entries.push(entry);
        self.opaque.index.insert(op, id);
        id
    }

    /// Another number for the op `id`, under which it means nothing and may at most be dropped.
    pub fn freeze_op(&mut self, id: OpaqueId) -> OpaqueId {
        if self.opaque.len() >= MAX_INDEX {
            return id;
        }
        let entry = self.opaque.entries[id].clone();
        let permissions = entry.permissions & Permissions::DROP;
        self.opaque.entries.push(Entry {
            form: OpForm::Opaque,
            permissions,
            cost: None,
            commutative: false,
            ..entry
        })
    }

    /// What may be done with an op.
    #[inline]
    pub fn permissions(&self, id: OpaqueId) -> Permissions {
        self.opaque.entries[id].permissions
    }

    /// Whether the operands of an op may come in any order.
    #[inline]
    pub fn commutes(&self, id: OpaqueId) -> bool {
        self.opaque.entries[id].commutative
    }

    /// Whether the results of an op are a function of its operands, by its facts alone.
    pub fn is_pure(&self, id: OpaqueId) -> bool {
        let signature = self.op(id).signature(self.setting.cx, self.target);
        self.permissions(id).contains(Permissions::SHARE)
            && !signature.results.is_empty()
            && dialect::effects(&signature).is_empty()
    }

    /// Whether each op that a rule names has one result, no regions, and operands that fit one node.
    #[inline]
    pub fn are_ops_plain(&self) -> bool {
        !self.opaque.has_rich_op
    }

    /// Whether any op of the graph has regions.
    #[inline]
    pub fn has_bodies(&self) -> bool {
        self.opaque.has_bodies
    }

    /// What an opaque op is.
    #[inline]
    pub fn op(&self, id: OpaqueId) -> &OpaqueOp {
        &self.opaque.entries[id].op
    }

    /// How an op is held in the graph.
    #[inline]
    pub fn op_form(&self, id: OpaqueId) -> &OpForm {
        &self.opaque.entries[id].form
    }

    /// The cost of an op where it stands, whether or not it may be moved.
    #[inline]
    pub fn price(&self, id: OpaqueId) -> u32 {
        self.opaque.entries[id].price
    }

    /// The classes of the results of any op on `operands`, and whether they are equal to them
    /// rather than refinements. Integer flags are dropped.
    pub fn add_op(&mut self, op: OpaqueOp, operands: &[Id]) -> (SmallVec<[Id; 2]>, bool) {
        let results = op.results.clone();
        let op = self.intern_op(op);
        let node = self.op_node(op, operands);
        let (whole, mut exact) = self.add_exactly(node);
        exact &= operands.iter().all(|&operand| self.resolve_exactly(operand).1);
        if results.len() == 1 {
            return (smallvec![whole], exact);
        }
        let parts = results.iter().enumerate().map(|(at, &ty)| {
            let node = self.result_node(whole, at, ty);
            let (part, same) = self.add_exactly(node);
            exact &= same;
            part
        });
        (parts.collect(), exact)
    }

    /// The node of an op on `operands`: scalar, constant or opaque. It is not added yet.
    #[inline]
    pub fn op_node(&mut self, op: OpaqueId, operands: &[Id]) -> Node {
        let Entry { form, sort, .. } = &self.opaque.entries[op];
        let sort = *sort;
        match form {
            OpForm::Scalar(Scalar { operator, family, flags, operands: wanted }) => {
                let (operator, family, flags, count) = (*operator, *family, *flags, wanted.len());
                let mut sources = [Operand::Zero; 3];
                sources[..count].copy_from_slice(wanted);
                let mut children = [Id::from(0); 3];
                for (child, source) in children.iter_mut().zip(&sources[..count]) {
                    *child = match source {
                        Operand::Input(at) => operands[usize::from(*at)],
                        Operand::Zero => self.add_word(sort, 0),
                        Operand::Ones => {
                            self.add_bits(sort, Bits::ones(self.lane(sort).width().unwrap_or(1)))
                        }
                    };
                }
                Node::scalar(operator, family, self.flagged(sort, flags), &children[..count])
            }
            OpForm::Constant(constant, _) => {
                let class = self.add_constant(sort, constant.clone());
                self.form(class)
            }
            OpForm::Opaque => self.opaque_node(op, operands),
        }
    }

    /// The node of an op on `operands`, whatever scalar meaning it has. It is not added yet.
    #[inline]
    pub fn opaque_node(&mut self, op: OpaqueId, operands: &[Id]) -> Node {
        let commuting = self.opaque.entries[op].commutative.then_some(operands.len());
        if operands.len() <= 2 {
            return Node::opaque(op, commuting, operands);
        }
        self.wide_node(op, commuting, operands)
    }

    fn wide_node(&mut self, op: OpaqueId, commuting: Option<usize>, operands: &[Id]) -> Node {
        let mut operands: SmallVec<[Id; 8]> = operands.iter().map(|&it| self.resolve(it)).collect();
        if commuting.is_some() {
            operands.sort_unstable();
        }
        // Each node but the last holds two operands and the pack of the rest.
        let packs = (operands.len() - 2) / 2;
        let mut children: SmallVec<[Id; 3]> = operands[2 * packs..].into();
        for pair in operands[..2 * packs].chunks(2).rev() {
            let rest = self.add(Node::pack(&children));
            children = [pair[0], pair[1], rest].into();
        }
        Node::opaque(op, commuting, &children)
    }

    /// A node with its operands sorted, if they may come in any order.
    #[inline]
    pub(super) fn in_order(&mut self, node: Node) -> Node {
        if node.is_unordered() { self.sorted(node) } else { node }
    }

    fn sorted(&mut self, node: Node) -> Node {
        let operands = self.all_operands(node);
        match node.kind() {
            Kind::Opaque(op) if !operands.iter().map(|&it| self.find(it)).is_sorted() => {
                self.opaque_node(op, &operands)
            }
            _ => node,
        }
    }

    /// The node for one result of an op that has several. It is not added yet.
    pub fn result_node(&mut self, tuple: Id, index: usize, ty: Type) -> Node {
        Node::result(self.sort(ty), tuple, index as u32)
    }

    /// The class of one result of an op that has several, if it is in the graph.
    pub fn result_of(&self, tuple: Id, index: usize, ty: Type) -> Option<Id> {
        self.lookup(Node::result(self.known_sort(ty)?, tuple, index as u32))
    }

    /// All the operands of a node, however many.
    pub fn all_operands(&self, mut node: Node) -> SmallVec<[Id; 4]> {
        let mut all: SmallVec<[Id; 4]> = node.operands().into();
        while let &[_, _, rest] = node.operands() {
            node = self.form(self.resolve(rest));
            if node.kind() != Kind::Pack {
                break;
            }
            all.pop();
            all.extend_from_slice(node.operands());
        }
        all
    }
}
