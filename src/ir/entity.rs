//! Typed indices into arenas, and the tables that they index.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A `u32` index that names one kind of thing.
pub trait Entity: Copy {
    /// The entity at `index`.
    fn new(index: usize) -> Self;
    /// The entity's position in its arena.
    fn index(self) -> usize;
}

/// Declares an [`Entity`].
macro_rules! entity {
    ($(#[$doc:meta])* $vis:vis struct $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis struct $name(pub(crate) u32);

        impl $crate::ir::Entity for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use entity;

/// A vector indexed by an entity.
#[derive(Clone, Debug)]
pub struct Table<K, V> {
    rows: Vec<V>,
    key: PhantomData<K>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { rows: Vec::new(), key: PhantomData }
    }
}

impl<K: Entity, V> Table<K, V> {
    /// An empty table with room for `capacity` rows.
    pub fn with_capacity(capacity: usize) -> Self {
        Self { rows: Vec::with_capacity(capacity), key: PhantomData }
    }

    /// A table of `len` copies of `row`.
    pub fn filled(len: usize, row: V) -> Self
    where
        V: Clone,
    {
        Self { rows: vec![row; len], key: PhantomData }
    }

    /// Adds a row and returns its key.
    #[inline]
    pub fn push(&mut self, row: V) -> K {
        self.rows.push(row);
        K::new(self.rows.len() - 1)
    }

    /// The key that the next row will get.
    #[inline]
    pub fn next_key(&self) -> K {
        K::new(self.rows.len())
    }

    /// The row of `key`, if the table reaches that far.
    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        self.rows.get(key.index())
    }

    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// All keys, in order.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + use<K, V> {
        (0..self.rows.len()).map(K::new)
    }

    /// All rows with their keys, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> {
        self.rows.iter().enumerate().map(|(i, row)| (K::new(i), row))
    }

    /// The rows, in order.
    pub fn rows(&self) -> &[V] {
        &self.rows
    }

    /// Moves the rows to a table with no room to spare, and keeps this one's room.
    pub(super) fn take_exact(&mut self) -> Self {
        let mut exact = Self::with_capacity(self.len());
        exact.rows.append(&mut self.rows);
        exact
    }

    /// The rows, in order.
    pub fn into_rows(self) -> Vec<V> {
        self.rows
    }

    /// The rows, in order.
    pub fn rows_mut(&mut self) -> &mut [V] {
        &mut self.rows
    }
}

impl<K: Entity, V> Index<K> for Table<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.rows[key.index()]
    }
}

impl<K: Entity, V> IndexMut<K> for Table<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.rows[key.index()]
    }
}
