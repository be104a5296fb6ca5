//! The passes of one round, in order, and what each may invalidate.
//!
//! Control and memory rules never make code worse, so they commit and the old form goes. A round is
//! a sweep, which classes every op and kills edges as it goes, and then the rules that need to see
//! the whole graph. Those that guess or that have a price wait until the rest is quiet.

use super::terms::Exploration;
use super::{Budget, Effort, RegionGraph, Stop, adopt, control, memory, sweep};

/// How often the skeleton takes over the best terms that users' rules have found.
const MOST_ADOPTIONS: usize = 4;

bitflags::bitflags! {
    /// What no longer holds after a pass.
    #[must_use]
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Invalidated: u8 {
        /// The flow, since edges have changed. Another round is due.
        const EDGES = 1;
        /// The classes of values, on which a sweep may now improve. Another round is due.
        const VALUES = 1 << 1;
        /// The claim that a quiet round is a fixpoint, since a search ran out of fuel. Another
        /// round would get no further.
        const SATURATION = 1 << 2;
    }
}

impl Invalidated {
    #[inline]
    pub fn values_if(has_changed: bool) -> Self {
        if has_changed { Self::VALUES } else { Self::empty() }
    }
}

/// What the passes and their driver share, besides the graph.
pub(super) struct Shared {
    /// What is left of it.
    pub budget: Budget,
    /// How the exploring rules have fared in this round.
    pub exploration: Exploration,
    buffers: sweep::Buffers,
}

impl Shared {
    pub fn new(budget: Budget) -> Self {
        let exploration = Exploration::Ended(Stop::Saturated);
        Self { budget, exploration, buffers: sweep::Buffers::default() }
    }
}

type Run = fn(&mut RegionGraph, &mut Shared) -> Invalidated;

/// One step of a round, and when it is due.
pub(super) struct Pass {
    pub name: &'static str,
    pub run: Run,
    /// The flow must be up to date when it starts.
    pub needs_flow: bool,
    /// It runs only if the region has more than one block.
    pub needs_blocks: bool,
    /// It runs only if no pass before it has called for another round.
    pub waits_for_quiet: bool,
    pub least_effort: Effort,
}

impl Pass {
    /// A pass that runs in every round, and needs the flow.
    const fn new(name: &'static str, run: Run) -> Self {
        Self {
            name,
            run,
            needs_flow: true,
            needs_blocks: false,
            waits_for_quiet: false,
            least_effort: Effort::Fast,
        }
    }

    const fn without_flow(self) -> Self {
        Self { needs_flow: false, ..self }
    }

    const fn with_several_blocks(self) -> Self {
        Self { needs_blocks: true, ..self }
    }

    const fn when_quiet(self) -> Self {
        Self { waits_for_quiet: true, ..self }
    }

    const fn at_least(self, least_effort: Effort) -> Self {
        Self { least_effort, ..self }
    }
}

/// One round.
pub(super) const PASSES: &[Pass] = &[
    SWEEP,
    Pass::new("rematch", |graph, _| Invalidated::values_if(graph.terms.rematch()))
        .without_flow()
        .at_least(Effort::Default),
    Pass::new("explore", explore).without_flow(),
    Pass::new("cycles", |graph, _| control::merge_cycles(graph)).without_flow(),
    Pass::new("private-objects", |graph, _| memory::find_private_objects(graph)),
    Pass::new("dead-stores", |graph, _| memory::remove_dead_stores(graph)),
    DEAD_CODE,
    Pass::new("equal-constructs", |graph, _| control::merge_equal_constructs(graph))
        .with_several_blocks(),
    Pass::new("equal-blocks", |graph, _| control::merge_equal_blocks(graph)).with_several_blocks(),
    Pass::new("branches", |graph, _| control::simplify_branches(graph)).with_several_blocks(),
    ADOPT,
    Pass::new("loop-guesses", |graph, _| control::confirm_loop_guesses(graph))
        .with_several_blocks()
        .when_quiet()
        .at_least(Effort::Default),
    Pass::new("similar-blocks", |graph, _| control::merge_similar_blocks(graph))
        .with_several_blocks()
        .when_quiet()
        .at_least(Effort::Default),
];

// The driver also runs these three outside a round.
pub(super) const SWEEP: Pass =
    Pass::new("sweep", |graph, shared| sweep::sweep(graph, &mut shared.buffers));
pub(super) const DEAD_CODE: Pass =
    Pass::new("dead-code", |graph, _| control::remove_dead_code(graph, None));
pub(super) const ADOPT: Pass = Pass::new("adopt", |graph, _| adopt(graph)).when_quiet();

fn explore(graph: &mut RegionGraph, shared: &mut Shared) -> Invalidated {
    let rewriter = graph.terms.setting.rewriter;
    shared.exploration = rewriter.explore(&mut graph.terms, &shared.budget);
    Invalidated::values_if(shared.exploration == Exploration::Continues)
}

fn adopt(graph: &mut RegionGraph) -> Invalidated {
    let (count, progress) = graph.adoptions;
    let is_worthwhile = graph.terms.has_user_rules()
        && graph.terms.has_alternatives()
        && count < MOST_ADOPTIONS
        && progress != graph.terms.progress();
    if !is_worthwhile {
        return Invalidated::empty();
    }
    let has_changed = adopt::adopt_best_terms(graph);
    graph.adoptions = (count + 1, graph.terms.progress());
    Invalidated::values_if(has_changed)
}
