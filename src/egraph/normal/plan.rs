//! Terms that are priced before they are added, and the bookkeeping of adding them.

use smallvec::SmallVec;

use super::ring::Ring;
use crate::dialect::scalar::{Family, Operator};
use crate::egraph::analysis::low_bits;
use crate::egraph::terms::{Cause, Id, Node, Sort, Terms};

/// The price of a plain op. Plans only propose: extraction chooses, by the real cost model.
pub(super) const PLAIN: u32 = 4;

/// The price of a multiplication.
pub(super) const PRODUCT: u32 = 7;

pub(super) fn price(operator: Operator) -> u32 {
    if matches!(operator, Operator::Mul | Operator::FMul) { PRODUCT } else { PLAIN }
}

/// Adds nodes in the dialect of one op, and notes whether they still equal that op.
pub(super) struct Builder {
    family: Family,
    /// The sort of the op's result.
    pub sort: Sort,
    /// Cleared by any step that only refines.
    pub is_exact: bool,
}

impl Builder {
    pub fn like(node: Node) -> Self {
        Self { family: node.family(), sort: node.sort(), is_exact: true }
    }

    /// `operator` on `operands`, with a result of `sort`.
    pub fn add(
        &mut self,
        terms: &mut Terms,
        operator: Operator,
        sort: Sort,
        operands: &[Id],
    ) -> Id {
        let (class, is_exact) = terms.add_exactly(self.node(operator, sort, operands));
        self.is_exact &= is_exact;
        class
    }

    pub fn node(&self, operator: Operator, sort: Sort, operands: &[Id]) -> Node {
        Node::scalar(operator, self.family, sort, operands)
    }

    /// Records that `result` equals or refines `root`.
    pub fn relate(&self, terms: &mut Terms, root: Id, result: Id, name: &'static str) -> bool {
        match self.is_exact {
            true => terms.equate(root, result, Cause::Engine(name)),
            false => terms.refine(root, result, Cause::Engine(name)),
        }
    }
}

/// The constant of `sort` that `word` wraps to. The sort has at most 64 bits.
pub(super) fn wrapped(terms: &mut Terms, sort: Sort, word: u64) -> Id {
    terms.add_word(sort, word & low_bits(terms.lane(sort).width().unwrap_or(0)))
}

/// A position in a [`Plan`].
pub(super) type Slot = usize;

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Class(Id),
    Number(i64),
    Apply(Operator, [u16; 2]),
}

/// A term of one sort that is not in the graph yet. Equal parts are shared.
#[derive(Clone, Default)]
pub(super) struct Plan {
    steps: SmallVec<[Step; 24]>,
    /// The price of its ops.
    pub cost: u32,
}

impl Plan {
    pub fn class(&mut self, class: Id) -> Slot {
        self.step(Step::Class(class), 0)
    }

    /// A coefficient of the ring that the plan is built in.
    pub fn number(&mut self, number: i64) -> Slot {
        self.step(Step::Number(number), 0)
    }

    /// An operator with one operand ignores `b`.
    pub fn apply(&mut self, operator: Operator, a: Slot, b: Slot) -> Slot {
        let (a, b) = if operator.is_commutative() { (a.min(b), a.max(b)) } else { (a, b) };
        self.step(Step::Apply(operator, [a as u16, b as u16]), price(operator))
    }

    pub fn not(&mut self, a: Slot) -> Slot {
        let ones = self.number(-1);
        self.apply(Operator::Xor, a, ones)
    }

    fn step(&mut self, step: Step, cost: u32) -> Slot {
        self.steps.iter().position(|&known| known == step).unwrap_or_else(|| {
            self.cost += cost;
            self.steps.push(step);
            self.steps.len() - 1
        })
    }

    /// Adds the plan to the graph. Returns the class of `result`.
    pub fn build(&self, terms: &mut Terms, builder: &mut Builder, ring: Ring, result: Slot) -> Id {
        let was_building = std::mem::replace(&mut terms.normal.is_building, true);
        let (mut classes, sort) = (SmallVec::<[Id; 24]>::new(), builder.sort);
        for &step in &self.steps[..=result] {
            classes.push(match step {
                Step::Class(class) => class,
                Step::Number(number) => ring.constant(terms, sort, number),
                Step::Apply(operator, slots) => {
                    let operands = slots.map(|slot| classes[usize::from(slot)]);
                    builder.add(terms, operator, sort, &operands[..operator.arity()])
                }
            });
        }
        terms.normal.is_building = was_building;
        classes[result]
    }
}
