//! Places in SPIR-V's logical memory, counted in scalar cells, since it has no addresses in bytes.

use crate::dialect::target::items;
use crate::dialect::{Offset, Signature};
use crate::ir::{Context, Type, TypeKind};

/// Deeper types have no known size.
const MAX_DEPTH: usize = 16;

/// What stands between the angle brackets of the type `name<...>`.
fn parameters<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.strip_prefix(name)?.strip_prefix('<')?.strip_suffix('>')
}

/// The pointee and the storage class of a pointer type.
pub(super) fn pointer(cx: &Context, ty: Type) -> Option<(&str, &str)> {
    let TypeKind::Dialect(text) = cx.ty(ty) else { return None };
    let mut parts = items(parameters(text, "!spirv.ptr")?);
    parts.next().zip(parts.next())
}

/// The count, if it is fixed, and the type of the elements of an array, a vector or a matrix.
fn elements(text: &str) -> Option<(Option<u64>, &str)> {
    if let Some(inner) = parameters(text, "!spirv.rtarray") {
        return Some((None, items(inner).next()?));
    }
    let inner = ["!spirv.array", "!spirv.matrix", "vector"]
        .iter()
        .find_map(|name| parameters(text, name))?;
    let (count, element) = items(inner).next()?.split_once('x')?;
    Some((Some(count.trim().parse().ok()?), element.trim()))
}

/// The types of the members of a struct.
fn members(text: &str) -> Option<impl Iterator<Item = &str>> {
    let list = items(parameters(text, "!spirv.struct")?).find_map(|item| item.strip_prefix('('))?;
    fn undecorated(member: &str) -> &str {
        member.rfind(" [").filter(|_| member.ends_with(']')).map_or(member, |at| &member[..at])
    }
    Some(items(list.strip_suffix(')')?).map(undecorated))
}

/// The type of an element or a member, if there is one at `index`.
pub(super) fn part(text: &str, index: u64) -> Option<&str> {
    match elements(text) {
        Some((length, element)) => (index < length?).then_some(element),
        None => members(text)?.nth(index.try_into().ok()?),
    }
}

/// How many cells a value of a type has.
pub(super) fn count(text: &str) -> Option<u64> {
    fn count_at(text: &str, depth: usize) -> Option<u64> {
        (depth < MAX_DEPTH).then_some(())?;
        let total = if let Some((length, element)) = elements(text) {
            length?.checked_mul(count_at(element, depth + 1)?)?
        } else if let Some(mut members) = members(text) {
            members.try_fold(0u64, |sum, member| sum.checked_add(count_at(member, depth + 1)?))?
        } else {
            (!text.starts_with('!') || text.starts_with("!spirv.ptr")).then_some(1)?
        };
        (total < 1 << 28).then_some(total)
    }
    count_at(text, 0)
}

/// The offset that an access chain adds. It is known where each struct on the way has members of
/// one type, so that its index scales like an array's.
pub(super) fn access_chain(op: &Signature) -> Option<Offset> {
    let (mut ty, storage) = pointer(op.cx, *op.operands.first()?)?;
    let mut offset = Offset::at(0);
    for operand in 1..op.operands.len() {
        let is_alone = members(ty).is_some_and(|members| members.count() == 1);
        ty = match elements(ty) {
            // Two buffers of an array may be bound to the same memory.
            Some((_, element)) if element.contains("Block") => return None,
            Some((_, element)) => element,
            None => only_member(ty)?,
        };
        if !is_alone {
            offset.scaled.push((operand, count(ty)?.try_into().ok()?));
        }
    }
    (!storage.starts_with("Physical")).then_some(offset)
}

/// The type of a struct's members, if they all have the same one.
fn only_member(text: &str) -> Option<&str> {
    let mut members = members(text)?;
    let first = members.next()?;
    members.all(|member| member == first).then_some(first)
}
