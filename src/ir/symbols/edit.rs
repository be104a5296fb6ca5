//! Inserts, renames, replaces and erases symbols.

use ahash::{AHashMap, AHashSet};

use super::finder::for_each_value;
use super::tables::{Name, regions_of};
use super::{OpRef, Scope, SymbolId, SymbolTables, SymbolUse, SymbolUses, TableId, UseKind};
use crate::ir::{AttrKind, Body, BodyId, Context, Error, Module, Op, OpId, Text, Traits};

impl SymbolTables {
    /// `name` if `table` has no such symbol, or else the first free `name_0`, `name_1`...
    pub fn unique_name(&self, table: TableId, name: &str) -> Text {
        let names = &self.table(table).names;
        let mut candidate = name.to_owned();
        for suffix in 0.. {
            if !names.contains_key(&*candidate) {
                break;
            }
            candidate = format!("{name}_{suffix}");
        }
        candidate.into()
    }

    /// Adds `op`, which has no results, to the end of `table` under a unique name like `name`.
    /// Regions that it has must already be in `module`.
    ///
    /// # Errors
    /// If the table has no block to put it in.
    pub fn insert(
        &mut self,
        module: &mut Module,
        table: TableId,
        name: &str,
        mut op: Op,
    ) -> Result<SymbolId, Error> {
        let holder = self.table(table).op;
        let (id, regions) = match holder {
            Some(holder) => regions_of(module, holder),
            None => (Module::TOP, &module.bodies[Module::TOP].roots[..]),
        };
        let first = regions.first().and_then(|&region| module.bodies[id][region].blocks.first());
        let &block = first.ok_or_else(|| Error::new("the symbol table has no block"))?;
        let cx = &*module.context;
        set_name(cx, &mut op, self.unique_name(table, name));

        let body = &mut module.bodies[id];
        let op = body.add_op(op, []);
        let ends = |last: &&OpId| cx.facts(body[**last].name).traits.contains(Traits::TERMINATOR);
        let at = body[block].ops.len() - usize::from(body[block].ops.last().filter(ends).is_some());
        body[block].ops.insert(at, op);
        let scope = holder.and_then(|holder| self.scope_inside(holder));
        let symbol = self.symbols.next_key();
        let scope = scope.unwrap_or(Scope { table, owner: None });
        self.index_new(module, OpRef { body: id, op }, block, scope);
        Ok(symbol)
    }

    /// Gives `symbol` a unique name like `name`, in all its uses too, and returns that name.
    ///
    /// # Errors
    /// If an unknown op may use the symbol in a way that cannot be rewritten; nothing changes then.
    pub fn rename(
        &mut self,
        module: &mut Module,
        symbol: SymbolId,
        name: &str,
    ) -> Result<Text, Error> {
        let (old, table) = (self.symbol(symbol).name.clone(), self.symbol(symbol).scope.table);
        if &*old == name {
            return Ok(old);
        }
        let new = self.unique_name(table, name);
        let uses = SymbolUses::new(module, self);
        self.rewrite(module, &uses, &[(symbol, new.clone())])?;
        let at = self.symbol(symbol).op;
        set_name(&module.context, &mut module.bodies[at.body][at.op], new.clone());
        self.tables[table].names.remove(&*old);
        self.tables[table].names.insert(Name(new.clone()), symbol);
        self.symbols[symbol].name = new.clone();
        Ok(new)
    }

    /// For each `(old, new)`, makes all uses of `old` name `new`. `uses` is stale afterwards.
    ///
    /// # Errors
    /// If two symbols of a pair are in different tables, or an unknown op may use an old one in a
    /// way that cannot be rewritten; nothing changes then.
    pub fn replace_all_uses(
        &self,
        module: &mut Module,
        uses: &SymbolUses,
        pairs: &[(SymbolId, SymbolId)],
    ) -> Result<(), Error> {
        let names = pairs.iter().map(|&(old, new)| {
            let (from, to) = (self.symbol(old), self.symbol(new));
            if from.scope.table != to.scope.table {
                let message = format!("@{} and @{} are in different tables", from.name, to.name);
                return Err(Error::new(message));
            }
            Ok((old, to.name.clone()))
        });
        self.rewrite(module, uses, &names.collect::<Result<Vec<_>, _>>()?)
    }

