//! A proof of `equiv` respects the float environment that the modules use.

use crate::modules::is_proved;

const DIVIDE: &str = "%r = arith.divf %a, %b : f32";
const FORTRAN: &str = "func.func private @_FortranAStopStatement(i32)";

fn module(around: &str, ops: &str) -> String {
    format!(
        "{around}
         func.func @f(%a: f32, %b: f32, %c: i1, %m: i32) -> f32 {{
           {ops}
           return %r : f32
         }}"
    )
}

#[test]
#[ignore = "needs z3"]
fn arithmetic_does_not_cross_a_change_of_mode() {
    for (callee, may_cross) in [("log", true), ("fesetround", false), ("llvm.set.rounding", false)]
    {
        let declared = format!("func.func private @{callee}(i32)");
        let call = format!("func.call @{callee}(%m) : (i32) -> ()");
        for op in [DIVIDE, "%r = arith.divf %a, %b fastmath<contract> : f32"] {
            let before = module(&declared, &format!("{op}\n{call}"));
            let after = module(&declared, &format!("{call}\n{op}"));
            assert_eq!(is_proved(&before, &after), may_cross, "{callee}");
            assert_eq!(is_proved(&after, &before), may_cross, "{callee}");
            assert!(is_proved(
                &before,
                &before.replace("return", "%i = arith.addi %m, %m : i32\nreturn")
            ));
        }
        let negate = "%r = arith.negf %a : f32";
        let [before, after] = [format!("{negate}\n{call}"), format!("{call}\n{negate}")];
        assert!(is_proved(&module(&declared, &before), &module(&declared, &after)));
    }
}

#[test]
#[ignore = "needs z3"]
fn fortran_arithmetic_stays_under_its_guard() {
    let guarded = "%r = scf.if %c -> f32 {
        %q = arith.divf %a, %b FLAGS : f32
        scf.yield %q : f32
      } else {
        scf.yield %a : f32
      }";
    let hoisted = "%q = arith.divf %a, %b FLAGS : f32\n%r = arith.select %c, %q, %a : f32";
    let may_hoist = |first, second, flags| {
        let [guarded, hoisted] = [guarded, hoisted].map(|ops| ops.replace("FLAGS", flags));
        is_proved(&module(first, &guarded), &module(second, &hoisted))
    };
    assert!(may_hoist("", "", ""));
    assert!(may_hoist(FORTRAN, FORTRAN, "fastmath<reassoc>"));
    assert!(!may_hoist(FORTRAN, FORTRAN, ""));
    assert!(!may_hoist(FORTRAN, FORTRAN, "fastmath<contract>"));
    assert!(!may_hoist(FORTRAN, "", ""));
}

#[test]
#[ignore = "needs z3"]
fn fortran_arithmetic_may_go_or_commute_but_not_come() {
    let plain = module(FORTRAN, "%r = arith.addf %a, %b : f32");
    let unused = plain.replace("return", "%u = arith.mulf %a, %b : f32\nreturn");
    assert!(is_proved(&unused, &plain));
    assert!(!is_proved(&plain, &unused));
    assert!(is_proved(&plain, &plain.replace("%a, %b", "%b, %a")));

    let stop = "func.call @_FortranAStopStatement(%m) : (i32) -> ()";
    let [before, after] = [format!("{DIVIDE}\n{stop}"), format!("{stop}\n{DIVIDE}")];
    assert!(!is_proved(&module(FORTRAN, &after), &module(FORTRAN, &before)));
}
