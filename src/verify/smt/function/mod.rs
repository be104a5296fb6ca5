//! Asks whether one loop-free function refines another.
//!
//! Both run symbolically on the same arguments and memory. Calls of functions that the module
//! defines are followed. Any other op with effects is an *event*, which sees its operands and all
//! memory but the function's own, may change that memory, and may not return. The `n`th event does
//! the same on both sides, so the sides must have the same events in the same order.
//!
//! An op with an attribute that is not modelled is an event too, and so is the call of a function
//! with one. Only the source may be run without a promise, since that asks more of the target.
//! Float arithmetic is an event where the program reads or sets the float environment.

mod control;
mod exceptions;
mod memory;
mod ops;
mod world;

use self::control::{Run, Trace};
use self::world::{Data, Encoded, World};
use super::circuit::{Kind, Wire};
use super::decide::{Budget, Decider};
use super::solver::{Answer, Solver};
use crate::dialect::Role;
use crate::dialect::scalar::{Algebra, Bits, Constant, FloatPrimitive, Format, Lane, meaning};
use crate::dialect::significance::{self, Significance};
use crate::dialect::symbols::role_of;
use crate::ir::symbols::{OpRef, SymbolId};
use crate::ir::{Error, Op};
use crate::verify::run::Program;

/// A function of a module.
#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub program: &'a Program<'a>,
    pub symbol: SymbolId,
}

impl<'a> Function<'a> {
    fn definition(&self) -> &'a Op {
        self.program.op_of(self.symbol)
    }

    /// The function that `call`, an op of this one, certainly runs; and what the attributes of both
    /// add to its body.
    fn callee(&self, call: &Op, role: &Role) -> Option<(Function<'a>, Significance)> {
        let (program, cx) = (self.program, self.program.cx());
        let &Role::Call { callee, .. } = role else { return None };
        let table = program.symbols.symbol(self.symbol).scope.table;
        let symbol = program.symbols.resolve(cx, table, callee)?;
        // In another table, names and the data layout mean something else.
        let is_certain = program.body_of(symbol).is_some()
            && program.symbols.symbol(symbol).scope.table == table
            && !program.is_interposable(symbol);
        let added = significance::of_callee(cx, self.definition(), call, program.op_of(symbol));
        is_certain.then(|| (Function { program, symbol }, added.max(significance::of_op(cx, call))))
    }

    /// Whether, in the function that should refine another, the solver runs the body of what the op
    /// `call` of this one calls. If not, it takes the callee to be the same in both modules.
    pub(crate) fn follows(&self, call: OpRef) -> bool {
        let (program, body) = (self.program, &self.program.module.bodies[call.body]);
        let role = role_of(program.cx(), program.target_of(self.symbol), body, &body[call.op]);
        matches!(self.callee(&body[call.op], &role), Some((_, Significance::None)))
    }
}

/// What the solver finds for two functions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Equivalence {
    /// The second refines the first.
    Proved,
    /// It does not.
    Counterexample(Difference),
    /// They may differ here, but the solver had to guess what some op does. Running them may tell.
    Suspect(Difference),
    /// Nothing was found, for this reason.
    Unknown(String),
}

/// Arguments on which two functions differ, for some content of memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The lanes of each argument; none for one that is not made of numbers.
    pub arguments: Vec<Vec<Constant>>,
    /// The width of `index`.
    pub index_bits: u32,
    /// What differs, such as `result 0`.
    pub what: String,
}

impl Solver<'_> {
    /// Whether `target` refines `source`, given that they have the same attributes, and that each
    /// symbol which they name, but for the functions whose calls are followed, is the same for both.
    pub fn refines_function(
        &mut self,
        source: Function,
        target: Function,
        budget: Budget,
    ) -> Result<Equivalence, Error> {
        self.reset()?;
        for index_bits in source
            .program
            .target_of(source.symbol)
            .index_bits
            .map_or(vec![64, 32], |bits| vec![bits])
        {
            let world = World::new(index_bits);
            let (arguments, failures) = match compare(&world, source, target) {
                Ok(encoded) => encoded,
                Err(reason) => return Ok(Equivalence::Unknown(reason.into_owned())),
            };
            let circuit = &world.circuit;
            let words = arguments.iter().flat_map(|data| data.lanes());
            let shown: Vec<_> =
                words.flat_map(|word| [word.bits, meaning::to_bit(circuit, word.poison)]).collect();
            for (what, fails) in failures {
                let model = match Decider::new(self, budget).decide(circuit, fails, &shown)? {
                    Answer::No => continue,
                    Answer::Yes(_) if what == exceptions::UNMATCHED => {
                        return Ok(Equivalence::Unknown(what));
                    }
                    Answer::Yes(model) => model,
                    Answer::Unknown => {
                        return Ok(Equivalence::Unknown(format!("the solver gave up on {what}")));
                    }
                };
                let arguments = read_arguments(&arguments, &model[model.len() - shown.len()..]);
                let difference = Difference { arguments, index_bits, what };
                return Ok(if world.is_exact() && !has_guessed_float(&world, fails) {
                    Equivalence::Counterexample(difference)
                } else {
                    Equivalence::Suspect(difference)
                });
            }
            if !world.has_index() {
                break;
            }
        }
        Ok(Equivalence::Proved)
    }
}

