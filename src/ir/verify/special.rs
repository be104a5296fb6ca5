//! Checks what ODS leaves to C++ verifiers, for the ops whose meaning satura uses.
//!
//! An op comes here only if it fits its signature, but the op around it may not.

use super::signature::{element_of, shapes_may_agree};
use super::{Checker, Verdict, require};
use crate::ir::symbols::TableId;
use crate::ir::{AttrKind, Body, Op, RegionId, Regions, Traits, Type, TypeKind};

impl<'a> Checker<'a> {
    pub(super) fn check_special(&self, op: &'a Op, table: TableId) -> Verdict {
        let traits = self.cx.facts(op.name).traits;
        if !traits.contains(Traits::SIGNATURE) {
            return Ok(());
        }
        match self.cx.name(op.name) {
            "func.func" | "spirv.func" => self.check_function(op),
            "func.call" | "spirv.FunctionCall" => self.check_call(op, table),
            "llvm.call" | "llvm.invoke" => self.target(op, "callee", table).map(drop),
            "func.constant" => self.target(op, "value", table).map(drop),
            "llvm.mlir.addressof" => self.target(op, "global_name", table).map(drop),
            "spirv.mlir.addressof" => self.target(op, "variable", table).map(drop),
            "memref.get_global" => self.check_global(op, table),
            "memref.load" => self.check_indices(op, 0),
            "memref.store" => self.check_indices(op, 1),
            "arith.extsi" | "arith.extui" => self.check_width(op, "wider", u32::lt),
            "arith.trunci" => self.check_width(op, "narrower", u32::gt),
            "arith.select" => self.check_select(op),
            "cf.switch" | "llvm.switch" => self.check_cases(op, "case_values", op.successors.len()),
            "scf.if" | "fir.if" | "scf.execute_region" => self.check_choice(op),
            "scf.index_switch" => {
                self.check_cases(op, "cases", op.inline_regions().len())?;
                self.check_choice(op)
            }
            "scf.for" => self.check_for(op),
            "scf.while" => self.check_while(op),
            _ => Ok(()),
        }
    }

    /// Checks the operands of a terminator against the op whose region it ends.
    pub(super) fn check_return(&self, op: &'a Op, owner: &Op) -> Verdict {
        let given = ("returns", self.operand_types(op));
        match (self.cx.name(op.name), self.cx.name(owner.name)) {
            ("func.return", "func.func") => self.function_type(owner).map_or(Ok(()), |ty| {
                self.match_types(given, ("its function returns", ty.1.iter().copied()))
            }),
            ("scf.yield", "scf.if" | "scf.for" | "scf.index_switch" | "scf.execute_region")
            | ("fir.result", "fir.if") => {
                self.match_types(given, ("the op around it gives", self.result_types(owner)))
            }
            ("scf.yield", "scf.while") => {
                let carried = owner.operands.iter().map(|&value| self.body.type_of(value));
                self.match_types(given, ("the loop carries", carried))
            }
            ("scf.condition", "scf.while") => {
                let given = ("passes", given.1.skip(1));
                self.match_types(given, ("the loop gives", self.result_types(owner)))
            }
            _ => Ok(()),
        }
    }

    /// The inputs and the results of a function whose type is a builtin one.
    fn function_type(&self, function: &Op) -> Option<(&'a [Type], &'a [Type])> {
        match self.cx.ty(self.type_attr(function, "function_type")?) {
            TypeKind::Function { inputs, results } => Some((inputs, results)),
            _ => None,
        }
    }

    fn type_attr(&self, op: &Op, name: &str) -> Option<Type> {
        match self.cx.attr(op.attr(self.cx, name)?) {
            AttrKind::Type(ty) => Some(*ty),
            _ => None,
        }
    }

    fn check_function(&self, op: &Op) -> Verdict {
        let (inputs, _) = self.function_type(op).ok_or("needs a function type")?;
        let (Regions::Isolated(id), Some((module, _))) = (&op.regions, self.whole) else {
            return Ok(());
        };
        let body = &module.bodies[*id];
        let Some(arguments) = entry_types(body, body.roots[0]) else { return Ok(()) };
        self.match_types(
            ("has the arguments", arguments),
            ("its type says", inputs.iter().copied()),
        )
    }

