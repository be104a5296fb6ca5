//! Matches the symbols of two modules, and compares all that is not the body of a function.

use ahash::{AHashMap, AHashSet};

use super::definition;
use super::runs::Pair;
use crate::ir::symbols::{OpRef, SymbolId, SymbolTables, SymbolUse, SymbolUses, UseKind};
use crate::ir::{Entity, Traits};
use crate::verify::run::Program;

/// Where a symbol is, in terms that both modules share: which of the tables that go by one path it
/// is in, since a table may have no name, and its own path.
pub(super) type Place<'a> = (usize, Vec<&'a str>);

/// One of the modules.
pub(super) struct Side<'a> {
    pub program: &'a Program<'a>,
    uses: SymbolUses,
    /// The uses in each symbol, and in none.
    owned: AHashMap<Option<SymbolId>, Vec<SymbolUse>>,
    /// For each table, how many before it have its path.
    ordinals: Vec<usize>,
    symbols: AHashMap<Place<'a>, SymbolId>,
    /// The symbols that are compared on their own, and not as part of their table.
    apart: AHashSet<OpRef>,
}

impl<'a> Side<'a> {
    fn new(program: &'a Program<'a>) -> Self {
        let tables = &program.symbols;
        let uses = SymbolUses::new(program.module, tables);
        let mut owned = AHashMap::<_, Vec<_>>::new();
        uses.all().iter().for_each(|found| owned.entry(found.owner).or_default().push(*found));
        let is_file_empty = tables.symbols().all(|it| it.1.scope.table != SymbolTables::FILE);
        let mut counts = AHashMap::<_, usize>::new();
        let ordinals = tables.tables().map(|(id, table)| {
            let owner = table.op.and_then(|op| tables.scope_inside(op)?.owner);
            let count = counts.entry(owner.map(|owner| program.path(owner))).or_default();
            let takes_one = id != SymbolTables::FILE || !is_file_empty;
            std::mem::replace(count, *count + usize::from(takes_one))
        });
        let is_apart = |id| tables.symbol(id).inner.is_none() || program.is_discardable(id);
        let apart = tables.symbols().filter(|it| is_apart(it.0)).map(|it| it.1.op).collect();
        let (ordinals, symbols) = (ordinals.collect(), AHashMap::new());
        let mut side = Self { program, uses, owned, ordinals, symbols, apart };
        side.symbols = tables.symbols().map(|(id, _)| (side.place(id), id)).collect();
        side
    }

    pub fn place(&self, symbol: SymbolId) -> Place<'a> {
        let table = self.program.symbols.symbol(symbol).scope.table;
        (self.ordinals[table.index()], self.program.path(symbol))
    }

    pub fn at(&self, place: &Place<'a>) -> Option<SymbolId> {
        self.symbols.get(place).copied()
    }

    /// What the attributes, the types and the ops of a symbol name.
    pub fn uses_in(&self, owner: Option<SymbolId>) -> &[SymbolUse] {
        self.owned.get(&owner).map_or(&[], Vec::as_slice)
    }

    pub fn is_only_called(&self, function: SymbolId) -> bool {
        self.uses.of(function).iter().all(|found| found.kind == UseKind::Call)
    }

    pub fn definition(&self, symbol: SymbolId) -> String {
        let is_function = self.program.body_of(symbol).is_some();
        definition::of_symbol(self.program, symbol, |op| !is_function && self.apart.contains(&op))
    }

    /// The symbols that the world reaches without calling a function of the module: all that it can
    /// name but functions, what those name, and what the ops outside any symbol do.
    fn exposed(&self) -> Vec<SymbolId> {
        let program = self.program;
        let is_function =
            |id| program.cx().facts(program.op_of(id).name).traits.contains(Traits::FUNCTION);
        let all = program.symbols.symbols().map(|it| it.0);
        let mut pending: Vec<_> =
            all.filter(|&id| program.is_visible(id) && !is_function(id)).collect();
        pending.extend(self.uses_in(None).iter().map(|found| found.symbol));
        let mut seen = AHashSet::new();
        while let Some(id) = pending.pop() {
            if seen.insert(id) && program.body_of(id).is_none() {
                pending.extend(self.uses_in(Some(id)).iter().map(|found| found.symbol));
            }
        }
        let mut exposed: Vec<_> = seen.into_iter().collect();
        exposed.sort_unstable();
        exposed
    }
}

/// Two modules under comparison.
pub(super) struct Sides<'a> {
    pub first: Side<'a>,
    pub second: Side<'a>,
    /// What [`Side::exposed`] gives for each.
    exposed: [Vec<SymbolId>; 2],
}

