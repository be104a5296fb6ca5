//! Finds the float ops that a later stage would fold, and so lose an exception that is reported.

use ahash::AHashMap;
use smallvec::SmallVec;

use super::{Breach, is_constant};
use crate::dialect::scalar::{self, Bits, Flags, Lane, Operand, Operator, Raised};
use crate::dialect::symbols::ask;
use crate::dialect::{Target, floats};
use crate::ir::{Body, Context, Op, Value};

const FOLDED: &str = "a float op would be folded, and its exception not raised";

/// Adds the operands of the float ops in `body` that raise such an exception on constants alone.
pub(super) fn check(cx: &Context, target: &Target, body: &Body, found: &mut Vec<Breach>) {
    // The values that a later stage can compute, with their bits if they are known here too.
    let mut constants: AHashMap<Value, Option<Bits>> = AHashMap::new();
    for op in body.walk(&body.roots).map(|op| &body[op]) {
        if is_constant(cx, op) {
            let bits = scalar::decode_constant(cx, body, op).and_then(|it| it.0.bits().cloned());
            constants.extend(op.results().map(|value| (value, bits.clone())));
            continue;
        }
        let is_folded = !op.operands.is_empty()
            && op.operands.iter().all(|value| constants.contains_key(value))
            && !op.has_regions()
            && cx.facts(op.name).effects.is_empty();
        if !is_folded {
            continue;
        }
        let operands: Option<SmallVec<[Bits; 3]>> =
            op.operands.iter().map(|value| constants[value].clone()).collect();
        let (raised, bits) = (operands.and_then(|operands| evaluate(cx, body, op, &operands)))
            .unwrap_or((Raised::Serious, None));
        constants.extend(op.results().map(|value| (value, bits.clone())));
        let flags = ask(cx, target, body, op, floats::arithmetic);
        if flags.is_some_and(|it| !it.contains(Flags::REASSOC)) && target.floats.reports(raised) {
            found.extend((0..op.operands.len()).map(|at| Breach::new(op, at, FOLDED)));
        }
    }
}

fn evaluate(
    cx: &Context,
    body: &Body,
    op: &Op,
    operands: &[Bits],
) -> Option<(Raised, Option<Bits>)> {
    let lane = |value| Lane::of(cx, body.type_of(value));
    let lanes = (lane(op.operands[0]), lane(op.results().next()?));
    let (operator, operands): (Operator, SmallVec<[Bits; 3]>) = match scalar::decode(cx, body, op) {
        Some(scalar) => {
            let operand = |source: &Operand| match *source {
                Operand::Input(at) => operands.get(usize::from(at)).cloned(),
                Operand::Zero => Some(Bits::zero(lanes.1.width()?)),
                Operand::Ones => Some(Bits::ones(lanes.1.width()?)),
            };
            (scalar.operator, scalar.operands.iter().map(operand).collect::<Option<_>>()?)
        }
        None if cx.name(op.name) == "fir.convert" => {
            (floats::conversion(lanes.0, lanes.1)?, operands.into())
        }
        None if cx.name(op.name).ends_with(".no_reassoc") => {
            return Some((Raised::Nothing, operands.first().cloned()));
        }
        None => return None,
    };
    Some(scalar::raised(operator, lanes, &operands))
}
