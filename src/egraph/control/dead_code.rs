//! Removes what no effect and no result needs.
//!
//! Everything starts out dead, so values that only feed one another round a loop go, and so do
//! constructs that do nothing. A loop that may not end stays.

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use crate::dialect::{Permissions, Role};
use crate::egraph::RegionGraph;
use crate::egraph::memory::private_target;
use crate::egraph::passes::Invalidated;
use crate::egraph::queries::always_ends;
use crate::egraph::skeleton::{Blk, ConstructId, Exit, InstrId, Source, State, Val};
use crate::egraph::terms::{Cause, Id, Kind};
use crate::ir::{Effects, Entity, Table};

const DEAD_OP: Cause = Cause::Engine("dead-op");
const DEAD_ARGUMENT: Cause = Cause::Engine("dead-argument");
const DEAD_CONSTRUCT: Cause = Cause::Engine("dead-region");

/// For each class, the node that extraction has chosen.
type Chosen<'c> = &'c dyn Fn(Id) -> Option<Id>;

struct Liveness<'g, 'a> {
    graph: &'g RegionGraph<'a>,
    classes: FixedBitSet,
    arguments: FixedBitSet,
    instrs: FixedBitSet,
    constructs: FixedBitSet,
    open: Vec<Id>,
    /// The terminators of each construct's regions.
    yields: Table<ConstructId, SmallVec<[InstrId; 2]>>,
    /// The writes to each private object, which matter only if it is read.
    writes: ahash::AHashMap<InstrId, Vec<InstrId>>,
}

impl Liveness<'_, '_> {
    fn start(&mut self) {
        let (graph, skeleton) = (self.graph, &self.graph.skeleton);
        let mut roots = Vec::new();
        for &block in &graph.flow.order {
            for instr in skeleton.pinned(block).filter(|&instr| !is_removable(graph, instr)) {
                match private_target(graph, instr) {
                    Some(object) => self.writes.entry(object).or_default().push(instr),
                    None => roots.push(instr),
                }
            }
            let data = &skeleton.blocks[block];
            match (data.exit, data.terminator) {
                (Exit::Yield(construct), Some(instr)) => self.yields[construct].push(instr),
                (Exit::Enter(construct), _) if always_ends(graph, construct) => {}
                (Exit::Fall, _) | (_, None) => {}
                (_, Some(instr)) => roots.push(instr),
            }
        }
        for instr in roots {
            self.need_instr(instr);
        }
        for &block in graph.flow.order.iter().filter(|&&block| skeleton.blocks[block].is_sealed) {
            for &arg in &skeleton.blocks[block].args {
                self.need_argument(arg, block);
            }
        }
    }

    fn need_operands(&mut self, instr: InstrId) {
        let skeleton = &self.graph.skeleton;
        let operands = skeleton.instrs[instr].operands.iter();
        self.open.extend(operands.filter_map(|&val| skeleton.vals[val].class));
    }

    fn need_instr(&mut self, instr: InstrId) {
        if self.instrs.put(instr.index()) {
            return;
        }
        let (graph, skeleton) = (self.graph, &self.graph.skeleton);
        self.need_operands(instr);
        let block = skeleton.instrs[instr].block;
        self.need_construct(match skeleton.blocks[block].exit {
            Exit::Enter(own) if skeleton.constructs[own].enter == instr => Some(own),
            _ => skeleton.enclosing(block),
        });
        if !self.writes.is_empty() && matches!(graph.shape(instr).role, Role::Load(_)) {
            let writes =
                private_target(graph, instr).and_then(|object| self.writes.remove(&object));
            for write in writes.unwrap_or_default() {
                self.need_instr(write);
            }
        }
    }

    fn need_construct(&mut self, mut next: Option<ConstructId>) {
        let skeleton = &self.graph.skeleton;
        while let Some(construct) = next.filter(|construct| !self.constructs.put(construct.index()))
        {
            self.need_operands(skeleton.constructs[construct].enter);
            for instr in std::mem::take(&mut self.yields[construct]) {
                self.need_operands(instr);
            }
            next = skeleton.enclosing(skeleton.head(construct));
        }
    }

