//! The instructions that read and test the parts of ops: operands, results, attributes and types.

use smallvec::SmallVec;

use super::frame::{Action, Frame, List, Trail, View};
use super::natives;
use super::search::Search;
use crate::egraph::terms::{Id, Terms};
use crate::ir::facts::Presence;
use crate::ir::{Attr, AttrKind, Traits, Type};
use crate::pdl::bytecode::{Agreement, Instr, LiteralId, LiteralKind, Part, Reg, Step};
use crate::pdl::natives::bodies;

/// The regions of an op, with what they capture, as the attribute that rules know them by.
pub(super) fn body_attribute(terms: &Terms, frame: &Frame, op: View) -> Option<Attr> {
    let regions = terms.op(op.op?).bodies?;
    let captures = frame.lists[op.captures.range()].iter().copied();
    let identity = std::iter::once(regions.number).chain(captures).map(i64::from).collect();
    Some(bodies::attribute(terms.setting.cx, regions.summary?, identity))
}

impl Search<'_, '_> {
    /// Runs a step of a rule that names its ops. Returns whether its block is yet to be run.
    #[inline]
    pub fn run_general(&mut self, step: &Step, trail: Trail) -> bool {
        let key = match step.instr {
            Instr::EachOp { values, out, named } | Instr::EachUser { values, out, named } => {
                let Some(class) = self.frame.classes_in(values).next() else { return false };
                match step.instr {
                    Instr::EachOp { .. } => self.each_op(step, class, out, named, trail),
                    _ => self.each_user(step, class, out, named, trail),
                }
                None
            }
            Instr::EachOrder { op, out, picks } => {
                let view = self.frame.view(op);
                self.frame.registers[usize::from(out)] = view.operands.into();
                if picks == 0 || !view.op.is_some_and(|op| self.terms.commutes(op)) {
                    return true;
                }
                let operands = self.frame.classes_in(out).collect();
                self.each_order(step, out, operands, 0..picks.into(), trail);
                None
            }
            Instr::Run(script) => {
                if trail.is_fresh {
                    let registers = self.program.scripts[script as usize].registers;
                    self.frame.accept(Action::Run(script), trail, registers);
                }
                None
            }
            Instr::Reached(passed) => {
                if self.frame.furthest.as_ref().is_none_or(|known| known.0 < passed) {
                    self.frame.furthest = None;
                    self.frame.furthest = Some((passed, Box::new(self.frame.clone())));
                }
                None
            }
            Instr::Length(list) => Some(self.frame.items(list).len() as i64),
            Instr::Literal(reg, LiteralKind::Type) => match *self.frame.items(reg) {
                [ty] => self.matcher.linked.key(LiteralKind::Type, ty),
                _ => None,
            },
            Instr::Literal(reg, kind) => self.matcher.linked.key(kind, self.frame.attr(reg).0),
            Instr::CameThrough { op, index } => {
                let op = self.frame.view(op);
                return op
                    .through
                    .map_or(index == 0 && op.types.len() == 1, |through| through.0 == index);
            }
            Instr::AtLeast(list, count) => return self.frame.items(list).len() >= count.into(),
            Instr::SameList(a, b, agreement) => {
                if self.frame.items(a) == self.frame.items(b) {
                    return true;
                }
                let has_edges =
                    |reg| self.frame.classes_in(reg).any(|it| self.terms.has_refinements(it));
                if agreement != Agreement::Identical && (has_edges(a) || has_edges(b)) {
                    self.has_detours = true;
                    self.run_on_refinements(step, [a, b], agreement, trail);
                }
                None
            }
            Instr::Call(call) => {
                let call = &self.program.calls[call as usize];
                let results = natives::call(self.terms, self.frame, call);
                let stored = results.and_then(|items| {
                    natives::store(self.frame, call.out, items, &mut natives::matched_class)
                });
                return stored.is_some() != call.negated;
            }
            instr => return self.compute(instr).is_some(),
        };
        if let Some(case) = key.and_then(|key| self.program.case(step, key)) {
            self.run(case.block, trail);
        }
        false
    }

    /// Continues with each way to fill the places `open` from the operands there and after them. The
    /// others keep their order.
    fn each_order(
        &mut self,
        step: &Step,
        out: Reg,
        operands: SmallVec<[Id; 8]>,
        open: std::ops::Range<usize>,
        trail: Trail,
    ) {
        if open.is_empty() || open.start + 1 >= operands.len() {
            self.frame.registers[usize::from(out)] = self.frame.list_of_classes(operands).into();
            return self.run(step.then, trail);
        }
        for pick in open.start..operands.len() {
            if !operands[open.start..pick].contains(&operands[pick]) && self.visit() {
                let mut order = operands.clone();
                order[open.start..=pick].rotate_right(1);
                self.each_order(step, out, order, open.start + 1..open.end, trail);
            }
        }
    }

