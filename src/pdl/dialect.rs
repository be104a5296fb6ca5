//! Reads the PDL dialect into patterns.

use ahash::AHashMap;
use smallvec::smallvec;

use super::natives::Linkage;
use super::pattern::{Call, Checked, DefKind, Operation, Pattern, Place, Sort, Var, Vars};
use crate::ir::{
    self, Attr, AttrKind, Body, Context, Module, Op, RegionId, Regions, Text, TypeKind, Value,
};

/// The patterns in `module`, which was read from `file`.
pub(super) fn patterns(module: &Module, file: u32) -> Checked<Vec<Pattern>> {
    let cx = &*module.context;
    let mut patterns = Vec::new();
    for body in module.bodies.rows() {
        for op in body
            .walk(&body.roots)
            .map(|op| &body[op])
            .filter(|op| cx.name(op.name) == "pdl.pattern")
        {
            let (body, regions) = match &op.regions {
                Regions::Inline(regions) => (body, &regions[..]),
                Regions::Isolated(inner) => {
                    (&module.bodies[*inner], &module.bodies[*inner].roots[..])
                }
            };
            let mut reading =
                Reading { cx, body, file, pattern: Pattern::default(), vars: AHashMap::default() };
            reading.pattern(op, regions)?;
            patterns.push(reading.pattern);
        }
    }
    Ok(patterns)
}

struct Reading<'a> {
    cx: &'a Context,
    body: &'a Body,
    file: u32,
    pattern: Pattern,
    vars: AHashMap<Value, Var>,
}

impl<'a> Reading<'a> {
    fn place(&self, op: &Op) -> Place {
        Place { file: self.file, offset: op.location.offset }
    }

    fn malformed<T>(&self, op: &Op) -> Checked<T> {
        self.place(op).fail(format!("this `{}` is malformed", self.cx.name(op.name)))
    }

    fn pattern(&mut self, op: &Op, regions: &[RegionId]) -> Checked<()> {
        self.pattern.place = self.place(op);
        self.pattern.name = self.string(op.attr(self.cx, "sym_name"));
        self.pattern.benefit = self.number(op, "benefit").unwrap_or(0) as u16;
        let mut is_rewritten = false;
        for op in self.body.walk(regions).map(|op| &self.body[op]) {
            if self.cx.name(op.name) != "pdl.rewrite" {
                self.definition(op, is_rewritten)?;
            } else if std::mem::replace(&mut is_rewritten, true) {
                return self.place(op).fail("a pattern has only one `pdl.rewrite`");
            } else {
                self.rewrite(op)?;
            }
        }
        if is_rewritten { Ok(()) } else { self.place(op).fail("a pattern ends with `pdl.rewrite`") }
    }

    /// Starts the rewrite. One that names a native replaces the root by what that gives.
    fn rewrite(&mut self, op: &Op) -> Checked<()> {
        self.pattern.rewrite = self.pattern.defs.len() as Var;
        self.pattern.root = self.group(op, "root")?.first().copied();
        let Some(name) = self.string(op.attr(self.cx, "name")) else { return Ok(()) };
        let Some(root) = self.pattern.root else {
            return self.place(op).fail("a native rewrite needs a root, whose results it gives");
        };
        let call = Call {
            name,
            linkage: Linkage::Unscoped,
            arguments: self.operands(op, &op.operands)?,
            results: smallvec![Sort::ValueRange],
            negated: false,
        };
        let call = self.pattern.push_call(call, self.place(op))?;
        self.pattern
            .push(DefKind::Replace { op: root, with: smallvec![call + 1] }, self.place(op))
            .map(drop)
    }

