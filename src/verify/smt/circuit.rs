//! Formulas over bit vectors, as a graph of primitives that shares equal parts.
//!
//! A circuit is an [`Algebra`], so the scalar semantics builds it. A gate's operands come before it,
//! and a gate on constants is a constant.

use std::cell::{Ref, RefCell};

use ahash::{AHashMap, AHashSet};
use smallvec::SmallVec;

use crate::dialect::scalar::{
    Algebra, Bits, Concrete, Counting, FloatPrimitive, Format, Primitive, Relation,
};

/// The output of a gate: a word, or a truth value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Wire(u32);

impl Wire {
    pub const FALSE: Wire = Wire(0);
    pub const TRUE: Wire = Wire(1);

    /// The position of its gate.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a gate computes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// The input with this number.
    Input(usize),
    Constant(Bits),
    Binary(Primitive),
    Resize {
        signed: bool,
    },
    Count(Counting),
    Reverse {
        group: u32,
    },
    Choose,
    Float(FloatPrimitive, Format),
    ToInt {
        format: Format,
        signed: bool,
    },
    /// An unknown function of the operands, one for each number.
    Function(usize),
    Truth(bool),
    Compare(Relation),
    Not,
    And,
    /// Whether the integer part of a float fits in `width` bits.
    Fits {
        format: Format,
        width: u32,
        signed: bool,
    },
}

impl Kind {
    /// Whether the first two operands may be swapped.
    pub fn commutes(&self) -> bool {
        use {FloatPrimitive as F, Primitive as P};
        matches!(
            self,
            Kind::Binary(P::Add | P::Mul | P::And | P::Or | P::Xor)
                | Kind::Float(F::Add | F::Mul | F::Fma, _)
                | Kind::Compare(Relation::Eq)
                | Kind::And
        )
    }
}

/// One step of a circuit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Gate {
    pub kind: Kind,
    /// Zero for a truth value.
    pub width: u32,
    pub operands: SmallVec<[Wire; 3]>,
}

/// A growing set of gates.
pub(crate) struct Circuit {
    gates: RefCell<Vec<Gate>>,
    index: RefCell<AHashMap<Gate, Wire>>,
    inputs: RefCell<Vec<Wire>>,
    choices: RefCell<AHashMap<usize, Wire>>,
}

impl Circuit {
    pub fn new() -> Self {
        let circuit = Circuit {
            gates: RefCell::default(),
            index: RefCell::default(),
            inputs: RefCell::default(),
            choices: RefCell::default(),
        };
        for value in [false, true] {
            circuit.intern(Kind::Truth(value), 0, &[]);
        }
        circuit
    }

