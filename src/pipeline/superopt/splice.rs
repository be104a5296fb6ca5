//! Puts better programs in place of windows.
//!
//! Each new op goes where the first output that needs it was defined, and the search has made sure
//! that the inputs exist there.

use ahash::{AHashMap, AHashSet};
use smallvec::SmallVec;

use super::spelling::extended_name;
use super::terms::{Kind, Op, TermId, Terms};
use super::window::Window;
use crate::dialect::scalar::{self, Bits, Constant, Spelled};
use crate::ir::{self, Attr, BlockId, Body, Context, Location, OpId, Type, Value};

/// A copy of a body, and the changes that are still to be made to it.
pub(super) struct Splicer<'a> {
    cx: &'a Context,
    body: Body,
    blocks: Vec<BlockId>,
    removed: AHashSet<OpId>,
    /// The ops that go in place of a removed one.
    inserted: AHashMap<OpId, Vec<OpId>>,
    replaced: AHashMap<Value, Value>,
}

impl<'a> Splicer<'a> {
    pub fn new(cx: &'a Context, body: &Body) -> Self {
        let (removed, inserted, replaced) = Default::default();
        Self { cx, body: body.clone(), blocks: Vec::new(), removed, inserted, replaced }
    }

    /// Replaces `window` by `program`, unless some term of it cannot be written.
    pub fn replace(&mut self, window: &Window, terms: &Terms, program: &[TermId]) -> Option<()> {
        let cone = terms.cone(program);
        let mut values: AHashMap<TermId, Value> =
            terms.inputs.iter().copied().zip(window.inputs.iter().copied()).collect();
        let mut inserted = Vec::new();
        for (&output, &(_, place)) in program.iter().zip(&window.outputs) {
            for id in terms.cone(&[output]) {
                if values.contains_key(&id) {
                    continue;
                }
                let id = terms.host_of(id, &cone).unwrap_or(id);
                let location =
                    window.locations.get(&id).copied().unwrap_or(self.body[place].location);
                let op = self.write(window, terms, id, &values, location)?;
                values.insert(id, self.body[op].results().last()?);
                let guests = cone.iter().filter(|&&other| terms.host_of(other, &[id]).is_some());
                values.extend(guests.map(|&guest| (guest, self.body[op].result(0))));
                inserted.push((place, op));
            }
        }
        inserted
            .into_iter()
            .for_each(|(place, op)| self.inserted.entry(place).or_default().push(op));
        self.replaced
            .extend(window.outputs.iter().zip(program).map(|(old, new)| (old.0, values[new])));
        self.removed.extend(&window.ops);
        self.blocks.push(window.block);
        Some(())
    }

    fn write(
        &mut self,
        window: &Window,
        terms: &Terms,
        id: TermId,
        values: &AHashMap<TermId, Value>,
        location: Location,
    ) -> Option<OpId> {
        let (cx, term, family) = (self.cx, &terms[id], window.spelling.family);
        let type_of = |width| window.spelling.types.get(&width).copied();
        let mut results: SmallVec<[Type; 2]> = [type_of(term.width)?].into_iter().collect();
        let bits = |id: TermId| {
            let Kind::Constant(bits) = terms[id].kind else { return None };
            Some(Bits::from_u128(terms[id].width, bits))
        };
        let spelled = match term.kind {
            Kind::Input(_) | Kind::Constant(_) => {
                // Constants of `index` are written with 64 bits, however many it has.
                let width = scalar::Lane::of(cx, results[0]).width()?;
                scalar::spell_constant(
                    cx,
                    family,
                    &Constant::Bits(bits(id)?.resize(width, true)),
                    results[0],
                )?
            }
            Kind::Apply(Op::Scalar(operator), flags) => {
                let constants: Vec<_> =
                    term.operands.iter().map(|&operand| bits(operand)).collect();
                let constants: Vec<_> = constants.iter().map(Option::as_ref).collect();
                let from = type_of(terms.operand_width(id))?;
                scalar::spell(cx, family, operator, flags, from, results[0], &constants)?
            }
            Kind::Apply(op, _) => {
                results.insert(0, type_of(terms.operand_width(id))?);
                let name = cx.intern_name(extended_name(op)?);
                Spelled { name, properties: Attr::EMPTY, operands: [0, 1].into_iter().collect() }
            }
        };
        let mut op = ir::Op::new(spelled.name, location);
        op.properties = spelled.properties;
        op.operands =
            spelled.operands.iter().map(|&at| values[&term.operands[usize::from(at)]]).collect();
        Some(self.body.add_op(op, results))
    }

    /// The new body, if any window was replaced.
    pub fn finish(mut self) -> Option<Body> {
        self.blocks.sort_unstable();
        self.blocks.dedup();
        for &block in &self.blocks {
            for op in std::mem::take(&mut self.body[block].ops) {
                self.body[block].ops.extend(self.inserted.get(&op).into_iter().flatten());
                self.body[block].ops.extend((!self.removed.contains(&op)).then_some(op));
            }
        }
        let ops: Vec<OpId> = self.body.walk(&self.body.roots).collect();
        for op in ops {
            for operand in &mut self.body[op].operands {
                // One window's output may have become its input, which is another's output. Only
                // unreachable code can close such a chain.
                let chain =
                    std::iter::successors(Some(*operand), |it| self.replaced.get(it).copied());
                let mut chain = chain.take(self.replaced.len() + 1);
                *operand = chain.find(|value| !self.replaced.contains_key(value))?;
            }
        }
        self.erase_unused_constants();
        (!self.blocks.is_empty()).then_some(self.body)
    }

    fn erase_unused_constants(&mut self) {
        let (cx, body) = (self.cx, &self.body);
        let operands = body.walk(&body.roots).flat_map(|op| body[op].operands.iter().copied());
        let used: AHashSet<Value> = operands.collect();
        let is_unused = |op: &OpId| {
            scalar::decode_constant(cx, body, &body[*op]).is_some()
                && !used.contains(&body[*op].result(0))
        };
        let unused: AHashSet<OpId> = body.walk(&body.roots).filter(is_unused).collect();
        for &block in &self.blocks {
            self.body[block].ops.retain(|op| !unused.contains(op));
        }
    }
}
