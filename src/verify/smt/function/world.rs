//! What the two functions under comparison share: one circuit, and the unknowns in it.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};

use ahash::AHashMap;

use crate::dialect::scalar::{Algebra, Lane, meaning};
use crate::ir::{Context, DYNAMIC, Type, TypeKind};
use crate::verify::smt::circuit::{Circuit, Wire};
use crate::verify::smt::value::{self, Computed};

/// A result, or why the function cannot be put to the solver.
pub(super) type Encoded<T> = Result<T, Cow<'static, str>>;

/// A vector or tensor with more lanes than this is an opaque value.
const MOST_LANES: i64 = 64;

/// No solver would finish with more gates than this.
const MOST_GATES: usize = 100_000;

/// The width of the number of an object.
pub(super) const OBJECT_BITS: u32 = 32;

/// A place in memory. Object 0 is all that the function did not allocate, in which anything may alias.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub object: Wire,
    pub offset: Wire,
}

/// An SSA value.
#[derive(Clone, Debug)]
pub(super) struct Data {
    /// The lanes of a number; else an object, an offset, and the dynamic sizes of a memref.
    pub words: Vec<Computed>,
    pub is_number: bool,
}

impl Data {
    /// The lanes, if it is made of numbers.
    pub fn lanes(&self) -> &[Computed] {
        if self.is_number { &self.words } else { &[] }
    }

    /// Its only lane.
    pub fn scalar(&self) -> Encoded<Computed> {
        if let &[only] = self.lanes() { Ok(only) } else { Err("an operand is not a scalar".into()) }
    }

    /// Where it points, and whether it is poison.
    pub fn address(&self) -> Encoded<(Address, Wire)> {
        match self.words[..] {
            [object, offset, ..] if !self.is_number => {
                Ok((Address { object: object.bits, offset: offset.bits }, offset.poison))
            }
            _ => Err("an address is a number".into()),
        }
    }

    /// The lane of each word.
    pub fn shape(&self) -> Vec<Lane> {
        self.words.iter().map(|word| word.lane).collect()
    }

    /// Whether it may point to memory that the function allocated.
    pub fn may_be_local(&self, circuit: &Circuit) -> bool {
        self.address().is_ok_and(|(address, _)| {
            circuit.value(address.object).is_none_or(|object| !object.is_zero())
        })
    }

    /// Whether `other`, of the same shape, may stand for it.
    pub fn is_refined_by(&self, circuit: &Circuit, other: &Data) -> Wire {
        let pairs = self.words.iter().zip(&other.words);
        pairs
            .fold(Wire::TRUE, |all, (old, new)| circuit.and(all, value::refines(circuit, old, new)))
    }

    /// Itself if `condition` holds, else `other`.
    pub fn or_else(&self, circuit: &Circuit, condition: Wire, other: &Data) -> Encoded<Data> {
        if self.shape() != other.shape() {
            return Err("values of different types meet".into());
        }
        let pairs = self.words.iter().zip(&other.words);
        Ok(Data {
            words: pairs.map(|(a, b)| value::choose(circuit, condition, a, b)).collect(),
            ..*self
        })
    }
}

pub(super) struct World {
    pub circuit: Circuit,
    pub index_bits: u32,
    /// The number of each unknown function, by what it stands for.
    functions: RefCell<AHashMap<String, usize>>,
    exact: Cell<bool>,
    has_index: Cell<bool>,
}

impl World {
    pub fn new(index_bits: u32) -> World {
        let (exact, has_index) = (Cell::new(true), Cell::new(false));
        World {
            circuit: Circuit::new(),
            index_bits,
            functions: RefCell::default(),
            exact,
            has_index,
        }
    }

    /// Notes that the circuit allows more than the ops do, so that a difference may not be real.
    pub fn approximate(&self) {
        self.exact.set(false);
    }

    pub fn is_exact(&self) -> bool {
        self.exact.get()
    }

    /// Whether the width of `index` has mattered.
    pub fn has_index(&self) -> bool {
        self.has_index.get()
    }

