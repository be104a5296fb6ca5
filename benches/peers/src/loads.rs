//! The terms and the rules that every engine is given.

use crate::numbers::Numbers;

/// The binary operators, as s-expressions and satura's vocabulary both name them.
pub const OPERATORS: [&str; 7] = ["Add", "Sub", "Mul", "And", "Or", "Xor", "Shl"];

/// Those that commute. satura sorts their operands; the others need a rule for each.
pub const COMMUTATIVE: [&str; 5] = ["Add", "Mul", "And", "Or", "Xor"];

/// One term of a graph, over earlier ones.
#[derive(Clone, Copy)]
pub enum Term {
    Input(u32),
    Number(u32),
    Apply(usize, [usize; 2]),
}

/// One side of a rule.
#[derive(Clone)]
pub enum Tree {
    Variable(char),
    Number(u32),
    Apply(usize, Box<[Tree; 2]>),
}

/// Two sides that are equal, and have the same variables.
pub type Rule = (Tree, Tree);

pub struct Load {
    pub name: &'static str,
    pub rules: Vec<Rule>,
    pub graphs: Vec<Vec<Term>>,
    /// Whether satura is given ops that it knows nothing of, and rules that name them.
    pub has_own_ops: bool,
}

fn parse(text: &str) -> Rule {
    fn tree<'a>(words: &mut impl Iterator<Item = &'a str>) -> Tree {
        let word = words.next().expect("a complete rule");
        match (OPERATORS.iter().position(|&name| name == word), word.parse()) {
            (Some(operator), _) => Tree::Apply(operator, Box::new([tree(words), tree(words)])),
            (_, Ok(number)) => Tree::Number(number),
            _ => Tree::Variable(word.chars().next().expect("a word")),
        }
    }
    let mut words = text.split([' ', '(', ')', '=']).filter(|word| !word.is_empty());
    (tree(&mut words), tree(&mut words))
}

/// Identities that never make a term larger, so that every engine saturates.
fn shrinking_rules() -> Vec<Rule> {
    let mut rules: Vec<String> = [
        "(Add (And x y) (Or x y)) = (Add x y)",
        "(Add (And x y) (Xor x y)) = (Or x y)",
        "(Sub (Or x y) (And x y)) = (Xor x y)",
        "(Sub (Or x y) (Xor x y)) = (And x y)",
        "(Sub (Add x y) (And x y)) = (Or x y)",
        "(Sub (Add x y) (Or x y)) = (And x y)",
        "(Xor (And x y) (Or x y)) = (Xor x y)",
        "(Xor (And x y) (Xor x y)) = (Or x y)",
        "(Xor (Or x y) (Xor x y)) = (And x y)",
        "(Or (And x y) (Xor x y)) = (Or x y)",
        "(Or (Or x y) (Xor x y)) = (Or x y)",
        "(And (Or x y) (Xor x y)) = (Xor x y)",
        "(And (Or x y) (Or x z)) = (Or x (And y z))",
    ]
    .map(String::from)
    .into();
    for (outer, inner) in [("Add", "Mul"), ("Sub", "Mul"), ("Or", "And"), ("Xor", "And")] {
        rules.push(format!("({outer} ({inner} x y) ({inner} x z)) = ({inner} x ({outer} y z))"));
    }
    for outer in ["Add", "Sub", "And", "Or", "Xor"] {
        rules.push(format!("({outer} (Shl x z) (Shl y z)) = (Shl ({outer} x y) z)"));
    }
    for a in 1..=30 {
        rules.push(format!("(Mul x {}) = (Shl x {a})", 1 << a));
        rules.push(format!("(Add (Shl x {a}) x) = (Mul x {})", (1 << a) + 1));
    }
    for a in 1..=8 {
        for b in 1..=7 {
            rules.push(format!("(Shl (Shl x {a}) {b}) = (Shl x {})", a + b));
            rules.push(format!("(Add (Add x {}) {}) = (Add x {})", 100 + a, 100 + b, 200 + a + b));
        }
    }
    rules.iter().map(|rule| parse(rule)).collect()
}

fn push(terms: &mut Vec<Term>, term: Term) -> usize {
    terms.push(term);
    terms.len() - 1
}

fn instantiate(terms: &mut Vec<Term>, tree: &Tree, values: [usize; 3]) -> usize {
    match tree {
        Tree::Variable(name) => values[usize::from(*name as u8 - b'x')],
        Tree::Number(number) => push(terms, Term::Number(*number)),
        Tree::Apply(operator, parts) => {
            let operands = [0, 1].map(|at| instantiate(terms, &parts[at], values));
            push(terms, Term::Apply(*operator, operands))
        }
    }
}

