//! What each operator means: its value, and when it is poison or undefined behaviour.
//!
//! This is the only definition. It is written on an [`Algebra`], and without flags no word in it is
//! wider than an operand or the result, so machine words can run it.

use super::Operator::{self, *};
use super::{Algebra, Counting, Family, Flags, FloatPrimitive, Format, Lane};
use super::{Primitive as P, Relation, Rounding};

/// An operator as one op uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    pub operator: Operator,
    pub flags: Flags,
    /// The lane of the first operand. `index` must have been given a width.
    pub from: Lane,
    /// The lane of the result. `index` must have been given a width.
    pub to: Lane,
}

/// One lane of an SSA value.
pub struct Datum<A: Algebra> {
    /// Means nothing where `poison` holds.
    pub bits: A::Word,
    pub poison: A::Truth,
}

impl<A: Algebra> Clone for Datum<A> {
    fn clone(&self) -> Self {
        Datum { bits: self.bits.clone(), poison: self.poison }
    }
}

/// What running an operation gives.
pub struct Outcome<A: Algebra> {
    pub result: Datum<A>,
    /// Other bits that an implementation may give instead.
    pub alternative: Option<A::Word>,
    /// Whether running it is undefined behaviour.
    pub undefined: A::Truth,
}

/// Runs a well-typed operation, unless the algebra cannot compute it.
///
/// Fast-math flags that permit other results, such as `nsz` and `reassoc`, have no effect here.
pub fn apply<A: Algebra>(alg: &A, op: Operation, operands: &[Datum<A>]) -> Option<Outcome<A>> {
    if operands.len() != op.operator.arity() {
        return None;
    }
    let words = [0, 1, 2].map(|at| operands[at.min(operands.len() - 1)].bits.clone());
    let (bits, alternative, mut poison) = if op.operator.is_float() {
        float_value(alg, op, &words)?
    } else {
        let width = op.to.width().unwrap_or_else(|| alg.width(&words[2]));
        let bits = integer_value(alg, op.operator, width, &words)?;
        (bits, None, shifts_too_far(alg, op.operator, &words[1]))
    };
    if !op.flags.is_empty() {
        poison = alg.or(poison, breaks_promise(alg, op, &words, &bits));
    }
    let inherited = if op.operator.is_select() {
        let chosen =
            alg.choose_truth(is_true(alg, &words[0]), operands[1].poison, operands[2].poison);
        alg.or(operands[0].poison, chosen)
    } else {
        operands.iter().fold(alg.truth(false), |any, operand| alg.or(any, operand.poison))
    };
    let undefined = match operands {
        [a, b] => traps(alg, op.operator, a, b),
        _ => alg.truth(false),
    };
    Some(Outcome {
        result: Datum { bits, poison: alg.or(poison, inherited) },
        alternative,
        undefined,
    })
}

/// When the op that `family` has for an operator may give poison although [`apply`] does not.
///
/// Vulkan leaves the remainder of negative operands open, so satura never adds such an op.
pub fn dialect_poison<A: Algebra>(
    alg: &A,
    family: Family,
    operator: Operator,
    operands: &[Datum<A>],
) -> A::Truth {
    match (family, operator, operands) {
        (Family::Spirv, RemS | ModS, [a, b]) => {
            is_negative(alg, &alg.binary(P::Or, &a.bits, &b.bits))
        }
        _ => alg.truth(false),
    }
}

/// Whether a word is not zero.
#[inline(always)]
pub fn is_true<A: Algebra>(alg: &A, word: &A::Word) -> A::Truth {
    alg.not(is(alg, word, 0))
}

/// A truth value as an `i1`.
#[inline(always)]
pub fn to_bit<A: Algebra>(alg: &A, truth: A::Truth) -> A::Word {
    alg.choose(truth, &alg.number(1, 1), &alg.number(1, 0))
}

#[inline(always)]
fn is<A: Algebra>(alg: &A, word: &A::Word, value: i64) -> A::Truth {
    alg.compare(Relation::Eq, word, &alg.number(alg.width(word), value))
}

