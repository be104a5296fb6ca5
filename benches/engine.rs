//! The engine's phases on one function with branches and memory, and the price of looking inside.
//!
//! `SATURA_BENCH_FILES` may name real modules too, separated as `PATH` is. They are read, optimized
//! and printed, beside `mlir-opt` if that is on `PATH`.

use std::fmt::Write;
use std::process::{Command, Stdio};

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use satura::pipeline::Inspection;
use satura::{Module, Optimizer};

/// A function of `count` diamonds, every fourth with arms that are equal by algebra.
fn diamonds(count: usize) -> Module {
    let mut text =
        "func.func @f(%a: i32, %m: memref<i32>) -> i32 {\ncf.br ^b0(%a : i32)\n".to_owned();
    for at in 0..count {
        let (next, other) = (at + 1, if at % 4 == 0 { "xori" } else { "muli" });
        _ = write!(
            text,
            "^b{at}(%x{at}: i32):
             %v{at} = memref.load %m[] : memref<i32>
             %c{at} = arith.cmpi slt, %x{at}, %v{at} : i32
             cf.cond_br %c{at}, ^l{at}, ^r{at}
             ^l{at}:
             %o{at} = arith.ori %x{at}, %v{at} : i32
             %n{at} = arith.andi %x{at}, %v{at} : i32
             %p{at} = arith.subi %o{at}, %n{at} : i32
             memref.store %p{at}, %m[] : memref<i32>
             cf.br ^b{next}(%a : i32)
             ^r{at}:
             %q{at} = arith.{other} %x{at}, %v{at} : i32
             memref.store %q{at}, %m[] : memref<i32>
             cf.br ^b{next}(%x{at} : i32)\n"
        );
    }
    Module::parse(&format!("{text}^b{count}(%r: i32):\nreturn %r : i32\n}}")).unwrap()
}

fn engine(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("engine");
    group.sample_size(10);
    for count in [10, 1_000, 10_000] {
        let module = diamonds(count);
        group.throughput(Throughput::Elements(11 * count as u64));
        let mut bench = |name: &str, run: &dyn Fn(&mut Module)| {
            group.bench_function(BenchmarkId::new(name, count), |bencher| {
                bencher.iter_batched_ref(|| module.clone(), run, BatchSize::LargeInput);
            });
        };
        let optimizer = Optimizer::new();
        let body = satura::pipeline::superopt::function_body(&module, "f").unwrap();
        bench("build", &|module| optimizer.with_graph(module, body, |_| ()).unwrap());
        bench("optimize", &|module| _ = optimizer.optimize(module).unwrap());
        for (name, inspection) in [
            ("explain", Inspection { explain: true, ..Inspection::default() }),
            ("dot", Inspection { dot: true, ..Inspection::default() }),
            ("json", Inspection { json: true, ..Inspection::default() }),
        ] {
            let optimizer = optimizer.clone().inspect(inspection);
            bench(name, &|module| _ = optimizer.optimize(module).unwrap());
        }
    }
}

fn real_files(criterion: &mut Criterion) {
    let files = std::env::var_os("SATURA_BENCH_FILES").unwrap_or_default();
    for path in std::env::split_paths(&files).filter(|path| path.is_file()) {
        let mut group = criterion.benchmark_group(format!("file/{}", path.display()));
        group.sample_size(10);
        let text = std::fs::read_to_string(&path).unwrap();
        group
            .bench_function("library", |bencher| bencher.iter(|| satura::optimize(&text).unwrap()));
        let mut bench = |name: &str, command: &mut Command| {
            let command = command.arg(&path).stdout(Stdio::null());
            group.bench_function(name, |bencher| {
                bencher.iter(|| assert!(command.status().unwrap().success()))
            });
        };
        if let Some(satura) = option_env!("CARGO_BIN_EXE_satura") {
            bench("command", Command::new(satura).arg("opt"));
        }
        let host = if text.contains("\"fir.") { "fir-opt" } else { "mlir-opt" };
        if let Ok(tool) = which::which(format!("{host}-22")).or_else(|_| which::which(host)) {
            bench(
                host,
                Command::new(tool).args(["--canonicalize", "--cse", "--mlir-print-op-generic"]),
            );
        }
    }
}

criterion_group!(benches, engine, real_files);
criterion_main!(benches);
