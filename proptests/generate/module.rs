//! Writes a plan as a module: its globals and functions, and the calls and unknown ops in them.

use std::fmt::Write;

use satura::Dialects;
use satura::dialect::scalar::{Family, Lane};
use satura::ir::{Context, FloatKind};
use satura::verify::run::Seed;

use super::memory::{BYTES, LENGTH};
use super::plan::{Plan, Step, Theme};
use super::writer::{BOOL, Callee, Choose, Item, Ty, Value, Writer, list, types_of};

const DATA_LAYOUT: &str = "dlti.dl_spec = #dlti.dl_spec<!llvm.ptr = dense<64> : vector<4xi64>, \
    i16 = dense<16> : vector<2xi64>, i32 = dense<32> : vector<2xi64>, i64 = dense<64> : vector<2xi64>>";

/// Each global, whether it is constant, and whether it is public.
const GLOBALS: [(&str, bool, bool); 4] = [
    ("table", true, false),
    ("shared", false, true),
    ("state", false, false),
    ("spare", false, false),
];

thread_local! {
    static CONTEXT: Context = Context::new(Dialects::default());
}

pub fn write(plan: &Plan) -> String {
    CONTEXT.with(|cx| {
        let seed = plan.seed;
        let family = match seed.of("family").below(10) {
            0..6 => Family::Arith,
            6 if plan.theme == Theme::Algebra => Family::Spirv,
            _ => Family::Llvm,
        };
        let has_globals =
            matches!(plan.theme, Theme::Memory | Theme::Symbols) && seed.chance("globals", 70);
        let mut writer = Writer {
            cx,
            family,
            types: number_types(seed, family),
            flag_rate: seed.one_of("flag rate", &[0, 15, 30, 60]),
            text: String::new(),
            scope: Vec::new(),
            variation: None,
            may_branch: true,
            returns: None,
            callees: Vec::new(),
            externals: Vec::new(),
            globals: GLOBALS.iter().filter(|_| has_globals).map(|it| (it.0, it.1)).collect(),
            is_used: Vec::new(),
            labels: 0,
        };
        writer.module(plan);
        writer.text
    })
}

fn number_types(seed: Seed, family: Family) -> Vec<Ty> {
    let widths: &[u32] = match family {
        Family::Spirv => &[16, 32, 32, 64],
        _ => &[3, 4, 7, 8, 8, 8, 8, 16, 32, 32, 32, 33, 64, 64, 128],
    };
    let [first, second] = ["first", "second"].map(|what| Lane::Int(seed.one_of(what, widths)));
    let mut types = vec![Ty::Scalar(first), BOOL, Ty::Scalar(second)];
    if family == Family::Arith && seed.chance("index", 30) {
        types.insert(seed.one_of("index first", &[0, 3]), Ty::Scalar(Lane::Index));
    }
    if seed.chance("floats", 30) {
        let kind =
            seed.one_of("float", &[FloatKind::F16, FloatKind::F32, FloatKind::F32, FloatKind::F64]);
        types.extend([Ty::Scalar(Lane::Float(kind)); 2]);
    }
    if seed.chance("vectors", 15) {
        types.push(Ty::Vector(seed.one_of("vector", &types[2..]).lane()));
    }
    types
}

