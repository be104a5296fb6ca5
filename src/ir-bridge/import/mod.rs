//! Builds the skeleton of a region, with the regions of the constructs in it.

mod bodies;
mod constructs;
mod exits;
mod order;

use ahash::{AHashMap, AHashSet};
use smallvec::SmallVec;

use super::Measure;
use crate::dialect::limits::Frozen;
use crate::dialect::{self, Permissions, Role, scalar};
use crate::egraph::RegionGraph;
use crate::egraph::skeleton::{Blk, ConstructId, InstrId, Skeleton, Source, State, Val};
use crate::egraph::terms::{Cause, Id, OpForm, OpaqueId, OpaqueOp};
use crate::ir::{Attr, BlockId, Body, Op, OpId, OpName, RegionId, Table, Traits, Value};

const FROZEN: Cause = Cause::Engine("stays: it computes an operand that has limits");
const NOT_UNDERSTOOD: Cause = Cause::Engine("stays: it has an attribute that is not understood");

/// What links a graph to the region that it came from.
#[derive(Default)]
pub(super) struct Imported {
    pub measure: Measure,
    /// The values from outside that the region uses.
    pub(super) outside: Vec<(Val, Value)>,
    /// The arguments of the input, sorted.
    pub(super) arguments: Vec<(Val, Value)>,
    /// For each op with regions of its own: their number, and the values that they capture.
    pub(super) captures: AHashMap<OpId, (u32, Vec<Value>)>,
    /// An op that has each of the regions that the graph has numbered.
    pub(super) owners: Vec<OpId>,
    /// Some loop is a term so that it can leave the loop around it.
    pub(super) has_invariant_loops: bool,
    /// The ops that give constants, which are in no block.
    pub(super) constants: Vec<(Id, InstrId)>,
    /// The op for a jump.
    pub(super) jump: Option<OpName>,
}

/// The order in which the ops of a region are imported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    AsWritten,
    /// As written, if that defines each value before its uses.
    Unknown,
    /// The region is a graph, so definitions are put before their uses and cycles are cut.
    ByUses,
}

/// Why a region was not imported.
pub(super) enum Refusal {
    /// It needs [`Order::ByUses`].
    OutOfOrder,
    /// It is best left as it is.
    Because(&'static str),
}

/// From the values and blocks of a body to those of the graph that is being built.
pub(super) struct Maps {
    /// With the number of the graph that the entry is for.
    values: Table<Value, (u32, Val)>,
    blocks: Table<BlockId, Blk>,
    graph: u32,
    /// The loops that were imported as terms and not as constructs.
    pub loop_terms: AHashSet<OpId>,
}

impl Maps {
    /// The value of the latest graph for a value of the body.
    pub fn val(&self, value: Value) -> Option<Val> {
        self.values.get(value).filter(|entry| entry.0 == self.graph).map(|entry| entry.1)
    }

