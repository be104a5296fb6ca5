//! A snapshot of a module as a whole: its symbols' linkage, its units of work, and who calls whom.

use smallvec::SmallVec;

use crate::dialect::symbols::{self, Definitive, Linkage, Linking, inlining};
use crate::dialect::{Role, Target};
use crate::ir::symbols::{OpRef, SymbolId, SymbolTables, SymbolUse, SymbolUses, TableId};
use crate::ir::{BodyId, Entity, Module, Op, Regions, Table, Traits, entity};

entity! {
    /// A unit of a program.
    pub(super) struct UnitId
}

/// What stays true of a module while its functions change and its symbols go.
pub(super) struct Symbols {
    pub tables: SymbolTables,
    pub targets: Table<TableId, Target>,
    pub linkages: Table<SymbolId, Linkage>,
}

impl Symbols {
    pub fn new(module: &Module) -> Self {
        let cx = &*module.context;
        let tables = SymbolTables::new(module);
        let mut targets = Table::default();
        let mut linkings = Table::<TableId, Linking>::default();
        for (_, table) in tables.tables() {
            let holder = table.op.map(|at| (at, op_at(module, at)));
            targets.push(holder.map_or_else(Target::default, |(at, op)| {
                Target::of_module(cx, op, members(module, at))
            }));
            linkings.push(holder.map_or_else(Linking::default, |(at, op)| {
                Linking::of(cx, op, members(module, at))
            }));
        }
        let mut linkages = Table::filled(tables.symbol_count(), Linkage::OPAQUE);
        for (id, symbol) in tables.symbols() {
            let table = symbol.scope.table;
            let is_whole_file = symbol.inner.is_some() && is_alone(module, symbol.op);
            if !tables.table(table).is_uncertain && !is_whole_file {
                linkages[id] =
                    linkings[table].linkage(cx, op_at(module, symbol.op), symbol.visibility);
            }
        }
        Self { tables, targets, linkages }
    }
}

pub(super) fn op_at(module: &Module, at: OpRef) -> &Op {
    &module.bodies[at.body][at.op]
}

/// Whether an op is the only one at the top of the file.
fn is_alone(module: &Module, at: OpRef) -> bool {
    let top = &module.bodies[Module::TOP];
    let blocks = top.roots.iter().flat_map(|&region| &top[region].blocks);
    at.body == Module::TOP && blocks.flat_map(|&block| &top[block].ops).eq([&at.op])
}

/// The ops that stand directly in the regions of `holder`.
fn members(module: &Module, holder: OpRef) -> impl Iterator<Item = &Op> {
    let (body, regions) = match &op_at(module, holder).regions {
        Regions::Inline(regions) => (&module.bodies[holder.body], regions),
        Regions::Isolated(body) => (&module.bodies[*body], &module.bodies[*body].roots),
    };
    let blocks = regions.iter().flat_map(move |&region| &body[region].blocks);
    blocks.flat_map(move |&block| &body[block].ops).map(move |&op| &body[op])
}

/// A body that is optimized on its own and holds no other: usually a function's.
pub(super) struct Unit {
    pub body: BodyId,
    pub holder: OpRef,
    pub table: TableId,
    /// The function that it is the body of, if its callers may rely on this very body.
    pub function: Option<SymbolId>,
    /// The units that it calls, sorted.
    pub callees: SmallVec<[UnitId; 2]>,
    /// How many calls name it.
    pub sites: usize,
    /// Nothing in the file names it but calls in units of its own table.
    pub is_only_called: bool,
    /// It goes once those calls are gone.
    pub is_removable: bool,
    /// It calls something that may return twice.
    pub saves_its_frame: bool,
    pub component: usize,
    pub is_recursive: bool,
}

/// The units of a module and the calls between them.
pub(super) struct CallGraph {
    pub units: Table<UnitId, Unit>,
    /// The strongly connected components, each after those that it calls.
    pub components: Vec<SmallVec<[UnitId; 1]>>,
    by_symbol: Vec<Option<UnitId>>,
    by_body: Vec<Option<UnitId>>,
}

impl CallGraph {
    pub fn new(module: &Module, symbols: &Symbols, uses: &SymbolUses) -> Self {
        let mut graph = Self {
            units: Table::default(),
            components: Vec::new(),
            by_symbol: vec![None; symbols.tables.symbol_count()],
            by_body: vec![None; module.bodies.len()],
        };
        for (body, holder) in symbols.tables.bodies() {
            holder.into_iter().for_each(|holder| graph.add_unit(module, symbols, body, holder));
        }
        for (symbol, data) in symbols.tables.symbols() {
            let op = op_at(module, data.op);
            let uses = uses.of(symbol);
            if let Some(callee) = graph.function(symbol) {
                graph.add_calls(module, symbols, callee, uses);
            }
            if inlining::returns_twice(&module.context, op) {
                for user in uses.iter().filter_map(|found| graph.by_body[found.user.body.index()]) {
                    graph.units[user].saves_its_frame = true;
                }
            }
        }
        for unit in graph.units.rows_mut() {
            unit.callees.sort_unstable();
            unit.callees.dedup();
        }
        graph.find_components();
        graph
    }

