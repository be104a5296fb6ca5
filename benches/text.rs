//! Reading and printing, in both forms, on one thread and on all.

use std::fmt::Write;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use satura::ir::verify::verify;
use satura::ir::{Form, Module};

const FUNCTIONS: usize = 500;
/// Each step is five ops.
const STEPS: usize = 20;

fn program() -> String {
    let mut text = String::new();
    for function in 0..FUNCTIONS {
        _ = writeln!(
            text,
            "func.func @f{function}(%v0: i32, %i: index, %m: memref<?xi32>) -> i32 {{"
        );
        for n in 0..STEPS {
            _ = writeln!(
                text,
                "  %c{n} = arith.constant {} : i32
  %x{n} = memref.load %m[%i] : memref<?xi32>
  %s{n} = arith.addi %x{n}, %c{n} overflow<nsw> : i32
  %p{n} = arith.cmpi slt, %s{n}, %v{n} : i32
  %v{} = arith.select %p{n}, %s{n}, %v{n} : i32",
                function % 50 + n,
                n + 1,
            );
        }
        _ = writeln!(text, "  return %v{STEPS} : i32\n}}");
    }
    text
}

fn text(criterion: &mut Criterion) {
    let module = Module::parse(&program()).unwrap();
    for (threads, label) in [(1, "one thread"), (0, "all threads")] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let mut group = criterion.benchmark_group(format!("text/{label}"));
        group.throughput(Throughput::Elements((FUNCTIONS * (5 * STEPS + 2)) as u64));
        for (form, name) in [(Form::Generic, "generic"), (Form::Custom, "custom")] {
            let text = module.to_text(form);
            group.bench_function(format!("read {name}"), |bencher| {
                bencher.iter(|| pool.install(|| Module::parse(&text).unwrap()));
            });
            group.bench_function(format!("print {name}"), |bencher| {
                bencher.iter(|| pool.install(|| module.write_to(form, &mut std::io::sink())));
            });
        }
        group.bench_function("verify", |bencher| {
            bencher.iter(|| pool.install(|| verify(&module).unwrap()));
        });
    }
}

criterion_group!(benches, text);
criterion_main!(benches);