#[inline(always)]
fn is_negative<A: Algebra>(alg: &A, word: &A::Word) -> A::Truth {
    alg.compare(Relation::LtS, word, &alg.number(alg.width(word), 0))
}

#[inline(always)]
fn sign_bit<A: Algebra>(alg: &A, width: u32) -> A::Word {
    alg.binary(P::Shl, &alg.number(width, 1), &alg.number(width, i64::from(width) - 1))
}

/// A word with every bit flipped.
#[inline(always)]
pub fn complement<A: Algebra>(alg: &A, word: &A::Word) -> A::Word {
    alg.binary(P::Xor, word, &alg.number(alg.width(word), -1))
}

/// Whether dividing `a` by `b` is undefined behaviour. Poison stands for the worst value.
#[inline(always)]
pub(super) fn traps<A: Algebra>(
    alg: &A,
    operator: Operator,
    a: &Datum<A>,
    b: &Datum<A>,
) -> A::Truth {
    if !operator.may_trap() {
        return alg.truth(false);
    }
    let by_zero = alg.or(b.poison, is(alg, &b.bits, 0));
    if matches!(operator, DivU | RemU | CeilDivU) {
        return by_zero;
    }
    let least = alg.compare(Relation::Eq, &a.bits, &sign_bit(alg, alg.width(&a.bits)));
    alg.or(by_zero, alg.and(alg.or(a.poison, least), is(alg, &b.bits, -1)))
}

/// Whether the operator is a shift that `amount` makes poison.
#[inline(always)]
pub(super) fn shifts_too_far<A: Algebra>(
    alg: &A,
    operator: Operator,
    amount: &A::Word,
) -> A::Truth {
    if !matches!(operator, Shl | ShrS | ShrU) {
        return alg.truth(false);
    }
    let width = alg.width(amount);
    alg.not(alg.compare(Relation::LtU, amount, &alg.number(width, width.into())))
}

/// The `width` bits that an operator which is not a float one gives, where it is defined.
#[inline(always)]
pub(super) fn integer_value<A: Algebra>(
    alg: &A,
    operator: Operator,
    width: u32,
    [a, b, c]: &[A::Word; 3],
) -> Option<A::Word> {
    let both = |primitive| alg.binary(primitive, a, b);
    let number = |value| alg.number(width, value);
    Some(match operator {
        Add => both(P::Add),
        Sub => both(P::Sub),
        Mul => both(P::Mul),
        DivS => both(P::DivS),
        DivU => both(P::DivU),
        RemS => both(P::RemS),
        RemU => both(P::RemU),
        ModS | CeilDivS | CeilDivU | FloorDivS => rounded_division(alg, operator, a, b),
        And => both(P::And),
        Or => both(P::Or),
        Xor => both(P::Xor),
        Shl => both(P::Shl),
        ShrS => both(P::ShrS),
        ShrU => both(P::ShrU),
        FunnelShl | FunnelShr => {
            let amount = alg.binary(P::RemU, c, &number(width.into()));
            let rest = alg.binary(P::Sub, &number(width.into()), &amount);
            let (left, right) = if operator == FunnelShl { (amount, rest) } else { (rest, amount) };
            alg.binary(P::Or, &alg.binary(P::Shl, a, &left), &alg.binary(P::ShrU, b, &right))
        }
        MinS => alg.choose(alg.compare(Relation::LtS, a, b), a, b),
        MaxS => alg.choose(alg.compare(Relation::LtS, a, b), b, a),
        MinU => alg.choose(alg.compare(Relation::LtU, a, b), a, b),
        MaxU => alg.choose(alg.compare(Relation::LtU, a, b), b, a),
        AddSatU => alg.choose(wraps(alg, Add, false, a, b), &number(-1), &both(P::Add)),
        SubSatU => alg.choose(wraps(alg, Sub, false, a, b), &number(0), &both(P::Sub)),
        AddSatS | SubSatS => {
            let (wrapping, primitive) =
                if operator == AddSatS { (Add, P::Add) } else { (Sub, P::Sub) };
            let least = sign_bit(alg, width);
            let limit = alg.choose(is_negative(alg, a), &least, &complement(alg, &least));
            alg.choose(wraps(alg, wrapping, true, a, b), &limit, &both(primitive))
        }
        Abs => alg.choose(is_negative(alg, a), &alg.binary(P::Sub, &number(0), a), a),
        Ctlz => alg.count(Counting::LeadingZeros, a),
        Cttz => alg.count(Counting::TrailingZeros, a),
        Ctpop => alg.count(Counting::Ones, a),
        ByteSwap if width.is_multiple_of(8) => alg.reverse(a, 8),
        BitReverse => alg.reverse(a, 1),
        Eq => to_bit(alg, alg.compare(Relation::Eq, a, b)),
        Ne => to_bit(alg, alg.not(alg.compare(Relation::Eq, a, b))),
        LtS => to_bit(alg, alg.compare(Relation::LtS, a, b)),
        LeS => to_bit(alg, alg.not(alg.compare(Relation::LtS, b, a))),
        LtU => to_bit(alg, alg.compare(Relation::LtU, a, b)),
        LeU => to_bit(alg, alg.not(alg.compare(Relation::LtU, b, a))),
        Select | SelectAll => alg.choose(is_true(alg, a), b, c),
        ExtS | IndexCastS => alg.resize(a, width, true),
        ExtU | IndexCastU | Trunc => alg.resize(a, width, false),
        Bitcast => a.clone(),
        _ => return None,
    })
}

