//! Straight-line integer programs as hash-consed terms.
//!
//! The input program and every candidate share one arena, so a program is just its outputs, and
//! what two programs have in common has the same id. Operands have lower ids than their users.

use std::collections::{BTreeMap, BinaryHeap};
use std::hash::{Hash, Hasher};
use std::ops::Index;

use ahash::AHashMap;
use smallvec::SmallVec;

use crate::dialect::scalar::{Flags, Operator, eval_word};
use crate::ir::{Table, entity};

entity! {
    /// A term of an arena.
    pub(super) struct TermId
}

/// What a term computes from its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Op {
    Scalar(Operator),
    /// The high half of a product. The op that gives it gives the low half too.
    MulHigh {
        signed: bool,
    },
    /// Whether an unsigned sum wraps. The op that says so gives the sum too.
    Carry,
}

impl From<Operator> for Op {
    fn from(operator: Operator) -> Self {
        Op::Scalar(operator)
    }
}

impl Op {
    /// Every op on integers.
    pub fn all() -> impl Iterator<Item = Op> {
        let scalars = Operator::ALL.iter().filter(|&&operator| operator <= Operator::Trunc);
        let scalars = scalars.filter(|&&operator| operator != Operator::SelectAll);
        let extended = [Op::MulHigh { signed: false }, Op::MulHigh { signed: true }, Op::Carry];
        scalars.map(|&operator| operator.into()).chain(extended)
    }

    /// The operator that is computed along with this op, at no further cost.
    pub fn by_product(self) -> Option<Operator> {
        match self {
            Op::Scalar(_) => None,
            Op::MulHigh { .. } => Some(Operator::Mul),
            Op::Carry => Some(Operator::Add),
        }
    }

    /// Whether it is a scalar operator for which `test` holds.
    pub fn is(self, test: impl Fn(Operator) -> bool) -> bool {
        matches!(self, Op::Scalar(operator) if test(operator))
    }

    pub fn arity(self) -> usize {
        if let Op::Scalar(operator) = self { operator.arity() } else { 2 }
    }

    pub fn is_commutative(self) -> bool {
        !self.is(|operator| !operator.is_commutative())
    }

    /// The result without flags on at most 64 bits, unless it is poison or undefined.
    #[inline]
    pub fn eval(self, from: u32, to: u32, [a, b, c]: [u64; 3]) -> Option<u64> {
        let high = |product: u128| (product >> from) as u64 & mask(from);
        match self {
            Op::Scalar(operator) => eval_word(operator, from, to, [a, b, c]),
            Op::MulHigh { signed: false } => Some(high(u128::from(a) * u128::from(b))),
            Op::MulHigh { signed: true } => {
                Some(high((i128::from(signed(a, from)) * i128::from(signed(b, from))) as u128))
            }
            Op::Carry => Some(high(u128::from(a) + u128::from(b))),
        }
    }
}

