//! The limits that an op puts on the ops that define its operands.

use super::{Breach, is_constant, is_limited};
use crate::dialect::is_block_local;
use crate::dialect::scalar::decode_constant;
use crate::ir::{BlockId, Body, Context, Definition, Entity, Op, OpId, TypeKind, Value};

const REFUSED_CONSTANT: &str = "an operand would become a constant that its op refuses";
const FOREIGN_CONSTANT: &str = "an operand would become a constant of another dialect";
const OTHER_BLOCK: &str = "an image or a sampler would be used outside the block of its load";
const ROUNDED: &str = "a rounded conversion would have a use other than a store";
const REPEATED: &str = "a directive would name one variable twice";
const NOT_FIRST: &str = "a landing pad would not start its block";

/// Whether a later stage folds the body of an op with the values that it captures, and then still
/// needs its shape.
pub(super) fn is_folded_later(cx: &Context, op: &Op) -> bool {
    matches!(cx.name(op.name), "omp.atomic.update" | "acc.atomic.update" | "sparse_tensor.unary")
}

/// Adds the operands of `body` that may break one. Returns whether it has an `affine` op.
pub(super) fn check(cx: &Context, body: &Body, found: &mut Vec<Breach>) -> bool {
    let mut checker = Checker { cx, body, found, homes: Vec::new(), has_affine: false };
    let mut regions = body.roots.to_vec();
    while let Some(region) = regions.pop() {
        for &block in &body[region].blocks {
            // An op with regions ends a SPIR-V block, and so starts another.
            let mut stretch = (block, 0);
            for (position, &id) in body[block].ops.iter().enumerate() {
                let op = &body[id];
                if is_limited(cx, op) {
                    checker.check(id, position, stretch);
                }
                if op.has_regions() {
                    regions.extend(op.inline_regions());
                    stretch.1 = position + 1;
                }
            }
        }
    }
    checker.has_affine
}

/// The ops of a block from a position on, up to the next op with regions.
type Stretch = (BlockId, usize);

struct Checker<'a> {
    cx: &'a Context,
    body: &'a Body,
    found: &'a mut Vec<Breach>,
    /// Where each op that gives an image or a sampler stands, as far as there are any.
    homes: Vec<Option<Stretch>>,
    has_affine: bool,
}

impl Checker<'_> {
    fn check(&mut self, id: OpId, position: usize, stretch: Stretch) {
        let (cx, body) = (self.cx, self.body);
        let (op, name) = (&body[id], cx.name(body[id].name));
        let dialect = name.split_once('.').map_or(name, |parts| parts.0);
        self.has_affine |= dialect == "affine";
        if op.results().any(|value| is_block_local(cx, body.type_of(value))) {
            self.homes.resize(body.op_count(), None);
            self.homes[id.index()] = Some(stretch);
        }
        for (at, &value) in op.operands.iter().enumerate() {
            let reason = match dialect {
                "affine" => None,
                "spirv" => self.spirv_operand(name, (at, value), stretch),
                "acc" | "omp" => {
                    let is_variable = !crate::dialect::is_number(cx, body.type_of(value));
                    let count = op.operands.iter().filter(|&&other| other == value).count();
                    (is_variable && count > 1).then_some(REPEATED)
                }
                _ if name == "llvm.landingpad" => (position > 0).then_some(NOT_FIRST),
                _ => self.is_refused(name, op, (at, value)).then_some(REFUSED_CONSTANT),
            };
            self.found.extend(reason.map(|reason| Breach::new(op, at, reason)));
        }
    }

    fn spirv_operand(
        &self,
        user: &str,
        (at, value): (usize, Value),
        stretch: Stretch,
    ) -> Option<&'static str> {
        let Definition::Result(id) = self.body.definition(value) else { return None };
        let (cx, source) = (self.cx, &self.body[id]);
        if is_block_local(cx, self.body.type_of(value)) {
            return (self.homes.get(id.index()) != Some(&Some(stretch))).then_some(OTHER_BLOCK);
        }
        if source.attr(cx, "fp_rounding_mode").is_some() && (user, at) != ("spirv.Store", 1) {
            return Some(ROUNDED);
        }
        (is_constant(cx, source) && !cx.name(source.name).starts_with("spirv."))
            .then_some(FOREIGN_CONSTANT)
    }

    /// Whether an operand is a constant that its op may refuse. Any is, unless more is known.
    fn is_refused(&self, name: &str, op: &Op, (at, value): (usize, Value)) -> bool {
        let (cx, body) = (self.cx, self.body);
        let Some(source) = body.defining_op(value) else { return false };
        // It marks a subscript, and so sets the rank.
        if name == "fir.slice" {
            return cx.name(source.name) == "fir.undefined";
        }
        if !is_constant(cx, source) {
            return false;
        }
        let number = || decode_constant(cx, body, source)?.0.bits()?.to_i64();
        let facts = cx.facts(op.name);
        let is_in = |group| facts.operand_group(cx, op, group).is_some_and(|it| it.contains(&at));
        match name {
            "scf.for" | "scf.parallel" => is_in("step") && number().is_none_or(|step| step <= 0),
            "memref.dim" | "tensor.dim" => {
                let rank = match cx.ty(body.type_of(op.operands[0])) {
                    TypeKind::MemRef { shape, .. } | TypeKind::Tensor { shape, .. } => {
                        shape.as_ref().map_or(i64::MAX, |shape| shape.len() as i64)
                    }
                    _ => i64::MAX,
                };
                at == 1 && number().is_none_or(|index| !(0..rank).contains(&index))
            }
            "linalg.pack" | "linalg.unpack" => is_in("inner_tiles"),
            "hlfir.cshift" | "hlfir.eoshift" => is_in("dim"),
            _ if name.starts_with("tosa.") => {
                let is_checked = |name: &str| name.ends_with("_zp") || name == "shift";
                matches!(cx.ty(body.type_of(value)), TypeKind::Dialect(_))
                    || name == "tosa.slice_shape"
                    || facts.operands.iter().any(|it| is_checked(&it.name) && is_in(&it.name))
            }
            _ => true,
        }
    }
}
