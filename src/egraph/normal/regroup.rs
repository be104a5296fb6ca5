//! Regroups whole chains of one associative operator, once the graph shows who uses what.
//!
//! A chain is a tree of ops whose inner results have no other use, so its grouping is free. Its terms
//! cancel, its constants meet, its loop invariants go together, and a pair that another chain has
//! too is computed once. Each op is in one chain, so a pass is linear.

use ahash::AHashMap;
use smallvec::SmallVec;

use super::plan::Builder;
use super::ring::Ring;
use crate::dialect::scalar::Operator::{self, *};
use crate::egraph::terms::{Id, Node, Terms};

/// Pairs are sought in chains of at most this many terms that have other uses.
const MOST_SHARED: usize = 8;

/// A term of a chain. Only a sum has negative ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Leaf {
    class: Id,
    is_negative: bool,
}

struct Chain {
    root: Id,
    /// Its last op, as the associative operator.
    node: Node,
    operator: Operator,
    /// Sorted.
    leaves: SmallVec<[Leaf; 4]>,
    /// The loop depths of its ops, added up.
    weight: usize,
}

/// The operator of the chains that `node` can be an op of.
#[inline]
fn chain_operator(node: Node) -> Option<Operator> {
    match node.operator()? {
        Sub => Some(Add),
        FSub => Some(FAdd),
        operator @ (Add | Mul | And | Or | Xor | FAdd | FMul) => Some(operator),
        operator => (MinS..=MaxU).contains(&operator).then_some(operator),
    }
}

/// [`chain_operator`], if the node's types and flags let it be regrouped.
fn associative(terms: &Terms, node: Node) -> Option<Operator> {
    let operator = chain_operator(node)?;
    let is_uniform = node.operands().iter().all(|&c| terms.sort_of(c) == terms.plain(node.sort()));
    (is_uniform && Ring::of(terms, node.sort()).is_some()).then_some(operator)
}

/// How the input's classes use each other.
struct Uses {
    counts: Vec<u8>,
    /// The class has a user of its own associative operator and sort.
    continues: Vec<bool>,
    /// The classes with an operand that continues them, from the latest.
    ends: Vec<Id>,
}

impl Uses {
    fn of(terms: &Terms) -> Self {
        let count = terms.node_count();
        let mut uses =
            Self { counts: vec![0; count], continues: vec![false; count], ends: Vec::new() };
        for class in (0..count).rev().map(Id::from) {
            if terms.node(class).operands().is_empty()
                || terms.resolve(class) != class
                || !terms.is_input(class) && uses.count(class) == 0
            {
                continue;
            }
            let node = terms.form(class);
            let mut is_end = false;
            for child in node.operands().iter().map(|&child| terms.resolve(child)) {
                let (below, at) = (terms.form(child), usize::from(child));
                uses.counts[at] = uses.counts[at].saturating_add(1);
                let continues = chain_operator(node).is_some()
                    && chain_operator(below) == chain_operator(node)
                    && below.sort() == node.sort()
                    && associative(terms, below).and(associative(terms, node)).is_some();
                uses.continues[at] |= continues;
                is_end |= continues;
            }
            uses.ends.extend(is_end.then_some(class));
        }
        uses
    }

    fn count(&self, class: Id) -> u8 {
        self.counts.get(usize::from(class)).copied().unwrap_or(0)
    }

    fn is_inner(&self, class: Id) -> bool {
        self.count(class) == 1 && self.continues[usize::from(class)]
    }
}

