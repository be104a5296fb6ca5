use super::verify;
use crate::ir::Module;

/// The line and the message of each fault.
fn faults(text: &str) -> Vec<(usize, String)> {
    let Err(error) = verify(&Module::parse(text).unwrap()) else { return Vec::new() };
    let faults = error.diagnostics().iter();
    faults.map(|fault| (fault.position.as_ref().unwrap().line, fault.message.clone())).collect()
}

fn in_function(lines: &str) -> String {
    format!("func.func @f(%a: i32, %b: i64, %c: i1, %m: memref<4xi32>, %i: index) {{\n{lines}\n}}")
}

#[test]
fn a_faulty_op_is_named_with_the_cause() {
    for (op, cause) in [
        (r#""arith.addi"(%a) : (i32) -> i32"#, "needs 2 operands, but has 1"),
        (r#""arith.addi"(%a, %b) : (i32, i64) -> i32"#, "but has i32 and i64"),
        (r#""arith.addf"(%a, %a) : (i32, i32) -> i32"#, "does not allow the type i32"),
        (r#""arith.constant"() : () -> i32"#, "needs the attribute 'value'"),
        (r#""arith.constant"() <{value = 1 : i8}> : () -> i32"#, "does not go with i8"),
        (r#""arith.cmpi"(%a, %a) <{predicate = 12}> : (i32, i32) -> i1"#, "'predicate'"),
        (r#""arith.extsi"(%b) : (i64) -> i32"#, "wider"),
        (r#""index.add"(%i, %a) : (index, i32) -> index"#, "needs index for operand #1"),
        (r#""memref.load"(%m, %i) : (memref<4xi32>, index) -> i64"#, "does not go with memref"),
        (r#""memref.load"(%m) : (memref<4xi32>) -> i32"#, "0 indices for a memref of rank 1"),
        (r#""scf.if"(%c) ({ "scf.yield"(%a) : (i32) -> () }, {}) : (i1) -> i32"#, "region #1"),
        (r#""scf.if"(%c) ({ "scf.yield"(%a) : (i32) -> () }, {}) : (i1) -> ()"#, "returns (i32)"),
        (r#""func.call"() <{callee = @g}> : () -> ()"#, "@g, which is not defined"),
        (r#""func.call"(%a) <{callee = @f}> : (i32) -> ()"#, "the callee takes"),
        (r#""func.return"() : () -> ()"#, "must be the last op"),
        (r#"%x = "arith.addi"(%x, %a) : (i32, i32) -> i32"#, "does not dominate"),
    ] {
        let found = faults(&in_function(&format!("{op}\nreturn")));
        assert!(matches!(&found[..], [(2, message)] if message.contains(cause)), "{op}: {found:?}");
    }
}

#[test]
fn several_faults_are_reported_in_one_run() {
    let body = "cf.cond_br %c, ^x(%a : i32), ^y\n^x:\n%v = arith.addi %a, %a : i32\ncf.br ^y\n\
                ^y:\n%w = arith.addi %v, %v : i32\nreturn %w : i32";
    let found = faults(&(in_function(body) + "\nfunc.func private @f()"));
    assert_eq!(found.iter().map(|fault| fault.0).collect::<Vec<_>>(), [2, 7, 8, 10], "{found:?}");
}

#[test]
fn what_mlir_accepts_is_accepted() {
    for body in [
        // Dominance is not asked of unreachable blocks, nor of what may be a graph region.
        "return\n^dead:\n%x = arith.addi %x, %a : i32\ncf.br ^dead",
        "\"x.graph\"() ({ %x = arith.addi %x, %a : i32 }) : () -> ()\nreturn",
        "\"x.end\"() : () -> ()",
        "%t = \"x.t\"() : () -> tensor<?xi32>\n\
         \"arith.addi\"(%t, %t) : (tensor<?xi32>, tensor<?xi32>) -> tensor<2xi32>\nreturn",
        // As MLIR 17 writes a call, without segment sizes.
        "\"llvm.call\"(%a) {callee = @f} : (i32) -> ()\nreturn",
    ] {
        assert_eq!(faults(&in_function(body)), [], "{body}");
    }
}
