// An unchanged op keeps its flags and its location, beside one that changes.
// CHECK-LABEL: @flags
// CHECK-NEXT: arith.addi %arg0, %arg1 overflow<nsw> : i32 loc("sum")
// CHECK-NEXT: return
func.func @flags(%a: i32, %b: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %same = arith.ori %a, %zero : i32
  %sum = arith.addi %same, %b overflow<nsw> : i32 loc("sum")
  return %sum : i32
}

// The plain sum may wrap, so the one op that serves both loses its flag.
// CHECK-LABEL: @flagged_twin
// CHECK-NEXT: arith.addi %arg0, %arg1 : i32
// CHECK-NEXT: return
func.func @flagged_twin(%a: i32, %b: i32) -> (i32, i32) {
  %x = arith.addi %a, %b overflow<nsw> : i32
  %y = arith.addi %a, %b : i32
  return %x, %y : i32, i32
}

// The region of an unknown op is optimized, but shares nothing with the outside.
// CHECK-LABEL: @unknown_region
// CHECK-NEXT: arith.muli
// CHECK-NEXT: "other.region"
// CHECK-NEXT: arith.muli
// CHECK-NEXT: "other.yield"
func.func @unknown_region(%a: i32, %b: i32) -> i32 {
  %outer = arith.muli %a, %b : i32
  "other.region"() ({
    %zero = arith.constant 0 : i32
    %inner = arith.muli %a, %b : i32
    %same = arith.addi %inner, %zero : i32
    "other.yield"(%same) : (i32) -> ()
  }) : () -> ()
  return %outer : i32
}

// CHECK-LABEL: @two_results
// CHECK-NEXT: arith.mului_extended
// CHECK-NEXT: return
func.func @two_results(%a: i32, %b: i32) -> (i32, i32) {
  %low, %high = arith.mului_extended %a, %b : i32
  %low2, %high2 = arith.mului_extended %b, %a : i32
  return %low, %high2 : i32, i32
}
