//! Classes the results of one op.

use smallvec::SmallVec;

use crate::dialect::Role;
use crate::dialect::scalar::{Flags, Operand};
use crate::egraph::RegionGraph;
use crate::egraph::skeleton::{Blk, InstrId, Skeleton, Source, State, Val};
use crate::egraph::terms::{Cause, Id, InputOp, InputOps, Node, OpForm, StepKind, Terms, Verdict};
use crate::ir::Entity;

const CONDITION: Cause = Cause::Engine("known-under-condition");
const COMPUTED_BEFORE: Cause = Cause::Engine("computed-before");
const SAFE_FORM: Cause = Cause::Engine("safe-form");
const CONSTANT_RESULT: Cause = Cause::Engine("constant-call-result");
const ASSERTION_HOLDS: Cause = Cause::Engine("assertion-holds");

type Classes = SmallVec<[Id; 4]>;

impl RegionGraph<'_> {
    #[inline]
    pub(super) fn visit(&mut self, instr: InstrId, block: Blk) {
        let data = &self.skeleton.instrs[instr];
        match data.state {
            State::Removed => {}
            State::Floating => {
                self.confirm_term(instr, block).unwrap_or_else(|| self.visit_term(instr, block))
            }
            State::Pinned if self.shape(instr).is_term => {
                self.visit_term(instr, block);
            }
            State::Pinned => self.visit_effect(instr, block),
            State::Replaced => {
                data.results().for_each(|val| self.improve_under_conditions(val, block))
            }
        }
    }

    /// Classes the result of a scalar op that cannot trap, which a rule has made between sweeps.
    pub(in crate::egraph) fn visit_new(&mut self, instr: InstrId) {
        let data = self.skeleton.instrs[instr].clone();
        let operands: Classes = data.operands.iter().map(|&val| self.class(val)).collect();
        let node = self.terms.op_node(data.op, &operands);
        let id = self.terms.add_input(node);
        data.results().for_each(|val| self.skeleton.vals[val].class = Some(id));
    }

    /// The classes of an op's operands in `block`. One that is a constant only there is replaced.
    #[inline]
    pub(super) fn operand_classes(&mut self, instr: InstrId, block: Blk) -> Classes {
        let mut classes = Classes::new();
        for at in 0..self.skeleton.instrs[instr].operands.len() {
            let val = self.skeleton.instrs[instr].operands[at];
            let mut class = self.class(val);
            if let Some(constant) = self.constant_in(block, class)
                && !self.frozen.contains(&val)
            {
                self.note(CONDITION, Some(instr), Some(class));
                // What the op computes is then right only here, which is where its result is used.
                self.skeleton.instrs[instr].operands[at] = self.term_value(constant);
                class = constant;
            } else if self.terms.has_user_rules() {
                class = self.take_preferred_constant(instr, at, class);
            }
            classes.push(class);
        }
        classes
    }

    /// The class of an operand, after it has been replaced by the constant that refines it, if there is
    /// one and no rule can look at the operand through this op.
    fn take_preferred_constant(&mut self, instr: InstrId, at: usize, class: Id) -> Id {
        let (preferred, shape) = (self.terms.preferred(class), self.shape(instr));
        let val = self.skeleton.instrs[instr].operands[at];
        let is_seen = shape.is_term || shape.is_watched || self.frozen.contains(&val);
        if preferred == class
            || is_seen
            || !self.terms.is_constant(preferred)
            || !self.terms.floats(preferred)
        {
            return class;
        }
        self.skeleton.instrs[instr].operands[at] = self.term_value(preferred);
        preferred
    }

    /// Keeps the node that an earlier sweep made for an op, if its operands have not changed.
    #[inline]
    fn confirm_term(&mut self, instr: InstrId, block: Blk) -> Option<()> {
        let data = &self.skeleton.instrs[instr];
        let (id, seen, count) = (data.node?, data.seen, data.operands.len());
        let result = data.results().next().filter(|_| data.results().len() == 1)?;
        let sweep = self.terms.sweep();
        for (at, &class) in seen.get(..count)?.iter().enumerate() {
            let val = self.skeleton.instrs[instr].operands[at];
            let data = &self.skeleton.vals[val];
            let now = if data.fresh == sweep { data.class? } else { self.class(val) };
            (now == class && self.constant_in(block, class).is_none()).then_some(())?;
        }
        let class = self.terms.confirm(id)?;
        let data = &mut self.skeleton.vals[result];
        (data.class, data.fresh) = (Some(class), sweep);
        self.repoint_if_decided(result, class, block);
        Some(())
    }

    fn visit_term(&mut self, instr: InstrId, block: Blk) {
        let operands = self.operand_classes(instr, block);
        if self.shape(instr).has_rules && self.simplify_by_dialect(instr, &operands) {
            return;
        }
        let data = &self.skeleton.instrs[instr];
        let (op, results, last) = (data.op, data.results(), data.node);
        let node = self.terms.op_node(op, &operands);
        let id = match last {
            Some(id) if self.terms.node(id) == node => id,
            _ => self.terms.add_input(node),
        };
        let is_new = last != Some(id);
        let data = &mut self.skeleton.instrs[instr];
        data.node = Some(id);
        data.seen.iter_mut().zip(&operands).for_each(|(seen, &class)| *seen = class);
        let own = self.terms.find(id);
        let mut whole = self.terms.refresh(id);
        if is_new && self.skeleton.has_flags {
            whole = self.improve_by_flags(instr, node, whole);
        }
        if !self.terms.floats(whole) {
            return self.visit_guarded(instr, block, whole, whole != own);
        }
        let is_kept = whole == own
            && self.terms.node(id).tag() == node.tag()
            && self.terms.cost(id).is_some();
        self.skeleton.instrs[instr].state = if is_kept { State::Floating } else { State::Replaced };
        for (at, val) in results.clone().enumerate() {
            let class = self.result_class(whole, at, val, results.len());
            self.replace_leaf(val, class, SAFE_FORM);
            self.improve_under_conditions(val, block);
        }
    }

    #[inline]
    fn result_class(&mut self, whole: Id, at: usize, val: Val, count: usize) -> Id {
        if count == 1 {
            return whole;
        }
        let node = self.terms.result_node(whole, at, self.skeleton.vals[val].ty);
        let id = self.terms.add_input(node);
        self.terms.refresh(id)
    }

    /// Repoints the result of a pure op if the branches to `block` decide it.
    #[inline]
    fn improve_under_conditions(&mut self, val: Val, block: Blk) {
        let class = self.class(val);
        self.repoint_if_decided(val, class, block);
    }

    #[inline]
    fn repoint_if_decided(&mut self, val: Val, class: Id, block: Blk) {
        if self.conditions.is_empty() {
            return;
        }
        let decided = self.decide_in(block, self.terms.form(class));
        let decided =
            decided.map(|holds| self.terms.add_word(self.terms.sort_of(class), holds.into()));
        if let Some(constant) = decided.or_else(|| self.constant_in(block, class))
            && let Source::Result(instr) = self.skeleton.vals[val].source
        {
            self.skeleton.vals[val].class = Some(constant);
            self.skeleton.instrs[instr].state = State::Replaced;
            self.note(CONDITION, Some(instr), Some(class));
        }
    }

    /// The class for an op, given the flags on it and on the ops of its operands.
    fn improve_by_flags(&mut self, instr: InstrId, node: Node, class: Id) -> Id {
        let mut view = FlaggedOps::default();
        let (Some(op), false) =
            (view.add(&self.skeleton, &self.terms, instr, node), self.terms.is_constant(class))
        else {
            return class;
        };
        let mut flags = op.flags;
        let mut level: SmallVec<[u32; 8]> = op.operands[..node.operands().len()].into();
        for _ in 0..2 {
            for value in std::mem::take(&mut level) {
                if let Some(below) = view.open(&self.skeleton, &self.terms, value) {
                    flags |= below.flags;
                    level.extend_from_slice(&below.operands[..below.node.operands().len()]);
                }
            }
        }
        if flags.is_empty() || !self.terms.has_room() {
            return class;
        }
        let rewriter = self.terms.setting.rewriter;
        let Some((better, rule)) = rewriter.rewrite_flagged(&mut self.terms, &view, op) else {
            return class;
        };
        let better = self.terms.refresh(better);
        if better == class
            || !self.terms.floats(better)
            || !self.terms.is_plainly_cheaper(better, class)
        {
            return class;
        }
        self.terms.record(StepKind::OneWay, class, better, rule);
        self.terms.mark_input(better);
        better
    }

    /// An op that may trap stays where it is, unless an equal one has run before it.
    fn visit_guarded(&mut self, instr: InstrId, block: Blk, whole: Id, was_replaced: bool) {
        let results = self.skeleton.instrs[instr].results();
        self.skeleton.instrs[instr].state = State::Pinned;
        if was_replaced {
            self.adopt_form(instr, whole);
        }
        if let Some(earlier) = self.computed_before(instr, block, whole) {
            return self.reuse(earlier, instr);
        }
        self.rank += 1;
        for (at, val) in results.clone().enumerate() {
            let view = self.result_class(whole, at, val, results.len());
            if self.terms.floats(view) {
                self.replace_leaf(val, view, SAFE_FORM);
                continue;
            }
            if self.skeleton.vals[val].class.is_some_and(|class| self.leaf_value(class).is_none()) {
                continue;
            }
            let leaf = self.define_leaf(val, block);
            self.terms.add_view(leaf, view);
            if self.terms.is_watched(view) {
                self.terms.unpin(leaf, view);
            }
        }
        self.replace_constant_results(instr);
    }

    /// Makes a guarded op compute the form that a rule has put in the place of its own.
    fn adopt_form(&mut self, instr: InstrId, class: Id) {
        if let Some((op, vals)) = self.op_of(self.terms.form(class))
            && self.shape_of(op).is_term
        {
            let data = &mut self.skeleton.instrs[instr];
            (data.op, data.operands, data.flags) = (op, vals, Flags::empty());
        }
    }

    /// Gives the results of `instr` those of `earlier`, whose flags must then hold for both.
    fn reuse(&mut self, earlier: InstrId, instr: InstrId) {
        let gone = self.skeleton.instrs[instr].clone();
        for at in 0..self.skeleton.instrs[earlier].operands.len() {
            let kept = self.skeleton.instrs[earlier].operands[at];
            let class = self.known_class(kept);
            let mut twins =
                gone.operands.iter().filter(|&&other| self.known_class(other) == class).peekable();
            let twins: Option<SmallVec<[Val; 2]>> =
                twins.peek().is_some().then(|| twins.copied().collect());
            self.skeleton.instrs[earlier].operands[at] = match (twins, class) {
                (Some(twins), _) => {
                    twins.iter().fold(kept, |both, &other| self.either(both, other))
                }
                (None, Some(class)) => self.term_value(class),
                (None, None) => kept,
            };
        }
        self.skeleton.instrs[earlier].flags &= gone.flags;
        for (val, by) in gone.results().zip(self.skeleton.instrs[earlier].results()) {
            self.replace_value(val, by, COMPUTED_BEFORE);
        }
        self.skeleton.instrs[instr].state = State::Removed;
        self.note(COMPUTED_BEFORE, Some(instr), None);
    }

    fn visit_effect(&mut self, instr: InstrId, block: Blk) {
        let operands = self.operand_classes(instr, block);
        let shape = self.shape(instr).clone();
        if shape.is_watched && self.apply_effect_rules(instr, &operands) {
            return;
        }
        if let (Role::Assert, Some(&condition)) = (&shape.role, operands.first()) {
            if self.terms.word(condition) == Some(1) {
                self.skeleton.instrs[instr].state = State::Removed;
                return self.note(ASSERTION_HOLDS, Some(instr), Some(condition));
            }
            self.assume(block, condition, true);
        }
        if self.visit_access(instr, block, &shape, &operands) {
            return;
        }
        self.rank += 1;
        let op = self.skeleton.instrs[instr].op;
        let whole = shape.is_watched.then(|| {
            let node = self.terms.opaque_node(op, &operands);
            self.terms.add_effect(node)
        });
        let results = self.skeleton.instrs[instr].results();
        for (at, val) in results.clone().enumerate() {
            let leaf = self.define_leaf(val, block);
            if let Some(whole) = whole {
                let view = self.result_class(whole, at, val, results.len());
                self.terms.add_view(leaf, view);
            }
        }
        self.learn_result_promises(instr, &operands);
        self.replace_constant_results(instr);
    }

    #[inline]
    fn replace_constant_results(&mut self, instr: InstrId) {
        let shape = self.shape(instr).clone();
        for (val, constant) in self.skeleton.instrs[instr].results().zip(&shape.constant_results) {
            let class = self.class(val);
            if let Some(constant) = constant.clone().filter(|_| !self.terms.is_constant(class)) {
                let constant = self.terms.add_constant(self.terms.sort_of(class), constant);
                self.replace_leaf(val, constant, CONSTANT_RESULT);
                self.note(CONSTANT_RESULT, Some(instr), None);
            }
        }
    }

    /// Offers an op with effects to the rules that name it. Returns whether it is gone.
    fn apply_effect_rules(&mut self, instr: InstrId, operands: &[Id]) -> bool {
        let data = self.skeleton.instrs[instr].clone();

        let node = self.terms.opaque_node(data.op, operands);
        let rewriter = self.terms.setting.rewriter;
        let Some((verdict, rule)) = rewriter.rewrite_effect(&mut self.terms, node) else {
            return false;
        };
        match verdict {
            Verdict::Replace(classes) => {
                let fits = |(val, &class): (Val, &Id)| {
                    self.terms.floats(class)
                        && self.terms.ty(self.terms.sort_of(class)) == self.skeleton.vals[val].ty
                };
                if classes.len() != data.results().len() || !data.results().zip(&classes).all(fits)
                {
                    return false;
                }
                for (val, &class) in data.results().zip(&classes) {
                    let by = self.term_value(class);
                    self.replace_value(val, by, rule);
                }
            }
            Verdict::Erase if data.results().len() > 0 => {
                self.skeleton.instrs[instr].is_expendable = true;
                return false;
            }
            Verdict::Erase => {}
        }
        self.skeleton.instrs[instr].state = State::Removed;
        self.note(rule, Some(instr), None);
        true
    }
}

