//! Writes ops in generic form, and the blocks and regions of all ops.

use std::ops::Range;

use ahash::AHashMap;
use rayon::prelude::*;

use super::{Named, Writer};
use crate::ir::limits::descend;
use crate::ir::style::{Dictionaries, Placement};
use crate::ir::{Attr, BlockId, Module, Op, OpId, OpName, RegionId, Regions, Traits, Value};

/// The size from which text is handed on, so that one small buffer serves a whole file.
const PIECE_BYTES: usize = 128 << 10;
/// How many ops a thread writes at a time. For fewer, threads cost more than they save.
const PARALLEL_OPS: usize = 2000;
/// Deeper blocks are written in place, so that every thread starts near the top of its stack.
const PARALLEL_DEPTH: usize = 8;

/// Takes the text, piece by piece and in order.
pub(super) type Sink<'a> = &'a mut (dyn FnMut(&str) + Send);

/// What the custom syntax of an op leaves out of a region.
#[derive(Clone, Copy, Default)]
pub(in crate::ir) struct Elided {
    /// The label and the arguments of the entry block.
    pub entry: bool,
    /// The last op of its one block.
    pub terminator: bool,
}

/// The state of one thread that prints one module.
pub(in crate::ir) struct Printer<'a> {
    pub w: Writer<'a>,
    pub module: &'a Module,
    /// The dialect whose name the ops of the current region may leave out.
    pub default_dialect: &'a str,
    /// None for a helper, whose text stays in `w` until it is collected.
    sink: Option<Sink<'a>>,
    pub(super) indent: usize,
    custom: bool,
    placements: AHashMap<OpName, Placement>,
    antiquated: AHashMap<(Dictionaries, bool), Dictionaries>,
}

impl<'a> Printer<'a> {
    pub(super) fn new(module: &'a Module, custom: bool, sink: Option<Sink<'a>>) -> Self {
        Self {
            w: Writer::new(&module.context, super::aliases_of(&module.context)),
            module,
            default_dialect: "builtin",
            sink,
            indent: 0,
            custom,
            placements: AHashMap::new(),
            antiquated: AHashMap::new(),
        }
    }

    /// Starts a line, `extra` levels further in than the current op.
    #[inline]
    pub fn start_line(&mut self, extra: usize) {
        const SPACES: &str = "                                                                ";
        // Past this, indentation would only make the text quadratic in the depth.
        self.w.text(&SPACES[..SPACES.len().min(2 * (self.indent + extra))]);
    }

    /// Writes each of `ops` on its own line.
    pub(super) fn ops(&mut self, named: &Named, ops: &[OpId]) {
        let mut shares = Vec::new();
        if self.sink.is_some() && self.w.depth < PARALLEL_DEPTH {
            let (mut start, mut size) = (0, 0);
            for (at, &op) in ops.iter().enumerate() {
                size += self.size(named, op);
                if size >= PARALLEL_OPS || (start > 0 && at + 1 == ops.len()) {
                    shares.push(start..at + 1);
                    (start, size) = (at + 1, 0);
                }
            }
        }
        match shares.len() > 1 && rayon::current_num_threads() > 1 {
            true => self.ops_in_parallel(named, ops, &shares),
            false => self.ops_in_order(named, ops, 0..ops.len()),
        }
    }

    fn ops_in_order(&mut self, named: &Named, ops: &[OpId], range: Range<usize>) {
        for at in range {
            self.op(named, &named.body[ops[at]], ops.get(at + 1).map(|&next| &named.body[next]));
            if self.w.out.len() >= PIECE_BYTES {
                self.flush();
            }
        }
    }

    /// Hands the text so far to the sink, if there is one.
    pub(super) fn flush(&mut self) {
        if let Some(sink) = &mut self.sink {
            sink(&self.w.out);
            self.w.out.clear();
        }
    }

    /// About how many ops `op` is, with those in it.
    fn size(&self, named: &Named, op: OpId) -> usize {
        match named.body[op].regions {
            Regions::Isolated(body) => 1 + self.module.bodies[body].op_count(),
            Regions::Inline(_) => 1,
        }
    }

    /// Writes shares of `ops` in waves, so that each helper fills one buffer again and again.
    fn ops_in_parallel(&mut self, named: &Named, ops: &[OpId], shares: &[Range<usize>]) {
        let new_helper = |_| {
            let mut helper = Printer::new(self.module, self.custom, None);
            (helper.indent, helper.w.depth) = (self.indent, self.w.depth);
            helper.default_dialect = self.default_dialect;
            helper
        };
        let width = shares.len().min(4 * rayon::current_num_threads());
        let mut helpers: Vec<_> = (0..width).map(new_helper).collect();
        self.flush();
        for wave in shares.chunks(width) {
            let work = helpers.par_iter_mut().zip(wave);
            work.for_each(|(helper, share)| helper.ops_in_order(named, ops, share.clone()));
            for helper in &mut helpers {
                match &mut self.sink {
                    Some(sink) => sink(&helper.w.out),
                    None => self.w.text(&helper.w.out),
                }
                helper.w.out.clear();
            }
        }
        helpers.iter().for_each(|helper| self.w.used.add(&helper.w.used));
    }

