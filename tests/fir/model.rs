//! Runs FIR on arrays of rank 1 with elements of 8 bytes, as flang's generated code would.
//!
//! A box is the one slot of the op that made it, and each access has the tag of its address's origin.

use std::collections::HashMap;

use satura::Module;
use satura::dialect::scalar::{self, Lane, Operand};
use satura::ir::{Body, Context, Op, OpId, RegionId, Value};

const ELEMENT: i64 = 8;

/// Whether the data is a target, and the variable's name. `None` overlaps everything.
type Tag = Option<(bool, Option<String>)>;

#[derive(Clone, Copy, Debug, Default)]
struct Descriptor {
    /// The object, from 1, in the high half, and the offset in bytes in the low one.
    address: i64,
    lower: i64,
    extent: i64,
    stride: i64,
}

#[derive(Clone, Debug)]
enum Item {
    Number(i64),
    Address(i64, Tag),
    Box(OpId, Tag),
    Bounds { lower: Option<i64>, extent: Option<i64> },
    Slice([i64; 3]),
}

type Outcome<T> = Result<T, &'static str>;

struct Machine<'m> {
    cx: &'m Context,
    body: &'m Body,
    values: HashMap<Value, Item>,
    slots: HashMap<OpId, Descriptor>,
    descriptors: HashMap<i64, Descriptor>,
    data: HashMap<i64, i64>,
    /// For each object, the bytes that may be accessed and the tags that they have been with.
    objects: Vec<(i64, Vec<Tag>)>,
    shown: Vec<i64>,
}

/// What `@main`, the only function with a body, shows.
pub fn run(module: &Module, arguments: &[i64]) -> Outcome<Vec<i64>> {
    let cx = &*module.context;
    let returns =
        |body: &&Body| body.walk(&body.roots).any(|op| cx.name(body[op].name) == "func.return");
    let bodies = module.bodies.rows();
    let body = bodies.iter().find(returns).ok_or("no function")?;
    let mut machine = Machine {
        cx,
        body,
        values: HashMap::new(),
        slots: HashMap::new(),
        descriptors: HashMap::new(),
        data: HashMap::new(),
        objects: vec![(0, Vec::new())],
        shown: Vec::new(),
    };
    machine.region(body.roots[0], arguments.iter().map(|&value| Item::Number(value)).collect())?;
    Ok(machine.shown)
}

fn overlap(a: &Tag, b: &Tag) -> bool {
    let (Some(a), Some(b)) = (a, b) else { return true };
    a.0 == b.0 && (a.1.is_none() || b.1.is_none() || a.1 == b.1)
}

impl Item {
    fn number(&self) -> i64 {
        match *self {
            Self::Number(value) | Self::Address(value, _) => value,
            _ => panic!("{self:?} is no number"),
        }
    }

    fn tag(&self) -> Tag {
        match self {
            Self::Address(_, tag) | Self::Box(_, tag) => tag.clone(),
            _ => None,
        }
    }

    /// The value after an argument, a result or a select, through which no origin is traced.
    fn passed(self) -> Outcome<Self> {
        match self {
            Self::Number(_) => Ok(self),
            Self::Address(address, _) => Ok(Self::Address(address, None)),
            Self::Box(slot, _) => Ok(Self::Box(slot, None)),
            _ => Err("a shape or a slice is passed on"),
        }
    }
}

