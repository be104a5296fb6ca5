//! A module that is ready to be run, any number of times and from any thread.

use std::sync::OnceLock;

use super::action::Action;
use crate::dialect::symbols::{self, Contents, Definitive, Linkage, Linking};
use crate::dialect::{FloatEnvironment, Target};
use crate::ir::symbols::{SymbolId, SymbolTables, TableId, Visibility};
use crate::ir::{AttrKind, Body, BodyId, Context, Entity, Module, Op, OpId, Regions, Table};
use crate::ir::{Identities, Traits, Type};

/// Stands in where a module has no data layout, so that addresses can be computed.
const COMMON_LAYOUT: &str = "{dlti.dl_spec = #dlti.dl_spec<!llvm.ptr = 64, i1 = 8, i16 = 16, \
    i32 = 32, i64 = 64, i128 = 128, f16 = 16, f32 = 32, f64 = 64, f80 = 128, f128 = 128>}";

/// A verified module, with its ops decoded on first use.
pub struct Program<'m> {
    pub(crate) module: &'m Module,
    pub(crate) symbols: SymbolTables,
    pub(crate) identities: Identities<'m>,
    pub(crate) targets: Table<TableId, Target>,
    pub(super) common_layout: Target,
    /// What the members of aggregates usually are.
    pub(super) common_numbers: Vec<Type>,
    floats: Table<TableId, FloatEnvironment>,
    is_visible: Table<SymbolId, bool>,
    linkings: Table<TableId, Linking>,
    actions: Table<BodyId, OnceLock<Vec<OnceLock<Action>>>>,
    contents: Table<SymbolId, OnceLock<Contents>>,
    /// The variables that code outside the module can write.
    pub(super) shared_variables: Vec<SymbolId>,
}

impl<'m> Program<'m> {
    /// Indexes `module`, which must have passed the verifier.
    pub fn new(module: &'m Module) -> Self {
        let (cx, symbols) = (&*module.context, SymbolTables::new(module));
        let (mut targets, mut linkings) = (Table::default(), Table::<TableId, _>::default());
        let of_file = FloatEnvironment::of_module(module, symbols.symbols().map(|it| &*it.1.name));
        let mut floats = Table::default();
        for (id, table) in symbols.tables() {
            let holder = table.op.map(|at| &module.bodies[at.body][at.op]);
            let members = || table_members(module, &symbols, id);
            floats.push(
                holder.map_or(of_file, |op| {
                    Target::of_module(cx, op, members()).floats.join(of_file)
                }),
            );
            targets.push(holder.map_or_else(Target::default, |op| Target::of(cx, op.attributes)));
            linkings
                .push(holder.map_or_else(Linking::default, |op| Linking::of(cx, op, members())));
        }
        let mut is_visible = Table::filled(symbols.symbol_count(), false);
        let mut shared_variables = Vec::new();
        for (id, symbol) in symbols.symbols() {
            let op = &module.bodies[symbol.op.body][symbol.op.op];
            let linkage = linkings[symbol.scope.table].linkage(cx, op, symbol.visibility);
            is_visible[id] = !linkage.is_local
                && symbol.scope.owner.is_none_or(|owner| {
                    is_visible[owner] && symbols.symbol(owner).visibility == Visibility::Public
                });
            if is_visible[id] && symbols::variable(cx, op).is_some_and(|it| !it.is_read_only) {
                shared_variables.push(id);
            }
        }
        let layout = cx.parse_attr(COMMON_LAYOUT).map(|spec| Target::of(cx, spec));
        Self {
            module,
            identities: Identities::new(module),
            targets,
            common_layout: layout.unwrap_or_default(),
            common_numbers: ["i8", "i16", "i32", "i64", "f32", "f64"]
                .iter()
                .filter_map(|ty| cx.parse_type(ty).ok())
                .collect(),
            floats,
            is_visible,
            linkings,
            actions: module.bodies.keys().fold(Table::default(), with_empty_row),
            contents: (0..symbols.symbol_count()).fold(Table::default(), with_empty_row),
            shared_variables,
            symbols,
        }
    }

    /// The functions that have a body, in order.
    pub fn functions(&self) -> impl Iterator<Item = SymbolId> {
        self.symbols.symbols().map(|(id, _)| id).filter(|&id| self.body_of(id).is_some())
    }

    /// The function with a body that is `@path[0]::@path[1]::...`.
    pub fn function(&self, path: &[&str]) -> Option<SymbolId> {
        self.functions().find(|&id| self.path(id) == path)
    }

    /// The name of a symbol, after those of the symbols around it.
    pub fn path(&self, symbol: SymbolId) -> Vec<&str> {
        let outward =
            std::iter::successors(Some(symbol), |&id| self.symbols.symbol(id).scope.owner);
        let mut path: Vec<&str> = outward.map(|id| &*self.symbols.symbol(id).name).collect();
        path.reverse();
        path
    }