/// The divisions that round up or down, as corrections of the one that rounds toward zero.
fn rounded_division<A: Algebra>(alg: &A, operator: Operator, a: &A::Word, b: &A::Word) -> A::Word {
    let (div, rem) = if operator == CeilDivU { (P::DivU, P::RemU) } else { (P::DivS, P::RemS) };
    let remainder = alg.binary(rem, a, b);
    let signs_differ = is_negative(alg, &alg.binary(P::Xor, a, b));
    let number = |value| alg.number(alg.width(a), value);
    let (applies, step) = match operator {
        CeilDivU => (alg.truth(true), number(1)),
        CeilDivS => (alg.not(signs_differ), number(1)),
        FloorDivS => (signs_differ, number(-1)),
        _ => (signs_differ, b.clone()),
    };
    let base = if operator == ModS { remainder.clone() } else { alg.binary(div, a, b) };
    let corrected = alg.binary(P::Add, &base, &step);
    alg.choose(alg.and(applies, is_true(alg, &remainder)), &corrected, &base)
}

/// Whether `Add`, `Sub`, `Mul` or `Shl` loses part of the exact result.
fn wraps<A: Algebra>(
    alg: &A,
    operator: Operator,
    signed: bool,
    a: &A::Word,
    b: &A::Word,
) -> A::Truth {
    let both = |primitive| alg.binary(primitive, a, b);
    let xor = |x: &A::Word, y: &A::Word| alg.binary(P::Xor, x, y);
    match (operator, signed) {
        (Add, false) => alg.compare(Relation::LtU, &both(P::Add), a),
        (Sub, false) => alg.compare(Relation::LtU, a, b),
        (Add, true) => {
            let sum = both(P::Add);
            is_negative(alg, &alg.binary(P::And, &xor(&sum, a), &xor(&sum, b)))
        }
        (Sub, true) => is_negative(alg, &alg.binary(P::And, &xor(&both(P::Sub), a), &xor(a, b))),
        (Shl, _) => {
            let back = alg.binary(if signed { P::ShrS } else { P::ShrU }, &both(P::Shl), b);
            alg.not(alg.compare(Relation::Eq, &back, a))
        }
        _ => {
            let widen = |word: &A::Word| alg.resize(word, 2 * alg.width(a), signed);
            let exact = alg.binary(P::Mul, &widen(a), &widen(b));
            alg.not(alg.compare(Relation::Eq, &exact, &widen(&both(P::Mul))))
        }
    }
}

