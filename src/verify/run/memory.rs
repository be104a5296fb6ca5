//! Objects and their bytes.
//!
//! An object stores only what has been written to it; the rest is worked out when it is read. Those
//! that the world can reach have a *name*, which is the same in two runs with one seed, however many
//! other objects either has made.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use ahash::AHashMap;

use super::fast_math::Rough;
use super::trace::Changes;
use super::{Datum, Pointer, Seed};
use crate::ir::symbols::SymbolId;

/// A byte of memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Byte {
    Bits(u8),
    /// Also what has never been written.
    Poison,
    /// A byte of a NaN that may be any.
    Nan,
    /// The byte at this position of a pointer or of an opaque value.
    Part(Arc<Datum>, u8),
}

/// A byte that has been written.
#[derive(Clone, Debug)]
pub(super) struct Cell {
    pub now: Byte,
    /// What it would be had the program not written it.
    pub before: Byte,
    /// The float that it is part of, where only roughly that counts.
    pub rough: Option<Rough>,
}

/// What an object holds where it has not been written.
#[derive(Clone, Copy, Debug)]
pub(super) enum Background {
    Unwritten,
    /// The first content of this variable, until the world has had its turn.
    Initial(SymbolId),
    /// What the world has left there.
    Arbitrary,
}

/// Where an object comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Outside,
    Constant,
    Variable,
    Stack,
    Heap,
}

#[derive(Clone, Debug)]
pub(super) struct Object {
    pub origin: Origin,
    /// In bytes, if it is known.
    pub size: Option<u64>,
    pub background: Background,
    pub cells: BTreeMap<i64, Cell>,
    pub is_alive: bool,
    /// Its name, and how many turns the world had had when it could first reach it.
    pub exposure: Option<(Seed, u64)>,
}

pub(super) struct Memory {
    /// The first is that of the null pointer.
    objects: Vec<Object>,
    pub globals: AHashMap<SymbolId, u64>,
    outside: AHashMap<Seed, u64>,
    /// The objects with a name that have been written or freed since the world's last turn.
    touched: Vec<u64>,
    /// The objects that the program has made and has let the world reach, in that order.
    pub escaped: Vec<u64>,
    /// How many turns the world has had.
    pub turns: u64,
    /// Counts all changes.
    pub version: u64,
}

impl Object {
    pub fn new(origin: Origin, size: Option<u64>, background: Background) -> Self {
        Self { origin, size, background, cells: BTreeMap::new(), is_alive: true, exposure: None }
    }
}

impl Memory {
    pub fn new() -> Self {
        let mut null = Object::new(Origin::Constant, Some(0), Background::Unwritten);
        null.exposure = Some((Seed(0), 0));
        Self {
            objects: vec![null],
            globals: AHashMap::new(),
            outside: AHashMap::new(),
            touched: Vec::new(),
            escaped: Vec::new(),
            turns: 0,
            version: 0,
        }
    }

    pub fn add(&mut self, object: Object) -> u64 {
        self.objects.push(object);
        self.objects.len() as u64 - 1
    }

    pub fn object(&self, number: u64) -> &Object {
        &self.objects[number as usize]
    }

    /// An object that is about to change.
    pub fn change(&mut self, number: u64) -> &mut Object {
        let object = &mut self.objects[number as usize];
        if object.exposure.is_some() && object.cells.is_empty() {
            self.touched.push(number);
        }
        self.version += 1;
        object
    }

    /// The object of this name, which existed before the run.
    pub fn outside(&mut self, name: Seed) -> u64 {
        *self.outside.entry(name).or_insert_with(|| {
            let mut object = Object::new(Origin::Outside, None, Background::Arbitrary);
            object.exposure = Some((name, 0));
            self.objects.push(object);
            self.objects.len() as u64 - 1
        })
    }

    /// What an object holds where the program has not written it since the world's last turn.
    pub fn background(&self, number: u64) -> Background {
        match self.object(number) {
            Object { exposure: Some((_, since)), origin, .. }
                if *since < self.turns && *origin != Origin::Constant =>
            {
                Background::Arbitrary
            }
            object => object.background,
        }
    }

