//! Writes the predicate of each named constraint as one line of C++, as `mlir-tblgen` would join it.

use std::collections::BTreeMap;

use ahash::AHashMap;

use super::records::{Record, Records};
use crate::ir::facts::constraints::{is_in_word, tokens};

/// How deep predicates may nest, how many one constraint may have, and how long its text may be.
const MOST_DEPTH: usize = 64;
const MOST_PREDICATES: usize = 100_000;
const MOST_BYTES: usize = 1 << 20;

/// Stands for a predicate that cannot be written. It is no expression, so nothing understands it.
const UNKNOWN: &str = "?";

/// A cast to one of these changes the meaning of no method, so it is left out.
const PLAIN_CASTS: [&str; 6] =
    ["ArrayAttr", "IntegerAttr", "RankedTensorType", "ShapedType", "TypeAttr", "VectorType"];

/// The line of each named constraint, by its name.
pub(super) fn lines(records: &Records) -> BTreeMap<String, String> {
    let named = |class| records.instances_of(class).filter(|it| !it.is_anonymous());
    let all = || {
        let types = named("TypeConstraint").map(|it| ("type", it));
        types.chain(named("AttrConstraint").map(|it| ("attr", it)))
    };
    let mut writer = Writer {
        owners: AHashMap::new(),
        classes: classes(records),
        enums: enums(records),
        steps: 0,
    };
    for (_, constraint) in all() {
        if let Some(predicate) = constraint.def("predicate") {
            writer.owners.entry(predicate.name()).or_insert(constraint.name());
        }
    }
    let line = |subject, name: &str, code: &str| (name.into(), format!("{subject} {name} {code}"));
    let mut lines: BTreeMap<_, _> =
        all().map(|(subject, it)| line(subject, it.name(), &writer.constraint(it))).collect();
    for interface in named("OpInterface").filter(|it| !it.is("DeclareInterfaceMethods")) {
        let code = format!("isa<{}>($)", interface.text("cppInterfaceName"));
        lines.extend([line("op", interface.name(), &code)]);
    }
    lines
}

/// How the types and attributes of dialects start, in quotes, by their C++ classes.
fn classes(records: &Records) -> AHashMap<&str, String> {
    let types = records.instances_of("TypeDef").map(|it| ('!', it));
    let all = types.chain(records.instances_of("AttrDef").map(|it| ('#', it)));
    all.filter_map(|(sigil, class)| {
        let dialect = Some(class.def("dialect")?.text("name")).filter(|&it| it != "builtin")?;
        let mnemonic = class.verbatim("mnemonic")?;
        Some((unqualified(class.text("cppType")), format!("\"{sigil}{dialect}.{mnemonic}\"")))
    })
    .collect()
}

/// The predicate of each enumeration that is a subclass of `IntegerAttr`, by the name of the one that
/// tests for that class.
fn enums(records: &Records) -> AHashMap<&str, Record<'_>> {
    let all = records.instances_of("EnumAttrInfo");
    all.filter(|it| it.int("genSpecializedAttr") == Some(1))
        .filter_map(|it| {
            Some((it.def("predicate")?.name(), it.def("baseAttrClass")?.def("predicate")?))
        })
        .collect()
}

fn unqualified(name: &str) -> &str {
    let name = name.trim_start_matches("::");
    name.strip_prefix("mlir::").or_else(|| name.strip_prefix("llvm::")).unwrap_or(name)
}

struct Writer<'a> {
    /// A constraint that has the predicate of this name as its own.
    owners: AHashMap<&'a str, &'a str>,
    classes: AHashMap<&'a str, String>,
    enums: AHashMap<&'a str, Record<'a>>,
    steps: usize,
}

impl Writer<'_> {
    fn constraint(&mut self, constraint: Record) -> String {
        self.steps = 0;
        let code = constraint.def("predicate").and_then(|it| self.expand(it, true, 0));
        code.map_or_else(|| UNKNOWN.into(), |code| self.compact(&code))
    }

    /// `predicate` as a part of another. One that `may_refer` is given by name, if it has one.
    fn part(&mut self, predicate: Record, may_refer: bool, depth: usize) -> Option<String> {
        match self.owners.get(predicate.name()) {
            Some(name) if may_refer => Some(format!("@{name}($_self)")),
            _ => self.expand(predicate, may_refer, depth + 1),
        }
    }

    fn expand(&mut self, predicate: Record, may_refer: bool, depth: usize) -> Option<String> {
        self.steps += 1;
        (depth < MOST_DEPTH && self.steps < MOST_PREDICATES).then_some(())?;
        if let Some(&cases) = self.enums.get(predicate.name()) {
            return self.expand(cases, may_refer, depth + 1);
        }
        if predicate.is("CPred") {
            let code = predicate.text("predExpr");
            return Some(code.strip_prefix('(')?.strip_suffix(')')?.into());
        }
        // A substitution for anything but the subject must see all of the text.
        let pattern = predicate.verbatim("pattern");
        let may_refer = may_refer && pattern.is_none_or(|pattern| pattern == "$_self");
        let parts = predicate.defs("children").map(|child| self.part(child, may_refer, depth));
        let parts: Vec<String> = parts.collect::<Option<_>>()?;
        let join = |operator, looser: &[&str]| {
            let operand = |part: &String| match looser.iter().any(|it| part.contains(it)) {
                true => format!("({part})"),
                false => part.clone(),
            };
            parts.iter().map(operand).collect::<Vec<_>>().join(operator)
        };
        let code = match (predicate.def("kind")?.name(), &parts[..]) {
            ("PredCombinerAnd", []) => "true".into(),
            ("PredCombinerOr", []) => "false".into(),
            ("PredCombinerAnd", _) => join("&&", &["||", "?"]),
            ("PredCombinerOr", _) => join("||", &["?"]),
            ("PredCombinerNot", [part]) => format!("!({part})"),
            ("PredCombinerSubstLeaves", [part]) => part
                .replace(pattern.filter(|it| !it.is_empty())?, predicate.verbatim("replacement")?),
            ("PredCombinerConcat", [part]) => {
                format!(
                    "{}({part}){}",
                    predicate.verbatim("prefix")?,
                    predicate.verbatim("suffix")?
                )
            }
            _ => return None,
        };
        (code.len() < MOST_BYTES).then_some(code)
    }

    /// The same code on one line, without needless spaces, namespaces and casts.
    fn compact(&self, code: &str) -> String {
        let mut kept: Vec<&str> = Vec::new();
        for token in tokens(code).map(unqualified) {
            kept.push(match self.classes.get(token) {
                Some(syntax) => syntax,
                None if token == "$_self" => "$",
                None => token,
            });
            if let [.., "cast", "<", class, ">", "(", name, ")"] = kept[..]
                && PLAIN_CASTS.contains(&class)
            {
                kept.truncate(kept.len() - 7);
                kept.push(name);
            }
        }
        let mut line = String::new();
        for token in kept {
            if line.ends_with(is_in_word) && token.starts_with(is_in_word) {
                line.push(' ');
            }
            line += token;
        }
        if line.is_empty() || line.contains(['\n', '\r']) { UNKNOWN.into() } else { line }
    }
}
