//! Forwards descriptors to their loads: whole where the dialect allows it, else as what is known.
//!
//! Where paths disagree, the parts are joined rather than the descriptor. A load that stays still tells
//! the dialect's rules what it gives, so that inquiries about it fold.

use ahash::AHashMap;
use smallvec::SmallVec;

use super::forward::{Content, FORWARD, Found, Obstacle, Search, find_content};
use super::join::{Joins, add_joins, may_join};
use super::place::Place;
use crate::dialect::{self, Descriptors, Role, Term, TermList};
use crate::egraph::RegionGraph;
use crate::egraph::skeleton::{Blk, InstrId, Source, State, Val};
use crate::egraph::sweep::{Sweep, class_of_term, term};
use crate::egraph::terms::{Cause, Id};
use crate::ir::{Entity, Type};

const AS_VALUES: Cause = Cause::Engine("descriptor-to-values");

const FROM_OUTSIDE: &str = "descriptor-stays: it is set before the function starts";
const ESCAPES: &str = "descriptor-stays: a call or an unknown op can reach it";
const LENT: &str = "descriptor-stays: the runtime is given its address";
const ALIASED: &str = "descriptor-stays: a store through another address may change it";
const TOO_FAR: &str = "descriptor-stays: its last store is too far away";
const NO_JOIN: &str = "descriptor-stays: paths disagree where no values can be passed";
const NO_SUM: &str = "descriptor-stays: paths disagree, and no op rebuilds it from its parts";

/// What the current sweep knows of the result of a load that stays.
pub(in crate::egraph) enum Loaded {
    Same(Id),
    Parts(Vec<Id>),
    /// This call wrote it last, through this operand.
    LeftBy(InstrId, usize),
}

/// One load of a descriptor.
#[derive(Clone, Copy)]
struct Load {
    instr: InstrId,
    address: Term,
    ty: Type,
    is_private: bool,
    dialect: &'static dyn Descriptors,
}

/// Replaces the result of a load of a descriptor, if it can. `address` is its operand.
pub(super) fn forward_descriptor(
    sweep: &mut Sweep,
    instr: InstrId,
    place: &Place,
    address: Id,
) -> bool {
    let data = &sweep.graph.skeleton.instrs[instr];
    let (Some(result), block) = (data.results().next(), data.block) else { return false };
    let ty = sweep.graph.skeleton.vals[result].ty;
    let Some(dialect) = dialect::descriptors(sweep.graph.cx(), ty) else { return false };
    let is_private = sweep.graph.memory.is_uncaptured(place.object);
    let load = Load { instr, address: term(address), ty, is_private, dialect };
    let mut search = Search::new(place, ty, block);
    let mut found = find_content(sweep, &mut search, instr, true);
    // Paths may disagree only because some of them pass a load that had to stay.
    let is_kept_load = |content: &Content| match *content {
        Content::Value(val) => {
            sweep.graph.known_class(val).is_some_and(|class| is_loaded(sweep.graph, class))
        }
        _ => false,
    };
    if matches!(found, Some(Found::Joins(_))) && search.at_exit.values().any(is_kept_load) {
        let mut further = Search::new(place, ty, block);
        further.takes_loads = false;
        if let Some(stored) = find_content(sweep, &mut further, instr, true) {
            (search, found) = (further, Some(stored));
        }
    }
    let outcome = match found {
        Some(Found::Content(Content::Value(stored))) => forward_whole(sweep, load, stored),
        Some(Found::Content(Content::LeftBy(call, operand))) => {
            sweep.graph.memory.loaded.insert(instr, Loaded::LeftBy(call, operand));
            Err(LENT)
        }
        Some(Found::Content(_)) => Err(FROM_OUTSIDE),
        Some(Found::Joins(joins)) => forward_parts(sweep, load, &search, &joins),
        None => Err(match search.obstacle {
            Obstacle::Distance => TOO_FAR,
            Obstacle::Entry => FROM_OUTSIDE,
            Obstacle::Store => ALIASED,
            Obstacle::Lent => LENT,
            Obstacle::Effect => ESCAPES,
            Obstacle::Join => NO_JOIN,
        }),
    };
    match outcome {
        Ok((value, rule)) => {
            let class = class_of_term(sweep.graph, value);
            let by = sweep.graph.term_value(class);
            sweep.graph.replace_value(result, by, rule);
            sweep.graph.note(rule, Some(instr), Some(class));
        }
        Err(why) if sweep.graph.terms.setting.trace => {
            _ = sweep.graph.memory.reasons.insert(instr, why)
        }
        Err(_) => {}
    }
    outcome.is_ok()
}

