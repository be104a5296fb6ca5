//! What `fir.convert` computes: casts of integers, round trips, and whether an address is null.

use super::build::{Boxing, converted};
use super::origin::Walk;
use super::parts::Parts;
use super::runtime;
use super::types::FirType;
use crate::dialect::scalar::{Family, Flags, Operand, Operator, Scalar};
use crate::dialect::{Definition, Editor, Known, Simplified, Term};
use crate::ir::{Context, Signedness, Type, TypeKind};

pub(super) fn signless_width(cx: &Context, ty: Type) -> Option<u32> {
    match *cx.ty(ty) {
        TypeKind::Int { width, sign: Signedness::Signless } => Some(width),
        _ => None,
    }
}

/// The scalar meaning of a `fir.convert` between integers.
pub(in crate::dialect) fn integer_conversion(cx: &Context, from: Type, to: Type) -> Option<Scalar> {
    let operator = match (signless_width(cx, from), signless_width(cx, to)) {
        (Some(1), Some(2..)) => Operator::ExtU,
        (Some(from), Some(to)) if from < to => Operator::ExtS,
        (Some(from), Some(to @ 2..)) if from > to => Operator::Trunc,
        (Some(2..), None) if to == Type::INDEX => Operator::IndexCastS,
        (None, Some(2..)) if from == Type::INDEX => Operator::IndexCastS,
        _ => return None,
    };
    let operands = smallvec::smallvec![Operand::Input(0)];
    Some(Scalar { operator, family: Family::Arith, flags: Flags::empty(), operands })
}

/// Any other `fir.convert`.
pub(super) fn conversion<'c>(
    op: &Definition<'c>,
    editor: &mut dyn Editor<'c>,
) -> Option<Simplified> {
    let (&[value], &[result]) = (&op.operands[..], &op.results[..]) else { return None };
    let [from, to] = [editor.ty(value), result].map(|ty| FirType::of(op.cx, ty));
    // From a logical to itself, it still turns 2 into 1.
    if editor.ty(value) == result && !from.is_logical() {
        return Some(value.into());
    }
    if from.is_reference() && (result == Type::INDEX || signless_width(op.cx, result) == Some(64)) {
        return Some(match is_null(editor, value)? {
            true => editor.constant(result, 0).into(),
            false => Simplified::NonZero,
        });
    }
    let inner = editor.definition(value).filter(|inner| inner.name == "fir.convert")?;
    let source = *inner.operands.first()?;
    let is_address = [FirType::of(op.cx, editor.ty(source)), from, to].map(FirType::is_reference);
    let is_truth = editor.ty(source) == Type::I1
        && from.is_logical()
        && (result == Type::I1 || to.is_logical());
    (is_truth || is_address == [true; 3]).then(|| converted(editor, source, result).into())
}

/// Whether an address is null, if all that it may come from agree. An allocation never is: it asks for
/// at least one byte, and one that may fail goes through the runtime.
fn is_null(editor: &dyn Editor, address: Term) -> Option<bool> {
    let mut answer = None;
    let mut walk = Walk::from(address);
    while let Some(term) = walk.next()? {
        let Some(op) = editor.definition(term) else {
            walk.extend(editor.choices(term).filter(|choices| !choices.is_empty())?);
            continue;
        };
        let source = match (op.name, editor.known(term)) {
            (_, Some(Known::Same(stored))) => Ok(stored),
            (_, Some(Known::Parts(parts))) => Ok(Parts(&parts).address()),
            (_, Some(Known::LeftBy { call, operand })) => {
                Err(runtime::leaves_null(&call, operand, editor)?)
            }
            ("fir.zero_bits", _) => Err(true),
            ("fir.alloca" | "fir.allocmem", _) => Err(false),
            ("fir.box_addr" | "fir.convert" | "fir.declare", _) => Ok(*op.operands.first()?),
            _ => Ok(Boxing::read(editor, &op).filter(|boxing| boxing.slice.is_none())?.source),
        };
        match source {
            Ok(source) => {
                // Only a copy of an address says anything about it.
                let is_boxed_as_address = op.name == "fir.convert"
                    && FirType::of(op.cx, editor.ty(source)).is_box()
                        != FirType::of(op.cx, editor.ty(term)).is_box();
                FirType::of(op.cx, editor.ty(source)).data().filter(|_| !is_boxed_as_address)?;
                walk.extend([source]);
            }
            Err(is_null) if *answer.get_or_insert(is_null) == is_null => {}
            Err(_) => return None,
        }
    }
    answer
}
