//! The three engines. Each compiles the rules once, and then saturates graphs on one thread.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use egg::{Id, Rewrite, Runner, SimpleScheduler, StopReason};
use egglog::prelude::*;
use satura::ir::Context;
use satura::{Dialects, EGraph, Optimizer, Rules, Stop};

use crate::loads::{Load, OPERATORS, Term, Tree};

/// What an engine found in one graph.
pub struct Saturated {
    /// For each term, the first term that is in the same class.
    pub classes: Vec<usize>,
    pub nodes: usize,
}

pub type Engine = Box<dyn FnMut(&[Term]) -> Saturated>;

fn saturated<K: Hash + Eq>(classes: impl Iterator<Item = K>, nodes: usize) -> Saturated {
    let mut first = HashMap::new();
    Saturated {
        classes: classes.enumerate().map(|(at, class)| *first.entry(class).or_insert(at)).collect(),
        nodes,
    }
}

fn pdll(tree: &Tree, builds: bool, seen: &mut Vec<char>) -> String {
    let name = |name: &str| if builds { name.to_lowercase() } else { name.to_owned() };
    match tree {
        Tree::Variable(variable) if seen.contains(variable) => variable.to_string(),
        Tree::Variable(variable) => {
            seen.push(*variable);
            format!("{variable}: Value")
        }
        Tree::Number(number) => format!("{}(attr<\"{number}\">)", name("Int")),
        Tree::Apply(operator, parts) => {
            let [a, b] = [0, 1].map(|at| pdll(&parts[at], builds, seen));
            format!("{}({a}, {b})", name(OPERATORS[*operator]))
        }
    }
}

/// A pattern over the ops of a dialect of one's own, as a user would write it.
fn named_pdll(tree: &Tree, seen: &mut Vec<char>, builds: bool) -> String {
    let ty = if builds { " -> (t)" } else { "" };
    match tree {
        Tree::Variable(_) => pdll(tree, builds, seen),
        Tree::Number(number) => {
            format!("op<arith.constant> {{value = attr<\"{number} : i32\">}}{ty}")
        }
        Tree::Apply(operator, parts) => {
            let [a, b] = [0, 1].map(|at| named_pdll(&parts[at], seen, builds));
            format!("op<my.{}>({a}, {b}){ty}", OPERATORS[*operator])
        }
    }
}

/// satura's [`EGraph`], without the built-in rules.
pub fn satura(load: &Load) -> Engine {
    let (mut text, mut dialects) = (String::new(), Dialects::default());
    let names = if load.has_own_ops {
        // Such ops commute only by rules, as they do for the peers.
        for (left, right) in load.rules_with_commutativity() {
            let seen = &mut Vec::new();
            let (left, right) = (named_pdll(&left, seen, false), named_pdll(&right, seen, true));
            text += &format!("Pattern => replace {left} -> (t: Type) with {right};\n");
        }
        OPERATORS.map(|name| format!("my.{name}"))
    } else {
        text += "#include \"scalar.pdll\"\n";
        for (left, right) in &load.rules {
            let seen = &mut Vec::new();
            let (left, right) = (pdll(left, false, seen), pdll(right, true, seen));
            // Some are no equalities at other widths, and satura would make those one-way.
            let is_i32 = r#"Holds(Eq(Width(x), Int(attr<"32">)))"#;
            text +=
                &format!("Pattern {{ let root = {left}; {is_i32}; replace root with {right}; }}\n");
        }
        OPERATORS.map(|name| format!("arith.{}i", name.to_lowercase()))
    };
    names.iter().filter(|_| load.has_own_ops).for_each(|name| dialects.add_pure(name));
    let optimizer = Optimizer::with_rules(Rules::parse(&text).unwrap());
    let optimizer = optimizer.node_limit(usize::MAX).iter_limit(usize::MAX);
    let mut egraph = EGraph::new(&optimizer, Arc::new(Context::new(dialects))).unwrap();
    let ty = egraph.context().int_type(32);
    Box::new(move |graph| {
        egraph.clear();
        let mut terms = Vec::with_capacity(graph.len());
        for &term in graph {
            terms.push(match term {
                Term::Input(_) => egraph.input("x", ty),
                Term::Number(number) => egraph.integer(number.into(), ty).unwrap(),
                Term::Apply(operator, [a, b]) => {
                    egraph.op(&names[operator], &[terms[a], terms[b]], ty).unwrap()
                }
            });
        }
        assert_eq!(egraph.run(), Stop::Saturated);
        saturated(terms.iter().map(|&term| egraph.find(term)), egraph.node_count())
    })
}

