//! Polynomials of bounded size over classes.

use smallvec::SmallVec;

use super::atoms::{Atoms, Places};
use super::ring::Ring;
use crate::egraph::terms::Id;

/// The most atoms, and the most terms, that a polynomial has.
pub(super) const LIMIT: usize = 10;

/// A product of atoms: four bits of exponent for each, of which the highest stays clear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Monomial(pub u64);

const GUARDS: u64 = 0x8888_8888_8888_8888;
const LOWEST: u64 = GUARDS >> 3;

impl Monomial {
    pub const ONE: Monomial = Monomial(0);

    pub fn atom(at: usize) -> Self {
        Self(1 << (4 * at))
    }

    pub fn exponent(self, at: usize) -> u32 {
        (self.0 >> (4 * at) & 7) as u32
    }

    pub fn degree(self) -> u32 {
        const BYTES: u64 = 0x0101_0101_0101_0101;
        let pairs = (self.0 + (self.0 >> 4)) & (15 * BYTES);
        (pairs.wrapping_mul(BYTES) >> 56) as u32
    }

    /// The product of its atoms, each taken once.
    pub fn support(self) -> Self {
        Self((self.0 | self.0 >> 1 | self.0 >> 2) & LOWEST)
    }

    /// The positions of its atoms.
    pub fn atoms(self) -> impl Iterator<Item = usize> {
        let rest = |&bits: &u64| Some(bits & bits.wrapping_sub(1));
        std::iter::successors(Some(self.support().0), rest)
            .take_while(|&bits| bits != 0)
            .map(|bits| bits.trailing_zeros() as usize / 4)
    }

    /// The position of the atom that it is.
    pub fn as_atom(self) -> Option<usize> {
        (self.0.is_power_of_two() && self.0 & LOWEST != 0)
            .then(|| self.0.trailing_zeros() as usize / 4)
    }

    /// `(a, b)` such that it is `a * a * b`, where `b` has no square.
    pub fn halves(self) -> (Self, Self) {
        (Self((self.0 & !LOWEST) >> 1), Self(self.0 & LOWEST))
    }

    pub fn times(self, other: Self) -> Option<Self> {
        Some(Self(self.0 + other.0)).filter(|product| product.0 & GUARDS == 0)
    }

    pub fn over(self, other: Self) -> Option<Self> {
        (((self.0 | GUARDS) - other.0) & GUARDS == GUARDS).then(|| Self(self.0 - other.0))
    }

    /// With its atoms moved to their `places`, which keeps the order of monomials.
    #[inline]
    fn spread(self, places: Places) -> Self {
        if places.are_unchanged() {
            return self;
        }
        let (mut rest, mut moved) = (self.0, 0);
        while rest != 0 {
            let bit = rest.trailing_zeros() as usize;
            moved |= 1 << (4 * places.of(bit / 4) + bit % 4);
            rest &= rest - 1;
        }
        Self(moved)
    }
}

/// A multiple of a monomial.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Term {
    pub monomial: Monomial,
    pub coefficient: i64,
}

/// Terms in the order of their monomials, none with a coefficient of zero.
pub(super) type Sum = SmallVec<[Term; LIMIT]>;

/// Adds one term to a sum.
pub(super) fn accumulate(ring: Ring, sum: &mut Sum, term: Term) -> Option<()> {
    match sum.binary_search_by_key(&term.monomial, |known| known.monomial) {
        Ok(at) => match ring.add(sum[at].coefficient, term.coefficient)? {
            0 => drop(sum.remove(at)),
            coefficient => sum[at].coefficient = coefficient,
        },
        Err(_) if term.coefficient == 0 => {}
        Err(at) if at == sum.len() => sum.push(term),
        Err(at) => sum.insert(at, term),
    }
    Some(())
}

impl Term {
    pub fn times(self, ring: Ring, other: Term) -> Option<Term> {
        let coefficient = ring.multiply(self.coefficient, other.coefficient)?;
        Some(Term { monomial: self.monomial.times(other.monomial)?, coefficient })
    }

    #[inline]
    fn spread(self, places: Places) -> Term {
        Term { monomial: self.monomial.spread(places), ..self }
    }

    #[inline]
    pub fn negated(self, ring: Ring) -> Term {
        Term { coefficient: ring.negate(self.coefficient), ..self }
    }
}

