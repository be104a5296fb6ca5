//! What a type constraint allows.
//!
//! A constraint is a tree of C++ predicates. A class of types is ruled out only if the predicates
//! that are understood here refuse it whatever the others say.

use super::records::Record;
use crate::ir::facts::{Arity, Group, TypeClasses};

/// How deep predicates are followed.
const DEPTH: usize = 64;

const CONTAINERS: TypeClasses = TypeClasses::SCALAR
    .union(TypeClasses::VECTOR)
    .union(TypeClasses::TENSOR)
    .union(TypeClasses::MEMREF);

/// The group of operands or results that `constraint` declares.
pub(super) fn group(name: &str, constraint: Record) -> Group {
    let arity = if constraint.is("VariadicOfVariadic") {
        Arity::Lists(constraint.text("segmentAttrName").into())
    } else if constraint.is("Variadic") {
        Arity::Variadic
    } else if constraint.is("Optional") {
        Arity::Optional
    } else {
        Arity::One
    };
    let member = constraint.def("baseType").filter(|_| arity != Arity::One).unwrap_or(constraint);
    let fixed_type = fixed_type(member).map(Box::from);
    let classes = if fixed_type.is_some() { TypeClasses::all() } else { classes(member) };
    Group { name: name.into(), arity, fixed_type, classes, ..Group::default() }
}

/// C++ without spaces, MLIR's and LLVM's namespaces, or the brackets around a predicate.
pub(super) fn unqualified(code: &str) -> String {
    let mut code: String = code.split_whitespace().collect();
    for namespace in ["::mlir::", "::llvm::", "mlir::", "llvm::"] {
        code = code.replace(namespace, "");
    }
    let code = code.strip_prefix('(').and_then(|c| c.strip_suffix(')')).unwrap_or(&code);
    code.trim_start_matches("::").into()
}

/// The one type that satisfies a constraint, as MLIR writes it.
pub(super) fn fixed_type(constraint: Record) -> Option<String> {
    let builder = constraint.text("builderCall");
    if builder.is_empty() {
        return None;
    }
    if constraint.is("TypeDef") && constraint.dag_len("parameters") == 0 {
        let mnemonic = constraint.verbatim("mnemonic")?;
        return Some(format!("!{}.{mnemonic}", constraint.def("dialect")?.text("name")));
    }
    if let Some(inner) = builder.strip_prefix("::mlir::pdl::RangeType::get(") {
        let mut types = constraint.all.instances_of("PDL_Type");
        let element = types.find(|ty| inner.strip_suffix(')') == Some(ty.text("builderCall")));
        return element
            .filter(|_| inner != ")")
            .map(|element| format!("!pdl.range<{}>", element.text("mnemonic")));
    }
    let test = unqualified(constraint.def("predicate")?.text("predExpr"));
    if test == "isa<IndexType>($_self)" {
        return Some("index".into());
    }
    let (method, argument) = test.strip_prefix("$_self.")?.strip_suffix(')')?.split_once('(')?;
    match (method, argument.parse::<u32>()) {
        ("isSignlessInteger", Ok(width)) => Some(format!("i{width}")),
        ("isSignedInteger", Ok(width)) => Some(format!("si{width}")),
        ("isUnsignedInteger", Ok(width)) => Some(format!("ui{width}")),
        ("isF16" | "isF32" | "isF64", _) => Some(method["is".len()..].to_ascii_lowercase()),
        _ => None,
    }
}

fn classes(constraint: Record) -> TypeClasses {
    let Some(predicate) = constraint.def("predicate") else { return TypeClasses::all() };
    let mut classes = TypeClasses::empty();
    for container in CONTAINERS.iter() {
        for element in CONTAINERS.complement().iter() {
            if may_hold(predicate, container, element, DEPTH) {
                classes |= container | element;
            }
        }
    }
    classes
}

/// Whether some builtin type of this container and element may satisfy `predicate`.
fn may_hold(predicate: Record, container: TypeClasses, element: TypeClasses, depth: usize) -> bool {
    let Some(depth) = depth.checked_sub(1) else { return true };
    let mut children = predicate.defs("children");
    let child_may_hold = |child| may_hold(child, container, element, depth);
    if predicate.is("CPred") {
        accepted_by(&unqualified(predicate.text("predExpr"))).contains(container | element)
    } else if predicate.is("And") {
        children.all(child_may_hold)
    } else if predicate.is("Or") {
        children.any(child_may_hold)
    } else if let Some(test) = element_test(predicate) {
        container == TypeClasses::SCALAR || may_hold(test, TypeClasses::SCALAR, element, depth)
    } else {
        true
    }
}

/// The predicate that `predicate` applies to the element type of a shaped type, if it does.
fn element_test(predicate: Record) -> Option<Record> {
    let is_element = |code: &str| {
        ["ShapedType", "VectorType"]
            .iter()
            .any(|class| code.contains(&format!("{class}>($_self).getElementType()")))
    };
    let child = predicate.defs("children").next()?;
    if predicate.is("Concat") && is_element(predicate.text("suffix")) {
        child.defs("children").next().filter(|_| child.text("replacement") == "elementType")
    } else {
        is_element(predicate.text("replacement")).then_some(child)
    }
}

/// A superset of the builtin types that pass a C++ test.
fn accepted_by(test: &str) -> TypeClasses {
    use TypeClasses as C;
    let any = CONTAINERS.complement();
    if let Some(class) = test.strip_prefix("isa<").and_then(|t| t.strip_suffix(">($_self)")) {
        return match class {
            "IndexType" => C::SCALAR | C::INDEX,
            "IntegerType" => C::SCALAR | C::BOOL | C::INT | C::SIGNED,
            "FloatType" | "BFloat16Type" => C::SCALAR | C::FLOAT,
            "ComplexType" | "FunctionType" | "TupleType" => C::SCALAR | C::OTHER,
            "VectorType" | "FixedVectorType" | "ScalableVectorType" => C::VECTOR | any,
            "TensorType" | "RankedTensorType" | "UnrankedTensorType" => C::TENSOR | any,
            "MemRefType" | "BaseMemRefType" | "UnrankedMemRefType" => C::MEMREF | any,
            "ShapedType" => C::SCALAR.complement(),
            _ => C::all(),
        };
    }
    let call = test.strip_prefix("$_self.").and_then(|call| call.split_once('('));
    let simple =
        |arguments: &str| arguments.trim_start_matches(|c: char| c.is_ascii_digit()) == ")";
    match call.filter(|call| simple(call.1)) {
        Some(("isSignlessInteger", "1)")) => C::SCALAR | C::BOOL,
        Some(("isSignlessInteger", ")")) => C::SCALAR | C::BOOL | C::INT,
        Some(("isSignlessInteger", _)) => C::SCALAR | C::INT,
        Some(("isSignlessIntOrIndex", _)) => C::SCALAR | C::BOOL | C::INT | C::INDEX,
        Some(("isSignedInteger" | "isUnsignedInteger", _)) => C::SCALAR | C::SIGNED,
        Some(("isInteger", _)) => C::SCALAR | C::BOOL | C::INT | C::SIGNED,
        Some(("isF16" | "isF32" | "isF64", _)) => C::SCALAR | C::FLOAT,
        Some(("hasTrait<ValueSemantics>", _)) => C::VECTOR | C::TENSOR | any,
        _ => C::all(),
    }
}
