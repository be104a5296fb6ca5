//! Reads a chain of rule applications off the recorded steps.
//!
//! Each id stands for the term that it was added as. Steps join ids, so a path of steps joins two
//! terms. Before a rule applies, its root is rewritten into the instance that the rule matched, and
//! that uses only earlier steps, so the recursion ends.

use std::collections::VecDeque;
use std::rc::Rc;

use ahash::AHashMap;

use super::congruence::CONGRUENCE;
use super::{Cause, Id, Node, StepKind, Terms, Visit};
use crate::pdl::Rules;
use crate::pdl::pattern::{DefKind, Pattern, Var};

/// The most steps that are looked at for one chain, and how deep they may nest.
const MOST_WORK: usize = 2_000_000;
const MOST_DEPTH: usize = 300;

/// A term. The children of `node` mean nothing.
#[derive(Debug)]
pub struct Tree {
    pub node: Node,
    pub children: Vec<Rc<Tree>>,
}

/// One rewrite of a whole term.
#[derive(Clone, Debug)]
pub struct Link {
    pub cause: Cause,
    /// The rule is applied from its right to its left.
    pub is_reversed: bool,
    /// The rule's right side only refines its left.
    pub is_one_way: bool,
    pub before: Rc<Tree>,
    pub after: Rc<Tree>,
}

type Chain = Vec<Link>;

fn reversed(chain: Chain) -> Chain {
    let flip = |link: Link| Link {
        is_reversed: !link.is_reversed,
        before: link.after,
        after: link.before,
        ..link
    };
    chain.into_iter().rev().map(flip).collect()
}

/// A term, and a chain that leads to it or from it.
type Converted = (Rc<Tree>, Chain);

/// One side of a rule's application, from one of its ops down.
#[derive(Clone, Copy)]
struct Instance<'p> {
    visits: &'p [Visit],
    at: usize,
    /// That op in the text of the rule, if it is known. Classes alone do not tell a variable from an
    /// op that is equal to it.
    written: Option<(&'p Pattern, Var)>,
    /// The visits of a built side go from right to left.
    is_built: bool,
}

impl Instance<'_> {
    /// The part at one operand of `node`, which is the op here. `None` if that is a variable.
    fn below(self, node: Node, position: usize) -> Option<Self> {
        let operands = node.operands();
        let written = self.written.filter(|_| !node.is_commutative()).and_then(|(pattern, var)| {
            let list = &pattern.operation(var)?.operands;
            let is_single = |&it: &Var| !pattern.is_range(it) || pattern.producer(it).is_some();
            (list.len() == operands.len() && list.iter().all(is_single)).then_some((pattern, list))
        });
        let (mut twins, mut part) = (0, None);
        if let Some((pattern, list)) = written {
            let op_at = |at: usize| {
                pattern.producer(list[at]).filter(|&op| (op >= pattern.rewrite) == self.is_built)
            };
            let earlier = if self.is_built { position + 1..list.len() } else { 0..position };
            twins = earlier
                .filter(|&at| operands[at] == operands[position] && op_at(at).is_some())
                .count();
            part = op_at(position).map(|op| (pattern, op));
            if part.is_none() && list[position] < pattern.rewrite {
                let is_refined = |&at: &usize| {
                    self.visits[at].node.is_none() && self.visits[at].via == operands[position]
                };
                let at = (self.at + 1..self.visits.len()).find(is_refined)?;
                return Some(Self { at, written: None, ..self });
            }
        }
        let named = (self.at + 1..self.visits.len())
            .filter(|&at| self.visits[at].via == operands[position]);
        Some(Self { at: named.take(twins + 1).last()?, written: part, ..self })
    }
}
struct Prover<'p, 'a> {
    terms: &'p Terms<'a>,
    rules: &'p Rules,
    originals: &'p [Node],
    /// For each id, the steps that can be taken from it, in order, and where to.
    leaving: AHashMap<Id, Vec<(usize, Id)>>,
    trees: AHashMap<Id, Rc<Tree>>,
    work: usize,
    depth: usize,
}