    /// A symbol as the top of the file would name it, such as `@outer::@inner`.
    pub fn reference(&self, symbol: SymbolId) -> String {
        format!("@{}", self.path(symbol).join("::@"))
    }

    /// Whether code outside the module can name a symbol.
    pub fn is_visible(&self, symbol: SymbolId) -> bool {
        self.is_visible[symbol]
    }

    /// Whether a symbol may be erased if the module does not use it.
    pub(crate) fn is_discardable(&self, id: SymbolId) -> bool {
        self.linkage(id).is_discardable
    }

    /// Whether the linker may put any other definition in the place of a symbol's.
    pub(crate) fn is_interposable(&self, id: SymbolId) -> bool {
        self.linkage(id).definitive == Definitive::Interposable
    }

    fn linkage(&self, id: SymbolId) -> Linkage {
        let symbol = self.symbols.symbol(id);
        self.linkings[symbol.scope.table].linkage(self.cx(), self.op_of(id), symbol.visibility)
    }

    /// What a function can see of the float environment.
    pub(crate) fn float_environment(&self, function: SymbolId) -> FloatEnvironment {
        let table = self.symbols.symbol(function).scope.table;
        self.floats[table].with_attributes_of(self.cx(), self.op_of(function))
    }

    /// The types of the arguments of a function with a body.
    pub fn parameters(&self, function: SymbolId) -> Vec<Type> {
        let Some((_, body)) = self.body_of(function) else { return Vec::new() };
        let entry = &body[body[body.roots[0]].blocks[0]];
        entry.arguments.iter().map(|&argument| body.type_of(argument)).collect()
    }

    pub(crate) fn cx(&self) -> &'m Context {
        &self.module.context
    }

    pub(crate) fn op_of(&self, symbol: SymbolId) -> &'m Op {
        let at = self.symbols.symbol(symbol).op;
        &self.module.bodies[at.body][at.op]
    }

    pub(crate) fn target_of(&self, symbol: SymbolId) -> &Target {
        &self.targets[self.symbols.symbol(symbol).scope.table]
    }

    pub(crate) fn body_of(&self, function: SymbolId) -> Option<(BodyId, &'m Body)> {
        let op = self.op_of(function);
        let Regions::Isolated(id) = op.regions else { return None };
        let body = &self.module.bodies[id];
        let is_defined = matches!(body.roots[..], [root] if !body[root].blocks.is_empty());
        (is_defined && self.cx().facts(op.name).traits.contains(Traits::FUNCTION))
            .then_some((id, body))
    }

    /// The type that a global variable is declared with.
    pub(super) fn variable_type(&self, variable: SymbolId) -> Option<Type> {
        let (cx, op) = (self.cx(), self.op_of(variable));
        match cx.attr(op.attr(cx, "type").or_else(|| op.attr(cx, "global_type"))?) {
            AttrKind::Type(ty) => Some(*ty),
            _ => None,
        }
    }

    pub(super) fn contents(&self, variable: SymbolId) -> &Contents {
        let read = || Contents::of(self.module, self.target_of(variable), self.op_of(variable));
        self.contents[variable].get_or_init(read)
    }

    /// What an op in the body `id` of `function` does.
    #[inline]
    pub(super) fn action(&self, function: SymbolId, id: BodyId, op: OpId) -> &Action {
        let body = &self.module.bodies[id];
        let actions = self.actions[id]
            .get_or_init(|| std::iter::repeat_with(OnceLock::new).take(body.op_count()).collect());
        let table = self.symbols.symbol(function).scope.table;
        actions[op.index()].get_or_init(|| Action::of(self, table, body, &body[op]))
    }
}

fn with_empty_row<K: Entity, V: Default, Any>(mut table: Table<K, V>, _: Any) -> Table<K, V> {
    table.push(V::default());
    table
}

/// The ops that stand directly in a symbol table.
fn table_members<'m>(
    module: &'m Module,
    symbols: &SymbolTables,
    table: TableId,
) -> impl Iterator<Item = &'m Op> {
    let regions = symbols.table(table).op.map(|at| {
        let body = &module.bodies[at.body];
        match &body[at.op].regions {
            Regions::Isolated(id) => (&module.bodies[*id], &module.bodies[*id].roots),
            Regions::Inline(regions) => (body, regions),
        }
    });
    regions.into_iter().flat_map(|(body, regions)| {
        let blocks = regions.iter().flat_map(|&region| &body[region].blocks);
        blocks.flat_map(|&block| &body[block].ops).map(|&op| &body[op])
    })
}
