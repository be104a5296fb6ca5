//! Classes the results of one op.

use smallvec::SmallVec;

use super::Sweep;
use crate::dialect::Role;
use crate::dialect::scalar::{Flags, Operand};
use crate::egraph::RegionGraph;
use crate::egraph::analysis::learn_result_promises;
use crate::egraph::memory::visit_access;
use crate::egraph::skeleton::{Blk, InstrId, Skeleton, Source, State, Val};
use crate::egraph::terms::{Cause, Id, InputOp, InputOps, Node, OpForm, StepKind, Terms, Verdict};
use crate::ir::Entity;

const CONDITION: Cause = Cause::Engine("known-under-condition");
const COMPUTED_BEFORE: Cause = Cause::Engine("computed-before");
const SAFE_FORM: Cause = Cause::Engine("safe-form");
const CONSTANT_RESULT: Cause = Cause::Engine("constant-call-result");
const ASSERTION_HOLDS: Cause = Cause::Engine("assertion-holds");

type Classes = SmallVec<[Id; 4]>;

impl Sweep<'_, '_> {
    #[inline]
    pub(super) fn visit(&mut self, instr: InstrId, block: Blk) {
        let data = &self.graph.skeleton.instrs[instr];
        match data.state {
            State::Removed => {}
            State::Floating => {
                self.confirm_term(instr, block).unwrap_or_else(|| self.visit_term(instr, block))
            }
            State::Pinned if self.graph.shape(instr).is_term => {
                self.visit_term(instr, block);
            }
            State::Pinned => self.visit_effect(instr, block),
            State::Replaced => {
                data.results().for_each(|val| self.improve_under_conditions(val, block))
            }
        }
    }

    /// The classes of an op's operands in `block`. One that is a constant only there is replaced.
    #[inline]
    pub(super) fn operand_classes(&mut self, instr: InstrId, block: Blk) -> Classes {
        let mut classes = Classes::new();
        for at in 0..self.graph.skeleton.instrs[instr].operands.len() {
            let val = self.graph.skeleton.instrs[instr].operands[at];
            let mut class = self.class(val);
            if let Some(constant) = self.constant_in(block, class)
                && !self.graph.frozen.contains(&val)
            {
                self.graph.note(CONDITION, Some(instr), Some(class));
                // What the op computes is then right only here, which is where its result is used.
                self.graph.skeleton.instrs[instr].operands[at] = self.graph.term_value(constant);
                class = constant;
            } else if self.graph.terms.has_user_rules() {
                class = take_preferred_constant(self.graph, instr, at, class);
            }
            classes.push(class);
        }
        classes
    }

    /// Keeps the node that an earlier sweep made for an op, if its operands have not changed.
    #[inline]
    fn confirm_term(&mut self, instr: InstrId, block: Blk) -> Option<()> {
        let data = &self.graph.skeleton.instrs[instr];
        let (id, seen, count) = (data.node?, data.seen, data.operands.len());
        let result = data.results().next().filter(|_| data.results().len() == 1)?;
        let sweep = self.graph.terms.sweep();
        for (at, &class) in seen.get(..count)?.iter().enumerate() {
            let val = self.graph.skeleton.instrs[instr].operands[at];
            let data = &self.graph.skeleton.vals[val];
            let now = if data.fresh == sweep { data.class? } else { self.class(val) };
            (now == class && self.constant_in(block, class).is_none()).then_some(())?;
        }
        let class = self.graph.terms.confirm(id)?;
        let data = &mut self.graph.skeleton.vals[result];
        (data.class, data.fresh) = (Some(class), sweep);
        self.repoint_if_decided(result, class, block);
        Some(())
    }

    fn visit_term(&mut self, instr: InstrId, block: Blk) {
        let operands = self.operand_classes(instr, block);
        if self.graph.shape(instr).has_rules && self.simplify_by_dialect(instr, &operands) {
            return;
        }
        let data = &self.graph.skeleton.instrs[instr];
        let (op, results, last) = (data.op, data.results(), data.node);
        let node = self.graph.terms.op_node(op, &operands);
        let id = match last {
            Some(id) if self.graph.terms.node(id) == node => id,
            _ => self.graph.terms.add_input(node),
        };
        let is_new = last != Some(id);
        let data = &mut self.graph.skeleton.instrs[instr];
        data.node = Some(id);
        data.seen.iter_mut().zip(&operands).for_each(|(seen, &class)| *seen = class);
        let own = self.graph.terms.find(id);
        let mut whole = self.graph.terms.refresh(id);
        if is_new && self.graph.skeleton.has_flags {
            whole = improve_by_flags(self.graph, instr, node, whole);
        }
        if !self.graph.terms.floats(whole) {
            return self.visit_guarded(instr, block, whole, whole != own);
        }
        let is_kept = whole == own
            && self.graph.terms.node(id).tag() == node.tag()
            && self.graph.terms.cost(id).is_some();
        self.graph.skeleton.instrs[instr].state =
            if is_kept { State::Floating } else { State::Replaced };
        for (at, val) in results.clone().enumerate() {
            let class = result_class(self.graph, whole, at, val, results.len());
            self.graph.replace_leaf(val, class, SAFE_FORM);
            self.improve_under_conditions(val, block);
        }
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
        let decided = self.decide_in(block, self.graph.terms.form(class));
        let decided = decided
            .map(|holds| self.graph.terms.add_word(self.graph.terms.sort_of(class), holds.into()));
        if let Some(constant) = decided.or_else(|| self.constant_in(block, class))
            && let Source::Result(instr) = self.graph.skeleton.vals[val].source
        {
            self.graph.skeleton.vals[val].class = Some(constant);
            self.graph.skeleton.instrs[instr].state = State::Replaced;
            self.graph.note(CONDITION, Some(instr), Some(class));
        }
    }

