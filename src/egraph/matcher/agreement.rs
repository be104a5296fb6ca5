//! The bytecode finds what a naive matcher finds, for random rules on random graphs.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Linked;
use super::frame::{Action, class_in};
use super::search::{Candidate, Search};
use crate::cost::Size;
use crate::egraph::Effort;
use crate::egraph::terms::{Cause, Id, Kind, NoRules, Node, OpaqueOp, Setting, Terms};
use crate::ir::{Attr, Context, Dialects};
use crate::pdl::Rules;
use crate::pdl::bytecode::{Build, Edit, Entry};

/// Each op's name, operand count, whether it commutes, and its name in the vocabulary.
const OPS: [(&str, usize, bool, &str); 6] = [
    ("arith.addi", 2, true, "Add"),
    ("arith.subi", 2, false, "Sub"),
    ("arith.andi", 2, true, "And"),
    ("test.one", 1, false, ""),
    ("test.two", 2, false, ""),
    ("test.five", 5, false, ""),
];
const SCALAR_OPS: usize = 3;
const VARIABLES: usize = 3;

#[derive(Clone, Debug)]
enum Tree {
    Variable(usize),
    Literal(u64),
    Op(usize, Vec<Tree>),
}

/// The class of each variable, and whether the match crossed a one-way edge.
type Found = ([Option<Id>; VARIABLES], bool);

fn tree(ops: usize) -> impl Strategy<Value = Tree> {
    let leaf = prop_oneof![4 => (0..VARIABLES).prop_map(Tree::Variable), 1 => (0..2u64).prop_map(Tree::Literal)];
    let op = move |part: BoxedStrategy<Tree>| {
        (0..ops, vec(part, 5)).prop_map(|(op, mut parts)| {
            parts.truncate(OPS[op].1);
            // An op on constants alone would be computed, not matched.
            if parts.iter().all(|part| matches!(part, Tree::Literal(_))) {
                parts[0] = Tree::Variable(0);
            }
            Tree::Op(op, parts)
        })
    };
    op(leaf.prop_recursive(2, 4, 1, op).boxed())
}

impl Tree {
    /// The tree in PDLL. `seen` gathers its variables.
    fn pdll(&self, in_vocabulary: bool, seen: &mut Vec<usize>) -> String {
        match *self {
            Tree::Variable(variable) if seen.contains(&variable) => format!("v{variable}"),
            Tree::Variable(variable) => {
                seen.push(variable);
                format!("v{variable}: Value")
            }
            Tree::Literal(value) if in_vocabulary => format!("Int(attr<\"{value}\">).0"),
            Tree::Literal(value) => {
                format!("op<arith.constant> {{value = attr<\"{value} : i32\">}}.0")
            }
            Tree::Op(op, ref parts) => {
                let parts: Vec<_> =
                    parts.iter().map(|part| part.pdll(in_vocabulary, seen)).collect();
                let head =
                    if in_vocabulary { OPS[op].3.into() } else { format!("op<{}>", OPS[op].0) };
                format!("{head}({}).0", parts.join(", "))
            }
        }
    }

    /// A rule whose result uses each variable, and those variables in the order of that use.
    fn rule(&self, in_vocabulary: bool) -> (String, Vec<usize>) {
        let mut seen = Vec::new();
        let matched = self.pdll(in_vocabulary, &mut seen);
        let names = seen.iter().map(|variable| format!("v{variable}"));
        let result = match in_vocabulary {
            true => names.reduce(|sum, name| format!("xor({sum}, {name})")).unwrap(),
            false => format!("op<test.out>({})", names.collect::<Vec<_>>().join(", ")),
        };
        (
            format!("Pattern => replace {} with {result};\n", matched.strip_suffix(".0").unwrap()),
            seen,
        )
    }

    fn match_class(&self, terms: &Terms, class: Id, (mut bound, one_way): Found) -> Vec<Found> {
        let holds = match *self {
            Tree::Variable(variable) => {
                let first = *bound[variable].get_or_insert(class);
                bound[variable] = terms.common_refinement(first, class);
                return bound[variable]
                    .map(|_| (bound, one_way || first != class))
                    .into_iter()
                    .collect();
            }
            Tree::Literal(value) => terms.word(class) == Some(value),
            Tree::Op(..) => {
                let edges = terms.reachable(class).into_iter().skip(1).map(|target| (target, true));
                let holders = edges.chain([(class, one_way)]);
                let nodes = holders.flat_map(|(holder, one_way)| {
                    terms.members(holder).map(move |id| (id, one_way))
                });
                return nodes
                    .flat_map(|(id, one_way)| {
                        self.match_node(terms, terms.node(id), (bound, one_way))
                    })
                    .collect();
            }
        };
        if holds { vec![(bound, one_way)] } else { Vec::new() }
    }

    fn match_node(&self, terms: &Terms, node: Node, found: Found) -> Vec<Found> {
        let Tree::Op(op, parts) = self else { return Vec::new() };
        let (name, _, commutes, operator) = OPS[*op];
        let is_op = match node.kind() {
            Kind::Scalar(found) => found.name() == operator,
            Kind::Opaque(found) => terms.setting.cx.name(terms.op(found).name) == name,
            _ => false,
        };
        let operands: Vec<Id> =
            terms.all_operands(node).iter().map(|&operand| terms.find(operand)).collect();
        let reversed = commutes.then(|| operands.iter().rev().copied().collect());
        let in_order = |operands: Vec<Id>| {
            parts.iter().zip(operands).fold(vec![found], |so_far, (part, class)| {
                so_far.into_iter().flat_map(|found| part.match_class(terms, class, found)).collect()
            })
        };
        [operands].into_iter().chain(reversed).filter(|_| is_op).flat_map(in_order).collect()
    }
}

