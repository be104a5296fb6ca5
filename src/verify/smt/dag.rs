//! Asks whether one straight-line computation refines another.

use super::circuit::{Circuit, Wire};
use super::decide::{Budget, Decider};
use super::simulate::Simulator;
use super::solver::{Answer, Solver};
use super::value::{self, Computed};
use crate::dialect::scalar::meaning::Operation;
use crate::dialect::scalar::{Algebra, Bits, Constant, Flags, Lane, Operator};
use crate::ir::Error;

/// One value of a [`Dag`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// The input with this number.
    Input(usize),
    /// A constant in a lane.
    Constant(Bits, Lane),
    /// An operator on the values of earlier steps, with its result in `lane`.
    Apply { operator: Operator, flags: Flags, operands: Vec<usize>, lane: Lane },
}

/// Straight-line code. Every step runs, so any of them may be undefined behaviour.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dag {
    pub steps: Vec<Step>,
    /// The steps whose values are observed.
    pub results: Vec<usize>,
}

/// Whether a target refines a source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refinement {
    /// Wherever the source is defined, so is the target, and it gives each result that is not poison.
    Proved,
    /// On these inputs it does not.
    Counterexample(Vec<Constant>),
    /// The budget ran out, or the solver cannot express an operator.
    Unknown,
}

impl Solver<'_> {
    /// Whether `target` refines `source` on all `inputs`, poison included.
    ///
    /// An `index` has 32 bits or 64, and both are checked. Ill-typed code is an error.
    pub fn refines(
        &mut self,
        inputs: &[Lane],
        source: &Dag,
        target: &Dag,
        budget: Budget,
    ) -> Result<Refinement, Error> {
        let has_index = inputs.contains(&Lane::Index)
            || source.steps.iter().chain(&target.steps).any(|step| {
                matches!(
                    step,
                    Step::Constant(_, Lane::Index) | Step::Apply { lane: Lane::Index, .. }
                )
            });
        for &index_bits in if has_index { &[32, 64][..] } else { &[64] } {
            let circuit = Circuit::new();
            let (arguments, fails) = failure(&circuit, inputs, [source, target], index_bits)
                .ok_or_else(|| Error::new("the code to be compared is not well typed"))?;
            let model = match Decider::new(self, budget).decide(&circuit, fails, &[])? {
                Answer::No => continue,
                Answer::Yes(model) => model,
                Answer::Unknown => return Ok(Refinement::Unknown),
            };
            let wires = arguments.iter().flat_map(Computed::wires).chain([fails]);
            let mut simulator = Simulator::new(&circuit, &wires.collect::<Vec<_>>());
            if simulator.run(&model).is_none() || !simulator.holds(fails) {
                return Ok(Refinement::Unknown);
            }
            let read = |(argument, lane): (&Computed, &Lane)| match (
                argument.read(&simulator),
                lane.width(),
            ) {
                (Some(Constant::Bits(bits)), Some(width)) => {
                    Constant::Bits(bits.resize(width, true))
                }
                _ => Constant::Poison,
            };
            return Ok(Refinement::Counterexample(
                arguments.iter().zip(inputs).map(read).collect(),
            ));
        }
        Ok(Refinement::Proved)
    }
}

/// The inputs, and the wire that tells where the second computation fails to refine the first.
fn failure(
    circuit: &Circuit,
    inputs: &[Lane],
    dags: [&Dag; 2],
    index_bits: u32,
) -> Option<(Vec<Computed>, Wire)> {
    let argument = |lane: &Lane| Computed::variable(circuit, lane.with_index_bits(index_bits));
    let arguments = inputs.iter().map(argument).collect::<Option<Vec<_>>>()?;
    let [source, target] = dags.map(|dag| run(circuit, dag, &arguments, index_bits));
    let ((source, source_traps), (target, target_traps)) = (source?, target?);
    if !source.iter().map(|value| value.lane).eq(target.iter().map(|value| value.lane)) {
        return None;
    }
    let fails = source.iter().zip(&target).fold(target_traps, |fails, (source, target)| {
        circuit.or(fails, circuit.not(value::refines(circuit, source, target)))
    });
    Some((arguments, circuit.and(circuit.not(source_traps), fails)))
}

/// The results, and whether any step is undefined behaviour.
fn run(
    circuit: &Circuit,
    dag: &Dag,
    arguments: &[Computed],
    index_bits: u32,
) -> Option<(Vec<Computed>, Wire)> {
    let mut values = Vec::<Computed>::new();
    let pick = |values: &[Computed], steps: &[usize]| {
        steps.iter().map(|&step| values.get(step).copied()).collect::<Option<Vec<_>>>()
    };
    for step in &dag.steps {
        values.push(match *step {
            Step::Input(number) => *arguments.get(number)?,
            Step::Constant(ref bits, lane) => {
                let lane = lane.with_index_bits(index_bits);
                Computed::defined(circuit.constant(&bits.resize(lane.width()?, true)), lane)
            }
            Step::Apply { operator, flags, ref operands, lane } => {
                let operands = pick(&values, operands)?;
                let (from, to) = (operands.first()?.lane, lane.with_index_bits(index_bits));
                value::apply(circuit, Operation { operator, flags, from, to }, &operands)?
            }
        });
    }
    let traps = values.iter().fold(Wire::FALSE, |any, value| circuit.or(any, value.undefined));
    Some((pick(&values, &dag.results)?, traps))
}
