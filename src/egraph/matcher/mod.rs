//! Runs the rules' bytecode over classes, and applies the rewrites.
//!
//! Each node is handled in two phases. The search only reads the graph, and notes the matches whose
//! conditions hold; then they are applied, the most promising first. Applying adds nodes, which are
//! handled in turn, so each level of nesting has its own [`Frame`] of scratch space.

#[cfg(test)]
mod agreement;
mod budget;
mod build;
mod constants;
mod create;
mod edit;
mod frame;
mod linked;
mod natives;
mod parts;
mod search;
mod views;

use std::cell::RefCell;
use std::cmp::Reverse;

use ahash::AHashMap;

use self::budget::Budget;
use self::create::Description;
use self::frame::{Action, Frame};
pub use self::linked::Linked;
use self::search::{Candidate, Search};
use self::views::{Readings, Users};
use super::terms::{Cause, Id, InputOp, InputOps, Node, OpaqueOp, Rewriter, Terms, Verdict};
use crate::ir::OpName;
use crate::pdl::bytecode::Entry;

/// The rules at work on one graph.
pub struct Matcher<'a> {
    linked: &'a Linked,
    /// The frames that are not in use. They are boxed so that taking one moves only a pointer.
    #[expect(clippy::vec_box)]
    frames: RefCell<Vec<Box<Frame>>>,
    budget: Budget,
    readings: RefCell<Readings>,
    /// The ops that rules have described so far; `None` for one that is not valid.
    completed: RefCell<AHashMap<Description, Option<OpaqueOp>>>,
}

impl<'a> Matcher<'a> {
    fn new(linked: &'a Linked) -> Self {
        Self {
            linked,
            frames: RefCell::default(),
            budget: Budget::default(),
            readings: RefCell::default(),
            completed: RefCell::default(),
        }
    }

    #[inline]
    fn with_frame<T>(&self, work: impl FnOnce(&mut Frame) -> T) -> T {
        let spare = self.frames.borrow_mut().pop();
        let mut frame =
            spare.unwrap_or_else(|| Box::new(Frame::new(self.linked.program().registers)));
        let result = work(&mut frame);
        frame.clear();
        self.frames.borrow_mut().push(frame);
        result
    }

    /// Puts the matches in the order in which they are applied: by benefit, then smallest first.
    fn sort(&self, frame: &mut Frame) {
        let (program, rules) = (self.linked.program(), self.linked.rules().all());
        if frame.matches.len() < 2 {
            return;
        }
        frame.matches.sort_by_key(|found| {
            let (rule, size) = match found.action {
                Action::Cook(recipe) => {
                    let recipe = &program.recipes[recipe as usize];
                    (recipe.rule, recipe.size)
                }
                Action::Run(script) => (program.scripts[script as usize].rule, u16::MAX),
            };
            (Reverse(rules[rule as usize].benefit), size, rule)
        });
    }

    /// Applies the rules with several roots, which need the users of each class.
    fn match_multi_root(&self, terms: &mut Terms) -> bool {
        if self.linked.program().entry(Entry::MultiRoot).is_empty() {
            return false;
        }
        let (users, mut changed) = (Users::new(terms), false);
        for id in (0..terms.node_count()).map(Id::from) {
            if !views::is_live_op(terms, id) {
                continue;
            }
            changed |= self.with_frame(|frame| {
                let mut search = Search::new(self, terms, frame);
                search.users = Some(&users);
                search.start_at_op(Entry::MultiRoot, terms.node(id), Some(terms.find(id)));
                self.sort(frame);
                self.edit(terms, frame, Some(id)).0
            });
        }
        changed
    }

    /// Applies the scalar rules that have matched at the node `id`.
    fn cook(&self, terms: &mut Terms, frame: &mut Frame, id: Id, node: Node) {
        for at in 0..frame.matches.len() {
            let found = frame.matches[at];
            let Action::Cook(recipe) = found.action else { continue };
            let recipe = &self.linked.program().recipes[recipe as usize];
            let rule = &self.linked.rules().all()[recipe.rule as usize];
            if terms.resolve(id) != terms.find(id) || recipe.size > 0 && !terms.has_room() {
                continue;
            }
            self.budget.spend(terms, rule, recipe.rule, id, |terms| {
                let cause = Cause::Rule(recipe.rule);
                match build::result(terms, frame, recipe, found, node) {
                    Some((result, true)) => terms.equate(id, result, cause),
                    Some((result, false)) => terms.refine(id, result, cause),
                    None => false,
                }
            });
        }
    }
}

impl Rewriter for Matcher<'_> {
    fn rewrite(&self, terms: &mut Terms, id: Id) {
        let node = terms.node(id);
        let has_general = !self.linked.program().entry(Entry::General).is_empty();
        let candidate = Candidate::of(self.linked.program(), terms, node);
        if candidate.is_none() && !has_general {
            return;
        }
        self.with_frame(|frame| {
            let mut search = Search::new(self, terms, frame);
            if has_general {
                search.start_at_op(Entry::General, node, Some(terms.find(id)));
            }
            if let Some(root) = &candidate {
                search.start_at_node(Entry::Scalar, id, root);
                if self.budget.has_fuel(terms, self.linked.wants_fuel) {
                    search.start_at_node(Entry::Explosive, id, root);
                }
            }
            if frame.matches.is_empty() {
                return;
            }
            self.sort(frame);
            if has_general {
                self.edit(terms, frame, Some(id));
            }
            self.cook(terms, frame, id, node);
        });
    }

    fn reach(&self) -> usize {
        self.linked.program().reach
    }

    fn rewrite_flagged(
        &self,
        terms: &mut Terms,
        inputs: &dyn InputOps,
        op: InputOp,
    ) -> Option<(Id, Cause)> {
        self.with_frame(|frame| {
            Search::new(self, terms, frame).start_at_input(inputs, op);
            self.sort(frame);
            (0..frame.matches.len()).find_map(|at| {
                let found = frame.matches[at];
                let Action::Cook(recipe) = found.action else { return None };
                let recipe = &self.linked.program().recipes[recipe as usize];
                let (result, _) = build::result(terms, frame, recipe, found, op.node)?;
                terms.floats(result).then_some((result, Cause::Rule(recipe.rule)))
            })
        })
    }

    fn watches(&self, name: OpName) -> bool {
        self.linked.mentions(name)
    }

    fn rewrite_effect(&self, terms: &mut Terms, node: Node) -> Option<(Verdict, Cause)> {
        self.with_frame(|frame| {
            Search::new(self, terms, frame).start_at_op(Entry::General, node, None);
            self.sort(frame);
            self.edit(terms, frame, None).1
        })
    }

    fn finish_round(&self, terms: &mut Terms) -> bool {
        let before = terms.node_count();
        for id in self.budget.resume(terms) {
            self.rewrite(terms, id);
        }
        self.match_multi_root(terms) || terms.node_count() != before
    }
}

impl Drop for Matcher<'_> {
    fn drop(&mut self) {
        self.budget.backed_off().for_each(|rule| self.linked.note_backed_off(rule));
    }
}
