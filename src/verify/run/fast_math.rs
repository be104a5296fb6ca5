//! Gives the results of fast-math ops something to be compared by.
//!
//! No one result is the right one, so a run that must not raise a false alarm has poison for each.
//! Another kind of run ignores the flags, draws floats on which rounding matters little, and takes
//! floats that are close for equal.

use super::{Datum, Element, Seed};
use crate::dialect::scalar::{Bits, Format, Lane, float_to_f64};

/// How a run treats fast-math flags.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct FastMath {
    pub is_ignored: bool,
    /// Poison has stood for some result.
    pub has_hidden: bool,
}

impl FastMath {
    /// Whether poison is to stand for `result`, which the flags leave open. One that is not finite
    /// may become anything when ops are regrouped.
    pub fn hides(&mut self, lane: Lane, result: &Bits) -> bool {
        let is_finite = |format| float_to_f64(format, result).is_finite();
        let hides = !(self.is_ignored && Format::of_lane(lane).is_some_and(is_finite));
        self.has_hidden |= hides;
        hides
    }
}

/// A float near 1, with few bits. In half of the worlds all are positive, for roots and logarithms.
pub(super) fn tame_float(world: Seed, seed: Seed) -> f64 {
    let is_negative = world.with(6).below(2) == 0 && seed.with(1).below(3) == 0;
    (1 + seed.below(16)) as f64 / if is_negative { -4.0 } else { 4.0 }
}

/// A float of which only the leading digits count.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rough {
    value: f64,
    /// Relative to the value. Near zero, where terms may have cancelled, its square is allowed too.
    tolerance: f64,
}

impl Rough {
    pub fn of(element: &Element) -> Option<Self> {
        let Element::Float(bits, format) = element else { return None };
        let tolerance = if bits.width() < 32 { 5e-2 } else { 1e-3 };
        Some(Self { value: float_to_f64(*format, bits), tolerance })
    }

    pub fn is_close_to(self, other: Self) -> bool {
        let allowed = self.tolerance * (self.value.abs() + self.tolerance);
        self.value.is_finite() && (self.value - other.value).abs() <= allowed
    }
}

/// Whether each element of `other` may stand for that of `own`, or is close to it.
pub(super) fn are_close(own: &Datum, other: &Datum) -> bool {
    let count = if let Datum::Elements(elements) = own { elements.len() } else { 1 };
    (0..count).all(|at| {
        own.element(at).zip(other.element(at)).is_some_and(|(own, other)| {
            let floats = Rough::of(own).zip(Rough::of(other));
            own.is_refined_by(other) || floats.is_some_and(|(own, other)| own.is_close_to(other))
        })
    })
}
