//! Matches and applies rules in their [plain form](crate::pdl::bytecode::PlainRule).

use smallvec::SmallVec;

use super::apply::Applier;
use super::create::Description;
use super::frame::{Action, Frame, Trail, class_in, register_for};
use super::search::Search;
use crate::dialect::scalar::{self, Constant};
use crate::egraph::terms::{Id, Kind, Node, OpaqueId, Sort};
use crate::ir::{Attr, Context, OpName, Type};
use crate::pdl::Rules;
use crate::pdl::bytecode::{Literal, PLAIN_REGISTERS, PlainBuild, PlainRule, PlainTest};

/// The most plain rules for one op. They are tried one by one, so more are better served by the trie.
const MOST_RULES: usize = 32;

/// The plain rules, tied to a context.
#[derive(Default)]
pub(super) struct PlainRules {
    /// By the handle of the root's name, in the order in which their matches are applied.
    by_root: Vec<Vec<u32>>,
    constants: ahash::AHashMap<Literal, (Constant, Type)>,
}

/// The op that was last built at one place of a rule, with the sorts of its operands and its result.
pub(super) type LastBuilt = Option<([Sort; 4], Option<OpaqueId>)>;

impl PlainRules {
    /// `None` if the general form of the rules must do.
    pub fn new(rules: &Rules, cx: &Context, handles: &[u32]) -> Option<Self> {
        let (program, mut linked) = (rules.program(), Self::default());
        for (number, rule) in (0..).zip(&program.plain) {
            let &PlainTest::Op { name, .. } = rule.tests.first()? else { return None };
            let root = handles[name as usize] as usize;
            linked.by_root.resize(linked.by_root.len().max(root + 1), Vec::new());
            linked.by_root[root].push(number);
            let tested = rule.tests.iter().filter_map(|test| match test {
                PlainTest::Constant(_, literal) => Some(literal),
                _ => None,
            });
            let built = rule.builds.iter().filter_map(|build| match build {
                PlainBuild::Constant(literal, _) => Some(literal),
                _ => None,
            });
            for &literal in tested.chain(built) {
                let [name, value] = [literal.0, literal.1].map(|it| handles[it as usize]);
                let (name, ty) = (OpName(name), cx.attr(Attr(value)).ty()?);
                let properties = cx.with_entry(Attr::EMPTY, "value", Some(Attr(value)));
                let (constant, family) = scalar::decode_constant_op(cx, name, properties, &[ty])?;
                let spelled = scalar::spell_constant(cx, family, &constant, ty)?;
                ((spelled.name, spelled.properties) == (name, properties)).then_some(())?;
                linked.constants.insert(literal, (constant, ty));
            }
        }
        for numbers in &mut linked.by_root {
            (numbers.len() <= MOST_RULES).then_some(())?;
            numbers.sort_by_key(|&it| super::precedence(rules, Action::Plain(it)));
        }
        Some(linked)
    }
}

impl Search<'_, '_> {
    /// Finds the matches of the plain rules at the node `id` that are no detours.
    #[inline]
    pub fn start_plain(&mut self, rules: &PlainRules, id: Id) {
        let node = self.terms.node(id);
        let Kind::Opaque(op) = node.kind() else { return };
        self.frame.registers[0] = register_for(self.terms.find(id));
        let trail = Trail { is_guarded: self.terms.cost(id).is_none(), ..self.start };
        for &number in rules.by_root.get(self.terms.op(op).name.0 as usize).into_iter().flatten() {
            if let [PlainTest::Op { arity, out, .. }, rest @ ..] =
                &self.program.plain[number as usize].tests[..]
                && node.operands().len() == usize::from(*arity)
            {
                self.enter_plain((rules, number), rest, node, *out, trail);
            }
        }
    }

    #[inline]
    fn enter_plain(
        &mut self,
        rule: (&PlainRules, u32),
        tests: &[PlainTest],
        node: Node,
        out: u8,
        trail: Trail,
    ) {
        let out = usize::from(out);
        for (register, &child) in self.frame.registers[out..].iter_mut().zip(node.operands()) {
            *register = register_for(self.terms.find(child));
        }
        self.run_plain(rule, tests, trail);
        if node.is_commutative() && self.frame.registers[out] != self.frame.registers[out + 1] {
            self.frame.registers.swap(out, out + 1);
            self.run_plain(rule, tests, trail);
        }
    }

