//! Runs a function of two modules in the same worlds, and compares what they do.

use super::{Counterexample, Verdict};
use crate::ir::symbols::SymbolId;
use crate::verify::run::{Datum, Ending, Machine, Program, Seed, Trace};

/// How many times the fuel of the first module the second gets.
const FUEL_RATIO: u64 = 8;

/// After this many runs that are cut short, more would only take time.
const MOST_CUT_SHORT: usize = 4;

/// What is guessed at where floats differ by more than rounding seems to explain.
pub const ROUNDING: &str = "how fast-math ops round";

/// A function of the first module, and the one of that name in the second.
pub(super) type Pair = [SymbolId; 2];

/// Two modules under comparison.
pub(super) struct Runs<'a> {
    pub programs: [&'a Program<'a>; 2],
    /// The functions that a run may call first, to change what private variables hold.
    pub preludes: &'a [Pair],
    pub fuel: u64,
}

/// What one run shows.
pub(super) enum Outcome {
    Agrees,
    /// They agree up to rounding, with fast-math ops run as they are written.
    AgreesRoughly,
    /// They agree as far as they got, for this reason.
    CutShort(String),
    Undefined,
    /// They agree, but poison has stood for the result of a fast-math op.
    Hidden,
    Differs(Verdict),
}

impl Runs<'_> {
    /// Compares a function in `count` worlds.
    pub fn test(&self, function: Pair, seed: Seed, count: usize) -> Verdict {
        let width_of = |pair: Pair| self.programs[0].target_of(pair[0]).index_bits;
        let (mut agreed, mut cut_short) = (0, Vec::new());
        let (mut suspect, mut is_hidden, mut is_compared) = (None, false, false);
        for run in 0..count {
            let seed = seed.with(run as u64);
            let index_bits = width_of(function).unwrap_or(if run % 4 == 3 { 32 } else { 64 });
            let prelude = self.preludes.get(seed.with(1).below(2 * self.preludes.len() + 1));
            let prelude =
                prelude.filter(|&&pair| width_of(pair).is_none_or(|bits| bits == index_bits));
            match self.run(prelude.copied(), function, None, seed, index_bits) {
                Outcome::Agrees => agreed += 1,
                Outcome::AgreesRoughly => (agreed, is_compared) = (agreed + 1, true),
                Outcome::CutShort(reason) => cut_short.push(reason),
                Outcome::Undefined => {}
                Outcome::Hidden => is_hidden = true,
                Outcome::Differs(verdict @ Verdict::Counterexample(_)) => return verdict,
                // Another run may differ without a guess, or with a better one.
                Outcome::Differs(verdict) => {
                    if suspect.as_ref().is_none_or(Verdict::rests_on_rounding) {
                        suspect = suspect.filter(|_| verdict.rests_on_rounding()).or(Some(verdict));
                    }
                }
            }
            if cut_short.len() >= MOST_CUT_SHORT + agreed {
                break;
            }
        }
        if let Some(verdict) = suspect {
            return verdict;
        }
        match (agreed, cut_short.into_iter().next()) {
            (1.., _) | (_, None) if is_hidden && !is_compared => {
                Verdict::Unknown("no run compared the fast-math results".into())
            }
            (1.., _) => Verdict::Tested { runs: agreed },
            (_, Some(reason)) => Verdict::Unknown(reason),
            _ => Verdict::Unknown("the first has undefined behaviour in every run".into()),
        }
    }

    /// Compares a function in one world. `numbers` replace the arguments that it makes up.
    ///
    /// Poison stands for the result of a fast-math op, so that no allowed rounding is refuted. Such a
    /// run counts only by a second one, which rounds the ops as they are written.
    pub fn run(
        &self,
        prelude: Option<Pair>,
        function: Pair,
        numbers: Option<&[Option<Datum>]>,
        seed: Seed,
        index_bits: u32,
    ) -> Outcome {
        let run =
            |as_written| self.run_once(prelude, function, numbers, (seed, index_bits), as_written);
        match run(false) {
            Outcome::Hidden => match run(true) {
                outcome @ (Outcome::AgreesRoughly | Outcome::Differs(_) | Outcome::CutShort(_)) => {
                    outcome
                }
                _ => Outcome::Hidden,
            },
            outcome => outcome,
        }
    }

    fn run_once(
        &self,
        prelude: Option<Pair>,
        function: Pair,
        numbers: Option<&[Option<Datum>]>,
        (seed, index_bits): (Seed, u32),
        as_written: bool,
    ) -> Outcome {
        let trace = |side: usize, fuel| {
            let program = self.programs[side];
            let mut machine =
                Machine::new(program, seed, index_bits, fuel).ignoring_fast_math(as_written);
            let mut calls = Vec::new();
            for pair in prelude.into_iter().chain([function]) {
                let mut arguments = machine.arguments(pair[side]);
                for (argument, number) in arguments.iter_mut().zip(numbers.unwrap_or_default()) {
                    number.iter().for_each(|number| argument.clone_from(number));
                }
                calls.push((pair[side], arguments.clone()));
                if machine.call(pair[side], arguments).is_err() {
                    break;
                }
            }
            (machine.into_trace(), calls)
        };
        let (first, calls) = trace(0, self.fuel);
        if first.effects.is_empty() && matches!(first.ending, Some(Ending::Undefined(_))) {
            return if first.hides_results() { Outcome::Hidden } else { Outcome::Undefined };
        }
        let (second, _) = trace(1, self.fuel.saturating_mul(FUEL_RATIO));
        let Some((at, difference)) = first.locate_difference(&second) else {
            let is_reached = calls.len() > usize::from(prelude.is_some());
            let outcome = if is_reached { agreement(&first, &second) } else { Outcome::Undefined };
            return match outcome {
                Outcome::Agrees | Outcome::Undefined if first.hides_results() => Outcome::Hidden,
                Outcome::Agrees if as_written => Outcome::AgreesRoughly,
                outcome => outcome,
            };
        };
        let calls = calls.iter().map(|(function, arguments)| {
            let arguments: Vec<String> = arguments.iter().map(Datum::to_string).collect();
            format!("{}({})", self.programs[0].reference(*function), arguments.join(", "))
        });
        let found = Counterexample { calls: calls.collect(), index_bits, difference };
        let guess = first.guess_up_to(at).or(second.guess_up_to(at));
        Outcome::Differs(match as_written.then_some(ROUNDING).or(guess) {
            Some(guess) => Verdict::Suspect(found, guess.to_string()),
            None => Verdict::Counterexample(found),
        })
    }
}

fn agreement(first: &Trace, second: &Trace) -> Outcome {
    let is_cut = |ending: &&Ending| matches!(ending, Ending::OutOfFuel | Ending::Unsupported(_));
    match (first.ending.as_ref(), second.ending.as_ref().filter(is_cut)) {
        (Some(Ending::Undefined(_)), _) => Outcome::Undefined,
        (Some(ending), _) if is_cut(&ending) => Outcome::CutShort(format!("the first {ending}")),
        (_, Some(ending)) => Outcome::CutShort(format!("the second {ending}")),
        _ => Outcome::Agrees,
    }
}
