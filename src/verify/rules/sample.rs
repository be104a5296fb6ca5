//! Tests a rule without a solver: on all values at small widths, and on edge values at wide ones.

use super::claim::{Claim, Unknown, further_flags, is_relaxed};
use super::report::{Counterexample, Direction};
use super::typing::{Palette, Typing, telling_widths, typings, typings_at, wide_float_typings};
use crate::dialect::scalar::{Algebra, Bits, Format, Lane, float_from_f64, float_to_f64};
use crate::ir::FloatKind;
use crate::pdl::equation::Equation;
use crate::verify::smt::simulate::Simulator;

/// How thoroughly to test.
pub(super) struct Depth {
    palette: Palette<'static>,
    /// A typing with at most this many combinations of values gets them all.
    exhaustive: usize,
    /// How many combinations the other typings share.
    samples: usize,
}

/// For a rule's tests.
pub(super) const THOROUGH: Depth = Depth {
    palette: Palette {
        widths: &[1, 2, 3, 4, 8, 16, 32, 64],
        floats: &[FloatKind::F16, FloatKind::BF16, FloatKind::F32, FloatKind::F64],
    },
    exhaustive: 5000,
    samples: 2000,
};

/// For each time that a rule is loaded.
pub(super) const QUICK: Depth = Depth {
    palette: Palette { widths: &[1, 3, 16, 32], floats: &[FloatKind::F16, FloatKind::F32] },
    exhaustive: 800,
    samples: 1200,
};

/// The fewest combinations that a typing gets.
const LEAST_SAMPLES: usize = 48;

/// How many cases the rule applied to, unless a step in one of `directions` fails on one.
pub(super) fn search(
    equation: &Equation,
    directions: &[Direction],
    depth: &Depth,
) -> Result<usize, Box<Counterexample>> {
    search_at(equation, directions, typings(equation, &depth.palette).unwrap_or_default(), depth)
}

/// [`search`], at the types that no palette has: integers of `widths` and of the widths that the
/// rule's literals point to, and the widest floats.
pub(super) fn search_further(
    equation: &Equation,
    directions: &[Direction],
    widths: impl Iterator<Item = u32>,
) -> Result<usize, Box<Counterexample>> {
    let mut widths: Vec<u32> = widths.chain(telling_widths(equation)).collect();
    widths.sort_unstable();
    widths.dedup();
    let mut typings: Vec<_> = widths.iter().flat_map(|&it| typings_at(equation, it)).collect();
    typings.extend(wide_float_typings(equation));
    search_at(equation, directions, typings, &QUICK)
}

fn search_at(
    equation: &Equation,
    directions: &[Direction],
    mut typings: Vec<Typing>,
    depth: &Depth,
) -> Result<usize, Box<Counterexample>> {
    let relaxed = is_relaxed(equation);
    if relaxed {
        typings.retain(|typing| {
            !typing
                .iter()
                .any(|lane| Format::of_lane(*lane).is_some_and(|format| format.width() < 32))
        });
    }
    let flag_sets = further_flags(equation);
    let samples = (depth.samples / (typings.len() * flag_sets.len()).max(1)).max(LEAST_SAMPLES);
    let mut random = Random(1);
    let mut applied = 0;
    for (typing, &flags) in
        typings.iter().flat_map(|typing| flag_sets.iter().map(move |flags| (typing, flags)))
    {
        let Some(claim) = Claim::new(equation, typing, flags) else { continue };
        let goals: Vec<_> =
            directions.iter().map(|&direction| (direction, claim.fails(direction))).collect();
        let (root, result) = claim.sides(Direction::Forward);
        let wires = goals.iter().map(|goal| goal.1).chain([claim.applies, root.bits, result.bits]);
        let mut simulator = Simulator::new(&claim.circuit, &wires.collect::<Vec<_>>());
        let mut cases = Cases::new(&claim, relaxed);
        let total = cases.total().filter(|&total| total <= depth.exhaustive);
        for case in 0..total.unwrap_or(samples) {
            match total {
                Some(_) => cases.enumerate(case),
                None => cases.draw(&mut random),
            }
            if simulator.run(&cases.inputs).is_none() || !simulator.holds(claim.applies) {
                continue;
            }
            applied += 1;
            for &(direction, fails) in goals.iter().filter(|goal| simulator.holds(goal.1)) {
                if relaxed
                    && !is_far(root.lane, &simulator.bits(root.bits), &simulator.bits(result.bits))
                {
                    continue;
                }
                if let Some(found) = claim.counterexample(direction, fails, &cases.inputs) {
                    return Err(Box::new(found));
                }
            }
        }
    }
    Ok(applied)
}

/// Whether two finite floats differ by more than rounding explains.
pub(super) fn is_far(lane: Lane, a: &Bits, b: &Bits) -> bool {
    Format::of_lane(lane).is_some_and(|format| {
        let (a, b) = (float_to_f64(format, a), float_to_f64(format, b));
        (a - b).is_finite() && (a - b).abs() > 1e-3 * (1.0 + a.abs())
    })
}

/// Values for the inputs of a claim.
struct Cases<'a> {
    unknowns: &'a [Unknown],
    /// The edge values of each unknown.
    pools: Vec<Vec<Bits>>,
    /// The inputs that pick among behaviours that an operator leaves open.
    choices: Vec<usize>,
    /// Whether only the pools may be used.
    tame: bool,
    inputs: Vec<Bits>,
}

