//! Constraints and rewrites that are Rust functions.
//!
//! A native takes a [`Context`] and then [`Argument`]s, and gives an [`Outcome`]. Its Rust types
//! are checked against its declaration when the rules are read. It must depend on its arguments
//! alone, since it runs on many threads and in no stated order.

pub(crate) mod bodies;
mod library;
pub(super) mod ods;
mod typed;

use std::sync::Arc;

use ahash::AHashMap;

pub use self::typed::{Argument, Native, Outcome};
use super::pattern::{Call, DefKind, Pattern, Sort};
use super::{builtin, equation};
use crate::dialect::scalar::Bits;
use crate::ir::facts::constraints::Constraints;
use crate::ir::{Attr, Context, Text, Type};

/// An integer attribute, or a splat of one. A native that takes one fails on any other attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Int {
    /// Its value, at the width of its type.
    pub bits: Bits,
    /// Its type.
    pub ty: Type,
}

/// A value that a rule has matched, or that a native makes.
#[derive(Clone, Debug)]
pub struct Value {
    /// Its type.
    pub ty: Type,
    /// The bits of each lane, if it is a constant.
    pub constant: Option<Bits>,
    /// What is known of each lane, if it is an integer of at most 64 bits.
    pub known: Option<Known>,
    pub(crate) origin: Origin,
}

/// What holds of an integer wherever it is not poison. All are bit patterns of its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    /// The bits that are clear.
    pub zeros: u64,
    /// The bits that are set.
    pub ones: u64,
    /// The least and the greatest value, unsigned.
    pub unsigned: (u64, u64),
    /// The least and the greatest value, signed.
    pub signed: (u64, u64),
}

#[derive(Clone, Debug)]
pub(crate) enum Origin {
    Class(u32),
    Made(Arc<Op>),
}

impl Value {
    /// The result of a new op without effects, which has just that one.
    pub fn of_new_op(
        name: &str,
        operands: Vec<Value>,
        attributes: &[(&str, Attr)],
        ty: Type,
    ) -> Value {
        let attributes = attributes.iter().map(|&(name, value)| (name.into(), value)).collect();
        let op = Op { name: name.into(), operands, attributes, types: vec![ty] };
        Value { ty, constant: None, known: None, origin: Origin::Made(Arc::new(op)) }
    }
}

/// An op that a rule has matched.
#[derive(Clone, Debug)]
pub struct Op {
    /// Its name, such as `arith.addi`.
    pub name: String,
    /// Its operands.
    pub operands: Vec<Value>,
    /// Its properties and its other attributes.
    pub attributes: Vec<(String, Attr)>,
    /// The types of its results.
    pub types: Vec<Type>,
}

/// Anything that is passed to or from a native. A single value or type is a list of one.
#[derive(Clone, Debug)]
pub enum Item {
    /// An attribute.
    Attr(Attr),
    /// An op.
    Op(Op),
    /// Types.
    Types(Vec<Type>),
    /// Values.
    Values(Vec<Value>),
}

type Function = dyn Fn(&Context, Vec<Item>) -> Option<Vec<Item>> + Send + Sync;

/// A native with its Rust types erased.
#[derive(Clone)]
pub struct Definition {
    name: Arc<str>,
    parameters: Vec<Sort>,
    results: Vec<Sort>,
    function: Arc<Function>,
}

impl Definition {
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn results(&self) -> &[Sort] {
        &self.results
    }

    /// The results, unless it fails.
    pub(crate) fn call(&self, cx: &Context, arguments: Vec<Item>) -> Option<Vec<Item>> {
        (self.function)(cx, arguments)
    }
}

/// What a call runs, unless a native is registered under its name.
#[derive(Clone, Debug)]
pub(crate) enum Linkage {
    /// The built-in native of that name.
    ByName,
    /// That, or else the constraint of any built-in `.td` file. PDL has no includes, and `mlir-pdll`
    /// leaves only the names of constraints in it.
    Unscoped,
    /// A constraint from a `.td` file.
    Ods(ods::Predicate),
    /// Nothing, for this reason.
    Missing(Text),
}

/// The natives that a user has registered. They hide built-in ones of the same name.
#[derive(Clone, Default)]
pub(super) struct Natives {
    registered: AHashMap<Arc<str>, Definition>,
}

impl Natives {
    pub fn register(&mut self, definition: Definition) {
        self.registered.insert(definition.name.clone(), definition);
    }

    /// Whether `call` means the built-in native of its name.
    pub fn is_built_in(&self, call: &Call) -> bool {
        matches!(call.linkage, Linkage::ByName | Linkage::Unscoped)
            && !self.registered.contains_key(&*call.name)
    }

    /// The native for `call`, whose arguments have the sorts `given`, or why there is none.
    pub fn find(&self, call: &Call, given: &[Sort]) -> Result<Definition, String> {
        let native = self.resolve(call, given)?;
        if call.negated && !call.results.is_empty() {
            return Err("a constraint that has results cannot be negated".into());
        }
        Ok(native)
    }

    /// The first native that `pattern` needs and nobody has supplied, with what to do about it.
    pub fn missing(&self, pattern: &Pattern) -> Option<String> {
        let uses_vocabulary = equation::uses_vocabulary(pattern);
        pattern.matched().chain(pattern.rewritten()).find_map(|(var, kind)| {
            let DefKind::Call(call) = kind else { return None };
            let name = &*call.name;
            let is_operator = uses_vocabulary && self.is_built_in(call) && builtin::declares(name);
            if is_operator || self.registered.contains_key(name) {
                return None;
            }
            let sort = |&argument| pattern.sort(argument).unwrap_or(Sort::Op);
            let reason =
                self.resolve(call, &Vec::from_iter(call.arguments.iter().map(sort))).err()?;
            let kind = if var >= pattern.rewrite { "Rewrite" } else { "Constraint" };
            Some(format!(
                "{reason}; write the `{kind}` in PDLL, or register it from Rust with \
                 `Rules::builder().native(\"{name}\", |cx: &Context, ...| ...)`"
            ))
        })
    }

    fn resolve(&self, call: &Call, given: &[Sort]) -> Result<Definition, String> {
        let name = &*call.name;
        let constraint = || {
            let scope = match call.linkage {
                Linkage::Unscoped => Constraints::defining(name)?,
                _ => Constraints::COMMON.clone(),
            };
            Some(ods::find(&scope, name)?.1.ok()?.define(name, call.negated))
        };
        let native = match (self.registered.get(name), &call.linkage) {
            (Some(native), _) => native.clone(),
            (None, Linkage::Ods(predicate)) => predicate.define(name, call.negated),
            (None, Linkage::Missing(reason)) => {
                return Err(format!("the native `{name}` is missing, as {reason}"));
            }
            (None, Linkage::ByName | Linkage::Unscoped) => (library::find(name)
                .or_else(constraint))
            .ok_or_else(|| format!("there is no native `{name}`"))?,
        };
        let fits = |a: &[Sort], b: &[Sort]| {
            a.iter().map(|sort| sort.element()).eq(b.iter().map(|sort| sort.element()))
        };
        if !fits(&native.parameters, given) || !fits(&native.results, &call.results) {
            let (defined, used) =
                (signature(&native.parameters, &native.results), signature(given, &call.results));
            return Err(format!("the native `{name}` is {defined}, but is used as {used}"));
        }
        Ok(native)
    }
}

fn signature(parameters: &[Sort], results: &[Sort]) -> String {
    let list = |sorts: &[Sort]| sorts.iter().map(Sort::to_string).collect::<Vec<_>>().join(", ");
    format!("`({}) -> ({})`", list(parameters), list(results))
}
