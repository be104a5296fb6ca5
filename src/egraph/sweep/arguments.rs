//! Classes the arguments of a block: as the one class that reaches them, as another argument that
//! gets the same classes, or as leaves.

use ahash::AHashMap;
use smallvec::SmallVec;

use crate::dialect::{Construct, Role, Trips};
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

impl RegionGraph<'_> {
    pub(super) fn settle_arguments(&mut self, block: Blk) {
        let data = &self.skeleton.blocks[block];
        let (count, fixed) = (data.args.len(), data.fixed);
        if count == 0 {
            return;
        }
        let live = self.flow.predecessors(block).iter().copied();
        let edges: SmallVec<[EdgeRef; 4]> =
            live.filter(|&at| !self.skeleton.edge(at).is_dead).collect();
        let is_entered = edges.first().is_some_and(|at| !self.flow.retreats(at.from, block));
        let opaque = if data.is_sealed || !is_entered { count } else { fixed };
        let mut seen: AHashMap<SmallVec<[Incoming; 4]>, usize> = AHashMap::default();
        for at in 0..count {
            let arg = self.skeleton.blocks[block].args[at];
            if self.skeleton.vals[arg].source != Source::Argument(block) {
                continue;
            }
            if at < opaque {
                self.define_leaf(arg, block);
                continue;
            }
            let port = at - fixed;
            let incoming: SmallVec<[Incoming; 4]> =
                edges.iter().map(|&edge| self.incoming(edge, block, port, arg)).collect();
            if self.replace_by_only_value(block, arg, port, &edges, &incoming) {
                continue;
            }
            let first = match count - fixed {
                1 => port,
                _ => *seen.entry(incoming.clone()).or_insert(port),
            };
            if first != port {
                self.unite_ports(&edges, first, port);
                let same = self.skeleton.blocks[block].args[fixed + first];
                self.replace_value(arg, same, EQUAL_ARGUMENTS);
                self.note(EQUAL_ARGUMENTS, self.skeleton.blocks[edges[0].from].terminator, None);
                continue;
            }
            let leaf = self.define_leaf(arg, block);
            self.learn_from_edges(leaf, &incoming);
        }
        self.learn_counter_range(block);
        if block == crate::egraph::skeleton::Skeleton::ENTRY {
            self.learn_argument_promises();
        }
    }

    fn incoming(&mut self, edge: EdgeRef, block: Blk, port: usize, arg: Val) -> Incoming {
        let val = self.skeleton.edge(edge).args[port];
        if !self.flow.retreats(edge.from, block) {
            return Incoming::Class(self.class(val));
        }
        match self.known_class(val) {
            _ if val == arg => Incoming::Unchanged,
            Some(class) if self.leaf_value(class) == Some(arg) => Incoming::Unchanged,
            Some(class) => Incoming::Class(class),
            None => Incoming::Later(val.index() as u32),
        }
    }

    fn replace_by_only_value(
        &mut self,
        block: Blk,
        arg: Val,
        port: usize,
        edges: &[EdgeRef],
        incoming: &[Incoming],
    ) -> bool {
        let is_poison = |what: &Incoming| matches!(what, &Incoming::Class(class) if self.terms.form(class).kind() == Kind::Poison);
        let is_value = |what: &Incoming| *what != Incoming::Unchanged && !is_poison(what);
        let chosen = incoming.iter().position(is_value).unwrap_or(0);
        let Incoming::Class(class) = incoming[chosen] else { return false };
        let agrees = |what: &Incoming| [Incoming::Class(class), Incoming::Unchanged].contains(what);
        let is_sound = if incoming.iter().all(agrees) {
            self.is_in_scope(class, edges[chosen])
        } else {
            incoming.iter().all(|what| agrees(what) || is_poison(what))
                && !self.flow.retreats(edges[chosen].from, block)
                && self.is_available_before(class, block)
        };
        if !is_sound {
            return false;
        }
        let mut value = self.skeleton.edge(edges[chosen]).args[port];
        for (&edge, _) in edges.iter().zip(incoming).filter(|pair| *pair.1 == incoming[chosen]) {
            value = self.either(value, self.skeleton.edge(edge).args[port]);
        }
        self.replace_value(arg, value, ONE_VALUE);
        self.note(ONE_VALUE, self.skeleton.blocks[edges[0].from].terminator, Some(class));
        true
    }

    /// Whether a class that an edge passes may also be named at its target.
    pub(in crate::egraph) fn is_in_scope(&self, class: Id, edge: EdgeRef) -> bool {
        let Exit::Yield(construct) = self.skeleton.blocks[edge.from].exit else { return true };
        let construct = &self.skeleton.constructs[construct];
        construct.is_dissolved || self.terms.rank(class) <= construct.rank
    }

    /// Makes the values for the port `kept` stand for those for the port `other` too.
    pub(in crate::egraph) fn unite_ports(&mut self, edges: &[EdgeRef], kept: usize, other: usize) {
        for &edge in edges {
            let args = &self.skeleton.edge(edge).args;
            let both = self.either(args[kept], args[other]);
            self.skeleton.set_edge_arg(edge, kept, both);
            self.skeleton.set_edge_arg(edge, other, both);
        }
    }

    fn learn_from_edges(&mut self, leaf: Id, incoming: &[Incoming]) {
        let mut known = None;
        for what in incoming {
            let facts = match *what {
                Incoming::Class(class) => self.terms.facts(class),
                Incoming::Unchanged => continue,
                Incoming::Later(_) => return,
            };
            known = Some(known.map_or(*facts, |so_far| facts.either(&so_far)));
        }
        if let Some(facts) = known {
            self.terms.learn(leaf, &facts);
        }
    }

    fn learn_counter_range(&mut self, block: Blk) {
        let data = &self.skeleton.blocks[block];
        let Some(construct) = data.part_of.map(|c| &self.skeleton.constructs[c]) else { return };
        let Role::Construct(Construct::Counted { trips: Trips::Below { signed }, .. }) =
            self.shape(construct.enter).role
        else {
            return;
        };
        let bounds = &self.skeleton.instrs[construct.enter].operands[..];
        if let (&[lower, upper, step], true) = (bounds, construct.entries[0] == block) {
            let [counter, lower, upper, step] =
                [data.args[0], lower, upper, step].map(|v| self.class(v));
            let terms = &self.terms;
            let lane = terms.lane(terms.sort_of(counter));
            let [lower, upper, step] = [lower, upper, step].map(|class| terms.facts(class));
            let facts =
                analysis::induction(lane, lower, upper, step, signed, terms.setting.index_bits);
            self.terms.learn(counter, &facts);
        }
    }
}
