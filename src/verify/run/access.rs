//! Runs the ops on pointers and memrefs, and turns values into bytes and back.

use std::sync::Arc;

use smallvec::SmallVec;

use super::action::{MemoryAction, is_pointer};
use super::datum::{element_count, is_numeric};
use super::fast_math::Rough;
use super::memory::{Background, Byte, Cell, Object, Origin};
use super::{Datum, Element, Ending, Machine, Pointer, Program, Seed};
use crate::dialect::Offset;
use crate::dialect::scalar::{Bits, Format, Lane};
use crate::ir::symbols::SymbolId;
use crate::ir::{AttrKind, Body, Context, DYNAMIC, Op, Type, TypeKind};

type Bytes = SmallVec<[Byte; 8]>;

/// The bytes of a pointer or of an opaque value.
const WORD: usize = 8;

/// Marks a size, an offset or a stride that an operand gives.
const GIVEN_BY_OPERAND: i64 = i64::MIN;

const OUT_OF_BOUNDS: Ending = Ending::Undefined("an access out of bounds");

impl Machine<'_> {
    /// Runs an op on memory, and returns its result if it has one.
    pub(super) fn access(
        &mut self,
        action: &MemoryAction,
        (body, op): (&Body, &Op),
        operands: &[Datum],
    ) -> Result<Option<Datum>, Ending> {
        let cx = self.program.cx();
        let operand_type = |at: usize| body.type_of(op.operands[at]);
        let result = op.results().next().map_or(Type::I1, |value| body.type_of(value));
        Ok(match *action {
            MemoryAction::Null => Some(Datum::Pointer(Pointer::to(0))),
            MemoryAction::Global(symbol) => Some(self.address_of(symbol, result)),
            MemoryAction::Address(ref offset) => Some(displace(offset, operands)?),
            MemoryAction::Allocate { on_stack, stride, initial } => {
                let pointer = self.allocate(on_stack, stride, result, operands)?;
                if let Some(at) = initial {
                    self.store(&pointer, operand_type(at), &operands[at])?;
                }
                Some(Datum::Pointer(pointer))
            }
            MemoryAction::Forget(address) => {
                let turns = self.memory.turns;
                let object = self.memory.change(pointer(&operands[address])?.object);
                object.cells.clear();
                object.background = Background::Unwritten;
                if let Some((_, since)) = &mut object.exposure {
                    *since = turns;
                }
                None
            }
            MemoryAction::Free(address) => {
                let object = self.memory.change(pointer(&operands[address])?.object);
                if !object.is_alive || !matches!(object.origin, Origin::Heap | Origin::Outside) {
                    return Err(Ending::Undefined("a free of what is not allocated"));
                }
                object.is_alive = false;
                object.cells.clear();
                None
            }
            MemoryAction::Load(ref offset) => {
                let place = place(cx, offset, operand_type(offset.base), operands)?;
                Some(self.load(&place, result)?)
            }
            MemoryAction::Store(value, ref offset) => {
                let place = place(cx, offset, operand_type(offset.base), operands)?;
                self.store(&place, operand_type(value), &operands[value])?;
                None
            }
            MemoryAction::CopyBytes | MemoryAction::SetBytes => {
                self.fill(matches!(action, MemoryAction::CopyBytes), operands)?;
                None
            }
            MemoryAction::Dimension => {
                let at = usize::try_from(integer(&operands[1])?).ok();
                let dimensions = &pointer(&operands[0])?.dimensions;
                let (size, _) = at.and_then(|at| dimensions.get(at)).ok_or(OUT_OF_BOUNDS)?;
                Some(Datum::int(self.index_bits, *size))
            }
            MemoryAction::Subview => Some(Datum::Pointer(subview(cx, op, result, operands)?)),
            MemoryAction::Copy => {
                self.copy(operand_type(0), pointer(&operands[0])?, pointer(&operands[1])?)?;
                None
            }
        })
    }

    fn allocate(
        &mut self,
        on_stack: bool,
        stride: Option<u64>,
        ty: Type,
        operands: &[Datum],
    ) -> Result<Pointer, Ending> {
        let counts: Vec<i64> = match (stride, self.program.cx().ty(ty)) {
            (Some(_), _) | (_, TypeKind::MemRef { .. }) => {
                operands.iter().map(integer).collect::<Result<_, _>>()?
            }
            _ => Vec::new(),
        };
        if counts.iter().any(|&count| count < 0) {
            return Err(Ending::Undefined("an allocation of negative size"));
        }
        let size =
            stride.zip(counts.first()).map(|(bytes, &count)| bytes.saturating_mul(count as u64));
        let origin = if on_stack { Origin::Stack } else { Origin::Heap };
        let object = self.memory.add(Object::new(origin, size, Background::Unwritten));
        if on_stack {
            self.slots.push(object);
        }
        let mut counts = counts.into_iter();
        let dimensions = dimensions(self.program.cx(), ty, &mut || counts.next().unwrap_or(0));
        Ok(Pointer { object, offset: 0, dimensions })
    }

    fn copy(&mut self, ty: Type, from: &Pointer, to: &Pointer) -> Result<(), Ending> {
        let TypeKind::MemRef { element, .. } = *self.program.cx().ty(ty) else { return Ok(()) };
        let sizes = |memref: &Pointer| memref.dimensions.iter().map(|it| it.0).collect::<Vec<_>>();
        if sizes(from) != sizes(to) {
            return Err(OUT_OF_BOUNDS);
        }
        let count = sizes(from).into_iter().fold(1, i64::saturating_mul);
        self.burn(count as u64)?;
        let nth = |memref: &Pointer, mut flat: i64| {
            let steps = memref.dimensions.iter().rev().map(|&(size, stride)| {
                let index = flat % size;
                flat /= size;
                index.wrapping_mul(stride)
            });
            Pointer { offset: steps.fold(memref.offset, i64::wrapping_add), ..memref.clone() }
        };
        let data: Vec<Datum> =
            (0..count).map(|at| self.load(&nth(from, at), element)).collect::<Result<_, _>>()?;
        (0..).zip(&data).try_for_each(|(at, datum)| self.store(&nth(to, at), element, datum))
    }

    /// Writes as many bytes as operand 2 says to operand 0: those at operand 1, or else that itself.
    fn fill(&mut self, is_copy: bool, operands: &[Datum]) -> Result<(), Ending> {
        let (count, byte) = (integer(&operands[2])?, self.program.cx().int_type(8));
        self.burn(count as u64 / 2)?;
        let nth = |operand: usize, at: i64| {
            let start = pointer(&operands[operand])?;
            Ok(Pointer { offset: start.offset.wrapping_add(at), ..start.clone() })
        };
        let read = |at| match is_copy {
            true => self.read(&nth(1, at)?, byte),
            false => Ok(encode(self.program.cx(), &operands[1], byte)),
        };
        let bytes: Vec<Bytes> = (0..count).map(read).collect::<Result<_, Ending>>()?;
        (0..).zip(bytes).try_for_each(|(at, now)| self.write(&nth(0, at)?, byte, |_, _| now))
    }

    /// Checks that a value of type `ty` lies within a live object.
    fn reach(&mut self, place: &Pointer, ty: Type) -> Result<(), Ending> {
        let size = size_of(self.program.cx(), ty);
        self.burn(size as u64 / 8)?;
        let object = self.memory.object(place.object);
        let end = place.offset.checked_add(size as i64).ok_or(OUT_OF_BOUNDS)?;
        match object.size {
            _ if !object.is_alive => Err(Ending::Undefined("an access to a dead object")),
            Some(size) if place.offset < 0 || end as u64 > size => Err(OUT_OF_BOUNDS),
            _ => Ok(()),
        }
    }

    fn load(&mut self, place: &Pointer, ty: Type) -> Result<Datum, Ending> {
        let bytes = self.read(place, ty)?;
        Ok(self.decode(&bytes, ty))
    }

    fn read(&mut self, place: &Pointer, ty: Type) -> Result<Bytes, Ending> {
        self.reach(place, ty)?;
        let mut bytes = self.background(place, ty);
        let end = place.offset + bytes.len() as i64;
        for (offset, cell) in self.memory.object(place.object).cells.range(place.offset..end) {
            bytes[(offset - place.offset) as usize] = cell.now.clone();
        }
        Ok(bytes)
    }

    fn store(&mut self, place: &Pointer, ty: Type, datum: &Datum) -> Result<(), Ending> {
        self.write(place, ty, |machine, before| {
            // Several patterns of bytes give one value, and storing what was loaded must change nothing.
            let is_back = *datum != Datum::POISON && machine.decode(before, ty) == *datum;
            if is_back { before.clone() } else { encode(machine.program.cx(), datum, ty) }
        })?;
        if self.trace.fast_math.is_ignored {
            let cx = self.program.cx();
            let (size, end) = (lane_size(Lane::of(cx, ty)), place.offset + size_of(cx, ty) as i64);
            let cells = self.memory.change(place.object).cells.range_mut(place.offset..end);
            for (at, (_, cell)) in cells.enumerate() {
                cell.rough = datum.element(at / size).and_then(Rough::of);
            }
        }
        Ok(())
    }

    /// Writes what `bytes` gives for the background of a place.
    fn write(
        &mut self,
        place: &Pointer,
        ty: Type,
        bytes: impl FnOnce(&mut Self, &Bytes) -> Bytes,
    ) -> Result<(), Ending> {
        self.reach(place, ty)?;
        if self.memory.object(place.object).origin == Origin::Constant {
            return Err(Ending::Undefined("a store to a constant"));
        }
        let before = self.background(place, ty);
        let now = bytes(self, &before);
        let cells =
            now.into_iter().zip(before).map(|(now, before)| Cell { now, before, rough: None });
        self.memory.change(place.object).cells.extend((place.offset..).zip(cells));
        Ok(())
    }

    /// The bytes that a place would hold had the program not written it.
    fn background(&mut self, place: &Pointer, ty: Type) -> Bytes {
        let (program, cx) = (self.program, self.program.cx());
        let offsets = (place.offset..).take(size_of(cx, ty));
        match self.memory.background(place.object) {
            Background::Unwritten => return offsets.map(|_| Byte::Poison).collect(),
            Background::Initial(variable) => {
                let bytes = offsets.clone().map(|at| initial_byte(program, variable, at as u64));
                if let Some(bytes) = bytes.collect() {
                    return bytes;
                }
                self.guess(&format!("the first content of {}", program.reference(variable)));
            }
            Background::Arbitrary => {
                let first = self.trace.guessed_effects.first();
                if let Some(writer) = first.and_then(|&at| self.trace.effects.get(at)) {
                    self.guess(&writer.name.clone());
                }
            }
        }
        // Tame floats are no good as indices, so half of those worlds keep their usual memory.
        let is_tame = self.trace.fast_math.is_ignored && self.seed.with(5).below(2) == 0;
        offsets.map(|at| self.memory.arbitrary_byte(self.seed, is_tame, place.object, at)).collect()
    }

    fn decode(&mut self, bytes: &[Byte], ty: Type) -> Datum {
        let cx = self.program.cx();
        if is_numeric(cx, ty) {
            let (lane, count) = (Lane::of(cx, ty), element_count(cx, ty));
            let (size, width) = (lane_size(lane), self.width(lane));
            return Datum::build(count, |at| {
                decode_element(&bytes[at * size..][..size], lane, width)
            });
        }
        if let Byte::Part(datum, 0) = &bytes[0]
            && (0..).zip(bytes).all(|(at, byte)| *byte == Byte::Part(datum.clone(), at))
        {
            return (**datum).clone();
        }
        match decode_element(bytes, Lane::Int(64), 64) {
            Element::Int(bits) if bits.is_zero() && is_pointer(cx, ty) && !is_memref(cx, ty) => {
                Datum::Pointer(Pointer::to(0))
            }
            Element::Int(bits) => self.make_up(Seed(0).with_bits(&bits), ty, false),
            _ => Datum::POISON,
        }
    }
}

