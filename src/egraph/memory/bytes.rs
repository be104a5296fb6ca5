//! Reads an integer out of constant bytes that a wider store, or a fill, has left.

use super::forward::{Content, Search};
use super::place::Place;
use crate::egraph::RegionGraph;
use crate::egraph::skeleton::Val;
use crate::ir::{Type, TypeKind};

impl RegionGraph<'_> {
    /// The bytes of an integer type that has no padding and fits a word.
    fn whole_bytes(&self, ty: Type) -> Option<u64> {
        match *self.cx().ty(ty) {
            TypeKind::Int { width: width @ (8 | 16 | 32 | 64), .. } => Some(u64::from(width / 8)),
            _ => None,
        }
    }

    /// The integer in the low bytes of `word`, as the content of the place that is searched for.
    fn low_bytes(&mut self, search: &Search, word: u64) -> Option<Content> {
        let word = word & u64::MAX >> (64 - 8 * self.whole_bytes(search.ty)?);
        let sort = self.terms.sort(search.ty);
        let class = self.terms.add_word(sort, word);
        Some(Content::Value(self.term_value(class)))
    }

    /// The part that is searched for of a constant that was stored to `whole`.
    pub(super) fn part_of_constant(
        &mut self,
        search: &Search,
        whole: &Place,
        stored: Val,
    ) -> Option<Content> {
        let size = self.whole_bytes(self.skeleton.vals[stored].ty);
        (self.target.is_little_endian && whole.covers(search.place) && size == whole.size)
            .then_some(())?;
        let shift = u32::try_from(8 * whole.distance_to(search.place)?).ok()?;
        let word = self.terms.word(self.known_class(stored)?)?;
        self.low_bytes(search, word.checked_shr(shift)?)
    }

    /// The part that is searched for of memory in which each byte is `byte`.
    pub(super) fn part_of_fill(&mut self, search: &Search, byte: u8) -> Option<Content> {
        self.low_bytes(search, u64::from_le_bytes([byte; 8]))
    }
}
