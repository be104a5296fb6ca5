//! Decides `fir.select` and `fir.select_case` on constants.

use super::convert::signless_width;
use super::text;
use crate::dialect::{Definition, Editor, Term};
use crate::ir::{Attr, AttrKind};

/// The value of a constant integer, which code generation compares as signed.
fn signed(editor: &dyn Editor, term: Term) -> Option<i64> {
    let unused = 64u32.checked_sub(signless_width(editor.cx(), editor.ty(term))?)?;
    Some((editor.word(term)?.checked_shl(unused)? as i64) >> unused)
}

/// The edge of the first case that holds, or else the default.
pub(super) fn taken_edge(op: &Definition, editor: &dyn Editor) -> Option<usize> {
    let AttrKind::Array(tags) = op.cx.attr(op.attr("case_tags")?) else { return None };
    let (&selector, bounds) = op.operands.split_first()?;
    let value = signed(editor, selector)?;
    let mut bounds = bounds.iter();
    let mut bound = || signed(editor, *bounds.next()?);
    for (edge, &tag) in tags.iter().enumerate() {
        let holds = match text(op.cx, Some(tag)) {
            _ if tag == Attr::UNIT => return (edge + 1 == tags.len()).then_some(edge),
            "#fir.point" => value == bound()?,
            "#fir.lower" => value >= bound()?,
            "#fir.upper" => value <= bound()?,
            "#fir.interval" => (bound()?..=bound()?).contains(&value),
            // Code generation compares these in 32 bits.
            _ => i32::try_from(value).ok()? == i32::try_from(op.cx.int(tag)?).ok()?,
        };
        if holds {
            return Some(edge);
        }
    }
    None
}
