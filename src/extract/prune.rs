//! Finds nodes that an optimal choice can do without, from the classes that each class cannot avoid.

use fixedbitset::FixedBitSet;

use super::budget::Meter;
use super::derive::{Derivation, Flow, derive};
use super::graph::{ClassId, Graph, NodeId};
use super::reduce::Reduced;
use crate::ir::{Entity, Table};

/// Beyond this, a bit for each pair of classes takes too much memory.
const MOST_CLASSES: usize = 20_000;
/// How many of its cheapest siblings a node is compared with.
const RIVALS: usize = 200;

/// Prunes and reduces while that shrinks the graph. No choice worth having costs over `ceiling`.
pub(super) fn pruned(mut reduced: Reduced, ceiling: u128, meter: &Meter) -> Reduced {
    while let Some(needless) = needless_nodes(&reduced, ceiling, meter) {
        let before = reduced.graph.size();
        reduced = reduced.without(|node| needless[node]);
        if !meter.spend(8 * before) || reduced.graph.size() * 100 >= before * 99 {
            break;
        }
    }
    reduced
}

fn needless_nodes(reduced: &Reduced, ceiling: u128, meter: &Meter) -> Option<Table<NodeId, bool>> {
    let graph = &reduced.graph;
    if graph.class_count() > MOST_CLASSES {
        return None;
    }
    let mut trees = Flow { graph, cost: |node| graph.cost(node), shares: graph.per_class(1.0) };
    let derivation = derive(graph, &reduced.users, &mut trees);
    let unavoidable = unavoidable_classes(graph, &derivation, meter)?;
    let mut tree_costs = graph.per_class(0u64);
    for &class in &derivation.order {
        let node = derivation.picks[class];
        let children = graph.children(node).iter();
        tree_costs[class] =
            children.fold(graph.cost(node), |s, &c| s.saturating_add(tree_costs[c]));
    }

    let mut needless = graph.per_node(false);
    let mut below = FixedBitSet::with_capacity(graph.class_count());
    let mut nodes = Vec::new();
    for &class in graph.open_classes() {
        nodes.clear();
        nodes.extend(graph.nodes_of(class));
        nodes.sort_by_key(|&node| (graph.cost(node), graph.children(node).len()));
        for &node in nodes.iter().rev() {
            collect_below(graph, &unavoidable, node, &mut below);
            // A rival wins if `node` brings all its children along, or if it is strictly cheaper
            // even with the missing ones computed from scratch.
            let beats = |rival: NodeId| {
                let mut missing =
                    graph.children(rival).iter().filter(|child| !below[child.index()]).peekable();
                let add = |sum: u64, &child| sum.saturating_add(tree_costs[child]);
                missing.peek().is_none() || missing.fold(graph.cost(rival), add) < graph.cost(node)
            };
            let mut rivals = (nodes.iter().copied().take(RIVALS))
                .take_while(|&rival| graph.cost(rival) <= graph.cost(node))
                .filter(|&rival| rival != node && !needless[rival]);
            needless[node] = below[class.index()]
                || reduced.offset + u128::from(graph.cost(node)) > ceiling
                || rivals.any(beats);
        }
        if !meter.spend(nodes.len() * (nodes.len().min(RIVALS) / 2 + graph.class_count() / 256)) {
            return None;
        }
    }
    Some(needless)
}

/// For each class, the classes in every derivation of it: a greatest fixpoint.
fn unavoidable_classes(
    graph: &Graph,
    derivation: &Derivation,
    meter: &Meter,
) -> Option<Table<ClassId, FixedBitSet>> {
    let mut below = FixedBitSet::with_capacity(graph.class_count());
    let mut sets = graph.per_class(FixedBitSet::new());
    for &class in &derivation.order {
        collect_below(graph, &sets, derivation.picks[class], &mut below);
        below.insert(class.index());
        sets[class] = below.clone();
    }
    // A node is looked at again only if a child shrank since its class was last visited.
    let (mut shrunk_at, mut visited_at) = (graph.per_class(1usize), graph.per_class(0));
    let (mut clock, mut changed) = (1, true);
    while std::mem::take(&mut changed) {
        for &class in &derivation.order {
            let since = std::mem::replace(&mut visited_at[class], clock);
            clock += 1;
            for node in graph.nodes_of(class) {
                let children = graph.children(node);
                if since > 0 && children.iter().all(|&child| shrunk_at[child] <= since) {
                    continue;
                }
                collect_below(graph, &sets, node, &mut below);
                below.insert(class.index());
                if !sets[class].is_subset(&below) {
                    sets[class].intersect_with(&below);
                    (shrunk_at[class], changed) = (clock, true);
                }
                if !meter.spend((children.len() + 2) * (1 + graph.class_count() / 1024)) {
                    return None;
                }
            }
        }
    }
    Some(sets)
}

fn collect_below(
    graph: &Graph,
    unavoidable: &Table<ClassId, FixedBitSet>,
    node: NodeId,
    below: &mut FixedBitSet,
) {
    below.clear();
    graph.children(node).iter().for_each(|&child| below.union_with(&unavoidable[child]));
}