    fn op(&mut self, named: &Named, op: &Op, next: Option<&Op>) {
        self.start_line(0);
        named.results(&mut self.w, op);
        let length = self.w.out.len();
        if !self.custom || self.custom_op(named, op, next).is_none() {
            // Custom syntax gives up before any region, so none of its text has been handed on.
            self.w.out.truncate(length);
            self.generic_op(named, op);
        }
        self.w.location(op.location.written);
        self.w.out.push('\n');
    }

    fn generic_op(&mut self, named: &Named, op: &Op) {
        let Dictionaries { properties, attributes } = self.dictionaries(op);
        let w = &mut self.w;
        w.out.push('"');
        w.text(w.cx.name(op.name));
        w.text("\"(");
        w.commas(&op.operands, |w, &operand| named.value(w, operand));
        w.out.push(')');
        if !op.successors.is_empty() {
            w.text("[");
            w.commas(&op.successors, |w, &block| named.block(w, block));
            w.text("]");
        }
        if properties != Attr::EMPTY {
            w.text(" <");
            w.dictionary(properties);
            w.out.push('>');
        }
        if op.has_regions() {
            w.text(" (");
            let outer = std::mem::take(&mut self.default_dialect);
            self.with_regions(named, op, &mut |this, named, regions| {
                for (index, &region) in regions.iter().enumerate() {
                    this.w.text(if index == 0 { "" } else { ", " });
                    this.region(named, region, Elided::default());
                }
            });
            self.default_dialect = outer;
            self.w.text(")");
        }
        let w = &mut self.w;
        if attributes != Attr::EMPTY {
            w.text(" ");
            w.dictionary(attributes);
        }
        w.text(" : (");
        w.commas(&op.operands, |w, &operand| w.ty(named.body.type_of(operand)));
        w.text(") -> ");
        w.result_types(op.results().map(|result| named.body.type_of(result)));
    }

    /// The dictionaries of a generic op, in the spelling that the file had.
    #[inline]
    fn dictionaries(&mut self, op: &Op) -> Dictionaries {
        let (cx, style) = (self.w.cx, &self.module.style);
        let modern = Dictionaries { properties: op.properties, attributes: op.attributes };
        let is_old = !style.old_ops.is_empty() || style.old_segment_names;
        if !is_old
            || op.properties == Attr::EMPTY
            || !cx.facts(op.name).traits.contains(Traits::KNOWN)
        {
            return modern;
        }
        let placement =
            self.placements.entry(op.name).or_insert_with(|| style.placement(cx, op.name));
        let as_attributes = placement.contains(Placement::ATTRIBUTES)
            && (!placement.contains(Placement::PROPERTIES)
                || style.old_ops.binary_search(&op.location.offset).is_ok());
        let antiquate = || modern.antiquated(cx, as_attributes, style.old_segment_names);
        *self.antiquated.entry((modern, as_attributes)).or_insert_with(antiquate)
    }

    /// Calls `write` with the regions of `op` and the names of the body that they are in.
    pub fn with_regions(
        &mut self,
        named: &Named,
        op: &Op,
        write: &mut dyn FnMut(&mut Self, &Named, &[RegionId]),
    ) {
        match &op.regions {
            Regions::Inline(regions) => write(self, named, regions),
            Regions::Isolated(body) => {
                let body = &self.module.bodies[*body];
                write(self, &Named::new(body, named.next), &body.roots);
            }
        }
    }

    /// `{...}`.
    pub fn region(&mut self, named: &Named, region: RegionId, elided: Elided) {
        self.w.text("{\n");
        self.w.depth += 1;
        descend(self.w.depth, || {
            for (index, &id) in named.body[region].blocks.iter().enumerate() {
                let block = &named.body[id];
                let needs_label =
                    !block.arguments.is_empty() || block.ops.is_empty() || named.is_successor(id);
                if index > 0 || (needs_label && !elided.entry) {
                    self.label(named, id);
                }
                self.indent += 1;
                let shown = block.ops.len().saturating_sub(usize::from(elided.terminator));
                self.ops(named, &block.ops[..shown]);
                self.indent -= 1;
            }
        });
        self.w.depth -= 1;
        self.start_line(0);
        self.w.text("}");
    }

    fn label(&mut self, named: &Named, block: BlockId) {
        self.start_line(0);
        named.block(&mut self.w, block);
        let arguments = &named.body[block].arguments;
        if !arguments.is_empty() {
            self.w.text("(");
            self.w.commas(arguments, |w, &argument| named.argument(w, argument, Attr::EMPTY));
            self.w.text(")");
        }
        self.w.text(":\n");
    }
}

impl Named<'_> {
    /// `%name: type {attributes} loc(...)`.
    pub fn argument(&self, w: &mut Writer, argument: Value, attributes: Attr) {
        self.value(w, argument);
        w.text(": ");
        w.annotated_type(self.body.type_of(argument), attributes);
        w.location(self.body.location_of(argument).written);
    }
}
