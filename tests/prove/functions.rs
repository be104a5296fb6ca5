//! The solver's comparison of loop-free functions.

use satura::dialect::scalar::{Bits, Constant};
use satura::ir::Module;
use satura::verify::run::Program;
use satura::verify::smt::{Budget, Equivalence, Function, Solver};

const PARAMETERS: &str = "%x: i32, %y: i32, %c: i1, %i: index, %j: index, %m: memref<8xi32>, %n: memref<8xi32>, %p: !llvm.ptr";

const OTHERS: &str = "
    func.func private @outside(i32) -> i32
    func.func private @double(%x: i32) -> i32 {
      %r = arith.addi %x, %x : i32
      return %r : i32
    }";

/// Compares two bodies, in which `%zero`, `%one` and [`PARAMETERS`] are defined and `;` ends a line.
fn compare(source: &str, target: &str) -> Equivalence {
    let parse = |body: &str| {
        let constants = "%zero = arith.constant 0 : i32\n%one = arith.constant 1 : i32";
        let body = body.replace(';', "\n");
        let text = format!(
            "module {{ func.func @f({PARAMETERS}) -> i32 {{\n{constants}\n{body}\n}} {OTHERS} }}"
        );
        Module::parse(&text).unwrap()
    };
    let modules = [source, target].map(parse);
    let programs = modules.each_ref().map(Program::new);
    let [source, target] = programs
        .each_ref()
        .map(|program| Function { program, symbol: program.function(&["f"]).unwrap() });
    Solver::start().unwrap().refines_function(source, target, Budget::default()).unwrap()
}

/// Asserts that `target` refines `source`, but not the reverse, where `what` differs.
#[track_caller]
fn assert_one_way(source: &str, target: &str, what: &str) {
    assert_eq!(compare(source, target), Equivalence::Proved);
    assert_differ(target, source, what);
}

#[track_caller]
fn assert_differ(source: &str, target: &str, what: &str) {
    match compare(source, target) {
        Equivalence::Counterexample(difference) => {
            assert!(difference.what.contains(what), "{difference:?}")
        }
        other => panic!("{other:?}"),
    }
}

#[test]
#[ignore = "needs z3"]
fn flags_may_go_but_not_come() {
    let add = |flags| format!("%r = arith.addi %x, %one {flags} : i32; return %r : i32");
    assert_eq!(compare(&add("overflow<nsw>"), &add("")), Equivalence::Proved);
    let Equivalence::Counterexample(difference) = compare(&add(""), &add("overflow<nsw>")) else {
        panic!()
    };
    assert_eq!(difference.arguments[0], [Constant::Bits(Bits::max_signed(32))]);
}

#[test]
#[ignore = "needs z3"]
fn a_branch_on_poison_is_undefined_and_a_select_is_not() {
    let select = "%r = arith.select %c, %x, %y : i32; return %r : i32";
    let blocks =
        "cf.cond_br %c, ^a, ^b(%y : i32); ^a: cf.br ^b(%x : i32); ^b(%r: i32): return %r : i32";
    let regions =
        "%r = scf.if %c -> i32 { scf.yield %x : i32 } else { scf.yield %y : i32 }; return %r : i32";
    assert_one_way(blocks, select, "undefined behaviour");
    assert_eq!(compare(blocks, regions), Equivalence::Proved);
    assert_differ(regions, &select.replace("%x, %y", "%y, %x"), "result 0");
}

#[test]
#[ignore = "needs z3"]
fn a_division_stays_behind_its_guard_and_behind_calls() {
    let (divide, call) =
        ("%q = arith.divui %x, %y : i32;", "%u = func.call @outside(%x) : (i32) -> i32;");
    let guarded = |before: &str, inside: &str| {
        format!(
            "{before} %r = scf.if %c -> i32 {{ {inside} scf.yield %q : i32 }} else {{ scf.yield %x : i32 }}; return %r : i32"
        )
    };
    assert_one_way(&guarded(divide, ""), &guarded("", divide), "undefined behaviour");
    assert_one_way(
        &format!("{divide} {call} return %q : i32"),
        &format!("{call} {divide} return %q : i32"),
        "undefined behaviour",
    );
}

