// RUN: satura opt %s --rules %S/rules.pdll --dialect %S/ops.facts --cost my.gather=50 --cost my.search=50
// No rule hides a form from a user's rule, and the order of operands and sums does not matter.

// CHECK-LABEL: @equal_to_its_operand
// CHECK-NEXT: "my.stream"(%arg0)
// CHECK-NEXT: return
func.func @equal_to_its_operand(%a: i32) -> i32 {
  %0 = "my.align"(%a) : (i32) -> i32
  %1 = "my.gather"(%0) : (i32) -> i32
  return %1 : i32
}

// CHECK-LABEL: @refined_by_its_operand
// CHECK-NEXT: "my.stream"(%arg0)
// CHECK-NEXT: return
func.func @refined_by_its_operand(%a: i32, %b: i32) -> i32 {
  %0 = "my.first"(%a, %b) : (i32, i32) -> i32
  %1 = "my.gather"(%0) : (i32) -> i32
  return %1 : i32
}

// CHECK-LABEL: @simplified_by_a_built_in_rule
// CHECK-NEXT: "my.stream"(%arg0)
// CHECK-NEXT: return
func.func @simplified_by_a_built_in_rule(%a: i32) -> i32 {
  %one = arith.constant 1 : i32
  %0 = arith.muli %a, %one : i32
  %1 = "my.gather"(%0) : (i32) -> i32
  return %1 : i32
}

// The branch is decided through a form that a user's rule names.
// CHECK-LABEL: @decides_a_branch
// CHECK-NEXT: return %arg0
func.func @decides_a_branch(%a: i32, %b: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %0 = arith.muli %b, %zero : i32
  %c = arith.cmpi eq, %0, %zero : i32
  cf.cond_br %c, ^yes, ^no
^yes:
  return %a : i32
^no:
  "my.print"(%b) : (i32) -> ()
  return %b : i32
}

// CHECK-LABEL: @sums_cancel
// CHECK-NEXT: "my.zero"
// CHECK-NEXT: return
func.func @sums_cancel(%a: i32, %b: i32, %c: i32, %d: i32, %junk: i32) -> i32 {
  %0 = "my.add"(%a, %b) : (i32, i32) -> i32
  %1 = "my.add"(%c, %d) : (i32, i32) -> i32
  %2 = "my.add"(%0, %1) : (i32, i32) -> i32
  %same = "my.first"(%d, %junk) : (i32, i32) -> i32
  %3 = "my.add"(%same, %a) : (i32, i32) -> i32
  %4 = "my.add"(%3, %c) : (i32, i32) -> i32
  %5 = "my.add"(%b, %4) : (i32, i32) -> i32
  %6 = "my.sub"(%2, %5) : (i32, i32) -> i32
  return %6 : i32
}

// CHECK-LABEL: @variadic
// CHECK-NEXT: [[SUM:%.]] = "my.sum"
// CHECK-NEXT: return [[SUM]], [[SUM]]
func.func @variadic(%a: i32, %b: i32, %c: i32, %d: i32) -> (i32, i32) {
  %zero = "my.zero"() : () -> i32
  %same = "my.align"(%a) : (i32) -> i32
  %0 = "my.sum"(%d, %b, %zero, %same, %c) : (i32, i32, i32, i32, i32) -> i32
  %1 = "my.sum"(%c, %a, %d, %b) : (i32, i32, i32, i32) -> i32
  return %0, %1 : i32, i32
}
