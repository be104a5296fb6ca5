// RUN: satura opt %s --dialect %S/discardable.facts
// A facts file can say that an attribute takes nothing from what may be done with an op.

// CHECK-LABEL: @shared
// CHECK-NEXT: arith.muli {{.*}}my.note
// CHECK-NEXT: return
func.func @shared(%a: i32) -> (i32, i32) {
  %x = arith.muli %a, %a {my.note} : i32
  %y = arith.muli %a, %a {my.note} : i32
  return %x, %y : i32, i32
}