/// A byte of the first content of a variable, if that is made of numbers.
fn initial_byte(program: &Program, variable: SymbolId, offset: u64) -> Option<Byte> {
    let (cx, contents) = (program.cx(), program.contents(variable));
    let declared = program.variable_type(variable).map(|ty| match *cx.ty(ty) {
        TypeKind::MemRef { element, .. } => element,
        _ => ty,
    });
    declared.iter().chain(&program.common_numbers).find_map(|&ty| {
        let within = offset % size_of(cx, ty) as u64;
        let element = contents.read(cx, program.target_of(variable), offset - within, ty)?;
        Some(encode(cx, &Datum::of_constants(cx, ty, &[element]), ty).swap_remove(within as usize))
    })
}

fn decode_element(bytes: &[Byte], lane: Lane, width: u32) -> Element {
    if let Some(format) = Format::of_lane(lane).filter(|_| bytes.iter().all(|it| *it == Byte::Nan))
    {
        return Element::AnyNan(format);
    }
    let wide = bytes.len() as u32 * 8;
    let bits = bytes.iter().rev().try_fold(Bits::zero(wide), |high, byte| match *byte {
        Byte::Bits(low) => Some(high.shl(8).or(&Bits::from_u64(wide, low.into()))),
        _ => None,
    });
    bits.map_or(Element::Poison, |bits| Element::new(bits.resize(width, false), lane))
}

