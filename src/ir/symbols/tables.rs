//! Finds a module's symbols and the tables that hold them.

use std::borrow::Borrow;

use ahash::AHashMap;
use smallvec::{SmallVec, smallvec};

use super::OpRef;
use crate::ir::{
    Attr, AttrKind, BlockId, Body, BodyId, Context, Entity, Module, Op, OpId, RegionId, Regions,
    Table, Text, Traits, Type, entity,
};

entity! {
    /// A symbol of a module. Symbols of one table are numbered in the order in which they stand.
    pub struct SymbolId
}
entity! {
    /// A symbol table of a module.
    pub struct TableId
}

/// From where a symbol may be named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    /// From anywhere, other files included.
    Public,
    /// From its own table.
    Private,
    /// From anywhere in the file.
    Nested,
}

/// An op that has a name in a table.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// As it is spelled between quotes.
    pub name: Text,
    pub op: OpRef,
    pub block: BlockId,
    /// The table that it is in, and the symbol around it.
    pub scope: Scope,
    pub visibility: Visibility,
    /// The table that it holds, as a named module does.
    pub inner: Option<TableId>,
    /// The type that it declares, if it is a function.
    pub function_type: Option<Type>,
    is_erased: bool,
}

/// The symbols that stand directly in one op.
#[derive(Clone, Debug, Default)]
pub struct SymbolTable {
    /// None for the top level of the file.
    pub op: Option<OpRef>,
    pub parent: Option<TableId>,
    /// Its op is not declared a symbol table, and only looks like one.
    pub is_uncertain: bool,
    pub(super) names: AHashMap<Name, SymbolId>,
}

/// A name that can be looked up by a `str`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Name(pub Text);

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// What surrounds an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope {
    /// The nearest table, in which its references are looked up.
    pub table: TableId,
    /// The nearest symbol.
    pub owner: Option<SymbolId>,
}

/// A body that the module reaches.
#[derive(Clone, Copy, Debug)]
struct BodyScope {
    holder: Option<OpRef>,
    scope: Scope,
    /// Some op in it is a symbol, a table or isolated.
    is_container: bool,
}

/// All the symbol tables of a module.
#[derive(Clone, Debug, Default)]
pub struct SymbolTables {
    pub(super) tables: Table<TableId, SymbolTable>,
    pub(super) symbols: Table<SymbolId, Symbol>,
    duplicates: Vec<SymbolId>,
    bodies: Vec<Option<BodyScope>>,
    /// The scope inside each op that is a symbol or a table.
    inside: AHashMap<OpRef, Scope>,
}

/// Regions whose ops are yet to be looked at.
struct Pending<'a> {
    body: BodyId,
    regions: &'a [RegionId],
    scope: Scope,
    /// They belong to the op of `scope.table`.
    is_table: bool,
}

impl SymbolTables {
    /// The table of the file's top level. A file that is one `module` has its symbols one deeper.
    pub const FILE: TableId = TableId(0);

    /// Indexes `module`, in time linear in its ops.
    pub fn new(module: &Module) -> Self {
        let mut tables = Self { bodies: vec![None; module.bodies.len()], ..Self::default() };
        let scope = Scope { table: tables.tables.push(SymbolTable::default()), owner: None };
        let Some(top) = module.bodies.get(Module::TOP) else { return tables };
        tables.bodies[Module::TOP.index()] =
            Some(BodyScope { holder: None, scope, is_container: false });
        let first = Pending { body: Module::TOP, regions: &top.roots, scope, is_table: true };
        tables.index(module, vec![first]);
        tables
    }