impl<'a> Cases<'a> {
    fn new(claim: &'a Claim, tame: bool) -> Self {
        let unknowns = &claim.unknowns;
        let circuit = &claim.circuit;
        let inputs: Vec<_> =
            circuit.inputs().iter().map(|wire| Bits::zero(circuit.width(wire))).collect();
        let owns = |unknown: &Unknown, at| {
            at == unknown.input || unknown.may_be_poison && at == unknown.input + 1
        };
        let choices = (0..inputs.len())
            .filter(|&at| !unknowns.iter().any(|unknown| owns(unknown, at)))
            .collect();
        let constants: Vec<_> =
            claim.values.iter().filter_map(|value| circuit.value(value.bits)).collect();
        let pool = |unknown: &Unknown| match Format::of_lane(unknown.lane) {
            Some(format) if tame => {
                TAME.iter().map(|&value| float_from_f64(format, value)).collect()
            }
            _ => edge_values(unknown.lane, &constants),
        };
        Cases { unknowns, pools: unknowns.iter().map(pool).collect(), choices, tame, inputs }
    }

    /// How many combinations of values there are.
    fn total(&self) -> Option<usize> {
        let mut counts = self.unknowns.iter().map(|unknown| {
            Some(1usize.checked_shl(unknown.lane.width()?)? + usize::from(unknown.may_be_poison))
        });
        counts.try_fold(1usize << self.choices.len(), |total, count| total.checked_mul(count?))
    }

    fn set(&mut self, unknown: &Unknown, bits: Bits, poison: bool) {
        self.inputs[unknown.input] = canonical(unknown.lane, bits);
        if unknown.may_be_poison {
            self.inputs[unknown.input + 1] = Bits::from_bool(poison);
        }
    }

    /// Sets the inputs to the combination with this number.
    fn enumerate(&mut self, mut number: usize) {
        for unknown in self.unknowns {
            let width = self.inputs[unknown.input].width();
            let count = (1 << width) + usize::from(unknown.may_be_poison);
            let digit = number % count;
            self.set(unknown, Bits::from_u64(width, digit as u64), digit == 1 << width);
            number /= count;
        }
        self.choose(number as u64);
    }

    fn choose(&mut self, bits: u64) {
        for (at, &input) in self.choices.iter().enumerate() {
            self.inputs[input] = Bits::from_u64(1, bits >> at);
        }
    }

    /// Sets the inputs at random. Conditions tend to relate two values, so some follow an earlier one.
    fn draw(&mut self, random: &mut Random) {
        for (at, unknown) in self.unknowns.iter().enumerate() {
            let width = self.inputs[unknown.input].width();
            let earlier = &self.inputs[self.unknowns[random.below(at.max(1))].input];
            let bits = match random.below(16) {
                mode if self.tame || mode < 10 => {
                    self.pools[at][random.below(self.pools[at].len())].clone()
                }
                10 => Bits::from_u128(
                    width,
                    u128::from(random.next()) << 64 | u128::from(random.next()),
                ),
                11 => Bits::one(width).shl(random.below(width as usize) as u32),
                12 => Bits::from_u64(width, random.below(width as usize) as u64),
                13 => earlier.resize(width, true).not(),
                _ => earlier
                    .resize(width, true)
                    .add(&Bits::from_i64(width, random.below(3) as i64 - 1)),
            };
            let poison = random.below(12) == 0;
            self.set(unknown, bits, poison);
        }
        self.choose(random.next());
    }
}

/// `bits` as a value of `lane`. An `f80` stores its leading one, which must agree with its exponent.
fn canonical(lane: Lane, bits: Bits) -> Bits {
    if lane != Lane::Float(FloatKind::F80) {
        return bits;
    }
    let leading = Bits::one(80).shl(63);
    if bits.shl(1).lshr(65).is_zero() { bits.and(&leading.not()) } else { bits.or(&leading) }
}

/// Floats on which a few operations neither overflow nor lose much.
const TAME: [f64; 9] = [1.0, 2.0, 3.0, 0.5, 0.25, 1.75, -1.0, -2.5, -0.75];

/// The values at which operators change their behaviour, and those next to `constants`.
pub fn edge_values(lane: Lane, constants: &[Bits]) -> Vec<Bits> {
    let Some(width) = lane.width() else { return Vec::new() };
    let one = Bits::one(width);
    let mut values = vec![Bits::zero(width), one.clone()];
    if let Some(format) = Format::of_lane(lane) {
        let numbers = [0.1, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 256.0, 2_147_483_648.0, 1e19];
        values.extend(numbers.map(|number| float_from_f64(format, number)));
        let least_normal = one.shl(width - 1 - format.exponent_width());
        values.extend([
            least_normal,
            format.infinity().sub(&one),
            format.infinity(),
            format.quiet_nan(),
        ]);
        let negated: Vec<_> =
            values.iter().map(|value| value.xor(&Bits::min_signed(width))).collect();
        values.extend(negated);
    } else {
        let bits = i64::from(width);
        values.extend(
            [2, 3, 4, 7, -1, -2, -3, bits / 2, bits - 1, bits]
                .map(|value| Bits::from_i64(width, value)),
        );
        let (least, half) = (Bits::min_signed(width), one.shl(width / 2));
        values.extend([
            least.add(&one),
            least.sub(&one),
            least.lshr(1),
            least,
            half.sub(&one),
            half,
        ]);
    }
    for constant in constants.iter().filter(|constant| constant.width() == width) {
        values.extend([constant.clone(), constant.add(&one), constant.sub(&one)]);
    }
    values.into_iter().map(|bits| canonical(lane, bits)).collect()
}

/// SplitMix64. Whether a user's rule is one-way depends on its numbers, so they must never change.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u64) as usize
    }
}
