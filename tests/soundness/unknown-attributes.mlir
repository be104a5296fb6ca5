// An attribute that satura does not understand may mean anything, so its op stays as it is.

// CHECK-LABEL: @not_folded
// CHECK: arith.addi {{.*}}my.saturate
func.func @not_folded() -> i8 {
  %big = arith.constant 100 : i8
  %sum = arith.addi %big, %big {my.saturate} : i8
  return %sum : i8
}

// CHECK-LABEL: @not_shared_or_dropped
// CHECK-COUNT-3: arith.muli
func.func @not_shared_or_dropped(%a: i32) -> (i32, i32) {
  %x = arith.muli %a, %a {my.redundant} : i32
  %y = arith.muli %a, %a {my.redundant} : i32
  %unused = arith.muli %a, %a {my.redundant} : i32
  return %x, %y : i32, i32
}

// CHECK-LABEL: @not_forwarded
// CHECK: memref.store
// CHECK-NEXT: memref.load {{.*}}my.uncached
func.func @not_forwarded(%m: memref<i32>, %a: i32) -> i32 {
  memref.store %a, %m[] : memref<i32>
  %x = memref.load %m[] {my.uncached} : memref<i32>
  return %x : i32
}
