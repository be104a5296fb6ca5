//! Writes a polynomial as a short program, by dividing out the factors that promise most.
//!
//! Division by a single unknown is Horner's scheme; exact division by a longer divisor is factoring.
//! A rough count of ops ranks the divisors, and the real cost picks among the best few.

use std::collections::BTreeSet;

use ahash::AHashMap;

use super::Forms;
use super::polynomial::{Monomial, Polynomial};
use crate::dialect::scalar::Operator::Mul;
use crate::extract::Meter;
use crate::pipeline::superopt::terms::{Cost, Prices, TermId, Terms};

/// Longer polynomials are the expansions of programs that are already far shorter.
const MOST_TERMS: usize = 64;
/// How many divisors are followed up at the top. It is one fewer at each level below.
const BRANCHES: usize = 3;

pub(super) struct Writer<'a> {
    pub forms: &'a Forms,
    pub terms: &'a mut Terms,
    pub prices: &'a Prices,
    pub meter: &'a Meter<'a>,
    /// The forms of the program's own terms, which are likely factors.
    hints: Vec<Polynomial>,
    written: AHashMap<Polynomial, TermId>,
}

impl Forms {
    /// Other programs for `target`, from its normal form.
    pub fn rewrite(
        &mut self,
        terms: &mut Terms,
        prices: &Prices,
        target: TermId,
        meter: &Meter,
    ) -> Vec<TermId> {
        let Some(form) = self.of(terms, target) else { return Vec::new() };
        let mut ways = self.contractions(&form.reduced());
        ways.sort_by_key(|way| way.terms.len());
        ways.truncate(2);
        ways.push(form);
        ways.retain(|way| way.terms.len() <= MOST_TERMS);
        let hints = terms.cone(&[target]).into_iter().filter_map(|id| self.forms.get(&id));
        let hints = hints.filter(|hint| hint.width == terms[target].width).cloned().collect();
        let mut writer =
            Writer { forms: self, terms, prices, meter, hints, written: AHashMap::new() };
        ways.iter().map(|way| writer.write(way, BRANCHES)).collect()
    }
}

/// `divisor^exponent * quotient + remainder`.
struct Split {
    divisor: Polynomial,
    exponent: usize,
    quotient: Polynomial,
    remainder: Polynomial,
}

impl Split {
    fn new(form: &Polynomial, divisor: Polynomial, exactly: bool) -> Option<Self> {
        let (mut quotient, remainder) = form.divide(&divisor, exactly)?;
        // Both parts must be simpler than the whole, or writing them might never end.
        if quotient.terms.is_empty() || remainder.terms.len() >= form.terms.len() {
            return None;
        }
        let mut exponent = 1;
        while let Some((next, _)) = quotient.divide(&divisor, true) {
            (quotient, exponent) = (next, exponent + 1);
        }
        Some(Self { divisor, exponent, quotient, remainder })
    }

    fn estimate(&self) -> usize {
        let rest = if self.remainder.terms.is_empty() { 0 } else { 1 + estimate(&self.remainder) };
        let power = estimate(&self.divisor) + chain_length(self.exponent);
        power + usize::from(self.quotient.degree() > 0) + estimate(&self.quotient) + rest
    }
}

/// The ops that a polynomial takes term by term.
fn estimate(form: &Polynomial) -> usize {
    let of_term = |(monomial, coefficient): (&Monomial, &i64)| {
        let factors: usize = monomial.powers().map(|(_, k)| 1 + chain_length(k)).sum();
        factors.max(1) + usize::from(factors > 0 && coefficient.unsigned_abs() != 1)
    };
    form.terms.iter().map(of_term).sum::<usize>().saturating_sub(1)
}

/// The multiplications of the binary method.
fn chain_length(exponent: usize) -> usize {
    (exponent.ilog2() + exponent.count_ones() - 1) as usize
}

/// Extends a rising chain of exponents, each the last plus an earlier one, to reach `goal`.
fn extend_chain(chain: &mut Vec<usize>, goal: usize, steps: usize) -> bool {
    let last = chain[chain.len() - 1];
    if last >= goal || last << steps < goal {
        return last == goal;
    }
    (0..chain.len()).rev().any(|earlier| {
        chain.push(last + chain[earlier]);
        extend_chain(chain, goal, steps - 1) || chain.pop().is_none()
    })
}

