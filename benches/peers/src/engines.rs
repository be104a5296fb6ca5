//! The three engines. Each compiles the rules once, and then saturates graphs on one thread.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::Duration;

use egg::{Id, Rewrite, Runner, SimpleScheduler, StopReason};
use egglog::prelude::*;
use satura::dialect::scalar::{Family, Operator};
use satura::egraph::Effort;
use satura::egraph::matcher::Linked;
use satura::egraph::terms::{Node, Rewriter, Setting, Terms};
use satura::ir::{Context, Dialects};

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

/// satura's graph of terms and its matcher, without constant folding or normal forms.
pub fn satura(load: &Load) -> Engine {
    let mut text = String::from("#include \"scalar.pdll\"\n");
    for (left, right) in &load.rules {
        let seen = &mut Vec::new();
        text += &format!(
            "Pattern => replace {} with {};\n",
            pdll(left, false, seen),
            pdll(right, true, seen)
        );
    }
    let cx = Context::new(Dialects::default());
    let linked = Linked::new(&satura::Rules::parse(&text).unwrap(), &cx).unwrap();
    let operators = OPERATORS.map(|name| Operator::from_name(name).unwrap());
    Box::new(move |graph| {
        let (rewriter, cost, effort) = (&linked.rewriter(), &satura::cost::Size, Effort::Max);
        let setting = Setting {
            cx: &cx,
            rewriter,
            cost,
            effort,
            built_in: false,
            index_bits: None,
            trace: false,
        };
        let mut terms = Terms::new(setting, usize::MAX);
        let sort = terms.sort(cx.int_type(32));
        let mut ids = Vec::with_capacity(graph.len());
        for &term in graph {
            ids.push(match term {
                Term::Input(number) => terms.add_leaf(sort, number, 1),
                Term::Number(number) => terms.add_word(sort, number.into()),
                Term::Apply(operator, [a, b]) => terms.add_input(Node::scalar(
                    operators[operator],
                    Family::Arith,
                    sort,
                    &[ids[a], ids[b]],
                )),
            });
        }
        while terms.rematch() | rewriter.finish_round(&mut terms) | terms.is_dirty() {
            terms.begin_sweep();
            ids.iter_mut().for_each(|id| *id = terms.refresh(*id));
        }
        saturated(ids.iter().map(|&id| terms.resolve(id)), terms.node_count())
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
