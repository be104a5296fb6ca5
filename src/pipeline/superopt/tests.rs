//! The search on its own, with no rules to help it. Only the ignored tests use z3.

use super::pass::Pass;
use super::prove::{LazySolver, Prover, Verdict};
use super::samples::{Cell, Samples};
use super::search::{Depth, Problem, Search};
use super::terms::{Kind, Op, Prices, Term, TermId, Terms};
use super::{StopReason, driver, function_body};
use crate::cost::Size;
use crate::dialect::scalar::{Flags, Operator};
use crate::extract::{Budget, Meter, Random};
use crate::ir::Module;
use crate::ir::verify::verify;
use crate::pipeline::Optimizer;

/// Reads programs in postfix, separated by commas. `a` to `e` are inputs, `dup` repeats a term, and
/// `Add!` has `nsw`.
fn read(terms: &mut Terms, width: u32, text: &str) -> Vec<TermId> {
    while terms.inputs.len() < 5 {
        terms.add_input(width);
    }
    let mut stack: Vec<TermId> = Vec::new();
    for word in text.replace(',', " ").split_whitespace() {
        let term = match (word.parse::<i64>(), Operator::from_name(word.trim_end_matches('!'))) {
            (Ok(number), _) => terms.constant(width, number as u64),
            (_, Some(operator)) => {
                let operands = stack.split_off(stack.len() - operator.arity());
                let width = if operator.is_comparison() {
                    1
                } else {
                    terms[operands[operands.len() - 1]].width
                };
                let flags = if word.ends_with('!') { Flags::NSW } else { Flags::empty() };
                terms.intern(Term {
                    kind: Kind::Apply(operator.into(), flags),
                    width,
                    operands: operands.into(),
                })
            }
            _ if word == "dup" => stack[stack.len() - 1],
            _ => terms.inputs[usize::from(word.as_bytes()[0] - b'a')],
        };
        stack.push(term);
    }
    stack
}

fn problem(terms: Terms, reference: Vec<TermId>, width: u32) -> Problem {
    let mut prices = Prices::default();
    for op in Op::all()
        .filter(|op| op.is(|it| !it.is_cast() && it.arity() < 3 && it != Operator::ByteSwap))
    {
        for width in [1, width] {
            prices.set(op, width, if op.is(Operator::is_comparison) { 1 } else { width }, 1);
        }
    }
    prices.set(Operator::Select.into(), 1, width, 1);
    prices.set(Operator::Select.into(), 1, 1, 1);
    let available = vec![terms.inputs.len(); reference.len()];
    Problem { terms, reference, available, prices, has_loose_index: false }
}

/// Searches, and checks the result on fresh samples. Gives its number of ops.
fn searched(problem: Problem, has_solver: bool, method: impl Fn(&mut Search)) -> usize {
    let (solver, meter) =
        (LazySolver::new(has_solver, &|| false), Meter::new(Budget::work(20_000_000)));
    let mut search = Search::new(problem, &solver, &meter, 1).unwrap();
    method(&mut search);
    let Problem { terms, reference, .. } = &search.problem;
    let mut fresh = Samples::generate(terms, reference, 500, &mut Random(99));
    assert_eq!(fresh.first_fault(terms, reference, &search.best), None);
    search.cost.ops
}

fn shortest(width: u32, text: &str, has_solver: bool, method: impl Fn(&mut Search)) -> usize {
    let mut terms = Terms::default();
    let reference = read(&mut terms, width, text);
    searched(problem(terms, reference, width), has_solver, method)
}

/// The ops that are left once normal forms alone have done their work.
fn rewritten(width: u32, text: &str) -> usize {
    shortest(width, text, false, |search| while search.rewrite() {})
}

fn shallow(width: u32, text: &str) -> usize {
    shortest(width, text, false, |search| search.run(Depth::Shallow))
}

