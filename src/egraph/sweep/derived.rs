//! Lets a dialect's rules replace an op by values derived from the ops that define its operands.
//!
//! An op that a rule adds is visited at once, so the rules apply to it in turn. It goes before the op
//! that is being visited, or at the end of another block.

use smallvec::SmallVec;

use super::Sweep;
use crate::dialect::scalar::{self, Family, Flags, Operator};
use crate::dialect::{self, Definition, Editor, Known, Permissions, Simplified, Term, TermList};
use crate::egraph::RegionGraph;
use crate::egraph::analysis::{self, Facts};
use crate::egraph::memory::Loaded;
use crate::egraph::passes::Invalidated;
use crate::egraph::skeleton::{Blk, Exit, InstrId, Skeleton, Source, State, Val};
use crate::egraph::terms::{Cause, Id, Kind, OpaqueId, OpaqueOp};
use crate::ir::{Attr, Context, Type};

const DERIVED: Cause = Cause::Engine("derived-from-definition");

/// How many rules may be under way, one within the other. The next sweep goes on from there.
const MAX_DEPTH: u32 = 24;

/// Where added ops go.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Position {
    #[default]
    BeforeCurrent,
    /// The end of a block that the sweep has passed.
    Behind,
    /// The end of a block that the sweep has yet to reach, and where it will visit them.
    Ahead,
}

/// The state of the rules of dialects in one sweep.
#[derive(Default)]
pub(super) struct Derived {
    position: Position,
    depth: u32,
    /// The place in its block of the op that the sweep is at.
    current: usize,
    /// The ops for the current block, each with the place that it goes before.
    added: Vec<(usize, InstrId)>,
    /// The types of the region's results.
    returned: SmallVec<[Type; 2]>,
}

/// The graph as a dialect sees it, adding to `block` on behalf of the op `instr`.
pub(in crate::egraph) struct Site<'s, 'g, 'a> {
    sweep: &'s mut Sweep<'g, 'a>,
    instr: InstrId,
    block: Blk,
}

/// A class as a dialect names it.
pub(in crate::egraph) fn term(class: Id) -> Term {
    Term(usize::from(class) as u32)
}

impl<'g, 'a> Sweep<'g, 'a> {
    pub(super) fn prepare_derived(&mut self) {
        let skeleton = &self.graph.skeleton;
        let exit = self
            .graph
            .flow
            .order
            .iter()
            .rfind(|&&block| skeleton.blocks[block].exit == Exit::Return);
        let results = exit.map_or(&[][..], |&block| skeleton.exit_operands(block));
        self.derived.returned = results.iter().map(|&val| skeleton.vals[val].ty).collect();
    }

    /// The types of the region's results.
    pub(in crate::egraph) fn returned_types(&self) -> &[Type] {
        &self.derived.returned
    }

    /// Visits the ops of a block, and lists those that rules add on the way.
    pub(super) fn visit_all(&mut self, block: Blk) {
        self.derived.current = 0;
        while let Some(&instr) = self.graph.skeleton.blocks[block].instrs.get(self.derived.current)
        {
            self.visit(instr, block);
            self.derived.current += 1;
        }
        if self.derived.added.is_empty() {
            return;
        }
        let mut added = self.derived.added.drain(..).peekable();
        let instrs = &mut self.graph.skeleton.blocks[block].instrs;
        for (at, instr) in std::mem::take(instrs).into_iter().enumerate() {
            instrs.extend(std::iter::from_fn(|| Some(added.next_if(|new| new.0 == at)?.1)));
            instrs.push(instr);
        }
    }

