//! Polynomials of bounded size over classes.

use smallvec::{SmallVec, smallvec};

use super::ring::Ring;
use super::{bits_of, merge_atoms};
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
        (0..3).map(|bit| (self.0 >> bit & LOWEST).count_ones() << bit).sum()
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

    /// With its atoms moved to the set bits of `places`, which keeps the order of monomials.
    #[inline]
    fn spread(self, places: u32) -> Self {
        if places & (places + 1) == 0 {
            return self;
        }
        let moved =
            bits_of(places).enumerate().map(|(from, to)| (self.0 >> (4 * from) & 7) << (4 * to));
        Self(moved.sum())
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
        Err(at) => sum.insert(at, term),
    }
    Some(())
}

impl Term {
    pub fn times(self, ring: Ring, other: Term) -> Option<Term> {
        let coefficient = ring.multiply(self.coefficient, other.coefficient)?;
        Some(Term { monomial: self.monomial.times(other.monomial)?, coefficient })
    }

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
    pub atoms: SmallVec<[Id; LIMIT]>,
    pub terms: Sum,
}

/// What happened as two polynomials were combined.
#[derive(Clone, Copy, Default)]
pub(super) struct Meeting {
    /// The places in the result of the atoms of each, as bits.
    pub places: [u32; 2],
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
            atoms: smallvec![class],
            terms: (coefficient != 0).then_some(term).into_iter().collect(),
        }
    }

    /// `a + b`, or `a - b`.
    pub fn sum(ring: Ring, a: View, b: View, subtract: bool) -> Option<(Self, Meeting)> {
        let (mut result, places, mut meeting) = Self::over_atoms_of(a, b)?;
        let moved = |term: &Term, places| Term { monomial: term.monomial.spread(places), ..*term };
        result.terms.extend(a.terms.iter().map(|term| moved(term, places[0])));
        for term in b.terms.iter().map(|term| moved(term, places[1])) {
            result.take(ring, if subtract { term.negated(ring) } else { term }, &mut meeting)?;
        }
        (result.terms.len() <= LIMIT).then_some((result, meeting))
    }

    pub fn product(ring: Ring, a: View, b: View) -> Option<(Self, Meeting)> {
        if a.terms.len() * b.terms.len() > LIMIT {
            return None;
        }
        let (mut result, places, mut meeting) = Self::over_atoms_of(a, b)?;
        meeting.cancelled = a.terms.is_empty() || b.terms.is_empty();
        for x in a.terms {
            let x = Term { monomial: x.monomial.spread(places[0]), ..*x };
            for y in b.terms {
                let y = Term { monomial: y.monomial.spread(places[1]), ..*y };
                result.take(ring, x.times(ring, y)?, &mut meeting)?;
            }
        }
        Some((result, meeting))
    }

    fn over_atoms_of(a: View, b: View) -> Option<(Self, [u32; 2], Meeting)> {
        let (atoms, places) = merge_atoms::<[Id; LIMIT]>(a.atoms, b.atoms);
        let meeting = Meeting { places, cancelled: false };
        (atoms.len() <= LIMIT).then(|| (Self { atoms, terms: Sum::new() }, places, meeting))
    }

    fn take(&mut self, ring: Ring, term: Term, meeting: &mut Meeting) -> Option<()> {
        let before = self.terms.len();
        accumulate(ring, &mut self.terms, term)?;
        meeting.cancelled |= self.terms.len() < before && term.monomial != Monomial::ONE;
        Some(())
    }

    /// The same value over the atoms that it uses, if it has others.
    pub fn without_idle_atoms(&self) -> Option<Self> {
        let used = Monomial(self.terms.iter().fold(0, |all, term| all | term.monomial.0)).support();
        if used.degree() as usize == self.atoms.len() {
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