/// Whether a flag of the operation makes `result` poison.
fn breaks_promise<A: Algebra>(
    alg: &A,
    op: Operation,
    operands: &[A::Word; 3],
    result: &A::Word,
) -> A::Truth {
    let [a, b, _] = operands;
    let changed = |back: A::Word| alg.not(alg.compare(Relation::Eq, &back, a));
    let flags = op.flags & op.operator.possible_flags();
    let single_flags = (0..u16::BITS).map(|bit| Flags::from_bits_retain(1 << bit));
    single_flags.filter(|&flag| flags.contains(flag)).fold(alg.truth(false), |any, flag| {
        let broken = match (flag, op.operator) {
            (Flags::NSW, Abs) => is_negative(alg, result),
            (Flags::NSW | Flags::NUW, Trunc) => {
                changed(alg.resize(result, alg.width(a), flag == Flags::NSW))
            }
            (Flags::NSW | Flags::NUW, _) => wraps(alg, op.operator, flag == Flags::NSW, a, b),
            (Flags::EXACT, DivS) => is_true(alg, &alg.binary(P::RemS, a, b)),
            (Flags::EXACT, DivU) => is_true(alg, &alg.binary(P::RemU, a, b)),
            (Flags::EXACT, _) => changed(alg.binary(P::Shl, result, b)),
            (Flags::DISJOINT, _) => is_true(alg, &alg.binary(P::And, a, b)),
            (Flags::NNEG, _) => is_negative(alg, a),
            (Flags::NONZERO, _) => is(alg, a, 0),
            (Flags::NNAN | Flags::NINF, _) => {
                let test = if flag == Flags::NNAN { is_nan } else { is_infinite };
                let words = operands.iter().map(|word| (op.from, word)).chain([(op.to, result)]);
                let floats = words.filter_map(|(lane, word)| Some((Format::of_lane(lane)?, word)));
                floats.fold(alg.truth(false), |any, (format, word)| {
                    alg.or(any, test(alg, format, word))
                })
            }
            _ => alg.truth(false),
        };
        alg.or(any, broken)
    })
}

/// A float without its sign.
pub fn magnitude<A: Algebra>(alg: &A, float: &A::Word) -> A::Word {
    alg.binary(P::And, float, &complement(alg, &sign_bit(alg, alg.width(float))))
}

/// Whether a float is a NaN.
pub fn is_nan<A: Algebra>(alg: &A, format: Format, float: &A::Word) -> A::Truth {
    alg.compare(Relation::LtU, &alg.constant(&format.infinity()), &magnitude(alg, float))
}

/// Whether a float is an infinity.
pub fn is_infinite<A: Algebra>(alg: &A, format: Format, float: &A::Word) -> A::Truth {
    alg.compare(Relation::Eq, &alg.constant(&format.infinity()), &magnitude(alg, float))
}

/// Whether `a` comes before `b`, neither being a NaN, where -0 comes before +0.
fn precedes<A: Algebra>(alg: &A, a: &A::Word, b: &A::Word) -> A::Truth {
    let key = |float: &A::Word| {
        alg.choose(is_negative(alg, float), &complement(alg, &magnitude(alg, float)), float)
    };
    alg.compare(Relation::LtS, &key(a), &key(b))
}

/// Whether two floats are zeros, of either sign.
pub fn both_zero<A: Algebra>(alg: &A, a: &A::Word, b: &A::Word) -> A::Truth {
    is(alg, &magnitude(alg, &alg.binary(P::Or, a, b)), 0)
}

/// The bits of a float operator, the other bits that it may give, and whether it is poison.
type FloatValue<A> = (<A as Algebra>::Word, Option<<A as Algebra>::Word>, <A as Algebra>::Truth);

