//! Writes the skeleton and the chosen nodes as a region of a new body.

use ahash::AHashMap;
use smallvec::SmallVec;

use super::Imported;
use super::place::{Plan, is_omitted, whole_class};
use super::transfer::Transfer;
use crate::dialect::scalar::{self, Bits, Constant, Family, Flags};
use crate::dialect::{self, Role};
use crate::egraph::skeleton::{Blk, ConstructId, Exit, InstrId, Skeleton, State, Val};
use crate::egraph::terms::{Id, Kind, Node, OpForm, OpaqueId};
use crate::egraph::{Choice, RegionGraph};
use crate::ir::{Attr, BlockId, Entity, Location, Op, OpId, RegionId, Regions, Table, Type, Value};

/// What has been written for one block of the skeleton.
#[derive(Clone, Default)]
pub(super) struct Written {
    /// The block of the output that it starts, if it does.
    pub starts: Option<BlockId>,
    pub ops: Vec<OpId>,
    /// The terminator, or the op of the construct that it enters.
    pub last: Option<OpId>,
}

pub(super) struct Emitter<'e, 't, 'j, 'g> {
    pub transfer: &'e mut Transfer<'t, 'j>,
    pub graph: &'e RegionGraph<'g>,
    choice: &'e Choice,
    plan: &'e Plan,
    imported: &'e Imported,
    allowed: &'e [Flags],
    /// The value of each class; for a tuple, its first.
    values: Vec<Option<Value>>,
    pub blocks: Table<Blk, Written>,
    constants: Vec<OpId>,
    /// The first region of each construct.
    regions: Table<ConstructId, Option<RegionId>>,
    /// For each tie, the stand-in for its leaf, and the value that takes its place at the end.
    pub feedback: AHashMap<InstrId, (Value, Option<Value>)>,
    /// Spells the constants that no scalar op asks for.
    family: Family,
}

/// All that is known of a region that is to be written.
pub(super) struct Planned<'p, 'g> {
    pub graph: &'p RegionGraph<'g>,
    pub choice: &'p Choice,
    pub plan: &'p Plan,
    pub imported: &'p Imported,
    pub allowed: &'p [Flags],
}

/// Writes a region. `None` if some op has no spelling.
pub(super) fn emit(transfer: &mut Transfer, planned: &Planned) -> Option<RegionId> {
    let Planned { graph, choice, plan, imported, allowed } = *planned;
    let skeleton = &graph.skeleton;
    let mut names = skeleton
        .instrs
        .rows()
        .iter()
        .rev()
        .map(|instr| graph.cx().name(graph.terms.op(instr.op).name));
    let mut emitter = Emitter {
        transfer,
        graph,
        choice,
        plan,
        imported,
        allowed,
        values: vec![None; graph.terms.node_count()],
        blocks: Table::filled(skeleton.blocks.len(), Written::default()),
        constants: Vec::new(),
        feedback: AHashMap::new(),
        regions: Table::filled(skeleton.constructs.len(), None),
        family: names
            .find_map(Family::of_op)
            .filter(|&family| family != Family::Index)
            .unwrap_or(Family::Arith),
    };
    for &(val, value) in &imported.outside {
        emitter.define(val, emitter.transfer.values[value]);
    }
    let first_op = emitter.transfer.new.op_count();
    emitter.open_cycles();
    for &block in &graph.flow.order {
        let data = &skeleton.blocks[block];
        let is_entry = block == Skeleton::ENTRY
            || data.part_of.is_some_and(|c| skeleton.constructs[c].after != block);
        if is_entry || data.is_target {
            emitter.blocks[block].starts = Some(emitter.transfer.new.add_block());
        }
    }
    for &block in &graph.flow.order {
        emitter.write_block(block)?;
    }
    emitter.write_unreached_landmarks()?;
    emitter.close_cycles(first_op)?;
    emitter.assemble()
}

impl Emitter<'_, '_, '_, '_> {
    /// Notes the output value of a leaf, or of a constant from outside.
    fn define(&mut self, val: Val, value: Value) {
        let graph = self.graph;
        let is_own = |&class: &Id| graph.leaf_value(class) == Some(val);
        let is_outside = |&class: &Id| {
            graph.terms.is_constant(class) && graph.skeleton.defining_block(val).is_none()
        };
        if let Some(class) =
            graph.known_class(val).filter(|class| is_own(class) || is_outside(class))
        {
            self.values[usize::from(class)] = Some(value);
        }
    }

    pub(super) fn define_argument(&mut self, val: Val, value: Value) {
        if self
            .graph
            .known_class(val)
            .is_some_and(|class| self.graph.leaf_value(class) == Some(val))
        {
            self.define(val, value);
        }
    }

