//! Memory as the list of all writes, each with the condition under which it happens.
//!
//! Each lane type has a space of cells to itself. A memref counts in cells of its element, and a
//! pointer in the cells of `i8`.

use super::control::Run;
use super::world::{Address, Data, Encoded, World};
use crate::dialect::scalar::{Algebra, Lane, Primitive, Relation};
use crate::dialect::{Access, Offset, Signature};
use crate::ir::{AttrKind, DYNAMIC, Type, TypeKind};
use crate::verify::smt::circuit::Wire;
use crate::verify::smt::value::{self, Computed};

const BYTE: Lane = Lane::Int(8);

/// The key of the circuit's choice of byte order. Operators use the keys below it.
const BIG_ENDIAN: usize = 256;

enum Change {
    Write(Address, Computed),
    /// The content of a local object becomes `filler`, or poison.
    Clear {
        object: Wire,
        filler: Option<Wire>,
    },
    /// The event with this position sets all outside memory.
    Event(Wire),
}

/// An object that the function allocated.
struct Local {
    /// Bytes, if a pointer reaches it.
    size: Option<Wire>,
    /// What decides its alignment, as text.
    alignment: String,
    freed: Wire,
}

#[derive(Default)]
pub(super) struct Memory {
    changes: Vec<(Wire, Change)>,
    /// From object 1 on.
    locals: Vec<Local>,
}

impl Memory {
    /// The time after all changes so far.
    pub fn now(&self) -> usize {
        self.changes.len()
    }

    /// The space of each write.
    pub fn spaces(&self) -> impl Iterator<Item = Lane> {
        self.changes.iter().filter_map(|change| match change.1 {
            Change::Write(_, cell) => Some(cell.lane),
            _ => None,
        })
    }

    /// Lets the event at `position` change outside memory, where `guard` holds.
    pub fn expose(&mut self, guard: Wire, position: Wire) {
        self.changes.push((guard, Change::Event(position)));
    }

    /// The content of a cell at `time`.
    pub fn read(&self, world: &World, time: usize, space: Lane, at: Address) -> Encoded<Computed> {
        let circuit = &world.circuit;
        let mut cell = world.unknown_word("initial memory", space, &[at.offset]);
        for (guard, change) in &self.changes[..time] {
            let (object, hits, content) = match *change {
                Change::Write(to, content) if content.lane == space => {
                    (to.object, circuit.equal(to.offset, at.offset), content)
                }
                Change::Write(..) => continue,
                Change::Clear { object, filler: Some(bits) } if space == BYTE => {
                    (object, Wire::TRUE, Computed::defined(bits, space))
                }
                Change::Clear { object, .. } => {
                    (object, Wire::TRUE, Computed { poison: Wire::TRUE, ..cell })
                }
                Change::Event(position) => {
                    let content = world.unknown_word("memory after", space, &[position, at.offset]);
                    (world.object(0).bits, Wire::TRUE, content)
                }
            };
            let condition =
                circuit.and(*guard, circuit.and(circuit.equal(object, at.object), hits));
            cell = value::choose(circuit, condition, &content, &cell);
        }
        world.check_size().map(|()| cell)
    }
}

