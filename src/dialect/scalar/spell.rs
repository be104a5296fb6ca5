//! Writes a scalar operator as an op.

use smallvec::{SmallVec, smallvec};

use super::properties::{FlagProperty, predicate_key, write_predicate};
use super::table::{self, Form, Row};
use super::{Bits, Family, Flags, Operand, Operator};
use crate::ir::{Attr, Context, OpName, Type};

/// An op that is ready to be built.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spelled {
    pub name: OpName,
    pub properties: Attr,
    /// For each operand of the op, its position among those of the operator.
    pub operands: SmallVec<[u8; 3]>,
}

/// The row in `form` that can be written on these types, and the family that it is in.
fn find(
    cx: &Context,
    family: Family,
    operator: Operator,
    form: Form,
    (operand, result): (Type, Type),
) -> Option<(Family, &'static Row)> {
    let mut rows = table::rows(family, operator).iter();
    let usable = |row: &&Row| {
        row.form == form && row.fits(cx, family, operand, result) && row.is_portable(cx, result)
    };
    match rows.find(usable) {
        None if family == Family::Index && form == Form::Plain => {
            find(cx, Family::Arith, operator, form, (operand, result))
        }
        row => Some((family, row?)),
    }
}

/// The name of the op that `family` may newly use for `operator`, given the types of the first
/// operand and of the result. The `index` dialect borrows from `arith` what it lacks.
pub fn spelling(
    cx: &Context,
    family: Family,
    operator: Operator,
    operand_ty: Type,
    result_ty: Type,
) -> Option<&'static str> {
    Some(&find(cx, family, operator, Form::Plain, (operand_ty, result_ty))?.1.name)
}

/// The op for `operator`, wherever [`spelling`] names one. It keeps those of `flags` that it can hold.
///
/// `operands` tells which are constants: they go to the right, or into an op that implies them.
pub fn spell(
    cx: &Context,
    family: Family,
    operator: Operator,
    flags: Flags,
    operand_ty: Type,
    result_ty: Type,
    operands: &[Option<&Bits>],
) -> Option<Spelled> {
    let in_form = |family, form| find(cx, family, operator, form, (operand_ty, result_ty));
    let plain = in_form(family, Form::Plain)?;
    let constant = |at: u8| operands.get(usize::from(at)).copied().flatten();
    let constant_first = constant(0).is_some() && constant(1).is_none();
    let mut order: SmallVec<[u8; 3]> = (0..operator.arity() as u8).collect();
    if constant_first && operator.is_commutative() {
        order.swap(0, 1);
    }
    let special = match operator {
        Operator::Xor if constant(order[1]).is_some_and(Bits::is_ones) => {
            Some((Form::Not, smallvec![order[0]]))
        }
        Operator::Sub if constant(0).is_some_and(Bits::is_zero) => {
            Some((Form::Negate, smallvec![1]))
        }
        _ if constant_first => Some((Form::Swap, smallvec![1, 0])),
        _ => None,
    };
    let special = special.and_then(|(form, order)| Some((in_form(plain.0, form)?, order)));
    let ((family, row), operands) = special.unwrap_or((plain, order));

    let properties = properties(cx, family, row, flags);
    Some(Spelled { name: cx.intern_name(&row.name), properties, operands })
}

/// Every op of `family` that decodes to `operator` on these types, whether or not it may be newly
/// used: its name, its properties, and its operands as [`decode`](super::decode) gives them.
pub fn spellings(
    cx: &Context,
    family: Family,
    operator: Operator,
    flags: Flags,
    operand_ty: Type,
    result_ty: Type,
) -> Vec<(OpName, Attr, SmallVec<[Operand; 3]>)> {
    let rows = table::rows(family, operator).iter();
    let found: Vec<_> = rows
        .filter(|row| row.fits(cx, family, operand_ty, result_ty))
        .map(|row| (cx.intern_name(&row.name), properties(cx, family, row, flags), row.operands()))
        .collect();
    if found.is_empty() && family == Family::Index {
        return spellings(cx, Family::Arith, operator, flags, operand_ty, result_ty);
    }
    found
}

fn properties(cx: &Context, family: Family, row: &Row, flags: Flags) -> Attr {
    let operator = row.operator;
    let mut entries = Vec::new();
    if let Some(number) = row.predicate {
        entries.push((predicate_key(family).into(), write_predicate(cx, family, number)));
    }
    // A float conversion is the one op whose fast-math property has no default.
    let omitted = operator.is_float() && operator.is_cast() && flags.is_empty();
    if let Some(property) = FlagProperty::of(family, operator).filter(|_| !omitted) {
        entries.extend(property.write(cx, flags).map(|value| (property.key.into(), value)));
    }
    cx.dict(entries)
}
