//! Builds an [`Equation`] term by term, and infers its types by unification.

use smallvec::SmallVec;

use super::{Condition, Equation, Term, TermId, TermKind, TypeBound, TypeVar};
use crate::dialect::scalar::{Family, Flags, Operator};
use crate::pdl::pattern::{Checked, Place};

/// The width of a constant whose type nothing fixes.
const DEFAULT_WIDTH: u32 = 64;

/// An equation whose type variables are still being joined. Each term starts with its own.
pub(super) struct Draft {
    /// Where faults are reported.
    pub place: Place,
    pub conditions: Vec<Condition>,
    terms: Vec<Term>,
    /// For each term: a term that has the same type, and at the end of those links the bound.
    links: Vec<(TermId, TypeBound)>,
}

impl Draft {
    pub fn new(place: Place) -> Self {
        let (terms, links) = (Vec::with_capacity(16), Vec::with_capacity(16));
        Self { place, conditions: Vec::new(), terms, links }
    }

    /// Adds a term of a fresh type. Until the end, the type variable of a term is its own id.
    pub fn add(&mut self, kind: TermKind, bound: TypeBound) -> TermId {
        let id = self.terms.len();
        self.terms.push(Term { kind, ty: id, constant: false, matched: false });
        self.links.push((id, bound));
        id
    }

    fn find(&self, mut term: TermId) -> TermId {
        while self.links[term].0 != term {
            term = self.links[term].0;
        }
        term
    }

    /// Narrows the types that a term may have.
    pub fn bound(&mut self, term: TermId, bound: TypeBound) -> Checked<()> {
        use TypeBound::{Any, Int, IntOf, WideInt};
        let class = self.find(term);
        self.links[class].1 = match (self.links[class].1, bound) {
            (a, b) if a == b => a,
            (Any, other) | (other, Any) => other,
            (Int, narrow @ (WideInt | IntOf(_))) | (narrow @ (WideInt | IntOf(_)), Int) => narrow,
            (WideInt, exact @ IntOf(2..)) | (exact @ IntOf(2..), WideInt) => exact,
            (a, b) => {
                let (a, b) = (describe(a), describe(b));
                return self.place.fail(format!("a term of this rule must be both {a} and {b}"));
            }
        };
        Ok(())
    }

    /// Gives two terms the same type.
    pub fn unify(&mut self, a: TermId, b: TermId) -> Checked<()> {
        let (a, b) = (self.find(a), self.find(b));
        let (kept, gone) = (a.min(b), a.max(b));
        self.links[gone].0 = kept;
        self.bound(kept, self.links[gone].1)
    }

    /// Adds `operator` over `operands`.
    pub fn apply(
        &mut self,
        operator: Operator,
        operands: SmallVec<[TermId; 3]>,
    ) -> Checked<TermId> {
        use Operator::{Bitcast, FToS, FToU, SToF, UToF};
        use TypeBound::{Any, Float, Int, IntOf};
        if operands.len() != operator.arity() {
            return self.place.fail(format!(
                "`{}` takes {} operands",
                operator.name(),
                operator.arity()
            ));
        }
        let number = if operator.is_float() { Float } else { Int };
        let (from, to) = match operator {
            Bitcast => (Any, Any),
            SToF | UToF => (Int, Float),
            FToS | FToU => (Float, Int),
            _ if operator.is_select() => (IntOf(1), Any),
            _ if operator.is_comparison() => (number, IntOf(1)),
            _ => (number, number),
        };
        let kind = TermKind::Apply { operator, operands: operands.clone(), flags: Flags::empty() };
        let term = self.add(kind, to);
        self.bound(operands[0], from)?;
        for (at, &operand) in operands.iter().enumerate() {
            match typed_like(operator, at) {
                Typed::AsResult => self.unify(operand, term)?,
                Typed::AsFirst => self.unify(operand, operands[0])?,
                Typed::Freely => {}
            }
        }
        Ok(term)
    }

    /// Demands that a term be a constant.
    pub fn require_constant(&mut self, term: TermId) {
        if self.terms[term].kind == TermKind::Variable {
            self.terms[term].kind = TermKind::Symbol;
        }
    }

    /// Demands that a matched op have `wanted`.
    pub fn require_flags(&mut self, term: TermId, wanted: Flags) -> Checked<()> {
        match &mut self.terms[term].kind {
            TermKind::Apply { operator, flags, .. }
                if operator.possible_flags().contains(wanted) =>
            {
                *flags |= wanted;
                Ok(())
            }
            _ => self.place.fail("this rule tests a flag that the op cannot have"),
        }
    }

