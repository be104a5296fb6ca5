//! Finds the references to symbols in a body, in any attribute or type.

use ahash::AHashMap;
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use super::{OpRef, Scope, SymbolId, SymbolTables, SymbolUse, UseKind};
use crate::ir::facts::DeclaredRole;
use crate::ir::{
    Attr, AttrKind, Body, BodyId, Context, Entity, Module, Op, OpFacts, OpId, Regions, Text,
    Traits, TypeKind, Value,
};

type Path = SmallVec<[Text; 1]>;

/// One thread's search in one module. It looks into each compound attribute and type once.
#[derive(Default)]
pub(crate) struct UseFinder {
    /// The dictionaries that hold no reference.
    plain_dicts: FixedBitSet,
    attrs: Cache,
    types: Cache,
}

#[derive(Default)]
struct Cache {
    without_references: FixedBitSet,
    paths: AHashMap<usize, SmallVec<[Path; 1]>>,
}

impl Cache {
    #[inline]
    fn paths(&mut self, key: usize, search: impl FnOnce(&mut dyn FnMut(&[Text]))) -> &[Path] {
        if self.without_references.contains(key) {
            return &[];
        }
        if !self.paths.contains_key(&key) {
            let mut paths = SmallVec::new();
            search(&mut |path| paths.push(path.iter().cloned().collect()));
            if paths.is_empty() {
                self.without_references.grow_and_insert(key);
                return &[];
            }
            self.paths.insert(key, paths);
        }
        &self.paths[&key]
    }
}

impl UseFinder {
    /// The uses in `body`, which is or will be the body `id` of `module`.
    pub fn uses_in(
        &mut self,
        module: &Module,
        tables: &SymbolTables,
        id: BodyId,
        body: &Body,
    ) -> Vec<SymbolUse> {
        let mut uses = Vec::new();
        let cx = &*module.context;
        tables.walk(id, body, |at, scope| {
            let (user, op) = (OpRef { body: id, op: at }, &body[at]);
            let mut add = |path: &[Text], kind: UseKind| {
                let inside = tables.scope_inside(user).unwrap_or(scope);
                for_each_named(tables, scope, inside, path, |symbol, is_whole, is_certain| {
                    let kind = match kind {
                        _ if !is_certain => UseKind::Possible,
                        UseKind::Call if !is_whole => UseKind::Reference,
                        UseKind::Call if !fits(cx, tables, symbol, body, op) => {
                            UseKind::MistypedCall
                        }
                        _ => kind,
                    };
                    uses.push(SymbolUse {
                        symbol,
                        user,
                        table: scope.table,
                        owner: inside.owner,
                        kind,
                    });
                });
            };
            for dict in [op.properties, op.attributes].into_iter().filter(|&d| d != Attr::EMPTY) {
                let facts = cx.facts(op.name);
                if !self.plain_dicts.contains(dict.index()) {
                    self.search_dict(cx, facts, dict, &mut add);
                }
                if !facts.traits.contains(Traits::SIGNATURE) {
                    strings(cx, dict)
                        .for_each(|name| add(std::slice::from_ref(name), UseKind::Possible));
                }
            }
            for_each_value(module, body, at, |holder, value| {
                let ty = holder.map_or(body, |id| &module.bodies[id]).type_of(value);
                let paths = self.types.paths(ty.index(), |found| cx.symbol_refs_in_type(ty, found));
                paths.iter().for_each(|path| add(path, UseKind::Reference));
            });
        });
        uses
    }

