//! Applies one match of any rule: adds the nodes of its result, and relates that to its root.

use super::Matcher;
use super::frame::{Action, Frame, Match};
use crate::egraph::terms::{Cause, Id, Node, Terms, Visit};

/// The application of one match.
pub(super) struct Applier<'a, 't> {
    pub matcher: &'a Matcher,
    pub terms: &'a mut Terms<'t>,
    pub found: Match,
    /// Without this, the match is applied only if all its nodes are in the graph.
    may_grow: bool,
    /// It needs a node that it may not add.
    is_withheld: bool,
    /// The result is equal to the root so far, and does not just refine it.
    pub is_exact: bool,
    /// The ops that it replaces are safe to run anywhere, so the rule says that its new ops are too.
    pub vouches: bool,
    /// The nodes of the result, if proofs are recorded.
    built: Vec<Visit>,
}

impl<'a, 't> Applier<'a, 't> {
    #[inline]
    pub fn new(
        matcher: &'a Matcher,
        terms: &'a mut Terms<'t>,
        found: Match,
        may_grow: bool,
    ) -> Self {
        let (is_exact, built) = (!found.trail.one_way, Vec::new());
        Self {
            matcher,
            terms,
            found,
            may_grow,
            is_withheld: false,
            is_exact,
            vouches: false,
            built,
        }
    }

    /// Applies the match, which was found at the node `root`. Returns whether it had to be withheld.
    #[inline]
    pub fn apply(mut self, frame: &mut Frame, root: Id) -> bool {
        let program = self.matcher.linked.program();
        match self.found.action {
            Action::Cook(recipe) => {
                let recipe = &program.recipes[recipe as usize];
                if let Some(result) = self.build(frame, recipe, self.terms.node(root)) {
                    self.relate(frame, root, result, self.is_exact && !recipe.one_way);
                }
            }
            Action::Plain(rule) => drop(self.apply_plain(frame, &program.plain[rule as usize])),
            Action::Run(script) => drop(self.edit(frame, &program.scripts[script as usize])),
        }
        self.is_withheld
    }

    /// The class of a node of the result.
    #[inline]
    pub fn add(&mut self, node: Node) -> Option<Id> {
        let (resolved, has_equal_children) = self.terms.resolve_children(node);
        let id = match self.terms.lookup_node(resolved) {
            Some(known) => known,
            None if self.may_grow || node.operands().is_empty() && self.terms.has_room() => {
                self.terms.insert(resolved, false)
            }
            None => {
                self.is_withheld = true;
                return None;
            }
        };
        if self.vouches && self.terms.cost(id).is_none() {
            self.terms.vouch_for(id);
        }
        let (class, is_equal) = self.terms.resolve_exactly(id);
        self.is_exact &= has_equal_children && is_equal;
        if self.terms.records_proofs() {
            self.built.push(Visit { via: class, id, node: Some(node) });
        }
        Some(class)
    }

    /// Records that `target` is equal to `source`, or refines it.
    #[inline]
    pub fn relate(&mut self, frame: &Frame, source: Id, target: Id, is_exact: bool) {
        if self.terms.find(source) == self.terms.find(target) {
            return;
        }
        let (terms, cause) =
            (&mut *self.terms, Cause::Rule(self.matcher.rule_of(self.found.action)));
        let step = terms.steps().len();
        let is_news = match (is_exact, self.found.trail.crossed) {
            (true, _) => terms.equate(source, target, cause),
            (false, false) => terms.refine(source, target, cause),
            (false, true) => terms.refine_indirectly(source, target, cause),
        };
        if is_news && terms.records_proofs() {
            let top = self.built.iter().rposition(|visit| visit.via == target);
            let built = match top {
                Some(top) => self.built[..=top].iter().rev().copied().collect(),
                None => vec![Visit { via: target, id: target, node: None }],
            };
            terms.record_sides(step, frame.visits_of(self.found).to_vec(), built);
        }
    }
}
