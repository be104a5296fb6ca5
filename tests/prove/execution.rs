//! The scalar semantics against what LLVM's code generator computes.

use std::fmt::Write;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use satura::dialect::scalar::meaning::{self, Operation};
use satura::dialect::scalar::{
    self, Bits, Concrete, Constant, Family, Flags, Format, Lane, Operand, Operator,
};
use satura::ir::{Context, Dialects, Type};
use satura::verify::rules::edge_values;

/// Reads lines of a function's number and three arguments, and prints each result.
const DRIVER: &str = r#"
@in = constant [16 x i8] c"%lu %lu %lu %lu\00"
@out = constant [5 x i8] c"%lu\0A\00"
declare i32 @scanf(ptr, ...)
declare i32 @printf(ptr, ...)
define i32 @main() {
  %n = alloca i64
  %a = alloca i64
  %b = alloca i64
  %c = alloca i64
  br label %read
read:
  %count = call i32 (ptr, ...) @scanf(ptr @in, ptr %n, ptr %a, ptr %b, ptr %c)
  %more = icmp eq i32 %count, 4
  br i1 %more, label %run, label %done
run:
  %number = load i64, ptr %n
  %x = load i64, ptr %a
  %y = load i64, ptr %b
  %z = load i64, ptr %c
  %slot = getelementptr ptr, ptr @functions, i64 %number
  %function = load ptr, ptr %slot
  %result = call i64 %function(i64 %x, i64 %y, i64 %z)
  call i32 (ptr, ...) @printf(ptr @out, i64 %result)
  br label %read
done:
  ret i32 0
}
"#;

/// One op on given types.
struct Subject {
    /// The op, from its name to its properties, on `%v0`, `%v1` and `%v2`.
    text: String,
    inputs: Vec<Lane>,
    operands: Vec<Operand>,
    op: Operation,
}

fn subjects(cx: &Context) -> Vec<Subject> {
    let types: Vec<Type> = ["i1", "i7", "i32", "i64", "index", "f32", "f64"]
        .map(|ty| cx.parse_type(ty).unwrap())
        .into();
    let mut subjects = Vec::new();
    for &operator in Operator::ALL.iter().filter(|operator| !operator.is_approximate()) {
        let pairs = types.iter().flat_map(|&from| types.iter().map(move |&to| (from, to)));
        for (family, (from, to)) in pairs.flat_map(|pair| {
            [Family::Arith, Family::Index, Family::Llvm].map(|family| (family, pair))
        }) {
            for (name, properties, operands) in
                scalar::spellings(cx, family, operator, Flags::empty(), from, to)
            {
                if Family::of_op(cx.name(name)) != Some(family) {
                    continue;
                }
                let op = Operation {
                    operator,
                    flags: Flags::empty(),
                    from: Lane::of(cx, from),
                    to: Lane::of(cx, to),
                };
                let used = (0..3).filter(|&at| operands.contains(&Operand::Input(at)));
                let inputs: Vec<_> = used
                    .map(|at| if at > 0 && operator.is_select() { op.to } else { op.from })
                    .collect();
                let values: Vec<_> = (0..inputs.len()).map(|at| format!("%v{at}")).collect();
                let text = format!(
                    "\"{}\"({}) <{}>",
                    cx.name(name),
                    values.join(", "),
                    cx.show_attr(properties)
                );
                let text = text.replace(" <{}>", "");
                subjects.push(Subject { text, inputs, operands: operands.to_vec(), op });
            }
        }
    }
    subjects
}

/// Lines that define `%to` as `%from`, from an `i64` to `lane` or back.
fn convert(from: &str, to: &str, lane: Lane, inward: bool) -> String {
    let integer = format!("i{}", lane.width().unwrap());
    let resize = if integer == "i64" {
        "bitcast"
    } else if inward {
        "trunci"
    } else {
        "extui"
    };
    let retype = if lane == Lane::Index { "index_cast" } else { "bitcast" };
    if inward {
        format!(
            "%t{to} = arith.{resize} %{from} : i64 to {integer}\n%{to} = arith.{retype} %t{to} : {integer} to {lane}\n"
        )
    } else {
        format!(
            "%t{to} = arith.{retype} %{from} : {lane} to {integer}\n%{to} = arith.{resize} %t{to} : {integer} to i64\n"
        )
    }
}

fn function(number: usize, subject: &Subject) -> String {
    let mut text = format!("func.func @f{number}(%a0: i64, %a1: i64, %a2: i64) -> i64 {{\n");
    for (at, &lane) in subject.inputs.iter().enumerate() {
        text += &convert(&format!("a{at}"), &format!("v{at}"), lane, true);
    }
    let types: Vec<_> = subject.inputs.iter().map(Lane::to_string).collect();
    writeln!(text, "%r = {} : ({}) -> {}", subject.text, types.join(", "), subject.op.to).unwrap();
    text + &convert("r", "w", subject.op.to, false) + "return %w : i64\n}\n"
}

