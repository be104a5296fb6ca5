//! Finds the loop arguments that never change, or always equal another, by guessing that they do.
//!
//! A pass over the blocks assumes a guess, follows only the edges that can then be taken, and ends
//! with the guess that the back edges bear out. One that survives a pass holds by induction. Passes
//! on samples weed out the guesses; only a pass on terms confirms them.

use std::hash::Hash;

use ahash::AHashMap;
use smallvec::SmallVec;

use super::samples::{Sample, Samples};
use crate::egraph::RegionGraph;
use crate::egraph::passes::Invalidated;
use crate::egraph::queries::{edge_for, own_leaf, selector};
use crate::egraph::skeleton::{Blk, EdgeRef, Val};
use crate::egraph::sweep::unite_ports;
use crate::egraph::terms::{Cause, Id, Substitution, Terms};
use crate::ir::Table;

const INVARIANT: Cause = Cause::Engine("invariant-loop-value");
const EQUAL: Cause = Cause::Engine("equal-loop-values");

const MAX_PASSES: usize = 8;
/// How many earlier arguments of a block each one is compared with.
const MAX_COMPARED: usize = 16;

/// What is supposed of an argument of a block with back edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Guess {
    /// It keeps the value with which the loop is entered.
    Initial,
    /// It equals the argument of this port, which is its own if nothing is supposed.
    Like(usize),
}

/// The guesses for each port of each block with back edges, in the order of the blocks.
type Guesses = Vec<(Blk, Vec<Guess>)>;

/// The edges that can be taken from a block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Taken {
    None,
    One(usize),
    All,
}

/// Values under a guess.
trait Values {
    type Value: Copy + Eq + Hash;

    fn new(terms: &Terms) -> Self;
    fn of(&mut self, terms: &mut Terms, class: Id) -> Option<Self::Value>;
    fn bind(&mut self, terms: &Terms, leaf: Id, value: Self::Value);
    fn word(terms: &Terms, value: Self::Value) -> Option<u64>;
    fn current(_: &Terms, value: Self::Value) -> Self::Value {
        value
    }
}

impl Values for Substitution {
    type Value = Id;

    fn new(terms: &Terms) -> Self {
        Substitution::new(4 * terms.node_count())
    }

    fn of(&mut self, terms: &mut Terms, class: Id) -> Option<Id> {
        self.apply(terms, class)
    }

    fn bind(&mut self, terms: &Terms, leaf: Id, value: Id) {
        Substitution::bind(self, terms, leaf, value);
    }

    fn word(terms: &Terms, value: Id) -> Option<u64> {
        terms.word(value)
    }

    fn current(terms: &Terms, value: Id) -> Id {
        terms.resolve(value)
    }
}

impl Values for Samples {
    type Value = Sample;

    fn new(terms: &Terms) -> Self {
        Samples::new(terms)
    }

    fn of(&mut self, terms: &mut Terms, class: Id) -> Option<Sample> {
        self.get(terms, class)
    }

    fn bind(&mut self, _: &Terms, leaf: Id, value: Sample) {
        self.set(leaf, value);
    }

    fn word(_: &Terms, value: Sample) -> Option<u64> {
        value.is_constant.then_some(value.word)
    }
}

pub(in crate::egraph) fn confirm_loop_guesses(graph: &mut RegionGraph) -> Invalidated {
    if !graph.flow.has_cycles {
        return Invalidated::empty();
    }
    let mut guesses: Guesses = Vec::new();
    for &block in &graph.flow.order {
        let (data, edges) = (&graph.skeleton.blocks[block], graph.flow.predecessors(block));
        if edges.last().is_some_and(|at| graph.flow.retreats(at.from, block)) {
            let is_plain = !data.is_sealed && !has_side_entry(graph, block);
            let guess = |port| match own_leaf(graph, port_value(graph, block, port)) {
                Some(_) if is_plain => Guess::Initial,
                _ => Guess::Like(port),
            };
            guesses.push((block, (0..data.args.len() - data.fixed).map(guess).collect()));
        }
    }
    if narrow_guesses::<Samples>(graph, &mut guesses)
        && narrow_guesses::<Substitution>(graph, &mut guesses)
    {
        return commit_guesses(graph, &guesses);
    }
    Invalidated::empty()
}

