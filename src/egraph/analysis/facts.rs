//! A set of integers of one width, described by known bits and by a signed and an unsigned range.
//!
//! The three descriptions are kept tight against each other. For `index` the width is 64, and the
//! set also holds the sign extension of the value that a narrower target computes.

use crate::dialect::scalar::Lane;
use crate::pdl::equation::Bound;

/// What holds of every lane of a value that is not poison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// 0 for a value that has no facts, such as a float or an integer of more than 64 bits.
    pub(super) width: u32,
    pub(super) zeros: u64,
    pub(super) ones: u64,
    pub(super) low_u: u64,
    pub(super) high_u: u64,
    pub(super) low_s: i64,
    pub(super) high_s: i64,
}

/// The lowest `count` bits.
#[inline]
pub(crate) fn low_bits(count: u32) -> u64 {
    u64::MAX.checked_shr(64u32.saturating_sub(count)).unwrap_or(0)
}

/// The lowest `width` bits of `word` as a signed number. `width` is from 1 to 64.
#[inline]
pub(crate) fn signed(word: u64, width: u32) -> i64 {
    ((word << (64 - width)) as i64) >> (64 - width)
}

/// The width of the facts of a lane; 0 if it has none.
#[inline]
pub(super) fn width_of(lane: Lane) -> u32 {
    match lane {
        Lane::Int(width @ ..=64) => width,
        Lane::Index => 64,
        _ => 0,
    }
}

impl Facts {
    /// Any value of a lane.
    #[inline]
    pub fn unknown(lane: Lane) -> Self {
        Self::any(width_of(lane))
    }

    /// The constant `word`.
    #[inline]
    pub fn of_word(lane: Lane, word: u64) -> Self {
        let facts = Self::exactly(width_of(lane), word);
        match lane {
            Lane::Index if signed(word, 32) != word as i64 => {
                facts.either(&Self::exactly(64, signed(word, 32) as u64))
            }
            _ => facts,
        }
    }

    #[inline]
    pub(super) fn any(width: u32) -> Self {
        if width == 0 {
            return Self::default();
        }
        let high_s = low_bits(width - 1) as i64;
        Self { width, zeros: 0, ones: 0, low_u: 0, high_u: low_bits(width), low_s: !high_s, high_s }
    }

    #[inline]
    pub(super) fn exactly(width: u32, word: u64) -> Self {
        if width == 0 {
            return Self::default();
        }
        let (ones, zeros) = (word & low_bits(width), !word & low_bits(width));
        let number = signed(word, width);
        Self { width, zeros, ones, low_u: ones, high_u: ones, low_s: number, high_s: number }
    }

    /// The only value that the facts allow.
    #[inline]
    pub fn value(&self, _: Lane) -> Option<u64> {
        self.single()
    }

    /// Whether nothing is known.
    #[inline]
    pub(super) fn is_any(&self) -> bool {
        let spans = (self.high_u - self.low_u) & self.high_s.wrapping_sub(self.low_s) as u64;
        self.zeros | self.ones == 0 && spans == self.mask()
    }

    #[inline]
    pub(super) fn single(&self) -> Option<u64> {
        (self.width != 0 && self.low_u == self.high_u).then_some(self.low_u)
    }

    /// The bits that are known to be clear.
    #[inline]
    pub fn zeros(&self) -> u64 {
        self.zeros
    }

    /// The bits that are known to be set.
    #[inline]
    pub fn ones(&self) -> u64 {
        self.ones
    }

    /// A constant of `lane` that bounds the value, at every width that the lane may have.
    #[inline]
    pub fn bound(&self, bound: Bound, lane: Lane) -> Option<u64> {
        let word = match bound {
            _ if self.width == 0 => return None,
            Bound::Zeros => return Some(self.zeros),
            Bound::Ones => return Some(self.ones),
            Bound::LowUnsigned => self.low_u,
            Bound::HighUnsigned => self.high_u,
            Bound::LowSigned => self.low_s as u64 & self.mask(),
            Bound::HighSigned => self.high_s as u64 & self.mask(),
        };
        (lane != Lane::Index || signed(word, 32) == word as i64).then_some(word)
    }

    /// Whether the value may be `word`. Of an `index` constant, ask [`Facts::excludes`].
    pub fn allows(&self, word: u64) -> bool {
        !self.excludes(&Self::exactly(self.width, word))
    }

    /// Whether no value has both these facts and `other`.
    #[inline]
    pub fn excludes(&self, other: &Facts) -> bool {
        self.width != 0
            && self.width == other.width
            && (self.zeros & other.ones | self.ones & other.zeros != 0
                || self.high_u < other.low_u
                || other.high_u < self.low_u
                || self.high_s < other.low_s
                || other.high_s < self.low_s)
    }

    /// Adds what `other` knows of the same value. Returns whether that was news.
    ///
    /// Facts that contradict each other belong to a value that is always poison, and are ignored.
    pub fn join(&mut self, other: &Facts) -> bool {
        let both = match self.width {
            0 => *other,
            width if width == other.width && self != other => self.both(other).unwrap_or(*self),
            _ => return false,
        };
        std::mem::replace(self, both) != both
    }

    /// The values that have both sets of facts, which are of one width.
    #[inline]
    pub(super) fn both(&self, other: &Facts) -> Option<Facts> {
        Facts {
            width: self.width,
            zeros: self.zeros | other.zeros,
            ones: self.ones | other.ones,
            low_u: self.low_u.max(other.low_u),
            high_u: self.high_u.min(other.high_u),
            low_s: self.low_s.max(other.low_s),
            high_s: self.high_s.min(other.high_s),
        }
        .tightened()
    }