/// The verdict with no samples to go by, so that the proof alone decides.
fn verdict(width: u32, old: &str, new: &str, has_solver: bool) -> Verdict {
    let mut terms = Terms::default();
    let (old, new) = (read(&mut terms, width, old), read(&mut terms, width, new));
    let (solver, meter) =
        (&LazySolver::new(has_solver, &|| false), &Meter::new(Budget::unlimited()));
    let (samples, budget) = (&mut Samples::new(Vec::new()), Default::default());
    Prover { terms: &terms, samples, solver, budget, meter }.prove(&old, &new)
}

#[test]
fn mixed_boolean_arithmetic_collapses_without_a_solver() {
    assert_eq!(rewritten(64, "a b Or 5 Mul a b And 5 Mul Sub a b Xor 4 Mul Sub"), 1);
    assert_eq!(rewritten(32, "a b And a b Or Mul a b -1 Xor And b a -1 Xor And Mul Add"), 1);
    assert_eq!(rewritten(64, "a b Add c Or a b Xor a b And 2 Mul Add c And Sub"), 2);
}

#[test]
fn polynomials_are_factored() {
    assert_eq!(rewritten(64, "a a Mul a b Mul 2 Mul Sub b b Mul Add"), 2);
    assert_eq!(rewritten(32, "a c Mul b d Mul Add a d Mul Add b c Mul Add"), 3);
    assert_eq!(rewritten(32, &format!("a {}", "a Mul ".repeat(22))), 6);
}

#[test]
fn polynomials_that_vanish_go() {
    // a (a + 1) is even.
    assert_eq!(rewritten(32, "a a Mul a Add 31 Shl b Add"), 0);
}

#[test]
fn bitwise_functions_get_their_smallest_formula() {
    assert_eq!(rewritten(64, "a b And a c And Or b c And Or"), 4);
    assert_eq!(rewritten(64, "a c And b c -1 Xor And Or"), 3);
}

#[test]
fn constants_are_solved_for() {
    assert_eq!(shallow(8, "a 3 DivU 7 DivU"), 1);
    assert_eq!(shallow(8, "a 48 Eq a 49 Eq Or a 50 Eq Or a 51 Eq Or a 52 Eq Or"), 2);
    assert_eq!(shallow(8, "a 3 RemU 0 Eq a 5 RemU 0 Eq And"), 2);
}

#[test]
fn bits_are_routed_through_a_network() {
    let bit = |i: u32| format!("a {i} ShrU 1 And {} Shl", 7 - i);
    let reversal = (1..8).fold(bit(0), |text, i| format!("{text} {} Or", bit(i)));
    assert_eq!(shortest(8, &reversal, false, |search| _ = search.route_bits()), 13);
}

#[test]
fn outputs_come_to_share_their_work() {
    let others = "b c Mul d Mul, a c Mul d Mul, a b Mul d Mul, a b Mul c Mul";
    assert_eq!(shortest(32, others, false, |search| while search.wander(1) {}), 6);
}

#[test]
fn passing_every_test_is_no_proof() {
    // These differ only where a is one value that no sample hits.
    let rare = "a 1103515245 Mul 12345 Add 987654321 Eq b a Select";
    assert_eq!(verdict(32, rare, "a", false), Verdict::Unknown);
    let mut terms = Terms::default();
    let (reference, guess) = (read(&mut terms, 32, rare), read(&mut terms, 32, "a"));
    let ops = searched(problem(terms, reference, 32), false, |search| {
        assert!(search.tested(guess.clone()).is_ok() && !search.consider(vec![guess.clone()]));
    });
    assert_eq!(ops, 4);
}

#[test]
fn equal_normal_forms_do_not_excuse_new_poison() {
    assert_eq!(verdict(32, "a b Xor b Xor", "a", false), Verdict::Proved);
    for (old, new) in
        [("a", "a b Xor b Xor"), ("a b Add", "a b Add!"), ("a 0 Mul", "a 0 Mul a a DivU 0 Mul Add")]
    {
        assert!(matches!(verdict(32, old, new, false), Verdict::Refuted(_)), "{old} -> {new}");
    }
}

