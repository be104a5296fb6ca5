//! Writes conditionals and switches, as regions or as blocks.

use satura::dialect::scalar::Operator::{And, Eq, Ne};
use satura::dialect::scalar::{Family, Lane};
use satura::verify::run::Seed;

use super::plan::{Kind, Step};
use super::writer::{Choose, Ty, Value, Writer, list};

/// Writes the ops of an arm and returns what it yields, or `None` if it has left the function.
type Arm<'a> = &'a mut dyn FnMut(&mut Writer, usize) -> Option<Vec<Value>>;

impl Writer<'_> {
    /// Whether to write control flow as blocks and not as regions.
    pub fn uses_blocks(&self, seed: Seed) -> bool {
        self.may_branch && (self.family != Family::Arith || seed.chance("blocks", 50))
    }

    /// Up to `most` types for results or for arguments of blocks.
    pub fn some_types(&self, seed: Seed, most: usize) -> Vec<Ty> {
        (0..seed.of("count").below(most + 1) as u64)
            .map(|at| self.any_type(seed.with(at)))
            .collect()
    }

    /// A number to switch on, and `count` cases that it often hits.
    pub fn switch_test(&mut self, seed: Seed, ty: Ty, count: usize) -> (Value, Vec<i64>) {
        let source = self.operand(seed.of("tested"), self.integer_type(seed));
        let mut tested = self.cast(seed, source, ty).unwrap();
        if seed.chance("masked", 60) {
            tested = self.plain_with(And, tested, seed.one_of("mask", &[1, 2, 3, 3, 6]));
        }
        self.offer(seed.of("tested"), tested);
        let first = seed.of("first case").below(4) as i64 - 1;
        (tested, (first..).take(count).collect())
    }

    /// The type of a number that a block switches on.
    pub fn switched_type(&self) -> Ty {
        match self.types[0] {
            ty @ Ty::Scalar(Lane::Int(4..=64)) => ty,
            _ => Ty::Scalar(Lane::Int(32)),
        }
    }

    pub fn choice(&mut self, step: &Step) {
        let seed = step.seed;
        let (as_blocks, types) = (self.uses_blocks(seed), self.some_types(seed, 2));
        let (tested, cases) = match step.kind {
            Kind::If => (self.condition(seed), Vec::new()),
            _ if as_blocks => self.switch_test(seed, self.switched_type(), 2),
            _ => self.switch_test(seed, Ty::Scalar(Lane::Index), 2),
        };
        let mut arm = |writer: &mut Writer, at: usize| {
            let own = seed.with(at as u64);
            let body = |writer: &mut Writer, at: usize| {
                let own = seed.with(at as u64);
                writer.steps(&step.parts[at]);
                (!writer.leaves(own, 12)).then(|| writer.outputs(own, &types))
            };
            match at > 0 && own.chance("twin", 40) {
                true => writer.varied(own, |writer| body(writer, 0)),
                false => body(writer, at),
            }
        };
        let results = self.choose(as_blocks, (tested, &cases), &types, &mut arm);
        self.offer_all(seed, &results);
    }

    /// Sometimes ends the block by leaving the function, where that is possible.
    pub fn leaves(&mut self, seed: Seed, percent: usize) -> bool {
        let Some(types) = self.returns.clone().filter(|_| seed.chance("leaves", percent)) else {
            return false;
        };
        if seed.chance("unreachable", 15) {
            self.op(
                if self.is_llvm() { "llvm.unreachable" } else { "ub.unreachable" },
                &[],
                "",
                &[],
            );
        } else {
            self.write_return(seed, &types);
        }
        true
    }

    /// A test of a value that twin arms pass on, each from a choice of constants of its own.
    pub fn funnel(&mut self, seed: Seed) -> Value {
        let (ty, as_blocks) = (self.types[0], self.may_branch);
        let [outer, inner] = [1, 2].map(|at| self.condition(seed.with(at)));
        let mut arm = |writer: &mut Writer, side: usize| {
            let mut constant =
                |writer: &mut Writer, at: usize| Some(vec![writer.int((2 * side + at) as i64, ty)]);
            let chosen = writer.choose(as_blocks, (inner, &[]), &[ty], &mut constant);
            writer.call_external("use", &chosen, &[]);
            Some(chosen)
        };
        let joined = self.choose(as_blocks, (outer, &[]), &[ty], &mut arm)[0];
        self.call_external("show", &[joined], &[]);
        self.plain_with(And, joined, 2)
    }

    pub fn guarded_division(&mut self, seed: Seed) -> Value {
        let ty = self.integer_type(seed);
        let [a, b] = [1, 2].map(|at| self.variable(seed.with(at), ty));
        let dividing_arm = seed.below(2);
        let guard = self.plain_with([Ne, Eq][dividing_arm], b, 0);
        let mut arm = |writer: &mut Writer, at: usize| {
            let quotient = (at == dividing_arm)
                .then(|| writer.apply(seed, writer.any_division(seed), &[a, b], ty));
            Some(vec![quotient.flatten().unwrap_or_else(|| writer.operand(seed, ty))])
        };
        self.choose(self.uses_blocks(seed), (guard, &[]), &[ty], &mut arm)[0]
    }

    fn choose(
        &mut self,
        as_blocks: bool,
        test: (Value, &[i64]),
        types: &[Ty],
        arm: Arm,
    ) -> Vec<Value> {
        let count = test.1.len().max(1) + 1;
        if as_blocks {
            let labels: Vec<_> = (0..count).map(|_| self.label(&[])).collect();
            let join = self.label(types);
            let edges: Vec<_> = labels.iter().map(|label| (label, Vec::new())).collect();
            self.branch(Some(test), &edges);
            for (at, label) in labels.iter().enumerate() {
                self.start(label);
                self.scoped(|writer| {
                    arm(writer, at).into_iter().for_each(|it| writer.jump(&join, it))
                });
            }
            self.start(&join);
            return join.arguments;
        }
        let name = if test.1.is_empty() { "scf.if" } else { "scf.index_switch" };
        self.op_with(name, &[test.0], types, |writer| {
            if !test.1.is_empty() {
                writer.text += &format!("<{{cases = array<i64: {}>}}> ", list(test.1));
            }
            for at in 0..count {
                writer.text += if at == 0 { "(" } else { ", " };
                writer.region(&[], |writer, _| {
                    let values = arm(writer, at).unwrap();
                    writer.op("scf.yield", &values, "", &[]);
                });
            }
            writer.text += ")";
        })
    }
}
