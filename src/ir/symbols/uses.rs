//! Finds the references to symbols, in any attribute or type.

use ahash::AHashMap;
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use super::parallel::map_bodies;
use super::{OpRef, Scope, SymbolId, SymbolTables, TableId};
use crate::ir::{
    Attr, AttrKind, Body, BodyId, Context, Entity, Module, OpId, Regions, Text, Traits, Type, Value,
};

/// One reference to a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SymbolUse {
    pub symbol: SymbolId,
    /// The op whose attributes, results or block arguments hold the reference.
    pub user: OpRef,
    /// The table that the user stands in.
    pub table: TableId,
    /// The symbol that the user is or stands in.
    pub owner: Option<SymbolId>,
    /// False if it may not be a reference to this symbol at all, and so cannot be rewritten: a
    /// string on an unknown op, or a name in an op that may be a table.
    pub is_certain: bool,
}

/// The users of each symbol of a module.
#[derive(Clone, Debug, Default)]
pub struct SymbolUses {
    /// Sorted by symbol.
    uses: Vec<SymbolUse>,
    /// Where the uses of each symbol start.
    starts: Vec<u32>,
}

impl SymbolUses {
    /// Finds all uses, in parallel if the module is large. `@a::@b` uses both `@a` and `@b`.
    pub fn new(module: &Module, tables: &SymbolTables) -> Self {
        let bodies: Vec<_> = tables.bodies().map(|entry| entry.0).collect();
        let start = || Finder::new(module, tables);
        let found = map_bodies(module, &bodies, start, |finder, body| finder.uses_in(body));
        let mut uses: Vec<_> = found.into_iter().flatten().collect();
        uses.sort_by_key(|found| found.symbol);
        Self::from_sorted(uses, tables.symbol_count())
    }

    fn from_sorted(uses: Vec<SymbolUse>, symbols: usize) -> Self {
        let mut starts = vec![0u32; symbols + 1];
        uses.iter().for_each(|found| starts[found.symbol.index() + 1] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        Self { uses, starts }
    }

    /// Forgets the uses that `keep` refuses, such as those in erased ops.
    pub fn retain(&mut self, keep: impl FnMut(&SymbolUse) -> bool) {
        self.uses.retain(keep);
        *self = Self::from_sorted(std::mem::take(&mut self.uses), self.starts.len().max(1) - 1);
    }

    /// Every use of every symbol.
    pub fn all(&self) -> &[SymbolUse] {
        &self.uses
    }

    /// The uses of one symbol.
    pub fn of(&self, symbol: SymbolId) -> &[SymbolUse] {
        match self.starts.get(symbol.index()..symbol.index() + 2) {
            Some(&[start, end]) => &self.uses[start as usize..end as usize],
            _ => &[],
        }
    }

    /// The ops that use a symbol, each once.
    pub fn users(&self, symbol: SymbolId) -> impl Iterator<Item = OpRef> {
        self.of(symbol).chunk_by(|a, b| a.user == b.user).map(|uses| uses[0].user)
    }
}

type Path = SmallVec<[Text; 1]>;

/// One thread's search, which looks into each attribute and type once.
struct Finder<'a> {
    module: &'a Module,
    tables: &'a SymbolTables,
    attrs: Cache,
    types: Cache,
}

#[derive(Default)]
struct Cache {
    without_references: FixedBitSet,
    paths: AHashMap<usize, SmallVec<[Path; 1]>>,
}

impl Cache {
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

    fn of_attr(&mut self, cx: &Context, attr: Attr) -> &[Path] {
        self.paths(attr.index(), |found| cx.symbol_refs(attr, found))
    }

    fn of_type(&mut self, cx: &Context, ty: Type) -> &[Path] {
        self.paths(ty.index(), |found| cx.symbol_refs_in_type(ty, found))
    }
}

impl<'a> Finder<'a> {
    fn new(module: &'a Module, tables: &'a SymbolTables) -> Self {
        Self { module, tables, attrs: Cache::default(), types: Cache::default() }
    }

    fn uses_in(&mut self, id: BodyId) -> Vec<SymbolUse> {
        let mut uses = Vec::new();
        let (cx, tables, body) = (&*self.module.context, self.tables, &self.module.bodies[id]);
        tables.walk(id, body, |op, scope| {
            let user = OpRef { body: id, op };
            let inside = tables.scope_inside(user).unwrap_or(scope);
            let mut add = |path: &[Text], is_reference: bool| {
                for_each_named(tables, scope, inside, path, |symbol, is_certain| {
                    let is_certain = is_certain && is_reference;
                    uses.push(SymbolUse {
                        symbol,
                        user,
                        table: scope.table,
                        owner: inside.owner,
                        is_certain,
                    });
                });
            };
            for dict in [body[op].properties, body[op].attributes] {
                if dict == Attr::EMPTY {
                    continue;
                }
                self.attrs.of_attr(cx, dict).iter().for_each(|path| add(path, true));
                if !cx.facts(body[op].name).traits.contains(Traits::SIGNATURE) {
                    strings(cx, dict).for_each(|name| add(std::slice::from_ref(name), false));
                }
            }
            for_each_value(self.module, body, op, |holder, value| {
                let ty = holder.map_or(body, |id| &self.module.bodies[id]).type_of(value);
                self.types.of_type(cx, ty).iter().for_each(|path| add(path, true));
            });
        });
        uses
    }
}

/// Calls `found` with each symbol that `path` or a prefix of it may name, and whether it does for
/// certain, on an op that stands in `scope` and has the scope `inside` within it.
fn for_each_named(
    tables: &SymbolTables,
    scope: Scope,
    inside: Scope,
    path: &[Text],
    mut found: impl FnMut(SymbolId, bool),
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
        candidates.iter().for_each(|&symbol| found(symbol, candidates.len() == 1));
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
