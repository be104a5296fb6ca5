//! Answers the inquiries about a box from what it was made of, as flang's code generation would.

use smallvec::smallvec;

use super::build::{self, Boxing, box_dims, converted, on_indices, select, unary};
use super::parts::Parts;
use super::types::FirType;
use crate::dialect::scalar::Operator;
use crate::dialect::{Definition, Editor, Known, Simplified, Term, TermList};
use crate::ir::Type;

/// The box that another is a copy of, under a new name or type of the same rank.
fn original(editor: &dyn Editor, boxed: Term) -> Option<Term> {
    if let Some(Known::Same(stored)) = editor.known(boxed) {
        return Some(stored);
    }
    let op = editor.definition(boxed).filter(|op| matches!(op.name, "fir.convert" | "fir.declare"));
    let source = *op?.operands.first()?;
    let [from, to] = [source, boxed].map(|term| FirType::of(editor.cx(), editor.ty(term)));
    (from.is_box() && from.rank()? == to.rank()?).then_some(source)
}

/// `fir.box_dims`.
pub(super) fn dimension<'c>(
    op: &Definition<'c>,
    editor: &mut dyn Editor<'c>,
) -> Option<Simplified> {
    let (&[boxed, which], [Type::INDEX, Type::INDEX, Type::INDEX]) =
        (&op.operands[..], &op.results[..])
    else {
        return None;
    };
    let rank = FirType::of(op.cx, editor.ty(boxed)).rank()?;
    let which = usize::try_from(editor.word(which)?).ok().filter(|&which| which < rank)?;
    let results = match (editor.known(boxed), original(editor, boxed)) {
        (Some(Known::Parts(parts)), _) => Parts(&parts).dimension(which).into(),
        (_, Some(source)) => box_dims(editor, source, which),
        _ => {
            let boxing = Boxing::of(editor, boxed)?;
            match boxing.slice {
                Some(slice) => sliced_dimension(editor, (boxed, &boxing), slice, which)?,
                None => whole_dimension(editor, (boxed, &boxing), which)?,
            }
        }
    };
    Some(Simplified::Results(results))
}

/// The extent and the stride of a dimension before any slice is taken.
fn unsliced(
    editor: &mut dyn Editor,
    (boxed, boxing): (Term, &Boxing),
    which: usize,
) -> Option<(Term, Term)> {
    let extents = &boxing.bounds.extents;
    let has_dimension = |which| boxing.from.is_box() && Some(which) < boxing.from.rank();
    if extents.is_empty() && has_dimension(which) {
        let source = box_dims(editor, boxing.source, which);
        return Some((source[1], source[2]));
    }
    let extent = *extents.get(which)?;
    let mut stride = match boxing.from.is_box() {
        true => has_dimension(0).then(|| box_dims(editor, boxing.source, 0)[2])?,
        false => unary(editor, "fir.box_elesize", boxed, Type::INDEX),
    };
    for &inner in &extents[..which] {
        stride = on_indices(editor, Operator::Mul, stride, inner)?;
    }
    Some((converted(editor, extent, Type::INDEX), stride))
}

/// An empty dimension starts at 1, whatever the shift says.
fn whole_dimension(
    editor: &mut dyn Editor,
    made: (Term, &Boxing),
    which: usize,
) -> Option<TermList> {
    let (extent, stride) = unsliced(editor, made, which)?;
    let [zero, one] = [0, 1].map(|word| editor.constant(Type::INDEX, word));
    let lower = match made.1.bounds.lower.get(which) {
        Some(&shift) if shift != one => {
            let is_empty = on_indices(editor, Operator::Eq, extent, zero)?;
            select(editor, is_empty, one, shift)?
        }
        _ => one,
    };
    Some(smallvec![lower, extent, stride])
}