    /// What holds of a value that is this one or `other`.
    #[inline]
    pub fn either(&self, other: &Facts) -> Facts {
        if self.width != other.width {
            return Facts::any(self.width.max(other.width));
        }
        Facts {
            width: self.width,
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
            low_u: self.low_u.min(other.low_u),
            high_u: self.high_u.max(other.high_u),
            low_s: self.low_s.min(other.low_s),
            high_s: self.high_s.max(other.high_s),
        }
    }

    /// [`Facts::either`], but whatever grew is given up, so that a loop settles in a few steps.
    /// The sign and the alignment are kept while they hold.
    pub fn widen(&self, next: &Facts) -> Facts {
        const ALIGNMENT_BITS: u32 = 4;
        let mut wide = self.either(next);
        if wide == *self || self.width == 0 || self.width != next.width {
            return wide;
        }
        let any = Facts::any(self.width);
        let lost = (self.zeros ^ wide.zeros) | (self.ones ^ wide.ones);
        if lost != 0 {
            let kept = low_bits(lost.trailing_zeros().min(ALIGNMENT_BITS)) | self.sign_bit();
            (wide.zeros, wide.ones) = (wide.zeros & kept, wide.ones & kept);
        }
        wide.low_u = if wide.low_u < self.low_u { any.low_u } else { wide.low_u };
        wide.high_u = if wide.high_u > self.high_u { any.high_u } else { wide.high_u };
        wide.low_s = if wide.low_s < self.low_s { any.low_s } else { wide.low_s };
        wide.high_s = if wide.high_s > self.high_s { any.high_s } else { wide.high_s };
        wide.tight()
    }

    #[inline]
    pub(super) fn mask(&self) -> u64 {
        low_bits(self.width)
    }

    #[inline]
    pub(super) fn sign_bit(&self) -> u64 {
        self.mask() ^ self.mask() >> 1
    }

    /// How many of the lowest bits are known to be clear.
    #[inline]
    pub(super) fn trailing_zeros(&self) -> u32 {
        self.zeros.trailing_ones()
    }

    /// How many of the lowest bits are known.
    #[inline]
    pub(super) fn trailing_known(&self) -> u32 {
        (self.zeros | self.ones).trailing_ones()
    }

    #[inline]
    pub(super) fn with_bits(self, zeros: u64, ones: u64) -> Self {
        Self { zeros: zeros & self.mask(), ones: ones & self.mask(), ..self }
    }

    /// With the unsigned range that `low..=high` wraps to, if that is one piece.
    #[inline]
    pub(super) fn with_unsigned(self, low: i128, high: i128) -> Self {
        if low >> self.width != high >> self.width {
            return self;
        }
        Self { low_u: low as u64 & self.mask(), high_u: high as u64 & self.mask(), ..self }
    }

    /// With the signed range that `low..=high` wraps to, if that is one piece.
    #[inline]
    pub(super) fn with_signed(self, low: i128, high: i128) -> Self {
        let half = i128::from(self.sign_bit());
        if (low + half) >> self.width != (high + half) >> self.width {
            return self;
        }
        let (low_s, high_s) = (signed(low as u64, self.width), signed(high as u64, self.width));
        Self { low_s, high_s, ..self }
    }

    /// [`Facts::tightened`]; nothing is claimed of a value that is always poison.
    #[inline]
    pub(super) fn tight(self) -> Self {
        self.tightened().unwrap_or_else(|| Self::any(self.width))
    }

    /// Lets each description sharpen the others; `None` if they allow no value.
    #[inline]
    pub(super) fn tightened(mut self) -> Option<Self> {
        let (width, mask, sign) = (self.width, self.mask(), self.sign_bit());
        let most = !self.zeros & mask;
        self.low_u = self.low_u.max(self.ones);
        self.high_u = self.high_u.min(most);
        self.low_s = self.low_s.max(signed(self.ones | most & sign, width));
        self.high_s = self.high_s.min(signed(most & !sign | self.ones & sign, width));
        if (self.low_s < 0) == (self.high_s < 0) {
            self.low_u = self.low_u.max(self.low_s as u64 & mask);
            self.high_u = self.high_u.min(self.high_s as u64 & mask);
        }
        if (self.low_u ^ self.high_u) & sign == 0 {
            self.low_s = self.low_s.max(signed(self.low_u, width));
            self.high_s = self.high_s.min(signed(self.high_u, width));
            self.low_u = self.low_u.max(self.low_s as u64 & mask);
            self.high_u = self.high_u.min(self.high_s as u64 & mask);
        }
        let prefix = mask & !low_bits(64 - (self.low_u ^ self.high_u).leading_zeros());
        self.zeros |= prefix & !self.low_u;
        self.ones |= prefix & self.low_u;
        (self.zeros & self.ones == 0 && self.low_u <= self.high_u && self.low_s <= self.high_s)
            .then_some(self)
    }

    /// The value extended or truncated to `width` bits.
    #[inline]
    pub(super) fn resized(&self, width: u32, is_signed: bool) -> Facts {
        if width == self.width {
            return *self;
        }
        let any = Facts::any(width);
        if self.width == 0 || width == 0 {
            return any;
        }
        let unsigned = (self.low_u.into(), self.high_u.into());
        let numbers = (self.low_s.into(), self.high_s.into());
        let facts = if width < self.width {
            let bits = any.with_bits(self.zeros, self.ones);
            bits.with_unsigned(unsigned.0, unsigned.1).with_signed(numbers.0, numbers.1)
        } else if is_signed {
            let spread = |bits| signed(bits, self.width) as u64;
            any.with_bits(spread(self.zeros), spread(self.ones)).with_signed(numbers.0, numbers.1)
        } else {
            any.with_bits(self.zeros | !self.mask(), self.ones)
                .with_unsigned(unsigned.0, unsigned.1)
        };
        facts.tight()
    }
}