    fn write_block(&mut self, block: Blk) -> Option<()> {
        let (graph, skeleton) = (self.graph, &self.graph.skeleton);
        let data = &skeleton.blocks[block];
        if let Some(new) = self.blocks[block].starts {
            for &arg in &data.args {
                let input = self.imported.arguments.binary_search_by_key(&arg, |entry| entry.0);
                let location = match input {
                    Ok(at) => self.transfer.old.location_of(self.imported.arguments[at].1),
                    Err(_) if block == Skeleton::ENTRY => continue,
                    Err(_) => Location::default(),
                };
                let value = self.transfer.new.add_argument(new, skeleton.vals[arg].ty, location);
                self.define_argument(arg, value);
            }
        }
        for &instr in &data.instrs {
            if skeleton.instrs[instr].state == State::Pinned {
                if self.feedback.contains_key(&instr) {
                    let tie = &skeleton.instrs[instr];
                    let value = self.value(tie.operands[0], tie.location)?;
                    self.feedback.get_mut(&instr)?.1 = Some(value);
                    continue;
                }
                let op = self.pinned_op(instr)?;
                let id = self.add_pinned(instr, op);
                self.blocks[block].ops.push(id);
            } else if let Some(class) = whole_class(graph, instr) {
                let slot = &self.plan.slots[usize::from(class)];
                if slot.is_needed && slot.origin == Some(instr) {
                    self.value_of_class(class, skeleton.instrs[instr].location, self.family)?;
                }
            }
        }
        self.blocks[block].last = self.write_exit(block)?;
        Some(())
    }

    fn value(&mut self, val: Val, location: Location) -> Option<Value> {
        self.value_of_class(self.graph.known_class(val)?, location, self.family)
    }

    /// The op of `op` with its flags cut down to `flags`, as yet without operands.
    pub(super) fn blank_op(&self, op: OpaqueId, location: Location, flags: Flags) -> Op {
        let terms = &self.graph.terms;
        let known = terms.op(op);
        let mut new = Op::new(known.name, location);
        (new.properties, new.attributes) = (known.properties, known.attributes);
        if let OpForm::Scalar(scalar) = terms.op_form(op)
            && !(flags | Flags::FAST).contains(scalar.flags)
        {
            new.properties = scalar::with_flags(
                self.graph.cx(),
                new.name,
                new.properties,
                scalar.flags & (flags | Flags::FAST),
            );
        }
        new
    }

    /// An op that stays where it is, with its operands and the regions that are not in the graph.
    fn pinned_op(&mut self, instr: InstrId) -> Option<Op> {
        let data = &self.graph.skeleton.instrs[instr];
        let mut op = self.blank_op(data.op, data.location, data.flags);
        op.operands = data
            .operands
            .iter()
            .map(|&val| self.value(val, data.location))
            .collect::<Option<_>>()?;
        self.add_regions(&mut op, data.op, Some(instr));
        Some(op)
    }

    /// Gives an op its regions, which capture its last operands. They are those of the input op of
    /// `instr` if it has the same ones, as they have their own locations.
    fn add_regions(&mut self, op: &mut Op, known: OpaqueId, instr: Option<InstrId>) {
        let Some(bodies) = self.graph.terms.op(known).bodies else { return };
        let own = instr.map(|instr| self.graph.skeleton.instrs[instr].origin);
        let own = own
            .filter(|own| self.imported.captures.get(own).is_some_and(|it| it.0 == bodies.number));
        let owner = own.unwrap_or(self.imported.owners[bodies.number as usize]);
        let captured = &self.imported.captures[&owner].1;
        let values: Vec<Value> = op.operands.drain(op.operands.len() - captured.len()..).collect();
        op.regions = self.transfer.regions_with(owner, captured, values);
    }

    fn add_pinned(&mut self, instr: InstrId, op: Op) -> OpId {
        let skeleton = &self.graph.skeleton;
        let results = skeleton.instrs[instr].results();
        let id = self.transfer.new.add_op(op, results.clone().map(|val| skeleton.vals[val].ty));
        for (val, value) in results.zip(self.transfer.new[id].results()) {
            self.define_argument(val, value);
        }
        id
    }

