//! Classes the arguments of a block: as the one class that reaches them, as another argument that
//! gets the same classes, or as leaves.

use ahash::AHashMap;
use smallvec::SmallVec;

use super::Sweep;
use crate::dialect::{Construct, Role, Trips};
use crate::egraph::analysis::learn_argument_promises;
use crate::egraph::skeleton::{Blk, EdgeRef, Exit, Source, Val};
use crate::egraph::terms::{Cause, Id, Kind};
use crate::egraph::{RegionGraph, analysis};
use crate::ir::Entity;

const ONE_VALUE: Cause = Cause::Engine("argument-of-one-value");
const EQUAL_ARGUMENTS: Cause = Cause::Engine("equal-arguments");

/// What an edge passes, as far as this sweep knows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Incoming {
    Class(Id),
    /// A value further on in a loop, which has no class yet.
    Later(u32),
    /// The argument itself.
    Unchanged,
}

impl Sweep<'_, '_> {
    pub(super) fn settle_arguments(&mut self, block: Blk) {
        let data = &self.graph.skeleton.blocks[block];
        let (count, fixed) = (data.args.len(), data.fixed);
        if count == 0 {
            return;
        }
        let live = self.graph.flow.predecessors(block).iter().copied();
        let edges: SmallVec<[EdgeRef; 4]> =
            live.filter(|&at| !self.graph.skeleton.edge(at).is_dead).collect();
        let is_entered = edges.first().is_some_and(|at| !self.graph.flow.retreats(at.from, block));
        let opaque = if data.is_sealed || !is_entered { count } else { fixed };
        let mut seen: AHashMap<SmallVec<[Incoming; 4]>, usize> = AHashMap::default();
        for at in 0..count {
            let arg = self.graph.skeleton.blocks[block].args[at];
            if self.graph.skeleton.vals[arg].source != Source::Argument(block) {
                continue;
            }
            if at < opaque {
                self.define_leaf(arg, block);
                continue;
            }
            let port = at - fixed;
            let incoming: SmallVec<[Incoming; 4]> =
                edges.iter().map(|&edge| self.incoming(edge, block, port, arg)).collect();
            if replace_by_only_value(self.graph, block, arg, port, &edges, &incoming) {
                continue;
            }
            let first = match count - fixed {
                1 => port,
                _ => *seen.entry(incoming.clone()).or_insert(port),
            };
            if first != port {
                unite_ports(self.graph, &edges, first, port);
                let same = self.graph.skeleton.blocks[block].args[fixed + first];
                self.graph.replace_value(arg, same, EQUAL_ARGUMENTS);
                self.graph.note(
                    EQUAL_ARGUMENTS,
                    self.graph.skeleton.blocks[edges[0].from].terminator,
                    None,
                );
                continue;
            }
            let leaf = self.define_leaf(arg, block);
            learn_from_edges(self.graph, leaf, &incoming);
        }
        self.learn_counter_range(block);
        if block == crate::egraph::skeleton::Skeleton::ENTRY {
            learn_argument_promises(self.graph);
        }
    }

    fn incoming(&mut self, edge: EdgeRef, block: Blk, port: usize, arg: Val) -> Incoming {
        let val = self.graph.skeleton.edge(edge).args[port];
        if !self.graph.flow.retreats(edge.from, block) {
            return Incoming::Class(self.class(val));
        }
        match self.graph.known_class(val) {
            _ if val == arg => Incoming::Unchanged,
            Some(class) if self.graph.leaf_value(class) == Some(arg) => Incoming::Unchanged,
            Some(class) => Incoming::Class(class),
            None => Incoming::Later(val.index() as u32),
        }
    }

    fn learn_counter_range(&mut self, block: Blk) {
        let data = &self.graph.skeleton.blocks[block];
        let Some(construct) = data.part_of.map(|c| &self.graph.skeleton.constructs[c]) else {
            return;
        };
        let Role::Construct(Construct::Counted { trips: Trips::Below { signed }, .. }) =
            self.graph.shape(construct.enter).role
        else {
            return;
        };
        let bounds = &self.graph.skeleton.instrs[construct.enter].operands[..];
        if let (&[lower, upper, step], true) = (bounds, construct.entries[0] == block) {
            let [counter, lower, upper, step] =
                [data.args[0], lower, upper, step].map(|v| self.class(v));
            let terms = &self.graph.terms;
            let lane = terms.lane(terms.sort_of(counter));
            let [lower, upper, step] = [lower, upper, step].map(|class| terms.facts(class));
            let facts =
                analysis::induction(lane, lower, upper, step, signed, terms.setting.index_bits);
            self.graph.terms.learn(counter, &facts);
        }
    }
}

fn replace_by_only_value(
    graph: &mut RegionGraph,
    block: Blk,
    arg: Val,
    port: usize,
    edges: &[EdgeRef],
    incoming: &[Incoming],
) -> bool {
    let is_poison = |what: &Incoming| match *what {
        Incoming::Class(class) => graph.terms.form(class).kind() == Kind::Poison,
        _ => false,
    };
    let is_value = |what: &Incoming| *what != Incoming::Unchanged && !is_poison(what);
    let chosen = incoming.iter().position(is_value).unwrap_or(0);
    let Incoming::Class(class) = incoming[chosen] else { return false };
    let agrees = |what: &Incoming| [Incoming::Class(class), Incoming::Unchanged].contains(what);
    let is_sound = if incoming.iter().all(agrees) {
        is_in_scope(graph, class, edges[chosen])
    } else {
        incoming.iter().all(|what| agrees(what) || is_poison(what))
            && !graph.flow.retreats(edges[chosen].from, block)
            && graph.is_available_before(class, block)
    };
    if !is_sound {
        return false;
    }
    let mut value = graph.skeleton.edge(edges[chosen]).args[port];
    for (&edge, _) in edges.iter().zip(incoming).filter(|pair| *pair.1 == incoming[chosen]) {
        value = graph.either(value, graph.skeleton.edge(edge).args[port]);
    }
    graph.replace_value(arg, value, ONE_VALUE);
    graph.note(ONE_VALUE, graph.skeleton.blocks[edges[0].from].terminator, Some(class));
    true
}

/// Whether a class that an edge passes may also be named at its target.
fn is_in_scope(graph: &RegionGraph, class: Id, edge: EdgeRef) -> bool {
    let Exit::Yield(construct) = graph.skeleton.blocks[edge.from].exit else { return true };
    let construct = &graph.skeleton.constructs[construct];
    construct.is_dissolved || graph.terms.rank(class) <= construct.rank
}

/// Makes the values for the port `kept` stand for those for the port `other` too.
pub(in crate::egraph) fn unite_ports(
    graph: &mut RegionGraph,
    edges: &[EdgeRef],
    kept: usize,
    other: usize,
) {
    for &edge in edges {
        let args = &graph.skeleton.edge(edge).args;
        let both = graph.either(args[kept], args[other]);
        graph.skeleton.set_edge_arg(edge, kept, both);
        graph.skeleton.set_edge_arg(edge, other, both);
    }
}

fn learn_from_edges(graph: &mut RegionGraph, leaf: Id, incoming: &[Incoming]) {
    let mut known = None;
    for what in incoming {
        let facts = match *what {
            Incoming::Class(class) => graph.terms.facts(class),
            Incoming::Unchanged => continue,
            Incoming::Later(_) => return,
        };
        known = Some(known.map_or(*facts, |so_far| facts.either(&so_far)));
    }
    if let Some(facts) = known {
        graph.terms.learn(leaf, &facts);
    }
}