    /// An op that may trap stays where it is, unless an equal one has run before it.
    fn visit_guarded(&mut self, instr: InstrId, block: Blk, whole: Id, was_replaced: bool) {
        let results = self.graph.skeleton.instrs[instr].results();
        self.graph.skeleton.instrs[instr].state = State::Pinned;
        if was_replaced {
            adopt_form(self.graph, instr, whole);
        }
        if let Some(earlier) = self.computed_before(instr, block, whole) {
            return reuse(self.graph, earlier, instr);
        }
        self.rank += 1;
        for (at, val) in results.clone().enumerate() {
            let view = result_class(self.graph, whole, at, val, results.len());
            if self.graph.terms.floats(view) {
                self.graph.replace_leaf(val, view, SAFE_FORM);
                continue;
            }
            if self.graph.skeleton.vals[val]
                .class
                .is_some_and(|class| self.graph.leaf_value(class).is_none())
            {
                continue;
            }
            let leaf = self.define_leaf(val, block);
            self.graph.terms.add_view(leaf, view);
            if self.graph.terms.is_watched(view) {
                self.graph.terms.unpin(leaf, view);
            }
        }
        self.replace_constant_results(instr);
    }

    fn visit_effect(&mut self, instr: InstrId, block: Blk) {
        let operands = self.operand_classes(instr, block);
        let shape = self.graph.shape(instr).clone();
        if shape.is_watched && apply_effect_rules(self.graph, instr, &operands) {
            return;
        }
        if let (Role::Assert, Some(&condition)) = (&shape.role, operands.first()) {
            if self.graph.terms.word(condition) == Some(1) {
                self.graph.skeleton.instrs[instr].state = State::Removed;
                return self.graph.note(ASSERTION_HOLDS, Some(instr), Some(condition));
            }
            self.assume(block, condition, true);
        }
        if visit_access(self, instr, block, &shape, &operands) {
            return;
        }
        self.rank += 1;
        let op = self.graph.skeleton.instrs[instr].op;
        let whole = shape.is_watched.then(|| {
            let node = self.graph.terms.opaque_node(op, &operands);
            self.graph.terms.add_effect(node)
        });
        let results = self.graph.skeleton.instrs[instr].results();
        for (at, val) in results.clone().enumerate() {
            let leaf = self.define_leaf(val, block);
            if let Some(whole) = whole {
                let view = result_class(self.graph, whole, at, val, results.len());
                self.graph.terms.add_view(leaf, view);
            }
        }
        learn_result_promises(self.graph, instr, &operands);
        self.replace_constant_results(instr);
    }

    #[inline]
    fn replace_constant_results(&mut self, instr: InstrId) {
        let shape = self.graph.shape(instr).clone();
        for (val, constant) in
            self.graph.skeleton.instrs[instr].results().zip(&shape.constant_results)
        {
            let class = self.class(val);
            if let Some(constant) =
                constant.clone().filter(|_| !self.graph.terms.is_constant(class))
            {
                let constant =
                    self.graph.terms.add_constant(self.graph.terms.sort_of(class), constant);
                self.graph.replace_leaf(val, constant, CONSTANT_RESULT);
                self.graph.note(CONSTANT_RESULT, Some(instr), None);
            }
        }
    }
}

/// The class of an operand, after it has been replaced by the constant that refines it, if there is
/// one and no rule can look at the operand through this op.
fn take_preferred_constant(graph: &mut RegionGraph, instr: InstrId, at: usize, class: Id) -> Id {
    let (preferred, shape) = (graph.terms.preferred(class), graph.shape(instr));
    let val = graph.skeleton.instrs[instr].operands[at];
    let is_seen = shape.is_term || shape.is_watched || graph.frozen.contains(&val);
    if preferred == class
        || is_seen
        || !graph.terms.is_constant(preferred)
        || !graph.terms.floats(preferred)
    {
        return class;
    }
    graph.skeleton.instrs[instr].operands[at] = graph.term_value(preferred);
    preferred
}

