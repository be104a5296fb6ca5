//! The facts of an operator's result, from the facts of its operands.

use super::compare::decide;
use super::facts::{Facts, low_bits, signed, width_of};
use crate::dialect::scalar::Operator::{self, *};
use crate::dialect::scalar::{Lane, eval_word};

/// What holds of the result of `operator`, whose first operand is in `from` and result in `to`.
#[inline]
pub fn transfer(
    operator: Operator,
    from: Lane,
    to: Lane,
    operands: &[Facts],
    index_bits: Option<u32>,
) -> Facts {
    let width = width_of(to);
    let operand_width = if operator.is_select() { width } else { width_of(from) };
    if width == 0 || operand_width == 0 || operator.is_float() {
        return Facts::any(width);
    }
    let operand = |at: usize| match operands.get(at) {
        Some(facts) if facts.width == operand_width => *facts,
        _ => Facts::any(operand_width),
    };
    if operator.is_select() {
        return match operands.first().and_then(Facts::single) {
            Some(0) => operand(2),
            Some(_) => operand(1),
            None => operand(1).either(&operand(2)),
        };
    }
    let (a, b) = (operand(0), operand(1));
    // Sign extension commutes with these, so one evaluation serves every width of `index`.
    let is_uniform =
        operator.is_comparison() || matches!(operator, And | Or | Xor | MinS | MaxS | MinU | MaxU);
    let funnel = || if operator.arity() == 3 { operand(2).single() } else { None };
    if is_uniform || from != Lane::Index && to != Lane::Index {
        return at_width(operator, width, &a, &b, funnel());
    }
    at_index_widths(index_bits, |bits| {
        let [a, b] = [a, b].map(|f| if from == Lane::Index { f.resized(bits, true) } else { f });
        let own_width = if to == Lane::Index { bits } else { width };
        at_width(operator, own_width, &a, &b, None).resized(width, true)
    })
}

/// What `facts_at` finds at every width that `index` may have.
#[inline]
pub(super) fn at_index_widths(index_bits: Option<u32>, facts_at: impl Fn(u32) -> Facts) -> Facts {
    match index_bits {
        Some(bits) => facts_at(bits.clamp(1, 64)),
        None => facts_at(64).either(&facts_at(32)),
    }
}

fn at_width(operator: Operator, width: u32, a: &Facts, b: &Facts, third: Option<u64>) -> Facts {
    let any = Facts::any(width);
    let facts = match operator {
        Add => add(a, b),
        Sub => subtract(a, b),
        Mul => multiply(a, b),
        DivU | CeilDivU | RemU => divide_unsigned(operator, a, b),
        DivS | RemS if a.low_s >= 0 && b.low_s >= 0 => {
            divide_unsigned(if operator == DivS { DivU } else { RemU }, a, b)
        }
        DivS => divide_signed(a, b),
        RemS => remainder_signed(a, b),
        ModS if b.low_s > 0 => any.with_signed(0, i128::from(b.high_s) - 1),
        FloorDivS | CeilDivS if b.low_s > 0 => {
            any.with_signed(a.low_s.min(0).into(), a.high_s.max(0).into())
        }
        And => Facts { high_u: a.high_u.min(b.high_u), ..bitwise(And, a, b) },
        Or => Facts { low_u: a.low_u.max(b.low_u), ..bitwise(Or, a, b) },
        Xor if b.ones == b.mask() => subtract(b, a),
        Xor if a.ones == a.mask() => subtract(a, b),
        Xor => bitwise(Xor, a, b),
        Shl | ShrU | ShrS if b.low_u >= width.into() => any,
        Shl | ShrU | ShrS => {
            shift(operator, a, b.low_u as u32, b.high_u.min(u64::from(width) - 1) as u32)
        }
        MinS => Facts { high_s: a.high_s.min(b.high_s), ..a.either(b) },
        MaxS => Facts { low_s: a.low_s.max(b.low_s), ..a.either(b) },
        MinU => Facts { high_u: a.high_u.min(b.high_u), ..a.either(b) },
        MaxU => Facts { low_u: a.low_u.max(b.low_u), ..a.either(b) },
        AddSatU => Facts { low_u: a.low_u.max(b.low_u), ..any },
        SubSatU => Facts { high_u: a.high_u.saturating_sub(b.low_u), ..any },
        Abs => magnitude(a),
        Ctlz | Cttz | Ctpop => count(operator, a),
        ByteSwap | BitReverse | FunnelShl | FunnelShr => permute(operator, a, b, third),
        Eq | Ne | LtS | LeS | LtU | LeU => {
            return decide(operator, a, b).map_or(any, |holds| Facts::exactly(1, holds.into()));
        }
        ExtS | IndexCastS => return a.resized(width, true),
        ExtU | IndexCastU | Trunc | Bitcast => return a.resized(width, false),
        _ => return any,
    };
    facts.tight()
}

