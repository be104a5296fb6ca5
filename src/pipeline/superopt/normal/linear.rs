//! Writes a linear combination of conjunctions as a short sum of multiples of bitwise functions.
//!
//! Such a combination is fixed by its values where each variable is one bit, its signature.

use smallvec::SmallVec;

use super::circuits::{Circuits, MOST_VARIABLES, TruthTable};
use super::factor::Writer;
use super::polynomial::{Conjunction, Polynomial};
use crate::dialect::scalar::Operator::{Add, And, Mul, Shl, Sub};
use crate::pipeline::superopt::terms::{Op, TermId, signed};

/// How many of the best first terms are followed up with a search for a second.
const BEAM: usize = 4;

type Signature = SmallVec<[i64; 16]>;

/// Multiples of bitwise functions, and a multiple of all ones.
#[derive(Clone, Default)]
struct Sum {
    parts: SmallVec<[(i64, TruthTable); 4]>,
    ones: i64,
}

struct Decomposer {
    circuits: &'static Circuits,
    width: u32,
    /// The multiple of all ones that the rest of the polynomial brings.
    ones: i64,
}

impl Decomposer {
    fn wrap(&self, value: i64) -> i64 {
        signed(value as u64, self.width)
    }

    fn size(&self, sum: &Sum) -> usize {
        let has_constant = self.wrap(sum.ones.wrapping_add(self.ones)) != 0;
        let magnitude = |at: usize| sum.parts[at].0.unsigned_abs();
        let is_new_factor =
            |&at: &usize| magnitude(at) != 1 && (0..at).all(|i| magnitude(i) != magnitude(at));
        let must_negate = !has_constant && sum.parts.iter().all(|part| part.0 == -1);
        sum.parts.iter().map(|part| 1 + self.circuits.size(part.1)).sum::<usize>()
            + (0..sum.parts.len()).filter(is_new_factor).count()
            + usize::from(has_constant)
            + usize::from(must_negate)
    }

    /// The shortest of: a function for each distinct value but one, and a sum of conjunctions.
    fn direct(&self, signature: &Signature) -> Sum {
        let table = |test: &dyn Fn(usize) -> bool| {
            (0..signature.len()).fold(0, |table, row| table | TruthTable::from(test(row)) << row)
        };
        let mut coefficients = signature.clone();
        for bit in (0..signature.len().ilog2()).map(|variable| 1 << variable) {
            for row in (0..signature.len()).filter(|row| row & bit != 0) {
                coefficients[row] =
                    self.wrap(coefficients[row].wrapping_sub(coefficients[row ^ bit]));
            }
        }
        let present = (1..signature.len()).filter(|&set| coefficients[set] != 0);
        let parts =
            present.map(|set| (coefficients[set], table(&|row| row & set == set))).collect();
        let mut best = Sum { parts, ones: signature[0] };
        let mut values = signature.clone();
        values.sort_unstable();
        values.dedup();
        for &base in values.iter().filter(|_| values.len() <= 3) {
            let part =
                |&v: &i64| (self.wrap(v.wrapping_sub(base)), table(&|row| signature[row] == v));
            let sum = Sum {
                parts: values.iter().filter(|&&v| v != base).map(part).collect(),
                ones: base,
            };
            if self.size(&sum) < self.size(&best) {
                best = sum;
            }
        }
        best
    }

    /// Tries each multiple of a small function that makes two entries of the signature equal.
    fn search(&self, signature: &Signature, depth: usize) -> Sum {
        let mut best = self.direct(signature);
        if depth == 0 || self.size(&best) <= 2 {
            return best;
        }
        let with = |mut sum: Sum, part| {
            sum.parts.push(part);
            sum
        };
        let mut tried = Vec::new();
        for table in self.circuits.up_to(if signature.len() > 8 { 1 } else { 3 }) {
            let rows = |value| (0..signature.len()).filter(move |row| table >> row & 1 == value);
            let difference =
                |on: usize, off: usize| self.wrap(signature[on].wrapping_sub(signature[off]));
            let mut factors: Vec<i64> =
                rows(1).flat_map(|on| rows(0).map(move |off| difference(on, off))).collect();
            factors.sort_unstable();
            factors.dedup();
            for factor in factors.into_iter().filter(|&factor| factor != 0) {
                let mut rest = signature.clone();
                rows(1).for_each(|row| rest[row] = self.wrap(rest[row].wrapping_sub(factor)));
                tried.push((
                    self.size(&with(self.direct(&rest), (factor, table))),
                    factor,
                    table,
                    rest,
                ));
            }
        }
        tried.sort_by_key(|attempt| attempt.0);
        for (_, factor, table, rest) in tried.into_iter().take(BEAM) {
            let sum = with(self.search(&rest, depth - 1), (factor, table));
            if self.size(&sum) < self.size(&best) {
                best = sum;
            }
        }
        best
    }
}