    /// The byte that the world has left at an offset. Aligned words are often small, or poison.
    pub fn arbitrary_byte(&self, world: Seed, is_tame: bool, number: u64, offset: i64) -> Byte {
        let object = self.object(number);
        let seed = match object.exposure {
            Some((name, _)) if object.origin != Origin::Constant => name.with(self.turns),
            _ => Seed(0),
        };
        let seed = seed.with(world.0).with((offset >> 2) as u64);
        let word = match seed.below(32) {
            // As the high half of an `f64` and as two narrow floats, these words are tame too.
            _ if is_tame => (super::fast_math::tame_float(world, seed) as f32).to_bits(),
            0 => return Byte::Poison,
            1..=10 => 0,
            11..=18 => seed.with(1).below(9) as u32,
            19..=21 => u32::MAX,
            22 => 1 << 31,
            _ => seed.with(1).0 as u32,
        };
        Byte::Bits(word.to_le_bytes()[(offset & 3) as usize])
    }

    /// `datum` as the world sees it. What it points to can be reached from now on, as `name`.
    pub fn expose(&mut self, datum: &Datum, name: Seed) -> Datum {
        let Datum::Pointer(pointer) = datum else { return datum.clone() };
        let object = &mut self.objects[pointer.object as usize];
        let (name, _) = *object.exposure.get_or_insert_with(|| {
            self.touched.push(pointer.object);
            if matches!(object.origin, Origin::Stack | Origin::Heap) {
                self.escaped.push(pointer.object);
            }
            (name, self.turns)
        });
        Datum::Pointer(Pointer { object: name.0, ..pointer.clone() })
    }

    /// Shows the world what has changed, and lets it overwrite all that it can reach.
    pub fn give_turn(&mut self) -> Changes {
        let mut changes = Changes::default();
        // Which pointer first leads to an object names it, so the order must be that of the names.
        let mut open = BTreeMap::new();
        loop {
            for number in std::mem::take(&mut self.touched) {
                open.extend(self.object(number).exposure.map(|(name, _)| (name, number)));
            }
            let Some((name, number)) = open.pop_first() else { break };
            let object = &mut self.objects[number as usize];
            let (origin, cells) = (object.origin, std::mem::take(&mut object.cells));
            match (origin, object.is_alive) {
                (Origin::Stack, false) => continue,
                (_, false) => changes.freed.push(name.0),
                (Origin::Stack | Origin::Heap, true) => changes.own.push(name.0),
                _ => {}
            }
            for (offset, mut cell) in cells {
                if let Byte::Part(datum, at) = &cell.now {
                    let path = name.with(self.turns).with(offset as u64);
                    cell.now = Byte::Part(Arc::new(self.expose(datum, path)), *at);
                }
                changes.cells.insert((name.0, offset), cell);
            }
        }
        let objects = &self.objects;
        self.escaped.retain(|&number| objects[number as usize].is_alive);
        let names = self.escaped.iter().filter_map(|&number| objects[number as usize].exposure);
        changes.alive = names.map(|(name, _)| name.0).collect();
        for names in [&mut changes.own, &mut changes.alive, &mut changes.freed] {
            names.sort_unstable();
        }
        self.turns += 1;
        self.version += 1;
        changes
    }
}

impl Byte {
    pub fn is_refined_by(&self, other: &Byte) -> bool {
        match (self, other) {
            (Byte::Poison, _) | (Byte::Nan, Byte::Bits(_)) | (Byte::Bits(_), Byte::Nan) => true,
            _ => self == other,
        }
    }
}

impl fmt::Display for Byte {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Byte::Bits(bits) => write!(f, "{bits:#04x}"),
            Byte::Poison => f.write_str("poison"),
            Byte::Nan => f.write_str("part of a NaN"),
            Byte::Part(datum, _) => write!(f, "part of {datum}"),
        }
    }
}
