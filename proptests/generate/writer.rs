//! Writes ops as text, one to a line, and keeps track of what is in scope.

use std::fmt::{self, Write};

use satura::dialect::scalar::{Family, Lane};
use satura::ir::Context;
use satura::verify::run::Seed;

use super::plan::{Kind, Step};

/// Choices that a generator makes with a seed.
pub trait Choose {
    /// The seed for the choice called `what`.
    fn of(self, what: &str) -> Seed;
    /// True in `percent` out of a hundred.
    fn chance(self, what: &str, percent: usize) -> bool;
    fn one_of<T: Clone>(self, what: &str, items: &[T]) -> T;
}

impl Choose for Seed {
    fn of(self, what: &str) -> Seed {
        self.with(what.bytes().fold(0, |key: u64, byte| key.rotate_left(7) ^ u64::from(byte)))
    }

    fn chance(self, what: &str, percent: usize) -> bool {
        self.of(what).below(100) < percent
    }

    fn one_of<T: Clone>(self, what: &str, items: &[T]) -> T {
        items[self.of(what).below(items.len())].clone()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ty {
    Scalar(Lane),
    /// Two of them.
    Vector(Lane),
    /// This many of them.
    MemRef(Lane, usize),
    Pointer,
}

pub const BOOL: Ty = Ty::Scalar(Lane::Int(1));

impl Ty {
    pub fn lane(self) -> Lane {
        match self {
            Ty::Scalar(lane) | Ty::Vector(lane) | Ty::MemRef(lane, _) => lane,
            Ty::Pointer => Lane::Other,
        }
    }

    /// A number of the same shape.
    pub fn with_lane(self, lane: Lane) -> Ty {
        if matches!(self, Ty::Vector(_)) { Ty::Vector(lane) } else { Ty::Scalar(lane) }
    }

    pub fn is_float(self) -> bool {
        matches!(self.lane(), Lane::Float(_))
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Ty::Scalar(lane) => lane.fmt(f),
            Ty::Vector(lane) => write!(f, "vector<2x{lane}>"),
            Ty::MemRef(lane, 0) => write!(f, "memref<?x{lane}>"),
            Ty::MemRef(lane, length) => write!(f, "memref<{length}x{lane}>"),
            Ty::Pointer => f.write_str("!llvm.ptr"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    number: usize,
    pub ty: Ty,
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "%v{}", self.number)
    }
}

/// What later steps may use.
#[derive(Clone, Copy)]
pub enum Item {
    Number(Value),
    /// An object, and the type that is usually kept in it.
    Place {
        address: Value,
        element: Lane,
        is_constant: bool,
    },
    /// The operands of a comparison.
    Compared(Value, Value),
}

/// A block, with its arguments.
#[derive(Clone)]
pub struct Label {
    number: usize,
    pub arguments: Vec<Value>,
}

/// How a twin differs from what it is a twin of.
#[derive(Clone, Copy)]
pub struct Variation {
    pub seed: Seed,
    /// A few operands and operators are others, so it computes something else.
    pub is_near: bool,
}

/// A function that may be called.
#[derive(Clone)]
pub struct Callee {
    pub name: String,
    pub parameters: Vec<Ty>,
    pub results: Vec<Ty>,
}

pub struct Writer<'c> {
    pub cx: &'c Context,
    pub family: Family,
    /// The types of the program's numbers, the commonest first.
    pub types: Vec<Ty>,
    /// How many ops in a hundred have flags.
    pub flag_rate: usize,
    pub text: String,
    /// Each item has the seed of the step that made it, so deleting others does not change picks.
    pub scope: Vec<(Seed, Item)>,
    pub variation: Option<Variation>,
    /// The region may have several blocks.
    pub may_branch: bool,
    /// The function's result types, if it may return from here.
    pub returns: Option<Vec<Ty>>,
    pub callees: Vec<Callee>,
    pub externals: Vec<Callee>,
    pub globals: Vec<(&'static str, bool)>,
    pub is_used: Vec<bool>,
    pub labels: usize,
}

pub fn list<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub fn types_of(values: &[Value]) -> Vec<Ty> {
    values.iter().map(|value| value.ty).collect()
}

impl Writer<'_> {
    pub fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            let seed = step.seed;
            let result = match step.kind {
                Kind::Operator => Some(self.any_operator(seed)),
                Kind::Pattern => self.pattern(seed),
                Kind::Chain => Some(self.chain(seed)),
                Kind::Condition => Some(self.condition(seed)),
                Kind::FlagTwins => self.flag_twins(seed),
                Kind::Folded => self.folded(seed),
                Kind::Absorbed => self.absorbed(seed),
                Kind::Funnel => Some(self.funnel(seed)),
                Kind::Division => Some(self.division(seed)),
                Kind::GuardedDivision => Some(self.guarded_division(seed)),
                Kind::Load => self.load(seed),
                _ => {
                    self.statement(step);
                    None
                }
            };
            result.into_iter().for_each(|value| self.offer(seed, value));
        }
    }

    fn statement(&mut self, step: &Step) {
        let seed = step.seed;
        match step.kind {
            Kind::External => self.external(seed),
            Kind::Unknown => self.unknown(seed, None),
            Kind::UnknownRegion => self.unknown(seed, Some(&step.parts[0])),
            Kind::Assert => self.assert(seed),
            Kind::Allocate => self.allocate(seed),
            Kind::Store => self.store(seed),
            Kind::Alias => self.alias(seed),
            Kind::Escape => self.escape(seed),
            Kind::Call => self.call(seed),
            Kind::Twins => self.twins(seed, &step.parts[0]),
            Kind::If | Kind::Switch => self.choice(step),
            Kind::For => {
                self.counted_loop(step);
            }
            Kind::EqualLoops => self.equal_loops(step),
            Kind::While => self.while_loop(step),
            Kind::Graph => self.graph(step),
            kind => unreachable!("{kind:?} is no statement"),
        }
    }

    fn twins(&mut self, seed: Seed, part: &[Step]) {
        let first = self.scoped(|writer| writer.steps(part));
        self.varied(seed, |writer| writer.steps(part));
        let renamed = first.into_iter().map(|(id, item)| (id.with(1), item));
        let at = self.scope.len().saturating_sub(1);
        self.scope.splice(at..at, renamed);
    }

    /// Runs `write` and takes what it has put in scope out again.
    pub fn scoped(&mut self, write: impl FnOnce(&mut Self)) -> Vec<(Seed, Item)> {
        let depth = self.scope.len();
        write(self);
        self.scope.split_off(depth)
    }

    /// Runs `write` under a new variation.
    pub fn varied<T>(&mut self, seed: Seed, write: impl FnOnce(&mut Self) -> T) -> T {
        let variation = Variation { seed: seed.of("variation"), is_near: seed.chance("near", 40) };
        let outer = self.variation.replace(variation);
        let result = write(self);
        self.variation = outer;
        result
    }

    /// `seed`, or in a near twin sometimes another.
    pub fn nearly(&self, seed: Seed) -> Seed {
        match self.variation {
            Some(it) if it.is_near && it.seed.with(seed.0).below(6) == 0 => it.seed.with(seed.0),
            _ => seed,
        }
    }

    pub fn is_llvm(&self) -> bool {
        self.family == Family::Llvm
    }

    pub fn offer(&mut self, seed: Seed, value: Value) {
        self.scope.push((seed, Item::Number(value)));
    }

    pub fn offer_all(&mut self, seed: Seed, values: &[Value]) {
        (0..).zip(values).for_each(|(at, &value)| self.offer(seed.with(at), value));
    }

    /// One of the things in scope that `accept` takes: often the latest.
    pub fn find<T>(&self, seed: Seed, accept: impl Fn(Item) -> Option<T>) -> Option<T> {
        let mut all = self.scope.iter().filter_map(|&(id, item)| Some((id, accept(item)?)));
        let found = match seed.below(8) {
            0..3 => all.next_back(),
            _ => all.max_by_key(|(id, _)| id.with(seed.0)),
        };
        found.map(|(_, item)| item)
    }

    /// The numbers in scope that no op has used, the latest first.
    pub fn unused(&self) -> impl Iterator<Item = Value> {
        self.scope.iter().rev().filter_map(|(_, item)| match *item {
            Item::Number(value) if !self.is_used[value.number] => Some(value),
            _ => None,
        })
    }

    pub fn fresh(&mut self, types: &[Ty]) -> Vec<Value> {
        let first = self.is_used.len();
        self.is_used.resize(first + types.len(), false);
        (first..).zip(types).map(|(number, &ty)| Value { number, ty }).collect()
    }

    /// Writes an op. `middle` is what stands between its operands and its type.
    pub fn op(
        &mut self,
        name: &str,
        operands: &[Value],
        middle: &str,
        results: &[Ty],
    ) -> Vec<Value> {
        self.op_with(name, operands, results, |writer| writer.text += middle)
    }

    /// Writes an op with one result.
    pub fn value(&mut self, name: &str, operands: &[Value], middle: &str, ty: Ty) -> Value {
        self.op(name, operands, middle, &[ty])[0]
    }

    pub fn op_with(
        &mut self,
        name: &str,
        operands: &[Value],
        results: &[Ty],
        middle: impl FnOnce(&mut Self),
    ) -> Vec<Value> {
        let values = self.fresh(results);
        operands.iter().for_each(|value| self.is_used[value.number] = true);
        if !values.is_empty() {
            _ = write!(self.text, "{} = ", list(&values));
        }
        _ = write!(self.text, "\"{name}\"({}) ", list(operands));
        middle(self);
        _ = write!(self.text, " : ({}) -> ({})", list(types_of(operands)), list(results));
        self.text += if name.starts_with("toy.") { " loc(\"kept\")\n" } else { "\n" };
        values
    }

    /// Writes a region of one block, whose ops `body` writes given its arguments.
    pub fn region(&mut self, arguments: &[Ty], body: impl FnOnce(&mut Self, &[Value])) {
        let outer = (std::mem::take(&mut self.may_branch), self.returns.take());
        self.text += "{\n";
        let entry = self.label(arguments);
        self.start(&entry);
        self.scoped(|writer| body(writer, &entry.arguments));
        self.text += "}";
        (self.may_branch, self.returns) = outer;
    }

    pub fn label(&mut self, arguments: &[Ty]) -> Label {
        self.labels += 1;
        Label { number: self.labels, arguments: self.fresh(arguments) }
    }

    /// Starts a block.
    pub fn start(&mut self, label: &Label) {
        let arguments = label.arguments.iter().map(|value| format!("{value}: {}", value.ty));
        _ = writeln!(self.text, "^b{}({}):", label.number, list(arguments));
    }

    /// Ends a block: with a jump, or else with a test of a condition or of the `cases` of a number.
    pub fn branch(&mut self, test: Option<(Value, &[i64])>, edges: &[(&Label, Vec<Value>)]) {
        let tested = test.iter().map(|test| test.0);
        let operands: Vec<Value> = tested.chain(edges.iter().flat_map(|it| it.1.clone())).collect();
        let sizes: Vec<usize> = edges.iter().map(|edge| edge.1.len()).collect();
        let segments = || {
            format!(
                "operandSegmentSizes = array<i32: 1, {}, {}>",
                sizes[0],
                sizes[1..].iter().sum::<usize>()
            )
        };
        let (name, properties) = match test {
            None => ("br", String::new()),
            Some((_, [])) => ("cond_br", format!("<{{{}}}>", segments())),
            Some((value, cases)) => {
                let values =
                    format!("dense<[{}]> : vector<{}x{}>", list(cases), cases.len(), value.ty);
                let lists = format!("case_operand_segments = array<i32: {}>", list(&sizes[1..]));
                ("switch", format!("<{{{lists}, case_values = {values}, {}}}>", segments()))
            }
        };
        let targets = list(edges.iter().map(|edge| format!("^b{}", edge.0.number)));
        let dialect = if self.is_llvm() { "llvm" } else { "cf" };
        self.op(&format!("{dialect}.{name}"), &operands, &format!("[{targets}] {properties}"), &[]);
    }

    pub fn jump(&mut self, to: &Label, arguments: Vec<Value>) {
        self.branch(None, &[(to, arguments)]);
    }
}