/// The unsigned range and the signed one, in numbers that do not wrap.
#[inline]
fn ranges(facts: &Facts) -> [i128; 4] {
    [facts.low_u.into(), facts.high_u.into(), facts.low_s.into(), facts.high_s.into()]
}

/// The known bits of `a + b + carry`, where `b` is given by its clear and its set bits.
#[inline]
fn sum_bits(a: &Facts, zeros: u64, ones: u64, carry: u64) -> Facts {
    let most = (!a.zeros).wrapping_add(!zeros).wrapping_add(carry);
    let least = a.ones.wrapping_add(ones).wrapping_add(carry);
    // A carry is known where the least and the greatest operands agree on it.
    let carries = !(most ^ a.zeros ^ zeros) | (least ^ a.ones ^ ones);
    let known = (a.zeros | a.ones) & (zeros | ones) & carries;
    Facts::any(a.width).with_bits(!most & known, least & known)
}

#[inline]
fn add(a: &Facts, b: &Facts) -> Facts {
    let (x, y) = (ranges(a), ranges(b));
    sum_bits(a, b.zeros, b.ones, 0)
        .with_unsigned(x[0] + y[0], x[1] + y[1])
        .with_signed(x[2] + y[2], x[3] + y[3])
}

#[inline]
fn subtract(a: &Facts, b: &Facts) -> Facts {
    let (x, y) = (ranges(a), ranges(b));
    sum_bits(a, b.ones, b.zeros, 1)
        .with_unsigned(x[0] - y[1], x[1] - y[0])
        .with_signed(x[2] - y[3], x[3] - y[2])
}

/// The signed range of a function that has its extremes at the corners of its operands' ranges.
#[inline]
fn with_corners(facts: Facts, [p, q, r, s]: [i128; 4]) -> Facts {
    facts.with_signed(p.min(q).min(r).min(s), p.max(q).max(r).max(s))
}

fn multiply(a: &Facts, b: &Facts) -> Facts {
    let odd_bits = |f: &Facts| f.trailing_known() - f.trailing_zeros();
    let known = low_bits(a.trailing_zeros() + b.trailing_zeros() + odd_bits(a).min(odd_bits(b)));
    let low = a.ones.wrapping_mul(b.ones);
    let mut facts = Facts::any(a.width).with_bits(!low & known, low & known);
    if let Some(high) = a.high_u.checked_mul(b.high_u) {
        facts = facts.with_unsigned((a.low_u * b.low_u).into(), high.into());
    }
    let (x, y) = (ranges(a), ranges(b));
    with_corners(facts, [x[2] * y[2], x[2] * y[3], x[3] * y[2], x[3] * y[3]])
}

fn divide_unsigned(operator: Operator, a: &Facts, b: &Facts) -> Facts {
    let (any, least, most) = (Facts::any(a.width), b.low_u.max(1), b.high_u.max(1));
    match operator {
        DivU => Facts { low_u: a.low_u / most, high_u: a.high_u / least, ..any },
        CeilDivU => {
            Facts { low_u: a.low_u.div_ceil(most), high_u: a.high_u.div_ceil(least), ..any }
        }
        _ if a.high_u < least => *a,
        _ => Facts { high_u: a.high_u.min(most - 1), ..remainder_bits(a, b) },
    }
}

/// A remainder has the dividend's bits below the divisor's lowest set one.
fn remainder_bits(a: &Facts, b: &Facts) -> Facts {
    let kept = low_bits(b.trailing_zeros());
    Facts::any(a.width).with_bits(a.zeros & kept, a.ones & kept)
}

