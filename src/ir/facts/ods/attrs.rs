//! The facts of an op's attributes and properties.

use super::records::Record;
use super::types::{fixed_type, unqualified};
use crate::ir::facts::{AttrFacts, AttrForm, EnumFacts, Presence};

/// How many wrappers such as `OptionalAttr` are looked through.
const WRAPPERS: usize = 16;

/// The facts of the argument `name`, unless it is derived and so never stored.
pub(super) fn attribute(name: &str, constraint: Record) -> Option<AttrFacts> {
    if constraint.is("DerivedAttr") {
        return None;
    }
    let mut facts = AttrFacts { name: name.into(), ..AttrFacts::default() };
    let default = constraint.text("defaultValue");
    if constraint.is("Property") || constraint.int("isOptional") == Some(1) {
        facts.presence = Presence::Optional;
    } else if !default.is_empty() {
        facts.presence = Presence::Defaulted;
    }
    if constraint.is("Attr") {
        let wrapped = std::iter::successors(Some(constraint), |attr| attr.def("baseAttr"));
        let base = wrapped.take(WRAPPERS).last().unwrap_or(constraint);
        facts.form = form(base);
        facts.default = default_text(default, base, &facts.form).map(Box::from);
    }
    Some(facts)
}

fn form(base: Record) -> AttrForm {
    if let Some(facts) = enum_facts(base) {
        return AttrForm::Enum(Box::new(facts));
    }
    match unqualified(base.text("storageType")).as_str() {
        "UnitAttr" => AttrForm::Unit,
        "BoolAttr" => AttrForm::Bool,
        "IntegerAttr" => value_type(base).map_or(AttrForm::Any, |ty| AttrForm::Int(ty.into())),
        "StringAttr" if base.name() == "SymbolNameAttr" => AttrForm::SymbolName,
        "StringAttr" => AttrForm::String,
        "SymbolRefAttr" | "FlatSymbolRefAttr" => AttrForm::SymbolRef,
        "TypeAttr" => AttrForm::Type,
        "ArrayAttr" => AttrForm::Array,
        "DenseI32ArrayAttr" => AttrForm::IntArray("i32".into()),
        "DenseI64ArrayAttr" => AttrForm::IntArray("i64".into()),
        _ => AttrForm::Any,
    }
}

fn value_type(attr: Record) -> Option<String> {
    fixed_type(attr.def("valueType")?)
}

/// The enumeration that an attribute holds, bare or in an attribute of its dialect.
fn enumeration(attr: Record) -> Option<Record> {
    Some(attr.def("enum").unwrap_or(attr)).filter(|info| info.defs("enumerants").next().is_some())
}

fn enum_facts(attr: Record) -> Option<EnumFacts> {
    let info = enumeration(attr)?;
    let storage = if attr.is("EnumAttr") {
        let (dialect, mnemonic) = (attr.def("dialect")?.text("name"), attr.text("mnemonic"));
        match attr.text("assemblyFormat").split_whitespace().collect::<String>().as_str() {
            "`<`$value`>`" => format!("#{dialect}.{mnemonic}<$>"),
            "$value" => format!("#{dialect}<{mnemonic} $>"),
            _ => return None,
        }
    } else {
        value_type(attr)?
    };
    let case = |case: Record| {
        let keyword = case.text("str");
        let is_word = !keyword.contains([',', '"', '\n']);
        is_word.then_some((keyword.into(), case.int("value")?.cast_unsigned()))
    };
    Some(EnumFacts {
        cases: info.defs("enumerants").map(case).collect::<Option<_>>()?,
        separator: info.verbatim("separator").map(Box::from),
        storage: storage.into(),
    })
}

/// The attribute that the C++ expression `code` builds, as MLIR writes it.
fn default_text(code: &str, base: Record, form: &AttrForm) -> Option<String> {
    match form {
        _ if code.is_empty() => None,
        AttrForm::Bool => matches!(code, "true" | "false").then(|| code.into()),
        AttrForm::Int(ty) => code.parse::<i64>().ok().map(|value| format!("{value} : {ty}")),
        AttrForm::Enum(facts) => {
            let symbol = code.rsplit("::").next()?;
            let mut cases = enumeration(base)?.defs("enumerants");
            let at = cases.position(|case| case.text("symbol") == symbol);
            let (keyword, value) = match at {
                Some(at) => facts.cases.get(at)?,
                None => facts.cases.iter().find(|case| case.1 == 0 && code == "{}")?,
            };
            Some(match facts.storage.contains('$') {
                true => facts.storage.replace('$', keyword),
                false => format!("{value} : {}", facts.storage),
            })
        }
        _ => {
            // An attribute with no parameters, built by its own `get`.
            let builder = base.text("constBuilderCall");
            let class = builder.strip_suffix("::get($_builder.getContext())")?;
            let mut attrs = base.all.instances_of("AttrDef");
            let attr = attrs.find(|attr| attr.text("cppType") == class)?;
            Some(format!("#{}.{}", attr.def("dialect")?.text("name"), attr.text("mnemonic")))
        }
    }
}
