//! Numbers the types of one graph, so that a node can hold its type in a few bits.

use ahash::AHashMap;

use super::{Sort, Terms, node::MAX_INDEX};
use crate::dialect::scalar::{Flags, Lane};
use crate::ir::{DYNAMIC, Table, Type, TypeKind};

#[derive(Clone, Copy)]
struct SortData {
    ty: Type,
    lane: Lane,
    flags: Flags,
    plain: Sort,
    is_shaped: bool,
}

#[derive(Default)]
pub(super) struct Sorts {
    data: Table<Sort, SortData>,
    index: AHashMap<(Type, Flags), Sort>,
}

impl Sorts {
    pub fn len(&self) -> usize {
        self.data.len()
    }
}

impl Terms<'_> {
    /// The sort of a type.
    #[inline]
    pub fn sort(&mut self, ty: Type) -> Sort {
        // Most functions have only a few types.
        match self.sorts.data.rows().iter().take(4).find(|data| data.ty == ty) {
            Some(data) => data.plain,
            None => self.intern_sort(ty, Flags::empty(), None),
        }
    }

    /// The sort of a type, if the graph has met it.
    pub fn known_sort(&self, ty: Type) -> Option<Sort> {
        self.sorts.index.get(&(ty, Flags::empty())).copied()
    }

    /// `sort` with the fast-math flags among `flags`, for a float node.
    #[inline]
    pub fn flagged(&mut self, sort: Sort, flags: Flags) -> Sort {
        let SortData { ty, plain, .. } = self.sorts.data[sort];
        match flags & Flags::FAST {
            flags if flags.is_empty() => plain,
            flags => self.intern_sort(ty, flags, Some(plain)),
        }
    }

    fn intern_sort(&mut self, ty: Type, flags: Flags, plain: Option<Sort>) -> Sort {
        let (cx, Sorts { data, index }) = (self.setting.cx, &mut self.sorts);
        if data.len() >= MAX_INDEX {
            return Sort(0);
        }
        *index.entry((ty, flags)).or_insert_with(|| {
            let is_shaped = matches!(cx.ty(ty), TypeKind::Vector { .. } | TypeKind::Tensor { .. });
            let plain = plain.unwrap_or(data.next_key());
            data.push(SortData { ty, lane: Lane::of(cx, ty), flags, plain, is_shaped })
        })
    }

    /// The sort of the same shape whose elements have the type `element`.
    pub fn with_element(&mut self, sort: Sort, element: Type) -> Sort {
        let cx = self.setting.cx;
        let ty = match cx.ty(self.ty(sort)) {
            TypeKind::Vector { shape, scalable, .. } => {
                let (shape, scalable) = (shape.clone(), scalable.clone());
                cx.intern_type(TypeKind::Vector { shape, scalable, element })
            }
            TypeKind::Tensor { shape, encoding, .. } => cx.intern_type(TypeKind::Tensor {
                shape: shape.clone(),
                element,
                encoding: *encoding,
            }),
            _ => element,
        };
        self.sort(ty)
    }

    /// The sort of a comparison of two values of `sort`.
    #[inline]
    pub fn boolean(&mut self, sort: Sort) -> Sort {
        if self.is_shaped(sort) { self.with_element(sort, Type::I1) } else { self.sort(Type::I1) }
    }

    /// The type of a sort.
    #[inline]
    pub fn ty(&self, sort: Sort) -> Type {
        self.sorts.data[sort].ty
    }

    /// What each lane of a sort holds.
    #[inline]
    pub fn lane(&self, sort: Sort) -> Lane {
        self.sorts.data[sort].lane
    }

    /// The fast-math flags of a sort.
    #[inline]
    pub fn flags(&self, sort: Sort) -> Flags {
        self.sorts.data[sort].flags
    }

    /// A sort without its flags.
    #[inline]
    pub fn plain(&self, sort: Sort) -> Sort {
        self.sorts.data[sort].plain
    }

    /// Whether a sort is a vector or a tensor.
    #[inline]
    pub fn is_shaped(&self, sort: Sort) -> bool {
        self.sorts.data[sort].is_shaped
    }

    /// Whether a constant can be written of this sort.
    pub(super) fn has_constants(&self, sort: Sort) -> bool {
        match self.is_shaped(sort).then(|| self.setting.cx.ty(self.ty(sort))) {
            Some(TypeKind::Tensor { shape, encoding, .. }) => {
                encoding.is_none() && shape.as_ref().is_some_and(|shape| !shape.contains(&DYNAMIC))
            }
            _ => true,
        }
    }

    #[inline]
    pub(super) fn is_narrow(&self, sort: Sort) -> bool {
        self.lane(sort).width().is_some_and(|width| width <= 64)
    }
}
