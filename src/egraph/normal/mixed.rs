//! Simplifies sums of bitwise functions of the same few classes, such as `(a | b) - (a & b)`.
//!
//! Such a sum adds up, over the bit positions, a number that depends only on the variables' bits
//! there. So it is one combination of the conjunctions of its variables, -1 being the empty one.

use smallvec::SmallVec;

use super::atoms::Atoms;
use super::bitwise::function_of;
use super::plan::{Builder, Plan};
use super::polynomial::{Monomial, Polynomial, Term, accumulate};
use super::ring::Ring;
use super::truth::{self, Function, VARIABLES};
use crate::egraph::terms::{Id, Terms};

/// The coefficient of each conjunction of three variables, which are the bits of its index.
type Basis = [i64; 8];

/// A group of fewer ops, such as `x + (x & y)`, has no shorter form.
const LEAST_OPS: u32 = 4;

/// The conjunctions of two or more variables.
const NONLINEAR: [usize; 4] = [3, 5, 6, 7];

/// The bitwise function with this table, as a combination of conjunctions.
const fn basis_of(table: u8) -> [i8; 8] {
    let (mut basis, mut at) = ([0; 8], 0);
    while at < 8 {
        basis[at] = (table >> at & 1) as i8;
        at += 1;
    }
    let mut step = 0;
    while step < 24 {
        let (variable, at) = (1 << (step / 8), step % 8);
        if at & variable != 0 {
            basis[at] -= basis[at ^ variable];
        }
        step += 1;
    }
    basis
}

static BASES: [[i8; 8]; 256] = {
    let (mut bases, mut table) = ([[0; 8]; 256], 0);
    while table < 256 {
        bases[table] = basis_of(table as u8);
        table += 1;
    }
    bases
};

fn add_multiple(ring: Ring, mut sum: Basis, table: u8, factor: i64) -> Option<Basis> {
    for (coefficient, &part) in sum.iter_mut().zip(&BASES[usize::from(table)]) {
        *coefficient = ring.add(*coefficient, ring.multiply(factor, part.into())?)?;
    }
    Some(sum)
}

/// The ops that it takes to add a multiple of something to a sum.
fn ops_to_add(ring: Ring, coefficient: i64) -> u32 {
    u32::from(coefficient != 0) + u32::from(coefficient != 0 && ring.magnitude(coefficient) != 1)
}

/// The terms of a polynomial that are bitwise functions of the same variables.
struct Group {
    variables: Atoms<3>,
    basis: Basis,
    ops: u32,
    /// The polynomial without them.
    rest: Polynomial,
}

fn find_group(terms: &Terms, ring: Ring, polynomial: &Polynomial) -> Option<Group> {
    let atom = |term: &Term| term.monomial.as_atom().map(|at| polynomial.atoms[at]);
    let function =
        |term: &Term| function_of(terms, atom(term)?).filter(|(f, _)| f.atoms.len() <= 3);
    let functions: SmallVec<[&Function; 4]> =
        polynomial.terms.iter().filter_map(|term| Some(function(term)?.0)).collect();
    let variables = functions.iter().enumerate().find_map(|(at, first)| {
        let mut variables = Atoms::from_iter(first.atoms.iter().copied());
        let mut has_partner =
            polynomial.terms.iter().filter_map(atom).any(|a| variables.contains(&a));
        for other in &functions[at + 1..] {
            if let Some((all, places)) = Atoms::union(&variables, &other.atoms)
                && (places[0].taken & places[1].taken).count_ones() > 1
            {
                (variables, has_partner) = (all, true);
            }
        }
        has_partner.then_some(variables)
    })?;

    let rest = Polynomial { atoms: polynomial.atoms, ..Polynomial::default() };
    let mut group = Group { variables, basis: [0; 8], ops: 0, rest };
    for term in &polynomial.terms {
        let place = |class| group.variables.iter().position(|&variable| variable == class);
        let as_variable = atom(term).and_then(place).map(|at| (VARIABLES[at], 0));
        let as_function = || {
            let (function, ops) = function(term)?;
            let places = function.atoms.iter().map(|&class| Some(1 << place(class)?));
            Some((truth::spread(function.table, places.sum::<Option<u32>>()?), ops))
        };
        if term.monomial == Monomial::ONE {
            group.basis[0] = ring.add(group.basis[0], ring.negate(term.coefficient))?;
            group.ops += 1;
        } else if let Some((table, ops)) = as_variable.or_else(as_function) {
            group.basis = add_multiple(ring, group.basis, table as u8, term.coefficient)?;
            group.ops =
                group.ops.saturating_add(ops).saturating_add(ops_to_add(ring, term.coefficient));
        } else {
            group.rest.terms.push(*term);
        }
    }
    Some(group)
}

