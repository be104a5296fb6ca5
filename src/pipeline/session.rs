//! An e-graph that a caller owns: add terms, run the rules, and ask.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use ahash::AHashMap;
use smallvec::SmallVec;

use super::Optimizer;
use crate::dialect::scalar::{Bits, Lane};
use crate::egraph::matcher::{Description, Linked, Matcher};
use crate::egraph::terms::{Id, OpaqueId, Setting, Terms};
use crate::egraph::{Explanation, Expression, FreeTerms, Stop};
use crate::ir::{Attr, Context, Error, Type};

/// A term of one [`EGraph`]. Giving it to another is a mistake, and may cause a panic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(Id);

type Types = SmallVec<[Type; 4]>;

/// What the terms of a graph borrow.
struct Owner {
    optimizer: Arc<Optimizer>,
    cx: Arc<Context>,
    linked: Arc<Linked>,
    matcher: Matcher,
    /// Of the run that is under way.
    deadline: Rc<Cell<Option<Instant>>>,
    stop: Box<dyn Fn() -> bool>,
}

self_cell::self_cell! {
    struct Graph {
        owner: Owner,
        #[covariant]
        dependent: FreeTerms,
    }
}

/// An e-graph of terms, under the rules, costs and limits of an [`Optimizer`].
///
/// ```
/// use std::sync::Arc;
/// use satura::ir::Context;
/// use satura::{Dialects, EGraph, Optimizer, Rules};
///
/// let rules = Rules::parse(
///     "Pattern Twice => replace op<my.flip>(op<my.flip>(x: Value)) with x;",
/// )?;
/// let mut dialects = Dialects::default();
/// dialects.add_pure("my.flip");
/// let cx = Arc::new(Context::new(dialects));
/// let ty = cx.int_type(8);
///
/// let mut graph = EGraph::new(&Optimizer::with_rules(rules), cx)?.with_explanations();
/// let a = graph.input("%a", ty);
/// let once = graph.op("my.flip", &[a], ty)?;
/// let twice = graph.op("my.flip", &[once], ty)?;
/// graph.run();
///
/// assert!(graph.are_equal(twice, a));
/// let why = graph.explain(twice, a).unwrap();
/// assert_eq!(why.to_string(), "   my.flip(my.flip(%a))\n = %a    by Twice");
/// # Ok::<(), satura::Error>(())
/// ```
pub struct EGraph {
    graph: Graph,
    explains: bool,
    /// For each name, the ops without attributes that were added, by their operand and result types.
    plain_ops: AHashMap<Box<str>, Vec<(Types, OpaqueId)>>,
}

impl EGraph {
    /// An empty graph for the types and attributes of `cx`.
    ///
    /// # Errors
    /// If a rule asks for what the facts of its ops rule out.
    pub fn new(optimizer: &Optimizer, cx: Arc<Context>) -> Result<Self, Error> {
        let linked = Linked::new(optimizer.rules(), &cx)?;
        Ok(Self::empty(Arc::new(optimizer.clone()), cx, linked, false))
    }

    fn empty(
        optimizer: Arc<Optimizer>,
        cx: Arc<Context>,
        linked: Arc<Linked>,
        explains: bool,
    ) -> Self {
        let (matcher, deadline) = (linked.rewriter(), Rc::new(Cell::new(None)));
        let (settings, due) = (optimizer.clone(), deadline.clone());
        let stop = Box::new(move || settings.is_over(due.get()));
        let graph = Graph::new(Owner { optimizer, cx, linked, matcher, deadline, stop }, |owner| {
            let Optimizer { built_in, effort, .. } = *owner.optimizer;
            let (cx, rewriter, cost) = (&*owner.cx, &owner.matcher, &*owner.optimizer.cost);
            let setting =
                Setting { cx, rewriter, cost, effort, built_in, index_bits: None, trace: false };
            let mut terms = FreeTerms::new(setting, explains);
            terms.terms.stop = &*owner.stop;
            terms
        });
        Self { graph, explains, plain_ops: AHashMap::new() }
    }

    /// An empty graph like this one, which records what [`EGraph::explain`] needs. That takes time
    /// and memory.
    #[must_use]
    pub fn with_explanations(mut self) -> Self {
        self.explains = true;
        self.clear();
        self
    }

    /// Drops all terms. That is quicker than making a new graph.
    pub fn clear(&mut self) {
        let Owner { optimizer, cx, linked, .. } = self.graph.borrow_owner();
        *self = Self::empty(optimizer.clone(), cx.clone(), linked.clone(), self.explains);
    }

    /// The context of its types and attributes.
    pub fn context(&self) -> &Context {
        &self.graph.borrow_owner().cx
    }

    /// Adds a value of which nothing is known, and which prints as `name`.
    pub fn input(&mut self, name: &str, ty: Type) -> Term {
        Term(self.graph.with_dependent_mut(|_, free| free.input(name, ty)))
    }

    /// Adds an integer constant. A vector or a tensor has it in each position.
    ///
    /// # Errors
    /// If the type holds no integers.
    pub fn integer(&mut self, value: i64, ty: Type) -> Result<Term, Error> {
        self.graph.with_dependent_mut(|owner, free| {
            let sort = free.terms.sort(ty);
            let lane = Some(free.terms.lane(sort))
                .filter(|lane| matches!(lane, Lane::Int(_) | Lane::Index));
            let fault = || Error::new(format!("`{}` holds no integers", owner.cx.show_type(ty)));
            let width = lane.and_then(|lane| lane.width()).ok_or_else(fault)?;
            Ok(Term(free.terms.add_bits(sort, Bits::from_i64(width, value))))
        })
    }

