//! Checks the normal forms against evaluation, and that they find what they are for.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::regroup;
use crate::cost::Latency;
use crate::dialect::scalar::Operator::{self, *};
use crate::dialect::scalar::{Family, eval_word};
use crate::egraph::Effort;
use crate::egraph::analysis::low_bits;
use crate::egraph::terms::{Id, Kind, NoRules, Node, Setting, Sort, Terms};
use crate::ir::{Context, Dialects};

const LEAVES: u32 = 5;

/// A graph without rules, and the values that have been computed in it.
struct Program<'a> {
    terms: Terms<'a>,
    sort: Sort,
    values: Vec<Id>,
}

impl<'a> Program<'a> {
    fn new(cx: &'a Context, width: u32) -> Self {
        let (rewriter, cost, effort) = (&NoRules, &Latency, Effort::Default);
        let setting =
            Setting { cx, rewriter, cost, effort, built_in: true, index_bits: None, trace: false };
        let mut terms = Terms::new(setting, usize::MAX);
        let sort = terms.sort(cx.int_type(width));
        let values = (0..LEAVES).map(|at| terms.add_leaf(sort, at, at + 1)).collect();
        Self { terms, sort, values }
    }

    fn op(&mut self, operator: Operator, sort: Sort, operands: &[Id]) -> Id {
        self.terms.add_input(Node::scalar(operator, Family::Arith, sort, operands))
    }

    fn number(&mut self, number: i64) -> Id {
        super::plan::wrapped(&mut self.terms, self.sort, number as u64)
    }

    /// The class of a term in postfix notation, over the leaves `a` to `e`.
    fn term(&mut self, text: &str) -> Id {
        let mut stack = Vec::new();
        for word in text.split(' ') {
            let symbols = [
                ("+", Add),
                ("-", Sub),
                ("*", Mul),
                ("&", And),
                ("|", Or),
                ("^", Xor),
                ("<<", Shl),
            ];
            let class = match (symbols.iter().find(|symbol| symbol.0 == word), word.parse()) {
                (Some(&(_, operator)), _) => {
                    let operands = stack.split_off(stack.len() - 2);
                    self.op(operator, self.sort, &operands)
                }
                (_, Ok(number)) => self.number(number),
                _ => self.values[usize::from(word.as_bytes()[0] - b'a')],
            };
            stack.push(class);
        }
        stack[0]
    }

    /// Adds a few ops over the latest values.
    fn extend(&mut self, [kind, x, y, z]: [u8; 4]) {
        let recent =
            |n: u8| self.values[self.values.len() - 1 - usize::from(n) % self.values.len().min(9)];
        let (a, sort) = (recent(x), self.sort);
        let numbers = [-1, -1, 1, 2, 3, 4, 5, 7, 15, -8, 0, 100, -128].map(|n| (n, recent(y)));
        let (number, other) = numbers[usize::from(z) % numbers.len()];
        let constant = self.number(number);
        let b = if z > 170 { constant } else { other };
        let operators =
            [Add, Add, Sub, Sub, Mul, And, And, Or, Xor, Xor, MinS, Shl, ShrU, ShrS, Trunc, Eq];
        let value = match operators[usize::from(kind) % operators.len()] {
            shift @ (Shl | ShrU | ShrS) => self.op(shift, sort, &[a, constant]),
            Trunc => {
                let narrow = self.terms.sort(self.terms.setting.cx.int_type(4));
                let low = self.op(Trunc, narrow, &[a]);
                self.op(if y % 2 == 0 { ExtS } else { ExtU }, sort, &[low])
            }
            Eq => {
                let (boolean, tests) = (self.terms.boolean(sort), [Eq, Ne, LtS, LeS, LtU, LeU]);
                let c = if z > 170 { self.number(y as i8 as i64 / 16) } else { b };
                let p = self.op(tests[usize::from(y) % 9 % 6], boolean, &[a, b]);
                let q = self.op(
                    tests[usize::from(x) % 6],
                    boolean,
                    &if z % 2 == 0 { [a, c] } else { [c, a] },
                );
                let bit = self.terms.add_word(boolean, u64::from(kind >> 7));
                let both = match kind / 16 % 8 {
                    0 | 1 => self.op(Select, boolean, &[p, q, bit]),
                    2 => self.op(Select, boolean, &[p, bit, q]),
                    n => self.op([And, Or, Xor][usize::from(n) % 3], boolean, &[p, q]),
                };
                self.op(Select, sort, &[both, a, other])
            }
            operator => self.op(operator, sort, &[a, b]),
        };
        self.values.push(value);
    }

