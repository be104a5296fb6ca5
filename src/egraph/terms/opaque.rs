//! Nodes for ops that have no scalar meaning: any number of operands and results, and attributes.

use ahash::AHashMap;
use smallvec::SmallVec;

use super::{Id, Kind, Node, OpaqueId, Sort, Terms, node::MAX_INDEX};
use crate::cost::OpView;
use crate::ir::{Attr, OpFacts, OpName, Table, Traits, Type, TypeKind};

/// Everything about an op but its operands' values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OpaqueOp {
    pub name: OpName,
    pub properties: Attr,
    pub attributes: Attr,
    pub operands: SmallVec<[Type; 4]>,
    pub results: SmallVec<[Type; 2]>,
}

struct Entry {
    op: OpaqueOp,
    sort: Sort,
    cost: Option<u32>,
    commutative: bool,
}

#[derive(Default)]
pub(super) struct OpaqueOps {
    entries: Table<OpaqueId, Entry>,
    index: AHashMap<OpaqueOp, OpaqueId>,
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
}

/// Whether an op with these facts may be computed wherever its operands are.
fn floats(facts: &OpFacts) -> bool {
    facts.effects.is_empty()
        && facts.traits.contains(Traits::SPECULATABLE)
        && !facts.traits.intersects(Traits::DISTINCT | Traits::CONVERGENT | Traits::TERMINATOR)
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
        let view = OpView::new(cx, op.name, &op.operands, &op.results);
        let entry = Entry {
            sort: self.sort(ty),
            cost: floats(facts).then(|| self.setting.cost.cost(&view)),
            commutative: facts.traits.contains(Traits::COMMUTATIVE)
                && matches!(op.operands[..], [a, b] if a == b),
            op: op.clone(),
        };
        let id = self.opaque.entries.push(entry);
        self.opaque.index.insert(op, id);
        id
    }

    /// What an opaque op is.
    #[inline]
    pub fn op(&self, id: OpaqueId) -> &OpaqueOp {
        &self.opaque.entries[id].op
    }

    /// The node of an opaque op on `operands`, which are resolved. It is not added yet.
    pub fn op_node(&mut self, op: OpaqueId, operands: &[Id]) -> Node {
        // Each node but the last holds two operands and the pack of the rest.
        let packs = operands.len().saturating_sub(2) / 2;
        let mut children: SmallVec<[Id; 3]> = operands[2 * packs..].into();
        for pair in operands[..2 * packs].chunks(2).rev() {
            let rest = self.add(Node::pack(&children));
            children = [pair[0], pair[1], rest].into();
        }
        Node::opaque(op, self.opaque.entries[op].commutative, &children)
    }

    /// The node for one result of an op that has several. It is not added yet.
    pub fn result_node(&mut self, tuple: Id, index: usize, ty: Type) -> Node {
        Node::result(self.sort(ty), tuple, index as u32)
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
