//! Joins what a place holds on the paths to a block, with new arguments where they disagree.

use ahash::AHashMap;

use super::forward::{Content, Search};
use crate::dialect::{self, Construct, Role};
use crate::egraph::RegionGraph;
use crate::egraph::skeleton::{Blk, EdgeRef, Exit, Val};
use crate::ir::Type;

/// The content at the entry of each block: its own `AtEntry` if it needs an argument.
type Entries = AHashMap<Blk, Content>;

/// `content` with what is known so far of the entry of the block that it names.
fn through(content: Content, entries: &Entries) -> Option<Content> {
    match content {
        Content::AtEntry(block) => entries.get(&block).copied(),
        known => Some(known),
    }
}

impl RegionGraph<'_> {
    /// The content at the entry of the asking block, for at most `limit` new arguments. Without a
    /// limit, nothing may be added. `blocks` are those whose entry the search has passed.
    pub(super) fn join_contents(
        &mut self,
        search: &Search,
        mut blocks: Vec<Blk>,
        limit: Option<usize>,
    ) -> Option<Val> {
        blocks.sort_unstable_by_key(|&block| self.flow.position(block));
        let entries = self.settle_contents(search, &blocks)?;
        let joins: Vec<Blk> =
            blocks.into_iter().filter(|b| entries.get(b) == Some(&Content::AtEntry(*b))).collect();
        let fits = joins.len() <= limit.unwrap_or(0);
        (fits && joins.iter().all(|&block| self.may_gain_argument(block, search.ty)))
            .then_some(())?;
        let unwritten = search.at_exit.values().filter_map(|content| match content {
            Content::Unwritten(allocation) => Some(*allocation),
            _ => None,
        });
        let filler = match unwritten.min() {
            Some(allocation) => Some(limit.and_then(|_| self.filler(allocation, search.ty))?),
            None => None,
        };

        let mut arguments = AHashMap::default();
        let mut extended = Vec::new();
        for &block in &joins {
            if !arguments.contains_key(&block) {
                extended.push(block);
                for block in std::iter::once(block).chain(self.skeleton.blocks[block].twin) {
                    let arg = self.skeleton.add_argument(block, search.ty);
                    self.define_leaf_at(arg, block, self.skeleton.blocks[block].rank);
                    arguments.insert(block, arg);
                }
            }
        }
        let value = |content: Content| match content {
            Content::Value(val) => Some(val),
            Content::Unwritten(_) => filler,
            Content::AtEntry(block) => arguments.get(&block).copied(),
        };
        for block in extended {
            for at in self.flow.predecessors(block).to_vec() {
                let content =
                    search.at_exit.get(&at.from).and_then(|&content| through(content, &entries));
                // Only an edge that is dead has no content.
                self.skeleton
                    .push_edge_arg(at, content.and_then(value).unwrap_or(arguments[&block]));
            }
            self.needs_sweep = true;
        }
        value(*entries.get(&search.block)?)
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
            Content::Unwritten(_) => return true,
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
            && dialect::may_carry(self.cx(), self.target, ty, is_looped)
    }
}
