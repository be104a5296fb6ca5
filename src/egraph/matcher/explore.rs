//! Runs the exploring rules breadth first: one level in a round, with congruence restored between.
//!
//! A round looks only for matches that pass a node which has changed since the last one. A rule that
//! has added its allowance of nodes backs off for some rounds, and then gets twice as many. Its matches
//! that add no node are still applied, as they are what keeps the graph small.
//!
//! A match that crosses a one-way edge, or passes a node that a smaller one has superseded, is a
//! *detour*. Detours are many, and seldom find what the copies of such nodes do not, so they get a share
//! of each round, and all of it only once nothing else is left.
//!
//! Everything is counted in nodes, visits and rounds, so the outcome is the same on every machine.

use fixedbitset::FixedBitSet;

use super::Matcher;
use super::apply::Applier;
use super::frame::{Frame, Trail};
use super::search::{Candidate, Search};
use super::views::{self, Users};
use crate::egraph::terms::{Changes, Exploration, Id, Kind, Snapshot, Terms};
use crate::egraph::{Budget, Effort, Stop};
use crate::pdl::bytecode::Entry;

/// At first, a rule may add this part of the node limit in a round, or as many nodes as the input has.
const FIRST_SHARE: usize = 64;

/// How many rounds a rule backs off for, unless no other rule has anything to do.
const REST: usize = 4;

/// How much work is allowed for each node of the limit. A visit of a node counts as one.
const WORK_PER_NODE: usize = 200;
const WORK_PER_MATCH: usize = 2;

/// Detours get this part of the work of a round, and this much for each node of the input.
const DETOUR_SHARE: usize = 4;
const DETOUR_WORK_PER_NODE: usize = 32;

/// Congruence is restored within a round too, after this much work for each node. Duplicates would
/// otherwise multiply the matches in a class that has just taken in many others.
const WORK_PER_REPAIR: usize = 2;

/// How much work is done between two questions whether to stop.
const POLL_INTERVAL: usize = 8192;

/// The nodes that one rule may add.
#[derive(Clone, Default)]
struct Account {
    /// In this round.
    added: usize,
    times_backed_off: u32,
    /// The first round in which it may add nodes again; 0 if it may now.
    rests_until: usize,
    /// The roots of the matches that it has had to leave.
    waiting: FixedBitSet,
}

#[derive(Default)]
pub(super) struct Explorer {
    snapshot: Snapshot,
    /// One for each rule, and last one for all detours.
    accounts: Vec<Account>,
    /// The roots that a round did not come to.
    unfinished: FixedBitSet,
    /// The roots whose detours are yet to be taken.
    detours: FixedBitSet,
    round: usize,
    input_size: usize,
    /// The node limit, once the graph has reached it.
    full_at: Option<usize>,
    work: usize,
    polled_at: usize,
    repaired_at: usize,
}

/// One round under way.
struct Round<'r, 't> {
    explorer: &'r mut Explorer,
    matcher: &'r Matcher,
    terms: &'r mut Terms<'t>,
    frame: &'r mut Frame,
    entries: Vec<Entry>,
    node_limit: usize,
}

/// The entries that explore in a graph.
fn entries(matcher: &Matcher, terms: &Terms) -> impl Iterator<Item = Entry> + use<> {
    let is_on = |entry| {
        !matcher.linked.program().entry(entry).is_empty()
            && (entry != Entry::Explosive || terms.setting.effort == Effort::Max)
    };
    [Entry::Exploring, Entry::Explosive, Entry::General, Entry::Plain, Entry::MultiRoot]
        .map(|entry| is_on(entry).then_some(entry))
        .into_iter()
        .flatten()
}

/// Whether rules start at a node.
pub(super) fn is_root(terms: &Terms, id: Id) -> bool {
    !matches!(terms.node(id).kind(), Kind::Leaf | Kind::Pack | Kind::Result(_))
        && terms.is_live(id)
        && !terms.is_effect(id)
        && !terms.is_stale(id)
        && !terms.is_above_pinned(id)
}

