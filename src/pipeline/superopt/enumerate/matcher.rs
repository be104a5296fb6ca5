//! Matches a goal against one last op over the entries of a bank.
//!
//! Trying all pairs would square the bank. Instead an op that can be undone looks its other operand
//! up, and an op that only moves its operands one way tries just those on the right side of the goal.

use super::bank::on_lanes;
use super::constants::Fitter;
use super::{Bank, Expression, Goal, LANES, Lanes};
use crate::dialect::scalar::Operator::{self, *};
use crate::extract::Meter;
use crate::pipeline::superopt::outline::OpSet;
use crate::pipeline::superopt::terms::{Op, mask};

/// How many candidates of each size are kept.
const PER_SIZE: usize = 60;
/// How many entries are paired each with each, and how many pairs one op may try in all.
const SHORT_LIST: usize = 700;
const MOST_PAIRS: usize = 1_500_000;

struct Matcher<'a> {
    bank: &'a Bank,
    goal: &'a Goal,
    meter: &'a Meter<'a>,
    /// The ops of the program that would die with the target.
    private: OpSet,
    /// The entries that may be operands, smallest first.
    usable: Vec<usize>,
    /// The most ops that a candidate may add or keep alive.
    limit: usize,
    by_size: Vec<Vec<Expression>>,
    target: OpSet,
}

