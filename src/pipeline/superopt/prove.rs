//! Proves that a candidate refines a program. Nothing is accepted on tests alone.
//!
//! The two are first matched from the outputs down, so that only the places where they differ need
//! an argument: equal normal forms, trying every input, or z3, in that order.

use std::cell::RefCell;

use ahash::AHashMap;

use super::normal::Forms;
use super::samples::{Cell, Row, Samples};
use super::terms::{Kind, Op, TermId, Terms};
use crate::dialect::scalar::Operator::{self, *};
use crate::dialect::scalar::{Bits, Flags, Lane};
use crate::extract::{Meter, Random};
use crate::verify::smt::{Budget, Dag, Refinement, Solver, Step};

/// Up to this many combinations of inputs are all tried.
const MOST_COMBINATIONS: u128 = 1 << 17;
/// Random tests that a claim must pass before it is worth the solver's time.
const LAST_TESTS: usize = 3000;
/// The steps charged for a call of the solver, and for each unit of its budget that it used up.
const SOLVER_CALL_STEPS: usize = 2_000_000;
const STEPS_PER_SOLVER_UNIT: usize = 25;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Proved,
    Refuted(Row),
    Unknown,
}

/// z3, started when it is first needed.
pub(super) struct LazySolver<'a> {
    solver: RefCell<Option<Solver<'a>>>,
    stop: &'a dyn Fn() -> bool,
    /// Whether it is not installed, or could not be started.
    is_missing: std::cell::Cell<bool>,
}

impl<'a> LazySolver<'a> {
    pub fn new(is_installed: bool, stop: &'a dyn Fn() -> bool) -> Self {
        Self { solver: RefCell::new(None), stop, is_missing: (!is_installed).into() }
    }

    fn refines(
        &self,
        inputs: &[Lane],
        source: &Dag,
        target: &Dag,
        budget: Budget,
    ) -> Option<Refinement> {
        let running = self.solver.take().or_else(|| Solver::start_until(self.stop).ok());
        self.is_missing.set(running.is_none());
        let mut solver = running?;
        // After a failure the next question gets a new process.
        let answer = solver.refines(inputs, source, target, budget).ok()?;
        self.solver.replace(Some(solver));
        Some(answer)
    }
}

pub(super) struct Prover<'a, 's> {
    pub terms: &'a Terms,
    pub samples: &'a mut Samples,
    pub solver: &'a LazySolver<'s>,
    pub budget: Budget,
    pub meter: &'a Meter<'a>,
}

impl Prover<'_, '_> {
    /// Whether `new` refines `old`. Counterexamples join the samples.
    pub fn prove(&mut self, old: &[TermId], new: &[TermId]) -> Verdict {
        let mut traps = self.terms.cone(old);
        traps.retain(|&id| self.terms.may_trap(id));
        // A place that is refuted alone may be right in its context. The new sample shows the
        // difference, so the next attempt stops matching higher up.
        for _ in 0..6 {
            if let Some(row) = self.samples.first_fault(self.terms, old, new) {
                return Verdict::Refuted(self.samples.rows()[row].clone());
            }
            let mut proof =
                Proof { traps: &traps, forms: Forms::default(), known: AHashMap::new() };
            let mut verdicts = old.iter().zip(new).map(|(&a, &b)| self.refines(&mut proof, a, b));
            match verdicts.find(|verdict| *verdict != Verdict::Proved) {
                Some(Verdict::Refuted(row)) => self.samples.add(row),
                verdict => return verdict.unwrap_or(Verdict::Proved),
            }
        }
        Verdict::Unknown
    }

    /// Recursion is bounded by the size of a window.
    fn refines(&mut self, proof: &mut Proof, old: TermId, new: TermId) -> Verdict {
        if old == new {
            return Verdict::Proved;
        }
        if let Some(verdict) = proof.known.get(&(old, new)) {
            return verdict.clone();
        }
        let source: Vec<TermId> = [old].iter().chain(proof.traps).copied().collect();
        let verdict = if adds_no_poison(self.terms, proof.traps, old, new)
            && proof.forms.are_equal(self.terms, old, new)
        {
            Verdict::Proved
        } else if let Some(operands) = self.matching_operands(proof, old, new) {
            let mut verdicts = operands.into_iter().map(|(a, b)| self.refines(proof, a, b));
            verdicts.find(|verdict| *verdict != Verdict::Proved).unwrap_or(Verdict::Proved)
        } else {
            self.exhaust(&source, new).unwrap_or_else(|| self.solve(&source, new))
        };
        proof.known.insert((old, new), verdict.clone());
        verdict
    }