egg::define_language! {
    enum Language {
        "Add" = Add([Id; 2]),
        "Sub" = Sub([Id; 2]),
        "Mul" = Mul([Id; 2]),
        "And" = And([Id; 2]),
        "Or" = Or([Id; 2]),
        "Xor" = Xor([Id; 2]),
        "Shl" = Shl([Id; 2]),
        // An input is a negative number.
        Leaf(i64),
    }
}

/// egg's `Runner`, with no limits and no back-off.
pub fn egg(load: &Load) -> Engine {
    use Language::{Add, And, Leaf, Mul, Or, Shl, Sub, Xor};
    let pattern = |tree: &Tree| -> egg::Pattern<Language> {
        tree.s_expression(|name| format!("?{name}"), |number| number.to_string()).parse().unwrap()
    };
    let rule = |(at, (left, right)): (usize, &(Tree, Tree))| {
        Rewrite::new(at.to_string(), pattern(left), pattern(right)).unwrap()
    };
    let rules: Vec<Rewrite<Language, ()>> =
        load.rules_with_commutativity().iter().enumerate().map(rule).collect();
    Box::new(move |graph| {
        let runner =
            Runner::default().with_scheduler(SimpleScheduler).with_time_limit(Duration::MAX);
        let mut runner = runner.with_iter_limit(usize::MAX).with_node_limit(usize::MAX);
        let mut ids: Vec<Id> = Vec::with_capacity(graph.len());
        for &term in graph {
            ids.push(runner.egraph.add(match term {
                Term::Input(number) => Leaf(-1 - i64::from(number)),
                Term::Number(number) => Leaf(number.into()),
                Term::Apply(operator, [a, b]) => {
                    [Add, Sub, Mul, And, Or, Xor, Shl][operator]([ids[a], ids[b]])
                }
            }));
        }
        let runner = runner.run(&rules);
        assert!(matches!(runner.stop_reason, Some(StopReason::Saturated)));
        saturated(
            ids.iter().map(|&id| runner.egraph.find(id)),
            runner.egraph.total_number_of_nodes(),
        )
    })
}

/// egglog, fed through its Rust API so that no term is parsed. Its tables are emptied between graphs.
pub fn egglog(load: &Load) -> Engine {
    let constructors: String = OPERATORS.iter().map(|name| format!(" ({name} T T)")).collect();
    let mut text = format!("(datatype T (Input i64) (Number i64){constructors})\n");
    for (left, right) in load.rules_with_commutativity() {
        let [left, right] = [left, right]
            .map(|tree| tree.s_expression(String::from, |number| format!("(Number {number})")));
        text += &format!("(rewrite {left} {right})\n");
    }
    let mut egraph = egglog::EGraph::new(1);
    egraph.parse_and_run_program(None, &text).unwrap();
    Box::new(move |graph| {
        // Once the graph is saturated, adding a term again gives its class.
        let add_all = |egraph: &mut egglog::EGraph| {
            let added = egraph.update(|mut state| {
                let mut ids: Vec<egglog::Value> = Vec::with_capacity(graph.len());
                for &term in graph {
                    ids.push(match term {
                        Term::Input(number) => state.add("Input", i64::from(number))?,
                        Term::Number(number) => state.add("Number", i64::from(number))?,
                        Term::Apply(operator, [a, b]) => {
                            state.add(OPERATORS[operator], (ids[a], ids[b]))?
                        }
                    });
                }
                Ok(ids)
            });
            added.unwrap()
        };
        add_all(&mut egraph);
        while egraph.step_rules("").unwrap().updated {}
        let found = saturated(add_all(&mut egraph).into_iter(), egraph.num_tuples());
        OPERATORS
            .into_iter()
            .chain(["Input", "Number"])
            .for_each(|name| egraph.clear_function(name).unwrap());
        found
    })
}
