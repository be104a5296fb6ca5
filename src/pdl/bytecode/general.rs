//! Compiles the match of a [`Pattern`] to a path of tests.
//!
//! Tests come in the order that tells rules apart soonest: depth first, the name, literal
//! attributes and operands of each op; then the other attributes, the types, and last the natives.

use super::trie::Edge;
use super::{Agreement, Compiler, Entry, Instr, LiteralId, LiteralKind, NativeCall, Part, Reg};
use crate::ir::{Dialects, Text, Traits};
use crate::pdl::natives::Natives;
use crate::pdl::pattern::{Call, Checked, DefKind, Operation, Pattern, Sort, Var};

/// The state of compiling one pattern.
pub(super) struct Path<'a> {
    pub compiler: &'a mut Compiler,
    pub pattern: &'a Pattern,
    pub natives: &'a Natives,
    dialects: &'a Dialects,
    pub edges: Vec<Edge>,
    /// The register of each definition that is bound.
    pub bound: Vec<Option<Reg>>,
    /// The parts that were read, what from, and where to.
    parts: Vec<(Part, Reg, Reg)>,
    /// The ops that are bound, in that order, with their depths.
    pub ops: Vec<(Var, Reg, usize)>,
    /// Results of natives that an op must have, which are compared once the native has run.
    awaited: Vec<(Var, Reg)>,
    use_counts: Vec<u32>,
    pub next: Reg,
}

impl Compiler {
    /// Adds the rule with this number.
    pub fn add_pattern(
        &mut self,
        number: u32,
        pattern: &Pattern,
        natives: &Natives,
        dialects: &Dialects,
    ) -> Checked<()> {
        let mut use_counts = vec![0; pattern.defs.len()];
        for used in (0..pattern.defs.len() as Var).flat_map(|var| pattern.uses(var)) {
            use_counts[used as usize] += 1;
        }
        let mut path = Path {
            compiler: self,
            pattern,
            natives,
            dialects,
            edges: Vec::with_capacity(2 * pattern.defs.len()),
            bound: vec![None; pattern.defs.len()],
            parts: Vec::new(),
            ops: Vec::new(),
            awaited: Vec::new(),
            use_counts,
            next: 1,
        };
        let roots = pattern.roots();
        let Some(&first) = roots.first() else {
            return pattern.place.fail("this pattern matches no op");
        };
        path.ops_from(first)?;
        path.details();
        path.calls()?;
        let script = path.script(number)?;

        let Path { mut edges, ops, next, .. } = path;
        edges.push((Instr::Run(self.program.scripts.len() as u32), 0));
        let plain = self.plain_rule(pattern, self.program.scripts.len() as u32);
        let entry = match roots.len() {
            1 if plain.is_some() => Entry::Plain,
            1 => Entry::General,
            _ => Entry::MultiRoot,
        };
        self.program.plain.extend(plain);
        let reach = ops.iter().map(|op| op.2).max().unwrap_or(1);
        self.add_path(entry, &edges, next.into(), reach);
        self.program.scripts.push(script);
        Ok(())
    }
}

impl<'a> Path<'a> {
    pub fn fresh(&mut self) -> Reg {
        self.next += 1;
        self.next - 1
    }

    fn test(&mut self, instr: Instr) {
        self.edges.push((instr, 0));
    }

    pub fn get(&mut self, part: Part, from: Reg) -> Reg {
        if let Some(&(.., out)) = self.parts.iter().find(|read| read.1 == from && read.0 == part) {
            return out;
        }
        let out = self.fresh();
        self.parts.push((part, from, out));
        self.test(Instr::Get { part, from, out });
        out
    }

