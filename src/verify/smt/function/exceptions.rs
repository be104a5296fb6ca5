//! Checks that the target raises no floating-point exception that the source does not.
//!
//! The solver does not know which operands raise what. So each float op that the target runs needs
//! a twin that the source runs too. An op after an event runs only if that returns, so none may move
//! up across one.

use super::control::Run;
use super::world::{Data, Encoded, World};
use crate::dialect::Signature;
use crate::dialect::scalar::{self, Algebra, Flags};
use crate::ir::Attr;
use crate::verify::smt::circuit::Wire;

/// Why nothing is proved of a target with an op that has no twin.
pub(super) const UNMATCHED: &str = "the second may raise a float exception that the first does not";

/// A float op whose exceptions the program can see.
pub(super) struct Arithmetic {
    /// Equal for ops that raise the same on equal operands.
    key: String,
    runs: Wire,
    operands: Vec<Data>,
    is_commutative: bool,
    /// Its flags give up on which exceptions are raised.
    is_speculatable: bool,
}

impl Run<'_> {
    /// Notes that `op`, which does float arithmetic under `flags`, runs here.
    pub fn note_arithmetic(&mut self, op: &Signature, flags: Flags, operands: &[Data]) {
        let scalar = scalar::decode_op(op.cx, op.name, op.properties, op.operands, op.results);
        let key = match scalar.as_ref().filter(|_| op.attributes == Attr::EMPTY) {
            Some(scalar) => {
                let types = op.operands.iter().chain(op.results);
                let types: Vec<_> = types.map(|&ty| self.program.identities.ty(ty)).collect();
                format!("{:?}", (scalar.operator, &scalar.operands, types))
            }
            None => self.key(op),
        };
        self.arithmetic.push(Arithmetic {
            key,
            runs: self.guard,
            operands: operands.to_vec(),
            is_commutative: scalar.is_some_and(|scalar| scalar.operator.is_commutative()),
            is_speculatable: self.floats.may_speculate(flags),
        });
    }
}

/// Where the target runs an op that has no twin in the source.
pub(super) fn unmatched(
    world: &World,
    source: &[Arithmetic],
    target: &[Arithmetic],
) -> Encoded<Wire> {
    let (circuit, mut unmatched) = (&world.circuit, Wire::FALSE);
    for new in target.iter().filter(|new| !new.is_speculatable) {
        let mut orders = vec![new.operands.clone()];
        if let ([a, b], true) = (&new.operands[..], new.is_commutative) {
            orders.push(vec![b.clone(), a.clone()]);
        }
        let mut matched = Wire::FALSE;
        for old in source.iter().filter(|old| old.key == new.key) {
            for operands in &orders {
                let pairs = old.operands.iter().zip(operands);
                let same = pairs.map(|(old, new)| old.is_refined_by(circuit, new));
                matched = circuit.or(matched, same.fold(old.runs, |a, b| circuit.and(a, b)));
            }
        }
        world.check_size()?;
        unmatched = circuit.or(unmatched, circuit.and(new.runs, circuit.not(matched)));
    }
    Ok(unmatched)
}
