// RUN: satura opt %s --rules %S/rules.pdll --dialect %S/ops.facts --cost my.gather=50 --cost my.search=50
// An op that may trap is rewritten where it stands.

// CHECK-LABEL: @stays_under_each_guard
// CHECK-NEXT: scf.if
// CHECK-NEXT: "my.index"
// CHECK: scf.if
// CHECK-NEXT: "my.index"
func.func @stays_under_each_guard(%table: i32, %key: i32, %p: i1, %q: i1) {
  scf.if %p {
    %0 = "my.search"(%table, %key) : (i32, i32) -> i32
    "my.print"(%0) : (i32) -> ()
  }
  scf.if %q {
    %0 = "my.search"(%table, %key) : (i32, i32) -> i32
    "my.send"(%0) : (i32) -> ()
  }
  return
}

// CHECK-LABEL: @stays_after_a_check
// CHECK-NEXT: "my.check"
// CHECK-NEXT: "my.plus"(%arg0, %arg1)
// CHECK-NEXT: "my.neg"
// CHECK-NEXT: return
func.func @stays_after_a_check(%a: i32, %b: i32) -> i32 {
  %0 = "my.neg"(%a) : (i32) -> i32
  "my.check"(%b) : (i32) -> ()
  %1 = "my.neg"(%b) : (i32) -> i32
  %2 = "my.plus"(%0, %1) : (i32, i32) -> i32
  return %2 : i32
}
