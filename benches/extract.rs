//! The extractors, on graphs like those that the optimizer builds.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use satura::extract::{self, Budget, ClassId, Graph};

/// A program of `ops` ops over recent values. One class in eight has two more forms, of which one
/// in four is a free edge that may close a cycle.
fn program(ops: usize) -> Graph {
    let mut graph = Graph::default();
    let classes: Vec<ClassId> = (0..ops).map(|_| graph.add_class()).collect();
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    graph.add_node(classes[0], 0, &[]);
    for at in 1..ops {
        let forms = if below(8) == 0 { 3 } else { 1 };
        for form in 0..forms {
            let near = classes[at - 1 - below(at.min(16))];
            let nearest = classes[at - 1 - below(at.min(1 + form))];
            if form > 0 && below(4) == 0 {
                graph.add_node(classes[at], 0, &[classes[(at + 1).min(ops - 1)]]);
            } else {
                graph.add_node(classes[at], 1 + below(4) as u64, &[nearest, near]);
            }
        }
    }
    graph.add_root(classes[ops - 1]);
    graph
}

fn extractors(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("extract");
    group.sample_size(10);
    for ops in [20, 1_000, 800_000] {
        let graph = program(ops);
        group.throughput(Throughput::Elements(graph.node_count() as u64));
        let id = |name| BenchmarkId::new(name, graph.node_count());
        group.bench_function(id("quick"), |b| b.iter(|| extract::quick(black_box(&graph))));
        if ops <= 1_000 {
            group.bench_function(id("greedy"), |b| b.iter(|| extract::greedy(black_box(&graph))));
            let budget = Budget::work(10_000_000);
            group.bench_function(id("exact"), |b| {
                b.iter(|| extract::exact(black_box(&graph), budget))
            });
        }
    }
}

criterion_group!(benches, extractors);
criterion_main!(benches);
