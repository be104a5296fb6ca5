//! Checks each encoding for the solver against the values that the circuit computes.

use super::bitvector::{self, Precision};
use super::circuit::{Circuit, Wire};
use super::integer::Products;
use super::simulate::Simulator;
use super::solver::Answer;
use super::value::{self, Computed};
use super::{Solver, integer};
use crate::dialect::scalar::meaning::Operation;
use crate::dialect::scalar::{Algebra, Bits, Constant, Flags, Lane, Operator, evaluate};
use crate::ir::FloatKind;
use crate::verify::rules::edge_values;

const CASES: usize = 24;

/// Each operator in each of `lanes`, with and without its flags.
fn operations(lanes: &[Lane]) -> Vec<Operation> {
    let mut all = Vec::new();
    for &operator in Operator::ALL.iter().filter(|operator| !operator.is_approximate()) {
        for (&from, &to) in lanes.iter().flat_map(|from| lanes.iter().map(move |to| (from, to))) {
            let flag_sets = [Flags::empty(), operator.possible_flags()];
            let count = if flag_sets[1].is_empty() { 1 } else { 2 };
            if operator.accepts(from, to) {
                all.extend(flag_sets[..count].iter().map(|&flags| Operation {
                    operator,
                    flags,
                    from,
                    to,
                }));
            }
        }
    }
    all
}

/// The operation on inputs of `circuit`, and edge values for those inputs.
fn instance(circuit: &Circuit, op: Operation) -> (Computed, Vec<Wire>, Vec<Vec<Bits>>) {
    let lane = |at| if op.operator.propagates_poison(at) { op.from } else { op.to };
    let lanes: Vec<_> = (0..op.operator.arity()).map(lane).collect();
    let input = |&lane: &Lane| Computed::defined(circuit.input(lane.width().unwrap()), lane);
    let operands: Vec<_> = lanes.iter().map(input).collect();
    let case = |number: usize| {
        let pick = |(&lane, stride): (&Lane, usize)| {
            let values = edge_values(lane, &[]);
            values[(number * stride + op.operator as usize) % values.len()].clone()
        };
        lanes.iter().zip([1, 5, 11]).map(pick).collect()
    };
    let wires = operands.iter().map(|operand| operand.bits).collect();
    (value::apply(circuit, op, &operands).unwrap(), wires, (0..CASES).map(case).collect())
}

#[test]
fn a_circuit_computes_what_folding_does() {
    let lanes =
        [Lane::Int(1), Lane::Int(16), Lane::Int(64), Lane::Int(80), Lane::Float(FloatKind::F16)];
    for op in operations(&lanes) {
        let circuit = Circuit::new();
        let (result, _, cases) = instance(&circuit, op);
        let mut simulator = Simulator::new(&circuit, &result.wires());
        for case in cases {
            let operands: Vec<_> = case.iter().cloned().map(Constant::Bits).collect();
            let outcome = evaluate(op, &operands, 64).unwrap();
            let value = if outcome.result.poison {
                Constant::Poison
            } else {
                Constant::Bits(outcome.result.bits)
            };
            // The last input declines the alternative, if the operator has one.
            simulator.run(&[case, vec![Bits::zero(1)]].concat()).unwrap();
            assert_eq!(
                result.read(&simulator),
                (!outcome.undefined).then_some(value),
                "{op:?} {operands:?}"
            );
        }
    }
}

/// A loose encoding proves false things exactly if it rules out a true value.
#[test]
#[ignore = "needs z3"]
fn every_encoding_admits_the_true_values_and_the_exact_one_no_others() {
    let floats = [FloatKind::F16, FloatKind::F32].map(Lane::Float);
    let mut solver = Solver::start().unwrap();
    for op in operations(&[Lane::Int(1), Lane::Int(7), Lane::Int(16), floats[0], floats[1]]) {
        let circuit = &Circuit::new();
        let (result, inputs, cases) = instance(circuit, op);
        for case in cases.into_iter().take(if op.operator.is_float() { 3 } else { 2 }) {
            let constants: Vec<_> = case.iter().map(|bits| circuit.constant(bits)).collect();
            let fix = |wire| {
                circuit.substitute(wire, &|old| {
                    Some(constants[inputs.iter().position(|&input| input == old)?])
                })
            };
            let expected =
                Computed { bits: fix(result.bits), poison: fix(result.poison), ..result };
            let given = inputs
                .iter()
                .zip(&constants)
                .fold(Wire::TRUE, |all, (&a, &b)| circuit.and(all, circuit.equal(a, b)));
            let right = circuit.and(
                value::refines(circuit, &result, &expected),
                value::refines(circuit, &expected, &result),
            );
            let (true_value, false_value) =
                (circuit.and(given, right), circuit.and(given, circuit.not(right)));
            let mut is_ruled_out = |query| solver.check(&query, 2_000_000).unwrap() == Answer::No;
            let mut loose = vec![bitvector::query(circuit, true_value, &[], Precision::Rounded)];
            for products in [Products::BySolver, Products::ByLemmas] {
                loose.extend(
                    [false, true]
                        .map(|signed| integer::query(circuit, true_value, signed, products)),
                );
            }
            assert!(!loose.into_iter().any(&mut is_ruled_out), "{op:?} {case:?}");
            let exact = bitvector::query(circuit, false_value, &[], Precision::Exact);
            assert!(op.operator == Operator::FRem || is_ruled_out(exact), "{op:?} {case:?}");
        }
    }
}
