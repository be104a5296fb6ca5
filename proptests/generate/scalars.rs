//! Writes constants and scalar operators, in any of the dialects that spell them.

use satura::dialect::scalar::Operator::{self, *};
use satura::dialect::scalar::{self, Bits, Constant, Family, Flags, Format, Lane, Operand};
use satura::ir::{Attr, Type};
use satura::verify::run::Seed;

use super::writer::{BOOL, Choose, Item, Ty, Value, Writer};

const COMPARISONS: [Operator; 6] = [Eq, Ne, LtS, LeS, LtU, LeU];
const FLOAT_COMPARISONS: [Operator; 6] = [FOEq, FOLt, FOLe, FUNe, FULt, FUno];
const CASTS: [Operator; 11] =
    [ExtS, ExtU, Trunc, IndexCastS, IndexCastU, Bitcast, FExt, FTrunc, SToF, UToF, FToS];
const DIVISIONS: [Operator; 8] = [DivS, DivU, RemS, RemU, DivS, DivU, CeilDivS, FloorDivS];
const COMMON: [Operator; 12] = [Add, Add, Add, Sub, Sub, Mul, And, Or, Xor, Shl, ShrU, ShrS];

/// The operators that one chain is made of.
const CHAINS: [&[Operator]; 6] = [
    &[Add, Sub],
    &[Add, Sub, Mul, Shl],
    &[And, Or, Xor],
    &[Add, Sub, And, Or, Xor],
    &[Shl, ShrU, ShrS, And, Or],
    &[MinS, MaxS, MinU, MaxU, Add],
];

