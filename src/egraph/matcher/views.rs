//! Shows nodes as the ops that they stand for, to the rules that name their ops.
//!
//! A scalar node can be read in several ways: with commutative operands in either order, as a
//! greater-than, or as an op with an implied constant. A constant is read in every dialect.

use std::rc::Rc;

use ahash::AHashMap;
use smallvec::SmallVec;

use super::frame::{List, Trail, View};
use super::search::Search;
use crate::dialect::scalar::{self, Family, Flags, Operand};
use crate::egraph::terms::{Id, Kind, Node, OpaqueId, Sort, Terms};
use crate::ir::{Attr, OpName};
use crate::pdl::bytecode::{Block, Case, Entry, Instr, Reg, Step};

/// One op that a scalar node or a constant can be read as.
type Reading = (OpName, Attr, SmallVec<[Operand; 3]>);

/// The readings of the scalar nodes and constants of one graph.
#[derive(Default)]
pub(super) struct Readings {
    scalars: AHashMap<(u32, Sort), Rc<[Reading]>>,
    constants: AHashMap<Node, Rc<[Reading]>>,
}

impl Readings {
    pub fn of(&mut self, terms: &Terms, node: Node) -> Rc<[Reading]> {
        let (cx, ty) = (terms.setting.cx, terms.ty(node.sort()));
        if let Some(operator) = node.operator() {
            let from = terms.sort_of(node.operands()[0]);
            let spell = || {
                scalar::spellings(
                    cx,
                    node.family(),
                    operator,
                    terms.flags(node.sort()),
                    terms.ty(from),
                    ty,
                )
                .into()
            };
            return self.scalars.entry((node.head(), from)).or_insert_with(spell).clone();
        }
        let spell = || {
            let constant = terms.lookup(node).and_then(|class| terms.constant(class));
            let spelled = Family::ALL
                .into_iter()
                .filter_map(|family| scalar::spell_constant(cx, family, constant.as_ref()?, ty));
            let mut readings: Vec<Reading> =
                spelled.map(|op| (op.name, op.properties, SmallVec::new())).collect();
            readings.dedup();
            readings.into()
        };
        self.constants.entry(node).or_insert_with(spell).clone()
    }
}

/// How a node was come to.
#[derive(Clone, Copy)]
struct Arrival {
    /// The class that stands for the node's result or tuple; none for an op with effects.
    class: Option<Id>,
    /// The one of several results that was followed, and the class that stands for it.
    through: Option<(u32, Id)>,
    out: Reg,
    named: bool,
}

/// For each class, the nodes that have it as an operand.
pub(super) struct Users(Vec<(Id, Id)>);

impl Users {
    pub fn new(terms: &Terms) -> Self {
        let mut pairs = Vec::new();
        for id in (0..terms.node_count()).map(Id::from).filter(|&id| is_live_op(terms, id)) {
            pairs.extend(
                terms.all_operands(terms.node(id)).iter().map(|&operand| (terms.find(operand), id)),
            );
        }
        pairs.sort_unstable();
        pairs.dedup();
        Users(pairs)
    }

    fn of(&self, class: Id) -> impl Iterator<Item = Id> {
        let start = self.0.partition_point(|pair| pair.0 < class);
        self.0[start..].iter().take_while(move |pair| pair.0 == class).map(|pair| pair.1)
    }
}

/// Whether a node is an op whose class nothing has replaced.
pub(super) fn is_live_op(terms: &Terms, id: Id) -> bool {
    matches!(terms.node(id).kind(), Kind::Scalar(_) | Kind::Opaque(_))
        && terms.is_live(id)
        && !terms.is_above_pinned(id)
}