/// The low `width` bits, for a width from 1 to 64.
#[inline]
pub(super) fn mask(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

/// The low `width` bits as a signed number.
#[inline]
pub(super) fn signed(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    /// The input at this position.
    Input(usize),
    Constant(u128),
    Apply(Op, Flags),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Term {
    pub kind: Kind,
    /// At most 128.
    pub width: u32,
    pub operands: SmallVec<[TermId; 3]>,
}

/// The arena.
#[derive(Clone, Default)]
pub(super) struct Terms {
    rows: Table<TermId, Term>,
    ids: AHashMap<Term, TermId>,
    pub inputs: Vec<TermId>,
}

impl PartialEq for Terms {
    fn eq(&self, other: &Self) -> bool {
        self.rows.rows() == other.rows.rows()
    }
}

impl Eq for Terms {}

impl Hash for Terms {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.rows.rows().hash(state);
    }
}

impl Index<TermId> for Terms {
    type Output = Term;

    fn index(&self, id: TermId) -> &Term {
        &self.rows[id]
    }
}

impl Terms {
    /// The id of `term` exactly as it is, but for the order of commutative operands.
    pub fn intern(&mut self, mut term: Term) -> TermId {
        if matches!(term.kind, Kind::Apply(op, _) if op.is_commutative()) {
            term.operands.sort_by_key(|&operand| (self.constant_of(operand).is_some(), operand));
        }
        *self.ids.entry(term).or_insert_with_key(|term| self.rows.push(term.clone()))
    }

    pub fn add_input(&mut self, width: u32) -> TermId {
        let kind = Kind::Input(self.inputs.len());
        let input = self.intern(Term { kind, width, operands: SmallVec::new() });
        self.inputs.push(input);
        input
    }

    pub fn constant(&mut self, width: u32, bits: impl Into<u128>) -> TermId {
        let kind = Kind::Constant(bits.into() & u128::MAX >> (128 - width));
        self.intern(Term { kind, width, operands: SmallVec::new() })
    }

    /// The bits of a constant that fits a machine word.
    pub fn constant_of(&self, id: TermId) -> Option<u64> {
        let Kind::Constant(bits) = self[id].kind else { return None };
        bits.try_into().ok()
    }

    /// The op of a term that is no input and no constant.
    pub fn op(&self, id: TermId) -> Option<Op> {
        if let Kind::Apply(op, _) = self[id].kind { Some(op) } else { None }
    }

    /// The width of a term's first operand.
    pub fn operand_width(&self, id: TermId) -> u32 {
        self[id].operands.first().map_or(0, |&operand| self[operand].width)
    }

    /// `op` without flags, folded if its operands are constants.
    pub fn apply(&mut self, op: Op, width: u32, operands: &[TermId]) -> TermId {
        let mut words = [0; 3];
        let is_constant = (operands.iter().zip(&mut words))
            .all(|(&operand, word)| self.constant_of(operand).map(|bits| *word = bits).is_some());
        let from = self[operands[0]].width;
        match (is_constant && from.max(width) <= 64).then(|| op.eval(from, width, words)).flatten()
        {
            Some(bits) => self.constant(width, bits),
            None => {
                let kind = Kind::Apply(op, Flags::empty());
                self.intern(Term { kind, width, operands: operands.into() })
            }
        }
    }

    /// An operator whose operands and result have one width.
    pub fn binary(&mut self, operator: Operator, a: TermId, b: TermId) -> TermId {
        self.apply(operator.into(), self[a].width, &[a, b])
    }

    /// The terms that `outputs` need, operands first.
    pub fn cone(&self, outputs: &[TermId]) -> Vec<TermId> {
        let mut pending: BinaryHeap<TermId> = outputs.iter().copied().collect();
        let mut cone = Vec::new();
        while let Some(id) = pending.pop() {
            if cone.last() != Some(&id) {
                cone.push(id);
                pending.extend(self[id].operands.iter().copied());
            }
        }
        cone.reverse();
        cone
    }

    /// Copies a program bottom up. `make` gets each old id and its term over the new operands.
    pub fn rebuild(
        &mut self,
        outputs: &[TermId],
        mut make: impl FnMut(&mut Self, TermId, Term) -> TermId,
    ) -> Vec<TermId> {
        let cone = self.cone(outputs);
        let mut images: Vec<TermId> = Vec::with_capacity(cone.len());
        let place = |id: &TermId| cone.partition_point(|other| other < id);
        for &id in &cone {
            let mut term = self[id].clone();
            term.operands.iter_mut().for_each(|operand| *operand = images[place(operand)]);
            images.push(make(self, id, term));
        }
        outputs.iter().map(|output| images[place(output)]).collect()
    }

    /// The program with `new` in place of `old`.
    pub fn replace(&mut self, outputs: &[TermId], old: TermId, new: TermId) -> Vec<TermId> {
        self.rebuild(outputs, |terms, id, term| match id {
            _ if id == old => new,
            _ if term == terms[id] => id,
            _ => terms.intern(term),
        })
    }

    /// Adds a program to the arena `copy`, which has the same inputs, each width changed by `resize`.
    pub fn copy_into(
        &self,
        copy: &mut Self,
        outputs: &[TermId],
        resize: fn(u32) -> u32,
    ) -> Vec<TermId> {
        let mut images = AHashMap::new();
        for id in self.cone(outputs) {
            let (kind, width) = (self[id].kind, resize(self[id].width));
            let operands = self[id].operands.iter().map(|operand| images[operand]).collect();
            let image = match kind {
                Kind::Constant(bits) => copy.constant(width, bits),
                _ => copy.intern(Term { kind, width, operands }),
            };
            images.insert(id, image);
        }
        outputs.iter().map(|output| images[output]).collect()
    }

    /// The program without the flags that can make it poison.
    pub fn without_flags(&mut self, outputs: &[TermId]) -> Vec<TermId> {
        self.rebuild(outputs, |terms, _, term| match term.kind {
            Kind::Apply(op, _) => {
                terms.intern(Term { kind: Kind::Apply(op, Flags::empty()), ..term })
            }
            _ => terms.intern(term),
        })
    }

    /// Whether some inputs make this term itself undefined behaviour.
    pub fn may_trap(&self, id: TermId) -> bool {
        let is_safe = |bits| bits != 0 && bits != mask(self[id].width.min(64));
        self.op(id).is_some_and(|op| op.is(Operator::may_trap))
            && !self.constant_of(self[id].operands[1]).is_some_and(is_safe)
    }

    /// The term in `cone` whose op gives `id` as its by-product.
    pub fn host_of(&self, id: TermId, cone: &[TermId]) -> Option<TermId> {
        let Some(Op::Scalar(operator @ (Operator::Add | Operator::Mul))) = self.op(id) else {
            return None;
        };
        cone.iter().copied().find(|&other| {
            self.op(other).and_then(Op::by_product) == Some(operator)
                && self[other].operands == self[id].operands
        })
    }
}

/// The ops that a program may use, by the widths of their first operand and their result.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Prices(BTreeMap<(Op, u32, u32), u64>);

/// What a program costs: the model's price, and then the number of ops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cost {
    pub price: u64,
    pub ops: usize,
}

