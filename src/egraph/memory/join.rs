//! Joins what a place holds on the paths to a block, with new arguments where they disagree.

use ahash::AHashMap;
use smallvec::SmallVec;

use super::forward::{Content, Found, Search};
use crate::dialect::{Construct, Role};
use crate::egraph::RegionGraph;
use crate::egraph::passes::Invalidated;
use crate::egraph::skeleton::{Blk, EdgeRef, Exit, Val};
use crate::egraph::sweep::Sweep;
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

/// What reaches the entry of the asking block, given the blocks whose entry the search has passed.
pub(super) fn settle_joins(
    graph: &mut RegionGraph,
    search: &mut Search,
    mut passed: Vec<Blk>,
) -> Option<Found> {
    passed.sort_unstable_by_key(|&block| graph.flow.position(block));
    let entries = settle_contents(graph, search, &passed)?;
    let is_join = |block: &Blk| entries.get(block) == Some(&Content::AtEntry(*block));
    let blocks = passed.iter().copied().filter(is_join).collect();
    Some(match *entries.get(&search.block)? {
        Content::AtEntry(_) => Found::Joins(Joins { entries, passed, blocks }),
        content => Found::Content(content),
    })
}

/// Whether each join may gain arguments of these types.
pub(super) fn may_join(
    graph: &RegionGraph,
    joins: &Joins,
    types: &[Type],
    is_private: bool,
) -> bool {
    (is_private || joins.blocks.len() <= MAX_JOINS)
        && (joins.blocks.iter())
            .all(|&block| types.iter().all(|&ty| may_gain_argument(graph, block, ty)))
}

/// Gives each join arguments of these types, and returns those that reach the asking block.
/// `passed` gives their values for an edge from a block, for content that is no argument.
pub(super) fn add_joins(
    sweep: &mut Sweep,
    search: &Search,
    joins: &Joins,
    types: &[Type],
    passed: &mut dyn FnMut(&mut Sweep, Blk, Content) -> Option<Vals>,
) -> Option<Vals> {
    let mut arguments: AHashMap<Blk, Vals> = AHashMap::default();
    let mut extended = Vec::new();
    for &block in &joins.blocks {
        if !arguments.contains_key(&block) {
            extended.push(block);
            for block in std::iter::once(block).chain(sweep.graph.skeleton.blocks[block].twin) {
                let new = types.iter().map(|&ty| {
                    let arg = sweep.graph.skeleton.add_argument(block, ty);
                    sweep.graph.define_leaf_at(arg, block, sweep.graph.skeleton.blocks[block].rank);
                    arg
                });
                arguments.insert(block, new.collect());
            }
        }
    }
    for block in extended {
        for at in sweep.graph.flow.predecessors(block).to_vec() {
            let content = search.at_exit.get(&at.from).and_then(|&c| through(c, &joins.entries));
            let vals = match content {
                Some(Content::AtEntry(join)) => arguments.get(&join).cloned(),
                Some(content) => passed(sweep, at.from, content),
                None => None,
            };
            // Only an edge that is dead has no content.
            for val in vals.unwrap_or_else(|| arguments[&block].clone()) {
                sweep.graph.skeleton.push_edge_arg(at, val);
            }
        }
        sweep.invalidated |= Invalidated::VALUES;
    }
    let Content::AtEntry(nearest) = joins.entries.get(&search.block)? else { return None };
    arguments.remove(nearest)
}

fn live_edges(graph: &RegionGraph, block: Blk) -> impl Iterator<Item = EdgeRef> {
    graph.flow.predecessors(block).iter().copied().filter(|&at| !graph.skeleton.edge(at).is_dead)
}

fn settle_contents(
    graph: &mut RegionGraph,
    search: &mut Search,
    blocks: &[Blk],
) -> Option<Entries> {
    let mut entries = Entries::default();
    loop {
        graph.memory.fuel =
            graph.memory.fuel.checked_sub(blocks.len()).or_else(|| search.run_out())?;
        let mut has_changed = false;
        for &block in blocks {
            let own = Content::AtEntry(block);
            if entries.get(&block) == Some(&own) {
                continue;
            }
            let mut met = None;
            for edge in live_edges(graph, block) {
                let Some(content) = through(*search.at_exit.get(&edge.from)?, &entries) else {
                    continue;
                };
                let agrees = met.is_none_or(|met| is_same_content(graph, met, content));
                met = Some(if agrees && is_visible(graph, content, edge) {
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

fn is_same_content(graph: &RegionGraph, a: Content, b: Content) -> bool {
    match (a, b) {
        (Content::Value(a), Content::Value(b)) if a != b => {
            let is_bare =
                |class| !graph.skeleton.has_flags || graph.terms.form(class).operands().is_empty();
            graph
                .known_class(a)
                .is_some_and(|class| graph.known_class(b) == Some(class) && is_bare(class))
        }
        (Content::Unwritten(_), Content::Unwritten(_)) => true,
        _ => a == b,
    }
}

/// Whether content from before an edge can be named after it.
fn is_visible(graph: &RegionGraph, content: Content, edge: EdgeRef) -> bool {
    let Exit::Yield(construct) = graph.skeleton.blocks[edge.from].exit else { return true };
    let from = match content {
        Content::Value(val) => graph.known_class(val).and_then(|class| graph.earliest_block(class)),
        Content::AtEntry(block) => Some(block),
        Content::Unwritten(_) | Content::LeftBy(..) => return true,
    };
    graph.skeleton.constructs[construct].is_dissolved
        || from.is_some_and(|from| graph.flow.dominates(from, graph.skeleton.head(construct)))
}

fn may_gain_argument(graph: &RegionGraph, block: Blk, ty: Type) -> bool {
    let data = &graph.skeleton.blocks[block];
    let role =
        data.part_of.map(|construct| &graph.shape(graph.skeleton.constructs[construct].enter).role);
    let is_looped = data.twin.is_some()
        || live_edges(graph, block).any(|at| graph.flow.retreats(at.from, block));
    !data.is_sealed
        && !matches!(role, Some(Role::Construct(Construct::Counted { may_carry_more: false, .. })))
        && graph.may_carry(ty, is_looped)
}
