//! E-matching: runs the rules' bytecode over e-classes, and applies the rewrites.
//!
//! Each root is handled in two phases. The search only reads the graph, and notes the matches whose
//! conditions hold; then they are applied, the most promising first. Applying adds nodes, which the
//! simplifying rules handle in turn, so each level of nesting has its own [`Frame`] of scratch space.

#[cfg(test)]
mod agreement;
mod apply;
mod build;
mod constants;
mod create;
mod edit;
mod explore;
mod frame;
mod linked;
mod natives;
mod parts;
mod plain;
mod probe;
mod search;
mod views;

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::sync::Arc;

use ahash::AHashMap;

use self::apply::Applier;
pub(crate) use self::create::Description;
use self::explore::Explorer;
use self::frame::{Action, Frame, Match};
pub use self::linked::Linked;
pub use self::probe::{Attempt, Probe};
use self::search::{Candidate, Search};
use self::views::Readings;
use super::Budget;
use super::terms::{
    Cause, Exploration, Id, InputOp, InputOps, Node, OpaqueId, Rewriter, Terms, Verdict,
};
use crate::ir::OpName;
use crate::pdl::Rules;
use crate::pdl::bytecode::{Entry, PLAIN_REGISTERS, Program};

/// The rules at work on one graph.
pub struct Matcher {
    linked: Arc<Linked>,
    /// The frames that are not in use. They are boxed so that taking one moves only a pointer.
    #[expect(clippy::vec_box)]
    frames: RefCell<Vec<Box<Frame>>>,
    explorer: RefCell<Explorer>,
    readings: RefCell<Readings>,
    /// The ops that rules have built so far, by their parts; `None` for one that is not valid.
    built: RefCell<AHashMap<Box<[u32]>, Option<OpaqueId>>>,
    /// For each op that a plain rule builds.
    last_built: Box<[Cell<plain::LastBuilt>]>,
    /// Some search has stopped before it had seen all matches.
    is_out_of_fuel: Cell<bool>,
}

impl Matcher {
    fn new(linked: Arc<Linked>) -> Self {
        Self {
            last_built: vec![Cell::new(None); linked.program().plain_ops as usize].into(),
            linked,
            frames: RefCell::default(),
            explorer: RefCell::default(),
            readings: RefCell::default(),
            built: RefCell::default(),
            is_out_of_fuel: Cell::new(false),
        }
    }

    #[inline]
    fn with_frame<T>(&self, work: impl FnOnce(&mut Frame) -> T) -> T {
        let spare = self.frames.borrow_mut().pop();
        let mut frame = spare.unwrap_or_else(|| {
            Box::new(Frame::new(self.linked.program().registers.max(PLAIN_REGISTERS)))
        });
        let result = work(&mut frame);
        frame.clear();
        self.frames.borrow_mut().push(frame);
        result
    }

    /// The number of the rule that has matched.
    #[inline]
    fn rule_of(&self, action: Action) -> u32 {
        rule_of(self.linked.program(), action)
    }

    /// Puts the matches in the order in which they are applied.
    #[inline]
    fn sort(&self, frame: &mut Frame) {
        let key = |found: &Match| precedence(self.linked.rules(), found.action);
        if !frame.matches.is_sorted_by(|a, b| a.action == b.action || key(a) <= key(b)) {
            frame.matches.sort_by_key(key);
        }
    }
}

#[inline]
fn rule_of(program: &Program, action: Action) -> u32 {
    match action {
        Action::Cook(recipe) => program.recipes[recipe as usize].rule,
        Action::Run(script) => program.scripts[script as usize].rule,
        Action::Plain(rule) => program.scripts[program.plain[rule as usize].script as usize].rule,
    }
}

/// Orders the matches at one root: by benefit, then smallest first, then by what their rules say.
fn precedence(rules: &Rules, action: Action) -> (Reverse<u16>, u16, u64, u32) {
    let size = match action {
        Action::Cook(recipe) => rules.program().recipes[recipe as usize].size,
        Action::Run(_) | Action::Plain(_) => u16::MAX,
    };
    let number = rule_of(rules.program(), action);
    let rule = &rules.all()[number as usize];
    (Reverse(rule.benefit), size, rule.fingerprint, number)
}

impl Rewriter for Matcher {
    fn rewrite(&self, terms: &mut Terms, id: Id) {
        let (node, program) = (terms.node(id), self.linked.program());
        if program.entry(Entry::Scalar).is_empty() {
            return;
        }
        let Some(root) = Candidate::of(program, terms, node, false) else { return };
        self.with_frame(|frame| {
            Search::simplifying(self, terms, frame).start_at_node(Entry::Scalar, id, &root);
            self.sort(frame);
            for at in 0..frame.matches.len() {
                if terms.resolve(id) == terms.find(id) {
                    let may_grow = terms.has_room();
                    Applier::new(self, terms, frame.matches[at], may_grow).apply(frame, id);
                }
            }
        });
    }

    fn reach(&self) -> usize {
        self.linked.program().reach(Entry::Scalar).max(1)
    }

    fn explore(&self, terms: &mut Terms, budget: &Budget) -> Exploration {
        self.explorer.borrow_mut().round(self, terms, budget)
    }

    fn has_user_rules(&self) -> bool {
        self.linked.has_user_rules
    }

    fn watches_scalar(&self, terms: &Terms, node: Node) -> bool {
        let program = self.linked.program();
        let is_named = || {
            let readings = self.readings.borrow_mut().of(terms, node);
            readings.iter().any(|reading| self.linked.watches(reading.0))
        };
        program.watched_operators & Node::tag_bit(node.tag()) != 0
            || !program.scripts.is_empty() && is_named()
    }

    fn rewrite_flagged(
        &self,
        terms: &mut Terms,
        inputs: &dyn InputOps,
        op: InputOp,
    ) -> Option<(Id, Cause)> {
        self.with_frame(|frame| {
            Search::simplifying(self, terms, frame).start_at_input(inputs, op);
            self.sort(frame);
            (0..frame.matches.len()).find_map(|at| {
                let found = frame.matches[at];
                let Action::Cook(recipe) = found.action else { return None };
                let recipe = &self.linked.program().recipes[recipe as usize];
                let result =
                    Applier::new(self, terms, found, true).build(frame, recipe, op.node)?;
                terms.floats(result).then_some((result, Cause::Rule(recipe.rule)))
            })
        })
    }

    fn watches(&self, name: OpName) -> bool {
        self.linked.watches(name)
    }

    fn rewrite_effect(&self, terms: &mut Terms, node: Node) -> Option<(Verdict, Cause)> {
        self.with_frame(|frame| {
            Search::exploring(self, terms, frame).start_at_effect(node);
            self.sort(frame);
            (0..frame.matches.len()).find_map(|at| {
                let found = frame.matches[at];
                let Action::Run(script) = found.action else { return None };
                let script = &self.linked.program().scripts[script as usize];
                let verdict = Applier::new(self, terms, found, true).edit(frame, script)?;
                Some((verdict, Cause::Rule(script.rule)))
            })
        })
    }
}
