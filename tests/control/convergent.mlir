// The callee holds a barrier, which each side of the branch must reach by itself.
// CHECK-LABEL: @convergent_callee
// CHECK-COUNT-2: call @synchronize
func.func @convergent_callee(%c: i1) {
  cf.cond_br %c, ^left, ^right
^left:
  func.call @synchronize() : () -> ()
  return
^right:
  func.call @synchronize() : () -> ()
  return
}

func.func @synchronize() attributes {no_inline} {
  "gpu.barrier"() : () -> ()
  return
}
