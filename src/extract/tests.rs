//! The extractors against brute force, on small random graphs, and on extreme shapes.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::ir::Entity;

/// For each class, the cost and children of each node.
type Shape = Vec<Vec<(u64, Vec<usize>)>>;

fn build(shape: &Shape, roots: &[usize]) -> Graph {
    let mut graph = Graph::default();
    let classes: Vec<ClassId> = shape.iter().map(|_| graph.add_class()).collect();
    for (&class, nodes) in classes.iter().zip(shape) {
        for (cost, children) in nodes {
            let children: Vec<ClassId> = children.iter().map(|&child| classes[child]).collect();
            graph.add_node(class, *cost, &children);
        }
    }
    roots.iter().for_each(|&root| graph.add_root(classes[root]));
    graph
}

fn graphs() -> impl Strategy<Value = Graph> {
    (2..9usize).prop_flat_map(|classes| {
        let node = (0..6u64, prop::collection::vec(0..classes, 0..3));
        let shape = prop::collection::vec(prop::collection::vec(node, 1..4), classes);
        (shape, prop::collection::vec(0..classes, 1..4))
            .prop_map(|(shape, roots)| build(&shape, &roots))
    })
}

/// Weighted vertex cover, whose bounds are hard to close: each root needs one of two leaves.
fn covering_problems() -> impl Strategy<Value = Graph> {
    let edges = prop::collection::vec((0..6usize, 0..6usize), 5..9);
    (prop::collection::vec(1..9u64, 6), edges).prop_map(|(weights, edges)| {
        let mut shape: Shape = weights.iter().map(|&weight| vec![(weight, vec![])]).collect();
        shape.extend(edges.iter().map(|&(a, b)| vec![(0, vec![a]), (0, vec![b])]));
        build(&shape, &(6..shape.len()).collect::<Vec<_>>())
    })
}

fn brute_force(graph: &Graph) -> Option<u64> {
    let mut all = vec![graph.first_nodes()];
    for class in graph.classes() {
        let with = |picks: &graph::Picks, node| {
            let mut picks = picks.clone();
            picks[class] = node;
            picks
        };
        all = all.iter().flat_map(|p| graph.nodes_of(class).map(|node| with(p, node))).collect();
    }
    all.iter().filter_map(|picks| Some(Choice::new(graph, picks)?.cost())).min()
}

/// Checks a choice without the code that made it, and gives its cost.
fn checked_cost(graph: &Graph, choice: &Choice) -> u64 {
    let (mut done, mut needed) = (graph.per_class(false), graph.per_class(false));
    let mut cost = 0;
    for &class in choice.classes() {
        let node = choice.node(class).unwrap();
        assert_eq!(graph.class_of(node), class);
        for &child in graph.children(node) {
            assert!(done[child]);
            needed[child] = true;
        }
        done[class] = true;
        cost += graph.cost(node);
    }
    graph.roots().iter().for_each(|&root| needed[root] = true);
    assert!(graph.classes().all(|class| needed[class] == choice.node(class).is_some()));
    assert_eq!(cost, choice.cost());
    cost
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn quick_is_valid_and_never_worse_than_the_input(graph in graphs()) {
        let choice = quick(&graph);
        prop_assert_eq!(choice.is_some(), brute_force(&graph).is_some());
        if let Some(choice) = choice {
            let cost = checked_cost(&graph, &choice);
            if let Some(input) = Choice::new(&graph, &graph.first_nodes()) {
                prop_assert!(cost < input.cost() || choice.picks.rows() == input.picks.rows());
            }
        }
    }

    #[test]
    fn greedy_is_valid_and_never_worse_than_quick(graph in graphs()) {
        let cost = greedy(&graph).map(|choice| checked_cost(&graph, &choice));
        let limit = quick(&graph).map(|choice| choice.cost());
        prop_assert!(cost <= limit && cost.is_some() == limit.is_some());
    }

    #[test]
    fn exact_finds_and_proves_the_optimum(graph in graphs()) {
        let answer = exact(&graph, Budget::unlimited());
        let found = answer.map(|it| (checked_cost(&graph, &it.choice), it.lower_bound, it.optimal));
        prop_assert_eq!(found, brute_force(&graph).map(|cost| (cost, cost, true)));
    }

    #[test]
    fn exact_is_honest_on_any_budget(graph in covering_problems(), steps in 0..40_000u64) {
        let optimum = brute_force(&graph).unwrap();
        let answer = exact(&graph, Budget::work(steps)).unwrap();
        let cost = checked_cost(&graph, &answer.choice);
        prop_assert!(answer.lower_bound <= optimum);
        prop_assert_eq!(answer.optimal, answer.lower_bound == cost);
    }

    /// Without cuts or reductions, and from a poor start, so that the cores do all the work.
    #[test]
    fn maxsat_alone_finds_the_optimum(graph in prop_oneof![graphs(), covering_problems()]) {
        let Some(optimum) = brute_force(&graph) else { return Ok(()) };
        let users = graph::Users::new(&graph);
        let meter = budget::Meter::new(Budget::unlimited());
        let any = Choice::new(&graph, &derive::derivable(&graph, &users, |_| true).picks).unwrap();
        let mut search = greedy::LocalSearch::starting_at(&graph, &users, any);
        let no_cuts = cuts::cuts(&graph, &users, 0, 0, &meter);
        let mut solver = maxsat::MaxSat::new(&graph, &users, no_cuts, &meter);
        solver.run(&mut search, u64::MAX);
        prop_assert_eq!(checked_cost(&graph, &search.best), optimum);
        prop_assert!(solver.bound >= optimum.into());
    }
}