/// Whether a block can be reached along an edge that a pass only takes after it.
fn has_side_entry(graph: &RegionGraph, block: Blk) -> bool {
    let is_side = |&at: &EdgeRef| {
        graph.flow.retreats(at.from, block) && !graph.flow.closes_loop(&graph.skeleton, at)
    };
    graph.flow.predecessors(block).iter().any(is_side)
}

/// Weakens the guesses until a pass bears them out. Returns whether that says anything new.
fn narrow_guesses<V: Values>(graph: &mut RegionGraph, guesses: &mut Guesses) -> bool {
    for _ in 0..MAX_PASSES {
        if guesses.iter().all(|(_, ports)| claims(ports).next().is_none()) {
            break;
        }
        match test_guesses(graph, guesses, &mut V::new(&graph.terms)) {
            Some(next) if next == *guesses => return true,
            Some(next) => *guesses = next,
            None => break,
        }
    }
    false
}

fn port_value(graph: &RegionGraph, block: Blk, port: usize) -> Val {
    let data = &graph.skeleton.blocks[block];
    data.args[data.fixed + port]
}

/// What each of `edges` passes to a port.
fn passed_values<V: Values>(
    graph: &mut RegionGraph,
    values: &mut V,
    edges: &[EdgeRef],
    port: usize,
) -> Option<SmallVec<[V::Value; 2]>> {
    let value = |&at: &EdgeRef| {
        let class = graph.known_class(graph.skeleton.edge(at).args[port])?;
        values.of(&mut graph.terms, class)
    };
    let passed: SmallVec<[_; 2]> = edges.iter().map(value).collect::<Option<_>>()?;
    Some(passed.into_iter().map(|value| V::current(&graph.terms, value)).collect())
}

fn open_edges(
    graph: &RegionGraph,
    taken: &Table<Blk, Taken>,
    block: Blk,
) -> SmallVec<[EdgeRef; 4]> {
    let is_open =
        |at: &&EdgeRef| [Taken::All, Taken::One(at.index as usize)].contains(&taken[at.from]);
    graph.flow.predecessors(block).iter().filter(is_open).copied().collect()
}

fn test_guesses<V: Values>(
    graph: &mut RegionGraph,
    guesses: &Guesses,
    values: &mut V,
) -> Option<Guesses> {
    let mut taken = Table::filled(graph.skeleton.blocks.len(), Taken::None);
    let mut headers = guesses.iter().peekable();
    for position in 0..graph.flow.order.len() {
        let block = graph.flow.order[position];
        let guess = headers.next_if(|header| header.0 == block).map(|header| &header.1[..]);
        let edges = open_edges(graph, &taken, block);
        if position > 0 && edges.is_empty() && !has_side_entry(graph, block) {
            continue;
        }
        if !edges.is_empty() && !graph.skeleton.blocks[block].is_sealed {
            bind_arguments(graph, block, &edges, guess, values)?;
        }
        taken[block] = Taken::All;
        if selector(graph, block).is_some() {
            let class = graph.known_class(*graph.skeleton.exit_operands(block).first()?)?;
            let value = values.of(&mut graph.terms, class)?;
            let edge = V::word(&graph.terms, value).and_then(|word| edge_for(graph, block, word));
            taken[block] = edge.map_or(Taken::All, Taken::One);
        }
    }
    let mut next = guesses.clone();
    for (block, ports) in &mut next {
        let edges = open_edges(graph, &taken, *block);
        if !edges.is_empty() {
            revise(graph, *block, ports, &edges, values)?;
        }
    }
    Some(next)
}