impl<'s> Search<'s, '_> {
    /// Matches the rules of `entry` at the node `id`.
    pub fn start_at_op(&mut self, entry: Entry, id: Id) {
        let class = self.terms.find(id);
        self.each_root(entry, Some(class), |search, step, arrival| {
            search.each_view(step, (class, id), arrival, search.start);
        });
    }

    /// Matches the rules at an op with effects, whose node is not in the graph.
    pub fn start_at_effect(&mut self, node: Node) {
        let Kind::Opaque(op) = node.kind() else { return };
        for entry in [Entry::General, Entry::Plain] {
            self.each_root(entry, None, |search, step, arrival| {
                if let Some(case) = search.case_for(step, arrival.named, search.terms.op(op).name) {
                    search.run_on_opaque(case.block, (op, node), arrival, Trail::START);
                }
            });
        }
    }

    fn each_root(
        &mut self,
        entry: Entry,
        class: Option<Id>,
        run: impl Fn(&mut Self, &Step, Arrival),
    ) {
        for step in self.program.steps(self.program.entry(entry)) {
            if let Instr::EachOp { out, named, .. } = step.instr {
                run(self, step, Arrival { class, through: None, out, named });
            }
        }
    }

    /// Continues with each op that defines `class`.
    pub fn each_op(&mut self, step: &Step, class: Id, out: Reg, named: bool, trail: Trail) {
        self.each_holder(class, trail, |search, holder, trail| {
            let terms = search.terms;
            for id in search.members(holder) {
                let node = terms.node(id);
                let Kind::Result(index) = node.kind() else {
                    let arrival = Arrival { class: Some(class), through: None, out, named };
                    search.each_view(step, (class, id), arrival, trail);
                    continue;
                };
                let Some(trail) = search.arrive(id, true, trail) else { continue };
                let tuple = terms.find(node.operands()[0]);
                let arrival =
                    Arrival { class: Some(tuple), through: Some((index, class)), out, named };
                search.passing(class, id, |search| {
                    terms
                        .members(tuple)
                        .for_each(|op| search.each_view(step, (tuple, op), arrival, trail));
                });
            }
        });
    }

    /// Continues with each op that uses `class`.
    pub fn each_user(&mut self, step: &Step, class: Id, out: Reg, named: bool, trail: Trail) {
        for id in self.users.into_iter().flat_map(|users| users.of(class)) {
            let user = self.terms.find(id);
            let arrival = Arrival { class: Some(user), through: None, out, named };
            self.each_view(step, (user, id), arrival, trail);
        }
    }

    #[inline]
    fn case_for(&self, step: &Step, named: bool, name: OpName) -> Option<&'s Case> {
        match named {
            true => self.program.case(step, self.matcher.linked.name_key(name)?),
            false => self.program.cases(step).first(),
        }
    }

    /// Continues with each op that the node `id`, which the class `via` has led to, can be read as.
    #[inline]
    fn each_view(&mut self, step: &Step, (via, id): (Id, Id), arrival: Arrival, trail: Trail) {
        let (terms, node) = (self.terms, self.terms.node(id));
        if !self.visit() {
            return;
        }
        let enter = |search: &mut Self, name| {
            let case = search.case_for(step, arrival.named, name)?;
            let trail = search.arrive(id, case.descends, trail)?;
            Some((
                case.block,
                Trail { is_guarded: trail.is_guarded || terms.cost(id).is_none(), ..trail },
            ))
        };
        match node.kind() {
            Kind::Opaque(op) => {
                if let Some((block, trail)) = enter(self, terms.op(op).name) {
                    self.passing(via, id, |search| {
                        search.run_on_opaque(block, (op, node), arrival, trail)
                    });
                }
            }
            Kind::Scalar(_) | Kind::Constant | Kind::Poison => {
                let readings = self.matcher.readings.borrow_mut().of(terms, node);
                for reading in readings.iter() {
                    let Some((block, trail)) = enter(self, reading.0) else { continue };
                    let trail = self.pass(node, Flags::empty(), trail);
                    self.passing(via, id, |search| {
                        search.run_on_reading(block, node, reading, arrival, trail)
                    });
                }
            }
            Kind::Leaf | Kind::Result(_) | Kind::Pack => {}
        }
    }

    fn run_on_opaque(
        &mut self,
        block: Block,
        (id, node): (OpaqueId, Node),
        arrival: Arrival,
        mut trail: Trail,
    ) {
        let (terms, op) = (self.terms, self.terms.op(id));
        let start = self.frame.lists.len();
        let mut push = |operands: &[Id]| {
            operands.iter().for_each(|&operand| self.frame.lists.push(terms.find(operand).0));
        };
        match node.operands() {
            [_, _, _] => push(&terms.all_operands(node)),
            operands => push(operands),
        }
        let (operands, captures) = self.frame.list_since(start).split_at(op.operands.len());
        // The rule does not see whether it drops what regions capture.
        trail.one_way |=
            self.frame.lists[captures.range()].iter().any(|&it| !terms.is_constant(Id(it)));
        let view = View {
            name: op.name,
            properties: op.properties,
            attributes: op.attributes,
            operands,
            types: self.frame.list(op.results.iter().map(|ty| ty.0)),
            captures,
            op: Some(id),
            class: arrival.class,
            through: arrival.through,
            results: None,
        };
        self.run_on_view(block, (view, arrival.out), start, trail);
    }

    fn run_on_reading(
        &mut self,
        block: Block,
        node: Node,
        reading: &Reading,
        arrival: Arrival,
        trail: Trail,
    ) {
        let terms = self.terms;
        let mut children = [0, 1, 2]
            .map(|at| node.operands().get(at).map_or(Id::from(0), |&child| terms.find(child)));
        let orders = 1 + usize::from(node.is_commutative() && children[0] != children[1]);
        for order in 0..orders {
            if order == 1 {
                children.swap(0, 1);
            }
            let Some((operands, count)) = op_operands(terms, &children, &reading.2) else {
                continue;
            };
            let start = self.frame.lists.len();
            let view = View {
                name: reading.0,
                properties: reading.1,
                attributes: Attr::EMPTY,
                operands: self.frame.list_of_classes(operands[..count].iter().copied()),
                types: self.frame.list([terms.ty(node.sort()).0]),
                captures: List::default(),
                op: None,
                class: arrival.class,
                through: arrival.through,
                results: None,
            };
            self.run_on_view(block, (view, arrival.out), start, trail);
        }
    }

    /// Runs `block` with a view in a register. Its lists begin at `start`.
    #[inline]
    fn run_on_view(&mut self, block: Block, (view, out): (View, Reg), start: usize, trail: Trail) {
        let (matches, views) = (self.frame.matches.len(), self.frame.views.len());
        self.frame.set_view(out, view);
        self.run(block, trail);
        // What no match refers to is given back.
        if self.frame.matches.len() == matches {
            self.frame.lists.truncate(start);
            self.frame.views.truncate(views);
        }
    }
}

/// The operands, and their number, of the op that reads a node's `children` as `sources` says, if it can.
fn op_operands(terms: &Terms, children: &[Id], sources: &[Operand]) -> Option<([Id; 3], usize)> {
    let mut operands = [None; 3];
    for (&child, source) in children.iter().zip(sources) {
        let fits = match *source {
            Operand::Input(at) => *operands[usize::from(at)].get_or_insert(child) == child,
            Operand::Zero => terms.bits(child)?.is_zero(),
            Operand::Ones => terms.bits(child)?.is_ones(),
        };
        fits.then_some(())?;
    }
    Some((
        operands.map(|operand| operand.unwrap_or(Id::from(0))),
        operands.iter().flatten().count(),
    ))
}
