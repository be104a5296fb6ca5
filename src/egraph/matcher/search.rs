//! Walks the trie from one root. This is the hottest loop in satura.
//!
//! It recurses once for each test on a path, which the size of a pattern bounds.

use std::sync::LazyLock;

use super::Matcher;
use super::constants;
use super::frame::{Action, Frame, Trail, register_for};
use super::views::Users;
use crate::dialect::scalar::{Flags, Lane};
use crate::egraph::Effort;
use crate::egraph::analysis::Facts;
use crate::egraph::terms::{Changes, Id, InputOp, InputOps, Kind, Node, Sort, Terms, Visit};
use crate::pdl::bytecode::{
    Agreement, Block, CONSTANT, Entry, Instr, Outline, Program, Reg, Step, fold_tags,
};

/// How many nodes the search from one root may visit: to simplify at default effort, and otherwise.
const VISITS: u32 = 4_000;
const MOST_VISITS: u32 = 1_000_000;

/// Among so many first nodes of a class, those of the current round are seen. That lets a rewrite run
/// up a long chain in one round. In a large class it would build on classes that are about to merge.
const EARLY_MEMBERS: usize = 3;

static NO_FACTS: LazyLock<Facts> = LazyLock::new(Facts::default);

#[inline]
fn outline(terms: &Terms, class: Id, follows_edges: bool) -> Outline {
    let own = |class| {
        let is_constant = terms.form(class).kind() == Kind::Constant;
        fold_tags(terms.tags(class)) | if is_constant { CONSTANT } else { 0 }
    };
    if follows_edges && terms.has_refinements(class) {
        return terms.reachable(class).into_iter().fold(0, |all, class| all | own(class));
    }
    own(class)
}

/// A scalar node that the filter of its operator lets through.
pub(super) struct Candidate {
    node: Node,
    /// The first two operands; the first twice if it has one.
    operands: [(Id, Outline); 2],
    /// Whether a rule may match them as they are, and swapped.
    orders: [bool; 2],
}

impl Candidate {
    #[inline]
    pub fn of(program: &Program, terms: &Terms, node: Node, follows_edges: bool) -> Option<Self> {
        let filter = program.filters.get(usize::from(node.tag()))?;
        let mut candidate = Self::unfiltered(terms, node, follows_edges)?;
        let [first, second] = candidate.operands;
        let may_be_same = || {
            first.0 == second.0
                || follows_edges
                    && (terms.has_refinements(first.0) || terms.has_refinements(second.0))
        };
        if filter.if_same && may_be_same()
            || filter.if_bool && matches!(terms.lane(node.sort()), Lane::Int(1))
        {
            return Some(candidate);
        }
        let [straight, swapped] = filter.orders(first.1, second.1);
        candidate.orders = [straight, swapped && candidate.orders[1]];
        (candidate.orders != [false; 2]).then_some(candidate)
    }

    #[inline]
    pub fn unfiltered(terms: &Terms, node: Node, follows_edges: bool) -> Option<Self> {
        let operand = |child: &Id| {
            let class = terms.find(*child);
            (class, outline(terms, class, follows_edges))
        };
        let first = operand(node.operands().first()?);
        let second = node.operands().get(1).map_or(first, operand);
        let orders = [true, node.is_commutative() && first.0 != second.0];
        Some(Self { node, operands: [first, second], orders })
    }
}

pub(super) struct Search<'s, 't> {
    pub matcher: &'s Matcher,
    pub program: &'s Program,
    pub terms: &'s Terms<'t>,
    pub frame: &'s mut Frame,
    pub users: Option<&'s Users>,
    /// Whether it looks for all matches, however many one-way edges they cross.
    pub follows_edges: bool,
    /// If there are these, it looks only for the matches that pass a changed node and are no detours.
    pub changes: Option<&'s Changes>,
    /// It may have left out a detour.
    pub has_detours: bool,
    /// The trail at the root.
    pub start: Trail,
    inputs: Option<&'s dyn InputOps>,
    /// The sort of the root, which may have no class.
    root: Sort,
    visits: u32,
    most_visits: u32,
    /// Its caller searches again if it stops early.
    is_a_part: bool,
}

impl<'s, 't> Search<'s, 't> {
    #[inline]
    pub fn simplifying(matcher: &'s Matcher, terms: &'s Terms<'t>, frame: &'s mut Frame) -> Self {
        Self {
            matcher,
            program: matcher.linked.program(),
            terms,
            frame,
            users: None,
            follows_edges: false,
            changes: None,
            has_detours: false,
            start: Trail::START,
            inputs: None,
            root: Sort(0),
            visits: 0,
            most_visits: if terms.setting.effort == Effort::Max { MOST_VISITS } else { VISITS },
            is_a_part: false,
        }
    }

