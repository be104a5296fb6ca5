//! Compiles the matched term of an [`Equation`] to a path of tests.
//!
//! The matcher tries both orders of a commutative node, so the path has one: the operand with more
//! structure first, which makes paths start alike.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::recipe::{self, Bindings};
use super::trie::Edge;
use super::{Agreement, Compiler, Entry, Filter, Instr, Reg};
use crate::dialect::scalar::{Flags, Operator};
use crate::pdl::equation::{
    Condition, Equation, TermId, TermKind, TypeBound, TypeVar, Typed, typed_like,
};

type Marks = SmallVec<[bool; 32]>;

struct Path<'a> {
    rule: &'a Equation,
    edges: SmallVec<[Edge; 16]>,
    bindings: Bindings,
    /// Constant terms that are computed and compared, since their parts are bound elsewhere.
    is_computed: Marks,
    /// Terms that test an integer flag, or have one below them that does.
    needs_input: Marks,
    /// Ops that are yet to be matched: their term, register and depth.
    queue: SmallVec<[(TermId, Reg, usize); 8]>,
    /// Tests of types. They come last, where they do not keep paths apart.
    type_tests: SmallVec<[Instr; 4]>,
    next: Reg,
}

impl Compiler {
    /// Adds the rule with this number to `entry`, unless it tests integer flags.
    pub fn add_equation(&mut self, number: u32, rule: &Equation, entry: Entry) {
        let mut path = Path {
            rule,
            edges: SmallVec::new(),
            bindings: Bindings::new(rule),
            is_computed: computed_terms(rule),
            needs_input: flagged_terms(rule),
            queue: SmallVec::new(),
            type_tests: SmallVec::new(),
            next: 1,
        };
        path.bindings.terms[rule.root] = Some(0);
        path.bind_type(rule.root, 0);
        path.queue.push((rule.root, 0, 1));
        let mut at = 0;
        while let Some(&(term, reg, depth)) = path.queue.get(at) {
            path.operation(term, reg, depth);
            at += 1;
        }
        for condition in &rule.conditions {
            if let Condition::NotConstant(term) = *condition {
                path.type_tests.extend(path.bindings.terms[term].map(Instr::NotConstant));
            }
        }
        let cook = Instr::Cook(self.program.recipes.len() as u32);
        path.edges.extend(path.type_tests.iter().chain([&cook]).map(|&test| (test, 0)));

        for &(instr, key) in path.edges.iter().filter(|_| entry == Entry::Exploring) {
            if matches!(instr, Instr::EachNode { .. } | Instr::InputOp { .. }) {
                self.program.watched_operators |= 1 << key;
            }
        }
        let entry = if path.needs_input[rule.root] { Entry::Flagged } else { entry };
        if let (TermKind::Apply { operator, .. }, false) =
            (&rule.terms[rule.root].kind, entry == Entry::Flagged)
        {
            self.program.filters.resize_with(Operator::ALL.len(), Filter::default);
            self.program.filters[*operator as usize].admit(*operator, &path.edges);
        }
        // The matcher fills two operand registers for a root with one operand too.
        let registers = rule.terms.len().max(usize::from(path.next) + 1);
        self.add_path(entry, &path.edges, registers, path.queue[at - 1].2);
        self.program.recipes.push(recipe::compile(number, rule, &path.bindings, path.next));
    }
}

