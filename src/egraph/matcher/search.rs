//! Walks the trie from one root. This is the hottest loop in satura.
//!
//! It recurses once for each test on a path, which the size of a pattern bounds.

use std::sync::LazyLock;

use super::Matcher;
use super::constants;
use super::frame::{Action, Frame, Match, Trail, register_for};
use super::views::Users;
use crate::dialect::scalar::{Flags, Lane};
use crate::egraph::Effort;
use crate::egraph::analysis::Facts;
use crate::egraph::terms::{Id, InputOp, InputOps, Kind, Node, Sort, Terms};
use crate::pdl::bytecode::{Block, CONSTANT, Entry, Instr, Outline, Program, Reg, Step, fold_tags};

/// How many nodes the search from one root may visit, at default and at maximal effort.
const VISITS: u32 = 4_000;
const MOST_VISITS: u32 = 1_000_000;

static NO_FACTS: LazyLock<Facts> = LazyLock::new(Facts::default);

#[inline]
fn outline(terms: &Terms, class: Id) -> Outline {
    let is_constant = terms.form(class).kind() == Kind::Constant;
    fold_tags(terms.tags(class)) | if is_constant { CONSTANT } else { 0 }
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
    pub fn of(program: &Program, terms: &Terms, node: Node) -> Option<Self> {
        let filter = program.filters.get(usize::from(node.tag()))?;
        let operand = |child: &Id| {
            let class = terms.find(*child);
            (class, outline(terms, class))
        };
        let first = operand(node.operands().first()?);
        let second = node.operands().get(1).map_or(first, operand);
        let is_same = first.0 == second.0;
        let is_let_through = filter.if_same && is_same
            || filter.if_bool && matches!(terms.lane(node.sort()), Lane::Int(1));
        let [straight, swapped] =
            if is_let_through { [true; 2] } else { filter.orders(first.1, second.1) };
        let orders = [straight, swapped && node.is_commutative() && !is_same];
        (orders != [false; 2]).then_some(Self { node, operands: [first, second], orders })
    }
}

pub(super) struct Search<'s, 't> {
    pub matcher: &'s Matcher<'s>,
    pub program: &'s Program,
    pub terms: &'s Terms<'t>,
    pub frame: &'s mut Frame,
    pub users: Option<&'s Users>,
    inputs: Option<&'s dyn InputOps>,
    /// The sort of the root, which may have no class.
    root: Sort,
    visits_left: u32,
}

impl<'s, 't> Search<'s, 't> {
    #[inline]
    pub fn new(matcher: &'s Matcher<'s>, terms: &'s Terms<'t>, frame: &'s mut Frame) -> Self {
        let visits_left = if terms.setting.effort == Effort::Max { MOST_VISITS } else { VISITS };
        Self {
            matcher,
            program: matcher.linked.program(),
            terms,
            frame,
            users: None,
            inputs: None,
            root: Sort(0),
            visits_left,
        }
    }

    /// Matches the scalar rules of `entry` at the node `id`.
    #[inline]
    pub fn start_at_node(&mut self, entry: Entry, id: Id, root: &Candidate) {
        for step in self.program.steps(self.program.entry(entry)) {
            let Some(case) = self.program.operator_case(step, root.node.tag()) else { continue };
            self.root = self.terms.plain(root.node.sort());
            self.frame.registers[0] = register_for(self.terms.find(id));
            if let Some(&third) = root.node.operands().get(2) {
                self.bind(3, self.terms.find(third), 0);
            }
            let trail = self.pass(root.node, Flags::empty(), Trail::START);
            for order in (0..2).filter(|&order| root.orders[order]) {
                for (reg, (class, outline)) in
                    [(1, root.operands[order]), (2, root.operands[1 - order])]
                {
                    (self.frame.registers[reg], self.frame.outlines[reg]) =
                        (register_for(class), outline);
                }
                self.run(case.block, trail);
            }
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
        self.visits_left = self.visits_left.saturating_sub(1);
        self.visits_left > 0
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
                Instr::Same(a, b) => self.frame.class(a) == self.frame.class(b),
                Instr::IsConstant(reg) => self.frame.outlines[usize::from(reg)] & CONSTANT != 0,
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

    /// Runs a step that few searches come to. Returns whether its block is yet to be run.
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

    #[inline(never)]
    fn each_node(&mut self, step: &Step, class: Id, out: Reg, trail: Trail) {
        let terms = self.terms;
        self.each_member(step, class, out, trail);
        for target in terms.refinements(class) {
            self.each_member(step, terms.resolve(target), out, trail.crossing());
        }
    }

    #[inline]
    fn each_member(&mut self, step: &Step, class: Id, out: Reg, trail: Trail) {
        let terms = self.terms;
        for node in terms.members(class).map(|id| terms.node(id)) {
            if !self.visit() {
                return;
            }
            let Some(case) = self.program.operator_case(step, node.tag()) else { continue };
            if case.guard.is_none_or(|guard| {
                self.frame.outlines[usize::from(guard.class)] & guard.outline != 0
            }) {
                self.enter(case.block, node, out, trail);
            }
        }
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
        self.frame.outlines[reg] = outline(self.terms, class);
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
        if let Some(block) = self.program.case(step, signed) {
            self.run(block, trail);
        }
        if let Some(block) =
            (unsigned != signed).then(|| self.program.case(step, unsigned)).flatten()
        {
            self.run(block, trail);
        }
    }

    /// Notes a match of a scalar rule, if its conditions hold.
    fn accept(&mut self, number: u32, trail: Trail) {
        let recipe = &self.program.recipes[number as usize];
        if !self.calculate(recipe) || !self.probe(recipe) {
            return;
        }
        let frame = &mut *self.frame;
        frame.matches.push(Match { action: Action::Cook(number), trail, start: frame.saved.len() });
        frame.saved.extend_from_slice(&frame.registers[..recipe.registers.into()]);
        frame.saved.extend(recipe.exported.iter().map(|&(slot, _)| frame.words[usize::from(slot)]));
    }
}
