//! Decides in which block each chosen node is computed, and what the result will cost.
//!
//! A node goes to the nearest block that dominates its uses, or stays higher if the input had it
//! there. From there it leaves every loop that its leaves allow.

use super::{Imported, Measure};
use crate::egraph::skeleton::{Blk, Exit, InstrId, Skeleton, State, Val};
use crate::egraph::terms::{Id, Kind, Node};
use crate::egraph::{Choice, RegionGraph, selector};

/// What is planned for one class.
#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    pub is_needed: bool,
    pub home: Option<Blk>,
    /// The block that defines its last leaf.
    earliest: Option<Blk>,
    /// An op of the input that has the chosen form, or else one that the class stands for.
    pub origin: Option<InstrId>,
    pub has_input_form: bool,
}

pub(super) struct Plan {
    pub slots: Vec<Slot>,
    pub measure: Measure,
    /// Some op leaves a loop.
    pub hoists: bool,
}

/// The class of an op's only result, or of the tuple of its results.
pub(super) fn whole_class(graph: &RegionGraph, instr: InstrId) -> Option<Id> {
    let data = &graph.skeleton.instrs[instr];
    match data.results().len() {
        1 => graph.known_class(data.results().next()?),
        _ => data.node.map(|id| graph.terms.resolve(id)),
    }
}

/// Whether an op, on the classes of its operands, is `node`.
pub(super) fn has_form(graph: &mut RegionGraph, instr: InstrId, node: Node) -> bool {
    let data = &graph.skeleton.instrs[instr];
    let Some(classes) = graph.known_classes(&data.operands) else { return false };
    match node.kind() {
        Kind::Opaque(op) if classes.len() > 3 => {
            let operands = graph.terms.all_operands(node);
            op == data.op && operands.iter().map(|&class| graph.terms.resolve(class)).eq(classes)
        }
        _ if classes.len() > 3 => false,
        _ => graph.terms.op_node(data.op, &classes).map(|child| graph.terms.resolve(child)) == node,
    }
}

impl Plan {
    /// `None` if a chosen leaf is no longer defined.
    pub fn new(graph: &mut RegionGraph, choice: &Choice, imported: &Imported) -> Option<Self> {
        let slots = vec![Slot::default(); graph.terms.node_count()];
        let mut plan = Self { slots, measure: Measure::default(), hoists: false };
        let order = plan.find_needed(graph, choice)?;
        plan.find_origins(graph, choice, imported);
        for &class in order.iter().rev() {
            plan.settle(graph, choice, class);
        }
        for &(val, _) in &imported.outside {
            let class = graph.known_class(val).filter(|&class| graph.terms.is_constant(class));
            if class
                .is_some_and(|class| std::mem::take(&mut plan.slots[usize::from(class)].is_needed))
            {
                plan.measure = Measure {
                    size: plan.measure.size - 1,
                    ops: plan.measure.ops - 1,
                    ..plan.measure
                };
            }
        }
        plan.measure_skeleton(graph, imported);
        Some(plan)
    }

    fn use_in(&mut self, graph: &RegionGraph, class: Id, block: Blk) {
        let home = &mut self.slots[usize::from(class)].home;
        if *home != Some(block) {
            *home = Some(home.map_or(block, |home| graph.flow.common_dominator(home, block)));
        }
    }

    /// The needed classes, each after its children.
    fn find_needed(&mut self, graph: &RegionGraph, choice: &Choice) -> Option<Vec<Id>> {
        let (terms, flow) = (&graph.terms, &graph.flow);
        let (mut order, mut stack) = (Vec::new(), Vec::new());
        for &block in &flow.order {
            for val in graph.skeleton.uses(block) {
                let root = graph.known_class(val)?;
                self.use_in(graph, root, block);
                stack.push((root, false));
                while let Some((class, is_last_visit)) = stack.pop() {
                    if !is_last_visit
                        && std::mem::replace(&mut self.slots[usize::from(class)].is_needed, true)
                    {
                        continue;
                    }
                    let node = choice.node(terms, class);
                    if !is_last_visit {
                        stack.push((class, true));
                        stack.extend(node.operands().iter().map(|&child| (child, false)));
                        continue;
                    }
                    let mut earliest = match node.kind() {
                        Kind::Leaf => graph.skeleton.defining_block(Val(node.owner()))?,
                        _ => Skeleton::ENTRY,
                    };
                    for &child in node.operands() {
                        let from = self.slots[usize::from(child)].earliest?;
                        earliest = if flow.position(from) > flow.position(earliest) {
                            from
                        } else {
                            earliest
                        };
                    }
                    self.slots[usize::from(class)].earliest = Some(earliest);
                    order.push(class);
                }
            }
        }
        Some(order)
    }

