//! Checks a pattern that names its ops: on its own, and against what is known of those ops.

use super::natives::bodies;
use super::pattern::{Checked, DefKind, Fault, Operation, Pattern, Sort, Var};
use crate::dialect::scalar::{self, Flags};
use crate::ir::facts::{Arity, Group};
use crate::ir::{Attr, Context, Dialects, Error, OpFacts, Text, Traits};

/// Checks that each part of a pattern has the sort that its place demands.
pub(super) fn sorts(pattern: &Pattern) -> Checked<()> {
    for var in 0..pattern.defs.len() as Var {
        let expect = |parts: &[Var], wanted: Sort| match parts
            .iter()
            .all(|&part| pattern.sort(part).map(Sort::element) == Some(wanted))
        {
            true => Ok(()),
            false => {
                pattern.place_of(var).fail(format!("a part of this is not of the sort `{wanted}`"))
            }
        };
        match pattern.kind(var) {
            DefKind::Attribute { ty, .. }
            | DefKind::Operand { ty }
            | DefKind::Operands { types: ty } => {
                expect(ty.as_slice(), Sort::Type)?;
            }
            DefKind::Operation(op) => {
                expect(&op.operands, Sort::Value)?;
                expect(&op.types, Sort::Type)?;
                op.attributes.iter().try_for_each(|entry| expect(&[entry.1], Sort::Attr))?;
            }
            DefKind::Result { op, .. } | DefKind::Results { op, .. } | DefKind::Erase(op) => {
                expect(&[*op], Sort::Op)?
            }
            DefKind::Range { parts, sort } if sort.is_range() => expect(parts, sort.element())?,
            DefKind::Range { .. } => {
                return pattern.place_of(var).fail("a range holds values or types");
            }
            DefKind::Replace { op, with } => {
                expect(&[*op], Sort::Op)?;
                expect(with, Sort::Op).or_else(|_| expect(with, Sort::Value))?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Checks the attributes and types in a pattern, and gives each the one spelling that MLIR prints.
pub(super) fn respell_literals(pattern: &mut Pattern, cx: &Context) -> Checked<()> {
    for def in &mut pattern.defs {
        let place = def.place;
        let respell = |text: &mut Text, what: &str, shown: Result<String, Error>| match shown {
            Ok(shown) => {
                *text = shown.into();
                Ok(())
            }
            Err(error) => {
                place.fail(format!("this is not {what}: {}", error.diagnostics()[0].message))
            }
        };
        let types = match &mut def.kind {
            DefKind::Attribute { value: Some(text), .. } => {
                respell(text, "an attribute", cx.parse_attr(text).map(|attr| cx.show_attr(attr)))?;
                continue;
            }
            DefKind::Type(Some(text)) => std::slice::from_mut(text),
            DefKind::Types(Some(texts)) => texts,
            _ => continue,
        };
        for text in types {
            respell(text, "a type", cx.parse_type(text).map(|ty| cx.show_type(ty)))?;
        }
    }
    Ok(())
}

/// Refuses a pattern that asks for what satura cannot do with its ops, and lists the reasons for
/// which it can never match.
pub(super) fn against_facts(pattern: &Pattern, cx: &Context) -> Checked<Vec<Fault>> {
    let roots = pattern.roots();
    let mut warnings = Vec::new();
    for var in 0..pattern.defs.len() as Var {
        let Some(op @ Operation { name: Some(name), .. }) = pattern.operation(var) else {
            continue;
        };
        let (facts, place) = (cx.facts(cx.intern_name(name)), pattern.place_of(var));

        if facts.traits.contains(Traits::TERMINATOR) {
            return place
                .fail(format!("`{name}` ends a block, so a rule cannot match or build it"));
        }
        let misspelling = misspelling(name, facts, cx.dialects());
        if var >= pattern.rewrite {
            check_built(pattern, var, name, cx, misspelling)?;
            continue;
        }
        let is_edited = |(_, kind): (Var, &DefKind)| matches!(*kind, DefKind::Replace { op, .. } | DefKind::Erase(op) if op == var);
        if roots != [var]
            && misspelling.is_none()
            && pattern.rewritten().any(is_edited)
            && let Some(impurity) = impurity(name, facts)
        {
            return place.fail(format!(
                "{impurity}, so it can be replaced or erased only as a pattern's one root"
            ));
        }
        let reason = misspelling.or_else(|| {
            miscount(pattern, op, facts).then(|| format!("`{name}` never has these operands"))
        });
        let reason = reason.or_else(|| integer_flag(pattern, op, cx));
        warnings.extend(
            reason.map(|reason| Fault {
                place,
                message: format!("this rule cannot match: {reason}"),
            }),
        );
    }
    Ok(warnings)
}

fn check_built(
    pattern: &Pattern,
    var: Var,
    name: &str,
    cx: &Context,
    misspelling: Option<String>,
) -> Checked<()> {
    let (facts, place) = (cx.facts(cx.intern_name(name)), pattern.place_of(var));
    if let Some(reason) = misspelling {
        return place.fail(format!("a rule cannot build this op: {reason}"));
    }
    if let Some(impurity) = impurity(name, facts).filter(|_| !stands_for_pure_ops(pattern, var, cx))
    {
        return place.fail(format!(
            "{impurity}, so it can be built only as part of what replaces an op without effects"
        ));
    }
    let gives_body =
        |op: &Operation| op.attributes.iter().any(|entry| &*entry.0 == bodies::ATTRIBUTE);
    let is_namesake =
        |(other, _)| pattern.operation(other).is_some_and(|op| op.name.as_deref() == Some(name));
    if !facts.regions.is_empty()
        && !pattern.operation(var).is_some_and(gives_body)
        && !pattern.matched().any(is_namesake)
    {
        return place.fail(format!(
        "`{name}` has a region; match one as `{{body = b: Attr}}`, and give it as `{{body = b}}`"
    ));
    }
    let has_types = pattern.operation(var).is_some_and(|op| !op.types.is_empty())
        || pattern.replaced_by(var).is_some();
    if !has_types && !facts.traits.contains(Traits::SIGNATURE) {
        return place.fail(format!(
            "the result types of `{name}` cannot be inferred; give them with `-> (...)`"
        ));
    }
    Ok(())
}

/// Whether the new op `var` is used, in a rewrite that replaces only ops without effects. The rule
/// then says that it has none here.
fn stands_for_pure_ops(pattern: &Pattern, var: Var, cx: &Context) -> bool {
    let is_pure = |op: Var| {
        let name = pattern.operation(op).and_then(|op| op.name.as_deref());
        name.is_some_and(|name| impurity(name, cx.facts(cx.intern_name(name))).is_none())
    };
    pattern.rewritten().any(|(user, _)| pattern.uses(user).contains(&var))
        && pattern.rewritten().all(|(_, kind)| match *kind {
            DefKind::Replace { op, .. } | DefKind::Erase(op) => is_pure(op),
            _ => true,
        })
}

/// Why an op is not a term of the graph.
fn impurity(name: &str, facts: &OpFacts) -> Option<String> {
    if !facts.traits.contains(Traits::KNOWN) {
        return Some(format!(
            "`{name}` is not known to be free of effects (`--pure {name}` says that it is)"
        ));
    }
    let is_pure = (facts.effects.is_empty() || facts.traits.contains(Traits::PURE_ON_TENSORS))
        && !facts.traits.intersects(Traits::DISTINCT | Traits::CONVERGENT);
    (!is_pure).then(|| format!("`{name}` has effects"))
}

/// What is wrong with a name that a built-in dialect lacks.
fn misspelling(name: &str, facts: &OpFacts, dialects: &Dialects) -> Option<String> {
    let dialect = name.split_once('.')?.0;
    if facts.traits.contains(Traits::KNOWN) || !dialects.knows_dialect(dialect) {
        return None;
    }
    let shared_start =
        |other: &&str| other.bytes().zip(name.bytes()).take_while(|(a, b)| a == b).count();
    let nearest = Dialects::builtin_ops(dialect)
        .max_by_key(|other| (shared_start(other), usize::MAX - other.len()));
    let hint = nearest.filter(|other| shared_start(other) > dialect.len() + 2);
    let hint = hint.map(|other| format!("; did you mean `{other}`?")).unwrap_or_default();
    Some(format!("the `{dialect}` dialect has no op `{name}`{hint}"))
}

/// Why a test of an attribute never passes: it asks for a flag that nodes do not carry.
fn integer_flag(pattern: &Pattern, op: &Operation, cx: &Context) -> Option<String> {
    let name = cx.intern_name(op.name.as_deref()?);
    let (key, _) = op.attributes.iter().find(|(key, value)| {
        let DefKind::Attribute { value: Some(text), .. } = pattern.kind(*value) else {
            return false;
        };
        let properties = cx.with_entry(Attr::EMPTY, key, cx.parse_attr(text).ok());
        scalar::with_flags(cx, name, properties, Flags::empty()) != properties
            && !key.starts_with("fastmath")
    })?;
    Some(format!(
        "`{key}` can be tested only where every op is a scalar op of one dialect, on integer types"
    ))
}

/// Whether the op's definition rules out the number of operands that the pattern gives it.
fn miscount(pattern: &Pattern, op: &Operation, facts: &OpFacts) -> bool {
    let singles = op.operands.iter().filter(|&&operand| !pattern.is_range(operand)).count();
    let required = facts.operands.iter().filter(|group: &&Group| group.arity == Arity::One).count();
    let too_many = singles > required && required == facts.operands.len();
    let too_few = singles < required && singles == op.operands.len();
    facts.traits.contains(Traits::SIGNATURE) && (too_many || too_few)
}