fn divide_signed(a: &Facts, b: &Facts) -> Facts {
    let (any, x, y) = (Facts::any(a.width), ranges(a), ranges(b));
    if b.low_s > 0 || b.high_s < 0 {
        return with_corners(any, [x[2] / y[2], x[2] / y[3], x[3] / y[2], x[3] / y[3]]);
    }
    let most = x[2].abs().max(x[3].abs());
    any.with_signed(-most, most)
}

fn remainder_signed(a: &Facts, b: &Facts) -> Facts {
    let (x, y) = (ranges(a), ranges(b));
    let most = y[2].abs().max(y[3].abs()).max(1) - 1;
    remainder_bits(a, b).with_signed(x[2].clamp(-most, 0), x[3].clamp(0, most))
}

#[inline]
fn bitwise(operator: Operator, a: &Facts, b: &Facts) -> Facts {
    let (zeros, ones) = match operator {
        And => (a.zeros | b.zeros, a.ones & b.ones),
        Or => (a.zeros & b.zeros, a.ones | b.ones),
        _ => (a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros),
    };
    // The result repeats its sign in as many bits as both operands do.
    let spread = |number: i64| (number ^ number >> 63) as u64;
    let used = spread(a.low_s) | spread(a.high_s) | spread(b.low_s) | spread(b.high_s);
    let high_s = low_bits(64 - used.leading_zeros()) as i64;
    Facts { low_s: !high_s, high_s, ..Facts::any(a.width).with_bits(zeros, ones) }
}

/// A shift by an amount from `least` to `most`, both below the width.
fn shift(operator: Operator, a: &Facts, least: u32, most: u32) -> Facts {
    let (any, x) = (Facts::any(a.width), ranges(a));
    let bits = |shifted: &dyn Fn(u64) -> u64, cleared: u64| match least == most {
        true => any.with_bits(shifted(a.zeros) | cleared, shifted(a.ones)),
        false => any.with_bits(cleared, 0),
    };
    match operator {
        Shl => {
            let facts = bits(&|word| word << least, low_bits(a.trailing_zeros() + least));
            let corners = [x[2] << least, x[2] << most, x[3] << least, x[3] << most];
            with_corners(facts.with_unsigned(x[0] << least, x[1] << most), corners)
        }
        ShrU => bits(&|word| word >> least, !(a.mask() >> least))
            .with_unsigned(x[0] >> most, x[1] >> least),
        _ => {
            let facts = bits(&|word| (signed(word, a.width) >> least) as u64, 0);
            with_corners(facts, [x[2] >> least, x[2] >> most, x[3] >> least, x[3] >> most])
        }
    }
}

fn magnitude(a: &Facts) -> Facts {
    if a.low_s >= 0 {
        return *a;
    }
    let x = ranges(a);
    let bits = Facts::any(a.width).with_bits(low_bits(a.trailing_zeros()), a.ones & 1);
    bits.with_unsigned((-x[3]).max(0), x[3].max(-x[2]))
}

fn count(operator: Operator, a: &Facts) -> Facts {
    let leading = |word: u64| word.leading_zeros() - (64 - a.width);
    let (low, high) = match operator {
        Ctlz => (leading(a.high_u), leading(a.low_u)),
        Cttz => (a.trailing_zeros(), a.ones.trailing_zeros().min(a.width - u32::from(a.low_u > 0))),
        _ => (a.ones.count_ones().max((a.low_u > 0).into()), a.width - a.zeros.count_ones()),
    };
    Facts::any(a.width).with_unsigned(low.into(), high.into())
}

/// An operator that only moves bits moves what is known of them.
fn permute(operator: Operator, a: &Facts, b: &Facts, amount: Option<u64>) -> Facts {
    let any = Facts::any(a.width);
    let Some(amount) = amount.or((operator.arity() == 1).then_some(0)) else { return any };
    if operator == ByteSwap && !a.width.is_multiple_of(16) {
        return any;
    }
    let moved = |x, y| eval_word(operator, a.width, a.width, [x, y, amount]).unwrap_or(0);
    any.with_bits(moved(a.zeros, b.zeros), moved(a.ones, b.ones))
}
