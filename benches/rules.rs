//! What the rules cost: to load, for each node, and as their number grows.

#[path = "common/numbers.rs"]
mod numbers;

use std::fmt::Write;
use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use satura::cost::Latency;
use satura::dialect::scalar::{Family, Operator};
use satura::egraph::Effort;
use satura::egraph::matcher::Linked;
use satura::egraph::terms::{NoRules, Node, Rewriter, Setting, Terms};
use satura::ir::{Context, Dialects};
use satura::pdl::Rules;

use numbers::Numbers;

fn load(c: &mut Criterion) {
    c.bench_function("load/built-in", |b| b.iter(|| Rules::builder().builtin().build()));
}

/// Adds `count` random integer ops, of which one in four has a constant operand.
fn add_nodes(cx: &Context, rewriter: &dyn Rewriter, count: usize) -> usize {
    use Operator::{Add, And, Mul, Or, Shl, ShrU, Sub, Xor};
    let effort = Effort::Default;
    let setting = Setting {
        cx,
        rewriter,
        cost: &Latency,
        effort,
        built_in: false,
        index_bits: None,
        trace: false,
    };
    let mut terms = Terms::new(setting, usize::MAX);
    let sort = terms.sort(cx.int_type(32));
    let mut classes: Vec<_> = (0..64).map(|owner| terms.add_leaf(sort, owner, 1)).collect();
    let mut numbers = Numbers(1);
    for _ in 0..count {
        let left = classes[classes.len() - 1 - numbers.below(64)];
        let (operator, right) = match numbers.below(4) {
            0 => (
                [Add, Mul, And, Shl, ShrU][numbers.below(5)],
                terms.add_word(sort, 3 + numbers.below(28) as u64),
            ),
            _ => (
                [Add, Sub, Mul, And, Or, Xor][numbers.below(6)],
                classes[classes.len() - 1 - numbers.below(64)],
            ),
        };
        let class = terms.add(Node::scalar(operator, Family::Arith, sort, &[left, right]));
        classes.push(if terms.is_constant(class) { classes[numbers.below(64)] } else { class });
    }
    terms.node_count()
}

/// The difference between the two is the cost of matching, and of applying what matches.
fn nodes(c: &mut Criterion) {
    const COUNT: usize = 10_000;
    let cx = Context::new(Dialects::default());
    let linked = Linked::new(&Rules::builtin(), &cx).expect("the built-in rules link");
    let mut group = c.benchmark_group("nodes");
    group.throughput(Throughput::Elements(COUNT as u64));
    group.bench_function("no rules", |b| b.iter(|| add_nodes(&cx, &NoRules, COUNT)));
    group
        .bench_function("built-in rules", |b| b.iter(|| add_nodes(&cx, &linked.rewriter(), COUNT)));
}

const OPS: [&str; 8] = ["addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxui"];

/// Rules that match four ops and a constant, and so get some way into most functions.
fn generated_rules(count: usize) -> String {
    let mut numbers = Numbers(2);
    let mut text = String::new();
    for _ in 0..count {
        let [a, b, c, d] = [(); 4].map(|()| OPS[numbers.below(OPS.len())]);
        let constant =
            format!("op<arith.constant> {{value = attr<\"{} : i32\">}}.0", numbers.below(64));
        let left = format!("op<arith.{b}>(op<arith.{d}>(x: Value, {constant}).0, y: Value).0");
        let root = format!("op<arith.{a}>({left}, op<arith.{c}>(z: Value, _: Value).0)");
        writeln!(text, "Pattern => replace {root} with op<arith.{a}>(x, op<arith.{b}>(y, z).0);")
            .unwrap();
    }
    text
}

/// A thousand functions of a hundred ops.
fn generated_module() -> String {
    let mut numbers = Numbers(3);
    let mut text = String::new();
    for function in 0..1_000 {
        writeln!(text, "func.func @f{function}(%v0: i32, %v1: i32, %v2: i32, %v3: i32) -> i32 {{")
            .unwrap();
        for value in 4..104 {
            let (op, other) = (OPS[numbers.below(OPS.len())], value - 2 - numbers.below(3));
            match value % 10 {
                0 => writeln!(text, "%v{value} = arith.constant {} : i32", numbers.below(1024)),
                _ => writeln!(text, "%v{value} = arith.{op} %v{}, %v{other} : i32", value - 1),
            }
            .unwrap();
        }
        text += "return %v103 : i32\n}\n";
    }
    text
}

/// A whole run: loading the rules, reading, optimizing and printing.
fn many_rules(c: &mut Criterion) {
    let input = generated_module();
    let mut group = c.benchmark_group("run");
    group.sample_size(10);
    for count in [200, 2_000] {
        let rules = generated_rules(count);
        group.bench_function(BenchmarkId::new("rules", count), |b| {
            b.iter(|| {
                let rules = Rules::parse(&rules).expect("the generated rules load");
                let mut module =
                    satura::Module::parse(&input).expect("the generated module parses");
                satura::Optimizer::with_rules(rules).optimize(&mut module).expect("it optimizes");
                black_box(module.to_string())
            });
        });
    }
}

criterion_group!(benches, load, nodes, many_rules);
criterion_main!(benches);
