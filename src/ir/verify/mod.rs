//! Checks what satura relies on: structure, dominance, ops' signatures, and symbols.
//!
//! It never refuses what MLIR accepts. Where an op or a type is not known, whatever MLIR might
//! allow is allowed.

mod dominance;
mod regions;
mod signature;
mod special;
#[cfg(test)]
mod tests;

use std::fmt::Display;

use super::symbols::parallel::map_bodies;
use super::symbols::{OpRef, SymbolTables};
use super::{Body, BodyId, Context, Error, Module, Op, OpFacts, OpId, Traits, Type};

/// Checks a whole module, its bodies in parallel if it is large.
///
/// # Errors
/// With each fault that was found, in the order of the source.
pub fn verify(module: &Module) -> Result<(), Error> {
    let tables = SymbolTables::new(module);
    let mut holders = vec![None; module.bodies.len()];
    let note = |(body, holder): (BodyId, _)| {
        holders[body.0 as usize] = holder;
        body
    };
    let bodies: Vec<BodyId> = tables.bodies().map(note).collect();
    let check = |(): &mut (), id: BodyId| {
        let (cx, body) = (&*module.context, &module.bodies[id]);
        let mut checker = Checker { cx, body, whole: Some((module, &tables)), faults: Vec::new() };
        checker.check(id, holders[id.0 as usize]);
        checker.faults
    };
    let mut faults: Vec<_> =
        map_bodies(module, &bodies, || (), check).into_iter().flatten().collect();
    for symbol in tables.duplicates().iter().map(|&id| tables.symbol(id)) {
        if !tables.table(symbol.scope.table).is_uncertain {
            let offset = module.bodies[symbol.op.body][symbol.op.op].location.offset;
            faults.push((offset, format!("redefinition of symbol '@{}'", symbol.name)));
        }
    }
    module.source.check(faults)
}

/// Whether each value of `body` is defined before its uses. With `graph_root`, the order of the ops
/// in an outermost region of one block does not matter.
pub fn dominance_holds(cx: &Context, body: &Body, graph_root: bool) -> bool {
    dominance::violations(cx, body, graph_root).is_empty()
}

/// Checks an op of `body` on its own: not its regions, nor the symbols that it names. The message
/// is worded to follow the op's name.
pub fn check_op(cx: &Context, body: &Body, op: &Op) -> Result<(), String> {
    let checker = Checker { cx, body, whole: None, faults: Vec::new() };
    checker.check_signature(op).and_then(|()| checker.check_special(op, SymbolTables::FILE))
}

/// Whether a use may come before its definition in a region of one block of such an op.
pub fn has_graph_regions(facts: &OpFacts) -> bool {
    facts.traits.contains(Traits::GRAPH_REGIONS) || !facts.traits.contains(Traits::SIGNATURE)
}

/// What is wrong with one op, worded to follow its name.
type Verdict = Result<(), String>;

fn require(holds: bool, message: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(message()) }
}

/// The check of one body.
struct Checker<'a> {
    cx: &'a Context,
    body: &'a Body,
    /// The module that the body is in, unless one op is checked on its own.
    whole: Option<(&'a Module, &'a SymbolTables)>,
    /// Offsets in the source, with messages.
    faults: Vec<(u32, String)>,
}

impl<'a> Checker<'a> {
    fn check(&mut self, id: BodyId, holder: Option<OpRef>) {
        let Some((module, tables)) = self.whole else { return };
        let (cx, body) = (self.cx, self.body);
        let owner = holder.map(|at| &module.bodies[at.body][at.op]);
        self.check_regions(owner, &body.roots);
        tables.walk(id, body, |id, scope| {
            let op = &body[id];
            let verdict =
                self.check_signature(op).and_then(|()| self.check_special(op, scope.table));
            if let Err(message) = verdict {
                self.report(op, message);
            }
            self.check_regions(Some(op), op.inline_regions());
        });
        let graph_root = owner.is_none_or(|owner| has_graph_regions(cx.facts(owner.name)));
        for (op, operand) in dominance::violations(cx, body, graph_root) {
            self.report_undominated(module, op, operand);
        }
    }

    fn report(&mut self, op: &Op, message: impl Display) {
        self.faults.push((op.location.offset, format!("'{}' {message}", self.cx.name(op.name))));
    }

    fn report_undominated(&mut self, module: &Module, op: OpId, operand: usize) {
        let op = &self.body[op];
        let defined = self.body.location_of(op.operands[operand]).offset;
        let message = match self.faults.len() < Error::MOST {
            true => format!(" on line {}", module.source.position(defined as usize).line),
            false => String::new(),
        };
        self.report(
            op,
            format!("uses operand #{operand} where its definition{message} does not dominate it"),
        );
    }

    fn operand_types(&self, op: &'a Op) -> impl ExactSizeIterator<Item = Type> + Clone + use<'a> {
        let body = self.body;
        op.operands.iter().map(|&value| body.type_of(value))
    }

    fn result_types(&self, op: &Op) -> impl ExactSizeIterator<Item = Type> + Clone + use<'a> {
        let body = self.body;
        op.results().map(|value| body.type_of(value))
    }

    /// Requires two lists of types to be equal. The message is "`has` (..), but `needs` (..)".
    fn match_types(
        &self,
        (has, found): (&str, impl ExactSizeIterator<Item = Type> + Clone),
        (needs, expected): (&str, impl ExactSizeIterator<Item = Type> + Clone),
    ) -> Verdict {
        let same = |(a, b)| a == b || self.cx.may_be_same_type(a, b);
        let equal = found.len() == expected.len() && found.clone().zip(expected.clone()).all(same);
        require(equal, || {
            let (found, expected) = (self.show(found.collect()), self.show(expected.collect()));
            format!("{has} ({found}), but {needs} ({expected})")
        })
    }

    fn show(&self, types: Vec<Type>) -> String {
        const MOST: usize = 12;
        let shown = types.iter().take(MOST).map(|&ty| self.cx.show_type(ty));
        shown.chain((types.len() > MOST).then(|| "...".into())).collect::<Vec<_>>().join(", ")
    }
}
