//! Short programs for terms that only move bits about: swaps, reversals, packing and unpacking.
//!
//! Where each bit comes from is read off the samples. Several standard networks are then built for
//! that map without regard to whether they fit it, and the usual tests and proof pick those that do.

use std::collections::BTreeMap;

use ahash::AHashMap;

use super::outline::Outline;
use super::samples::Cell;
use super::search::Search;
use super::terms::{TermId, Terms, mask};
use crate::dialect::scalar::Operator::{self, And, Mul, Or, Shl, ShrU, Xor};

/// The bits of one word, moved. The others are zero.
struct Moves {
    source: TermId,
    width: u32,
    /// For each distance to the left, the bits that arrive by it.
    arrivals: BTreeMap<i32, u64>,
}

impl Search<'_, '_> {
    /// Replaces a term that only moves the bits of a small cut, if a network does so for less.
    pub(super) fn route_bits(&mut self) -> bool {
        let outline = Outline::new(&self.problem.terms, &self.best);
        let large = self.targets(&outline).into_iter().filter(|target| target.1.count() >= 4);
        for (target, _) in large.take(12) {
            for cut in outline.cuts(&self.problem.terms, target, 4).into_iter().take(3) {
                let Some(moves) = self.moves(target, &cut) else { continue };
                let terms = &mut self.problem.terms;
                let networks: [fn(&Moves, &mut Terms) -> Vec<TermId>; 5] = [
                    Moves::by_distance,
                    Moves::by_product,
                    Moves::by_stages,
                    Moves::by_swaps,
                    Moves::by_butterfly,
                ];
                let mut parts: Vec<Vec<TermId>> = Vec::new();
                for moves in &moves {
                    parts.push(networks.iter().flat_map(|network| network(moves, terms)).collect());
                }
                // Each network for one source, with the plainest for the others.
                let mut programs = Vec::new();
                for (at, ways) in parts.iter().enumerate() {
                    for &way in ways {
                        let others = parts.iter().enumerate().filter(|other| other.0 != at);
                        let whole =
                            others.fold(way, |all, (_, ways)| terms.binary(Or, all, ways[0]));
                        programs.push(terms.replace(&self.best, target, whole));
                    }
                }
                self.meter.spend(programs.len() * 20 * outline.ops.len());
                if self.consider(programs) {
                    return true;
                }
            }
        }
        false
    }

    /// For each of `sources` that has any, the bits that `target` seems to take from it.
    fn moves(&mut self, target: TermId, sources: &[TermId]) -> Option<Vec<Moves>> {
        let (terms, width) = (&self.problem.terms, self.problem.terms[target].width);
        let results = self.samples.column(terms, target);
        let is_defined = |&row: &usize| matches!(results[row], Cell::Bits(_));
        let rows: Vec<usize> = (0..results.len()).filter(is_defined).take(128).collect();
        let history = |column: &[Cell], bit: u32| {
            rows.iter().fold(0u128, |history, &row| {
                history << 1 | u128::from(column[row].word() >> bit & 1)
            })
        };
        self.meter.spend(2000 * sources.len());
        let mut origins = AHashMap::new();
        for &source in sources.iter().filter(|&&source| terms[source].width == width) {
            let column = self.samples.column(terms, source);
            origins.extend((0..width).map(|bit| (history(&column, bit), (source, bit))));
        }
        let mut arrivals: BTreeMap<TermId, BTreeMap<i32, u64>> = BTreeMap::new();
        for bit in (0..width).filter(|&bit| history(&results, bit) != 0) {
            let &(source, from) = origins.get(&history(&results, bit))?;
            *arrivals.entry(source).or_default().entry(bit as i32 - from as i32).or_default() |=
                1 << bit;
        }
        Some(
            arrivals
                .into_iter()
                .map(|(source, arrivals)| Moves { source, width, arrivals })
                .collect(),
        )
    }
}

/// `bits` moved left by `distance`, which may be negative.
fn moved(bits: u64, distance: i32) -> u64 {
    if distance < 0 { bits >> -distance } else { bits << distance }
}

impl Moves {
    fn with(&self, terms: &mut Terms, operator: Operator, term: TermId, bits: u64) -> TermId {
        let constant = terms.constant(self.width, bits);
        terms.binary(operator, term, constant)
    }

    fn shift(&self, terms: &mut Terms, term: TermId, distance: i32) -> TermId {
        let operator = if distance < 0 { ShrU } else { Shl };
        if distance == 0 {
            term
        } else {
            self.with(terms, operator, term, distance.unsigned_abs().into())
        }
    }

