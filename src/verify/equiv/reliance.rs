//! Gives the verdict `proved` only where all that a proof takes for granted holds.
//!
//! The solver knows an address, an unknown op or an outside call by the names in it. So a proof
//! relies on the symbols of those names: a function must be proved in its turn, and anything else
//! must have the same definition. Proofs may rely on each other in a cycle, since each matches the
//! uses of a name one for one.

use ahash::{AHashMap, AHashSet};
use rayon::prelude::*;

use super::proof::Prover;
use super::runs::{Pair, Runs};
use super::saturation::Saturation;
use super::sides::{Place, Side, Sides};
use super::{Checker, Verdict};
use crate::egraph::Explanation;
use crate::ir::symbols::{SymbolId, SymbolUse, UseKind};
use crate::ir::{Attr, Traits};
use crate::verify::smt::Function;

/// Why a proof that relies on a symbol does not count.
#[derive(Clone)]
enum Doubt {
    /// The symbol may be right, and runs cover it as well as they can.
    Unproved,
    /// It differs in this way, which runs may have overlooked.
    Differs(String),
}

/// What is known of one symbol, apart from those that it relies on.
struct Claim<'a> {
    /// For a function, the verdict if no proof counts.
    verdict: Option<Verdict>,
    doubt: Option<Doubt>,
    relies_on: Vec<Place<'a>>,
    /// The rewrites that its proof consists of, if it is one by rules.
    chains: Vec<Explanation>,
}

pub(super) struct Judge<'a> {
    pub checker: &'a Checker,
    pub sides: &'a Sides<'a>,
    pub runs: &'a Runs<'a>,
    pub prover: Option<Prover<'a>>,
    pub saturation: Option<Saturation<'a>>,
}

impl<'a> Judge<'a> {
    /// The verdict on each of these functions of the first module, all of which have a match.
    pub fn verdicts(&self, functions: Vec<SymbolId>) -> Vec<(Verdict, Vec<Explanation>)> {
        let mut places: Vec<Place> =
            functions.iter().map(|&it| self.sides.first.place(it)).collect();
        let mut numbers: AHashMap<Place, usize> = places.iter().cloned().zip(0..).collect();
        let (mut claims, mut reliant) = (Vec::new(), AHashMap::<usize, Vec<usize>>::new());
        while claims.len() < places.len() {
            let found: Vec<Claim> =
                places[claims.len()..].par_iter().map(|it| self.claim(it)).collect();
            for claim in found {
                for place in &claim.relies_on {
                    let number = *numbers.entry(place.clone()).or_insert_with(|| {
                        places.push(place.clone());
                        places.len() - 1
                    });
                    reliant.entry(number).or_default().push(claims.len());
                }
                claims.push(claim);
            }
        }
        // Differences spread first, since they say more.
        let mut pending: Vec<_> = claims
            .iter()
            .enumerate()
            .filter_map(|(at, it)| Some((at, it.doubt.clone()?)))
            .collect();
        pending.sort_by_key(|(_, doubt)| matches!(doubt, Doubt::Differs(_)));
        let mut doubts = vec![None; claims.len()];
        while let Some((at, doubt)) = pending.pop() {
            if doubts[at].is_none() {
                pending
                    .extend(reliant.get(&at).into_iter().flatten().map(|&it| (it, doubt.clone())));
                doubts[at] = Some(doubt);
            }
        }
        let verdict = |verdict, doubt| match (verdict, doubt) {
            (_, None) => Verdict::Proved,
            (Some(verdict), Some(Doubt::Unproved)) => verdict,
            (Some(verdict), Some(Doubt::Differs(reason))) => {
                Verdict::unless(verdict, Some(&reason))
            }
            (None, Some(_)) => Verdict::Unknown("its name is not unique".into()),
        };
        let judged = claims.into_iter().zip(doubts).take(functions.len());
        judged.map(|(claim, doubt)| (verdict(claim.verdict, doubt), claim.chains)).collect()
    }