    fn run_plain(&mut self, rule: (&PlainRules, u32), mut tests: &[PlainTest], trail: Trail) {
        let terms = self.terms;
        while let [test, rest @ ..] = tests {
            let class = |slot: u8| self.frame.class(slot.into());
            let (passes, looked_at) = match *test {
                PlainTest::Same(a, b) => (class(a) == class(b), [class(a), class(b)]),
                PlainTest::SameType(a, b) => {
                    (terms.sort_of(class(a)) == terms.sort_of(class(b)), [class(a); 2])
                }
                PlainTest::Constant(slot, literal) => {
                    let is_it = |found: Constant| {
                        rule.0.constants[&literal] == (found, terms.ty(terms.sort_of(class(slot))))
                    };
                    (terms.constant(class(slot)).is_some_and(is_it), [class(slot); 2])
                }
                PlainTest::Op { class: slot, name, arity, out } => {
                    let (class, name) = (class(slot), OpName(self.matcher.linked.handle(name)));
                    let descends = rest.iter().any(|test| matches!(test, PlainTest::Op { .. }));
                    self.has_detours |= terms.has_refinements(class);
                    for id in self.members(class) {
                        let node = terms.node(id);
                        if self.visit()
                            && matches!(node.kind(), Kind::Opaque(op) if terms.op(op).name == name)
                            && node.operands().len() == usize::from(arity)
                            && let Some(trail) = self.arrive(id, descends, trail)
                        {
                            let is_guarded = trail.is_guarded || terms.cost(id).is_none();
                            self.enter_plain(rule, rest, node, out, Trail { is_guarded, ..trail });
                        }
                    }
                    return;
                }
            };
            if !passes {
                self.has_detours |= looked_at.into_iter().any(|class| terms.has_refinements(class));
                return;
            }
            tests = rest;
        }
        if trail.is_fresh {
            let registers = self.program.plain[rule.1 as usize].registers;
            self.frame.accept(Action::Plain(rule.1), trail, registers);
        }
    }
}

impl Applier<'_, '_> {
    /// Builds the result of a plain rule, and relates it to the root.
    #[inline]
    pub fn apply_plain(&mut self, frame: &Frame, rule: &PlainRule) -> Option<()> {
        let mut classes = [Id(0); PLAIN_REGISTERS];
        for (class, &saved) in
            classes.iter_mut().zip(&frame.saved[self.found.start..][..rule.registers])
        {
            *class = class_in(saved);
        }
        self.vouches = !self.found.trail.is_guarded;
        for (next, build) in (rule.registers..).zip(&rule.builds) {
            classes[next] = match *build {
                PlainBuild::Constant(literal, like) => {
                    let (constant, ty) =
                        self.matcher.linked.plain.as_ref()?.constants[&literal].clone();
                    let sort = self.terms.sort(ty);
                    if like
                        .is_some_and(|like| self.terms.sort_of(classes[usize::from(like)]) != sort)
                    {
                        return self
                            .ill_typed("a constant does not have the type of its value".into());
                    }
                    self.terms.add_constant(sort, constant)
                }
                PlainBuild::Op { name, ref operands, like, number } => {
                    let (mut children, mut sorts) = ([Id(0); 3], [Sort(u32::MAX); 4]);
                    for (at, &slot) in operands.iter().enumerate() {
                        children[at] = classes[usize::from(slot)];
                        sorts[at] = self.terms.sort_of(children[at]);
                    }
                    if let Some(like) = like {
                        sorts[3] = self.terms.sort_of(classes[usize::from(like)]);
                    }
                    let op = match self.matcher.last_built[number as usize].get() {
                        Some((known, op)) if known == sorts => op,
                        _ => {
                            self.plain_op(name, (&sorts[..operands.len()], like.map(|_| sorts[3])))
                        }
                    };
                    self.matcher.last_built[number as usize].set(Some((sorts, op)));
                    match self.add_op(op?, &children[..operands.len()])?[..] {
                        [result] => result,
                        _ => {
                            return self.ill_typed(
                                "it takes an op with several results for one value".into(),
                            );
                        }
                    }
                }
            };
        }
        let (source, target) = (classes[0], classes[usize::from(rule.result)]);
        if self.terms.sort_of(source) != self.terms.sort_of(target) {
            let [old, new] = [source, target].map(|it| [self.terms.ty(self.terms.sort_of(it))]);
            return self.wrong_types(&mut old.into_iter(), &mut new.into_iter());
        }
        self.relate(frame, source, target, self.is_exact && !rule.drops_a_variable);
        Some(())
    }

    fn plain_op(
        &mut self,
        name: u32,
        (operands, result): (&[Sort], Option<Sort>),
    ) -> Option<OpaqueId> {
        let group = |&sort: &Sort| SmallVec::from_slice(&[self.terms.ty(sort)]);
        let description = Description {
            name: OpName(self.matcher.linked.handle(name)),
            operands: operands.iter().map(group).collect(),
            attributes: SmallVec::new(),
            results: result.map(|sort| [sort].iter().map(group).collect()),
            donor: None,
        };
        self.complete(&description)
    }
}