#[test]
#[ignore = "needs z3"]
fn a_store_forwards_unless_another_may_alias() {
    let code = |between: &str, result: &str| {
        format!(
            "memref.store %x, %m[%i] : memref<8xi32>; {between}; %r = memref.load %m[%i] : memref<8xi32>; return {result} : i32"
        )
    };
    assert_eq!(compare(&code("", "%r"), &code("", "%x")), Equivalence::Proved);
    for between in
        ["memref.store %y, %n[%j] : memref<8xi32>", "%u = func.call @outside(%x) : (i32) -> i32"]
    {
        assert_eq!(compare(&code(between, "%r"), &code(between, "%r")), Equivalence::Proved);
        assert_differ(&code(between, "%r"), &code(between, "%x"), "result 0");
    }
    assert_differ(&code("", "%x"), "return %x : i32", "memory");
}

#[test]
#[ignore = "needs z3"]
fn a_local_slot_is_not_observed() {
    let slot = "%s = memref.alloca() : memref<i32>; memref.store %x, %s[] : memref<i32>;
        scf.if %c { memref.store %y, %s[] : memref<i32> }; %r = memref.load %s[] : memref<i32>; return %r : i32";
    assert_eq!(
        compare(slot, "%r = arith.select %c, %y, %x : i32; return %r : i32"),
        Equivalence::Proved
    );
    assert_differ(slot, "return %x : i32", "result 0");
}

#[test]
#[ignore = "needs z3"]
fn pointers_reach_bytes() {
    let code = |offset: u32, result: &str| {
        format!(
            r#""llvm.store"(%x, %p) : (i32, !llvm.ptr) -> ()
            %q = "llvm.getelementptr"(%p) <{{elem_type = i8, rawConstantIndices = array<i32: {offset}>}}> : (!llvm.ptr) -> !llvm.ptr
            "llvm.store"(%y, %q) : (i32, !llvm.ptr) -> ()
            %r = "llvm.load"(%p) : (!llvm.ptr) -> i32
            return {result} : i32"#
        )
    };
    assert_eq!(compare(&code(4, "%r"), &code(4, "%x")), Equivalence::Proved);
    assert!(matches!(compare(&code(3, "%r"), &code(3, "%x")), Equivalence::Suspect(_)));
}

#[test]
#[ignore = "needs z3"]
fn calls_keep_their_order_and_defined_ones_are_followed() {
    let calls = |arguments: &[&str]| {
        let call =
            |(at, argument)| format!("%u{at} = func.call @outside({argument}) : (i32) -> i32;");
        arguments.iter().enumerate().map(call).collect::<String>() + "return %zero : i32"
    };
    assert_differ(&calls(&["%x", "%y"]), &calls(&["%y", "%x"]), "the call of @outside");
    assert_differ(&calls(&["%x", "%x"]), &calls(&["%x"]), "the call of @outside");
    assert_differ(&calls(&["%x"]), &calls(&["%x", "%x"]), "the number of effects");
    let called = "%r = func.call @double(%x) : (i32) -> i32; return %r : i32";
    assert_eq!(
        compare(called, "%r = arith.shli %x, %one : i32; return %r : i32"),
        Equivalence::Proved
    );
}

#[test]
#[ignore = "needs z3"]
fn an_index_may_have_either_width() {
    let high = "%w = arith.index_castui %i : index to i64; %k = arith.constant 32 : i64;
        %h = arith.shrui %w, %k : i64; %r = arith.trunci %h : i64 to i32; return %r : i32";
    assert_differ(high, "return %zero : i32", "result 0");
    let shifted = "%k = arith.constant 40 : index; %s = arith.shli %i, %k : index; %r = arith.index_cast %s : index to i32; return %r : i32";
    assert_differ(
        "%r = arith.index_cast %i : index to i32; %z = arith.andi %r, %zero : i32; return %z : i32",
        shifted,
        "result 0",
    );
}

#[test]
#[ignore = "needs z3"]
fn loops_and_recursion_are_unknown() {
    let recursive = format!(
        "%r = func.call @f(%x, %y, %c, %i, %j, %m, %n, %p) : ({}) -> i32; return %r : i32",
        "i32, i32, i1, index, index, memref<8xi32>, memref<8xi32>, !llvm.ptr"
    );
    let counted = "scf.for %k = %i to %j step %i { }; return %x : i32";
    for body in ["cf.br ^a; ^a: cf.cond_br %c, ^a, ^b; ^b: return %x : i32", counted, &recursive] {
        assert!(matches!(compare(body, body), Equivalence::Unknown(_)), "{body}");
    }
}
