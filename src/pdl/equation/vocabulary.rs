//! Reads a pattern that is written with `rules/include/scalar.pdll` as an [`Equation`].

use std::sync::LazyLock;

use ahash::AHashMap;
use smallvec::SmallVec;

use super::draft::Draft;
use super::{Bound, Condition, Equation, TermId, TermKind, TypeBound};
use crate::dialect::scalar::{Flags, Operator};
use crate::pdl::pattern::{Call, Checked, DefKind, Operation, Pattern, Sort, Var};

/// What the names of the ops in the vocabulary start with.
const PREFIX: &str = "scalar.";

static OPERATORS: LazyLock<AHashMap<String, Operator>> = LazyLock::new(|| {
    Operator::ALL.iter().map(|&operator| (operator.name().to_lowercase(), operator)).collect()
});

/// Whether a pattern names an op of the vocabulary.
pub(in crate::pdl) fn uses_vocabulary(pattern: &Pattern) -> bool {
    let mut names = pattern.matched().filter_map(|(var, _)| pattern.operation(var)?.name.as_ref());
    names.any(|name| name.starts_with(PREFIX))
}

/// The equation of such a pattern, and whether it is marked explosive.
pub(in crate::pdl) fn from_vocabulary(pattern: &Pattern) -> Checked<(Equation, bool)> {
    let mut reading = Reading {
        pattern,
        draft: Draft::new(pattern.place),
        terms: SmallVec::from_elem(None, pattern.defs.len()),
        constants: Vec::new(),
        replacement: None,
        one_way: false,
        explosive: false,
    };
    for var in 0..pattern.defs.len() as Var {
        reading.terms[var as usize] = reading.def(var)?;
    }
    let Some((root, result)) = reading.replacement else {
        return pattern.place.fail("a rule over scalar operators must replace its root");
    };
    let mut equation = reading.draft.finish(root, result, None)?;
    if reading.constants.iter().any(|&term| !equation.terms[term].constant) {
        return pattern.place.fail("`Const` is applied to a term that has a variable in it");
    }
    equation.one_way |= reading.one_way;
    Ok((equation, reading.explosive))
}

struct Reading<'a> {
    pattern: &'a Pattern,
    draft: Draft,
    /// The term of each definition; for a type, a term that has it.
    terms: SmallVec<[Option<TermId>; 32]>,
    constants: Vec<TermId>,
    replacement: Option<(TermId, TermId)>,
    one_way: bool,
    explosive: bool,
}

impl<'a> Reading<'a> {
    fn term(&self, var: Var) -> Checked<TermId> {
        match self.terms[var as usize] {
            Some(term) if self.pattern.sort(var) != Some(Sort::Type) => Ok(term),
            _ => {
                self.pattern.place_of(var).fail("expected a value in a rule over scalar operators")
            }
        }
    }

    fn def(&mut self, var: Var) -> Checked<Option<TermId>> {
        Ok(match self.pattern.kind(var) {
            &DefKind::Operand { ty } => {
                let term = self.draft.add(TermKind::Variable, TypeBound::Any);
                self.constrain_type(term, ty)?;
                Some(term)
            }
            DefKind::Operation(op) => Some(self.operation(var, op)?),
            DefKind::Result { op, index: 0 }
            | DefKind::Results { op, group: None | Some(0), .. }
            | DefKind::CallResult { call: op, .. } => self.terms[*op as usize],
            DefKind::Call(call) if var < self.pattern.rewrite => {
                self.constraint(var, call)?;
                None
            }
            DefKind::Call(call) => Some(self.build(var, &call.name, &call.arguments)?),
            DefKind::Replace { op, with } if with.len() == 1 && self.replacement.is_none() => {
                self.replacement = Some((self.term(*op)?, self.term(with[0])?));
                None
            }
            DefKind::Replace { .. } | DefKind::Erase(_) => {
                let place = self.pattern.place_of(var);
                return place.fail("a rule over scalar operators replaces one op by one value");
            }
            _ => None,
        })
    }

    fn constrain_type(&mut self, term: TermId, ty: Option<Var>) -> Checked<()> {
        let Some(ty) = ty else { return Ok(()) };
        if let DefKind::Type(Some(text)) = self.pattern.kind(ty) {
            return match text.strip_prefix('i').and_then(|width| width.parse().ok()) {
                Some(width @ 1..) => self.draft.bound(term, TypeBound::IntOf(width)),
                _ => self
                    .pattern
                    .place_of(ty)
                    .fail("a rule over scalar operators names only types like `i32`"),
            };
        }
        let model = *self.terms[ty as usize].get_or_insert(term);
        self.draft.unify(term, model)
    }

    fn operation(&mut self, var: Var, op: &Operation) -> Checked<TermId> {
        let Some(name) = op.name.as_deref().and_then(|name| name.strip_prefix(PREFIX)) else {
            return self.pattern.place_of(var).fail(
                "a rule cannot mix the operators of `scalar.pdll` with other ops; \
                 write each as its dialect spells it",
            );
        };
        let term = match (name, &op.attributes[..]) {
            ("constant", [(_, value)]) => {
                let is_float = self.literal(*value)?.contains('.');
                self.build(var, if is_float { "float" } else { "int" }, &[*value])?
            }
            _ => self.build(var, name, &op.operands)?,
        };
        self.constrain_type(
            term,
            op.types.first().copied().filter(|&ty| !self.pattern.is_range(ty)),
        )?;
        Ok(term)
    }