    /// Continues with the classes that two different lists agree on, in the place of the first.
    fn run_on_refinements(
        &mut self,
        step: &Step,
        [a, b]: [Reg; 2],
        agreement: Agreement,
        trail: Trail,
    ) {
        let pairs = || self.frame.classes_in(a).zip(self.frame.classes_in(b));
        let agree =
            |(a, b): (Id, Id)| Some([a, b, if a == b { a } else { self.agreed(a, b, agreement)? }]);
        let Some(agreed) = pairs().map(agree).collect::<Option<SmallVec<[_; 2]>>>() else { return };
        if self.frame.items(a).len() != self.frame.items(b).len() {
            return;
        }
        let (before, length) = (self.frame.registers[usize::from(a)], self.frame.path.len());
        for &[a, b, taken] in &agreed {
            self.note_refinement(a, taken);
            self.note_refinement(b, taken);
        }
        let taken = self.frame.list_of_classes(agreed.iter().map(|classes| classes[2]));
        self.frame.registers[usize::from(a)] = taken.into();
        self.run(step.then, trail.crossing());
        self.frame.registers[usize::from(a)] = before;
        self.frame.path.truncate(length);
    }

    /// Runs a `Get` or a `Load`.
    #[inline]
    pub fn compute(&mut self, instr: Instr) -> Option<()> {
        let (out, value) = match instr {
            Instr::Get { part: Part::Attribute(name), from, out } => {
                (out, self.attribute(self.frame.view(from), name)?.0.into())
            }
            Instr::Get { part, from, out } => (out, self.list(part, from)?.into()),
            Instr::Load { literal, out } => {
                let handle = self.matcher.linked.handle(literal);
                match self.program.literals[literal as usize].0 {
                    LiteralKind::Type => (out, self.frame.list([handle]).into()),
                    _ => (out, handle.into()),
                }
            }
            _ => return None,
        };
        self.frame.registers[usize::from(out)] = value;
        Some(())
    }

    fn attribute(&self, op: View, name: LiteralId) -> Option<Attr> {
        let (cx, name) = (self.terms.setting.cx, &*self.program.literals[name as usize].1);
        cx.entry(op.properties, name).or_else(|| cx.entry(op.attributes, name)).or_else(|| {
            if name == bodies::ATTRIBUTE
                && op.op.is_some_and(|op| self.terms.op(op).bodies.is_some())
            {
                return body_attribute(self.terms, self.frame, op);
            }
            let facts = cx
                .facts(op.name)
                .attribute(name)
                .filter(|facts| facts.presence == Presence::Defaulted)?;
            cx.parse_attr(facts.default.as_deref()?).ok()
        })
    }

    #[inline]
    fn list(&mut self, part: Part, from: Reg) -> Option<List> {
        let (terms, frame) = (self.terms, &mut *self.frame);
        let list = frame.list_in(from);
        match part {
            Part::Operands => Some(frame.view(from).operands),
            Part::ResultTypes => Some(frame.view(from).types),
            Part::Results => self.results(self.frame.view(from)),
            Part::Element(at) => list.slice(at as usize, 1),
            Part::Rest => Some(list.split_at(1).1),
            Part::After(first) => {
                let first = frame.items(first);
                frame.items(from).starts_with(first).then(|| list.split_at(first.len()).1)
            }
            Part::Only => (list.len() == 1).then_some(list),
            Part::OperandGroup { op, group } => {
                self.group(op, list, group, Traits::OPERAND_SEGMENTS)
            }
            Part::ResultGroup { op, group } => self.group(op, list, group, Traits::RESULT_SEGMENTS),
            Part::TypesOfValues => {
                let start = frame.lists.len();
                for at in list.range() {
                    frame.lists.push(terms.ty(terms.sort_of(Id::from(frame.lists[at] as usize))).0);
                }
                Some(frame.list_since(start))
            }
            Part::TypeOfAttribute => {
                let ty = terms.setting.cx.attr(frame.attr(from)).ty()?;
                Some(frame.list([ty.0]))
            }
            Part::Attribute(_) => None,
        }
    }

    fn results(&mut self, op: View) -> Option<List> {
        if op.results.is_some() {
            return op.results;
        }
        let (class, start) = (op.class?, self.frame.lists.len());
        for (index, at) in op.types.range().enumerate() {
            let result = match op.through {
                _ if op.types.len() == 1 => class,
                Some((followed, class)) if followed as usize == index => class,
                _ => self.terms.result_of(class, index, Type(self.frame.lists[at]))?,
            };
            self.frame.lists.push(usize::from(result) as u32);
        }
        Some(self.frame.list_since(start))
    }

    /// A group of `list`, by the op's segment sizes. Without those it is the rest, as in MLIR.
    fn group(&self, op: Reg, list: List, group: u16, sized: Traits) -> Option<List> {
        let (cx, op, group) = (self.terms.setting.cx, self.frame.view(op), usize::from(group));
        if !cx.facts(op.name).traits.contains(sized) {
            return list.slice(group, list.len().checked_sub(group)?);
        }
        let name = super::create::segment_sizes_name(sized);
        let sizes = cx.entry(op.properties, name).or_else(|| cx.entry(op.attributes, name))?;
        let AttrKind::IntArray { values, .. } = cx.attr(sizes) else { return None };
        let size = |at: usize| usize::try_from(*values.get(at)?).ok();
        let start = (0..group).try_fold(0usize, |sum, at| sum.checked_add(size(at)?))?;
        list.slice(start, size(group)?)
    }
}
