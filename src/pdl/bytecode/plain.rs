//! A second, quicker form for *plain* rules: trees of named ops over variables and literal constants.
//!
//! Most algebra is written so. Such a rule needs no lists, attributes or natives, so each register holds
//! one e-class. The form serves only graphs whose ops have one result and at most three operands; its
//! general bytecode serves all others.

use smallvec::SmallVec;

use super::{Compiler, LiteralId, LiteralKind};
use crate::dialect::scalar::Family;
use crate::pdl::pattern::{DefKind, Operation, Pattern, Var};

/// The most registers of a plain rule. The first holds the root.
pub(crate) const PLAIN_REGISTERS: usize = 32;

type Slot = u8;

/// A constant, as the name of its op and its `value`.
pub(crate) type Literal = (LiteralId, LiteralId);

/// One test of a match.
#[derive(Clone, Copy, Debug)]
pub(crate) enum PlainTest {
    /// For each such op in `class`, with its operands in `out` and on.
    Op {
        class: Slot,
        name: LiteralId,
        arity: Slot,
        out: Slot,
    },
    Same(Slot, Slot),
    SameType(Slot, Slot),
    Constant(Slot, Literal),
}

/// One node of the result. It goes to the next free register.
#[derive(Clone, Debug)]
pub(crate) enum PlainBuild {
    /// Its result has the type of the class in `like`, or else the one that its facts give.
    Op {
        name: LiteralId,
        operands: SmallVec<[Slot; 3]>,
        like: Option<Slot>,
        number: u32,
    },
    Constant(Literal, Option<Slot>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct PlainRule {
    /// The same rule in general form.
    pub script: u32,
    pub tests: Vec<PlainTest>,
    /// How many registers the tests fill.
    pub registers: usize,
    pub builds: Vec<PlainBuild>,
    pub result: Slot,
    pub drops_a_variable: bool,
}

struct Draft<'a> {
    compiler: &'a mut Compiler,
    pattern: &'a Pattern,
    rule: PlainRule,
    /// The register of each value and op, and for a type one that has it.
    slots: Vec<Option<Slot>>,
    next: usize,
    /// The variables that the result has yet to use.
    unused: Vec<Var>,
}

impl Compiler {
    /// The plain form of a pattern, if it has one. `script` is the number of its general form.
    pub(super) fn plain_rule(&mut self, pattern: &Pattern, script: u32) -> Option<PlainRule> {
        let (&[root], slots) = (&pattern.roots()[..], vec![None; pattern.defs.len()]) else {
            return None;
        };
        let mut replacement = None;
        for var in 0..pattern.defs.len() as Var {
            match pattern.kind(var) {
                DefKind::Replace { op, with }
                    if *op == root && with.len() == 1 && replacement.is_none() =>
                {
                    replacement = Some(with[0]);
                }
                DefKind::Replace { .. } | DefKind::Erase(_) | DefKind::Call(_) => return None,
                DefKind::Result { index: 1.., .. } | DefKind::Results { group: Some(1..), .. } => {
                    return None;
                }
                _ => {}
            }
        }
        let rule = PlainRule { script, ..PlainRule::default() };
        let mut draft = Draft { compiler: self, pattern, rule, slots, next: 1, unused: Vec::new() };
        draft.match_value(root, 0)?;
        matches!(draft.rule.tests.first()?, PlainTest::Op { .. }).then_some(())?;
        draft.rule.registers = draft.next;
        draft.rule.result = draft.build(replacement?)?;
        let mut created = pattern.rewritten().filter(|&(var, _)| pattern.operation(var).is_some());
        created.all(|(var, _)| draft.slots[var as usize].is_some()).then_some(())?;
        Some(PlainRule { drops_a_variable: !draft.unused.is_empty(), ..draft.rule })
    }
}

impl Draft<'_> {
    fn fresh(&mut self, count: usize) -> Option<Slot> {
        self.next += count;
        (self.next <= PLAIN_REGISTERS).then(|| (self.next - count) as Slot)
    }