    /// The op that ends a block, if it has one.
    fn write_exit(&mut self, block: Blk) -> Option<Option<OpId>> {
        let (graph, skeleton, cx) = (self.graph, &self.graph.skeleton, self.graph.cx());
        let data = &skeleton.blocks[block];
        let location =
            data.terminator.map(|instr| skeleton.instrs[instr].location).unwrap_or_default();
        let mut op = match (data.exit, data.terminator) {
            (Exit::None, _) => return Some(None),
            (Exit::Fall, _) => {
                let edge = &data.edges[0];
                (graph.flow.predecessors(edge.to).len() == 1
                    && self.blocks[edge.to].starts.is_none())
                .then_some(())?;
                for (&arg, &val) in skeleton.blocks[edge.to].args.iter().zip(&edge.args) {
                    let value = self.value(val, location)?;
                    self.define_argument(arg, value);
                }
                return Some(None);
            }
            (Exit::Jump, terminator) => self.jump_op(terminator, location)?,
            (_, terminator) => self.pinned_op(terminator?)?,
        };
        let is_branch = matches!(data.exit, Exit::Jump | Exit::Branch | Exit::Opaque);
        let edges =
            &data.edges[..if is_branch { data.edges.len() } else { data.edges.len().min(1) }];
        for &val in edges.iter().flat_map(|edge| &edge.args) {
            let value = self.value(val, location)?;
            let is_shielded = data.is_rigid
                && is_branch
                && edges.iter().any(|edge| graph.flow.retreats(block, edge.to));
            op.operands.push(if is_shielded {
                self.shield(block, value, location)?
            } else {
                value
            });
        }
        if is_branch {
            op.successors =
                edges.iter().map(|edge| self.blocks[edge.to].starts).collect::<Option<_>>()?;
            op.properties = dialect::with_annotations(cx, op.properties, data.annotations);
        }
        if matches!(data.exit, Exit::Branch | Exit::Enter(_)) {
            let sizes: SmallVec<[i64; 2]> =
                edges.iter().map(|edge| edge.args.len() as i64).collect();
            dialect::with_edge_sizes(cx, &mut op, &sizes);
        }
        Some(Some(match (data.exit, data.terminator) {
            (Exit::Enter(construct), _) => self.add_construct(construct, op)?,
            (Exit::Opaque, Some(instr)) => self.add_pinned(instr, op),
            _ => self.transfer.new.add_op(op, []),
        }))
    }

    /// The op for a jump, which may take the place of a branch.
    fn jump_op(&self, terminator: Option<InstrId>, location: Location) -> Option<Op> {
        let cx = self.graph.cx();
        let known = terminator
            .map(|instr| (&self.graph.shape(instr).role, self.graph.skeleton.instrs[instr].op));
        let name = match known {
            Some((Role::Branch(branch), op)) if branch.selector == dialect::Selector::Always => {
                return Some(self.blank_op(op, location, Flags::all()));
            }
            // A dialect whose facts are a user's has no other way to name its jump than to use it.
            Some((Role::Branch(branch), op))
                if cx.facts(self.graph.terms.op(op).name).role.is_none() =>
            {
                cx.intern_name(branch.jump)
            }
            _ => self.imported.jump?,
        };
        Some(Op::new(name, location))
    }

    fn add_construct(&mut self, construct: ConstructId, mut op: Op) -> Option<OpId> {
        let skeleton = &self.graph.skeleton;
        let data = &skeleton.constructs[construct];
        let mut regions = SmallVec::new();
        for &entry in &data.entries {
            let region = self.transfer.new.add_region();
            if !is_omitted(self.graph, entry) {
                self.transfer.new[region].blocks.push(self.blocks[entry].starts?);
            }
            regions.push(region);
        }
        self.regions[construct] = regions.first().copied();
        op.regions = Regions::Inline(regions);
        let results = &skeleton.blocks[data.after].args;
        let id = self.transfer.new.add_op(op, results.iter().map(|&val| skeleton.vals[val].ty));
        for (&val, value) in results.iter().zip(self.transfer.new[id].results()) {
            self.define_argument(val, value);
        }
        Some(id)
    }

    /// The value of a class, which is written now if it has not been, with all that it needs.
    #[inline]
    fn value_of_class(&mut self, root: Id, location: Location, family: Family) -> Option<Value> {
        if let Some(value) = self.values[usize::from(root)] {
            return Some(value);
        }
        let (terms, skeleton) = (&self.graph.terms, &self.graph.skeleton);
        let mut stack: SmallVec<[_; 8]> = smallvec::smallvec![(root, location, family)];
        while let Some(&(class, location, family)) = stack.last() {
            if self.values[usize::from(class)].is_some() {
                stack.pop();
                continue;
            }
            let slot = &self.plan.slots[usize::from(class)];
            let location = slot.origin.map_or(location, |instr| skeleton.instrs[instr].location);
            let node = self.choice.node(terms, class);
            let family = if node.operator().is_some() { node.family() } else { family };
            let (op, operands) = self.op_for(class, node, location, family)?;
            let open = stack.len();
            let missing =
                operands.iter().rev().filter(|&&child| self.values[usize::from(child)].is_none());
            stack.extend(missing.map(|&child| (child, location, family)));
            if stack.len() == open {
                self.values[usize::from(class)] = Some(self.add_node(class, node, op, &operands)?);
            }
        }
        self.values[usize::from(root)]
    }

