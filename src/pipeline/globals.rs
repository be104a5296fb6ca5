//! Finds the global variables that never change: those declared constant, and local ones whose
//! address only ever reaches loads.

use std::sync::OnceLock;

use ahash::{AHashMap, AHashSet};

use super::program::Symbols;
use crate::dialect::Role;
use crate::dialect::symbols::{self, Contents, Definitive};
use crate::ir::symbols::parallel::map_bodies;
use crate::ir::symbols::{SymbolId, SymbolUse, SymbolUses};
use crate::ir::{BodyId, Entity, Module, Op, OpId, Table};

/// How often a body is swept for addresses that are used before they are defined.
const MOST_SWEEPS: usize = 4;

/// What is known of a global variable.
#[derive(Debug, Default)]
pub(super) struct Variable {
    pub is_constant: bool,
    /// Read when it is first asked for; none if it is not constant or may be replaced.
    pub contents: Option<OnceLock<Contents>>,
}

/// The global variables of a module, by symbol.
#[derive(Default)]
pub(super) struct Globals(Table<SymbolId, Option<Box<Variable>>>);

impl Globals {
    pub fn get(&self, symbol: SymbolId) -> Option<&Variable> {
        self.0.get(symbol)?.as_deref()
    }

    /// Brings the variables up to date with `module`, and returns those that became constant.
    pub fn update(
        &mut self,
        module: &Module,
        symbols: &Symbols,
        uses: &SymbolUses,
    ) -> Vec<SymbolId> {
        while self.0.len() < symbols.tables.symbol_count() {
            self.0.push(None);
        }
        let (mut constants, mut suspects) = (Vec::new(), Vec::new());
        for (id, _) in symbols.tables.symbols() {
            let Some(declared) = symbols.declared[id].variable else { continue };
            if self.0[id].get_or_insert_default().is_constant {
                continue;
            }
            let linkage = symbols.declared[id].linkage;
            if declared.is_read_only {
                constants.push(id);
            } else if declared.is_plain && linkage.is_local {
                suspects.push(id);
            }
        }
        constants.extend(never_written(module, symbols, uses, suspects));
        for &id in &constants {
            let is_final = symbols.declared[id].linkage.definitive >= Definitive::Equivalent;
            let contents = is_final.then(OnceLock::new);
            self.0[id] = Some(Box::new(Variable { is_constant: true, contents }));
        }
        constants
    }
}

/// Those of `suspects` that every use only reads.
fn never_written(
    module: &Module,
    symbols: &Symbols,
    uses: &SymbolUses,
    mut suspects: Vec<SymbolId>,
) -> Vec<SymbolId> {
    let mut by_body: AHashMap<BodyId, Vec<SymbolUse>> = AHashMap::new();
    for &suspect in &suspects {
        // A FIR global names itself.
        let own = symbols.tables.symbol(suspect).op;
        for found in uses.of(suspect).iter().filter(|found| found.user != own) {
            by_body.entry(found.user.body).or_default().push(*found);
        }
    }
    let bodies: Vec<BodyId> = by_body.keys().copied().collect();
    let search = |(): &mut (), body| maybe_written(module, symbols, body, &by_body[&body]);
    let written: AHashSet<SymbolId> =
        map_bodies(module, &bodies, || (), search).into_iter().flatten().collect();
    suspects.retain(|suspect| !written.contains(suspect));
    suspects
}

/// The globals among `uses`, which are all in one body, whose address reaches more than loads.
fn maybe_written(
    module: &Module,
    symbols: &Symbols,
    id: BodyId,
    uses: &[SymbolUse],
) -> Vec<SymbolId> {
    let (cx, body) = (&*module.context, &module.bodies[id]);
    let role = |op: &Op| symbols::role_of(cx, &symbols.targets[uses[0].table], body, op);
    let mut written = Vec::new();
    let mut points_into: Vec<Option<SymbolId>> = vec![None; body.value_count()];
    for found in uses {
        let op = &body[found.user.op];
        let is_address = matches!(role(op), Role::GlobalAddress(name)
            if symbols.tables.resolve(cx, found.table, name) == Some(found.symbol));
        match is_address {
            true => {
                op.results().for_each(|result| points_into[result.index()] = Some(found.symbol))
            }
            false => written.push(found.symbol),
        }
    }
    let mut pending: Vec<OpId> = body.walk(&body.roots).collect();
    for _ in 0..MOST_SWEEPS {
        let mut spread = false;
        pending.retain(|&op| {
            let op = &body[op];
            if op.operands.iter().all(|operand| points_into[operand.index()].is_none()) {
                return true;
            }
            let (base, derives) = match role(op) {
                Role::Address(offset) => (Some(offset.base), true),
                Role::Load(access) => (Some(access.offset.base), false),
                _ => (None, false),
            };
            let mut is_settled = true;
            for (at, operand) in op.operands.iter().enumerate() {
                match points_into[operand.index()] {
                    Some(global) if Some(at) != base => written.push(global),
                    Some(global) if derives => {
                        for result in op.results() {
                            spread |= points_into[result.index()].replace(global).is_none();
                        }
                    }
                    Some(_) => {}
                    None => is_settled = false,
                }
            }
            !is_settled
        });
        if !spread {
            return written;
        }
    }
    uses.iter().map(|found| found.symbol).collect()
}
