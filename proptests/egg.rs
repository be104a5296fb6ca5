//! On random rule systems that saturate, satura finds the equalities that egg finds.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Arc;

use egg::{Pattern, Rewrite, Runner, SimpleScheduler, StopReason, SymbolLang};
use proptest::collection::vec;
use proptest::prelude::*;
use satura::ir::Context;
use satura::{Dialects, EGraph, Expression, Optimizer, Rules, Stop, Term};

use crate::holds;

/// Each op with its number of operands. The last has more than one e-node holds.
const OPS: [(&str, usize); 7] =
    [("k", 0), ("f", 1), ("g", 1), ("p", 2), ("q", 2), ("w", 3), ("z", 4)];

/// How many terms of a system are random.
const STARTS: usize = 6;
#[derive(Clone, Debug)]
enum Tree {
    Variable(usize),
    Op(usize, Vec<Tree>),
}

type Rule = (Tree, Tree);

/// A term over the first `ops` ops.
fn tree(ops: usize, depth: u32) -> impl Strategy<Value = Tree> {
    (0..2usize).prop_map(Tree::Variable).prop_recursive(depth, 8, 2, move |part| op(ops, part))
}

fn op(ops: usize, part: impl Strategy<Value = Tree>) -> impl Strategy<Value = Tree> {
    let pick = prop_oneof![8 => 0..5usize, 1 => 5..ops];
    (pick, vec(part, 4)).prop_map(|(op, parts)| Tree::Op(op, parts[..OPS[op].1].to_vec()))
}

/// Rules whose right side has only variables of the left: all of them, if they must be `equalities`.
fn rules(ops: usize, equalities: bool) -> impl Strategy<Value = Vec<Rule>> {
    let is_valid = move |(left, right): &Rule| match equalities {
        true => left.variables() == right.variables(),
        false => right.variables().is_subset(&left.variables()),
    };
    vec((op(ops, tree(ops, 1)), tree(ops, 2)), 4..20)
        .prop_map(move |rules| rules.into_iter().filter(is_valid).collect())
}

/// Rules and terms. Each term of the second half is rewritten from its like in the first. Half of the
/// systems have no op that is wider than an e-node.
fn systems(equalities: bool) -> impl Strategy<Value = (Vec<Rule>, Vec<Tree>)> {
    let system = |ops| (rules(ops, equalities), vec(tree(ops, 3), STARTS));
    let steps = vec(any::<prop::sample::Index>(), 6);
    (prop_oneof![system(OPS.len() - 1), system(OPS.len())], steps).prop_map(
        |((rules, starts), steps)| {
            let step = |term: Tree, step: &prop::sample::Index| {
                let next: Vec<_> = rules.iter().flat_map(|rule| term.rewritten(rule)).collect();
                let is_last = next.is_empty() || term.s_expression("").len() > 200;
                if is_last { term } else { step.get(&next).clone() }
            };
            let ends: Vec<Tree> =
                starts.iter().map(|it| steps.iter().fold(it.clone(), step)).collect();
            (rules, [starts, ends].concat())
        },
    )
}

impl Tree {
    fn variables(&self) -> BTreeSet<usize> {
        match self {
            Tree::Variable(number) => [*number].into(),
            Tree::Op(_, parts) => parts.iter().flat_map(Tree::variables).collect(),
        }
    }

    fn s_expression(&self, sigil: &str) -> String {
        match self {
            Tree::Variable(number) => format!("{sigil}v{number}"),
            Tree::Op(op, parts) if parts.is_empty() => OPS[*op].0.into(),
            Tree::Op(op, parts) => {
                let parts: Vec<_> = parts.iter().map(|part| part.s_expression(sigil)).collect();
                format!("({} {})", OPS[*op].0, parts.join(" "))
            }
        }
    }

    fn pdll(&self, suffix: &str) -> String {
        match self {
            Tree::Variable(number) => format!("v{number}"),
            Tree::Op(op, parts) => {
                let parts: Vec<_> = parts.iter().map(|part| part.pdll(suffix)).collect();
                format!("op<t.{}>({}){suffix}", OPS[*op].0, parts.join(", "))
            }
        }
    }

