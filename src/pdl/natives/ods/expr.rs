//! A predicate as a tree, and its value. `None` is no answer.

use num_bigint::BigInt;
use num_traits::{ToPrimitive, Zero};

use super::classes::Class;
use super::functions::Function;
use crate::dialect::classes::Query;
use crate::ir::{Attr, Context, Type};

/// A C++ value.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Object {
    /// An integer or a `bool`.
    Int(BigInt),
    /// An `APInt`, by its signed value.
    Bits {
        value: BigInt,
        width: u32,
    },
    Text(String),
    Type(Type),
    Attr(Attr),
    List(Vec<Object>),
    Null,
}

impl Object {
    pub fn int(value: impl Into<BigInt>) -> Self {
        Self::Int(value.into())
    }

    pub fn as_int(&self) -> Option<&BigInt> {
        if let Self::Int(value) = self { Some(value) } else { None }
    }

    pub fn as_index(&self) -> Option<usize> {
        self.as_int()?.to_usize()
    }
}

#[derive(Debug)]
pub(super) enum Expr {
    Constant(Object),
    /// Counted from the innermost one that is bound.
    Variable(usize),
    List(Vec<Expr>),
    /// `&&` if the flag is set, else `||`.
    Junction(bool, Vec<Expr>),
    /// `condition ? a : b`.
    Choice(Box<[Expr; 3]>),
    Isa(Vec<Class>, Box<Expr>),
    /// A function, an operator, or a method of the first argument.
    Call(Function, Vec<Expr>),
    Query(Query, Box<Expr>),
    /// Evaluates `body` with one more variable.
    Apply {
        body: Box<Expr>,
        argument: Box<Expr>,
    },
    /// `all_of` if `is_all`, else `any_of`.
    Quantifier {
        is_all: bool,
        list: Box<Expr>,
        body: Box<Expr>,
    },
}

impl Expr {
    pub fn holds(&self, cx: &Context, variables: &mut Vec<Object>) -> Option<bool> {
        truth(&self.value(cx, variables)?)
    }

    fn value(&self, cx: &Context, variables: &mut Vec<Object>) -> Option<Object> {
        let mut each = |all: &[Expr]| -> Option<Vec<Object>> {
            all.iter().map(|expr| expr.value(cx, variables)).collect()
        };
        match self {
            Self::Constant(object) => Some(object.clone()),
            Self::List(items) => each(items).map(Object::List),
            Self::Call(function, arguments) => function(cx, &each(arguments)?),
            Self::Variable(depth) => variables.iter().rev().nth(*depth).cloned(),
            Self::Junction(is_all, parts) => {
                junction(*is_all, parts.iter().map(|part| part.holds(cx, variables)))
            }
            Self::Choice(parts) => {
                parts[if parts[0].holds(cx, variables)? { 1 } else { 2 }].value(cx, variables)
            }
            Self::Isa(classes, argument) => {
                let object = argument.value(cx, variables)?;
                junction(false, classes.iter().map(|class| class.contains(cx, &object)))
            }
            Self::Query(query, argument) => match argument.value(cx, variables)? {
                Object::Type(ty) => query(cx, ty).map(Object::int),
                _ => None,
            },
            Self::Apply { body, argument } => {
                body.value_with(argument.value(cx, variables)?, cx, variables)
            }
            Self::Quantifier { is_all, list, body } => {
                let items = super::functions::items(cx, &list.value(cx, variables)?)?.into_iter();
                junction(*is_all, items.map(|item| truth(&body.value_with(item, cx, variables)?)))
            }
        }
    }

    fn value_with(
        &self,
        bound: Object,
        cx: &Context,
        variables: &mut Vec<Object>,
    ) -> Option<Object> {
        variables.push(bound);
        let value = self.value(cx, variables);
        variables.pop();
        value
    }
}

pub(super) fn truth(object: &Object) -> Option<bool> {
    match object {
        Object::Int(value) | Object::Bits { value, width: 1 } => Some(!value.is_zero()),
        Object::Type(_) | Object::Attr(_) => Some(true),
        Object::Null => Some(false),
        _ => None,
    }
}

/// Whether all or any of the `parts` hold. One without an answer matters only if no other decides.
fn junction(is_all: bool, parts: impl Iterator<Item = Option<bool>>) -> Option<Object> {
    let mut answer = Some(is_all);
    for part in parts {
        match part {
            Some(holds) if holds != is_all => return Some(Object::int(holds)),
            Some(_) => {}
            None => answer = None,
        }
    }
    answer.map(Object::int)
}
