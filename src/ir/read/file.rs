//! Reads a whole file, with its functions in parallel.
//!
//! A first pass reads all but the bodies of functions, which it skips by matching braces. The
//! result never depends on that: bodies are numbered in the order of the text, and a file with a
//! syntax error is read again in one pass.

use std::borrow::Cow;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Cursor, Fault, Parsed, Reader, RegionSyntax, fail};
use crate::ir::aliases::{Alias, Term};
use crate::ir::limits::MAX_FILE_BYTES;
use crate::ir::{
    Body, BodyId, Context, Dialects, Entity, Error, Module, OpFacts, OpId, Regions, Source, Table,
    Traits,
};

/// Below this many bytes, threads cost more than they save.
const PARALLEL_BYTES: usize = 64 << 10;
/// Deeper bodies are read in place, so that every thread starts near the top of its stack.
const DEFERRED_DEPTH: usize = 8;
const UNMATCHED: &str = "the braces of this body do not match";

/// A body that the first pass skipped.
pub(super) struct Deferred<'a> {
    id: BodyId,
    syntax: RegionSyntax<'a>,
    start: Cursor<'a>,
    end: usize,
    depth: usize,
}

/// Reads `source` as a module.
pub(in crate::ir) fn read_module(source: &Source, dialects: &Dialects) -> Result<Module, Error> {
    let length = source.text().len();
    if length >= MAX_FILE_BYTES {
        return Err(Error::new(format_args!("{} is larger than 4 GiB", source.name())));
    }
    let parallel = length >= PARALLEL_BYTES && rayon::current_num_threads() > 1;
    match attempt(source, dialects, parallel) {
        Err(error) if parallel && error.foreign_op().is_none() => attempt(source, dialects, false),
        result => result,
    }
}

fn attempt(source: &Source, dialects: &Dialects, parallel: bool) -> Result<Module, Error> {
    let context = Arc::new(Context::new(dialects.clone()));
    let mut reader = Reader::new(&context, source.text());
    reader.deferred = parallel.then(Vec::new);
    let first_pass = reader.top_level();
    let aliases = context.set_aliases(std::mem::take(&mut reader.aliases).into_owned());
    reader.aliases = Cow::Borrowed(aliases);
    // The skipped bodies come before the point at which the first pass stopped.
    if let Err(fault) = reader.deferred_bodies().and(first_pass) {
        let Fault { offset, message, foreign_op } = *fault;
        if let Some(op) = foreign_op {
            return Err(source.error(offset, message).caused_by_foreign_op(op));
        }
        reader.faults.push((offset as u32, message));
    } else {
        let undefined = reader.location_aliases.iter().filter(|it| aliases.get(it.0).is_none());
        let fault = |&(name, at)| (at as u32, format!("undefined alias '{name}'"));
        reader.faults.extend(undefined.map(fault));
    }
    let Reader { bodies, mut style, faults, .. } = reader;
    source.check(faults)?;
    style.old_ops.sort_unstable();
    Ok(Module { context, bodies, source: source.clone(), style })
}

impl<'a> Reader<'a> {
    fn top_level(&mut self) -> Parsed<()> {
        self.bodies.push(Body::default());
        let (region, block) = (self.scope.body.add_region(), self.scope.body.add_block());
        self.scope.body[region].blocks.push(block);
        self.scope.body.roots.push(region);
        while !self.cursor.is_done() {
            match self.cursor.peek() {
                sigil @ (b'#' | b'!') => self.alias_definition(sigil)?,
                b'{' if self.cursor.sees("{-#") => self.metadata()?,
                _ => {
                    self.aliases.to_mut().leading = self.aliases.all.len();
                    self.operation(block)?;
                }
            }
        }
        self.finish_labels(Default::default());
        self.bodies[Module::TOP] = self.finish_body();
        Ok(())
    }

    fn alias_definition(&mut self, sigil: u8) -> Parsed<()> {
        let (start, name) = (self.cursor.at, self.cursor.name(sigil, "an alias name")?);
        if name.contains('.') {
            return fail(start, "an alias name cannot have a '.', which marks a dialect's names");
        }
        self.cursor.expect(b'=')?;
        (self.deepest, self.defines_alias) = (0, true);
        let term =
            if sigil == b'#' { Term::Attr(self.attribute()?) } else { Term::Type(self.ty()?) };
        self.defines_alias = false;
        let text = self.source.slice(start..start + name.len());
        let alias = Alias { name: text, term, offset: self.cursor.end, depth: self.deepest };
        if !self.aliases.to_mut().define(alias) {
            return fail(start, format_args!("redefinition of alias '{name}'"));
        }
        Ok(())
    }

