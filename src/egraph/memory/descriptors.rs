//! Forwards descriptors to their loads: whole where the dialect allows it, else as what is known.
//!
//! Where paths disagree, the parts are joined rather than the descriptor. A load that stays still tells
//! the dialect's rules what it gives, so that inquiries about it fold.

use ahash::AHashMap;
use smallvec::SmallVec;

use super::forward::{Content, FORWARD, Found, Obstacle, Search};
use super::join::Joins;
use super::place::Place;
use crate::dialect::{self, Descriptors, Role, Term, TermList};
use crate::egraph::RegionGraph;
use crate::egraph::skeleton::{Blk, InstrId, Source, State, Val};
use crate::egraph::sweep::term;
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

impl RegionGraph<'_> {
    /// Replaces the result of a load of a descriptor, if it can. `address` is its operand.
    pub(super) fn forward_descriptor(
        &mut self,
        instr: InstrId,
        place: &Place,
        address: Id,
    ) -> bool {
        let data = &self.skeleton.instrs[instr];
        let (Some(result), block) = (data.results().next(), data.block) else { return false };
        let ty = self.skeleton.vals[result].ty;
        let Some(dialect) = dialect::descriptors(self.cx(), ty) else { return false };
        let is_private = self.memory.is_uncaptured(place.object);
        let load = Load { instr, address: term(address), ty, is_private, dialect };
        let mut search = Search::new(place, ty, block);
        let mut found = self.find(&mut search, instr, true);
        // Paths may disagree only because some of them pass a load that had to stay.
        let is_kept_load = |content: &Content| match *content {
            Content::Value(val) => self.known_class(val).is_some_and(|class| self.is_loaded(class)),
            _ => false,
        };
        if matches!(found, Some(Found::Joins(_))) && search.at_exit.values().any(is_kept_load) {
            let mut further = Search::new(place, ty, block);
            further.takes_loads = false;
            if let Some(stored) = self.find(&mut further, instr, true) {
                (search, found) = (further, Some(stored));
            }
        }
        let outcome = match found {
            Some(Found::Content(Content::Value(stored))) => self.forward_whole(load, stored),
            Some(Found::Content(Content::LeftBy(call, operand))) => {
                self.memory.loaded.insert(instr, Loaded::LeftBy(call, operand));
                Err(LENT)
            }
            Some(Found::Content(_)) => Err(FROM_OUTSIDE),
            Some(Found::Joins(joins)) => self.forward_parts(load, &search, &joins),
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
                let class = self.class_of_term(value);
                let by = self.term_value(class);
                self.replace_value(result, by, rule);
                self.note(rule, Some(instr), Some(class));
            }
            Err(why) if self.terms.setting.trace => _ = self.memory.reasons.insert(instr, why),
            Err(_) => {}
        }
        outcome.is_ok()
    }

    fn forward_whole(&mut self, load: Load, stored: Val) -> Result<(Term, Cause), &'static str> {
        let class = self.class(stored);
        if let Some(why) = load.dialect.hindrance(term(class), load.address, &self.site(load.instr))
        {
            self.memory.loaded.insert(load.instr, Loaded::Same(class));
            return Err(why);
        }
        Ok((load.dialect.stand_in(term(class), load.address, &mut self.site(load.instr)), FORWARD))
    }

    fn forward_parts(
        &mut self,
        load: Load,
        search: &Search,
        joins: &Joins,
    ) -> Result<(Term, Cause), &'static str> {
        let types = load.dialect.part_types(self.cx(), load.ty).ok_or(NO_SUM)?;
        let stored = self.stored_descriptors(search, joins, load.is_private).ok_or(NO_JOIN)?;
        self.may_join(joins, &types, load.is_private).then_some(()).ok_or(NO_JOIN)?;
        let site = self.site(load.instr);
        let hindrance = stored.iter().find_map(|&value| {
            let is_sum = load.dialect.is_sum_of_parts(value, &site);
            load.dialect.hindrance(value, load.address, &site).or((!is_sum).then_some(NO_SUM))
        });
        // Every inquiry that can use the parts does so in this sweep, and unused arguments then go.
        if let Some(why) = hindrance.filter(|_| self.memory.joined.contains(load.instr.index())) {
            return Err(why);
        }
        self.memory.joined.grow_and_insert(load.instr.index());

        let mut taken: AHashMap<Blk, SmallVec<[Val; 4]>> = AHashMap::default();
        let parts = self.add_joins(search, joins, &types, &mut |graph, from, content| {
            let Content::Value(val) = content else { return None };
            let value = term(graph.known_class(val)?);
            let parts = taken.entry(from).or_insert_with(|| {
                let parts = graph.edit_end_of(from, load.instr, |editor| {
                    let value = match hindrance {
                        None => load.dialect.stand_in(value, load.address, editor),
                        Some(_) => value,
                    };
                    load.dialect.take_apart(value, editor)
                });
                parts.iter().map(|&part| graph.term_value(graph.class_of_term(part))).collect()
            });
            Some(parts.clone())
        });
        let parts: Vec<Id> = parts.ok_or(NO_JOIN)?.iter().map(|&val| self.class(val)).collect();
        if let Some(why) = hindrance {
            self.memory.loaded.insert(load.instr, Loaded::Parts(parts));
            return Err(why);
        }
        let parts: TermList = parts.into_iter().map(term).collect();
        let whole = load.dialect.put_together(load.ty, &parts, &mut self.site(load.instr));
        whole.map(|whole| (whole, AS_VALUES)).ok_or(NO_SUM)
    }

    /// The descriptors that reach the joins. Taking apart one that was itself loaded pays only if that
    /// can rid the function of the variable.
    fn stored_descriptors(
        &self,
        search: &Search,
        joins: &Joins,
        is_private: bool,
    ) -> Option<TermList> {
        let mut stored = TermList::new();
        for block in &joins.passed {
            for edge in self.flow.predecessors(*block) {
                match search.at_exit.get(&edge.from) {
                    Some(&Content::Value(val)) => stored.push(term(self.known_class(val)?)),
                    Some(Content::AtEntry(_)) | None => {}
                    Some(_) => return None,
                }
            }
        }
        let is_loaded = |&value: &Term| self.is_loaded(self.class_of_term(value));
        (is_private || !stored.iter().any(is_loaded)).then_some(stored)
    }

    fn is_loaded(&self, class: Id) -> bool {
        let source = self.leaf_value(class).map(|val| self.skeleton.vals[val].source);
        matches!(source, Some(Source::Result(op)) if matches!(self.shape(op).role, Role::Load(_)))
    }

    /// Records why each load of a descriptor that is left had to stay.
    pub(in crate::egraph) fn note_kept_descriptors(&mut self) {
        let mut reasons: Vec<_> = self.memory.reasons.drain().collect();
        reasons.sort_unstable_by_key(|(load, _)| load.index());
        for (load, why) in reasons {
            let data = &self.skeleton.instrs[load];
            if data.state == State::Pinned && !self.skeleton.blocks[data.block].is_removed {
                self.note(Cause::Engine(why), Some(load), None);
            }
        }
    }
}