#[test]
fn a_root_on_a_cycle_or_without_nodes_has_no_choice() {
    assert!(quick(&build(&vec![vec![(1, vec![1])], vec![(1, vec![0])]], &[0])).is_none());
    assert!(quick(&build(&vec![vec![(1, vec![1]), (1, vec![0])], vec![]], &[0])).is_none());
}

#[test]
fn quick_drops_a_shared_term_that_no_single_switch_frees() {
    let user = vec![(1, vec![0]), (2, vec![])];
    let graph = build(&vec![vec![(5, vec![])], user.clone(), user], &[1, 2]);
    assert_eq!(quick(&graph).unwrap().cost(), 4);
}

#[test]
fn quick_decides_each_place_alone() {
    // Sharing pays for classes 1 and 2. It does not for 4 and 5, since 6 and 7 are never needed.
    let user = |shared| vec![(3, vec![]), (1, vec![shared])];
    let term = |cost| vec![(cost, vec![])];
    let shape = vec![term(3), user(0), user(0), term(7), user(3), user(3), user(3), user(3)];
    assert_eq!(quick(&build(&shape, &[1, 2, 4, 5])).unwrap().cost(), 5 + 6);
}

#[test]
fn deep_chains_whose_tree_cost_overflows() {
    const DEPTH: usize = 100_000;
    let mut graph = Graph::default();
    let classes: Vec<ClassId> = (0..=DEPTH).map(|_| graph.add_class()).collect();
    graph.add_node(classes[0], 0, &[]);
    for pair in classes.windows(2) {
        graph.add_node(pair[1], 3, &[pair[0], pair[0]]);
        graph.add_node(pair[1], 2, &[pair[0], pair[0]]);
        graph.add_node(pair[0], 0, &[pair[1]]);
    }
    graph.add_root(ClassId::new(DEPTH));
    assert_eq!(checked_cost(&graph, &quick(&graph).unwrap()), 2 * DEPTH as u64);
}

#[test]
fn a_total_beyond_64_bits_saturates() {
    let graph = build(&vec![vec![(u64::MAX, vec![])], vec![(u64::MAX, vec![0]); 2]], &[1]);
    assert_eq!(quick(&graph).unwrap().cost(), u64::MAX);
}

#[test]
fn a_stop_callback_ends_the_search_with_a_valid_answer() {
    let user = vec![(3, vec![]), (1, vec![0])];
    let graph = build(&vec![vec![(3, vec![])], user.clone(), user], &[1, 2]);
    let answer = exact(&graph, Budget::unlimited().stop_when(&|| true)).unwrap();
    assert_eq!((checked_cost(&graph, &answer.choice), answer.optimal), (5, false));
}
