//! What facts say of a comparison, and what a comparison's outcome says of its operands.
//!
//! Sign extension keeps both orders, so facts of `index` are compared like any others.

use super::facts::{Facts, low_bits, width_of};
use super::transfer::at_index_widths;
use crate::dialect::scalar::Lane;
use crate::dialect::scalar::Operator::{self, *};

/// The outcome of an integer comparison, if the facts fix it.
#[inline]
pub(super) fn decide(comparison: Operator, a: &Facts, b: &Facts) -> Option<bool> {
    let is_same = || a.single().is_some() && a.single() == b.single();
    let (always, never) = match comparison {
        Eq => (is_same(), a.excludes(b)),
        Ne => (a.excludes(b), is_same()),
        LtS => (a.high_s < b.low_s, a.low_s >= b.high_s),
        LeS => (a.high_s <= b.low_s, a.low_s > b.high_s),
        LtU => (a.high_u < b.low_u, a.low_u >= b.high_u),
        LeU => (a.high_u <= b.low_u, a.low_u > b.high_u),
        _ => (false, false),
    };
    (always || never).then_some(always)
}

/// The facts of `a` and `b` where `comparison` comes out as `holds`; `None` if it never does.
pub fn narrow(
    comparison: Operator,
    lane: Lane,
    holds: bool,
    a: &Facts,
    b: &Facts,
    _index_bits: Option<u32>,
) -> Option<(Facts, Facts)> {
    let width = width_of(lane);
    if width == 0 {
        return Some((*a, *b));
    }
    let [a, b] = [a, b].map(|f| if f.width == width { *f } else { Facts::any(width) });
    let swapped = |(b, a)| (a, b);
    match (comparison, holds) {
        (Eq, true) | (Ne, false) => a.both(&b).map(|both| (both, both)),
        (Eq, false) | (Ne, true) => Some((without(a, &b)?, without(b, &a)?)),
        (LtS | LeS, true) => below_signed(a, b, comparison == LtS),
        (LtS | LeS, false) => below_signed(b, a, comparison == LeS).map(swapped),
        (LtU | LeU, true) => below_unsigned(a, b, comparison == LtU),
        (LtU | LeU, false) => below_unsigned(b, a, comparison == LeU).map(swapped),
        _ => Some((a, b)),
    }
}

fn below_signed(a: Facts, b: Facts, strictly: bool) -> Option<(Facts, Facts)> {
    let high_s = a.high_s.min(b.high_s.checked_sub(strictly.into())?);
    let low_s = b.low_s.max(a.low_s.checked_add(strictly.into())?);
    Some((Facts { high_s, ..a }.tightened()?, Facts { low_s, ..b }.tightened()?))
}

fn below_unsigned(a: Facts, b: Facts, strictly: bool) -> Option<(Facts, Facts)> {
    let high_u = a.high_u.min(b.high_u.checked_sub(strictly.into())?);
    let low_u = b.low_u.max(a.low_u.checked_add(strictly.into())?);
    Some((Facts { high_u, ..a }.tightened()?, Facts { low_u, ..b }.tightened()?))
}

/// `facts` without the one value of `other`, where that is the end of a range.
fn without(mut facts: Facts, other: &Facts) -> Option<Facts> {
    let Some(word) = other.single() else { return Some(facts) };
    facts.low_u = facts.low_u.checked_add((facts.low_u == word).into())?;
    facts.high_u = facts.high_u.checked_sub((facts.high_u == word).into())?;
    facts.low_s = facts.low_s.checked_add((facts.low_s == other.low_s).into())?;
    facts.high_s = facts.high_s.checked_sub((facts.high_s == other.low_s).into())?;
    facts.tightened()
}

/// The facts of a counter that starts at `lower` and grows by `step` while it is below `upper`.
pub fn induction(
    lane: Lane,
    lower: &Facts,
    upper: &Facts,
    step: &Facts,
    is_signed: bool,
    index_bits: Option<u32>,
) -> Facts {
    let width = width_of(lane);
    let at = |bits| {
        let [lower, upper, step] = [lower, upper, step].map(|facts| facts.resized(bits, true));
        counter(&lower, &upper, &step, is_signed).resized(width, true)
    };
    match lane {
        Lane::Index => at_index_widths(index_bits, at),
        _ if width == 0 => Facts::default(),
        _ => at(width),
    }
}

fn counter(lower: &Facts, upper: &Facts, step: &Facts, is_signed: bool) -> Facts {
    let (any, kept) = (Facts::any(lower.width), low_bits(step.trailing_zeros()));
    let mut facts = any.with_bits(lower.zeros & kept, lower.ones & kept);
    // The lower bound holds only if the last step cannot wrap around.
    if is_signed {
        facts.high_s = upper.high_s.saturating_sub(1);
        let after = facts.high_s.checked_add(step.high_s);
        if step.low_s >= 0 && after.is_some_and(|after| after <= any.high_s) {
            facts.low_s = lower.low_s;
        }
    } else {
        facts.high_u = upper.high_u.saturating_sub(1);
        if facts.high_u.checked_add(step.high_u).is_some_and(|after| after <= any.high_u) {
            facts.low_u = lower.low_u;
        }
    }
    facts.tight()
}
