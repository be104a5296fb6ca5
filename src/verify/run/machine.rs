//! The state of a run, and the loop that runs one op after another.
//!
//! Calls and regions are on stacks of the machine's own, so no program can overflow the real one.

use std::sync::Arc;

use smallvec::SmallVec;

use super::action::Action;
use super::control::{Cursor, Landmark};
use super::datum::{element_count, is_numeric};
use super::memory::Memory;
use super::{Datum, Element, Ending, Program, Seed, Trace, numbers};
use crate::dialect::scalar::{Bits, Constant, Lane};
use crate::ir::symbols::SymbolId;
use crate::ir::{Body, BodyId, Entity, Op, Type, Value};

pub(super) type Data = SmallVec<[Datum; 4]>;

/// One activation of a function.
pub(super) struct Frame<'p> {
    pub function: SymbolId,
    pub id: BodyId,
    pub body: &'p Body,
    pub values: Vec<Datum>,
    /// Where it is in each region that it has entered.
    pub cursors: Vec<Cursor>,
    /// How many of the machine's slots are those of its callers.
    pub first_slot: usize,
    pub landmark: Landmark,
}

/// Runs the functions of a program, one after another, on one memory.
pub struct Machine<'p> {
    pub(super) program: &'p Program<'p>,
    pub(super) seed: Seed,
    pub(super) index_bits: u32,
    fuel: u64,
    pub(super) memory: Memory,
    /// The objects that die with the functions that are running.
    pub(super) slots: Vec<u64>,
    pub(super) trace: Trace,
}

/// Where control goes after an op.
pub(super) enum Next {
    Stay,
    Call(SymbolId, Data),
    Return(Data),
}

impl<'p> Machine<'p> {
    /// A machine whose `index` has `index_bits` bits, and that stops after about `fuel` ops.
    pub fn new(program: &'p Program<'p>, seed: Seed, index_bits: u32, fuel: u64) -> Self {
        let (memory, trace) = (Memory::new(), Trace::default());
        Self { program, seed, index_bits, fuel, memory, slots: Vec::new(), trace }
    }

    /// Makes it round fast-math ops as they are written, in a world of tame floats. Floats in its
    /// trace then need only be close to those of another.
    pub(crate) fn ignoring_fast_math(mut self, is_ignored: bool) -> Self {
        self.trace.fast_math.is_ignored = is_ignored;
        self
    }

    /// Calls a function from outside the module, with one datum of the right type for each argument.
    ///
    /// # Errors
    /// If it does not return.
    pub fn call(
        &mut self,
        function: SymbolId,
        arguments: Vec<Datum>,
    ) -> Result<Vec<Datum>, Ending> {
        let results = self.run(function, arguments.into()).and_then(|results| {
            self.effect(&"return".into(), &results)?;
            Ok(results.into_vec())
        });
        self.trace.ending = results.as_ref().err().cloned();
        results
    }

    /// What the world has seen of the calls so far.
    pub fn into_trace(self) -> Trace {
        self.trace
    }

    fn run(&mut self, function: SymbolId, arguments: Data) -> Result<Data, Ending> {
        let mut callers = Vec::new();
        let mut frame = self.enter(function, arguments)?;
        loop {
            self.burn(1)?;
            match self.step(&mut frame)? {
                Next::Stay => {}
                Next::Call(callee, arguments) => {
                    callers.push(std::mem::replace(&mut frame, self.enter(callee, arguments)?));
                }
                Next::Return(results) => {
                    for slot in self.slots.split_off(frame.first_slot) {
                        self.memory.change(slot).is_alive = false;
                    }
                    let Some(caller) = callers.pop() else { return Ok(results) };
                    frame = caller;
                    frame.finish_op(results);
                }
            }
        }
    }

