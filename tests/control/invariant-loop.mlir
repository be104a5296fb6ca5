// A loop without effects leaves the loop around it, if it depends on nothing in there.

// CHECK-LABEL: @inner_first
// CHECK: scf.for {{.*}} iter_args
// CHECK: scf.yield
// CHECK: scf.for
// CHECK-NEXT: "my.print"
func.func @inner_first(%n: index, %m: index, %x: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %power = scf.for %j = %c0 to %m step %c1 iter_args(%so_far = %x) -> i32 {
      %next = arith.muli %so_far, %x : i32
      scf.yield %next : i32
    }
    "my.print"(%power) : (i32) -> ()
  }
  return
}

// The step may be zero where the outer loop does not run.
// CHECK-LABEL: @unknown_step
// CHECK-NOT: iter_args
// CHECK: scf.for
// CHECK-NEXT: scf.for {{.*}} iter_args
func.func @unknown_step(%n: index, %m: index, %x: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %power = scf.for %j = %c0 to %m step %n iter_args(%so_far = %x) -> i32 {
      %next = arith.muli %so_far, %x : i32
      scf.yield %next : i32
    }
    "my.print"(%power) : (i32) -> ()
  }
  return
}
