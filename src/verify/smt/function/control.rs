//! Runs every path of a loop-free function at once. A *guard* tells on which inputs control is here.

use ahash::AHashMap;

use super::Function;
use super::memory::Memory;
use super::world::{Data, Encoded, World};
use crate::dialect::scalar::{Algebra, Primitive, meaning};
use crate::dialect::{self, Construct, Role, Selector, Signature};
use crate::ir::{Attr, BlockId, Body, BodyId, Dominators, Op, RegionId, Value};
use crate::verify::smt::circuit::Wire;

/// How deeply regions and calls may nest.
const MOST_DEPTH: usize = 48;

/// How many ops may run, those of each call counted anew.
const MOST_OPS: usize = 20_000;

const COUNT_BITS: u32 = 16;

/// Control arriving somewhere, with values.
#[derive(Clone)]
pub(super) struct Arrival {
    pub guard: Wire,
    pub values: Vec<Data>,
}

/// An op whose effects are not known.
pub(super) struct Event {
    /// Equal for ops that do the same on equal operands.
    pub key: String,
    /// How a report calls it.
    pub name: String,
    pub runs: Wire,
    /// How many events ran before it.
    pub position: Wire,
    pub operands: Vec<Data>,
    /// When it sees memory.
    pub time: usize,
}

/// All that a function does.
pub(super) struct Trace {
    pub undefined: Wire,
    pub events: Vec<Event>,
    pub event_count: Wire,
    pub memory: Memory,
    /// Its return, if any path has one.
    pub exit: Option<Arrival>,
}

/// One call of a function.
struct Frame<'a> {
    function: Function<'a>,
    id: BodyId,
    body: &'a Body,
    values: AHashMap<Value, Data>,
    exit: Option<Arrival>,
}

/// A function in the course of being run.
pub(super) struct Run<'a> {
    pub world: &'a World,
    pub guard: Wire,
    pub memory: Memory,
    pub event_count: Wire,
    /// How many ops have run of which no two give the same value.
    pub distinct: usize,
    undefined: Wire,
    events: Vec<Event>,
    depth: usize,
    ops: usize,
}

impl<'a> Run<'a> {
    /// Runs a function.
    pub fn trace(world: &'a World, function: Function, arguments: &[Data]) -> Encoded<Trace> {
        let mut run = Run {
            world,
            guard: Wire::TRUE,
            memory: Memory::default(),
            event_count: world.circuit.number(COUNT_BITS, 0),
            distinct: 0,
            undefined: Wire::FALSE,
            events: Vec::new(),
            depth: 0,
            ops: 0,
        };
        let exit = run.call(function, arguments)?;
        run.check_stays_local(exit.as_ref().map_or(&[], |exit| &exit.values))?;
        let Run { undefined, events, event_count, memory, .. } = run;
        Ok(Trace { undefined, events, event_count, memory, exit })
    }

    /// Notes that the behaviour is undefined if control is here and `condition` holds.
    pub fn trap_if(&mut self, condition: Wire) {
        let circuit = &self.world.circuit;
        self.undefined = circuit.or(self.undefined, circuit.and(self.guard, condition));
    }

    /// Fails if one of the values, which are about to leave the function's view, points into it.
    pub fn check_stays_local(&self, values: &[Data]) -> Encoded<()> {
        let escapes = values.iter().any(|value| value.may_be_local(&self.world.circuit));
        if escapes { Err("the address of an allocation escapes".into()) } else { Ok(()) }
    }

    /// Runs an event, and returns its position.
    pub fn event(&mut self, key: String, name: String, operands: &[Data]) -> Encoded<Wire> {
        self.check_stays_local(operands)?;
        let circuit = &self.world.circuit;
        let (runs, position, time) = (self.guard, self.event_count, self.memory.now());
        self.events.push(Event { key, name, runs, position, operands: operands.to_vec(), time });
        self.memory.expose(runs, position);
        let next = circuit.binary(Primitive::Add, &position, &circuit.number(COUNT_BITS, 1));
        self.event_count = circuit.choose(runs, &next, &position);
        self.guard = circuit.and(runs, self.world.unknown_truth("returns".into(), &[position]));
        Ok(position)
    }