impl Path<'_> {
    fn operation(&mut self, term: TermId, reg: Reg, depth: usize) {
        let TermKind::Apply { operator, operands, flags } = &self.rule.terms[term].kind else {
            return;
        };
        let out = self.next;
        self.next += operands.len() as Reg;
        let bind = match self.needs_input[term] {
            true => Instr::InputOp { value: reg, out },
            false => Instr::EachNode { class: reg, out },
        };
        self.edges.push((bind, *operator as i64));
        self.edges.extend((!flags.is_empty()).then_some((Instr::HasFlags(*flags), 0)));
        self.edges.extend(self.rule.family.map(|family| (Instr::InFamily(family), 0)));

        let mut operands = operands.clone();
        if operator.is_commutative() {
            operands.sort_by_key(|&operand| Reverse(self.structure(operand)));
        }
        for (at, &operand) in operands.iter().enumerate() {
            let reg = out + at as Reg;
            if typed_like(*operator, at) == Typed::Freely {
                self.bind_type(operand, reg);
            }
            self.operand(operand, reg, depth + 1);
        }
    }

    /// Orders ops before variables, and those before constants.
    fn structure(&self, term: TermId) -> u8 {
        match self.rule.terms[term].kind {
            TermKind::Apply { operator, .. } if !self.is_computed[term] => u8::MAX - operator as u8,
            TermKind::Variable if self.bindings.terms[term].is_some() => 2,
            TermKind::Variable => 1,
            _ => 0,
        }
    }

    fn operand(&mut self, term: TermId, reg: Reg, depth: usize) {
        if let Some(first) = self.bindings.terms[term] {
            let agreement = match self.rule.terms[term].kind {
                TermKind::Variable => Agreement::Joinable,
                _ => Agreement::Reaching,
            };
            self.edges.push((Instr::Same(first, reg, agreement), 0));
            return;
        }
        let kind = &self.rule.terms[term].kind;
        match kind {
            TermKind::Variable => {}
            TermKind::Apply { .. } if !self.is_computed[term] => {
                self.queue.push((term, reg, depth))
            }
            _ => self.edges.push((Instr::IsConstant(reg), 0)),
        }
        match *kind {
            TermKind::Int(value) if i64::try_from(value).is_ok() => {
                self.edges.push((Instr::Integer(reg), value as i64));
            }
            _ if self.is_computed[term] => return self.bindings.expected.push((term, reg)),
            _ => {}
        }
        self.bindings.terms[term] = Some(reg);
    }

    /// Notes the type of a term that the op above it does not imply.
    fn bind_type(&mut self, term: TermId, class: Reg) {
        let ty = self.rule.terms[term].ty;
        if let Some(first) = self.bindings.types[ty] {
            return self.type_tests.push(Instr::SameType(first, class));
        }
        self.bindings.types[ty] = Some(class);
        let bound = self.rule.types[ty];
        if bound != TypeBound::Any {
            let or_opaque = bound == TypeBound::Int && is_only_compared(self.rule, ty);
            self.type_tests.push(Instr::Admits { class, bound, or_opaque });
        }
    }
}

/// Whether values of a type are variables that the rule does nothing with but compare them. Such a
/// rule holds for pointers too.
fn is_only_compared(rule: &Equation, ty: TypeVar) -> bool {
    rule.terms.iter().all(|term| match &term.kind {
        TermKind::Variable => true,
        _ if term.ty == ty => false,
        TermKind::Apply { operator, operands, .. } => {
            operator.is_comparison() || operands.iter().all(|&operand| rule.terms[operand].ty != ty)
        }
        TermKind::Width(of) => *of != ty,
        _ => true,
    })
}

fn flagged_terms(rule: &Equation) -> Marks {
    let mut marks = Marks::new();
    for term in &rule.terms {
        let mark = matches!(&term.kind, TermKind::Apply { operands, flags, .. }
            if !Flags::FAST.contains(*flags) || operands.iter().any(|&operand| marks[operand]));
        marks.push(mark);
    }
    marks
}

fn computed_terms(rule: &Equation) -> Marks {
    let mut is_direct = Marks::from_elem(false, rule.terms.len());
    for (id, term) in rule.terms.iter().enumerate() {
        if id == rule.root || term.matched && !term.constant {
            rule.operands(id).iter().for_each(|&operand| is_direct[operand] = true);
        }
    }
    let mut marks = Marks::new();
    for (id, term) in rule.terms.iter().enumerate() {
        let mark = match &term.kind {
            TermKind::Variable | TermKind::Symbol => false,
            TermKind::Apply { operands, flags, .. } => {
                let is_known = |&operand: &TermId| marks[operand] || is_direct[operand];
                term.constant
                    && id != rule.root
                    && flags.is_empty()
                    && operands.iter().all(is_known)
            }
            _ => true,
        };
        marks.push(mark);
    }
    marks
}
