//! Skips boxes that are made only to be indexed, or to be boxed again.
//!
//! Neither `fir.array_coor` nor `fir.rebox` reads the lower bounds of its box: each has its own shift.

use super::build::{Bounds, Boxing, converted, embox, grouped};
use super::types::FirType;
use crate::dialect::{Definition, Editor, Simplified};
use crate::ir::Attr;

/// Whether a `fir.rebox` changes nothing but lower bounds and attributes.
fn only_shifts(boxing: &Boxing, editor: &dyn Editor) -> bool {
    boxing.from.is_box()
        && boxing.slice.is_none()
        && boxing.bounds.extents.is_empty()
        && boxing.keeps_elements(editor)
}

/// `fir.array_coor` on a box.
pub(super) fn element_of_box<'c>(
    op: &Definition<'c>,
    editor: &mut dyn Editor<'c>,
) -> Option<Simplified> {
    let [&[boxed], shape, [], indices, lengths] = op.groups()? else { return None };
    let (inner, result) = (Boxing::of(editor, boxed)?, *op.results.first()?);
    let is_typed = FirType::of(op.cx, result).pointee() == inner.to.element();
    (is_typed && inner.from.rank() == Some(indices.len())).then_some(())?;
    let is_sized = inner.to.element()?.character().is_none_or(|(_, length)| length.is_some());
    let shape = if only_shifts(&inner, editor) {
        shape.into()
    } else if inner.is_dense(editor) && is_sized && lengths.is_empty() {
        Bounds { lower: Bounds::read(editor, shape)?.lower, ..inner.bounds }.write(editor)?
    } else {
        return None;
    };
    let groups = [&[inner.source], &shape[..], &[], indices, lengths];
    Some(grouped(editor, (op.name, op.properties), &groups, result).into())
}

/// `fir.rebox`.
pub(super) fn box_of_box<'c>(
    op: &Definition<'c>,
    editor: &mut dyn Editor<'c>,
) -> Option<Simplified> {
    let outer = Boxing::read(editor, op).filter(|outer| outer.keeps_elements(editor))?;
    let inner = Boxing::of(editor, outer.source).filter(|inner| inner.keeps_elements(editor))?;
    let (result, slice) = (op.results[0], outer.slice.as_slice());
    let rebox = |editor: &mut dyn Editor, bounds: &Bounds, slice| {
        let shape = bounds.write(editor)?;
        Some(grouped(editor, (op.name, Attr::EMPTY), &[&[inner.source], &shape, slice], result))
    };
    let is_plain = only_shifts(&outer, editor) && outer.bounds.lower.is_empty();
    let merged = if only_shifts(&inner, editor) {
        rebox(editor, &outer.bounds, slice)?
    } else if inner.is_dense(editor) {
        let mut bounds = outer.bounds.clone();
        let mut address = inner.source;
        if bounds.extents.is_empty() {
            (inner.from.rank() == inner.to.rank()).then_some(())?;
            bounds.extents = inner.bounds.extents;
        } else {
            // Reshaping a scalar gives a stride of its own.
            inner.to.rank().filter(|&rank| rank > 0 && slice.is_empty())?;
            address = converted(editor, address, outer.to.address(op.cx)?);
        }
        let shape = bounds.write(editor)?;
        embox(editor, address, [&shape, slice, &inner.lengths], result)
    } else if is_plain && inner.slice.is_some() {
        // A section starts at 1 already.
        if inner.from.is_box() {
            rebox(editor, &inner.bounds, inner.slice.as_slice())?
        } else {
            let shape = inner.bounds.write(editor)?;
            embox(editor, inner.source, [&shape, inner.slice.as_slice(), &inner.lengths], result)
        }
    } else {
        return None;
    };
    Some(merged.into())
}
