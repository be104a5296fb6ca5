//! A snapshot of a module as a whole: its symbols' linkage, its units of work, and who calls whom.

use smallvec::SmallVec;

use crate::dialect::symbols::{self, CallLimits, Definitive, Linkage, Linking, Variable};
use crate::dialect::{FloatEnvironment, Target};

use crate::ir::symbols::{OpRef, SymbolId, SymbolTables, SymbolUse, SymbolUses, TableId, UseKind};
use crate::ir::{Attr, BodyId, Entity, Module, Op, Regions, Table, Traits, entity};

entity! {
    /// A unit of a program.
    pub(super) struct UnitId
}

/// What stays true of a module while its functions change and its symbols go.
pub(super) struct Symbols {
    pub tables: SymbolTables,
    pub targets: Table<TableId, Target>,
    pub declared: Table<SymbolId, Declared>,
    pub kinds: Table<BodyId, BodyKind>,
}

/// What the op of a symbol says of it.
#[derive(Clone, Copy)]
pub(super) struct Declared {
    pub linkage: Linkage,
    pub comdat: Option<Attr>,
    pub variable: Option<Variable>,
    pub calls: CallLimits,
    stays_apart: bool,
}

/// How a body is optimized.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BodyKind {
    /// Not at all: it is empty, or must keep its form.
    Fixed,
    /// As a [`Unit`].
    Unit { function: Option<SymbolId> },
    /// After all units, since it is a table or holds symbols or other bodies.
    Container,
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
        let floats = FloatEnvironment::of_module(module, tables.symbols().map(|it| &*it.1.name));
        let is_simt = symbols::may_be_simt(cx);
        targets
            .rows_mut()
            .iter_mut()
            .for_each(|it: &mut Target| it.add_surroundings(floats, is_simt));
        let mut declared = Table::with_capacity(tables.symbol_count());
        for (_, symbol) in tables.symbols() {
            let (table, op) = (symbol.scope.table, op_at(module, symbol.op));
            let is_whole_file = symbol.inner.is_some() && is_alone(module, symbol.op);
            declared.push(Declared {
                linkage: match is_whole_file || tables.table(table).is_uncertain {
                    true => Linkage::OPAQUE,
                    false => linkings[table].linkage(cx, op, symbol.visibility),
                },
                comdat: symbols::comdat(cx, op),
                variable: symbols::variable(cx, op),
                calls: CallLimits::of(cx, op),
                stays_apart: symbols::must_stay_apart(cx, &targets[table], op),
            });
        }
        let kinds = Table::filled(module.bodies.len(), BodyKind::Fixed);
        let mut symbols = Self { tables, targets, declared, kinds };
        for (body, holder) in symbols.tables.bodies() {
            symbols.kinds[body] =
                holder.map_or(BodyKind::Container, |at| symbols.kind(module, body, at));
        }
        symbols
    }

    fn kind(&self, module: &Module, id: BodyId, holder: OpRef) -> BodyKind {
        let (cx, body, op) = (&*module.context, &module.bodies[id], op_at(module, holder));
        let traits = cx.facts(op.name).traits;
        if body.block_count() == 0 || traits.contains(Traits::FIXED_BODY) {
            return BodyKind::Fixed;
        }
        if traits.contains(Traits::SYMBOL_TABLE) || self.tables.is_container(id) {
            return BodyKind::Container;
        }
        let function = self.tables.scope_of(id).and_then(|scope| scope.owner).filter(|&owner| {
            self.tables.symbol(owner).op == holder
                && traits.contains(Traits::FUNCTION)
                && self.declared[owner].linkage.definitive == Definitive::Exact
                && !self.declared[owner].calls.hides_effects
        });
        BodyKind::Unit { function }
    }

    /// The target of the code in a unit.
    pub fn target_of(&self, module: &Module, unit: &Unit) -> Target {
        self.targets[unit.table].within(&module.context, op_at(module, unit.holder))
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
    /// It makes a call that must stay in its frame.
    pub is_pinned: bool,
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
    pub fn new(symbols: &Symbols, uses: &SymbolUses) -> Self {
        let mut graph = Self {
            units: Table::default(),
            components: Vec::new(),
            by_symbol: vec![None; symbols.tables.symbol_count()],
            by_body: vec![None; symbols.kinds.len()],
        };
        for (body, holder) in symbols.tables.bodies() {
            if let (BodyKind::Unit { function }, Some(holder), Some(scope)) =
                (symbols.kinds[body], holder, symbols.tables.scope_of(body))
            {
                graph.add_unit(body, holder, scope.table, function);
            }
        }
        for (symbol, _) in symbols.tables.symbols() {
            let uses = uses.of(symbol);
            if let Some(callee) = graph.function(symbol) {
                graph.add_calls(symbol, &symbols.declared[symbol], callee, uses);
            }
            if symbols.declared[symbol].calls.pins_its_callers {
                for user in uses.iter().filter_map(|found| graph.by_body[found.user.body.index()]) {
                    graph.units[user].is_pinned = true;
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

    fn add_unit(&mut self, id: BodyId, holder: OpRef, table: TableId, function: Option<SymbolId>) {
        let unit = self.units.push(Unit {
            body: id,
            holder,
            table,
            function,
            callees: SmallVec::new(),
            sites: 0,
            is_only_called: false,
            is_removable: false,
            is_pinned: false,
            component: 0,
            is_recursive: false,
        });
        self.by_body[id.index()] = Some(unit);
        function.into_iter().for_each(|symbol| self.by_symbol[symbol.index()] = Some(unit));
    }

    fn add_calls(
        &mut self,
        symbol: SymbolId,
        declared: &Declared,
        callee: UnitId,
        uses: &[SymbolUse],
    ) {
        if uses.iter().any(|found| found.kind == UseKind::MistypedCall) {
            self.units[callee].function = None;
            self.by_symbol[symbol.index()] = None;
            return;
        }
        let (mut sites, mut is_only_called) = (0, true);
        for found in uses {
            let caller =
                self.by_body[found.user.body.index()].filter(|_| found.kind == UseKind::Call);
            is_only_called &= caller.is_some() && found.table == self.units[callee].table;
            if let Some(caller) = caller {
                self.units[caller].callees.push(callee);
                sites += 1;
            }
        }
        let unit = &mut self.units[callee];
        (unit.sites, unit.is_only_called) = (sites, is_only_called);
        unit.is_removable = is_only_called && declared.linkage.is_local && !declared.stays_apart;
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
