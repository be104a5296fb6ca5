//! PDLL's implicit conversions: an op to its results, and a tuple to a range.

use std::sync::Arc;

use super::ast::{Constraints, ExprId, ExprKind, Exprs, Ty, Variable};
use super::parser::{Parser, Section};
use crate::ir::facts::{Arity, Group};
use crate::ir::{OpFacts, Traits};
use crate::pdl::pattern::{Checked, Place, Sort};

impl Parser<'_, '_> {
    /// The definition of the op that `ty` names, if its `.td` file was included.
    pub fn definition(&self, ty: &Ty) -> Option<Arc<OpFacts>> {
        let Ty::Op(Some(name)) = ty else { return None };
        let defines =
            |dialect: &str| name.strip_prefix(dialect).is_some_and(|op| op.starts_with('.'));
        self.reader.defined.iter().find(|dialect| defines(dialect))?;
        Some(self.reader.dialects.facts(name))
            .filter(|facts| facts.traits.contains(Traits::SIGNATURE))
    }

    /// `expr` as a `to`.
    pub fn convert(&mut self, expr: ExprId, to: &Ty) -> Checked<ExprId> {
        let (from, place) = (self.type_of(expr), self.place_of(expr));
        match (from, to) {
            (Ty::Plain(a), Ty::Plain(b)) if a.element() == b.element() => Ok(expr),
            (Ty::Op(_), Ty::Op(None)) => Ok(expr),
            (Ty::Op(a), Ty::Op(b)) if a == b => Ok(expr),
            (Ty::Op(_), Ty::Plain(Sort::ValueRange)) => {
                Ok(self.add(ExprKind::Results { op: expr, group: None }, Ty::VALUES, place))
            }
            (Ty::Op(_), Ty::Plain(Sort::Value)) => {
                if let Some(facts) = self.definition(from) {
                    let required = facts.results.iter().filter(|group| group.arity == Arity::One);
                    if facts.results.is_empty() || required.count() > 1 {
                        return place.fail(format!("{from} does not have exactly one result"));
                    }
                }
                Ok(self.add(ExprKind::Result { op: expr, index: 0 }, Ty::VALUE, place))
            }
            (Ty::Tuple(_), Ty::Plain(range)) if range.is_range() => {
                if self.section != Section::Rewrite {
                    return place.fail("a tuple becomes a range only in a rewrite");
                }
                self.convert_elements(expr, to, &|_| to, ExprKind::Range)
            }
            (Ty::Tuple(have), Ty::Tuple(want)) if have.len() == want.len() => {
                self.convert_elements(expr, to, &|index| &want[index].1, ExprKind::Tuple)
            }
            _ => place.fail(format!("expected {to}, but this is {from}")),
        }
    }

    /// Evaluates a tuple once, and joins its converted elements into a `to`.
    fn convert_elements<'t>(
        &mut self,
        expr: ExprId,
        to: &Ty,
        wanted: &dyn Fn(usize) -> &'t Ty,
        join: fn(Exprs) -> ExprKind,
    ) -> Checked<ExprId> {
        let (ty, place) = (self.type_of(expr).clone(), self.place_of(expr));
        let Ty::Tuple(parts) = &ty else { return Ok(expr) };
        let held =
            Variable { ty: ty.clone(), constraints: Constraints::default(), value: Some(expr) };
        let held = self.reader.ast.add_variable(held);
        let first = self.add(ExprKind::Define(held), ty.clone(), place);
        let tuple = self.add(ExprKind::Variable(held), ty.clone(), place);
        let mut elements = Exprs::new();
        for (index, part) in parts.iter().enumerate() {
            let element = self.add(ExprKind::Element { tuple, index }, part.1.clone(), place);
            elements.push(self.convert(element, wanted(index))?);
        }
        let then = self.add(join(elements), to.clone(), place);
        Ok(self.add(ExprKind::Sequence { first, then }, to.clone(), place))
    }

    /// Converts an op's operands or result types, which are of the sort `one` or ranges of it.
    pub fn fit_groups(
        &mut self,
        exprs: &mut Exprs,
        groups: Option<&[Group]>,
        one: Sort,
        place: Place,
    ) -> Checked<()> {
        let range = if one == Sort::Value { Ty::VALUES } else { Ty::TYPES };
        let groups = groups.filter(|_| exprs.len() != 1);
        if let Some(groups) = groups.filter(|groups| groups.len() != exprs.len()) {
            if !exprs.is_empty() || groups.iter().any(|group| group.arity == Arity::One) {
                let what = if one == Sort::Value { "operand" } else { "result" };
                let (wanted, given) = (groups.len(), exprs.len());
                return place
                    .fail(format!("this op has {wanted} {what} groups, but {given} are given"));
            }
            if self.section == Section::Rewrite {
                let empty = |_| self.add(ExprKind::Range(Exprs::new()), range.clone(), place);
                exprs.extend(groups.iter().map(empty));
            }
            return Ok(());
        }
        for (at, expr) in exprs.iter_mut().enumerate() {
            let is_one = groups.is_some_and(|groups| groups[at].arity == Arity::One);
            *expr = self.convert(*expr, &if is_one { Ty::Plain(one) } else { range.clone() })?;
        }
        Ok(())
    }
}