    fn find_origins(&mut self, graph: &mut RegionGraph, choice: &Choice, imported: &Imported) {
        for &(class, instr) in imported.constants.iter().rev() {
            let slot = &mut self.slots[usize::from(graph.terms.find(class))];
            (slot.origin, slot.has_input_form) = (Some(instr), true);
        }
        for position in 0..graph.flow.order.len() {
            let block = graph.flow.order[position];
            for at in 0..graph.skeleton.blocks[block].instrs.len() {
                let instr = graph.skeleton.blocks[block].instrs[at];
                let is_pure = graph.skeleton.instrs[instr].state != State::Pinned;
                let Some(class) = is_pure.then(|| whole_class(graph, instr)).flatten() else {
                    continue;
                };
                let slot = self.slots[usize::from(class)];
                if slot.is_needed && !slot.has_input_form {
                    let data = &graph.skeleton.instrs[instr];
                    // The last sweep has built a floating op's node from its operands.
                    let is_chosen = data.state == State::Floating
                        && data.node.is_some()
                        && data.node == choice.node_id(class);
                    let has_input_form =
                        is_chosen || has_form(graph, instr, choice.node(&graph.terms, class));
                    let origin = slot.origin.filter(|_| !has_input_form).or(Some(instr));
                    self.slots[usize::from(class)] = Slot { origin, has_input_form, ..slot };
                }
            }
        }
    }

    /// Fixes the home of a class whose users all have theirs.
    fn settle(&mut self, graph: &RegionGraph, choice: &Choice, class: Id) {
        let (skeleton, flow) = (&graph.skeleton, &graph.flow);
        let Slot { home: Some(mut home), earliest: Some(earliest), origin, .. } =
            self.slots[usize::from(class)]
        else {
            return;
        };
        let node = choice.node(&graph.terms, class);
        match node.kind() {
            Kind::Leaf => return,
            Kind::Constant | Kind::Poison => {
                self.slots[usize::from(class)].home = Some(Skeleton::ENTRY);
                return self.measure.add_op(0);
            }
            Kind::Pack | Kind::Result(_) => {}
            Kind::Scalar(_) | Kind::Opaque(_) => {
                let cost = choice.node_id(class).and_then(|id| graph.terms.cost(id));
                self.measure.add_op(cost.unwrap_or(0));
                let before = origin.map(|instr| skeleton.instrs[instr].block);
                let is_above =
                    |&from: &Blk| flow.dominates(from, home) && flow.dominates(earliest, from);
                home = before.filter(is_above).unwrap_or(home);
                home = highest_useful(graph, home, earliest);
                self.hoists |=
                    before.is_some_and(|from| flow.loop_depth(home) < flow.loop_depth(from));
            }
        }
        self.slots[usize::from(class)].home = Some(home);
        for &child in node.operands() {
            self.use_in(graph, child, home);
        }
    }

    fn measure_skeleton(&mut self, graph: &RegionGraph, imported: &Imported) {
        let (skeleton, terms) = (&graph.skeleton, &graph.terms);
        for &block in &graph.flow.order {
            let data = &skeleton.blocks[block];
            let terminator =
                data.terminator.filter(|_| data.exit != Exit::Fall && !is_omitted(graph, block));
            for instr in skeleton.pinned(block).chain(terminator) {
                self.measure.add_op(terms.price(skeleton.instrs[instr].op));
            }
            if data.exit == Exit::Jump && data.terminator.is_none() {
                self.measure.add_op(1);
            }
            let is_start = data.is_target
                || data.part_of.is_some_and(|c| skeleton.constructs[c].after != block);
            let parameters =
                imported.arguments.iter().take_while(|entry| data.args.contains(&entry.0));
            self.measure.size += match block {
                Skeleton::ENTRY => parameters.count(),
                _ if is_start => data.args.len() + usize::from(data.is_target),
                _ => 0,
            } as u64;
        }
    }
}

/// Whether a block is the second region of a two-way construct, and may be left out.
pub(super) fn is_omitted(graph: &RegionGraph, block: Blk) -> bool {
    let data = &graph.skeleton.blocks[block];
    let Exit::Yield(construct) = data.exit else { return false };
    graph.skeleton.constructs[construct].entries.get(1) == Some(&block)
        && selector(graph, graph.skeleton.head(construct))
            == Some(&crate::dialect::Selector::Condition)
        && data.instrs.is_empty()
        && data.edges.iter().all(|edge| edge.args.is_empty())
}

/// `home`, or the block before the outermost loop around it that does not define `earliest`.
fn highest_useful(graph: &RegionGraph, mut home: Blk, earliest: Blk) -> Blk {
    let (blocks, flow) = (&graph.skeleton.blocks, &graph.flow);
    let mut block = home;
    loop {
        // A result of a terminator is not there yet at the end of its block.
        let is_open =
            !blocks[block].is_closed && (block == home || blocks[block].exit != Exit::Opaque);
        if is_open && (blocks[home].is_closed || flow.loop_depth(block) < flow.loop_depth(home)) {
            home = block;
        }
        let from = if blocks[block].is_closed { Some(block) } else { flow.loop_header(block) };
        match from
            .and_then(|from| flow.dominator(from))
            .filter(|&above| flow.dominates(earliest, above))
        {
            Some(above) => block = above,
            None => return home,
        }
    }
}