    pub fn new(body: &Body) -> Self {
        Self {
            values: Table::filled(body.value_count(), (0, Val(0))),
            blocks: Table::filled(body.block_count(), Skeleton::ENTRY),
            graph: 0,
            loop_terms: AHashSet::new(),
        }
    }
}

/// The name, the attributes, the counts and the types of a small op.
type Handles = [u32; 8];

struct Importer<'i, 'a> {
    graph: &'i mut RegionGraph<'a>,
    body: &'i Body,
    maps: &'i mut Maps,
    frozen: &'i Frozen,
    imported: Imported,
    /// The values that were used before any definition was seen; `Val(!n)` stands for the nth.
    early: Vec<Value>,
    /// Small ops that were interned lately, by their handles.
    recent: Box<[Option<(Handles, OpaqueId)>; 128]>,
    depth: usize,
    /// The first value of the innermost loop that is being imported.
    loop_start: Option<Val>,
    /// The number of each region that was met, by its structure.
    structures: AHashMap<Vec<u32>, u32>,
    /// The values at which cycles are cut, each with its definition once that is imported.
    cuts: AHashMap<Value, Option<Val>>,
    /// Why the region is best left as it is.
    hindrance: Option<&'static str>,
}

/// Fills an empty graph from a region that has a block.
///
/// # Errors
/// If the region is best left as it is, or needs another order.
pub(super) fn import(
    graph: &mut RegionGraph,
    (body, frozen): (&Body, &Frozen),
    region: RegionId,
    maps: &mut Maps,
    order: Order,
) -> Result<Imported, Refusal> {
    maps.graph += 1;
    let mut importer = Importer {
        graph,
        body,
        maps,
        frozen,
        imported: Imported::default(),
        early: Vec::new(),
        recent: Box::new([None; 128]),
        depth: 0,
        loop_start: None,
        structures: AHashMap::new(),
        cuts: AHashMap::new(),
        hindrance: None,
    };
    let entry = importer.declare_blocks(region, None).ok_or(Refusal::Because("it is empty"))?;
    match order {
        Order::ByUses => importer.fill_graph(body[region].blocks[0]),
        _ => importer.fill_blocks(region, None),
    }
    let is_out_of_order = importer.resolve_early_uses();
    let block = &mut importer.graph.skeleton.blocks[entry];
    block.fixed = block.args.len();
    if is_out_of_order && order == Order::Unknown && body[region].blocks.len() == 1 {
        return Err(Refusal::OutOfOrder);
    }
    importer.hindrance.map_or(Ok(importer.imported), |reason| Err(Refusal::Because(reason)))
}

impl Importer<'_, '_> {
    fn refuse_if(&mut self, holds: bool, reason: &'static str) {
        self.hindrance = self.hindrance.or(holds.then_some(reason));
    }

    fn define(&mut self, value: Value, val: Val) {
        if !self.cuts.is_empty()
            && let Some(definition) = self.cuts.get_mut(&value)
        {
            *definition = Some(val);
            return;
        }
        if self.frozen.contains(value) {
            self.graph.frozen.insert(val);
        }
        let skeleton = &mut self.graph.skeleton;
        if self.graph.terms.setting.trace && !matches!(skeleton.vals[val].source, Source::Result(_))
        {
            skeleton.input_values.push((val, value));
        }
        self.maps.values[value] = (self.maps.graph, val);
    }

    #[inline]
    fn val(&mut self, value: Value) -> Val {
        match self.maps.values[value] {
            (graph, val) if graph == self.maps.graph => val,
            _ => {
                self.early.push(value);
                Val(!(self.early.len() as u32 - 1))
            }
        }
    }

    /// Returns whether any of the values is defined in the region.
    fn resolve_early_uses(&mut self) -> bool {
        let early = std::mem::take(&mut self.early);
        let is_inside = early.iter().any(|&value| self.maps.values[value].0 == self.maps.graph);
        let mut vals = Vec::with_capacity(early.len());
        for value in early {
            if self.maps.values[value].0 != self.maps.graph {
                self.add_outside(value);
            }
            vals.push(self.maps.values[value].1);
        }
        if !vals.is_empty() {
            let Skeleton { instrs, blocks, .. } = &mut self.graph.skeleton;
            let edges = blocks.rows_mut().iter_mut().flat_map(|block| &mut block.edges);
            let operands = instrs.rows_mut().iter_mut().flat_map(|instr| &mut instr.operands);
            for slot in operands.chain(edges.flat_map(|edge| &mut edge.args)) {
                *slot = vals.get(!slot.0 as usize).copied().unwrap_or(*slot);
            }
        }
        is_inside
    }

    /// A value from outside is a parameter, or a constant.
    fn add_outside(&mut self, value: Value) {
        let ty = self.body.type_of(value);
        let op =
            self.body.defining_op(value).filter(|op| op.operands.is_empty() && !op.has_regions());
        let constant = op.and_then(|op| {
            let op = self.intern(op);
            self.constant(op)
        });
        let val = match constant {
            Some(class) => self.graph.skeleton.add_val(ty, Some(class), Source::Term),
            None => self.graph.skeleton.add_argument(Skeleton::ENTRY, ty),
        };
        self.imported.outside.push((val, value));
        self.define(value, val);
    }

    #[inline]
    fn constant(&mut self, op: OpaqueId) -> Option<Id> {
        let terms = &mut self.graph.terms;
        matches!(terms.op_form(op), OpForm::Constant(..)).then(|| {
            let node = terms.op_node(op, &[]);
            terms.add_input(node)
        })
    }