    /// The name of an op that has no scalar meaning and is given no attributes.
    fn name(&mut self, op: &Operation) -> Option<LiteralId> {
        let name = op.name.as_ref().filter(|name| Family::of_op(name).is_none())?;
        (op.attributes.is_empty() && op.operands.len() <= 3)
            .then(|| self.compiler.literal(LiteralKind::OpName, name))
    }

    fn literal(&mut self, op: &Operation) -> Option<Literal> {
        let [(key, value)] = &op.attributes[..] else { return None };
        let DefKind::Attribute { value: Some(text), .. } = self.pattern.kind(*value) else {
            return None;
        };
        let name =
            op.name.as_ref().filter(|name| &**key == "value" && Family::of_op(name).is_some())?;
        let is_wildcard =
            |&it: &Var| matches!(self.pattern.kind(it), DefKind::Operands { types: None });
        op.operands.iter().all(is_wildcard).then_some(())?;
        let name = self.compiler.literal(LiteralKind::OpName, name);
        Some((name, self.compiler.literal(LiteralKind::Attribute, text)))
    }

    fn match_type(&mut self, ty: Var, slot: Slot) -> Option<()> {
        matches!(self.pattern.kind(ty), DefKind::Type(None) | DefKind::Types(None)).then_some(())?;
        let first = *self.slots[ty as usize].get_or_insert(slot);
        self.rule.tests.extend((first != slot).then_some(PlainTest::SameType(first, slot)));
        Some(())
    }

    fn match_value(&mut self, value: Var, slot: Slot) -> Option<()> {
        let (pattern, var) = (self.pattern, self.pattern.producer(value).unwrap_or(value));
        if let Some(first) = self.slots[var as usize] {
            self.rule.tests.push(PlainTest::Same(first, slot));
            return Some(());
        }
        self.slots[var as usize] = Some(slot);
        let op = match pattern.kind(var) {
            DefKind::Operand { ty } => {
                self.unused.push(var);
                return ty.map_or(Some(()), |ty| self.match_type(ty, slot));
            }
            DefKind::Operation(op) => op,
            _ => return None,
        };
        let &[ty] = &op.types[..] else { return None };
        if let Some(literal) = self.literal(op) {
            self.rule.tests.push(PlainTest::Constant(slot, literal));
            return self.match_type(ty, slot);
        }
        let (name, arity) = (self.name(op)?, op.operands.len());
        let out = self.fresh(arity)?;
        self.rule.tests.push(PlainTest::Op { class: slot, name, arity: arity as Slot, out });
        self.match_type(ty, slot)?;
        // Variables first, as their tests are the quickest.
        let mut operands: SmallVec<[_; 3]> = op.operands.iter().copied().zip(out..).collect();
        operands.sort_by_key(|operand| pattern.producer(operand.0).is_some());
        operands.into_iter().try_for_each(|(operand, slot)| self.match_value(operand, slot))
    }

    fn build(&mut self, value: Var) -> Option<Slot> {
        let (pattern, var) = (self.pattern, self.pattern.producer(value).unwrap_or(value));
        if var < pattern.rewrite {
            self.mark_used(var);
        }
        if let Some(slot) = self.slots[var as usize] {
            return Some(slot);
        }
        let op = pattern.operation(var)?;
        let like = match op.types[..] {
            [] => pattern.replaced_by(var).map(|_| 0),
            [ty] => Some(self.slots[ty as usize]?),
            _ => return None,
        };
        let build = match self.literal(op) {
            Some(literal) => PlainBuild::Constant(literal, like),
            None => {
                let (name, operands) =
                    (self.name(op)?, op.operands.iter().map(|&it| self.build(it)));
                let operands = operands.collect::<Option<_>>()?;
                self.compiler.program.plain_ops += 1;
                PlainBuild::Op { name, operands, like, number: self.compiler.program.plain_ops - 1 }
            }
        };
        self.rule.builds.push(build);
        self.slots[var as usize] = self.fresh(1);
        self.slots[var as usize]
    }

    /// Notes that the result has a matched value, and so all below it.
    fn mark_used(&mut self, var: Var) {
        let below = super::script::inputs(self.pattern, var);
        self.unused.retain(|&other| !below.contains(other as usize));
    }
}