/// A polynomial that is stored elsewhere.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct View<'a> {
    pub atoms: &'a [Id],
    pub terms: &'a [Term],
}

/// The value of a class, which is poison just when one of the atoms is.
#[derive(Clone, Debug, Default)]
pub(super) struct Polynomial {
    /// Sorted. An atom that has cancelled out stays, since it still brings its poison.
    pub atoms: Atoms<LIMIT>,
    pub terms: Sum,
}

/// What happened as two polynomials were combined.
#[derive(Clone, Copy)]
pub(super) struct Meeting {
    pub shares_an_atom: bool,
    /// A term that is not constant went away.
    pub cancelled: bool,
}

impl Polynomial {
    pub fn view(&self) -> View<'_> {
        View { atoms: &self.atoms, terms: &self.terms }
    }

    pub fn atom(class: Id, coefficient: i64) -> Self {
        let term = Term { monomial: Monomial::atom(0), coefficient };
        Self {
            atoms: [class].into_iter().collect(),
            terms: (coefficient != 0).then_some(term).into_iter().collect(),
        }
    }

    /// Becomes `a + b`, or `a - b`. Where that is too large, its value is left open.
    #[inline]
    pub fn set_sum(&mut self, ring: Ring, a: View, b: View, subtract: bool) -> Option<Meeting> {
        let (places, mut meeting) = self.clear(a, b)?;
        let mut left = a.terms.iter().map(|term| term.spread(places[0]));
        let mut next = left.next();
        for term in b.terms {
            let term = if subtract { term.negated(ring) } else { *term };
            let mut term = term.spread(places[1]);
            while let Some(earlier) = next.filter(|next| next.monomial <= term.monomial) {
                if earlier.monomial == term.monomial {
                    term.coefficient = ring.add(earlier.coefficient, term.coefficient)?;
                } else {
                    self.terms.push(earlier);
                }
                next = left.next();
            }
            match term.coefficient {
                0 => meeting.cancelled |= term.monomial != Monomial::ONE,
                _ => self.terms.push(term),
            }
        }
        while let Some(later) = next {
            self.terms.push(later);
            next = left.next();
        }
        (self.terms.len() <= LIMIT).then_some(meeting)
    }

    /// Becomes `a * b`. Where that is too large, its value is left open.
    pub fn set_product(&mut self, ring: Ring, a: View, b: View) -> Option<Meeting> {
        if a.terms.len() * b.terms.len() > LIMIT {
            return None;
        }
        let (places, mut meeting) = self.clear(a, b)?;
        meeting.cancelled = a.terms.is_empty() || b.terms.is_empty();
        for x in a.terms.iter().map(|term| term.spread(places[0])) {
            for y in b.terms {
                let (before, term) = (self.terms.len(), x.times(ring, y.spread(places[1]))?);
                accumulate(ring, &mut self.terms, term)?;
                meeting.cancelled |= self.terms.len() < before;
            }
        }
        Some(meeting)
    }

    /// Becomes zero, over the atoms of `a` and `b`.
    #[inline]
    fn clear(&mut self, a: View, b: View) -> Option<([Places; 2], Meeting)> {
        let places;
        (self.atoms, places) = Atoms::union(a.atoms, b.atoms)?;
        self.terms.clear();
        let shares_an_atom = places[0].taken & places[1].taken != 0;
        Some((places, Meeting { shares_an_atom, cancelled: false }))
    }

    /// The same value over the atoms that it uses, if it has others.
    #[inline]
    pub fn without_idle_atoms(&self) -> Option<Self> {
        let used = Monomial(self.terms.iter().fold(0, |all, term| all | term.monomial.0)).support();
        if used.0.count_ones() as usize == self.atoms.len() {
            return None;
        }
        let packed = |monomial: Monomial| {
            let moved = used
                .atoms()
                .enumerate()
                .map(|(to, at)| u64::from(monomial.exponent(at)) << (4 * to));
            Monomial(moved.sum())
        };
        let terms = self.terms.iter().map(|term| Term { monomial: packed(term.monomial), ..*term });
        Some(Self {
            atoms: used.atoms().map(|at| self.atoms[at]).collect(),
            terms: terms.collect(),
        })
    }
}
