//! A box as its parts: the address, the size of an element, and three indices for each dimension.

use super::build::{Bounds, Boxing, box_dims, embox, on_indices, unary};
use super::origin;
use super::types::FirType;
use crate::dialect::scalar::Operator;
use crate::dialect::{Descriptors, Editor, Term, TermList};
use crate::ir::{Context, Type};

/// The parts of one box.
pub(super) struct Parts<'p>(pub &'p [Term]);

impl Parts<'_> {
    pub fn address(&self) -> Term {
        self.0[0]
    }

    pub fn element_size(&self) -> Term {
        self.0[1]
    }

    /// The lower bound, the extent and the stride.
    pub fn dimension(&self, which: usize) -> &[Term] {
        &self.0[2 + 3 * which..][..3]
    }
}

pub(super) struct Boxes;

impl Descriptors for Boxes {
    fn hindrance(&self, value: Term, address: Term, editor: &dyn Editor) -> Option<&'static str> {
        origin::hindrance(value, address, editor)
    }

    fn stand_in(&self, value: Term, address: Term, editor: &mut dyn Editor) -> Term {
        origin::stand_in(value, address, editor)
    }

    fn part_types(&self, cx: &Context, ty: Type) -> Option<Vec<Type>> {
        let ty = FirType::of(cx, ty);
        let indices = std::iter::repeat_n(Type::INDEX, 1 + 3 * ty.rank()?);
        Some(std::iter::once(ty.address(cx)?).chain(indices).collect())
    }

    fn take_apart(&self, value: Term, editor: &mut dyn Editor) -> TermList {
        let ty = FirType::of(editor.cx(), editor.ty(value));
        let mut parts = TermList::new();
        if let (Some(address), Some(rank)) = (ty.address(editor.cx()), ty.rank()) {
            parts.push(unary(editor, "fir.box_addr", value, address));
            parts.push(unary(editor, "fir.box_elesize", value, Type::INDEX));
            parts.extend((0..rank).flat_map(|which| box_dims(editor, value, which)));
        }
        parts
    }

    /// No op makes a box from strides or from a dynamic type.
    fn is_sum_of_parts(&self, value: Term, editor: &dyn Editor) -> bool {
        Boxing::of(editor, value).is_some_and(|boxing| {
            let lengths = usize::from(dynamic_kind(boxing.to).is_some());
            boxing.is_dense(editor) && boxing.lengths.len() == lengths
        })
    }

    fn put_together(&self, ty: Type, parts: &[Term], editor: &mut dyn Editor) -> Option<Term> {
        let (boxed, parts) = (FirType::of(editor.cx(), ty), Parts(parts));
        let dimensions = (0..boxed.rank()?).map(|which| parts.dimension(which));
        let (lower, extents) = dimensions.map(|dimension| (dimension[0], dimension[1])).unzip();
        let shape = Bounds { lower, extents }.write(editor)?;
        let mut lengths = TermList::new();
        if let Some(kind) = dynamic_kind(boxed) {
            let kind = editor.constant(Type::INDEX, kind);
            lengths.push(on_indices(editor, Operator::DivS, parts.element_size(), kind)?);
        }
        Some(embox(editor, parts.address(), [&shape, &[], &lengths], ty))
    }
}

/// The kind of the characters in a box, if their length is dynamic.
fn dynamic_kind(boxed: FirType) -> Option<u64> {
    let (kind, length) = boxed.element()?.character()?;
    (length.is_none() && kind > 0).then_some(kind)
}
