//! Users' rules, from their text to the optimized module.

use std::path::Path;
use std::process::Command;

use satura::cost::{Overrides, Size};
use satura::ir::{Context, Form, Source};
use satura::pdl::RulesBuilder;
use satura::pdl::natives::{Int, Op, Value};
use satura::{Dialects, Module, Optimizer, Report, Rules};

/// Ops of the `t` dialect are pure, and `t.slow` costs 20. Ops of `io` are unknown.
const PURE: [&str; 9] =
    ["t.a", "t.b", "t.f", "t.g", "t.list", "t.pair", "t.slow", "t.split", "t.sum"];

struct Run {
    text: String,
    report: Report,
}

impl Run {
    /// The ops of the function, without its constants and its `return`.
    fn ops(&self) -> Vec<&str> {
        let names = self
            .text
            .lines()
            .filter_map(|line| line.split('"').nth(1).filter(|name| name.contains('.')));
        names
            .filter(|name| {
                !["builtin.module", "func.func", "func.return", "arith.constant"].contains(name)
            })
            .collect()
    }
}

fn run_with(builder: RulesBuilder, name: &str, rules: &str, function: &str) -> Run {
    let mut dialects = Dialects::default();
    PURE.into_iter().for_each(|op| dialects.add_pure(op));
    let rules = builder.source(Source::new(name, rules), &mut dialects).unwrap().build();
    let mut module =
        Module::read(Source::new("input", format!("func.func @f{function}")), dialects).unwrap();
    let mut cost = Overrides::new(Box::new(Size));
    cost.set("t.slow", 20);
    let report =
        Optimizer::with_rules(rules).cost_model(Box::new(cost)).optimize(&mut module).unwrap();
    satura::ir::verify::verify(&module).unwrap();
    Run { text: module.to_text(Form::Generic), report }
}

fn run(rules: &str, function: &str) -> Run {
    run_with(Rules::builder(), "rules.pdll", rules, function)
}

/// A function that returns one op, written as `"name"(%x) {attributes}`, of its argument.
fn unary(op: &str, ty: &str) -> String {
    format!("(%x: {ty}) -> {ty} {{ %r = {op} : ({ty}) -> {ty} return %r : {ty} }}")
}

