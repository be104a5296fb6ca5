//! Runs the ops that do not steer control.

use super::control::Run;
use super::world::{Data, Encoded, World};
use crate::dialect::scalar::meaning::{self, Operation};
use crate::dialect::scalar::{self, Algebra, Constant, Flags, Lane, Operand, Operator, Scalar};
use crate::dialect::{Role, Signature, float_arithmetic};
use crate::ir::{Attr, Traits, TypeKind};
use crate::verify::smt::circuit::Wire;
use crate::verify::smt::value::{self, Computed};

/// The fast-math flags that permit other results. An op with one is an unknown function.
const PERMISSIVE: Flags = Flags::FAST.difference(Flags::NNAN).difference(Flags::NINF);

impl Run<'_> {
    /// A text that is the same for ops that compute the same, in whichever module.
    pub fn key(&self, op: &Signature) -> String {
        let identities = &self.program.identities;
        let types: Vec<_> =
            op.operands.iter().chain(op.results).map(|&ty| identities.ty(ty)).collect();
        let attrs = [op.properties, op.attributes].map(|dict| identities.attr(dict));
        format!("{:?}", (op.cx.name(op.name), attrs, op.operands.len(), types))
    }

    /// The results of an op without regions or successors.
    pub fn plain_op(
        &mut self,
        op: &Signature,
        role: &Role,
        operands: &[Data],
    ) -> Encoded<Vec<Data>> {
        let circuit = &self.world.circuit;
        let operand = |at: usize| operands.get(at).ok_or("an operand is missing");
        let is_local = |at: usize| operands.get(at).is_some_and(|data| data.may_be_local(circuit));
        match (role, op.results) {
            (Role::Load(access), &[ty]) => return Ok(vec![self.load(op, access, ty, operands)?]),
            (Role::Allocate { initial: None, .. }, &[ty]) => {
                return Ok(vec![self.allocate(op, ty, operands)?]);
            }
            (Role::Address(offset), &[ty])
                if offset.is_exact && matches!(op.cx.ty(ty), TypeKind::Dialect(_)) =>
            {
                let mut pointer = self.displace(offset, operands)?;
                if let Some(flags) = op
                    .attr("noWrapFlags")
                    .and_then(|flags| op.cx.int(flags))
                    .filter(|&flags| flags != 0)
                {
                    let ends = [operand(offset.base)?.words[1].bits, pointer.words[1].bits];
                    let wraps = self.world.unknown_truth(format!("wraps {flags}"), &ends);
                    pointer.words[1].poison = circuit.or(pointer.words[1].poison, wraps);
                }
                return Ok(vec![pointer]);
            }
            (Role::Store { value, access }, _) => self.store(op, access, *value, operands)?,
            (&Role::Free { address }, _) if is_local(address) => self.free(operand(address)?)?,
            (&Role::Lifetime { address }, _) if is_local(address) => {
                self.clear(operand(address)?.words[0].bits, true)
            }
            (Role::Assert, _) => {
                let condition = operand(0)?.scalar()?;
                self.trap_if(condition.poison);
                let (before, holds) = (self.guard, meaning::is_true(circuit, &condition.bits));
                self.guard = circuit.and(before, circuit.not(holds));
                self.event(self.key(op), "a failed assertion".into(), &[])?;
                self.guard = circuit.and(before, holds);
            }
            _ => {
                if self.floats.reported.is_some()
                    && let Some(flags) = float_arithmetic(op)
                {
                    self.note_arithmetic(op, flags, operands);
                }
                let is_bare = op.attributes == Attr::EMPTY;
                let known =
                    is_bare.then(|| self.constant(op).or_else(|| self.scalar(op, operands)));
                return match known.flatten() {
                    Some(result) => Ok(vec![result]),
                    None => self.opaque(op, role, operands),
                };
            }
        }
        Ok(Vec::new())
    }

    fn constant(&self, op: &Signature) -> Option<Data> {
        let (cx, circuit) = (op.cx, &self.world.circuit);
        let &[ty] = op.results else { return None };
        let count = World::lane_count(cx, ty)?;
        let lanes: Vec<Constant> =
            match scalar::decode_constant_op(cx, op.name, op.properties, op.results) {
                Some((splat, _)) => vec![splat; count],
                None if scalar::Family::of_op(cx.name(op.name)).is_some()
                    && cx.facts(op.name).traits.contains(Traits::CONSTANT_LIKE) =>
                {
                    let lane = |at| {
                        scalar::constant_of_attr(
                            cx,
                            cx.dense_element(op.attr("value")?, at as _)?,
                            ty,
                        )
                    };
                    (0..count).map(|at| lane(at).map(Constant::Bits)).collect::<Option<_>>()?
                }
                None => return None,
            };
        Some(self.world.data(cx, ty, |at, lane| {
            let width = lane.width().unwrap_or(1);
            match &lanes[at] {
                Constant::Bits(bits) => {
                    Computed::defined(circuit.constant(&bits.resize(width, true)), lane)
                }
                Constant::Poison => Computed {
                    poison: Wire::TRUE,
                    ..Computed::defined(circuit.number(width, 0), lane)
                },
            }
        }))
    }

    fn scalar(&mut self, op: &Signature, inputs: &[Data]) -> Option<Data> {
        let (world, circuit) = (self.world, &self.world.circuit);
        let &[ty] = op.results else { return None };
        let uniform =
            scalar::uniform_operands(op.cx, op.name, op.properties, op.operands, op.results);
        let types = uniform.as_deref().unwrap_or(op.operands);
        let decoded = scalar::decode_op(op.cx, op.name, op.properties, types, op.results);
        let Scalar { operator, family, flags, operands } =
            decoded.filter(|scalar| !scalar.flags.intersects(PERMISSIVE))?;
        if !self.floats.has_known_values() && operator.is_float_arithmetic() {
            return None;
        }
        let Some(count) = World::lane_count(op.cx, ty) else {
            let [condition, a, b] = inputs else { return None };
            let condition = condition.scalar().ok().filter(|_| operator.is_select())?;
            let mut chosen =
                a.or_else(circuit, meaning::is_true(circuit, &condition.bits), b).ok()?;
            chosen.words[1].poison = circuit.or(chosen.words[1].poison, condition.poison);
            return Some(chosen);
        };
        let to = world.lane(op.cx, ty);
        let mut words = Vec::new();
        for lane in 0..count {
            let number = |value| Some(Computed::defined(circuit.number(to.width()?, value), to));
            let word = |operand: &Operand| match *operand {
                Operand::Input(at) => match &inputs[usize::from(at)] {
                    data if data.is_number => data.words.get(lane % data.words.len()).copied(),
                    // Pointers outside the function compare as their addresses.
                    data => (Lane::of(op.cx, op.operands[0]) == Lane::Other
                        && count == 1
                        && !data.may_be_local(circuit))
                    .then(|| data.words[1]),
                },
                Operand::Zero => number(0),
                Operand::Ones => number(-1),
            };
            let operands: Vec<_> = operands.iter().map(word).collect::<Option<_>>()?;
            let shows_nan = matches!(operator, Operator::Bitcast | Operator::CopySign);
            let compares_addresses = inputs.iter().any(|data| !data.is_number);
            if compares_addresses || shows_nan && operands.iter().any(|operand| operand.any_nan) {
                world.approximate();
            }
            let operation = Operation { operator, flags, from: operands[0].lane, to };
            let result = value::apply_in(circuit, family, operation, &operands)?;
            self.trap_if(result.undefined);
            words.push(Computed { undefined: Wire::FALSE, ..result });
        }
        Some(Data { words, is_number: true })
    }

    /// An op of which only its facts are known: an unknown function if it is pure, else an event.
    fn opaque(&mut self, op: &Signature, role: &Role, operands: &[Data]) -> Encoded<Vec<Data>> {
        let (world, circuit) = (self.world, &self.world.circuit);
        let (name, facts) = (op.cx.name(op.name), op.cx.facts(op.name));
        if facts.traits.contains(Traits::TERMINATOR) {
            return Err(format!("`{name}` is not modelled").into());
        }
        // Attributes can promise that any other call does less than an event may.
        if name != "func.call" {
            world.approximate();
        }
        let uses_environment = self.floats.is_accessed && float_arithmetic(op).is_some();
        let is_pure = facts.effects.is_empty()
            && !facts.traits.contains(Traits::CONVERGENT)
            && !matches!(role, Role::Convergent | Role::Volatile | Role::Call { .. })
            && !uses_environment;
        let mut key = self.key(op);
        let inputs = if is_pure {
            self.check_stays_local(operands)?;
            if facts.traits.contains(Traits::DISTINCT) && !operands.is_empty() {
                self.distinct += 1;
                key = format!("{key} {}", self.distinct);
            }
            let words = operands.iter().flat_map(|data| &data.words);
            let inputs: Vec<_> =
                words.flat_map(|word| [word.bits, meaning::to_bit(circuit, word.poison)]).collect();
            if !facts.traits.intersects(Traits::SPECULATABLE | Traits::DISTINCT) {
                self.trap_if(world.unknown_truth(format!("traps {key}"), &inputs));
            }
            inputs
        } else {
            let name = match *role {
                Role::Call { callee, .. } => format!("the call of {}", op.cx.show_attr(callee)),
                _ => format!("`{name}`"),
            };
            vec![self.event(key.clone(), name, operands)?]
        };
        let result = |(number, &ty): (usize, _)| {
            world.data(op.cx, ty, |at, lane| {
                let unknown = world.unknown_word(&format!("{number} {at} {key}"), lane, &inputs);
                let defined = Computed { poison: Wire::FALSE, ..unknown };
                match (name, operands.first().and_then(|data| data.words.get(at))) {
                    ("llvm.freeze", Some(word)) => Computed {
                        poison: Wire::FALSE,
                        ..value::choose(circuit, word.poison, &defined, word)
                    },
                    _ if is_pure && operands.is_empty() && !name.ends_with("poison") => defined,
                    _ => unknown,
                }
            })
        };
        Ok(op.results.iter().enumerate().map(result).collect())
    }
}
