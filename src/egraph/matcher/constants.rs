//! Decides the conditions of a scalar rule: computes its constants, then asks the analyses.
//!
//! Where the width of `index` is open, the constants are computed at 32 and at 64 bits. The
//! conditions must hold at both, and each constant that is kept must be the same number at both.

use smallvec::SmallVec;

use super::search::Search;
use crate::dialect::scalar::{self, Bits, Constant, Format, Lane, Operator};
use crate::egraph::analysis::{self, Facts};

use crate::pdl::bytecode::{Calculation, Known, Probe, Recipe, Reg, Slot, Ty};

/// The lowest `width` bits of `word` as a signed number. `width` is from 1 to 64.
#[inline]
pub(super) fn sign_extend(word: u64, width: u32) -> i64 {
    ((word << (64 - width)) as i64) >> (64 - width)
}

#[inline]
fn truncate(word: u64, width: u32) -> u64 {
    word & u64::MAX >> (64 - width)
}

/// One run of a recipe's calculations.
struct Calculator<'c, 's, 't> {
    search: &'c mut Search<'s, 't>,
    index_bits: u32,
    met_index: bool,
    /// The last matched type that was looked at and is a plain integer, and its width.
    recent: (Ty, u32),
}

impl Search<'_, '_> {
    #[inline]
    fn lane(&self, ty: Ty) -> Lane {
        match ty {
            Ty::Of(reg) => self.terms.lane(self.sort(reg)),
            Ty::Int(width) => Lane::Int(width),
        }
    }

    /// Whether the recipe's constants are defined and meet its conditions. They stay in the frame.
    #[inline]
    pub fn calculate(&mut self, recipe: &Recipe) -> bool {
        if recipe.calculations.is_empty() {
            return true;
        }
        let index_bits = self.terms.setting.index_bits.unwrap_or(64);
        let mut calculator =
            Calculator { search: self, index_bits, met_index: false, recent: (Ty::Int(1), 1) };
        calculator.run(recipe).is_some()
            && (!calculator.met_index || calculator.settle_index(recipe).is_some())
    }

    /// Whether the analyses prove what the recipe asks of them.
    #[inline]
    pub fn probe(&mut self, recipe: &Recipe) -> bool {
        recipe.probes.iter().all(|&probe| self.probe_once(probe))
    }

    #[inline]
    fn known(&self, known: Known) -> &Facts {
        match known {
            Known::Class(reg) => self.facts(reg),
            Known::Slot(slot) => &self.frame.facts[usize::from(slot)],
        }
    }

    #[inline]
    fn probe_once(&mut self, probe: Probe) -> bool {
        let (out, facts) = match probe {
            Probe::Disjoint { sides, ty } => {
                let [a, b] = sides.map(|(known, is_inverted)| match is_inverted {
                    true => !self.known(known).ones(),
                    false => !self.known(known).zeros(),
                });
                return matches!(self.lane(ty).width(), Some(width @ ..=64) if truncate(a & b, width) == 0);
            }
            Probe::Require { known, proved } => {
                return (self.known(known).value(Lane::Int(1)) == Some(1)) == proved;
            }
            Probe::Constant { slot, ty } => {
                (slot, Facts::of_word(self.lane(ty), self.frame.words[usize::from(slot)]))
            }
            Probe::Apply { out, operator, operands, from, to } => {
                let (from, to) = (self.lane(from), self.lane(to));
                let operands = operands.map(|known| *self.known(known));
                if changes_width(operator) && from == to {
                    (out, operands[0])
                } else if is_well_typed(operator, from, to) {
                    let (operands, index_bits) =
                        (&operands[..operator.arity()], self.terms.setting.index_bits);
                    (out, analysis::transfer(operator, from, to, operands, index_bits))
                } else {
                    return false;
                }
            }
        };
        self.frame.facts[usize::from(out)] = facts;
        true
    }
}

/// Whether inference leaves open if an operator is well typed.
#[inline]
fn depends_on_widths(operator: Operator) -> bool {
    operator.is_cast() || operator == Operator::ByteSwap
}