    fn enter(&mut self, function: SymbolId, arguments: Data) -> Result<Frame<'p>, Ending> {
        let defined = self.program.body_of(function);
        let (id, body) = defined.ok_or_else(|| Ending::Unsupported("a declaration".into()))?;
        let entry = body[body.roots[0]].blocks[0];
        if arguments.len() != body[entry].arguments.len() {
            return Err(Ending::Undefined("a call with the wrong number of arguments"));
        }
        self.burn(body.value_count() as u64 / 8)?;
        let mut frame = Frame {
            function,
            id,
            body,
            values: vec![Datum::POISON; body.value_count()],
            cursors: vec![Cursor::at(entry)],
            first_slot: self.slots.len(),
            landmark: Landmark::default(),
        };
        frame.assign(body[entry].arguments.iter().copied(), arguments);
        Ok(frame)
    }

    fn step(&mut self, frame: &mut Frame<'p>) -> Result<Next, Ending> {
        let (program, body, cx) = (self.program, frame.body, self.program.cx());
        let Some(id) = frame.current_op() else { return self.leave_region(frame, Data::new()) };
        let op = &body[id];
        let operands: Data = op.operands.iter().map(|&value| frame.get(value).clone()).collect();
        let result_type = || body.type_of(op.result(0));
        let result = match program.action(frame.function, frame.id, id) {
            Action::Constant(elements) => Some(self.constant(elements, result_type())),
            Action::Scalar(scalar, operation) => {
                let count = element_count(cx, result_type());
                self.burn(count.unwrap_or(0) as u64 / 4)?;
                let setting = (self.index_bits, &mut self.trace.fast_math);
                let result = numbers::compute(scalar, *operation, &operands, count, setting)?;
                Some(result.ok_or_else(|| self.unsupported(op))?)
            }
            &Action::Extended { is_product, signed } => {
                let count = element_count(cx, result_type());
                frame.finish_op(numbers::extended(is_product, signed, &operands, count));
                return Ok(Next::Stay);
            }
            Action::Assume if operands[0].bits().is_some_and(Bits::is_one) => None,
            Action::Assume => return Err(Ending::Undefined("a false assumption")),
            Action::Output(name) => {
                self.output(name, &operands);
                None
            }
            Action::Identity => operands.into_iter().next(),
            Action::Memory(action) => self.access(action, (body, op), &operands)?,
            Action::Function(name, identity) => {
                self.guess(name);
                let seed = operands.iter().try_fold(*identity, |seed, datum| datum.digest(seed));
                let results = self.make_up_all(seed, body, op.results(), false);
                frame.finish_op(results);
                return Ok(Next::Stay);
            }
            Action::Assert(name) => {
                let holds =
                    operands[0].bits().ok_or(Ending::Undefined("an assertion of poison"))?;
                if holds.is_zero() {
                    self.effect(name, &[])?;
                    return Err(Ending::Aborted);
                }
                None
            }
            Action::Effect { name, is_guess } => {
                if *is_guess {
                    self.trace.guessed_effects.push(self.trace.effects.len());
                    if op.results().len() > 0 || op.has_regions() || !op.successors.is_empty() {
                        self.guess(name);
                    }
                }
                self.effect(name, &operands)?;
                return self.after_effect(frame, op);
            }
            Action::Branch(selector) => return self.branch(frame, op, selector, operands),
            Action::Construct(construct) => return self.start(frame, op, construct, operands),
            Action::Yield => return self.leave_region(frame, operands),
            Action::Return => return Ok(Next::Return(operands)),
            Action::Call(callee) => return Ok(Next::Call(*callee, operands)),
            Action::Unreachable => return Err(Ending::Undefined("an unreachable op")),
            Action::Unsupported => return Err(self.unsupported(op)),
        };
        frame.finish_op(result);
        Ok(Next::Stay)
    }

    fn constant(&self, elements: &[Constant], ty: Type) -> Datum {
        let cx = self.program.cx();
        if !is_numeric(cx, ty) {
            return Datum::POISON;
        }
        let lane = Lane::of(cx, ty);
        Datum::build(element_count(cx, ty), |at| match &elements[at % elements.len()] {
            Constant::Bits(bits) => Element::new(bits.resize(self.width(lane), true), lane),
            Constant::Poison => Element::Poison,
        })
    }

    /// Data for `values` from a seed; without one, poison.
    pub(super) fn make_up_all(
        &mut self,
        seed: Option<Seed>,
        body: &Body,
        values: impl Iterator<Item = Value>,
        fresh: bool,
    ) -> Data {
        let datum = |(at, value)| {
            seed.map_or(Datum::POISON, |seed| {
                self.make_up(seed.with(at), body.type_of(value), fresh)
            })
        };
        (0..).zip(values).map(datum).collect()
    }

    pub(super) fn width(&self, lane: Lane) -> u32 {
        lane.with_index_bits(self.index_bits).width().unwrap_or(1)
    }

    pub(super) fn burn(&mut self, fuel: u64) -> Result<(), Ending> {
        self.fuel = self.fuel.checked_sub(fuel).ok_or(Ending::OutOfFuel)?;
        Ok(())
    }

    pub(super) fn guess(&mut self, what: &str) {
        if self.trace.guessed.is_none() {
            self.trace.guessed = Some(Arc::from(what));
            self.trace.guessed_after = self.trace.effects.len();
        }
    }

    pub(super) fn unsupported(&self, op: &Op) -> Ending {
        Ending::Unsupported(format!("'{}'", self.program.cx().name(op.name)))
    }
}

impl Frame<'_> {
    #[inline]
    pub fn get(&self, value: Value) -> &Datum {
        &self.values[value.index()]
    }

    pub fn assign(
        &mut self,
        values: impl Iterator<Item = Value>,
        data: impl IntoIterator<Item = Datum>,
    ) {
        for (value, datum) in values.zip(data) {
            self.values[value.index()] = datum;
        }
    }
}