impl Chain {
    fn at(terms: &Terms, uses: &Uses, root: Id) -> Option<Self> {
        let node = terms.form(root);
        let has_inner = node.operands().iter().any(|&child| uses.is_inner(terms.find(child)));
        let operator = (has_inner && !uses.is_inner(root)).then(|| associative(terms, node))??;
        let mut chain = Self { root, node, operator, leaves: SmallVec::new(), weight: 0 };
        let mut open =
            SmallVec::<[Leaf; 8]>::from_elem(Leaf { class: root, is_negative: false }, 1);
        while let Some(Leaf { class, is_negative }) = open.pop() {
            let node = terms.form(class);
            chain.weight += usize::from(terms.loop_depth(class));
            for (at, &child) in node.operands().iter().enumerate() {
                let flips = at == 1 && matches!(node.operator(), Some(Sub | FSub));
                let leaf = Leaf { class: terms.resolve(child), is_negative: is_negative != flips };
                // An operand that was forwarded only refines the one that the op has.
                if leaf.class != terms.find(child) {
                    return None;
                }
                if uses.is_inner(leaf.class) { open.push(leaf) } else { chain.leaves.push(leaf) }
            }
        }
        chain.leaves.sort_unstable();
        (chain.leaves.len() > 2).then_some(chain)
    }

    /// Drops repeated terms. Returns whether a term went for good, and its poison with it.
    fn cancel(&mut self) -> bool {
        let mut kept = SmallVec::<[Leaf; 4]>::new();
        let mut lost = false;
        for run in self.leaves.chunk_by(|a, b| a.class == b.class) {
            let negative = run.iter().filter(|leaf| leaf.is_negative).count();
            let pairs = negative.min(run.len() - negative);
            let rest = match self.operator {
                Add => &run[pairs..run.len() - pairs],
                Xor => &run[..run.len() % 2],
                Mul | FAdd | FMul => run,
                _ => &run[..1],
            };
            lost |= rest.is_empty();
            kept.extend_from_slice(rest);
        }
        self.leaves = kept;
        lost
    }

    /// The op that joins two terms, with its operands in canonical order, and whether the result is to be negated.
    fn join(&self, a: Leaf, b: Leaf) -> (Node, bool) {
        let minus = if self.operator == FAdd { FSub } else { Sub };
        let (operator, operands) = match (a.is_negative, b.is_negative) {
            (false, true) => (minus, [a.class, b.class]),
            (true, false) => (minus, [b.class, a.class]),
            _ => (self.operator, [a.class, b.class]),
        };
        let node = Builder::like(self.node).node(operator, self.node.sort(), &operands);
        (node.map(std::convert::identity), a.is_negative && b.is_negative)
    }

    /// [`Chain::join`], in a way that `a - b` and `b - a` share.
    fn pair(&self, a: Leaf, b: Leaf) -> (Node, bool) {
        let positive = Leaf { is_negative: false, ..a };
        let other = Leaf { is_negative: a.is_negative != b.is_negative, ..b };
        (self.join(positive, other).0, a.is_negative)
    }

    /// The pairs of terms that other ops might have too, by their places.
    fn pairs(&self, terms: &Terms, uses: &Uses) -> SmallVec<[(usize, usize); 6]> {
        let is_shared = |&at: &usize| {
            let class = self.leaves[at].class;
            uses.count(class) > 1 && !terms.is_constant(class)
        };
        let shared: SmallVec<[usize; MOST_SHARED]> =
            (0..self.leaves.len()).filter(is_shared).take(MOST_SHARED).collect();
        let after = |at: usize| shared[at + 1..].iter().map(move |&second| (at, second));
        let pairs = (0..shared.len()).flat_map(after).map(|(at, second)| (shared[at], second));
        pairs.filter(|&(a, b)| self.leaves[a].class != self.leaves[b].class).collect()
    }

    /// What the loop depths of the ops add up to when the terms are joined from the outermost on.
    fn least_weight(&self, terms: &Terms) -> usize {
        let depths = self.leaves.iter().map(|leaf| usize::from(terms.loop_depth(leaf.class)));
        depths.clone().sum::<usize>() - depths.min().unwrap_or(0)
    }
}