/// Expressions for `goal` of at most `limit` ops, smallest first.
///
/// They do not need the op `target`. Those of the `private` ops that they need count as their own.
pub(in crate::pipeline::superopt) fn candidates<'a>(
    bank: &'a Bank,
    goal: &'a Goal,
    (target, private): (OpSet, OpSet),
    limit: usize,
    meter: &'a Meter<'a>,
) -> Vec<Expression> {
    let by_size = vec![Vec::new(); limit + 1];
    let mut matcher =
        Matcher { bank, goal, meter, private, usable: Vec::new(), limit, by_size, target };
    matcher.match_entries();
    let steps: [fn(&mut Matcher<'a>); 4] =
        [Matcher::match_one, Matcher::match_two, Matcher::match_select, Matcher::match_peeled];
    for step in steps {
        if meter.spend(matcher.usable.len()) {
            step(&mut matcher);
        }
    }
    matcher.by_size.concat()
}

impl Matcher<'_> {
    fn size(&self, entries: &[usize]) -> usize {
        let entries = entries.iter().map(|&entry| &self.bank.entries[entry]);
        let (level, needs) = entries
            .fold((0, OpSet::default()), |(l, n), entry| (l + entry.level, n.or(entry.needs)));
        level + needs.and(self.private).count()
    }

    fn wants(&self, size: usize) -> bool {
        self.by_size.get(size).is_some_and(|found| found.len() < PER_SIZE)
    }

    fn report(&mut self, size: usize, expression: Expression) {
        if self.wants(size) {
            self.by_size[size].push(expression);
        }
    }

    fn of_width(&self, width: u32) -> Vec<usize> {
        self.usable.iter().copied().filter(|&e| self.bank.entries[e].width == width).collect()
    }

    fn match_entries(&mut self) {
        let (bank, goal) = (self.bank, self.goal);
        let bits = goal.cared().next().unwrap_or(0);
        if goal.holds(|_| Some(bits)) {
            self.report(0, Expression::Constant { width: goal.width, bits });
        }
        let mut by_size = vec![Vec::new(); self.limit];
        for (index, entry) in bank.entries.iter().enumerate() {
            let size = self.size(&[index]);
            if entry.needs.meets(self.target) {
                continue;
            }
            if entry.width == goal.width && goal.holds(|lane| Some(bank.values[index][lane])) {
                self.report(size, Expression::Entry(index));
            } else if size < self.limit {
                by_size[size].push(index);
            }
        }
        self.usable = by_size.concat();
    }

    /// An op on one entry, alone or with constants.
    fn match_one(&mut self) {
        let (bank, goal) = (self.bank, self.goal);
        for &(op, from, to) in bank.ops.iter().filter(|op| op.0.arity() == 1 && op.2 == goal.width)
        {
            for entry in self.of_width(from) {
                if goal.holds(|lane| op.eval(from, to, [bank.values[entry][lane], 0, 0])) {
                    let expression = Expression::apply(op, to, [Expression::Entry(entry)]);
                    self.report(self.size(&[entry]) + 1, expression);
                }
            }
        }
        self.fit(goal, 0, &|expression| expression);
    }

    /// Solves constants for `goal`, which `finish` turns into the real one with `extra` more ops.
    fn fit(&mut self, goal: &Goal, extra: usize, finish: &dyn Fn(Expression) -> Expression) {
        let bank = self.bank;
        let Some(fitter) = Fitter::new(goal, bank) else { return };
        for position in 0..self.usable.len() {
            let entry = self.usable[position];
            let size = self.size(&[entry]) + extra;
            if size >= self.limit || !self.meter.spend(20) {
                break;
            }
            fitter.fit(bank, entry, self.limit - size, &mut |ops, expression| {
                if self.wants(size + ops) {
                    self.report(size + ops, finish(expression));
                }
            });
        }
    }

    fn match_two(&mut self) {
        let (bank, goal) = (self.bank, self.goal);
        for &(op, from, to) in bank.ops.iter().filter(|op| op.0.arity() == 2 && op.2 == goal.width)
        {
            let mut entries = self.of_width(from);
            match op {
                Op::Scalar(operator @ (Add | Sub | Xor)) if goal.care.len() == LANES => {
                    self.look_up(operator, &entries);
                }
                Op::Scalar(And | Or | MinS | MaxS | MinU | MaxU) => {
                    let absorbs = |values: &Lanes| {
                        goal.holds(|lane| op.eval(from, to, [values[lane], goal.values[lane], 0]))
                    };
                    entries.retain(|&entry| absorbs(&bank.values[entry]));
                    self.try_pairs(op, &entries, &entries);
                }
                Op::Scalar(Shl | ShrS | ShrU) => {
                    let mut amounts = entries.clone();
                    amounts.retain(|&e| goal.care.iter().all(|&l| bank.values[e][l] < from.into()));
                    amounts.retain(|&entry| !bank.entries[entry].is_constant);
                    self.try_pairs(op, &amounts, &entries);
                }
                _ => {
                    // Constants are solved for, and ops that seldom help get the short list only.
                    entries.retain(|&entry| {
                        !bank.entries[entry].is_constant || from > 1 && op.by_product().is_some()
                    });
                    if op.is(Operator::may_trap) || op.by_product().is_some() {
                        entries.truncate(SHORT_LIST / 4);
                    }
                    self.try_pairs(op, &entries, &entries);
                }
            }
        }
    }

    /// The goal of the other operand, if `known` is the first or else the second of `operator`.
    fn undo(&self, operator: Operator, known: usize, is_first: bool) -> Option<Lanes> {
        let (width, goal, known) = (self.goal.width, &self.goal.values, &self.bank.values[known]);
        match operator {
            Add => on_lanes(Sub.into(), width, width, goal, known),
            Sub if is_first => on_lanes(Sub.into(), width, width, known, goal),
            Sub => on_lanes(Add.into(), width, width, goal, known),
            _ => on_lanes(Xor.into(), width, width, goal, known),
        }
    }

    fn look_up(&mut self, operator: Operator, entries: &[usize]) {
        for &known in entries.iter().take(20 * SHORT_LIST) {
            self.meter.spend(10);
            for is_first in [true, false].into_iter().take(if operator == Sub { 2 } else { 1 }) {
                let rest = self.undo(operator, known, is_first);
                if let Some(other) = rest.and_then(|rest| self.bank.find(self.goal.width, &rest))
                    && !self.bank.entries[other].needs.meets(self.target)
                    && (other >= known || self.size(&[other]) != self.size(&[known]))
                {
                    self.report_pair(
                        operator.into(),
                        if is_first { [known, other] } else { [other, known] },
                    );
                }
            }
        }
    }

    fn report_pair(&mut self, op: Op, [a, b]: [usize; 2]) {
        let (of_a, of_b) = (self.bank.parts(a), self.bank.parts(b));
        let shared = of_a.iter().filter(|part| of_b.contains(part)).count();
        let size = (self.size(&[a, b]) + 1).saturating_sub(shared);
        if self.wants(size) {
            self.report(
                size,
                Expression::apply(op, self.goal.width, [a, b].map(Expression::Entry)),
            );
        }
    }

    /// Tries the smallest of `few` with all of `many`, and ever fewer of `many` with the rest; and
    /// each of `many` with its own parts.
    fn try_pairs(&mut self, op: Op, few: &[usize], many: &[usize]) {
        let (bank, goal) = (self.bank, self.goal);
        let Some(from) = many.first().map(|&entry| bank.entries[entry].width) else { return };
        let (is_symmetric, is_commutative) = (std::ptr::eq(few, many), op.is_commutative());
        let holds =
            |a: &Lanes, b: &Lanes| goal.holds(|l| op.eval(from, goal.width, [a[l], b[l], 0]));
        let attempt = |this: &mut Self, a: usize, b: usize| {
            let (x, y) = (&bank.values[a], &bank.values[b]);
            if holds(y, x) {
                this.report_pair(op, [b, a]);
            }
            if is_symmetric && !is_commutative && holds(x, y) {
                this.report_pair(op, [a, b]);
            }
        };
        let mut left = MOST_PAIRS;
        for (position, &a) in few.iter().enumerate().take(SHORT_LIST) {
            let level = bank.entries[a].level;
            let others = &many[if is_symmetric { position } else { 0 }..];
            let fitting = others.partition_point(|&b| level + self.size(&[b]) < self.limit);
            let count = fitting.min(if level == 0 { left / 8 } else { 0 }.max(SHORT_LIST));
            others[..count].iter().for_each(|&b| attempt(self, a, b));
            left = left.saturating_sub(count);
            if !self.meter.spend(count) {
                return;
            }
        }
        for &entry in many.iter().filter(|&&entry| is_symmetric && bank.entries[entry].level > 0) {
            let parts = bank.parts(entry).into_iter();
            parts
                .filter(|&part| bank.entries[part].width == from)
                .for_each(|part| attempt(self, entry, part));
        }
        self.meter.spend(3 * many.len());
    }

    /// A condition, and for each side the smallest entry or the constant that is right there.
    fn match_select(&mut self) {
        let (bank, goal) = (self.bank, self.goal);
        if !bank.offers(Select, 1, goal.width) {
            return;
        }
        let lanes_where = |test: &dyn Fn(usize) -> bool| {
            goal.care.iter().fold(0u32, |set, &lane| set | u32::from(test(lane)) << lane)
        };
        let mut arms: Vec<(u32, usize)> = Vec::new();
        for entry in self.of_width(goal.width).into_iter().take(20 * SHORT_LIST) {
            let right = lanes_where(&|lane| bank.values[entry][lane] == goal.values[lane]);
            if right != 0
                && arms.len() < SHORT_LIST / 4
                && arms.iter().all(|arm| right & !arm.0 != 0)
            {
                arms.push((right, entry));
            }
        }
        let arm = |side: u32| {
            let bits = *goal.values.get(side.trailing_zeros() as usize)?;
            if goal.care.iter().all(|&lane| side >> lane & 1 == 0 || goal.values[lane] == bits) {
                return Some((None, Expression::Constant { width: goal.width, bits }));
            }
            let &(_, entry) = arms.iter().find(|arm| side & !arm.0 == 0)?;
            Some((Some(entry), Expression::Entry(entry)))
        };
        let all = lanes_where(&|_| true);
        for condition in self.of_width(1) {
            self.meter.spend(10 + arms.len() / 8);
            let taken = lanes_where(&|lane| bank.values[condition][lane] == 1);
            let Some((a, then)) = arm(taken) else { continue };
            let Some((b, otherwise)) = arm(all & !taken) else { continue };
            let used: Vec<usize> = [Some(condition), a, b].into_iter().flatten().collect();
            let operands = [Expression::Entry(condition), then, otherwise];
            self.report(self.size(&used) + 1, Expression::apply(Select, goal.width, operands));
        }
    }

    /// Takes an atom or a common factor out of the goal, and solves constants for what is left.
    fn match_peeled(&mut self) {
        let (bank, goal, width) = (self.bank, self.goal, self.goal.width);
        if self.limit < 2 || width == 1 {
            return;
        }
        self.fit_multiple(goal, 0, &|expression| expression);
        let mut atoms = self.of_width(width);
        atoms.retain(|&entry| self.size(&[entry]) == 0 && !bank.entries[entry].is_constant);
        atoms.truncate(1 + 200_000 / self.usable.len().max(30_000));
        for atom in atoms {
            for operator in [Add, Sub, Xor].into_iter().filter(|&it| bank.offers(it, width, width))
            {
                let Some(values) = self.undo(operator, atom, true) else { continue };
                let rest = Goal::new(width, values, |lane| goal.care.contains(&lane));
                let finish =
                    |rest| Expression::apply(operator, width, [Expression::Entry(atom), rest]);
                self.fit(&rest, 1, &finish);
                self.fit_multiple(&rest, 1, &finish);
            }
        }
    }

    fn fit_multiple(
        &mut self,
        goal: &Goal,
        extra: usize,
        finish: &dyn Fn(Expression) -> Expression,
    ) {
        let (width, common) = (goal.width, goal.cared().fold(0, num_integer::gcd));
        if common < 2 || common == mask(width) || !self.bank.offers(Mul, width, width) {
            return;
        }
        let odd = common >> common.trailing_zeros();
        for bits in [odd, common].into_iter().skip(usize::from(odd == 1 || odd == common)) {
            let rest = Goal { values: goal.values.map(|value| value / bits), ..goal.clone() };
            let times =
                |rest| Expression::apply(Mul, width, [rest, Expression::Constant { width, bits }]);
            self.fit(&rest, extra + 1, &|rest| finish(times(rest)));
        }
    }
}