/// The shortest way to write `basis` as a multiple of one function and linear terms: its ops, the
/// function's table and factor, and the linear terms.
fn resynthesize(ring: Ring, basis: Basis, variables: usize) -> Option<(u32, u8, i64, Basis)> {
    let pivot = NONLINEAR.into_iter().find(|&at| basis[at] != 0);
    let candidate = |table: u8| {
        let parts = &BASES[usize::from(table)];
        let factor = match pivot {
            Some(at) => ring.divide(basis[at], parts[at].into())?,
            None => 0,
        };
        let rest = add_multiple(ring, basis, table, ring.negate(factor))?;
        let linear: u32 = [1, 2, 4].map(|at| ops_to_add(ring, rest[at])).iter().sum();
        let ops =
            truth::ops_of(table) + ops_to_add(ring, factor) + linear + u32::from(rest[0] != 0);
        NONLINEAR.iter().all(|&at| rest[at] == 0).then_some((ops, table, factor, rest))
    };
    let wanted = NONLINEAR.map(|at| basis[at] == 0);
    let has_shape = |&table: &u8| NONLINEAR.map(|at| BASES[usize::from(table)][at] == 0) == wanted;
    // The functions of two variables are the tables whose halves are equal.
    let (last, step) = match pivot {
        None => (0, 1),
        Some(_) => (u8::MAX, if variables == 2 { 0x11 } else { 1 }),
    };
    (0..=last)
        .step_by(step)
        .filter(has_shape)
        .filter_map(candidate)
        .min_by_key(|&(ops, _, factor, _)| (ops, factor < 0))
}

/// A polynomial with the same value that takes fewer ops. Adds the bitwise function that it needs.
pub(super) fn simplify(
    terms: &mut Terms,
    builder: &mut Builder,
    ring: Ring,
    polynomial: &Polynomial,
) -> Option<Polynomial> {
    let group = find_group(terms, ring, polynomial).filter(|group| group.ops >= LEAST_OPS)?;
    let Group { variables, basis, ops, rest } = group;
    let (_, table, factor, linear) =
        resynthesize(ring, basis, variables.len()).filter(|found| found.0 < ops)?;
    let table = u64::from_ne_bytes([table; 8]);
    let mut parts: SmallVec<[(Id, i64); 4]> =
        variables.iter().enumerate().map(|(at, &variable)| (variable, linear[1 << at])).collect();
    let is_kept = |at: usize| parts[at].1 != 0 || truth::support(table) >> at & 1 != 0;
    let keeps_variables = (0..variables.len()).all(is_kept);
    if factor != 0 {
        let mut plan = Plan::default();
        let function = Function { atoms: variables.iter().copied().collect(), table };
        let result = function.spell(&mut plan)?;
        parts.push((plan.build(terms, builder, ring, result), factor));
    }
    let mut result = rest.without_idle_atoms().unwrap_or(rest);
    let constant = Term { monomial: Monomial::ONE, coefficient: ring.negate(linear[0]) };
    accumulate(ring, &mut result.terms, constant)?;
    for (class, coefficient) in parts {
        let part = Polynomial::atom(class, coefficient);
        let before = result.clone();
        result.set_sum(ring, before.view(), part.view(), false)?;
    }
    builder.is_exact &= keeps_variables;
    Some(result)
}