    fn need_argument(&mut self, arg: Val, block: Blk) {
        let (skeleton, flow) = (&self.graph.skeleton, &self.graph.flow);
        let data = &skeleton.blocks[block];
        if self.arguments.put(arg.index()) || data.is_removed {
            return;
        }
        self.need_construct(data.part_of);
        if let Some(tie) = skeleton.tie(arg) {
            self.need_instr(tie);
        }
        // Arguments are made in order, so they are sorted.
        if let Ok(port) = data.args[data.fixed..].binary_search(&arg) {
            let edges = flow.predecessors(block).iter();
            let incoming = edges.filter_map(|&at| skeleton.edge(at).args.get(port));
            self.open.extend(incoming.filter_map(|&val| skeleton.vals[val].class));
        }
    }

    fn propagate(&mut self, chosen: Option<Chosen>) {
        let (terms, skeleton) = (&self.graph.terms, &self.graph.skeleton);
        while let Some(class) = self.open.pop() {
            let class = terms.resolve(class);
            if self.classes.put(class.into()) {
                continue;
            }
            let node = terms.node(
                chosen.and_then(|chosen| chosen(class)).unwrap_or_else(|| terms.form_id(class)),
            );
            if node.kind() == Kind::Leaf {
                match skeleton.vals.get(Val(node.owner())).map(|data| data.source) {
                    Some(Source::Argument(block)) => self.need_argument(Val(node.owner()), block),
                    Some(Source::Result(instr)) => self.need_instr(instr),
                    _ => {}
                }
                continue;
            }
            self.open.extend(node.operands());
            // The other forms have the same leaves, but the input's keep its ops in their blocks.
            let others = terms.members(class).skip(1).take_while(|_| chosen.is_none());
            for id in others.filter(|&id| terms.is_input_form(id)) {
                self.open.extend(terms.node(id).operands());
            }
        }
    }
}

/// Whether a pinned op may go if its results are unused.
fn is_removable(graph: &RegionGraph, instr: InstrId) -> bool {
    let data = &graph.skeleton.instrs[instr];
    let is_quiet = (Effects::READ | Effects::ALLOCATE).contains(data.effects);
    data.is_expendable || is_quiet && graph.shape(instr).may(Permissions::DROP)
}

/// Removes the ops, arguments and constructs that nothing needs, through any form of a class or
/// else through the `chosen` one.
pub(in crate::egraph) fn remove_dead_code(
    graph: &mut RegionGraph,
    chosen: Option<Chosen>,
) -> Invalidated {
    let skeleton = &graph.skeleton;
    let mut live = Liveness {
        graph,
        classes: FixedBitSet::with_capacity(graph.terms.node_count()),
        arguments: FixedBitSet::with_capacity(skeleton.vals.len()),
        instrs: FixedBitSet::with_capacity(skeleton.instrs.len()),
        constructs: FixedBitSet::with_capacity(skeleton.constructs.len()),
        open: Vec::new(),
        yields: Table::filled(skeleton.constructs.len(), SmallVec::new()),
        writes: ahash::AHashMap::default(),
    };
    live.start();
    live.propagate(chosen);
    let Liveness { classes, arguments, instrs, constructs, .. } = live;

    let mut invalidated = Invalidated::empty();
    let mut first_needed = vec![None; if graph.flow.order.len() > 1 { classes.len() } else { 0 }];
    for position in 0..graph.flow.order.len() {
        let block = graph.flow.order[position];
        let mut list = std::mem::take(&mut graph.skeleton.blocks[block].instrs);
        graph.skeleton.blocks[block].work = 0;
        list.retain(|&instr| match graph.skeleton.instrs[instr].state {
            State::Removed => false,
            State::Pinned if instrs.contains(instr.index()) => true,
            State::Pinned => {
                invalidated |= remove_pinned(graph, instr);
                false
            }
            State::Floating | State::Replaced => {
                keep_pure(graph, instr, &classes, &mut first_needed)
            }
        });
        graph.skeleton.blocks[block].instrs = list;
        invalidated |= remove_dead_arguments(graph, block, &arguments);
    }
    for position in 0..graph.flow.order.len() {
        let block = graph.flow.order[position];
        if let Exit::Enter(construct) = graph.skeleton.blocks[block].exit
            && !constructs.contains(construct.index())
        {
            graph.skeleton.bypass(construct, []);
            invalidated |= graph.note_edges(DEAD_CONSTRUCT, block, None);
        }
    }
    invalidated
}