    /// The op for a node, unless it is a result of another, and the classes of its operands.
    fn op_for(
        &self,
        class: Id,
        node: Node,
        location: Location,
        family: Family,
    ) -> Option<(Option<Op>, SmallVec<[Id; 4]>)> {
        let (graph, terms, cx) = (self.graph, &self.graph.terms, self.graph.cx());
        let slot = &self.plan.slots[usize::from(class)];
        if let Some(instr) = slot.origin.filter(|_| slot.has_input_form) {
            let data = &graph.skeleton.instrs[instr];
            let flags = self.allowed.get(usize::from(class)).copied().unwrap_or_default();
            let operands = graph.known_classes(&data.operands)?;
            return Some((Some(self.blank_op(data.op, location, flags)), operands));
        }
        let ty = terms.ty(terms.sort_of(class));
        let spelled = match node.kind() {
            Kind::Leaf | Kind::Pack => return None,
            Kind::Result(_) => return Some((None, node.operands().into())),
            Kind::Opaque(op) => {
                let operands =
                    terms.all_operands(node).iter().map(|&child| terms.resolve(child)).collect();
                return Some((Some(self.blank_op(op, location, Flags::all())), operands));
            }
            // Any value refines poison, and not every tool has an op for it.
            Kind::Constant | Kind::Poison => {
                let bits = terms
                    .bits(class)
                    .or_else(|| terms.lane(node.sort()).width().map(Bits::zero))?;
                let family = if family == Family::Index && ty != Type::INDEX {
                    Family::Arith
                } else {
                    family
                };
                scalar::spell_constant(cx, family, &Constant::Bits(bits), ty)?
            }
            Kind::Scalar(operator) => {
                let bits: SmallVec<[_; 3]> =
                    node.operands().iter().map(|&child| terms.bits(child)).collect();
                let known: SmallVec<[_; 3]> = bits.iter().map(Option::as_ref).collect();
                let from = terms.ty(terms.sort_of(node.operands()[0]));
                scalar::spell(cx, family, operator, terms.flags(node.sort()), from, ty, &known)?
            }
        };
        let mut op = Op::new(spelled.name, location);
        (op.properties, op.attributes) = (spelled.properties, Attr::EMPTY);
        let mut operands: SmallVec<[Id; 4]> =
            spelled.operands.iter().map(|&at| node.operands()[usize::from(at)]).collect();
        if node.is_commutative() && operands.len() == 2 && terms.is_constant(operands[0]) {
            operands.swap(0, 1);
        }
        Some((Some(op), operands))
    }

    fn add_node(
        &mut self,
        class: Id,
        node: Node,
        op: Option<Op>,
        operands: &[Id],
    ) -> Option<Value> {
        let terms = &self.graph.terms;
        let mut values = operands.iter().map(|&child| self.values[usize::from(child)]);
        let mut op = match (op, node.kind()) {
            (Some(op), _) => op,
            (None, Kind::Result(at)) => {
                return Some(Value::new(values.next()??.index() + at as usize));
            }
            (None, _) => return None,
        };
        for value in values {
            op.operands.push(value?);
        }
        let id = match node.kind() {
            Kind::Opaque(known) => {
                self.add_regions(&mut op, known, self.plan.slots[usize::from(class)].origin);
                self.transfer.new.add_op(op, terms.op(known).results.iter().copied())
            }
            _ => self.transfer.new.add_op(op, [terms.ty(terms.sort_of(class))]),
        };
        match terms.is_constant(class) {
            true => self.constants.push(id),
            false => self.blocks[self.plan.slots[usize::from(class)].home?].ops.push(id),
        }
        Some(self.transfer.new[id].result(0))
    }

    /// Puts the ops in their blocks, and the blocks in their regions.
    fn assemble(mut self) -> Option<RegionId> {
        let (skeleton, new) = (&self.graph.skeleton, &mut self.transfer.new);
        let root = new.add_region();
        let mut starts: Vec<Blk> =
            skeleton.blocks.keys().filter(|&block| self.blocks[block].starts.is_some()).collect();
        starts.sort_by_key(|&block| skeleton.blocks[block].order);
        for start in starts {
            let mut ops = std::mem::take(&mut self.constants);
            let mut next = Some(start);
            while let Some(block) = next {
                ops.append(&mut self.blocks[block].ops);
                ops.extend(self.blocks[block].last);
                next = match skeleton.blocks[block].exit {
                    Exit::Enter(construct) => Some(skeleton.constructs[construct].after),
                    Exit::Fall => Some(skeleton.blocks[block].edges[0].to),
                    _ => None,
                };
            }
            let block = self.blocks[start].starts?;
            new[block].ops = ops;
            if start == Skeleton::ENTRY || skeleton.blocks[start].is_target {
                let region = skeleton
                    .enclosing(start)
                    .map_or(Some(root), |construct| self.regions[construct])?;
                new[region].blocks.push(block);
            }
        }
        Some(root)
    }
}
