//! Polynomials modulo a power of two, whose unknowns are bitwise conjunctions of variables.
//!
//! Every bitwise function is a linear combination of conjunctions, so these cover polynomials and
//! mixed Boolean-arithmetic alike.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use smallvec::SmallVec;

use crate::pipeline::superopt::terms::{mask, signed};

/// The bitwise and of the variables whose bits are set. It is never empty in a monomial.
pub(super) type Conjunction = u64;

/// A product of conjunctions, sorted, with repeats for powers. Higher degrees sort later.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Monomial(pub SmallVec<[Conjunction; 4]>);

impl Ord for Monomial {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0.len(), &self.0).cmp(&(other.0.len(), &other.0))
    }
}

impl PartialOrd for Monomial {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Monomial {
    pub fn of(conjunction: Conjunction) -> Self {
        Self([conjunction].into_iter().collect())
    }

    pub fn times(&self, other: &Self) -> Self {
        let mut factors = self.0.clone();
        factors.extend_from_slice(&other.0);
        factors.sort_unstable();
        Self(factors)
    }

    /// What is left of this after taking out as much of `other` as it has.
    pub fn without(&self, other: &Self) -> Self {
        let mut rest = self.0.clone();
        for factor in &other.0 {
            if let Ok(at) = rest.binary_search(factor) {
                rest.remove(at);
            }
        }
        Self(rest)
    }

    pub fn over(&self, divisor: &Self) -> Option<Self> {
        Some(self.without(divisor)).filter(|rest| rest.0.len() + divisor.0.len() == self.0.len())
    }

    /// Each unknown with its exponent.
    pub fn powers(&self) -> impl Iterator<Item = (Conjunction, usize)> {
        self.0.chunk_by(|a, b| a == b).map(|run| (run[0], run.len()))
    }
}

/// A sum of monomials. Coefficients are signed numbers of `width` bits, and never zero.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Polynomial {
    pub width: u32,
    pub terms: BTreeMap<Monomial, i64>,
}

impl Polynomial {
    pub fn new(width: u32, terms: impl IntoIterator<Item = (Monomial, i64)>) -> Self {
        let mut sum = Self { width, terms: BTreeMap::new() };
        terms.into_iter().for_each(|(monomial, coefficient)| sum.add_term(monomial, coefficient));
        sum
    }

    pub fn constant(width: u32, value: i64) -> Self {
        Self::new(width, [(Monomial::default(), value)])
    }

    pub fn unknown(width: u32, conjunction: Conjunction) -> Self {
        Self::new(width, [(Monomial::of(conjunction), 1)])
    }

    pub fn degree(&self) -> usize {
        self.terms.last_key_value().map_or(0, |(monomial, _)| monomial.0.len())
    }

    pub fn coefficient(&self, monomial: &Monomial) -> i64 {
        self.terms.get(monomial).copied().unwrap_or(0)
    }

