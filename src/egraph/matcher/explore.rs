//! Runs the exploring rules breadth first: one level in a round, with congruence restored between.
//!
//! A round looks only for matches that pass a node which has changed since the last one. A rule that
//! has added its allowance of nodes backs off for some rounds, and then gets twice as many. Its matches
//! that add no node are still applied, as they are what keeps the graph small. Everything is counted in
//! nodes and rounds, so the outcome is the same on every machine.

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

/// How many roots and matches are handled between two questions whether to stop.
const POLL_INTERVAL: usize = 2048;

/// The nodes that one rule may add.
#[derive(Clone, Default)]
struct Account {
    /// In this round.
    added: usize,
    times_backed_off: u32,
    /// The first round in which it may add nodes again.
    rests_until: usize,
    /// The roots of the matches that it has had to leave.
    waiting: FixedBitSet,
}

#[derive(Default)]
pub(super) struct Explorer {
    snapshot: Snapshot,
    /// One for each rule, and last one for all matches at superseded nodes.
    accounts: Vec<Account>,
    /// The roots that a round did not come to.
    unfinished: FixedBitSet,
    round: usize,
    input_size: usize,
    /// The node limit, once the graph has reached it.
    full_at: Option<usize>,
    work: usize,
}

/// The entries that explore in a graph.
fn entries(matcher: &Matcher, terms: &Terms) -> impl Iterator<Item = Entry> + use<> {
    let is_on = |entry| {
        !matcher.linked.program().entry(entry).is_empty()
            && (entry != Entry::Explosive || terms.setting.effort == Effort::Max)
    };
    [Entry::Exploring, Entry::Explosive, Entry::General, Entry::MultiRoot]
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
        terms.refresh_all();
        terms.rebuild();
        if self.accounts.is_empty() {
            self.accounts = vec![Account::default(); matcher.linked.rules().all().len() + 1];
            self.input_size = terms.size();
        }
        // A few nodes less are no reason to look at all waiting matches again.
        let limit = budget.explored_nodes;
        self.full_at =
            self.full_at.filter(|&full| full >= limit && terms.size() > limit - limit / 8);

        let mut changes = terms.changes_since(&mut self.snapshot, reach);
        let mut due = std::mem::take(&mut self.unfinished);
        let is_idle = changes.roots.is_clear() && due.is_clear();
        for account in self.accounts.iter_mut().filter(|_| self.full_at.is_none()) {
            account.added = 0;
            if is_idle || account.rests_until <= self.round {
                account.rests_until = 0;
                due.union_with(&std::mem::take(&mut account.waiting));
            }
        }
        changes.roots.union_with(&due);
        if changes.roots.is_clear() {
            return Exploration::Ended(self.reason(matcher, terms));
        }
        if budget.iterations == 0 {
            self.unfinished = changes.roots;
            return Exploration::Ended(Stop::Rounds);
        }
        let before = terms.progress();
        matcher.with_frame(|frame| {
            self.match_roots(matcher, terms, frame, (&changes, &due), limit);
            self.match_users(matcher, terms, frame, limit);
        });
        terms.rebuild();
        self.round += 1;
        let may_resume = self.full_at.is_none() && self.is_waiting();
        match terms.progress() != before || may_resume {
            _ if terms.poll() => Exploration::Ended(Stop::Interrupted),
            true => Exploration::Continues,
            false => Exploration::Ended(self.reason(matcher, terms)),
        }
    }

    fn is_waiting(&self) -> bool {
        self.accounts.iter().any(|account| !account.waiting.is_empty())
    }

    /// Why there is nothing left to do.
    fn reason(&self, matcher: &Matcher, terms: &Terms) -> Stop {
        match matcher.is_out_of_fuel.get() || terms.has_too_many_refinements() {
            _ if self.is_waiting() => Stop::Nodes,
            true => Stop::Fuel,
            false => Stop::Saturated,
        }
    }

    /// Applies the rules with one root. At the roots that are `due`, old matches count too.
    fn match_roots(
        &mut self,
        matcher: &Matcher,
        terms: &mut Terms,
        frame: &mut Frame,
        (changes, due): (&Changes, &FixedBitSet),
        limit: usize,
    ) {
        let program = matcher.linked.program();
        let entries: Vec<Entry> = entries(matcher, terms).collect();
        for id in changes.roots.ones().map(Id::from) {
            if self.work >= POLL_INTERVAL {
                self.work = 0;
                if terms.poll() {
                    return self.unfinished.union_with(&changes.roots);
                }
            }
            if !is_root(terms, id) {
                continue;
            }
            let mut search = Search::exploring(matcher, terms, frame);
            let is_fresh = changes.nodes.contains(id.into()) || due.contains(id.into());
            (search.changed, search.start) =
                (Some(&changes.nodes), Trail { is_fresh, ..Trail::START });
            let candidate = Candidate::of(program, terms, terms.node(id), true);
            for &entry in &entries {
                match (entry, &candidate) {
                    (Entry::General, _) => search.start_at_op(entry, id),
                    (Entry::MultiRoot, _) | (_, None) => {}
                    (_, Some(root)) => search.start_at_node(entry, id, root),
                }
            }
            self.work += 1;
            self.apply(matcher, terms, frame, id, limit);
        }
    }

    /// Applies the rules with several roots, which need the users of each class.
    fn match_users(
        &mut self,
        matcher: &Matcher,
        terms: &mut Terms,
        frame: &mut Frame,
        limit: usize,
    ) {
        if matcher.linked.program().entry(Entry::MultiRoot).is_empty() {
            return;
        }
        let users = Users::new(terms);
        for id in (0..terms.node_count()).map(Id::from) {
            if usize::from(id) % POLL_INTERVAL == 0 && terms.poll() {
                return;
            }
            if views::is_live_op(terms, id) {
                let mut search = Search::exploring(matcher, terms, frame);
                search.users = Some(&users);
                search.start_at_op(Entry::MultiRoot, id);
                self.apply(matcher, terms, frame, id, limit);
            }
        }
    }

    /// Applies the matches at one root, as far as the accounts allow.
    #[inline]
    fn apply(
        &mut self,
        matcher: &Matcher,
        terms: &mut Terms,
        frame: &mut Frame,
        root: Id,
        limit: usize,
    ) {
        if frame.matches.is_empty() {
            return frame.clear();
        }
        self.work += frame.matches.len();
        matcher.sort(frame);
        let shared = terms.is_superseded(root).then_some(self.accounts.len() - 1);
        let first_allowance = (limit / FIRST_SHARE).max(self.input_size);
        for at in 0..frame.matches.len() {
            let (found, before) = (frame.matches[at], terms.node_count());
            let rule = matcher.rule_of(found.action);
            let account = &mut self.accounts[shared.unwrap_or(rule as usize)];
            if terms.size() >= limit {
                self.full_at = Some(limit);
            }
            let allowance = first_allowance.saturating_mul(1 << account.times_backed_off.min(30));
            if account.rests_until == 0 && account.added > allowance {
                account.rests_until = self.round + 1 + REST;
                account.times_backed_off += 1;
                shared.is_none().then(|| matcher.linked.note_backed_off(rule));
            }
            let may_grow = account.rests_until == 0 && self.full_at.is_none();
            if Applier::new(matcher, terms, found, may_grow).apply(frame, root) {
                account.waiting.grow_and_insert(root.into());
            }
            account.added += terms.node_count() - before;
        }
        frame.clear();
    }
}