    /// The place just before an op that is being visited.
    pub(in crate::egraph) fn site(&mut self, instr: InstrId) -> Site<'_, 'g, 'a> {
        let block = self.graph.skeleton.instrs[instr].block;
        Site { sweep: self, instr, block }
    }

    /// Lets `edit` add ops at the end of `block`, on behalf of the op that is being visited.
    pub(in crate::egraph) fn edit_end_of<T>(
        &mut self,
        block: Blk,
        instr: InstrId,
        edit: impl FnOnce(&mut dyn Editor<'a>) -> T,
    ) -> T {
        let is_ahead = self.graph.flow.retreats(block, self.graph.skeleton.instrs[instr].block);
        self.derived.position = if is_ahead { Position::Ahead } else { Position::Behind };
        let rank = self.rank;
        let result = edit(&mut Site { sweep: self, instr, block });
        (self.derived.position, self.rank) = (Position::BeforeCurrent, rank);
        result
    }

    /// Offers an op without effects to the rules of its dialect. Returns whether it is gone.
    pub(super) fn simplify_by_dialect(&mut self, instr: InstrId, operands: &[Id]) -> bool {
        if self.derived.depth >= MAX_DEPTH {
            self.invalidated |= Invalidated::VALUES;
            return false;
        }
        let (op, rank) = (self.graph.skeleton.instrs[instr].op, self.rank);
        let definition = definition_of(self.graph, op, operands);
        self.derived.depth += 1;
        let simplified = dialect::simplify(&definition, &mut self.site(instr));
        self.derived.depth -= 1;
        let results = match simplified {
            Some(Simplified::Results(results)) => results,
            Some(Simplified::NonZero) => {
                learn_nonzero(self.graph, op, operands);
                return false;
            }
            None => return false,
        };
        let classes: SmallVec<[Id; 4]> =
            results.iter().map(|&t| class_of_term(self.graph, t)).collect();
        let types =
            classes.iter().map(|&class| self.graph.terms.ty(self.graph.terms.sort_of(class)));
        if !types.eq(definition.results) {
            return false;
        }
        // Terms that earlier sweeps built over a floating op follow, unless a new op had to be pinned.
        let data = &self.graph.skeleton.instrs[instr];
        let was_floating = data.state == State::Floating && data.node.is_some();
        if let (&[class], true) = (&classes[..], was_floating && self.rank == rank) {
            let node = self.graph.terms.op_node(op, operands);
            let own = self.graph.terms.add(node);
            self.graph.terms.replace(own, class, DERIVED);
        }
        for (val, &class) in self.graph.skeleton.instrs[instr].results().zip(&classes) {
            let by = self.graph.term_value(class);
            self.graph.replace_value(val, by, DERIVED);
        }
        self.graph.skeleton.instrs[instr].state = State::Removed;
        self.graph.note(DERIVED, Some(instr), classes.first().copied());
        true
    }

    /// The only edge that a terminator can take, if the rules of its dialect can tell.
    pub(super) fn edge_by_dialect(&mut self, instr: InstrId, operands: &[Id]) -> Option<usize> {
        self.graph.shape(instr).has_rules.then_some(())?;
        let definition = definition_of(self.graph, self.graph.skeleton.instrs[instr].op, operands);
        let edges = self.graph.skeleton.blocks[self.graph.skeleton.instrs[instr].block].edges.len();
        dialect::taken_edge(&definition, &self.site(instr)).filter(|&edge| edge < edges)
    }
}

/// The class that a dialect means.
pub(in crate::egraph) fn class_of_term(graph: &RegionGraph, term: Term) -> Id {
    graph.terms.resolve(Id::from(term.0 as usize))
}

/// An op as a dialect sees it.
pub(in crate::egraph) fn definition_of<'a>(
    graph: &RegionGraph<'a>,
    op: OpaqueId,
    operands: &[Id],
) -> Definition<'a> {
    let (cx, op) = (graph.cx(), graph.terms.op(op));
    Definition {
        cx,
        name: cx.name(op.name),
        properties: op.properties,
        attributes: op.attributes,
        operands: operands.iter().map(|&class| term(graph.terms.resolve(class))).collect(),
        results: op.results.clone(),
        result: 0,
    }
}

fn learn_nonzero(graph: &mut RegionGraph, op: OpaqueId, operands: &[Id]) {
    let node = graph.terms.op_node(op, operands);
    let class = graph.terms.add_input(node);
    let (lane, bits) =
        (graph.terms.lane(graph.terms.sort_of(class)), graph.terms.setting.index_bits);
    let (any, zero) = (Facts::unknown(lane), Facts::of_word(lane, 0));
    if let Some((nonzero, _)) = analysis::narrow(Operator::Eq, lane, false, &any, &zero, bits) {
        graph.terms.learn(class, &nonzero);
    }
}

impl<'a> Site<'_, '_, 'a> {
    fn graph(&self) -> &RegionGraph<'a> {
        self.sweep.graph
    }

    fn source(&self, term: Term) -> Option<(Val, Source)> {
        let val = self.graph().leaf_value(class_of_term(self.graph(), term))?;
        Some((val, self.graph().skeleton.vals.get(val)?.source))
    }

    fn pinned_definition(&self, instr: InstrId) -> Option<Definition<'a>> {
        let data = &self.graph().skeleton.instrs[instr];
        self.graph().terms.permissions(data.op).contains(Permissions::INTERPRET).then_some(())?;
        let operands = data.operands.iter().map(|&val| self.graph().known_class(val));
        let operands: SmallVec<[Id; 4]> = operands.collect::<Option<_>>()?;
        Some(definition_of(self.graph(), data.op, &operands))
    }

    fn values(&mut self, terms: &[Term]) -> SmallVec<[Val; 4]> {
        let graph = &mut *self.sweep.graph;
        terms.iter().map(|&term| graph.term_value(class_of_term(graph, term))).collect()
    }

    fn add(&mut self, op: OpaqueId, operands: SmallVec<[Val; 4]>, results: &[Type]) -> TermList {
        let (sweep, block) = (&mut *self.sweep, self.block);
        let cause = &sweep.graph.skeleton.instrs[self.instr];
        let place = (cause.origin, cause.location, block);
        let instr = sweep.graph.add_instr(op, operands, results.iter().copied(), place);
        let (position, rank) = (sweep.derived.position, sweep.graph.skeleton.blocks[block].rank);
        let results = sweep.graph.skeleton.instrs[instr].results();
        if position == Position::Ahead {
            sweep.graph.skeleton.instrs[instr].state = State::Pinned;
            results.clone().for_each(|val| _ = sweep.graph.define_leaf_at(val, block, rank));
        } else {
            // A leaf must rank below those of the blocks that its own dominates.
            if position == Position::Behind {
                sweep.rank = rank - 1;
            }
            sweep.visit(instr, block);
        }
        match position {
            Position::BeforeCurrent => sweep.derived.added.push((sweep.derived.current, instr)),
            _ => sweep.graph.skeleton.blocks[block].instrs.push(instr),
        }
        results.filter_map(|val| sweep.graph.known_class(val)).map(term).collect()
    }
}

