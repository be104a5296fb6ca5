//! What the graph asks of the rules.

use smallvec::SmallVec;

use super::{Cause, Id, Node, Terms};
use crate::dialect::scalar::Flags;
use crate::egraph::{Budget, Stop};
use crate::ir::OpName;

/// A scalar op of the input, with the flags that its node leaves out.
#[derive(Clone, Copy, Debug)]
pub struct InputOp {
    /// Its operator, family and sort; the children are its operands' classes, in the op's order.
    pub node: Node,
    pub flags: Flags,
    /// The values that are its operands, as many as the node has children.
    pub operands: [u32; 3],
}

/// The input program as ops, for the rules that test an integer flag.
pub trait InputOps {
    /// The op that computes a value, if it is a scalar op that no rule has replaced.
    fn op(&self, value: u32) -> Option<InputOp>;
}

/// What a rule does to an op that has effects.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// Drops the op, if nothing uses its results.
    Erase,
    /// Drops the op, and uses these classes for its results.
    Replace(SmallVec<[Id; 2]>),
}

/// How a round of the exploring rules has gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exploration {
    /// It changed the graph, or left matches for the next round.
    Continues,
    /// There was nothing that it could do.
    Ended(Stop),
}

/// The rules, as one graph sees them.
///
/// *Simplifying* rules run on each node as it is added, so their calls nest. *Exploring* rules, which
/// include all of a user's, run breadth first, one level in a round.
pub trait Rewriter {
    /// Applies the simplifying rules that are rooted at the node `id`.
    fn rewrite(&self, terms: &mut Terms, id: Id);

    /// How many levels below its root a simplifying rule can look.
    fn reach(&self) -> usize;

    /// Runs one round of the exploring rules.
    fn explore(&self, _: &mut Terms, _: &Budget) -> Exploration {
        Exploration::Ended(Stop::Saturated)
    }

    /// Whether any of the rules is a user's.
    fn has_user_rules(&self) -> bool {
        false
    }

    /// Whether a user's rule names the op of a scalar node.
    fn watches_scalar(&self, _: &Terms, _: Node) -> bool {
        false
    }

    /// A class that may stand for the result of `op` alone, thanks to its flags or its operands'.
    fn rewrite_flagged(
        &self,
        _: &mut Terms,
        _: &dyn InputOps,
        _op: InputOp,
    ) -> Option<(Id, Cause)> {
        None
    }

    /// Whether a user's rule may match ops of this name.
    fn watches(&self, _: OpName) -> bool {
        false
    }

    /// What becomes of a watched op. `node` is opaque, and is not in the graph.
    fn rewrite_effect(&self, _: &mut Terms, _node: Node) -> Option<(Verdict, Cause)> {
        None
    }
}

/// No rules at all.
pub struct NoRules;

impl Rewriter for NoRules {
    fn rewrite(&self, _: &mut Terms, _: Id) {}

    fn reach(&self) -> usize {
        1
    }
}
