//! Reads a pattern that names dialects' ops as an [`Equation`], if each has a scalar meaning.

use ahash::AHashMap;
use smallvec::{SmallVec, smallvec};

use super::draft::Draft;
use super::{Condition, Equation, TermId, TermKind, TypeBound};
use crate::dialect::scalar::{self, Family, Flags, Format, Lane, Operand, Operator, Scalar};
use crate::ir::{Attr, Context, FloatKind, OpName, Traits, Type, TypeKind};
use crate::pdl::natives::Natives;
use crate::pdl::pattern::{Call, DefKind, Operation, Pattern, Var};

/// What [`decode`] has found, by its arguments.
pub(in crate::pdl) type Meanings = AHashMap<(OpName, Attr, usize), Option<(Scalar, Type, Type)>>;

/// The equation of a pattern, and whether it states the pattern's types exactly. It takes `index`
/// for `i64` and one float format for all, which serves a proof but not a match.
pub(in crate::pdl) fn from_spelled_ops(
    pattern: &Pattern,
    cx: &Context,
    natives: &Natives,
    meanings: &mut Meanings,
) -> Option<(Equation, bool)> {
    let mut reading = Reading {
        meanings,
        pattern,
        cx,
        draft: Draft::new(pattern.place),
        terms: vec![None; pattern.defs.len()],
        families: Vec::new(),
        is_faithful: true,
    };
    let mut replacement = None;
    for var in 0..pattern.defs.len() as Var {
        reading.terms[var as usize] = match pattern.kind(var) {
            &DefKind::Operand { ty } => Some(reading.leaf(TermKind::Variable, ty)?),
            &DefKind::Attribute { value: None, ty } => Some(reading.leaf(TermKind::Symbol, ty)?),
            DefKind::Operation(op) => Some(reading.operation(var, op)?),
            DefKind::Result { op, index: 0 }
            | DefKind::Results { op, group: None | Some(0), .. }
            | DefKind::CallResult { call: op, .. } => reading.terms[*op as usize],
            DefKind::Call(call) if natives.is_built_in(call) => Some(reading.call(call)?),
            DefKind::Replace { op, with } if with.len() == 1 && replacement.is_none() => {
                replacement = Some((reading.term(*op)?, reading.term(with[0])?));
                None
            }
            DefKind::Call(_) | DefKind::Replace { .. } | DefKind::Erase(_) => return None,
            _ => None,
        };
    }
    let (root, result) = replacement.filter(|_| pattern.roots().len() == 1)?;
    let family = reading.families.first().copied();
    let is_faithful =
        reading.is_faithful && reading.families.iter().all(|&other| Some(other) == family);
    Some((reading.draft.finish(root, result, family).ok()?, is_faithful))
}

struct Reading<'a> {
    pattern: &'a Pattern,
    cx: &'a Context,
    meanings: &'a mut Meanings,
    draft: Draft,
    /// The term of each definition; for a type, a term that has it.
    terms: Vec<Option<TermId>>,
    families: Vec<Family>,
    is_faithful: bool,
}

