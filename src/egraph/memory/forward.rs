//! Finds the value that a place holds at an op, by walking back over the accesses before it.

use ahash::AHashMap;
use smallvec::SmallVec;

use super::join::Joins;
use super::place::{Object, Place};
use crate::dialect::{self, Permissions, Role, Stored};
use crate::egraph::RegionGraph;
use crate::egraph::skeleton::{Blk, InstrId, State, Val};
use crate::egraph::terms::{Cause, OpaqueOp};
use crate::ir::{Attr, Type};

pub(super) const FORWARD: Cause = Cause::Engine("forward-to-load");
const CONSTANT_GLOBAL: Cause = Cause::Engine("load-of-constant-global");
const SAME_VALUE: Cause = Cause::Engine("store-of-same-value");

/// How many accesses and blocks one search may pass, unless the object is private.
const MAX_STEPS: usize = 200;

/// What a place holds at some point.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    Value(Val),
    /// Nothing has been written since this allocation, or since the object's lifetime began.
    Unwritten(InstrId),
    /// What it held when this block was entered.
    AtEntry(Blk),
    /// The descriptor that this call left there, having borrowed it through this operand.
    LeftBy(InstrId, usize),
}

/// What a search comes to.
pub(super) enum Found {
    /// The same on all paths.
    Content(Content),
    Joins(Joins),
}

/// What ended a search.
#[derive(Clone, Copy)]
pub(super) enum Obstacle {
    Distance,
    /// The start of the region, or the definition of the address.
    Entry,
    Store,
    Lent,
    Effect,
    Join,
}

/// One search for the content of a place.
pub(super) struct Search<'p> {
    pub place: &'p Place,
    pub ty: Type,
    /// The block of the op that asks.
    pub block: Blk,
    steps: usize,
    /// The content at the end of each block that was passed.
    pub at_exit: AHashMap<Blk, Content>,
    pub obstacle: Obstacle,
    /// Whether an earlier load counts as content.
    pub takes_loads: bool,
    /// For a store that may be redundant: its alias tags. It gives the memory their type, so only
    /// a write with the same tags, or with none, does as well.
    wanted_tags: Option<Option<Attr>>,
}

impl<'p> Search<'p> {
    pub fn new(place: &'p Place, ty: Type, block: Blk) -> Self {
        let (at_exit, obstacle) = (AHashMap::default(), Obstacle::Distance);
        Self { place, ty, block, steps: 0, at_exit, obstacle, takes_loads: true, wanted_tags: None }
    }

    /// Whether what a write with these tags has left counts as content.
    fn accepts(&self, tags: Option<Attr>) -> bool {
        tags.is_none() || self.wanted_tags.is_none_or(|wanted| wanted == tags)
    }

    fn fail<T>(&mut self, obstacle: Obstacle) -> Option<T> {
        self.obstacle = obstacle;
        None
    }
}