fn encode(cx: &Context, datum: &Datum, ty: Type) -> Bytes {
    if let Datum::Pointer(_) | Datum::Opaque(_) = datum {
        let whole = Arc::new(datum.clone());
        return (0..WORD as u8).map(|at| Byte::Part(whole.clone(), at)).collect();
    }
    let size = lane_size(Lane::of(cx, ty));
    let byte = |at: usize| match datum.element(at / size) {
        Some(Element::Int(bits) | Element::Float(bits, _)) => {
            let low = bits.lshr((at % size * 8) as u32).resize(8, false);
            Byte::Bits(low.to_u64().unwrap_or(0) as u8)
        }
        Some(Element::AnyNan(_)) => Byte::Nan,
        _ => Byte::Poison,
    };
    (0..size_of(cx, ty)).map(byte).collect()
}

fn lane_size(lane: Lane) -> usize {
    lane.width().map_or(WORD, |width| width.div_ceil(8) as usize)
}

fn size_of(cx: &Context, ty: Type) -> usize {
    match is_numeric(cx, ty) {
        true => lane_size(Lane::of(cx, ty)) * element_count(cx, ty).unwrap_or(1),
        false => WORD,
    }
}

pub(super) fn is_memref(cx: &Context, ty: Type) -> bool {
    matches!(cx.ty(ty), TypeKind::MemRef { .. })
}