    fn index<'a>(&mut self, module: &'a Module, mut pending: Vec<Pending<'a>>) {
        while let Some(next) = pending.pop() {
            let body = &module.bodies[next.body];
            for &block in next.regions.iter().flat_map(|&region| &body[region].blocks) {
                for &op in &body[block].ops {
                    if next.is_table || body[op].has_regions() {
                        let op = OpRef { body: next.body, op };
                        pending.extend(self.index_op(module, op, block, next.scope, next.is_table));
                    }
                }
            }
        }
    }

    /// Indexes an op that was added to `block`, directly in the table of `scope`.
    pub(super) fn index_new(&mut self, module: &Module, op: OpRef, block: BlockId, scope: Scope) {
        self.bodies.resize(module.bodies.len(), None);
        let inner = self.index_op(module, op, block, scope, true);
        self.index(module, inner.into_iter().collect());
    }

    fn index_op<'a>(
        &mut self,
        module: &'a Module,
        at: OpRef,
        block: BlockId,
        scope: Scope,
        is_in_table: bool,
    ) -> Option<Pending<'a>> {
        let cx = &*module.context;
        let op = &module.bodies[at.body][at.op];
        let (body, regions) = regions_of(module, at);
        let traits = cx.facts(op.name).traits;
        let is_uncertain = !traits.intersects(Traits::SIGNATURE | Traits::SYMBOL_TABLE)
            && holds_symbol(cx, &module.bodies[body], regions);
        let inner = (is_uncertain || traits.contains(Traits::SYMBOL_TABLE)).then(|| {
            let parent = Some(scope.table);
            self.tables.push(SymbolTable {
                op: Some(at),
                parent,
                is_uncertain,
                ..Default::default()
            })
        });
        let symbol = is_in_table.then(|| string(cx, op, "sym_name")).flatten().map(|name| {
            let visibility = match string(cx, op, "sym_visibility").map(|text| &**text) {
                Some("private") => Visibility::Private,
                Some("nested") => Visibility::Nested,
                _ => Visibility::Public,
            };
            let function_type = op.attr(cx, "function_type").and_then(|attr| match cx.attr(attr) {
                AttrKind::Type(ty) => Some(*ty),
                _ => None,
            });
            self.add(Symbol {
                name: name.clone(),
                op: at,
                block,
                scope,
                visibility,
                inner,
                function_type,
                is_erased: false,
            })
        });
        let inside = Scope { table: inner.unwrap_or(scope.table), owner: symbol.or(scope.owner) };
        if inside != scope {
            self.inside.insert(at, inside);
        }
        if inside != scope || body != at.body {
            self.bodies[at.body.index()].iter_mut().for_each(|body| body.is_container = true);
        }
        if body != at.body {
            self.bodies[body.index()] =
                Some(BodyScope { holder: Some(at), scope: inside, is_container: false });
        }
        (!regions.is_empty()).then_some(Pending {
            body,
            regions,
            scope: inside,
            is_table: inner.is_some(),
        })
    }

    fn add(&mut self, symbol: Symbol) -> SymbolId {
        let id = self.symbols.next_key();
        let names = &mut self.tables[symbol.scope.table].names;
        if *names.entry(Name(symbol.name.clone())).or_insert(id) != id {
            self.duplicates.push(id);
        }
        self.symbols.push(symbol)
    }

    /// The symbols that have not been erased.
    pub fn symbols(&self) -> impl DoubleEndedIterator<Item = (SymbolId, &Symbol)> {
        self.symbols.iter().filter(|entry| !entry.1.is_erased)
    }

    /// A bound on the indices of symbols.
    pub fn symbol_count(&self) -> usize {
        self.symbols.len()
    }

    /// What is known of a symbol.
    pub fn symbol(&self, symbol: SymbolId) -> &Symbol {
        &self.symbols[symbol]
    }

    /// All tables, each after the one around it.
    pub fn tables(&self) -> impl Iterator<Item = (TableId, &SymbolTable)> {
        self.tables.iter()
    }

    /// What is known of a table.
    pub fn table(&self, table: TableId) -> &SymbolTable {
        &self.tables[table]
    }

    /// The symbols whose name an earlier one of their table has.
    pub fn duplicates(&self) -> &[SymbolId] {
        &self.duplicates
    }

    /// The symbol `@path[0]::@path[1]::...` of `table`.
    pub fn lookup(&self, table: TableId, path: &[impl AsRef<str>]) -> Option<SymbolId> {
        self.descend(table, path.iter().map(AsRef::as_ref))
    }

    fn descend<'a>(
        &self,
        table: TableId,
        mut path: impl Iterator<Item = &'a str>,
    ) -> Option<SymbolId> {
        let find = |table: TableId, name: &str| self.tables[table].names.get(name).copied();
        let root = find(table, path.next()?)?;
        path.try_fold(root, |outer, name| find(self.symbols[outer].inner?, name))
    }

    /// Each symbol that a reference written in `table` may name, the likeliest first: the one in
    /// that table, then those in the tables around it, where some dialects look.
    pub fn candidates(&self, table: TableId, path: &[Text]) -> impl Iterator<Item = SymbolId> {
        let mut next = Some(table);
        std::iter::from_fn(move || {
            loop {
                let table = next?;
                let found = self.descend(table, path.iter().map(|name| &**name));
                let SymbolTable { parent, is_uncertain, .. } = self.tables[table];
                next = parent.filter(|_| found.is_none() || is_uncertain);
                if found.is_some() {
                    return found;
                }
            }
        })
    }

    /// The symbol that the attribute `reference`, written in `table`, certainly names.
    pub fn resolve(&self, cx: &Context, table: TableId, reference: Attr) -> Option<SymbolId> {
        let AttrKind::SymbolRef(path) = cx.attr(reference) else { return None };
        let found = self.descend(table, path.iter().map(|name| &**name));
        found.filter(|_| !self.tables[table].is_uncertain)
    }

    /// The bodies that are part of the module, each with the op that it belongs to.
    pub fn bodies(&self) -> impl Iterator<Item = (BodyId, Option<OpRef>)> {
        let bodies = self.bodies.iter().enumerate();
        bodies.filter_map(|(at, body)| Some((BodyId::new(at), body.as_ref()?.holder)))
    }

    /// The scope of the outermost ops of a body; none if it is not part of the module.
    pub fn scope_of(&self, body: BodyId) -> Option<Scope> {
        Some((*self.bodies.get(body.index())?)?.scope)
    }

    /// The scope in the regions of `op`, if it is a symbol or a table.
    pub fn scope_inside(&self, op: OpRef) -> Option<Scope> {
        self.bodies.get(op.body.index())?.filter(|body| body.is_container)?;
        self.inside.get(&op).copied()
    }

    /// Whether an op of `body` is a symbol, a table or isolated. If none is, the body can be
    /// replaced by another such, and these tables stay right.
    pub fn is_container(&self, body: BodyId) -> bool {
        self.bodies.get(body.index()).is_some_and(|body| body.is_some_and(|body| body.is_container))
    }

    /// Calls `visit` with each op of a body and its scope.
    pub fn walk(&self, id: BodyId, body: &Body, mut visit: impl FnMut(OpId, Scope)) {
        let Some(scope) = self.scope_of(id) else { return };
        let mut pending: SmallVec<[_; 4]> = smallvec![(&body.roots[..], scope)];
        while let Some((regions, scope)) = pending.pop() {
            for &block in regions.iter().flat_map(|&region| &body[region].blocks) {
                for &op in &body[block].ops {
                    visit(op, scope);
                    if let regions @ [_, ..] = body[op].inline_regions() {
                        let inside = self.scope_inside(OpRef { body: id, op });
                        pending.push((regions, inside.unwrap_or(scope)));
                    }
                }
            }
        }
    }

    /// Forgets an op that is erased, if it is a symbol or a table.
    pub(super) fn forget_symbol(&mut self, op: OpRef) {
        let owner = self.inside.remove(&op).and_then(|inside| inside.owner);
        if let Some(symbol) = owner.map(|id| &mut self.symbols[id]).filter(|symbol| symbol.op == op)
        {
            symbol.is_erased = true;
            self.tables[symbol.scope.table].names.remove(&*symbol.name);
        }
    }

    /// Forgets the body of an op that is erased.
    pub(super) fn forget_body(&mut self, body: BodyId) {
        self.bodies[body.index()] = None;
    }
}

/// The regions of an op, and the body that they are in.
pub(super) fn regions_of(module: &Module, op: OpRef) -> (BodyId, &[RegionId]) {
    match &module.bodies[op.body][op.op].regions {
        Regions::Inline(regions) => (op.body, regions),
        Regions::Isolated(body) => (*body, &module.bodies[*body].roots),
    }
}

fn string<'a>(cx: &'a Context, op: &Op, name: &str) -> Option<&'a Text> {
    match cx.attr(op.attr(cx, name)?) {
        AttrKind::String { text, .. } => Some(text),
        _ => None,
    }
}

fn holds_symbol(cx: &Context, body: &Body, regions: &[RegionId]) -> bool {
    let blocks = regions.iter().flat_map(|&region| &body[region].blocks);
    blocks
        .flat_map(|&block| &body[block].ops)
        .any(|&op| string(cx, &body[op], "sym_name").is_some())
}