/// The box has divided by the step already, so doing it again cannot trap.
fn sliced_dimension(
    editor: &mut dyn Editor,
    made: (Term, &Boxing),
    slice: Term,
    which: usize,
) -> Option<TermList> {
    let triples = build::triples(editor, slice)?.into_iter().enumerate();
    let mut kept = triples.filter_map(|(at, triple)| Some((at, triple.first, triple.range?)));
    let (at, first, (last, step)) = kept.nth(which)?;
    let (_, stride) = unsliced(editor, made, at)?;
    let stride = on_indices(editor, Operator::Mul, stride, step)?;
    let [zero, one] = [0, 1].map(|word| editor.constant(Type::INDEX, word));
    let span = on_indices(editor, Operator::Sub, last, first)?;
    let span = on_indices(editor, Operator::Add, span, step)?;
    let count = on_indices(editor, Operator::DivS, span, step)?;
    let is_positive = on_indices(editor, Operator::LtS, zero, count)?;
    Some(smallvec![one, select(editor, is_positive, count, zero)?, stride])
}

/// `fir.box_addr`. It never looks through a load or a declaration, which give the address its origin.
pub(super) fn address<'c>(op: &Definition<'c>, editor: &mut dyn Editor<'c>) -> Option<Simplified> {
    let (&[boxed], &[result]) = (&op.operands[..], &op.results[..]) else { return None };
    let boxing = Boxing::of(editor, boxed)?;
    (boxing.slice.is_none() && FirType::of(op.cx, result).is_reference()).then_some(())?;
    let address = match boxing.from.is_box() {
        true => unary(editor, "fir.box_addr", boxing.source, boxing.from.address(op.cx)?),
        false => boxing.source,
    };
    Some(converted(editor, address, result).into())
}

/// `fir.box_elesize`, which is in bytes.
pub(super) fn element_size<'c>(
    op: &Definition<'c>,
    editor: &mut dyn Editor<'c>,
) -> Option<Simplified> {
    let (&[boxed], &[result]) = (&op.operands[..], &op.results[..]) else { return None };
    let size = match (editor.known(boxed), original(editor, boxed)) {
        (Some(Known::Parts(parts)), _) => Parts(&parts).element_size(),
        (_, Some(source)) => unary(editor, "fir.box_elesize", source, Type::INDEX),
        _ => size_as_made(editor, boxed)?,
    };
    Some(converted(editor, size, result).into())
}

fn size_as_made(editor: &mut dyn Editor, boxed: Term) -> Option<Term> {
    let boxing = Boxing::of(editor, boxed).filter(|boxing| boxing.keeps_elements(editor))?;
    let element = boxing.to.element()?;
    match (element.intrinsic_size(), element.character(), &boxing.lengths[..]) {
        (Some(size), _, []) => Some(editor.constant(Type::INDEX, size)),
        (None, Some((kind, _)), &[length]) => {
            let kind = editor.constant(Type::INDEX, kind);
            on_indices(editor, Operator::Mul, length, kind)
        }
        (None, Some(_), []) if boxing.from.is_box() => {
            Some(unary(editor, "fir.box_elesize", boxing.source, Type::INDEX))
        }
        _ => None,
    }
}

/// `fir.is_present`.
pub(super) fn presence<'c>(op: &Definition<'c>, editor: &mut dyn Editor<'c>) -> Option<Simplified> {
    let mut source = editor.definition(*op.operands.first()?)?;
    // An argument that was inlined has its own declaration above the caller's.
    for _ in 0..2 {
        if source.name == "fir.declare" {
            source = editor.definition(*source.operands.first()?)?;
        }
    }
    let is_present = match source.name {
        "fir.absent" => false,
        "fir.alloca" | "fir.embox" | "fir.rebox" => true,
        _ => return None,
    };
    (op.results[..] == [Type::I1]).then(|| editor.constant(Type::I1, is_present.into()).into())
}

/// `fir.unboxchar`.
pub(super) fn character_parts<'c>(
    op: &Definition<'c>,
    editor: &mut dyn Editor<'c>,
) -> Option<Simplified> {
    let pair = editor.definition(*op.operands.first()?).filter(|op| op.name == "fir.emboxchar")?;
    let (&[address, length], &[to, count]) = (&pair.operands[..], &op.results[..]) else {
        return None;
    };
    let is_plain = [editor.ty(address), to].iter().all(|&ty| FirType::of(op.cx, ty).is_reference());
    is_plain.then(|| {
        Simplified::Results(smallvec![
            converted(editor, address, to),
            converted(editor, length, count)
        ])
    })
}
