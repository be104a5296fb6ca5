//! Cancels what both sides of `==` or `!=` have in common: terms, and an odd factor.

use super::plan::Builder;
use super::polynomial::{Monomial, Polynomial, Term};
use super::ring::Ring;
use super::{factor, sums};
use crate::dialect::scalar::Lane;
use crate::egraph::terms::{Id, Node, Terms};

pub(super) fn rewrite(terms: &mut Terms, id: Id, node: Node) {
    let (Some(operator), &[a, b]) = (node.operator(), node.operands()) else { return };
    let sort = terms.sort_of(a);
    let Some(ring) = Ring::of(terms, sort) else { return };
    let Some((mut difference, meeting, cost)) = sums::difference(terms, ring, a, b) else { return };
    if !divide_by_odd_factor(ring, &mut difference) && !meeting.shares_an_atom {
        return;
    }
    let sides = sides(ring, &difference);
    if sides.iter().map(|side| factor::plain_cost(ring, &side.terms)).sum::<u32>() >= cost {
        return;
    }
    let mut builder = Builder::like(node);
    builder.is_exact = difference.without_idle_atoms().is_none();
    builder.sort = sort;
    let operands = sides.map(|side| {
        let (plan, result) = factor::spell(ring, terms.lane(sort) == Lane::Index, side.view());
        plan.build(terms, &mut builder, ring, result)
    });
    let result = builder.add(terms, operator, node.sort(), &operands);
    builder.relate(terms, id, result, "equality");
}

/// Divides by the coefficient that all terms but the constant have, up to its sign, if it is odd.
fn divide_by_odd_factor(ring: Ring, polynomial: &mut Polynomial) -> bool {
    let variable = polynomial.terms.iter().filter(|term| term.monomial != Monomial::ONE);
    let mut magnitudes = variable.map(|term| ring.magnitude(term.coefficient));
    let Some(odd) = magnitudes.next().filter(|&first| first > 1 && first % 2 == 1) else {
        return false;
    };
    if !matches!(ring, Ring::Wrapping(_)) || magnitudes.any(|other| other != odd) {
        return false;
    }
    // An odd number is its own inverse in three bits, and each of Newton's steps doubles that.
    let step = |inverse: i64, _| inverse.wrapping_mul(2i64.wrapping_sub(odd.wrapping_mul(inverse)));
    let inverse = (0..5).fold(odd, step);
    for term in &mut polynomial.terms {
        term.coefficient = ring.multiply(term.coefficient, inverse).unwrap_or_default();
    }
    true
}

/// Two polynomials whose difference is `difference`: its positive terms, and the rest negated.
fn sides(ring: Ring, difference: &Polynomial) -> [Polynomial; 2] {
    let is_left = |term: &Term| term.coefficient > 0 && term.monomial != Monomial::ONE;
    let terms = difference.terms.iter().copied();
    let left = terms.clone().filter(is_left).collect();
    let right = terms.filter(|term| !is_left(term)).map(|term| term.negated(ring)).collect();
    [left, right].map(|terms| Polynomial { atoms: difference.atoms, terms })
}