    pub fn check_size(&self) -> Encoded<()> {
        if self.circuit.gates().len() > MOST_GATES {
            Err("it is too large for the solver".into())
        } else {
            Ok(())
        }
    }

    /// The lane of a type, with a width for `index`.
    pub fn lane(&self, cx: &Context, ty: Type) -> Lane {
        let lane = Lane::of(cx, ty);
        self.has_index.set(self.has_index() || lane == Lane::Index);
        lane.with_index_bits(self.index_bits)
    }

    /// How many lanes a value of this type has, if it is made of a few numbers.
    pub fn lane_count(cx: &Context, ty: Type) -> Option<usize> {
        let shape = match cx.ty(ty) {
            TypeKind::Vector { shape, scalable, .. } if !scalable.contains(&true) => &shape[..],
            TypeKind::Tensor { shape: Some(shape), encoding: None, .. }
                if !shape.contains(&DYNAMIC) =>
            {
                shape
            }
            TypeKind::Vector { .. } | TypeKind::Tensor { .. } => return None,
            _ => &[],
        };
        let count = shape.iter().try_fold(1i64, |count, &size| count.checked_mul(size))?;
        (Lane::of(cx, ty) != Lane::Other && (1..=MOST_LANES).contains(&count))
            .then_some(count as usize)
    }

    /// The unknown function that `key` names. The solver sees only its number.
    pub fn unknown(&self, key: String, width: u32, operands: &[Wire]) -> Wire {
        let mut functions = self.functions.borrow_mut();
        let next = functions.len();
        self.circuit.function(*functions.entry(key).or_insert(next), width, operands)
    }

    /// An unknown predicate.
    pub fn unknown_truth(&self, key: String, operands: &[Wire]) -> Wire {
        meaning::is_true(&self.circuit, &self.unknown(key, 1, operands))
    }

    /// A word, or poison, that is an unknown function of `operands`.
    pub fn unknown_word(&self, key: &str, lane: Lane, operands: &[Wire]) -> Computed {
        let bits = self.unknown(format!("bits {lane} {key}"), lane.width().unwrap_or(1), operands);
        let poison = self.unknown_truth(format!("poison {lane} {key}"), operands);
        Computed { poison, ..Computed::defined(bits, lane) }
    }

    /// A value of type `ty` whose words `word` makes, given their position and lane. It is not local.
    pub fn data(
        &self,
        cx: &Context,
        ty: Type,
        mut word: impl FnMut(usize, Lane) -> Computed,
    ) -> Data {
        if let Some(count) = World::lane_count(cx, ty) {
            let lane = self.lane(cx, ty);
            return Data { words: (0..count).map(|at| word(at, lane)).collect(), is_number: true };
        }
        let mut words = vec![self.object(0), word(1, Lane::Int(64))];
        if let TypeKind::MemRef { shape: Some(shape), .. } = cx.ty(ty) {
            for _ in shape.iter().filter(|&&size| size == DYNAMIC) {
                words.push(word(words.len(), self.lane(cx, Type::INDEX)));
            }
        }
        Data { words, is_number: false }
    }

    /// Any value of type `ty`. A memref is never poison.
    pub fn argument(&self, cx: &Context, ty: Type) -> Data {
        let is_memref = matches!(cx.ty(ty), TypeKind::MemRef { .. });
        self.data(cx, ty, |_, lane| {
            let word = Computed::defined(self.circuit.input(lane.width().unwrap_or(1)), lane);
            let poison = if is_memref {
                Wire::FALSE
            } else {
                meaning::is_true(&self.circuit, &self.circuit.input(1))
            };
            Computed { poison, ..word }
        })
    }

    /// The word for the object with this number.
    pub fn object(&self, number: usize) -> Computed {
        Computed::defined(self.circuit.number(OBJECT_BITS, number as i64), Lane::Int(OBJECT_BITS))
    }

    /// Any address outside the function.
    pub fn probe(&self) -> Address {
        Address { object: self.object(0).bits, offset: self.circuit.input(64) }
    }
}
