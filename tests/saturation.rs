//! Limits, `--why-not`, and `equiv --rules`, as the command shows them.

use std::path::Path;
use std::process::{Command, Output};

const SUM: &str = r#"func.func @f(%a: i32, %b: i32, %c: i32) -> i32 {
  %0 = "my.add"(%b, %c) : (i32, i32) -> i32
  %1 = "my.add"(%a, %0) : (i32, i32) -> i32
  %2 = "my.align"(%1) : (i32) -> i32
  %3 = "my.gather"(%2) : (i32) -> i32
  %4 = "my.flip"(%3) : (i32) -> i32
  return %4 : i32
}"#;

/// Runs `satura COMMAND` on the texts, with the rules of `tests/saturation` and then `flags`.
fn satura(command: &str, texts: &[&str], flags: &str) -> Output {
    let (folder, ours) = (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")));
    let mut run = Command::new(env!("CARGO_BIN_EXE_satura"));
    run.current_dir(&folder).env("PATH", "").arg(command);
    for (name, text) in ["a.mlir", "b.mlir"].iter().zip(texts) {
        std::fs::write(folder.path().join(name), text).unwrap();
        run.arg(name);
    }
    run.arg("--rules").arg(ours.join("tests/saturation/rules.pdll"));
    run.arg("--dialect").arg(ours.join("tests/saturation/ops.facts"));
    run.args(flags.split_whitespace()).output().unwrap()
}

fn said(flags: &str) -> String {
    String::from_utf8(satura("opt", &[SUM], flags).stderr).unwrap()
}

#[test]
fn one_line_says_which_limit_cut_the_rules_short() {
    assert_eq!(said(""), "");
    let nodes = "warning: the node limit cut the rules short in @f; `--node-limit` raises it\n";
    assert_eq!(said("--node-limit 9"), nodes);
    let rounds =
        "warning: the iteration limit cut the rules short in @f; `--iter-limit` raises it\n";
    assert_eq!(said("--iter-limit 1"), rounds);
    assert!(!said("--iter-limit 1 --stats").contains("saturated"));
}

#[test]
fn cancellation_holds_inside_a_round() {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    static QUESTIONS: AtomicUsize = AtomicUsize::new(0);
    let rules = satura::Rules::parse("Pattern => replace op<my.f>(a: Value) with op<my.g>(a);");
    let optimizer = satura::Optimizer::with_rules(rules.unwrap());
    let optimizer = optimizer.cancel_when(|| QUESTIONS.fetch_add(1, Relaxed) == usize::MAX);
    let mut dialects = satura::Dialects::default();
    ["my.f", "my.g"].into_iter().for_each(|op| dialects.add_pure(op));
    let cx = satura::ir::Context::new(dialects);
    let ty = cx.int_type(8);
    let mut graph = satura::EGraph::new(&optimizer, cx.into()).unwrap();
    let first = graph.input("%a", ty);
    (0..50_000).fold(first, |term, _| graph.op("my.f", &[term], ty).unwrap());
    QUESTIONS.store(usize::MAX - 1, Relaxed);
    assert_eq!(graph.run(), satura::Stop::Interrupted);
    assert!(graph.node_count() < 60_000);
    assert_eq!(graph.run(), satura::Stop::Saturated);
    assert_eq!(graph.node_count(), 100_001);
}

#[test]
fn why_not_names_the_test_that_failed() {
    let expected = "a.mlir:6:3: `Twice` does not match: operand 0 of `my.flip` is `my.gather` or \
                    `my.stream`, not `my.flip`\n";
    assert_eq!(said("--why-not Twice"), expected);
    assert!(said("--why-not Cancel").ends_with("no code that was optimized has `my.sub`\n"));
    assert_eq!(said("--why-not Missing"), "error: no rule is named `Missing`\n");
}

#[test]
fn why_not_gives_both_costs() {
    let expected = "a.mlir:5:3: `Stream` fired, but its result costs 28, and the form that was \
                    chosen costs 12\n";
    assert_eq!(said("--why-not Stream --cost my.stream=20"), expected);
    let used = "a.mlir:5:3: `Stream` fired, and its result is used\n";
    assert_eq!(said("--why-not Stream --cost my.gather=20"), used);
}

fn equiv(first: &str, second: &str) -> (Option<i32>, String) {
    let function = |body| format!("func.func @f(%a: i32, %b: i32, %c: i32) -> i32 {{\n{body}\n}}");
    let done = satura("equiv", &[&function(first), &function(second)], "");
    (done.status.code(), String::from_utf8(done.stdout).unwrap())
}

#[test]
fn equiv_prints_the_chain_of_rewrites() {
    let long = r#"%0 = "my.first"(%a, %c) : (i32, i32) -> i32
                  %1 = "my.mul"(%0, %b) : (i32, i32) -> i32
                  return %1 : i32"#;
    let short = r#"%0 = "my.mul"(%a, %b) : (i32, i32) -> i32
                   return %0 : i32"#;
    let chain = "@f: proved from the rules\n   my.mul(my.first(%a, %c), %b)\n-> my.mul(%a, %b)    by First\n";
    assert_eq!(equiv(long, short), (Some(0), chain.into()));
    // The step is one-way.
    assert_eq!(equiv(short, long).0, Some(3));
}

#[test]
fn equiv_by_rules_allows_no_new_flag_trap_or_order() {
    let sum = |flags| {
        format!(
            "%0 = \"my.align\"(%a) : (i32) -> i32\n%1 = arith.addi %0, %b {flags} : i32\nreturn %1 : i32"
        )
    };
    assert_eq!(equiv(&sum("overflow<nsw>"), &sum("")).0, Some(0));
    assert_ne!(equiv(&sum(""), &sum("overflow<nsw>")).0, Some(0));

    let (check, result) = ("\"my.check\"(%a) : (i32) -> ()", "return %0 : i32");
    let lookup = |op| format!("%0 = \"my.{op}\"(%a, %b) : (i32, i32) -> i32");
    let guarded = [check, &lookup("search"), result].join("\n");
    assert_eq!(equiv(&guarded, &[check, &lookup("index"), result].join("\n")).0, Some(0));
    assert_ne!(equiv(&guarded, &[&lookup("index"), check, result].join("\n")).0, Some(0));
}

/// As a tree, this graph has more nodes than a float can count.
#[test]
fn a_deep_graph_of_shared_terms_is_extracted() {
    let step = |at: usize| {
        let op = ["mul", "mul", "first"][at % 3];
        format!("%v{} = \"my.{op}\"(%v{}, %v{at}) : (i32, i32) -> i32\n", at + 2, at + 1)
    };
    let body: String = (0..6000).map(step).collect();
    let text = format!("func.func @f(%v0: i32, %v1: i32) -> i32 {{\n{body}return %v6001 : i32\n}}");
    let output = String::from_utf8(satura("opt", &[&text], "").stdout).unwrap();
    assert_eq!([output.matches("my.mul").count(), output.matches("my.first").count()], [4000, 0]);
}
