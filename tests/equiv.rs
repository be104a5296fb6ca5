//! Tests of `satura equiv` and of the library's checker.

use std::process::Command;

use satura::Module;
use satura::verify::equiv::{Checker, Verdict, validate};

const DECLARATIONS: &str = r#"
    func.func private @use(i8)
    func.func private @touch(memref<i8>)
    memref.global "private" @state : memref<i8> = dense<0>
    func.func @peek() -> i8 {
      %state = memref.get_global @state : memref<i8>
      %x = memref.load %state[] : memref<i8>
      return %x : i8
    }"#;

/// A module whose `@f` has this body, and returns `%r`.
fn text(body: &str) -> String {
    format!(
        "func.func @f(%a: i8, %b: i8, %c: i1, %m: memref<i8>, %n: memref<i8>) -> i8 {{
           %0 = arith.constant 0 : i8
           {body}
           return %r : i8
         }}{DECLARATIONS}"
    )
}

fn module(body: &str) -> Module {
    Module::parse(&text(body)).unwrap_or_else(|error| panic!("{error}"))
}

/// Whether runs tell that the second body does not refine the first.
fn is_refuted(first: &str, second: &str) -> bool {
    let findings = Checker::new().solver(None).check(&module(first), &module(second)).unwrap();
    let is_refuted = findings.iter().any(|finding| finding.verdict.is_refuted());
    assert!(is_refuted || matches!(findings[0].verdict, Verdict::Tested { .. }), "{findings:?}");
    is_refuted
}

#[track_caller]
fn assert_one_way(first: &str, second: &str) {
    assert!(!is_refuted(first, second), "the second should refine the first");
    assert!(is_refuted(second, first), "the first should not refine the second");
}

#[track_caller]
fn assert_differ(first: &str, second: &str) {
    assert!(is_refuted(first, second) && is_refuted(second, first));
}

const A: &str = "%r = arith.addi %a, %0 : i8";

#[test]
fn poison_may_go_but_not_come() {
    assert_one_way("%r = arith.addi %a, %b overflow<nsw> : i8", "%r = arith.addi %b, %a : i8");
    assert_one_way("%r = arith.subi %a, %a : i8", "%r = arith.constant 0 : i8");
}

#[test]
fn undefined_behaviour_may_go_but_not_come() {
    assert_one_way(&format!("%q = arith.divui %a, %b : i8\n{A}"), A);
}

#[test]
fn an_effect_before_undefined_behaviour_stays() {
    let (call, division) = ("call @use(%a) : (i8) -> ()\n", "%r = arith.divui %a, %b : i8\n");
    assert_one_way(&format!("{division}{call}"), &format!("{call}{division}"));
}

#[test]
fn effects_keep_their_order() {
    let (first, second) = ("call @use(%b) : (i8) -> ()\n", "call @use(%a) : (i8) -> ()\n");
    assert_differ(&format!("{first}{second}{A}"), &format!("{second}{first}{A}"));
    assert_differ(&format!("cf.assert %c, \"holds\"\n{A}"), A);
}

#[test]
fn an_endless_loop_stays() {
    assert_differ(&format!("cf.br ^loop\n^loop: cf.cond_br %c, ^loop, ^done\n^done: {A}"), A);
}

#[test]
fn arguments_may_alias() {
    let stores = "memref.store %a, %m[] : memref<i8>\nmemref.store %b, %n[] : memref<i8>\n";
    assert_differ(&format!("{stores}%r = memref.load %m[] : memref<i8>"), &format!("{stores}{A}"));
}

#[test]
fn calls_see_and_change_what_has_escaped() {
    let slot = "%s = memref.alloca() : memref<i8>\nmemref.store %a, %s[] : memref<i8>\n";
    let escape = "call @touch(%s) : (memref<i8>) -> ()\nmemref.store %a, %s[] : memref<i8>\n";
    let (call, load) = ("call @use(%0) : (i8) -> ()\n", "%r = memref.load %s[] : memref<i8>");
    assert!(!is_refuted(&format!("{slot}{call}{load}"), &format!("{call}{A}")));
    assert_differ(&format!("{slot}{escape}{call}{load}"), &format!("{slot}{escape}{call}{A}"));
}

