//! States what a rule claims at one typing, as a circuit.

use num_bigint::BigInt;

use super::report::{Counterexample, Direction};
use super::typing::is_skipped_cast;
use crate::dialect::rounding;
use crate::dialect::scalar::meaning::{self, Operation};
use crate::dialect::scalar::{
    Algebra, Bits, Family, Flags, Format, Lane, Operator, Primitive, Relation, float_from_f64,
    float_to_f64,
};
use crate::pdl::equation::{Bound, Condition, Equation, Term, TermId, TermKind};
use crate::verify::smt::circuit::{Circuit, Wire};
use crate::verify::smt::simulate::Simulator;
use crate::verify::smt::value::{self, Computed};

/// A rule at one typing.
pub(super) struct Claim<'a> {
    pub equation: &'a Equation,
    pub circuit: Circuit,
    /// The value of each term.
    pub values: Vec<Computed>,
    /// The inputs that the terms range over.
    pub unknowns: Vec<Unknown>,
    /// Where the rule's conditions hold.
    pub applies: Wire,
    /// The flags that all float ops have besides those that the rule tests.
    further_flags: Flags,
}

/// A variable, constant or bound of a rule.
pub(super) struct Unknown {
    pub lane: Lane,
    /// The number of the input that holds its bits.
    pub input: usize,
    /// Whether the next input tells if it is poison.
    pub may_be_poison: bool,
}

/// The flags that a term tests.
pub(super) fn tested_flags(term: &Term) -> Flags {
    if let TermKind::Apply { flags, .. } = term.kind { flags } else { Flags::empty() }
}

/// Whether a rule tests a flag that grants the algebra of real numbers.
pub(super) fn is_relaxed(equation: &Equation) -> bool {
    equation.terms.iter().any(|term| freedom(term).intersects(Flags::REASSOC | Flags::AFN))
}

/// The flags that a term tests, and that free its operator from rounding as it is written.
pub(super) fn freedom(term: &Term) -> Flags {
    match term.kind {
        TermKind::Apply { operator, flags, .. } => flags & rounding::freeing_flags(operator),
        _ => Flags::empty(),
    }
}

fn is_float_op(term: &Term) -> bool {
    let takes_flags =
        |operator: Operator| operator.is_float() && operator.possible_flags() == Flags::FAST;
    !term.constant && matches!(term.kind, TermKind::Apply { operator, .. } if takes_flags(operator))
}

/// The sets of further flags with which a rule must be checked.
///
/// New ops inherit the fast-math flags that all matched ones have, and two of those add poison.
pub(super) fn further_flags(equation: &Equation) -> &'static [Flags] {
    let has =
        |matched| equation.terms.iter().any(|term| term.matched == matched && is_float_op(term));
    if has(true) && has(false) && !is_relaxed(equation) {
        const ALL: [Flags; 3] = [Flags::empty(), Flags::NNAN, Flags::NINF];
        &ALL
    } else {
        const NONE: [Flags; 1] = [Flags::empty()];
        &NONE
    }
}