    /// The unknowns that occur, in order.
    pub fn unknowns(&self) -> Vec<Conjunction> {
        let mut all: Vec<_> = self.terms.keys().flat_map(|m| m.0.iter().copied()).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    pub fn add_term(&mut self, monomial: Monomial, coefficient: i64) {
        match signed(self.coefficient(&monomial).wrapping_add(coefficient) as u64, self.width) {
            0 => self.terms.remove(&monomial),
            sum => self.terms.insert(monomial, sum),
        };
    }

    /// Adds `other` times one term.
    pub fn add_multiple(&mut self, other: &Self, monomial: &Monomial, factor: i64) {
        for (theirs, coefficient) in &other.terms {
            self.add_term(theirs.times(monomial), coefficient.wrapping_mul(factor));
        }
    }

    /// This plus `factor` times `other`.
    pub fn plus(mut self, factor: i64, other: &Self) -> Self {
        self.add_multiple(other, &Monomial::default(), factor);
        self
    }

    pub fn times(&self, other: &Self) -> Self {
        let mut product = Self::constant(self.width, 0);
        for (monomial, &factor) in &self.terms {
            product.add_multiple(other, monomial, factor);
        }
        product
    }

    /// The bitwise complement, `-1 - self`.
    pub fn complement(&self) -> Self {
        Self::constant(self.width, -1).plus(-1, self)
    }

    /// The terms of a linear polynomial, with the constant as a multiple of the empty conjunction,
    /// which has all bits set.
    pub fn linear_terms(&self) -> impl Iterator<Item = (Conjunction, i64)> {
        self.terms.iter().map(|(monomial, &coefficient)| match monomial.0.first() {
            Some(&conjunction) => (conjunction, coefficient),
            None => (0, coefficient.wrapping_neg()),
        })
    }

    /// The bitwise and of two polynomials that are [bitwise](Self::is_bitwise).
    pub fn and(&self, other: &Self) -> Self {
        let pairs = self.linear_terms().flat_map(|a| other.linear_terms().map(move |b| (a, b)));
        let term = |((a, x), (b, y)): ((Conjunction, i64), (Conjunction, i64))| match a | b {
            0 => (Monomial::default(), x.wrapping_mul(y).wrapping_neg()),
            both => (Monomial::of(both), x.wrapping_mul(y)),
        };
        Self::new(self.width, pairs.map(term))
    }

    /// Whether it is a bitwise function of the variables. Only 0 and 1 are their own squares
    /// modulo a power of two, so this holds just when each entry of its truth table is 0 or 1.
    pub fn is_bitwise(&self) -> bool {
        self.degree() <= 1 && self.and(self) == *self
    }

    /// The quotient and the remainder, dividing coefficients as integers. With `exactly`, there is
    /// no answer unless the remainder is zero.
    pub fn divide(&self, divisor: &Self, exactly: bool) -> Option<(Self, Self)> {
        let (leader, &leading) = divisor.terms.last_key_value()?;
        let step = |(monomial, &coefficient): (&Monomial, &i64)| {
            let factor = coefficient.checked_div(leading)?;
            (factor * leading == coefficient).then_some(())?;
            Some((monomial.over(leader)?, factor))
        };
        if exactly {
            step(self.terms.last_key_value()?)?;
        }
        let zero = Self::constant(self.width, 0);
        let (mut rest, mut quotient, mut remainder) = (self.clone(), zero.clone(), zero);
        while let Some(term) = rest.terms.last_key_value() {
            match step(term) {
                // A divisor that does not fit can make a quotient of any length.
                Some(_) if quotient.terms.len() > 2 * self.terms.len() + 8 => return None,
                Some((monomial, factor)) => {
                    rest.add_multiple(divisor, &monomial, factor.wrapping_neg());
                    quotient.add_term(monomial, factor);
                }
                None if exactly => return None,
                None => remainder.terms.extend(rest.terms.pop_last()),
            }
        }
        Some((quotient, remainder))
    }

    /// The greatest common divisor of the coefficients.
    pub fn content(&self) -> i64 {
        let gcd = self.terms.values().fold(0, |gcd, c| num_integer::gcd(gcd, c.unsigned_abs()));
        i64::try_from(gcd).unwrap_or(1).max(1)
    }

    /// Without the coefficient and the monomial that all terms share, and leading with a plus.
    pub fn primitive(&self) -> Self {
        let Some((leader, leading)) = self.terms.last_key_value() else { return self.clone() };
        let shared = self.terms.keys().fold(leader.clone(), |gcd, m| gcd.without(&gcd.without(m)));
        let divisor = self.content() * leading.signum();
        let reduced = |(m, c): (&Monomial, &i64)| (m.without(&shared), c.wrapping_div(divisor));
        Self::new(self.width, self.terms.iter().map(reduced))
    }

    /// The same function, without the polynomials that are zero everywhere.
    ///
    /// `x (x - 1) ... (x - k + 1)` is a multiple of `k!`, so the coefficient of `x^k` only matters
    /// modulo `2^width / k!`. This gives up, leaving an equal polynomial, if that takes too long.
    pub fn reduced(&self) -> Self {
        const MOST_STEPS: usize = 2000;
        let (mut rest, mut reduced) = (self.clone(), Self::constant(self.width, 0));
        for _ in 0..MOST_STEPS {
            let Some((monomial, &coefficient)) = rest.terms.last_key_value() else { break };
            let monomial = monomial.clone();
            let twos: u32 = monomial.powers().map(|(_, k)| k as u32 - k.count_ones()).sum();
            let kept = match self.width.saturating_sub(twos) {
                0 => 0,
                // Of 1 and -1, which are the same on one bit, 1 is the cheaper.
                1 => coefficient & 1,
                bits => signed(coefficient as u64, bits),
            };
            let excess = coefficient.wrapping_sub(kept);
            if excess as u64 & mask(self.width) != 0 {
                if monomial.powers().map(|(_, k)| k as f64).product::<f64>() > MOST_STEPS as f64 {
                    break;
                }
                rest = rest.plus(excess.wrapping_neg(), &self.falling_factorial(&monomial));
            }
            rest.terms.remove(&monomial);
            reduced.add_term(monomial, kept);
        }
        reduced.plus(1, &rest)
    }

    fn falling_factorial(&self, monomial: &Monomial) -> Self {
        let factors = monomial.powers().flat_map(|(unknown, k)| (0..k).map(move |i| (unknown, i)));
        factors.fold(Self::constant(self.width, 1), |product, (unknown, i)| {
            let terms = [(Monomial::of(unknown), 1), (Monomial::default(), -(i as i64))];
            product.times(&Self::new(self.width, terms))
        })
    }
}