/// The sizes and strides of a contiguous memref, whose dynamic sizes `next_size` gives.
pub(super) fn dimensions(
    cx: &Context,
    ty: Type,
    next_size: &mut dyn FnMut() -> i64,
) -> Arc<[(i64, i64)]> {
    let TypeKind::MemRef { shape: Some(shape), element, .. } = cx.ty(ty) else {
        return Arc::default();
    };
    let sized = shape.iter().map(|&size| (if size == DYNAMIC { next_size() } else { size }, 0));
    let mut dimensions: Vec<(i64, i64)> = sized.collect();
    dimensions.iter_mut().rfold(size_of(cx, *element) as i64, |stride, dimension| {
        dimension.1 = stride;
        stride.wrapping_mul(dimension.0)
    });
    dimensions.into()
}

fn pointer(datum: &Datum) -> Result<&Pointer, Ending> {
    match datum {
        Datum::Pointer(pointer) => Ok(pointer),
        Datum::Scalar(_) => Err(Ending::Undefined("an access through poison")),
        _ => Err(Ending::Unsupported("an address of an unknown kind".into())),
    }
}

fn integer(datum: &Datum) -> Result<i64, Ending> {
    let bits = datum.bits().ok_or(Ending::Undefined("poison as an index or a size"))?;
    Ok(bits.resize(64, true).to_i64().unwrap_or(0))
}

