//! Runs every path of a loop-free function at once. A *guard* tells on which inputs control is here.

use ahash::AHashMap;

use super::Function;
use super::exceptions::Arithmetic;
use super::memory::Memory;
use super::world::{Data, Encoded, World};
use crate::dialect::FloatEnvironment;
use crate::dialect::scalar::{Algebra, Primitive, meaning};
use crate::dialect::significance::{self, Significance};
use crate::dialect::{self, Construct, Role, Selector, Signature};
use crate::ir::{BlockId, Body, Dominators, Op, RegionId, Value};
use crate::verify::run::Program;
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
    pub arithmetic: Vec<Arithmetic>,
    pub event_count: Wire,
    pub memory: Memory,
    /// Its return, if any path has one.
    pub exit: Option<Arrival>,
}

/// One call of a function.
struct Frame<'a> {
    function: Function<'a>,
    body: &'a Body,
    values: AHashMap<Value, Data>,
    exit: Option<Arrival>,
}

/// A function in the course of being run.
pub(super) struct Run<'a> {
    pub world: &'a World,
    pub program: &'a Program<'a>,
    pub floats: FloatEnvironment,
    /// The float ops so far, if their exceptions are reported.
    pub arithmetic: Vec<Arithmetic>,
    /// If this is the source, the events of the target.
    target_events: Option<&'a [Event]>,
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
    pub fn trace(
        world: &'a World,
        function: Function<'a>,
        floats: FloatEnvironment,
        arguments: &[Data],
        target_events: Option<&'a [Event]>,
    ) -> Encoded<Trace> {
        let mut run = Run {
            world,
            program: function.program,
            floats,
            arithmetic: Vec::new(),
            target_events,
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
        let Run { undefined, events, arithmetic, event_count, memory, .. } = run;
        Ok(Trace { undefined, events, arithmetic, event_count, memory, exit })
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
        let (_, body) = function.program.body_of(function.symbol).ok_or("it has no body")?;
        let mut frame = Frame { function, body, values: AHashMap::new(), exit: None };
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
        let (body, cx) = (frame.body, self.program.cx());
        let operands: Option<Vec<Data>> =
            op.operands.iter().map(|value| frame.values.get(value).cloned()).collect();
        let operands = operands.ok_or("a value is used before it is defined")?;
        let operand_types: Vec<_> = op.operands.iter().map(|&value| body.type_of(value)).collect();
        let result_types: Vec<_> = op.results().map(|value| body.type_of(value)).collect();
        let signature = Signature {
            cx,
            target: self.program.target_of(frame.function.symbol),
            name: op.name,
            properties: op.properties,
            attributes: op.attributes,
            operands: &operand_types,
            results: &result_types,
        };
        let role = self.modelled_role(op, &signature)?;
        let callee = frame.function.callee(op, &role);
        let callee = callee.filter(|&(_, added)| self.may_ignore(added, &signature));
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
            _ => {
                next = match callee {
                    Some((callee, _)) => self.call(callee, &operands)?,
                    None => {
                        let values = self.plain_op(&signature, &role, &operands)?;
                        Some(Arrival { guard: self.guard, values })
                    }
                };
                // Whether an outside function may do all that an event does, its attributes say.
                if let (Role::Call { callee: name, .. }, None) = (&role, callee) {
                    let table = self.program.symbols.symbol(frame.function.symbol).scope.table;
                    let is_plain =
                        self.program.symbols.resolve(cx, table, *name).is_some_and(|it| {
                            self.program.body_of(it).is_none()
                                && !significance::limits_effects(cx, self.program.op_of(it))
                        });
                    if !is_plain || significance::of_op(cx, op) != Significance::None {
                        self.world.approximate();
                    }
                }
            }
        }
        self.guard = next.as_ref().map_or(Wire::FALSE, |next| next.guard);
        frame.values.extend(op.results().zip(next.into_iter().flat_map(|next| next.values)));
        Ok(edges)
    }

    /// The role of an op, as far as it says all that the op does.
    fn modelled_role(&self, op: &Op, signature: &Signature) -> Encoded<Role> {
        let cx = signature.cx;
        Ok(match dialect::role(signature) {
            role @ (Role::None | Role::Convergent | Role::Volatile | Role::Label) => role,
            role @ (Role::Call { .. } | Role::GlobalAddress(_)) => role,
            role if self.may_ignore(significance::of_op(cx, op), signature) => role,
            Role::Address(_) => Role::None,
            Role::Branch(_)
            | Role::Construct(_)
            | Role::Yield
            | Role::Return
            | Role::Unreachable => {
                return Err(
                    format!("an attribute of `{}` is not modelled", cx.name(op.name)).into()
                );
            }
            _ => Role::Volatile,
        })
    }

    /// Whether an op may be run as if it lacked attributes of this significance. The source keeps a
    /// promise that the target has too, so that their events match.
    fn may_ignore(&self, significance: Significance, op: &Signature) -> bool {
        match (significance, self.target_events) {
            (Significance::None, _) => true,
            (Significance::Promise, Some(events)) => {
                self.world.approximate();
                let key = self.key(op);
                events.iter().all(|event| event.key != key)
            }
            _ => false,
        }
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