/// Whether `wire` depends on a float operation that SMT-LIB lacks.
fn has_guessed_float(world: &World, wire: Wire) -> bool {
    use FloatPrimitive::{Approximate, FromFloat, Rem};
    world.circuit.cone(&[wire]).into_iter().any(|wire| match world.circuit.gate(wire).kind {
        Kind::Float(Rem | Approximate(_) | FromFloat(Format::F80), _) => true,
        Kind::Float(_, format) | Kind::ToInt { format, .. } | Kind::Fits { format, .. } => {
            format == Format::F80
        }
        _ => false,
    })
}

/// `values` has the bits and the poison of each lane.
fn read_arguments(arguments: &[Data], values: &[Bits]) -> Vec<Vec<Constant>> {
    let mut lanes = values.chunks_exact(2).map(|pair| {
        if pair[1].is_zero() { Constant::Bits(pair[0].clone()) } else { Constant::Poison }
    });
    arguments.iter().map(|data| lanes.by_ref().take(data.lanes().len()).collect()).collect()
}

/// Each way in which refinement can fail, with the wire that tells where it does.
type Failures = Vec<(String, Wire)>;

/// The arguments, and the failures on them.
fn compare(world: &World, source: Function, target: Function) -> Encoded<(Vec<Data>, Failures)> {
    let signature = |Function { program, symbol }: Function| -> Vec<String> {
        program.parameters(symbol).into_iter().map(|ty| program.identities.ty(ty)).collect()
    };
    if signature(source) != signature(target) {
        return Err("the parameters differ".into());
    }
    let cx = source.program.cx();
    let mut attributes = significance::stated(cx, source.definition());
    if attributes.any(|(key, _)| key.ends_with("_attrs"))
        || significance::limits_effects(cx, source.definition())
    {
        world.approximate();
    }
    let parameters = source.program.parameters(source.symbol).into_iter();
    let arguments: Vec<_> = parameters.map(|ty| world.argument(cx, ty)).collect();
    // One module may have lost the declaration that shows what the program can see.
    let floats = [source, target].map(|it| it.program.float_environment(it.symbol));
    let floats = floats[0].join(floats[1]);
    let after = Run::trace(world, target, floats, &arguments, None)?;
    let before = Run::trace(world, source, floats, &arguments, Some(&after.events))?;
    let defined = world.circuit.not(before.undefined);
    let raises = exceptions::unmatched(world, &before.arithmetic, &after.arithmetic)?;
    let raises = (raises != Wire::FALSE).then(|| (exceptions::UNMATCHED.to_owned(), raises));
    let failures = failures(world, &before, &after)?.into_iter().chain(raises);
    Ok((
        arguments,
        failures.map(|(what, fails)| (what, world.circuit.and(defined, fails))).collect(),
    ))
}

fn failures(world: &World, source: &Trace, target: &Trace) -> Encoded<Failures> {
    let circuit = &world.circuit;
    let mut failures =
        vec![("undefined behaviour that only the second has".to_owned(), target.undefined)];
    let probe = world.probe();
    let memory_differs = |before, after| -> Encoded<Wire> {
        let mut differs = Wire::FALSE;
        let written = source.memory.spaces().chain(target.memory.spaces());
        let spaces = written.fold(Vec::<Lane>::new(), |mut spaces, space| {
            spaces.extend((!spaces.contains(&space)).then_some(space));
            spaces
        });
        for space in spaces {
            let old = source.memory.read(world, before, space, probe)?;
            let new = target.memory.read(world, after, space, probe)?;
            differs = circuit.or(differs, circuit.not(super::value::refines(circuit, &old, &new)));
        }
        Ok(differs)
    };
    for event in &source.events {
        let mut matched = Wire::FALSE;
        for other in target.events.iter().filter(|other| other.key == event.key) {
            let same_turn = circuit.and(other.runs, circuit.equal(event.position, other.position));
            if same_turn != Wire::FALSE {
                let pairs = event.operands.iter().zip(&other.operands);
                let same = pairs.fold(same_turn, |all, (old, new)| {
                    circuit.and(all, old.is_refined_by(circuit, new))
                });
                matched = circuit.or(
                    matched,
                    circuit.and(same, circuit.not(memory_differs(event.time, other.time)?)),
                );
            }
        }
        world.check_size()?;
        failures.push((
            format!("the effect of {}", event.name),
            circuit.and(event.runs, circuit.not(matched)),
        ));
    }
    failures.push((
        "the number of effects".into(),
        circuit.not(circuit.equal(source.event_count, target.event_count)),
    ));
    let Some(old) = &source.exit else { return Ok(failures) };
    let returns = target.exit.as_ref().map_or(Wire::FALSE, |new| new.guard);
    failures.push(("whether it returns".into(), circuit.and(old.guard, circuit.not(returns))));
    if let Some(new) = &target.exit {
        if !old.values.iter().map(Data::shape).eq(new.values.iter().map(Data::shape)) {
            return Err("the result types differ".into());
        }
        for (at, (before, after)) in old.values.iter().zip(&new.values).enumerate() {
            let differs = circuit.not(before.is_refined_by(circuit, after));
            failures.push((format!("result {at}"), circuit.and(old.guard, differs)));
        }
    }
    let differs = memory_differs(source.memory.now(), target.memory.now())?;
    failures.push(("the memory that is left".into(), circuit.and(old.guard, differs)));
    Ok(failures)
}
