func.func private @use(i32)
func.func private @get() -> i32

// The blocks are equal once their own results are paired, and only by algebra.
// CHECK-LABEL: @equal_by_class
// CHECK-NOT: cf.
// CHECK: call @get
// CHECK-NOT: call @get
func.func @equal_by_class(%c: i1, %a: i32) {
  cf.cond_br %c, ^left, ^right
^left:
  %x = func.call @get() : () -> i32
  %or = arith.ori %x, %a : i32
  %and = arith.andi %x, %a : i32
  %l = arith.subi %or, %and : i32
  func.call @use(%l) : (i32) -> ()
  return
^right:
  %y = func.call @get() : () -> i32
  %r = arith.xori %a, %y : i32
  func.call @use(%r) : (i32) -> ()
  return
}

// The merged add may wrap, since one of the two could.
// CHECK-LABEL: @flags_meet
// CHECK-NOT: nsw
// CHECK: call @use
// CHECK-NOT: call @use
func.func @flags_meet(%c: i1, %a: i32, %b: i32) {
  scf.if %c {
    %x = arith.addi %a, %b overflow<nsw> : i32
    func.call @use(%x) : (i32) -> ()
  } else {
    %y = arith.addi %a, %b : i32
    func.call @use(%y) : (i32) -> ()
  }
  return
}

// CHECK-LABEL: @differing_operands
// CHECK-NEXT: [[S:%.*]] = arith.select %arg0, %arg1, %arg2
// CHECK-NEXT: call @use([[S]])
// CHECK-NEXT: call @use([[S]])
// CHECK-NEXT: return
func.func @differing_operands(%c: i1, %a: i32, %b: i32) {
  cf.cond_br %c, ^left, ^right
^left:
  func.call @use(%a) : (i32) -> ()
  func.call @use(%a) : (i32) -> ()
  return
^right:
  func.call @use(%b) : (i32) -> ()
  func.call @use(%b) : (i32) -> ()
  return
}

// CHECK-LABEL: @unknown_ops_stay
// CHECK-COUNT-2: "other.op"
func.func @unknown_ops_stay(%c: i1) {
  cf.cond_br %c, ^left, ^right
^left:
  "other.op"() : () -> ()
  return
^right:
  "other.op"() : () -> ()
  return
}
