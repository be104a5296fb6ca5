//! Checks facts against evaluation: whatever the operands' facts allow, the result's must allow.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::dialect::scalar::eval_word;

/// A few values that lie close together, near an edge or anywhere.
fn samples() -> impl Strategy<Value = Vec<u64>> {
    let edge = (0..64u32, -2..3i64).prop_map(|(bit, by)| (1u64 << bit).wrapping_add_signed(by));
    let base = prop_oneof![(-40..70i64).prop_map(|n| n as u64), edge, any::<u64>()];
    let offsets = prop::collection::vec(any::<u64>(), 1..4);
    (base, offsets, 0..9u32, 0..4u32).prop_map(|(base, offsets, spread, stride)| {
        let near = |offset: &u64| (offset & low_bits(spread * spread)) << stride;
        offsets.iter().map(|offset| base.wrapping_add(near(offset))).collect()
    })
}

fn lanes() -> impl Strategy<Value = Lane> {
    let widths = [1, 2, 3, 7, 8, 16, 32, 33, 63, 64].map(Lane::Int);
    prop::sample::select([&widths[..], &[Lane::Index; 3]].concat())
}

fn cover(lane: Lane, words: &[u64]) -> Facts {
    let each = words.iter().map(|&word| Facts::of_word(lane, word));
    each.reduce(|all, one| all.either(&one)).unwrap()
}

fn width(lane: Lane, index_bits: u32) -> u32 {
    lane.with_index_bits(index_bits).width().unwrap()
}

fn admits(facts: &Facts, width: u32, word: u64) -> bool {
    facts.allows(signed(word, width) as u64)
}

fn pairs<'a>(xs: &'a [u64], ys: &'a [u64]) -> impl Iterator<Item = (u64, u64)> + 'a {
    xs.iter().flat_map(move |&x| ys.iter().map(move |&y| (x, y)))
}

proptest! {
    #![proptest_config(Config {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn transfer_allows_every_result(
        from in lanes(), other in lanes(), xs in samples(), ys in samples(), zs in samples(),
    ) {
        for &operator in Operator::ALL.iter().filter(|operator| !operator.is_select()) {
            let Some(to) = [from, Lane::Int(1), other].into_iter().rfind(|&to| operator.accepts(from, to))
            else { continue };
            let operands = [&xs, &ys, &zs].map(|words| cover(from, words));
            let facts = transfer(operator, from, to, &operands[..operator.arity()], None);
            for ((x, y), bits) in pairs(&xs, &ys).flat_map(|pair| [(pair, 32), (pair, 64)]) {
                let result = eval_word(operator, width(from, bits), width(to, bits), [x, y, zs[0]]);
                let is_allowed = result.is_none_or(|word| admits(&facts, width(to, bits), word));
                prop_assert!(is_allowed, "{operator:?} {x} {y} at {bits}: {facts:?}");
            }
        }
    }

    #[test]
    fn narrowing_keeps_the_operands_with_that_outcome(
        lane in lanes(), xs in samples(), ys in samples(),
    ) {
        use Operator::*;
        let (a, b) = (cover(lane, &xs), cover(lane, &ys));
        for (x, y) in pairs(&xs, &ys) {
            for (comparison, bits) in [Eq, Ne, LtS, LeS, LtU, LeU].into_iter().flat_map(|c| [(c, 32), (c, 64)]) {
                let width = width(lane, bits);
                let holds = eval_word(comparison, width, 1, [x, y, 0]) == Some(1);
                let (a, b) = narrow(comparison, lane, holds, &a, &b, None).unwrap();
                prop_assert!(admits(&a, width, x) && admits(&b, width, y), "{comparison:?}");
            }
        }
    }

    #[test]
    fn a_counter_stays_within_its_facts(
        lane in lanes(), lower in samples(), upper in samples(), step in samples(), is_signed: bool,
    ) {
        let [a, b, c] = [&lower, &upper, &step].map(|words| cover(lane, words));
        let facts = induction(lane, &a, &b, &c, is_signed, None);
        let below = if is_signed { Operator::LtS } else { Operator::LtU };
        for width in [32, 64].map(|bits| width(lane, bits)) {
            let counters = (0..20).map(|n| lower[0].wrapping_add(step[0].wrapping_mul(n)));
            for i in counters.take_while(|&i| eval_word(below, width, 1, [i, upper[0], 0]) == Some(1)) {
                prop_assert!(admits(&facts, width, i));
            }
        }
    }

    #[test]
    fn widening_covers_a_sequence_and_settles(lane in lanes(), start: u64, factor: u8, step: i8) {
        let next = |&word: &u64| Some(word.wrapping_mul(factor.into()).wrapping_add_signed(step.into()));
        let (mut facts, mut changes) = (Facts::of_word(lane, start), 0);
        for word in std::iter::successors(Some(start), next).take(100) {
            let wider = facts.widen(&Facts::of_word(lane, word));
            prop_assert!(admits(&wider, width(lane, 64), word));
            changes += usize::from(std::mem::replace(&mut facts, wider) != wider);
        }
        prop_assert!(changes <= 12);
    }
}

#[test]
fn ranges_and_bits_inform_each_other() {
    let (byte, word) = (Lane::Int(8), Lane::Int(32));
    let widened = transfer(Operator::ExtU, byte, word, &[Facts::unknown(byte)], None);
    let sum = transfer(Operator::Add, word, word, &[widened, widened], None);
    assert_eq!((sum.high_u, sum.low_s, sum.zeros), (510, 0, 0xffff_fe00));
}

#[test]
fn an_index_that_depends_on_the_target_has_no_value() {
    let big = [Facts::of_word(Lane::Index, 1 << 16); 2];
    let square = |bits| transfer(Operator::Mul, Lane::Index, Lane::Index, &big, bits).single();
    assert_eq!([square(None), square(Some(32)), square(Some(64))], [None, Some(0), Some(1 << 32)]);
}
