//! Records what a rule found: that two classes are equal, or that one refines the other.

use smallvec::{SmallVec, smallvec};

use super::rows::NONE;
use super::{Cause, Id, Kind, Node, StepKind, Terms};

/// How many classes are looked at to tell whether a term is plainly cheaper.
const CHEAPNESS_STEPS: usize = 12;

const LEAF_SEARCH_STEPS: usize = 64;

impl Terms<'_> {
    /// Records that `source` and `target` agree on all inputs and have the same leaves.
    /// Returns whether that is news.
    pub fn equate(&mut self, source: Id, target: Id, cause: Cause) -> bool {
        let ((a, a_is_same), (b, b_is_same)) =
            (self.resolve_exactly(source), self.resolve_exactly(target));
        if a == b || self.sort_of(a) != self.sort_of(b) {
            return false;
        }
        match (a_is_same, b_is_same) {
            (true, true) => {}
            (true, false) => return self.refine(a, b, cause),
            (false, true) => return self.refine(b, a, cause),
            (false, false) => return false,
        }
        let constant = [a, b].into_iter().find(|&class| self.is_constant(class));
        if constant.is_some_and(|class| !self.floats(class)) {
            return false;
        }
        self.record(StepKind::Equal, a, b, cause);
        let is_simpler = |target: Id, source: Id| {
            self.row(target).is_bare && !self.row(source).is_bare
                || self.is_constant(target) && self.is_leaf(source)
        };
        let subsumed = match () {
            _ if self.is_constant(a) && self.is_constant(b) => {
                self.contradiction = Some((a, b));
                return true;
            }
            _ if is_simpler(b, a) => Some((a, b)),
            _ if is_simpler(a, b) => Some((b, a)),
            _ => (!self.is_watched(a) && self.is_new_wrapper_of(a, b)).then_some((a, b)),
        };
        match subsumed.filter(|&(source, _)| !self.is_watched(source)) {
            Some((source, target)) => self.forward(source, target, true),
            None => {
                let class = self.union(a, b);
                self.replace_if_known(class);
            }
        }
        true
    }

    /// Records that `target` may stand for `source`, and has no other leaves than it.
    /// Returns whether that is news.
    pub fn refine(&mut self, source: Id, target: Id, cause: Cause) -> bool {
        self.add_step(source, target, cause, true)
    }

    /// [`Terms::refine`], for a step that only follows from one-way steps below `source`.
    pub fn refine_indirectly(&mut self, source: Id, target: Id, cause: Cause) -> bool {
        self.add_step(source, target, cause, false)
    }

    fn add_step(&mut self, source: Id, target: Id, cause: Cause, is_direct: bool) -> bool {
        let (a, b) = (self.find(source), self.resolve(target));
        if self.resolve(a) != a
            || a == b
            || self.sort_of(a) != self.sort_of(b)
            || self.is_constant(a)
        {
            return false;
        }
        if !self.is_watched(a) && self.is_plainly_cheaper(b, a) {
            self.replace(a, b, cause);
            return true;
        }
        let is_new = self.link(a, b);
        if is_new {
            self.record(StepKind::OneWay, a, b, cause);
            if self.is_watched(a) {
                self.prefer(a, b, is_direct);
            }
        }
        is_new
    }

    /// Lets `target` subsume `source` whatever it costs, unless a user's rule could use `source`.
    pub fn simplify_to(&mut self, source: Id, target: Id, cause: Cause) {
        if self.is_watched(source) {
            self.refine(source, target, cause);
        } else {
            self.replace(source, target, cause);
        }
    }

    /// Makes `target` take the place of `source` for good, whatever it costs.
    pub fn replace(&mut self, source: Id, target: Id, cause: Cause) {
        let (a, b) = (self.find(source), self.resolve(target));
        if a != b && self.resolve(a) == a {
            self.record(StepKind::OneWay, a, b, cause);
            self.forward(a, b, false);
        }
    }

    /// Lets rules see the op that gives `leaf` its value, though that op must stay where it is.
    pub fn add_view(&mut self, leaf: Id, view: Id) {
        let (leaf, view) = (self.find(leaf), self.resolve(view));
        if leaf != view && self.link(leaf, view) {
            let facts = *self.facts(view);
            self.learn(leaf, &facts);
        }
    }

    /// Whether computing `target` adds no more to what the input computes than `source` does.
    pub fn is_plainly_cheaper(&self, target: Id, source: Id) -> bool {
        if !self.floats(target) {
            return !self.floats(source) && self.row(target).height <= self.row(source).height;
        }
        let (source, height) = (self.find(source), self.row(source).height);
        let Some(budget) = self.cost(self.form_id(source)) else { return true };
        let mut spent = 0u32;
        let mut ops = 0;
        let mut open: SmallVec<[Id; 8]> = smallvec![target];
        for _ in 0..CHEAPNESS_STEPS {
            let Some(class) = open.pop() else { return true };
            let class = self.resolve(class);
            let row = self.row(class);
            let node = self.node(row.form);
            if class == source {
                return false;
            }
            // A taller class might have `source` below it.
            if node.operands().is_empty() && row.is_input
                || self.is_constant(class)
                || row.is_input && row.height <= height
            {
                continue;
            }
            spent = spent.saturating_add(self.cost(row.form).unwrap_or(u32::MAX));
            ops += usize::from(!matches!(node.kind(), Kind::Pack | Kind::Result(_)));
            if spent > budget || ops > 1 {
                return false;
            }
            open.extend_from_slice(node.operands());
        }
        false
    }

    /// Whether every leaf of `target` is a leaf of `source`, as far as a short search can tell.
    pub fn has_leaves_within(&self, target: Id, source: Id) -> bool {
        let below = |root: Id, known: &[Id]| {
            let mut found = vec![self.resolve(root)];
            let mut at = 0;
            while let Some(&class) = found.get(at).filter(|_| at < LEAF_SEARCH_STEPS) {
                at += 1;
                let node = self.form(class);
                for child in node.operands().iter().map(|&child| self.resolve(child)) {
                    if !known.contains(&class) && !found.contains(&child) {
                        found.push(child);
                    }
                }
            }
            (at == found.len(), found)
        };
        let (_, known) = below(source, &[]);
        let (is_complete, needed) = below(target, &known);
        is_complete && needed.iter().all(|&class| !self.is_leaf(class) || known.contains(&class))
    }

    /// Whether a class is a block argument, or a result of an op that stays in the skeleton.
    #[inline]
    pub fn is_leaf(&self, class: Id) -> bool {
        self.form(class).kind() == Kind::Leaf
    }

    /// Whether nothing uses `outer` yet, and it has `inner` at most two ops below it.
    fn is_new_wrapper_of(&self, outer: Id, inner: Id) -> bool {
        let holds = |node: Node| node.operands().iter().any(|&child| self.find(child) == inner);
        let node = self.form(outer);
        !self.row(outer).has_parent
            && self.floats(inner)
            && self.members(outer).nth(1).is_none()
            && (holds(node) || node.operands().iter().any(|&child| holds(self.form(child))))
    }

    /// Both classes are resolved, and differ.
    pub(super) fn forward(&mut self, source: Id, target: Id, exact: bool) {
        let row = self.rows.class_mut(source);
        debug_assert_eq!(row.forward, NONE);
        (row.forward, row.forward_is_exact) = (usize::from(target) as u32, exact);
        let (has_parent, is_input) = (row.has_parent, row.is_input);
        (self.has_stale, self.has_forwards) = (self.has_stale || has_parent, true);
        self.rows.class_mut(target).is_input |= is_input;
        self.rows.touch(source);
    }
}
