//! Solves for the constants that turn a given expression into the goal.
//!
//! Each operator has its own way to read a constant off a few lanes. The guess is then checked on
//! all of them.

use num_integer::gcd;

use super::{Bank, Expression, Goal, Lanes};
use crate::dialect::scalar::Operator::{self, *};
use crate::pipeline::superopt::terms::{Op, mask, signed};

/// A goal, with what every attempt to fit it needs.
pub(super) struct Fitter<'a> {
    goal: &'a Goal,
    /// The operators on offer for each operand width, with the constants that the goal alone fixes.
    operators: Vec<(Operator, u32, Option<u64>)>,
    /// The lane with the greatest value.
    peak: usize,
    /// The bits that are not the same on all lanes.
    varying: u64,
    has_ring: bool,
    has_logic: bool,
    /// The bank's constants, likeliest first, with their widths.
    known: Vec<(u32, u64)>,
}

impl<'a> Fitter<'a> {
    /// None if the goal matters on too few lanes to fix a constant.
    pub fn new(goal: &'a Goal, bank: &Bank) -> Option<Self> {
        let width = goal.width;
        let peak = goal.care.iter().copied().max_by_key(|&lane| goal.values[lane])?;
        let any = goal.cared().fold(0, |all, value| all | value);
        let all = goal.cared().fold(u64::MAX, |all, value| all & value);
        let fixed = |operator| match operator {
            And => Some(any),
            Or => Some(all),
            MinU => goal.cared().max(),
            MaxU => goal.cared().min(),
            MinS => goal.cared().max_by_key(|&value| signed(value, width)),
            MaxS => goal.cared().min_by_key(|&value| signed(value, width)),
            _ => None,
        };
        let operators = bank.ops.iter().filter_map(|&(op, from, to)| match op {
            Op::Scalar(it) if to == width && it.arity() == 2 => Some((it, from, fixed(it))),
            _ => None,
        });
        let offers = |pair: [Operator; 2]| pair.iter().all(|&it| bank.offers(it, width, width));
        (goal.care.len() >= 3 && any != all).then(|| Self {
            goal,
            operators: operators.collect(),
            peak,
            varying: any ^ all,
            has_ring: offers([Mul, Add]),
            has_logic: offers([And, Xor]),
            known: bank.constants().collect(),
        })
    }

    /// Reports each way to get the goal from `entry` with at most `most` ops, and how many it takes.
    pub fn fit(
        &self,
        bank: &Bank,
        entry: usize,
        most: usize,
        found: &mut dyn FnMut(usize, Expression),
    ) {
        let (goal, e, from) = (self.goal, &bank.values[entry], bank.entries[entry].width);
        let (it, width) = (Expression::Entry(entry), goal.width);
        let constant = |bits| Expression::Constant { width: from, bits };
        for &(operator, _, fixed) in self.operators.iter().filter(|offer| offer.1 == from) {
            let eval = |a, b| Op::Scalar(operator).eval(from, width, [a, b, 0]);
            if let Some(c) = fixed.or_else(|| self.right_constant(operator, e, from))
                && goal.holds(|lane| eval(e[lane], c & mask(from)))
            {
                found(1, Expression::apply(operator, width, [it.clone(), constant(c)]));
            }
            if let Some(c) = self.left_constant(operator, e, from)
                && goal.holds(|lane| eval(c & mask(from), e[lane]))
            {
                found(1, Expression::apply(operator, width, [constant(c), it.clone()]));
            }
        }
        if most < 2 {
            return;
        }
        let twice = |(inner, a), (outer, b), to| {
            let inner = Expression::apply(inner, from, [it.clone(), constant(a)]);
            Expression::apply(outer, to, [inner, constant(b)])
        };
        let first = goal.care[0];
        if width == 1 && from > 1 {
            for (inner, outer) in self.tests(e, from) {
                let step = |(operator, c): (Operator, u64), to, x| {
                    Op::Scalar(operator).eval(from, to, [x, c, 0])
                };
                if goal.holds(|lane| step(outer, 1, step(inner, from, e[lane])?)) {
                    found(2, twice(inner, outer, 1));
                }
            }
        } else if from == width {
            if let Some(a) = self.slope(e, first).filter(|_| self.has_ring) {
                let b = goal.values[first].wrapping_sub(a.wrapping_mul(e[first]));
                if goal.holds(|lane| Some(a.wrapping_mul(e[lane]).wrapping_add(b) & mask(width))) {
                    found(2, twice((Mul, a), (Add, b), width));
                }
            }
            let flipped = goal.values[first] ^ e[first] & self.varying;
            if self.has_logic && goal.holds(|lane| Some(e[lane] & self.varying ^ flipped)) {
                found(2, twice((And, self.varying), (Xor, flipped), width));
            }
        }
    }

