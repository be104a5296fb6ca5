//! What the branches that lead to a block tell of classes there, and which pinned ops dominate it.
//!
//! None of it holds everywhere, so it never enters the graph: it only repoints the ops that it
//! dominates. A branch on poison is undefined, so a condition that was branched on is not poison.

use smallvec::{SmallVec, smallvec};

use super::Sweep;
use crate::dialect::Selector;
use crate::dialect::scalar::{self, Lane, Operator};
use crate::egraph::RegionGraph;
use crate::egraph::analysis::{self, Facts};
use crate::egraph::queries::selector;
use crate::egraph::skeleton::{Blk, EdgeRef, Flow, InstrId};
use crate::egraph::terms::{Id, Node};

/// How many of the latest entries about one class are looked at.
const RECALL: usize = 6;
/// How many parts of one condition are taken apart.
const PARTS: usize = 8;

/// Entries about classes, each of which holds in the blocks that one block dominates.
struct Scoped<T> {
    /// For each class, one more than the place of its latest entry.
    latest: Vec<u32>,
    entries: Vec<(Blk, u32, T)>,
}

impl<T> Default for Scoped<T> {
    fn default() -> Self {
        Self { latest: Vec::new(), entries: Vec::new() }
    }
}

impl<T> Scoped<T> {
    fn clear(&mut self) {
        self.latest.clear();
        self.entries.clear();
    }

    fn insert(&mut self, class: Id, block: Blk, entry: T) {
        let at = usize::from(class);
        if self.latest.len() <= at {
            self.latest.resize(at + 1, 0);
        }
        self.entries.push((block, self.latest[at], entry));
        self.latest[at] = self.entries.len() as u32;
    }

    #[inline]
    fn get<'a>(&'a self, class: Id, block: Blk, flow: &'a Flow) -> impl Iterator<Item = &'a T> {
        let entry = |place: u32| self.entries.get((place as usize).wrapping_sub(1));
        let first = self.latest.get(usize::from(class)).and_then(|&place| entry(place));
        let all = std::iter::successors(first, move |found| entry(found.1)).take(RECALL);
        all.filter(move |found| flow.dominates(found.0, block)).map(|found| &found.2)
    }
}

/// A comparison of integers whose result is known.
#[derive(Clone, Copy)]
struct Comparison {
    operator: Operator,
    operands: [Id; 2],
    holds: bool,
}

impl Comparison {
    /// Of the five ways in which two integers can be ordered, signed and unsigned, those in which
    /// this comparison of `first` with the other comes out as it does.
    fn orders(&self, first: Id) -> u8 {
        const SAMPLES: [(u64, u64); 5] = [(1, 1), (1, 2), (2, 1), (255, 1), (1, 255)];
        SAMPLES.iter().enumerate().fold(0, |set, (at, &(a, b))| {
            let words = if self.operands[0] == first { [a, b, 0] } else { [b, a, 0] };
            let result = scalar::eval_word(self.operator, 8, 1, words);
            set | u8::from(result == Some(self.holds.into())) << at
        })
    }
}

#[derive(Default)]
pub(super) struct Conditions {
    constants: Scoped<Id>,
    comparisons: Scoped<Comparison>,
    computed: Scoped<InstrId>,
}

impl Conditions {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.constants.entries.is_empty()
    }

    pub(super) fn clear(&mut self) {
        self.constants.clear();
        self.comparisons.clear();
        self.computed.clear();
    }
}

impl Sweep<'_, '_> {
    /// Records what the one edge into a block says, if there is just one.
    pub(super) fn assume_entry_condition(&mut self, block: Blk) {
        let skeleton = &self.graph.skeleton;
        let mut edges = (self.graph.flow.predecessors(block).iter()).filter(|&&at| {
            !skeleton.edge(at).is_dead && !self.graph.flow.closes_loop(skeleton, at)
        });
        let (Some(&edge), None) = (edges.next(), edges.next()) else { return };
        let Some(&tested) = skeleton.exit_operands(edge.from).first() else { return };
        if self.graph.flow.retreats(edge.from, block) || !self.graph.terms.setting.built_in {
            return;
        }
        match selector(self.graph, edge.from) {
            Some(Selector::Condition) => {
                let class = self.class(tested);
                self.assume(block, class, edge.index == 0);
            }
            Some(Selector::Cases { cases, .. }) => {
                let case = cases.get((edge.index as usize).wrapping_sub(1));
                if let Some(value) =
                    case.filter(|case| case.1 == edge.index).map(|case| case.0.clone())
                {
                    let class = self.class(tested);
                    let constant =
                        self.graph.terms.add_bits(self.graph.terms.sort_of(class), value);
                    self.conditions.constants.insert(class, block, constant);
                }
            }
            _ => {}
        }
    }

    /// Records that a condition has the value `holds` from here on in `block`.
    pub(super) fn assume(&mut self, block: Blk, condition: Id, holds: bool) {
        let mut open: SmallVec<[(Id, bool); 4]> = smallvec![(condition, holds)];
        for _ in 0..PARTS {
            let Some((class, holds)) = open.pop() else { break };
            if self.graph.terms.is_constant(class) {
                continue;
            }
            let constant = self.graph.terms.add_word(self.graph.terms.sort_of(class), holds.into());
            self.conditions.constants.insert(class, block, constant);
            let forms: SmallVec<[Node; 2]> = self
                .graph
                .terms
                .members(class)
                .take(2)
                .map(|id| self.graph.terms.node(id))
                .collect();
            for node in forms {
                let node = node.map(|child| self.graph.terms.resolve(child));
                if let Some(comparison) = comparison_of(node, holds) {
                    self.assume_comparison(block, comparison);
                } else {
                    open.extend(forced_operands(self.graph, node, holds));
                }
            }
        }
    }

