//! Shows nodes as the ops that they stand for, to the rules that name their ops.
//!
//! A scalar node can be read in several ways: with commutative operands in either order, as a
//! greater-than, or as an op with an implied constant. A constant is read in every dialect.

use std::rc::Rc;

use ahash::AHashMap;
use smallvec::SmallVec;

use super::frame::{Trail, View};
use super::search::Search;
use crate::dialect::scalar::{self, Family, Flags, Operand};
use crate::egraph::terms::{Id, Kind, Node, Sort, Terms};
use crate::ir::{Attr, OpName, Type};
use crate::pdl::bytecode::{Block, Entry, Instr, Reg, Step};

/// One op that a scalar node or a constant can be read as.
type Reading = (OpName, Attr, SmallVec<[Operand; 3]>);

/// The readings of the scalar nodes and constants of one graph.
#[derive(Default)]
pub(super) struct Readings {
    scalars: AHashMap<(u32, Sort), Rc<[Reading]>>,
    constants: AHashMap<Node, Rc<[Reading]>>,
}

impl Readings {
    fn of(&mut self, terms: &Terms, node: Node) -> Rc<[Reading]> {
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
        && terms.resolve(id) == terms.find(id)
}

impl Search<'_, '_> {
    /// Matches the rules of `entry` at a node. `class` is none for an op with effects.
    pub fn start_at_op(&mut self, entry: Entry, node: Node, class: Option<Id>) {
        for step in self.program.steps(self.program.entry(entry)) {
            if let Instr::EachOp { out, named, .. } = step.instr {
                self.each_view(
                    step,
                    node,
                    Arrival { class, through: None, out, named },
                    Trail::START,
                );
            }
        }
    }

    /// Continues with each op that defines `class`.
    pub fn each_op(&mut self, step: &Step, class: Id, out: Reg, named: bool, trail: Trail) {
        let terms = self.terms;
        let refinements =
            terms.refinements(class).map(|target| (terms.resolve(target), trail.crossing()));
        for (holder, trail) in [(class, trail)].into_iter().chain(refinements) {
            for node in terms.members(holder).map(|id| terms.node(id)) {
                let Kind::Result(index) = node.kind() else {
                    self.each_view(
                        step,
                        node,
                        Arrival { class: Some(class), through: None, out, named },
                        trail,
                    );
                    continue;
                };
                let tuple = terms.find(node.operands()[0]);
                let arrival =
                    Arrival { class: Some(tuple), through: Some((index, class)), out, named };
                for id in terms.members(tuple) {
                    self.each_view(step, terms.node(id), arrival, trail);
                }
            }
        }
    }

    /// Continues with each op that uses `class`.
    pub fn each_user(&mut self, step: &Step, class: Id, out: Reg, named: bool, trail: Trail) {
        for id in self.users.into_iter().flat_map(|users| users.of(class)) {
            let arrival = Arrival { class: Some(self.terms.find(id)), through: None, out, named };
            self.each_view(step, self.terms.node(id), arrival, trail);
        }
    }

    fn case_for(&self, step: &Step, named: bool, name: OpName) -> Option<Block> {
        match named {
            true => self.program.case(step, self.matcher.linked.name_key(name)?),
            false => Some(step.then),
        }
    }

    fn each_view(&mut self, step: &Step, node: Node, arrival: Arrival, trail: Trail) {
        let terms = self.terms;
        if !self.visit() {
            return;
        }
        match node.kind() {
            Kind::Opaque(op) => {
                let op = terms.op(op);
                let Some(block) = self.case_for(step, arrival.named, op.name) else { return };
                let mut operands = terms.all_operands(node);
                operands.iter_mut().for_each(|operand| *operand = terms.find(*operand));
                let parts = (op.name, op.properties, op.attributes);
                self.run_on_view(block, parts, &operands, &op.results, arrival, trail);
                if node.is_commutative() && operands[0] != operands[1] {
                    self.run_on_view(
                        block,
                        parts,
                        &[operands[1], operands[0]],
                        &op.results,
                        arrival,
                        trail,
                    );
                }
            }
            Kind::Scalar(_) | Kind::Constant | Kind::Poison => {
                let readings = self.matcher.readings.borrow_mut().of(terms, node);
                let trail = self.pass(node, Flags::empty(), trail);
                for reading in readings.iter() {
                    if let Some(block) = self.case_for(step, arrival.named, reading.0) {
                        self.run_on_reading(block, node, reading, arrival, trail);
                    }
                }
            }
            Kind::Leaf | Kind::Result(_) | Kind::Pack => {}
        }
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
            if let Some((operands, count)) = op_operands(terms, &children, &reading.2) {
                let parts = (reading.0, reading.1, Attr::EMPTY);
                self.run_on_view(
                    block,
                    parts,
                    &operands[..count],
                    &[terms.ty(node.sort())],
                    arrival,
                    trail,
                );
            }
        }
    }

    fn run_on_view(
        &mut self,
        block: Block,
        parts: (OpName, Attr, Attr),
        operands: &[Id],
        types: &[Type],
        arrival: Arrival,
        trail: Trail,
    ) {
        let frame = &mut *self.frame;
        let before = (frame.matches.len(), frame.lists.len(), frame.views.len());
        let view = View {
            name: parts.0,
            properties: parts.1,
            attributes: parts.2,
            operands: frame.list_of_classes(operands.iter().copied()),
            types: frame.list(types.iter().map(|ty| ty.0)),
            class: arrival.class,
            through: arrival.through,
            results: None,
        };
        frame.set_view(arrival.out, view);
        self.run(block, trail);
        // What no match refers to is given back.
        if self.frame.matches.len() == before.0 {
            self.frame.lists.truncate(before.1);
            self.frame.views.truncate(before.2);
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
