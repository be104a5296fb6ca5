//! Which values are valid dimensions and symbols for the ops of `affine`, as MLIR's verifier has it.
//!
//! An operand must stay at least as valid as it was, so there is no need to read the maps.

use super::{Breach, is_constant};
use crate::dialect::scalar::{self, Operator};
use crate::ir::{Body, Context, Op, OpId, RegionId, Table, Traits, Type, Value};

const NO_SYMBOL: &str = "an operand would no longer be a valid affine symbol";
const NO_DIMENSION: &str = "an operand would no longer be a valid affine dimension";
const DIMENSION: &str = "an affine symbol would become a dimension";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Validity {
    None,
    Dimension,
    Symbol,
    /// A symbol that is defined directly in the region of an affine scope.
    TopLevel,
}

/// A region, in its affine scope.
#[derive(Clone, Copy)]
struct Place {
    region: RegionId,
    /// The op that it belongs to, unless it is a root.
    owner: Option<OpId>,
    /// The region of the scope.
    scope: RegionId,
}

struct Checker<'a> {
    cx: &'a Context,
    body: &'a Body,
    /// How valid each value is in its own scope, and that scope.
    values: Table<Value, Option<(Validity, RegionId)>>,
}

/// Adds the operands of the `affine` ops of `body` that are less than symbols.
pub(super) fn check(cx: &Context, body: &Body, found: &mut Vec<Breach>) {
    let mut checker = Checker { cx, body, values: Table::filled(body.value_count(), None) };
    let root = |&region: &RegionId| Place { region, owner: None, scope: region };
    let mut open: Vec<Place> = body.roots.iter().map(root).collect();
    while let Some(place) = open.pop() {
        checker.define_values(place);
        for &id in body[place.region].blocks.iter().flat_map(|&block| &body[block].ops) {
            let op = &body[id];
            checker.check(op, place.scope, found);
            let is_scope = cx.name(op.name) == "gpu.launch";
            open.extend(op.inline_regions().iter().map(|&region| Place {
                region,
                owner: Some(id),
                scope: if is_scope { region } else { place.scope },
            }));
        }
    }
}

impl Checker<'_> {
    /// What is defined around a scope is a symbol in it.
    fn validity(&self, value: Value, scope: RegionId) -> Validity {
        match self.values[value] {
            Some((validity, own)) if own == scope => validity,
            Some(_) => Validity::Symbol,
            None => Validity::None,
        }
    }

    fn define_values(&mut self, Place { region, owner, scope }: Place) {
        let body = self.body;
        let is_loop = owner.is_some_and(|op| {
            matches!(self.cx.name(body[op].name), "affine.for" | "affine.parallel")
        });
        let top_level = (region == scope).then_some(Validity::TopLevel);
        for block in body[region].blocks.iter().map(|&block| &body[block]) {
            let argument = if is_loop { Validity::Dimension } else { Validity::None };
            for &value in &block.arguments {
                self.values[value] = Some((top_level.unwrap_or(argument), scope));
            }
            for op in block.ops.iter().map(|&op| &body[op]) {
                let validity = top_level.unwrap_or_else(|| self.of_results(op, scope));
                op.results().for_each(|value| self.values[value] = Some((validity, scope)));
            }
        }
    }

    /// How valid the results of an op are that is not at the top level.
    fn of_results(&self, op: &Op, scope: RegionId) -> Validity {
        let (cx, body) = (self.cx, self.body);
        let of_index = |&value: &Value| match body.type_of(value) {
            Type::INDEX => self.validity(value, scope),
            _ => Validity::None,
        };
        let least = op.operands.iter().map(of_index).fold(Validity::Symbol, Ord::min);
        match cx.name(op.name) {
            _ if is_constant(cx, op) => Validity::Symbol,
            "affine.apply" | "affine.delinearize_index" | "affine.linearize_index" => least,
            "memref.dim" | "tensor.dim" => self.of_size(op, scope),
            _ if least == Validity::Symbol && self.is_pure(op) => Validity::Symbol,
            _ => Validity::None,
        }
    }

    fn of_size(&self, dim: &Op, scope: RegionId) -> Validity {
        let body = self.body;
        let (source, index) = (dim.operands[0], dim.operands[1]);
        let is_size = |&value: &Value| {
            body.type_of(value) != Type::INDEX || self.validity(value, scope) >= Validity::Symbol
        };
        let is_sized_by_symbols = body.defining_op(source).is_some_and(|op| {
            matches!(self.cx.name(op.name), "memref.alloc" | "memref.view" | "memref.subview")
                && op.operands.iter().all(is_size)
        });
        let is_known = body.defining_op(index).is_some_and(|op| is_constant(self.cx, op));
        match self.validity(source, scope) == Validity::TopLevel || is_known && is_sized_by_symbols
        {
            true => Validity::Symbol,
            false => Validity::None,
        }
    }

    /// Whether MLIR takes an op to be pure, which it does more readily than satura.
    fn is_pure(&self, op: &Op) -> bool {
        let (cx, facts) = (self.cx, self.cx.facts(op.name));
        let divides_safely = |operator: Operator| {
            let divisor = self.body.defining_op(op.operands[1]);
            matches!(operator, Operator::RemS | Operator::RemU | Operator::FloorDivS)
                || divisor.is_some_and(|op| is_constant(cx, op))
        };
        let scalar = scalar::decode(cx, self.body, op).map(|scalar| scalar.operator);
        facts.effects.is_empty()
            && !op.has_regions()
            && (facts.traits.contains(Traits::SPECULATABLE)
                || matches!(cx.name(op.name), "affine.min" | "affine.max")
                || scalar.is_some_and(|operator| operator.may_trap() && divides_safely(operator)))
    }

    fn check(&self, op: &Op, scope: RegionId, found: &mut Vec<Breach>) {
        let Some(name) = self.cx.name(op.name).strip_prefix("affine.") else { return };
        let is_free = |at: usize| match name {
            "yield" | "min" | "max" | "delinearize_index" | "linearize_index" => true,
            "store" | "vector_store" => at == 0,
            "for" => at + op.results().len() >= op.operands.len(),
            _ => false,
        };
        for (at, &value) in op.operands.iter().enumerate() {
            let reasons: &[&str] = match self.validity(value, scope) {
                _ if self.body.type_of(value) != Type::INDEX || is_free(at) => &[],
                Validity::Dimension if name == "apply" => &[DIMENSION],
                _ if name == "apply" => &[],
                Validity::None => &[NO_SYMBOL, NO_DIMENSION],
                Validity::Dimension => &[NO_SYMBOL],
                Validity::Symbol | Validity::TopLevel => &[],
            };
            found.extend(reasons.iter().map(|reason| Breach::new(op, at, reason)));
        }
    }
}
