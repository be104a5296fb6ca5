//! Rules that are right pass, and rules that are wrong are refuted, with the solver and without.

use std::process::{Command, Output};

use satura::dialect::scalar::{Bits, Constant, Flags, Lane, Operator};
use satura::pdl::Rules;
use satura::verify::rules::{self, Direction, Verdict};
use satura::verify::smt::{Budget, Dag, Refinement, Solver, Step};

fn file(bodies: &[&str]) -> String {
    let patterns: String = bodies.iter().map(|body| format!("Pattern {{ {body}; }}\n")).collect();
    format!("#include \"scalar.pdll\"\n{patterns}")
}

fn parse(bodies: &[&str]) -> Rules {
    Rules::parse(&file(bodies)).unwrap()
}

const EQUALITIES: &[&str] = &[
    "replace Add(And(x: Value, y: Value), Or(x, y)) with add(x, y)",
    "replace Mul(x: Value, c: Pow2) with shl(x, cttz(c))",
    "replace Sub(x: Value, Mul(DivU(x, y: Value), y)) with remu(x, y)",
    "replace And(ExtU(x: Value), c: Const) with extu(and(x, trunc(c)))",
    r#"replace FMul(x: Value, Float(attr<"2.0">)) with fadd(x, x)"#,
];

const ONE_WAY: &[&str] = &[
    "replace Sub(x: Value, x) with zero()",
    "replace DivS(Nsw(Mul(x: Value, y: Value)), y) with x",
    "replace If(Add(x: Value, y: Value), Eq(And(x, y), Zero())) with or(x, y)",
    "replace If(And(x: Value, c: Const), Eq(Or(KnownZeros(x), c), Ones())) with x",
    r#"replace Nsz(FAdd(x: Value, Float(attr<"0.0">))) with x"#,
    "replace NNan(FSub(x: Value, x)) with float(attr<\"0.0\">)",
    "replace Contract(FAdd(Contract(FMul(x: Value, y: Value)), z: Value)) with fma(x, y, z)",
    "replace Reassoc(FAdd(Reassoc(FAdd(x: Value, y: Value)), z: Value)) with fadd(x, fadd(y, z))",
];

const WRONG: &[&str] = &[
    "replace DivS(Mul(x: NotBool, Two()), Two()) with x",
    "replace Select(c: Value, y: Bool, Zero()) with and(c, y)",
    r#"replace FAdd(x: Value, Float(attr<"0.0">)) with x"#,
    "replace DivS(x: Value, c: [Pow2, NonNeg]) with shrs(x, cttz(c))",
    "replace DivU(Nsw(Mul(x: Value, y: Value)), y) with x",
    "replace Shl(Shl(x: Value, a: Const), b: Const) with shl(x, add(a, b))",
    "replace If(And(x: Value, c: Const), Eq(Or(KnownOnes(x), c), Ones())) with x",
    "replace Select(c: Value, DivU(x: Value, y: Value), x) with divu(x, sub(y, extu(c)))",
    "replace ExtU(Trunc(x: Value)) with extu(x)",
    "replace FAdd(FAdd(x: Value, y: Value), z: Value) with fadd(x, fadd(y, z))",
    "replace FAdd(FMul(x: Value, y: Value), z: Value) with fma(x, y, z)",
    "replace Reassoc(FSub(Reassoc(FSub(x: Value, y: Value)), z: Value)) with fsub(x, fsub(y, z))",
    // Right up to i64.
    r#"replace And(Ctpop(x: Value), Int(attr<"127">)) with ctpop(x)"#,
    r#"replace Afn(FDiv(x: Value, x)) with float(attr<"1.0">)"#,
    r#"replace Reassoc(FSub(x: Value, x)) with float(attr<"0.0">)"#,
    "replace Afn(FAdd(Afn(FAdd(x: Value, y: Value)), z: Value)) with fadd(x, fadd(y, z))",
];

/// Written as an equality, though only the result is defined where `x` is the least integer.
const ONLY_FORWARD: &str = "replace DivS(x: Value, Ones()) with neg(x)";

#[test]
fn the_built_in_rules_hold_on_all_small_and_on_edge_values() {
    rules::test(&Rules::builtin()).unwrap();
}

#[test]
fn right_rules_pass_the_test() {
    rules::test(&parse(&[EQUALITIES, ONE_WAY].concat())).unwrap();
}

