//! The facts that an op's traits and interfaces give.

use super::op_name;
use super::records::Record;
use crate::ir::facts::{Derivation, Effects, OpFacts, Traits, TypeRelation};

/// How an op's traits describe its effects, from the least said to the most cautious.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Declared {
    Nothing,
    Effects,
    /// A C++ method computes them.
    Computed,
}

/// Adds to `facts` what the traits of `op` say.
pub(super) fn add_all(op: Record, facts: &mut OpFacts) -> Declared {
    let mut declared = Declared::Nothing;
    let mut pending: Vec<_> = op.defs("traits").collect();
    pending.reverse();
    while let Some(record) = pending.pop() {
        pending.extend(record.defs("baseInterfaces"));
        if record.is("TraitList") {
            pending.extend(record.defs("traits"));
            continue;
        }
        let spelled = record.text("trait");
        let (name, arguments) = spelled.split_once('<').unwrap_or((spelled, ""));
        let name = name.trim_end_matches("::Trait").rsplit("::").next().unwrap_or(name);
        let ops = || ops_named(op, arguments.trim_end_matches(">::Impl"));
        facts.traits |= flags(name);
        match name {
            "MemoryEffectOpInterface" if record.is("SideEffectsTraitBase") => {
                facts.unconfined_effects |= effects(&record.defs("effects").collect::<Vec<_>>());
                declared = declared.max(Declared::Effects);
            }
            "MemoryEffectOpInterface" => declared = Declared::Computed,
            "HasRecursiveMemoryEffects" => declared = declared.max(Declared::Effects),
            "HasParent" => facts.parents = ops().unwrap_or_default(),
            "SingleBlockImplicitTerminator" => {
                facts.implicit_terminator = ops().and_then(|mut names| names.pop());
            }
            _ => add_relations(record, &mut facts.relations),
        }
    }
    declared
}

fn flags(name: &str) -> Traits {
    match name {
        "IsTerminator" => Traits::TERMINATOR,
        "IsIsolatedFromAbove" => Traits::ISOLATED,
        "SymbolOpInterface" => Traits::SYMBOL,
        "SymbolTable" => Traits::SYMBOL_TABLE,
        "IsCommutative" => Traits::COMMUTATIVE,
        "ConstantLike" => Traits::CONSTANT_LIKE,
        "NoTerminator" => Traits::NO_TERMINATOR,
        // The interface leaves the kind of each region to C++.
        "HasOnlyGraphRegion" | "RegionKindInterface" => Traits::GRAPH_REGIONS,
        "AlwaysSpeculatableImplTrait" => Traits::SPECULATABLE,
        "HasRecursiveMemoryEffects" => Traits::RECURSIVE_EFFECTS,
        "FunctionOpInterface" => Traits::FUNCTION | Traits::SYMBOL,
        "AttrSizedOperandSegments" => Traits::OPERAND_SEGMENTS,
        "AttrSizedResultSegments" => Traits::RESULT_SEGMENTS,
        "SameTypeOperands" => Traits::SAME_OPERAND_TYPES,
        "SameOperandsAndResultType" => Traits::SAME_TYPES,
        "SameOperandsAndResultShape" => Traits::SAME_SHAPE,
        "SingleBlock" | "SingleBlockImplicitTerminator" => Traits::SINGLE_BLOCK,
        "AutomaticAllocationScope" => Traits::ALLOCATION_SCOPE,
        "CallOpInterface" => Traits::CALL,
        "ReturnLike" => Traits::RETURN_LIKE,
        "Elementwise" => Traits::ELEMENTWISE,
        "LoopLikeOpInterface" => Traits::LOOP,
        _ => Traits::empty(),
    }
}

/// The sum of the effects among `records`. One on a resource that is not memory counts as `OTHER`.
pub(super) fn effects(records: &[Record]) -> Effects {
    let effect = |record: &Record| {
        let on_memory = record.text("resource").starts_with("::mlir::SideEffects::");
        match record.text("effect").strip_prefix("::mlir::MemoryEffects::") {
            Some("Read") if on_memory => Effects::READ,
            Some("Write") if on_memory => Effects::WRITE,
            Some("Allocate") if on_memory => Effects::ALLOCATE,
            Some("Free") if on_memory => Effects::FREE,
            _ => Effects::OTHER,
        }
    };
    records.iter().filter(|record| record.is("SideEffect")).map(effect).collect()
}

/// The ops that a list of C++ classes names, as seen from `op`; none unless each is certain.
fn ops_named(op: Record, classes: &str) -> Option<Vec<Box<str>>> {
    let namespace = op.text("cppNamespace").trim_start_matches("::");
    let resolve = |class: &str| {
        let class = class.trim().trim_start_matches("::");
        let spellings = [format!("{namespace}::{class}"), format!("mlir::{class}"), class.into()];
        spellings.iter().find_map(|spelling| {
            let mut ops = op.all.instances_of("Op");
            ops.find(|&other| cpp_class(other) == *spelling).map(|other| op_name(other).into())
        })
    };
    classes.split(',').map(resolve).collect()
}

fn cpp_class(op: Record) -> String {
    let class = op.name().split_once('_').map_or(op.name(), |parts| parts.1);
    format!("{}::{class}", op.text("cppNamespace").trim_start_matches("::"))
}

fn add_relations(record: Record, relations: &mut Vec<TypeRelation>) {
    let mut add = |from: &str, to: &str, derivation| {
        relations.push(TypeRelation { from: from.into(), to: to.into(), derivation });
    };
    let predicate = record.def("predicate").map_or("", |predicate| predicate.text("predExpr"));
    if record.is("AllTypesMatch") {
        let mut names = record.texts("values");
        if let Some(first) = names.next() {
            names.for_each(|name| add(first, name, Derivation::Same));
        }
    } else if record.is("TypesMatchWith")
        && (predicate.contains("std::equal_to<>()") || predicate.contains("llvm::equal("))
        && let Some(derivation) = derivation(record.text("transformer"))
    {
        add(record.text("lhs"), record.text("rhs"), derivation);
    }
}

fn derivation(transformer: &str) -> Option<Derivation> {
    let code = super::types::unqualified(transformer);
    let Some((class, method)) = code.strip_prefix("cast<").and_then(|c| c.split_once(">($_self)."))
    else {
        return match code.as_str() {
            "$_self" => Some(Derivation::Same),
            "getI1SameShape($_self)" => Some(Derivation::BoolOfShape),
            _ => None,
        };
    };
    match (class, method) {
        ("FunctionType", "getInputs()") => Some(Derivation::Inputs),
        ("FunctionType", "getResults()") => Some(Derivation::Results),
        (
            "MemRefType" | "TensorType" | "RankedTensorType" | "VectorType" | "ShapedType",
            "getElementType()",
        ) => Some(Derivation::Element),
        _ => None,
    }
}