    fn call(&mut self, function: Function, arguments: &[Data]) -> Encoded<Option<Arrival>> {
        let (id, body) = function.body().ok_or("it has no body")?;
        let mut frame = Frame { function, id, body, values: AHashMap::new(), exit: None };
        self.region(&mut frame, body.roots[0], arguments.to_vec())?;
        Ok(frame.exit)
    }

    /// Adds the arrival from here to those in `slot`. At most one of them happens.
    fn arrive(
        &self,
        slot: &mut Option<Arrival>,
        guard: Wire,
        mut values: Vec<Data>,
    ) -> Encoded<()> {
        let circuit = &self.world.circuit;
        let mut any = guard;
        if let Some(earlier) = slot {
            let pairs = values.iter().zip(&earlier.values);
            values =
                pairs.map(|(new, old)| new.or_else(circuit, guard, old)).collect::<Encoded<_>>()?;
            any = circuit.or(earlier.guard, guard);
        }
        if any != Wire::FALSE {
            *slot = Some(Arrival { guard: any, values });
        }
        Ok(())
    }

    /// Runs a region, and returns what it yields.
    fn region(
        &mut self,
        frame: &mut Frame,
        region: RegionId,
        arguments: Vec<Data>,
    ) -> Encoded<Option<Arrival>> {
        let body = frame.body;
        let blocks = &body[region].blocks;
        let entry = Arrival { guard: self.guard, values: arguments };
        if blocks.is_empty() {
            return Ok(Some(entry));
        }
        self.depth += 1;
        if self.depth > MOST_DEPTH {
            return Err("its calls recurse, or its regions nest too deeply".into());
        }
        let numbers: AHashMap<BlockId, usize> = blocks.iter().copied().zip(0..).collect();
        let successors = |block: usize| {
            let last = body[blocks[block]].ops.last();
            last.into_iter()
                .flat_map(|&op| &body[op].successors)
                .filter_map(|to| numbers.get(to).copied())
        };
        let mut arrivals = vec![None; blocks.len()];
        let (mut done, mut yielded) = (vec![false; blocks.len()], None);
        arrivals[0] = Some(entry);
        for number in Dominators::new(blocks.len(), 0, successors).reverse_postorder() {
            done[number] = true;
            let Some(Arrival { guard, values }) = arrivals[number].take() else { continue };
            let block = &body[blocks[number]];
            frame.values.extend(block.arguments.iter().copied().zip(values));
            self.guard = guard;
            for &op in &block.ops {
                for (to, Arrival { guard, values }) in self.step(frame, &body[op])? {
                    let slot = match to.map(|to| numbers.get(&to)) {
                        None => &mut yielded,
                        Some(Some(&to)) if !done[to] => &mut arrivals[to],
                        _ => return Err("it has a loop".into()),
                    };
                    self.arrive(slot, guard, values)?;
                }
                if self.guard == Wire::FALSE {
                    break;
                }
            }
            if self.guard != Wire::FALSE {
                self.arrive(&mut yielded, self.guard, Vec::new())?;
            }
        }
        self.depth -= 1;
        Ok(yielded)
    }

