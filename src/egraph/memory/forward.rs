//! Finds the value that a place holds at an op, by walking back over the accesses before it.

use ahash::AHashMap;
use smallvec::SmallVec;

use super::bytes::{part_of_constant, part_of_fill};
use super::join::{Joins, add_joins, may_join, settle_joins};
use super::place::{Object, Place, address_step, borrowed_as, may_overlap, may_write};
use crate::dialect::{self, Permissions, Role, Stored};
use crate::egraph::RegionGraph;
use crate::egraph::passes::Invalidated;
use crate::egraph::skeleton::{Blk, InstrId, State, Val};
use crate::egraph::sweep::Sweep;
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
    /// For the sweep to pass on, if the search gave up where a later or longer one might not.
    pub invalidated: Invalidated,
}

impl<'p> Search<'p> {
    pub fn new(place: &'p Place, ty: Type, block: Blk) -> Self {
        Self {
            place,
            ty,
            block,
            steps: 0,
            at_exit: AHashMap::default(),
            obstacle: Obstacle::Distance,
            takes_loads: true,
            wanted_tags: None,
            invalidated: Invalidated::empty(),
        }
    }

    /// Takes one step, unless none is left.
    #[inline]
    fn step(&mut self) -> Option<()> {
        self.steps = self.steps.checked_sub(1).or_else(|| self.run_out())?;
        Some(())
    }