/// Keeps of a block's guesses what the values on its edges bear out.
fn revise<V: Values>(
    graph: &mut RegionGraph,
    block: Blk,
    guesses: &mut [Guess],
    edges: &[EdgeRef],
    values: &mut V,
) -> Option<()> {
    let mut is_involved = vec![false; guesses.len()];
    for (port, guess) in claims(guesses) {
        is_involved[port] = true;
        if let Guess::Like(first) = guess {
            is_involved[first] = true;
        }
    }
    let ports = || (0..is_involved.len()).filter(|&port| is_involved[port]);
    // The terms of a later port may join classes of an earlier one, so all are built first.
    for port in ports() {
        passed_values(graph, values, edges, port)?;
    }
    let mut firsts = AHashMap::default();
    for port in ports() {
        let passed = passed_values(graph, values, edges, port)?;
        let group = if let Guess::Like(first) = guesses[port] { Some(first) } else { None };
        if group.is_some() || passed.iter().any(|&value| value != passed[0]) {
            let ty = graph.skeleton.vals[port_value(graph, block, port)].ty;
            guesses[port] = Guess::Like(*firsts.entry((group, ty, passed)).or_insert(port));
        }
    }
    Some(())
}

fn bind_arguments<V: Values>(
    graph: &mut RegionGraph,
    block: Blk,
    edges: &[EdgeRef],
    guesses: Option<&[Guess]>,
    values: &mut V,
) -> Option<()> {
    let data = &graph.skeleton.blocks[block];
    let mut earlier: SmallVec<[_; 4]> = SmallVec::new();
    for port in 0..data.args.len() - data.fixed {
        let Some(leaf) = own_leaf(graph, port_value(graph, block, port)) else { continue };
        let like = match guesses.map(|guesses| guesses[port]) {
            Some(Guess::Like(first)) => first,
            guess => {
                let passed = passed_values(graph, values, edges, port)?;
                if guess.is_some() || passed.iter().all(|&value| value == passed[0]) {
                    values.bind(&graph.terms, leaf, passed[0]);
                    continue;
                }
                let key = (graph.terms.sort_of(leaf), passed);
                let first = earlier
                    .iter()
                    .take(MAX_COMPARED)
                    .find(|(other, _)| *other == key)
                    .map(|entry| entry.1);
                earlier.push((key, port));
                first.unwrap_or(port)
            }
        };
        if like != port {
            let class = graph.known_class(port_value(graph, block, like))?;
            let value = values.of(&mut graph.terms, class)?;
            values.bind(&graph.terms, leaf, value);
        }
    }
    Some(())
}

/// Edits the edges so that the next sweep sees for itself what has been confirmed.
fn commit_guesses(graph: &mut RegionGraph, guesses: &Guesses) -> Invalidated {
    let mut invalidated = Invalidated::empty();
    for (block, ports) in guesses {
        let edges = graph.flow.predecessors(*block).to_vec();
        let terminator = graph.skeleton.blocks[edges[0].from].terminator;
        for (port, guess) in claims(ports) {
            let (rule, has_changed) = match guess {
                Guess::Initial => (INVARIANT, pass_unchanged(graph, *block, &edges, port)),
                Guess::Like(first) => {
                    unite_ports(graph, &edges, first, port);
                    (EQUAL, true)
                }
            };
            if has_changed {
                graph.note(rule, terminator, None);
                invalidated |= Invalidated::VALUES;
            }
        }
    }
    invalidated
}

/// Makes the back edges pass an argument to itself. Returns whether any did not.
fn pass_unchanged(graph: &mut RegionGraph, block: Blk, edges: &[EdgeRef], port: usize) -> bool {
    let mut has_changed = false;
    for &at in edges {
        let old = graph.skeleton.edge(at).args[port];
        let val = match graph.known_class(old) {
            _ if graph.flow.retreats(at.from, block) => port_value(graph, block, port),
            // A later trip may have made the same value without the flags of this one.
            Some(class) if graph.skeleton.has_flags => graph.term_value(class),
            _ => old,
        };
        has_changed |= val != old && graph.flow.retreats(at.from, block);
        graph.skeleton.set_edge_arg(at, port, val);
    }
    has_changed
}

/// The guesses that say something, with their ports.
fn claims(guesses: &[Guess]) -> impl Iterator<Item = (usize, Guess)> {
    guesses.iter().copied().enumerate().filter(|&(port, guess)| guess != Guess::Like(port))
}
