//! Writes a circuit in integer arithmetic, where facts about wide products and quotients have short
//! proofs that bits lack.
//!
//! A word stands for an integer that is congruent to it, and is reduced only where a gate reads it
//! as signed or unsigned. Most bitwise gates are left loose, so only "unsatisfiable" can be trusted.

use std::fmt::Write;

use ahash::AHashMap;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};

use super::circuit::{Circuit, Gate, Kind, Wire};
use super::products::{self, Division, Facts};
use super::solver::Query;
use crate::dialect::scalar::{Algebra, Primitive, Relation};

/// An integer term with its bounds.
#[derive(Clone)]
struct Number {
    term: String,
    low: BigInt,
    high: BigInt,
}

impl Number {
    fn literal(value: BigInt) -> Number {
        Number { term: numeral(&value), low: value.clone(), high: value }
    }
}

fn numeral(value: &BigInt) -> String {
    if value.is_negative() { format!("(- {})", value.abs()) } else { value.to_string() }
}

fn range(width: u32, signed: bool) -> (BigInt, BigInt) {
    let low = if signed { -(BigInt::one() << (width - 1)) } else { BigInt::zero() };
    let high = &low + (BigInt::one() << width) - 1;
    (low, high)
}

/// Who reasons about products of unknowns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Products {
    /// z3, which is quick on a few of them.
    BySolver,
    /// The query itself, which lists the facts that nested divisions need.
    ByLemmas,
}

/// The query whether `goal` can hold, with products taken of signed or of unsigned values.
pub(super) fn query(circuit: &Circuit, goal: Wire, signed: bool, products: Products) -> Query {
    let mut writer = Writer {
        circuit,
        signed,
        script: String::new(),
        names: 0,
        words: AHashMap::new(),
        views: AHashMap::new(),
        facts: Facts::default(),
        defined: AHashMap::new(),
    };
    for wire in circuit.cone(&[goal]) {
        let gate = circuit.gate(wire);
        if gate.width == 0 {
            let line = match writer.truth(&gate) {
                Some(term) => format!("(define-const {} Bool {term})\n", truth_name(wire)),
                None => format!("(declare-const {} Bool)\n", truth_name(wire)),
            };
            writer.script.push_str(&line);
        } else {
            let number = writer.word(&gate);
            writer.words.insert(wire, number);
        }
    }
    writer.assert(truth_name(goal));
    let (lemmas, tactic) = match products {
        Products::BySolver => (String::new(), "(then simplify propagate-values solve-eqs smt)"),
        Products::ByLemmas => (writer.facts.lemmas(), products::LINEAR),
    };
    Query { script: writer.script + &lemmas, tactic, shown: Vec::new() }
}

fn truth_name(wire: Wire) -> String {
    format!("t{}", wire.index())
}

/// With how many earlier divisions each is compared.
const MOST_RELATED: usize = 16;

struct Writer<'a> {
    circuit: &'a Circuit,
    /// How a word is read where either way would do.
    signed: bool,
    script: String,
    names: usize,
    words: AHashMap<Wire, Number>,
    /// Words as signed or unsigned values.
    views: AHashMap<(Wire, bool), Number>,
    facts: Facts,
    /// The name of each defined term.
    defined: AHashMap<String, String>,
}