    /// `term` moved by `distance`, with only the bits `kept`.
    fn field(&self, terms: &mut Terms, term: TermId, distance: i32, kept: u64) -> TermId {
        let shifted = self.shift(terms, term, distance);
        let all = moved(mask(self.width), distance) & mask(self.width);
        if all & !kept == 0 { shifted } else { self.with(terms, And, shifted, kept) }
    }

    fn taken(&self) -> u64 {
        self.arrivals.iter().fold(0, |all, (&distance, &bits)| all | moved(bits, -distance))
    }

    fn given(&self) -> u64 {
        self.arrivals.values().fold(0, |all, bits| all | bits)
    }

    /// A shift and a mask for each distance.
    fn by_distance(&self, terms: &mut Terms) -> Vec<TermId> {
        let field = |(&distance, &bits)| self.field(terms, self.source, distance, bits);
        let fields: Vec<TermId> = self.arrivals.iter().map(field).collect();
        fields.into_iter().reduce(|all, field| terms.binary(Or, all, field)).into_iter().collect()
    }

    /// One multiplication makes all the shifted copies, if their carries do no harm.
    fn by_product(&self, terms: &mut Terms) -> Vec<TermId> {
        let least = self.arrivals.keys().next().map_or(0, |&least| (-least).max(0));
        let to_the_top = self.given().leading_zeros() as i32 - (64 - self.width as i32);
        let mut programs = Vec::new();
        for lift in
            [least, to_the_top].into_iter().filter(|lift| (least..=to_the_top).contains(lift))
        {
            let factor = self.arrivals.keys().map(|distance| moved(1, distance + lift)).sum();
            for masked in [self.source, self.field(terms, self.source, 0, self.taken())] {
                let product = self.with(terms, Mul, masked, factor);
                programs.push(self.shift(terms, product, -lift));
                programs.push(self.field(terms, product, -lift, self.given()));
            }
        }
        programs
    }

    /// A stage for each bit of the distances, if all go one way: `x = (x | x << k) & mask`.
    fn by_stages(&self, terms: &mut Terms) -> Vec<TermId> {
        let sign = if self.arrivals.keys().all(|&distance| distance >= 0) { 1 } else { -1 };
        if self.arrivals.keys().any(|distance| distance * sign < 0) {
            return Vec::new();
        }
        let mut steps: Vec<i32> = (0..6).map(|bit| 1 << bit).collect();
        steps.retain(|step| self.arrivals.keys().any(|distance| distance.abs() & step != 0));
        if sign > 0 {
            steps.reverse();
        }
        let (mut word, mut done) = (self.field(terms, self.source, 0, self.taken()), 0);
        for step in steps {
            done |= step;
            let place =
                |(distance, &bits): (&i32, _)| moved(bits, -sign * (distance.abs() & !done));
            let copy = self.shift(terms, word, sign * step);
            let both = terms.binary(Or, word, copy);
            word = self.with(
                terms,
                And,
                both,
                self.arrivals.iter().map(place).fold(0, |all, bits| all | bits),
            );
        }
        vec![word]
    }

    /// Exchanges fields in place: their difference, copied to both, flips each into the other.
    fn by_swaps(&self, terms: &mut Terms) -> Vec<TermId> {
        let mut word = self.source;
        for (&distance, &low) in self.arrivals.range(..0) {
            let high = self.shift(terms, self.source, distance);
            let difference = terms.binary(Xor, self.source, high);
            let difference = self.with(terms, And, difference, low);
            let flips = self.with(terms, Mul, difference, 1 + moved(1, -distance));
            word = terms.binary(Xor, word, flips);
        }
        vec![self.field(terms, word, 0, self.given())]
    }

    /// Exchanges neighbouring groups of 1, 2, 4... bits, as reversing bits or bytes does.
    fn by_butterfly(&self, terms: &mut Terms) -> Vec<TermId> {
        let Some((&distance, bits)) = self.arrivals.first_key_value() else { return Vec::new() };
        let flipped = bits.trailing_zeros() as i32 ^ (bits.trailing_zeros() as i32 - distance);
        let mut word = self.source;
        for group in (0..6)
            .map(|bit| 1 << bit)
            .filter(|&group| flipped & group != 0 && group < self.width as i32)
        {
            let low =
                (0..self.width as i32).filter(|bit| bit & group == 0).map(|bit| 1u64 << bit).sum();
            let down = self.field(terms, word, -group, low);
            let up = self.field(terms, word, group, !low);
            word = terms.binary(Or, down, up);
        }
        vec![self.field(terms, word, 0, self.given())]
    }
}
