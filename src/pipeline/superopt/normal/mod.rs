//! Normal forms for polynomials and mixed Boolean-arithmetic, and short programs for them.
//!
//! Terms with equal forms give equal bits wherever neither is poison, which is a proof that needs no
//! solver. Whatever is not ring arithmetic or a bitwise op becomes a variable.

mod circuits;
mod factor;
mod linear;
mod polynomial;

use ahash::AHashMap;

use super::terms::{Kind, Op, TermId, Terms};
use crate::dialect::scalar::Operator::{Add, And, Mul, Or, Shl, Sub, Xor};
use polynomial::{Conjunction, Monomial, Polynomial};

/// Beyond these a product or a bitwise op is not multiplied out.
const MOST_TERMS: usize = 300;
const HIGHEST_DEGREE: usize = 64;

struct Variable {
    /// A term that computes it.
    term: TermId,
    /// For arithmetic under a bitwise op, what it equals. Forms hold this in place of the variable,
    /// except in conjunctions with others.
    definition: Option<Polynomial>,
}

/// The normal forms of the terms asked for so far, over one set of variables.
#[derive(Default)]
pub(super) struct Forms {
    variables: Vec<Variable>,
    forms: AHashMap<TermId, Polynomial>,
    /// The variable for an op, by its width and the reduced forms of its operands.
    opaque: AHashMap<(Op, u32, Vec<Polynomial>), Polynomial>,
}

impl Forms {
    /// Whether two terms have one normal form.
    pub fn are_equal(&mut self, terms: &Terms, a: TermId, b: TermId) -> bool {
        let (Some(a), Some(b)) = (self.of(terms, a), self.of(terms, b)) else { return false };
        a.plus(-1, &b).reduced().terms.is_empty()
    }

    /// The form of `id`, unless it is too wide or has too many variables.
    fn of(&mut self, terms: &Terms, id: TermId) -> Option<Polynomial> {
        for needed in terms.cone(&[id]) {
            if !self.forms.contains_key(&needed) && terms[needed].width <= 64 {
                let form =
                    self.compute(terms, needed).or_else(|| self.fresh(terms, needed, None))?;
                self.forms.insert(needed, form);
            }
        }
        self.forms.get(&id).cloned()
    }

    fn compute(&mut self, terms: &Terms, id: TermId) -> Option<Polynomial> {
        let (term, width) = (&terms[id], terms[id].width);
        let op = match term.kind {
            Kind::Input(_) => return None,
            Kind::Constant(bits) => return Some(Polynomial::constant(width, bits as i64)),
            Kind::Apply(op, _) => op,
        };
        let operands = term.operands.iter().map(|operand| self.forms.get(operand).cloned());
        let operands: Vec<Polynomial> = operands.collect::<Option<_>>()?;
        let amount = term.operands.get(1).and_then(|&operand| terms.constant_of(operand));
        let form = match (op, &operands[..], amount) {
            (Op::Scalar(Add), [a, b], _) => a.clone().plus(1, b),
            (Op::Scalar(Sub), [a, b], _) => a.clone().plus(-1, b),
            (Op::Scalar(Mul), [a, b], _) => are_small(a, b).then(|| a.times(b))?,
            (Op::Scalar(Shl), [a, _], Some(amount)) if amount < width.into() => {
                Polynomial::constant(width, 0).plus(1 << amount, a)
            }
            (Op::Scalar(Xor), [a, _], Some(bits)) if bits == super::terms::mask(width) => {
                a.complement()
            }
            (Op::Scalar(operator @ (And | Or | Xor)), [a, b], _) => {
                let x = self.as_bitwise(terms, term.operands[0], a)?;
                let y = self.as_bitwise(terms, term.operands[1], b)?;
                let both = self.expanded(are_small(&x, &y).then(|| x.and(&y))?);
                match operator {
                    And => both,
                    Or => a.clone().plus(1, b).plus(-1, &both),
                    _ => a.clone().plus(1, b).plus(-2, &both),
                }
            }
            _ => {
                let mut operands: Vec<_> = operands.iter().map(Polynomial::reduced).collect();
                if op.is_commutative() {
                    operands.sort();
                }
                let key = (op, width, operands);
                if !self.opaque.contains_key(&key) {
                    let variable = self.fresh(terms, id, None)?;
                    self.opaque.insert(key.clone(), variable);
                }
                self.opaque[&key].clone()
            }
        };
        (form.terms.len() <= MOST_TERMS && form.degree() <= HIGHEST_DEGREE).then_some(form)
    }

    fn fresh(
        &mut self,
        terms: &Terms,
        term: TermId,
        definition: Option<Polynomial>,
    ) -> Option<Polynomial> {
        let bit = Conjunction::checked_shl(1, self.variables.len() as u32)?;
        self.variables.push(Variable { term, definition });
        Some(Polynomial::unknown(terms[term].width, bit))
    }

    /// `form` as a bitwise function of variables, if need be of a new one that stands for it all.
    fn as_bitwise(&mut self, terms: &Terms, id: TermId, form: &Polynomial) -> Option<Polynomial> {
        let form = form.reduced();
        if let Some(bitwise) = self.contractions(&form).into_iter().find(Polynomial::is_bitwise) {
            return Some(bitwise);
        }
        let complement = form.complement();
        for (bit, definition) in self.definitions(Conjunction::MAX) {
            let variable = Polynomial::unknown(form.width, bit);
            if *definition == form {
                return Some(variable);
            } else if *definition == complement {
                return Some(variable.complement());
            }
        }
        self.fresh(terms, id, Some(form))
    }

    /// Those of the variables `among` that have definitions.
    fn definitions(&self, among: Conjunction) -> impl Iterator<Item = (Conjunction, &Polynomial)> {
        let variables = self.variables.iter().enumerate().filter(move |(i, _)| among >> i & 1 == 1);
        variables.filter_map(|(i, variable)| Some((1 << i, variable.definition.as_ref()?)))
    }

    /// A linear form with each lone variable replaced by its definition.
    fn expanded(&self, mut form: Polynomial) -> Polynomial {
        for (bit, definition) in self.definitions(Conjunction::MAX) {
            if let Some(factor) = form.terms.remove(&Monomial::of(bit)) {
                form = form.plus(factor, definition);
            }
        }
        form
    }

    /// `form`, and the likely ways to write it with lone variables in place of their definitions.
    fn contractions(&self, form: &Polynomial) -> Vec<Polynomial> {
        let mentioned = form.unknowns().into_iter().fold(0, |all, conjunction| all | conjunction);
        let mut ways = vec![form.clone()];
        for (bit, definition) in self.definitions(mentioned).take(3) {
            let zero = Polynomial::unknown(form.width, bit).plus(-1, definition);
            for way in ways.clone() {
                let leader = definition.terms.last_key_value();
                let ratio =
                    leader.and_then(|(monomial, &c)| way.coefficient(monomial).checked_div(c));
                let factors =
                    [1, -1].into_iter().chain(ratio.filter(|ratio| !(-1..=1).contains(ratio)));
                ways.extend(factors.map(|factor| way.clone().plus(factor, &zero)));
            }
        }
        ways
    }
}

fn are_small(a: &Polynomial, b: &Polynomial) -> bool {
    a.terms.len() * b.terms.len() <= 10 * MOST_TERMS
}
