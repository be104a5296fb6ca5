//! The type and attribute constraints of ODS, which upstream gives to PDLL as C++.
//!
//! Their predicates are written in a small part of C++, which is interpreted. A constraint that
//! uses anything else is missing as a whole. One that is understood may still have no answer for some
//! type, as when it asks whether a user's type has an interface. Then neither it nor its negation
//! holds.

mod classes;
mod expr;
mod functions;
mod parser;

use std::sync::Arc;

use self::expr::{Expr, Object};
use super::{Definition, Native};
use crate::ir::facts::constraints::{Constraints, Subject};
use crate::ir::{Attr, Context, Type};
use crate::pdl::Sort;

/// A constraint whose predicate is understood.
#[derive(Clone, Debug)]
pub(crate) struct Predicate {
    subject: Subject,
    expr: Arc<Expr>,
}

/// The constraint `name`: the sort of its argument, and its predicate or why that is of no use.
pub(in crate::pdl) fn find(
    constraints: &Constraints,
    name: &str,
) -> Option<(Sort, Result<Predicate, String>)> {
    let (subject, code) = constraints.find(name)?;
    let (sort, expr) = match subject {
        Subject::Type => (Sort::Type, parser::parse(constraints, code)),
        Subject::Attr => (Sort::Attr, parser::parse(constraints, code)),
        Subject::Op => (Sort::Op, Err("it asks for an op's interface".into())),
    };
    Some((sort, expr.map(|expr| Predicate { subject, expr: Arc::new(expr) })))
}

impl Predicate {
    /// The native for a call of it. For one that is `negated`, no answer counts as success.
    pub(super) fn define(&self, name: &str, negated: bool) -> Definition {
        let expr = self.expr.clone();
        let holds =
            move |cx: &Context, subject| expr.holds(cx, &mut vec![subject]).unwrap_or(negated);
        match self.subject {
            Subject::Type => {
                (move |cx: &Context, ty: Type| holds(cx, Object::Type(ty))).define(name)
            }
            _ => (move |cx: &Context, attr: Attr| holds(cx, Object::Attr(attr))).define(name),
        }
    }
}

#[cfg(test)]
mod tests;