    fn operation(&self, var: Var) -> Option<&'a Operation> {
        self.pattern.operation(var)
    }

    /// Binds every op: downwards from `root`, and then upwards through users while any is left.
    fn ops_from(&mut self, root: Var) -> Checked<()> {
        let reg = self.bind_op(root, 0, false, 1);
        self.descend(root, reg, 1)?;
        loop {
            let unbound =
                self.pattern.matched().filter(|&(var, _)| self.bound[var as usize].is_none());
            let unbound: Vec<_> =
                unbound.filter_map(|(var, _)| Some((var, self.operation(var)?))).collect();
            let is_known = |var: &&Var| {
                self.bound[self.pattern.producer(**var).unwrap_or(**var) as usize].is_some()
            };
            let link = unbound.iter().find_map(|(var, op)| {
                let known = op.operands.iter().filter(is_known);
                Some((*var, *known.min_by_key(|&&operand| self.pattern.is_range(operand))?))
            });
            match (link, unbound.first()) {
                (Some((user, operand)), _) => {
                    let values = self.value_of(operand)?;
                    let reg = self.bind_op(user, values, true, 1);
                    self.descend(user, reg, 1)?;
                }
                (None, Some(&(var, _))) => {
                    return self
                        .pattern
                        .place_of(var)
                        .fail("no operand connects this op to the rest of the pattern");
                }
                (None, None) => return Ok(()),
            }
        }
    }

    fn bind_op(&mut self, var: Var, values: Reg, is_user: bool, depth: usize) -> Reg {
        let name = self.operation(var).and_then(|op| op.name.as_ref());
        let key = name.map(|name| self.compiler.literal(LiteralKind::OpName, name));
        let (out, named) = (self.fresh(), key.is_some());
        self.compiler.program.matches_any_op |= !named;
        self.compiler.program.watched_names.extend(key);
        let instr = match is_user {
            true => Instr::EachUser { values, out, named },
            false => Instr::EachOp { values, out, named },
        };
        self.edges.push((instr, key.map_or(0, i64::from)));
        self.bound[var as usize] = Some(out);
        self.ops.push((var, out, depth));
        out
    }

    /// Tests the length of `list`, and gives the part of it that each of `members` stands for.
    fn split(&mut self, list: Reg, members: &[Var], group: &dyn Fn(u16) -> Part) -> Vec<Reg> {
        let singles = members.iter().filter(|&&member| !self.pattern.is_range(member)).count();
        match (singles, members.len()) {
            (0, 1) => return vec![list],
            (singles, all) if singles == all => self.edges.push((Instr::Length(list), all as i64)),
            _ => self.test(Instr::AtLeast(list, singles as u16)),
        }
        let mut after_range = false;
        let part = |(at, &member): (usize, &Var)| {
            let is_range = self.pattern.is_range(member);
            after_range |= is_range;
            let part = self
                .get(if after_range { group(at as u16) } else { Part::Element(at as u32) }, list);
            if after_range && !is_range { self.get(Part::Only, part) } else { part }
        };
        members.iter().enumerate().map(part).collect()
    }

    /// Tests the literal attributes of a bound op, binds its operands, and then the ops below it.
    fn descend(&mut self, var: Var, op: Reg, depth: usize) -> Checked<()> {
        let Some(operation) = self.operation(var) else { return Ok(()) };
        for (name, value) in &operation.attributes {
            if matches!(self.pattern.kind(*value), DefKind::Attribute { value: Some(_), .. }) {
                self.attribute(op, name, *value);
            }
        }
        let operands = &operation.operands[..];
        let is_free_range =
            |&&operand: &&Var| self.pattern.is_range(operand) && !self.is_whole_op(operand);
        let picks = operands.iter().take_while(|operand| !is_free_range(operand)).count();
        let list = self.fresh();
        self.test(Instr::EachOrder { op, out: list, picks: picks as u16 });

        let has_groups =
            |name: &Text| self.dialects.facts(name).traits.contains(Traits::OPERAND_SEGMENTS);
        if picks + 1 >= operands.len()
            && operands.iter().rev().skip(1).any(|&operand| self.is_whole_op(operand))
            && !operation.name.as_ref().is_some_and(has_groups)
        {
            return self.descend_in_turn(operands, list, depth);
        }
        let parts = self.split(list, operands, &|group| Part::OperandGroup { op, group });
        let (results, variables): (Vec<_>, Vec<_>) = operands
            .iter()
            .copied()
            .zip(parts)
            .partition(|part| self.matched_producer(part.0).is_some());
        variables.into_iter().for_each(|(operand, reg)| self.bind(operand, reg));
        results.into_iter().try_for_each(|(operand, reg)| self.descend_to(operand, reg, depth))
    }

    /// The matched op of which `var` is one or more results.
    fn matched_producer(&self, var: Var) -> Option<Var> {
        self.pattern.producer(var).filter(|&producer| self.operation(producer).is_some())
    }

    /// Whether `var` is all the results of a matched op.
    fn is_whole_op(&self, var: Var) -> bool {
        matches!(self.pattern.kind(var), DefKind::Results { group: None, single: false, .. })
            && self.matched_producer(var).is_some()
    }

    /// Matches operands from the first on, where a nested op takes as many as it has results.
    fn descend_in_turn(&mut self, operands: &[Var], mut rest: Reg, depth: usize) -> Checked<()> {
        for (at, &operand) in operands.iter().enumerate() {
            if !self.pattern.is_range(operand) {
                let first = self.get(Part::Element(0), rest);
                rest = self.get(Part::Rest, rest);
                self.descend_to(operand, first, depth)?;
                continue;
            }
            let Some(producer) = self.matched_producer(operand).filter(|_| at + 1 < operands.len())
            else {
                return self.descend_to(operand, rest, depth);
            };
            let new = self.bind_producer(producer, rest, depth);
            let results = self.value_of(operand)?;
            rest = self.get(Part::After(results), rest);
            new.map_or(Ok(()), |op| self.descend(producer, op, depth + 1))?;
        }
        self.edges.push((Instr::Length(rest), 0));
        Ok(())
    }

    /// Binds an op to those that define the first of `values`, unless it is bound.
    fn bind_producer(&mut self, producer: Var, values: Reg, depth: usize) -> Option<Reg> {
        self.bound[producer as usize]
            .is_none()
            .then(|| self.bind_op(producer, values, false, depth + 1))
    }

    /// Matches one operand of a pattern with the values in `reg`.
    fn descend_to(&mut self, operand: Var, reg: Reg, depth: usize) -> Checked<()> {
        let Some(producer) = self.matched_producer(operand) else {
            self.bind(operand, reg);
            return Ok(());
        };
        let new = self.bind_producer(producer, reg, depth);
        if let (Some(op), &DefKind::Result { index, .. }) = (new, self.pattern.kind(operand)) {
            self.test(Instr::CameThrough { op, index });
            self.bound[operand as usize] = Some(reg);
        } else {
            let results = self.value_of(operand)?;
            self.test(Instr::SameList(results, reg, Agreement::Reaching));
        }
        new.map_or(Ok(()), |op| self.descend(producer, op, depth + 1))
    }

    fn attribute(&mut self, op: Reg, name: &Text, value: Var) {
        let name = self.compiler.literal(LiteralKind::AttributeName, name);
        let reg = self.get(Part::Attribute(name), op);
        self.bind(value, reg);
    }

    /// Binds a variable, or tests that it is what it was bound to.
    fn bind(&mut self, var: Var, reg: Reg) {
        match (self.pattern.kind(var), self.bound[var as usize]) {
            (_, Some(first)) if first == reg => {}
            (DefKind::CallResult { .. }, None) => self.awaited.push((var, reg)),
            (_, Some(first)) if self.pattern.sort(var) == Some(Sort::Attr) => {
                self.test(Instr::Same(first, reg, Agreement::Identical))
            }
            (DefKind::Operand { .. } | DefKind::Operands { .. }, Some(first)) => {
                self.test(Instr::SameList(first, reg, Agreement::Joinable));
            }
            (_, Some(first)) => self.test(Instr::SameList(first, reg, Agreement::Identical)),
            (kind, None) => {
                self.bound[var as usize] = Some(reg);
                match kind {
                    DefKind::Attribute { value: Some(text), .. } => {
                        self.expect(reg, LiteralKind::Attribute, text)
                    }
                    DefKind::Type(Some(text)) => self.expect(reg, LiteralKind::Type, text),
                    DefKind::Types(Some(texts)) => {
                        self.edges.push((Instr::Length(reg), texts.len() as i64));
                        for (at, text) in (0..).zip(texts) {
                            let element = self.get(Part::Element(at), reg);
                            self.expect(element, LiteralKind::Type, text);
                        }
                    }
                    _ => {}
                }
            }
        }
    }

    fn expect(&mut self, reg: Reg, kind: LiteralKind, text: &Text) {
        let literal = self.compiler.literal(kind, text);
        self.edges.push((Instr::Literal(reg, kind), literal.into()));
    }

    /// Tests the attributes of all ops, and then all types.
    fn details(&mut self) {
        let ops: Vec<_> =
            self.ops.iter().filter_map(|&(var, op, _)| Some((self.operation(var)?, op))).collect();
        for &(operation, op) in &ops {
            for (name, value) in &operation.attributes {
                self.attribute(op, name, *value);
            }
        }
        for &(operation, op) in &ops {
            let is_wildcard = |ty: Var| {
                matches!(self.pattern.kind(ty), DefKind::Types(None))
                    && self.use_counts[ty as usize] == 1
            };
            if !matches!(operation.types[..], [ty] if is_wildcard(ty)) {
                let list = self.get(Part::ResultTypes, op);
                let parts =
                    self.split(list, &operation.types, &|group| Part::ResultGroup { op, group });
                operation.types.iter().zip(parts).for_each(|(&ty, reg)| self.bind(ty, reg));
            }
        }
        for (var, kind) in self.pattern.matched() {
            let (part, ty) = match *kind {
                DefKind::Operand { ty: Some(ty) } | DefKind::Operands { types: Some(ty) } => {
                    (Part::TypesOfValues, ty)
                }
                DefKind::Attribute { ty: Some(ty), .. } => (Part::TypeOfAttribute, ty),
                _ => continue,
            };
            if let Some(reg) = self.bound[var as usize] {
                let reg = self.get(part, reg);
                self.bind(ty, reg);
            }
        }
    }

    fn calls(&mut self) -> Checked<()> {
        for (var, kind) in self.pattern.matched() {
            match kind {
                DefKind::Call(call) => {
                    let call = self.call(var, call)?;
                    self.test(Instr::Call(call));
                }
                // Naming a result demands that the op have it.
                DefKind::Result { .. } | DefKind::Results { .. } => drop(self.value_of(var)?),
                _ => {}
            }
        }
        for (var, reg) in std::mem::take(&mut self.awaited) {
            self.bind(var, reg);
        }
        Ok(())
    }

    /// Compiles a call of a native, and binds its results.
    pub fn call(&mut self, var: Var, call: &Call) -> Checked<u32> {
        let mut arguments = Vec::new();
        for &argument in &call.arguments {
            arguments
                .push((self.value_of(argument)?, self.pattern.sort(argument).unwrap_or(Sort::Op)));
        }
        let sorts: Vec<Sort> = arguments.iter().map(|argument| argument.1).collect();
        let native = match self.natives.find(call, &sorts) {
            Ok(native) => native,
            Err(message) => return self.pattern.place_of(var).fail(message),
        };
        let out = self.next;
        for result in 1..=call.results.len() {
            self.bound[var as usize + result] = Some(self.fresh());
        }
        let calls = &mut self.compiler.program.calls;
        calls.push(NativeCall { native, arguments, out, negated: call.negated });
        Ok(calls.len() as u32 - 1)
    }

    pub fn load(&mut self, literal: LiteralId) -> Reg {
        let out = self.fresh();
        self.test(Instr::Load { literal, out });
        out
    }

    /// The register of a definition, which is loaded or derived from an op if it has none yet.
    pub fn value_of(&mut self, var: Var) -> Checked<Reg> {
        if let Some(reg) = self.bound[var as usize] {
            return Ok(reg);
        }
        let reg = match *self.pattern.kind(var) {
            DefKind::Attribute { value: Some(ref text), .. } => {
                let literal = self.compiler.literal(LiteralKind::Attribute, text);
                self.load(literal)
            }
            DefKind::Type(Some(ref text)) => {
                let literal = self.compiler.literal(LiteralKind::Type, text);
                self.load(literal)
            }
            DefKind::Result { op, index } => {
                let op = self.value_of(op)?;
                let results = self.get(Part::Results, op);
                self.get(Part::Element(index), results)
            }
            DefKind::Results { op, group, single } => {
                let op = self.value_of(op)?;
                let mut reg = self.get(Part::Results, op);
                if let Some(group) = group {
                    reg = self.get(
                        Part::ResultGroup { op, group: group.min(u16::MAX.into()) as u16 },
                        reg,
                    );
                }
                if single { self.get(Part::Only, reg) } else { reg }
            }
            _ => return self.pattern.place_of(var).fail("nothing gives this variable a value"),
        };
        self.bound[var as usize] = Some(reg);
        Ok(reg)
    }
}
