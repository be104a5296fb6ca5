//! Imports a graph region, in which a use may come before its definition.
//!
//! Ops with effects keep their order, and each term comes before its first use. A value that cannot
//! come first, as on a cycle, is *cut*: its uses get a leaf, which a tie joins to the value at the end.

use ahash::AHashMap;
use smallvec::smallvec;

use super::Importer;
use crate::egraph::skeleton::{Skeleton, State};
use crate::egraph::terms::{OpForm, OpaqueOp};
use crate::ir::{Attr, BlockId, Definition, OpId, Value};

/// The name of a tie.
const TIE: &str = "satura.feedback";

/// How much of a cycle is searched for an op at which a cut hides nothing from the rules.
const SEARCHED: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    New,
    /// At this depth of the search.
    Open(usize),
    Done,
}

struct Vertex {
    /// The positions of the ops that define what it uses.
    needs: Vec<usize>,
    is_term: bool,
    /// A rule may look through it.
    is_matched: bool,
    is_cut: bool,
    progress: Progress,
}

/// Appends to `order` the terms that `root` needs, and then `root`.
fn visit(vertices: &mut [Vertex], root: usize, order: &mut Vec<usize>) {
    if vertices[root].progress == Progress::Done {
        return;
    }
    vertices[root].progress = Progress::Open(0);
    let mut path = vec![(root, 0)];
    while let Some((at, next)) = path.last_mut() {
        let Some(&needed) = vertices[*at].needs.get(*next) else {
            vertices[*at].progress = Progress::Done;
            order.push(*at);
            path.pop();
            continue;
        };
        *next += 1;
        match vertices[needed].progress {
            _ if vertices[needed].is_cut => {}
            Progress::Done => {}
            _ if !vertices[needed].is_term => vertices[needed].is_cut = true,
            Progress::New => {
                vertices[needed].progress = Progress::Open(path.len());
                path.push((needed, 0));
            }
            Progress::Open(start) => {
                let mut cycle = (start..path.len()).take(SEARCHED);
                let cut = cycle.find(|&depth| !vertices[path[depth].0].is_matched).unwrap_or(start);
                vertices[path[cut].0].is_cut = true;
                for (later, _) in path.drain(if cut == start { path.len() } else { cut }..) {
                    vertices[later].progress = Progress::New;
                }
            }
        }
    }
}

impl Importer<'_, '_> {
    fn vertices(&mut self, ops: &[OpId]) -> Vec<Vertex> {
        let body = self.body;
        let positions: AHashMap<OpId, usize> = ops.iter().copied().zip(0..).collect();
        let definer = |value: Value| match body.definition(value) {
            Definition::Result(op) => positions.get(&op).copied(),
            Definition::Argument(_) => None,
        };
        let vertex = |&id: &OpId| {
            let (op, interned) = (&body[id], self.intern(&body[id]));
            let used = op.operands.iter().copied().chain(body.captures(op.inline_regions()));
            let is_scalar = !matches!(self.graph.terms.op_form(interned), OpForm::Opaque);
            let shape = self.graph.shape_of(interned);
            Vertex {
                needs: used.filter_map(definer).collect(),
                is_term: shape.is_term && !op.has_regions(),
                is_matched: is_scalar || shape.is_watched,
                is_cut: false,
                progress: Progress::New,
            }
        };
        ops.iter().map(vertex).collect()
    }

    /// Fills the skeleton from the only block of a graph region.
    pub(super) fn fill_graph(&mut self, block: BlockId) {
        let (body, ops) = (self.body, &self.body[block].ops);
        let mut vertices = self.vertices(ops);
        let exit = ops.len().checked_sub(1).filter(|&last| self.ends_block(&body[ops[last]]));
        let inner = 0..exit.unwrap_or(ops.len());
        let (terms, others): (Vec<usize>, Vec<usize>) = inner.partition(|&at| vertices[at].is_term);
        let mut order = Vec::with_capacity(ops.len());
        for &root in others.iter().chain(&terms) {
            visit(&mut vertices, root, &mut order);
        }

        let mut leaves = Vec::new();
        for (&id, _) in ops.iter().zip(&vertices).filter(|(_, vertex)| vertex.is_cut) {
            for value in body[id].results() {
                let leaf = self.graph.skeleton.add_argument(Skeleton::ENTRY, body.type_of(value));
                self.define(value, leaf);
                self.cuts.insert(value, None);
                leaves.push((id, value, leaf));
            }
        }
        let mut current = Skeleton::ENTRY;
        for at in order {
            current = self.add(ops[at], false, current, None);
        }
        for (id, value, leaf) in leaves {
            let Some(definition) = self.cuts[&value] else {
                return self.refuse_if(true, "it uses a result of its terminator");
            };
            let (name, ty) = (self.graph.cx().intern_name(TIE), body.type_of(value));
            let op =
                self.graph.terms.intern_op(OpaqueOp::new(name, Attr::EMPTY, smallvec![ty], &[]));
            let op = self.graph.freeze_op(op);
            let tie = self.graph.add_instr(
                op,
                smallvec![definition],
                [],
                (id, body[id].location, current),
            );
            self.imported.measure.add_op(self.graph.terms.price(op));
            let skeleton = &mut self.graph.skeleton;
            (skeleton.instrs[tie].state, skeleton.instrs[tie].is_expendable) =
                (State::Pinned, true);
            skeleton.blocks[current].instrs.push(tie);
            skeleton.feedback.push((leaf, tie));
        }
        if let Some(last) = exit {
            self.add(ops[last], true, current, None);
        }
    }
}