/// Offers a better grouping for each chain that has one. Returns whether any had.
pub fn regroup(terms: &mut Terms) -> bool {
    if !terms.setting.built_in {
        return false;
    }
    let uses = Uses::of(terms);
    let roots = uses.ends.iter().rev();
    let chains: Vec<Chain> = roots.filter_map(|&root| Chain::at(terms, &uses, root)).collect();

    // For each pair, the first chain that has it, and whether another one does.
    let mut pairs = AHashMap::<Node, (Id, bool)>::default();
    for chain in &chains {
        for (a, b) in chain.pairs(terms, &uses) {
            let node = chain.pair(chain.leaves[a], chain.leaves[b]).0;
            let entry = pairs.entry(node).or_insert((chain.root, false));
            entry.1 |= entry.0 != chain.root;
        }
    }
    let was_building = std::mem::replace(&mut terms.normal.is_building, true);
    // A new node may join its chain's class as it is added, before the step is recorded here.
    let (count, mut progress) = (terms.node_count(), false);
    for chain in chains {
        progress |= terms.has_room() && improve(terms, &uses, &pairs, chain);
    }
    terms.normal.is_building = was_building;
    progress || terms.node_count() > count
}

fn improve(
    terms: &mut Terms,
    uses: &Uses,
    pairs: &AHashMap<Node, (Id, bool)>,
    mut chain: Chain,
) -> bool {
    let mut builder = Builder::like(chain.node);
    let count = chain.leaves.len();
    builder.is_exact = !chain.cancel() && !chain.operator.is_float();

    let mut is_paired = SmallVec::<[bool; 16]>::from_elem(false, chain.leaves.len());
    let mut shared = SmallVec::<[(Node, bool); 4]>::new();
    for (a, b) in chain.pairs(terms, uses) {
        let (x, y) = (chain.leaves[a], chain.leaves[b]);
        let is_computed = |&(node, _): &(Node, bool)| {
            terms.lookup(node).is_some_and(|class| terms.is_input(class) && !uses.is_inner(class))
        };
        let is_common = |(node, _): &(Node, bool)| pairs.get(node).is_some_and(|pair| pair.1);
        let (forward, backward) = (chain.pair(x, y), chain.pair(y, x));
        let found = Some(forward).filter(|pair| is_common(pair) || is_computed(pair));
        let found =
            found.or(Some(backward).filter(|pair| pair.0 != forward.0 && is_computed(pair)));
        if let Some(pair) = found.filter(|_| !is_paired[a] && !is_paired[b]) {
            (is_paired[a], is_paired[b]) = (true, true);
            shared.push(pair);
        }
    }
    let constants = chain.leaves.iter().filter(|leaf| terms.is_constant(leaf.class)).count();
    let is_shorter = chain.leaves.len() < count || constants > 1;
    if !is_shorter && shared.is_empty() && chain.least_weight(terms) >= chain.weight {
        return false;
    }

    let mut add = |terms: &mut Terms, (node, is_negative)| {
        let (class, is_exact) = terms.add_exactly(node);
        builder.is_exact &= is_exact;
        Leaf { class, is_negative }
    };
    let single = chain.leaves.iter().zip(&is_paired).filter(|pair| !pair.1).map(|pair| *pair.0);
    let mut leaves: Vec<Leaf> = single.collect();
    leaves.extend(shared.into_iter().map(|pair| add(terms, pair)));
    // Constants come first, so that they fold, and then the terms in the order of their definitions.
    let is_variable = |class| !terms.is_constant(class);
    leaves.sort_by_key(|&Leaf { class, .. }| {
        (is_variable(class), terms.loop_depth(class), terms.rank(class))
    });
    let result = match leaves.into_iter().reduce(|total, leaf| add(terms, chain.join(total, leaf)))
    {
        Some(Leaf { class, is_negative: false }) => class,
        Some(_) => return false,
        None => terms.add_word(builder.sort, 0),
    };
    builder.relate(terms, chain.root, result, "regroup")
}
