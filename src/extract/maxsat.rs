//! Closes the gap between the bounds by core-guided MaxSAT (OLL, stratified by weight).
//!
//! The clauses say that a needed class has a node and that a node needs its children. Cycles are
//! ruled out lazily, by a loop formula for each that a model shows. At all times a choice costs at
//! least `bound` plus the weights of the penalties that it makes true, so a model that makes none
//! true is optimal. Only choices cheaper than the best known are kept among the models.

use std::cell::Cell;

use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, SolverOpts, lbool};

use super::budget::Meter;
use super::cuts::Cuts;
use super::derive::{Derivation, Flow, derivable, derive};
use super::graph::{ClassId, Graph, NodeId, Users};
use super::greedy::LocalSearch;
use super::quick::recovered;
use super::totalizer::{Totalizer, new_literal};
use crate::algebra::components::{UNREACHED, components};
use crate::ir::Table;

/// The steps charged for a decision of the solver, and for a conflict.
const DECISION_STEPS: usize = 8;
const CONFLICT_STEPS: usize = 2000;
/// The steps that an attempt to drop one literal from a core may take.
const SHRINK_STEPS: u64 = 50_000;

/// Stops the solver when the meter reaches `end`.
struct Watch<'a> {
    meter: &'a Meter<'a>,
    end: Cell<u64>,
}

impl Callbacks for Watch<'_> {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        self.meter.spend(if kind == ClauseKind::Learnt { CONFLICT_STEPS } else { 20 });
    }

    fn stop(&self) -> bool {
        !self.meter.spend(DECISION_STEPS) || self.meter.used() >= self.end.get()
    }
}

/// A literal that costs `weight` when it is true.
struct Penalty {
    literal: Lit,
    weight: u64,
    /// The sum and the count that it is the "more than" output of.
    output_of: Option<(usize, usize)>,
}

/// A core's penalties: each true one beyond the first costs `weight`.
struct Sum {
    totalizer: Totalizer,
    weight: u64,
    /// The counts below this have penalties already.
    next_count: usize,
}

pub(super) struct MaxSat<'a> {
    graph: &'a Graph,
    users: &'a Users,
    meter: &'a Meter<'a>,
    solver: Solver<Watch<'a>>,
    needed: Table<ClassId, Lit>,
    chosen: Table<NodeId, Lit>,
    penalties: Vec<Penalty>,
    /// For each variable, its place in `penalties`.
    penalty_of: Vec<usize>,
    sums: Vec<Sum>,
    /// Sums that are due another penalty. They wait for the next model, so that cores stay disjoint.
    due: Vec<usize>,
    /// Lighter penalties are ignored for now.
    stratum: u64,
    /// No choice is cheaper than this, unless the best known is.
    pub bound: u128,
}

impl<'a> MaxSat<'a> {
    pub fn new(graph: &'a Graph, users: &'a Users, cuts: Cuts, meter: &'a Meter<'a>) -> Self {
        let mut solver = Solver::new(SolverOpts::default(), Watch { meter, end: Cell::new(0) });
        let (mut needed, mut chosen) = (Table::default(), Table::default());
        graph.classes().for_each(|_| _ = needed.push(new_literal(&mut solver)));
        graph.nodes().for_each(|_| _ = chosen.push(new_literal(&mut solver)));
        let mut this = Self {
            graph,
            users,
            meter,
            solver,
            needed,
            chosen,
            penalties: Vec::new(),
            penalty_of: Vec::new(),
            sums: Vec::new(),
            due: Vec::new(),
            stratum: u64::MAX,
            bound: 0,
        };
        for class in graph.classes().take_while(|_| !meter.is_spent()) {
            let nodes = graph.nodes_of(class).map(|node| this.chosen[node]);
            this.require(nodes.chain([!this.needed[class]]).collect());
            for node in graph.nodes_of(class) {
                for &needed in graph.children(node).iter().chain([&class]) {
                    this.require(vec![!this.chosen[node], this.needed[needed]]);
                }
                this.add_penalty(this.chosen[node], cuts.residues[node], None);
            }
        }
        graph.roots().iter().for_each(|&root| this.require(vec![this.needed[root]]));
        for (weight, nodes) in cuts.cuts {
            this.add_core(nodes.iter().map(|&node| this.chosen[node]).collect(), weight);
        }
        this
    }

