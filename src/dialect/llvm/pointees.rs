//! Deduces what each opaque pointer points to, as LLVM's SPIR-V back end does.
//!
//! SPIR-V pointers are typed, so the back end types each one by its definition or else by its first
//! use, and casts wherever a use disagrees. Rewriting the uses can thus retype a kernel's parameter.

use ahash::{AHashMap, AHashSet};

use super::DYNAMIC_INDEX;
use crate::dialect::target::items;
use crate::ir::{
    Attr, AttrKind, BlockId, Body, BodyId, Context, Module, Op, Regions, Table, Type, TypeKind,
    Value,
};

/// What a pointer without evidence points to.
const UNKNOWN: &str = "i8";

/// The pointee types of the pointers of one function, as the `llvm` dialect spells nested types.
#[derive(Clone, Debug, Default)]
pub struct FunctionPointees {
    types: AHashMap<Value, String>,
    /// For each parameter that is a pointer, what it points to.
    pub parameters: Vec<Option<String>>,
    /// How many casts the back end inserts.
    pub casts: usize,
    returned: Option<String>,
}

/// The pointee types of a module.
#[derive(Clone, Debug, Default)]
pub struct Pointees {
    /// Each function that has a body, in order, with its name.
    pub functions: Vec<(String, BodyId, FunctionPointees)>,
}

/// What the functions that have been passed tell the later ones.
#[derive(Default)]
struct Known {
    globals: AHashMap<String, String>,
    functions: AHashMap<String, FunctionPointees>,
    /// The types that the first call of each later function passes.
    passed: AHashMap<String, Vec<Option<String>>>,
}

impl Pointees {
    /// Deduces the types in every `llvm.func` of a module.
    pub fn deduce(module: &Module) -> Self {
        let cx = &*module.context;
        let ops = || {
            module
                .bodies
                .rows()
                .iter()
                .flat_map(|body| body.walk(&body.roots).map(move |op| &body[op]))
        };
        let mut known = Known::default();
        for op in ops() {
            let ty =
                type_attr(cx, op, "global_type").or_else(|| type_attr(cx, op, "function_type"));
            known.globals.extend(text_attr(cx, op, "sym_name").zip(ty));
        }
        let mut functions = Vec::new();
        for op in ops().filter(|op| cx.name(op.name) == "llvm.func") {
            let (Regions::Isolated(id), Some(name)) = (&op.regions, text_attr(cx, op, "sym_name"))
            else {
                continue;
            };
            let passed = known.passed.remove(&name).unwrap_or_default();
            let given = |at: usize| {
                declared_pointee(cx, op, at).or_else(|| passed.get(at).cloned().flatten())
            };
            if let Some(found) = Deduction::run(cx, &module.bodies[*id], &mut known, &given) {
                known.functions.insert(
                    name.clone(),
                    FunctionPointees { types: AHashMap::new(), ..found.clone() },
                );
                functions.push((name, *id, found));
            }
        }
        Self { functions }
    }

    /// The types in the function `name`.
    pub fn function(&self, name: &str) -> Option<&FunctionPointees> {
        self.functions.iter().find(|entry| entry.0 == name).map(|entry| &entry.2)
    }

    /// How many casts the back end inserts in all.
    pub fn casts(&self) -> usize {
        self.functions.iter().map(|entry| entry.2.casts).sum()
    }
}

impl FunctionPointees {
    /// The types in the body of one function, without what other symbols would tell.
    pub fn of_body(cx: &Context, body: &Body) -> Self {
        Deduction::run(cx, body, &mut Known::default(), &|_| None).unwrap_or_default()
    }

    /// What `value` points to, if it is a pointer.
    pub fn of(&self, value: Value) -> Option<&str> {
        self.types.get(&value).map(String::as_str)
    }
}

fn spell(cx: &Context, ty: Type) -> String {
    cx.show_type(ty).trim_start_matches("!llvm.").to_owned()
}

fn type_attr(cx: &Context, op: &Op, name: &str) -> Option<String> {
    type_of_attr(cx, op.attr(cx, name)?)
}

fn type_of_attr(cx: &Context, attr: Attr) -> Option<String> {
    if let AttrKind::Type(ty) = cx.attr(attr) { Some(spell(cx, *ty)) } else { None }
}

fn text_attr(cx: &Context, op: &Op, name: &str) -> Option<String> {
    match cx.attr(op.attr(cx, name)?) {
        AttrKind::String { text, .. } => Some(text.to_string()),
        AttrKind::SymbolRef(path) => path.last().map(|text| text.to_string()),
        _ => None,
    }
}