    /// The finished rule, in which `result` replaces `root`.
    pub fn finish(
        mut self,
        root: TermId,
        result: TermId,
        family: Option<Family>,
    ) -> Checked<Equation> {
        if !matches!(self.terms[root].kind, TermKind::Apply { .. }) {
            return self.place.fail("the root of a rule must be an operator");
        }
        self.unify(root, result)?;
        let types = self.number_types();
        let Draft { place, conditions, terms, .. } = self;
        let mut rule = Equation { terms, types, root, result, conditions, family, one_way: false };
        for id in 0..rule.terms.len() {
            rule.terms[id].constant = match &rule.terms[id].kind {
                TermKind::Variable => false,
                TermKind::Apply { operands, .. } => {
                    operands.iter().all(|&at| rule.terms[at].constant)
                }
                _ => true,
            };
        }
        let (matched, built) = (rule.parts_of([root]), rule.parts_of([result]));
        for (term, &matched) in rule.terms.iter_mut().zip(&matched) {
            term.matched = matched;
        }
        settle_unmatched(&mut rule, &built, place)?;

        let asks_analysis = |condition: &Condition| matches!(*condition, Condition::Holds(term) if !rule.terms[term].constant);
        let loses = |(term, &is_built): (&Term, &bool)| match term.kind {
            TermKind::Variable => !is_built,
            TermKind::Known(..) => true,
            TermKind::Apply { flags, .. } => !flags.is_empty(),
            _ => false,
        };
        rule.one_way =
            rule.conditions.iter().any(asks_analysis) || rule.terms.iter().zip(&built).any(loses);
        Ok(rule)
    }

    /// Replaces each term's own type variable by a dense number for its class.
    fn number_types(&mut self) -> Vec<TypeBound> {
        let mut types = Vec::new();
        for id in 0..self.terms.len() {
            let class = self.find(id);
            self.terms[id].ty = if class == id {
                types.push(self.links[id].1);
                types.len() - 1
            } else {
                self.terms[class].ty
            };
            if let TermKind::Width(of) = self.terms[id].kind {
                self.terms[id].kind = TermKind::Width(self.terms[of].ty);
            }
        }
        for condition in &mut self.conditions {
            if let Condition::Differ(a, b) = condition {
                (*a, *b) = (self.terms[*a].ty, self.terms[*b].ty);
            }
        }
        types
    }
}

/// Checks that the match fixes all that the other terms need, and gives free types their default.
fn settle_unmatched(rule: &mut Equation, built: &[bool], place: Place) -> Checked<()> {
    let mut is_matched: SmallVec<[bool; 16]> = SmallVec::from_elem(false, rule.types.len());
    for term in rule.terms.iter().filter(|term| term.matched) {
        is_matched[term.ty] = true;
    }
    let is_free = |ty: TypeVar, types: &[TypeBound]| {
        !is_matched[ty] && !matches!(types[ty], TypeBound::IntOf(_))
    };
    let is_bound = |of: TermId| rule.terms[of].matched && !rule.terms[of].constant;
    if rule.terms.iter().any(|term| matches!(term.kind, TermKind::Known(_, of) if !is_bound(of))) {
        return place.fail("bounds are known only of a value under the root that is no constant");
    }
    for (term, &is_built) in rule.terms.iter().zip(built).filter(|(term, _)| !term.matched) {
        match term.kind {
            TermKind::Variable | TermKind::Symbol => {
                return place.fail("a variable of this rule is not under its root");
            }
            TermKind::Apply { flags, .. } if !flags.is_empty() => {
                return place.fail("only an op under the root can be tested for a flag");
            }
            _ if !is_free(term.ty, &rule.types) => {}
            _ if is_built && !term.constant || rule.types[term.ty] == TypeBound::Float => {
                return place.fail("nothing fixes the type of a term of this rule; use `like`");
            }
            _ => {}
        }
    }
    for ty in 0..rule.types.len() {
        if is_free(ty, &rule.types) {
            rule.types[ty] = TypeBound::IntOf(DEFAULT_WIDTH);
        }
    }
    Ok(())
}

/// What the type of an operand follows from.
#[derive(PartialEq, Eq)]
pub(in crate::pdl) enum Typed {
    AsResult,
    AsFirst,
    Freely,
}

/// What the type of the operand at `index` of `operator` follows from.
pub(in crate::pdl) fn typed_like(operator: Operator, index: usize) -> Typed {
    match index {
        0 if operator.is_select() || operator.is_comparison() || operator.is_cast() => {
            Typed::Freely
        }
        _ if operator.is_comparison() => Typed::AsFirst,
        _ => Typed::AsResult,
    }
}

fn describe(bound: TypeBound) -> String {
    match bound {
        TypeBound::Any => "of any type".into(),
        TypeBound::Int => "an integer".into(),
        TypeBound::WideInt => "an integer wider than `i1`".into(),
        TypeBound::IntOf(width) => format!("an `i{width}`"),
        TypeBound::Float => "a float".into(),
    }
}

impl Equation {
    /// For each term, whether it is one of `tops` or an operand of an op that is under one.
    pub(in crate::pdl) fn parts_of(
        &self,
        tops: impl IntoIterator<Item = TermId>,
    ) -> SmallVec<[bool; 32]> {
        let mut parts = SmallVec::from_elem(false, self.terms.len());
        for top in tops {
            parts[top] = true;
        }
        for (id, term) in self.terms.iter().enumerate().rev() {
            if let (true, TermKind::Apply { operands, .. }) = (parts[id], &term.kind) {
                operands.iter().for_each(|&operand| parts[operand] = true);
            }
        }
        parts
    }
}
