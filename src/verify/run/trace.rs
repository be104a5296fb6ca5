//! What a run lets the world see, and whether one run refines another.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::Datum;
use super::fast_math::{self, FastMath};
use super::memory::{Byte, Cell};

/// Why a run does not go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It has stopped at a failed assertion.
    Aborted,
    /// It has come back to a state that it was in, so it never ends.
    Diverges,
    /// Its behaviour is undefined, for this reason.
    Undefined(&'static str),
    /// It has used up its fuel.
    OutOfFuel,
    /// It has reached something that the interpreter does not know.
    Unsupported(String),
}

/// A point at which the world looks at the program: an op with effects, or a return to the caller.
#[derive(Clone, Debug)]
pub struct Effect {
    /// The callee, or the op with its attributes and types.
    pub name: Arc<str>,
    /// What it was given.
    pub operands: Vec<Datum>,
    pub(super) memory: Changes,
}

/// What the program has done since the last effect to the memory that the world can reach.
#[derive(Clone, Debug, Default)]
pub(super) struct Changes {
    /// By the name of the object and the offset.
    pub cells: BTreeMap<(u64, i64), Cell>,
    /// The objects among those that the program itself has made.
    pub own: Vec<u64>,
    /// All such objects that are alive.
    pub alive: Vec<u64>,
    pub freed: Vec<u64>,
}

/// The record of a run.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// In order.
    pub effects: Vec<Effect>,
    /// `None` if every call has returned.
    pub ending: Option<Ending>,
    /// An op that has a meaning of its own, for which the interpreter has made one up.
    pub guessed: Option<Arc<str>>,
    /// How many effects came before that guess.
    pub(super) guessed_after: usize,
    /// The positions of the effects that stand for such ops. They may really be no effects at all.
    pub(super) guessed_effects: Vec<usize>,
    pub(super) fast_math: FastMath,
}

impl Trace {
    /// The first way in which `other`, a run with the same seed, fails to refine this one.
    ///
    /// Any effect may be the last, so those before undefined behaviour count too.
    pub fn difference(&self, other: &Trace) -> Option<String> {
        Some(self.locate_difference(other)?.1)
    }

    /// [`Self::difference`], after how many effects that agree.
    pub(crate) fn locate_difference(&self, other: &Trace) -> Option<(usize, String)> {
        for (at, own) in self.effects.iter().enumerate() {
            let difference = match (other.effects.get(at), &other.ending) {
                (Some(theirs), _) => own.difference(theirs, self.fast_math.is_ignored),
                (None, Some(Ending::OutOfFuel | Ending::Unsupported(_))) => return None,
                (None, Some(ending)) => Some(format!("the second {ending} before {own}")),
                (None, None) => Some(format!("the second lacks {own}")),
            };
            if let Some(difference) = difference {
                return Some((at, difference));
            }
        }
        Some((self.effects.len(), self.ending_difference(other)?))
    }

    /// The guess, if any, on which the run rests as far as the effect at position `at`.
    pub(crate) fn guess_up_to(&self, at: usize) -> Option<&str> {
        let effect = self.effects.get(at).filter(|_| self.guessed_effects.contains(&at));
        let guessed = self.guessed.as_deref().filter(|_| self.guessed_after <= at);
        guessed.or(effect.map(|effect| &*effect.name))
    }

    /// Whether poison has stood for the result of a fast-math op, which so was not compared.
    pub(crate) fn hides_results(&self) -> bool {
        self.fast_math.has_hidden
    }

    fn ending_difference(&self, other: &Trace) -> Option<String> {
        let Some(own @ (Ending::Aborted | Ending::Diverges)) = &self.ending else { return None };
        match (other.effects.get(self.effects.len()), &other.ending) {
            (Some(effect), _) => Some(format!("the first {own}, but the second has {effect}")),
            (_, Some(ending @ (Ending::Undefined(_) | Ending::Aborted))) if ending != own => {
                Some(format!("the first {own}, but the second {ending}"))
            }
            _ => None,
        }
    }
}

impl Effect {
    fn difference(&self, other: &Effect, is_rough: bool) -> Option<String> {
        let mut pairs = self.operands.iter().zip(&other.operands);
        if self.name != other.name
            || self.operands.len() != other.operands.len()
            || !pairs.all(|(own, theirs)| {
                own.is_refined_by(theirs) || is_rough && fast_math::are_close(own, theirs)
            })
        {
            return Some(format!("the first has {self}, but the second has {other}"));
        }
        let what = self.memory.difference(&other.memory)?;
        Some(format!("memory differs at {self}: {what}"))
    }
}

impl Changes {
    fn difference(&self, other: &Changes) -> Option<String> {
        if self.freed != other.freed {
            return Some("other objects are freed".into());
        }
        let is_close = |place, cell: &Cell| {
            let theirs = other.cells.get(place).and_then(|theirs| theirs.rough);
            cell.rough.zip(theirs).is_some_and(|(own, theirs)| own.is_close_to(theirs))
        };
        let own = self.cells.iter().filter(|(place, cell)| !is_close(*place, cell)).map(
            |(place, cell)| {
                (
                    place,
                    &cell.now,
                    other.cells.get(place).map_or(&cell.before, |theirs| &theirs.now),
                )
            },
        );
        // An object may live longer in the second, as the slots of an inlined function do.
        let counts =
            |name| other.own.binary_search(name).is_err() || self.alive.binary_search(name).is_ok();
        let theirs = (other.cells.iter())
            .filter(|(place, _)| !self.cells.contains_key(place) && counts(&place.0))
            .map(|(place, cell)| (place, &cell.before, &cell.now));
        let differs = |(_, a, b): &(_, &Byte, &Byte)| !a.is_refined_by(b);
        let ((object, offset), a, b) = own.chain(theirs).find(differs)?;
        Some(format!("byte {offset} of <object {:x}> is {a}, then {b}", *object as u16))
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let operands: Vec<String> = self.operands.iter().map(Datum::to_string).collect();
        write!(f, "`{}({})`", self.name, operands.join(", "))
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Aborted => f.write_str("fails an assertion"),
            Self::Diverges => f.write_str("never ends"),
            Self::Undefined(reason) => write!(f, "has undefined behaviour ({reason})"),
            Self::OutOfFuel => f.write_str("runs for too long"),
            Self::Unsupported(what) => write!(f, "reaches {what}, which cannot be run"),
        }
    }
}
