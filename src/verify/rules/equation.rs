//! Checks one rule, with the solver or without.

use super::claim::{Claim, further_flags, is_relaxed};
use super::report::{Counterexample, Direction, Verdict};
use super::typing::{Palette, typings, widest};
use super::{reals, sample};
use crate::dialect::scalar::Lane;
use crate::ir::{Error, FloatKind};
use crate::pdl::equation::Equation;
use crate::verify::smt::decide::Decider;
use crate::verify::smt::solver::Answer;
use crate::verify::smt::{Budget, Solver};

/// The types at which rules are proved.
const PROVED_AT: Palette = Palette {
    widths: &[1, 7, 8, 16, 32, 64],
    floats: &[FloatKind::F16, FloatKind::BF16, FloatKind::F32, FloatKind::F64],
};

fn directions(equation: &Equation) -> &'static [Direction] {
    if equation.one_way { &[Direction::Forward] } else { &[Direction::Forward, Direction::Reverse] }
}

/// Tests a rule as the kind that it has, with no solver, and counts the cases that it applied to.
pub fn test_equation(equation: &Equation) -> Result<usize, Box<Counterexample>> {
    sample::search(equation, directions(equation), &sample::THOROUGH)
}

/// Whether a quick test shows that a rule's matched term may not stand for its result.
pub fn refutes_reverse(equation: &Equation) -> bool {
    sample::search(equation, &[Direction::Reverse], &sample::QUICK).is_err()
}

/// Proves a rule as the kind that it has. Each question to the solver gets `budget`.
pub fn prove_equation(
    solver: &mut Solver,
    equation: &Equation,
    budget: Budget,
) -> Result<Verdict, Error> {
    // A rule's author needs to hear of a wrong rule before one that is only of the wrong kind.
    let forward = sample::search(equation, &[Direction::Forward], &sample::QUICK);
    let mut applies = match forward {
        Ok(cases) => cases > 0,
        Err(found) => return Ok(Verdict::Counterexample(found)),
    };
    let proved = if equation.one_way { Verdict::OneWay } else { Verdict::Proved };
    solver.reset()?;
    if is_relaxed(equation) {
        let answer =
            reals::query(equation).map(|query| solver.check(&query, budget.0)).transpose()?;
        let unknown = Verdict::Unknown("not proved over the real numbers".into());
        return Ok(if answer == Some(Answer::No) { proved } else { unknown });
    }
    let Some(typings) = typings(equation, &PROVED_AT) else {
        return Ok(Verdict::Unknown("it has too many independent types".into()));
    };
    let mut decider = Decider::new(solver, budget);
    let mut reached = Vec::new();
    for typing in &typings {
        let claims =
            further_flags(equation).iter().filter_map(|&flags| Claim::new(equation, typing, flags));
        for claim in claims {
            if !applies {
                applies = decider.decide(&claim.circuit, claim.applies, &[])? != Answer::No;
            }
            for &direction in directions(equation) {
                let fails = claim.fails(direction);
                let found = match decider.decide(&claim.circuit, fails, &[])? {
                    Answer::No => continue,
                    Answer::Yes(inputs) => {
                        claim.counterexample(direction, fails, &inputs).map(Box::new)
                    }
                    Answer::Unknown => None,
                };
                return Ok(match found.or_else(|| test_equation(equation).err()) {
                    Some(found) => Verdict::Counterexample(found),
                    None => Verdict::Unknown(progress(&reached, widest(equation, typing))),
                });
            }
        }
        reached.extend(widest(equation, typing).filter(|lane| !reached.contains(lane)));
    }
    Ok(if applies { proved } else { Verdict::Unknown("its conditions never hold".into()) })
}

fn progress(reached: &[Lane], stuck: Option<Lane>) -> String {
    let lanes: Vec<_> =
        reached.iter().filter(|&&lane| Some(lane) != stuck).map(Lane::to_string).collect();
    let stuck = stuck.map_or(String::new(), |lane| format!(" at {lane}"));
    if lanes.is_empty() {
        return format!("the solver gave up{stuck}");
    }
    format!("proved at {}; the solver gave up{stuck}", lanes.join(", "))
}
