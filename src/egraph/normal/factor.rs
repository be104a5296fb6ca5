//! Finds a cheap spelling of a polynomial: common factors, Horner form, and shared coefficients.

use super::plan::{PLAIN, PRODUCT, Plan, Slot};
use super::polynomial::{LIMIT, Monomial, Sum, Term, View, accumulate};
use super::ring::Ring;
use crate::dialect::scalar::Operator::{Add, FNeg, Mul, Shl, Sub};
use crate::egraph::terms::Id;

/// The price of a polynomial that is spelled term by term, with like coefficients shared.
pub(super) fn plain_cost(ring: Ring, terms: &[Term]) -> u32 {
    let mut cost = PLAIN * (terms.len() as u32).saturating_sub(1);
    let mut needs_negation = true;
    for (at, term) in terms.iter().enumerate() {
        let magnitude = ring.magnitude(term.coefficient);
        let is_constant = term.monomial == Monomial::ONE;
        let is_scaled = magnitude != ring.one() && !is_constant;
        let shares = |other: &Term| {
            other.monomial != Monomial::ONE && ring.magnitude(other.coefficient) == magnitude
        };
        if is_scaled && !terms[..at].iter().any(shares) {
            cost += if ring.as_shift(magnitude, false).is_some() { PLAIN } else { PRODUCT };
        }
        cost += PRODUCT * term.monomial.degree().saturating_sub(1);
        needs_negation &= term.coefficient < 0 && !is_scaled && !is_constant;
    }
    cost + if needs_negation && !terms.is_empty() { PLAIN } else { 0 }
}

/// The cheapest spelling found, and its result.
pub(super) fn spell(ring: Ring, is_index: bool, polynomial: View) -> (Plan, Slot) {
    let attempt = |factors: &[&[Term]]| {
        let mut planner =
            Planner { ring, is_index, atoms: polynomial.atoms, plan: Plan::default() };
        let mut value = planner.sum(factors[0]);
        for factor in &factors[1..] {
            let factor = planner.sum(factor);
            value = planner.multiply(value, factor);
        }
        let result = planner.positive(value);
        (planner.plan, result)
    };
    let nested = attempt(&[polynomial.terms]);
    let split = split_binomial(ring, polynomial).map(|(a, b)| attempt(&[&a, &b]));
    split.filter(|split| split.0.cost < nested.0.cost).unwrap_or(nested)
}

/// A factor `x ± y` or `x ± 1` of an integer polynomial in which `x` is squared, and its cofactor.
fn split_binomial(ring: Ring, polynomial: View) -> Option<(Sum, Sum)> {
    let leading =
        polynomial.terms.last().filter(|_| !ring.is_float() && polynomial.terms.len() > 1)?;
    let x = leading.monomial.atoms().last().filter(|&x| leading.monomial.exponent(x) > 1)?;
    // A product's last term is that of its factors' last terms, and so is its first.
    let others = polynomial.terms[0].monomial.atoms().filter(|&y| y < x).map(Monomial::atom);
    let lower = others.chain([Monomial::ONE]);
    lower.flat_map(|monomial| [1, -1].map(|coefficient| Term { monomial, coefficient })).find_map(
        |y| {
            let (mut rest, mut quotient) = (Sum::from(polynomial.terms), Sum::new());
            while let Some(last) = rest.pop() {
                let term = Term { monomial: last.monomial.over(Monomial::atom(x))?, ..last };
                accumulate(ring, &mut rest, term.times(ring, y)?.negated(ring))?;
                accumulate(ring, &mut quotient, term).filter(|_| quotient.len() <= LIMIT)?;
            }
            Some(([y, Term { monomial: Monomial::atom(x), coefficient: 1 }][..].into(), quotient))
        },
    )
}

/// A part of a plan, or its negation, which costs nothing until the very end.
#[derive(Clone, Copy)]
struct Signed {
    slot: Slot,
    is_negated: bool,
}

struct Planner<'a> {
    ring: Ring,
    is_index: bool,
    atoms: &'a [Id],
    plan: Plan,
}