    /// Raises `bound` and feeds `search` with models, for about `steps`.
    pub fn run(&mut self, search: &mut LocalSearch, steps: u64) {
        let end = self.meter.used().saturating_add(steps);
        if self.stratum == u64::MAX {
            self.advance(search);
        }
        while self.bound < search.best.total && self.meter.used() < end && !self.meter.is_spent() {
            self.harden(search.best.total - self.bound);
            let active = self.penalties.iter().filter(|penalty| penalty.weight >= self.stratum);
            let assumptions: Vec<Lit> = active.map(|penalty| !penalty.literal).collect();
            match self.solve(&assumptions, end) {
                Some(true) if self.take_model(search) => self.advance(search),
                Some(false) => match self.shrunk_core() {
                    core if core.is_empty() => self.bound = search.best.total,
                    core => self.relax(core),
                },
                _ => {}
            }
        }
    }

    fn require(&mut self, mut clause: Vec<Lit>) {
        self.solver.add_clause_reuse(&mut clause);
    }

    fn solve(&mut self, assumptions: &[Lit], end: u64) -> Option<bool> {
        self.solver.cb().end.set(end);
        let before = self.solver.num_propagations();
        let answer = self.solver.solve_limited(assumptions);
        self.meter.spend((self.solver.num_propagations() - before) as usize);
        (answer != lbool::UNDEF).then(|| answer == lbool::TRUE)
    }

    fn add_penalty(&mut self, literal: Lit, weight: u64, output_of: Option<(usize, usize)>) {
        if weight > 0 {
            self.penalty_of.resize(self.solver.num_vars() as usize, 0);
            self.penalty_of[literal.var().idx() as usize] = self.penalties.len();
            self.penalties.push(Penalty { literal, weight, output_of });
        }
    }

    /// Forbids each penalty that would use up the whole `gap` to the best choice known.
    fn harden(&mut self, gap: u128) {
        self.meter.spend(self.penalties.len() / 4);
        for penalty in &mut self.penalties {
            if u128::from(penalty.weight) >= gap {
                penalty.weight = 0;
                self.solver.add_clause_reuse(&mut vec![!penalty.literal]);
            }
        }
    }

    /// After an acyclic model, takes in more penalties. If none is left, that model was optimal.
    fn advance(&mut self, search: &LocalSearch) {
        let mut is_stricter = false;
        for index in std::mem::take(&mut self.due) {
            let sum = &mut self.sums[index];
            let (count, weight) = (sum.next_count, sum.weight);
            sum.next_count += 1;
            if let Some(literal) = sum.totalizer.more_than(count, &mut self.solver) {
                self.add_penalty(literal, weight, Some((index, count)));
                is_stricter |= weight >= self.stratum;
            }
        }
        if is_stricter {
            return;
        }
        let weights = self.penalties.iter().map(|penalty| penalty.weight);
        match weights.filter(|weight| (1..self.stratum).contains(weight)).max() {
            Some(heaviest) => self.stratum = heaviest / 2 + 1,
            None if self.stratum == u64::MAX => self.stratum = 1,
            None => self.bound = search.best.total,
        }
    }

    /// The penalties of the last conflict, less those that a short search shows to be needless.
    fn shrunk_core(&mut self) -> Vec<Lit> {
        let mut core = self.solver.unsat_core().to_vec();
        core.sort_by_key(|&literal| std::cmp::Reverse(self.penalty(literal).weight));
        let give_up = self.meter.used() + 40 * SHRINK_STEPS;
        let mut essential = Vec::new();
        while self.meter.used() < give_up
            && !self.meter.is_spent()
            && core.len() + essential.len() > 1
        {
            let Some(candidate) = core.pop() else { break };
            let rest: Vec<Lit> = core.iter().chain(&essential).map(|&literal| !literal).collect();
            if self.solve(&rest, self.meter.used() + SHRINK_STEPS) == Some(false) {
                core.retain(|&literal| self.solver.unsat_core_contains_lit(literal));
                essential.retain(|&literal| self.solver.unsat_core_contains_lit(literal));
            } else {
                essential.push(candidate);
            }
        }
        core.append(&mut essential);
        core
    }

