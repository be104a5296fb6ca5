// A module that sets the rounding mode keeps its float arithmetic in order.

func.func private @fesetround(i32) -> i32

// CHECK-LABEL: @up_and_down
// CHECK: arith.divf
// CHECK-NEXT: call @fesetround
// CHECK-NEXT: arith.divf
func.func @up_and_down(%a: f64, %b: f64, %mode: i32) -> (f64, f64) {
  %x = arith.divf %a, %b : f64
  %status = call @fesetround(%mode) : (i32) -> i32
  %y = arith.divf %a, %b : f64
  return %x, %y : f64, f64
}

// CHECK-LABEL: @integers
// CHECK-NEXT: return %arg0
func.func @integers(%a: i32) -> i32 {
  %same = arith.andi %a, %a : i32
  return %same : i32
}
