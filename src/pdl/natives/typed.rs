//! Turns a Rust function over typed arguments into a [`Definition`].

use std::sync::Arc;

use super::{Definition, Int, Item, Op, Value};
use crate::dialect::scalar::{constant_attr, constant_of_attr};
use crate::ir::{Attr, AttrKind, Context, Type};
use crate::pdl::pattern::Sort;

/// What a native can take: [`Attr`], [`Int`], [`Type`], [`Value`], [`Op`], `Vec<Type>` or
/// `Vec<Value>`.
pub trait Argument: Sized {
    /// What PDLL calls it.
    const SORT: Sort;

    /// `None` makes the native fail.
    fn from_item(cx: &Context, item: Item) -> Option<Self>;
}

/// What a native can give: `bool`, any [`Argument`] but an [`Op`], a pair or triple of those, or an
/// `Option` of them. `false` and `None` cancel the match.
pub trait Outcome {
    /// What PDLL calls each result.
    fn sorts() -> Vec<Sort>;

    /// The results, unless the native has failed.
    fn into_items(self, cx: &Context) -> Option<Vec<Item>>;
}

/// A function of a [`Context`] and up to five [`Argument`]s that gives an [`Outcome`].
pub trait Native<Arguments> {
    /// The function under `name`, with its types erased.
    fn define(self, name: &str) -> Definition;
}

macro_rules! exchange {
    ($ty:ty, $sort:ident, $variant:ident, $take:expr, $give:expr) => {
        impl Argument for $ty {
            const SORT: Sort = Sort::$sort;

            fn from_item(cx: &Context, item: Item) -> Option<Self> {
                let Item::$variant(inner) = item else { return None };
                $take(cx, inner)
            }
        }

        impl Outcome for $ty {
            fn sorts() -> Vec<Sort> {
                vec![Sort::$sort]
            }

            fn into_items(self, cx: &Context) -> Option<Vec<Item>> {
                Some(vec![Item::$variant($give(cx, self)?)])
            }
        }
    };
}

fn same<T>(_: &Context, value: T) -> Option<T> {
    Some(value)
}

fn only<T>(_: &Context, mut list: Vec<T>) -> Option<T> {
    list.pop().filter(|_| list.is_empty())
}

fn alone<T>(_: &Context, value: T) -> Option<Vec<T>> {
    Some(vec![value])
}

fn read_int(cx: &Context, attr: Attr) -> Option<Int> {
    let (element, ty) = match *cx.attr(attr) {
        AttrKind::Int { ty, .. } => (attr, ty),
        AttrKind::Splat { element, ty } => (element, ty),
        _ => return None,
    };
    let bits = constant_of_attr(cx, attr, ty)?;
    matches!(cx.attr(element), AttrKind::Int { .. }).then_some(Int { bits, ty })
}

fn write_int(cx: &Context, int: Int) -> Option<Attr> {
    let width = crate::dialect::scalar::Lane::of(cx, int.ty).width()?;
    constant_attr(cx, &int.bits.resize(width, false), int.ty)
}

exchange!(Attr, Attr, Attr, same, same);
exchange!(Int, Attr, Attr, read_int, write_int);
exchange!(Type, Type, Types, only, alone);
exchange!(Value, Value, Values, only, alone);
exchange!(Vec<Type>, TypeRange, Types, same, same);
exchange!(Vec<Value>, ValueRange, Values, same, same);

impl Argument for Op {
    const SORT: Sort = Sort::Op;

    fn from_item(_: &Context, item: Item) -> Option<Self> {
        if let Item::Op(op) = item { Some(op) } else { None }
    }
}

impl Outcome for bool {
    fn sorts() -> Vec<Sort> {
        Vec::new()
    }

    fn into_items(self, _: &Context) -> Option<Vec<Item>> {
        self.then(Vec::new)
    }
}

impl<T: Outcome> Outcome for Option<T> {
    fn sorts() -> Vec<Sort> {
        T::sorts()
    }

    fn into_items(self, cx: &Context) -> Option<Vec<Item>> {
        self?.into_items(cx)
    }
}

impl<A: Outcome, B: Outcome> Outcome for (A, B) {
    fn sorts() -> Vec<Sort> {
        [A::sorts(), B::sorts()].concat()
    }

    fn into_items(self, cx: &Context) -> Option<Vec<Item>> {
        Some([self.0.into_items(cx)?, self.1.into_items(cx)?].concat())
    }
}

impl<A: Outcome, B: Outcome, C: Outcome> Outcome for (A, B, C) {
    fn sorts() -> Vec<Sort> {
        <(A, (B, C))>::sorts()
    }

    fn into_items(self, cx: &Context) -> Option<Vec<Item>> {
        (self.0, (self.1, self.2)).into_items(cx)
    }
}

macro_rules! native {
    ($($argument:ident),*) => {
        impl<F, R: Outcome, $($argument: Argument),*> Native<($($argument,)*)> for F
        where
            F: Fn(&Context, $($argument),*) -> R + Send + Sync + 'static,
        {
            fn define(self, name: &str) -> Definition {
                let function = move |cx: &Context, items: Vec<Item>| {
                    let mut items = items.into_iter();
                    self(cx, $($argument::from_item(cx, items.next()?)?),*).into_items(cx)
                };
                Definition {
                    name: name.into(),
                    parameters: vec![$($argument::SORT),*],
                    results: R::sorts(),
                    function: Arc::new(function),
                }
            }
        }
    };
}

native!(A);
native!(A, B);
native!(A, B, C);
native!(A, B, C, D);
native!(A, B, C, D, E);