/// The scalar ops just below one op, with their flags.
#[derive(Default)]
struct FlaggedOps(SmallVec<[(u32, InputOp); 8]>);

impl FlaggedOps {
    /// Stands for an operand that the op leaves implicit.
    const IMPLICIT: u32 = u32::MAX;

    fn add(
        &mut self,
        skeleton: &Skeleton,
        terms: &Terms,
        instr: InstrId,
        node: Node,
    ) -> Option<InputOp> {
        let data = &skeleton.instrs[instr];
        let OpForm::Scalar(scalar) = terms.op_form(data.op) else { return None };
        let mut operands = [Self::IMPLICIT; 3];
        for (value, source) in operands.iter_mut().zip(&scalar.operands) {
            if let Operand::Input(at) = source {
                *value = data.operands[usize::from(*at)].index() as u32;
            }
        }
        Some(InputOp { node, flags: data.flags, operands })
    }

    /// Adds the op that computes `value`, if it still computes it from its own operands.
    fn open(&mut self, skeleton: &Skeleton, terms: &Terms, value: u32) -> Option<InputOp> {
        let mut source = skeleton.vals.get(Val(value))?.source;
        if let Source::Same(other) = source {
            source = skeleton.vals[other].source;
        }
        let Source::Result(instr) = source else { return None };
        let data = &skeleton.instrs[instr];
        let OpForm::Scalar(scalar) = terms.op_form(data.op) else { return None };
        let stored = terms.node(data.node?);
        if !matches!(data.state, State::Floating | State::Pinned)
            || stored.operator() != Some(scalar.operator)
        {
            return None;
        }
        // The stored node may have its operands the other way round.
        let mut sources = scalar.operands.iter();
        let constant = stored.operands().iter().copied().find(|&class| terms.is_constant(class));
        let node = Node::scalar(scalar.operator, scalar.family, stored.sort(), &{
            let class = |source: &Operand| match source {
                Operand::Input(at) => skeleton.vals[data.operands[usize::from(*at)]].class,
                _ => constant,
            };
            let classes = sources.by_ref().map(|source| class(source).map(|c| terms.resolve(c)));
            classes.collect::<Option<SmallVec<[Id; 3]>>>()?
        });
        let op = self.add(skeleton, terms, instr, node)?;
        self.0.push((value, op));
        Some(op)
    }
}

impl InputOps for FlaggedOps {
    fn op(&self, value: u32) -> Option<InputOp> {
        self.0.iter().find(|entry| entry.0 == value).map(|entry| entry.1)
    }
}
