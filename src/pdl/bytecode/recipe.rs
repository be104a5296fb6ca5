//! What a scalar rule does once its shape has matched: compute constants, ask the analyses, build.
//!
//! Each of the three stages is straight-line code over slots, one for each term of the equation.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Reg, number};
use crate::dialect::scalar::Operator;
use crate::pdl::equation::{Bound, Condition, Equation, TermId, TermKind, TypeBound, TypeVar};

/// Where a stage keeps the value of a term.
pub(crate) type Slot = u16;

/// A type, as a match determines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Ty {
    /// That of a matched class.
    Of(Reg),
    /// Integers of this width, in the shape of the root.
    Int(u32),
}

/// A step on constants. The match is dropped if it has no defined result.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Calculation {
    Read {
        out: Slot,
        class: Reg,
        ty: Ty,
    },
    Int {
        out: Slot,
        value: i64,
        ty: Ty,
    },
    /// An integer that does not fit 64 bits, by its halves.
    WideInt {
        out: Slot,
        high: i64,
        low: u64,
        ty: Ty,
    },
    Float {
        out: Slot,
        value: f64,
        ty: Ty,
    },
    SignedLimit {
        out: Slot,
        greatest: bool,
        ty: Ty,
    },
    Width {
        out: Slot,
        of: Ty,
        ty: Ty,
    },
    Known {
        out: Slot,
        bound: Bound,
        class: Reg,
    },
    Apply {
        out: Slot,
        #[serde(with = "number")]
        operator: Operator,
        operands: [Slot; 3],
        from: Ty,
        to: Ty,
    },
    /// The slot holds the constant that is in `class`.
    Expect {
        slot: Slot,
        class: Reg,
        ty: Ty,
    },
    /// The `i1` in the slot is `value`.
    Require {
        slot: Slot,
        value: bool,
    },
    Differ(Ty, Ty),
}

/// Where to find what is known of a value.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Known {
    Class(Reg),
    Slot(Slot),
}

/// A step on what is known of values.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Probe {
    Constant {
        slot: Slot,
        ty: Ty,
    },
    Apply {
        out: Slot,
        #[serde(with = "number")]
        operator: Operator,
        operands: [Known; 3],
        from: Ty,
        to: Ty,
    },
    /// Whether the `i1` is known to be true is `proved`.
    Require {
        known: Known,
        proved: bool,
    },
    /// `a & b == 0`, where each side is inverted if it says so. It is common and hot, and needs
    /// only known bits.
    Disjoint {
        sides: [(Known, bool); 2],
        ty: Ty,
    },
}

/// A step on classes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Build {
    Class {
        out: Slot,
        class: Reg,
    },
    Constant {
        slot: Slot,
        ty: Ty,
    },
    /// Adds a node, or with `only_find` drops the match unless it is there.
    Node {
        out: Slot,
        #[serde(with = "number")]
        operator: Operator,
        operands: [Slot; 3],
        ty: Ty,
        only_find: bool,
    },
}

/// The compiled conditions and result of one scalar rule.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub rule: u32,
    pub calculations: Vec<Calculation>,
    /// The constants that the later stages use.
    pub exported: Vec<(Slot, Ty)>,
    pub probes: Vec<Probe>,
    pub builds: Vec<Build>,
    pub result: Slot,
    /// How many nodes it builds.
    pub size: u16,
    /// How many registers its path binds.
    pub registers: Reg,
    pub one_way: bool,
}

/// What the path of a rule leaves in registers.
pub(super) struct Bindings {
    pub terms: SmallVec<[Option<Reg>; 32]>,
    pub types: SmallVec<[Option<Reg>; 8]>,
    /// Constant terms, and the classes that must equal them.
    pub expected: SmallVec<[(TermId, Reg); 2]>,
}

impl Bindings {
    pub fn new(rule: &Equation) -> Self {
        Self {
            terms: SmallVec::from_elem(None, rule.terms.len()),
            types: SmallVec::from_elem(None, rule.types.len()),
            expected: SmallVec::new(),
        }
    }
}

#[derive(Clone, Copy)]
enum Stage {
    Calculated,
    Exported,
    Probed,
    Built,
}

struct Cook<'a> {
    rule: &'a Equation,
    bindings: &'a Bindings,
    recipe: Recipe,
    /// For each term, the stages that have it.
    done: SmallVec<[[bool; 4]; 32]>,
}

pub(super) fn compile(number: u32, rule: &Equation, bindings: &Bindings, registers: Reg) -> Recipe {
    let result = rule.result as Slot;
    let recipe =
        Recipe { rule: number, result, registers, one_way: rule.one_way, ..Recipe::default() };
    let done = SmallVec::from_elem([false; 4], rule.terms.len());
    let mut cook = Cook { rule, bindings, recipe, done };
    for &(term, class) in &bindings.expected {
        let slot = cook.calculate(term);
        let ty = cook.type_of(term);
        cook.recipe.calculations.push(Calculation::Expect { slot, class, ty });
    }
    for &condition in &rule.conditions {
        match condition {
            Condition::Holds(term) => cook.require(term, true),
            Condition::Unproved(term) => cook.require(term, false),
            Condition::Exists(term) => drop(cook.build(term, true)),
            Condition::Differ(a, b) => {
                let differ = Calculation::Differ(cook.ty(a), cook.ty(b));
                cook.recipe.calculations.push(differ);
            }
            Condition::NotConstant(_) => {}
        }
    }
    cook.build(rule.result, false);
    cook.recipe
}

