//! Runs branches and the ops that have regions, and notices a loop that never ends.

use super::action::Action;
use super::machine::{Data, Frame, Next};
use super::{Datum, Element, Ending, Machine};
use crate::dialect::scalar::Bits;
use crate::dialect::{Construct, Selector, Trips};
use crate::ir::{BlockId, Op, OpId, Regions};

/// Of this many turns of an unknown op with regions, one ends it; the others run a region.
const STOP_ODDS: usize = 3;

/// A position in a region.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Cursor {
    block: BlockId,
    op: usize,
    /// Which of its op's regions it is.
    region: usize,
}

impl Cursor {
    pub fn at(block: BlockId) -> Self {
        Self { block, op: 0, region: 0 }
    }
}

/// An earlier state of a frame, which is renewed after twice as many jumps each time.
#[derive(Default)]
pub(super) struct Landmark {
    jumps: u64,
    memory_version: u64,
    cursors: Vec<Cursor>,
    values: Vec<Datum>,
}

impl Frame<'_> {
    #[inline]
    pub fn current_op(&self) -> Option<OpId> {
        let cursor = self.cursors.last()?;
        self.body[cursor.block].ops.get(cursor.op).copied()
    }

    /// Gives the current op its results, and moves on to the next.
    pub fn finish_op(&mut self, results: impl IntoIterator<Item = Datum>) {
        if let Some(op) = self.current_op() {
            self.assign(self.body[op].results(), results);
        }
        if let Some(cursor) = self.cursors.last_mut() {
            cursor.op += 1;
        }
    }
}

impl<'p> Machine<'p> {
    pub(super) fn branch(
        &mut self,
        frame: &mut Frame,
        op: &Op,
        selector: &Selector,
        operands: Data,
    ) -> Result<Next, Ending> {
        let edge = self.select(op, selector, &operands)?;
        let target = *op.successors.get(edge).ok_or_else(|| self.unsupported(op))?;
        let later = op.successors[edge..].iter().map(|&to| frame.body[to].arguments.len());
        let first = operands.len().checked_sub(later.sum()).ok_or_else(|| self.unsupported(op))?;
        let region = frame.cursors.pop().map_or(0, |cursor| cursor.region);
        self.jump(frame, Cursor { block: target, op: 0, region }, operands.into_iter().skip(first))
    }

    fn select(&self, op: &Op, selector: &Selector, operands: &[Datum]) -> Result<usize, Ending> {
        let tested = || operands[0].bits().ok_or(Ending::Undefined("a branch on poison"));
        Ok(match selector {
            Selector::Always => 0,
            Selector::Condition => tested()?.is_zero().into(),
            Selector::Cases { cases, default } => {
                let tested = tested()?;
                let case = cases.iter().find(|case| case.0.resize(tested.width(), true) == *tested);
                case.map_or(*default, |case| case.1) as usize
            }
            Selector::Unknown => return Err(self.unsupported(op)),
        })
    }

    fn jump(
        &mut self,
        frame: &mut Frame,
        to: Cursor,
        arguments: impl IntoIterator<Item = Datum>,
    ) -> Result<Next, Ending> {
        frame.assign(frame.body[to.block].arguments.iter().copied(), arguments);
        frame.cursors.push(to);
        let Frame { landmark, cursors, values, .. } = frame;
        let memory_version = self.memory.version;
        if landmark.memory_version == memory_version
            && landmark.cursors == *cursors
            && landmark.values == *values
        {
            return Err(Ending::Diverges);
        }
        landmark.jumps += 1;
        if landmark.jumps >= 32 && landmark.jumps.is_power_of_two() {
            let (cursors, values) = (cursors.clone(), values.clone());
            *landmark = Landmark { jumps: landmark.jumps, memory_version, cursors, values };
        }
        Ok(Next::Stay)
    }

    /// Enters a region of the current op. An empty one ends the op.
    fn enter_region(
        &mut self,
        frame: &mut Frame,
        op: &Op,
        region: usize,
        arguments: Data,
    ) -> Result<Next, Ending> {
        let id = *op.inline_regions().get(region).ok_or_else(|| self.unsupported(op))?;
        match frame.body[id].blocks.first() {
            Some(&block) => self.jump(frame, Cursor { block, op: 0, region }, arguments),
            None => Ok(finish(frame, Data::new())),
        }
    }

    pub(super) fn start(
        &mut self,
        frame: &mut Frame,
        op: &Op,
        construct: &Construct,
        operands: Data,
    ) -> Result<Next, Ending> {
        match *construct {
            Construct::Choice { ref selector, .. } => {
                let region = self.select(op, selector, &operands)?;
                self.enter_region(frame, op, region, Data::new())
            }
            Construct::Counted { carried, trips, .. } => {
                let lower = bound(frame, op, 0)?;
                self.next_trip(frame, op, trips, lower, last(operands, carried))
            }
            Construct::While => self.enter_region(frame, op, 0, operands),
            Construct::Once { .. } => self.enter_region(frame, op, 0, Data::new()),
        }
    }

