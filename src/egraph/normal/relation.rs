//! Combines two comparisons of the same operands, or of one operand with constants, into one.
//!
//! Both are poison together, so a select that spells `and` or `or` is combined like those.

use super::MEMBERS;
use super::plan::{Builder, wrapped};
use crate::dialect::scalar::Lane;
use crate::dialect::scalar::Operator::{self, *};
use crate::egraph::terms::{Id, Node, Terms};

const NAME: &str = "comparisons";

/// The five ways in which two integers can stand, as bits: equal, and each pair of a signed and an
/// unsigned order. For each comparison, those in which `a op b` holds and those in which `b op a` does.
const OUTCOMES: [(Operator, [u8; 2]); 6] = [
    (Eq, [0b00001, 0b00001]),
    (Ne, [0b11110, 0b11110]),
    (LtS, [0b00110, 0b11000]),
    (LeS, [0b00111, 0b11001]),
    (LtU, [0b01010, 0b10100]),
    (LeU, [0b01011, 0b10101]),
];

const ALL_OUTCOMES: u8 = 0b11111;

#[derive(Clone, Copy)]
struct Comparison {
    operator: Operator,
    operands: [Id; 2],
    outcomes: [u8; 2],
}

fn comparison(terms: &Terms, class: Id) -> Option<Comparison> {
    terms.members(class).take(MEMBERS).find_map(|id| {
        let node = terms.node(id).map(|child| terms.find(child));
        let &(operator, outcomes) =
            OUTCOMES.iter().find(|entry| Some(entry.0) == node.operator())?;
        Some(Comparison { operator, operands: node.operands().try_into().ok()?, outcomes })
    })
}

pub(super) fn rewrite(terms: &mut Terms, id: Id, node: Node) {
    // A select may also negate its condition: `c ? false : y` is `!c & y`.
    let (logic, a, negated, b) = match (node.operator(), node.operands()) {
        (Some(Select), &[c, yes, no]) => match (terms.word(yes), terms.word(no)) {
            (_, Some(bit)) => (if bit == 0 { And } else { Or }, c, bit != 0, yes),
            (Some(bit), _) => (if bit == 0 { And } else { Or }, c, bit == 0, no),
            _ => return,
        },
        (Some(logic), &[a, b]) => (logic, a, false, b),
        _ => return,
    };
    let (Some(a), Some(b)) = (comparison(terms, a), comparison(terms, b)) else { return };
    let mut builder = Builder::like(node);
    let result = of_same_operands(terms, &mut builder, logic, negated, a, b)
        .or_else(|| of_intervals(terms, &mut builder, logic, negated, a, b));
    if let Some(result) = result {
        builder.relate(terms, id, result, NAME);
    }
}

fn truth(terms: &mut Terms, builder: &mut Builder, holds: bool) -> Id {
    builder.is_exact = false;
    terms.add_word(builder.sort, holds.into())
}

fn of_same_operands(
    terms: &mut Terms,
    builder: &mut Builder,
    logic: Operator,
    negated: bool,
    a: Comparison,
    b: Comparison,
) -> Option<Id> {
    let [x, y] = a.operands;
    let orders = [[x, y], [y, x]];
    let second = b.outcomes[orders.iter().position(|&order| order == b.operands)?];
    let first = if negated { a.outcomes[0] ^ ALL_OUTCOMES } else { a.outcomes[0] };
    let combined = match logic {
        And => first & second,
        Or => first | second,
        _ => first ^ second,
    };
    if combined == 0 || combined == ALL_OUTCOMES {
        return Some(truth(terms, builder, combined != 0));
    }
    let (operator, order) = OUTCOMES.iter().find_map(|(operator, outcomes)| {
        Some((*operator, outcomes.iter().position(|&known| known == combined)?))
    })?;
    Some(builder.add(terms, operator, builder.sort, &orders[order]))
}

/// The `length` integers from `start` on, among `size` that wrap around.
#[derive(Clone, Copy)]
struct Interval {
    start: u128,
    length: u128,
    size: u128,
}