impl Machine<'_> {
    fn text(&self, op: &Op, name: &str) -> Option<String> {
        op.attr(self.cx, name).map(|attr| self.cx.show_attr(attr))
    }

    /// Returns what the region yields.
    fn region(&mut self, region: RegionId, arguments: Vec<Item>) -> Outcome<Vec<Item>> {
        let body = self.body;
        let Some(&block) = body[region].blocks.first() else { return Ok(Vec::new()) };
        self.values.extend(body[block].arguments.iter().copied().zip(arguments));
        for &id in &body[block].ops {
            let operands: Vec<Item> =
                body[id].operands.iter().map(|v| self.values[v].clone()).collect();
            if matches!(self.cx.name(body[id].name), "fir.result" | "func.return") {
                return operands.into_iter().map(Item::passed).collect();
            }
            let results = self.op(id, &operands)?;
            self.values.extend(body[id].results().zip(results));
        }
        Err("no terminator")
    }

    fn descriptor(&self, item: &Item) -> Descriptor {
        match item {
            Item::Box(slot, _) => self.slots[slot],
            _ => Descriptor { address: item.number(), lower: 1, extent: 0, stride: ELEMENT },
        }
    }

    fn access(&mut self, address: &Item) -> Outcome<i64> {
        let (size, tags) = &mut self.objects[(address.number() >> 32) as usize];
        (address.number() & 0xffff_ffff < *size).then_some(()).ok_or("access out of bounds")?;
        let fits = tags.iter().all(|tag| overlap(tag, &address.tag()));
        tags.push(address.tag());
        fits.then_some(address.number()).ok_or("alias tags that do not overlap")
    }

    fn allocate(&mut self, op: &Op, size: i64) -> Item {
        self.objects.push((size, Vec::new()));
        Item::Address(
            (self.objects.len() as i64 - 1) << 32,
            Some((false, self.text(op, "uniq_name"))),
        )
    }

    fn free(&mut self, address: i64) {
        self.objects[(address >> 32) as usize].0 = 0;
    }

    /// `fir.embox` and `fir.rebox`.
    fn boxed(&self, operands: &[Item]) -> Descriptor {
        let mut made = Descriptor { lower: 1, ..self.descriptor(&operands[0]) };
        for operand in &operands[1..] {
            match *operand {
                Item::Bounds { lower, extent } => {
                    (made.lower, made.extent) = (lower.unwrap_or(1), extent.unwrap_or(made.extent));
                }
                Item::Slice([first, last, step]) => {
                    made.address += (first - made.lower) * made.stride;
                    made.extent = ((last - first + step) / step).max(0);
                    (made.lower, made.stride) = (1, made.stride * step);
                }
                _ => panic!("{operand:?} makes no box"),
            }
        }
        Descriptor { lower: if made.extent == 0 { 1 } else { made.lower }, ..made }
    }

    fn call(&mut self, op: &Op, first: i64) {
        let callee = self.text(op, "callee").unwrap();
        if callee == "@show" {
            return self.shown.push(first);
        }
        let mut held = self.descriptors[&first];
        if callee == "@shift" {
            held.lower += i64::from(held.extent > 0);
        } else {
            self.free(std::mem::take(&mut held.address));
        }
        self.descriptors.insert(first, held);
    }

    fn op(&mut self, id: OpId, operands: &[Item]) -> Outcome<Vec<Item>> {
        let op = &self.body[id];
        let number = |at: usize| operands[at].number();
        let result = op.results().next().map(|value| self.cx.show_type(self.body.type_of(value)));
        let result = result.unwrap_or_default();
        let item = match (self.cx.name(op.name), operands) {
            ("fir.if", _) => {
                return self.region(op.inline_regions()[usize::from(number(0) == 0)], vec![]);
            }
            ("fir.do_loop", [_, _, _, initial @ ..]) => {
                let mut carried: Vec<_> =
                    initial.iter().cloned().map(Item::passed).collect::<Outcome<_>>()?;
                for counter in number(0)..=number(1) {
                    carried.insert(0, Item::Number(counter));
                    carried = self.region(op.inline_regions()[0], carried)?;
                }
                return Ok(carried);
            }
            ("fir.box_dims", [boxed, _]) => {
                let Descriptor { lower, extent, stride, .. } = self.descriptor(boxed);
                return Ok([lower, extent, stride].map(Item::Number).into());
            }
            ("fir.call" | "fir.freemem" | "fir.store", _) => {
                return self.effect(op, operands).map(|()| vec![]);
            }
            ("fir.alloca", _) => self.allocate(op, 0),
            ("fir.allocmem", _) => self.allocate(op, number(0) * ELEMENT),
            ("fir.declare", [address, ..]) => {
                let attributes = self.text(op, "fortran_attrs").unwrap_or_default();
                let tag =
                    address.tag().map(|(is_target, name)| match attributes.contains("pointer") {
                        true => (true, None),
                        false => (is_target || attributes.contains("target"), name),
                    });
                Item::Address(number(0), tag)
            }
            ("fir.load", [address]) if result.starts_with("!fir.box") => {
                self.slots
                    .insert(id, *self.descriptors.get(&number(0)).ok_or("no descriptor there")?);
                Item::Box(id, address.tag())
            }
            ("fir.load", [address]) => {
                let address = self.access(address)?;
                Item::Number(self.data.get(&address).copied().unwrap_or(0))
            }
            ("fir.embox" | "fir.rebox", [source, ..]) => {
                self.slots.insert(id, self.boxed(operands));
                Item::Box(id, source.tag())
            }
            ("fir.array_coor", [base, bounds @ .., position]) => {
                let lower =
                    if let [Item::Bounds { lower: Some(lower), .. }] = bounds { *lower } else { 1 };
                let Descriptor { address, stride, .. } = self.descriptor(base);
                Item::Address(address + (position.number() - lower) * stride, base.tag())
            }
            ("fir.box_addr", [boxed]) => Item::Address(self.descriptor(boxed).address, boxed.tag()),
            ("fir.box_elesize", _) => Item::Number(ELEMENT),
            ("fir.zero_bits", _) => Item::Address(0, None),
            ("fir.shape", _) => Item::Bounds { lower: None, extent: Some(number(0)) },
            ("fir.shift", _) => Item::Bounds { lower: Some(number(0)), extent: None },
            ("fir.shape_shift", _) => {
                Item::Bounds { lower: Some(number(0)), extent: Some(number(1)) }
            }
            ("fir.slice", _) => Item::Slice([0, 1, 2].map(number)),
            ("fir.convert", [address @ Item::Address(..)]) if result.starts_with('!') => {
                address.clone()
            }
            ("fir.convert", [Item::Address(address, _)]) => Item::Number(*address),
            ("arith.select", [_, a, b]) => if number(0) != 0 { a } else { b }.clone().passed()?,
            ("arith.constant", _) => {
                Item::Number(self.cx.int(op.attr(self.cx, "value").unwrap()).unwrap())
            }
            _ => Item::Number(self.scalar(op, operands).ok_or("an op that the model lacks")?),
        };
        Ok(vec![item])
    }

    fn effect(&mut self, op: &Op, operands: &[Item]) -> Outcome<()> {
        match (self.cx.name(op.name), operands) {
            ("fir.call", [first, ..]) => self.call(op, first.number()),
            (_, [address]) => self.free(address.number()),
            (_, [Item::Box(slot, _), address]) => {
                _ = self.descriptors.insert(address.number(), self.slots[slot])
            }
            (_, [value, address]) => {
                let address = self.access(address)?;
                self.data.insert(address, value.number());
            }
            _ => return Err("an op that the model lacks"),
        }
        Ok(())
    }

    fn scalar(&self, op: &Op, operands: &[Item]) -> Option<i64> {
        let meaning = scalar::decode(self.cx, self.body, op)?;
        let width = |value| Lane::of(self.cx, self.body.type_of(value)).width();
        let mut words = [0; 3];
        for (word, source) in words.iter_mut().zip(&meaning.operands) {
            let Operand::Input(at) = *source else { return None };
            *word = operands[usize::from(at)].number() as u64;
        }
        let (from, to) = (width(op.operands[0])?, width(op.result(0))?);
        scalar::eval_word(meaning.operator, from, to, words).map(|word| word as i64)
    }
}