    fn search_dict(
        &mut self,
        cx: &Context,
        facts: &OpFacts,
        dict: Attr,
        found: &mut dyn FnMut(&[Text], UseKind),
    ) {
        let callee = match &facts.role {
            Some(DeclaredRole::Call { callee }) => Some(&**callee),
            _ => facts.traits.contains(Traits::CALL).then_some("callee"),
        };
        let mut is_plain = true;
        let mut add = |path: &[Text], kind| {
            is_plain = false;
            found(path, kind);
        };
        let mut search = |attr: Attr, add: &mut dyn FnMut(&[Text], UseKind)| {
            let paths = self.attrs.paths(attr.index(), |found| cx.symbol_refs(attr, found));
            paths.iter().for_each(|path| add(path, UseKind::Reference));
        };
        let AttrKind::Dict(entries) = cx.attr(dict) else { return search(dict, &mut add) };
        for (name, value) in entries {
            match cx.attr(*value) {
                AttrKind::SymbolRef(path) if callee == Some(name) => add(path, UseKind::Call),
                AttrKind::SymbolRef(path) => add(path, UseKind::Reference),
                AttrKind::Unit
                | AttrKind::Int { .. }
                | AttrKind::Float { .. }
                | AttrKind::IntArray { .. }
                | AttrKind::String { ty: None, .. } => {}
                _ => search(*value, &mut add),
            }
        }
        if is_plain {
            self.plain_dicts.grow_and_insert(dict.index());
        }
    }
}

/// Whether `call` passes and expects what `callee` declares. FIR's verifier does not ask.
fn fits(cx: &Context, tables: &SymbolTables, callee: SymbolId, body: &Body, call: &Op) -> bool {
    let Some(TypeKind::Function { inputs, results }) =
        tables.symbol(callee).function_type.map(|ty| cx.ty(ty))
    else {
        return true;
    };
    call.operands.iter().map(|&value| body.type_of(value)).eq(inputs.iter().copied())
        && call.results().map(|value| body.type_of(value)).eq(results.iter().copied())
}

/// Calls `found` with each symbol that `path` or a prefix of it may name, on an op that stands
/// in `scope` and has the scope `inside` within it; with whether it takes the whole path, and
/// whether it is the only candidate.
fn for_each_named(
    tables: &SymbolTables,
    scope: Scope,
    inside: Scope,
    path: &[Text],
    mut found: impl FnMut(SymbolId, bool, bool),
) {
    // A reference on a table may be meant for that table, or for the one that it stands in.
    let starts = [Some(scope.table), (inside.table != scope.table).then_some(inside.table)];
    for length in 1..=path.len() {
        let candidates =
            starts.iter().flatten().flat_map(|&t| tables.candidates(t, &path[..length]));
        let mut candidates: SmallVec<[SymbolId; 2]> = candidates.collect();
        candidates.dedup();
        if candidates.is_empty() {
            return;
        }
        candidates
            .iter()
            .for_each(|&symbol| found(symbol, length == path.len(), candidates.len() == 1));
    }
}

/// The strings in a dictionary and in its arrays, by which an unknown op may name a symbol.
fn strings(cx: &Context, dict: Attr) -> impl Iterator<Item = &Text> {
    let entries = cx.entries(dict).iter().filter(|entry| !entry.0.starts_with("sym_"));
    let values = entries.flat_map(|(_, value)| match cx.attr(*value) {
        AttrKind::Array(items) => items,
        _ => std::slice::from_ref(value),
    });
    values.filter_map(|&value| match cx.attr(value) {
        AttrKind::String { text, .. } => Some(text),
        _ => None,
    })
}

/// Calls `visit` with the results of `op` and the arguments of its blocks, and with the body that
/// each is in if that is not `body`.
pub(super) fn for_each_value(
    module: &Module,
    body: &Body,
    op: OpId,
    mut visit: impl FnMut(Option<BodyId>, Value),
) {
    body[op].results().for_each(|result| visit(None, result));
    let (holder, inner, regions) = match &body[op].regions {
        Regions::Inline(regions) => (None, body, regions),
        Regions::Isolated(id) => (Some(*id), &module.bodies[*id], &module.bodies[*id].roots),
    };
    for &block in regions.iter().flat_map(|&region| &inner[region].blocks) {
        inner[block].arguments.iter().for_each(|&argument| visit(holder, argument));
    }
}