impl Interval {
    fn end(self) -> u128 {
        (self.start + self.length) % self.size
    }

    fn complement(self) -> Self {
        Self { start: self.end(), length: self.size - self.length, ..self }
    }

    /// `None` if that is two pieces.
    fn intersection(self, other: Self) -> Option<Self> {
        if self.length == self.size || other.length == self.size {
            return Some(if self.length == self.size { other } else { self });
        }
        // Each piece begins where one of the two does.
        let piece = |inner: Self, outer: Self| {
            let skipped = (inner.start + self.size - outer.start) % self.size;
            Self { length: inner.length.min(outer.length.saturating_sub(skipped)), ..inner }
        };
        let (a, b) = (piece(self, other), piece(other, self));
        (a.length == 0 || b.length == 0 || a.start == b.start).then_some(if a.length == 0 {
            b
        } else {
            a
        })
    }
}

/// The class that is compared with a constant, without any constant offset, and where it passes.
fn interval(terms: &Terms, comparison: Comparison) -> Option<(Id, Interval)> {
    let Comparison { operator, operands, .. } = comparison;
    let Lane::Int(width @ ..=64) = terms.lane(terms.sort_of(operands[0])) else { return None };
    let side = operands.iter().position(|&operand| terms.word(operand).is_some())?;
    let (bound, size) = (u128::from(terms.word(operands[side])?), 1u128 << width);
    let least = if matches!(operator, LtS | LeS) { size / 2 } else { 0 };
    let below = |is_inclusive: bool| {
        let length = (bound + size - least) % size + u128::from(is_inclusive);
        Interval { start: least, length, size }
    };
    let mut set = match (operator, side) {
        (Eq, _) => Interval { start: bound, length: 1, size },
        (Ne, _) => Interval { start: bound, length: 1, size }.complement(),
        (_, 1) => below(matches!(operator, LeS | LeU)),
        _ => below(matches!(operator, LtS | LtU)).complement(),
    };
    let class = operands[1 - side];
    let offset = terms.members(class).take(MEMBERS).map(|id| terms.node(id)).find_map(|node| {
        let (Some(Add), &[a, b]) = (node.operator(), node.operands()) else { return None };
        terms.word(b).map(|word| (a, word)).or(terms.word(a).map(|word| (b, word)))
    });
    let (class, offset) = offset.unwrap_or((class, 0));
    set.start = (set.start + size - u128::from(offset)) % size;
    Some((terms.find(class), set))
}

fn of_intervals(
    terms: &mut Terms,
    builder: &mut Builder,
    logic: Operator,
    negated: bool,
    a: Comparison,
    b: Comparison,
) -> Option<Id> {
    let ((x, first), (y, second)) = (interval(terms, a)?, interval(terms, b)?);
    let first = if negated { first.complement() } else { first };
    let set = match logic {
        And if x == y => first.intersection(second)?,
        Or if x == y => first.complement().intersection(second.complement())?.complement(),
        _ => return None,
    };
    let Interval { start, length, size } = set;
    if length == 0 || length == size {
        return Some(truth(terms, builder, length != 0));
    }
    let sort = terms.sort_of(x);
    let mut constant = |value: u128| wrapped(terms, sort, value as u64);
    let (operator, operands) = match (start, set.end()) {
        _ if length == 1 => (Eq, [x, constant(start)]),
        (_, end) if length == size - 1 => (Ne, [x, constant(end)]),
        (0, end) => (LtU, [x, constant(end)]),
        (_, 0) => (LtU, [constant(start - 1), x]),
        (_, end) if start == size / 2 => (LtS, [x, constant(end)]),
        (_, end) if end == size / 2 => (LtS, [constant(start - 1), x]),
        _ => {
            let (offset, length) = (constant(size - start), constant(length));
            (LtU, [builder.add(terms, Add, sort, &[x, offset]), length])
        }
    };
    Some(builder.add(terms, operator, builder.sort, &operands))
}