impl Writer<'_> {
    /// A program for a polynomial of degree at most one.
    pub(super) fn linear(&mut self, form: &Polynomial) -> TermId {
        let mut ones = form.linear_terms().find(|term| term.0 == 0).map_or(0, |term| term.1);
        // Variables that share no conjunction are decomposed apart.
        let mut groups: Vec<Conjunction> = Vec::new();
        for conjunction in form.unknowns() {
            let touching = groups.extract_if(.., |group| *group & conjunction != 0);
            let merged = touching.fold(conjunction, |all, group| all | group);
            groups.push(merged);
        }
        let mut parts = Vec::new();
        for group in groups {
            let members = || form.linear_terms().filter(move |term| term.0 & group != 0);
            if !(2..=MOST_VARIABLES).contains(&(group.count_ones() as usize)) {
                parts.extend(members().map(|(set, factor)| (factor, self.conjunction(set))));
                continue;
            }
            let bits: Vec<Conjunction> = bits_of(group).collect();
            let circuits = Circuits::of(bits.len());
            let decomposer = Decomposer { circuits, width: form.width, ones };
            let entry = |row: usize| {
                let set: Conjunction =
                    (0..bits.len()).map(|i| bits[i] * (row as u64 >> i & 1)).sum();
                let holding = members().filter(|term| term.0 & !set == 0);
                decomposer.wrap(holding.fold(0, |sum: i64, term| sum.wrapping_add(term.1)))
            };
            let sum = decomposer.search(&(0..1 << bits.len()).map(entry).collect(), 2);
            self.meter.spend(2000 << bits.len());
            ones = ones.wrapping_add(sum.ones);
            let variables: Vec<TermId> = bits.iter().map(|&bit| self.conjunction(bit)).collect();
            for (factor, table) in sum.parts {
                parts.push((factor, circuits.build(table, &variables, self.terms)));
            }
        }
        self.sum(form.width, parts, signed(ones.wrapping_neg() as u64, form.width))
    }

    fn conjunction(&mut self, set: Conjunction) -> TermId {
        let variable = |bit: Conjunction| self.forms.variables[bit.trailing_zeros() as usize].term;
        let others = bits_of(set).skip(1).map(variable);
        others.fold(variable(set), |all, next| self.terms.binary(And, all, next))
    }

    /// `constant` plus multiples of terms, with one multiplication for each magnitude.
    pub(super) fn sum(
        &mut self,
        width: u32,
        mut parts: Vec<(i64, TermId)>,
        constant: i64,
    ) -> TermId {
        // On one bit, 1 is written -1.
        parts.iter_mut().filter(|_| width == 1).for_each(|part| part.0 = 1);
        parts.sort_by_key(|part| (part.0.unsigned_abs(), part.0 < 0));
        let mut summands = Vec::new();
        for group in parts.chunk_by(|a, b| a.0.unsigned_abs() == b.0.unsigned_abs()) {
            let (factor, first) = group[0];
            if factor.unsigned_abs() == 1 {
                summands.extend(group.iter().map(|&(factor, term)| (factor < 0, term)));
                continue;
            }
            let combine = |sum, &(other, term): &(i64, TermId)| {
                self.terms.binary(if other == factor { Add } else { Sub }, sum, term)
            };
            let inner = group[1..].iter().fold(first, combine);
            summands.push((false, self.scaled(inner, factor)));
        }
        if constant != 0 || summands.iter().all(|summand| summand.0) {
            summands.push((false, self.terms.constant(width, constant as u64)));
        }
        summands.sort_by_key(|summand| summand.0);
        let combine = |sum, &(is_negative, term): &(bool, TermId)| {
            self.terms.binary(if is_negative { Sub } else { Add }, sum, term)
        };
        summands[1..].iter().fold(summands[0].1, combine)
    }

    fn scaled(&mut self, term: TermId, factor: i64) -> TermId {
        let width = self.terms[term].width;
        let price = |operator| self.prices.get(Op::Scalar(operator), width, width);
        let (operator, operand) = match factor as u64 {
            factor if factor.is_power_of_two() && price(Shl) < price(Mul) => {
                (Shl, factor.ilog2().into())
            }
            factor => (Mul, factor),
        };
        let operand = self.terms.constant(width, operand);
        self.terms.binary(operator, term, operand)
    }
}

fn bits_of(set: Conjunction) -> impl Iterator<Item = Conjunction> {
    (0..Conjunction::BITS).map(|bit| 1 << bit).filter(move |bit| set & bit != 0)
}
