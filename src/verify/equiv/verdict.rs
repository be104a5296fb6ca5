//! What a comparison of two modules finds.

use std::fmt;

/// What was found for one function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// As a reference, such as `@outer::@inner`.
    pub function: String,
    /// Where it starts in the source of the first module.
    pub offset: u32,
    /// Whether the second module's refines it.
    pub verdict: Verdict,
}

/// Whether one function refines another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It does, on all arguments.
    Proved,
    /// It does in every run that was tried. That is no proof.
    Tested {
        /// How many runs were defined and came to an end.
        runs: usize,
    },
    /// It does not.
    Counterexample(Counterexample),
    /// There is nothing to compare it with, for this reason.
    Mismatch(String),
    /// They differ if the op or the variable that is named here behaves as was guessed.
    Suspect(Counterexample, String),
    /// Nothing could be shown, for this reason.
    Unknown(String),
}

/// A run in which two functions differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    /// The calls with their arguments, of which the last is of the function.
    pub calls: Vec<String>,
    /// The width of `index`.
    pub index_bits: u32,
    /// The first thing that differs.
    pub difference: String,
}

impl Verdict {
    /// Whether the function is known not to refine the other.
    pub fn is_refuted(&self) -> bool {
        matches!(self, Self::Counterexample(_) | Self::Mismatch(_))
    }

    /// This verdict, unless it is a good one and overlooks `difference`.
    pub(super) fn unless(self, difference: Option<&str>) -> Self {
        match (self, difference) {
            (Self::Proved | Self::Tested { .. }, Some(reason)) => Self::Unknown(reason.into()),
            (verdict, _) => verdict,
        }
    }

    /// Whether the function was neither proved, tested nor refuted.
    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Suspect(..) | Self::Unknown(_))
    }

    /// Whether they differ only when fast-math ops are rounded as they are written. The flags may
    /// allow that, as where a rounded result is compared.
    pub fn rests_on_rounding(&self) -> bool {
        matches!(self, Self::Suspect(_, guess) if guess == super::runs::ROUNDING)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Proved => f.write_str("proved"),
            Self::Tested { runs } => write!(f, "tested: no difference in {runs} runs"),
            Self::Counterexample(found) => write!(f, "counterexample: {found}"),
            Self::Mismatch(reason) => write!(f, "counterexample: {reason}"),
            Self::Suspect(found, guess) => {
                write!(f, "unknown: with a guess at {guess}, {found}")
            }
            Self::Unknown(reason) => write!(f, "unknown: {reason}"),
        }
    }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "in {}", self.calls.join(" and then "))?;
        if self.index_bits != 64 {
            write!(f, " with a {}-bit index", self.index_bits)?;
        }
        write!(f, ", {}", self.difference)
    }
}
