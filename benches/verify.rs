//! The scalar semantics, and the checks of rules that need no solver.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use satura::dialect::scalar::{Bits, Constant, Lane, Operator, eval_word, fold};
use satura::ir::FloatKind;
use satura::pdl::Rules;
use satura::verify::rules;

fn semantics(criterion: &mut Criterion) {
    use Operator::{Add, DivS, FMul, MinU, Mul, Shl, Xor};
    let mut group = criterion.benchmark_group("scalar");
    let operators = [Add, Mul, DivS, Xor, Shl, MinU];
    group.throughput(Throughput::Elements(operators.len() as u64));
    group.bench_function("word", |bencher| {
        bencher.iter(|| {
            black_box(operators)
                .map(|operator| eval_word(operator, 32, 32, black_box([1000, 7, 0])))
        });
    });
    for width in [32, 256] {
        let (lane, operands) =
            (Lane::Int(width), [1000, 7].map(|value| Constant::Bits(Bits::from_u64(width, value))));
        group.bench_function(format!("fold/i{width}"), |bencher| {
            bencher.iter(|| {
                black_box(operators)
                    .map(|operator| fold(operator, lane, lane, black_box(&operands), None))
            });
        });
    }
    let lane = Lane::Float(FloatKind::F64);
    let operands = [0.1, 3.0].map(|value: f64| Constant::Bits(Bits::from_u64(64, value.to_bits())));
    group.throughput(Throughput::Elements(1));
    group.bench_function("fold/f64", |bencher| {
        bencher.iter(|| fold(FMul, lane, lane, black_box(&operands), None))
    });
    group.finish();
}

fn rule_checks(criterion: &mut Criterion) {
    let built_in = Rules::builtin();
    let equalities: Vec<_> = built_in
        .iter()
        .filter_map(|rule| rule.equation())
        .filter(|equation| !equation.one_way)
        .collect();
    let mut group = criterion.benchmark_group("rules");
    group.sample_size(10);
    group.throughput(Throughput::Elements(equalities.len() as u64));
    group.bench_function("reverse", |bencher| {
        bencher
            .iter(|| equalities.iter().filter(|equation| rules::refutes_reverse(equation)).count());
    });
    group.throughput(Throughput::Elements(built_in.all().len() as u64));
    group.bench_function("test", |bencher| bencher.iter(|| rules::test(&built_in).is_ok()));
    group.finish();
}

criterion_group!(benches, semantics, rule_checks);
criterion_main!(benches);
