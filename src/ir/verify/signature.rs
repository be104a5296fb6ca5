//! Checks an op against the signature in its facts.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Checker, Verdict, require};
use crate::ir::facts::{
    Arity, AttrFacts, AttrForm, DeclaredRole, Derivation, Group, Presence, Segments, TypeRelation,
};
use crate::ir::{
    Attr, AttrKind, Context, DYNAMIC, FloatKind, Op, OpFacts, Regions, Signedness, Traits, Type,
    TypeKind,
};

type Types = SmallVec<[Type; 4]>;

/// The operands or the results of an op, in their groups.
struct Side<'a> {
    what: &'static str,
    groups: &'a [Group],
    types: Types,
    /// None if the op is from a version of MLIR in which it had other groups.
    segments: Option<Segments>,
}

impl Side<'_> {
    fn named(&self, name: &str) -> Option<&[Type]> {
        let at = self.groups.iter().position(|group| &*group.name == name)?;
        Some(&self.types[self.segments.as_ref()?[at].clone()])
    }

    fn each_group(&self) -> impl Iterator<Item = (&Group, Range<usize>)> {
        self.groups.iter().zip(self.segments.iter().flatten().cloned())
    }
}

impl<'a> Checker<'a> {
    pub(super) fn check_signature(&self, op: &'a Op) -> Verdict {
        let facts = self.cx.facts(op.name);
        check_role(op, facts)?;
        if !facts.traits.contains(Traits::SIGNATURE) {
            return Ok(());
        }
        let regions = match &op.regions {
            Regions::Inline(regions) => regions.len(),
            Regions::Isolated(body) => self
                .whole
                .map_or(facts.regions.len(), |(module, _)| module.bodies[*body].roots.len()),
        };
        check_count("region", &facts.regions, regions)?;
        check_count("successor", &facts.successors, op.successors.len())?;
        let operands = Side {
            what: "operand",
            groups: &facts.operands,
            types: self.operand_types(op).collect(),
            segments: facts.operand_segments(self.cx, op),
        };
        let results = Side {
            what: "result",
            groups: &facts.results,
            types: self.result_types(op).collect(),
            segments: facts.result_segments(self.cx, op),
        };
        self.check_side(op, facts, &operands)?;
        self.check_side(op, facts, &results)?;
        facts.attributes.iter().try_for_each(|wanted| self.check_attribute(op, facts, wanted))?;
        self.check_uniformity(facts.traits, &operands.types, &results.types)?;
        let mut relations = facts.relations.iter();
        relations.try_for_each(|relation| self.check_relation(op, relation, [&operands, &results]))
    }

    fn check_side(&self, op: &Op, facts: &OpFacts, side: &Side) -> Verdict {
        let what = side.what;
        if side.segments.is_none() {
            check_count(what, side.groups, side.types.len())?;
            // Many ops gained their sizes after MLIR 17, but none of those that are read natively.
            let sizes = format!("{what}SegmentSizes");
            let is_sized =
                facts.traits.intersects(Traits::OPERAND_SEGMENTS | Traits::RESULT_SEGMENTS);
            let is_older = op.attr(self.cx, &sizes).is_none() && facts.format.is_none();
            return require(is_sized && (is_older || side.types.is_empty()), || match is_sized {
                true => format!("needs an '{sizes}' that fits its {} {what}s", side.types.len()),
                false => format!("cannot share its {} {what}s out evenly", side.types.len()),
            });
        }
        for (group, range) in side.each_group() {
            if let Arity::Lists(name) = &group.arity
                && let Some(AttrKind::IntArray { values, .. }) =
                    op.attr(self.cx, name).map(|attr| self.cx.attr(attr))
            {
                let add = |sum: usize, &size: &i64| sum.checked_add(size.try_into().ok()?);
                require(values.iter().try_fold(0, add) == Some(range.len()), || {
                    format!(
                        "has {} '{}', which '{name}' does not add up to",
                        range.len(),
                        group.name
                    )
                })?;
            }
            for at in range {
                let ty = side.types[at];
                let fixed = group.fixed_type.as_deref();
                let fits = fixed.is_none_or(|text| may_be_spelled(self.cx, ty, text));
                require(fits && group.classes.admits(self.cx, ty), || {
                    let found = self.cx.show_type(ty);
                    match fixed {
                        Some(text) => format!("needs {text} for {what} #{at}, not {found}"),
                        None => format!("does not allow the type {found} for {what} #{at}"),
                    }
                })?;
            }
        }
        Ok(())
    }