#[test]
fn storing_what_was_loaded_changes_nothing() {
    let load = "%r = memref.load %m[] : memref<i8>\n";
    let both = format!("{load}memref.store %r, %m[] : memref<i8>");
    assert!(!is_refuted(&both, load) && !is_refuted(load, &both));
}

#[test]
fn a_private_variable_shows_in_later_calls() {
    let store = "%g = memref.get_global @state : memref<i8>\nmemref.store %a, %g[] : memref<i8>\n";
    assert_differ(&format!("{store}{A}"), A);
}

#[test]
fn a_function_runs_only_at_the_width_of_its_module() {
    let nested = |body: &str| {
        let inner = format!("func.func @low() -> i1 {{\n{body}\nreturn %r : i1\n}}");
        let layout = "dlti.dl_spec = #dlti.dl_spec<index = 64 : i64>";
        Module::parse(&format!(
            "{DECLARATIONS}\nmodule @wide attributes {{{layout}}} {{ {inner} }}"
        ))
        .unwrap()
    };
    let first = nested(
        "%large = index.constant 4294967296
         %zero = index.constant 0
         %r = index.cmp eq(%large, %zero)",
    );
    let findings = Checker::new().solver(None).check(&first, &nested("%r = arith.constant false"));
    assert!(
        findings.unwrap().iter().all(|finding| matches!(finding.verdict, Verdict::Tested { .. }))
    );
}

#[test]
fn a_guess_refutes_nothing() {
    let splat = "%v = \"vector.broadcast\"(%a) : (i8) -> vector<2xi8>
                 %r = \"vector.extract\"(%v) <{static_position = array<i64: 0>}> : (vector<2xi8>) -> i8";
    let findings = Checker::new().solver(None).check(&module(splat), &module(A)).unwrap();
    assert!(matches!(findings[0].verdict, Verdict::Suspect(..)), "{findings:?}");
}

#[test]
fn an_unknown_op_is_a_guess_only_where_it_matters() {
    let verdict = |first: &str, second: &str| {
        let findings = Checker::new().solver(None).check(&module(first), &module(second));
        findings.unwrap().remove(0).verdict
    };
    let (note, load) = ("\"toy.note\"() : () -> ()\n", "%r = memref.load %m[] : memref<i8>\n");
    let twice = "%n1 = \"toy.neg\"(%a) : (i8) -> i8\n%r = \"toy.neg\"(%n1) : (i8) -> i8";
    for (first, second) in [
        (twice.to_owned(), A.to_owned()),
        (format!("{note}{A}"), A.to_owned()),
        (format!("{note}{load}"), format!("{load}{note}")),
    ] {
        assert!(matches!(verdict(&first, &second), Verdict::Suspect(..)), "{first}");
    }
    let other = "%r = arith.addi %b, %0 : i8";
    assert!(verdict(&format!("{note}{A}"), &format!("{note}{other}")).is_refuted());
}

#[test]
fn fast_math_results_are_compared() {
    let verdict = |first: &str, second: &str, end: &str| {
        let [first, second] = [first, second].map(|body| {
            let body = body.replace(';', " fastmath<reassoc,arcp> : f32\n");
            let parameters = "%a: f32, %b: f32, %c: f32, %m: memref<f32>";
            Module::parse(&format!("func.func @f({parameters}) -> f32 {{ {body} {end} : f32 }}"))
                .unwrap()
        });
        Checker::new().solver(None).check(&first, &second).unwrap().remove(0).verdict
    };
    let quotients = "%q = arith.divf %a, %b; %r = arith.divf %q, %c;";
    for end in ["return %r", "memref.store %r, %m[] : memref<f32>\nreturn %a"] {
        let right = verdict(quotients, "%p = arith.mulf %b, %c; %r = arith.divf %a, %p;", end);
        assert!(matches!(right, Verdict::Tested { .. }), "{right}");
        let wrong = verdict(quotients, "%p = arith.divf %b, %c; %r = arith.divf %a, %p;", end);
        assert!(wrong.rests_on_rounding(), "{wrong}");
    }
    let never_finite = "%z = arith.subf %a, %a; %r = arith.divf %b, %z;";
    assert!(verdict(never_finite, quotients, "return %r").is_unknown());
}