impl Explorer {
    /// Runs one round, if the budget has any left.
    pub fn round(&mut self, matcher: &Matcher, terms: &mut Terms, budget: &Budget) -> Exploration {
        let program = matcher.linked.program();
        let Some(reach) = entries(matcher, terms).map(|entry| program.reach(entry)).max() else {
            return Exploration::Ended(self.reason(matcher, terms));
        };
        let node_limit = budget.explored_nodes;
        if self.work > node_limit.saturating_mul(WORK_PER_NODE) {
            return Exploration::Ended(Stop::Fuel);
        }
        terms.refresh_all();
        terms.rebuild();
        if self.accounts.is_empty() {
            self.accounts = vec![Account::default(); matcher.linked.rules().all().len() + 1];
            self.input_size = terms.size();
        }
        // A few nodes less are no reason to look at all waiting matches again.
        let is_full =
            |&full: &usize| full >= node_limit && terms.size() > node_limit - node_limit / 8;
        self.full_at = self.full_at.filter(is_full);

        let mut changes = terms.changes_since(&mut self.snapshot, reach);
        let due = self.take_due_roots(changes.roots.is_clear());
        changes.roots.union_with(&due);
        if changes.roots.is_clear() && (self.detours.is_clear() || self.full_at.is_some()) {
            return Exploration::Ended(self.reason(matcher, terms));
        }
        if budget.iterations == 0 {
            self.unfinished = changes.roots;
            return Exploration::Ended(Stop::Rounds);
        }
        let (before, entries) = (terms.progress(), entries(matcher, terms).collect());

        matcher.with_frame(|frame| {
            Round { explorer: self, matcher, terms, frame, entries, node_limit }
                .run(&changes, &due);
        });
        terms.rebuild();

        self.round += 1;
        let may_resume = self.full_at.is_none() && self.is_waiting() || !self.unfinished.is_clear();
        match terms.progress() != before || may_resume {
            _ if terms.poll() => Exploration::Ended(Stop::Interrupted),
            true => Exploration::Continues,
            false => Exploration::Ended(self.reason(matcher, terms)),
        }
    }

    /// Ends the rests that are over, or all if nothing has changed. Returns the roots at which old
    /// matches are to be applied.
    fn take_due_roots(&mut self, is_idle: bool) -> FixedBitSet {
        let mut due = std::mem::take(&mut self.unfinished);
        let (is_idle, last) = (is_idle && due.is_clear(), self.accounts.len() - 1);
        for (number, account) in self.accounts.iter_mut().enumerate() {
            account.added = 0;
            let may_resume = is_idle && (number < last || due.is_clear());
            if self.full_at.is_none() && (may_resume || account.rests_until <= self.round) {
                account.rests_until = 0;
                let roots = if number == last { &mut self.detours } else { &mut due };
                roots.union_with(&std::mem::take(&mut account.waiting));
            }
        }
        due
    }

    fn is_waiting(&self) -> bool {
        !self.detours.is_clear() || self.accounts.iter().any(|account| !account.waiting.is_empty())
    }

    /// Why there is nothing left to do.
    fn reason(&self, matcher: &Matcher, terms: &Terms) -> Stop {
        match matcher.is_out_of_fuel.get() || terms.has_too_many_refinements() {
            _ if self.is_waiting() => Stop::Nodes,
            true => Stop::Fuel,
            false => Stop::Saturated,
        }
    }
}

impl Round<'_, '_> {
    /// At the roots that are `due`, old matches count too.
    fn run(&mut self, changes: &Changes, due: &FixedBitSet) {
        let start = self.explorer.work;
        for id in changes.roots.ones().map(Id::from) {
            if self.must_stop() {
                return self.explorer.unfinished.union_with(&changes.roots);
            }
            if is_root(self.terms, id) {
                self.match_directly(id, changes, due.contains(id.into()));
            }
        }
        self.match_users();
        let Explorer { work, input_size, .. } = *self.explorer;
        let share = (work - start) / DETOUR_SHARE + input_size * DETOUR_WORK_PER_NODE;
        self.take_detours(if changes.roots.is_clear() { usize::MAX } else { work + share });
    }

    #[inline]
    fn must_stop(&mut self) -> bool {
        let explorer = &mut *self.explorer;
        if explorer.work - explorer.polled_at < POLL_INTERVAL {
            return false;
        }
        let must_stop =
            explorer.work > self.node_limit.saturating_mul(WORK_PER_NODE) || self.terms.poll();
        explorer.polled_at = if must_stop { explorer.polled_at } else { explorer.work };
        must_stop
    }

