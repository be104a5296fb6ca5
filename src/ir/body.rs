//! The arena that holds one isolated tree of regions: ops, blocks and values.
//!
//! An op that is isolated from above keeps its regions in a [`Body`] of their own, so that each
//! function can be read, optimized and printed apart from the others.

use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

use super::{Attr, Context, Entity, OpName, Table, Type, entity};

entity! {
    /// An op of a body.
    pub struct OpId
}
entity! {
    /// A block of a body.
    pub struct BlockId
}
entity! {
    /// A region of a body.
    pub struct RegionId
}
entity! {
    /// An op result or block argument of a body.
    pub struct Value
}
entity! {
    /// A body of a module.
    pub struct BodyId
}

/// Where an op or an argument came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// The `loc(...)` that was written with it.
    pub written: Option<Attr>,
    /// The byte offset in the source at which it starts, at its `%name` if it has one.
    pub offset: u32,
}

/// The regions of an op.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Regions {
    /// In the op's own body.
    Inline(SmallVec<[RegionId; 2]>),
    /// The roots of another body.
    Isolated(BodyId),
}

/// An operation.
#[derive(Clone, Debug)]
pub struct Op {
    pub name: OpName,
    pub operands: SmallVec<[Value; 4]>,
    /// The dictionary of inherent attributes, `<{...}>`.
    pub properties: Attr,
    /// The dictionary of discardable attributes, `{...}`.
    pub attributes: Attr,
    pub successors: SmallVec<[BlockId; 2]>,
    pub regions: Regions,
    pub location: Location,
    first_result: u32,
    result_count: u32,
}

impl Op {
    /// An op with no operands, attributes, successors or regions. [`Body::add_op`] gives it results.
    pub fn new(name: OpName, location: Location) -> Self {
        Self {
            name,
            operands: SmallVec::new(),
            properties: Attr::EMPTY,
            attributes: Attr::EMPTY,
            successors: SmallVec::new(),
            regions: Regions::Inline(SmallVec::new()),
            location,
            first_result: 0,
            result_count: 0,
        }
    }

    /// The op's results.
    #[inline]
    pub fn results(
        &self,
    ) -> impl ExactSizeIterator<Item = Value> + DoubleEndedIterator + Clone + use<> {
        (self.first_result..self.first_result + self.result_count).map(Value)
    }

    /// The result at `index`, which must exist.
    #[inline]
    pub fn result(&self, index: usize) -> Value {
        Value(self.first_result + index as u32)
    }

    /// The regions that are in the op's own body.
    #[inline]
    pub fn inline_regions(&self) -> &[RegionId] {
        match &self.regions {
            Regions::Inline(regions) => regions,
            Regions::Isolated(_) => &[],
        }
    }

    /// Whether the op has any region.
    #[inline]
    pub fn has_regions(&self) -> bool {
        !matches!(&self.regions, Regions::Inline(regions) if regions.is_empty())
    }

    /// The property, or else the attribute, called `name`.
    pub fn attr(&self, cx: &Context, name: &str) -> Option<Attr> {
        cx.entry(self.properties, name).or_else(|| cx.entry(self.attributes, name))
    }
}

/// A list of ops, with arguments.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub arguments: Vec<Value>,
    pub ops: Vec<OpId>,
}

/// A list of blocks, of which the first is the entry.
#[derive(Clone, Debug, Default)]
pub struct Region {
    pub blocks: Vec<BlockId>,
}

/// What defines a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    Result(OpId),
    Argument(BlockId),
}

#[derive(Clone, Copy, Debug)]
struct ValueData {
    ty: Type,
    definition: Definition,
}

/// One isolated tree of regions. What its roots do not reach is not part of it.
#[derive(Clone, Debug, Default)]
pub struct Body {
    /// The regions of the op that owns this body.
    pub roots: SmallVec<[RegionId; 2]>,
    ops: Table<OpId, Op>,
    blocks: Table<BlockId, Block>,
    regions: Table<RegionId, Region>,
    values: Table<Value, ValueData>,
    /// Sorted by value.
    argument_locations: Vec<(Value, Location)>,
}

impl Body {
    /// An empty body that can grow to the size of `other` without moving.
    pub(crate) fn with_room_for(other: &Body) -> Self {
        Self {
            ops: Table::with_capacity(other.ops.len()),
            blocks: Table::with_capacity(other.blocks.len()),
            values: Table::with_capacity(other.values.len()),
            ..Self::default()
        }
    }

    /// Adds an empty region that belongs to no op yet.
    pub fn add_region(&mut self) -> RegionId {
        self.regions.push(Region::default())
    }

    /// Adds an empty block that is in no region yet.
    pub fn add_block(&mut self) -> BlockId {
        self.blocks.push(Block::default())
    }

