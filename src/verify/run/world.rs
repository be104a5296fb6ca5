//! Plays all that is outside the module: callers, external functions and unknown ops.
//!
//! What the world does in a turn depends on the seed and the number of the turn alone. It must not
//! depend on what the program shows it, since a better program may show a value in place of poison.

use std::sync::Arc;

use super::access::{dimensions, is_memref};
use super::action::is_pointer;
use super::datum::{element_count, is_numeric};
use super::fast_math::tame_float;
use super::memory::{Background, Object, Origin};
use super::trace::Changes;
use super::{Datum, Effect, Element, Ending, Machine, Pointer, Seed};
use crate::dialect::scalar::{Format, Lane, float_from_f64};
use crate::dialect::symbols;
use crate::ir::symbols::SymbolId;
use crate::ir::{Type, TypeKind};

/// One in this many values that the world makes is poison.
const POISON_ODDS: usize = 24;
/// How many objects the pointers from outside share, so that they often alias.
const OUTSIDE_OBJECTS: usize = 2;

impl Machine<'_> {
    /// Makes up arguments for a function. The numbers among them are often equal or close.
    pub fn arguments(&mut self, function: SymbolId) -> Vec<Datum> {
        let seed = self.turn_seed().with_text("arguments");
        let types = self.program.parameters(function).into_iter();
        let argument = |(at, ty): (u64, Type)| {
            let own = seed.with(at);
            let shared = seed.with(own.with(1).below(at as usize + 1) as u64);
            self.make_up(if own.with(2).below(4) == 0 { shared } else { own }, ty, true)
        };
        (0..).zip(types).map(argument).collect()
    }

    /// The seed for what the world does before its next turn.
    pub(super) fn turn_seed(&self) -> Seed {
        self.seed.with(self.memory.turns)
    }

    /// Shows the world `operands` and all the memory that it can reach, which it then overwrites.
    pub(super) fn effect(&mut self, name: &Arc<str>, operands: &[Datum]) -> Result<(), Ending> {
        self.burn(1 + self.memory.escaped.len() as u64 / 4)?;
        let seed = Seed(1).with(self.memory.turns);
        let shown = (0..).zip(operands).map(|(at, datum)| self.memory.expose(datum, seed.with(at)));
        let operands = shown.collect();
        let memory = self.memory.give_turn();
        self.trace.effects.push(Effect { name: name.clone(), operands, memory });
        Ok(())
    }

    /// Shows the world `operands` alone.
    pub(super) fn output(&mut self, name: &Arc<str>, operands: &[Datum]) {
        let (name, operands) = (name.clone(), operands.to_vec());
        self.trace.effects.push(Effect { name, operands, memory: Changes::default() });
    }

    /// A value of type `ty`. If it is `fresh` from the world, it may be poison or point to an object
    /// that the program has let go; if not, it depends on the seed alone.
    pub(super) fn make_up(&mut self, seed: Seed, ty: Type, fresh: bool) -> Datum {
        let cx = self.program.cx();
        if is_pointer(cx, ty) {
            return Datum::Pointer(self.make_up_pointer(seed, ty, fresh));
        }
        if !is_numeric(cx, ty) {
            return Datum::Opaque(seed);
        }
        let lane = Lane::of(cx, ty);
        let width = self.width(lane);
        let tame = Format::of_lane(lane).filter(|_| self.trace.fast_math.is_ignored);
        if let Some(format) = tame {
            let number = |at| float_from_f64(format, tame_float(self.seed, seed.with(at as u64)));
            return Datum::build(element_count(cx, ty), |at| Element::new(number(at), lane));
        }
        Datum::build(element_count(cx, ty), |at| match seed.with(at as u64) {
            seed if fresh && seed.with(7).below(POISON_ODDS) == 0 => Element::Poison,
            seed => Element::new(seed.number(lane, width), lane),
        })
    }

    fn make_up_pointer(&mut self, seed: Seed, ty: Type, fresh: bool) -> Pointer {
        let (program, cx) = (self.program, self.program.cx());
        let pick = seed.with(1);
        let variables = &program.shared_variables;
        let variable = variables
            .get(pick.below(variables.len().max(1)))
            .copied()
            .filter(|&it| !is_memref(cx, ty) || program.variable_type(it) == Some(ty));
        let escaped = self.memory.escaped.last().copied().filter(|_| fresh && !is_memref(cx, ty));
        match (seed.below(16), variable, escaped) {
            (0..=3, Some(variable), _) => return self.pointer_to(variable, ty),
            (4..=9, _, Some(object)) => return Pointer::to(object),
            (10, ..) if fresh && !is_memref(cx, ty) => return Pointer::to(0),
            _ => {}
        }
        // Objects of different types never alias, unless pointers have no types.
        let kind = match cx.ty(ty) {
            TypeKind::MemRef { element, .. } => program.identities.ty(*element),
            _ => program.identities.ty(ty),
        };
        let name = Seed(2).with_text(&kind).with(pick.below(OUTSIDE_OBJECTS) as u64);
        let dimensions = dimensions(cx, ty, &mut || 2 + seed.with(2).below(7) as i64);
        let step = dimensions.last().map_or(4, |dimension| dimension.1);
        let offset = step * seed.with(3).below(4).saturating_sub(1) as i64;
        Pointer { object: self.memory.outside(name), offset, dimensions }
    }

    /// The address, of type `ty`, of a global variable or of a function.
    pub(super) fn address_of(&mut self, symbol: SymbolId, ty: Type) -> Datum {
        Datum::Pointer(self.pointer_to(symbol, ty))
    }

    fn pointer_to(&mut self, symbol: SymbolId, ty: Type) -> Pointer {
        let (program, cx) = (self.program, self.program.cx());
        let object = self.memory.globals.get(&symbol).copied().unwrap_or_else(|| {
            let variable = symbols::variable(cx, program.op_of(symbol));
            let origin = match variable {
                Some(variable) if variable.is_read_only => Origin::Constant,
                _ => Origin::Variable,
            };
            let is_shared = program.is_visible(symbol) || variable.is_none_or(|it| !it.is_plain);
            // A caller may have written what it can name; half of the runs find it untouched.
            let is_touched = is_shared && origin == Origin::Variable && self.seed.below(2) == 0;
            let background =
                if is_touched { Background::Arbitrary } else { Background::Initial(symbol) };
            let mut object = Object::new(origin, None, background);
            let name = program.path(symbol).into_iter().fold(Seed(3), Seed::with_text);
            object.exposure = is_shared.then_some((name, 0));
            self.memory.add(object)
        });
        self.memory.globals.insert(symbol, object);
        Pointer { object, offset: 0, dimensions: dimensions(cx, ty, &mut || 0) }
    }
}