impl Writer<'_> {
    fn module(&mut self, plan: &Plan) {
        let seed = plan.seed;
        let layout = match self.family {
            Family::Llvm if seed.chance("layout", 80) => DATA_LAYOUT.to_owned(),
            Family::Arith if seed.chance("layout", 20) => {
                format!(
                    "dlti.dl_spec = #dlti.dl_spec<index = {} : i64>",
                    seed.one_of("bits", &[32, 64])
                )
            }
            _ => String::new(),
        };
        let is_nested = plan.theme == Theme::Symbols && seed.chance("nested", 25);
        if is_nested {
            // The outer table has the same names, with other meanings.
            self.text += "module {\n";
            self.members(plan, seed.of("outer"), plan.functions.len().saturating_sub(1));
            self.text += "module @inner ";
        } else {
            self.text += "module ";
        }
        _ = writeln!(self.text, "attributes {{{layout}}} {{");
        self.members(plan, seed, 0);
        self.text += if is_nested { "}\n}\n" } else { "}\n" };
    }

    /// Writes the globals and the functions of one table. Those before `first` have empty bodies.
    fn members(&mut self, plan: &Plan, seed: Seed, first: usize) {
        for (name, is_constant, is_public) in &GLOBALS[..self.globals.len()] {
            self.global(seed.with_text(name), name, *is_constant, *is_public);
        }
        self.callees.clear();
        for (at, step) in plan.functions.iter().enumerate() {
            let is_last = at + 1 == plan.functions.len();
            let is_public = is_last || step.seed.chance("public", 20);
            let body = if at < first { &[] } else { &step.parts[0][..] };
            let has_memory = plan.theme == Theme::Memory || step.seed.chance("takes memory", 45);
            let shape = (is_public, has_memory);
            let callee = self.function(step.seed, "f", shape, body);
            self.callees.push(callee.clone());
            if !is_last && step.seed.chance("twin", 35) {
                let own = self.callees.pop();
                let twin =
                    self.varied(step.seed, |writer| writer.function(step.seed, "g", shape, body));
                self.callees.extend(own.into_iter().chain([twin]));
            }
        }
        for external in std::mem::take(&mut self.externals) {
            self.function_head(
                &external,
                if self.is_llvm() { "" } else { ", sym_visibility = \"private\"" },
            );
            self.text += "}) : () -> ()\n";
        }
    }

    fn global(&mut self, seed: Seed, name: &str, is_constant: bool, is_public: bool) {
        let element = self.element();
        let length =
            if self.is_llvm() { BYTES * 8 / element.width().unwrap() as usize } else { LENGTH };
        let values = list((0..length).map(|at| seed.with(at as u64).below(7) as i64 - 3));
        let content = format!("dense<[{values}]> : tensor<{length}x{element}>");
        let constant = if is_constant { "constant, " } else { "" };
        _ = if self.is_llvm() {
            let linkage = if is_public { "external" } else { "internal" };
            writeln!(
                self.text,
                "\"llvm.mlir.global\"() <{{addr_space = 0 : i32, {constant}global_type = \
                 !llvm.array<{length} x {element}>, linkage = #llvm.linkage<{linkage}>, \
                 sym_name = \"{name}\", value = {content}}}> ({{}}) : () -> ()"
            )
        } else {
            let visibility = if is_public { "public" } else { "private" };
            writeln!(
                self.text,
                "\"memref.global\"() <{{{constant}initial_value = {content}, sym_name = \"{name}\", \
                 sym_visibility = \"{visibility}\", type = memref<{length}x{element}>}}> : () -> ()"
            )
        };
    }

    fn function_head(&mut self, callee: &Callee, more: &str) {
        let Callee { name, parameters, results } = callee;
        let (op, ty) = match self.is_llvm() {
            true => {
                let result = results.first().map_or("void".into(), Ty::to_string);
                ("llvm.func", format!("!llvm.func<{result} ({})>", list(parameters)))
            }
            false => ("func.func", format!("({}) -> ({})", list(parameters), list(results))),
        };
        _ = write!(
            self.text,
            "\"{op}\"() <{{function_type = {ty}, sym_name = \"{name}\"{more}}}> ({{"
        );
    }

    fn function(
        &mut self,
        seed: Seed,
        prefix: &str,
        (is_public, has_memory): (bool, bool),
        body: &[Step],
    ) -> Callee {
        let mut parameters = vec![self.types[0], self.types[0]];
        parameters.extend(self.types.iter().filter(|_| is_public));
        parameters.extend(
            [self.address_type(); 2].iter().take(usize::from(has_memory) << usize::from(is_public)),
        );
        let mut results = vec![self.types[0]];
        if !self.is_llvm() {
            results.extend(self.some_types(seed, 3));
        }
        let callee = Callee {
            name: format!("{prefix}{}", seed.0 % 1000 * 10 + self.callees.len() as u64),
            parameters,
            results,
        };
        let visibility = match (is_public, self.is_llvm()) {
            (true, _) => "",
            (_, true) => ", linkage = #llvm.linkage<internal>, sym_visibility = \"private\"",
            _ => ", sym_visibility = \"private\"",
        };
        self.function_head(&callee, visibility);
        let arguments = self.fresh(&callee.parameters);
        let declared = list(arguments.iter().map(|value| format!("{value}: {}", value.ty)));
        _ = writeln!(self.text, "\n^entry({declared}):");
        self.scope.clear();
        for (at, &argument) in (0..).zip(&arguments) {
            match argument.ty {
                Ty::MemRef(..) | Ty::Pointer => {
                    self.offer_place(Seed(at), argument, self.element(), false)
                }
                _ => self.offer(Seed(at), argument),
            }
        }
        self.returns = Some(callee.results.clone());
        if !is_public && seed.chance("recursive", 15) {
            self.recurse(seed, &callee, &arguments);
        }
        self.steps(body);
        let mut observed: Vec<Value> =
            self.unused().filter(|it| !arguments.contains(it)).skip(1).take(20).collect();
        // A value that is used may be changed by what is found for its users.
        observed.extend(self.scope.iter().filter_map(|&(id, item)| match item {
            Item::Number(value) if id.chance("watched", 30) && !arguments.contains(&value) => {
                Some(value)
            }
            _ => None,
        }));
        if is_public && !observed.is_empty() && seed.chance("observed", 85) {
            self.op("toy.observe", &observed, "", &[]);
        }
        if has_memory && !is_public && seed.chance("reads last", 60) {
            let loaded = self.load(seed).and_then(|value| self.cast(seed, value, self.types[0]));
            loaded.into_iter().for_each(|value| self.offer(seed, value));
        }
        if !is_public && seed.chance("constant result", 20) {
            let constant = self.any_constant(seed, self.types[0]);
            self.offer(seed, constant);
        }
        self.write_return(seed, &callee.results);
        self.text += "}) : () -> ()\n";
        callee
    }

    /// Makes a function call itself with half of its first argument, unless that is small.
    fn recurse(&mut self, seed: Seed, callee: &Callee, arguments: &[Value]) {
        use satura::dialect::scalar::Operator::{And, Eq, ShrU};
        let low = self.plain_with(And, arguments[0], 3);
        let is_done = self.plain_with(Eq, low, 0);
        let (again, join) = (self.label(&[]), self.label(&callee.results[..1]));
        let base = self.operand(seed, callee.results[0]);
        self.branch(Some((is_done, &[])), &[(&join, vec![base]), (&again, Vec::new())]);
        self.start(&again);
        let half = self.plain_with(ShrU, low, 1);
        let results = self.write_call(callee, &[&[half], &arguments[1..]].concat());
        self.jump(&join, vec![results[0]]);
        self.start(&join);
        self.offer_all(seed, &join.arguments);
    }

    pub fn write_return(&mut self, seed: Seed, types: &[Ty]) {
        let values = self.outputs(seed.of("returned"), types);
        self.op(if self.is_llvm() { "llvm.return" } else { "func.return" }, &values, "", &[]);
    }

    fn write_call(&mut self, callee: &Callee, arguments: &[Value]) -> Vec<Value> {
        let (op, more) = match self.is_llvm() {
            true => {
                let sizes = format!("operandSegmentSizes = array<i32: {}, 0>", arguments.len());
                ("llvm.call", format!(", op_bundle_sizes = array<i32>, {sizes}"))
            }
            false => ("func.call", String::new()),
        };
        self.op(op, arguments, &format!("<{{callee = @{}{more}}}>", callee.name), &callee.results)
    }

    pub fn call(&mut self, seed: Seed) {
        if self.callees.is_empty() {
            return;
        }
        let callee = self.nearly(seed).one_of("callee", &self.callees);
        let argument = |(at, &ty): (u64, &Ty)| match ty {
            Ty::MemRef(..) | Ty::Pointer => self.any_address(seed.with(at)),
            _ => self.operand(seed.with(at), ty),
        };
        let arguments: Vec<Value> = (0..).zip(&callee.parameters).map(argument).collect();
        let results = self.write_call(&callee, &arguments);
        self.offer_all(seed, &results);
        // The second call may take the first's results only if the callee reads nothing.
        let address = arguments.iter().find(|value| value.ty == self.address_type());
        if let Some(&address) = address.filter(|_| seed.chance("again", 50)) {
            self.fill(seed, address);
            let results = self.write_call(&callee, &arguments);
            self.offer_all(seed.of("again"), &results);
        }
    }

    /// Calls an external function, which is declared for these types.
    pub fn call_external(&mut self, stem: &str, arguments: &[Value], results: &[Ty]) -> Vec<Value> {
        let (parameters, results) = (types_of(arguments), results.to_vec());
        let mut name = format!("{stem}_{}_{}", list(&parameters), list(&results));
        name.retain(|c| c.is_ascii_alphanumeric() || c == '_');
        let callee = Callee { name, parameters, results };
        if self.externals.iter().all(|known| known.name != callee.name) {
            self.externals.push(callee.clone());
        }
        self.write_call(&callee, arguments)
    }

    pub fn external(&mut self, seed: Seed) {
        let ty = self.unused().next().map_or(self.types[0], |value| value.ty);
        let arguments = self.outputs(seed, &[ty]);
        let results = &self.types[..usize::from(seed.chance("result", 40))].to_vec();
        let stem = self.nearly(seed).one_of("external", &["use", "use", "show"]);
        let results = self.call_external(stem, &arguments, results);
        self.offer_all(seed, &results);
    }

    pub fn assert(&mut self, seed: Seed) {
        let condition = self.condition(seed);
        self.op("cf.assert", &[condition], "<{msg = \"holds\"}>", &[]);
    }

    /// An op that satura does not know, with a region of `steps` if there are any.
    pub fn unknown(&mut self, seed: Seed, steps: Option<&[Step]>) {
        let operands = self.outputs(seed, &self.some_types(seed.of("operands"), 2));
        let results = self.op_with("toy.op", &operands, &self.some_types(seed, 1), |writer| {
            if let Some(steps) = steps {
                writer.text += "(";
                writer.region(&writer.some_types(seed.of("arguments"), 2), |writer, arguments| {
                    writer.may_branch = seed.chance("blocks", 50);
                    writer.offer_all(seed.of("arguments"), arguments);
                    writer.steps(steps);
                    let values = writer.outputs(seed.of("yielded"), &[writer.types[0]]);
                    writer.op("toy.yield", &values, "", &[]);
                });
                // With just one region it might be a symbol table, and MLIR would not resolve calls.
                writer.text += ", {}) ";
            }
            _ = write!(writer.text, "{{tag = #toy.tag<{}>}}", writer.nearly(seed).below(3));
        });
        self.offer_all(seed, &results);
    }
}