impl Writer<'_> {
    fn interned(&self, ty: Ty) -> Type {
        self.cx.parse_type(&ty.to_string()).unwrap()
    }

    fn properties(&self, properties: Attr) -> String {
        if properties == Attr::EMPTY {
            String::new()
        } else {
            format!("<{}>", self.cx.show_attr(properties))
        }
    }

    /// One of the program's types, most often the first.
    pub fn any_type(&self, seed: Seed) -> Ty {
        if seed.chance("main", 55) { self.types[0] } else { seed.one_of("type", &self.types) }
    }

    /// A scalar integer type of several bits.
    pub fn integer_type(&self, seed: Seed) -> Ty {
        match self.any_type(seed) {
            ty @ Ty::Scalar(Lane::Int(2..) | Lane::Index) => ty,
            _ => self.types[0],
        }
    }

    pub fn constant(&mut self, constant: &Constant, ty: Ty) -> Value {
        let spell = |family| scalar::spell_constant(self.cx, family, constant, self.interned(ty));
        let spelled = spell(self.family).or_else(|| spell(Family::Arith)).unwrap();
        self.value(self.cx.name(spelled.name), &[], &self.properties(spelled.properties), ty)
    }

    pub fn int(&mut self, value: i64, ty: Ty) -> Value {
        let bits = match Format::of_lane(ty.lane()) {
            Some(format) => scalar::float_from_f64(format, value as f64),
            None => Bits::from_i64(ty.lane().width().unwrap(), value),
        };
        self.constant(&Constant::Bits(bits), ty)
    }

    pub fn any_constant(&mut self, seed: Seed, ty: Ty) -> Value {
        let (seed, width) = (self.nearly(seed), ty.lane().width().unwrap());
        let power = Bits::one(width).shl(seed.of("power").below(width as usize) as u32);
        let bits = match seed.of("form").below(if ty.is_float() { 6 } else { 10 }) {
            _ if seed.chance("poison", 1) => return self.constant(&Constant::Poison, ty),
            0..6 => seed.number(ty.lane(), width),
            6 | 7 => power,
            8 => power.sub(&Bits::one(width)),
            _ => power.neg(),
        };
        self.constant(&Constant::Bits(bits), ty)
    }

    /// A value in scope, or else one that is made from another or a constant.
    pub fn variable(&mut self, seed: Seed, ty: Ty) -> Value {
        let seed = self.nearly(seed);
        let number = |wanted: &dyn Fn(Ty) -> bool| {
            self.find(seed, |item| match item {
                Item::Number(value) if wanted(value.ty) => Some(value),
                _ => None,
            })
        };
        if let Some(value) = number(&|own| own == ty) {
            return value;
        }
        let other = number(&|own| own.with_lane(ty.lane()) == ty);
        other
            .and_then(|value| self.cast(seed, value, ty))
            .unwrap_or_else(|| self.any_constant(seed, ty))
    }

    pub fn operand(&mut self, seed: Seed, ty: Ty) -> Value {
        if seed.chance("constant", 25) {
            self.any_constant(seed, ty)
        } else {
            self.variable(seed, ty)
        }
    }

    /// A value for each type, which is if possible one that nothing has used yet.
    pub fn outputs(&mut self, seed: Seed, types: &[Ty]) -> Vec<Value> {
        let mut values: Vec<Value> = Vec::new();
        for (at, &ty) in (0..).zip(types) {
            let seed = seed.with(at);
            let unused = self.unused().find(|value| value.ty == ty && !values.contains(value));
            let unused = unused.filter(|_| self.nearly(seed).chance("unused", 85));
            values.push(unused.unwrap_or_else(|| self.operand(seed, ty)));
        }
        values
    }

    pub fn cast(&mut self, seed: Seed, value: Value, to: Ty) -> Option<Value> {
        let casts: Vec<Operator> =
            CASTS.into_iter().filter(|cast| cast.accepts(value.ty.lane(), to.lane())).collect();
        match casts[..] {
            _ if value.ty == to => Some(value),
            [] => None,
            _ => self.apply(seed, seed.one_of("cast", &casts), &[value], to),
        }
    }

    /// Writes an operator with exactly these flags, if a dialect spells it.
    pub fn flagged(
        &mut self,
        seed: Seed,
        (operator, flags): (Operator, Flags),
        operands: &[Value],
        ty: Ty,
    ) -> Option<Value> {
        let (from, to) = (self.interned(operands[0].ty), self.interned(ty));
        let uses_index = self.family == Family::Arith && seed.chance("index dialect", 40);
        let families =
            [if uses_index { Family::Index } else { self.family }, Family::Arith, Family::Llvm];
        let plain: Vec<Operand> = (0..operands.len() as u8).map(Operand::Input).collect();
        let swapped: Vec<Operand> = plain.iter().rev().copied().collect();
        let spellings = families.into_iter().find_map(|family| {
            let mut found = scalar::spellings(self.cx, family, operator, flags, from, to);
            found.retain(|spelling| [&plain[..], &swapped].contains(&&spelling.2[..]));
            (!found.is_empty()).then_some(found)
        })?;
        let (name, properties, order) = seed.one_of("spelling", &spellings);
        let mut operands = operands.to_vec();
        if order[..] != plain {
            operands.reverse();
        }
        Some(self.value(self.cx.name(name), &operands, &self.properties(properties), ty))
    }

    /// Writes a binary operator or a comparison without flags.
    pub fn plain(&mut self, operator: Operator, a: Value, b: Value) -> Value {
        let ty = if operator.is_comparison() { a.ty.with_lane(Lane::Int(1)) } else { a.ty };
        self.flagged(Seed(0), (operator, Flags::empty()), &[a, b], ty).unwrap()
    }

    /// [`Self::plain`], with a constant on the right.
    pub fn plain_with(&mut self, operator: Operator, a: Value, b: i64) -> Value {
        let b = self.int(b, a.ty);
        self.plain(operator, a, b)
    }

    pub fn any_flags(&self, seed: Seed, operator: Operator, ty: Ty) -> Flags {
        let seed = match self.variation {
            Some(it) if it.seed.with(seed.0).chance("other flags", 50) => it.seed.with(seed.0),
            _ => seed,
        };
        let mut possible = operator.possible_flags();
        if possible == Flags::FAST {
            // The others make the interpreter give poison, after which it compares nothing.
            let checked = Flags::NNAN | Flags::NINF | Flags::NSZ;
            possible &= if seed.chance("relaxed", 15) { Flags::FAST } else { checked };
            if operator.is_select() && !ty.is_float() {
                return Flags::empty();
            }
        }
        let some = Flags::from_bits_truncate((seed.of("flags").0 | seed.of("more").0) as u16);
        if seed.chance("flagged", self.flag_rate) { possible & some } else { Flags::empty() }
    }

    /// Writes an operator with any flags. In a twin, it may be written in another way.
    pub fn apply(
        &mut self,
        seed: Seed,
        operator: Operator,
        operands: &[Value],
        ty: Ty,
    ) -> Option<Value> {
        let mut operands = operands.to_vec();
        if let Some(variation) = self.variation {
            let seed = variation.seed.with(seed.0);
            if operator.is_commutative() && seed.chance("commuted", 40) {
                operands.swap(0, 1);
            }
            if seed.chance("disguised", 15) {
                operands[0] = self.disguise(seed, operands[0]);
            }
            if let (Add | Xor, &[a, b], true) =
                (operator, &operands[..], seed.chance("by bits", 20))
            {
                let (or, and) = (self.plain(Or, a, b), self.plain(And, a, b));
                return Some(self.plain(if operator == Add { Add } else { Sub }, or, and));
            }
        }
        self.flagged(seed, (operator, self.any_flags(seed, operator, ty)), &operands, ty)
    }

    /// A value that equals `value` where it is not poison, which it takes some algebra to see.
    pub fn disguise(&mut self, seed: Seed, value: Value) -> Value {
        let ty = value.ty;
        let steps = match seed.of("disguise").below(5) {
            _ if ty.is_float() => return self.plain_with(FMul, value, 1),
            0 => return self.plain_with(Add, value, 0),
            1 => return self.plain(And, value, value),
            2 => [Xor, Xor],
            _ => [Add, Sub],
        };
        let other = self.operand(seed, ty);
        steps.into_iter().fold(value, |value, operator| {
            self.flagged(seed, (operator, self.any_flags(seed, operator, ty)), &[value, other], ty)
                .unwrap()
        })
    }

    /// `operator` on `a` and a second operand that seldom makes it poison or undefined.
    pub fn binary(&mut self, seed: Seed, operator: Operator, a: Value) -> Value {
        let (ty, second) = (a.ty, seed.of("second"));
        let width = ty.lane().width().unwrap().min(32) as usize;
        let b = match operator {
            Shl | ShrS | ShrU if seed.chance("by constant", 70) => {
                self.int(self.nearly(second).below(width) as i64, ty)
            }
            Shl | ShrS | ShrU if seed.chance("masked", 70) => {
                let amount = self.variable(second, ty);
                self.plain_with(And, amount, (1 << width.ilog2()) - 1)
            }
            _ if operator.may_trap() && seed.chance("by constant", 60) => {
                self.any_constant(second, ty)
            }
            _ => self.operand(second, ty),
        };
        let result = if operator.is_comparison() { ty.with_lane(Lane::Int(1)) } else { ty };
        self.apply(seed, operator, &[a, b], result).unwrap_or(a)
    }

    /// Some common function of `value`.
    pub fn update(&mut self, seed: Seed, value: Value) -> Value {
        let operators: &[Operator] =
            if value.ty.is_float() { &[FAdd, FSub, FMul] } else { &COMMON };
        self.binary(seed, self.nearly(seed).one_of("operator", operators), value)
    }

    pub fn any_operator(&mut self, seed: Seed) -> Value {
        let ty = self.any_type(seed);
        let first = self.variable(seed.of("first"), ty);
        let result = match seed.of("class").below(10) {
            0 if self.is_llvm() => {
                let frozen = self.value("llvm.freeze", &[first], "", ty);
                let same = self.disguise(seed, frozen);
                Some(self.value("llvm.freeze", &[seed.one_of("frozen", &[first, same])], "", ty))
            }
            0..5 => Some(self.update(seed, first)),
            5 => self.cast(seed, first, ty.with_lane(self.any_type(seed.of("to")).lane())),
            6 | 7 => {
                let condition = match ty {
                    Ty::Vector(_) if seed.chance("by lane", 60) => self.compare(seed, first),
                    _ => self.condition(seed.of("condition")),
                };
                let other = self.operand(seed.of("other"), ty);
                let is_whole = condition.ty != ty.with_lane(Lane::Int(1));
                self.apply(
                    seed,
                    if is_whole { SelectAll } else { Select },
                    &[condition, first, other],
                    ty,
                )
            }
            _ => {
                let fits = |it: &&Operator| {
                    !it.is_cast()
                        && !it.is_select()
                        && !it.may_trap()
                        && it.accepts(ty.lane(), ty.lane())
                };
                let operators: Vec<&Operator> = Operator::ALL.iter().filter(fits).collect();
                let operator = *seed.one_of("any", &operators);
                let rest = (1..operator.arity()).map(|at| self.operand(seed.with(at as u64), ty));
                let operands: Vec<Value> = [first].into_iter().chain(rest).collect();
                self.apply(seed, operator, &operands, ty)
            }
        };
        result.unwrap_or(first)
    }

    pub fn chain(&mut self, seed: Seed) -> Value {
        let ty = self.any_type(seed);
        let operators = if ty.is_float() {
            &[FAdd, FSub, FMul, FDiv][..]
        } else {
            seed.one_of("chain", &CHAINS)
        };
        let mut values: Vec<Value> = (0..3).map(|at| self.variable(seed.with(at), ty)).collect();
        for at in 0..2 + seed.of("length").below(6) {
            let seed = seed.of("link").with(at as u64);
            let operator = seed.one_of("operator", operators);
            let a = if seed.chance("latest", 60) {
                values[values.len() - 1]
            } else {
                seed.one_of("a", &values)
            };
            let value = match matches!(operator, Shl | ShrS | ShrU) || seed.chance("outside", 25) {
                true => self.binary(seed, operator, a),
                false => {
                    self.apply(seed, operator, &[a, seed.one_of("b", &values)], ty).unwrap_or(a)
                }
            };
            values.push(value);
        }
        self.offer(seed.of("inner"), seed.one_of("inner", &values));
        values[values.len() - 1]
    }

    fn compare(&mut self, seed: Seed, a: Value) -> Value {
        let b = match seed.chance("with small", 35) {
            true => self.int(self.nearly(seed).of("small").below(10) as i64 - 2, a.ty),
            false => self.operand(seed.of("right"), a.ty),
        };
        self.compare_both(seed, a, b)
    }

    fn compare_both(&mut self, seed: Seed, a: Value, b: Value) -> Value {
        let operators = if a.ty.is_float() { FLOAT_COMPARISONS } else { COMPARISONS };
        let operands = if seed.chance("swapped", 50) { [b, a] } else { [a, b] };
        if matches!(a.ty, Ty::Scalar(_)) {
            self.scope.push((seed, Item::Compared(a, b)));
        }
        let operator = self.nearly(seed).one_of("comparison", &operators);
        self.apply(seed, operator, &operands, a.ty.with_lane(Lane::Int(1))).unwrap()
    }

    /// An `i1`, which often follows from an earlier one or from algebra.
    pub fn condition(&mut self, seed: Seed) -> Value {
        let earlier = self.find(seed, |item| match item {
            Item::Compared(a, b) => Some((a, b)),
            _ => None,
        });
        let ty = Ty::Scalar(self.any_type(seed).lane());
        match (seed.of("condition").below(20), earlier) {
            (0, _) => self.any_constant(seed, BOOL),
            (1, _) => {
                let value = self.variable(seed, ty);
                let same = self.disguise(seed, value);
                self.compare_both(seed, value, same)
            }
            (2..6, _) => self.variable(seed, BOOL),
            (6..9, _) => {
                let (a, b) = (self.condition(seed.with(1)), self.condition(seed.with(2)));
                match seed.one_of("logic", &[And, Or, Xor, Select]) {
                    Select => {
                        let fixed = self.int(seed.below(2) as i64, BOOL);
                        let operands =
                            if seed.chance("or", 50) { [a, fixed, b] } else { [a, b, fixed] };
                        self.apply(seed, Select, &operands, BOOL).unwrap()
                    }
                    operator => self.plain(operator, a, b),
                }
            }
            (9..12, Some((a, b))) => self.compare_both(seed, a, b),
            (12..14, Some((a, _))) => self.compare(seed, a),
            _ => {
                let value = self.variable(seed, ty);
                self.compare(seed, value)
            }
        }
    }

    pub fn any_division(&self, seed: Seed) -> Operator {
        seed.one_of("division", &DIVISIONS[..if self.family == Family::Arith { 8 } else { 4 }])
    }

    pub fn division(&mut self, seed: Seed) -> Value {
        let dividend = self.variable(seed.of("first"), self.integer_type(seed));
        self.binary(seed, self.any_division(seed), dividend)
    }

    pub fn flag_twins(&mut self, seed: Seed) -> Option<Value> {
        let ty = self.integer_type(seed);
        let operator = seed.one_of("operator", &[Add, Sub, Mul, Shl, Or, ShrU]);
        let operands = [self.variable(seed.with(1), ty), self.operand(seed.with(2), ty)];
        let mut flags = [operator.possible_flags(), Flags::empty()];
        flags.rotate_left(seed.below(2));
        let first = self.flagged(seed, (operator, flags[0]), &operands, ty)?;
        self.offer(seed.of("first"), first);
        self.flagged(seed, (operator, flags[1]), &operands, ty)
    }

    pub fn folded(&mut self, seed: Seed) -> Option<Value> {
        let is_index = self.family == Family::Arith && seed.chance("index", 60);
        let ty = if is_index { Ty::Scalar(Lane::Index) } else { self.integer_type(seed) };
        let [a, b] = [1, 2].map(|at| self.any_constant(seed.with(at), ty));
        let operator = seed.one_of("operator", &[LtS, LeU, Eq, MinS, MaxU, Mul]);
        self.apply(seed, operator, &[a, b], if operator.is_comparison() { BOOL } else { ty })
    }
}