/// The address that `offset` describes, which is poison if any part of it is.
fn displace(offset: &Offset, operands: &[Datum]) -> Result<Datum, Ending> {
    if operands[offset.base] == Datum::POISON {
        return Ok(Datum::POISON);
    }
    let base = pointer(&operands[offset.base])?;
    let start = base.offset.wrapping_add(offset.constant);
    let sum = offset.scaled.iter().try_fold(start, |sum, &(at, scale)| {
        Some(sum.wrapping_add(integer(&operands[at]).ok()?.wrapping_mul(scale)))
    });
    Ok(sum.map_or(Datum::POISON, |offset| Datum::Pointer(Pointer { offset, ..base.clone() })))
}

/// The place that an access through an operand of type `ty` touches.
fn place(cx: &Context, offset: &Offset, ty: Type, operands: &[Datum]) -> Result<Pointer, Ending> {
    if !is_memref(cx, ty) {
        return pointer(&displace(offset, operands)?).cloned();
    }
    let mut place = pointer(&operands[offset.base])?.clone();
    for (index, &(size, stride)) in operands[offset.base + 1..].iter().zip(&*place.dimensions) {
        let index = Some(integer(index)?).filter(|index| (0..size).contains(index));
        place.offset = place.offset.wrapping_add(index.ok_or(OUT_OF_BOUNDS)?.wrapping_mul(stride));
    }
    Ok(place)
}

fn subview(cx: &Context, op: &Op, ty: Type, operands: &[Datum]) -> Result<Pointer, Ending> {
    let mut view = pointer(&operands[0])?.clone();
    let unsupported = || Ending::Unsupported("a subview of lower rank".into());
    let mut given = operands[1..].iter();
    let mut list = |name| -> Result<Vec<i64>, Ending> {
        let Some(AttrKind::IntArray { values, .. }) = op.attr(cx, name).map(|it| cx.attr(it))
        else {
            return Err(unsupported());
        };
        let value = |&value| match value {
            GIVEN_BY_OPERAND => integer(given.next().unwrap_or(&Datum::POISON)),
            _ => Ok(value),
        };
        values.iter().map(value).collect()
    };
    let (starts, sizes) = (list("static_offsets")?, list("static_sizes")?);
    let steps = list("static_strides")?;
    let rank = dimensions(cx, ty, &mut || 0).len();
    if [starts.len(), sizes.len(), steps.len(), view.dimensions.len()] != [rank; 4] {
        return Err(unsupported());
    }
    let mut dimensions = view.dimensions.to_vec();
    for (at, (size, stride)) in dimensions.iter_mut().enumerate() {
        let last = starts[at].saturating_add(sizes[at].saturating_sub(1).saturating_mul(steps[at]));
        if sizes[at] < 0
            || sizes[at] > 0 && [starts[at], last].iter().any(|it| !(0..*size).contains(it))
        {
            return Err(OUT_OF_BOUNDS);
        }
        view.offset = view.offset.wrapping_add(starts[at].wrapping_mul(*stride));
        (*size, *stride) = (sizes[at], stride.wrapping_mul(steps[at]));
    }
    Ok(Pointer { dimensions: dimensions.into(), ..view })
}