impl<'a> Editor<'a> for Site<'_, '_, 'a> {
    fn cx(&self) -> &'a Context {
        self.graph().cx()
    }

    fn ty(&self, term: Term) -> Type {
        self.graph().terms.ty(self.graph().terms.sort_of(class_of_term(self.graph(), term)))
    }

    fn word(&self, term: Term) -> Option<u64> {
        self.graph().terms.word(class_of_term(self.graph(), term))
    }

    fn definition(&self, term: Term) -> Option<Definition<'a>> {
        let (graph, terms) = (self.graph(), &self.graph().terms);
        if let Some((val, source)) = self.source(term) {
            let Source::Result(instr) = source else { return None };
            let result = graph.skeleton.instrs[instr].results().position(|own| own == val)?;
            return Some(Definition { result, ..self.pinned_definition(instr)? });
        }
        let node = terms.form(class_of_term(graph, term));
        let (node, result) = match node.kind() {
            Kind::Result(at) => (terms.form(terms.resolve(node.operands()[0])), at as usize),
            _ => (node, 0),
        };
        let Kind::Opaque(op) = node.kind() else { return None };
        Some(Definition { result, ..definition_of(graph, op, &terms.all_operands(node)) })
    }

    fn choices(&self, value: Term) -> Option<TermList> {
        let (graph, skeleton) = (self.graph(), &self.graph().skeleton);
        let node = graph.terms.form(class_of_term(graph, value));
        if node.operator() == Some(Operator::Select) {
            return Some(
                node.operands()[1..].iter().map(|&c| term(graph.terms.resolve(c))).collect(),
            );
        }
        let (arg, Source::Argument(block)) = self.source(value)? else { return None };
        if block == Skeleton::ENTRY {
            return Some(TermList::new());
        }
        let data = &skeleton.blocks[block];
        let port = data.args[data.fixed..].binary_search(&arg).ok().filter(|_| !data.is_sealed)?;
        let edges = graph.flow.predecessors(block).iter().map(|&at| skeleton.edge(at));
        let passed = edges.filter(|edge| !edge.is_dead).map(|edge| edge.args.get(port));
        let choices: TermList =
            passed.map(|val| graph.known_class(*val?).map(term)).collect::<Option<_>>()?;
        (!choices.is_empty()).then_some(choices)
    }

    fn known(&self, value: Term) -> Option<Known<'a>> {
        let (_, Source::Result(load)) = self.source(value)? else { return None };
        let now = |&class: &Id| term(self.graph().terms.resolve(class));
        Some(match self.graph().memory.loaded(load)? {
            Loaded::Same(class) => Known::Same(now(class)),
            Loaded::Parts(parts) => Known::Parts(parts.iter().map(now).collect()),
            &Loaded::LeftBy(call, operand) => {
                Known::LeftBy { call: self.pinned_definition(call)?, operand }
            }
        })
    }

    fn is_returned(&self, ty: Type) -> bool {
        self.sweep.returned_types().contains(&ty)
    }

    fn constant(&mut self, ty: Type, word: u64) -> Term {
        let sort = self.sweep.graph.terms.sort(ty);
        term(self.sweep.graph.terms.add_word(sort, word))
    }

    fn scalar(&mut self, how: (Family, Operator), operands: &[Term], result: Type) -> Option<Term> {
        let (from, unknown) = (self.ty(*operands.first()?), [None; 3]);
        let known = unknown.get(..operands.len())?;
        let spelled = scalar::spell(self.cx(), how.0, how.1, Flags::empty(), from, result, known)?;
        let operands = self.values(operands);
        let (op, operands) = self.sweep.graph.intern_spelled(&spelled, &operands, result);
        self.add(op, operands, &[result]).pop()
    }

    fn op(
        &mut self,
        name: &str,
        properties: Attr,
        operands: &[Term],
        results: &[Type],
    ) -> TermList {
        let types = operands.iter().map(|&term| self.ty(term)).collect();
        let op = OpaqueOp::new(self.cx().intern_name(name), properties, types, results);
        let (op, operands) = (self.sweep.graph.terms.intern_op(op), self.values(operands));
        self.add(op, operands, results)
    }

    fn set_properties(&mut self, term: Term, properties: Attr) {
        let Some((_, Source::Result(instr))) = self.source(term) else { return };
        let graph = &mut *self.sweep.graph;
        let op = OpaqueOp { properties, ..graph.terms.op(graph.skeleton.instrs[instr].op).clone() };
        let op = graph.terms.intern_op(op);
        graph.shape_of(op);
        graph.skeleton.instrs[instr].op = op;
    }
}