#[test]
fn wrong_rules_fail_the_test() {
    for (rule, text) in parse(WRONG).iter().zip(WRONG) {
        assert!(rules::test_equation(rule.equation().unwrap()).is_err(), "{text}");
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_do_not_matter() {
    let clean = format!("// A comment.\n{}", file(EQUALITIES));
    for text in [clean.replace('\n', "\r"), clean.replace('\n', "\r\n"), format!("\u{feff}{clean}")]
    {
        assert_eq!(
            Rules::parse(&text).unwrap().disassembly(),
            Rules::parse(&clean).unwrap().disassembly()
        );
    }
}

#[test]
fn a_failure_names_the_rule_and_gives_values() {
    let message = rules::test(&parse(&WRONG[1..3])).unwrap_err().to_string();
    for part in
        ["<rules>:2:1: error: rule #1 is wrong", "= poison : i1", "x0 = -0.0 (0x8000) : f16"]
    {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn a_rule_that_never_applies_does_not_pass() {
    let rules = parse(&["replace If(Add(x: Value, c: Const), LtU(c, Zero())) with x"]);
    assert!(rules::test(&rules).unwrap_err().to_string().contains("applied to no test case"));
}

#[test]
fn the_quick_test_tells_a_refinement_from_an_equality() {
    let rules = parse(&[ONLY_FORWARD]);
    let equation = rules.all()[0].equation().unwrap();
    assert!(rules::refutes_reverse(equation));
    assert_eq!(rules::test_equation(equation).unwrap_err().direction, Direction::Reverse);
    assert!(parse(EQUALITIES).iter().all(|rule| !rules::refutes_reverse(rule.equation().unwrap())));
    rules::test(&rules).unwrap();
}

fn prove_file(bodies: &[&str], prepare: impl FnOnce(&mut Command) -> &mut Command) -> Output {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("mine.pdll"), file(bodies)).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_satura"));
    prepare(command.current_dir(&directory).args(["prove", "mine.pdll"])).output().unwrap()
}

#[test]
fn without_z3_the_error_says_so() {
    let empty = tempfile::tempdir().unwrap();
    let output = prove_file(EQUALITIES, |command| command.env("PATH", empty.path()));
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("proofs need the z3 solver on PATH"));
}

#[test]
#[ignore = "needs z3"]
fn each_rule_is_proved_as_the_kind_that_it_has() {
    assert_eq!(rules::prove(&parse(EQUALITIES)).unwrap(), vec![Verdict::Proved; EQUALITIES.len()]);
    assert_eq!(rules::prove(&parse(ONE_WAY)).unwrap(), vec![Verdict::OneWay; ONE_WAY.len()]);
    assert_eq!(rules::prove(&parse(&[ONLY_FORWARD])).unwrap(), [Verdict::OneWay]);
    for (verdict, text) in rules::prove(&parse(WRONG)).unwrap().iter().zip(WRONG) {
        assert!(matches!(verdict, Verdict::Counterexample(_)), "{text}: {verdict}");
    }
}

#[test]
#[ignore = "needs z3"]
fn the_solver_finds_what_no_sample_does() {
    let rules =
        parse(&[r#"let root = Eq(Mul(x: Value, Int(attr<"6">)), Int(attr<"123456789010">));
        Holds(Eq(Width(x), Int(attr<"64">)));
        replace root with zero()"#]);
    rules::test(&rules).unwrap();
    let [Verdict::Counterexample(found)] = &rules::prove(&rules).unwrap()[..] else { panic!() };
    let x = found.inputs[0].value.as_ref().and_then(|value| value.bits()?.to_u64()).unwrap();
    assert_eq!(x.wrapping_mul(6), 123_456_789_010);
}

#[test]
#[ignore = "needs z3"]
fn the_exit_status_tells_the_worst_verdict() {
    let status = |bodies: &[&str], arguments: &[&str]| {
        let output = prove_file(bodies, |command| command.args(arguments));
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    let both = "mine.pdll:2:1: #1: proved\nmine.pdll:3:1: #2: one-way\n";
    assert_eq!(status(&[EQUALITIES[0], ONE_WAY[0]], &[]), (0, both.into()));
    assert_eq!(status(&[EQUALITIES[0], WRONG[0]], &[]).0, 1);
    let (code, text) = status(&[EQUALITIES[0]], &["--budget", "20000"]);
    assert!(code == 3 && text.contains("unknown: proved at i1"), "{text}");
}

#[test]
#[ignore = "needs z3"]
fn straight_line_code_is_compared_with_poison() {
    let bit = Lane::Int(1);
    let dag = |operator, operands: &[usize]| {
        let last =
            Step::Apply { operator, flags: Flags::empty(), operands: operands.into(), lane: bit };
        Dag {
            steps: vec![Step::Input(0), Step::Input(1), Step::Constant(Bits::zero(1), bit), last],
            results: vec![3],
        }
    };
    let (select, and) = (dag(Operator::Select, &[0, 1, 2]), dag(Operator::And, &[0, 1]));
    let mut solver = Solver::start().unwrap();
    let mut refines =
        |source, target| solver.refines(&[bit, bit], source, target, Budget::default()).unwrap();
    assert_eq!(refines(&and, &select), Refinement::Proved);
    let inputs = vec![Constant::Bits(Bits::zero(1)), Constant::Poison];
    assert_eq!(refines(&select, &and), Refinement::Counterexample(inputs));
}