impl<'a> Sides<'a> {
    pub fn new(first: &'a Program<'a>, second: &'a Program<'a>) -> Self {
        let (first, second) = (Side::new(first), Side::new(second));
        Self { exposed: [first.exposed(), second.exposed()], first, second }
    }

    /// The functions of the first that can be called from outside, by name or by address, each with
    /// its match or why it has none.
    pub fn entry_points(&self) -> Vec<(SymbolId, Result<Pair, &'static str>)> {
        let (first, second) = (self.first.program, self.second.program);
        let is_exposed = |function| self.exposed[0].binary_search(&function).is_ok();
        let matched = |function| {
            let other = self.second.at(&self.first.place(function));
            let pair = match other.filter(|&other| second.body_of(other).is_some()) {
                None if first.is_discardable(function) => return None,
                None => Err("the second does not define it"),
                Some(other) if first.is_visible(function) && !second.is_visible(other) => {
                    Err("the second hides it")
                }
                Some(other) if !self.have_one_type([function, other]) => {
                    Err("the second gives it another type")
                }
                Some(other) => Ok([function, other]),
            };
            Some((function, pair))
        };
        let functions = first.functions().filter(|&it| first.is_visible(it) || is_exposed(it));
        functions.filter_map(matched).collect()
    }

    pub fn have_one_type(&self, [first, second]: Pair) -> bool {
        let signature = |program: &Program, function| {
            let ty = program.op_of(function).attr(program.cx(), "function_type");
            ty.map(|ty| program.identities.attr(ty))
        };
        signature(self.first.program, first) == signature(self.second.program, second)
    }

    /// How two functions differ apart from their bodies.
    pub fn heading_difference(&self, [first, second]: Pair) -> Option<String> {
        let heading = |program: &'a Program<'a>, function| {
            let op = program.op_of(function);
            (program.cx().name(op.name), definition::attributes(program, op))
        };
        let (own, other) =
            (heading(self.first.program, first), heading(self.second.program, second));
        let name = self.first.program.reference(first);
        if own.0 != other.0 {
            return Some(format!(
                "{name} is a `{}` in the first and a `{}` in the second",
                own.0, other.0
            ));
        }
        let key =
            own.1.keys().chain(other.1.keys()).find(|&key| own.1.get(key) != other.1.get(key))?;
        Some(format!("the attribute `{key}` of {name} differs"))
    }

    /// How what stands at `place` differs, if it is anything but two functions with bodies.
    pub fn definition_difference(&self, place: &Place<'a>) -> Option<String> {
        let name = place.1.join("::@");
        match (self.first.at(place), self.second.at(place)) {
            (Some(own), Some(other))
                if self.first.program.is_visible(own) != self.second.program.is_visible(other) =>
            {
                Some(format!("only one of the modules hides @{name}"))
            }
            (Some(own), Some(other)) => (self.first.definition(own)
                != self.second.definition(other))
            .then(|| format!("the definitions of @{name} differ")),
            _ => Some(format!("only one of the modules has @{name}")),
        }
    }

    /// How the modules differ in what surrounds all their functions.
    pub fn surroundings_difference(&self) -> Option<String> {
        let Self { first, second, exposed } = self;
        if first.program.identities.foreign_resources != second.program.identities.foreign_resources
        {
            return Some("the resources of the modules differ".into());
        }
        let file = |side: &Side| definition::of_file(side.program, |op| side.apart.contains(&op));
        if file(first) != file(second) {
            return Some(
                "the modules differ in their attributes, or in ops outside any symbol".into(),
            );
        }
        let has_body = |side: &Side<'a>, place: &Place<'a>| {
            side.at(place).is_some_and(|id| side.program.body_of(id).is_some())
        };
        // A symbol may go if it is discardable and only what is gone or is a function names it.
        let is_dropped =
            |id| first.program.is_discardable(id) && second.at(&first.place(id)).is_none();
        let may_let_go = |owner| is_dropped(owner) || first.program.body_of(owner).is_some();
        let is_unused = |id| first.uses.of(id).iter().all(|it| it.owner.is_some_and(may_let_go));
        let own = exposed[0].iter().filter(|&&id| !(is_dropped(id) && is_unused(id)));
        let places =
            own.map(|&id| first.place(id)).chain(exposed[1].iter().map(|&id| second.place(id)));
        let mut seen = AHashSet::new();
        places
            .filter(|place| {
                !(has_body(first, place) && has_body(second, place)) && seen.insert(place.clone())
            })
            .find_map(|place| self.definition_difference(&place))
    }
}