#[test]
fn exhaustion_includes_poison() {
    let Verdict::Refuted(row) = verdict(1, "a b 0 Select", "a b And", false) else { panic!() };
    assert_eq!(row[..2], [Cell::Bits(0), Cell::Poison]);
    assert_eq!(verdict(1, "a b And", "a b 0 Select", false), Verdict::Proved);
    assert_eq!(verdict(4, "a b Add! a LtS", "b 0 LtS", false), Verdict::Proved);
}

/// A program of two inputs, with flags, shifts, divisions and selects.
fn random_program(random: &mut Random) -> String {
    const OPERATORS: [&str; 14] = [
        "Add", "Add!", "Sub", "Mul", "Mul!", "And", "Or", "Xor", "Shl", "ShrS", "DivU", "RemS",
        "MinU", "MaxS",
    ];
    let leaf =
        |random: &mut Random| ["a", "b", "a", "b", "1", "2", "-1", "5"][random.below(8) as usize];
    let mut text = leaf(random).to_owned();
    for _ in 0..3 + random.below(5) {
        let operator = OPERATORS[random.below(14) as usize];
        text += &match random.below(6) {
            0 => format!(" {} LtS {} {} Select", leaf(random), leaf(random), leaf(random)),
            1 => format!(" dup {} Xor {operator}", leaf(random)),
            _ => format!(" {} {operator}", leaf(random)),
        };
    }
    text
}

#[test]
fn every_result_refines_its_input_on_all_inputs() {
    let (mut random, mut improved) = (Random(7), 0);
    let cells = || (0..16).map(Cell::Bits).chain([Cell::Poison]);
    for _ in 0..24 {
        let (mut terms, text) = (Terms::default(), random_program(&mut random));
        let reference = read(&mut terms, 4, &text);
        let (solver, meter) =
            (LazySolver::new(false, &|| false), Meter::new(Budget::work(150_000)));
        let mut search =
            Search::new(problem(terms, reference.clone(), 4), &solver, &meter, 1).unwrap();
        search.run(Depth::Shallow);
        let rows = cells().flat_map(|a| cells().map(move |b| vec![a, b, a, a, a]));
        let fault = Samples::new(rows.collect()).first_fault(
            &search.problem.terms,
            &reference,
            &search.best,
        );
        assert_eq!(fault, None, "{text}");
        improved += usize::from(search.best != reference);
    }
    assert!(improved >= 8);
}

#[test]
#[ignore = "needs z3"]
fn the_solver_proves_what_nothing_else_can() {
    let mean = "a 1 ShrU b 1 ShrU Add a b And 1 And Add";
    assert_eq!(verdict(32, mean, "a b And a b Xor 1 ShrU Add", true), Verdict::Proved);
    assert!(matches!(verdict(32, mean, "a b Add 1 ShrU", true), Verdict::Refuted(_)));
    let signs = |has_solver| {
        shortest(32, "a 0 LtS b 0 LtS Or", has_solver, |search| search.run(Depth::Shallow))
    };
    assert_eq!((signs(true), signs(false)), (2, 3));
}

/// The text of the module after one shallow pass over `@f`.
fn after_pass(text: &str) -> String {
    let mut module = Module::parse(text).unwrap();
    let (on_start, on_window, stop) = (&|_| {}, &|_| {}, &|| false);
    let pass = Pass {
        depth: Depth::Shallow,
        seed: 1,
        work: 2_000_000,
        has_solver: false,
        cost: &Size,
        stop,
        on_start,
        on_window,
    };
    let body = function_body(&module, "f").unwrap();
    pass.run(&mut module, &[(body, crate::dialect::Target::default())]);
    verify(&module).unwrap();
    module.to_string()
}

#[test]
fn windows_are_found_inside_loops_and_around_effects() {
    let text = after_pass(
        "func.func @f(%m: memref<?xi32>, %n: index, %x: i32) {
           %c0 = arith.constant 0 : index
           %c1 = arith.constant 1 : index
           scf.for %i = %c0 to %n step %c1 {
             %y = memref.load %m[%i] : memref<?xi32>
             %0 = arith.ori %x, %y : i32
             memref.store %x, %m[%c0] : memref<?xi32>
             %1 = arith.andi %x, %y : i32
             %2 = arith.subi %0, %1 : i32
             memref.store %2, %m[%i] : memref<?xi32>
           }
           return
         }",
    );
    assert!(text.contains("arith.xori") && !text.contains("arith.subi"), "{text}");
}

