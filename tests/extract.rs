//! `satura extract`, and the library's calls for superoptimization.

use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use satura::cost::{Model, Overrides};
use satura::dialect::scalar::Operator::{Add, And, ExtU, LtS, Mul, Or, Select};
use satura::pipeline::superopt::{Phase, StopReason, function_body};
use satura::{FunctionBuilder, Module, Optimizer};
use serde_json::{Value, json};

fn extract(input: &str, flags: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_satura"));
    command.arg("extract").args(flags).stdin(Stdio::piped());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap()
}

fn answer(input: &str, flags: &[&str]) -> Value {
    let output = extract(input, flags);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Two roots that cost `alone` each, or 0.1 each on top of a shared term that costs 0.3.
fn sharing(alone: f64) -> Value {
    let node = |class, cost, children: &[&str]| json!({"op": "f", "eclass": class, "cost": cost, "children": children});
    json!({
        "nodes": {
            "a0": node("a", alone, &[]), "a1": node("a", 0.1, &["s0"]),
            "b0": node("b", alone, &[]), "b1": node("b", 0.1, &["s0"]),
            "s0": node("s", 0.3, &[]), "s1": node("s", 0.0, &["a0"]),
        },
        "root_eclasses": ["a", "b"],
    })
}

#[test]
fn exact_proves_its_answer_and_greedy_claims_nothing() {
    let exact = answer(&sharing(0.5).to_string(), &["--extractor", "exact"]);
    assert_eq!(exact["choices"], json!({"a": "a1", "b": "b1", "s": "s0"}));
    assert_eq!((&exact["cost"], &exact["optimal"]), (&json!(0.5), &json!(true)));
    let greedy = answer(&sharing(0.5).to_string(), &[]);
    assert_eq!((&greedy["cost"], &greedy["optimal"]), (&json!(0.5), &json!(false)));
}

#[test]
fn a_huge_cost_does_not_drown_the_small_ones() {
    let mut graph = sharing(1e300);
    graph["nodes"]["s2"] = json!({"eclass": "s", "cost": 0.299_999_999_7});
    assert_eq!(answer(&graph.to_string(), &["--extractor", "exact"])["choices"]["s"], "s2");
}

#[test]
fn a_subsumed_node_is_never_chosen() {
    let mut graph = sharing(0.5);
    graph["nodes"]["s0"]["subsumed"] = true.into();
    assert_eq!(
        answer(&graph.to_string(), &[])["choices"],
        json!({"a": "a0", "b": "b1", "s": "s1"})
    );
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let saved = format!("\u{feff}{:#}", sharing(0.5)).replace('\n', "\r\n");
    assert_eq!(answer(&saved, &[])["cost"], 0.5);
}

#[test]
fn no_time_still_gives_an_answer() {
    let late = answer(&sharing(0.5).to_string(), &["--extractor", "exact", "--time-limit", "0"]);
    assert_eq!(late["optimal"], false);
    assert!(late["lower_bound"].as_f64() <= late["cost"].as_f64());
}

#[test]
fn a_broken_file_is_refused_with_its_place_and_cause() {
    let file =
        |node: &str| format!("{{\"nodes\": {{\n\"n\": {node}}},\n\"root_eclasses\": [\"c\"]}}");
    for (text, place, cause) in [
        (file(r#"{"eclass": "c", "children": ["m"]}"#), ":2:36:", "there is no node `m`"),
        (file(r#"{"eclass": "d"}"#), ":3:20:", "there is no class `c`"),
        (file(r#"{"eclass": "c", "cost": -1}"#), ":2:2:", "negative cost"),
        (file(r#"{"eclass": "c", "children": ["n"]}"#), ":1:1:", "without a cycle"),
        (file(r#"{"cost": 1}"#), ":2:16:", "missing field `eclass`"),
        ("{\"nodes\": {".to_owned(), ":1:11:", "EOF"),
        ("{\"nodes\": {}}".to_owned(), ":1:1:", "no class to extract"),
    ] {
        let output = extract(&text, &[]);
        let error = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1));
        assert!(error.contains(&format!("{place} error: ")) && error.contains(cause), "{error}");
    }
}

/// `(x & y) (x | y) + (x & ~y) (~x & y)`, which is `x y`.
fn hidden_product() -> Module {
    Module::parse(
        "func.func @f(%x: i32, %y: i32) -> i32 {
           %0 = arith.andi %x, %y : i32
           %1 = arith.ori %x, %y : i32
           %2 = arith.muli %0, %1 : i32
           %3 = arith.subi %x, %0 : i32
           %4 = arith.subi %y, %0 : i32
           %5 = arith.muli %3, %4 : i32
           %6 = arith.addi %2, %5 : i32
           return %6 : i32
         }",
    )
    .unwrap()
}

fn by_size() -> Optimizer {
    Optimizer::new().cost_model(Model::Size.boxed())
}

#[test]
fn a_run_reports_its_gain_and_its_phases() {
    let phases = Arc::new(Mutex::new(Vec::new()));
    let seen = phases.clone();
    let optimizer =
        by_size().on_progress(move |now| seen.lock().unwrap().push((now.phase, now.cost)));
    let summary = optimizer.superoptimize(&mut hidden_product()).unwrap();
    assert_eq!((summary.before.cost, summary.after.cost), (8, 2));
    assert!(summary.stop == StopReason::Exhausted && summary.is_extraction_optimal);
    let phases = phases.lock().unwrap();
    assert_eq!(
        (phases[0], phases[phases.len() - 1]),
        ((Phase::Simplifying, 8), (Phase::Finished, 2))
    );
}

#[test]
fn each_limit_is_named_as_the_reason_to_stop() {
    for (optimizer, reason) in [
        (by_size().cancel_when(|| true), StopReason::Cancelled),
        (by_size().time_limit(Duration::ZERO), StopReason::TimeLimit),
        (by_size().work_limit(0), StopReason::WorkLimit),
    ] {
        let summary = optimizer.superoptimize(&mut hidden_product()).unwrap();
        assert_eq!((summary.stop, summary.replaced), (reason, 0));
    }
}

#[test]
fn a_built_function_is_valid_and_its_graph_can_be_asked() {
    let mut f = FunctionBuilder::new("f").unwrap();
    let (x, y) = (f.argument("i8").unwrap(), f.argument("i8").unwrap());
    let parts = [And, Or].map(|operator| f.apply(operator, &[x, y]).unwrap());
    let [long, short] = [parts, [x, y]].map(|operands| f.apply(Add, &operands).unwrap());
    let less = f.apply(LtS, &[x, y]).unwrap();
    let least = f.apply(Select, &[less, x, y]).unwrap();
    let (wide, half) = (f.cast(ExtU, least, "i32").unwrap(), f.float("f32", 0.5).unwrap());
    let module = f.finish(&[long, short, wide, half]).unwrap();
    let answers =
        Optimizer::new().with_graph(&module, function_body(&module, "f").unwrap(), |mut steps| {
            steps.saturate(steps.budget());
            (
                steps.are_equal(long, short),
                steps.are_equal(x, least),
                steps.extract().body.is_some(),
            )
        });
    assert_eq!(answers.unwrap(), (true, false, true));
}

#[test]
fn one_dear_op_gives_way_to_several_cheap_ones() {
    let mut f = FunctionBuilder::new("f").unwrap();
    let (x, nine) = (f.argument("i64").unwrap(), f.integer("i64", 9).unwrap());
    let product = f.apply(Mul, &[x, nine]).unwrap();
    let mut module = f.finish(&[product]).unwrap();
    let mut costs = Overrides::new(Model::Size.boxed());
    costs.set("arith.muli", 10);
    Optimizer::new().cost_model(Box::new(costs)).superoptimize(&mut module).unwrap();
    assert!(module.to_string().contains("= arith.shli %arg0"), "{module}");
}

#[test]
fn the_builder_refuses_ill_typed_ops() {
    let mut f = FunctionBuilder::new("f").unwrap();
    let (narrow, wide) = (f.argument("i8").unwrap(), f.argument("i32").unwrap());
    assert!(f.apply(Mul, &[narrow, wide]).unwrap_err().to_string().contains("Mul of (i8, i32)"));
    assert!(f.apply(Add, &[narrow]).is_err() && f.apply(Add, &[]).is_err());
    assert!(f.cast(ExtU, wide, "i8").is_err() && f.integer("f32", 1).is_err());
    assert!(f.argument("i").is_err() && FunctionBuilder::new("a\"b").is_err());
}
