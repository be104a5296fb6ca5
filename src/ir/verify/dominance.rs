//! Finds the uses that their definitions do not dominate, in one sweep over a body.
//!
//! As in MLIR, nothing is asked of a use in an unreachable block but that the value is in scope.

use super::has_graph_regions;
use crate::ir::{BlockId, Body, Context, Dominators, Entity, OpId, RegionId, Value};

const NOWHERE: u32 = u32::MAX;

/// Where a value is defined.
#[derive(Clone, Copy)]
struct Home {
    block: u32,
    /// How many ops of the block come before the value exists.
    after: u32,
}

/// Where a block is.
#[derive(Clone, Copy)]
struct Place {
    region: RegionId,
    /// How many regions are around that one.
    depth: u32,
    position: u32,
}

/// A region that the sweep is in, with the op that it has reached.
struct Frame<'a> {
    region: RegionId,
    /// The regions of the same op that are still to come.
    siblings: &'a [RegionId],
    may_be_graph: bool,
    dominators: Option<Box<Dominators>>,
    block: usize,
    /// How many ops of the block have been reached.
    ops: usize,
}

/// Each op that uses a value which is not available to it, with the position of that operand.
pub(super) fn violations(cx: &Context, body: &Body, graph_root: bool) -> Vec<(OpId, usize)> {
    let layout = Layout::of(body);
    let mut found = Vec::new();
    let mut stack: Vec<Frame> = layout.enter(&body.roots, graph_root).into_iter().collect();
    while let Some(frame) = stack.last_mut() {
        let Some(&block) = body[frame.region].blocks.get(frame.block) else {
            let next = layout.enter(frame.siblings, frame.may_be_graph);
            stack.pop();
            stack.extend(next);
            continue;
        };
        let Some(&id) = body[block].ops.get(frame.ops) else {
            (frame.block, frame.ops) = (frame.block + 1, 0);
            continue;
        };
        frame.ops += 1;
        let (op, reached) = (&body[id], frame.ops as u32);
        let is_available = |value: &Value| {
            layout.homes.get(value.index()).is_some_and(|home| {
                (home.block == block.0 && home.after < reached) || layout.reaches(*home, &stack)
            })
        };
        found.extend(op.operands.iter().position(|value| !is_available(value)).map(|at| (id, at)));
        if let regions @ [_, ..] = op.inline_regions() {
            stack.extend(layout.enter(regions, has_graph_regions(cx.facts(op.name))));
        }
    }
    found
}

struct Layout<'a> {
    body: &'a Body,
    homes: Vec<Home>,
    places: Vec<Option<Place>>,
}

impl<'a> Layout<'a> {
    fn of(body: &'a Body) -> Self {
        let mut homes = vec![Home { block: NOWHERE, after: 0 }; body.value_count()];
        let mut places = vec![None; body.block_count()];
        let mut pending: Vec<_> = body.roots.iter().map(|&region| (region, 0)).collect();
        while let Some((region, depth)) = pending.pop() {
            for (position, &block) in (0..).zip(&body[region].blocks) {
                places[block.index()] = Some(Place { region, depth, position });
                for argument in &body[block].arguments {
                    homes[argument.index()] = Home { block: block.0, after: 0 };
                }
                for (after, &op) in (1..).zip(&body[block].ops) {
                    for result in body[op].results() {
                        homes[result.index()] = Home { block: block.0, after };
                    }
                    pending.extend(body[op].inline_regions().iter().map(|&r| (r, depth + 1)));
                }
            }
        }
        Self { body, homes, places }
    }

    /// The frame at the start of the first of `regions`.
    fn enter(&self, regions: &'a [RegionId], may_be_graph: bool) -> Option<Frame<'a>> {
        let (&region, siblings) = regions.split_first()?;
        let blocks = &self.body[region].blocks;
        let position = |block: &BlockId| {
            let place = self.places[block.index()].filter(|place| place.region == region)?;
            Some(place.position as usize)
        };
        let dominators = (blocks.len() > 1).then(|| {
            Box::new(Dominators::new(blocks.len(), 0, |at| {
                let last = self.body[blocks[at]].ops.last().into_iter();
                last.flat_map(|&op| &self.body[op].successors).filter_map(position)
            }))
        });
        Some(Frame { region, siblings, may_be_graph, dominators, block: 0, ops: 0 })
    }

    /// Whether a value defined at `home` is available at the op that `stack` has reached.
    fn reaches(&self, home: Home, stack: &[Frame]) -> bool {
        let Some(&Some(place)) = self.places.get(home.block as usize) else { return false };
        let Some(frame) = stack.get(place.depth as usize).filter(|f| f.region == place.region)
        else {
            return false;
        };
        let comes_first = (home.after as usize) < frame.ops;
        match &frame.dominators {
            None => comes_first || frame.may_be_graph,
            Some(tree) if !tree.is_reachable(frame.block) => true,
            Some(_) if place.position as usize == frame.block => comes_first,
            Some(tree) => tree.dominates(place.position as usize, frame.block),
        }
    }
}