    /// Appends an argument to `block`.
    pub fn add_argument(&mut self, block: BlockId, ty: Type, location: Location) -> Value {
        let value = self.values.push(ValueData { ty, definition: Definition::Argument(block) });
        self.blocks[block].arguments.push(value);
        self.argument_locations.push((value, location));
        value
    }

    /// Adds an op that is in no block yet, with fresh results of the types `results`.
    pub fn add_op(&mut self, mut op: Op, results: impl IntoIterator<Item = Type>) -> OpId {
        let definition = Definition::Result(self.ops.next_key());
        op.first_result = self.values.len() as u32;
        for ty in results {
            self.values.push(ValueData { ty, definition });
        }
        op.result_count = self.values.len() as u32 - op.first_result;
        self.ops.push(op)
    }

    /// The type of a value.
    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// Takes the contents. A small body gets just the memory that it needs, and this arena keeps
    /// its room for the next one.
    pub(super) fn take(&mut self) -> Body {
        const LARGE: usize = 1 << 14;
        if self.ops.len() >= LARGE {
            return std::mem::take(self);
        }
        Body {
            roots: std::mem::take(&mut self.roots),
            ops: self.ops.take_exact(),
            blocks: self.blocks.take_exact(),
            regions: self.regions.take_exact(),
            values: self.values.take_exact(),
            argument_locations: self.argument_locations.drain(..).collect(),
        }
    }

    /// Changes the type of a value.
    pub fn set_type(&mut self, value: Value, ty: Type) {
        self.values[value].ty = ty;
    }

    /// The locations of all ops and arguments.
    pub(super) fn locations_mut(&mut self) -> impl Iterator<Item = &mut Location> {
        let arguments = self.argument_locations.iter_mut().map(|entry| &mut entry.1);
        self.ops.rows_mut().iter_mut().map(|op| &mut op.location).chain(arguments)
    }

    /// What defines a value.
    #[inline]
    pub fn definition(&self, value: Value) -> Definition {
        self.values[value].definition
    }

    /// The op that defines a value, unless it is an argument.
    #[inline]
    pub fn defining_op(&self, value: Value) -> Option<&Op> {
        match self.definition(value) {
            Definition::Result(op) => Some(&self.ops[op]),
            Definition::Argument(_) => None,
        }
    }

    /// The location of an argument, or of the op that has this result.
    pub fn location_of(&self, value: Value) -> Location {
        match self.definition(value) {
            Definition::Result(op) => self.ops[op].location,
            Definition::Argument(_) => self
                .argument_locations
                .binary_search_by_key(&value.index(), |entry| entry.0.index())
                .map_or_else(|_| Location::default(), |at| self.argument_locations[at].1),
        }
    }

    /// A bound on the indices of values.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// A bound on the indices of ops.
    pub fn op_count(&self) -> usize {
        self.ops.len()
    }

    /// A bound on the indices of blocks.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The values from outside that the ops in `regions` use, each once, in the order of their use.
    pub fn captures(&self, regions: &[RegionId]) -> Vec<Value> {
        let (mut seen, mut used) = (ahash::AHashSet::new(), Vec::new());
        let arguments = |regions: &[RegionId], seen: &mut ahash::AHashSet<Value>| {
            let blocks = regions.iter().flat_map(|&region| &self[region].blocks);
            seen.extend(blocks.flat_map(|&block| &self[block].arguments).copied());
        };
        arguments(regions, &mut seen);
        for op in self.walk(regions).map(|op| &self[op]) {
            arguments(op.inline_regions(), &mut seen);
            seen.extend(op.results());
            used.extend_from_slice(&op.operands);
        }
        used.retain(|&value| seen.insert(value));
        used
    }

    /// The ops in `regions` and in the regions inline below them, each before those it holds.
    pub fn walk<'a>(&'a self, regions: &[RegionId]) -> impl Iterator<Item = OpId> + use<'a> {
        let lists = move |regions: &[RegionId], stack: &mut Vec<std::slice::Iter<'a, OpId>>| {
            let blocks = regions.iter().flat_map(|&region| &self[region].blocks);
            stack.extend(blocks.rev().map(|&block| self[block].ops.iter()));
        };
        let mut stack = Vec::new();
        lists(regions, &mut stack);
        std::iter::from_fn(move || {
            loop {
                if let Some(&op) = stack.last_mut()?.next() {
                    lists(self[op].inline_regions(), &mut stack);
                    return Some(op);
                }
                stack.pop();
            }
        })
    }
}

macro_rules! index_by {
    ($($key:ty => $table:ident: $row:ty),*) => {$(
        impl Index<$key> for Body {
            type Output = $row;

            #[inline]
            fn index(&self, key: $key) -> &$row {
                &self.$table[key]
            }
        }

        impl IndexMut<$key> for Body {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut $row {
                &mut self.$table[key]
            }
        }
    )*};
}
index_by!(OpId => ops: Op, BlockId => blocks: Block, RegionId => regions: Region);
