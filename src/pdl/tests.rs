//! What the readers accept, and what they say of the rest.

use super::natives::Int;
use super::*;
use crate::ir::{Context, Dialects, Source};

fn scalar(rules: &str) -> Result<Rules, crate::ir::Error> {
    Rules::parse(&format!("#include \"scalar.pdll\"\n{rules}"))
}

fn first_line(error: &impl ToString) -> String {
    error.to_string().lines().next().unwrap().to_owned()
}

fn from_mlir(text: &str) -> Result<Rules, crate::ir::Error> {
    Ok(Rules::builder().source(Source::new("a.mlir", text), &mut Dialects::default())?.build())
}

/// The first error or warning about `rules`, once the ops `t.f` and `t.g` are known to be pure.
fn complaint(rules: &str) -> String {
    let mut dialects = Dialects::default();
    ["t.f", "t.g"].into_iter().for_each(|op| dialects.add_pure(op));
    match Rules::parse(rules).and_then(|rules| rules.check(&Context::new(dialects))) {
        Ok(warnings) => warnings.first().map(first_line).unwrap_or_default(),
        Err(error) => first_line(&error),
    }
}

#[test]
fn the_built_in_rules_are_all_equations() {
    let rules = Rules::builtin_from_text();
    assert!(rules.warnings().is_empty(), "{}", rules.warnings()[0]);
    assert!(rules.all().len() > 100 && rules.iter().all(|rule| rule.equation().is_some()));
}

#[test]
fn rules_that_follow_the_built_in_ones_leave_them_as_they_are() {
    let own = Source::new(
        "a.pdll",
        "#include \"scalar.pdll\"\nPattern Own => replace Abs(x: Value) with x;",
    );
    let both = Rules::builder().builtin().source(own, &mut Dialects::default()).unwrap().build();
    let count = |rules: &Rules| {
        rules.disassembly().lines().filter(|line| line.trim().starts_with("rule ")).count()
    };
    assert_eq!((count(&both), count(&Rules::builtin()) + 1), (both.all().len(), both.all().len()));
    assert_eq!(both.all()[0].equation(), Rules::builtin_from_text().all()[0].equation());
}

#[test]
fn the_examples_of_the_guide_load() {
    let examples = include_str!("../../rules/README.md").split("```pdll\n").skip(1);
    for example in examples.map(|rest| rest.split("```").next().unwrap()) {
        assert!(!Rules::parse(example).unwrap().all().is_empty());
    }
}

#[test]
fn every_declared_native_exists() {
    let declarations = include_str!("../../rules/include/natives.pdll").lines();
    for line in declarations.filter_map(|line| line.strip_prefix("Constraint ")) {
        let (name, rest) = line.split_once('(').unwrap();
        let sorts = rest
            .split(')')
            .next()
            .unwrap()
            .split(", ")
            .map(|part| part.split(": ").nth(1).unwrap());
        let arguments: Vec<_> = sorts.map(|sort| sort.to_lowercase() + "_").collect();
        let rule = format!(
            "#include \"natives.pdll\"
             Pattern {{
               let root = op<t.f>(value_: Value) {{a = attr_: Attr}} -> (type_: Type);
               {name}({});
               replace root with value_;
             }}",
            arguments.join(", ")
        );
        assert_eq!(complaint(&rule), "", "{name}");
    }
}

#[test]
fn a_rule_is_one_way_by_its_form_or_its_mark() {
    for (rule, one_way) in [
        ("Add(x: Value, Zero()) with x", false),
        ("Add(Add(x: Value, a: Const), b: Const) with add(x, add(a, b))", false),
        ("If(Mul(x: Value, c: Const), Eq(c, One())) with x", false),
        ("Sub(x: Value, x) with zero()", true),
        ("DivS(Nsw(Mul(x: Value, c: Const)), c) with x", true),
        ("If(Abs(x: Value), LeS(Zero(), x)) with x", true),
        ("OneWay(Select(c: Value, x: Value, Zero())) with and(c, x)", true),
    ] {
        let rules = scalar(&format!("Pattern => replace {rule};")).unwrap();
        assert_eq!(rules.all()[0].equation().unwrap().one_way, one_way, "{rule}");
    }
}