#[test]
fn the_cheaper_side_wins_whichever_way_the_rule_is_written() {
    let rule =
        "Pattern => replace op<t.slow>(x: Value) -> (t: Type) with op<t.f>(op<t.g>(x) -> (t));";
    assert_eq!(run(rule, &unary(r#""t.slow"(%x)"#, "i8")).ops(), ["t.g", "t.f"]);
    let rule = "Pattern => replace op<t.f>(x: Value) with op<t.slow>(x);";
    assert_eq!(run(rule, &unary(r#""t.f"(%x)"#, "i8")).ops(), ["t.f"]);
}

#[test]
fn a_known_op_matches_in_each_way_that_it_can_be_read() {
    let rule = r#"Pattern => replace op<arith.cmpi>(op<arith.addi>(op<t.a>.0, x: Value).0, y: Value)
        {predicate = attr<"4">} with op<t.pair>(x, y);"#;
    let function = |predicate: &str| {
        format!(
            r#"(%x: i8, %y: i8) -> i1 {{
              %a = "t.a"() : () -> i8
              %sum = arith.addi %x, %a : i8
              %r = arith.cmpi {predicate}, %y, %sum : i8
              return %r : i1 }}"#
        )
    };
    assert_eq!(run(rule, &function("slt")).ops(), ["t.pair"]);
    assert_eq!(run(rule, &function("sgt")).ops(), ["t.a", "arith.addi", "arith.cmpi"]);
}

#[test]
fn a_rule_that_tests_nsw_applies_only_where_the_op_has_it() {
    let rule = r##"Pattern => replace op<arith.divsi>(
        op<arith.muli>(x: Value, y: Value) {overflowFlags = attr<"#arith.overflow<nsw>">}.0, y) with x;"##;
    let function = |flags: &str| {
        format!(
            "(%x: i8, %y: i8) -> i8 {{ %p = arith.muli %x, %y {flags} : i8 %r = arith.divsi %p, %y : i8 return %r : i8 }}"
        )
    };
    assert!(run(rule, &function("overflow<nsw>")).ops().is_empty());
    assert_eq!(run(rule, &function("")).ops(), ["arith.muli", "arith.divsi"]);
}

#[test]
fn ranges_of_operands_and_results_are_matched_and_built() {
    let rules = "Pattern => replace op<t.sum>(op<t.split>(x: Value)) with x;
        Pattern => replace op<t.slow>(first: Value, rest: ValueRange) with op<t.list>(rest, first, rest);";
    let function = r#"(%x: i8, %y: i8, %z: i8) -> i8 {
        %p:3 = "t.split"(%x) : (i8) -> (i2, i2, i4)
        %s = "t.sum"(%p#0, %p#1, %p#2) : (i2, i2, i4) -> i8
        %r = "t.slow"(%s, %y, %z) : (i8, i8, i8) -> i8
        return %r : i8 }"#;
    let result = run(rules, function);
    assert_eq!(result.ops(), ["t.list"]);
    assert!(result.text.contains("(%arg1, %arg2, %arg0, %arg1, %arg2)"), "{}", result.text);
}

#[test]
fn a_built_op_gets_its_segment_sizes_and_its_result_types() {
    let rule = r#"#include "mlir/Dialect/Arith/IR/ArithOps.td"
        Pattern => replace op<t.slow>(x: Value) with op<arith.extui>(op<arith.addui_extended>(x, x).overflow);"#;
    assert_eq!(
        run(rule, &unary(r#""t.slow"(%x)"#, "vector<2xi8>")).ops(),
        ["arith.addui_extended", "arith.extui"]
    );
    let rule = r#"#include "mlir/Dialect/MemRef/IR/MemRefOps.td"
        Pattern => replace op<t.slow>(x: Value) with op<memref.subview>(x, (), (), ()) {
          static_offsets = attr<"array<i64: 0>">,
          static_sizes = attr<"array<i64: 4>">,
          static_strides = attr<"array<i64: 1>">};"#;
    let result = run(rule, &unary(r#""t.slow"(%x)"#, "memref<4xi8>"));
    assert!(
        result.text.contains("operandSegmentSizes = array<i32: 1, 0, 0, 0>"),
        "{}",
        result.text
    );
}

#[test]
fn a_rule_vouches_for_an_op_that_may_trap_or_have_effects() {
    let rule = "Pattern => replace op<t.slow>(x: Value) with op<io.table>(x);";
    assert_eq!(run(rule, &unary(r#""t.slow"(%x)"#, "i8")).ops(), ["io.table"]);
    let rule = "Pattern => replace op<t.slow>(x: Value) with op<t.f>(op<arith.divsi>(x, x).0);";
    assert_eq!(run(rule, &unary(r#""t.slow"(%x)"#, "i8")).ops(), ["arith.divsi", "t.f"]);
}

#[test]
fn two_roots_are_replaced_together() {
    let rule = "Pattern {
        let low = op<t.slow>(x: Value) {low} -> (t: Type);
        let high = op<t.slow>(x) {high} -> (t);
        rewrite low with {
          let both = op<t.split>(x) -> (t, t);
          replace low with both.0;
          replace high with both.1;
        };
      }";
    let function = |other: &str| {
        format!(
            r#"(%x: i8, %y: i8) -> (i8, i8) {{
              %h = "t.slow"(%x) {{high}} : (i8) -> i8
              %l = "t.slow"({other}) {{low}} : (i8) -> i8
              return %h, %l : i8, i8 }}"#
        )
    };
    assert_eq!(run(rule, &function("%x")).ops(), ["t.split"]);
    assert_eq!(run(rule, &function("%y")).ops(), ["t.slow", "t.slow"]);
}

#[test]
fn an_op_with_effects_is_erased_replaced_or_looked_into() {
    let rules = "Pattern => erase op<io.check>(x: Value, x);
        Pattern => replace op<io.copy>(x: Value) with x;
        Pattern => replace op<t.slow>(op<io.sorted>(x: Value).0) with op<t.f>(x);";
    let function = r#"(%x: i8, %y: i8) -> i8 {
        %c = "io.copy"(%x) : (i8) -> i8
        "io.check"(%x, %c) : (i8, i8) -> ()
        "io.check"(%x, %y) : (i8, i8) -> ()
        %s = "io.sorted"(%c) : (i8) -> i8
        %r = "t.slow"(%s) : (i8) -> i8
        return %r : i8 }"#;
    let result = run(rules, function);
    let (pure, others): (Vec<_>, Vec<_>) =
        result.ops().into_iter().partition(|op| PURE.contains(op));
    assert_eq!((pure, others), (vec!["t.f"], vec!["io.check", "io.sorted"]));
}

#[test]
fn a_rule_that_would_build_ill_typed_ir_is_named_and_skipped() {
    for (result, reason) in [
        ("op<arith.addf>(x, x)", "'arith.addf'"),
        (r#"op<t.f>(x) -> (type<"i16">)"#, "results of types (i8) by values of types (i16)"),
        ("op<arith.cmpi>(x, x)", "predicate"),
    ] {
        let rule = format!("Pattern Wrong => replace op<t.slow>(x: Value) with {result};");
        let result =
            run(&rule, &unary(r#""t.slow"(%x)"#, if reason == "predicate" { "i1" } else { "i8" }));
        assert_eq!(result.ops(), ["t.slow"]);
        let warning = result.report.warnings[0].to_string();
        assert!(
            warning.starts_with("rules.pdll:1:1: warning: rule `Wrong`")
                && warning.contains(reason),
            "{warning}"
        );
    }
}

#[test]
fn a_rule_that_never_ends_is_backed_off_and_named() {
    let rules = "Pattern Grow => replace op<t.f>(x: Value) -> (t: Type) with op<t.pair>(op<t.f>(op<t.a>(x) -> (t)) -> (t), op<t.f>(op<t.b>(x) -> (t)) -> (t));
        Pattern Gain => replace op<t.slow>(op<t.pair>(x: Value, y: Value).0) with op<t.g>(x, y);
        Pattern Undo => replace op<t.g>(op<t.f>(op<t.a>(x: Value).0).0, _: Value) with x;";
    let function = r#"(%x: i8) -> i8 { %f = "t.f"(%x) : (i8) -> i8 %r = "t.slow"(%f) : (i8) -> i8 return %r : i8 }"#;
    let result = run(rules, function);
    assert!(result.ops().is_empty(), "{}", result.text);
    assert_eq!(result.report.backed_off, ["Grow"]);
}

#[test]
fn built_in_natives_compute_at_any_width() {
    let rule = "Constraint IsPowerOfTwo(a: Attr);
        Rewrite Log2(a: Attr) -> Attr;
        Pattern => replace op<t.slow>(x: Value) {by = n: IsPowerOfTwo} with op<t.f>(x) {shift = Log2(n)};";
    let result =
        run(rule, &unary(r#""t.slow"(%x) {by = 1267650600228229401496703205376 : i200}"#, "i8"));
    assert!(result.text.contains("shift = 100 : i200"), "{}", result.text);
    for other in ["6 : i8", "4.0 : f32", "\"four\""] {
        assert_eq!(
            run(rule, &unary(&format!(r#""t.slow"(%x) {{by = {other}}}"#), "i8")).ops(),
            ["t.slow"]
        );
    }
}

#[test]
fn the_common_constraints_of_ods_come_with_any_td_file() {
    let rule = r#"#include "mlir/IR/OpBase.td"
        Pattern => replace op<t.slow>(x: Value<_: I8>) {n = _: F32Attr} with x;"#;
    for (attribute, ty, left) in
        [("1.0 : f32", "i8", 0), ("1.0 : f64", "i8", 1), ("1.0 : f32", "si8", 1)]
    {
        assert_eq!(
            run(rule, &unary(&format!(r#""t.slow"(%x) {{n = {attribute}}}"#), ty)).ops().len(),
            left
        );
    }
}

#[test]
fn natives_in_rust_test_compute_and_build() {
    let builder = || {
        Rules::builder()
            .native("IsOdd", |_: &Context, a: Int| a.bits.bit(0))
            .native("Halves", |_: &Context, a: Int| (Int { bits: a.bits.lshr(1), ..a }, a.ty))
            .native("Reversed", |_: &Context, op: Op| {
                Value::of_new_op(
                    "t.list",
                    op.operands.into_iter().rev().collect(),
                    &[],
                    op.types[0],
                )
            })
    };
    let rule = "Constraint IsOdd(a: Attr);
        Rewrite Halves(a: Attr) -> (half: Attr, ty: Type);
        Pattern => replace op<t.slow>(x: Value) {n = n: IsOdd} with op<t.f>(x) {n = Halves(n).half};";
    let odd = run_with(builder(), "a.pdll", rule, &unary(r#""t.slow"(%x) {n = 7 : i8}"#, "i8"));
    assert!(odd.text.contains("n = 3 : i8"), "{}", odd.text);
    assert_eq!(
        run_with(builder(), "a.pdll", rule, &unary(r#""t.slow"(%x) {n = 6 : i8}"#, "i8")).ops(),
        ["t.slow"]
    );

    let rule = r#"pdl.pattern : benefit(1) {
        %xs = operands
        %ts = types
        %root = operation "t.slow"(%xs : !pdl.range<value>) -> (%ts : !pdl.range<type>)
        rewrite %root with "Reversed"
      }"#;
    let function =
        r#"(%x: i8, %y: i8) -> i8 { %r = "t.slow"(%x, %y) : (i8, i8) -> i8 return %r : i8 }"#;
    let reversed = run_with(builder(), "a.mlir", rule, function);
    assert!(reversed.text.contains(r#""t.list"(%arg1, %arg0)"#), "{}", reversed.text);
}

#[test]
fn a_scalar_rule_computes_its_constants_at_every_width() {
    let rule = r#"#include "scalar.pdll"
        Pattern => replace Xor(Xor(x: Value, a: Const), Sub(Width(x), One())) with xor(x, add(a, a));"#;
    let function = |ty: &str, a: &str, b: &str| {
        format!(
            "(%x: {ty}) -> {ty} {{ %a = arith.constant {a} : {ty} %b = arith.constant {b} : {ty}
              %p = arith.xori %a, %x : {ty} %r = arith.xori %p, %b : {ty} return %r : {ty} }}"
        )
    };
    for (ty, a, b, sum) in [
        ("i8", "100", "7", "-56 : i8"),
        ("i100", "9223372036854775807", "99", "18446744073709551614 : i100"),
        ("vector<2xi16>", "dense<3>", "dense<15>", "dense<6>"),
    ] {
        let result = run(rule, &function(ty, a, b));
        assert!(result.ops() == ["arith.xori"] && result.text.contains(sum), "{}", result.text);
    }
    // The width of `index` is 32 or 64, so neither 31 nor 63 is certain to be one less.
    for (ty, b) in [("i8", "8"), ("index", "63"), ("index", "31")] {
        assert_eq!(run(rule, &function(ty, "3", b)).ops().len(), 2);
    }
}

#[test]
fn a_built_float_op_has_the_flags_that_all_matched_ones_have() {
    let rule = r#"#include "scalar.pdll"
        Pattern => replace Nsz(FAdd(x: Value, FNeg(y: Value))) with fsub(x, y);"#;
    let function = |flags: &str| {
        format!(
            "(%x: f32, %y: f32) -> f32 {{ %n = arith.negf %y fastmath<nsz,nnan> : f32
              %r = arith.addf %x, %n fastmath<{flags}> : f32 return %r : f32 }}"
        )
    };
    let result = run(rule, &function("nsz,ninf"));
    assert!(
        result.ops() == ["arith.subf"] && result.text.contains("fastmath<nsz>"),
        "{}",
        result.text
    );
    assert_eq!(run(rule, &function("nnan")).ops(), ["arith.negf", "arith.addf"]);
}

#[test]
fn an_explosive_rule_runs_under_fuel() {
    let rules = r#"#include "scalar.pdll"
        Pattern => replace Explosive(Sub(x: Value, Sub(y: Value, z: Value))) with add(sub(x, y), z);
        Pattern => replace Sub(x: Value, x) with zero();
        Pattern => replace Add(x: Value, Zero()) with x;"#;
    let function = "(%x: i8, %y: i8) -> i8 { %d = arith.subi %x, %y : i8 %r = arith.subi %x, %d : i8 return %r : i8 }";
    assert!(run(rules, function).ops().is_empty());
}

#[test]
fn includes_are_found_beside_the_file_and_in_include_directories() {
    let dir = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        std::fs::create_dir_all(dir.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(dir.path().join(name), text).unwrap();
    };
    write(
        "main.pdll",
        "#include \"lib/a.pdll\"\n#include \"c.pdll\"\nPattern Main => erase op<io.a>(_: A, _: C);",
    );
    write("lib/a.pdll", "#include \"b.pdll\"\nConstraint A(x: Value) { B(x); }");
    write(
        "lib/b.pdll",
        "#include \"lib/a.pdll\"\nConstraint B(x: Value) {}\nPattern Inner => erase op<io.b>;",
    );
    write("far/c.pdll", "Constraint C(x: Value) {}");
    let main = dir.path().join("main.pdll");
    let rules = Rules::load(&main, &[dir.path().join("far")]).unwrap();
    assert_eq!(rules.iter().map(|rule| rule.name()).collect::<Vec<_>>(), ["Inner", "Main"]);
    assert!(rules.all()[0].position().file.ends_with("b.pdll"));
    assert!(
        Rules::load(&main, &[])
            .err()
            .unwrap()
            .to_string()
            .contains("main.pdll:2:10: error: cannot find `c.pdll`")
    );
}

#[test]
#[ignore = "needs mlir-pdll"]
fn mlir_pdll_accepts_every_rule_file_and_agrees_on_its_rules() {
    let tool = which::which("mlir-pdll-22").unwrap_or_else(|_| "mlir-pdll".into());
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("rules");
    let entries =
        [dir.clone(), dir.join("include")].into_iter().flat_map(|dir| dir.read_dir().unwrap());
    for path in entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == "pdll"))
    {
        let output = Command::new(&tool)
            .args(["-x", "mlir", "-I"])
            .arg(dir.join("include"))
            .arg(&path)
            .output()
            .unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let translated = Source::new("translated.mlir", String::from_utf8(output.stdout).unwrap());
        let theirs = Rules::builder().source(translated, &mut Dialects::default()).unwrap().build();
        let ours = Rules::load(&path, &[]).unwrap();
        let kinds = |rules: &Rules| -> Vec<_> {
            rules
                .iter()
                .map(|rule| {
                    (rule.name().to_owned(), rule.equation().unwrap().one_way, rule.explosive)
                })
                .collect()
        };
        assert_eq!(kinds(&ours), kinds(&theirs), "{}", path.display());
    }
}