    #[inline]
    pub fn exploring(matcher: &'s Matcher, terms: &'s Terms<'t>, frame: &'s mut Frame) -> Self {
        Self {
            follows_edges: true,
            most_visits: MOST_VISITS,
            ..Self::simplifying(matcher, terms, frame)
        }
    }

    /// This search, which may stop after so much work.
    pub fn within(self, work: usize) -> Self {
        Self {
            most_visits: work.min(self.most_visits as usize) as u32,
            is_a_part: work < self.most_visits as usize,
            ..self
        }
    }

    /// About how many nodes it has visited.
    #[inline]
    pub fn work(&self) -> usize {
        self.visits as usize
    }

    /// Matches the scalar rules of `entry` at the node `id`.
    #[inline]
    pub fn start_at_node(&mut self, entry: Entry, id: Id, root: &Candidate) {
        for step in self.program.steps(self.program.entry(entry)) {
            let Some(case) = self.program.operator_case(step, root.node.tag()) else { continue };
            let class = self.terms.find(id);
            self.root = self.terms.plain(root.node.sort());
            self.frame.registers[0] = register_for(class);
            if let Some(&third) = root.node.operands().get(2) {
                self.bind(3, self.terms.find(third), 0);
            }
            let trail = self.pass(root.node, Flags::empty(), self.start);
            self.passing(class, id, |search| {
                for order in (0..2).filter(|&order| root.orders[order]) {
                    for (reg, (class, outline)) in
                        [(1, root.operands[order]), (2, root.operands[1 - order])]
                    {
                        (search.frame.registers[reg], search.frame.outlines[reg]) =
                            (register_for(class), outline);
                    }
                    search.run(case.block, trail);
                }
            });
        }
    }

    /// Matches the rules that test integer flags at an op of the input.
    #[inline]
    pub fn start_at_input(&mut self, inputs: &'s dyn InputOps, op: InputOp) {
        (self.inputs, self.root) = (Some(inputs), self.terms.plain(op.node.sort()));
        for step in self.program.steps(self.program.entry(Entry::Flagged)) {
            if let Instr::InputOp { out, .. } = step.instr {
                self.enter_input(step, op, out, Trail::START.crossing());
            }
        }
    }

    /// Whether the search may visit one more node.
    #[inline]
    pub fn visit(&mut self) -> bool {
        if self.visits >= self.most_visits {
            self.matcher.is_out_of_fuel.set(self.matcher.is_out_of_fuel.get() || !self.is_a_part);
            return false;
        }
        self.visits += 1;
        if self.follows_edges {
            self.visits = self.visits.saturating_add(self.terms.take_edge_work());
        }
        true
    }

    /// The trail after the node `id`, unless no match through it is wanted in this round. `descends`
    /// tells whether a further node may follow.
    #[inline]
    pub fn arrive(&mut self, id: Id, descends: bool, mut trail: Trail) -> Option<Trail> {
        let Some(changes) = self.changes else { return Some(trail) };
        if usize::from(id) < changes.nodes.len() {
            if changes.superseded.contains(id.into()) {
                self.has_detours = true;
                return None;
            }
            trail.is_fresh |= changes.nodes.contains(id.into());
            return (trail.is_fresh || descends).then_some(trail);
        }

        Some(Trail { is_fresh: true, ..trail })
    }

    /// The nodes of a class that this round sees. One that follows a new node has just joined the class,
    /// so it counts as changed in the next round.
    #[inline]
    pub fn members(&self, class: Id) -> impl Iterator<Item = Id> + use<'s, 't> {
        let end = self.changes.map_or(usize::MAX, |changes| changes.nodes.len());
        let is_seen = move |&(at, id): &(usize, Id)| usize::from(id) < end || at < EARLY_MEMBERS;
        self.terms.members(class).enumerate().take_while(is_seen).map(|member| member.1)
    }

    /// Runs `rest` with the node `id`, which the class `via` has led to, on the path of a proof.
    #[inline]
    pub fn passing(&mut self, via: Id, id: Id, rest: impl FnOnce(&mut Self)) {
        let (terms, length) = (self.terms, self.frame.path.len());
        if terms.records_proofs() {
            let node = Some(terms.node(id).map(|child| terms.find(child)));
            self.frame.path.push(Visit { via, id, node });
        }
        rest(self);
        self.frame.path.truncate(length);
    }

    /// Notes on the path of a proof that a match takes `class` for its refinement `taken`.
    pub fn note_refinement(&mut self, class: Id, taken: Id) {
        if self.terms.records_proofs() && class != taken {
            self.frame.path.push(Visit { via: class, id: taken, node: None });
        }
    }

