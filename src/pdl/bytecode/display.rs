//! Prints a [`Program`] for people: the trie by indentation, and under each leaf its rewrite.

use std::fmt::{self, Write};

use super::{Block, Case, Edit, Entry, Instr, LiteralId, Part, Program, ResultTypes};
use crate::dialect::scalar::Operator;

enum Line {
    Step(usize),
    Case(String, Block),
}

impl Program {
    /// Writes the disassembly. `name` gives the name of the rule with a number.
    pub fn disassemble<'a>(
        &self,
        out: &mut dyn Write,
        name: &dyn Fn(u32) -> &'a str,
    ) -> fmt::Result {
        let entries = Entry::ALL.into_iter().rev().filter(|&entry| !self.entry(entry).is_empty());
        let mut stack: Vec<_> =
            entries.map(|entry| (0, Line::Case(format!("{entry:?}"), self.entry(entry)))).collect();
        while let Some((depth, line)) = stack.pop() {
            let steps = |depth: usize, block: Block| {
                (block.start..block.end).rev().map(move |step| (depth, Line::Step(step as usize)))
            };
            let step = match line {
                Line::Case(label, block) => {
                    writeln!(out, "{:1$}{label}:", "", 2 * depth)?;
                    stack.extend(steps(depth + 1, block));
                    continue;
                }
                Line::Step(step) => &self.steps[step],
            };
            let (first, rest) = self.describe(step.instr, name);
            writeln!(out, "{:1$}{first}", "", 2 * depth)?;
            for line in rest {
                writeln!(out, "{:1$}{line}", "", 2 * depth + 2)?;
            }
            for &Case { key, block, .. } in self.cases(step).iter().rev() {
                match self.label(step.instr, key) {
                    Some(label) => stack.push((depth + 1, Line::Case(label, block))),
                    None => stack.extend(steps(depth + 1, block)),
                }
            }
        }
        Ok(())
    }

    fn text(&self, literal: LiteralId) -> &str {
        &self.literals[literal as usize].1
    }

    /// The label of a case, if the instruction is a switch.
    fn label(&self, instr: Instr, key: i64) -> Option<String> {
        match instr {
            Instr::EachNode { .. } | Instr::InputOp { .. } => {
                Some(Operator::from_index(key as u8)?.name().into())
            }
            Instr::Integer(_) | Instr::Length(_) => Some(key.to_string()),
            Instr::EachOp { named: true, .. }
            | Instr::EachUser { named: true, .. }
            | Instr::Literal(..) => Some(self.text(key as LiteralId).into()),
            _ => None,
        }
    }

    /// The line of an instruction, and those of the rewrite that it starts.
    fn describe<'a>(&self, instr: Instr, name: &dyn Fn(u32) -> &'a str) -> (String, Vec<String>) {
        let kind = |one_way: bool| if one_way { " (one-way)" } else { "" };
        let mut rest = Vec::new();
        let first = match instr {
            Instr::Cook(recipe) => {
                let recipe = &self.recipes[recipe as usize];
                rest.extend(recipe.calculations.iter().map(|step| format!("calculate {step:?}")));
                rest.extend(recipe.probes.iter().map(|step| format!("probe {step:?}")));
                rest.extend(recipe.builds.iter().map(|step| format!("build {step:?}")));
                format!("rule {}{}", name(recipe.rule), kind(recipe.one_way))
            }
            Instr::Run(script) => {
                let script = &self.scripts[script as usize];
                rest.extend(script.edits.iter().map(|edit| self.describe_edit(edit)));
                rest.extend(script.replacements.iter().map(|replacement| match replacement.with {
                    Some(with) => format!("replace r{} with r{with}", replacement.op),
                    None => format!("erase r{}", replacement.op),
                }));
                format!("rule {}{}", name(script.rule), kind(script.one_way))
            }
            test => self.describe_test(test),
        };
        (first, rest)
    }

    fn describe_test(&self, instr: Instr) -> String {
        match instr {
            Instr::EachNode { class, out } => {
                format!("r{out}.. = operands of each node of r{class}")
            }
            Instr::InputOp { value, out } => {
                format!("r{out}.. = operands of the input op of r{value}")
            }
            Instr::EachOp { values, out, .. } => format!("r{out} = each op of r{values}"),
            Instr::EachUser { values, out, .. } => format!("r{out} = each user of r{values}"),
            Instr::Get { part: Part::Attribute(key), from, out } => {
                format!("r{out} = attribute {:?} of r{from}", self.text(key))
            }
            Instr::Get { part, from, out } => format!("r{out} = {part:?} of r{from}"),
            Instr::CameThrough { op, index } => format!("that value is result {index} of r{op}"),
            Instr::Load { literal, out } => format!("r{out} = {}", self.text(literal)),
            Instr::EachOrder { op, out, .. } => format!("r{out} = operands of r{op}"),
            Instr::Same(a, b, _) | Instr::SameList(a, b, _) => format!("r{a} == r{b}"),
            Instr::SameType(a, b) => format!("type of r{a} == type of r{b}"),
            Instr::IsConstant(reg) => format!("r{reg} is constant"),
            Instr::NotConstant(reg) => format!("r{reg} is not constant"),
            Instr::Integer(reg) | Instr::Literal(reg, _) => format!("switch r{reg}"),
            Instr::Length(reg) => format!("switch length of r{reg}"),
            Instr::AtLeast(reg, count) => format!("length of r{reg} >= {count}"),
            Instr::Admits { class, bound, .. } => format!("type of r{class} is {bound:?}"),
            Instr::Call(call) => {
                let call = &self.calls[call as usize];
                let arguments: Vec<_> =
                    call.arguments.iter().map(|argument| format!("r{}", argument.0)).collect();
                let prefix = match call.negated {
                    true => "not ".into(),
                    false if call.native.results().is_empty() => String::new(),
                    false => format!("r{}.. = ", call.out),
                };
                format!("{prefix}{}({})", call.native.name(), arguments.join(", "))
            }
            other => format!("{other:?}"),
        }
    }

    fn describe_edit(&self, edit: &Edit) -> String {
        let list =
            |regs: &[u16]| regs.iter().map(|reg| format!("r{reg}")).collect::<Vec<_>>().join(", ");
        match edit {
            Edit::Do(instr) => self.describe_test(*instr),
            Edit::Join { lists, out } => format!("r{out} = [{}]", list(lists)),
            Edit::Create(op) => {
                let attribute =
                    |&(name, reg): &(LiteralId, u16)| format!(" {{{} = r{reg}}}", self.text(name));
                let attributes: String = op.attributes.iter().map(attribute).collect();
                let types = match &op.types {
                    ResultTypes::Lists(types) => list(types),
                    ResultTypes::Inferred => "inferred".into(),
                };
                format!(
                    "r{} = {}({}){attributes} -> ({types})",
                    op.out,
                    self.text(op.name),
                    list(&op.operands)
                )
            }
        }
    }
}