    /// Every gate, by the index of its wire.
    pub fn gates(&self) -> Ref<'_, Vec<Gate>> {
        self.gates.borrow()
    }

    /// The inputs, by number.
    pub fn inputs(&self) -> Vec<Wire> {
        self.inputs.borrow().clone()
    }

    /// A new word that may be anything.
    pub fn input(&self, width: u32) -> Wire {
        let number = self.inputs.borrow().len();
        let wire = self.intern(Kind::Input(number), width, &[]);
        self.inputs.borrow_mut().push(wire);
        wire
    }

    /// A truth value that may be either, and is the same for the same `key`.
    pub fn choice(&self, key: usize) -> Wire {
        let input = *self.choices.borrow_mut().entry(key).or_insert_with(|| self.input(1));
        self.equal(input, self.number(1, 1))
    }

    /// The unknown function `number`, applied to words.
    pub fn function(&self, number: usize, width: u32, operands: &[Wire]) -> Wire {
        self.intern(Kind::Function(number), width, operands)
    }

    /// The bits of a constant word.
    pub fn value(&self, wire: Wire) -> Option<Bits> {
        match &self.gates()[wire.index()].kind {
            Kind::Constant(bits) => Some(bits.clone()),
            _ => None,
        }
    }

    /// The wires that `roots` are computed from, themselves included, operands first.
    pub fn cone(&self, roots: &[Wire]) -> Vec<Wire> {
        let gates = self.gates();
        let (mut seen, mut pending) = (AHashSet::new(), roots.to_vec());
        while let Some(wire) = pending.pop() {
            if seen.insert(wire) {
                pending.extend(&gates[wire.index()].operands);
            }
        }
        let mut cone = Vec::from_iter(seen);
        cone.sort_unstable();
        cone
    }

    /// `root`, computed anew with some wires replaced by others.
    pub fn substitute(&self, root: Wire, replace: &dyn Fn(Wire) -> Option<Wire>) -> Wire {
        let cone = self.cone(&[root]);
        let mut image = Vec::<Wire>::with_capacity(cone.len());
        for &wire in &cone {
            let new = replace(wire).unwrap_or_else(|| {
                let Gate { kind, width, operands: old } = self.gate(wire);
                let new: SmallVec<[Wire; 3]> =
                    old.iter().map(|old| image[cone.partition_point(|at| at < old)]).collect();
                if new == old { wire } else { self.add(kind, width, &new) }
            });
            image.push(new);
        }
        image.pop().unwrap_or(root)
    }

    /// The gate that drives a wire.
    pub fn gate(&self, wire: Wire) -> Gate {
        self.gates()[wire.index()].clone()
    }

    /// Whether two words are equal.
    pub fn equal(&self, a: Wire, b: Wire) -> Wire {
        self.compare(Relation::Eq, &a, &b)
    }

    fn intern(&self, kind: Kind, width: u32, operands: &[Wire]) -> Wire {
        let gate = Gate { kind, width, operands: operands.into() };
        *self.index.borrow_mut().entry(gate).or_insert_with_key(|gate| {
            let mut gates = self.gates.borrow_mut();
            gates.push(gate.clone());
            Wire(gates.len() as u32 - 1)
        })
    }

    fn add(&self, kind: Kind, width: u32, operands: &[Wire]) -> Wire {
        let mut operands = SmallVec::<[Wire; 3]>::from(operands);
        if kind.commutes() && operands[0] > operands[1] {
            operands.swap(0, 1);
        }
        self.simplify(&kind, width, &operands)
            .or_else(|| self.fold(&kind, width, &operands))
            .unwrap_or_else(|| self.intern(kind, width, &operands))
    }

    fn simplify(&self, kind: &Kind, width: u32, operands: &[Wire]) -> Option<Wire> {
        Some(match (kind, operands) {
            (Kind::And, &[Wire::FALSE, _]) | (Kind::Not, &[Wire::TRUE]) => Wire::FALSE,
            (Kind::Not, &[Wire::FALSE]) => Wire::TRUE,
            (Kind::And, &[Wire::TRUE, a]) => a,
            (Kind::Choose, &[Wire::TRUE, a, _] | &[Wire::FALSE, _, a]) => a,
            (Kind::And, &[a, b]) | (Kind::Choose, &[_, a, b]) if a == b => a,
            (Kind::And, &[a, b]) if self.negated(b) == Some(a) => Wire::FALSE,
            (Kind::Not, &[a]) => self.negated(a)?,
            (Kind::Resize { .. }, &[a]) if self.width(&a) == width => a,
            (&Kind::Binary(primitive), &[a, b]) => self.by_power_of_two(primitive, a, b)?,
            (Kind::Compare(relation), &[a, b]) if a == b => self.truth(*relation == Relation::Eq),
            (Kind::Compare(Relation::Eq), &[a, b]) => {
                self.compare_choice(a, b).or_else(|| self.compare_choice(b, a))?
            }
            _ => return None,
        })
    }

    /// A product or an unsigned division with a constant power of two, as a shift or a mask.
    fn by_power_of_two(&self, primitive: Primitive, a: Wire, b: Wire) -> Option<Wire> {
        let (a, b) =
            if primitive == Primitive::Mul && self.value(a).is_some() { (b, a) } else { (a, b) };
        let power = self.value(b).filter(Bits::is_power_of_two)?;
        let exponent = Bits::from_u64(power.width(), power.trailing_zeros().into());
        let (primitive, constant) = match primitive {
            Primitive::Mul => (Primitive::Shl, exponent),
            Primitive::DivU => (Primitive::ShrU, exponent),
            Primitive::RemU => (Primitive::And, power.sub(&Bits::one(power.width()))),
            _ => return None,
        };
        Some(self.binary(primitive, &a, &self.constant(&constant)))
    }

    fn negated(&self, truth: Wire) -> Option<Wire> {
        let gate = &self.gates()[truth.index()];
        (gate.kind == Kind::Not).then(|| gate.operands[0])
    }

    /// Turns a truth value that was made an `i1` and tested back into itself.
    fn compare_choice(&self, choice: Wire, constant: Wire) -> Option<Wire> {
        let constant = self.value(constant)?;
        let gate = self.gate(choice);
        let (Kind::Choose, &[condition, a, b]) = (&gate.kind, &*gate.operands) else { return None };
        let (a, b) = (self.value(a)? == constant, self.value(b)? == constant);
        Some(self.choose_truth(condition, self.truth(a), self.truth(b)))
    }

    fn fold(&self, kind: &Kind, width: u32, operands: &[Wire]) -> Option<Wire> {
        let values: SmallVec<[Bits; 3]> =
            operands.iter().map(|&operand| self.value(operand)).collect::<Option<_>>()?;
        if values.is_empty() || matches!(kind, Kind::Float(FloatPrimitive::Approximate(_), _)) {
            return None;
        }
        let bits = compute(&Concrete, kind, width, &|at| &values[at])?;
        Some(if width == 0 { self.truth(!bits.is_zero()) } else { self.constant(&bits) })
    }
}

