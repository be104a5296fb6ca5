//! Tests of the interpreter on programs whose behaviour is worked out by hand.

use super::{Datum, Ending, Machine, Program, Seed};
use crate::ir::Module;

/// Calls `@f` with `i8` arguments, of which `None` is poison. Shows its results or its ending.
fn run(text: &str, arguments: &[Option<i64>]) -> String {
    let module = Module::parse(text).unwrap_or_else(|error| panic!("{error}"));
    let program = Program::new(&module);
    let mut machine = Machine::new(&program, Seed(0), 64, 100_000);
    let arguments = arguments.iter().map(|it| it.map_or(Datum::POISON, |it| Datum::int(8, it)));
    match machine.call(program.function(&["f"]).unwrap(), arguments.collect()) {
        Ok(results) => results.iter().map(Datum::to_string).collect::<Vec<_>>().join(" "),
        Err(Ending::Undefined(_)) => "undefined".into(),
        Err(ending) => ending.to_string(),
    }
}

/// [`run`], for the body of a function from `%a` and `%b` to an `i8`.
fn run_body(body: &str, a: impl Into<Option<i64>>, b: impl Into<Option<i64>>) -> String {
    run(&format!("func.func @f(%a: i8, %b: i8) -> i8 {{\n{body}\n}}"), &[a.into(), b.into()])
}

#[test]
fn flags_make_poison_and_select_stops_it() {
    let body = "%sum = arith.addi %a, %b overflow<nsw> : i8
                %less = arith.cmpi slt, %a, %b : i8
                %r = arith.select %less, %sum, %b : i8
                return %r : i8";
    assert_eq!(run_body(body, 1, 2), "3");
    assert_eq!(run_body(body, 100, 101), "poison");
    assert_eq!(run_body(body, 101, 100), "100");
    assert_eq!(run_body(body, None, 100), "poison");
}

#[test]
fn a_branch_on_poison_is_undefined() {
    let body = "cf.switch %a : i8, [default: ^done(%b : i8), -3: ^done(%a : i8)]
                ^done(%r: i8): return %r : i8";
    assert_eq!(run_body(body, -3, 9), "-3");
    assert_eq!(run_body(body, 3, 9), "9");
    assert_eq!(run_body(body, None, 9), "undefined");
}

#[test]
fn counted_loops_run_their_trips() {
    let body = "%zero = arith.constant 0 : i8
                %sum = scf.for %i = %zero to %a step %b iter_args(%s = %zero) -> i8 : i8 {
                  %next = arith.addi %s, %i : i8
                  scf.yield %next : i8
                }
                return %sum : i8";
    assert_eq!(run_body(body, 10, 3), "18");
    assert_eq!(run_body(body, -4, 1), "0");
    assert_eq!(run_body(body, 10, 0), "undefined");
    assert_eq!(run_body(body, 127, 100), "undefined");
}

#[test]
fn while_loops_end_or_are_seen_not_to() {
    let body = "%r = scf.while (%x = %a) : (i8) -> i8 {
                  %more = arith.cmpi sgt, %x, %b : i8
                  scf.condition(%more) %x : i8
                } do {
                ^bb0(%x: i8):
                  %less = arith.subi %x, %b : i8
                  scf.yield %less : i8
                }
                return %r : i8";
    assert_eq!(run_body(body, 17, 5), "2");
    assert_eq!(run_body(body, 17, 0), "never ends");
}

#[test]
fn recursion_is_bounded_by_fuel_alone() {
    let body = "%r = call @f(%b, %a) : (i8, i8) -> i8
                return %r : i8";
    assert_eq!(run_body(body, 1, 2), "runs for too long");
}

#[test]
fn memrefs_have_bounds_and_start_unwritten() {
    let body = "%m = memref.alloca() : memref<2x3xi8>
                %one = arith.constant 1 : index
                %at = arith.index_cast %a : i8 to index
                memref.store %b, %m[%one, %one] : memref<2x3xi8>
                %r = memref.load %m[%one, %at] : memref<2x3xi8>
                return %r : i8";
    assert_eq!(run_body(body, 1, 7), "7");
    assert_eq!(run_body(body, 2, 7), "poison");
    assert_eq!(run_body(body, 3, 7), "undefined");
}

#[test]
fn a_subview_shares_its_elements() {
    let text = r#"
        memref.global "private" constant @table : memref<6xi8> = dense<[0, 10, 20, 30, 40, 50]>
        func.func @f(%a: i8) -> i8 {
          %table = memref.get_global @table : memref<6xi8>
          %odd = "memref.subview"(%table) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>,
              static_offsets = array<i64: 1>, static_sizes = array<i64: 3>,
              static_strides = array<i64: 2>}> : (memref<6xi8>) -> memref<3xi8, strided<[2], offset: 1>>
          %at = arith.index_cast %a : i8 to index
          %r = memref.load %odd[%at] : memref<3xi8, strided<[2], offset: 1>>
          return %r : i8
        }"#;
    assert_eq!(run(text, &[Some(2)]), "50");
    assert_eq!(run(text, &[Some(3)]), "undefined");
}

#[test]
fn llvm_memory_is_bytes() {
    let body = r#"%one = arith.constant 1 : i32
        %word = arith.constant 0x04030201 : i32
        %p = "llvm.alloca"(%one) <{elem_type = i32}> : (i32) -> !llvm.ptr
        "llvm.store"(%word, %p) : (i32, !llvm.ptr) -> ()
        %q = "llvm.getelementptr"(%p, %a)
            <{elem_type = i8, rawConstantIndices = array<i32: -2147483648>}> : (!llvm.ptr, i8) -> !llvm.ptr
        %r = "llvm.load"(%q) : (!llvm.ptr) -> i8
        return %r : i8"#;
    assert_eq!(run_body(body, 2, 0), "3");
    assert_eq!(run_body(body, 4, 0), "undefined");
    assert_eq!(run_body(body, None, 0), "undefined");
}

#[test]
fn the_world_writes_only_what_it_can_reach() {
    let text = r#"func.func @f(%a: i8) -> (i8, i8) {
          %kept = memref.alloca() : memref<i8>
          %shown = memref.alloca() : memref<i8>
          memref.store %a, %kept[] : memref<i8>
          memref.store %a, %shown[] : memref<i8>
          "toy.touch"(%shown) : (memref<i8>) -> ()
          %x = memref.load %kept[] : memref<i8>
          %y = memref.load %shown[] : memref<i8>
          return %x, %y : i8, i8
        }"#;
    let results = run(text, &[Some(77)]);
    assert!(results.starts_with("77 ") && results != "77 77", "{results}");
}

#[test]
fn vectors_have_poison_by_element() {
    let text = "func.func @f() -> vector<2xi8> {
          %a = arith.constant dense<[1, 3]> : vector<2xi8>
          %b = arith.constant dense<[8, 2]> : vector<2xi8>
          %r = arith.shli %a, %b : vector<2xi8>
          return %r : vector<2xi8>
        }";
    assert_eq!(run(text, &[]), "[poison, 12]");
}

#[test]
fn the_bits_of_a_computed_nan_are_open() {
    let text = "func.func @f() -> (f32, i32) {
          %zero = arith.constant 0.0 : f32
          %nan = arith.divf %zero, %zero : f32
          %bits = arith.bitcast %nan : f32 to i32
          return %nan, %bits : f32, i32
        }";
    assert_eq!(run(text, &[]), "NaN poison");
}
