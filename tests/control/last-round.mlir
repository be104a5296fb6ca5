// RUN: satura opt %s --effort fast

// The rounds end while rules are still at work, and what they have found so far is written.
// CHECK-LABEL: @chain
// CHECK-NOT: cf.
// CHECK: return
func.func @chain(%c: i1, %a: i32, %b: i32) -> i32 {
  cf.cond_br %c, ^left, ^right
^left:
  cf.br ^join(%a : i32)
^right:
  cf.br ^join(%b : i32)
^join(%x: i32):
  cf.br ^exit(%x : i32)
^exit(%r: i32):
  return %r : i32
}
