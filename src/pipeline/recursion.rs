//! What functions that call one another assume of those calls, until it is confirmed.
//!
//! If every member keeps a promise given that its calls do, all keep it, by induction on the depth
//! of the calls that return. That they return at all is never assumed.

use crate::dialect::scalar::{Constant, decode_constant};
use crate::egraph::Callee;
use crate::ir::{Body, Context, Effects, Traits};

/// Larger components are optimized once, and assume nothing.
const MOST_OPS: usize = 400;
/// After this many refutations, nothing is assumed.
const MOST_TRIES: usize = 2;

/// The promise of each member of a component. The default is none.
#[derive(Default)]
pub(super) struct Assumption {
    promises: Vec<Callee>,
    tries: usize,
    /// Some member has turned out to be convergent, which makes them all so.
    is_convergent: bool,
}

impl Assumption {
    /// That no member touches memory, and that each returns the constants that it seems to.
    pub fn hopeful<'a>(cx: &Context, bodies: impl Iterator<Item = &'a Body> + Clone) -> Self {
        if bodies.clone().map(Body::op_count).sum::<usize>() > MOST_OPS {
            return Self::default();
        }
        let promise = |body| Callee {
            effects: Effects::OTHER,
            results: guess_results(cx, body),
            ..Callee::default()
        };
        Self { promises: bodies.map(promise).collect(), ..Self::default() }
    }

    /// The promise of the member at this position.
    pub fn of(&self, member: usize) -> Callee {
        Callee {
            is_convergent: self.is_convergent,
            ..self.promises.get(member).cloned().unwrap_or_default()
        }
    }

    /// Whether `summaries`, found under the promises, keep them. If not, it promises less.
    pub fn confirm<'a>(
        &mut self,
        summaries: impl Iterator<Item = &'a Callee> + Clone,
        is_recursive: bool,
    ) -> bool {
        let is_news = is_recursive
            && !self.is_convergent
            && summaries.clone().any(|found| found.is_convergent);
        self.is_convergent |= is_news;
        let (mut holds, mut effects) = (!is_news, Effects::empty());
        for (promise, found) in self.promises.iter_mut().zip(summaries) {
            holds &= promise.effects.contains(found.effects);
            effects |= promise.effects | found.effects;
            for (at, result) in promise.results.iter_mut().enumerate() {
                holds &=
                    result.take_if(|it| found.results.get(at) != Some(&Some(it.clone()))).is_none();
            }
        }
        self.promises.iter_mut().for_each(|promise| promise.effects = effects);
        self.tries += 1;
        if self.tries >= MOST_TRIES {
            self.promises.clear();
        }
        holds
    }
}

/// For each result, the first constant of its type that any terminator passes on.
fn guess_results(cx: &Context, body: &Body) -> Vec<Option<Constant>> {
    let ops = body.walk(&body.roots).map(|op| &body[op]);
    let terminators: Vec<_> =
        ops.filter(|op| cx.facts(op.name).traits.contains(Traits::TERMINATOR)).collect();
    let Some(exit) = terminators.iter().rfind(|op| op.successors.is_empty()) else {
        return Vec::new();
    };
    let guess = |ty| {
        let passed = terminators.iter().flat_map(|op| &op.operands);
        let mut constants = passed.filter(|&&value| body.type_of(value) == ty);
        let constant =
            constants.find_map(|&value| decode_constant(cx, body, body.defining_op(value)?));
        constant.map(|found| found.0).filter(|constant| *constant != Constant::Poison)
    };
    exit.operands.iter().map(|&value| guess(body.type_of(value))).collect()
}
