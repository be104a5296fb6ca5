//! States a rule that tests `reassoc` or `afn` over the real numbers, which is what they grant.
//!
//! A matched op without such a flag still rounds, by an unknown function. A condition that has no
//! meaning over the reals is left out, which only makes the claim stronger. What is no real number
//! is left to [`super::special`].

use std::fmt::Write;

use super::claim::freedom;
use crate::dialect::rounding::rounds;
use crate::dialect::scalar::Operator::{self, *};
use crate::pdl::equation::{Condition, Equation, Term, TermKind, TypeBound};
use crate::verify::smt::rounding::rational;
use crate::verify::smt::solver::Query;

/// The query whether the two sides can differ where the matched one is a real number.
pub(super) fn query(equation: &Equation) -> Option<Query> {
    let mut writer =
        Writer { equation, script: String::new(), terms: Vec::new(), calls: Vec::new() };
    for term in &equation.terms {
        let name = writer.term(term).map(|(sort, text)| {
            let name = format!("t{}", writer.terms.len());
            let _ = writeln!(writer.script, "(define-const {name} {sort} {text})");
            name
        });
        writer.terms.push(name);
    }
    for condition in &equation.conditions {
        let assumed = match *condition {
            Condition::Holds(term) => writer.terms[term].clone(),
            Condition::Unproved(term) if equation.terms[term].constant => {
                writer.terms[term].as_ref().map(|term| format!("(not {term})"))
            }
            _ => None,
        };
        assumed.into_iter().for_each(|assumed| writer.assert(assumed));
    }
    writer.relate_calls();
    let (root, result) =
        (writer.terms[equation.root].clone()?, writer.terms[equation.result].clone()?);
    writer.assert(format!("(distinct {root} {result})"));
    Some(Query { script: writer.script, tactic: "qfnra-nlsat", shown: Vec::new() })
}

/// A value of a function that the solver does not know. No operator stands for rounding.
#[derive(Clone)]
struct Call {
    function: Option<Operator>,
    arguments: Vec<String>,
    value: String,
}

struct Writer<'a> {
    equation: &'a Equation,
    script: String,
    /// The name of each term that has a meaning here.
    terms: Vec<Option<String>>,
    calls: Vec<Call>,
}