impl Run<'_> {
    /// A new local object, for an op whose result has the type `ty`.
    pub fn allocate(&mut self, op: &Signature, ty: Type, operands: &[Data]) -> Encoded<Data> {
        let (world, circuit) = (self.world, &self.world.circuit);
        let counts = operands.iter().map(Data::scalar).collect::<Encoded<Vec<_>>>()?;
        counts.iter().for_each(|count| self.trap_if(count.poison));
        let mut words = vec![
            world.object(self.memory.locals.len() + 1),
            Computed::defined(circuit.number(64, 0), Lane::Int(64)),
        ];
        let size = if let TypeKind::MemRef { layout: None, .. } = op.cx.ty(ty) {
            words.extend(counts);
            None
        } else {
            let element = op.attr("elem_type").or(op.attr("in_type")).and_then(|attr| {
                match *op.cx.attr(attr) {
                    AttrKind::Type(element) => op.target.size_of(op.cx, element),
                    _ => None,
                }
            });
            let bytes = circuit.number(64, element.ok_or("it allocates an unknown size")? as i64);
            let times = |size, count: &Computed| {
                circuit.binary(Primitive::Mul, &size, &circuit.resize(&count.bits, 64, false))
            };
            Some(counts.iter().fold(bytes, times))
        };
        let decisive = ["alignment", "elem_type", "in_type"].into_iter().find_map(|it| op.attr(it));
        let alignment = decisive.map(|it| self.program.identities.attr(it)).unwrap_or_default();
        self.memory.locals.push(Local { size, alignment, freed: Wire::FALSE });
        self.clear(words[0].bits, size.is_some());
        Ok(Data { words, is_number: false })
    }

    /// Makes a local object's content poison, or for bytes one unknown value.
    pub fn clear(&mut self, object: Wire, has_bytes: bool) {
        let filler = has_bytes.then(|| self.world.unknown("unwritten byte".into(), 8, &[]));
        self.memory.changes.push((self.guard, Change::Clear { object, filler }));
    }

    /// Ends the life of a local object.
    pub fn free(&mut self, pointer: &Data) -> Encoded<()> {
        let circuit = &self.world.circuit;
        let number = circuit.value(pointer.address()?.0.object).and_then(|number| number.to_u64());
        let local =
            number.and_then(|number| self.memory.locals.get_mut((number as usize).checked_sub(1)?));
        let local = local.ok_or("it frees one of several objects")?;
        let twice = local.freed;
        local.freed = circuit.or(twice, self.guard);
        self.trap_if(twice);
        Ok(())
    }

    /// The pointer that an exact `offset` computes.
    pub fn displace(&self, offset: &Offset, operands: &[Data]) -> Encoded<Data> {
        let circuit = &self.world.circuit;
        // Neither which addresses are valid nor what an address may point into is known.
        self.world.approximate();
        let mut pointer = operands.get(offset.base).ok_or("an operand is missing")?.clone();
        let (address, mut poison) = pointer.address()?;
        let mut sum =
            circuit.binary(Primitive::Add, &address.offset, &circuit.number(64, offset.constant));
        for &(operand, step) in &offset.scaled {
            let index = operands.get(operand).ok_or("an operand is missing")?.scalar()?;
            let bytes = circuit.binary(
                Primitive::Mul,
                &circuit.resize(&index.bits, 64, true),
                &circuit.number(64, step),
            );
            sum = circuit.binary(Primitive::Add, &sum, &bytes);
            poison = circuit.or(poison, index.poison);
        }
        pointer.words[1] = Computed { bits: sum, poison, ..pointer.words[1] };
        Ok(pointer)
    }

    /// The first cell of an access to a value of type `ty`, and how many bytes it has if a pointer
    /// reaches it. Notes where the access is undefined.
    fn locate(
        &mut self,
        op: &Signature,
        access: &Access,
        ty: Type,
        operands: &[Data],
    ) -> Encoded<(Address, Option<u32>)> {
        let (base, lanes) = (access.offset.base, World::lane_count(op.cx, ty));
        let place = match op.operands.get(base).map(|&base| op.cx.ty(base)) {
            Some(TypeKind::MemRef { shape: Some(shape), layout: None, .. }) if lanes == Some(1) => {
                (self.element(shape, &operands[base], &operands[base + 1..])?, None)
            }
            Some(TypeKind::Dialect(_)) if access.offset.is_exact => {
                let bits = lanes
                    .map_or(Some(64), |lanes| Lane::of(op.cx, ty).width().filter(|_| lanes == 1));
                let is_whole =
                    |bits: &u32| bits.is_multiple_of(8) && access.size == Some(u64::from(bits / 8));
                let bytes = bits
                    .filter(is_whole)
                    .ok_or("it loads or stores an aggregate or part of a byte")?
                    / 8;
                let (address, poison) = self.displace(&access.offset, operands)?.address()?;
                self.trap_if(poison);
                (0..bytes).for_each(|at| self.check_byte(self.byte(address, at)));
                self.check_alignment(op, ty, address);
                (address, Some(bytes))
            }
            _ => return Err("it accesses memory whose layout is not modelled".into()),
        };
        for number in 0..self.memory.locals.len() {
            let is_it =
                self.world.circuit.equal(place.0.object, self.world.object(number + 1).bits);
            self.trap_if(self.world.circuit.and(is_it, self.memory.locals[number].freed));
        }
        Ok(place)
    }

    fn element(&mut self, shape: &[i64], memref: &Data, indices: &[Data]) -> Encoded<Address> {
        let circuit = &self.world.circuit;
        let (address, poison) = memref.address()?;
        self.trap_if(poison);
        let mut sizes = memref.words[2..].iter();
        let mut cell = circuit.number(64, 0);
        for (&extent, index) in shape.iter().zip(indices) {
            let extent = match extent {
                DYNAMIC => circuit.resize(&sizes.next().ok_or("a size is missing")?.bits, 64, true),
                _ => circuit.number(64, extent),
            };
            let index = index.scalar()?;
            let at = circuit.resize(&index.bits, 64, true);
            let negative = circuit.compare(Relation::LtS, &at, &circuit.number(64, 0));
            let beyond = circuit.not(circuit.compare(Relation::LtS, &at, &extent));
            self.trap_if(circuit.or(index.poison, circuit.or(negative, beyond)));
            cell = circuit.binary(
                Primitive::Add,
                &circuit.binary(Primitive::Mul, &cell, &extent),
                &at,
            );
        }
        if shape.len() > 1 && shape.contains(&DYNAMIC) {
            // The solver may pick sizes whose product wraps.
            self.world.approximate();
        }
        Ok(Address { offset: circuit.binary(Primitive::Add, &address.offset, &cell), ..address })
    }

    fn byte(&self, address: Address, at: u32) -> Address {
        let circuit = &self.world.circuit;
        Address {
            offset: circuit.binary(Primitive::Add, &address.offset, &circuit.number(64, at.into())),
            ..address
        }
    }

    fn check_byte(&mut self, at: Address) {
        let (world, circuit) = (self.world, &self.world.circuit);
        let mut valid = world.unknown_truth("valid".into(), &[self.event_count, at.offset]);
        for (number, local) in self.memory.locals.iter().enumerate() {
            let inside = local
                .size
                .map_or(Wire::FALSE, |size| circuit.compare(Relation::LtU, &at.offset, &size));
            valid = circuit.choose_truth(
                circuit.equal(at.object, world.object(number + 1).bits),
                inside,
                valid,
            );
        }
        self.trap_if(circuit.not(valid));
    }

    /// Notes where an access to a value of type `ty` is less aligned than it says, or than its type is.
    fn check_alignment(&mut self, op: &Signature, ty: Type, at: Address) {
        let (world, circuit) = (self.world, &self.world.circuit);
        let stated = op.attr("alignment").and_then(|it| op.cx.int(it)).filter(|&bytes| bytes > 0);
        let wanted = stated.map_or_else(|| self.program.identities.ty(ty), |it| it.to_string());
        let is_off = |within: &str| match stated {
            Some(1) => Wire::FALSE,
            _ => world.unknown_truth(format!("misaligned for {wanted} in {within}"), &[at.offset]),
        };
        let mut misaligned = match stated {
            Some(bytes) => {
                let low =
                    circuit.binary(Primitive::And, &at.offset, &circuit.number(64, bytes - 1));
                circuit.not(circuit.equal(low, circuit.number(64, 0)))
            }
            None => is_off("any memory"),
        };
        for (number, local) in self.memory.locals.iter().enumerate() {
            let is_it = circuit.equal(at.object, world.object(number + 1).bits);
            if is_it != Wire::FALSE {
                misaligned = circuit.choose_truth(is_it, is_off(&local.alignment), misaligned);
            }
        }
        self.trap_if(misaligned);
    }

    /// A word with its bytes in the order of memory, or back. A proof holds for both orders.
    fn in_memory_order(&self, word: Wire) -> Wire {
        let circuit = &self.world.circuit;
        circuit.choose(circuit.choice(BIG_ENDIAN), &circuit.reverse(&word, 8), &word)
    }

    /// Loads a value of type `ty`.
    pub fn load(
        &mut self,
        op: &Signature,
        access: &Access,
        ty: Type,
        operands: &[Data],
    ) -> Encoded<Data> {
        let (world, circuit) = (self.world, &self.world.circuit);
        let (address, bytes) = self.locate(op, access, ty, operands)?;
        let read = |space, at| self.memory.read(world, self.memory.now(), space, at);
        let word = match bytes {
            None => read(world.lane(op.cx, ty), address)?,
            Some(bytes) => {
                let (mut bits, mut poison) = (circuit.number(8 * bytes, 0), Wire::FALSE);
                for at in 0..bytes {
                    let byte = read(BYTE, self.byte(address, at))?;
                    let wide = circuit.resize(&byte.bits, 8 * bytes, false);
                    let placed = circuit.binary(
                        Primitive::Shl,
                        &wide,
                        &circuit.number(8 * bytes, (8 * at).into()),
                    );
                    (bits, poison) = (
                        circuit.binary(Primitive::Or, &bits, &placed),
                        circuit.or(poison, byte.poison),
                    );
                }
                Computed { poison, ..Computed::defined(self.in_memory_order(bits), BYTE) }
            }
        };
        Ok(world.data(op.cx, ty, |_, lane| Computed { lane, ..word }))
    }

    /// Stores the operand at position `value`.
    pub fn store(
        &mut self,
        op: &Signature,
        access: &Access,
        value: usize,
        operands: &[Data],
    ) -> Encoded<()> {
        let circuit = &self.world.circuit;
        let data = operands.get(value).ok_or("an operand is missing")?;
        self.check_stays_local(std::slice::from_ref(data))?;
        let (address, bytes) = self.locate(op, access, op.operands[value], operands)?;
        let word = data.words[usize::from(!data.is_number)];
        let Some(bytes) = bytes else {
            self.memory.changes.push((self.guard, Change::Write(address, word)));
            return Ok(());
        };
        let ordered = self.in_memory_order(word.bits);
        for at in 0..bytes {
            let shifted = circuit.binary(
                Primitive::ShrU,
                &ordered,
                &circuit.number(8 * bytes, (8 * at).into()),
            );
            let byte = Computed {
                poison: word.poison,
                ..Computed::defined(circuit.resize(&shifted, 8, false), BYTE)
            };
            let place = self.byte(address, at);
            // What may be read may still be a constant, or be promised not to be written.
            let key = [self.event_count, place.offset];
            let is_read_only = self.world.unknown_truth("read-only".into(), &key);
            let is_outside = circuit.equal(place.object, self.world.object(0).bits);
            self.trap_if(circuit.and(is_outside, is_read_only));
            self.memory.changes.push((self.guard, Change::Write(place, byte)));
        }
        Ok(())
    }
}
