//! What a check of a rule finds, and how it reads.

use std::fmt;

use crate::dialect::scalar::{Constant, Flags, Format, Lane, float_to_f64};
use crate::pdl::equation::{Equation, TermId, TermKind};

/// Which side of a rule replaces which.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// As the rule is written.
    Forward,
    /// The matched term replaces the result, as it may if the rule is an equality.
    Reverse,
}

/// What is known of a rule. A proof covers the types that [`BOUNDS`](super::BOUNDS) names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The rule is an equality, and each side refines the other.
    Proved,
    /// The rule is one-way, and its result refines what it matches.
    OneWay,
    /// The rule is wrong.
    Counterexample(Box<Counterexample>),
    /// It is neither proved nor refuted, for this reason.
    Unknown(String),
}

impl Verdict {
    /// Whether the rule is proved as the kind that it has.
    pub fn is_sound(&self) -> bool {
        matches!(self, Verdict::Proved | Verdict::OneWay)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Verdict::Proved => f.write_str("proved"),
            Verdict::OneWay => f.write_str("one-way"),
            Verdict::Counterexample(found) => write!(f, "counterexample\n{found}"),
            Verdict::Unknown(reason) => write!(f, "unknown: {reason}"),
        }
    }
}

/// A term of a rule, with its value in a counterexample.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The term as text. Variables are `x0`, `x1`..., and constants `c0`, `c1`...
    pub term: String,
    pub lane: Lane,
    /// `None` if computing it is undefined behaviour.
    pub value: Option<Constant>,
}

/// Values on which a step of a rule is no refinement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    pub direction: Direction,
    /// The variables, constants and known bounds.
    pub inputs: Vec<Binding>,
    /// The matched term.
    pub root: Binding,
    /// The term that replaces it.
    pub result: Binding,
    /// The fast-math flags that every float op has, besides those that the rule tests.
    pub flags: Flags,
}

impl Counterexample {
    pub(super) fn new(
        equation: &Equation,
        direction: Direction,
        flags: Flags,
        values: &[(Lane, Option<Constant>)],
    ) -> Counterexample {
        let texts = term_texts(equation);
        let bind = |id: TermId| Binding {
            term: texts[id].clone(),
            lane: values[id].0,
            value: values[id].1.clone(),
        };
        let is_input = |&id: &TermId| {
            matches!(
                equation.terms[id].kind,
                TermKind::Variable | TermKind::Symbol | TermKind::Known(..)
            )
        };
        let inputs = (0..values.len()).filter(is_input).map(bind).collect();
        Counterexample {
            direction,
            inputs,
            root: bind(equation.root),
            result: bind(equation.result),
            flags,
        }
    }
}

/// Shared terms could make a text exponentially long.
const LONGEST_OPERAND: usize = 200;

fn flag_words(flags: Flags) -> String {
    flags.iter_names().map(|(name, _)| format!(" {}", name.to_lowercase())).collect()
}

fn term_texts(equation: &Equation) -> Vec<String> {
    let mut texts = Vec::<String>::new();
    let (mut variables, mut symbols) = (0.., 0..);
    for term in &equation.terms {
        let short =
            |id: &TermId| if texts[*id].len() > LONGEST_OPERAND { "..." } else { &texts[*id] };
        texts.push(match &term.kind {
            TermKind::Variable => format!("x{}", variables.next().unwrap_or(0)),
            TermKind::Symbol => format!("c{}", symbols.next().unwrap_or(0)),
            TermKind::Int(number) => number.to_string(),
            TermKind::Float(number) => format!("{number:?}"),
            TermKind::SignedMin => "smin".into(),
            TermKind::SignedMax => "smax".into(),
            TermKind::Width(_) => "width".into(),
            TermKind::Known(bound, of) => format!("{bound:?}({})", short(of)),
            TermKind::Apply { operator, operands, flags } => {
                let operands: Vec<_> = operands.iter().map(short).collect();
                format!(
                    "{}{}({})",
                    operator.name().to_lowercase(),
                    flag_words(*flags),
                    operands.join(", ")
                )
            }
        });
    }
    texts
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Binding { term, lane, value } = self;
        match (value, Format::of_lane(*lane)) {
            (None, _) => write!(f, "{term} is undefined behaviour"),
            (Some(Constant::Poison), _) => write!(f, "{term} = poison : {lane}"),
            (Some(Constant::Bits(bits)), None) => write!(f, "{term} = {bits} : {lane}"),
            (Some(Constant::Bits(bits)), Some(format)) => {
                write!(
                    f,
                    "{term} = {:?} ({:#x}) : {lane}",
                    float_to_f64(format, bits),
                    bits.to_biguint()
                )
            }
        }
    }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for input in &self.inputs {
            writeln!(f, "  with     {input}")?;
        }
        if !self.flags.is_empty() {
            writeln!(f, "  with    {} on every float op", flag_words(self.flags))?;
        }
        write!(f, "  matched  {}\n  result   {}", self.root, self.result)?;
        if self.direction == Direction::Reverse {
            f.write_str(
                "\n  the rule is an equality, but its reverse fails; mark its root `OneWay`",
            )?;
        }
        Ok(())
    }
}

impl std::error::Error for Counterexample {}