/// Pairs of edge values, with a third that varies.
fn cases(inputs: &[Lane]) -> Vec<Vec<Bits>> {
    let mut cases = vec![Vec::new()];
    for (at, &lane) in inputs.iter().enumerate() {
        let mut values = edge_values(lane, &[]);
        values.truncate(if lane == Lane::Int(1) { 2 } else { usize::MAX });
        let extend = |(number, case): (usize, &Vec<Bits>)| {
            let (skip, take) =
                if at == 2 { (number * 5 % values.len(), 1) } else { (0, values.len()) };
            values
                .iter()
                .skip(skip)
                .take(take)
                .map(|value| [&case[..], std::slice::from_ref(value)].concat())
                .collect::<Vec<_>>()
        };
        cases = cases.iter().enumerate().flat_map(extend).collect();
    }
    cases
}

fn run(directory: &Path, tool: &str, arguments: &[&str]) -> String {
    let program = which::which(format!("{tool}-22")).or_else(|_| which::which(tool)).unwrap();
    let mut command = Command::new(program);
    let output = command
        .current_dir(directory)
        .args(arguments)
        .stdin(File::open(directory.join("cases")).unwrap())
        .output()
        .unwrap();
    assert!(output.status.success(), "{tool}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// MLIR 22 lowers the rounding divisions of `index` to code that overflows on a huge dividend,
/// and `--arith-expand` forgets that `minimumf` and `maximumf` order the two zeros.
fn is_lowered_wrongly(subject: &Subject, case: &[Bits]) -> bool {
    let is = |names: [&str; 2]| names.iter().any(|name| subject.text.contains(name));
    is(["index.ceildivs", "index.floordivs"]) && case[0].abs().leading_zeros() < 2
        || is(["arith.minimumf", "arith.maximumf"])
            && meaning::both_zero(&Concrete, &case[0], &case[1])
}

#[test]
#[ignore = "needs LLVM"]
fn every_spelling_computes_what_llvm_does_on_edge_values() {
    let subjects = subjects(&Context::new(Dialects::default()));
    let (mut lines, mut expected) = (String::new(), Vec::new());
    for (number, subject) in subjects.iter().enumerate() {
        for case in cases(&subject.inputs) {
            let operand = |operand: &Operand| match *operand {
                Operand::Input(at) => Constant::Bits(case[usize::from(at)].clone()),
                _ => unreachable!("only SPIR-V implies constants"),
            };
            let outcome = scalar::evaluate(
                subject.op,
                &subject.operands.iter().map(operand).collect::<Vec<_>>(),
                64,
            )
            .unwrap();
            if !outcome.undefined && !outcome.result.poison && !is_lowered_wrongly(subject, &case) {
                let [a, b, c] =
                    [0, 1, 2].map(|at| case.get(at).map_or(0, |bits| bits.to_u64().unwrap()));
                writeln!(lines, "{number} {a} {b} {c}").unwrap();
                expected.push((subject, case, outcome));
            }
        }
    }
    let directory = tempfile::tempdir().unwrap();
    let write = |name: &str, text: String| fs::write(directory.path().join(name), text).unwrap();
    let run = |tool, arguments: &[&str]| run(directory.path(), tool, arguments);
    write("cases", lines);
    write(
        "ops.mlir",
        subjects.iter().enumerate().map(|(number, subject)| function(number, subject)).collect(),
    );
    run(
        "mlir-opt",
        &[
            "ops.mlir",
            "--arith-expand",
            "--convert-to-llvm",
            "--reconcile-unrealized-casts",
            "-o",
            "low.mlir",
        ],
    );
    let functions: Vec<_> = (0..subjects.len()).map(|number| format!("ptr @f{number}")).collect();
    let table =
        format!("@functions = constant [{} x ptr] [{}]", functions.len(), functions.join(", "));
    write("ops.ll", run("mlir-translate", &["low.mlir", "--mlir-to-llvmir"]) + &table + DRIVER);
    let printed = run("lli", &["-O0", "ops.ll"]);

    assert!(printed.lines().count() == expected.len() && expected.len() > 100_000);
    let mut wrong = Vec::new();
    for (line, (subject, case, outcome)) in printed.lines().zip(expected) {
        let got = Bits::from_u64(outcome.result.bits.width(), line.parse().unwrap());
        let is_nan = |bits| {
            Format::of_lane(subject.op.to)
                .is_some_and(|format| meaning::is_nan(&Concrete, format, bits))
        };
        let allowed = [Some(&outcome.result.bits), outcome.alternative.as_ref()];
        if !allowed.into_iter().flatten().any(|bits| *bits == got || is_nan(bits) && is_nan(&got)) {
            wrong.push(format!(
                "{} on {case:?}: LLVM gives {got}, not {}",
                subject.text, outcome.result.bits
            ));
        }
    }
    assert!(wrong.is_empty(), "{} differences:\n{}", wrong.len(), wrong.join("\n"));
}