fn forward_whole(
    sweep: &mut Sweep,
    load: Load,
    stored: Val,
) -> Result<(Term, Cause), &'static str> {
    let class = sweep.class(stored);
    if let Some(why) = load.dialect.hindrance(term(class), load.address, &sweep.site(load.instr)) {
        sweep.graph.memory.loaded.insert(load.instr, Loaded::Same(class));
        return Err(why);
    }
    Ok((load.dialect.stand_in(term(class), load.address, &mut sweep.site(load.instr)), FORWARD))
}

fn forward_parts(
    sweep: &mut Sweep,
    load: Load,
    search: &Search,
    joins: &Joins,
) -> Result<(Term, Cause), &'static str> {
    let types = load.dialect.part_types(sweep.graph.cx(), load.ty).ok_or(NO_SUM)?;
    let stored = stored_descriptors(sweep.graph, search, joins, load.is_private).ok_or(NO_JOIN)?;
    may_join(sweep.graph, joins, &types, load.is_private).then_some(()).ok_or(NO_JOIN)?;
    let site = sweep.site(load.instr);
    let hindrance = stored.iter().find_map(|&value| {
        let is_sum = load.dialect.is_sum_of_parts(value, &site);
        load.dialect.hindrance(value, load.address, &site).or((!is_sum).then_some(NO_SUM))
    });
    // Every inquiry that can use the parts does so in this sweep, and unused arguments then go.
    if let Some(why) = hindrance.filter(|_| sweep.graph.memory.joined.contains(load.instr.index()))
    {
        return Err(why);
    }
    sweep.graph.memory.joined.grow_and_insert(load.instr.index());

    let mut taken: AHashMap<Blk, SmallVec<[Val; 4]>> = AHashMap::default();
    let parts = add_joins(sweep, search, joins, &types, &mut |sweep, from, content| {
        let Content::Value(val) = content else { return None };
        let value = term(sweep.graph.known_class(val)?);
        let parts = taken.entry(from).or_insert_with(|| {
            let parts = sweep.edit_end_of(from, load.instr, |editor| {
                let value = match hindrance {
                    None => load.dialect.stand_in(value, load.address, editor),
                    Some(_) => value,
                };
                load.dialect.take_apart(value, editor)
            });
            parts
                .iter()
                .map(|&part| sweep.graph.term_value(class_of_term(sweep.graph, part)))
                .collect()
        });
        Some(parts.clone())
    });
    let parts: Vec<Id> = parts.ok_or(NO_JOIN)?.iter().map(|&val| sweep.class(val)).collect();
    if let Some(why) = hindrance {
        sweep.graph.memory.loaded.insert(load.instr, Loaded::Parts(parts));
        return Err(why);
    }
    let parts: TermList = parts.into_iter().map(term).collect();
    let whole = load.dialect.put_together(load.ty, &parts, &mut sweep.site(load.instr));
    whole.map(|whole| (whole, AS_VALUES)).ok_or(NO_SUM)
}

/// The descriptors that reach the joins. Taking apart one that was itself loaded pays only if that
/// can rid the function of the variable.
fn stored_descriptors(
    graph: &RegionGraph,
    search: &Search,
    joins: &Joins,
    is_private: bool,
) -> Option<TermList> {
    let mut stored = TermList::new();
    for block in &joins.passed {
        for edge in graph.flow.predecessors(*block) {
            match search.at_exit.get(&edge.from) {
                Some(&Content::Value(val)) => stored.push(term(graph.known_class(val)?)),
                Some(Content::AtEntry(_)) | None => {}
                Some(_) => return None,
            }
        }
    }
    let is_loaded = |&value: &Term| is_loaded(graph, class_of_term(graph, value));
    (is_private || !stored.iter().any(is_loaded)).then_some(stored)
}

fn is_loaded(graph: &RegionGraph, class: Id) -> bool {
    let source = graph.leaf_value(class).map(|val| graph.skeleton.vals[val].source);
    matches!(source, Some(Source::Result(op)) if matches!(graph.shape(op).role, Role::Load(_)))
}

/// Records why each load of a descriptor that is left had to stay.
pub(in crate::egraph) fn note_kept_descriptors(graph: &mut RegionGraph) {
    let mut reasons: Vec<_> = graph.memory.reasons.drain().collect();
    reasons.sort_unstable_by_key(|(load, _)| load.index());
    for (load, why) in reasons {
        let data = &graph.skeleton.instrs[load];
        if data.state == State::Pinned && !graph.skeleton.blocks[data.block].is_removed {
            graph.note(Cause::Engine(why), Some(load), None);
        }
    }
}