impl Writer<'_> {
    fn assert(&mut self, truth: String) {
        let _ = writeln!(self.script, "(assert {truth})");
    }

    fn call(&mut self, function: Option<Operator>, arguments: &[String]) -> String {
        let value = format!("c{}", self.calls.len());
        let _ = writeln!(self.script, "(declare-const {value} Real)");
        self.calls.push(Call { function, arguments: arguments.to_vec(), value: value.clone() });
        value
    }

    /// A term's sort and text.
    fn term(&mut self, term: &Term) -> Option<(&'static str, String)> {
        let sort = match self.equation.types[term.ty] {
            TypeBound::IntOf(1) => "Bool",
            TypeBound::Float => "Real",
            _ => return None,
        };
        let text = match term.kind {
            TermKind::Variable | TermKind::Symbol => {
                let _ = writeln!(self.script, "(declare-const v{} {sort})", self.terms.len());
                format!("v{}", self.terms.len())
            }
            TermKind::Float(number) if number.is_finite() => rational(number),
            TermKind::Apply { operator, ref operands, .. } => {
                let names: Vec<_> =
                    operands.iter().map(|&at| self.terms[at].clone()).collect::<Option<_>>()?;
                let exponent = match self.equation.terms[*operands.last()?].kind {
                    TermKind::Float(number) => Some(number),
                    _ => None,
                };
                let exact =
                    self.apply(operator, &names, exponent, term.matched || term.constant)?;
                if rounds(operator) && term.matched && !term.constant && freedom(term).is_empty() {
                    self.call(None, &[exact])
                } else {
                    exact
                }
            }
            _ => return None,
        };
        Some((sort, text))
    }

    /// The exact result. If it `is_given`, its operands are taken to be in the operator's domain.
    fn apply(
        &mut self,
        operator: Operator,
        names: &[String],
        exponent: Option<f64>,
        is_given: bool,
    ) -> Option<String> {
        let (a, b) = (names.first()?, names.last()?);
        let domain = match operator {
            FDiv => format!("(distinct {b} 0.0)"),
            Sqrt => format!("(>= {a} 0.0)"),
            Rsqrt | Log | Log2 | Log10 => format!("(> {a} 0.0)"),
            Pow => match exponent {
                Some(..0.0) if exponent?.fract() == 0.0 => format!("(distinct {a} 0.0)"),
                Some(..0.0) => format!("(> {a} 0.0)"),
                Some(number) if number.fract() != 0.0 => format!("(>= {a} 0.0)"),
                _ => "true".into(),
            },
            _ => "true".into(),
        };
        if is_given {
            self.assert(domain);
        }
        let function = match operator {
            FAdd => "+",
            FSub | FNeg => "-",
            FMul => "*",
            FDiv => "/",
            FOEq | FUEq => "=",
            FONe | FUNe => "distinct",
            FOLt | FULt => "<",
            FOLe | FULe => "<=",
            Select | SelectAll => "ite",
            And => "and",
            Or => "or",
            FOrd | FUno => return Some((operator == FOrd).to_string()),
            FExt | FTrunc => return Some(a.clone()),
            Fma | FMulAdd => return Some(format!("(+ (* {a} {}) {b})", names.get(1)?)),
            FAbs => return Some(format!("(ite (< {a} 0.0) (- {a}) {a})")),
            FMinimum | FMinNum | FMinAny => return Some(format!("(ite (< {a} {b}) {a} {b})")),
            FMaximum | FMaxNum | FMaxAny => return Some(format!("(ite (< {a} {b}) {b} {a})")),
            Rsqrt => return Some(format!("(/ 1.0 {})", self.call(Some(Sqrt), names))),
            Pow if exponent
                .is_some_and(|number| (2.0 * number).fract() == 0.0 && number.abs() <= 64.0) =>
            {
                let number = exponent?;
                let root = if number.fract() == 0.0 {
                    "1.0".into()
                } else {
                    self.call(Some(Sqrt), &names[..1])
                };
                let power =
                    format!("(* 1.0 {root}{})", format!(" {a}").repeat(number.abs() as usize));
                return Some(if number < 0.0 { format!("(/ 1.0 {power})") } else { power });
            }
            _ if operator.is_float() && !operator.is_cast() => {
                return Some(self.call(Some(operator), names));
            }
            _ => return None,
        };
        Some(format!("({function} {})", names.join(" ")))
    }

    /// States the laws of the unknown functions, for the values that the rule has.
    fn relate_calls(&mut self) {
        let calls = self.calls.clone();
        let like = |call: &Call| {
            calls.iter().filter(|other| other.function == call.function).collect::<Vec<_>>()
        };
        for call in &calls {
            let (x, fx) = (&call.arguments[0], &call.value);
            match call.function {
                Some(Sqrt) => self
                    .assert(format!("(=> (>= {x} 0.0) (and (>= {fx} 0.0) (= (* {fx} {fx}) {x})))")),
                Some(Exp | Exp2) => self.assert(format!("(> {fx} 0.0)")),
                _ => {}
            }
            for other in &calls {
                let (y, fy) = (&other.arguments[0], &other.value);
                if call.function == other.function {
                    let pairs = call.arguments.iter().zip(&other.arguments);
                    let equal: String = pairs.map(|(a, b)| format!(" (= {a} {b})")).collect();
                    self.assert(format!("(=> (and true{equal}) (= {fx} {fy}))"));
                }
                if matches!(
                    (call.function, other.function),
                    (Some(Exp), Some(Log)) | (Some(Exp2), Some(Log2))
                ) {
                    self.assert(format!("(=> (> {y} 0.0) (= (= {x} {fy}) (= {fx} {y})))"));
                }
            }
            for (second, third) in
                like(call).iter().flat_map(|&a| like(call).into_iter().map(move |b| (a, b)))
            {
                let (y, fy, z, fz) =
                    (&second.arguments[0], &second.value, &third.arguments[0], &third.value);
                match call.function {
                    Some(Exp | Exp2) => self.assert(format!("(=> (= {x} (+ {y} {z})) (= {fx} (* {fy} {fz})))")),
                    Some(Log | Log2 | Log10) => self.assert(format!(
                        "(=> (and (> {y} 0.0) (> {z} 0.0) (= {x} (* {y} {z}))) (= {fx} (+ {fy} {fz})))"
                    )),
                    _ => {}
                }
            }
        }
    }
}