    /// The unit of the function `symbol`, if its callers may rely on its body.
    pub fn function(&self, symbol: SymbolId) -> Option<UnitId> {
        self.by_symbol[symbol.index()]
    }

    fn add_unit(&mut self, module: &Module, symbols: &Symbols, id: BodyId, holder: OpRef) {
        let (cx, tables, body) = (&*module.context, &symbols.tables, &module.bodies[id]);
        let op = op_at(module, holder);
        let Some(scope) = tables.scope_of(id) else { return };
        let is_empty = body.roots.iter().all(|&region| body[region].blocks.is_empty());
        let traits = cx.facts(op.name).traits;
        let is_table = traits.contains(Traits::SYMBOL_TABLE);
        if is_empty || is_table || tables.is_container(id) || symbols::is_initializer(cx, op) {
            return;
        }
        let function = scope.owner.filter(|&owner| {
            tables.symbol(owner).op == holder
                && traits.contains(Traits::FUNCTION)
                && symbols.linkages[owner].definitive == Definitive::Exact
        });
        let unit = self.units.push(Unit {
            body: id,
            holder,
            table: scope.table,
            function,
            callees: SmallVec::new(),
            sites: 0,
            is_only_called: false,
            is_removable: false,
            saves_its_frame: false,
            component: 0,
            is_recursive: false,
        });
        self.by_body[id.index()] = Some(unit);
        function.into_iter().for_each(|symbol| self.by_symbol[symbol.index()] = Some(unit));
    }

    fn add_calls(
        &mut self,
        module: &Module,
        symbols: &Symbols,
        callee: UnitId,
        uses: &[SymbolUse],
    ) {
        let cx = &*module.context;
        let Unit { holder, table, function: Some(symbol), .. } = self.units[callee] else { return };
        let function = op_at(module, holder);
        let mut callers = SmallVec::<[UnitId; 8]>::new();
        let mut is_only_called = true;
        for in_one_op in uses.chunk_by(|a, b| a.user == b.user) {
            let found = in_one_op[0];
            let (body, op) = (&module.bodies[found.user.body], op_at(module, found.user));
            let role = symbols::role_of(cx, &symbols.targets[found.table], body, op);
            let is_call = matches!(role, Role::Call { callee, .. }
                if symbols.tables.resolve(cx, found.table, callee) == Some(symbol));
            if is_call && !symbols::call_fits(cx, body, op, function) {
                self.units[callee].function = None;
                self.by_symbol[symbol.index()] = None;
                return;
            }
            let caller = self.by_body[found.user.body.index()].filter(|_| is_call);
            is_only_called &= caller.is_some() && in_one_op.len() == 1 && found.table == table;
            callers.extend(caller);
        }
        callers.iter().for_each(|&caller| self.units[caller].callees.push(callee));
        let (unit, linkage) = (&mut self.units[callee], symbols.linkages[symbol]);
        unit.sites = callers.len();
        unit.is_only_called = is_only_called;
        unit.is_removable = is_only_called
            && linkage.is_local
            && !symbols::must_stay_apart(cx, &symbols.targets[table], function);
    }

    /// Tarjan's algorithm, with a stack of its own.
    fn find_components(&mut self) {
        const UNSEEN: usize = 0;
        const DONE: usize = usize::MAX;
        let mut low = Table::<UnitId, usize>::filled(self.units.len(), UNSEEN);
        let mut open = Vec::new();
        // A unit, its place in `open` counted from 1, and how many of its callees have been tried.
        let mut path: Vec<(UnitId, usize, usize)> = Vec::new();
        for start in self.units.keys() {
            let mut next = Some(start).filter(|&unit| low[unit] == UNSEEN);
            loop {
                if let Some(unit) = next.take() {
                    open.push(unit);
                    low[unit] = open.len();
                    path.push((unit, open.len(), 0));
                }
                let Some(&mut (unit, place, ref mut tried)) = path.last_mut() else { break };
                match self.units[unit].callees.get(*tried) {
                    Some(&callee) if low[callee] == UNSEEN => next = Some(callee),
                    Some(&callee) => {
                        low[unit] = low[unit].min(low[callee]);
                        *tried += 1;
                    }
                    None => {
                        path.pop();
                        if low[unit] == place {
                            let members: SmallVec<_> = open.drain(place - 1..).collect();
                            members.iter().for_each(|&member| low[member] = DONE);
                            self.add_component(members);
                        }
                    }
                }
            }
        }
    }

    fn add_component(&mut self, mut members: SmallVec<[UnitId; 1]>) {
        members.sort_unstable();
        for &member in &members {
            let unit = &mut self.units[member];
            unit.component = self.components.len();
            unit.is_recursive = members.len() > 1 || unit.callees.binary_search(&member).is_ok();
        }
        self.components.push(members);
    }
}