    /// Runs the body of a counted loop for `counter`, or ends the loop.
    fn next_trip(
        &mut self,
        frame: &mut Frame,
        op: &Op,
        trips: Trips,
        counter: Bits,
        mut carried: Data,
    ) -> Result<Next, Ending> {
        let (upper, step) = (bound(frame, op, 1)?, bound(frame, op, 2)?);
        let runs = match trips {
            Trips::Unknown => return Err(self.unsupported(op)),
            _ if step.is_zero()
                || step.is_negative() && trips == (Trips::Below { signed: true }) =>
            {
                return Err(Ending::Undefined("a loop whose step is not positive"));
            }
            Trips::Below { signed: true } => counter.slt(&upper),
            Trips::Below { signed: false } => counter.ult(&upper),
            Trips::Through if step.is_negative() => !counter.slt(&upper),
            Trips::Through => !upper.slt(&counter),
        };
        if runs || op.results().len() > carried.len() {
            carried.insert(0, Datum::Scalar(Element::Int(counter)));
        }
        if runs { self.enter_region(frame, op, 0, carried) } else { Ok(finish(frame, carried)) }
    }

    /// Goes on in the op around the current region, which has yielded `values`.
    pub(super) fn leave_region(
        &mut self,
        frame: &mut Frame<'p>,
        mut values: Data,
    ) -> Result<Next, Ending> {
        let region = frame.cursors.pop().map_or(0, |cursor| cursor.region);
        let Some(id) = frame.current_op() else {
            return Err(Ending::Unsupported("the end of a function without a return".into()));
        };
        let (body, op) = (frame.body, &frame.body[id]);
        let construct = match self.program.action(frame.function, frame.id, id) {
            Action::Construct(construct) => construct,
            Action::Effect { name, .. } => {
                self.effect(name, &values)?;
                return self.after_effect(frame, op);
            }
            _ => return Err(self.unsupported(op)),
        };
        match *construct {
            Construct::Choice { .. } | Construct::Once { .. } => Ok(finish(frame, values)),
            Construct::Counted { carried, trips, .. } => {
                let entry = &body[body[op.inline_regions()[0]].blocks[0]];
                let counter = entry.arguments.first().and_then(|&value| frame.get(value).bits());
                let counter = counter.ok_or_else(|| self.unsupported(op))?;
                let next = advance(counter, &bound(frame, op, 2)?, trips)?;
                self.next_trip(frame, op, trips, next, last(values, carried))
            }
            Construct::While if region == 1 => self.enter_region(frame, op, 0, values),
            Construct::While => {
                let goes_on = self.select(op, &Selector::Condition, &values)? == 0;
                values.remove(0);
                if goes_on {
                    self.enter_region(frame, op, 1, values)
                } else {
                    Ok(finish(frame, values))
                }
            }
        }
    }

    /// Lets the world go on with an op that it has just been shown: it takes a successor, runs a
    /// region, or gives the results.
    pub(super) fn after_effect(&mut self, frame: &mut Frame, op: &Op) -> Result<Next, Ending> {
        let (seed, body) = (self.turn_seed(), frame.body);
        let Regions::Inline(regions) = &op.regions else { return Err(self.unsupported(op)) };
        let entries = regions.iter().map(|&region| body[region].blocks.first());
        let entries: Vec<(usize, BlockId)> =
            entries.enumerate().filter_map(|(at, entry)| Some((at, *entry?))).collect();
        let results = self.make_up_all(Some(seed), body, op.results(), true);
        let (region, block) = if !op.successors.is_empty() {
            frame.assign(op.results(), results);
            let region = frame.cursors.pop().map_or(0, |cursor| cursor.region);
            (region, op.successors[seed.below(op.successors.len())])
        } else if !entries.is_empty() && seed.below(STOP_ODDS) != 0 {
            entries[seed.with(u64::MAX).below(entries.len())]
        } else {
            return Ok(finish(frame, results));
        };
        let arguments =
            self.make_up_all(Some(seed), body, body[block].arguments.iter().copied(), true);
        self.jump(frame, Cursor { block, op: 0, region }, arguments)
    }
}

fn finish(frame: &mut Frame, results: Data) -> Next {
    frame.finish_op(results);
    Next::Stay
}

fn last(mut data: Data, count: usize) -> Data {
    data.drain(..data.len().saturating_sub(count));
    data
}

/// The lower bound, the upper bound or the step of a counted loop.
fn bound(frame: &Frame, op: &Op, at: usize) -> Result<Bits, Ending> {
    let bits = op.operands.get(at).and_then(|&value| frame.get(value).bits());
    bits.cloned().ok_or(Ending::Undefined("poison as a bound of a loop"))
}

/// The counter of the next trip. Lowerings disagree on what happens if it wraps.
fn advance(counter: &Bits, step: &Bits, trips: Trips) -> Result<Bits, Ending> {
    let next = counter.add(step);
    let wraps = match trips {
        Trips::Below { signed: false } => next.ult(counter),
        _ => next.slt(counter) != step.is_negative(),
    };
    if wraps { Err(Ending::Undefined("a loop whose counter wraps")) } else { Ok(next) }
}
