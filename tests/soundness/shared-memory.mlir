// Outside the default memory space, all threads may get the same object from an allocation.

// CHECK-LABEL: @workgroup
// CHECK: memref.store
// CHECK: memref.load
func.func @workgroup(%x: i32) -> i32 {
  %m = memref.alloc() : memref<i32, 3>
  memref.store %x, %m[] : memref<i32, 3>
  "gpu.barrier"() : () -> ()
  %y = memref.load %m[] : memref<i32, 3>
  return %y : i32
}

// CHECK-LABEL: @private
// CHECK-NOT: memref.load
func.func @private(%x: i32) -> i32 {
  %m = memref.alloca() : memref<i32>
  memref.store %x, %m[] : memref<i32>
  "gpu.barrier"() : () -> ()
  %y = memref.load %m[] : memref<i32>
  return %y : i32
}
