//! Joins what a place holds on the paths to a block, with new arguments where they disagree.

use ahash::AHashMap;
use smallvec::SmallVec;

use super::forward::{Content, Found, Search};
use crate::dialect::{Construct, Role};
use crate::egraph::RegionGraph;
use crate::egraph::skeleton::{Blk, EdgeRef, Exit, Val};
use crate::ir::Type;

/// How many blocks one load may add arguments to, unless the object is private.
const MAX_JOINS: usize = 2;

type Vals = SmallVec<[Val; 4]>;

/// The content at the entry of each block: its own `AtEntry` if it needs an argument.
type Entries = AHashMap<Blk, Content>;

/// Where the paths to a load disagree.
pub(super) struct Joins {
    entries: Entries,
    /// The blocks whose entry the search has passed, in order.
    pub passed: Vec<Blk>,
    /// Those of them that need arguments.
    blocks: Vec<Blk>,
}

/// `content` with what is known so far of the entry of the block that it names.
fn through(content: Content, entries: &Entries) -> Option<Content> {
    match content {
        Content::AtEntry(block) => entries.get(&block).copied(),
        known => Some(known),
    }
}

impl RegionGraph<'_> {
    /// What reaches the entry of the asking block, given the blocks whose entry the search has passed.
    pub(super) fn settle_joins(&mut self, search: &Search, mut passed: Vec<Blk>) -> Option<Found> {
        passed.sort_unstable_by_key(|&block| self.flow.position(block));
        let entries = self.settle_contents(search, &passed)?;
        let is_join = |block: &Blk| entries.get(block) == Some(&Content::AtEntry(*block));
        let blocks = passed.iter().copied().filter(is_join).collect();
        Some(match *entries.get(&search.block)? {
            Content::AtEntry(_) => Found::Joins(Joins { entries, passed, blocks }),
            content => Found::Content(content),
        })
    }

    /// Whether each join may gain arguments of these types.
    pub(super) fn may_join(&self, joins: &Joins, types: &[Type], is_private: bool) -> bool {
        (is_private || joins.blocks.len() <= MAX_JOINS)
            && (joins.blocks.iter())
                .all(|&block| types.iter().all(|&ty| self.may_gain_argument(block, ty)))
    }

    /// Gives each join arguments of these types, and returns those that reach the asking block.
    /// `passed` gives their values for an edge from a block, for content that is no argument.
    pub(super) fn add_joins(
        &mut self,
        search: &Search,
        joins: &Joins,
        types: &[Type],
        passed: &mut dyn FnMut(&mut Self, Blk, Content) -> Option<Vals>,
    ) -> Option<Vals> {
        let mut arguments: AHashMap<Blk, Vals> = AHashMap::default();
        let mut extended = Vec::new();
        for &block in &joins.blocks {
            if !arguments.contains_key(&block) {
                extended.push(block);
                for block in std::iter::once(block).chain(self.skeleton.blocks[block].twin) {
                    let new = types.iter().map(|&ty| {
                        let arg = self.skeleton.add_argument(block, ty);
                        self.define_leaf_at(arg, block, self.skeleton.blocks[block].rank);
                        arg
                    });
                    arguments.insert(block, new.collect());
                }
            }
        }
        for block in extended {
            for at in self.flow.predecessors(block).to_vec() {
                let content =
                    search.at_exit.get(&at.from).and_then(|&c| through(c, &joins.entries));
                let vals = match content {
                    Some(Content::AtEntry(join)) => arguments.get(&join).cloned(),
                    Some(content) => passed(self, at.from, content),
                    None => None,
                };
                // Only an edge that is dead has no content.
                for val in vals.unwrap_or_else(|| arguments[&block].clone()) {
                    self.skeleton.push_edge_arg(at, val);
                }
            }
            self.needs_sweep = true;
        }
        let Content::AtEntry(nearest) = joins.entries.get(&search.block)? else { return None };
        arguments.remove(nearest)
    }

    fn live_edges(&self, block: Blk) -> impl Iterator<Item = EdgeRef> {
        self.flow.predecessors(block).iter().copied().filter(|&at| !self.skeleton.edge(at).is_dead)
    }

    fn settle_contents(&mut self, search: &Search, blocks: &[Blk]) -> Option<Entries> {
        let mut entries = Entries::default();
        loop {
            self.memory.fuel = self.memory.fuel.checked_sub(blocks.len())?;
            let mut has_changed = false;
            for &block in blocks {
                let own = Content::AtEntry(block);
                if entries.get(&block) == Some(&own) {
                    continue;
                }
                let mut met = None;
                for edge in self.live_edges(block) {
                    let Some(content) = through(*search.at_exit.get(&edge.from)?, &entries) else {
                        continue;
                    };
                    let agrees = met.is_none_or(|met| self.is_same_content(met, content));
                    met = Some(if agrees && self.is_visible(content, edge) {
                        met.unwrap_or(content)
                    } else {
                        own
                    });
                }
                has_changed |= met.is_some_and(|met| entries.insert(block, met) != Some(met));
            }
            if !has_changed {
                return Some(entries);
            }
        }
    }

    fn is_same_content(&self, a: Content, b: Content) -> bool {
        match (a, b) {
            (Content::Value(a), Content::Value(b)) if a != b => {
                let is_bare = |class| {
                    !self.skeleton.has_flags || self.terms.form(class).operands().is_empty()
                };
                self.known_class(a)
                    .is_some_and(|class| self.known_class(b) == Some(class) && is_bare(class))
            }
            (Content::Unwritten(_), Content::Unwritten(_)) => true,
            _ => a == b,
        }
    }

    /// Whether content from before an edge can be named after it.
    fn is_visible(&self, content: Content, edge: EdgeRef) -> bool {
        let Exit::Yield(construct) = self.skeleton.blocks[edge.from].exit else { return true };
        let from = match content {
            Content::Value(val) => {
                self.known_class(val).and_then(|class| self.earliest_block(class))
            }
            Content::AtEntry(block) => Some(block),
            Content::Unwritten(_) | Content::LeftBy(..) => return true,
        };
        self.skeleton.constructs[construct].is_dissolved
            || from.is_some_and(|from| self.flow.dominates(from, self.skeleton.head(construct)))
    }

    fn may_gain_argument(&self, block: Blk, ty: Type) -> bool {
        let data = &self.skeleton.blocks[block];
        let role = data
            .part_of
            .map(|construct| &self.shape(self.skeleton.constructs[construct].enter).role);
        let is_looped = data.twin.is_some()
            || self.live_edges(block).any(|at| self.flow.retreats(at.from, block));
        !data.is_sealed
            && !matches!(
                role,
                Some(Role::Construct(Construct::Counted { may_carry_more: false, .. }))
            )
            && self.may_carry(ty, is_looped)
    }
}
