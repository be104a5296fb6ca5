//! Pseudo-random choices that depend on what they are for, and not on the order of asking.

use crate::dialect::scalar::{Bits, Format, Lane, float_from_f64};
use crate::verify::rules::edge_values;

/// The source of one choice, and of the seeds for any number of further ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Seed(pub u64);

impl Seed {
    /// The seed for the part `key` of what this one is for.
    #[must_use]
    pub fn with(self, key: u64) -> Seed {
        let fold = |word: u64| {
            let product = u128::from(word) * 0xa076_1d64_78bd_642f;
            product as u64 ^ (product >> 64) as u64
        };
        Seed(fold(fold(self.0 ^ 0xe703_7ed1_a0b4_28db).wrapping_add(key)))
    }

    /// [`Self::with`], for a key that is text.
    #[must_use]
    pub fn with_text(self, key: &str) -> Seed {
        key.bytes().fold(self.with(key.len() as u64), |seed, byte| seed.with(byte.into()))
    }

    /// [`Self::with`], for a key that is bits.
    #[must_use]
    pub fn with_bits(self, key: &Bits) -> Seed {
        match key.to_u64() {
            Some(word) => self.with(word),
            None => key.to_biguint().iter_u64_digits().fold(self, Seed::with),
        }
    }

    /// A number less than `bound`, which is not zero.
    pub fn below(self, bound: usize) -> usize {
        (self.with(0).0 % bound as u64) as usize
    }

    /// A number of `width` bits in `lane`: often a small one, or one at which operators change.
    pub fn number(self, lane: Lane, width: u32) -> Bits {
        let choice = self.with(1);
        let small = |least: i64, count| least + choice.below(count) as i64;
        match (self.below(8), Format::of_lane(lane)) {
            (0..=2, Some(format)) => float_from_f64(format, small(-8, 24) as f64 / 4.0),
            (0..=1, None) => Bits::from_i64(width, small(0, 4)),
            (2..=3, None) => Bits::from_i64(width, small(-8, 26)),
            (..=5, _) => {
                let mut values = edge_values(lane.with_index_bits(width), &[]);
                values.swap_remove(choice.below(values.len()))
            }
            _ => (0..width.div_ceil(64).min(8)).fold(Bits::zero(width), |bits, at| {
                bits.shl(64).or(&Bits::from_u64(width, choice.with(at.into()).0))
            }),
        }
    }
}