/// Random ops over recent values. One in ten is both sides of a rule, under the same further op.
fn random_graph(size: usize, rules: &[Rule], numbers: &mut Numbers) -> Vec<Term> {
    let mut terms: Vec<Term> = (0..8).map(Term::Input).collect();
    let mut values: Vec<usize> = (0..8).collect();
    while terms.len() < size {
        let picks =
            [(); 3].map(|()| values[values.len() - 1 - numbers.below(values.len().min(200))]);
        let operator = numbers.below(OPERATORS.len());
        let mut firsts = vec![picks[0]];
        if numbers.below(10) == 0 {
            let (left, right) = &rules[numbers.below(rules.len())];
            firsts =
                vec![instantiate(&mut terms, left, picks), instantiate(&mut terms, right, picks)];
        }
        for first in firsts {
            values.push(push(&mut terms, Term::Apply(operator, [first, picks[1]])));
        }
    }
    terms
}

/// One graph of 200,000 terms.
pub fn wide() -> Load {
    let rules = shrinking_rules();
    let graphs = vec![random_graph(200_000, &rules, &mut Numbers(1))];
    Load { name: "wide", rules, graphs, has_own_ops: false }
}

/// 5,000 graphs of 20 to 200 terms.
pub fn small() -> Load {
    let (rules, mut numbers) = (shrinking_rules(), Numbers(2));
    let graphs =
        (0..5_000).map(|_| random_graph(20 + numbers.below(181), &rules, &mut numbers)).collect();
    Load { name: "small", rules, graphs, has_own_ops: false }
}

/// A sum of ten inputs in two orders, under associativity: a class for each of 1,023 subsets.
pub fn explosive() -> Load {
    const INPUTS: usize = 10;
    let mut terms: Vec<Term> = (0..INPUTS as u32).map(Term::Input).collect();
    for stride in [1, 3] {
        (1..INPUTS)
            .fold(0, |sum, at| push(&mut terms, Term::Apply(0, [sum, at * stride % INPUTS])));
    }
    Load {
        name: "explosive",
        rules: vec![parse("(Add (Add x y) z) = (Add x (Add y z))")],
        graphs: vec![terms],
        has_own_ops: false,
    }
}

/// 50 products of sums, each beside a shuffled expansion of it, under the laws of a commutative
/// semiring.
pub fn classic() -> Load {
    const ADD: usize = 0;
    const MUL: usize = 2;
    let rules = [
        "(Add x (Add y z)) = (Add (Add x y) z)",
        "(Mul x (Mul y z)) = (Mul (Mul x y) z)",
        "(Mul x (Add y z)) = (Add (Mul x y) (Mul x z))",
        "(Add (Mul x y) (Mul x z)) = (Mul x (Add y z))",
        "(Mul x 1) = x",
    ];
    let mut numbers = Numbers(3);
    let mut graph = |_| {
        let mut terms: Vec<Term> = (0..8).map(Term::Input).collect();
        let sizes = [[2, 2, 1], [2, 3, 1], [3, 2, 1], [3, 1, 1], [4, 1, 1]][numbers.below(5)];
        let sums = sizes.map(|size| (0..size).map(|_| numbers.below(8)).collect::<Vec<_>>());
        let mut fold = |operator, parts: Vec<usize>| {
            let join = |a, b| push(&mut terms, Term::Apply(operator, [a, b]));
            parts.into_iter().reduce(join).expect("a part")
        };
        let factors = sums.iter().map(|sum| fold(ADD, sum.clone())).collect();
        fold(MUL, factors);
        let mut products = Vec::new();
        for (&a, &b) in sums[0].iter().flat_map(|a| sums[1].iter().map(move |b| (a, b))) {
            products.insert(numbers.below(products.len() + 1), fold(MUL, vec![b, sums[2][0], a]));
        }
        fold(ADD, products);
        terms
    };
    let graphs = (0..50).map(&mut graph).collect();
    Load { name: "classic", rules: rules.map(parse).into(), graphs, has_own_ops: true }
}

impl Tree {
    /// The tree as an s-expression. `variable` and `number` write the leaves.
    pub fn s_expression(&self, variable: fn(char) -> String, number: fn(u32) -> String) -> String {
        match self {
            Tree::Variable(name) => variable(*name),
            Tree::Number(value) => number(*value),
            Tree::Apply(operator, parts) => {
                let [a, b] = [0, 1].map(|at| parts[at].s_expression(variable, number));
                format!("({} {a} {b})", OPERATORS[*operator])
            }
        }
    }
}

impl Load {
    /// The rules, and commutativity for an engine that needs it spelled out.
    pub fn rules_with_commutativity(&self) -> Vec<Rule> {
        let swaps = COMMUTATIVE.map(|name| parse(&format!("({name} x y) = ({name} y x)")));
        self.rules.iter().cloned().chain(swaps).collect()
    }
}