/// Computes a gate from the values of its operands. A truth value is a word of one bit.
#[inline(always)]
pub(crate) fn compute<'a, A: Algebra<Truth = bool, Word: 'a>>(
    alg: &A,
    kind: &Kind,
    width: u32,
    operand: &impl Fn(usize) -> &'a A::Word,
) -> Option<A::Word> {
    let bit = |truth: bool| alg.number(1, truth as i64);
    Some(match *kind {
        Kind::Constant(ref bits) => alg.constant(bits),
        Kind::Binary(primitive) => alg.binary(primitive, operand(0), operand(1)),
        Kind::Resize { signed } => alg.resize(operand(0), width, signed),
        Kind::Count(counting) => alg.count(counting, operand(0)),
        Kind::Reverse { group } => alg.reverse(operand(0), group),
        Kind::Choose => {
            operand(if alg.compare(Relation::Eq, operand(0), &bit(true)) { 1 } else { 2 }).clone()
        }
        Kind::Float(primitive, format) => {
            let operands: SmallVec<[_; 3]> =
                (0..primitive.arity()).map(|at| operand(at).clone()).collect();
            alg.float(primitive, format, &operands)?
        }
        Kind::ToInt { format, signed } => alg.float_to_int(format, operand(0), width, signed)?.0,
        Kind::Fits { format, width, signed } => {
            bit(alg.float_to_int(format, operand(0), width, signed)?.1)
        }
        Kind::Truth(value) => bit(value),
        Kind::Compare(relation) => bit(alg.compare(relation, operand(0), operand(1))),
        Kind::Not => alg.binary(Primitive::Xor, operand(0), &bit(true)),
        Kind::And => alg.binary(Primitive::And, operand(0), operand(1)),
        Kind::Input(_) | Kind::Function(_) => return None,
    })
}

impl Algebra for Circuit {
    type Word = Wire;
    type Truth = Wire;

    fn width(&self, word: &Wire) -> u32 {
        self.gates()[word.index()].width
    }

    fn constant(&self, bits: &Bits) -> Wire {
        self.intern(Kind::Constant(bits.clone()), bits.width(), &[])
    }

    fn binary(&self, primitive: Primitive, a: &Wire, b: &Wire) -> Wire {
        self.add(Kind::Binary(primitive), self.width(a), &[*a, *b])
    }

    fn compare(&self, relation: Relation, a: &Wire, b: &Wire) -> Wire {
        self.add(Kind::Compare(relation), 0, &[*a, *b])
    }

    fn resize(&self, word: &Wire, width: u32, signed: bool) -> Wire {
        self.add(Kind::Resize { signed: signed && width > self.width(word) }, width, &[*word])
    }

    fn count(&self, counting: Counting, word: &Wire) -> Wire {
        self.add(Kind::Count(counting), self.width(word), &[*word])
    }

    fn reverse(&self, word: &Wire, group: u32) -> Wire {
        self.add(Kind::Reverse { group }, self.width(word), &[*word])
    }

    fn choose(&self, condition: Wire, a: &Wire, b: &Wire) -> Wire {
        self.add(Kind::Choose, self.width(a), &[condition, *a, *b])
    }

    fn truth(&self, value: bool) -> Wire {
        if value { Wire::TRUE } else { Wire::FALSE }
    }

    fn not(&self, a: Wire) -> Wire {
        self.add(Kind::Not, 0, &[a])
    }

    fn and(&self, a: Wire, b: Wire) -> Wire {
        self.add(Kind::And, 0, &[a, b])
    }

    fn choose_truth(&self, condition: Wire, a: Wire, b: Wire) -> Wire {
        if a == b { a } else { self.or(self.and(condition, a), self.and(self.not(condition), b)) }
    }

    fn float(&self, primitive: FloatPrimitive, format: Format, operands: &[Wire]) -> Option<Wire> {
        Some(self.add(Kind::Float(primitive, format), format.width(), operands))
    }

    fn float_to_int(
        &self,
        format: Format,
        x: &Wire,
        width: u32,
        signed: bool,
    ) -> Option<(Wire, Wire)> {
        let fits = self.add(Kind::Fits { format, width, signed }, 0, &[*x]);
        Some((self.add(Kind::ToInt { format, signed }, width, &[*x]), fits))
    }
}