    /// Gives up at a bound on the search, beyond which the content might have been found.
    pub fn run_out<T>(&mut self) -> Option<T> {
        self.invalidated |= Invalidated::SATURATION;
        None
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

/// Replaces the result of a load by the value that its place holds, if that is known.
pub(super) fn forward_to_load(sweep: &mut Sweep, load: InstrId, block: Blk, place: &Place) -> bool {
    let Some(result) = sweep.graph.skeleton.instrs[load].results().next() else { return false };
    let ty = sweep.graph.skeleton.vals[result].ty;
    let found = match read_constant_global(sweep.graph, place, ty) {
        Some(value) => Some((value, CONSTANT_GLOBAL)),
        None => loaded_value(sweep, &mut Search::new(place, ty, block), load)
            .map(|value| (value, FORWARD)),
    };
    let Some((value, rule)) = found else { return false };
    sweep.graph.replace_value(result, value, rule);
    sweep.graph.note(rule, Some(load), sweep.graph.known_class(value));
    true
}

/// Whether a store writes the value that its place already holds.
pub(super) fn stores_what_is_there(
    sweep: &mut Sweep,
    store: InstrId,
    block: Blk,
    place: &Place,
    operand: usize,
) -> bool {
    // A later stage may move a result to the caller's memory under only some of its names.
    let is_moved = |&ty: &Type| {
        matches!(dialect::stored(sweep.graph.cx(), ty), Stored::Descriptor | Stored::Aggregate)
    };
    if matches!(place.object, Object::Allocated(_)) && sweep.returned_types().iter().any(is_moved) {
        return false;
    }
    let stored = sweep.graph.skeleton.instrs[store].operands[operand];
    let class = sweep.class(stored);
    // With flags, an equal class could be poison where the stored value is not.
    if sweep.graph.skeleton.has_flags && !sweep.graph.terms.form(class).operands().is_empty() {
        return false;
    }
    let mut search = Search::new(place, sweep.graph.skeleton.vals[stored].ty, block);
    search.wanted_tags = Some(sweep.graph.shape(store).alias_tags);
    // A load does not tell which type the memory has.
    search.takes_loads = !sweep.graph.skeleton.has_alias_tags;
    let is_same = matches!(find_content(sweep, &mut search, store, false),
        Some(Found::Content(Content::Value(val))) if sweep.graph.known_class(val) == Some(class));
    if is_same {
        sweep.graph.note(SAME_VALUE, Some(store), Some(class));
    }
    is_same
}

fn read_constant_global(graph: &mut RegionGraph, place: &Place, ty: Type) -> Option<Val> {
    let is_constant = matches!(place.object, Object::Global { is_constant: true, .. });
    (is_constant && place.indices.is_empty() && place.size.is_some()).then_some(())?;
    let Role::GlobalAddress(symbol) = address_step(graph, place.base)?.shape.role else {
        return None;
    };
    let constant = graph.symbols.read_global(symbol, place.offset.try_into().ok()?, ty)?;
    let sort = graph.terms.sort(ty);
    let class = graph.terms.add_constant(sort, constant);
    Some(graph.term_value(class))
}

/// The value that a load gives, for which it may make values up and add arguments.
fn loaded_value(sweep: &mut Sweep, search: &mut Search, load: InstrId) -> Option<Val> {
    let joins = match find_content(sweep, search, load, true)? {
        Found::Content(Content::Value(val)) => return Some(val),
        Found::Content(Content::Unwritten(allocation)) => {
            return filler_for(sweep.graph, allocation, search.ty);
        }
        Found::Content(_) => return None,
        Found::Joins(joins) => joins,
    };
    let is_private = sweep.graph.memory.is_private(search.place.object);
    may_join(sweep.graph, &joins, &[search.ty], is_private).then_some(())?;
    let unwritten = search.at_exit.values().filter_map(|content| match content {
        Content::Unwritten(allocation) => Some(*allocation),
        _ => None,
    });
    let filler = match unwritten.min() {
        Some(allocation) => Some(filler_for(sweep.graph, allocation, search.ty)?),
        None => None,
    };
    let value = |content| if let Content::Value(val) = content { Some(val) } else { filler };
    let mut passed = |_: &mut Sweep, _, content| Some(smallvec::smallvec![value(content)?]);
    add_joins(sweep, search, &joins, &[search.ty], &mut passed)?.pop()
}

/// What a place holds just before the op `asker`. Only a load may rely on what a later op leaves
/// for the next trip of a loop.
pub(super) fn find_content(
    sweep: &mut Sweep,
    search: &mut Search,
    asker: InstrId,
    is_load: bool,
) -> Option<Found> {
    let is_private = sweep.graph.memory.is_uncaptured(search.place.object);
    let steps = if is_private && is_load {
        sweep.graph.memory.fuel
    } else {
        MAX_STEPS.min(sweep.graph.memory.fuel)
    };
    let end = sweep.graph.memory.reach(search.block, asker)?;
    search.steps = steps;
    let found = explore(sweep.graph, search, end, is_load);
    sweep.graph.memory.fuel -= steps - search.steps;
    let found = found.and_then(|found| match found {
        (Content::AtEntry(_), blocks) => {
            settle_joins(sweep.graph, search, blocks).or_else(|| search.fail(Obstacle::Join))
        }
        (content, _) => Some(Found::Content(content)),
    });
    sweep.invalidated |= search.invalidated;
    found
}

/// The content after `end` accesses of the asking block, and the blocks whose entry it passed.
fn explore(
    graph: &mut RegionGraph,
    search: &mut Search,
    end: usize,
    may_loop: bool,
) -> Option<(Content, Vec<Blk>)> {
    let block = search.block;
    let first = scan(graph, search, block, end)?;
    if first == Content::AtEntry(block) && dialect::is_block_local(graph.cx(), search.ty) {
        return None;
    }
    let mut blocks = Vec::new();
    blocks.extend(matches!(first, Content::AtEntry(_)).then_some(block));
    let mut at = 0;
    while let Some(&next) = blocks.get(at) {
        at += 1;
        // Before the block that defines a part of the address, it names another place.
        let parts = search.place.indices.iter().map(|index| index.0).chain([search.place.base]);
        let mut parts = parts.map(|class| graph.earliest_block(class));
        if graph.flow.predecessors(next).is_empty()
            || parts.any(|from| from.is_none_or(|from| from == next))
        {
            return search.fail(Obstacle::Entry);
        }
        for index in 0..graph.flow.predecessors(next).len() {
            let edge = graph.flow.predecessors(next)[index];
            search.step()?;
            if graph.skeleton.edge(edge).is_dead || search.at_exit.contains_key(&edge.from) {
                continue;
            }
            (may_loop || !graph.flow.retreats(edge.from, next)).then_some(())?;
            let content = scan(graph, search, edge.from, graph.memory.accesses[edge.from].len())?;
            search.at_exit.insert(edge.from, content);
            blocks.extend(
                (content == Content::AtEntry(edge.from) && edge.from != block).then_some(edge.from),
            );
        }
    }
    Some((first, blocks))
}

/// The content after the first `end` accesses of a block; `None` if it is not known.
fn scan(graph: &mut RegionGraph, search: &mut Search, block: Blk, end: usize) -> Option<Content> {
    let is_whole = end == graph.memory.accesses[block].len();
    let is_ahead = is_whole && graph.flow.retreats(block, search.block);
    let takes_loads = search.takes_loads && !is_ahead;
    let is_constant = matches!(search.place.object, Object::Global { is_constant: true, .. });
    for at in (0..end).rev() {
        search.step()?;
        let instr = graph.memory.accesses[block][at];
        let (data, role) = (&graph.skeleton.instrs[instr], &graph.shape(instr).role);
        let other = graph.memory.places.get(&instr);
        let fits = |val: Val| {
            let is_same = other.is_some_and(|other| other.starts_with(search.place));
            let is_forwarded = is_same && graph.shape(instr).may(Permissions::FORWARD);
            (is_forwarded && graph.skeleton.vals[val].ty == search.ty)
                .then_some(Content::Value(val))
        };
        match (role, other) {
            (Role::Load(_), _) => {
                if let Some(content) = data.results().next().filter(|_| takes_loads).and_then(fits)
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
                let is_whole = is_start_of(graph, search.place, instr)
                    && graph.skeleton.vals[val].ty == search.ty;
                return is_whole.then_some(Content::Value(val));
            }
            (Role::Allocate { .. }, _) => {}
            // What is freed is not read again.
            (Role::Free { .. }, _) => {}
            _ if is_constant || data.state == State::Removed => {}
            (Role::Store { .. } | Role::Lifetime { .. }, None) => {
                // The sweep has yet to reach it; the next one will know what it touches.
                search.invalidated |= Invalidated::VALUES;
                return None;
            }
            (_, Some(other)) if !may_overlap(graph, search.place, other) => {}
            (Role::Store { .. }, _) if !search.accepts(graph.shape(instr).alias_tags) => {
                return search.fail(Obstacle::Store);
            }
            (Role::Store { value, .. }, Some(other)) => {
                let (stored, other) = (data.operands[*value], other.clone());
                return fits(stored)
                    .or_else(|| part_of_constant(graph, search, &other, stored))
                    .or_else(|| search.fail(Obstacle::Store));
            }
            (Role::Lifetime { .. }, Some(other)) => {
                let Object::Allocated(allocation) = other.object else { return None };
                return (other.object == search.place.object)
                    .then_some(Content::Unwritten(allocation));
            }
            _ if borrowed_as(graph, instr, search.place).any(|(loan, _)| loan.is_written) => {
                return left_by(graph, search, instr).or_else(|| search.fail(Obstacle::Lent));
            }
            _ => {
                if may_write(graph, instr, search.place)
                    && graph.memory.timeline.may_know(instr, search.place.object)
                {
                    return search.fail(Obstacle::Effect);
                }
            }
        }
    }
    Some(Content::AtEntry(block))
}

/// What a routine leaves in a place that it has borrowed to write.
fn left_by(graph: &mut RegionGraph, search: &Search, routine: InstrId) -> Option<Content> {
    let place = search.place;
    search.accepts(graph.shape(routine).alias_tags).then_some(())?;
    let (loan, _) = *borrowed_as(graph, routine, place).find(|(loan, lent)| match loan.fill {
        Some(_) => lent.covers(place),
        None => lent.starts_with(place) && [loan.stored, place.stored] == [Stored::Descriptor; 2],
    })?;
    match loan.fill {
        Some(byte) => part_of_fill(graph, search, byte),
        None => Some(Content::LeftBy(routine, loan.operand)),
    }
}

fn is_start_of(graph: &RegionGraph, place: &Place, allocation: InstrId) -> bool {
    let address = graph.skeleton.instrs[allocation].results().next();
    place.offset == 0
        && place.indices.is_empty()
        && address.and_then(|val| graph.known_class(val)) == Some(place.base)
}

/// A value that may stand for content that was never written.
pub(super) fn filler_for(graph: &mut RegionGraph, allocation: InstrId, ty: Type) -> Option<Val> {
    let sort = graph.terms.sort(ty);
    let class = match graph.shape(allocation).role {
        _ if dialect::is_number(graph.cx(), ty) && graph.terms.lane(sort).width().is_some() => {
            graph.terms.add_word(sort, 0)
        }
        Role::Allocate { filler: Some(name), .. } => {
            let op =
                OpaqueOp::new(graph.cx().intern_name(name), Attr::EMPTY, SmallVec::new(), &[ty]);
            graph.terms.add_op(op, &[]).0[0]
        }
        _ => return None,
    };
    graph.terms.floats(class).then(|| graph.term_value(class))
}
