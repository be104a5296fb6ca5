//! Reads an integer out of constant bytes that a wider store, or a fill, has left.

use super::forward::{Content, Search};
use super::place::Place;
use crate::egraph::RegionGraph;
use crate::egraph::skeleton::Val;
use crate::ir::{Type, TypeKind};

/// The bytes of an integer type that has no padding and fits a word.
fn whole_bytes(graph: &RegionGraph, ty: Type) -> Option<u64> {
    match *graph.cx().ty(ty) {
        TypeKind::Int { width: width @ (8 | 16 | 32 | 64), .. } => Some(u64::from(width / 8)),
        _ => None,
    }
}

/// The integer in the low bytes of `word`, as the content of the place that is searched for.
fn low_bytes(graph: &mut RegionGraph, search: &Search, word: u64) -> Option<Content> {
    let word = word & u64::MAX >> (64 - 8 * whole_bytes(graph, search.ty)?);
    let sort = graph.terms.sort(search.ty);
    let class = graph.terms.add_word(sort, word);
    Some(Content::Value(graph.term_value(class)))
}

/// The part that is searched for of a constant that was stored to `whole`.
pub(super) fn part_of_constant(
    graph: &mut RegionGraph,
    search: &Search,
    whole: &Place,
    stored: Val,
) -> Option<Content> {
    let size = whole_bytes(graph, graph.skeleton.vals[stored].ty);
    (graph.target.is_little_endian && whole.covers(search.place) && size == whole.size)
        .then_some(())?;
    let shift = u32::try_from(8 * whole.distance_to(search.place)?).ok()?;
    let word = graph.terms.word(graph.known_class(stored)?)?;
    low_bytes(graph, search, word.checked_shr(shift)?)
}

/// The part that is searched for of memory in which each byte is `byte`.
pub(super) fn part_of_fill(graph: &mut RegionGraph, search: &Search, byte: u8) -> Option<Content> {
    low_bytes(graph, search, u64::from_le_bytes([byte; 8]))
}