    /// The value of each node over the nodes that started its operands' classes; `None` is poison.
    fn evaluate(&self, leaves: &[Option<u64>]) -> Vec<Option<u64>> {
        let width = |sort| self.terms.lane(sort).width().unwrap();
        let mut values = Vec::<Option<u64>>::new();
        for id in (0..self.terms.node_count()).map(Id::from) {
            let node = self.terms.node(id);
            let operand =
                |at: usize| node.operands().get(at).map_or(Some(0), |&c| values[usize::from(c)]);
            values.push(match node.kind() {
                Kind::Leaf => {
                    leaves[node.owner() as usize].map(|word| word & low_bits(width(self.sort)))
                }
                Kind::Constant => Some(node.payload()),
                Kind::Scalar(Select) => operand(0).and_then(|bit| operand(2 - bit as usize)),
                Kind::Scalar(operator) => operand(0).zip(operand(1)).and_then(|(a, b)| {
                    let from = width(self.terms.sort_of(node.operands()[0]));
                    eval_word(operator, from, width(node.sort()), [a, b, 0])
                }),
                _ => None,
            });
        }
        values
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn classes_agree_and_one_way_steps_refine(
        width in prop::sample::select(&[8, 8, 32, 64][..]),
        steps in prop::collection::vec(any::<[u8; 4]>(), 1..24),
        inputs in any::<[[u64; LEAVES as usize]; 8]>(),
    ) {
        let cx = Context::new(Dialects::default());
        let mut program = Program::new(&cx, width);
        steps.into_iter().for_each(|step| program.extend(step));
        regroup(&mut program.terms);
        let terms = &program.terms;
        prop_assert!(terms.contradiction().is_none());
        for (round, words) in inputs.iter().enumerate() {
            let small = |word: u64| if round % 2 == 0 { word } else { (word % 16).wrapping_sub(8) };
            let leaves: Vec<_> = (0..words.len()).map(|at| (at != round).then(|| small(words[at]))).collect();
            let values = program.evaluate(&leaves);
            for id in (0..terms.node_count()).map(Id::from) {
                let value = |id| values[usize::from(id)];
                prop_assert_eq!(value(id), value(terms.find(id)), "{:?}", terms.node(id).kind());
                for better in terms.refinements(id).chain([terms.resolve(id)]) {
                    prop_assert!(value(id).is_none() || value(id) == value(better));
                }
            }
        }
    }
}

#[test]
fn equal_terms_get_one_class() {
    let pairs = [
        ("a b * b +", "a 1 + b *"),
        ("a b | a b & -", "a b ^"),
        ("a b ^ a b & 1 << +", "a b +"),
        ("a b + a b & -", "a b |"),
        ("a b + a b - * b b * +", "a a *"),
        ("a c * a d * + b c * + b d * +", "c d + a b + *"),
        ("a a * a b * 2 * + b b * +", "a b + a b + *"),
        ("a -1 ^ b + -1 ^", "a b -"),
        ("a b + c d + + c a + -", "b d +"),
        ("a b & a c & | a d & |", "b c | d | a &"),
        ("a -1 ^ b -1 ^ &", "a b | -1 ^"),
        ("a b ^ c d ^ ^ a c ^ ^", "d b ^"),
        ("a 9 * a 3 << -", "a"),
    ];
    let cx = Context::new(Dialects::default());
    for (width, (left, right)) in [7, 32, 128].into_iter().flat_map(|w| pairs.map(|pair| (w, pair)))
    {
        if width > 64 && (left.contains("-1") || right.contains("-1")) {
            continue;
        }
        let mut program = Program::new(&cx, width);
        let classes = [left, right].map(|text| program.term(text));
        let [a, b] = classes.map(|class| program.terms.resolve(class));
        assert_eq!(a, b, "{left} and {right} at {width} bits");
    }
}

#[test]
fn an_equality_loses_what_its_sides_share() {
    let cx = Context::new(Dialects::default());
    for sides in [["a 3 *", "b 3 *"], ["a c d * + 7 +", "7 b + d c * +"], ["c a -", "c b -"]] {
        let mut program = Program::new(&cx, 32);
        let boolean = program.terms.boolean(program.sort);
        let [long, short] = [sides, ["a", "b"]].map(|texts| {
            let operands = texts.map(|text| program.term(text));
            program.op(Eq, boolean, &operands)
        });
        assert_eq!(program.terms.resolve(long), program.terms.resolve(short), "{sides:?}");
    }
}

#[test]
fn a_cancelled_term_keeps_its_poison() {
    let cx = Context::new(Dialects::default());
    let mut program = Program::new(&cx, 32);
    let [short, long] = ["a b + c +", "a d + b + c + d -"].map(|text| program.term(text));
    assert_ne!(program.terms.find(short), program.terms.find(long));
    assert_eq!(program.terms.resolve(long), program.terms.resolve(short));
}

#[test]
fn chains_share_a_pair() {
    let cx = Context::new(Dialects::default());
    let mut program = Program::new(&cx, 32);
    let roots = ["a c * b *", "b d * a *"].map(|text| program.term(text));
    assert!(regroup(&mut program.terms));
    let (pair, terms) = (program.term("a b *"), &program.terms);
    let uses_pair =
        |id| terms.node(id).operands().iter().any(|&c| terms.find(c) == terms.find(pair));
    assert!(roots.iter().all(|&root| terms.members(root).any(uses_pair)));
}

#[test]
fn long_chains_and_exponential_trees_add_few_nodes() {
    let cx = Context::new(Dialects::default());
    for operators in [[Add, Sub], [Mul, Add], [Xor, And], [Mul, Xor]] {
        let mut program = Program::new(&cx, 32);
        for at in 0..5000 {
            let last = program.values[program.values.len() - 2..].to_vec();
            let operands =
                if at % 3 == 0 { [last[1], program.values[at % 5]] } else { [last[0], last[1]] };
            let value = program.op(operators[at % 2], program.sort, &operands);
            program.values.push(value);
        }
        regroup(&mut program.terms);
        assert!(
            program.terms.node_count() < 8 * 5000,
            "{operators:?}: {}",
            program.terms.node_count()
        );
    }
}