    fn check_attribute(&self, op: &Op, facts: &OpFacts, wanted: &AttrFacts) -> Verdict {
        let name = &wanted.name;
        // What satura never interprets may well be named otherwise in another version of MLIR.
        let is_interpreted =
            wanted.form != AttrForm::Any || facts.traits.contains(Traits::CONSTANT_LIKE);
        if wanted.presence != Presence::Required || !is_interpreted {
            return Ok(());
        }
        let attr = op.attr(self.cx, name).ok_or_else(|| format!("needs the attribute '{name}'"))?;
        require(has_form(self.cx, attr, &wanted.form), || {
            format!("does not allow this kind of value for the attribute '{name}'")
        })
    }

    fn check_uniformity(&self, traits: Traits, operands: &[Type], results: &[Type]) -> Verdict {
        let cx = self.cx;
        let (rule, results, agree): (_, _, fn(&Context, Type, Type) -> bool) =
            if traits.contains(Traits::SAME_TYPES) {
                ("one type for all its operands and results", results, are_compatible)
            } else if traits.contains(Traits::SAME_OPERAND_TYPES) {
                ("one type for all its operands", &[], Context::may_be_same_type)
            } else if traits.contains(Traits::SAME_SHAPE) {
                ("one shape for all its operands and results", results, shapes_may_agree)
            } else {
                return Ok(());
            };
        let mut types = operands.iter().chain(results).copied();
        let Some(first) = types.next() else { return Ok(()) };
        match types.find(|&ty| ty != first && !agree(cx, first, ty)) {
            None => Ok(()),
            Some(other) => Err(format!(
                "needs {rule}, but has {} and {}",
                cx.show_type(first),
                cx.show_type(other)
            )),
        }
    }

    fn check_relation(&self, op: &Op, relation: &TypeRelation, sides: [&Side; 2]) -> Verdict {
        let cx = self.cx;
        let types_of = |name: &str| match sides.iter().find_map(|side| side.named(name)) {
            Some(types) => Some(Types::from_slice(types)),
            None => Some(Types::from_slice(&[type_of_attr(cx, op.attr(cx, name)?)?])),
        };
        let (Some(from), Some(to)) = (types_of(&relation.from), types_of(&relation.to)) else {
            return Ok(());
        };
        let &[source] = &from[..] else { return Ok(()) };
        let same = |a, b| a == b || cx.may_be_same_type(a, b);
        let lists = |wanted: &[Type]| {
            wanted.len() == to.len() && wanted.iter().zip(&to).all(|(&a, &b)| same(a, b))
        };
        let holds = match (relation.derivation, cx.ty(source), &to[..]) {
            (Derivation::Same, _, &[ty]) => same(source, ty),
            (Derivation::Inputs, TypeKind::Function { inputs, .. }, _) => lists(inputs),
            (Derivation::Results, TypeKind::Function { results, .. }, _) => lists(results),
            (_, TypeKind::Dialect(_), _) => true,
            (Derivation::Element, _, &[ty]) => same(element_of(cx, source), ty),
            (Derivation::BoolOfShape, _, &[ty]) => {
                matches!(cx.ty(ty), TypeKind::Dialect(_))
                    || (element_of(cx, ty) == Type::I1 && shapes_may_agree(cx, source, ty))
            }
            _ => true,
        };
        require(holds, || {
            let (to_types, from_type) = (self.show(to.to_vec()), cx.show_type(source));
            let TypeRelation { from, to, .. } = relation;
            format!("has {to_types} for '{to}', which does not go with {from_type} for '{from}'")
        })
    }
}

fn check_count(what: &str, groups: &[Group], count: usize) -> Verdict {
    if count == groups.len() {
        return Ok(());
    }
    let with = |arity| groups.iter().filter(|group| group.arity == arity).count();
    let (least, optional) = (with(Arity::One), with(Arity::Optional));
    let most = if least + optional == groups.len() { groups.len() } else { usize::MAX };
    require((least..=most).contains(&count), || {
        let (bound, limit) = match count < least {
            _ if least == most => ("", least),
            true => ("at least ", least),
            false => ("at most ", most),
        };
        let plural = if limit == 1 { "" } else { "s" };
        format!("needs {bound}{limit} {what}{plural}, but has {count}")
    })
}