    fn assume_comparison(&mut self, block: Blk, comparison: Comparison) {
        let [a, b] = comparison.operands;
        let is_number = matches!(
            self.graph.terms.lane(self.graph.terms.sort_of(a)),
            Lane::Int(_) | Lane::Index
        );
        let are_equal = is_number && comparison.orders(a) == 1;
        for (class, other) in [(a, b), (b, a)] {
            if self.graph.terms.is_constant(class) {
                continue;
            }
            if are_equal && self.graph.terms.bits(other).is_some() {
                self.conditions.constants.insert(class, block, other);
            } else {
                self.conditions.comparisons.insert(class, block, comparison);
            }
        }
    }

    /// The constant that a class is known to be in `block`.
    #[inline]
    pub(super) fn constant_in(&self, block: Blk, class: Id) -> Option<Id> {
        self.conditions.constants.get(class, block, &self.graph.flow).next().copied()
    }

    /// The result that a comparison is known to have in `block`.
    #[inline]
    pub(super) fn decide_in(&self, block: Blk, node: Node) -> Option<bool> {
        if !node.operator().is_some_and(Operator::is_comparison) {
            return None;
        }
        let asked = comparison_of(node.map(|child| self.graph.terms.resolve(child)), true)?;
        let [a, b] = asked.operands;
        let known = |class| self.conditions.comparisons.get(class, block, &self.graph.flow);
        let mut orders = 0b11111;
        let mut is_known = false;
        for comparison in known(a).chain(known(b)) {
            is_known = true;
            if [[a, b], [b, a]].contains(&comparison.operands) {
                orders &= comparison.orders(a);
            }
        }
        if !is_known {
            return None;
        }
        if orders != 0b11111 && [0, orders].contains(&(orders & asked.orders(a))) {
            return Some(orders & asked.orders(a) != 0);
        }
        let lane = self.graph.terms.lane(self.graph.terms.sort_of(a));
        let facts = [a, b].map(|class| {
            narrow(self.graph, class, *self.graph.terms.facts(class), known(class).copied())
        });
        let bits = self.graph.terms.setting.index_bits;
        let result = analysis::transfer(asked.operator, lane, Lane::Int(1), &facts, bits);
        result.value(Lane::Int(1)).map(|word| word != 0)
    }

    /// `facts` of a class, with what is known on an edge from the block that the sweep is in.
    pub(super) fn facts_along(&self, edge: EdgeRef, class: Id, facts: Facts) -> Facts {
        let is_two_way = selector(self.graph, edge.from) == Some(&Selector::Condition);
        let tested = self.graph.skeleton.exit_operands(edge.from).first().filter(|_| is_two_way);
        let own = tested.and_then(|&val| {
            let node = self
                .graph
                .terms
                .form(self.graph.known_class(val)?)
                .map(|child| self.graph.terms.resolve(child));
            comparison_of(node, edge.index == 0).filter(|own| own.operands.contains(&class))
        });
        narrow(
            self.graph,
            class,
            facts,
            self.conditions.comparisons.get(class, edge.from, &self.graph.flow).copied().chain(own),
        )
    }

    /// The pinned op that has computed `class` on every path to `instr`, which now counts as one
    /// that does if there is none.
    pub(super) fn computed_before(
        &mut self,
        instr: InstrId,
        block: Blk,
        class: Id,
    ) -> Option<InstrId> {
        let earlier = self.conditions.computed.get(class, block, &self.graph.flow).next().copied();
        if earlier.is_none() {
            self.conditions.computed.insert(class, block, instr);
        }
        earlier
    }
}

/// The operands of a node on truth values that must have one value for it to give `holds`.
fn forced_operands(graph: &RegionGraph, node: Node, holds: bool) -> SmallVec<[(Id, bool); 3]> {
    let (terms, operands) = (&graph.terms, node.operands());
    let is_truth = |&class: &Id| terms.lane(terms.sort_of(class)) == Lane::Int(1);
    let Some(operator) = node.operator().filter(|_| operands.iter().all(is_truth)) else {
        return SmallVec::new();
    };
    let (mut ever_set, mut ever_clear) = (0, 0);
    for row in 0..1u64 << operands.len() {
        let words = [row & 1, row >> 1 & 1, row >> 2];
        let fits = |(&class, word)| terms.word(class).is_none_or(|known| known == word);
        if operands.iter().zip(words).all(fits)
            && scalar::eval_word(operator, 1, 1, words) == Some(holds.into())
        {
            (ever_set, ever_clear) = (ever_set | row, ever_clear | !row);
        }
    }
    let forced =
        operands.iter().enumerate().filter(|(at, _)| (ever_set ^ ever_clear) >> at & 1 == 1);
    forced.map(|(at, &class)| (class, ever_set >> at & 1 == 1)).collect()
}

fn comparison_of(node: Node, holds: bool) -> Option<Comparison> {
    let operator = node.operator().filter(|op| op.is_comparison() && !op.is_float())?;
    let &[a, b] = node.operands() else { return None };
    (a != b).then_some(Comparison { operator, operands: [a, b], holds })
}

/// `facts` of a class, with what some comparisons add.
fn narrow(
    graph: &RegionGraph,
    class: Id,
    facts: Facts,
    known: impl Iterator<Item = Comparison>,
) -> Facts {
    let terms = &graph.terms;
    let lane = terms.lane(terms.sort_of(class));
    known.fold(facts, |so_far, Comparison { operator, operands, holds }| {
        let [a, b] = operands.map(|side| if side == class { so_far } else { *terms.facts(side) });
        let narrowed = analysis::narrow(operator, lane, holds, &a, &b, terms.setting.index_bits);
        narrowed.map_or(so_far, |(a, b)| if operands[0] == class { a } else { b })
    })
}
