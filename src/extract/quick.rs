//! The near-linear extractor, for graphs that stay close to an input program.

use super::choice::{Choice, Walk};
use super::cover::Cover;
use super::derive::{Derivation, Flow, derive, optimistic_shares};
use super::graph::{Graph, NodeId, Users};

const RECOVERY_PASSES: usize = 3;

/// A good choice in near-linear time, or `None` if a root has no acyclic derivation.
///
/// The answer is never dearer than the first node of each class, where those are a valid choice,
/// and ties keep them. It starts both from those nodes and from a bottom-up pass that assumes all
/// possible sharing, improves each by single switches, and takes the better of the two place by
/// place.
pub fn quick(graph: &Graph) -> Option<Choice> {
    if graph.open_classes().is_empty() {
        return Choice::new(graph, &graph.first_nodes());
    }
    quick_with(graph, &Users::new(graph))
}

/// [`quick`], for a caller that has the users already.
pub(super) fn quick_with(graph: &Graph, users: &Users) -> Option<Choice> {
    let shares = optimistic_shares(graph, users);
    let shared = derive(graph, users, &mut Flow { graph, cost: |node| graph.cost(node), shares });
    if graph.roots().iter().any(|&root| shared.picks[root] == NodeId::NONE) {
        return None;
    }
    let input = input_form(graph, &shared);
    if input.picks.rows() == shared.picks.rows() {
        return recovered(graph, shared);
    }
    Some(recovered(graph, input)?.crossed_with(&recovered(graph, shared)?, graph))
}

/// The choice that single switches lead to from `start`.
pub(super) fn recovered(graph: &Graph, start: Derivation) -> Option<Choice> {
    let mut cover = Cover::new(graph, start);
    cover.recover(RECOVERY_PASSES);
    Choice::new(graph, &cover.picks)
}

/// The first node of each class where those compute it, and the pick of `fallback` elsewhere.
fn input_form(graph: &Graph, fallback: &Derivation) -> Derivation {
    let first = graph.first_nodes();
    let mut picks = fallback.picks.clone();
    let mut walk = Walk::new(graph);
    for &class in &fallback.order {
        if walk.visit(&first, class) {
            picks[class] = first[class];
        } else {
            walk.order.push(class);
        }
    }
    Derivation { picks, order: walk.order }
}