#[test]
fn a_rule_over_known_ops_has_an_equation_that_can_be_made_one_way() {
    let rules = Rules::parse(
        r#"Pattern => replace op<arith.muli>(x: Value, op<arith.constant> {value = attr<"2 : i8">}.0)
             with op<arith.addi>(x, x);
           Pattern => replace op<t.f>(x: Value) with x;"#,
    );
    let rules =
        rules.unwrap().with_one_way(&|equation| equation.types == [equation::TypeBound::IntOf(8)]);
    assert!(rules.all()[0].equation().unwrap().one_way && rules.all()[1].equation().is_none());
    assert!(rules.disassembly().contains("rule #1 (one-way)"));
}

#[test]
fn a_wrong_scalar_rule_is_refused_with_the_cause() {
    for (rule, cause) in [
        ("Add(x: Value, y: Value) with fadd(x, y)", "both an integer and a float"),
        ("Eq(x: Value, y: Value) with eq(extu(x), extu(y))", "nothing fixes the type"),
        ("Nsw(Xor(x: Value, y: Value)) with x", "a flag that the op cannot have"),
        ("If(Abs(x: Value), Eq(x, y: Value)) with x", "not under its root"),
        ("op<t.f>(Add(x: Value, y: Value)) with x", "cannot mix"),
    ] {
        let error = scalar(&format!("Pattern => replace {rule};")).err().unwrap().to_string();
        assert!(error.starts_with("<rules>:2:") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_fault_in_pdll_is_reported_at_its_place() {
    for (rules, expected) in [
        ("Pattern => replace op<t.f>(x) with x;", "1:28: error: `x` is not defined"),
        ("Pattern { let x: Value; let x: Attr; }", "1:29: error: `x` is already defined"),
        ("Pattern { let x: Value; }", "1:25: error: expected the pattern to end with"),
        ("Pattern => erase op<t.f>", "1:25: error: expected `;`, but the file ends"),
        (
            "Pattern => erase op<t.f>(a: Attr);",
            "1:26: error: expected `ValueRange`, but this is `Attr`",
        ),
        ("Pattern => erase op<t.f> {a = attr<\"1 :\">};", "1:31: error: this is not an attribute"),
        ("Pattern => erase op<t.f> -> (type<\"i\">);", "1:30: error: this is not a type"),
        ("Pattern => replace op<t.f> with op<>;", "1:33: error: an op that is built needs a name"),
        (
            "Pattern => replace op<t.f> with op<t.f>.sum;",
            "1:41: error: `Op<t.f>` has no member `sum`",
        ),
        (
            "Pattern { let x: Value; replace op<t.f> with x; }",
            "1:15: error: nothing gives this variable",
        ),
        ("Pattern { op<t.g>; erase op<t.f>; }", "1:11: error: no operand connects this op"),
        (
            "Constraint C(x: Value) {} Pattern { not C(_: Value); }",
            "1:41: error: only a native constraint",
        ),
        (
            "Rewrite R(); Pattern { R(); }",
            "1:24: error: the rewrite `R` cannot be called in a match",
        ),
        (
            "Constraint IsZero(x: Value); Pattern => erase op<t.f>(_: IsZero);",
            "is `(Attr) -> ()`, but is used as",
        ),
        (
            "Constraint Odd(a: Attr); Pattern => erase op<t.f> {a = _: Odd};",
            "there is no native `Odd`",
        ),
        (
            "Constraint Odd(a: Attr) [{ return success(); }]; Pattern => erase op<t.f> {a = _: Odd};",
            "register it from Rust with `Rules::builder().native(\"Odd\"",
        ),
        ("#include \"missing.pdll\"", "1:10: error: cannot find `missing.pdll`"),
        ("#include \"missing.td\"", "1:10: error: cannot find `missing.td`"),
        ("Pattern => erase \"open", "1:18: error: this string has no closing quote"),
        ("Pattern é", "1:9: error: unexpected character 'é'"),
        ("", "1:1: warning: this file has no pattern"),
    ] {
        assert!(complaint(rules).contains(expected), "{rules}\n{}", complaint(rules));
    }
}

#[test]
fn a_rule_is_checked_against_the_facts_of_its_ops() {
    for (rule, expected) in [
        (
            "op<arith.add>(x: Value, x) with x",
            "warning: this rule cannot match: the `arith` dialect has no op `arith.add`; did you mean",
        ),
        (
            "op<arith.addi>(x: Value) with x",
            "warning: this rule cannot match: `arith.addi` never has these operands",
        ),
        (
            "op<io.get>(x: Value) with op<io.read>(x)",
            "error: `io.read` is not known to be free of effects",
        ),
        (
            "op<io.get>(x: Value) with op<memref.load>(x)",
            "error: `memref.load` has effects, so it can be built only",
        ),
        (
            "op<t.f>(x: Value) with op<scf.execute_region>()",
            "error: `scf.execute_region` has a region",
        ),
        ("op<func.return>(x: Value) with x", "error: `func.return` ends a block"),
        (
            "op<t.f>(x: Value) with op<t.f>(op<t.g>(x))",
            "error: the result types of `t.g` cannot be inferred",
        ),
    ] {
        let found = complaint(&format!("Pattern => replace {rule};"));
        assert!(found.contains(expected), "{found}");
    }
    let inner = "Pattern { let read = op<io.read>; rewrite op<t.f>(read) with { erase read; }; }";
    assert!(complaint(inner).contains("erased only as a pattern's one root"));
}

#[test]
fn what_is_too_large_is_refused_quickly() {
    let deep =
        format!("Pattern => erase {}x: Value{};", "op<t.f>(".repeat(10_000), ")".repeat(10_000));
    assert!(complaint(&deep).contains("nests more than"));
    let wide = format!("Pattern => erase op<t.f>(x: Value{});", ", x".repeat(70_000));
    assert!(complaint(&wide).contains("more than 4000 parts"));
    let doubling: String = (1..60)
        .map(|at| format!("Constraint C{at}(x: Value) {{ C{0}(x); C{0}(x); }}", at - 1))
        .collect();
    let doubling =
        format!("Constraint C0(x: Value) {{}} {doubling} Pattern => erase op<t.f>(_: C59);");
    assert!(complaint(&doubling).contains("too large"));
}

#[test]
fn a_registered_native_stands_in_for_its_cpp() {
    let text =
        "Constraint Odd(a: Attr) [{ return odd(a); }]; Pattern => erase op<t.f> {a = _: Odd};";
    let builder = Rules::builder().native("Odd", |_: &Context, a: Int| a.bits.bit(0));
    let rules =
        builder.source(Source::new("a.pdll", text), &mut Dialects::default()).unwrap().build();
    assert!(rules.disassembly().contains("Odd(r"));
}

#[test]
fn pdl_and_pdll_compile_alike_however_the_file_is_saved() {
    let pdll = "Pattern Twice =>\n  replace op<t.f>(op<t.f>(x: Value).0) {k = attr<\"0xFF : i32\">} with x;\n";
    let pdl = r#"pdl.pattern @Twice : benefit(0) {
      %x = operand
      %inner_types = types
      %inner = operation "t.f"(%x : !pdl.value) -> (%inner_types : !pdl.range<type>)
      %y = result 0 of %inner
      %k = attribute = 255 : i32
      %types = types
      %root = operation "t.f"(%y : !pdl.value) {"k" = %k} -> (%types : !pdl.range<type>)
      rewrite %root { replace %root with (%x : !pdl.value) }
    }"#;
    let expected = Rules::parse(pdll).unwrap().disassembly();
    assert_eq!(from_mlir(pdl).unwrap().disassembly(), expected);
    let saved = format!("\u{feff}{}", pdll.replace('\n', "\r\n").replace("  ", "\t"));
    assert_eq!(Rules::parse(&saved).unwrap().disassembly(), expected);
}

#[test]
fn rules_share_the_tests_that_they_have_in_common() {
    let rules = scalar(
        "Pattern A => replace Sub(x: Value, Zero()) with x;
         Pattern B => replace Sub(x: Value, One()) with add(x, ones());",
    );
    let text = rules.unwrap().disassembly();
    assert_eq!(
        (text.matches("r2 is constant").count(), text.matches("switch r2").count()),
        (1, 1),
        "{text}"
    );
}