    /// Runs an op, and returns where it sends control: to blocks, or out of the region.
    fn step(&mut self, frame: &mut Frame, op: &Op) -> Encoded<Vec<(Option<BlockId>, Arrival)>> {
        self.ops += 1;
        self.world.check_size()?;
        if self.ops > MOST_OPS {
            return Err("it is too large for the solver".into());
        }
        let (body, cx) = (frame.body, &*frame.function.module.context);
        let operands: Option<Vec<Data>> =
            op.operands.iter().map(|value| frame.values.get(value).cloned()).collect();
        let operands = operands.ok_or("a value is used before it is defined")?;
        let operand_types: Vec<_> = op.operands.iter().map(|&value| body.type_of(value)).collect();
        let result_types: Vec<_> = op.results().map(|value| body.type_of(value)).collect();
        let signature = Signature {
            cx,
            target: frame.function.target,
            name: op.name,
            properties: op.properties,
            attributes: op.attributes,
            operands: &operand_types,
            results: &result_types,
        };
        let role = dialect::role(&signature);
        let mut edges = Vec::new();
        let mut next = None;
        match &role {
            Role::Branch(branch) => {
                let counts = op.successors.iter().map(|&to| body[to].arguments.len());
                let skipped = operands
                    .len()
                    .checked_sub(counts.clone().sum())
                    .ok_or("an operand is missing")?;
                let mut passed = operands.iter().skip(skipped).cloned();
                let guards = self.select_edges(&branch.selector, &operands, op.successors.len())?;
                for ((&to, count), guard) in op.successors.iter().zip(counts).zip(guards) {
                    let values = passed.by_ref().take(count).collect();
                    edges.extend(
                        (guard != Wire::FALSE).then_some((Some(to), Arrival { guard, values })),
                    );
                }
            }
            Role::Yield => edges.push((None, Arrival { guard: self.guard, values: operands })),
            Role::Return => self.arrive(&mut frame.exit, self.guard, operands)?,
            Role::Unreachable => self.trap_if(Wire::TRUE),
            Role::Construct(Construct::Counted { .. } | Construct::While) => {
                return Err("it has a loop".into());
            }
            Role::Construct(construct) => {
                let selector = if let Construct::Choice { selector, .. } = construct {
                    selector
                } else {
                    &Selector::Always
                };
                let regions = op.inline_regions();
                for (&region, guard) in
                    regions.iter().zip(self.select_edges(selector, &operands, regions.len())?)
                {
                    self.guard = guard;
                    if guard != Wire::FALSE
                        && let Some(Arrival { guard, mut values }) =
                            self.region(frame, region, Vec::new())?
                    {
                        values.drain(..values.len().saturating_sub(result_types.len()));
                        self.arrive(&mut next, guard, values)?;
                    }
                }
            }
            _ if op.has_regions() || !op.successors.is_empty() => {
                return Err(format!("`{}` is not modelled", cx.name(op.name)).into());
            }
            &Role::Call { callee, .. } if self.callee(frame, callee).is_some() => {
                next =
                    self.call(self.callee(frame, callee).ok_or("a callee is missing")?, &operands)?;
            }
            _ => {
                let values = self.plain_op(&signature, &role, &operands)?;
                next = Some(Arrival { guard: self.guard, values });
            }
        }
        self.guard = next.as_ref().map_or(Wire::FALSE, |next| next.guard);
        frame.values.extend(op.results().zip(next.into_iter().flat_map(|next| next.values)));
        Ok(edges)
    }

    /// The function that a call certainly runs, if its body says all that it does.
    fn callee<'f>(&self, frame: &Frame<'f>, reference: Attr) -> Option<Function<'f>> {
        let Function { module, symbols, .. } = frame.function;
        let cx = &module.context;
        let symbol = symbols.resolve(cx, symbols.scope_of(frame.id)?.table, reference)?;
        let callee = Function { op: symbols.symbol(symbol).op, ..frame.function };
        let linkage = callee.definition().attr(cx, "linkage").map(|linkage| cx.show_attr(linkage));
        let interposable = linkage
            .is_some_and(|linkage| linkage.ends_with("weak>") || linkage.ends_with("linkonce>"));
        let promises = callee.promises();
        if !promises.is_empty() {
            self.world.approximate();
        }
        (callee.body().is_some() && !interposable && !promises.contains("byval")).then_some(callee)
    }

    /// The guard of each of `count` edges.
    fn select_edges(
        &mut self,
        selector: &Selector,
        operands: &[Data],
        count: usize,
    ) -> Encoded<Vec<Wire>> {
        let circuit = &self.world.circuit;
        if *selector == Selector::Always {
            return Ok(vec![self.guard]);
        }
        let tested = operands.first().ok_or("an operand is missing")?.scalar()?;
        self.trap_if(tested.poison);
        let mut conditions = vec![Wire::FALSE; count];
        let mut rest = self.guard;
        let mut take = |edge: u32, condition| {
            if let Some(slot) = conditions.get_mut(edge as usize) {
                *slot = circuit.or(*slot, circuit.and(rest, condition));
            }
            rest = circuit.and(rest, circuit.not(condition));
        };
        match selector {
            Selector::Condition => {
                take(0, meaning::is_true(circuit, &tested.bits));
                take(1, Wire::TRUE);
            }
            Selector::Cases { cases, default } => {
                for (value, edge) in cases {
                    let value = circuit.constant(&value.resize(circuit.width(&tested.bits), true));
                    take(*edge, circuit.equal(tested.bits, value));
                }
                take(*default, Wire::TRUE);
            }
            _ => return Err("a branch is not modelled".into()),
        }
        Ok(conditions)
    }
}
