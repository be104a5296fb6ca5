//! What a rule that names its ops does once it has matched: make ops, then replace or erase.

use fixedbitset::FixedBitSet;

use super::general::Path;
use super::{Instr, LiteralId, LiteralKind, Part, Reg};
use crate::ir::Text;
use crate::pdl::pattern::{Checked, DefKind, Operation, Pattern, Sort, Var};

/// One step of a script. The match is dropped if it fails.
#[derive(Clone, Debug)]
pub(crate) enum Edit {
    /// A `Get`, a `Load` or a `Call`.
    Do(Instr),
    Join {
        lists: Vec<Reg>,
        out: Reg,
    },
    Create(Creation),
}

/// An op to make.
#[derive(Clone, Debug)]
pub(crate) struct Creation {
    pub name: LiteralId,
    /// Lists of values, one for each group that the pattern writes.
    pub operands: Vec<Reg>,
    pub attributes: Vec<(LiteralId, Reg)>,
    pub types: ResultTypes,
    pub out: Reg,
}

/// Where a new op's result types come from.
#[derive(Clone, Debug)]
pub(crate) enum ResultTypes {
    Lists(Vec<Reg>),
    /// The op's definition.
    Inferred,
}

/// What becomes of a matched op.
#[derive(Clone, Debug)]
pub(crate) struct Replacement {
    pub op: Reg,
    /// The values for its results; `None` erases it.
    pub with: Option<Reg>,
    /// The lists of values under the op that some replacing value does not use.
    pub dropped: Vec<Reg>,
    /// Whether the replacement uses a value that is not under the op.
    pub reaches_out: bool,
}

/// The compiled rewrite of one rule.
#[derive(Clone, Debug, Default)]
pub(crate) struct Script {
    pub rule: u32,
    pub edits: Vec<Edit>,
    pub replacements: Vec<Replacement>,
    /// The ops that it matches.
    pub matched: Vec<Reg>,
    pub one_way: bool,
    /// How many registers it and its path use.
    pub registers: usize,
}