    /// The text of a literal attribute, without its type.
    fn literal(&self, var: Var) -> Checked<&'a str> {
        match self.pattern.kind(var) {
            DefKind::Attribute { value: Some(text), .. } => {
                Ok(text.split(':').next().unwrap_or_default().trim())
            }
            _ => self.pattern.place_of(var).fail("expected a literal attribute"),
        }
    }

    /// The term that the op or native rewrite `name` stands for.
    fn build(&mut self, var: Var, name: &str, arguments: &[Var]) -> Checked<TermId> {
        if let Some(&operator) = OPERATORS.get(name) {
            let mut operands = SmallVec::new();
            for &argument in arguments {
                operands.push(self.term(argument)?);
            }
            return self.draft.apply(operator, operands);
        }
        let kind = match (name, arguments) {
            ("int", &[value]) => match parse_int(self.literal(value)?) {
                Some(value) => TermKind::Int(value),
                None => return self.pattern.place_of(value).fail("expected an integer"),
            },
            ("float", &[value]) => {
                let Ok(value) = self.literal(value)?.parse() else {
                    return self.pattern.place_of(value).fail("expected a decimal float");
                };
                return Ok(self.draft.add(TermKind::Float(value), TypeBound::Float));
            }
            ("smin", []) => TermKind::SignedMin,
            ("smax", []) => TermKind::SignedMax,
            ("width", &[of]) => TermKind::Width(self.term(of)?),
            ("like", &[value, model]) => {
                self.draft.unify(self.term(value)?, self.term(model)?)?;
                return self.term(value);
            }
            _ => {
                let (Some(bound), &[of]) = (Bound::from_name(name), arguments) else {
                    return self.unknown(var, name);
                };
                let of = self.term(of)?;
                let term = self.draft.add(TermKind::Known(bound, of), TypeBound::Int);
                self.draft.unify(term, of)?;
                return Ok(term);
            }
        };
        Ok(self.draft.add(kind, TypeBound::Int))
    }

    fn constraint(&mut self, var: Var, call: &Call) -> Checked<()> {
        let Some((&first, rest)) = call.arguments.split_first() else {
            return self.unknown(var, &call.name);
        };
        let term = self.term(first)?;
        match (&*call.name, call.negated, rest) {
            ("Const", false, []) => {
                self.draft.require_constant(term);
                self.constants.push(term);
            }
            ("Const", true, []) => self.draft.conditions.push(Condition::NotConstant(term)),
            ("Bool", false, []) => self.draft.bound(term, TypeBound::IntOf(1))?,
            ("Bool", true, []) => self.draft.bound(term, TypeBound::WideInt)?,
            ("SameType", false, &[other]) => self.draft.unify(term, self.term(other)?)?,
            ("SameType", true, &[other]) => {
                self.draft.conditions.push(Condition::Differ(term, self.term(other)?));
            }
            ("Holds", negated, []) => {
                self.draft.bound(term, TypeBound::IntOf(1))?;
                let condition = if negated { Condition::Unproved } else { Condition::Holds };
                self.draft.conditions.push(condition(term));
            }
            ("Exists", false, []) => self.draft.conditions.push(Condition::Exists(term)),
            ("HasFlag", false, &[flag]) => {
                let name = self.literal(flag)?.trim_matches('"').to_uppercase();
                let Some(flag) = Flags::from_name(&name) else {
                    return self.pattern.place_of(flag).fail("there is no such flag");
                };
                self.draft.require_flags(term, flag)?;
            }
            ("MarkOneWay", false, []) => self.one_way = true,
            ("MarkExplosive", false, []) => self.explosive = true,
            _ => return self.unknown(var, &call.name),
        }
        Ok(())
    }

    fn unknown<T>(&self, var: Var, name: &str) -> Checked<T> {
        let place = self.pattern.place_of(var);
        place.fail(format!("`{name}` cannot be used like this in a rule over scalar operators"))
    }
}

fn parse_int(text: &str) -> Option<i128> {
    match (text, text.strip_prefix("0x")) {
        ("true", _) => Some(1),
        ("false", _) => Some(0),
        (_, Some(digits)) => i128::from_str_radix(digits, 16).ok(),
        _ => text.parse().ok(),
    }
}

impl Bound {
    /// The bound that the op `scalar.<name>` stands for.
    fn from_name(name: &str) -> Option<Bound> {
        Some(match name {
            "known_zeros" => Bound::Zeros,
            "known_ones" => Bound::Ones,
            "low_u" => Bound::LowUnsigned,
            "high_u" => Bound::HighUnsigned,
            "low_s" => Bound::LowSigned,
            "high_s" => Bound::HighSigned,
            _ => return None,
        })
    }
}
