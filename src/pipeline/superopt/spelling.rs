//! Between the ops and types of a window and the operators and widths of its terms.

use std::collections::BTreeMap;

use smallvec::{SmallVec, smallvec};

use super::terms::{Op, Prices};
use crate::cost::{CostModel, OpView};
use crate::dialect::scalar::{self, Family, Flags, Lane, Operand, Operator};
use crate::ir::{self, Attr, Body, Context, Type, TypeKind};

/// The ops whose second result is no scalar operator. Their first is the op's by-product.
const EXTENDED: [(Op, &str); 3] = [
    (Op::MulHigh { signed: false }, "arith.mului_extended"),
    (Op::MulHigh { signed: true }, "arith.mulsi_extended"),
    (Op::Carry, "arith.addui_extended"),
];

pub(super) fn extended_name(op: Op) -> Option<&'static str> {
    EXTENDED.iter().find(|entry| entry.0 == op).map(|entry| entry.1)
}

/// What an op of integers computes.
#[derive(Clone)]
pub(super) struct Meaning {
    pub family: Family,
    pub operands: SmallVec<[Operand; 3]>,
    pub results: SmallVec<[(Op, Flags); 2]>,
}

/// The meaning of an op, if the search could also have written it.
pub(super) fn meaning(
    cx: &Context,
    body: &Body,
    op: &ir::Op,
    index_bits: Option<u32>,
) -> Option<Meaning> {
    let (from, to) = (body.type_of(*op.operands.first()?), body.type_of(op.results().next()?));
    let widest = width_of(cx, from, index_bits)?.max(width_of(cx, to, index_bits)?);
    if let Some(scalar) = scalar::decode(cx, body, op) {
        let is_known = Op::all().any(|known| known == scalar.operator.into());
        scalar::spelling(cx, scalar.family, scalar.operator, from, to).filter(|_| is_known)?;
        let results = smallvec![(scalar.operator.into(), scalar.flags)];
        return Some(Meaning { family: scalar.family, operands: scalar.operands, results });
    }
    let &(second, _) = EXTENDED.iter().find(|entry| entry.1 == cx.name(op.name))?;
    let is_plain = op.properties == Attr::EMPTY && op.attributes == Attr::EMPTY;
    let has_shape = op.operands.len() == 2 && op.results().len() == 2;
    let results = [second.by_product()?.into(), second].map(|op| (op, Flags::empty())).into();
    let operands = smallvec![Operand::Input(0), Operand::Input(1)];
    (is_plain && has_shape && widest <= 64 && Lane::of(cx, from) != Lane::Index)
        .then_some(Meaning { family: Family::Arith, operands, results })
}

/// The bits in each lane of an integer type that terms can have.
pub(super) fn width_of(cx: &Context, ty: Type, index_bits: Option<u32>) -> Option<u32> {
    match Lane::of(cx, ty) {
        Lane::Int(width) if width <= 128 => Some(width),
        Lane::Index => Some(index_bits.unwrap_or(64)),
        _ => None,
    }
}

/// The type of `ty`'s shape whose lanes are `i1`, unless the shape is only known at run time.
pub(super) fn truth_type(cx: &Context, ty: Type) -> Option<Type> {
    let mut kind = cx.ty(ty).clone();
    match &mut kind {
        TypeKind::Vector { element, .. } => *element = Type::I1,
        TypeKind::Tensor { shape: Some(shape), element, .. } if !shape.contains(&ir::DYNAMIC) => {
            *element = Type::I1;
        }
        TypeKind::Tensor { .. } => return None,
        _ => return Some(Type::I1),
    }
    Some(cx.intern_type(kind))
}

/// A family of dialects, and one type for each width. The types have one shape.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Spelling {
    pub family: Family,
    pub types: BTreeMap<u32, Type>,
}

impl Spelling {
    pub fn new(family: Family) -> Self {
        Self { family, types: BTreeMap::new() }
    }

    /// This with `types` too, unless one of them clashes.
    pub fn with(
        mut self,
        cx: &Context,
        types: impl Iterator<Item = Type>,
        index_bits: Option<u32>,
    ) -> Option<Self> {
        for ty in types {
            for (width, ty) in [(1, truth_type(cx, ty)?), (width_of(cx, ty, index_bits)?, ty)] {
                (*self.types.entry(width).or_insert(ty) == ty).then_some(())?;
            }
        }
        Some(self)
    }

    pub fn has_index(&self, cx: &Context) -> bool {
        self.types.values().any(|&ty| Lane::of(cx, ty) == Lane::Index)
    }

    /// What each op that can be written on these types costs.
    pub fn prices(&self, cx: &Context, model: &dyn CostModel) -> Prices {
        let mut prices = Prices::default();
        for (&from, &operand) in &self.types {
            for (&to, &result) in &self.types {
                for op in Op::all() {
                    if let Some(price) = self.price(cx, model, op, operand, result) {
                        prices.set(op, from, to, price);
                    }
                }
            }
        }
        prices
    }

    fn price(
        &self,
        cx: &Context,
        model: &dyn CostModel,
        op: Op,
        from: Type,
        to: Type,
    ) -> Option<u32> {
        let lanes = (Lane::of(cx, from), Lane::of(cx, to));
        let Op::Scalar(operator) = op else {
            let fits = self.family == Family::Arith
                && matches!(lanes.0, Lane::Int(2..=64))
                && to == if op == Op::Carry { self.types[&1] } else { from };
            let name = cx.intern_name(extended_name(op).filter(|_| fits)?);
            return Some(model.cost(&OpView::new(cx, name, &[from, from], &[from, to])));
        };
        let name = scalar::spelling(cx, self.family, operator, from, to)?;
        let rest = if operator == Operator::Select { to } else { from };
        let (operands, results) = ([from, rest, rest], [to]);
        let view = OpView::new(cx, cx.intern_name(name), &operands[..operator.arity()], &results);
        operator
            .accepts(lanes.0, lanes.1)
            .then(|| model.cost(&OpView { operator: Some(operator), ..view }))
    }
}