impl Writer<'_> {
    fn assert(&mut self, term: String) {
        let _ = writeln!(self.script, "(assert {term})");
    }

    fn fresh(&mut self, (low, high): (BigInt, BigInt)) -> Number {
        self.names += 1;
        let term = format!("n{}", self.names);
        let _ = writeln!(self.script, "(declare-const {term} Int)");
        self.assert(format!("(<= {} {term} {})", numeral(&low), numeral(&high)));
        Number { term, low, high }
    }

    fn define(&mut self, term: String, low: BigInt, high: BigInt) -> Number {
        let name = self.defined.entry(term).or_insert_with_key(|term| {
            self.names += 1;
            let _ = writeln!(self.script, "(define-const n{} Int {term})", self.names);
            format!("n{}", self.names)
        });
        Number { term: name.clone(), low, high }
    }

    /// The signed or unsigned value of a word.
    fn view(&mut self, wire: Wire, signed: bool) -> Number {
        if let Some(bits) = self.circuit.value(wire) {
            return Number::literal(bits.to_bigint(signed));
        }
        if let Some(known) = self.views.get(&(wire, signed)) {
            return known.clone();
        }
        let width = self.circuit.width(&wire);
        let (low, high) = range(width, signed);
        let modulus = BigInt::one() << width;
        let word = self.words[&wire].clone();
        let x = &word.term;
        let view = if low <= word.low && word.high <= high {
            word
        } else if &low - &modulus <= word.low && word.high <= &high + &modulus {
            let (least, most) = (numeral(&low), numeral(&high));
            let term = format!(
                "(ite (< {x} {least}) (+ {x} {modulus}) (ite (> {x} {most}) (- {x} {modulus}) {x}))"
            );
            self.define(term, low, high)
        } else {
            let shifted = if signed { format!("(- {x} {})", numeral(&low)) } else { x.clone() };
            let reduced = format!("(+ (mod {shifted} {modulus}) {})", numeral(&low));
            let inside = format!("(<= {} {x} {})", numeral(&low), numeral(&high));
            let view = self.fresh((low, high));
            self.assert(format!("(and (= {0} {reduced}) (=> {inside} (= {0} {x})))", view.term));
            self.facts.equals.push((view.term.clone(), x.clone()));
            view
        };
        self.views.insert((wire, signed), view.clone());
        view
    }

    fn truth(&mut self, gate: &Gate) -> Option<String> {
        Some(match (&gate.kind, &*gate.operands) {
            (Kind::Truth(value), _) => value.to_string(),
            (Kind::Not, &[a]) => format!("(not {})", truth_name(a)),
            (Kind::And, &[a, b]) => format!("(and {} {})", truth_name(a), truth_name(b)),
            (&Kind::Compare(relation), &[a, b]) => {
                let (function, signed) = match relation {
                    Relation::Eq => ("=", self.signed),
                    _ => ("<", relation == Relation::LtS),
                };
                format!("({function} {} {})", self.view(a, signed).term, self.view(b, signed).term)
            }
            _ => return None,
        })
    }

    fn word(&mut self, gate: &Gate) -> Number {
        let signed = self.signed;
        match (&gate.kind, &*gate.operands) {
            (Kind::Constant(bits), _) => Number::literal(bits.to_bigint(signed)),
            (&Kind::Resize { signed }, &[a]) if gate.width > self.circuit.width(&a) => {
                self.view(a, signed)
            }
            (Kind::Resize { .. }, &[a]) => self.words[&a].clone(),
            (Kind::Choose, &[condition, a, b]) => {
                let (a, b) = (self.view(a, signed), self.view(b, signed));
                let term = format!("(ite {} {} {})", truth_name(condition), a.term, b.term);
                self.define(term, a.low.min(b.low), a.high.max(b.high))
            }
            (&Kind::Binary(primitive), &[a, b]) => self.binary(primitive, gate.width, a, b),
            _ => self.fresh(range(gate.width, signed)),
        }
    }

    fn binary(&mut self, primitive: Primitive, width: u32, a: Wire, b: Wire) -> Number {
        use Primitive::*;
        let signed = matches!(primitive, DivS | RemS | ShrS)
            || self.signed && !matches!(primitive, DivU | RemU | ShrU);
        match primitive {
            Add | Sub => {
                let (x, y) = (self.view(a, signed), self.view(b, signed));
                match primitive {
                    Add => self.define(
                        format!("(+ {} {})", x.term, y.term),
                        x.low + y.low,
                        x.high + y.high,
                    ),
                    _ => self.define(
                        format!("(- {} {})", x.term, y.term),
                        x.low - y.high,
                        x.high - y.low,
                    ),
                }
            }
            Mul => {
                let (x, y) = (self.view(a, signed), self.view(b, signed));
                self.product(&x, &y)
            }
            Shl => {
                let (x, power) = (self.view(a, signed), self.power(b));
                self.product(&x, &power)
            }
            ShrS | ShrU => {
                let (x, power) = (self.view(a, signed), self.power(b));
                if power.low == power.high {
                    return self.divide_by_constant(&x, &power.low).0;
                }
                let quotient = self.fresh((x.low.min(BigInt::zero()), x.high.max(BigInt::zero())));
                let (x, p, q) = (x.term, power.term, &quotient.term);
                self.assert(format!("(and (<= (* {q} {p}) {x}) (< {x} (+ (* {q} {p}) {p})))"));
                quotient
            }
            DivS | DivU | RemS | RemU => {
                let (x, y) = (self.view(a, signed), self.view(b, signed));
                let (dividend, divisor) = (self.magnitude(&x), self.magnitude(&y));
                let (quotient, remainder) = self.divide(&dividend, &divisor, width);
                match primitive {
                    DivU => quotient,
                    RemU => remainder,
                    DivS => self
                        .negate_if(format!("(xor (< {} 0) (< {} 0))", x.term, y.term), &quotient),
                    _ => self.negate_if(format!("(< {} 0)", x.term), &remainder),
                }
            }
            And | Or | Xor => self.bitwise(primitive, width, a, b),
        }
    }

    fn product(&mut self, x: &Number, y: &Number) -> Number {
        let mut corners = [&x.low * &y.low, &x.low * &y.high, &x.high * &y.low, &x.high * &y.high];
        corners.sort();
        let [low, _, _, high] = corners;
        if x.low != x.high && y.low != y.high {
            let sizes = [x, y].map(|factor| self.magnitude(factor).term);
            self.facts.factors.extend([x.term.clone(), y.term.clone()].into_iter().chain(sizes));
        }
        self.define(format!("(* {} {})", x.term, y.term), low, high)
    }

    /// Two to the power of a shift amount, which beyond the width acts as the width does.
    fn power(&mut self, amount: Wire) -> Number {
        let width = self.circuit.width(&amount);
        let two_to = |exponent: u32| BigInt::one() << exponent;
        if let Some(bits) = self.circuit.value(amount) {
            return Number::literal(two_to(
                bits.to_u64().unwrap_or(u64::MAX).min(width.into()) as u32
            ));
        }
        let amount = self.view(amount, false).term;
        let cases: String =
            (0..width).map(|at| format!("(ite (= {amount} {at}) {} ", two_to(at))).collect();
        self.define(
            format!("{cases}{}{}", two_to(width), ")".repeat(width as usize)),
            BigInt::one(),
            two_to(width),
        )
    }

    fn negate_if(&mut self, condition: String, x: &Number) -> Number {
        let most = x.low.abs().max(x.high.abs());
        let result = self.define(format!("(ite {condition} (- {0}) {0})", x.term), -&most, most);
        let cases = [x.term.clone(), format!("(- {})", x.term)];
        self.facts.equals.extend(cases.map(|case| (result.term.clone(), case)));
        result
    }

    fn magnitude(&mut self, x: &Number) -> Number {
        if !x.low.is_negative() {
            x.clone()
        } else if x.low == x.high {
            Number::literal(x.low.abs())
        } else {
            Number { low: BigInt::zero(), ..self.negate_if(format!("(< {} 0)", x.term), x) }
        }
    }

    /// The quotient that rounds down, and its remainder, for a positive divisor.
    fn divide_by_constant(&mut self, x: &Number, divisor: &BigInt) -> (Number, Number) {
        let (low, high) = (x.low.div_floor(divisor), x.high.div_floor(divisor));
        let quotient = self.define(format!("(div {} {divisor})", x.term), low, high);
        (quotient, self.define(format!("(mod {} {divisor})", x.term), BigInt::zero(), divisor - 1))
    }

    /// The quotient and the remainder of two natural numbers.
    fn divide(&mut self, x: &Number, y: &Number, width: u32) -> (Number, Number) {
        if y.low == y.high && y.low.is_positive() {
            return self.divide_by_constant(x, &y.low);
        }
        let same = |known: &&Division| known.dividend == x.term && known.divisor == y.term;
        let bounds = [range(width, false), (BigInt::zero(), x.high.clone())];
        if let Some(known) = self.facts.divisions.iter().find(same) {
            let number = |term: &String, (low, high)| Number { term: term.clone(), low, high };
            let [quotient, remainder] = bounds;
            return (number(&known.quotient, quotient), number(&known.remainder, remainder));
        }
        let [quotient, remainder] = bounds.map(|bounds| self.fresh(bounds));
        let (x, y, q, r) = (&x.term, &y.term, &quotient.term, &remainder.term);
        self.assert(format!("(= {x} (+ (* {q} {y}) {r}))"));
        // All but the remainder's bound follows, and spares the solver nonlinear steps.
        self.assert(format!(
            "(ite (= {y} 0) (and (= {q} {}) (= {r} {x})) (and (< {r} {y}) (<= {q} {x}) (= (= {q} 0) (< {x} {y}))))",
            quotient.high
        ));
        for at in 0..self.facts.divisions.len().min(MOST_RELATED) {
            let Division { dividend, divisor, quotient: other_q, remainder: other_r } =
                &self.facts.divisions[at];
            self.assert(format!(
                "(=> (and (= {x} {dividend}) (= {y} {divisor}) (> {y} 0)) (and (= {q} {other_q}) (= {r} {other_r})))"
            ));
        }
        let [dividend, divisor] = [x, y].map(String::clone);
        self.facts.divisions.push(Division {
            dividend,
            divisor,
            quotient: q.clone(),
            remainder: r.clone(),
        });
        (quotient, remainder)
    }

    fn bitwise(&mut self, primitive: Primitive, width: u32, a: Wire, b: Wire) -> Number {
        let constant =
            [(a, b), (b, a)].into_iter().find_map(|(x, mask)| Some((x, self.circuit.value(mask)?)));
        match (primitive, constant) {
            (Primitive::Xor, Some((x, mask))) if mask.is_ones() => {
                let x = self.view(x, self.signed);
                return self.define(format!("(- (- 1) {})", x.term), -1 - x.high, -1 - x.low);
            }
            (Primitive::And, Some((x, mask)))
                if mask.leading_zeros() + mask.count_ones() + mask.trailing_zeros() == width =>
            {
                let (x, unit) = (self.view(x, self.signed), BigInt::one() << mask.trailing_zeros());
                let above = if unit.is_one() { x } else { self.divide_by_constant(&x, &unit).0 };
                let field =
                    self.divide_by_constant(&above, &(BigInt::one() << mask.count_ones())).1;
                return self.product(&field, &Number::literal(unit));
            }
            _ => {}
        }
        let result = self.fresh(range(width, true));
        let (x, y) = (self.view(a, true).term, self.view(b, true).term);
        let function = format!("{primitive:?}").to_lowercase();
        self.assert(format!("(= (< {} 0) ({function} (< {x} 0) (< {y} 0)))", result.term));
        result
    }
}