impl Writer<'_> {
    fn write(&mut self, form: &Polynomial, branches: usize) -> TermId {
        if let Some(&term) = self.written.get(form) {
            return term;
        }
        let mut programs = Vec::new();
        if form.degree() <= 1 {
            programs.push(self.linear(form));
        } else {
            for split in self.best_splits(form, branches.max(1)) {
                programs.push(self.write_split(&split, branches.saturating_sub(1)));
            }
        }
        if let Some((rest, _)) =
            form.divide(&Polynomial::constant(form.width, form.content()), true)
            && form.content() > 1
            && form.terms.len() > 1
        {
            let rest = self.write(&rest, branches);
            programs.push(self.sum(form.width, vec![(form.content(), rest)], 0));
        }
        let cost = |&term: &TermId| {
            self.prices.of(self.terms, &[term]).unwrap_or(Cost { price: u64::MAX, ops: 0 })
        };
        let best = programs.iter().copied().min_by_key(cost).unwrap_or(programs[0]);
        self.written.insert(form.clone(), best);
        best
    }

    fn write_split(&mut self, split: &Split, branches: usize) -> TermId {
        let width = split.divisor.width;
        let base = self.write(&split.divisor, branches);
        let power = self.power(base, split.exponent);
        let constant_of = |form: &Polynomial| form.coefficient(&Monomial::default());
        let mut parts = vec![(constant_of(&split.quotient), power)];
        if split.quotient.degree() > 0 {
            let (sign, quotient) = self.write_signed(&split.quotient, branches);
            parts[0] = (sign, self.terms.binary(Mul, power, quotient));
        }
        if split.remainder.degree() == 0 {
            return self.sum(width, parts, constant_of(&split.remainder));
        }
        parts.push(self.write_signed(&split.remainder, branches));
        self.sum(width, parts, 0)
    }

    /// A program for `form`, or for its negation if all its terms are negative.
    fn write_signed(&mut self, form: &Polynomial, branches: usize) -> (i64, TermId) {
        let sign = if form.terms.values().all(|&coefficient| coefficient < 0) { -1 } else { 1 };
        (sign, self.write(&Polynomial::constant(form.width, 0).plus(sign, form), branches))
    }

    /// `base` to a power, by a shortest addition chain.
    fn power(&mut self, base: TermId, exponent: usize) -> TermId {
        let mut chain = vec![1];
        let _ = (0..=chain_length(exponent)).any(|steps| extend_chain(&mut chain, exponent, steps));
        let mut powers = vec![base];
        for step in chain.windows(2) {
            let earlier = powers[chain.partition_point(|&k| k < step[1] - step[0])];
            powers.push(self.terms.binary(Mul, powers[powers.len() - 1], earlier));
        }
        powers[powers.len() - 1]
    }

    /// The most promising splits of a polynomial of degree two or more. There is at least one.
    fn best_splits(&self, form: &Polynomial, count: usize) -> Vec<Split> {
        let unknowns = form.unknowns().into_iter().map(|u| Polynomial::unknown(form.width, u));
        let mut splits: Vec<_> = unknowns.filter_map(|u| Split::new(form, u, false)).collect();
        let is_proper = |divisor: &Polynomial| {
            divisor.terms.len() > 1 && (1..form.degree()).contains(&divisor.degree())
        };
        if form.terms.len() > 1 && !self.meter.is_spent() {
            let likely = self.likely_divisors(form).into_iter().filter(is_proper);
            let guessed = small_linear_forms(form).into_iter().filter(is_proper);
            let divisors = likely.map(|divisor| (divisor, false)).chain(guessed.map(|d| (d, true)));
            for (divisor, exactly) in divisors {
                self.meter.spend(if exactly { 50 } else { 50 * form.terms.len() });
                splits.extend(Split::new(form, divisor, exactly));
            }
        }
        splits.sort_by_cached_key(Split::estimate);
        splits.truncate(count);
        splits
    }

    /// The hints, the coefficients of each power of each unknown, and binomials from two terms.
    fn likely_divisors(&self, form: &Polynomial) -> BTreeSet<Polynomial> {
        let mut divisors: BTreeSet<_> = self.hints.iter().map(Polynomial::primitive).collect();
        let terms = || form.terms.iter().map(|(monomial, &c)| (monomial.clone(), c));
        for unknown in form.unknowns() {
            for exponent in 0..=form.degree() {
                let has = |m: &Monomial| m.0.iter().filter(|&&u| u == unknown).count() == exponent;
                divisors
                    .insert(Polynomial::new(form.width, terms().filter(|t| has(&t.0))).primitive());
            }
        }
        for (first, a) in terms().rev().take(3) {
            for (second, b) in terms().take_while(|term| term.0 < first) {
                for (a, b) in [(a, b), (1, 1), (1, -1)] {
                    let pair = [(first.clone(), a), (second.clone(), b)];
                    divisors.insert(Polynomial::new(form.width, pair).primitive());
                }
            }
        }
        divisors
    }
}

/// Every linear form with small coefficients over the unknowns of `form`, if those are few.
fn small_linear_forms(form: &Polynomial) -> Vec<Polynomial> {
    let mut monomials: Vec<_> = form.unknowns().into_iter().map(Monomial::of).collect();
    let largest = match monomials.len() {
        1 => 9,
        2 => 3,
        3 => 2,
        4 => 1,
        _ => return Vec::new(),
    };
    monomials.push(Monomial::default());
    let mut forms = vec![Polynomial::constant(form.width, 0)];
    for monomial in monomials {
        let term = |c| Polynomial::new(form.width, [(monomial.clone(), c)]);
        let extended = |so_far| (-largest..=largest).map(move |c| term(c).plus(1, so_far));
        forms = forms.iter().flat_map(extended).collect();
    }
    forms.retain(|form| form.content() == 1 && form.terms.values().next_back() > Some(&0));
    forms
}
