//! Passes what is in registers to a native, and its results back.

use super::frame::{Frame, View};
use crate::egraph::terms::{Id, Terms};
use crate::ir::Type;
use crate::pdl::Sort;
use crate::pdl::bytecode::{NativeCall, Reg};
use crate::pdl::equation::Bound;
use crate::pdl::natives::{Item, Known, Op, Origin, Value};

/// The results of a native, unless it fails.
pub(super) fn call(terms: &Terms, frame: &Frame, call: &NativeCall) -> Option<Vec<Item>> {
    let argument = |&(reg, sort): &(Reg, Sort)| match sort {
        Sort::Attr => Item::Attr(frame.attr(reg)),
        Sort::Op => Item::Op(op(terms, frame, frame.view(reg))),
        Sort::Type | Sort::TypeRange => Item::Types(types(frame.items(reg))),
        Sort::Value | Sort::ValueRange => Item::Values(values(terms, frame.items(reg))),
    };
    call.native.call(terms.setting.cx, call.arguments.iter().map(argument).collect())
}

/// Puts `items` in the registers from `out` on. `class_of` gives the class of each value.
pub(super) fn store(
    frame: &mut Frame,
    out: Reg,
    items: Vec<Item>,
    class_of: &mut dyn FnMut(&Value) -> Option<Id>,
) -> Option<()> {
    for (out, item) in (usize::from(out)..).zip(items) {
        frame.registers[out] = match item {
            Item::Attr(attr) => attr.0.into(),
            Item::Types(types) => frame.list(types.iter().map(|ty| ty.0)).into(),
            Item::Values(values) => {
                let classes: Option<Vec<Id>> = values.iter().map(&mut *class_of).collect();
                frame.list_of_classes(classes?).into()
            }
            Item::Op(_) => return None,
        };
    }
    Some(())
}

/// The class of a value that the native was given. A constraint can make no other.
pub(super) fn matched_class(value: &Value) -> Option<Id> {
    match value.origin {
        Origin::Class(class) => Some(Id::from(class as usize)),
        Origin::Made(_) => None,
    }
}

fn types(items: &[u32]) -> Vec<Type> {
    items.iter().map(|&ty| Type(ty)).collect()
}

fn values(terms: &Terms, items: &[u32]) -> Vec<Value> {
    let value = |&item: &u32| {
        let class = Id::from(item as usize);
        let (ty, constant) = (terms.ty(terms.sort_of(class)), terms.bits(class));
        Value { ty, constant, known: known(terms, class), origin: Origin::Class(item) }
    };
    items.iter().map(value).collect()
}

fn known(terms: &Terms, class: Id) -> Option<Known> {
    let bound = |bound| terms.facts(class).bound(bound, terms.lane(terms.sort_of(class)));
    Some(Known {
        zeros: bound(Bound::Zeros)?,
        ones: bound(Bound::Ones)?,
        unsigned: (bound(Bound::LowUnsigned)?, bound(Bound::HighUnsigned)?),
        signed: (bound(Bound::LowSigned)?, bound(Bound::HighSigned)?),
    })
}

fn op(terms: &Terms, frame: &Frame, view: View) -> Op {
    let cx = terms.setting.cx;
    let entries = cx.entries(view.properties).iter().chain(cx.entries(view.attributes));
    Op {
        name: cx.name(view.name).into(),
        operands: values(terms, &frame.lists[view.operands.range()]),
        attributes: entries.map(|(name, value)| (name.to_string(), *value)).collect(),
        types: types(&frame.lists[view.types.range()]),
    }
}
