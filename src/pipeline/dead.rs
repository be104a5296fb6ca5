//! Finds the symbols that nothing live names, cycles of them included.

use ahash::AHashMap;
use fixedbitset::FixedBitSet;

use super::program::Symbols;
use crate::ir::Entity;
use crate::ir::symbols::{SymbolId, SymbolUses};

/// The dead symbols, in order. `uses` loses the uses in them.
pub(super) fn find(symbols: &Symbols, uses: &mut SymbolUses) -> Vec<SymbolId> {
    let live = live(symbols, uses);
    uses.retain(|found| found.owner.is_none_or(|owner| live.contains(owner.index())));
    let all = symbols.tables.symbols().map(|entry| entry.0);
    all.filter(|symbol| !live.contains(symbol.index())).collect()
}

fn live(symbols: &Symbols, uses: &SymbolUses) -> FixedBitSet {
    // Each pair says that if the first is live, so is the second. None is always live.
    let mut edges: Vec<(Option<SymbolId>, SymbolId)> =
        uses.all().iter().map(|found| (found.owner, found.symbol)).collect();
    let mut comdats = AHashMap::new();
    for (id, symbol) in symbols.tables.symbols() {
        if !symbols.declared[id].linkage.is_discardable {
            edges.push((symbol.scope.owner, id));
        }
        edges.extend(symbol.scope.owner.map(|owner| (Some(id), owner)));
        if let Some(group) = symbols.declared[id].comdat {
            let first = *comdats.entry((symbol.scope.table, group)).or_insert(id);
            edges.extend([(Some(first), id), (Some(id), first)]);
        }
    }
    edges.sort_unstable();

    let mut live = FixedBitSet::with_capacity(symbols.tables.symbol_count());
    let mut pending = vec![None];
    while let Some(from) = pending.pop() {
        let start = edges.partition_point(|edge| edge.0 < from);
        for &(_, to) in edges[start..].iter().take_while(|edge| edge.0 == from) {
            if !live.put(to.index()) {
                pending.push(Some(to));
            }
        }
    }
    live
}
