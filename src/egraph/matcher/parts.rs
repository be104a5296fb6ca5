//! The instructions that read and test the parts of ops: operands, results, attributes and types.

use super::frame::{Action, List, Match, Trail, View};
use super::natives;
use super::search::Search;
use crate::egraph::terms::Id;
use crate::ir::facts::Presence;
use crate::ir::{Attr, AttrKind, Traits, Type};
use crate::pdl::bytecode::{Instr, LiteralId, LiteralKind, Part, Reg, Step};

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
            Instr::Run(script) => {
                let (frame, count) =
                    (&mut *self.frame, self.program.scripts[script as usize].registers);
                frame.matches.push(Match {
                    action: Action::Run(script),
                    trail,
                    start: frame.saved.len(),
                });
                frame.saved.extend_from_slice(&frame.registers[..count]);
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
            Instr::SameList(a, b) => return self.frame.items(a) == self.frame.items(b),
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
        if let Some(block) = key.and_then(|key| self.program.case(step, key)) {
            self.run(block, trail);
        }
        false
    }

    /// Runs a `Get` or a `Load`.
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
            let facts = cx
                .facts(op.name)
                .attribute(name)
                .filter(|facts| facts.presence == Presence::Defaulted)?;
            cx.parse_attr(facts.default.as_deref()?).ok()
        })
    }

    fn list(&mut self, part: Part, from: Reg) -> Option<List> {
        let (terms, frame) = (self.terms, &mut *self.frame);
        let list = frame.list_in(from);
        match part {
            Part::Operands => Some(frame.view(from).operands),
            Part::ResultTypes => Some(frame.view(from).types),
            Part::Results => self.results(self.frame.view(from)),
            Part::Element(at) => list.slice(at as usize, 1),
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
