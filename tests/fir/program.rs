//! Programs on four arrays, lowered to FIR as flang lowers them.

use proptest::prelude::*;

/// `Target` is an allocatable that `P` and `Q` may point into.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variable {
    Plain,
    Target,
    P,
    Q,
}

/// One of the four parameters, or after them the counter of the innermost loop, or a constant.
pub type Number = usize;

#[derive(Clone, Debug)]
pub enum Statement {
    /// With a lower bound and an extent, unless it is allocated.
    Allocate(Variable, Number, Number),
    Deallocate(Variable),
    /// `pointer(lower:) => source`, or with the bounds of the source.
    Associate(Variable, Variable, Option<Number>),
    /// `pointer => source(lbound::step)`.
    Section(Variable, Variable, u8),
    Nullify(Variable),
    /// Shows the status, and the bounds and the stride if there are any.
    Inquire(Variable),
    /// Sets the last element.
    Write(Variable, Number),
    Read(Variable),
    /// Calls a procedure that gives the variable another lower bound.
    Lend(Variable),
    /// Has the runtime deallocate `Plain`.
    Release,
    If(Number, Vec<Statement>, Vec<Statement>),
    Loop(Number, Vec<Statement>),
}

pub fn statements() -> impl Strategy<Value = Vec<Statement>> {
    use {Statement::*, Variable::*};
    let among = |variables: &'static [Variable]| prop::sample::select(variables);
    let (owner, pointer) = (among(&[Plain, Target]), among(&[P, Q]));
    let (source, any) = (among(&[Target, Target, P, Q]), among(&[Plain, Target, P, Q]));
    let number = 0..7usize;
    let simple = prop_oneof![
        6 => (owner.clone(), number.clone(), number.clone()).prop_map(|(v, a, b)| Allocate(v, a, b)),
        2 => owner.prop_map(Deallocate),
        4 => (pointer.clone(), source.clone(), prop::option::of(number.clone()))
            .prop_map(|(p, v, lower)| Associate(p, v, lower)),
        3 => (pointer.clone(), source, 1..3u8).prop_map(|(p, v, step)| Section(p, v, step)),
        1 => pointer.prop_map(Nullify),
        5 => any.clone().prop_map(Inquire),
        4 => (any.clone(), number.clone()).prop_map(|(v, value)| Write(v, value)),
        4 => any.clone().prop_map(Read),
        1 => any.prop_map(Lend),
        1 => Just(Release),
    ];
    let statement = simple.prop_recursive(2, 8, 3, move |inner| {
        let list = prop::collection::vec(inner, 0..4);
        prop_oneof![
            (number.clone(), list.clone(), list.clone()).prop_map(|(on, a, b)| If(on, a, b)),
            (number.clone(), list).prop_map(|(trips, body)| Loop(trips, body)),
        ]
    });
    prop::collection::vec(statement, 2..9)
}

/// A value with its type.
#[derive(Clone)]
struct Typed(String, String);

impl Variable {
    fn address_type(self) -> String {
        let kind = if matches!(self, Self::P | Self::Q) { "ptr" } else { "heap" };
        format!("!fir.{kind}<!fir.array<?xi64>>")
    }

    fn box_type(self) -> String {
        format!("!fir.box<{}>", self.address_type())
    }

    fn slot(self) -> Typed {
        Typed(format!("%{self:?}"), format!("!fir.ref<{}>", self.box_type()))
    }
}

fn index(name: &str) -> Typed {
    Typed(name.into(), "index".into())
}

fn segments(sizes: &str) -> String {
    format!("operandSegmentSizes = array<i32: {sizes}>")
}

#[derive(Default)]
struct Lowering {
    text: String,
    names: usize,
    counter: Option<Typed>,
}

/// The module whose function `@main` runs the statements.
pub fn lower(statements: &[Statement]) -> String {
    let mut code = Lowering::default();
    code.line("module attributes {fir.kindmap = \"\", dlti.dl_spec = #dlti.dl_spec<!llvm.ptr = dense<64> : vector<4xi64>>} {");
    code.line("func.func private @show(index)");
    code.line("func.func private @shift(!fir.ref<!fir.box<none>>)");
    code.line("func.func private @_FortranAAllocatableDeallocate(!fir.ref<!fir.box<none>>, i1)");
    code.line("func.func @main(%n0: index, %n1: index, %n2: index, %n3: index) {");
    for value in 0..4 {
        code.line(&format!("%c{value} = arith.constant {value} : index"));
    }
    code.line("%false = arith.constant false");
    for variable in [Variable::Plain, Variable::Target, Variable::P, Variable::Q] {
        code.declare(variable);
    }
    code.statements(statements);
    code.line("return\n}\n}");
    code.text
}