    /// Adds an op with one result and no attributes.
    ///
    /// # Errors
    /// If the op has effects, or its facts rule out these operands or this result.
    pub fn op(&mut self, name: &str, operands: &[Term], result: Type) -> Result<Term, Error> {
        let mut types: Types = operands.iter().map(|&it| self.type_of(it)).collect();
        types.push(result);
        let known = self.plain_ops.get(name).and_then(|ops| ops.iter().find(|op| op.0 == types));
        let op = match known {
            Some(&(_, op)) => op,
            None => {
                let op = self.intern(name, operands, &[], &[result])?;
                self.plain_ops.entry(name.into()).or_default().push((types, op));
                op
            }
        };
        Ok(Term(self.apply(op, operands)[0]))
    }

    /// Adds any op without effects or regions, and returns its results.
    ///
    /// # Errors
    /// If the op has effects, or its facts rule out these operands, attributes or results.
    pub fn op_with(
        &mut self,
        name: &str,
        operands: &[Term],
        attributes: &[(&str, Attr)],
        results: &[Type],
    ) -> Result<Vec<Term>, Error> {
        let op = self.intern(name, operands, attributes, results)?;
        Ok(self.apply(op, operands).into_iter().map(Term).collect())
    }

    fn apply(&mut self, op: OpaqueId, operands: &[Term]) -> SmallVec<[Id; 2]> {
        let operands: SmallVec<[Id; 4]> = operands.iter().map(|term| term.0).collect();
        self.graph.with_dependent_mut(|_, free| free.apply(op, &operands))
    }

    fn intern(
        &mut self,
        name: &str,
        operands: &[Term],
        attributes: &[(&str, Attr)],
        results: &[Type],
    ) -> Result<OpaqueId, Error> {
        let description = Description {
            name: self.context().intern_name(name),
            operands: operands.iter().map(|&term| [self.type_of(term)][..].into()).collect(),
            attributes: attributes.iter().map(|&(name, value)| (name.into(), value)).collect(),
            results: Some(results.iter().map(|&ty| [ty][..].into()).collect()),
            donor: None,
        };
        let op = description.complete(self.context()).map_err(Error::new)?;
        self.graph.with_dependent_mut(|_, free| {
            let op = free.terms.intern_op(op);
            let fault = || Error::new(format!("`{name}` is not known to be free of effects"));
            free.terms.is_pure(op).then_some(op).ok_or_else(fault)
        })
    }

    /// The type of a term.
    pub fn type_of(&self, term: Term) -> Type {
        let terms = &self.graph.borrow_dependent().terms;
        terms.ty(terms.sort_of(term.0))
    }

    /// Runs the rules until they run dry or reach a limit. Terms may be added, and it run again.
    pub fn run(&mut self) -> Stop {
        self.run_until(&|_| false)
    }

    /// [`EGraph::run`], which stops as soon as two terms are equal. Returns whether they are.
    pub fn run_until_equal(&mut self, a: Term, b: Term) -> bool {
        self.run_until(&|terms| terms.common_refinement(a.0, b.0).is_some());
        self.are_equal(a, b)
    }

    fn run_until(&mut self, is_done: &dyn Fn(&Terms) -> bool) -> Stop {
        self.graph.with_dependent_mut(|owner, free| {
            owner.deadline.set(owner.optimizer.deadline());
            let stop = free.saturate(owner.optimizer.limits, is_done);
            owner.deadline.set(None);
            stop
        })
    }

    /// Whether the rules have shown two terms to be equal wherever both are defined and neither is
    /// poison. False says only that they have not.
    pub fn are_equal(&self, a: Term, b: Term) -> bool {
        let terms = &self.graph.borrow_dependent().terms;
        terms.common_refinement(terms.resolve(a.0), terms.resolve(b.0)).is_some()
    }

    /// The term that stands for the e-class of `term`, until the graph changes. The terms of a class
    /// agree on all inputs, poison included.
    pub fn find(&self, term: Term) -> Term {
        Term(self.graph.borrow_dependent().terms.resolve(term.0))
    }

    /// The rewrites that lead from `a` to `b`. `None` if they are not known to be equal, the graph is
    /// not one [with explanations](EGraph::with_explanations), or the chain is too long to find.
    pub fn explain(&self, a: Term, b: Term) -> Option<Explanation> {
        self.graph.with_dependent(|owner, free| free.explain(owner.optimizer.rules(), a.0, b.0))
    }

    /// The cheapest term that may stand for `term`, and its cost. Shared parts are paid for once.
    pub fn extract(&mut self, term: Term) -> Option<(Arc<Expression>, u64)> {
        self.graph.with_dependent_mut(|_, free| free.extract(term.0))
    }

    /// How many e-nodes there are.
    pub fn node_count(&self) -> usize {
        self.graph.borrow_dependent().terms.size()
    }

    /// How many e-classes there are.
    pub fn class_count(&self) -> usize {
        self.graph.borrow_dependent().terms.class_count()
    }
}