    /// `{-# ... #-}`, which holds resources and stays as it is.
    fn metadata(&mut self) -> Parsed<()> {
        let start = self.cursor.at;
        self.cursor.expect_token("{-#")?;
        let end = self.cursor.closing(b'{', b'}');
        let Some(end) = end.filter(|&end| self.cursor.text[self.cursor.at..end].ends_with("#-}"))
        else {
            return fail(start, "this '{-#' has no '#-}'");
        };
        self.cursor.advance_to(end);
        self.style.metadata.push(self.verbatim_since(start));
        Ok(())
    }

    /// Skips the regions of the body `id` to read them later, or else hands `syntax` back.
    pub(super) fn defer(
        &mut self,
        id: BodyId,
        facts: &OpFacts,
        syntax: RegionSyntax<'a>,
    ) -> Parsed<Option<RegionSyntax<'a>>> {
        // What a symbol table holds is worth sharing out.
        let wanted = !facts.traits.contains(Traits::SYMBOL_TABLE)
            && !matches!(syntax, RegionSyntax::Absent)
            && self.region_depth < DEFERRED_DEPTH;
        let Some(deferred) = self.deferred.as_mut().filter(|_| wanted) else {
            return Ok(Some(syntax));
        };
        let Some(after) = skip_regions(self.cursor, &syntax) else {
            return fail(self.cursor.at, UNMATCHED);
        };
        let start = std::mem::replace(&mut self.cursor, after);
        deferred.push(Deferred { id, syntax, start, end: after.end, depth: self.region_depth });
        Ok(None)
    }

    fn deferred_bodies(&mut self) -> Parsed<()> {
        let deferred = self.deferred.take().unwrap_or_default();
        if deferred.is_empty() {
            return Ok(());
        }
        let (cx, source) = (self.cx, self.source);
        let share = deferred.len().div_ceil(4 * rayon::current_num_threads());
        let read_share = |share: &[Deferred<'a>]| {
            let mut reader = Reader::new(cx, source);
            let trees: Parsed<Vec<_>> = share.iter().map(|it| reader.deferred_body(it)).collect();
            (trees, reader.style, reader.faults, reader.location_aliases)
        };
        let shares: Vec<_> = deferred.par_chunks(share).map(read_share).collect();
        let mut all = Vec::with_capacity(deferred.len());
        for (trees, style, faults, location_aliases) in shares {
            all.extend(trees?);
            self.style.merge(style);
            self.faults.extend(faults);
            self.location_aliases.extend(location_aliases);
        }
        let outer = std::mem::take(&mut self.bodies);
        self.bodies = graft(outer, deferred.iter().map(|it| it.id).zip(all).collect());
        Ok(())
    }

    /// The body, followed by those in it, numbered from zero.
    fn deferred_body(&mut self, deferred: &Deferred<'a>) -> Parsed<Table<BodyId, Body>> {
        (self.cursor, self.region_depth) = (deferred.start, deferred.depth);
        self.bodies = Table::with_capacity(1);
        let root = self.bodies.push(Body::default());
        self.bodies[root] = self.body(&deferred.syntax)?;
        if self.cursor.end != deferred.end {
            return fail(deferred.start.at, UNMATCHED);
        }
        Ok(std::mem::take(&mut self.bodies))
    }
}

/// The cursor after the regions that start at `cursor`.
fn skip_regions<'a>(mut cursor: Cursor<'a>, syntax: &RegionSyntax) -> Option<Cursor<'a>> {
    let listed = matches!(syntax, RegionSyntax::List) && cursor.eat(b'(');
    loop {
        cursor.eat(b'{').then_some(())?;
        cursor.advance_to(cursor.closing(b'{', b'}')?);
        if !listed || !cursor.eat(b',') {
            return (!listed || cursor.eat(b')')).then_some(cursor);
        }
    }
}

/// Puts each tree of bodies in the place of its root in `outer`, in the order of the text.
fn graft(
    outer: Table<BodyId, Body>,
    trees: Vec<(BodyId, Table<BodyId, Body>)>,
) -> Table<BodyId, Body> {
    let mut sizes = vec![1; outer.len()];
    trees.iter().for_each(|(root, tree)| sizes[root.index()] = tree.len());
    let starts: Vec<usize> =
        sizes.iter().scan(0, |next, size| Some(std::mem::replace(next, *next + size))).collect();
    let mut bodies = Table::with_capacity(sizes.iter().sum());
    let mut trees = trees.into_iter().peekable();
    for (index, mut body) in outer.into_rows().into_iter().enumerate() {
        let Some((_, tree)) = trees.next_if(|tree| tree.0.index() == index) else {
            renumber(&mut body, |old| starts[old]);
            bodies.push(body);
            continue;
        };
        for mut body in tree.into_rows() {
            if sizes[index] > 1 {
                renumber(&mut body, |old| starts[index] + old);
            }
            bodies.push(body);
        }
    }
    bodies
}

fn renumber(body: &mut Body, new: impl Fn(usize) -> usize) {
    for op in (0..body.op_count()).map(OpId::new) {
        if let Regions::Isolated(id) = &mut body[op].regions {
            *id = BodyId::new(new(id.index()));
        }
    }
}
