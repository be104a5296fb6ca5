//! `Optimizer::optimize` on whole modules, at each effort and at two sizes.

use std::fmt::Write;
use std::hint::black_box;

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use satura::ir::symbols::{SymbolTables, SymbolUses};
use satura::ir::verify::verify;
use satura::{Dialects, Effort, Module, Optimizer};

const SIZES: [usize; 2] = [2_000, 20_000];

/// Writes seeded programs.
struct Writer {
    text: String,
    ops: usize,
    state: u64,
}

impl Writer {
    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.state >> 33) as usize % bound
    }

    /// Writes an op with one result, and returns its name.
    fn op(&mut self, text: &str) -> String {
        self.ops += 1;
        writeln!(self.text, "%v{} = {text}", self.ops).unwrap();
        format!("%v{}", self.ops)
    }

    /// Writes `count` ops of arithmetic on `value`, and returns the last.
    fn arithmetic(&mut self, mut value: String, count: usize) -> String {
        let mut earlier = vec!["%a".to_owned(), "%b".to_owned()];
        for _ in 0..count {
            let operator = ["addi", "subi", "muli", "andi", "ori", "xori"][self.below(6)];
            let other = match self.below(4) {
                0 => {
                    let constant = [1, 2, 7, 255, -1][self.below(5)];
                    self.op(&format!("arith.constant {constant} : i32"))
                }
                _ => earlier[earlier.len() - 1 - self.below(earlier.len().min(12))].clone(),
            };
            let next = self.op(&format!("arith.{operator} {value}, {other} : i32"));
            earlier.push(std::mem::replace(&mut value, next));
        }
        value
    }

    /// Writes a loop around some arithmetic, and returns its result.
    fn counted_loop(&mut self, value: &str) -> String {
        let (one, id) = (self.op("arith.constant 1 : i32"), self.ops);
        let header = format!("%i{id} = {one} to %b step {one} iter_args(%x{id} = {value})");
        let result = self.op(&format!("scf.for {header} -> i32 : i32 {{"));
        let last = self.arithmetic(format!("%x{id}"), 12);
        writeln!(self.text, "scf.yield {last} : i32\n}}").unwrap();
        result
    }

    fn function(&mut self, header: &str, body: impl FnOnce(&mut Self) -> String) {
        writeln!(self.text, "func.func {header}(%a: i32, %b: i32) -> i32 {{").unwrap();
        let result = body(self);
        writeln!(self.text, "return {result} : i32\n}}").unwrap();
    }
}

/// Many public functions of straight code and loops.
fn functions(writer: &mut Writer, ops: usize) {
    while writer.ops < ops {
        writer.function(&format!("@f{}", writer.ops), |writer| {
            let value = writer.arithmetic("%a".into(), 40);
            let value = writer.counted_loop(&value);
            writer.arithmetic(value, 20)
        });
    }
}

/// One function of one block.
fn straight(writer: &mut Writer, ops: usize) {
    writer.function("@f", |writer| writer.arithmetic("%a".into(), ops * 4 / 5));
}

/// Tiny functions in a deep call graph, most of them private.
fn symbols(writer: &mut Writer, ops: usize) {
    for count in 0..ops / 8 {
        let visibility = if writer.below(5) == 0 { "" } else { "private" };
        writer.function(&format!("{visibility} @f{count}"), |writer| {
            let value = writer.arithmetic("%a".into(), 6);
            if count == 0 {
                return value;
            }
            let callee = count - 1 - writer.below(count.min(12));
            writer.op(&format!("func.call @f{callee}({value}, %b) : (i32, i32) -> i32"))
        });
    }
}

fn generate(shape: fn(&mut Writer, usize), ops: usize) -> Module {
    let mut writer = Writer { text: String::new(), ops: 0, state: 1 };
    shape(&mut writer, ops);
    Module::parse(&writer.text).unwrap()
}

fn optimize(criterion: &mut Criterion) {
    let shapes = [functions as fn(&mut Writer, usize), straight, symbols];
    for (name, shape) in ["functions", "straight", "symbols"].into_iter().zip(shapes) {
        let mut group = criterion.benchmark_group(format!("opt/{name}"));
        group.sample_size(10);
        for ops in SIZES {
            let module = generate(shape, ops);
            group.throughput(Throughput::Elements(ops as u64));
            for effort in [Effort::Fast, Effort::Default, Effort::Max] {
                let optimizer = Optimizer::new().effort(effort);
                let run = |module: &mut Module| optimizer.optimize(module).unwrap();
                group.bench_function(BenchmarkId::new(format!("{effort:?}"), ops), |bencher| {
                    bencher.iter_batched_ref(|| module.clone(), run, BatchSize::LargeInput);
                });
            }
        }
    }
}

fn inspect(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("module");
    for ops in SIZES {
        let module = generate(symbols, ops);
        group.throughput(Throughput::Elements(ops as u64));
        group.bench_function(BenchmarkId::new("verify", ops), |bencher| {
            bencher.iter(|| verify(&module).unwrap());
        });
        group.bench_function(BenchmarkId::new("symbol uses", ops), |bencher| {
            bencher.iter(|| SymbolUses::new(&module, &SymbolTables::new(&module)));
        });
    }
    group.throughput(Throughput::Elements(1)).bench_function("facts of one op", |bencher| {
        bencher.iter(|| Dialects::default().facts(black_box("spirv.IAdd")));
    });
}

criterion_group!(benches, optimize, inspect);
criterion_main!(benches);
