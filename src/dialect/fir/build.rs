//! Reads and writes the ops that make boxes, and the arithmetic around them.

use super::types::FirType;
use crate::dialect::scalar::{Family, Operator};
use crate::dialect::{Definition, Editor, Term, TermList};
use crate::ir::{Attr, AttrKind, Context, Type};

/// The operands of a `fir.shape`, `fir.shift` or `fir.shape_shift`. A list that it lacks is empty.
#[derive(Clone, Default)]
pub(super) struct Bounds {
    pub lower: TermList,
    pub extents: TermList,
}

impl Bounds {
    /// The bounds in a group of one operand or none.
    pub fn read(editor: &dyn Editor, group: &[Term]) -> Option<Self> {
        let Some(&shape) = group.first() else { return Some(Self::default()) };
        let Definition { name, operands, .. } = editor.definition(shape)?;
        let every_other = |first| operands.iter().copied().skip(first).step_by(2).collect();
        match name {
            "fir.shape" => Some(Self { extents: operands, ..Self::default() }),
            "fir.shift" => Some(Self { lower: operands, ..Self::default() }),
            "fir.shape_shift" => Some(Self { lower: every_other(0), extents: every_other(1) }),
            _ => None,
        }
    }

    /// The group of operands that gives these bounds.
    pub fn write(&self, editor: &mut dyn Editor) -> Option<TermList> {
        let pairs = self.lower.iter().zip(&self.extents).flat_map(|(&a, &b)| [a, b]);
        let (name, ty, operands) = match (self.lower.len(), self.extents.len()) {
            (0, 0) => return Some(TermList::new()),
            (0, _) => ("fir.shape", "shape", self.extents.clone()),
            (_, 0) => ("fir.shift", "shift", self.lower.clone()),
            (a, b) if a == b => ("fir.shape_shift", "shapeshift", pairs.collect()),
            _ => return None,
        };
        let rank = self.lower.len().max(self.extents.len());
        let ty = editor.cx().parse_type(&format!("!fir.{ty}<{rank}>")).ok()?;
        Some(editor.op(name, Attr::EMPTY, &operands, &[ty]))
    }
}

/// A `fir.embox` or a `fir.rebox` that has no attribute to change its meaning.
pub(super) struct Boxing<'c> {
    /// An address, or for a `fir.rebox` a box.
    pub source: Term,
    pub from: FirType<'c>,
    pub to: FirType<'c>,
    pub bounds: Bounds,
    pub slice: Option<Term>,
    pub lengths: TermList,
}

impl<'c> Boxing<'c> {
    /// The op that makes a box, if it is of this kind.
    pub fn of(editor: &dyn Editor<'c>, boxed: Term) -> Option<Self> {
        Self::read(editor, &editor.definition(boxed)?)
    }

    pub fn read(editor: &dyn Editor<'c>, op: &Definition<'c>) -> Option<Self> {
        let is_plain = op.cx.entries(op.properties).len() + op.cx.entries(op.attributes).len() == 1;
        (is_plain && matches!(op.name, "fir.embox" | "fir.rebox")).then_some(())?;
        let [&[source], shape, slice, lengths, _] = op.groups()? else { return None };
        let [from, to] = [editor.ty(source), *op.results.first()?].map(|ty| FirType::of(op.cx, ty));
        from.rank().and(to.rank())?;
        let (bounds, slice) = (Bounds::read(editor, shape)?, slice.first().copied());
        Some(Self { source, from, to, bounds, slice, lengths: lengths.into() })
    }

    /// Whether the box has just the elements of its source, or some of them, and their static type.
    pub fn keeps_elements(&self, editor: &dyn Editor) -> bool {
        !self.from.is_class()
            && !self.to.is_class()
            && self.from.element() == self.to.element()
            && self.slice.is_none_or(|slice| triples(editor, slice).is_some())
    }

    /// Whether the box is all of the contiguous data at an address.
    pub fn is_dense(&self, editor: &dyn Editor) -> bool {
        self.from.is_reference()
            && self.slice.is_none()
            && self.keeps_elements(editor)
            && self.to.rank() == Some(self.bounds.extents.len())
    }
}

/// One dimension of a `fir.slice`.
pub(super) struct Triple {
    pub first: Term,
    /// The last index and the step, unless the dimension is dropped.
    pub range: Option<(Term, Term)>,
}

/// The dimensions of a slice that takes neither components nor substrings.
pub(super) fn triples(editor: &dyn Editor, slice: Term) -> Option<Vec<Triple>> {
    let op = editor.definition(slice).filter(|op| op.name == "fir.slice")?;
    let [indices, [], []] = op.groups()? else { return None };
    let is_dropped = |last| editor.definition(last).is_some_and(|op| op.name == "fir.undefined");
    let triple = |three: &[Term]| Triple {
        first: three[0],
        range: (!is_dropped(three[1])).then(|| (three[1], three[2])),
    };
    Some(indices.chunks_exact(3).map(triple).collect())
}

/// Adds an op with one result and these groups of operands.
pub(super) fn grouped(
    editor: &mut dyn Editor,
    (name, properties): (&str, Attr),
    groups: &[&[Term]],
    result: Type,
) -> Term {
    let cx: &Context = editor.cx();
    let values = groups.iter().map(|group| group.len() as i64).collect();
    let sizes = cx.intern_attr(AttrKind::IntArray { element: cx.int_type(32), values });
    let properties = cx.with_entry(properties, "operandSegmentSizes", Some(sizes));
    editor.op(name, properties, &groups.concat(), &[result])[0]
}

/// Adds a `fir.embox` of an address, with its shape, slice and lengths.
pub(super) fn embox(editor: &mut dyn Editor, address: Term, rest: [&[Term]; 3], ty: Type) -> Term {
    grouped(editor, ("fir.embox", Attr::EMPTY), &[&[address], rest[0], rest[1], rest[2], &[]], ty)
}

/// Adds an op with one operand and one result.
pub(super) fn unary(editor: &mut dyn Editor, name: &str, operand: Term, result: Type) -> Term {
    editor.op(name, Attr::EMPTY, &[operand], &[result])[0]
}

/// A value as one of the type `to`.
pub(super) fn converted(editor: &mut dyn Editor, value: Term, to: Type) -> Term {
    if editor.ty(value) == to { value } else { unary(editor, "fir.convert", value, to) }
}

/// The lower bound, the extent and the stride of one dimension of a box.
pub(super) fn box_dims(editor: &mut dyn Editor, boxed: Term, dimension: usize) -> TermList {
    let dimension = editor.constant(Type::INDEX, dimension as u64);
    editor.op("fir.box_dims", Attr::EMPTY, &[boxed, dimension], &[Type::INDEX; 3])
}

/// `operator` on two integers, taken as indices.
pub(super) fn on_indices(
    editor: &mut dyn Editor,
    operator: Operator,
    a: Term,
    b: Term,
) -> Option<Term> {
    let operands = [a, b].map(|operand| converted(editor, operand, Type::INDEX));
    let result = if operator.is_comparison() { Type::I1 } else { Type::INDEX };
    editor.scalar((Family::Arith, operator), &operands, result)
}

/// One of two indices.
pub(super) fn select(editor: &mut dyn Editor, condition: Term, a: Term, b: Term) -> Option<Term> {
    let [a, b] = [a, b].map(|operand| converted(editor, operand, Type::INDEX));
    editor.scalar((Family::Arith, Operator::Select), &[condition, a, b], Type::INDEX)
}