    /// The operands in pairs, if the ops are alike and each new operand seems to refine the old.
    fn matching_operands(
        &mut self,
        proof: &Proof,
        old: TermId,
        new: TermId,
    ) -> Option<Vec<(TermId, TermId)>> {
        let (a, b) = (&self.terms[old], &self.terms[new]);
        let (Kind::Apply(op, had), Kind::Apply(new_op, has)) = (a.kind, b.kind) else {
            return None;
        };
        if op != new_op || !had.contains(has) {
            return None;
        }
        let straight: Vec<_> = a.operands.iter().copied().zip(b.operands.iter().copied()).collect();
        let crossed = a.operands.iter().copied().zip(b.operands.iter().rev().copied()).collect();
        let mut seems_to_refine = |&(old, new): &(TermId, TermId)| {
            let source: Vec<TermId> = [old].iter().chain(proof.traps).copied().collect();
            self.terms[old].width == self.terms[new].width
                && self.samples.first_fault(self.terms, &source, &[new]).is_none()
        };
        let orders = [Some(straight), op.is_commutative().then_some(crossed)];
        orders.into_iter().flatten().find(|pairs| pairs.iter().all(&mut seems_to_refine))
    }

    /// Tries every value of every input, poison included, if those are few.
    fn exhaust(&self, source: &[TermId], new: TermId) -> Option<Verdict> {
        let cone = self.terms.cone(&[source, &[new]].concat());
        let input = |&id: &TermId| match self.terms[id].kind {
            Kind::Input(position) => Some((position, (1u128 << self.terms[id].width.min(64)) + 1)),
            _ => None,
        };
        let inputs: Vec<(usize, u128)> = cone.iter().filter_map(input).collect();
        let total = inputs.iter().fold(1, |total: u128, input| total.saturating_mul(input.1));
        if total > MOST_COMBINATIONS {
            return None;
        }
        let row = |mut number: u128| {
            let mut row = vec![Cell::Bits(0); self.terms.inputs.len()];
            for &(position, values) in &inputs {
                row[position] = (number % values).checked_sub(1).map_or(Cell::Poison, Cell::Bits);
                number /= values;
            }
            row
        };
        for start in (0..total).step_by(1024) {
            let mut batch = Samples::new((start..total.min(start + 1024)).map(row).collect());
            if let Some(fault) = batch.first_fault(self.terms, source, &[new]) {
                return Some(Verdict::Refuted(batch.rows()[fault].clone()));
            }
            if !self.meter.spend(1024 * cone.len()) {
                return Some(Verdict::Unknown);
            }
        }
        Some(Verdict::Proved)
    }

    fn solve(&mut self, source: &[TermId], new: TermId) -> Verdict {
        let (terms, both) = (self.terms, [source, &[new]].concat());
        let mut tests = Samples::generate(terms, &both, LAST_TESTS, &mut Random(self.meter.used()));
        self.meter.spend(LAST_TESTS * terms.cone(&both).len());
        if let Some(fault) = tests.first_fault(terms, source, &[new]) {
            return Verdict::Refuted(tests.rows()[fault].clone());
        }
        if self.solver.is_missing.get() || !self.meter.spend(SOLVER_CALL_STEPS) {
            return Verdict::Unknown;
        }
        let lanes: Vec<Lane> = terms.inputs.iter().map(|&id| Lane::Int(terms[id].width)).collect();
        let (source, target) = (dag(terms, source), dag(terms, &[new]));
        let Some(answer) = self.solver.refines(&lanes, &source, &target, self.budget) else {
            return Verdict::Unknown;
        };
        match answer {
            Refinement::Proved => Verdict::Proved,
            Refinement::Counterexample(inputs) => {
                let bits = inputs.iter().map(|input| input.bits().and_then(Bits::to_u128));
                Verdict::Refuted(bits.map(|bits| bits.map_or(Cell::Poison, Cell::Bits)).collect())
            }
            Refinement::Unknown => {
                self.meter.spend(self.budget.0 as usize * STEPS_PER_SOLVER_UNIT);
                Verdict::Unknown
            }
        }
    }

