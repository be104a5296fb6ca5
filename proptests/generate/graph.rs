//! Writes blocks with any edges between them: reducible or not, unreachable, and twins.

use satura::dialect::scalar::Lane;
use satura::verify::run::Seed;

use super::plan::Step;
use super::writer::{Choose, Label, Ty, Value, Writer, types_of};

/// One block of a graph. The first is the one that is open, and the last is the exit.
#[derive(Clone)]
struct Node {
    /// The node whose code it has: itself, or the one that it is a twin of.
    model: usize,
    seed: Seed,
    /// Only the first may lead back.
    successors: Vec<usize>,
}

fn nodes(seed: Seed, exit: usize) -> Vec<Node> {
    let has_cycles = seed.chance("cycles", 50);
    let mut nodes: Vec<Node> = Vec::new();
    for at in 0..exit {
        let seed = seed.with(at as u64);
        let later = |edge: usize| match at {
            0 => 1 + (edge + seed.below(2)) % exit,
            _ => at + 1 + seed.with(edge as u64).below(exit - at),
        };
        let count = if at == 0 {
            seed.one_of("edges", &[1, 2, 2, 3])
        } else {
            seed.one_of("edges", &[1, 1, 2, 2, 3])
        };
        let mut node = Node { model: at, seed, successors: (0..count).map(later).collect() };
        if at > 0 && has_cycles && seed.chance("back", 45) {
            node.successors = vec![1 + seed.of("back").below(at), later(0)];
        }
        if at > 1 && seed.chance("twin", 45) {
            // Twins go on to the same blocks, so the first must not lead to the second.
            let successors = &mut nodes[at - 1].successors;
            successors.iter_mut().filter(|to| **to == at).for_each(|to| *to += 1);
            node = nodes[at - 1].clone();
            let first = &mut nodes[0].successors;
            if first.len() < 3 && !first.contains(&at) {
                first.push(at);
            }
        }
        nodes.push(node);
    }
    nodes
}

/// For each node and the exit, the set of those that dominate it. An unreachable one has none.
fn dominators(nodes: &[Node]) -> Vec<u32> {
    let mut sets = vec![u32::MAX; nodes.len() + 1];
    sets[0] = 1;
    for _ in 0..sets.len() {
        for (from, node) in nodes.iter().enumerate() {
            node.successors.iter().for_each(|&to| sets[to] &= sets[from] | 1 << to);
        }
    }
    sets.into_iter().map(|set| if set == u32::MAX { 0 } else { set }).collect()
}

impl Writer<'_> {
    pub fn graph(&mut self, step: &Step) {
        let seed = step.seed;
        if self.may_branch && (self.is_llvm() || seed.chance("in place", 80)) {
            return self.blocks(step);
        }
        let types = self.some_types(seed.of("results"), 2);
        let results = self.op_with("scf.execute_region", &[], &types, |writer| {
            writer.text += "(";
            writer.region(&[], |writer, _| {
                writer.may_branch = true;
                if seed.chance("one block", 20) {
                    writer.steps(&step.parts[0])
                } else {
                    writer.blocks(step)
                }
                let values = writer.outputs(seed, &types);
                writer.op("scf.yield", &values, "", &[]);
            });
            writer.text += ")";
        });
        self.offer_all(seed, &results);
    }

    fn blocks(&mut self, step: &Step) {
        let (seed, exit) = (step.seed, step.parts.len() + 1);
        let nodes = nodes(seed, exit);
        let dominators = dominators(&nodes);
        let initial = self.initial_values(seed);
        let has_cycles = nodes.iter().enumerate().any(|(at, node)| node.successors[0] <= at);
        let count = has_cycles.then(|| self.int(0, Ty::Scalar(Lane::Int(8))));
        let carried = [count.as_slice(), &initial].concat();
        let counts = usize::from(has_cycles);
        let label = |at: usize| {
            let is_bare = nodes.get(at).is_some_and(|node| node.seed.chance("bare", 35));
            self.label(&types_of(&carried[..if is_bare { counts } else { carried.len() }]))
        };
        let labels: Vec<Label> = (0..=exit).map(label).collect();

        let mut defined = Vec::new();
        let inherited = |defined: &[Vec<_>], at: usize| -> Vec<_> {
            let above =
                defined.iter().enumerate().filter(|(from, _)| dominators[at] >> from & 1 == 1);
            above.flat_map(|(_, items)| items.iter().copied()).collect()
        };
        for (at, node) in nodes.iter().enumerate() {
            let mut current = carried.clone();
            let depth = self.scope.len();
            self.scope.extend(inherited(&defined, at));
            if at > 0 {
                self.start(&labels[at]);
                current.splice(..labels[at].arguments.len(), labels[at].arguments.iter().copied());
            }
            let write = |writer: &mut Writer| {
                if at > 0 {
                    writer.offer_all(node.seed, &labels[at].arguments[counts..]);
                    writer.steps(&step.parts[node.model - 1]);
                }
                if at > 0 && node.seed.chance("changes", 60) {
                    let next = writer.next_values(seed, &current[counts..], &initial);
                    current.splice(counts.., next);
                }
                if at == 0 || !writer.leaves(node.seed, 8) {
                    writer.end_block(node, node.successors[0] <= at, &labels, current, counts);
                }
            };
            defined.push(self.scoped(|writer| match node.model == at {
                true => write(writer),
                false => writer.varied(seed.with(at as u64), write),
            }));
            self.scope.truncate(depth);
        }
        self.start(&labels[exit]);
        self.scope.extend(inherited(&defined, exit));
        self.offer_all(seed, &labels[exit].arguments[counts..]);
    }

    fn end_block(
        &mut self,
        node: &Node,
        leads_back: bool,
        labels: &[Label],
        mut values: Vec<Value>,
        counts: usize,
    ) {
        let test = match node.successors.len() {
            _ if leads_back => {
                let condition;
                (condition, values[0]) = self.goes_on(node.seed, values[0]);
                Some((condition, Vec::new()))
            }
            1 => None,
            2 => Some((self.condition(node.seed), Vec::new())),
            edges => Some(self.switch_test(node.seed, self.switched_type(), edges - 1)),
        };
        let mut edges = Vec::new();
        for (edge, &to) in (0..).zip(&node.successors) {
            let mut passed = values[..labels[to].arguments.len()].to_vec();
            for (port, value) in (0..).zip(&mut passed[counts..]) {
                let seed = node.seed.with(edge).with(port);
                if seed.chance("other", 30) {
                    *value = self.outputs(seed, &[value.ty])[0];
                }
            }
            edges.push((&labels[to], passed));
        }
        self.branch(test.as_ref().map(|(value, cases)| (*value, &cases[..])), &edges);
    }
}
