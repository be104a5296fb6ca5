//! One call of a reused optimizer on a small function, at default and at maximal effort.

use criterion::{BatchSize, Criterion, criterion_group, criterion_main};
use satura::dialect::scalar::Operator::{Add, And, Mul, Or, ShrU, Sub, Xor};
use satura::{Error, FunctionBuilder, Module, Optimizer};

/// Twenty integer ops, of which rules can remove some.
fn twenty_ops() -> Result<Module, Error> {
    let mut f = FunctionBuilder::new("f")?;
    let (mut x, mut y) = (f.argument("i32")?, f.argument("i32")?);
    for (factor, shift) in [(8, 3), (13, 7)] {
        let (factor, shift) = (f.integer("i32", factor)?, f.integer("i32", shift)?);
        let (both, either) = (f.apply(And, &[x, y])?, f.apply(Or, &[x, y])?);
        let sum = f.apply(Add, &[both, either])?;
        let scaled = f.apply(Mul, &[sum, factor])?;
        let shifted = f.apply(ShrU, &[y, shift])?;
        let mixed = f.apply(Xor, &[scaled, shifted])?;
        let raised = f.apply(Add, &[mixed, x])?;
        let lowered = f.apply(Sub, &[raised, x])?;
        y = f.apply(Xor, &[lowered, y])?;
        x = f.apply(Add, &[x, y])?;
    }
    f.finish(&[x, y])
}

fn calls(criterion: &mut Criterion) {
    let module = twenty_ops().expect("the function is well typed");
    let mut group = criterion.benchmark_group("20 ops");
    let optimizer = Optimizer::new();
    // Each call gets a context of its own, as it would from a parser.
    let fresh = || twenty_ops().expect("the function is well typed");
    group.bench_function("default effort", |b| {
        b.iter_batched_ref(fresh, |module| optimizer.optimize(module), BatchSize::SmallInput);
    });
    group.bench_function("default effort, context shared", |b| {
        b.iter_batched_ref(
            || module.clone(),
            |module| optimizer.optimize(module),
            BatchSize::SmallInput,
        );
    });
    let optimizer = optimizer.work_limit(20_000_000);
    group.sample_size(10).bench_function("maximal effort, 2e7 steps", |b| {
        b.iter_batched_ref(
            fresh,
            |module| optimizer.superoptimize(module),
            BatchSize::PerIteration,
        );
    });
}

criterion_group!(benches, calls);
criterion_main!(benches);
