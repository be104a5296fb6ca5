//! Writes loops, whose values are often invariant or equal to one another. Nearly all of them end.

use satura::dialect::scalar::Lane;
use satura::dialect::scalar::Operator::{Add, And, Eq, LtS, LtU, Select};
use satura::verify::run::Seed;

use super::plan::Step;
use super::writer::{BOOL, Choose, Ty, Value, Writer, types_of};

impl Writer<'_> {
    /// Whether the loop value at this position starts and changes as the one before it does.
    fn follows(seed: Seed, at: usize) -> bool {
        at > 0 && seed.with(at as u64).chance("follows", 40)
    }

    /// The first values of a loop.
    pub fn initial_values(&mut self, seed: Seed) -> Vec<Value> {
        let mut values: Vec<Value> = Vec::new();
        for (at, ty) in self.some_types(seed, 4).into_iter().enumerate() {
            let own = seed.of("initial").with(at as u64);
            values.push(match Self::follows(seed, at) {
                true if own.chance("apart", 15) => self.operand(own, values[at - 1].ty),
                true => values[at - 1],
                false => self.operand(own, ty),
            });
        }
        values
    }

    /// The values for the next trip, given those of this one and of the first.
    pub fn next_values(&mut self, seed: Seed, current: &[Value], initial: &[Value]) -> Vec<Value> {
        let mut leader = seed;
        let next = |at: usize| {
            let own = seed.of("next").with(at as u64);
            if Self::follows(seed, at) {
                return self.varied(own, |writer| writer.next_value(leader, at, current, initial));
            }
            leader = own;
            self.next_value(own, at, current, initial)
        };
        (0..current.len()).map(next).collect()
    }

    fn next_value(&mut self, seed: Seed, at: usize, current: &[Value], initial: &[Value]) -> Value {
        let (value, ty) = (current[at], current[at].ty);
        match seed.below(12) {
            0 => value,
            1 => initial[at],
            2 => self.disguise(seed, value),
            3 => current.iter().copied().cycle().skip(at + 1).find(|other| other.ty == ty).unwrap(),
            // Only an optimist sees that it never changes.
            4 if !ty.is_float() => {
                let is_first = self.plain(Eq, value, initial[at]);
                let changed = self.update(seed, value);
                self.apply(seed, Select, &[is_first, value, changed], ty).unwrap()
            }
            5..8 => self.update(seed, value),
            _ => self.outputs(seed, &[ty])[0],
        }
    }

    /// A number that is less than 8.
    fn small(&mut self, seed: Seed, ty: Ty) -> Value {
        if seed.chance("constant", 50) {
            return self.int(self.nearly(seed).below(5) as i64, ty);
        }
        let source = self.variable(seed, self.integer_type(seed));
        let value = self.cast(seed, source, ty).unwrap();
        self.plain_with(And, value, seed.one_of("mask", &[1, 3, 7]))
    }

    fn counter_type(&self, seed: Seed) -> Ty {
        match self.integer_type(seed) {
            ty @ Ty::Scalar(Lane::Int(5..)) if seed.chance("integer counter", 50) => ty,
            _ if self.is_llvm() => Ty::Scalar(Lane::Int(64)),
            _ => Ty::Scalar(Lane::Index),
        }
    }

    /// Two loops that start alike and are twins, both of whose results are used.
    pub fn equal_loops(&mut self, step: &Step) {
        let may_branch = std::mem::take(&mut self.may_branch);
        let (mut first, used) = (Vec::new(), self.is_used.clone());
        self.scoped(|writer| first = writer.counted_loop(step));
        self.is_used[..used.len()].copy_from_slice(&used);
        let second = self.varied(step.seed, |writer| writer.counted_loop(step));
        self.may_branch = may_branch;
        self.offer_all(step.seed.of("first"), &first);
        self.op("toy.observe", &[first, second].concat(), "", &[]);
    }

    pub fn counted_loop(&mut self, step: &Step) -> Vec<Value> {
        let (seed, ty) = (step.seed, self.counter_type(step.seed));
        let lower = match seed.of("lower").below(6) {
            0 => self.small(seed.of("lower"), ty),
            1 => self.int(-2, ty),
            start => self.int(i64::from(start == 2), ty),
        };
        let upper = self.small(seed.of("upper"), ty);
        let stride = self.int(seed.one_of("stride", &[1, 1, 1, 2, 3]), ty);
        let initial = self.initial_values(seed);
        let body = |writer: &mut Writer, counter: Value, current: &[Value]| {
            writer.offer_all(seed.of("current"), current);
            writer.offer(seed.of("counter"), counter);
            if let Some(cast) = writer.cast(seed, counter, writer.types[0]) {
                writer.offer(seed.of("cast counter"), cast);
            }
            writer.steps(&step.parts[0]);
            writer.next_values(seed, current, &initial)
        };
        let carried = [&[lower][..], &initial].concat();
        let results = if self.uses_blocks(seed) {
            let [head, exit] = [(); 2].map(|()| self.label(&types_of(&carried)));
            let trip = self.label(&[]);
            self.jump(&head, carried);
            self.start(&head);
            let goes_on = self.plain(LtS, head.arguments[0], upper);
            self.branch(
                Some((goes_on, &[])),
                &[(&trip, Vec::new()), (&exit, head.arguments.clone())],
            );
            self.start(&trip);
            self.scoped(|writer| {
                let mut next = body(writer, head.arguments[0], &head.arguments[1..]);
                next.insert(0, writer.apply(seed, Add, &[head.arguments[0], stride], ty).unwrap());
                writer.jump(&head, next);
            });
            self.start(&exit);
            seed.one_of("results", &[head, exit]).arguments
        } else {
            let operands = [&[lower, upper, stride][..], &initial].concat();
            self.op_with("scf.for", &operands, &types_of(&initial), |writer| {
                writer.text += if seed.chance("unsigned", 10) { "<{unsignedCmp}> (" } else { "(" };
                writer.region(&types_of(&carried), |writer, arguments| {
                    let next = body(writer, arguments[0], &arguments[1..]);
                    writer.op("scf.yield", &next, "", &[]);
                });
                writer.text += ")";
            })
        };
        self.offer_all(seed, &results);
        results
    }

    /// Whether a loop that counts its trips goes on, and the next count. A few may never end.
    pub fn goes_on(&mut self, seed: Seed, count: Value) -> (Value, Value) {
        if seed.chance("endless", 5) {
            return (self.variable(seed, BOOL), count);
        }
        let next = self.plain_with(Add, count, 1);
        let is_early = self.plain_with(LtU, count, seed.of("trips").below(5) as i64);
        if seed.chance("only counts", 40) {
            return (is_early, next);
        }
        let condition = self.condition(seed.of("goes on"));
        (self.plain(And, is_early, condition), next)
    }

    pub fn while_loop(&mut self, step: &Step) {
        let seed = step.seed;
        let initial = self.initial_values(seed);
        let carried = [&[self.int(0, Ty::Scalar(Lane::Int(8)))][..], &initial].concat();
        let types = types_of(&carried);
        let changes_early = seed.chance("changes early", 40);
        let half = |writer: &mut Writer, at: usize, arguments: &[Value]| {
            writer.offer_all(seed.with(at as u64), &arguments[1..]);
            writer.steps(&step.parts[at]);
            let mut values = arguments.to_vec();
            if changes_early == (at == 0) {
                values.splice(1.., writer.next_values(seed, &arguments[1..], &initial));
            }
            let condition = (at == 0).then(|| {
                let (condition, count) = writer.goes_on(seed, arguments[0]);
                values[0] = count;
                condition
            });
            (condition, values)
        };
        let results = if self.uses_blocks(seed) {
            let [head, rest, exit] = [(); 3].map(|()| self.label(&types));
            self.jump(&head, carried);
            self.start(&head);
            let (condition, values) = half(self, 0, &head.arguments);
            self.branch(
                condition.map(|it| (it, &[][..])),
                &[(&rest, values.clone()), (&exit, values)],
            );
            self.start(&rest);
            self.scoped(|writer| {
                let (_, values) = half(writer, 1, &rest.arguments);
                writer.jump(&head, values);
            });
            self.start(&exit);
            exit.arguments
        } else {
            self.op_with("scf.while", &carried, &types, |writer| {
                for (at, terminator) in ["scf.condition", "scf.yield"].into_iter().enumerate() {
                    writer.text += ["(", ", "][at];
                    writer.region(&types, |writer, arguments| {
                        let (condition, values) = half(writer, at, arguments);
                        writer.op(terminator, &[condition.as_slice(), &values].concat(), "", &[]);
                    });
                }
                writer.text += ")";
            })
        };
        self.offer_all(seed, &results[1..]);
    }
}
