//! Checks one rule, with the solver or without.

use super::claim::{Claim, further_flags, is_relaxed};
use super::report::{Counterexample, Direction, Verdict};
use super::typing::{Palette, telling_widths, typings, typings_at, widest};
use super::{reals, sample, special};
use crate::dialect::scalar::{Flags, Lane};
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

/// A proved rule is also tested at each width up to this one, and at the widths [`WIDE`].
const EVERY_WIDTH_TO: u32 = 66;
const WIDE: [u32; 7] = [80, 96, 127, 128, 129, 256, 512];

/// The widest integers at which the solver looks for a counterexample.
const WIDEST_SOLVED: u32 = 512;

/// The types for which a [`Verdict`] speaks. A rule also fires at the others.
pub const BOUNDS: &str = "proofs cover i1, i7, i8, i16, i32, i64, index, f16, bf16, f32 and f64; \
    rules fire at other types too, of which a sample is tested";

fn directions(equation: &Equation) -> &'static [Direction] {
    if equation.one_way { &[Direction::Forward] } else { &[Direction::Forward, Direction::Reverse] }
}

/// Tests a rule as the kind that it has, with no solver, and counts the cases that it applied to.
pub fn test_equation(equation: &Equation) -> Result<usize, Box<Counterexample>> {
    let cases = sample::search(equation, directions(equation), &sample::THOROUGH)?;
    special::search(equation)?;
    Ok(cases + sample::search_further(equation, directions(equation), [65, 128].into_iter())?)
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
    let widths = (2..=EVERY_WIDTH_TO).chain(WIDE);
    let further = special::search(equation)
        .and_then(|()| sample::search_further(equation, directions(equation), widths));
    let applies_further = further.as_ref().is_ok_and(|&cases| cases > 0);
    let further = match further {
        Err(found) if found.direction == Direction::Forward => {
            return Ok(Verdict::Counterexample(found));
        }
        further => further.err(),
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
    let found = if further.is_some() { further } else { refute_further(&mut decider, equation)? };
    Ok(match found {
        Some(found) => Verdict::Counterexample(found),
        None if applies => proved,
        None if applies_further => {
            Verdict::Unknown("it applies only at types at which rules are not proved".into())
        }
        None => Verdict::Unknown("its conditions never hold".into()),
    })
}

/// Asks the solver briefly for a counterexample at the widths that the rule's literals point to.
fn refute_further(
    decider: &mut Decider,
    equation: &Equation,
) -> Result<Option<Box<Counterexample>>, Error> {
    let is_new = |width: &u32| *width <= WIDEST_SOLVED && !PROVED_AT.widths.contains(width);
    let widths = telling_widths(equation).into_iter().chain([128]).filter(is_new);
    for typing in widths.flat_map(|width| typings_at(equation, width)) {
        let Some(claim) = Claim::new(equation, &typing, Flags::empty()) else { continue };
        for &direction in directions(equation) {
            let fails = claim.fails(direction);
            if let Some(inputs) = decider.find(&claim.circuit, fails)?
                && let Some(found) = claim.counterexample(direction, fails, &inputs)
            {
                return Ok(Some(Box::new(found)));
            }
        }
    }
    Ok(None)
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