fn remove_pinned(graph: &mut RegionGraph, instr: InstrId) -> Invalidated {
    graph.skeleton.instrs[instr].state = State::Removed;
    graph.note(DEAD_OP, Some(instr), None);
    // It may have been all that let an object escape, or that read it.
    Invalidated::values_if(graph.memory.has_objects() && !graph.shape(instr).is_term)
}

/// Whether a pure op's class is needed. If no block above has needed it, that is work here.
fn keep_pure(
    graph: &mut RegionGraph,
    instr: InstrId,
    classes: &FixedBitSet,
    first_needed: &mut [Option<Blk>],
) -> bool {
    let (terms, data) = (&graph.terms, &graph.skeleton.instrs[instr]);
    let block = data.block;
    let is_forwarded = data.node.is_some_and(|id| terms.resolve(id) != terms.find(id));
    let (mut is_needed, mut work) = (false, 0);
    for class in data.results().filter_map(|val| graph.known_class(val)) {
        if !classes.contains(class.into()) || terms.is_constant(class) {
            continue;
        }
        // A user's rule may need this form again, once the leaf has been replaced.
        if terms.is_leaf(class) {
            is_needed |= data.state == State::Floating && terms.is_watched(class);
            continue;
        }
        is_needed = true;
        if let Some(first) = first_needed.get_mut(usize::from(class))
            && !first.is_some_and(|first| graph.flow.dominates(first, block))
            && !terms.form(class).operands().is_empty()
        {
            *first = Some(block);
            work = terms.cost(terms.form_id(class)).unwrap_or(0).max(1);
        }
    }
    let total = &mut graph.skeleton.blocks[block].work;
    *total = total.saturating_add(work);
    if is_forwarded || !is_needed {
        graph.skeleton.instrs[instr].state = State::Replaced;
    }
    is_needed
}

fn remove_dead_arguments(graph: &mut RegionGraph, block: Blk, live: &FixedBitSet) -> Invalidated {
    let data = &graph.skeleton.blocks[block];
    if data.args.len() == data.fixed || data.is_sealed {
        return Invalidated::empty();
    }
    let both: SmallVec<[Blk; 2]> = std::iter::once(block).chain(data.twin).collect();
    let ports =
        |block: Blk| &graph.skeleton.blocks[block].args[graph.skeleton.blocks[block].fixed..];
    let is_kept = |port: usize| both.iter().any(|&block| live.contains(ports(block)[port].index()));
    let kept: SmallVec<[bool; 16]> = (0..ports(block).len()).map(is_kept).collect();
    if !kept.contains(&false) {
        return Invalidated::empty();
    }
    let mut invalidated = Invalidated::empty();
    for &block in &both {
        let data = &mut graph.skeleton.blocks[block];
        let mut keeps = std::iter::repeat_n(&true, data.fixed).chain(&kept);
        let mut was_unused = false;
        data.args.retain(|&mut arg| {
            let keep = keeps.next() == Some(&true);
            if !keep && graph.skeleton.vals[arg].source == Source::Argument(block) {
                graph.skeleton.vals[arg].source = Source::Term;
                was_unused = true;
            }
            keep
        });
        for &at in graph.flow.predecessors(block) {
            let mut keeps = kept.iter();
            let edge = &mut graph.skeleton.blocks[at.from].edges[at.index as usize];
            edge.args.retain(|_| keeps.next() == Some(&true));
        }
        if was_unused {
            let from = graph.flow.predecessors(block).first().map(|at| at.from);
            graph.note(
                DEAD_ARGUMENT,
                from.and_then(|from| graph.skeleton.blocks[from].terminator),
                None,
            );
            invalidated |= Invalidated::values_if(graph.memory.has_objects());
        }
    }
    invalidated
}