/// Checks that an op has the parts which the role from a user's facts file refers to.
fn check_role(op: &Op, facts: &OpFacts) -> Verdict {
    let Some(role) = &facts.role else { return Ok(()) };
    let (operands, results, edges) = (op.operands.len(), op.results().len(), op.successors.len());
    let fits = match *role {
        DeclaredRole::Jump => edges == 1 && results == 0,
        DeclaredRole::Branch => edges == 2 && operands >= 1 && results == 0,
        DeclaredRole::Switch { .. } => edges >= 1 && operands >= 1 && results == 0,
        DeclaredRole::Return => edges == 0 && results == 0,
        DeclaredRole::Call { .. } => edges == 0,
        DeclaredRole::Load { address } => address < operands && results == 1,
        DeclaredRole::Store { value, address } => value.max(address) < operands && results == 0,
    };
    require(fits && !op.has_regions(), || format!("does not fit its declared role, '{role}'"))
}

/// Whether `ty` may be the type that a facts file spells `text`.
fn may_be_spelled(cx: &Context, ty: Type, text: &str) -> bool {
    let width_after = |prefix| text.strip_prefix(prefix).and_then(|digits| digits.parse().ok());
    match *cx.ty(ty) {
        TypeKind::Index => text == "index",
        TypeKind::Int { width, sign: Signedness::Signless } => width_after("i") == Some(width),
        TypeKind::Int { width, sign: Signedness::Signed } => width_after("si") == Some(width),
        TypeKind::Int { width, sign: Signedness::Unsigned } => width_after("ui") == Some(width),
        TypeKind::Float(FloatKind::F32) => text == "f32",
        TypeKind::Dialect(_) => text.starts_with('!'),
        _ => cx.parse_type(text).is_ok_and(|wanted| cx.may_be_same_type(ty, wanted)),
    }
}

fn has_form(cx: &Context, attr: Attr, form: &AttrForm) -> bool {
    match (form, cx.attr(attr)) {
        (AttrForm::Enum(facts), AttrKind::Int { .. }) if facts.separator.is_none() => {
            facts.cases.iter().any(|case| cx.int(attr) == Some(case.1.cast_signed()))
        }
        (AttrForm::Int(ty), AttrKind::Int { ty: found, .. }) => may_be_spelled(cx, *found, ty),
        (AttrForm::Any, _)
        | (_, AttrKind::Other { .. })
        | (AttrForm::Unit, AttrKind::Unit)
        | (AttrForm::Bool | AttrForm::Enum(_), AttrKind::Int { .. })
        | (AttrForm::String | AttrForm::SymbolName, AttrKind::String { .. })
        | (AttrForm::SymbolRef, AttrKind::SymbolRef(_))
        | (AttrForm::Type, AttrKind::Type(_))
        | (AttrForm::Array, AttrKind::Array(_))
        | (AttrForm::IntArray(_), AttrKind::IntArray { .. }) => true,
        _ => false,
    }
}

fn type_of_attr(cx: &Context, attr: Attr) -> Option<Type> {
    match *cx.attr(attr) {
        AttrKind::Int { ty, .. }
        | AttrKind::Float { ty, .. }
        | AttrKind::Splat { ty, .. }
        | AttrKind::Dense { ty, .. } => Some(ty),
        _ => None,
    }
}

/// The element of a shaped type, or else the type itself.
pub(super) fn element_of(cx: &Context, ty: Type) -> Type {
    match *cx.ty(ty) {
        TypeKind::Vector { element, .. }
        | TypeKind::Tensor { element, .. }
        | TypeKind::MemRef { element, .. } => element,
        _ => ty,
    }
}

/// Whether two types may have the same shape at run time. Two scalars do.
pub(super) fn shapes_may_agree(cx: &Context, a: Type, b: Type) -> bool {
    let shape = |ty| match cx.ty(ty) {
        TypeKind::Vector { shape, .. } => Some(Some(shape)),
        TypeKind::Tensor { shape, .. } | TypeKind::MemRef { shape, .. } => Some(shape.as_ref()),
        _ => None,
    };
    let may_be_equal = |(&a, &b): (&i64, &i64)| a == b || a == DYNAMIC || b == DYNAMIC;
    match (shape(a), shape(b)) {
        (Some(Some(a)), Some(Some(b))) => a.len() == b.len() && a.iter().zip(b).all(may_be_equal),
        (Some(_), Some(_)) | (None, None) => true,
        _ => [a, b].iter().any(|&ty| matches!(cx.ty(ty), TypeKind::Dialect(_))),
    }
}

/// Whether two types count as one for an op whose operands and results have the same type.
fn are_compatible(cx: &Context, a: Type, b: Type) -> bool {
    cx.may_be_same_type(element_of(cx, a), element_of(cx, b)) && shapes_may_agree(cx, a, b)
}