    /// The `c` for which `e operator c` might be the goal.
    fn right_constant(&self, operator: Operator, e: &Lanes, from: u32) -> Option<u64> {
        let (goal, first) = (self.goal, self.goal.care[0]);
        let (top, at_top) = (goal.values[self.peak], e[self.peak]);
        let magnitude = |value| signed(value, from).unsigned_abs();
        let sign_run = |value| (signed(value, from) ^ signed(value, from) >> 63).leading_zeros();
        let by_magnitude =
            || goal.care.iter().copied().take(8).max_by_key(|&l| magnitude(goal.values[l]));
        Some(match operator {
            Add => goal.values[first].wrapping_sub(e[first]),
            Xor => goal.values[first] ^ e[first],
            Mul => self.slope(e, first)?,
            Shl => top.trailing_zeros().checked_sub(at_top.trailing_zeros())?.into(),
            ShrU => top.leading_zeros().checked_sub(at_top.leading_zeros())?.into(),
            ShrS => {
                let shift =
                    |&lane: &usize| sign_run(goal.values[lane]).checked_sub(sign_run(e[lane]));
                goal.care.iter().try_fold(0, |most, lane| Some(shift(lane)?.max(most)))?.into()
            }
            DivU => at_top.checked_div(top)?,
            DivS | FloorDivS => {
                let lane = by_magnitude()?;
                let (x, y) = (signed(e[lane], from), signed(goal.values[lane], from));
                (x.checked_div(y)? + i64::from(operator == FloorDivS && y < 0 && x % y != 0)) as u64
            }
            RemU => self.modulus(|lane| e[lane].checked_sub(goal.values[lane]), top)?,
            RemS => self
                .modulus(|lane| magnitude(e[lane]).checked_sub(magnitude(goal.values[lane])), 1)?,
            Eq => self.where_goal_is(1, e).next()?,
            Ne => self.where_goal_is(0, e).next()?,
            LtU => self.threshold(e, from, |value| value.into())?,
            LtS => self.threshold(e, from, |value| signed(value, from).into())?,
            _ => return None,
        })
    }

    /// The `c` for which `c operator e` might be the goal.
    fn left_constant(&self, operator: Operator, e: &Lanes, from: u32) -> Option<u64> {
        let (goal, first) = (self.goal, self.goal.care[0]);
        let gather = |undo: fn(u64, u32) -> Option<u64>| {
            let bits = |&lane: &usize| undo(goal.values[lane], e[lane].try_into().ok()?);
            goal.care.iter().try_fold(0, |all, lane| Some(all | bits(lane)?))
        };
        match operator {
            Sub => Some(goal.values[first].wrapping_add(e[first])),
            Shl => gather(u64::checked_shr),
            ShrU => gather(u64::checked_shl),
            LtU => self.threshold(e, from, |value| -i128::from(value)),
            LtS => self.threshold(e, from, |value| -i128::from(signed(value, from))),
            _ => None,
        }
    }

