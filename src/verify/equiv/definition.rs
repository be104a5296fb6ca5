//! Spells ops as text that is equal in two modules only if the ops are, names of values aside.

use std::collections::BTreeMap;
use std::fmt::Write;

use ahash::AHashMap;

use crate::dialect::significance::stated;
use crate::ir::symbols::{OpRef, SymbolId};
use crate::ir::{BlockId, BodyId, Module, Op, RegionId, Regions, Value};
use crate::verify::run::Program;

/// The attributes of an op, but for its visibility, which is compared by what it amounts to.
pub(super) fn attributes<'a>(program: &Program<'a>, op: &Op) -> BTreeMap<&'a str, String> {
    let entries = stated(program.cx(), op).filter(|entry| entry.0 != "sym_visibility");
    let mut all = BTreeMap::<_, String>::new();
    // A property and a discardable attribute may have one name.
    entries
        .for_each(|(key, value)| *all.entry(key).or_default() += &program.identities.attr(value));
    all
}

/// A symbol with all that is in it, but the ops that `is_apart` picks.
pub(super) fn of_symbol(
    program: &Program,
    symbol: SymbolId,
    is_apart: impl Fn(OpRef) -> bool,
) -> String {
    spell(program, vec![Item::Op(program.symbols.symbol(symbol).op)], is_apart)
}

/// The whole file, but the ops that `is_apart` picks. A bare `module` around it all is implied.
pub(super) fn of_file(program: &Program, is_apart: impl Fn(OpRef) -> bool) -> String {
    let (module, cx) = (program.module, program.cx());
    let top = &module.bodies[Module::TOP];
    let mut ops = top.roots.iter().flat_map(|&it| &top[it].blocks).flat_map(|&it| &top[it].ops);
    let (body, regions) = match (ops.next().map(|&op| &top[op]), ops.next()) {
        (Some(op), None) if cx.name(op.name) == "builtin.module" && stated(cx, op).count() == 0 => {
            regions_of(module, Module::TOP, op)
        }
        _ => (Module::TOP, &top.roots[..]),
    };
    spell(program, regions.iter().map(|&region| Item::Region(body, region)).collect(), is_apart)
}

enum Item {
    Op(OpRef),
    Block(BodyId, BlockId),
    Region(BodyId, RegionId),
}

fn regions_of<'a>(module: &'a Module, body: BodyId, op: &'a Op) -> (BodyId, &'a [RegionId]) {
    match &op.regions {
        Regions::Inline(regions) => (body, regions),
        Regions::Isolated(id) => (*id, &module.bodies[*id].roots),
    }
}

/// Each item says how many parts it has, so the text needs no brackets.
fn spell(program: &Program, mut pending: Vec<Item>, is_apart: impl Fn(OpRef) -> bool) -> String {
    let (module, mut text) = (program.module, String::new());
    let (mut values, mut blocks) = (AHashMap::new(), AHashMap::new());
    let mut typed = |id: BodyId, all: &mut dyn Iterator<Item = Value>| -> Vec<(usize, String)> {
        let ty = |value| program.identities.ty(module.bodies[id].type_of(value));
        all.map(|value| (number(&mut values, (id, value)), ty(value))).collect()
    };
    while let Some(item) = pending.pop() {
        let before = pending.len();
        match item {
            Item::Region(id, region) => {
                pending
                    .extend(module.bodies[id][region].blocks.iter().map(|&it| Item::Block(id, it)));
            }
            Item::Block(body, id) => {
                let block = &module.bodies[body][id];
                let arguments = typed(body, &mut block.arguments.iter().copied());
                _ = write!(text, "{:?}", (number(&mut blocks, (body, id)), arguments));
                let ops = block.ops.iter().map(|&op| OpRef { body, op });
                pending.extend(ops.filter(|&op| !is_apart(op)).map(Item::Op));
            }
            Item::Op(OpRef { body, op }) => {
                let op = &module.bodies[body][op];
                let operands = typed(body, &mut op.operands.iter().copied());
                let results = typed(body, &mut op.results());
                let successors: Vec<usize> =
                    op.successors.iter().map(|&to| number(&mut blocks, (body, to))).collect();
                let name = program.cx().name(op.name);
                _ = write!(
                    text,
                    "{:?}",
                    (name, attributes(program, op), operands, results, successors)
                );
                let (id, regions) = regions_of(module, body, op);
                pending.extend(regions.iter().map(|&region| Item::Region(id, region)));
            }
        }
        _ = writeln!(text, " {}", pending.len() - before);
    }
    text
}

fn number<K: std::hash::Hash + Eq>(numbers: &mut AHashMap<K, usize>, key: K) -> usize {
    let next = numbers.len();
    *numbers.entry(key).or_insert(next)
}
