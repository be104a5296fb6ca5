//! Builds a new body from an old one, region by region: optimized where that pays, else copied.

use super::import::Maps;
use super::{Job, Outcome, Report};
use crate::dialect::Role;
use crate::dialect::limits::Frozen;
use crate::dialect::symbols::role_of;
use crate::egraph::Callee;
use crate::ir::{BlockId, Body, Op, OpId, RegionId, Regions, Table, Traits, Value, verify};

/// Regions nested deeper than this in ops that are no constructs are copied as they are.
const MAX_DEPTH: usize = 32;

pub(super) struct Transfer<'t, 'j> {
    pub job: &'t Job<'j>,
    pub old: &'t Body,
    pub frozen: Frozen,
    pub new: Body,
    /// The new value for each old one that a copied op or an inner region uses.
    pub values: Table<Value, Value>,
    blocks: Table<BlockId, BlockId>,
    pub maps: Maps,
    pub reports: Vec<Report>,
    pub summary: Callee,
    pub depth: usize,
    /// Some root, and some region below one, was replaced.
    pub has_changed: [bool; 2],
    /// Some root uses a value before its definition.
    pub has_graph_root: bool,
}

/// Also returns whether the region of an op in the body has changed.
pub(super) fn run(job: &Job, old: &Body, frozen: Frozen) -> (Outcome, bool) {
    let mut transfer = Transfer::new(job, old, frozen);
    let first = old.roots.first().and_then(|&root| transfer.optimize(root, true));
    transfer.finish(first)
}

fn is_inner(op: &Op) -> bool {
    !op.inline_regions().is_empty()
}

impl<'t, 'j> Transfer<'t, 'j> {
    pub fn new(job: &'t Job<'j>, old: &'t Body, frozen: Frozen) -> Self {
        Self {
            job,
            old,
            frozen,
            new: Body::with_room_for(old),
            values: Table::filled(old.value_count(), Value(0)),
            blocks: Table::filled(old.block_count(), BlockId(0)),
            maps: Maps::new(old),
            reports: Vec::new(),
            summary: Callee::unexamined(),
            depth: 0,
            has_changed: [false; 2],
            has_graph_root: false,
        }
    }

    /// Adds the other roots to the `first`, which is `None` if it was not replaced. Also returns
    /// whether the region of an op in the body has changed.
    pub fn finish(mut self, first: Option<RegionId>) -> (Outcome, bool) {
        let old = self.old;
        let summary = std::mem::take(&mut self.summary);
        if first.is_some()
            || old.roots.len() > 1
            || old.walk(&old.roots).any(|op| is_inner(&old[op]))
        {
            for (at, &root) in old.roots.iter().enumerate() {
                let new = if at == 0 { first } else { self.optimize(root, true) };
                let region = new.unwrap_or_else(|| self.copy(root));
                self.new.roots.push(region);
            }
        }
        let Self { job, new, reports, has_changed: [root, inner], has_graph_root, .. } = self;
        // A body that is wrong in this way would be a fault of the engine, which its user is spared.
        let is_valid = || {
            let may_be_graph = has_graph_root || !root || old.roots.len() > 1;
            let holds = verify::dominance_holds(job.cx, &new, may_be_graph);
            debug_assert!(holds, "a value does not dominate its use");
            holds
        };
        let body = ((root || inner) && is_valid()).then_some(new);
        let summary = if old.roots.len() == 1 { summary } else { Callee::unexamined() };
        (Outcome { body, summary, reports }, inner)
    }

    /// The regions of an old op, in which the `captured` values become `values`.
    pub fn regions_with(&mut self, op: OpId, captured: &[Value], values: Vec<Value>) -> Regions {
        let swap = |transfer: &mut Self, values: Vec<Value>| -> Vec<Value> {
            let pairs = captured.iter().zip(values);
            pairs.map(|(&old, new)| std::mem::replace(&mut transfer.values[old], new)).collect()
        };
        let before = swap(self, values);
        let regions = self.regions_of(op);
        swap(self, before);
        regions
    }

    fn regions_of(&mut self, op: OpId) -> Regions {
        let old = self.old;
        let Regions::Inline(regions) = &old[op].regions else { return old[op].regions.clone() };
        let traits = self.job.cx.facts(old[op].name).traits;
        let may_be_graph =
            !traits.contains(Traits::KNOWN) || traits.contains(Traits::GRAPH_REGIONS);
        self.depth += 1;
        let regions = regions.iter().map(|&region| {
            // An op that holds just one other often exists to say something about it.
            let is_wrapper = matches!(old[region].blocks[..], [block] if old[block].ops.len() <= 2);
            let is_free = !is_wrapper
                && !traits.contains(Traits::FIXED_BODY)
                && self.depth <= MAX_DEPTH
                && !self.is_construct(op);
            is_free
                .then(|| self.optimize(region, may_be_graph))
                .flatten()
                .unwrap_or_else(|| self.copy(region))
        });
        let regions = Regions::Inline(regions.collect());
        self.depth -= 1;
        regions
    }

    /// Whether an op's regions belong to the graph of the region that it is in.
    fn is_construct(&self, op: OpId) -> bool {
        matches!(role_of(self.job.cx, self.job.target, self.old, &self.old[op]), Role::Construct(_))
            && !self.maps.loop_terms.contains(&op)
    }

    /// Copies a region. All its ops are made before any operand is set, which may come later.
    fn copy(&mut self, region: RegionId) -> RegionId {
        let old = self.old;
        let copy = self.new.add_region();
        for &block in &old[region].blocks {
            let new = self.new.add_block();
            self.new[copy].blocks.push(new);
            self.blocks[block] = new;
            for &value in &old[block].arguments {
                self.values[value] =
                    self.new.add_argument(new, old.type_of(value), old.location_of(value));
            }
            for &op in &old[block].ops {
                let id = self
                    .new
                    .add_op(old[op].clone(), old[op].results().map(|value| old.type_of(value)));
                self.new[new].ops.push(id);
                old[op]
                    .results()
                    .zip(self.new[id].results())
                    .for_each(|(from, to)| self.values[from] = to);
            }
        }
        for &block in &old[region].blocks {
            for (at, &op) in old[block].ops.iter().enumerate() {
                let id = self.new[self.blocks[block]].ops[at];
                self.new[id].operands.iter_mut().for_each(|value| *value = self.values[*value]);
                self.new[id].successors.iter_mut().for_each(|block| *block = self.blocks[*block]);
                if is_inner(&old[op]) {
                    self.new[id].regions = self.regions_of(op);
                }
            }
        }
        copy
    }
}
