//! A proof of `equiv` covers all that a function names, and every attribute that means something.

use satura::Module;
use satura::verify::equiv::{Checker, Verdict};

fn verdicts(first: &str, second: &str) -> Vec<Verdict> {
    let [first, second] =
        [first, second].map(|text| Module::parse(text).unwrap_or_else(|error| panic!("{error}")));
    let findings = Checker::new().runs(16).check(&first, &second).unwrap();
    findings.into_iter().map(|finding| finding.verdict).collect()
}

pub fn is_proved(first: &str, second: &str) -> bool {
    let verdicts = verdicts(first, second);
    !verdicts.is_empty() && verdicts.iter().all(|verdict| *verdict == Verdict::Proved)
}

/// A module around `@f`, which runs `ops`. `SUM` stands for a sum whose operands may be swapped.
fn module(around: &str, ops: &str) -> String {
    format!(
        "{around}
         func.func @f(%a: i32, %b: i32, %p: !llvm.ptr) -> i32 {{
           %s = arith.addi SUM : i32
           {ops}
           return %s : i32
         }}"
    )
}

/// Asserts that a proof is found where `$` is `one` on both sides, and none where it becomes `other`.
#[track_caller]
fn assert_matters(text: &str, one: &str, other: &str) {
    let with = |value, sum| text.replace('$', value).replace("SUM", sum);
    let first = with(one, "%a, %b");
    assert!(
        is_proved(&first, &with(one, "%b, %a")),
        "{:?}",
        verdicts(&first, &with(one, "%b, %a"))
    );
    for sum in ["%a, %b", "%b, %a"] {
        assert!(!is_proved(&first, &with(other, sum)), "{text}");
    }
}

/// A private function that differs from the identity on the one argument `$`.
const RARE: &str = "func.func private @g(%a: i32) -> i32 {
      %k = arith.constant $ : i32
      %c = arith.cmpi eq, %a, %k : i32
      %z = arith.constant 0 : i32
      %r = arith.select %c, %z, %a : i32
      return %r : i32
    }";

const CALL: &str = "%r = func.call @g(%s) : (i32) -> i32";