    fn add_to(&self, graph: &mut EGraph, inputs: &[Term]) -> Term {
        match self {
            Tree::Variable(number) => inputs[*number],
            Tree::Op(op, parts) => {
                let parts: Vec<_> = parts.iter().map(|part| part.add_to(graph, inputs)).collect();
                graph.op(&format!("t.{}", OPS[*op].0), &parts, graph.type_of(inputs[0])).unwrap()
            }
        }
    }

    fn of(expression: &Expression) -> Tree {
        let Some(operands) = &expression.operands else {
            return Tree::Variable(expression.head[1..].parse().unwrap());
        };
        let op = OPS.iter().position(|op| op.0 == &expression.head[2..]).unwrap();
        Tree::Op(op, operands.iter().map(|operand| Tree::of(operand)).collect())
    }

    /// Whether this is `pattern` with its variables replaced as `bound` has them, or can have.
    fn is_instance(&self, pattern: &Tree, bound: &mut [Option<String>; 2]) -> bool {
        match (pattern, self) {
            (Tree::Variable(number), _) => {
                *bound[*number].get_or_insert(self.s_expression("")) == self.s_expression("")
            }
            (Tree::Op(wanted, patterns), Tree::Op(op, parts)) => {
                wanted == op && parts.iter().zip(patterns).all(|(it, of)| it.is_instance(of, bound))
            }
            _ => false,
        }
    }

    /// What one application of a rule, anywhere in this term, makes of it.
    fn rewritten(&self, (left, right): &Rule) -> Vec<Tree> {
        fn bind<'a>(pattern: &Tree, term: &'a Tree, bound: &mut [Option<&'a Tree>; 2]) {
            match (pattern, term) {
                (Tree::Variable(number), _) => bound[*number] = Some(term),
                (Tree::Op(_, patterns), Tree::Op(_, parts)) => {
                    patterns.iter().zip(parts).for_each(|(of, it)| bind(of, it, bound));
                }
                _ => {}
            }
        }
        fn fill(pattern: &Tree, bound: &[Option<&Tree>; 2]) -> Tree {
            match pattern {
                Tree::Variable(number) => bound[*number].unwrap().clone(),
                Tree::Op(op, parts) => {
                    Tree::Op(*op, parts.iter().map(|it| fill(it, bound)).collect())
                }
            }
        }
        let mut results = Vec::new();
        if self.is_instance(left, &mut Default::default()) {
            let mut bound = [None; 2];
            bind(left, self, &mut bound);
            results.push(fill(right, &bound));
        }
        if let Tree::Op(op, parts) = self {
            for (at, part) in parts.iter().enumerate() {
                let with = |new| Tree::Op(*op, [&parts[..at], &[new], &parts[at + 1..]].concat());
                results
                    .extend(part.rewritten(&(left.clone(), right.clone())).into_iter().map(with));
            }
        }
        results
    }
}

/// The classes of the terms in egg, if the rules saturate.
fn egg_classes(rules: &[Rule], terms: &[Tree]) -> Option<Vec<egg::Id>> {
    let pattern = |tree: &Tree| tree.s_expression("?").parse::<Pattern<SymbolLang>>().unwrap();
    let rewrite = |(at, (left, right)): (usize, &Rule)| {
        Rewrite::<SymbolLang, ()>::new(at.to_string(), pattern(left), pattern(right)).unwrap()
    };
    let rewrites: Vec<_> = rules.iter().enumerate().map(rewrite).collect();
    let runner = Runner::default().with_scheduler(SimpleScheduler).with_node_limit(400);
    let runner = runner.with_iter_limit(20).with_time_limit(std::time::Duration::MAX);
    let add = |runner: Runner<_, _>, term: &Tree| {
        runner.with_expr(&term.s_expression("").parse().unwrap())
    };
    let runner = terms.iter().fold(runner, add).run(&rewrites);
    matches!(runner.stop_reason, Some(StopReason::Saturated))
        .then(|| runner.roots.iter().map(|&root| runner.egraph.find(root)).collect())
}