    fn rewrite(
        &self,
        module: &mut Module,
        uses: &SymbolUses,
        names: &[(SymbolId, Text)],
    ) -> Result<(), Error> {
        let affected = || names.iter().flat_map(|(old, _)| uses.of(*old));
        if let Some(found) = affected().find(|found| found.kind == UseKind::Possible) {
            let offset = module.bodies[found.user.body][found.user.op].location.offset;
            let name = &self.symbol(found.symbol).name;
            let message = format!("cannot tell whether this op uses @{name}");
            return Err(module.source.error(offset as usize, message));
        }
        let names: AHashMap<SymbolId, &Text> = names.iter().map(|(id, name)| (*id, name)).collect();
        let mut done = AHashSet::new();
        for found in affected().filter(|found| done.insert(found.user)) {
            self.rewrite_user(module, found, &names);
        }
        Ok(())
    }

    fn rewrite_user(&self, module: &mut Module, at: &SymbolUse, names: &AHashMap<SymbolId, &Text>) {
        let SymbolUse { user, table, .. } = *at;
        let inside = self.scope_inside(user).map_or(table, |scope| scope.table);
        let mut respell = |path: &[Text]| {
            let spell = |length: usize| {
                let starts = [table, inside].into_iter();
                let symbol = starts.flat_map(|t| self.candidates(t, &path[..length])).next();
                symbol.and_then(|id| names.get(&id).copied()).unwrap_or(&path[length - 1]).clone()
            };
            let new: Vec<Text> = (1..=path.len()).map(spell).collect();
            (new != path).then_some(new)
        };
        let mut values = Vec::new();
        for_each_value(module, &module.bodies[user.body], user.op, |holder, value| {
            values.push((holder.unwrap_or(user.body), value));
        });
        let cx = &*module.context;
        for (body, value) in values {
            let ty = cx.replace_symbols_in_type(module.bodies[body].type_of(value), &mut respell);
            module.bodies[body].set_type(value, ty);
        }
        let op = &mut module.bodies[user.body][user.op];
        op.properties = cx.replace_symbols(op.properties, &mut respell);
        op.attributes = cx.replace_symbols(op.attributes, &mut respell);
    }

    /// Erases `symbols` and frees all that they hold, in time linear in that and in their blocks.
    /// What still names one of them is left dangling.
    pub fn erase(&mut self, module: &mut Module, symbols: &[SymbolId]) {
        let doomed: AHashSet<OpRef> = symbols.iter().map(|&id| self.symbol(id).op).collect();
        let mut blocks: Vec<_> =
            symbols.iter().map(|&id| (self.symbol(id).op.body, self.symbol(id).block)).collect();
        blocks.sort_unstable();
        blocks.dedup();
        let mut pending = Vec::new();
        for (body, block) in blocks {
            module.bodies[body][block].ops.retain(|&op| {
                let is_doomed = doomed.contains(&OpRef { body, op });
                pending.extend(is_doomed.then_some(OpRef { body, op }));
                !is_doomed
            });
        }
        let mut freed: Vec<BodyId> = Vec::new();
        while let Some(op) = pending.pop() {
            let (body, regions) = regions_of(module, op);
            let is_isolated = body != op.body;
            self.forget_symbol(op);
            freed.extend(is_isolated.then_some(body));
            if !self.is_container(body) {
                continue;
            }
            let inner = &module.bodies[body];
            let blocks = regions.iter().flat_map(|&region| &inner[region].blocks);
            let ops = blocks.flat_map(|&block| &inner[block].ops);
            pending.extend(ops.map(|&op| OpRef { body, op }));
        }
        for body in freed {
            self.forget_body(body);
            module.bodies[body] = Body::default();
        }
    }
}

fn set_name(cx: &Context, op: &mut Op, name: Text) {
    let name = Some(cx.intern_attr(AttrKind::String { text: name, ty: None }));
    let is_property = cx.entry(op.properties, "sym_name").is_some()
        || (cx.entry(op.attributes, "sym_name").is_none()
            && cx.facts(op.name).attribute("sym_name").is_some());
    let dict = if is_property { &mut op.properties } else { &mut op.attributes };
    *dict = cx.with_entry(*dict, "sym_name", name);
}
