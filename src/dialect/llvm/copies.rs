//! What `memcpy`, `memmove` and `memset` touch. They keep no address.

use crate::dialect::{Definition, Editor, Footprint, Loan, Signature, Stored};

/// Whether an op is one of them, and not volatile.
pub(super) fn is_plain_copy(name: &str, op: &Signature) -> bool {
    matches!(name, "llvm.intr.memcpy" | "llvm.intr.memmove" | "llvm.intr.memset")
        && op.attr("isVolatile").is_some_and(|flag| op.cx.int(flag) == Some(0))
}

pub(super) fn footprint(op: &Definition, editor: &dyn Editor) -> Option<Footprint> {
    let &[_, source, length] = &op.operands[..] else { return None };
    let addresses = match op.name {
        "llvm.intr.memcpy" | "llvm.intr.memmove" => 0..2,
        "llvm.intr.memset" => 0..1,
        _ => return None,
    };
    let loan = |operand: usize| Loan {
        operand,
        address: op.operands[operand],
        size: editor.word(length),
        stored: Stored::Any,
        is_written: operand == 0,
        fill: editor.word(source).filter(|_| op.name == "llvm.intr.memset").map(|byte| byte as u8),
    };
    Some(Footprint { borrowed: addresses.map(loan).collect(), writes: None })
}