    #[inline]
    fn intern(&mut self, op: &Op) -> OpaqueId {
        let id = self.intern_plain(op);
        self.freeze_if_limited(op, id)
    }

    #[inline]
    fn freeze_if_limited(&mut self, op: &Op, id: OpaqueId) -> OpaqueId {
        if self.is_frozen(op) { self.graph.freeze_op(id) } else { id }
    }

    #[inline]
    fn is_frozen(&self, op: &Op) -> bool {
        !self.frozen.is_empty() && op.results().any(|value| self.frozen.contains(value))
    }

    #[inline]
    fn intern_plain(&mut self, op: &Op) -> OpaqueId {
        let (operands, results) = (op.operands.len(), op.results().len());
        if operands + results > 4 {
            return self.intern_anew(op);
        }
        let counts = (operands * 8 + results) as u32;
        let mut key = [op.name.0, op.properties.0, op.attributes.0, counts, 0, 0, 0, 0];
        for (slot, value) in
            key[4..].iter_mut().zip(op.operands.iter().copied().chain(op.results()))
        {
            *slot = self.body.type_of(value).0;
        }
        let mixed =
            key.iter().fold(0u32, |hash, &word| hash.wrapping_add(word).wrapping_mul(0x9E37_79B1));
        let at = (mixed >> 25) as usize;
        match self.recent[at] {
            Some((known, id)) if known == key => id,
            _ => {
                let id = self.intern_anew(op);
                self.recent[at] = Some((key, id));
                id
            }
        }
    }

    fn intern_anew(&mut self, op: &Op) -> OpaqueId {
        let body = self.body;
        self.graph.terms.intern_op(OpaqueOp {
            name: op.name,
            properties: op.properties,
            attributes: op.attributes,
            operands: op.operands.iter().map(|&value| body.type_of(value)).collect(),
            results: op.results().map(|value| body.type_of(value)).collect(),
            bodies: None,
        })
    }

    /// Makes a block for each of a region's, and returns the first.
    fn declare_blocks(&mut self, region: RegionId, within: Option<ConstructId>) -> Option<Blk> {
        let blocks = &self.body[region].blocks;
        for (at, &block) in blocks.iter().enumerate() {
            let new = self.graph.skeleton.add_block(within);
            self.graph.skeleton.blocks[new].is_target = at > 0;
            self.maps.blocks[block] = new;
            for &value in &self.body[block].arguments {
                let val = self.graph.skeleton.add_argument(new, self.body.type_of(value));
                self.imported.arguments.push((val, value));
                let is_fixed = at == 0 && within.is_none();
                self.refuse_if(
                    !is_fixed && self.frozen.contains(value),
                    "a block argument computes an operand that has limits",
                );
                self.define(value, val);
            }
            self.imported.measure.size +=
                (self.body[block].arguments.len() + usize::from(at > 0)) as u64;
        }
        blocks.first().map(|&block| self.maps.blocks[block])
    }

    fn fill_blocks(&mut self, region: RegionId, within: Option<ConstructId>) {
        let body = self.body;
        for &block in &body[region].blocks {
            let mut current = self.maps.blocks[block];
            let ops = &body[block].ops;
            for (at, &id) in ops.iter().enumerate() {
                current = self.add(id, at + 1 == ops.len(), current, within);
            }
        }
    }

    /// Whether the last op of a block is its terminator.
    fn ends_block(&self, op: &Op) -> bool {
        let traits = self.graph.cx().facts(op.name).traits;
        !op.successors.is_empty()
            || traits.contains(Traits::TERMINATOR)
            || !traits.contains(Traits::KNOWN)
    }

    /// Adds an op to `block`, and returns the block for the next one.
    #[inline]
    fn add(&mut self, id: OpId, is_last: bool, block: Blk, within: Option<ConstructId>) -> Blk {
        let op = &self.body[id];
        let (mut interned, is_exit) = (self.intern(op), is_last && self.ends_block(op));
        if op.has_regions() {
            let term = self.loop_as_term(id, interned);
            if !is_exit
                && term.is_none()
                && let Some(after) = self.add_construct(id, interned, block)
            {
                self.imported.measure.add_op(self.graph.terms.price(interned));
                return after;
            }
            interned = term.unwrap_or_else(|| self.intern_with_bodies(id, false));
        }
        self.imported.measure.add_op(self.graph.terms.price(interned));
        match is_exit {
            true => self.add_exit(id, interned, block, within),
            false => self.add_op(id, interned, block),
        }
        block
    }