    fn definition(&mut self, op: &Op, in_rewrite: bool) -> Checked<()> {
        let (cx, name) = (self.cx, self.cx.name(op.name));
        let operands = self.operands(op, &op.operands)?;
        let first = operands.first().copied();
        let sorts = op.results().map(|result| self.sort(op, result)).collect::<Checked<_>>()?;
        let kind = match (name, first) {
            ("pdl.type", None) => {
                DefKind::Type(op.attr(cx, "constantType").map(|ty| self.show(ty)))
            }
            ("pdl.types", None) => {
                let types = op.attr(cx, "constantTypes").map(|types| self.elements(types));
                DefKind::Types(types.map(|types| types.iter().map(|&ty| self.show(ty)).collect()))
            }
            ("pdl.attribute", ty) => {
                DefKind::Attribute { value: op.attr(cx, "value").map(|value| self.show(value)), ty }
            }
            ("pdl.operand", ty) => DefKind::Operand { ty },
            ("pdl.operands", types) => DefKind::Operands { types },
            ("pdl.operation", _) => DefKind::Operation(self.operation(op)?),
            ("pdl.result", Some(parent)) => match self.number(op, "index") {
                Some(index) => DefKind::Result { op: parent, index },
                None => return self.malformed(op),
            },
            ("pdl.results", Some(parent)) => {
                let single = self.only_sort(op)? == Sort::Value;
                DefKind::Results { op: parent, group: self.number(op, "index"), single }
            }
            ("pdl.range", _) if in_rewrite => {
                DefKind::Range { parts: operands, sort: self.only_sort(op)? }
            }
            ("pdl.replace", Some(replaced)) if in_rewrite => {
                DefKind::Replace { op: replaced, with: operands[1..].into() }
            }
            ("pdl.erase", Some(erased)) if in_rewrite => DefKind::Erase(erased),
            ("pdl.apply_native_constraint" | "pdl.apply_native_rewrite", _)
                if name.ends_with("rewrite") == in_rewrite =>
            {
                let Some(name) = self.string(op.attr(cx, "name")) else {
                    return self.malformed(op);
                };
                let negated = self.number(op, "isNegated") == Some(1);
                let call = Call {
                    name,
                    linkage: Linkage::Unscoped,
                    arguments: operands,
                    results: sorts,
                    negated,
                };
                let call = self.pattern.push_call(call, self.place(op))?;
                self.vars.extend(op.results().zip(call + 1..));
                return Ok(());
            }
            _ => return self.place(op).fail(format!("`{name}` cannot stand here in a pattern")),
        };
        let var = self.pattern.push(kind, self.place(op))?;
        self.vars.extend(op.results().map(|result| (result, var)));
        Ok(())
    }

    fn operation(&self, op: &Op) -> Checked<Operation> {
        let names =
            op.attr(self.cx, "attributeValueNames").map_or(&[][..], |names| self.elements(names));
        let values = self.group(op, "attributeValues")?;
        let attributes: Vec<_> = names
            .iter()
            .filter_map(|&name| self.string(Some(name)))
            .zip(values.iter().copied())
            .collect();
        if attributes.len() != values.len() {
            return self.malformed(op);
        }
        Ok(Operation {
            name: self.string(op.attr(self.cx, "opName")),
            operands: self.group(op, "operandValues")?,
            attributes,
            types: self.group(op, "typeValues")?,
        })
    }

    fn operands(&self, op: &Op, values: &[Value]) -> Checked<Vars> {
        let var = |value| match self.vars.get(value) {
            Some(&var) => Ok(var),
            None => self.place(op).fail("this uses a value that the pattern has not yet defined"),
        };
        values.iter().map(var).collect()
    }

    fn group(&self, op: &Op, name: &str) -> Checked<Vars> {
        match self.cx.facts(op.name).operand_group(self.cx, op, name) {
            Some(range) => self.operands(op, &op.operands[range]),
            None => self.malformed(op),
        }
    }

    fn sort(&self, op: &Op, value: Value) -> Checked<Sort> {
        let TypeKind::Dialect(text) = self.cx.ty(self.body.type_of(value)) else {
            return self.malformed(op);
        };
        let words: Vec<&str> = text
            .split(|c: char| !c.is_ascii_alphabetic())
            .filter(|word| !word.is_empty())
            .collect();
        Ok(match words[..] {
            ["pdl", "attribute"] => Sort::Attr,
            ["pdl", "operation"] => Sort::Op,
            ["pdl", "type"] => Sort::Type,
            ["pdl", "value"] => Sort::Value,
            ["pdl", "range", "type"] => Sort::TypeRange,
            ["pdl", "range", "value"] => Sort::ValueRange,
            _ => {
                return self
                    .place(op)
                    .fail(format!("a pattern cannot have a value of type `{text}`"));
            }
        })
    }

    fn only_sort(&self, op: &Op) -> Checked<Sort> {
        op.results().next().map_or_else(|| self.malformed(op), |result| self.sort(op, result))
    }

    fn number(&self, op: &Op, name: &str) -> Option<u32> {
        Some(self.cx.int(op.attr(self.cx, name)?)? as u32)
    }

    fn string(&self, attr: Option<Attr>) -> Option<Text> {
        let AttrKind::String { text, .. } = self.cx.attr(attr?) else { return None };
        Some(String::from_utf8_lossy(&ir::unescape(text)?).into_owned().into())
    }

    fn elements(&self, array: Attr) -> &'a [Attr] {
        if let AttrKind::Array(elements) = self.cx.attr(array) { elements } else { &[] }
    }

    fn show(&self, attr: Attr) -> Text {
        self.cx.show_attr(attr).into()
    }
}