#[test]
fn validation_fails_to_vouch_for_a_wrong_fast_math_rule() {
    let folder = tempfile::tempdir().unwrap();
    let rule = "Pattern => replace op<arith.divf>(a: Value, b: Value) with op<arith.addf>(a, b);";
    let input = "func.func @f(%a: f32, %b: f32) -> f32 {
        %r = arith.divf %a, %b fastmath<contract> : f32
        return %r : f32
    }";
    std::fs::write(folder.path().join("wrong.pdll"), rule).unwrap();
    std::fs::write(folder.path().join("in.mlir"), input).unwrap();
    let status = |rules: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_satura"));
        command.current_dir(&folder).args(["opt", "in.mlir", "--validate"]).args(rules);
        command.output().unwrap().status.code()
    };
    assert_eq!(status(&[]), Some(0));
    assert!(matches!(status(&["--rules", "wrong.pdll"]), Some(1 | 3)));
}

#[test]
fn validation_points_at_the_wrong_function() {
    let error =
        validate(&module(A), &module("%r = arith.addi %b, %0 : i8")).unwrap_err().to_string();
    assert!(error.starts_with("<input>:1:1: error: the optimized @f is wrong"), "{error}");
}

/// The exit status of `satura equiv` on two texts, and all that it prints.
fn command(first: &str, second: &str, flags: &[&str]) -> (Option<i32>, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.mlir"), first).unwrap();
    std::fs::write(folder.path().join("b.mlir"), second).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_satura"));
    let output = command
        .current_dir(&folder)
        .args(["equiv", "a.mlir", "b.mlir"])
        .args(flags)
        .output()
        .unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn the_command_never_calls_a_test_a_proof() {
    let (status, printed) = command(&text(A), &text(A), &["--budget", "0", "--runs", "10"]);
    assert_eq!(status, Some(3));
    assert!(printed.starts_with("@f: tested: no difference in 10 runs\n"), "{printed}");
}

#[test]
fn the_command_fails_on_a_difference_or_an_error() {
    for (second, expected) in [
        (text("%r = arith.addi %b, %0 : i8"), "@f: counterexample: in @f("),
        (DECLARATIONS.into(), "@f: counterexample: the second does not define it"),
        (text(""), "b.mlir:4:19: error:"),
    ] {
        let (status, printed) = command(&text(A), &second, &["--budget", "0"]);
        assert_eq!(status, Some(1));
        assert!(printed.contains(expected), "{printed}");
    }
}

#[test]
#[ignore = "needs z3"]
fn the_solver_proves_and_finds_what_runs_miss() {
    let function =
        |body: &str| format!("func.func @f(%a: i32) -> i1 {{\n{body}\nreturn %r : i1\n}}");
    let never = function("%r = arith.cmpi ne, %a, %a : i32");
    let once = function("%k = arith.constant 123456789 : i32\n%r = arith.cmpi eq, %a, %k : i32");
    assert_eq!(
        command(&never, &function("%r = arith.constant false"), &[]),
        (Some(0), "@f: proved\n".into())
    );
    let (status, printed) = command(&once, &never, &[]);
    assert_eq!(status, Some(1));
    assert!(printed.contains("in @f(123456789)"), "{printed}");
}

#[test]
#[ignore = "needs z3"]
fn other_constants_are_not_proved_equal() {
    let table = |last: u8| {
        format!(
            "memref.global \"private\" constant @table : memref<2xi8> = dense<[1, {last}]>
             func.func @f(%a: i32) -> i8 {{
               %k = arith.constant 123456789 : i32
               %rare = arith.cmpi eq, %a, %k : i32
               %at = arith.index_castui %rare : i1 to index
               %table = memref.get_global @table : memref<2xi8>
               %r = memref.load %table[%at] : memref<2xi8>
               return %r : i8
             }}"
        )
    };
    assert_eq!(command(&table(2), &table(2), &[]).0, Some(0));
    assert_ne!(command(&table(2), &table(3), &[]).0, Some(0));
}