#[inline]
fn is_well_typed(operator: Operator, from: Lane, to: Lane) -> bool {
    !depends_on_widths(operator) || operator.accepts(from, to)
}

/// Whether an operator stands for its operand where the two have one type.
#[inline]
pub(super) fn changes_width(operator: Operator) -> bool {
    matches!(
        operator,
        Operator::ExtS | Operator::ExtU | Operator::Trunc | Operator::FExt | Operator::FTrunc
    )
}

impl Calculator<'_, '_, '_> {
    #[inline]
    fn run(&mut self, recipe: &Recipe) -> Option<()> {
        recipe.calculations.iter().try_for_each(|&step| self.step(step))
    }

    /// Widens the `index` constants to the 64 bits that the graph keeps, and checks the other width.
    #[cold]
    fn settle_index(&mut self, recipe: &Recipe) -> Option<()> {
        let mut kept = SmallVec::<[Bits; 4]>::new();
        for &(slot, ty) in &recipe.exported {
            let width = self.width(ty)?;
            kept.push(self.bits(slot, width));
        }
        if self.search.terms.setting.index_bits.is_none() {
            self.index_bits = 32;
            self.run(recipe)?;
        }
        for (&(slot, ty), bits) in recipe.exported.iter().zip(kept) {
            let width = self.width(ty)?;
            (bits.resize(width, true) == self.bits(slot, width)).then_some(())?;
            let bits = bits.resize(self.search.lane(ty).width()?, true);
            self.search.frame.words[usize::from(slot)] = self.store(bits);
        }
        Some(())
    }

    #[inline]
    fn width(&mut self, ty: Ty) -> Option<u32> {
        if let Some(width) = self.integer_width(ty) {
            return Some(width);
        }
        let lane = self.search.lane(ty);
        self.width_of(lane)
    }

    /// The width of an integer type other than `index`.
    #[inline]
    fn integer_width(&mut self, ty: Ty) -> Option<u32> {
        match ty {
            Ty::Int(width) => Some(width),
            _ if ty == self.recent.0 => Some(self.recent.1),
            _ => {
                let Lane::Int(width) = self.search.lane(ty) else { return None };
                self.recent = (ty, width);
                Some(width)
            }
        }
    }

    #[inline]
    fn width_of(&mut self, lane: Lane) -> Option<u32> {
        self.met_index |= matches!(lane, Lane::Index);
        lane.with_index_bits(self.index_bits).width()
    }

    #[inline]
    fn word(&self, slot: Slot) -> u64 {
        self.search.frame.words[usize::from(slot)]
    }

    fn bits(&self, slot: Slot, width: u32) -> Bits {
        self.unpack(self.word(slot), width)
    }

    fn unpack(&self, word: u64, width: u32) -> Bits {
        if width <= 64 {
            Bits::from_u64(width, word)
        } else {
            self.search.frame.wide[word as usize].clone()
        }
    }

    fn store(&mut self, bits: Bits) -> u64 {
        bits.to_u64().filter(|_| bits.width() <= 64).unwrap_or_else(|| {
            self.search.frame.wide.push(bits);
            self.search.frame.wide.len() as u64 - 1
        })
    }

    /// The constant in a class, and its width.
    #[inline]
    fn read(&mut self, class: Reg, ty: Ty) -> Option<(u64, u32)> {
        let (terms, class, width) =
            (self.search.terms, self.search.frame.class(class), self.width(ty)?);
        Some(match terms.word(class) {
            Some(word) => (truncate(word, width), width),
            None => (self.store(terms.bits(class)?), width),
        })
    }

    #[inline]
    fn step(&mut self, step: Calculation) -> Option<()> {
        let (out, word) = match step {
            Calculation::Read { out, class, ty } => (out, self.read(class, ty)?.0),
            Calculation::Int { out, value, ty } => match self.width(ty)? {
                width @ ..=64 => (out, truncate(value as u64, width)),
                width => (out, self.store(Bits::from_i64(width, value))),
            },
            Calculation::WideInt { out, high, low, ty } => {
                let bits = Bits::from_u128(128, (high as u128) << 64 | u128::from(low));
                let width = self.width(ty)?;
                (out, self.store(bits.resize(width, true)))
            }
            Calculation::Float { out, value, ty } => {
                let format = Format::of_lane(self.search.lane(ty))?;
                let bits = scalar::float_from_f64(format, value);
                let back = scalar::float_to_f64(format, &bits);
                (back == value || value.is_nan()).then_some(())?;
                (out, self.store(bits))
            }
            Calculation::SignedLimit { out, greatest, ty } => {
                let width = self.width(ty)?;
                (
                    out,
                    self.store(if greatest {
                        Bits::max_signed(width)
                    } else {
                        Bits::min_signed(width)
                    }),
                )
            }
            Calculation::Width { out, of, ty } => {
                let (value, width) = (u64::from(self.width(of)?), self.width(ty)?);
                match width {
                    ..=64 => (out, Some(value).filter(|&value| truncate(value, width) == value)?),
                    _ => (out, self.store(Bits::from_u64(width, value))),
                }
            }
            Calculation::Known { out, bound, class } => {
                let lane = self.search.lane(Ty::Of(class));
                let facts = self.search.facts(class);
                (out, truncate(facts.bound(bound, lane)?, self.width_of(lane)?))
            }
            Calculation::Apply { out, operator, operands, from, to } => {
                (out, self.apply(operator, operands, from, to)?)
            }
            Calculation::Expect { slot, class, ty } => {
                let (word, width) = self.read(class, ty)?;
                let same = word == self.word(slot)
                    || width > 64 && self.unpack(word, width) == self.bits(slot, width);
                return same.then_some(());
            }
            Calculation::Require { slot, value } => {
                return (self.word(slot) == u64::from(value)).then_some(());
            }
            Calculation::Differ(Ty::Of(a), Ty::Of(b)) => {
                return (self.search.sort(a) != self.search.sort(b)).then_some(());
            }
            Calculation::Differ(a, b) => {
                return (self.search.lane(a) != self.search.lane(b)).then_some(());
            }
        };
        self.search.frame.words[usize::from(out)] = word;
        Some(())
    }

    #[inline]
    fn apply(&mut self, operator: Operator, operands: [Slot; 3], from: Ty, to: Ty) -> Option<u64> {
        if !depends_on_widths(operator)
            && let (Some(from @ ..=64), Some(to @ ..=64)) =
                (self.integer_width(from), self.integer_width(to))
        {
            return scalar::eval_word(operator, from, to, operands.map(|slot| self.word(slot)));
        }
        self.apply_in_any_lane(operator, operands, from, to)
    }

    #[inline(never)]
    fn apply_in_any_lane(
        &mut self,
        operator: Operator,
        operands: [Slot; 3],
        from: Ty,
        to: Ty,
    ) -> Option<u64> {
        let (from, to) = (self.search.lane(from), self.search.lane(to));
        let (narrow, wide) = (self.width_of(from)?, self.width_of(to)?);
        if changes_width(operator) && from == to {
            return Some(self.word(operands[0]));
        }
        is_well_typed(operator, from, to).then_some(())?;
        if narrow.max(wide) <= 64 && !operator.is_float() {
            return scalar::eval_word(operator, narrow, wide, operands.map(|slot| self.word(slot)));
        }
        let constant = |(at, &slot): (usize, &Slot)| {
            Constant::Bits(
                self.bits(slot, if operator.propagates_poison(at) { narrow } else { wide }),
            )
        };
        let constants: SmallVec<[_; 3]> =
            operands[..operator.arity()].iter().enumerate().map(constant).collect();
        let result = scalar::fold(operator, from, to, &constants, Some(self.index_bits))?;
        Some(self.store(result.bits()?.resize(wide, true)))
    }
}
