//! Writes allocations, loads and stores, on memrefs or on LLVM's pointers. All stay in bounds.

use satura::dialect::scalar::Operator::{Add, And, Select};
use satura::dialect::scalar::{Family, Flags, Lane};
use satura::verify::run::Seed;

use super::writer::{Choose, Item, Ty, Value, Writer};

/// How many elements of an object are used.
pub const LENGTH: usize = 4;

/// The size of an LLVM object, which leaves room for wider accesses and for offsets.
pub const BYTES: usize = 64;

const I64: Ty = Ty::Scalar(Lane::Int(64));

#[derive(Clone, Copy)]
struct Place {
    address: Value,
    element: Lane,
    is_constant: bool,
}

impl Writer<'_> {
    /// What most objects hold.
    pub fn element(&self) -> Lane {
        match self.types[0].lane() {
            lane @ Lane::Int(8 | 16 | 32 | 64) => lane,
            _ if self.is_llvm() => Lane::Int(32),
            lane => lane,
        }
    }

    /// The type of the address of an object of [`Self::element`]s.
    pub fn address_type(&self) -> Ty {
        if self.is_llvm() { Ty::Pointer } else { Ty::MemRef(self.element(), LENGTH) }
    }

    pub fn offer_place(&mut self, seed: Seed, address: Value, element: Lane, is_constant: bool) {
        self.scope.push((seed, Item::Place { address, element, is_constant }));
    }

    fn any_place(&mut self, seed: Seed, accept: impl Fn(Place) -> bool) -> Option<Place> {
        let seed = self.nearly(seed).of("place");
        let found = self.find(seed, |item| match item {
            Item::Place { address, element, is_constant } => {
                Some(Place { address, element, is_constant }).filter(|&place| accept(place))
            }
            _ => None,
        });
        if self.globals.is_empty() || found.is_some() && seed.chance("no global", 80) {
            return found;
        }
        let (name, is_constant) = seed.one_of("global", &self.globals);
        let (op, key) = match self.is_llvm() {
            true => ("llvm.mlir.addressof", "global_name"),
            false => ("memref.get_global", "name"),
        };
        let address = self.value(op, &[], &format!("<{{{key} = @{name}}}>"), self.address_type());
        Some(Place { address, element: self.element(), is_constant })
            .filter(|&it| accept(it))
            .or(found)
    }

    /// An object that may be written and passed as [`Self::address_type`].
    pub fn any_address(&mut self, seed: Seed) -> Value {
        let ty = self.address_type();
        match self.any_place(seed, |place| place.address.ty == ty && !place.is_constant) {
            Some(place) => place.address,
            None => self.new_object(seed, self.element(), LENGTH).address,
        }
    }

    fn new_object(&mut self, seed: Seed, element: Lane, length: usize) -> Place {
        let address = if self.is_llvm() {
            let count = self.int(BYTES as i64 / 8, I64);
            self.value("llvm.alloca", &[count], "<{elem_type = i64}>", Ty::Pointer)
        } else {
            let name = if seed.chance("heap", 25) { "memref.alloc" } else { "memref.alloca" };
            self.value(
                name,
                &[],
                "<{operandSegmentSizes = array<i32: 0, 0>}>",
                Ty::MemRef(element, length),
            )
        };
        let place = Place { address, element, is_constant: false };
        if seed.chance("initialized", 85) {
            self.write_elements(seed, place, length);
        }
        place
    }

    /// Overwrites an object of [`Self::element`]s.
    pub fn fill(&mut self, seed: Seed, address: Value) {
        self.write_elements(
            seed,
            Place { address, element: self.element(), is_constant: false },
            LENGTH,
        );
    }

    fn write_elements(&mut self, seed: Seed, place: Place, length: usize) {
        for at in 0..length {
            let value = self.operand(seed.with(at as u64), Ty::Scalar(place.element));
            let operands = self.locate(place, None, at as i64);
            self.write_store(value, &operands);
        }
    }

    pub fn allocate(&mut self, seed: Seed) {
        let element = match self.any_type(seed).lane() {
            lane if self.is_llvm() && !matches!(lane, Lane::Int(8 | 16 | 32 | 64)) => {
                self.element()
            }
            lane => lane,
        };
        let length = if self.is_llvm() { LENGTH } else { seed.one_of("length", &[1, LENGTH]) };
        let place = self.new_object(seed, element, length);
        self.offer_place(seed, place.address, element, false);
    }

    /// The operands that name an element: at `index` if there is one, else at `constant`.
    fn locate(&mut self, place: Place, index: Option<Value>, constant: i64) -> Vec<Value> {
        if !self.is_llvm() {
            let index = index.unwrap_or_else(|| self.int(constant, Ty::Scalar(Lane::Index)));
            return vec![place.address, index];
        }
        if index.is_none() && constant == 0 {
            return vec![place.address];
        }
        let raw = if index.is_some() { i32::MIN.into() } else { constant };
        let properties = format!(
            "<{{elem_type = {}, noWrapFlags = 0 : i32, rawConstantIndices = array<i32: {raw}>}}>",
            place.element
        );
        let operands = [&[place.address], index.as_slice()].concat();
        vec![self.value("llvm.getelementptr", &operands, &properties, Ty::Pointer)]
    }

    /// The operands that name any element of an object, and the type to access it as.
    fn any_element(&mut self, seed: Seed, mut place: Place) -> (Vec<Value>, Ty) {
        let is_single = matches!(place.address.ty, Ty::MemRef(_, 1));
        let index = (!is_single && seed.chance("variable index", 30)).then(|| {
            let ty = if self.is_llvm() { I64 } else { Ty::Scalar(Lane::Index) };
            // Few seeds, so that accesses often share an index.
            let shared = Seed(seed.of("index").below(2) as u64);
            let source = self.variable(shared, self.types[0]);
            let index = self.cast(shared, source, ty).unwrap();
            let index = self.plain_with(And, index, 1);
            self.plain_with(Add, index, seed.one_of("past", &[0, 0, 1, 2]))
        });
        let constant =
            if is_single { 0 } else { self.nearly(seed).one_of("at", &[0, 0, 0, 1, 1, 2, 3]) };
        let mut ty = Ty::Scalar(place.element);
        if self.is_llvm() && seed.chance("punned", 15) {
            place.element = Lane::Int(seed.one_of("stride", &[8, 16, 32, 64]));
            ty = Ty::Scalar(Lane::Int(seed.one_of("width", &[8, 16, 32, 64])));
        }
        (self.locate(place, index, constant), ty)
    }

    pub fn load(&mut self, seed: Seed) -> Option<Value> {
        let place = self.any_place(seed, |_| true)?;
        let (operands, ty) = self.any_element(seed, place);
        let value =
            self.value(if self.is_llvm() { "llvm.load" } else { "memref.load" }, &operands, "", ty);
        if !place.is_constant && seed.chance("written back", 15) {
            let changed = if seed.chance("changed", 60) { self.update(seed, value) } else { value };
            self.write_store(changed, &operands);
        }
        let is_foreign = !self.types.contains(&ty);
        is_foreign.then(|| self.cast(seed, value, self.types[0])).flatten().or(Some(value))
    }

    pub fn store(&mut self, seed: Seed) {
        let Some(place) = self.any_place(seed, |place| !place.is_constant) else { return };
        let (operands, ty) = self.any_element(seed, place);
        let value = self.outputs(seed, &[ty])[0];
        self.write_store(value, &operands);
    }

    fn write_store(&mut self, value: Value, place: &[Value]) {
        let name = if self.is_llvm() { "llvm.store" } else { "memref.store" };
        self.op(name, &[&[value], place].concat(), "", &[]);
    }

    pub fn alias(&mut self, seed: Seed) {
        let (first, element) = (self.any_address(seed), self.element());
        let alias = match (seed.below(3), self.is_llvm()) {
            (0, _) => {
                let (condition, other) = (self.condition(seed), self.any_address(seed.with(1)));
                let family = if self.is_llvm() { Family::Llvm } else { Family::Arith };
                let outer = std::mem::replace(&mut self.family, family);
                let chosen = self.flagged(
                    seed,
                    (Select, Flags::empty()),
                    &[condition, first, other],
                    first.ty,
                );
                self.family = outer;
                chosen.unwrap_or(first)
            }
            (1, true) => self.locate(
                Place { address: first, element: Lane::Int(8), is_constant: false },
                None,
                4,
            )[0],
            // The address goes through memory, or round a block.
            (_, true) if seed.chance("through memory", 60) => {
                let slot = self.new_object(seed, Lane::Int(64), 0).address;
                self.write_store(first, &[slot]);
                if seed.chance("escapes", 30) {
                    self.call_external("touch", &[slot], &[]);
                    self.write_store(first, &[slot]);
                }
                self.value("llvm.load", &[slot], "", Ty::Pointer)
            }
            (1, false) => self.value("memref.cast", &[first], "", Ty::MemRef(element, 0)),
            _ if self.may_branch => {
                let (condition, other) = (self.condition(seed), self.any_address(seed.with(1)));
                let join = self.label(&[first.ty]);
                self.branch(Some((condition, &[])), &[(&join, vec![first]), (&join, vec![other])]);
                self.start(&join);
                join.arguments[0]
            }
            _ => first,
        };
        self.offer_place(seed, alias, element, false);
    }

    /// Lets the world reach an object, or lets the life of a new one end.
    pub fn escape(&mut self, seed: Seed) {
        let ty = self.address_type();
        match seed.below(8) {
            0 => {
                let address = self.call_external("address", &[], &[ty])[0];
                self.offer_place(seed, address, self.element(), false);
            }
            1 | 2 => self.short_life(seed),
            3 => {
                let address = self.any_address(seed);
                self.op("toy.touch", &[address], "", &[]);
            }
            _ => {
                let address = self.any_address(seed);
                self.call_external("touch", &[address], &[]);
            }
        }
    }

    fn short_life(&mut self, seed: Seed) {
        let (ty, element) = (self.address_type(), self.element());
        let address = match self.is_llvm() {
            true => self.new_object(seed, element, 0).address,
            false => {
                self.value("memref.alloc", &[], "<{operandSegmentSizes = array<i32: 0, 0>}>", ty)
            }
        };
        if self.is_llvm() {
            self.op("llvm.intr.lifetime.start", &[address], "", &[]);
        }
        let mut loaded = None;
        self.scoped(|writer| {
            writer.offer_place(seed, address, element, false);
            (0..3).for_each(|at| writer.store(seed.with(at)));
            if seed.chance("seen", 40) {
                writer.call_external("touch", &[address], &[]);
            }
            loaded = writer.load(seed.with(3));
            writer.store(seed.with(4));
        });
        self.op(
            if self.is_llvm() { "llvm.intr.lifetime.end" } else { "memref.dealloc" },
            &[address],
            "",
            &[],
        );
        loaded.into_iter().for_each(|value| self.offer(seed, value));
    }
}