fn float_value<A: Algebra>(alg: &A, op: Operation, words: &[A::Word; 3]) -> Option<FloatValue<A>> {
    use FloatPrimitive as F;
    let [a, b, c] = words;
    let format = Format::of_lane(op.to).or(Format::of_lane(op.from))?;
    let round = |primitive| alg.float(primitive, format, &words[..op.operator.arity()]);
    let sign = || sign_bit(alg, format.width());
    let mut alternative = None;
    let bits = match op.operator {
        FAdd => round(F::Add)?,
        FSub => round(F::Sub)?,
        FMul => round(F::Mul)?,
        FDiv => round(F::Div)?,
        FRem => round(F::Rem)?,
        Sqrt => round(F::Sqrt)?,
        Fma => round(F::Fma)?,
        FMulAdd => {
            let product = alg.float(F::Mul, format, &words[..2])?;
            alternative = Some(round(F::Fma)?);
            alg.float(F::Add, format, &[product, c.clone()])?
        }
        FNeg => alg.binary(P::Xor, a, &sign()),
        FAbs => magnitude(alg, a),
        CopySign => alg.binary(P::Or, &magnitude(alg, a), &alg.binary(P::And, b, &sign())),
        FMinimum | FMaximum | FMinNum | FMaxNum | FMinAny | FMaxAny => {
            let (bits, other) = extremum(alg, op.operator, format, a, b);
            alternative = other;
            bits
        }
        Floor => round(F::ToIntegral(Rounding::Down))?,
        Ceil => round(F::ToIntegral(Rounding::Up))?,
        RoundToZero => round(F::ToIntegral(Rounding::TowardZero))?,
        Round => round(F::ToIntegral(Rounding::TiesAway))?,
        RoundEven => round(F::ToIntegral(Rounding::TiesEven))?,
        FExt | FTrunc => round(F::FromFloat(Format::of_lane(op.from)?))?,
        SToF | UToF => round(F::FromInt { signed: op.operator == SToF })?,
        FToS | FToU => {
            let (bits, fits) = alg.float_to_int(format, a, op.to.width()?, op.operator == FToS)?;
            return Some((bits, None, alg.not(fits)));
        }
        operator if operator.is_approximate() => round(F::Approximate(operator))?,
        operator => to_bit(alg, float_comparison(alg, operator, format, a, b)),
    };
    Some((bits, alternative, alg.truth(false)))
}

fn extremum<A: Algebra>(
    alg: &A,
    operator: Operator,
    format: Format,
    a: &A::Word,
    b: &A::Word,
) -> (A::Word, Option<A::Word>) {
    let a_wins = match operator {
        FMinimum | FMinNum | FMinAny => precedes(alg, a, b),
        _ => precedes(alg, b, a),
    };
    let (winner, loser) = (alg.choose(a_wins, a, b), alg.choose(a_wins, b, a));
    let (a_nan, b_nan) = (is_nan(alg, format, a), is_nan(alg, format, b));
    let keeping_nan = alg.choose(a_nan, a, &alg.choose(b_nan, b, &winner));
    if matches!(operator, FMinimum | FMaximum) {
        return (keeping_nan, None);
    }
    let dropping_nan = alg.choose(a_nan, b, &alg.choose(b_nan, a, &winner));
    let otherwise =
        if matches!(operator, FMinAny | FMaxAny) { &keeping_nan } else { &dropping_nan };
    let alternative = alg.choose(both_zero(alg, a, b), &loser, otherwise);
    (dropping_nan, Some(alternative))
}

fn float_comparison<A: Algebra>(
    alg: &A,
    operator: Operator,
    format: Format,
    a: &A::Word,
    b: &A::Word,
) -> A::Truth {
    let equal = alg.or(alg.compare(Relation::Eq, a, b), both_zero(alg, a, b));
    let holds = match operator {
        FOEq | FUEq => equal,
        FONe | FUNe => alg.not(equal),
        FOLt | FULt => alg.and(precedes(alg, a, b), alg.not(equal)),
        FOLe | FULe => alg.or(precedes(alg, a, b), equal),
        _ => alg.truth(operator == FOrd),
    };
    let unordered = alg.or(is_nan(alg, format, a), is_nan(alg, format, b));
    alg.choose_truth(unordered, alg.truth(operator >= FUEq), holds)
}
