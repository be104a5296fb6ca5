func.func private @use(i32)
func.func private @touch(memref<i32>)

// CHECK-LABEL: @through_a_loop
// CHECK-NOT: memref.
// CHECK: scf.for {{.*}} iter_args
// CHECK-NOT: memref.
func.func @through_a_loop(%n: i32, %a: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %slot = memref.alloca() : memref<i32>
  memref.store %a, %slot[] : memref<i32>
  scf.for %i = %c0 to %n step %c1 : i32 {
    %old = memref.load %slot[] : memref<i32>
    func.call @use(%old) : (i32) -> ()
    %new = arith.xori %old, %i : i32
    memref.store %new, %slot[] : memref<i32>
  }
  %last = memref.load %slot[] : memref<i32>
  return %last : i32
}

// CHECK-LABEL: @escapes
// CHECK: memref.store
// CHECK: call @touch
// CHECK: memref.load
func.func @escapes(%a: i32) -> i32 {
  %slot = memref.alloca() : memref<i32>
  memref.store %a, %slot[] : memref<i32>
  func.call @touch(%slot) : (memref<i32>) -> ()
  %r = memref.load %slot[] : memref<i32>
  return %r : i32
}

// The arguments may be one buffer.
// CHECK-LABEL: @may_alias
// CHECK: memref.store %arg3, %arg0
// CHECK-NEXT: memref.store %arg2, %arg1
// CHECK-NEXT: memref.load %arg0
func.func @may_alias(%p: memref<i32>, %q: memref<i32>, %a: i32, %b: i32) -> i32 {
  memref.store %a, %p[] : memref<i32>
  memref.store %b, %p[] : memref<i32>
  memref.store %a, %q[] : memref<i32>
  %r = memref.load %p[] : memref<i32>
  return %r : i32
}
