//! The users of each symbol.

use fixedbitset::FixedBitSet;

use super::finder::UseFinder;
use super::parallel::map_bodies;
use super::{OpRef, SymbolId, SymbolTables, TableId};
use crate::ir::{BodyId, Entity, Module};

/// How an op uses a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UseKind {
    /// It calls the symbol.
    Call,
    /// It calls the symbol with other types than those that the function declares.
    MistypedCall,
    /// It names the symbol in any other way.
    Reference,
    /// It may not mean this symbol at all, so it cannot be rewritten: a string on an unknown op, or
    /// a name in an op that may be a table.
    Possible,
}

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
    pub kind: UseKind,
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
        let mut uses = Self::default();
        uses.refresh(module, tables, &tables.bodies().map(|entry| entry.0).collect::<Vec<_>>());
        uses
    }

    /// Finds the uses in `bodies` anew, after those have changed.
    pub fn refresh(&mut self, module: &Module, tables: &SymbolTables, bodies: &[BodyId]) {
        let find =
            |finder: &mut UseFinder, id| finder.uses_in(module, tables, id, &module.bodies[id]);
        let found = map_bodies(module, bodies, UseFinder::default, find);
        self.replace(bodies.iter().copied(), found.into_iter().flatten());
    }

    /// Puts `found` in place of the uses in `bodies`.
    pub(crate) fn replace(
        &mut self,
        bodies: impl Iterator<Item = BodyId>,
        found: impl Iterator<Item = SymbolUse>,
    ) {
        let stale: FixedBitSet = bodies.map(Entity::index).collect();
        self.uses.retain(|old| !stale.contains(old.user.body.index()));
        self.uses.extend(found);
        self.uses.sort_by_key(|found| found.symbol);
        self.count();
    }

    /// Forgets the uses that `keep` refuses, such as those in erased ops.
    pub fn retain(&mut self, keep: impl FnMut(&SymbolUse) -> bool) {
        self.uses.retain(keep);
        self.count();
    }

    fn count(&mut self) {
        let symbols = self.uses.last().map_or(0, |last| last.symbol.index() + 1);
        self.starts.clear();
        self.starts.resize(symbols + 1, 0);
        self.uses.iter().for_each(|found| self.starts[found.symbol.index() + 1] += 1);
        (1..=symbols).for_each(|at| self.starts[at] += self.starts[at - 1]);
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
