//! The sorted, bounded sets of classes that normal forms are over.

use crate::egraph::terms::Id;

/// At most `N` classes, in the order of their ids. `N` is at most 16.
#[derive(Clone, Copy, Debug)]
pub(super) struct Atoms<const N: usize> {
    ids: [Id; N],
    count: u32,
}

/// Where the atoms of one set stand in a larger one.
#[derive(Clone, Copy, Default)]
pub(super) struct Places {
    /// One bit for each place that is taken.
    pub taken: u32,
    /// Four bits for each atom.
    each: u64,
}

impl Places {
    /// The place of the atom that stood at `at`.
    #[inline]
    pub fn of(self, at: usize) -> usize {
        (self.each >> (4 * at) & 15) as usize
    }

    /// Whether every atom stands where it did.
    #[inline]
    pub fn are_unchanged(self) -> bool {
        self.taken & (self.taken + 1) == 0
    }
}

impl<const N: usize> Default for Atoms<N> {
    #[inline]
    fn default() -> Self {
        Self { ids: [Id::from(0); N], count: 0 }
    }
}

impl<const N: usize> std::ops::Deref for Atoms<N> {
    type Target = [Id];

    #[inline]
    fn deref(&self) -> &[Id] {
        &self.ids[..self.count as usize]
    }
}

impl<const N: usize> PartialEq for Atoms<N> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

/// Takes the first `N` of some sorted classes.
impl<const N: usize> FromIterator<Id> for Atoms<N> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Id>>(classes: I) -> Self {
        let mut atoms = Self::default();
        for (id, class) in atoms.ids.iter_mut().zip(classes) {
            *id = class;
            atoms.count += 1;
        }
        atoms
    }
}

impl<const N: usize> Atoms<N> {
    /// The union of two sorted lists and the places of each in it, unless that is too large.
    #[inline]
    pub fn union(a: &[Id], b: &[Id]) -> Option<(Self, [Places; 2])> {
        let (mut all, mut places) = (Self::default(), [Places::default(); 2]);
        let mut next = [0, 0];
        loop {
            let heads = [a.get(next[0]), b.get(next[1])];
            let least = match heads {
                [Some(x), Some(y)] => x.min(y),
                [Some(only), None] | [None, Some(only)] => only,
                [None, None] => return Some((all, places)),
            };
            *all.ids.get_mut(all.count as usize)? = *least;
            for side in 0..2 {
                if heads[side] == Some(least) {
                    places[side].taken |= 1 << all.count;
                    places[side].each |= u64::from(all.count) << (4 * next[side]);
                    next[side] += 1;
                }
            }
            all.count += 1;
        }
    }
}