#[test]
#[ignore = "needs z3"]
fn an_alias_counts_by_its_definition() {
    let op = r#""my.op"() {m = #my.wrap<#outer>} : () -> ()"#;
    assert_matters(&module("#inner = $\n#outer = #my.pair<#inner, 0>", op), "1", "2");
    assert_matters(&module("!t = !my.t<$>", r#"%r = "my.op"() : () -> !my.box<!t>"#), "1", "2");
    let named = module("#outer = [1, 2]", op).replace("SUM", "%a, %b");
    assert!(is_proved(&named, &named.replace("#outer", "#other")));
}

#[test]
#[ignore = "needs z3"]
fn aliases_that_double_at_each_step_take_no_time() {
    let steps = (1..64).map(|at| format!("#a{at} = #my.pair<#a{0}, #a{0}>\n", at - 1));
    let aliases = format!("#a0 = $\n{}", steps.collect::<String>());
    assert_matters(&module(&aliases, r#""my.op"() {m = #a63} : () -> ()"#), "1", "2");
}

#[test]
#[ignore = "needs z3"]
fn a_resource_counts_by_its_content() {
    let op = r#""my.op"() {w = dense_resource<w> : tensor<1xi8>} : () -> ()"#;
    for owner in ["builtin", "my"] {
        let resource =
            format!(r#"{{-# dialect_resources: {{ {owner}: {{ w: "0x01000000$" }} }} #-}}"#);
        assert_matters(&(module("", op) + &resource), "01", "02");
    }
}

#[test]
#[ignore = "needs z3"]
fn a_function_counts_wherever_it_is_named() {
    let table =
        r#""my.table"() {sym_name = "t", sym_visibility = "private", of = [@g]} : () -> ()"#;
    for (around, ops) in [
        ("", "%g = func.constant @g : (i32) -> i32\n%r = func.call_indirect %g(%s) : (i32) -> i32"),
        ("", r#""my.spawn"() {f = #my.ref<@g>} : () -> ()"#),
        ("", r#""my.spawn"() {f = "g"} : () -> ()"#),
        (table, r#""my.spawn"() {from = @t} : () -> ()"#),
        (r#""my.at_exit"() {f = @g} : () -> ()"#, ""),
    ] {
        assert_matters(&module(&format!("{RARE}\n{around}"), ops), "123456789", "987654321");
    }
    let spawn = r#""my.spawn"() {f = @g} : () -> ()"#;
    let [with, without] =
        [RARE, ""].map(|g| module(g, spawn).replace('$', "5").replace("SUM", "%a, %b"));
    assert!(!is_proved(&with, &without) && !is_proved(&without, &with));
}

#[test]
#[ignore = "needs z3"]
fn a_visible_variable_counts_even_if_it_is_unused() {
    assert_matters(&module("memref.global @v : memref<i8> = dense<$>", ""), "1", "2");
    assert_matters(&module("memref.global $ @v : memref<i8> = dense<1>", ""), "", "\"private\"");
}

#[test]
#[ignore = "needs z3"]
fn the_attributes_of_modules_and_functions_count() {
    let plain = module("", "");
    assert_matters(&format!("module attributes {{$}} {{ {plain} }}"), "my.x = 1", "my.x = 2");
    assert_matters(&plain.replace("-> i32 {", "-> i32 attributes {$} {"), "my.x", "my.y");
    assert_matters(&plain.replace("-> i32 {", "-> (i32 {$}) {"), "llvm.signext", "llvm.zeroext");
    assert_matters(&plain.replace("%a: i32", "%a: i32 {$}"), "llvm.inreg", "llvm.noundef");
    let declared = "func.func private @g(i32) -> i32 attributes {$}";
    assert_matters(&module(declared, CALL), "my.x", r#"passthrough = ["noreturn"]"#);
    let callee = RARE.replace('$', "5");
    assert_matters(&module(&callee.replace("%a: i32", "%a: i32 $"), CALL), "", "{llvm.noundef}");
    assert_matters(&module(&callee.replace("i32 {", "i32 $ {"), CALL), "", "attributes {my.x}");
    assert_matters(&module(&callee, &CALL.replace(" :", " $ :")), "", "{my.x}");
}

#[test]
#[ignore = "needs z3"]
fn the_attributes_of_ops_count() {
    let load = module("", r#"%r = "llvm.load"(%p) <{$}> : (!llvm.ptr) -> i32"#);
    assert_matters(&load, "alignment = 4", "alignment = 8");
    assert_matters(&load, "alignment = 1", "");
    assert_matters(&load, "", "invariant");
    assert_matters(&module("", "").replace("SUM", "SUM {$}"), "", "my.saturate");
    let with = |attribute| load.replace('$', attribute).replace("SUM", "%a, %b");
    assert!(is_proved(&with("alignment = 8, invariant"), &with("alignment = 4")));
}

#[test]
#[ignore = "needs z3"]
fn a_promise_may_go_with_the_call() {
    let callee = RARE.replace('$', "5").replace("%a: i32", "%a: i32 {llvm.noundef}");
    let [first, second] =
        [module(&callee, CALL), module("", "")].map(|it| it.replace("SUM", "%a, %b"));
    assert!(is_proved(&first, &second));
}

#[test]
#[ignore = "needs z3"]
fn floats_are_not_computed_under_another_mode() {
    let function = |mode: &str, result: &str| {
        format!(
            "func.func @f() -> f32 attributes {{denormal_fp_math = \"{mode}\"}} {{
               %x = arith.constant 0x00000001 : f32
               %two = arith.constant 0x00000002 : f32
               %sum = arith.addf %x, %x : f32
               return {result} : f32
             }}"
        )
    };
    assert!(is_proved(&function("ieee", "%sum"), &function("ieee", "%two")));
    assert!(!is_proved(&function("preserve-sign", "%sum"), &function("preserve-sign", "%two")));
}

#[test]
#[ignore = "needs z3"]
fn tables_without_names_are_matched_in_order() {
    let table =
        |k: &str| format!("module {{ {} }}\n", RARE.replace("private ", "").replace('$', k));
    assert_matters(&(table("$") + &table("7")), "123456789", "7");
}
