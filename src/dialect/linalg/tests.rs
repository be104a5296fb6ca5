//! Checks the order of chains against a search of all orders.

use std::fmt::Write;

use super::*;
use crate::ir::Module;

/// How a chain is written.
#[derive(Clone, Copy)]
struct Spelling {
    element: &'static str,
    start: &'static str,
    flags: &'static str,
    /// The first product is returned too.
    shares_first: bool,
}

const INTEGERS: Spelling = Spelling { element: "i32", start: "0", flags: "", shares_first: false };

/// A function that multiplies matrices of these sizes from the left.
fn chain(sizes: &[u64], Spelling { element, start, flags, shares_first }: Spelling) -> String {
    let ty = |a: usize, b: usize| format!("tensor<{}x{}x{element}>", sizes[a], sizes[b]);
    let (last, kind) = (sizes.len() - 1, &element[..1]);
    let arguments: Vec<String> =
        (0..last).map(|at| format!("%m{at}: {}", ty(at, at + 1))).collect();
    let mut text = format!("func.func @chain({}) {{\n", arguments.join(", "));
    for at in 1..last {
        let left = if at == 1 { "%m0".into() } else { format!("%p{}", at - 1) };
        let (a, b, c) = (ty(0, at), ty(at, at + 1), ty(0, at + 1));
        writeln!(
            text,
            r#"%z{at} = arith.constant dense<{start}> : {c}
            %p{at} = "linalg.matmul"({left}, %m{at}, %z{at}) <{{operandSegmentSizes = array<i32: 2, 1>}}> ({{
            ^bb0(%a: {element}, %b: {element}, %c: {element}):
              %0 = arith.mul{kind} %a, %b {flags} : {element}
              %1 = arith.add{kind} %c, %0 {flags} : {element}
              "linalg.yield"(%1) : ({element}) -> ()
            }}) : ({a}, {b}, {c}) -> {c}"#
        )
        .unwrap();
    }
    for at in [last - 1].into_iter().chain(shares_first.then_some(1)) {
        writeln!(text, r#""test.use"(%p{at}) : ({}) -> ()"#, ty(0, at + 1)).unwrap();
    }
    text + "return\n}"
}

/// The multiplications of the chain once it is reordered, if it is.
fn reordered(sizes: &[u64], spelling: Spelling) -> Option<u64> {
    let mut module = Module::parse(&chain(sizes, spelling)).unwrap();
    let cx = module.context.clone();
    let (id, body) =
        module.bodies.iter().find_map(|(id, body)| Some((id, associate_products(&cx, body)?)))?;
    let count = |op: OpId| {
        let types: Vec<Type> = body[op].operands.iter().map(|&value| body.type_of(value)).collect();
        multiplications(&cx, body[op].name, &types)
    };
    let total = body.walk(&body.roots).filter_map(count).sum();
    module.bodies[id] = body;
    assert!(crate::ir::verify::verify(&module).is_ok());
    Some(total)
}

fn fewest(sizes: &[u64]) -> u64 {
    let last = sizes.len() - 1;
    let split =
        |at| fewest(&sizes[..=at]) + fewest(&sizes[at..]) + sizes[0] * sizes[at] * sizes[last];
    (1..last).map(split).min().unwrap_or(0)
}

#[test]
fn finds_the_best_of_all_orders() {
    for count in 4..10 {
        let sizes: Vec<u64> = (1..=count).map(|at| 60 - at * at * 7 % 59).collect();
        assert_eq!(reordered(&sizes, INTEGERS), Some(fewest(&sizes)), "{sizes:?}");
    }
    assert_eq!(reordered(&[2, 30, 30, 30], INTEGERS), None);
}

#[test]
fn keeps_what_may_not_be_regrouped() {
    let (sizes, floats) = ([30, 30, 30, 2], Spelling { element: "f32", start: "0.0", ..INTEGERS });
    assert_eq!(reordered(&sizes, Spelling { flags: "fastmath<reassoc>", ..floats }), Some(3600));
    assert_eq!(reordered(&sizes, floats), None);
    assert_eq!(reordered(&sizes, Spelling { start: "1", ..INTEGERS }), None);
    assert_eq!(reordered(&sizes, Spelling { flags: "overflow<nsw>", ..INTEGERS }), None);
    assert_eq!(reordered(&sizes, Spelling { shares_first: true, ..INTEGERS }), None);
}