impl Path<'_> {
    /// Compiles the rewrite, once the match is compiled.
    pub fn script(&mut self, rule: u32) -> Checked<Script> {
        let path = std::mem::take(&mut self.edges);
        let pattern = self.pattern;
        let reads_values = |(_, kind): (Var, &DefKind)| {
            matches!(kind, DefKind::Call(call) if call.arguments.iter().any(|&argument| {
                matches!(pattern.sort(argument), Some(Sort::Value | Sort::ValueRange | Sort::Op))
            }))
        };
        let one_way = pattern.matched().chain(pattern.rewritten()).any(reads_values);
        let matched = self.ops.iter().map(|op| op.1).collect();
        let mut script = Script { rule, matched, one_way, ..Script::default() };
        for (var, kind) in pattern.rewritten() {
            match kind {
                DefKind::Operation(op) => self.create(var, op, &mut script)?,
                DefKind::Call(call) => {
                    let ranges: Vec<Var> = call
                        .arguments
                        .iter()
                        .copied()
                        .filter(|&argument| pattern.is_range(argument))
                        .collect();
                    self.lists(&ranges, &mut script)?;
                    let call = self.call(var, call)?;
                    self.emit(Edit::Do(Instr::Call(call)), &mut script);
                }
                DefKind::Replace { op, with } => self.replace(var, *op, Some(with), &mut script)?,
                DefKind::Erase(op) => self.replace(var, *op, None, &mut script)?,
                _ => {}
            }
        }
        if script.replacements.is_empty() {
            return pattern.place.fail("this pattern neither replaces nor erases an op");
        }
        script.edits.extend(self.edges.drain(..).map(|edge| Edit::Do(edge.0)));
        self.edges = path;
        script.registers = self.next.into();
        Ok(script)
    }

    /// Appends an edit, after the tests that were compiled to get its operands.
    fn emit(&mut self, edit: Edit, script: &mut Script) {
        script.edits.extend(self.edges.drain(..).map(|edge| Edit::Do(edge.0)));
        script.edits.push(edit);
    }

    fn join(&mut self, lists: Vec<Reg>, script: &mut Script) -> Reg {
        if let [only] = lists[..] {
            return only;
        }
        let out = self.fresh();
        self.emit(Edit::Join { lists, out }, script);
        out
    }

    /// The registers of lists of values or types. An op stands for its results.
    fn lists(&mut self, vars: &[Var], script: &mut Script) -> Checked<Vec<Reg>> {
        let mut regs = Vec::new();
        for &var in vars {
            let reg = match (self.pattern.kind(var), self.bound[var as usize]) {
                (DefKind::Range { parts, .. }, None) => {
                    let lists = self.lists(parts, script)?;
                    self.join(lists, script)
                }
                (DefKind::Types(Some(texts)), None) => {
                    let load = |text: &Text| {
                        let literal = self.compiler.literal(LiteralKind::Type, text);
                        self.load(literal)
                    };
                    let lists = texts.iter().map(load).collect();
                    self.join(lists, script)
                }
                _ => self.value_of(var)?,
            };
            self.bound[var as usize] = Some(reg);
            let is_op = self.pattern.sort(var) == Some(Sort::Op);
            regs.push(if is_op { self.get(Part::Results, reg) } else { reg });
        }
        Ok(regs)
    }

    fn create(&mut self, var: Var, op: &Operation, script: &mut Script) -> Checked<()> {
        let Some(name) = &op.name else {
            return self.pattern.place_of(var).fail("an op that is built needs a name");
        };
        let name = self.compiler.literal(LiteralKind::OpName, name);
        let operands = self.lists(&op.operands, script)?;
        let mut attributes = Vec::new();
        for (name, value) in &op.attributes {
            attributes.push((
                self.compiler.literal(LiteralKind::AttributeName, name),
                self.value_of(*value)?,
            ));
        }
        let is_open = |&ty: &Var| {
            self.bound[ty as usize].is_none()
                && matches!(self.pattern.kind(ty), DefKind::Type(None) | DefKind::Types(None))
        };
        let types = if !op.types.is_empty() && !op.types.iter().any(is_open) {
            ResultTypes::Lists(self.lists(&op.types, script)?)
        } else if let Some(replaced) = self.pattern.replaced_by(var) {
            let replaced = self.value_of(replaced)?;
            ResultTypes::Lists(vec![self.get(Part::ResultTypes, replaced)])
        } else {
            ResultTypes::Inferred
        };
        let out = self.fresh();
        self.bound[var as usize] = Some(out);
        self.emit(Edit::Create(Creation { name, operands, attributes, types, out }), script);
        Ok(())
    }

    fn replace(
        &mut self,
        var: Var,
        op: Var,
        with: Option<&[Var]>,
        script: &mut Script,
    ) -> Checked<()> {
        let pattern = self.pattern;
        if op >= pattern.rewrite {
            return pattern
                .place_of(var)
                .fail("only an op that was matched can be replaced or erased");
        }
        let before = inputs(pattern, op);
        let (mut dropped, mut reaches_out) = (FixedBitSet::with_capacity(before.len()), false);
        for after in with.unwrap_or_default().iter().map(|&value| inputs(pattern, value)) {
            dropped.extend(before.difference(&after));
            reaches_out |= !after.is_subset(&before);
        }
        let dropped = dropped.ones().filter_map(|input| self.bound[input]).collect();
        let with = match with {
            Some(with) => {
                let lists = self.lists(with, script)?;
                Some(self.join(lists, script))
            }
            None => None,
        };
        let op = self.value_of(op)?;
        script.replacements.push(Replacement { op, with, dropped, reaches_out });
        Ok(())
    }
}

/// The operand variables that `top` is computed from.
pub(super) fn inputs(pattern: &Pattern, top: Var) -> FixedBitSet {
    let mut reached = FixedBitSet::with_capacity(pattern.defs.len());
    let mut inputs = reached.clone();
    reached.insert(top as usize);
    for var in (0..pattern.defs.len() as Var).rev() {
        if !reached[var as usize] {
            continue;
        }
        match pattern.kind(var) {
            DefKind::Operand { .. } | DefKind::Operands { .. } => inputs.insert(var as usize),
            DefKind::Operation(op) => {
                reached.extend(op.operands.iter().map(|&operand| operand as usize))
            }
            _ => reached.extend(pattern.uses(var).iter().map(|&used| used as usize)),
        }
    }
    inputs
}