impl Prices {
    pub fn set(&mut self, op: Op, from: u32, to: u32, price: u32) {
        self.0.insert((op, from, to), price.into());
    }

    pub fn get(&self, op: Op, from: u32, to: u32) -> Option<u64> {
        self.0.get(&(op, from, to)).copied()
    }

    /// Each op with its widths, in a fixed order.
    pub fn ops(&self) -> impl Iterator<Item = (Op, u32, u32)> {
        self.0.keys().copied()
    }

    /// The price of the cheapest op that is not free.
    pub fn unit(&self) -> u64 {
        let arithmetic = self.0.iter().filter(|((op, ..), _)| !op.is(Operator::is_cast));
        arithmetic.map(|(_, &price)| price).filter(|&price| price > 0).min().unwrap_or(1)
    }

    pub fn of_term(&self, terms: &Terms, id: TermId) -> Option<u64> {
        self.get(terms.op(id)?, terms.operand_width(id), terms[id].width)
    }

    /// What a program costs, unless it uses an op that is not to be had.
    pub fn of(&self, terms: &Terms, outputs: &[TermId]) -> Option<Cost> {
        let mut ops = terms.cone(outputs);
        ops.retain(|&id| terms.op(id).is_some());
        let mut hosts = ops.clone();
        hosts.retain(|&id| terms.op(id).and_then(Op::by_product).is_some());
        ops.retain(|&id| terms.host_of(id, &hosts).is_none());
        let price = ops.iter().map(|&id| self.of_term(terms, id)).sum::<Option<u64>>()?;
        Some(Cost { price, ops: ops.len() })
    }
}