    /// [`prove`](Self::prove) once more, for a machine where what has 64 bits here has 32.
    pub fn prove_narrowed(&mut self, old: &[TermId], new: &[TermId]) -> bool {
        let narrow = |width| if width == 64 { 32 } else { width };
        let mut terms = Terms::default();
        self.terms
            .inputs
            .iter()
            .for_each(|&input| _ = terms.add_input(narrow(self.terms[input].width)));
        let both = self.terms.copy_into(&mut terms, &[old, new].concat(), narrow);
        let (old, new) = both.split_at(old.len());
        let samples = &mut Samples::generate(&terms, old, 128, &mut Random(0));
        let mut prover = Prover { terms: &terms, samples, ..*self };
        prover.prove(old, new) == Verdict::Proved
    }
}

struct Proof<'a> {
    /// The old program's divisions. Where one is undefined, the new program may do anything.
    traps: &'a [TermId],
    forms: Forms,
    known: AHashMap<(TermId, TermId), Verdict>,
}

/// Whether each term that can make `new` poison or undefined does the same to the old program.
fn adds_no_poison(terms: &Terms, traps: &[TermId], old: TermId, new: TermId) -> bool {
    let mut poisons_old = vec![old];
    for id in terms.cone(&[old]).into_iter().rev() {
        if poisons_old.contains(&id) {
            let is_select = terms.op(id).is_some_and(|op| op.is(Operator::is_select));
            poisons_old.extend(terms[id].operands.iter().take(if is_select { 1 } else { 3 }));
        }
    }
    let makes_poison = |id: TermId| match terms[id].kind {
        Kind::Input(_) => true,
        Kind::Constant(_) => false,
        Kind::Apply(_, flags) if !flags.is_empty() => true,
        Kind::Apply(Op::Scalar(Shl | ShrS | ShrU), _) => {
            terms.constant_of(terms[id].operands[1]).is_none_or(|by| by >= terms[id].width.into())
        }
        Kind::Apply(..) => false,
    };
    let is_covered = |id: TermId| {
        (!makes_poison(id) || poisons_old.contains(&id))
            && (!terms.may_trap(id) || traps.contains(&id))
    };
    terms.cone(&[new]).into_iter().all(is_covered)
}

/// The solver's form of a program that runs all of `outputs` and shows the first.
fn dag(terms: &Terms, outputs: &[TermId]) -> Dag {
    let (mut steps, mut places) = (Vec::new(), AHashMap::new());
    for id in terms.cone(outputs) {
        let (term, from) = (&terms[id], terms.operand_width(id));
        let operands: Vec<usize> = term.operands.iter().map(|operand| places[operand]).collect();
        let mut push = |step| {
            steps.push(step);
            steps.len() - 1
        };
        let constant = |width, bits| Step::Constant(Bits::from_u128(width, bits), Lane::Int(width));
        let plain = |operator, width, operands: &[usize]| Step::Apply {
            operator,
            flags: Flags::empty(),
            operands: operands.into(),
            lane: Lane::Int(width),
        };
        let step = match term.kind {
            Kind::Input(position) => Step::Input(position),
            Kind::Constant(bits) => constant(term.width, bits),
            Kind::Apply(Op::Scalar(operator), flags) => {
                Step::Apply { operator, flags, operands, lane: Lane::Int(term.width) }
            }
            Kind::Apply(Op::Carry, _) => {
                plain(LtU, 1, &[push(plain(Add, from, &operands)), operands[0]])
            }
            Kind::Apply(Op::MulHigh { signed }, _) => {
                let extend = if signed { ExtS } else { ExtU };
                let wide = [0, 1].map(|at| push(plain(extend, 2 * from, &[operands[at]])));
                let shift =
                    [push(plain(Mul, 2 * from, &wide)), push(constant(2 * from, from.into()))];
                plain(Trunc, from, &[push(plain(ShrU, 2 * from, &shift))])
            }
        };
        places.insert(id, push(step));
    }
    Dag { steps, results: vec![places[&outputs[0]]] }
}