    fn penalty(&mut self, literal: Lit) -> &mut Penalty {
        &mut self.penalties[self.penalty_of[literal.var().idx() as usize]]
    }

    /// Moves the weight that all of `core` share into the bound.
    fn relax(&mut self, core: Vec<Lit>) {
        let weight = core.iter().map(|&literal| self.penalty(literal).weight).min().unwrap_or(0);
        for &literal in &core {
            let penalty = self.penalty(literal);
            penalty.weight -= weight;
            if let Some((sum, count)) = penalty.output_of
                && self.sums[sum].next_count == count + 1
                && !self.due.contains(&sum)
            {
                self.due.push(sum);
            }
        }
        self.add_core(core, weight);
    }

    fn add_core(&mut self, core: Vec<Lit>, weight: u64) {
        self.bound += u128::from(weight);
        if core.len() > 1 {
            self.due.push(self.sums.len());
            self.sums.push(Sum { totalizer: Totalizer::new(&core), weight, next_count: 1 });
        }
        self.require(core);
    }

    /// Offers the model to `search`. If it is cyclic, rules its cycles out and returns false.
    fn take_model(&mut self, search: &mut LocalSearch) -> bool {
        let graph = self.graph;
        self.meter.spend(6 * graph.size());
        let mut in_model = graph.per_node(false);
        for node in graph.nodes() {
            in_model[node] = self.solver.value_lit(self.chosen[node]) == lbool::TRUE;
        }
        let cost = |node| if in_model[node] { 0 } else { graph.cost(node) };
        let mut flow = Flow { graph, cost, shares: graph.per_class(1.0) };
        let completed = derive(graph, self.users, &mut flow);
        recovered(graph, completed).into_iter().for_each(|choice| search.offer(choice));
        let derived = derivable(graph, self.users, |node| in_model[node]);
        if graph.roots().iter().all(|&root| derived.picks[root] != NodeId::NONE) {
            return true;
        }
        self.forbid_cycles(&in_model, &derived);
        false
    }

    /// For each cycle of underived classes, requires a node with no child on that cycle.
    fn forbid_cycles(&mut self, in_model: &Table<NodeId, bool>, derived: &Derivation) {
        let graph = self.graph;
        let is_underived = |class: &ClassId| derived.picks[*class] == NodeId::NONE;
        let component = components(
            graph.class_count(),
            graph.roots().iter().copied().filter(is_underived),
            |c| {
                let nodes = graph.nodes_of(c).filter(|&node| in_model[node]);
                nodes.flat_map(|node| graph.children(node).iter().copied().filter(is_underived))
            },
        );
        let mut members: Vec<_> = graph.classes().filter(|&c| component[c] != UNREACHED).collect();
        members.sort_by_key(|&class| component[class]);
        for cycle in members.chunk_by(|&a, &b| component[a] == component[b]) {
            let leaves_cycle = |&node: &NodeId| {
                graph.children(node).iter().all(|&child| component[child] != component[cycle[0]])
            };
            let exits: Vec<NodeId> = cycle
                .iter()
                .flat_map(|&class| graph.nodes_of(class))
                .filter(leaves_cycle)
                .collect();
            if exits.iter().any(|&node| in_model[node]) {
                continue;
            }
            let entered = new_literal(&mut self.solver);
            cycle.iter().for_each(|&class| self.require(vec![!self.needed[class], entered]));
            self.require(exits.iter().map(|&node| self.chosen[node]).chain([!entered]).collect());
        }
    }
}