fn declared_pointee(cx: &Context, function: &Op, parameter: usize) -> Option<String> {
    let AttrKind::Array(all) = cx.attr(function.attr(cx, "arg_attrs")?) else { return None };
    let own = *all.get(parameter)?;
    ["llvm.byval", "llvm.byref", "llvm.sret"]
        .iter()
        .find_map(|name| type_of_attr(cx, cx.entry(own, name)?))
}

/// The type of an element, or of the field `index`, of an aggregate.
fn member(text: &str, index: i64) -> Option<&str> {
    let (name, rest) = text.split_once('<')?;
    let inner = rest.strip_suffix('>')?;
    if name != "struct" {
        return Some(inner.split_once('x')?.1.trim());
    }
    let fields = items(inner).last()?.trim_start_matches("packed").trim();
    items(fields.strip_prefix('(')?.strip_suffix(')')?).nth(index.try_into().ok()?)
}

struct Deduction<'a> {
    cx: &'a Context,
    body: &'a Body,
    known: &'a mut Known,
    types: AHashMap<Value, String>,
    /// The values that reach each block argument.
    incoming: AHashMap<Value, Vec<Value>>,
    returned: Option<String>,
}

impl Deduction<'_> {
    fn run(
        cx: &Context,
        body: &Body,
        known: &mut Known,
        given: &dyn Fn(usize) -> Option<String>,
    ) -> Option<FunctionPointees> {
        let all = &body[*body.roots.first()?].blocks;
        let parameters = &body[*all.first()?].arguments;
        let mut this = Deduction {
            cx,
            body,
            known,
            types: AHashMap::new(),
            incoming: AHashMap::new(),
            returned: None,
        };
        let blocks = this.link_blocks(all);
        for (at, &parameter) in parameters.iter().enumerate() {
            this.suggest(parameter, given(at));
        }
        for &block in &blocks {
            body[block].arguments.iter().for_each(|&argument| this.type_phi(argument));
            body[block].ops.iter().for_each(|&op| this.forward(&body[op]));
        }
        for &block in blocks.iter().rev() {
            body[block].ops.iter().rev().for_each(|&op| this.backward(&body[op]));
            for &argument in &body[block].arguments {
                let joined = this.incoming.get(&argument).cloned().unwrap_or_default();
                this.unify(std::iter::once(argument).chain(joined));
            }
        }
        let results = body.walk(&body.roots).flat_map(|op| body[op].results());
        for value in
            all.iter().flat_map(|&block| body[block].arguments.iter().copied()).chain(results)
        {
            this.suggest(value, Some(UNKNOWN.to_owned()));
        }
        let casts = blocks.iter().map(|&block| this.casts_in(block)).sum();
        let parameters =
            parameters.iter().map(|parameter| this.types.get(parameter).cloned()).collect();
        Some(FunctionPointees { types: this.types, parameters, casts, returned: this.returned })
    }

    /// Lists what reaches each argument. Returns the blocks that count: those with a predecessor.
    fn link_blocks(&mut self, all: &[BlockId]) -> Vec<BlockId> {
        let body = self.body;
        let mut is_entered = Table::filled(body.block_count(), false);
        is_entered[all[0]] = true;
        for last in all.iter().filter_map(|&block| body[block].ops.last().map(|&op| &body[op])) {
            let arguments = last.successors.iter().flat_map(|&to| &body[to].arguments);
            for (&argument, &value) in arguments.rev().zip(last.operands.iter().rev()) {
                self.incoming.entry(argument).or_default().push(value);
            }
            last.successors.iter().for_each(|&to| is_entered[to] = true);
        }
        all.iter().copied().filter(|&block| is_entered[block]).collect()
    }

    fn is_pointer(&self, value: Value) -> bool {
        matches!(self.cx.ty(self.body.type_of(value)), TypeKind::Dialect(text) if text.starts_with("!llvm.ptr"))
    }

    /// Types a pointer, unless it has a type.
    fn suggest(&mut self, value: Value, pointee: Option<String>) {
        if let Some(pointee) = pointee.filter(|_| self.is_pointer(value)) {
            self.types.entry(value).or_insert(pointee);
        }
    }

    /// Gives the first type among `values` to those that have none.
    fn unify(&mut self, values: impl Iterator<Item = Value> + Clone) {
        let pointee = values.clone().find_map(|value| self.types.get(&value).cloned());
        values.for_each(|value| self.suggest(value, pointee.clone()));
    }

    fn type_phi(&mut self, argument: Value) {
        let incoming = self.incoming.get(&argument).into_iter().flatten();
        let mut counts: Vec<(&String, usize)> = Vec::new();
        for pointee in incoming.filter_map(|value| self.types.get(value)) {
            match counts.iter_mut().find(|entry| entry.0 == pointee) {
                Some(entry) => entry.1 += 1,
                None => counts.push((pointee, 1)),
            }
        }
        let most = counts.iter().rev().max_by_key(|entry| entry.1).map(|entry| entry.0.clone());
        self.suggest(argument, most);
    }

    /// The operands that an op needs to point to some type, with that type.
    fn demands(&self, op: &Op) -> Vec<(Value, String)> {
        let (cx, body) = (self.cx, self.body);
        let type_of = |value: Value| spell(cx, body.type_of(value));
        match (cx.name(op.name), &op.operands[..], op.results().next()) {
            ("llvm.load", &[address], Some(result)) => vec![(address, type_of(result))],
            ("llvm.store", &[value, address], _)
            | ("llvm.atomicrmw" | "llvm.cmpxchg", &[address, value, ..], _) => {
                vec![(address, type_of(value))]
            }
            ("llvm.getelementptr", &[base, ..], _) => {
                type_attr(cx, op, "elem_type").map(|ty| (base, ty)).into_iter().collect()
            }
            ("llvm.call", operands, result) => {
                let name = text_attr(cx, op, "callee").unwrap_or_default();
                match (self.known.functions.get(&name), operands) {
                    (Some(callee), _) => {
                        let pairs = operands.iter().zip(&callee.parameters);
                        pairs
                            .filter_map(|(&operand, pointee)| Some((operand, pointee.clone()?)))
                            .collect()
                    }
                    (None, &[address, ref rest @ ..])
                        if name.starts_with("_Z") && name.contains("atom") =>
                    {
                        result
                            .or(rest.first().copied())
                            .map(|value| (address, type_of(value)))
                            .into_iter()
                            .collect()
                    }
                    _ => Vec::new(),
                }
            }
            _ => Vec::new(),
        }
    }

    fn forward(&mut self, op: &Op) {
        let cx = self.cx;
        let name = cx.name(op.name);
        if !matches!(name, "llvm.atomicrmw" | "llvm.cmpxchg") {
            self.demands(op)
                .into_iter()
                .for_each(|(operand, pointee)| self.suggest(operand, Some(pointee)));
        }
        let of_operand = |at: usize| self.types.get(op.operands.get(at)?).cloned();
        let defined = match name {
            "llvm.alloca" => type_attr(cx, op, "elem_type"),
            "llvm.mlir.addressof" => text_attr(cx, op, "global_name")
                .and_then(|name| self.known.globals.get(&name).cloned()),
            "llvm.getelementptr" => self.indexed_type(op),
            "llvm.addrspacecast" | "llvm.bitcast" => of_operand(0),
            "llvm.select" => of_operand(1).or_else(|| of_operand(2)),
            "llvm.return" => {
                self.returned = self.returned.clone().or(of_operand(0));
                None
            }
            "llvm.call" => text_attr(cx, op, "callee").and_then(|callee| {
                let passed = (0..op.operands.len()).map(of_operand).collect();
                let returned =
                    self.known.functions.get(&callee).and_then(|known| known.returned.clone());
                self.known.passed.entry(callee).or_insert(passed);
                returned
            }),
            _ => None,
        };
        op.results().take(1).for_each(|result| self.suggest(result, defined.clone()));
    }

    fn indexed_type(&self, op: &Op) -> Option<String> {
        let whole = type_attr(self.cx, op, "elem_type")?;
        let AttrKind::IntArray { values, .. } =
            self.cx.attr(op.attr(self.cx, "rawConstantIndices")?)
        else {
            return None;
        };
        let step = |ty, &index: &i64| member(ty, if index == DYNAMIC_INDEX { 0 } else { index });
        values.iter().skip(1).try_fold(whole.as_str(), step).map(str::to_owned)
    }

    fn backward(&mut self, op: &Op) {
        let operands = op.operands.iter().copied();
        match self.cx.name(op.name) {
            "llvm.addrspacecast" => self.unify(op.results().chain(operands)),
            "llvm.select" => self.unify(op.results().chain(operands.skip(1))),
            "llvm.icmp" => self.unify(operands),
            "llvm.return" => {
                operands.for_each(|operand| self.suggest(operand, self.returned.clone()))
            }
            _ => self
                .demands(op)
                .into_iter()
                .for_each(|(operand, pointee)| self.suggest(operand, Some(pointee))),
        }
    }

    /// Uses that disagree share a cast within a block.
    fn casts_in(&self, block: BlockId) -> usize {
        let body = self.body;
        let mut wanted: AHashSet<(Value, String)> =
            body[block].ops.iter().flat_map(|&op| self.demands(&body[op])).collect();
        for argument in &body[block].arguments {
            let joined = self.incoming.get(argument).into_iter().flatten();
            wanted.extend(
                joined.filter_map(|&value| Some((value, self.types.get(argument)?.clone()))),
            );
        }
        wanted
            .iter()
            .filter(|(value, pointee)| self.types.get(value).is_some_and(|own| own != pointee))
            .count()
    }
}