#[inline]
fn result_class(graph: &mut RegionGraph, whole: Id, at: usize, val: Val, count: usize) -> Id {
    if count == 1 {
        return whole;
    }
    let node = graph.terms.result_node(whole, at, graph.skeleton.vals[val].ty);
    let id = graph.terms.add_input(node);
    graph.terms.refresh(id)
}

/// The class for an op, given the flags on it and on the ops of its operands.
fn improve_by_flags(graph: &mut RegionGraph, instr: InstrId, node: Node, class: Id) -> Id {
    let mut view = FlaggedOps::default();
    let (Some(op), false) =
        (view.add(&graph.skeleton, &graph.terms, instr, node), graph.terms.is_constant(class))
    else {
        return class;
    };
    let mut flags = op.flags;
    let mut level: SmallVec<[u32; 8]> = op.operands[..node.operands().len()].into();
    for _ in 0..2 {
        for value in std::mem::take(&mut level) {
            if let Some(below) = view.open(&graph.skeleton, &graph.terms, value) {
                flags |= below.flags;
                level.extend_from_slice(&below.operands[..below.node.operands().len()]);
            }
        }
    }
    if flags.is_empty() || !graph.terms.has_room() {
        return class;
    }
    let rewriter = graph.terms.setting.rewriter;
    let Some((better, rule)) = rewriter.rewrite_flagged(&mut graph.terms, &view, op) else {
        return class;
    };
    let better = graph.terms.refresh(better);
    if better == class
        || !graph.terms.floats(better)
        || !graph.terms.is_plainly_cheaper(better, class)
    {
        return class;
    }
    graph.terms.record(StepKind::OneWay, class, better, rule);
    graph.terms.mark_input(better);
    better
}

/// Makes a guarded op compute the form that a rule has put in the place of its own.
fn adopt_form(graph: &mut RegionGraph, instr: InstrId, class: Id) {
    if let Some((op, vals)) = graph.op_of(graph.terms.form(class))
        && graph.shape_of(op).is_term
    {
        let data = &mut graph.skeleton.instrs[instr];
        (data.op, data.operands, data.flags) = (op, vals, Flags::empty());
    }
}

/// Gives the results of `instr` those of `earlier`, whose flags must then hold for both.
fn reuse(graph: &mut RegionGraph, earlier: InstrId, instr: InstrId) {
    let gone = graph.skeleton.instrs[instr].clone();
    for at in 0..graph.skeleton.instrs[earlier].operands.len() {
        let kept = graph.skeleton.instrs[earlier].operands[at];
        let class = graph.known_class(kept);
        let mut twins =
            gone.operands.iter().filter(|&&other| graph.known_class(other) == class).peekable();
        let twins: Option<SmallVec<[Val; 2]>> =
            twins.peek().is_some().then(|| twins.copied().collect());
        graph.skeleton.instrs[earlier].operands[at] = match (twins, class) {
            (Some(twins), _) => twins.iter().fold(kept, |both, &other| graph.either(both, other)),
            (None, Some(class)) => graph.term_value(class),
            (None, None) => kept,
        };
    }
    graph.skeleton.instrs[earlier].flags &= gone.flags;
    for (val, by) in gone.results().zip(graph.skeleton.instrs[earlier].results()) {
        graph.replace_value(val, by, COMPUTED_BEFORE);
    }
    graph.skeleton.instrs[instr].state = State::Removed;
    graph.note(COMPUTED_BEFORE, Some(instr), None);
}

/// Offers an op with effects to the rules that name it. Returns whether it is gone.
fn apply_effect_rules(graph: &mut RegionGraph, instr: InstrId, operands: &[Id]) -> bool {
    let data = graph.skeleton.instrs[instr].clone();

    let node = graph.terms.opaque_node(data.op, operands);
    let rewriter = graph.terms.setting.rewriter;
    let Some((verdict, rule)) = rewriter.rewrite_effect(&mut graph.terms, node) else {
        return false;
    };
    match verdict {
        Verdict::Replace(classes) => {
            let fits = |(val, &class): (Val, &Id)| {
                graph.terms.floats(class)
                    && graph.terms.ty(graph.terms.sort_of(class)) == graph.skeleton.vals[val].ty
            };
            if classes.len() != data.results().len() || !data.results().zip(&classes).all(fits) {
                return false;
            }
            for (val, &class) in data.results().zip(&classes) {
                let by = graph.term_value(class);
                graph.replace_value(val, by, rule);
            }
        }
        Verdict::Erase if data.results().len() > 0 => {
            graph.skeleton.instrs[instr].is_expendable = true;
            return false;
        }
        Verdict::Erase => {}
    }
    graph.skeleton.instrs[instr].state = State::Removed;
    graph.note(rule, Some(instr), None);
    true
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