/// Fills a graph with ops over earlier classes, and then relates some classes at random.
fn grow(terms: &mut Terms, ops: &[(usize, Vec<usize>)], relations: &[(usize, usize, bool)]) {
    let cx = terms.setting.cx;
    let ty = cx.int_type(32);
    let sort = terms.sort(ty);
    let mut classes = vec![terms.add_word(sort, 0), terms.add_word(sort, 1)];
    classes.extend([terms.add_leaf(sort, 0, 1), terms.add_leaf(sort, 1, 1)]);
    let first_op = classes.len();
    for (op, picks) in ops {
        let (name, count, ..) = OPS[*op];
        let operands: Vec<Id> =
            picks[..count].iter().map(|pick| classes[pick % classes.len()]).collect();
        let op = OpaqueOp::new(cx.intern_name(name), Attr::EMPTY, vec![ty; count].into(), &[ty]);
        classes.push(terms.add_op(op, &operands).0[0]);
    }
    let ops = &classes[first_op..];
    for &(a, b, is_equality) in relations {
        let relate = if is_equality { Terms::equate } else { Terms::refine };
        relate(terms, ops[a % ops.len()], ops[b % ops.len()], Cause::Engine("test"));
    }
    terms.rematch();
}

/// What the bytecode finds at the node `id`, by rule.
fn search(
    linked: &std::sync::Arc<Linked>,
    terms: &Terms,
    id: Id,
    orders: &[Vec<usize>],
) -> BTreeSet<(usize, Found)> {
    let (matcher, program, node) = (linked.rewriter(), linked.program(), terms.node(id));
    matcher.with_frame(|frame| {
        let mut search = Search::exploring(&matcher, terms, frame);
        search.start_at_op(Entry::General, id);
        search.start_at_op(Entry::Plain, id);
        if let Some(root) = Candidate::of(program, terms, node, true) {
            search.start_at_node(Entry::Exploring, id, &root);
        }
        let mut all = BTreeSet::new();
        for found in frame.matches.clone() {
            let saved = frame.saved[found.start..].to_vec();
            let (rule, classes): (u32, Vec<Id>) = match found.action {
                Action::Cook(recipe) => {
                    let recipe = &program.recipes[recipe as usize];
                    let class = |step: &Build| match *step {
                        Build::Class { class, .. } => Some(class_in(saved[usize::from(class)])),
                        _ => None,
                    };
                    (recipe.rule, recipe.builds.iter().filter_map(class).collect())
                }
                Action::Plain(_) => unreachable!("only a round uses the plain form"),
                Action::Run(script) => {
                    let script = &program.scripts[script as usize];
                    frame.registers[..script.registers].copy_from_slice(&saved[..script.registers]);
                    let lists = script.edits.iter().flat_map(|edit| match edit {
                        Edit::Create(creation) => &creation.operands[..],
                        _ => &[],
                    });
                    (script.rule, lists.flat_map(|&list| frame.classes_in(list)).collect())
                }
            };
            let mut bound = [None; VARIABLES];
            orders[rule as usize]
                .iter()
                .zip(classes)
                .for_each(|(&variable, class)| bound[variable] = Some(class));
            all.insert((rule as usize, (bound, found.trail.one_way)));
        }
        all
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_bytecode_finds_what_a_naive_matcher_finds(
        scalar in vec(tree(SCALAR_OPS), 1..12),
        named in vec(tree(OPS.len()), 1..12),
        ops in vec((0..OPS.len(), vec(0..100usize, 5)), 1..30),
        relations in vec((0..100usize, 0..100usize, any::<bool>()), 0..10),
    ) {
        let trees = || scalar.iter().map(|tree| (tree, true)).chain(named.iter().map(|tree| (tree, false)));
        let (texts, orders): (String, Vec<_>) = trees().map(|(tree, in_vocabulary)| tree.rule(in_vocabulary)).unzip();
        let rules = Rules::parse(&format!("#include \"scalar.pdll\"\n{texts}")).unwrap();
        let mut dialects = Dialects::default();
        ["test.one", "test.two", "test.five", "test.out"].into_iter().for_each(|op| dialects.add_pure(op));
        let cx = Context::new(dialects);
        let linked = Linked::new(&rules, &cx).unwrap();
        let (effort, built_in) = (Effort::Max, false);
        let setting = Setting { cx: &cx, rewriter: &NoRules, cost: &Size, effort, built_in, index_bits: None, trace: false };
        let mut terms = Terms::new(setting, usize::MAX);
        grow(&mut terms, &ops, &relations);

        for id in (0..terms.node_count()).map(Id::from) {
            let naive = trees().enumerate().flat_map(|(rule, (tree, _))| {
                let found = tree.match_node(&terms, terms.node(id), ([None; VARIABLES], false));
                found.into_iter().map(move |found| (rule, found))
            });
            prop_assert_eq!(search(&linked, &terms, id, &orders), naive.collect::<BTreeSet<_>>());
        }
    }
}