    /// Applies the matches at a root that are no detours.
    #[inline]
    fn match_directly(&mut self, id: Id, changes: &Changes, is_due: bool) {
        if changes.superseded.contains(id.into()) {
            return self.explorer.detours.grow_and_insert(id.into());
        }
        let mut search = Search::exploring(self.matcher, self.terms, self.frame);
        (search.changes, search.follows_edges) = (Some(changes), false);
        search.start =
            Trail { is_fresh: is_due || changes.nodes.contains(id.into()), ..Trail::START };
        start(&mut search, &self.entries, id);
        if search.has_detours {
            self.explorer.detours.grow_and_insert(id.into());
        }
        self.explorer.work += search.work();
        self.apply(id, false);
    }

    /// Applies all matches at the oldest roots with detours, until the work reaches `end`.
    fn take_detours(&mut self, end: usize) {
        let account = self.explorer.accounts.len() - 1;
        for id in self.explorer.detours.clone().ones().map(Id::from) {
            let left = end.saturating_sub(self.explorer.work);
            if left == 0 || self.explorer.accounts[account].rests_until != 0 || self.must_stop() {
                return;
            }
            if is_root(self.terms, id) {
                let mut search =
                    Search::exploring(self.matcher, self.terms, self.frame).within(left);
                start(&mut search, &self.entries, id);
                let is_whole = search.work() < left;
                self.explorer.work += search.work();
                self.apply(id, true);
                if !is_whole {
                    return;
                }
            }
            self.explorer.detours.remove(id.into());
        }
    }

    /// Applies the rules with several roots, which need the users of each class.
    fn match_users(&mut self) {
        if !self.entries.contains(&Entry::MultiRoot) {
            return;
        }
        let users = Users::new(self.terms);
        for id in (0..self.terms.node_count()).map(Id::from) {
            if self.must_stop() {
                return self.explorer.unfinished.grow_and_insert(id.into());
            }
            if views::is_live_op(self.terms, id) {
                let mut search = Search::exploring(self.matcher, self.terms, self.frame);
                search.users = Some(&users);
                search.start_at_op(Entry::MultiRoot, id);
                self.explorer.work += search.work();
                self.apply(id, false);
            }
        }
    }

    /// Applies the matches at one root, as far as the accounts allow.
    #[inline]
    fn apply(&mut self, root: Id, is_detour: bool) {
        let Self { explorer, matcher, terms, frame, node_limit, .. } = self;
        explorer.work += 1 + frame.matches.len() * WORK_PER_MATCH;
        matcher.sort(frame);
        let first_allowance = (*node_limit / FIRST_SHARE).max(explorer.input_size);
        for at in 0..frame.matches.len() {
            let (found, before) = (frame.matches[at], terms.node_count());
            let rule = matcher.rule_of(found.action);
            let number = if is_detour { explorer.accounts.len() - 1 } else { rule as usize };
            let account = &mut explorer.accounts[number];
            if terms.size() >= *node_limit {
                explorer.full_at = Some(*node_limit);
            }
            let allowance = first_allowance.saturating_mul(1 << account.times_backed_off.min(30));
            if account.rests_until == 0 && account.added > allowance {
                account.rests_until = explorer.round + 1 + REST;
                account.times_backed_off += 1;
                (!is_detour).then(|| matcher.linked.note_backed_off(rule));
            }
            let may_grow = account.rests_until == 0 && explorer.full_at.is_none();
            if Applier::new(matcher, terms, found, may_grow).apply(frame, root) {
                account.waiting.grow_and_insert(root.into());
            }
            account.added += terms.node_count() - before;
        }
        frame.clear();
        if explorer.work - explorer.repaired_at > WORK_PER_REPAIR * terms.node_count() {
            explorer.repaired_at = explorer.work;
            terms.canonicalize();
        }
    }
}

/// Matches the rules with one root at the node `id`.
#[inline]
fn start(search: &mut Search, entries: &[Entry], id: Id) {
    let (terms, node) = (search.terms, search.terms.node(id));
    let candidate = Candidate::of(search.program, terms, node, search.follows_edges);
    search.has_detours = node.operands().iter().any(|&child| terms.has_refinements(child));
    for &entry in entries {
        match (entry, &candidate) {
            (Entry::Plain, _) => match &search.matcher.linked.plain {
                Some(rules)
                    if search.changes.is_some()
                        && terms.are_ops_plain()
                        && !terms.records_proofs() =>
                {
                    search.start_plain(rules, id);
                }
                _ => search.start_at_op(entry, id),
            },
            (Entry::General, _) => search.start_at_op(entry, id),
            (Entry::MultiRoot, _) | (_, None) => {}
            (_, Some(root)) => search.start_at_node(entry, id, root),
        }
    }
}