    /// The op that the attribute `name` refers to, if `op` has the attribute.
    fn target(&self, op: &Op, name: &str, table: TableId) -> Result<Option<&'a Op>, String> {
        let Some((module, tables)) = self.whole else { return Ok(None) };
        let Some(reference) = op.attr(self.cx, name) else { return Ok(None) };
        let AttrKind::SymbolRef(path) = self.cx.attr(reference) else { return Ok(None) };
        let mut candidates = tables.candidates(table, path);
        let Some(symbol) = candidates.next() else {
            return Err(format!("names {}, which is not defined", self.cx.show_attr(reference)));
        };
        let at = tables.symbol(symbol).op;
        Ok(candidates.next().is_none().then(|| &module.bodies[at.body][at.op]))
    }

    fn check_call(&self, op: &'a Op, table: TableId) -> Verdict {
        let Some(callee) = self.target(op, "callee", table)? else { return Ok(()) };
        let (inputs, results) =
            self.function_type(callee).ok_or("calls something that is not a function")?;
        let (inputs, results) = (inputs.iter().copied(), results.iter().copied());
        self.match_types(("passes", self.operand_types(op)), ("the callee takes", inputs))?;
        self.match_types(("expects", self.result_types(op)), ("the callee returns", results))
    }

    fn check_global(&self, op: &Op, table: TableId) -> Verdict {
        let Some(global) = self.target(op, "name", table)? else { return Ok(()) };
        let ty = self.type_attr(global, "type").ok_or("names something that is not a global")?;
        self.match_types(("gives", self.result_types(op)), ("the global is", [ty].into_iter()))
    }

    fn check_indices(&self, op: &Op, memref: usize) -> Verdict {
        let Some((&memref, indices)) = op.operands.get(memref..).and_then(<[_]>::split_first)
        else {
            return Ok(());
        };
        let TypeKind::MemRef { shape, .. } = self.cx.ty(self.body.type_of(memref)) else {
            return Ok(());
        };
        let rank = shape.as_ref().ok_or("needs a memref with a rank")?.len();
        require(rank == indices.len(), || {
            format!("has {} indices for a memref of rank {rank}", indices.len())
        })
    }

    fn check_width(&self, op: &'a Op, word: &str, order: fn(&u32, &u32) -> bool) -> Verdict {
        let width = |ty: Option<Type>| match self.cx.ty(element_of(self.cx, ty?)) {
            TypeKind::Int { width, .. } => Some(width),
            _ => None,
        };
        let widths = width(self.operand_types(op).next()).zip(width(self.result_types(op).next()));
        require(widths.is_none_or(|(from, to)| order(from, to)), || {
            format!("needs a result that is {word} than its operand")
        })
    }

    fn check_select(&self, op: &'a Op) -> Verdict {
        let mut types = self.operand_types(op);
        let fits = types.next().zip(types.next()).is_none_or(|(condition, value)| {
            condition == Type::I1 || shapes_may_agree(self.cx, condition, value)
        });
        require(fits, || "needs an i1 condition, or one of the shape of its result".into())
    }

    /// Checks that there is a value for each of `targets` but the default.
    fn check_cases(&self, op: &Op, name: &str, targets: usize) -> Verdict {
        let cases = match op.attr(self.cx, name).map(|attr| self.cx.attr(attr)) {
            None => 0,
            Some(AttrKind::IntArray { values, .. }) => values.len() as i64,
            Some(AttrKind::Splat { ty, .. } | AttrKind::Dense { ty, .. }) => {
                match self.cx.ty(*ty) {
                    TypeKind::Vector { shape, .. }
                    | TypeKind::Tensor { shape: Some(shape), .. } => {
                        shape.iter().fold(1, |count: i64, &size| count.saturating_mul(size))
                    }
                    _ => return Ok(()),
                }
            }
            Some(_) => return Ok(()),
        };
        let targets = targets as i64 - 1;
        require(cases == targets, || format!("has {cases} case values for {targets} cases"))
    }

    /// Checks an op that runs one of its regions. Only the second of an `if` may be empty.
    fn check_choice(&self, op: &Op) -> Verdict {
        let is_if = self.cx.name(op.name).ends_with(".if");
        for (at, &region) in op.inline_regions().iter().enumerate() {
            match entry_types(self.body, region) {
                Some(arguments) => require(arguments.len() == 0, || {
                    format!("does not allow arguments in region #{at}")
                })?,
                None => require(is_if && at == 1 && op.results().len() == 0, || {
                    format!("needs a block in region #{at}")
                })?,
            }
        }
        Ok(())
    }

    /// Checks that region `at` of a loop takes `expected` and ends with the op `terminator`.
    fn check_body(&self, op: &Op, at: usize, expected: Vec<Type>, terminator: &str) -> Verdict {
        let Some(&region) = op.inline_regions().get(at) else { return Ok(()) };
        let arguments = entry_types(self.body, region);
        let arguments = arguments.ok_or_else(|| format!("needs a block in region #{at}"))?;
        self.match_types(
            ("has a block that takes", arguments),
            ("it passes", expected.into_iter()),
        )?;
        let last = self.body[self.body[region].blocks[0]].ops.last();
        let last = last.map(|&last| self.body[last].name);
        // A last op that is no terminator at all has been reported already.
        let is_other = last.is_some_and(|name| {
            self.cx.name(name) != terminator
                && self.cx.facts(name).traits & (Traits::SIGNATURE | Traits::TERMINATOR)
                    != Traits::SIGNATURE
        });
        require(!is_other, || format!("needs '{terminator}' at the end of region #{at}"))
    }

    fn check_for(&self, op: &'a Op) -> Verdict {
        let (counter, carried) = (self.operand_types(op).take(1), self.operand_types(op).skip(3));
        self.match_types(("carries", carried.clone()), ("it gives", self.result_types(op)))?;
        self.check_body(op, 0, counter.chain(carried).collect(), "scf.yield")
    }

    fn check_while(&self, op: &'a Op) -> Verdict {
        self.check_body(op, 0, self.operand_types(op).collect(), "scf.condition")?;
        self.check_body(op, 1, self.result_types(op).collect(), "scf.yield")
    }
}

/// The types of the arguments of a region, if it has a block.
fn entry_types(
    body: &Body,
    region: RegionId,
) -> Option<impl ExactSizeIterator<Item = Type> + Clone> {
    Some(body[*body[region].blocks.first()?].arguments.iter().map(|&value| body.type_of(value)))
}
