//! What the entry points of flang's runtime do to descriptors.
//!
//! Those listed here keep the address of no descriptor that they are given. They change no other one,
//! unless they meet a derived type, which may hold descriptors or have procedures bound to it.

use super::types::FirType;
use crate::dialect::{Definition, Editor, Footprint, Loan, Stored, Term};
use crate::ir::{Attr, AttrKind, Context, Type};

/// By the start of their names: those that set up a descriptor, and never look at its data.
const SETTERS: [&str; 8] = [
    "AllocatableApplyMold",
    "AllocatableInit",
    "AllocatableSet",
    "PointerApplyMold",
    "PointerAssociate",
    "PointerIsAssociated",
    "PointerNullify",
    "PointerSet",
];

/// Those that may also initialize, copy, finalize or transfer the data.
const WORKERS: [&str; 16] = [
    "AllocatableAllocate",
    "AllocatableDeallocate",
    "Assign",
    "CopyInAssign",
    "CopyOutAssign",
    "MoveAlloc",
    "PointerAllocate",
    "PointerDeallocate",
    "Stop",
    "Trim",
    "ioBegin",
    "ioEnableHandlers",
    "ioEndIoStatement",
    "ioInput",
    "ioOutput",
    "ioSet",
];

/// The name of a listed entry point, without its prefix.
pub(super) fn entry_point(cx: &Context, callee: Option<Attr>) -> Option<&str> {
    let AttrKind::SymbolRef(path) = cx.attr(callee?) else { return None };
    let name = path.last()?.strip_prefix("_FortranA")?;
    let is_listed = SETTERS.iter().chain(&WORKERS).any(|start| name.starts_with(start));
    // A namelist hides its items behind a table.
    (is_listed && !name.ends_with("Namelist")).then_some(name)
}

pub(super) fn footprint<'c>(call: &Definition<'c>, editor: &dyn Editor<'c>) -> Option<Footprint> {
    let name = entry_point(call.cx, call.attr("callee"))?;
    let is_setter = SETTERS.iter().any(|start| name.starts_with(start));
    let mut footprint = Footprint { borrowed: Default::default(), writes: Some(Stored::Data) };
    for (at, &operand) in call.operands.iter().enumerate() {
        let ty = FirType::of(call.cx, editor.ty(operand));
        let is_borrowed = ty.pointee().is_some_and(FirType::is_box);
        footprint.borrowed.extend(is_borrowed.then(|| Loan {
            operand: at,
            address: before_erasure(editor, operand),
            size: None,
            stored: Stored::Descriptor,
            is_written: true,
            fill: None,
        }));
        let is_described = is_borrowed || ty.is_box();
        if ty.is_volatile() || is_described && !is_setter && !has_intrinsic_type(editor, operand) {
            footprint.writes = Some(Stored::Any);
        }
    }
    Some(footprint)
}

/// A descriptor, or the address of one, before the conversion that erased its type.
fn before_erasure(editor: &dyn Editor, operand: Term) -> Term {
    let conversion = editor.definition(operand).filter(|op| op.name == "fir.convert");
    let source = conversion.and_then(|op| op.operands.first().copied());
    source
        .filter(|&source| FirType::of(editor.cx(), editor.ty(source)).data().is_some())
        .unwrap_or(operand)
}

/// Whether a descriptor, or the one at an address, is absent or has an intrinsic type.
fn has_intrinsic_type(editor: &dyn Editor, operand: Term) -> bool {
    if editor.definition(operand).is_some_and(|op| op.name == "fir.absent") {
        return true;
    }
    let ty = FirType::of(editor.cx(), editor.ty(before_erasure(editor, operand)));
    let boxed = ty.pointee().unwrap_or(ty);
    !boxed.is_class() && boxed.element().is_some_and(FirType::is_intrinsic)
}

/// Whether a call that returns leaves a null address in the descriptor of `operand`, if that is known.
/// Without `STAT=`, one that fails does not return.
pub(super) fn leaves_null(call: &Definition, operand: usize, editor: &dyn Editor) -> Option<bool> {
    let name = entry_point(call.cx, call.attr("callee"))?;
    let is_null = match (name.trim_end_matches("Polymorphic").trim_end_matches("Source"), operand) {
        ("AllocatableAllocate" | "PointerAllocate", 0) => false,
        ("AllocatableDeallocate" | "PointerDeallocate", 0) | ("MoveAlloc", 1) => true,
        (name, 0) if name.starts_with("PointerNullify") => return Some(true),
        _ => return None,
    };
    // The flag has moved between versions of the runtime, but it is the only one.
    let has_stat = call.operands.iter().find(|&&flag| editor.ty(flag) == Type::I1)?;
    (editor.word(*has_stat)? == 0).then_some(is_null)
}