    fn claim(&self, place: &Place<'a>) -> Claim<'a> {
        let Sides { first, second, .. } = self.sides;
        let function =
            |side: &Side<'a>| side.at(place).filter(|&it| side.program.body_of(it).is_some());
        let Some(pair) = function(first).zip(function(second)).map(Pair::from) else {
            let doubt = self.sides.definition_difference(place).map(Doubt::Differs);
            let relies_on = if doubt.is_none() { self.all_named(place) } else { Vec::new() };
            return Claim { verdict: None, doubt, relies_on, chains: Vec::new() };
        };
        let (name, heading) =
            (first.program.reference(pair[0]), self.sides.heading_difference(pair));
        let Checker { seed, runs, .. } = *self.checker;
        let tested = match self.sides.have_one_type(pair) {
            true => self.runs.test(pair, seed.with_text(&name), runs).unless(heading.as_deref()),
            false => Verdict::Mismatch("the second gives it another type".into()),
        };
        let is_open = !tested.is_refuted() && heading.is_none();
        let proved = |relies_on, chains| Claim {
            verdict: Some(tested.clone()),
            doubt: None,
            relies_on,
            chains,
        };
        let solved =
            self.prover.as_ref().filter(|_| is_open).map(|prover| prover.prove(pair, seed));
        let is_refuted = solved.iter().flatten().any(Verdict::is_refuted);
        let by_rules = self
            .saturation
            .as_ref()
            .filter(|_| is_open && !is_refuted)
            .and_then(|it| it.prove(pair));
        let verdict = match (solved, by_rules) {
            (Some(Some(Verdict::Proved)), chains) => {
                return proved(self.assumed(pair), chains.unwrap_or_default());
            }
            (_, Some(chains)) => return proved(self.all_named(place), chains),
            (Some(Some(verdict)), _) => verdict,
            (Some(None), _) if first.definition(pair[0]) == second.definition(pair[1]) => {
                return proved(self.all_named(place), Vec::new());
            }
            _ => tested,
        };
        // Runs follow calls, and the callers of a function may never pass what it differs on.
        let is_run = first.is_only_called(pair[0]) && second.is_only_called(pair[1]);
        let doubt = match verdict {
            _ if is_run => Doubt::Unproved,
            Verdict::Tested { .. } => Doubt::Unproved,
            _ => Doubt::Differs(
                heading.unwrap_or_else(|| format!("it names {name}, which may differ")),
            ),
        };
        Claim {
            verdict: Some(verdict),
            doubt: Some(doubt),
            relies_on: Vec::new(),
            chains: Vec::new(),
        }
    }

    /// All that the symbol at `place` names, in either module.
    fn all_named(&self, place: &Place<'a>) -> Vec<Place<'a>> {
        let named = |side: &'a Side<'a>| {
            let uses = side.at(place).map_or(&[][..], |it| side.uses_in(Some(it)));
            uses.iter().map(|found| side.place(found.symbol))
        };
        named(&self.sides.first).chain(named(&self.sides.second)).collect()
    }

    /// The symbols that the solver took to be the same in both modules.
    fn assumed(&self, pair: Pair) -> Vec<Place<'a>> {
        let Sides { first, second, .. } = self.sides;
        let follows = |symbol, found: &SymbolUse| {
            Function { program: second.program, symbol }.follows(found.user)
        };
        let theirs = uses_beyond_calls(second, pair[1], follows);
        // A name that only the first uses does not matter. But where no verifier looks, the second
        // may use one that it does not define.
        let is_unverified = |found: &SymbolUse| {
            let op = &first.program.module.bodies[found.user.body][found.user.op];
            let is_known = first.program.cx().facts(op.name).traits.contains(Traits::SIGNATURE);
            !is_known || op.attributes != Attr::EMPTY
        };
        let own = uses_beyond_calls(first, pair[0], |_, _| true).into_iter().filter(is_unverified);
        let own = own.map(|found| first.place(found.symbol));
        own.chain(theirs.iter().map(|found| second.place(found.symbol))).collect()
    }
}

/// The uses in `root` and in all that it calls, but for the calls that `follows` picks.
fn uses_beyond_calls(
    side: &Side,
    root: SymbolId,
    follows: impl Fn(SymbolId, &SymbolUse) -> bool,
) -> Vec<SymbolUse> {
    let (mut uses, mut pending, mut seen) = (Vec::new(), vec![root], AHashSet::from([root]));
    while let Some(function) = pending.pop() {
        for found in side.uses_in(Some(function)) {
            if found.kind != UseKind::Call || !follows(function, found) {
                uses.push(*found);
            } else if seen.insert(found.symbol) {
                pending.push(found.symbol);
            }
        }
    }
    uses
}