    fn where_goal_is(&self, wanted: u64, e: &Lanes) -> impl Iterator<Item = u64> {
        let lanes = self.goal.care.iter().filter(move |&&lane| self.goal.values[lane] == wanted);
        lanes.map(|&lane| e[lane])
    }

    /// A constant such that the goal is true just where `e` has a lesser `key`. Few lanes leave a
    /// wide choice, so a constant that the bank knows is preferred.
    fn threshold(&self, e: &Lanes, from: u32, key: impl Fn(u64) -> i128) -> Option<u64> {
        let (mut highest_true, mut lowest_false) = (i128::MIN, (i128::MAX, 0));
        for &lane in &self.goal.care {
            match self.goal.values[lane] {
                0 => lowest_false = lowest_false.min((key(e[lane]), e[lane])),
                _ => highest_true = highest_true.max(key(e[lane])),
            }
            (highest_true < lowest_false.0).then_some(())?;
        }
        let known = self.known.iter().filter(|known| known.0 == from).map(|known| known.1);
        known.chain([lowest_false.1]).find(|&c| highest_true < key(c) && key(c) <= lowest_false.0)
    }

    /// The greatest common divisor of `multiple` on all lanes, if it exceeds `floor`.
    fn modulus(&self, multiple: impl Fn(usize) -> Option<u64>, floor: u64) -> Option<u64> {
        let step = |so_far, &lane: &usize| {
            Some(gcd(so_far, multiple(lane)?)).filter(|&m| m == 0 || m > floor)
        };
        self.goal.care.iter().try_fold(0, step)
    }

    /// The `a` with `goal = a * e + b`, from the lane where `e` differs from `base` in the lowest bit.
    fn slope(&self, e: &Lanes, base: usize) -> Option<u64> {
        let goal = self.goal;
        let run = |lane: usize| e[lane].wrapping_sub(e[base]) & mask(goal.width);
        let rise =
            |lane: usize| goal.values[lane].wrapping_sub(goal.values[base]) & mask(goal.width);
        let (i, j) = (goal.care[1], goal.care[2]);
        if rise(i).wrapping_mul(run(j)).wrapping_sub(rise(j).wrapping_mul(run(i)))
            & mask(goal.width)
            != 0
        {
            return None;
        }
        let lane = goal.care.iter().copied().min_by_key(|&lane| run(lane).trailing_zeros())?;
        let twos = Some(run(lane).trailing_zeros()).filter(|&twos| twos < goal.width)?;
        let slope = (rise(lane) >> twos).wrapping_mul(inverse(run(lane) >> twos));
        Some(signed(slope, goal.width - twos) as u64)
    }

    /// Tests of a mask, a residue or a range that the values on one side of the goal all pass.
    fn tests(
        &self,
        e: &Lanes,
        from: u32,
    ) -> impl Iterator<Item = ((Operator, u64), (Operator, u64))> {
        [(1, Eq), (0, Ne)]
            .into_iter()
            .flat_map(move |(side, comparison)| {
                let inside = || self.where_goal_is(side, e);
                let first = inside().next().unwrap_or(0);
                let steady = inside().fold(mask(from), |steady, value| steady & !(value ^ first));
                let divide = |so_far, value: u64| {
                    Some(gcd(so_far, value.abs_diff(first))).filter(|&m| m != 1)
                };
                let modulus = inside().try_fold(0, divide).filter(|&modulus| modulus > 2);
                let (low, high) = inside().fold((first, first), |(l, h), v| (l.min(v), h.max(v)));
                let range = (
                    (Add, low.wrapping_neg() & mask(from)),
                    (LtU, (high - low).wrapping_add(1) & mask(from)),
                );
                let residue =
                    modulus.map(|modulus| ((RemU, modulus), (comparison, first % modulus)));
                [
                    Some(((And, steady), (comparison, first & steady))),
                    residue,
                    (side == 1).then_some(range),
                ]
            })
            .flatten()
    }
}

/// The inverse of an odd number modulo 2⁶⁴, by Newton's iteration.
fn inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |x, _| x.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(x))))
}