impl Planner<'_> {
    /// Takes out the atom that most terms have. Each level lowers the degree, so this is shallow.
    fn sum(&mut self, terms: &[Term]) -> Signed {
        let count = |at| terms.iter().filter(|term| term.monomial.exponent(at) > 0).count();
        let common = (0..self.atoms.len()).map(|at| (count(at), at)).filter(|&(n, _)| n > 1).max();
        let Some(factor) = common.map(|(_, at)| Monomial::atom(at)) else {
            return self.flat_sum(terms);
        };
        let (mut quotient, mut rest) = (Sum::new(), Sum::new());
        for &term in terms {
            match term.monomial.over(factor) {
                Some(monomial) => quotient.push(Term { monomial, ..term }),
                None => rest.push(term),
            }
        }
        let mut multiplier = Sum::new();
        while let Some(term) = self.remove_multiple(&mut rest, &quotient) {
            multiplier.push(term);
        }
        multiplier.push(Term { monomial: factor, coefficient: self.ring.one() });
        multiplier.sort_unstable_by_key(|term| term.monomial);
        let (a, b) = (self.sum(&quotient), self.sum(&multiplier));
        let product = self.multiply(a, b);
        match rest[..] {
            [] => product,
            [Term { monomial: Monomial::ONE, coefficient }] => self.offset(product, coefficient),
            _ => {
                let rest = self.sum(&rest);
                self.add(product, rest)
            }
        }
    }

    /// Removes from `terms` the product of `factor` and some term, and returns that term.
    fn remove_multiple(&self, terms: &mut Sum, factor: &[Term]) -> Option<Term> {
        let (ring, first) = (self.ring, factor[0]);
        let multiple = |by: Term| factor.iter().map(move |term| term.times(ring, by));
        let mut candidates = terms.iter().filter_map(|term| {
            let coefficient = ring.divide(term.coefficient, first.coefficient)?;
            Some(Term { monomial: term.monomial.over(first.monomial)?, coefficient })
        });
        let by =
            candidates.find(|&by| multiple(by).all(|t| t.is_some_and(|t| terms.contains(&t))))?;
        terms.retain(|term| !multiple(by).any(|removed| removed == Some(*term)));
        Some(by)
    }

    /// Terms with no atom in common: those with one coefficient are added, and then scaled.
    fn flat_sum(&mut self, terms: &[Term]) -> Signed {
        let ring = self.ring;
        let (constant, terms) = match terms {
            [Term { monomial: Monomial::ONE, coefficient }, rest @ ..] => (*coefficient, rest),
            _ => (0, terms),
        };
        let mut total = None;
        let mut lacks_positive = constant == 0 && terms.iter().all(|term| term.coefficient < 0);
        for (at, first) in terms.iter().enumerate() {
            let magnitude = ring.magnitude(first.coefficient);
            let is_alike = |term: &&Term| ring.magnitude(term.coefficient) == magnitude;
            if terms[..at].iter().any(|term| is_alike(&term)) {
                continue;
            }
            let mut group = self.term(first, magnitude);
            for term in terms[at + 1..].iter().filter(is_alike) {
                let value = self.term(term, magnitude);
                group = self.add(group, value);
            }
            if magnitude != ring.one() {
                let absorbs_sign = std::mem::take(&mut lacks_positive) && group.is_negated;
                let factor = if absorbs_sign { ring.negate(magnitude) } else { magnitude };
                let slot = self.scale(group.slot, factor);
                group = Signed { slot, is_negated: group.is_negated && !absorbs_sign };
            }
            total = Some(total.map_or(group, |total| self.add(total, group)));
        }
        match total {
            Some(total) => self.offset(total, constant),
            None => Signed { slot: self.plan.number(constant), is_negated: false },
        }
    }

    /// A term without the `magnitude` of its coefficient.
    fn term(&mut self, term: &Term, magnitude: i64) -> Signed {
        Signed { slot: self.power(term.monomial), is_negated: term.coefficient != magnitude }
    }

    /// A monomial other than 1, by repeated squaring.
    fn power(&mut self, monomial: Monomial) -> Slot {
        let (half, rest) = monomial.halves();
        let times = self.ring.spell(Mul);
        let mut product = (half != Monomial::ONE).then(|| {
            let half = self.power(half);
            self.plan.apply(times, half, half)
        });
        for at in rest.atoms() {
            let atom = self.plan.class(self.atoms[at]);
            product = Some(product.map_or(atom, |product| self.plan.apply(times, product, atom)));
        }
        product.unwrap_or_else(|| self.plan.number(self.ring.one()))
    }

    fn scale(&mut self, slot: Slot, factor: i64) -> Slot {
        let (operator, number) = match self.ring.as_shift(factor, self.is_index) {
            Some(amount) => (Shl, amount.into()),
            None => (self.ring.spell(Mul), factor),
        };
        let number = self.plan.number(number);
        self.plan.apply(operator, slot, number)
    }

    fn offset(&mut self, value: Signed, constant: i64) -> Signed {
        if constant == 0 {
            return value;
        }
        if constant == -1 && value.is_negated && !self.ring.is_float() {
            return Signed { slot: self.plan.not(value.slot), is_negated: false };
        }
        let constant = Signed { slot: self.plan.number(constant), is_negated: false };
        self.add(value, constant)
    }

    fn add(&mut self, a: Signed, b: Signed) -> Signed {
        let (operator, x, y) = match (a.is_negated, b.is_negated) {
            (false, true) => (Sub, a, b),
            (true, false) => (Sub, b, a),
            _ => (Add, a, b),
        };
        let slot = self.plan.apply(self.ring.spell(operator), x.slot, y.slot);
        Signed { slot, is_negated: a.is_negated && b.is_negated }
    }

    fn multiply(&mut self, a: Signed, b: Signed) -> Signed {
        let slot = self.plan.apply(self.ring.spell(Mul), a.slot, b.slot);
        Signed { slot, is_negated: a.is_negated != b.is_negated }
    }

    fn positive(&mut self, value: Signed) -> Slot {
        match value {
            Signed { slot, is_negated: false } => slot,
            Signed { slot, .. } if self.ring.is_float() => self.plan.apply(FNeg, slot, slot),
            Signed { slot, .. } => {
                let zero = self.plan.number(0);
                self.plan.apply(Sub, zero, slot)
            }
        }
    }
}