impl<'a> Claim<'a> {
    /// The claim at `typing`, unless the rule cannot apply there.
    pub fn new(equation: &'a Equation, typing: &[Lane], further_flags: Flags) -> Option<Claim<'a>> {
        let (values, unknowns) = (Vec::new(), Vec::new());
        let mut claim = Claim {
            equation,
            circuit: Circuit::new(),
            values,
            unknowns,
            applies: Wire::TRUE,
            further_flags,
        };
        let matched = equation.terms.iter().filter(|term| term.matched && is_float_op(term));
        let common = matched.map(tested_flags).reduce(|a, b| a & b).unwrap_or_default();
        for (id, term) in equation.terms.iter().enumerate() {
            let value = claim.compute(term, typing, common & Flags::FAST)?;
            if term.constant && id != equation.root {
                claim.assume(claim.circuit.not(value.is_lost(&claim.circuit)));
            }
            claim.values.push(value);
        }
        for condition in &equation.conditions {
            let circuit = &claim.circuit;
            let is_true = |term: TermId| meaning::is_true(circuit, &claim.values[term].bits);
            let holds = match *condition {
                Condition::Holds(term) => {
                    circuit.or(claim.values[term].is_lost(circuit), is_true(term))
                }
                Condition::Unproved(term) if equation.terms[term].constant => {
                    circuit.not(is_true(term))
                }
                _ => Wire::TRUE,
            };
            claim.assume(holds);
        }
        (claim.applies != Wire::FALSE).then_some(claim)
    }

    fn assume(&mut self, truth: Wire) {
        self.applies = self.circuit.and(self.applies, truth);
    }

    fn unknown(&mut self, lane: Lane, may_be_poison: bool) -> Option<Computed> {
        self.unknowns.push(Unknown { lane, input: self.circuit.inputs().len(), may_be_poison });
        if may_be_poison {
            return Computed::variable(&self.circuit, lane);
        }
        Some(Computed::defined(self.circuit.input(lane.width()?), lane))
    }

    fn compute(&mut self, term: &Term, typing: &[Lane], common: Flags) -> Option<Computed> {
        let lane = typing[term.ty];
        let (width, format) = (lane.width()?, Format::of_lane(lane));
        let bits = match term.kind {
            TermKind::Variable => return self.unknown(lane, true),
            TermKind::Symbol => return self.unknown(lane, false),
            TermKind::Known(bound, of) => {
                let any = self.unknown(lane, false)?.bits;
                return Some(Computed::defined(self.bound(bound, any, self.values[of]), lane));
            }
            TermKind::Apply { operator, ref operands, mut flags } => {
                if is_float_op(term) {
                    flags |=
                        self.further_flags | if term.matched { Flags::empty() } else { common };
                }
                let operands: Vec<_> =
                    operands.iter().map(|&operand| self.values[operand]).collect();
                let from = operands.first()?.lane;
                if is_skipped_cast(term, operator, from, lane) {
                    return Some(operands[0]);
                }
                return self.apply(Operation { operator, flags, from, to: lane }, &operands);
            }
            TermKind::Float(number) => {
                let bits = float_from_f64(format?, number);
                (number.is_nan() || float_to_f64(format?, &bits) == number).then_some(bits)?
            }
            TermKind::Int(number) => Bits::from_bigint(width, &BigInt::from(number)),
            TermKind::SignedMin => Bits::min_signed(width),
            TermKind::SignedMax => Bits::max_signed(width),
            TermKind::Width(of) => {
                let measured = u64::from(typing[of].width()?);
                Some(Bits::from_u64(width, measured))
                    .filter(|bits| bits.to_u64() == Some(measured))?
            }
        };
        Some(Computed::defined(self.circuit.constant(&bits), lane))
    }

    /// Applies an operation. Of the forms that `contract` and `arcp` make equal, it takes one.
    fn apply(&self, op: Operation, operands: &[Computed]) -> Option<Computed> {
        let circuit = &self.circuit;
        let step = |operator, operands: &[Computed]| {
            value::apply(circuit, Operation { operator, ..op }, operands)
        };
        match (op.operator, operands) {
            (Operator::Fma | Operator::FMulAdd, &[a, b, c])
                if op.flags.contains(Flags::CONTRACT) =>
            {
                step(Operator::FAdd, &[step(Operator::FMul, &[a, b])?, c])
            }
            (Operator::FDiv, &[a, b]) if op.flags.contains(Flags::ARCP) => {
                let one = circuit.constant(&float_from_f64(Format::of_lane(op.to)?, 1.0));
                let reciprocal = step(Operator::FDiv, &[Computed::defined(one, op.to), b])?;
                if a.bits == one {
                    Some(reciprocal)
                } else {
                    step(Operator::FMul, &[a, reciprocal])
                }
            }
            _ => value::apply_in(
                circuit,
                self.equation.family.unwrap_or(Family::Arith),
                op,
                operands,
            ),
        }
    }

    /// Turns any word into a true bound of `of`, and each true bound into itself.
    fn bound(&self, bound: Bound, any: Wire, of: Computed) -> Wire {
        let circuit = &self.circuit;
        let clamp = |relation, low: Wire, high: Wire| {
            circuit.choose(circuit.compare(relation, &high, &low), &of.bits, &any)
        };
        let bounding = match bound {
            Bound::Zeros => {
                circuit.binary(Primitive::And, &any, &meaning::complement(circuit, &of.bits))
            }
            Bound::Ones => circuit.binary(Primitive::And, &any, &of.bits),
            Bound::LowUnsigned => clamp(Relation::LtU, any, of.bits),
            Bound::HighUnsigned => clamp(Relation::LtU, of.bits, any),
            Bound::LowSigned => clamp(Relation::LtS, any, of.bits),
            Bound::HighSigned => clamp(Relation::LtS, of.bits, any),
        };
        circuit.choose(of.is_lost(circuit), &any, &bounding)
    }

    /// What is replaced, and what replaces it.
    pub fn sides(&self, direction: Direction) -> (Computed, Computed) {
        let (root, result) = (self.values[self.equation.root], self.values[self.equation.result]);
        if direction == Direction::Forward { (root, result) } else { (result, root) }
    }

    /// Where the rule applies and the step in `direction` is no refinement.
    pub fn fails(&self, direction: Direction) -> Wire {
        let circuit = &self.circuit;
        let (source, target) = self.sides(direction);
        let mut refines = value::refines(circuit, &source, &target);
        if self.ignores_sign_of_zero() {
            let zeros = meaning::both_zero(circuit, &source.bits, &target.bits);
            refines = circuit.or(refines, circuit.and(zeros, circuit.not(target.poison)));
        }
        let right =
            circuit.or(source.undefined, circuit.and(circuit.not(target.undefined), refines));
        circuit.and(self.applies, circuit.not(right))
    }

    fn ignores_sign_of_zero(&self) -> bool {
        let mut term = &self.equation.terms[self.equation.root];
        while let TermKind::Apply { operator, ref operands, flags } = term.kind {
            if flags.contains(Flags::NSZ) {
                return matches!(self.values[self.equation.root].lane, Lane::Float(_));
            }
            match (operator, operands.first()) {
                (Operator::FNeg, Some(&operand)) => term = &self.equation.terms[operand],
                _ => break,
            }
        }
        false
    }

    /// The values of the terms on `inputs`, as a report, if `fails` holds there.
    pub fn counterexample(
        &self,
        direction: Direction,
        fails: Wire,
        inputs: &[Bits],
    ) -> Option<Counterexample> {
        let wires: Vec<_> = self.values.iter().flat_map(Computed::wires).chain([fails]).collect();
        let mut simulator = Simulator::new(&self.circuit, &wires);
        simulator.run(inputs)?;
        let values: Vec<_> =
            self.values.iter().map(|value| (value.lane, value.read(&simulator))).collect();
        simulator
            .holds(fails)
            .then(|| Counterexample::new(self.equation, direction, self.further_flags, &values))
    }
}