    /// Adds an op with its first `operands` operands, and with its results unless it is a construct.
    #[inline]
    fn add_instr(
        &mut self,
        id: OpId,
        interned: OpaqueId,
        block: Blk,
        operands: usize,
        has_results: bool,
    ) -> InstrId {
        let op = &self.body[id];
        let mut vals = SmallVec::new();
        op.operands[..operands].iter().for_each(|&value| vals.push(self.val(value)));
        let (body, count) = (self.body, if has_results { usize::MAX } else { 0 });
        let types = op.results().take(count).map(|value| body.type_of(value));
        let instr = self.graph.add_instr(interned, vals, types, (id, op.location, block));
        for (value, val) in op.results().zip(self.graph.skeleton.instrs[instr].results()) {
            self.define(value, val);
        }
        if self.graph.terms.setting.trace {
            self.explain_if_it_stays(instr, op);
        }
        instr
    }

    fn explain_if_it_stays(&mut self, instr: InstrId, op: &Op) {
        if self.is_frozen(op) {
            self.graph.note(FROZEN, Some(instr), None);
        } else if !dialect::are_understood(self.graph.cx(), op.name, [op.properties, op.attributes])
        {
            self.graph.note(NOT_UNDERSTOOD, Some(instr), None);
        }
    }

    #[inline]
    fn add_op(&mut self, id: OpId, interned: OpaqueId, block: Blk) {
        let op = &self.body[id];
        let instr = self.add_instr(id, interned, block, op.operands.len(), true);
        if op.has_regions() {
            self.add_captures(instr, id);
        } else if let Some(class) = self.constant(interned) {
            let skeleton = &mut self.graph.skeleton;
            skeleton.instrs[instr].state = State::Replaced;
            skeleton.instrs[instr].results().for_each(|val| skeleton.vals[val].class = Some(class));
            return self.imported.constants.push((class, instr));
        }
        self.unify_signs(instr);
        self.refuse_if(!op.successors.is_empty(), "an op that is no terminator has successors");
        let is_label = matches!(self.graph.shape(instr).role, Role::Label);
        self.refuse_if(is_label, "the address of one of its blocks is taken");
        self.graph.skeleton.blocks[block].instrs.push(instr);
    }

    /// Makes a scalar op of one whose constant operands merely have another signedness.
    #[inline]
    fn unify_signs(&mut self, instr: InstrId) -> Option<()> {
        let (cx, data) = (self.graph.cx(), &self.graph.skeleton.instrs[instr]);
        let terms = &mut self.graph.terms;
        let op = terms.op(data.op);
        let is_candidate = matches!(terms.op_form(data.op), OpForm::Opaque)
            && data.effects.is_empty()
            && terms.permissions(data.op).contains(Permissions::INTERPRET)
            && op.attributes == Attr::EMPTY
            && op.bodies.is_none();
        let types = is_candidate.then(|| {
            scalar::uniform_operands(cx, op.name, op.properties, &op.operands, &op.results)
        })??;
        let (op, mut operands) =
            (OpaqueOp { operands: types[..].into(), ..op.clone() }, data.operands.clone());
        for (val, &ty) in operands.iter_mut().zip(&types) {
            let old = self.graph.skeleton.vals.get(*val)?;
            if old.ty != ty {
                let (constant, sort) = (terms.constant(old.class?)?, terms.sort(ty));
                *val = self.graph.skeleton.add_val(
                    ty,
                    Some(terms.add_constant(sort, constant)),
                    Source::Term,
                );
            }
        }
        let op = terms.intern_op(op);
        self.graph.shape_of(op);
        let data = &mut self.graph.skeleton.instrs[instr];
        (data.op, data.operands) = (op, operands);
        Some(())
    }
}