impl Reading<'_> {
    fn leaf(&mut self, kind: TermKind, ty: Option<Var>) -> Option<TermId> {
        let term = self.draft.add(kind, TypeBound::Any);
        ty.map_or(Some(()), |ty| self.constrain_type(term, ty))?;
        Some(term)
    }

    fn constrain_type(&mut self, term: TermId, ty: Var) -> Option<()> {
        match self.pattern.kind(ty) {
            DefKind::Type(Some(text)) => self.fix_type(term, self.cx.parse_type(text).ok()?),
            DefKind::Type(None) | DefKind::Types(None) => {
                let model = *self.terms[ty as usize].get_or_insert(term);
                self.draft.unify(term, model).ok()
            }
            _ => None,
        }
    }

    fn fix_type(&mut self, term: TermId, ty: Type) -> Option<()> {
        self.is_faithful &= matches!(self.cx.ty(ty), TypeKind::Int { .. });
        let bound = match Lane::of(self.cx, ty) {
            Lane::Float(_) => TypeBound::Float,
            lane => TypeBound::IntOf(lane.width()?),
        };
        self.draft.bound(term, bound).ok()
    }

    fn literal(&self, var: Var) -> Option<Attr> {
        let DefKind::Attribute { value: Some(text), .. } = self.pattern.kind(var) else {
            return None;
        };
        self.cx.parse_attr(text).ok()
    }

    /// The term of a value, or of an attribute that holds a number.
    fn term(&mut self, var: Var) -> Option<TermId> {
        let Some(attr) = self.literal(var) else { return self.terms[var as usize] };
        let ty = self.cx.attr(attr).ty()?;
        let bits = scalar::constant_of_attr(self.cx, attr, ty)?;
        let kind = match Format::of_lane(Lane::of(self.cx, ty)) {
            Some(format) if format.width() <= 64 => {
                TermKind::Float(scalar::float_to_f64(format, &bits))
            }
            Some(_) => return None,
            None => TermKind::Int(bits.to_bigint(true).try_into().ok()?),
        };
        let term = self.draft.add(kind, TypeBound::Any);
        self.fix_type(term, ty).map(|()| term)
    }

    fn int(&mut self, value: i128) -> TermId {
        self.draft.add(TermKind::Int(value), TypeBound::Int)
    }

    fn apply(&mut self, operator: Operator, operands: &[TermId]) -> Option<TermId> {
        self.draft.apply(operator, operands.into()).ok()
    }

    fn operation(&mut self, var: Var, op: &Operation) -> Option<TermId> {
        let name = op.name.as_deref()?;
        Family::of_op(name)?;
        let term = match &op.attributes[..] {
            [(_, value)]
                if self
                    .cx
                    .facts(self.cx.intern_name(name))
                    .traits
                    .contains(Traits::CONSTANT_LIKE) =>
            {
                self.term(*value)?
            }
            _ => self.scalar(name, op, var < self.pattern.rewrite)?,
        };
        match op.types[..] {
            [] => Some(term),
            [ty] => self.constrain_type(term, ty).map(|()| term),
            _ => None,
        }
    }

    fn scalar(&mut self, name: &str, op: &Operation, is_matched: bool) -> Option<TermId> {
        let entries =
            op.attributes.iter().map(|(name, value)| Some((name.clone(), self.literal(*value)?)));
        let properties = self.cx.dict(entries.collect::<Option<_>>()?);
        let (cx, count) = (self.cx, op.operands.len());
        let meaning = self.meanings.entry((cx.intern_name(name), properties, count));
        let (scalar, operand, result) =
            meaning.or_insert_with(|| decode(cx, name, properties, count)).clone()?;
        let mut operands = SmallVec::<[TermId; 3]>::new();
        for source in &scalar.operands {
            operands.push(match *source {
                Operand::Input(at) => self.term(op.operands[usize::from(at)])?,
                Operand::Zero => self.int(0),
                Operand::Ones => self.int(-1),
            });
        }
        let term = self.apply(scalar.operator, &operands)?;
        // These two are tried only when no other type fits the op.
        for (term, ty) in [(operands[0], operand), (term, result)] {
            if ty == Type::INDEX || ty == Type::I1 {
                self.fix_type(term, ty)?;
            }
        }
        if is_matched && !scalar.flags.is_empty() {
            self.draft.require_flags(term, scalar.flags).ok()?;
        }
        self.families.push(scalar.family);
        Some(term)
    }

    /// The term that a built-in native computes or tests.
    fn call(&mut self, call: &Call) -> Option<TermId> {
        use Operator::{Ctlz, Ctpop, Eq, LtS, Ne, Sub, Xor};
        let arguments = call.arguments.iter().map(|&argument| self.term(argument));
        let arguments: SmallVec<[TermId; 3]> = arguments.collect::<Option<_>>()?;
        let first = *arguments.first()?;
        let (operator, operands): (_, SmallVec<[TermId; 3]>) = match &*call.name {
            "IsZero" => (Eq, smallvec![first, self.int(0)]),
            "IsOne" => (Eq, smallvec![first, self.int(1)]),
            "IsAllOnes" => (Eq, smallvec![first, self.int(-1)]),
            "IsNegative" => (LtS, smallvec![first, self.int(0)]),
            "IsPowerOfTwo" => (Eq, smallvec![self.apply(Ctpop, &[first])?, self.int(1)]),
            "Neg" => (Sub, smallvec![self.int(0), first]),
            "Not" => (Xor, smallvec![first, self.int(-1)]),
            "Log2" => {
                let (zero, one) = (self.int(0), self.int(1));
                let is_defined = self.apply(Ne, &[first, zero])?;
                self.draft.conditions.push(Condition::Holds(is_defined));
                (Sub, smallvec![self.apply(Ctlz, &[one])?, self.apply(Ctlz, &[first])?])
            }
            name => (Operator::from_name(name)?, arguments),
        };
        let term = self.apply(operator, &operands)?;
        if call.results.is_empty() {
            self.draft.conditions.push(if call.negated {
                Condition::Unproved(term)
            } else {
                Condition::Holds(term)
            });
        }
        Some(term)
    }
}

/// What an op means, and the types of its first operand and its result on which it was found to.
fn decode(
    cx: &Context,
    name: &str,
    properties: Attr,
    count: usize,
) -> Option<(Scalar, Type, Type)> {
    let float = |kind| cx.intern_type(TypeKind::Float(kind));
    let types = [
        cx.int_type(32),
        cx.int_type(64),
        float(FloatKind::F32),
        float(FloatKind::F64),
        Type::I1,
        Type::INDEX,
    ];
    let mut pairs = types.into_iter().flat_map(|operand| types.map(|result| (operand, result)));
    pairs.find_map(|(operand, result)| {
        let scalar = [operand, result].into_iter().find_map(|rest| {
            let operands: Vec<Type> =
                (0..count).map(|at| if at == 0 { operand } else { rest }).collect();
            scalar::decode_parts(cx, name, properties, Attr::EMPTY, &operands, result)
        });
        Some((scalar?, operand, result))
    })
}

impl Equation {
    /// Whether the rule tests a flag that nodes do not carry.
    pub(in crate::pdl) fn tests_integer_flags(&self) -> bool {
        self.terms.iter().any(|term| matches!(term.kind, TermKind::Apply { flags, .. } if !Flags::FAST.contains(flags)))
    }
}