impl Cook<'_> {
    fn ty(&self, ty: TypeVar) -> Ty {
        match (self.bindings.types[ty], self.rule.types[ty]) {
            (None, TypeBound::IntOf(width)) => Ty::Int(width),
            (class, _) => Ty::Of(class.unwrap_or(0)),
        }
    }

    fn type_of(&self, term: TermId) -> Ty {
        self.ty(self.rule.terms[term].ty)
    }

    /// Whether this is the first time that `stage` asks for `term`.
    fn is_new(&mut self, term: TermId, stage: Stage) -> bool {
        !std::mem::replace(&mut self.done[term][stage as usize], true)
    }

    /// What `each` gives for the operands of `term`. The first also fills the places left over.
    fn operands<T: Copy>(
        &mut self,
        term: TermId,
        mut each: impl FnMut(&mut Self, TermId) -> T,
    ) -> [T; 3] {
        let operands = self.rule.operands(term);
        [0, 1, 2].map(|at| each(self, *operands.get(at).unwrap_or(&operands[0])))
    }

    fn require(&mut self, term: TermId, value: bool) {
        if self.rule.terms[term].constant {
            let slot = self.calculate(term);
            return self.recipe.calculations.push(Calculation::Require { slot, value });
        }
        let and = self.other_operand(term, Operator::Eq, 0).filter(|_| value);
        let step = match and.and_then(|and| self.operands_of(and, Operator::And)) {
            Some(sides) => {
                let ty = self.type_of(sides[0]);
                let sides = sides.map(|side| match self.other_operand(side, Operator::Xor, -1) {
                    Some(inverted) => (self.probe(inverted), true),
                    None => (self.probe(side), false),
                });
                Probe::Disjoint { sides, ty }
            }
            None => Probe::Require { known: self.probe(term), proved: value },
        };
        self.recipe.probes.push(step);
    }

    /// The two operands of a term that applies `wanted` and is not matched.
    fn operands_of(&self, term: TermId, wanted: Operator) -> Option<[TermId; 2]> {
        match &self.rule.terms[term].kind {
            TermKind::Apply { operator, operands, .. }
                if *operator == wanted && self.bindings.terms[term].is_none() =>
            {
                operands[..].try_into().ok()
            }
            _ => None,
        }
    }

    /// The `x` of a term `wanted(x, literal)`.
    fn other_operand(&self, term: TermId, wanted: Operator, literal: i128) -> Option<TermId> {
        let [other, constant] = self.operands_of(term, wanted)?;
        (self.rule.terms[constant].kind == TermKind::Int(literal)).then_some(other)
    }

    fn calculate(&mut self, term: TermId) -> Slot {
        let (out, ty, rule) = (term as Slot, self.type_of(term), self.rule);
        if !self.is_new(term, Stage::Calculated) {
            return out;
        }
        let class_of = |term: TermId| self.bindings.terms[term].unwrap_or(0);
        let step = match rule.terms[term].kind {
            TermKind::Variable | TermKind::Symbol => {
                Calculation::Read { out, class: class_of(term), ty }
            }
            TermKind::Int(value) => match i64::try_from(value) {
                Ok(value) => Calculation::Int { out, value, ty },
                Err(_) => {
                    Calculation::WideInt { out, high: (value >> 64) as i64, low: value as u64, ty }
                }
            },
            TermKind::Float(value) => Calculation::Float { out, value, ty },
            TermKind::SignedMin => Calculation::SignedLimit { out, greatest: false, ty },
            TermKind::SignedMax => Calculation::SignedLimit { out, greatest: true, ty },
            TermKind::Width(of) => Calculation::Width { out, of: self.ty(of), ty },
            TermKind::Known(bound, of) => Calculation::Known { out, bound, class: class_of(of) },
            TermKind::Apply { operator, ref operands, .. } => {
                let from = self.type_of(operands[0]);
                let operands = self.operands(term, Self::calculate);
                Calculation::Apply { out, operator, operands, from, to: ty }
            }
        };
        self.recipe.calculations.push(step);
        out
    }

    fn export(&mut self, term: TermId) -> (Slot, Ty) {
        let constant = (self.calculate(term), self.type_of(term));
        if self.is_new(term, Stage::Exported) {
            self.recipe.exported.push(constant);
        }
        constant
    }

    fn probe(&mut self, term: TermId) -> Known {
        let (out, rule) = (term as Slot, self.rule);
        if let Some(class) = self.bindings.terms[term] {
            return Known::Class(class);
        }
        if self.is_new(term, Stage::Probed) {
            let step = match rule.terms[term].kind {
                TermKind::Apply { operator, ref operands, .. } if !rule.terms[term].constant => {
                    let (from, to) = (self.type_of(operands[0]), self.type_of(term));
                    Probe::Apply {
                        out,
                        operator,
                        operands: self.operands(term, Self::probe),
                        from,
                        to,
                    }
                }
                _ => {
                    let (slot, ty) = self.export(term);
                    Probe::Constant { slot, ty }
                }
            };
            self.recipe.probes.push(step);
        }
        Known::Slot(out)
    }

    fn build(&mut self, term: TermId, only_find: bool) -> Slot {
        let (out, rule) = (term as Slot, self.rule);
        if !self.is_new(term, Stage::Built) {
            return out;
        }
        let step = match (self.bindings.terms[term], &rule.terms[term].kind) {
            (Some(class), _) => Build::Class { out, class },
            (None, &TermKind::Apply { operator, .. }) if !rule.terms[term].constant => {
                let operands = self.operands(term, |this, operand| this.build(operand, only_find));
                self.recipe.size += u16::from(!only_find);
                Build::Node { out, operator, operands, ty: self.type_of(term), only_find }
            }
            _ => {
                let (slot, ty) = self.export(term);
                Build::Constant { slot, ty }
            }
        };
        self.recipe.builds.push(step);
        out
    }
}
