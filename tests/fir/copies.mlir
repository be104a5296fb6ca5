// Copies of bytes, as flang writes for characters and clang for structs.
func.func private @other()

// CHECK-LABEL: @a_copy_changes_only_its_target
// CHECK: llvm.intr.memcpy
// CHECK: llvm.load
// CHECK-NOT: llvm.load
// CHECK: return %arg1,
func.func @a_copy_changes_only_its_target(%to: !llvm.ptr, %v: i32) -> (i32, i32) {
  %one = arith.constant 1 : i32
  %size = arith.constant 4 : i64
  %slot = "llvm.alloca"(%one) <{elem_type = i32}> : (i32) -> !llvm.ptr
  "llvm.store"(%v, %slot) : (i32, !llvm.ptr) -> ()
  "llvm.store"(%one, %to) : (i32, !llvm.ptr) -> ()
  "llvm.intr.memcpy"(%to, %slot, %size) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  %copied = "llvm.load"(%to) : (!llvm.ptr) -> i32
  func.call @other() : () -> ()
  %kept = "llvm.load"(%slot) : (!llvm.ptr) -> i32
  return %kept, %copied : i32, i32
}

// CHECK-LABEL: @a_copy_reads_its_source
// CHECK: llvm.store
// CHECK-NEXT: llvm.intr.memcpy
func.func @a_copy_reads_its_source(%to: !llvm.ptr, %v: i32) {
  %one = arith.constant 1 : i32
  %size = arith.constant 4 : i64
  %slot = "llvm.alloca"(%one) <{elem_type = i32}> : (i32) -> !llvm.ptr
  "llvm.store"(%v, %slot) : (i32, !llvm.ptr) -> ()
  "llvm.intr.memcpy"(%to, %slot, %size) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  "llvm.store"(%one, %slot) : (i32, !llvm.ptr) -> ()
  return
}