impl Lowering {
    fn line(&mut self, line: &str) {
        self.text += line;
        self.text.push('\n');
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    fn write(&mut self, head: &str, properties: &str, operands: &[&Typed], results: &str) {
        let (names, types): (Vec<_>, Vec<_>) = operands.iter().map(|v| (&*v.0, &*v.1)).unzip();
        let (names, types) = (names.join(", "), types.join(", "));
        let properties =
            if properties.is_empty() { String::new() } else { format!("<{{{properties}}}>") };
        self.line(&format!("{head}({names}) {properties} : ({types}) -> ({results})"));
    }

    fn op(&mut self, op: &str, properties: &str, operands: &[&Typed], result: &str) -> Typed {
        let name = self.name();
        self.write(&format!("{name} = \"{op}\""), properties, operands, result);
        Typed(name, result.into())
    }

    fn arith(&mut self, op: &str, a: &Typed, b: &Typed) -> Typed {
        let name = self.name();
        self.line(&format!("{name} = arith.{op} {}, {} : index", a.0, b.0));
        Typed(name, if op.starts_with("cmpi") { "i1" } else { "index" }.into())
    }

    fn call(&mut self, callee: &str, operands: &[&Typed]) {
        self.write("\"fir.call\"", &format!("callee = @{callee}"), operands, "");
    }

    fn store(&mut self, value: &Typed, address: &Typed) {
        self.write("\"fir.store\"", "", &[value, address], "");
    }

    fn number(&self, number: Number) -> Typed {
        match (number, &self.counter) {
            (0..4, _) => index(&format!("%n{number}")),
            (4, Some(counter)) => counter.clone(),
            _ => index(&format!("%c{}", number - 3)),
        }
    }

    fn declare(&mut self, variable: Variable) {
        let (slot, name) = (variable.slot(), format!("uniq_name = \"_QFE{variable:?}\""));
        let properties = format!("in_type = {}, {}, {name}", variable.box_type(), segments("0, 0"));
        let address = self.op("fir.alloca", &properties, &[], &slot.1);
        let attributes = match variable {
            Variable::Plain => "allocatable",
            Variable::Target => "allocatable, target",
            _ => "pointer",
        };
        let sizes = segments("1, 0, 0, 0, 0");
        let properties = format!("fortran_attrs = #fir.var_attrs<{attributes}>, {sizes}, {name}");
        self.write(&format!("{} = \"fir.declare\"", slot.0), &properties, &[&address], &slot.1);
        self.nullify(variable);
    }

    fn embox(&mut self, variable: Variable, address: &Typed, bounds: [&Typed; 2]) {
        let shape = self.op("fir.shape_shift", "", &bounds, "!fir.shapeshift<1>");
        let sizes = segments("1, 1, 0, 0, 0");
        let boxed = self.op("fir.embox", &sizes, &[address, &shape], &variable.box_type());
        self.store(&boxed, &variable.slot());
    }

    fn nullify(&mut self, variable: Variable) {
        let null = self.op("fir.zero_bits", "", &[], &variable.address_type());
        self.embox(variable, &null, [&index("%c1"), &index("%c0")]);
    }

    /// The box, with its lower bound, extent and stride.
    fn load(&mut self, variable: Variable) -> (Typed, [Typed; 3]) {
        let boxed = self.op("fir.load", "", &[&variable.slot()], &variable.box_type());
        let name = self.name();
        let head = format!("{name}:3 = \"fir.box_dims\"");
        self.write(&head, "", &[&boxed, &index("%c0")], "index, index, index");
        (boxed, [0, 1, 2].map(|at| index(&format!("{name}#{at}"))))
    }

    fn address(&mut self, variable: Variable) -> Typed {
        let (boxed, _) = self.load(variable);
        self.op("fir.box_addr", "", &[&boxed], &variable.address_type())
    }

    fn branch(&mut self, condition: &Typed, arm: &mut dyn FnMut(&mut Self, bool)) {
        self.line(&format!("\"fir.if\"({}) ({{", condition.0));
        for (holds, end) in [(true, "}, {"), (false, "}) : (i1) -> ()")] {
            arm(self, holds);
            self.line(&format!("\"fir.result\"() : () -> ()\n{end}"));
        }
    }

    fn when(&mut self, condition: &Typed, then: &mut dyn FnMut(&mut Self)) {
        self.branch(condition, &mut |code, holds| {
            if holds {
                then(code)
            }
        });
    }

    fn when_status(&mut self, variable: Variable, is_set: bool, then: &mut dyn FnMut(&mut Self)) {
        let address = self.address(variable);
        let bits = self.op("fir.convert", "", &[&address], "index");
        let test = self.arith(if is_set { "cmpi ne," } else { "cmpi eq," }, &bits, &index("%c0"));
        self.when(&test, then);
    }

    /// Runs `access` on the address of the last element, if there is one.
    fn with_last(&mut self, variable: Variable, access: &mut dyn FnMut(&mut Self, &Typed)) {
        self.when_status(variable, true, &mut |code| {
            let (boxed, [lower, extent, _]) = code.load(variable);
            let end = code.arith("addi", &lower, &extent);
            let last = code.arith("subi", &end, &index("%c1"));
            let has_any = code.arith("cmpi sgt,", &extent, &index("%c0"));
            code.when(&has_any, &mut |code| {
                let (base, shape) = if matches!(variable, Variable::P | Variable::Q) {
                    (boxed.clone(), code.op("fir.shift", "", &[&lower], "!fir.shift<1>"))
                } else {
                    let shape =
                        code.op("fir.shape_shift", "", &[&lower, &extent], "!fir.shapeshift<1>");
                    (code.address(variable), shape)
                };
                let sizes = segments("1, 1, 0, 1, 0");
                let element =
                    code.op("fir.array_coor", &sizes, &[&base, &shape, &last], "!fir.ref<i64>");
                access(code, &element);
            });
        });
    }

    fn erased(&mut self, variable: Variable) -> Typed {
        self.op("fir.convert", "", &[&variable.slot()], "!fir.ref<!fir.box<none>>")
    }

    fn rebox(
        &mut self,
        pointer: Variable,
        source: Variable,
        lower: Option<Typed>,
        step: Option<u8>,
    ) {
        let (boxed, [own, extent, _]) = self.load(source);
        let shift = self.op("fir.shift", "", &[lower.as_ref().unwrap_or(&own)], "!fir.shift<1>");
        let mut operands = vec![boxed, shift];
        if let Some(step) = step {
            let end = self.arith("addi", &own, &extent);
            let triple =
                [&own, &self.arith("subi", &end, &index("%c1")), &index(&format!("%c{step}"))];
            operands.push(self.op("fir.slice", &segments("3, 0, 0"), &triple, "!fir.slice<1>"));
        }
        let sizes = segments(&format!("1, 1, {}", operands.len() - 2));
        let new = self.op("fir.rebox", &sizes, &Vec::from_iter(&operands), &pointer.box_type());
        self.store(&new, &pointer.slot());
    }

    fn statements(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        match *statement {
            Statement::Allocate(variable, lower, extent) => {
                self.when_status(variable, false, &mut |code| {
                    let extent = code.arith("maxsi", &code.number(extent), &index("%c0"));
                    let (sizes, name) = (segments("0, 1"), format!("\"_QFE{variable:?}.alloc\""));
                    let properties =
                        format!("in_type = !fir.array<?xi64>, {sizes}, uniq_name = {name}");
                    let address =
                        code.op("fir.allocmem", &properties, &[&extent], &variable.address_type());
                    code.embox(variable, &address, [&code.number(lower), &extent]);
                })
            }
            Statement::Deallocate(variable) => self.when_status(variable, true, &mut |code| {
                let address = code.address(variable);
                code.write("\"fir.freemem\"", "", &[&address], "");
                code.nullify(variable);
                if variable == Variable::Target {
                    code.nullify(Variable::P);
                    code.nullify(Variable::Q);
                }
            }),
            Statement::Associate(pointer, source, lower) => {
                self.rebox(pointer, source, lower.map(|lower| self.number(lower)), None);
            }
            Statement::Section(pointer, source, step) => {
                self.when_status(source, true, &mut |code| {
                    code.rebox(pointer, source, None, Some(step))
                });
            }
            Statement::Nullify(pointer) => self.nullify(pointer),
            Statement::Inquire(variable) => self.when_status(variable, true, &mut |code| {
                code.load(variable).1.iter().for_each(|value| code.call("show", &[value]));
            }),
            Statement::Write(variable, value) => self.with_last(variable, &mut |code, element| {
                let value = code.op("fir.convert", "", &[&code.number(value)], "i64");
                code.store(&value, element);
            }),
            Statement::Read(variable) => self.with_last(variable, &mut |code, element| {
                let value = code.op("fir.load", "", &[element], "i64");
                let value = code.op("fir.convert", "", &[&value], "index");
                code.call("show", &[&value]);
            }),
            Statement::Lend(variable) => {
                let address = self.erased(variable);
                self.call("shift", &[&address]);
            }
            Statement::Release => self.when_status(Variable::Plain, true, &mut |code| {
                let (address, has_stat) =
                    (code.erased(Variable::Plain), Typed("%false".into(), "i1".into()));
                code.call("_FortranAAllocatableDeallocate", &[&address, &has_stat]);
            }),
            Statement::If(tested, ref then, ref otherwise) => {
                let condition = self.arith("cmpi sgt,", &self.number(tested), &index("%c1"));
                self.branch(&condition, &mut |code, holds| {
                    code.statements(if holds { then } else { otherwise })
                });
            }
            Statement::Loop(trips, ref body) => {
                let (last, counter, sizes) =
                    (self.number(trips).0, self.name(), segments("1, 1, 1, 0, 0"));
                self.line(&format!(
                    "\"fir.do_loop\"(%c1, {last}, %c1) <{{{sizes}}}> ({{\n^bb0({counter}: index):"
                ));
                let outer = self.counter.replace(index(&counter));
                self.statements(body);
                self.counter = outer;
                self.line("\"fir.result\"() : () -> ()\n}) : (index, index, index) -> ()");
            }
        }
    }
}