impl Terms<'_> {
    /// The term `from`, and the rewrites from it to the term `to`, by way of `meeting`, which refines both.
    ///
    /// `None` if proofs were not recorded, no steps lead there, or the chain is too long.
    pub fn prove(
        &self,
        rules: &Rules,
        from: Id,
        meeting: Id,
        to: Id,
    ) -> Option<(Rc<Tree>, Vec<Link>)> {
        let mut leaving: AHashMap<Id, Vec<(usize, Id)>> = AHashMap::new();
        for (at, step) in self.steps().iter().enumerate() {
            leaving.entry(step.source).or_default().push((at, step.target));
            if step.kind == StepKind::Equal {
                leaving.entry(step.target).or_default().push((at, step.source));
            }
        }
        let originals = self.trace.originals.as_deref()?;
        let trees = AHashMap::new();
        let mut prover =
            Prover { terms: self, rules, originals, leaving, trees, work: 0, depth: 0 };
        let now = self.steps().len();
        let chain = match prover.between(from, to, now) {
            Some(chain) => chain,
            None => {
                let first = prover.between(from, meeting, now)?;
                [first, reversed(prover.between(to, meeting, now)?)].concat()
            }
        };
        Some((prover.tree(from)?, chain))
    }
}

impl Prover<'_, '_> {
    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        (self.depth, self.work) = (self.depth + 1, self.work + 1);
        let result = (self.depth < MOST_DEPTH && self.work < MOST_WORK).then(|| work(self));
        self.depth -= 1;
        result?
    }

    fn original(&self, id: Id) -> Node {
        self.originals[usize::from(id)]
    }

    fn tree(&mut self, id: Id) -> Option<Rc<Tree>> {
        if let Some(tree) = self.trees.get(&id) {
            return Some(tree.clone());
        }
        let node = self.original(id);
        let children =
            self.nested(|this| node.operands().iter().map(|&child| this.tree(child)).collect())?;
        Some(self.trees.entry(id).or_insert(Rc::new(Tree { node, children })).clone())
    }

    /// The fewest steps from one id to another among those before `time`, each with its start.
    fn path(&mut self, from: Id, to: Id, time: usize) -> Option<Vec<(usize, Id)>> {
        let mut came_by = AHashMap::from([(from, None)]);
        let mut open = VecDeque::from([from]);
        while !came_by.contains_key(&to) {
            let id = open.pop_front()?;
            let steps = self.leaving.get(&id).into_iter().flatten();
            for &(step, next) in steps.take_while(|step| step.0 < time) {
                came_by.entry(next).or_insert_with(|| {
                    open.push_back(next);
                    Some((step, id))
                });
            }
        }
        self.work += came_by.len() / 16;
        let mut path: Vec<_> = std::iter::successors(came_by[&to], |it| came_by[&it.1]).collect();
        path.reverse();
        Some(path)
    }

    fn between(&mut self, from: Id, to: Id, time: usize) -> Option<Chain> {
        let mut chain = Chain::new();
        for (step, start) in self.path(from, to, time)? {
            let links = self.nested(|this| this.step(step))?;
            let is_forward = self.terms.steps()[step].source == start;
            chain.extend(if is_forward { links } else { reversed(links) });
        }
        self.work += chain.len();
        Some(chain)
    }

    /// The chain from the source of a step to its target.
    fn step(&mut self, number: usize) -> Option<Chain> {
        let (step, terms) = (self.terms.steps()[number], self.terms);
        let (cause, is_one_way) = (step.cause, step.kind == StepKind::OneWay);
        let link = |before, after| Link { cause, is_reversed: false, is_one_way, before, after };
        let pattern = match cause {
            Cause::Rule(rule) => self.rules.pattern(rule),
            Cause::Engine(_) => None,
        };
        let roots = pattern.and_then(|pattern| {
            pattern.rewritten().find_map(|(_, kind)| match kind {
                DefKind::Replace { op, with } => Some((pattern, *op, *with.first()?)),
                _ => None,
            })
        });
        let left = roots.map(|(pattern, op, _)| (pattern, op));
        let right =
            roots.map(|(pattern, _, with)| (pattern, pattern.producer(with).unwrap_or(with)));
        let side = |visits, written, is_built| Instance { visits, at: 0, written, is_built };
        if let Some(sides) = terms.trace.sides.get(&number)
            && let Some((before, mut chain)) =
                self.raise(step.source, side(&sides.matched, left, false), number)
            && let Some((after, rest)) =
                self.lower(side(&sides.built, right, true), step.target, number)
        {
            chain.push(link(before, after));
            chain.extend(rest);
            return Some(chain);
        }
        let (source, target) = (self.original(step.source), self.original(step.target));
        if step.cause == CONGRUENCE && source.head() == target.head() {
            let convert = |this: &mut Self, _, from, to| {
                Some((this.tree(from)?, this.between(from, to, number)?))
            };
            if let Some(parts) = self.pair(source, target, &convert) {
                return Some(within(source, parts, false).1);
            }
        }
        Some(vec![link(self.tree(step.source)?, self.tree(step.target)?)])
    }

    /// What `convert` gives for the children of two nodes and their positions, in an order in which
    /// it succeeds.
    fn pair(
        &mut self,
        from: Node,
        to: Node,
        convert: &impl Fn(&mut Self, [usize; 2], Id, Id) -> Option<Converted>,
    ) -> Option<Vec<Converted>> {
        let mut attempt = |swap: usize| {
            let part = |this: &mut Self, at: usize| {
                let other = if at < 2 { at ^ swap } else { at };
                convert(this, [at, other], from.operands()[at], *to.operands().get(other)?)
            };
            self.nested(|this| (0..from.operands().len()).map(|at| part(this, at)).collect())
        };
        attempt(0).or_else(|| to.is_commutative().then(|| attempt(1))?)
    }

    /// Rewrites the term `from` into an instance.
    fn raise(&mut self, from: Id, instance: Instance, time: usize) -> Option<Converted> {
        let Visit { id, node, .. } = *instance.visits.get(instance.at)?;
        let mut chain = self.between(from, id, time)?;
        let Some(node) = node else { return Some((self.tree(id)?, chain)) };
        let convert = |this: &mut Self, at: [usize; 2], from, to| match instance.below(node, at[1])
        {
            Some(next) => this.raise(from, next, time),
            None => Some((this.tree(to)?, this.between(from, to, time)?)),
        };
        let (tree, inner) = within(node, self.pair(self.original(id), node, &convert)?, true);
        chain.extend(inner);
        Some((tree, chain))
    }

    /// Rewrites an instance into the term `to`.
    fn lower(&mut self, instance: Instance, to: Id, time: usize) -> Option<Converted> {
        let Visit { id, node, .. } = *instance.visits.get(instance.at)?;
        let Some(node) = node else { return Some((self.tree(id)?, self.between(id, to, time)?)) };
        let convert = |this: &mut Self, at: [usize; 2], from, to| match instance.below(node, at[0])
        {
            Some(next) => this.lower(next, to, time),
            None => Some((this.tree(from)?, this.between(from, to, time)?)),
        };
        let original = self.original(id);
        let is_folded = original.head() != node.head();
        let parts = self.pair(node, if is_folded { node } else { original }, &convert)?;
        let (tree, mut chain) = within(node, parts, false);
        if is_folded {
            let before = chain.last().map_or(&tree, |link| &link.after).clone();
            let (cause, after) = (Cause::Engine("fold"), self.tree(id)?);
            chain.push(Link { cause, is_reversed: false, is_one_way: false, before, after });
        }
        chain.extend(self.between(id, to, time)?);
        Some((tree, chain))
    }
}

/// The term of `node` over the terms of `parts`, and their chains in turn, as rewrites of the whole.
/// The terms are where the chains end if `are_ends`, and else where they start.
fn within(node: Node, parts: Vec<Converted>, are_ends: bool) -> Converted {
    let start = |(tree, chain): &Converted| chain.first().map_or(tree, |link| &link.before).clone();
    let mut children: Vec<Rc<Tree>> = parts.iter().map(start).collect();
    let whole = |children: &[Rc<Tree>]| Rc::new(Tree { node, children: children.to_vec() });
    let (first, mut chain) = (whole(&children), Chain::new());
    for (position, (_, links)) in parts.into_iter().enumerate() {
        for link in links {
            let before = whole(&children);
            children[position] = link.after.clone();
            chain.push(Link { before, after: whole(&children), ..link });
        }
    }
    (if are_ends { whole(&children) } else { first }, chain)
}
