//! The shape of one program: what each op needs, what dies with it, and its small cuts.

use super::terms::{Cost, Kind, Prices, TermId, Terms};

/// A program has no more ops than this.
pub(super) const MOST_OPS: usize = 384;

/// A set of a program's ops, by their positions. It is `Copy`, as each enumerated expression has one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct OpSet([u64; MOST_OPS / 64]);

impl OpSet {
    fn of(position: usize) -> Self {
        let mut set = Self::default();
        set.0[position / 64] = 1 << (position % 64);
        set
    }

    fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|word| combine(self.0[word], other.0[word])))
    }

    pub fn or(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }

    pub fn and(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }

    pub fn without(self, other: Self) -> Self {
        self.zip(other, |a, b| a & !b)
    }

    pub fn meets(self, other: Self) -> bool {
        self.and(other) != Self::default()
    }

    pub fn count(self) -> usize {
        self.0.iter().filter(|&&word| word != 0).map(|word| word.count_ones() as usize).sum()
    }
}

pub(super) struct Outline {
    outputs: Vec<TermId>,
    /// The ops, operands first.
    pub ops: Vec<TermId>,
    /// For each op, itself and the ops that it needs.
    needs: Vec<OpSet>,
}

impl Outline {
    pub fn new(terms: &Terms, outputs: &[TermId]) -> Self {
        let mut outline = Self { outputs: outputs.to_vec(), ops: Vec::new(), needs: Vec::new() };
        for id in terms.cone(outputs).into_iter().filter(|&id| terms.op(id).is_some()) {
            let below = terms[id]
                .operands
                .iter()
                .fold(OpSet::default(), |all, &operand| all.or(outline.needs(operand)));
            outline.needs.push(below.or(OpSet::of(outline.ops.len())));
            outline.ops.push(id);
        }
        outline
    }

    /// The set of `id` alone, which is empty for an input or a constant.
    pub fn bit(&self, id: TermId) -> OpSet {
        self.ops.binary_search(&id).map_or(OpSet::default(), OpSet::of)
    }

    pub fn needs(&self, id: TermId) -> OpSet {
        self.ops.binary_search(&id).map_or(OpSet::default(), |at| self.needs[at])
    }

    /// `target`, and the ops that only it needs.
    pub fn private(&self, terms: &Terms, target: TermId) -> OpSet {
        let mut shared =
            self.outputs.iter().fold(OpSet::default(), |all, &output| all.or(self.bit(output)));
        for (at, &id) in self.ops.iter().enumerate().rev() {
            if shared.meets(OpSet::of(at)) && id != target {
                shared = terms[id]
                    .operands
                    .iter()
                    .fold(shared, |all, &operand| all.or(self.bit(operand)));
            }
        }
        self.needs(target).without(shared).or(self.bit(target))
    }

    /// What a set of ops costs.
    pub fn cost(&self, terms: &Terms, prices: &Prices, set: OpSet) -> Cost {
        let members = self.ops.iter().enumerate().filter(|&(at, _)| set.meets(OpSet::of(at)));
        let price = members.filter_map(|(_, &id)| prices.of_term(terms, id)).sum();
        Cost { price, ops: set.count() }
    }

    /// Sets of at most `most` terms, constants aside, that `target` is a function of. The sets
    /// nearest the inputs come first.
    pub fn cuts(&self, terms: &Terms, target: TermId, most: usize) -> Vec<Vec<TermId>> {
        // Opening the latest op first lets paths that meet again do so before the cut moves on.
        let mut cuts = cuts_by(terms, target, most, |_, _| 0);
        // Opening what adds fewest leaves also finds the cuts that keep an early op closed.
        let added = |leaves: &[TermId], op: TermId| {
            let is_new = |id: &&TermId| !leaves.contains(id) && !is_constant(terms, **id);
            terms[op].operands.iter().filter(is_new).count()
        };
        let mut others = cuts_by(terms, target, most, added);
        others.retain(|cut| !cuts.contains(cut));
        cuts.append(&mut others);
        cuts
    }
}

/// The cuts that come of opening one op after another, by least `rank` and then latest first.
fn cuts_by(
    terms: &Terms,
    target: TermId,
    most: usize,
    rank: impl Fn(&[TermId], TermId) -> usize,
) -> Vec<Vec<TermId>> {
    let mut cuts = Vec::new();
    let mut leaves = vec![target];
    let next = |leaves: &[TermId]| {
        let ops = (0..leaves.len()).rev().filter(|&at| terms.op(leaves[at]).is_some());
        ops.min_by_key(|&at| rank(leaves, leaves[at]))
    };
    while let Some(at) = next(&leaves) {
        let opened = leaves.remove(at);

        leaves.extend(terms[opened].operands.iter().copied().filter(|&id| !is_constant(terms, id)));
        leaves.sort_unstable();
        leaves.dedup();
        if leaves.len() <= most && opened != target {
            cuts.push(leaves.clone());
        }
    }
    cuts.reverse();
    cuts
}

fn is_constant(terms: &Terms, id: TermId) -> bool {
    matches!(terms[id].kind, Kind::Constant(_))
}