/// A graph with these terms under these rules, which has not run yet.
fn graph_of<'a>(
    rules: impl Iterator<Item = (usize, &'a Rule)>,
    terms: &[Tree],
    explains: bool,
) -> (EGraph, Vec<Term>) {
    let pattern = |(at, (left, right)): (usize, &Rule)| {
        let variables: String =
            left.variables().iter().map(|it| format!("let v{it}: Value; ")).collect();
        let (left, right) = (left.pdll(""), right.pdll(" -> (t)"));
        format!("Pattern R{at} {{ {variables}replace {left} -> (t: Type) with {right}; }}\n")
    };
    let rules = Rules::parse(&rules.map(pattern).collect::<String>()).unwrap();
    let mut dialects = Dialects::default();
    OPS.iter().for_each(|op| dialects.add_pure(&format!("t.{}", op.0)));
    let optimizer = Optimizer::with_rules(rules).node_limit(3000);
    let graph = EGraph::new(&optimizer, Arc::new(Context::new(dialects)));
    // Without explanations, the rules run in their plain form.
    let mut graph = if explains { graph.unwrap().with_explanations() } else { graph.unwrap() };
    let ty = graph.context().int_type(8);
    let inputs = ["v0", "v1"].map(|name| graph.input(name, ty));
    let terms = terms.iter().map(|term| term.add_to(&mut graph, &inputs)).collect();
    (graph, terms)
}

fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(|a| (0..a).map(move |b| (a, b)))
}

#[test]
fn equalities_are_those_of_egg_in_any_order_and_are_explained() {
    let equal = Cell::new(0);
    holds(300, systems(true), |(rules, terms)| {
        let Some(classes) = egg_classes(rules, terms) else { return Ok(()) };
        let (mut graph, ids) = graph_of(rules.iter().enumerate(), terms, true);
        let (mut reversed, twins) = graph_of(rules.iter().enumerate().rev(), terms, false);
        if [graph.run(), reversed.run()] != [Stop::Saturated; 2] {
            return Err("it does not saturate".into());
        }
        for (a, b) in pairs(terms.len()) {
            let found = [graph.are_equal(ids[a], ids[b]), reversed.are_equal(twins[a], twins[b])];
            if found != [classes[a] == classes[b]; 2] {
                return Err(format!("terms {a} and {b} are equal: {found:?}"));
            }
            if found[0] && ids[a] != ids[b] {
                equal.set(equal.get() + 1);
                check_explanation(&graph, rules, (ids[a], &terms[a]), (ids[b], &terms[b]))?;
            }
        }
        let mut costs =
            ids.iter().zip(&twins).map(|(&a, &b)| [graph.extract(a), reversed.extract(b)]);
        costs
            .all(|[a, b]| a.unwrap().1 == b.unwrap().1)
            .then_some(())
            .ok_or("the costs differ".into())
    });
    assert!(equal.get() > 100, "only {} pairs were equal", equal.get());
}

/// Checks that the chain leads from one term to the other, and that each step applies its rule once.
fn check_explanation(
    graph: &EGraph,
    rules: &[Rule],
    a: (Term, &Tree),
    b: (Term, &Tree),
) -> Result<(), String> {
    let explanation = graph.explain(a.0, b.0).ok_or("there is no explanation")?;
    let text = |tree: &Tree| tree.s_expression("");
    let mut before = Tree::of(&explanation.start);
    let mut is_right = text(&before) == text(a.1);
    for step in &explanation.rewrites {
        let after = Tree::of(&step.result);
        let (from, to) = if step.is_reversed { (&after, &before) } else { (&before, &after) };
        let rule = step.rule[1..].parse::<usize>().ok().map(|at| &rules[at]);
        is_right &=
            rule.is_some_and(|rule| from.rewritten(rule).iter().any(|it| text(it) == text(to)));
        before = after;
    }
    (is_right && text(&before) == text(b.1)).then_some(()).ok_or(format!("wrong:\n{explanation}"))
}

/// A rule that drops a variable is one-way, so egg finds more. But satura must find all that
/// rewriting from left to right does, and nothing that egg does not.
#[test]
fn one_way_rules_hide_nothing() {
    holds(300, systems(false), |(rules, terms)| {
        let Some(classes) = egg_classes(rules, terms) else { return Ok(()) };
        let (mut graph, ids) = graph_of(rules.iter().enumerate(), terms, false);
        let is_saturated = graph.run() == Stop::Saturated;
        let is_wrong = |&(a, b): &(usize, usize)| match graph.are_equal(ids[a], ids[b]) {
            true => classes[a] != classes[b],
            false => is_saturated && a == b + STARTS,
        };
        pairs(terms.len()).find(is_wrong).map_or(Ok(()), |(a, b)| {
            Err(format!("{} and {}", terms[b].s_expression(""), terms[a].s_expression("")))
        })
    });
}