    /// The class that two different classes agree on, if there is one.
    pub fn agreed(&self, a: Id, b: Id, agreement: Agreement) -> Option<Id> {
        match agreement {
            _ if !self.follows_edges => None,
            Agreement::Identical => None,
            Agreement::Joinable => self.terms.common_refinement(a, b),
            Agreement::Reaching => {
                (self.terms.has_refinements(b) && self.terms.reachable(b).contains(&a)).then_some(a)
            }
        }
    }

    /// The sort of the class in a register.
    #[inline]
    pub fn sort(&self, reg: Reg) -> Sort {
        if reg == 0 { self.root } else { self.terms.sort_of(self.frame.class(reg)) }
    }

    /// What is known of the class in a register.
    #[inline]
    pub fn facts(&self, reg: Reg) -> &'s Facts {
        match self.inputs {
            Some(_) if reg == 0 => &NO_FACTS,
            _ => self.terms.facts(self.frame.class(reg)),
        }
    }

    pub fn run(&mut self, block: Block, trail: Trail) {
        let (program, terms) = (self.program, self.terms);
        let mut steps = program.steps(block);
        while let [step, rest @ ..] = steps {
            steps = rest;
            let passes = match step.instr {
                Instr::EachNode { class, out } => {
                    if self.frame.outlines[usize::from(class)] & fold_tags(step.keys) != 0 {
                        self.each_node(step, self.frame.class(class), out, trail);
                    }
                    continue;
                }
                Instr::Same(a, b, _) => {
                    self.frame.class(a) == self.frame.class(b)
                        || self.follows_edges && self.run_on_refinement(step, trail)
                }
                Instr::IsConstant(reg) => {
                    self.frame.outlines[usize::from(reg)] & CONSTANT != 0
                        && (!self.follows_edges || self.run_on_refinement(step, trail))
                }
                Instr::Admits { class, bound, or_opaque } => {
                    let lane = terms.lane(self.sort(class));
                    bound.admits(lane) || or_opaque && matches!(lane, Lane::Other)
                }
                Instr::HasFlags(flags) => trail.flags.contains(flags),
                _ => self.run_rare(step, trail),
            };
            match passes {
                true if steps.is_empty() => steps = program.steps(step.then),
                true => self.run(step.then, trail),
                false => {}
            }
        }
    }

    /// Runs a test that may pass for a refinement of the class in its register, with that in its
    /// place. Returns whether its block is yet to be run.
    #[inline(never)]
    fn run_on_refinement(&mut self, step: &Step, trail: Trail) -> bool {
        let (terms, frame) = (self.terms, &*self.frame);
        let (regs, taken) = match step.instr {
            Instr::Same(a, b, how) => ([a, b], self.agreed(frame.class(a), frame.class(b), how)),
            Instr::IsConstant(reg) if !terms.is_constant(frame.class(reg)) => {
                let is_constant = |&class: &Id| terms.form(class).kind() == Kind::Constant;
                ([reg; 2], terms.reachable(frame.class(reg)).into_iter().find(is_constant))
            }
            _ => return true,
        };
        let Some(taken) = taken else { return false };
        let (length, classes) = (frame.path.len(), regs.map(|reg| frame.class(reg)));
        for (reg, class) in regs.into_iter().zip(classes) {
            self.note_refinement(class, taken);
            self.bind(reg.into(), taken, 0);
        }
        self.run(step.then, trail.crossing());
        regs.into_iter().zip(classes).for_each(|(reg, class)| self.bind(reg.into(), class, 0));
        self.frame.path.truncate(length);
        false
    }

    /// Runs a step that few simplifying searches come to. Returns whether its block is yet to be run.
    #[inline(never)]
    fn run_rare(&mut self, step: &Step, trail: Trail) -> bool {
        match step.instr {
            Instr::NotConstant(reg) => return !self.terms.is_constant(self.frame.class(reg)),
            Instr::SameType(a, b) => return self.sort(a) == self.sort(b),
            Instr::InFamily(family) => return trail.family == family,
            Instr::Integer(reg) => self.switch_on_integer(step, self.frame.class(reg), trail),
            Instr::InputOp { value, out } => {
                let value = (self.frame.registers[usize::from(value)] >> 32) as u32;
                if let Some(op) = self.inputs.and_then(|inputs| inputs.op(value)) {
                    self.enter_input(step, op, out, trail);
                }
            }
            Instr::Cook(recipe) => self.accept(recipe, trail),
            _ => return self.run_general(step, trail),
        }
        false
    }

    /// Calls `visit` for `class`, and then for the classes that one-way edges lead to from it.
    #[inline]
    pub fn each_holder(&mut self, class: Id, trail: Trail, visit: impl Fn(&mut Self, Id, Trail)) {
        let terms = self.terms;
        visit(self, class, trail);
        if !terms.has_refinements(class) {
            return;
        }
        if self.changes.is_some() {
            self.has_detours = true;
            return;
        }
        let holders = match self.follows_edges {
            true => terms.reachable(class).into_iter().skip(1).collect(),
            false => terms.refinements(class).map(|target| terms.resolve(target)).collect(),
        };
        let holders: smallvec::SmallVec<[Id; 8]> = holders;
        holders.into_iter().for_each(|holder| visit(self, holder, trail.crossing()));
    }

    #[inline(never)]
    fn each_node(&mut self, step: &Step, class: Id, out: Reg, trail: Trail) {
        self.each_holder(class, trail, |search, holder, trail| {
            let terms = search.terms;
            for id in search.members(holder) {
                if !search.visit() {
                    return;
                }
                let node = terms.node(id);
                let Some(case) = search.program.operator_case(step, node.tag()) else { continue };
                if case.guard.is_none_or(|guard| {
                    search.frame.outlines[usize::from(guard.class)] & guard.outline != 0
                }) && let Some(trail) = search.arrive(id, case.descends, trail)
                {
                    search.passing(class, id, |search| search.enter(case.block, node, out, trail));
                }
            }
        });
    }

    fn enter(&mut self, block: Block, node: Node, out: Reg, trail: Trail) {
        for (reg, &child) in (usize::from(out)..).zip(node.operands()) {
            self.bind(reg, self.terms.find(child), 0);
        }
        self.in_each_order(block, node, out, self.pass(node, Flags::empty(), trail));
    }

    fn enter_input(&mut self, step: &Step, op: InputOp, out: Reg, trail: Trail) {
        let Some(case) = self.program.operator_case(step, op.node.tag()) else { return };
        for ((reg, &child), value) in (usize::from(out)..).zip(op.node.operands()).zip(op.operands)
        {
            self.bind(reg, self.terms.resolve(child), value);
        }
        self.in_each_order(case.block, op.node, out, self.pass(op.node, op.flags, trail));
    }

    #[inline]
    fn bind(&mut self, reg: usize, class: Id, value: u32) {
        self.frame.registers[reg] = u64::from(value) << 32 | register_for(class);
        self.frame.outlines[reg] = outline(self.terms, class, self.follows_edges);
        self.has_detours |= self.changes.is_some() && self.terms.has_refinements(class);
    }

    /// The trail after a scalar node, of which the input's op has `flags`.
    #[inline]
    pub fn pass(&self, node: Node, flags: Flags, trail: Trail) -> Trail {
        let mut trail = Trail { flags, family: node.family(), ..trail };
        if let Some(operator) =
            node.operator().filter(|operator| operator.is_float() || operator.is_select())
        {
            let fast = self.terms.flags(node.sort());
            trail.flags |= fast;
            trail.one_way |= !fast.is_empty();
            if operator.is_float() {
                trail.common = Some(trail.common.map_or(fast, |common| common & fast));
            }
        }
        trail
    }

    #[inline]
    fn in_each_order(&mut self, block: Block, node: Node, out: Reg, trail: Trail) {
        let (first, second) = (usize::from(out), usize::from(out) + 1);
        self.run(block, trail);
        if node.is_commutative() && self.frame.registers[first] != self.frame.registers[second] {
            self.frame.registers.swap(first, second);
            self.frame.outlines.swap(first, second);
            self.run(block, trail);
        }
    }

    #[inline]
    fn switch_on_integer(&mut self, step: &Step, class: Id, trail: Trail) {
        let terms = self.terms;
        let (signed, unsigned) = match (terms.lane(terms.sort_of(class)).width(), terms.word(class))
        {
            (Some(width), Some(word)) => (constants::sign_extend(word, width), word as i64),
            _ => match terms.bits(class).and_then(|bits| bits.to_i64()) {
                Some(value) => (value, value),
                None => return,
            },
        };
        for key in [Some(signed), (unsigned != signed).then_some(unsigned)].into_iter().flatten() {
            if let Some(case) = self.program.case(step, key) {
                self.run(case.block, trail);
            }
        }
    }

    /// Notes a match of a scalar rule, if its conditions hold.
    fn accept(&mut self, number: u32, trail: Trail) {
        let recipe = &self.program.recipes[number as usize];
        if !trail.is_fresh || !self.calculate(recipe) || !self.probe(recipe) {
            return;
        }
        let frame = &mut *self.frame;
        frame.accept(Action::Cook(number), trail, recipe.registers.into());
        frame.saved.extend(recipe.exported.iter().map(|&(slot, _)| frame.words[usize::from(slot)]));
    }
}