#[test]
fn a_division_after_a_call_says_nothing_of_the_code_before_it() {
    let function = |call| {
        after_pass(&format!(
            "func.func private @g(i8)
             func.func @f(%x: i8, %y: i8) -> (i8, i8) {{
               %c1 = arith.constant 1 : i8
               %0 = arith.maxui %y, %c1 : i8
               %1 = arith.addi %0, %x : i8
               {call}
               %2 = arith.divui %x, %y : i8
               return %1, %2 : i8, i8
             }}"
        ))
    };
    assert!(!function("").contains("maxui"));
    assert!(function("call @g(%1) : (i8) -> ()").contains("maxui"));
}

#[test]
fn an_index_may_have_32_bits() {
    let ops = |has_loose_index| {
        let mut terms = Terms::default();
        let reference = read(&mut terms, 64, "a 65536 Mul 65536 Mul");
        let shift = read(&mut terms, 64, "a 32 Shl");
        let problem = Problem { has_loose_index, ..problem(terms, reference, 64) };
        searched(problem, false, |search| _ = search.consider(vec![shift.clone()]))
    };
    assert_eq!((ops(false), ops(true)), (1, 2));
}

#[test]
fn vectors_are_searched_lane_by_lane() {
    let text = after_pass(
        "func.func @f(%x: vector<4xi64>) -> vector<4xi64> {
           %k = arith.constant dense<3> : vector<4xi64>
           %0 = arith.muli %x, %k : vector<4xi64>
           %1 = arith.muli %0, %k : vector<4xi64>
           return %1 : vector<4xi64>
         }",
    );
    assert!(text.contains("dense<9>") && !text.contains("dense<3>"), "{text}");
}

#[test]
fn new_ops_are_in_the_dialect_of_the_old() {
    for (dialect, [or, and, sub], xor) in [
        ("llvm", ["or", "and", "sub"], "llvm.xor"),
        ("spirv", ["BitwiseOr", "BitwiseAnd", "ISub"], "spirv.BitwiseXor"),
    ] {
        let text = after_pass(&format!(
            r#"func.func @f(%x: i32, %y: i32) -> i32 {{
                 %0 = "{dialect}.{or}"(%x, %y) : (i32, i32) -> i32
                 %1 = "{dialect}.{and}"(%x, %y) : (i32, i32) -> i32
                 %2 = "{dialect}.{sub}"(%0, %1) : (i32, i32) -> i32
                 return %2 : i32
               }}"#
        ));
        assert!(text.contains(xor) && !text.contains(sub), "{text}");
    }
}

#[test]
fn both_halves_of_a_product_come_from_one_op() {
    let text = after_pass(
        "func.func @f(%x: i8, %y: i8) -> (i8, i8) {
           %c8 = arith.constant 8 : i16
           %low = arith.muli %x, %y : i8
           %0 = arith.extsi %x : i8 to i16
           %1 = arith.extsi %y : i8 to i16
           %2 = arith.muli %0, %1 : i16
           %3 = arith.shrui %2, %c8 : i16
           %high = arith.trunci %3 : i16 to i8
           return %low, %high : i8, i8
         }",
    );
    assert_eq!(text.matches("arith.").count(), 1, "{text}");
    assert!(text.contains("mulsi_extended"));
}

#[test]
fn a_run_without_z3_says_so() {
    let mut module = Module::parse("func.func @f(%x: i8) -> i8 { return %x : i8 }").unwrap();
    let report = driver::run_with(&Optimizer::new(), &mut module, false).unwrap();
    assert!(report.warnings[0].message.contains("z3"));
    assert_eq!(report.search.unwrap().stop, StopReason::Exhausted);
}