impl RegionGraph<'_> {
    /// Replaces the result of a load by the value that its place holds, if that is known.
    pub(super) fn forward_to_load(&mut self, load: InstrId, block: Blk, place: &Place) -> bool {
        let Some(result) = self.skeleton.instrs[load].results().next() else { return false };
        let ty = self.skeleton.vals[result].ty;
        let found = match self.read_constant_global(place, ty) {
            Some(value) => Some((value, CONSTANT_GLOBAL)),
            None => self
                .loaded_value(&mut Search::new(place, ty, block), load)
                .map(|value| (value, FORWARD)),
        };
        let Some((value, rule)) = found else { return false };
        self.replace_value(result, value, rule);
        self.note(rule, Some(load), self.known_class(value));
        true
    }

    /// Whether a store writes the value that its place already holds.
    pub(super) fn stores_what_is_there(
        &mut self,
        store: InstrId,
        block: Blk,
        place: &Place,
        operand: usize,
    ) -> bool {
        // A later stage may move a result to the caller's memory under only some of its names.
        let is_moved = |&ty: &Type| {
            matches!(dialect::stored(self.cx(), ty), Stored::Descriptor | Stored::Aggregate)
        };
        if matches!(place.object, Object::Allocated(_))
            && self.returned_types().iter().any(is_moved)
        {
            return false;
        }
        let stored = self.skeleton.instrs[store].operands[operand];
        let class = self.class(stored);
        // With flags, an equal class could be poison where the stored value is not.
        if self.skeleton.has_flags && !self.terms.form(class).operands().is_empty() {
            return false;
        }
        let mut search = Search::new(place, self.skeleton.vals[stored].ty, block);
        search.wanted_tags = Some(self.shape(store).alias_tags);
        // A load does not tell which type the memory has.
        search.takes_loads = !self.skeleton.has_alias_tags;
        let is_same = matches!(self.find(&mut search, store, false),
            Some(Found::Content(Content::Value(val))) if self.known_class(val) == Some(class));
        if is_same {
            self.note(SAME_VALUE, Some(store), Some(class));
        }
        is_same
    }

    fn read_constant_global(&mut self, place: &Place, ty: Type) -> Option<Val> {
        let is_constant = matches!(place.object, Object::Global { is_constant: true, .. });
        (is_constant && place.indices.is_empty() && place.size.is_some()).then_some(())?;
        let Role::GlobalAddress(symbol) = self.address_step(place.base)?.shape.role else {
            return None;
        };
        let constant = self.symbols.read_global(symbol, place.offset.try_into().ok()?, ty)?;
        let sort = self.terms.sort(ty);
        let class = self.terms.add_constant(sort, constant);
        Some(self.term_value(class))
    }

    /// The value that a load gives, for which it may make values up and add arguments.
    fn loaded_value(&mut self, search: &mut Search, load: InstrId) -> Option<Val> {
        let joins = match self.find(search, load, true)? {
            Found::Content(Content::Value(val)) => return Some(val),
            Found::Content(Content::Unwritten(allocation)) => {
                return self.filler(allocation, search.ty);
            }
            Found::Content(_) => return None,
            Found::Joins(joins) => joins,
        };
        let is_private = self.memory.is_private(search.place.object);
        self.may_join(&joins, &[search.ty], is_private).then_some(())?;
        let unwritten = search.at_exit.values().filter_map(|content| match content {
            Content::Unwritten(allocation) => Some(*allocation),
            _ => None,
        });
        let filler = match unwritten.min() {
            Some(allocation) => Some(self.filler(allocation, search.ty)?),
            None => None,
        };
        let value = |content| if let Content::Value(val) = content { Some(val) } else { filler };
        let mut passed = |_: &mut Self, _, content| Some(smallvec::smallvec![value(content)?]);
        self.add_joins(search, &joins, &[search.ty], &mut passed)?.pop()
    }

    /// What a place holds just before the op `asker`. Only a load may rely on what a later op leaves
    /// for the next trip of a loop.
    pub(super) fn find(
        &mut self,
        search: &mut Search,
        asker: InstrId,
        is_load: bool,
    ) -> Option<Found> {
        let is_private = self.memory.is_uncaptured(search.place.object);
        let steps =
            if is_private && is_load { self.memory.fuel } else { MAX_STEPS.min(self.memory.fuel) };
        let end = self.memory.reach(search.block, asker)?;
        search.steps = steps;
        let found = self.explore(search, end, is_load);
        self.memory.fuel -= steps - search.steps;
        match found? {
            (Content::AtEntry(_), blocks) => {
                self.settle_joins(search, blocks).or_else(|| search.fail(Obstacle::Join))
            }
            (content, _) => Some(Found::Content(content)),
        }
    }

    /// The content after `end` accesses of the asking block, and the blocks whose entry it passed.
    fn explore(
        &mut self,
        search: &mut Search,
        end: usize,
        may_loop: bool,
    ) -> Option<(Content, Vec<Blk>)> {
        let block = search.block;
        let first = self.scan(search, block, end)?;
        if first == Content::AtEntry(block) && dialect::is_block_local(self.cx(), search.ty) {
            return None;
        }
        let mut blocks = Vec::new();
        blocks.extend(matches!(first, Content::AtEntry(_)).then_some(block));
        let mut at = 0;
        while let Some(&next) = blocks.get(at) {
            at += 1;
            // Before the block that defines a part of the address, it names another place.
            let parts = search.place.indices.iter().map(|index| index.0).chain([search.place.base]);
            let mut parts = parts.map(|class| self.earliest_block(class));
            if self.flow.predecessors(next).is_empty()
                || parts.any(|from| from.is_none_or(|from| from == next))
            {
                return search.fail(Obstacle::Entry);
            }
            for index in 0..self.flow.predecessors(next).len() {
                let edge = self.flow.predecessors(next)[index];
                search.steps = search.steps.checked_sub(1)?;
                if self.skeleton.edge(edge).is_dead || search.at_exit.contains_key(&edge.from) {
                    continue;
                }
                (may_loop || !self.flow.retreats(edge.from, next)).then_some(())?;
                let content =
                    self.scan(search, edge.from, self.memory.accesses[edge.from].len())?;
                search.at_exit.insert(edge.from, content);
                blocks.extend(
                    (content == Content::AtEntry(edge.from) && edge.from != block)
                        .then_some(edge.from),
                );
            }
        }
        Some((first, blocks))
    }

    /// The content after the first `end` accesses of a block; `None` if it is not known.
    fn scan(&mut self, search: &mut Search, block: Blk, end: usize) -> Option<Content> {
        let is_whole = end == self.memory.accesses[block].len();
        let is_ahead = is_whole && self.flow.retreats(block, search.block);
        let takes_loads = search.takes_loads && !is_ahead;
        let is_constant = matches!(search.place.object, Object::Global { is_constant: true, .. });
        for at in (0..end).rev() {
            search.steps = search.steps.checked_sub(1)?;
            let instr = self.memory.accesses[block][at];
            let (data, role) = (&self.skeleton.instrs[instr], &self.shape(instr).role);
            let other = self.memory.places.get(&instr);
            let fits = |val: Val| {
                let is_same = other.is_some_and(|other| other.starts_with(search.place));
                let is_forwarded = is_same && self.shape(instr).may(Permissions::FORWARD);
                (is_forwarded && self.skeleton.vals[val].ty == search.ty)
                    .then_some(Content::Value(val))
            };
            match (role, other) {
                (Role::Load(_), _) => {
                    if let Some(content) =
                        data.results().next().filter(|_| takes_loads).and_then(fits)
                    {
                        return Some(content);
                    }
                }
                (Role::Allocate { initial, .. }, _)
                    if search.place.object == Object::Allocated(instr) =>
                {
                    let Some(val) = initial.map(|at| data.operands[at]) else {
                        return Some(Content::Unwritten(instr));
                    };
                    let is_whole = self.is_start_of(search.place, instr)
                        && self.skeleton.vals[val].ty == search.ty;
                    return is_whole.then_some(Content::Value(val));
                }
                (Role::Allocate { .. }, _) => {}
                // What is freed is not read again.
                (Role::Free { .. }, _) => {}
                _ if is_constant || data.state == State::Removed => {}
                (Role::Store { .. } | Role::Lifetime { .. }, None) => {
                    // The sweep has yet to reach it; the next one will know what it touches.
                    self.needs_sweep = true;
                    return None;
                }
                (_, Some(other)) if !self.may_overlap(search.place, other) => {}
                (Role::Store { .. }, _) if !search.accepts(self.shape(instr).alias_tags) => {
                    return search.fail(Obstacle::Store);
                }
                (Role::Store { value, .. }, Some(other)) => {
                    let (stored, other) = (data.operands[*value], other.clone());
                    return fits(stored)
                        .or_else(|| self.part_of_constant(search, &other, stored))
                        .or_else(|| search.fail(Obstacle::Store));
                }
                (Role::Lifetime { .. }, Some(other)) => {
                    let Object::Allocated(allocation) = other.object else { return None };
                    return (other.object == search.place.object)
                        .then_some(Content::Unwritten(allocation));
                }
                _ if self.borrowed_as(instr, search.place).any(|(loan, _)| loan.is_written) => {
                    return self.left_by(search, instr).or_else(|| search.fail(Obstacle::Lent));
                }
                _ => {
                    if self.may_write(instr, search.place)
                        && self.memory.timeline.may_know(instr, search.place.object)
                    {
                        return search.fail(Obstacle::Effect);
                    }
                }
            }
        }
        Some(Content::AtEntry(block))
    }

    /// What a routine leaves in a place that it has borrowed to write.
    fn left_by(&mut self, search: &Search, routine: InstrId) -> Option<Content> {
        let place = search.place;
        search.accepts(self.shape(routine).alias_tags).then_some(())?;
        let (loan, _) = *self.borrowed_as(routine, place).find(|(loan, lent)| match loan.fill {
            Some(_) => lent.covers(place),
            None => {
                lent.starts_with(place) && [loan.stored, place.stored] == [Stored::Descriptor; 2]
            }
        })?;
        match loan.fill {
            Some(byte) => self.part_of_fill(search, byte),
            None => Some(Content::LeftBy(routine, loan.operand)),
        }
    }

    fn is_start_of(&self, place: &Place, allocation: InstrId) -> bool {
        let address = self.skeleton.instrs[allocation].results().next();
        place.offset == 0
            && place.indices.is_empty()
            && address.and_then(|val| self.known_class(val)) == Some(place.base)
    }

    /// A value that may stand for content that was never written.
    pub(super) fn filler(&mut self, allocation: InstrId, ty: Type) -> Option<Val> {
        let sort = self.terms.sort(ty);
        let class = match self.shape(allocation).role {
            _ if dialect::is_number(self.cx(), ty) && self.terms.lane(sort).width().is_some() => {
                self.terms.add_word(sort, 0)
            }
            Role::Allocate { filler: Some(name), .. } => {
                let op =
                    OpaqueOp::new(self.cx().intern_name(name), Attr::EMPTY, SmallVec::new(), &[ty]);
                self.terms.add_op(op, &[]).0[0]
            }
            _ => return None,
        };
        self.terms.floats(class).then(|| self.term_value(class))
    }
}
