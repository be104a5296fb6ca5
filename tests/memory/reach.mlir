// What copies of bytes and calls can reach of a local variable.
func.func private @keep(!llvm.ptr)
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

// CHECK-LABEL: @a_call_before_the_escape
// CHECK: call @other
// CHECK-NOT: llvm.load
// CHECK: call @keep
// CHECK: call @other
// CHECK-NEXT: llvm.load
func.func @a_call_before_the_escape(%v: i32) -> (i32, i32) {
  %one = arith.constant 1 : i32
  %slot = "llvm.alloca"(%one) <{elem_type = i32}> : (i32) -> !llvm.ptr
  "llvm.store"(%v, %slot) : (i32, !llvm.ptr) -> ()
  func.call @other() : () -> ()
  %before = "llvm.load"(%slot) : (!llvm.ptr) -> i32
  func.call @keep(%slot) : (!llvm.ptr) -> ()
  "llvm.store"(%v, %slot) : (i32, !llvm.ptr) -> ()
  func.call @other() : () -> ()
  %after = "llvm.load"(%slot) : (!llvm.ptr) -> i32
  return %before, %after : i32, i32
}

// CHECK-LABEL: @an_escape_in_an_earlier_trip
// CHECK: call @other
// CHECK-NEXT: llvm.load
func.func @an_escape_in_an_earlier_trip(%n: i32) -> i32 {
  %one = arith.constant 1 : i32
  %slot = "llvm.alloca"(%one) <{elem_type = i32}> : (i32) -> !llvm.ptr
  %last = scf.for %i = %one to %n step %one iter_args(%seen = %one) -> i32 : i32 {
    "llvm.store"(%i, %slot) : (i32, !llvm.ptr) -> ()
    func.call @other() : () -> ()
    %now = "llvm.load"(%slot) : (!llvm.ptr) -> i32
    func.call @keep(%slot) : (!llvm.ptr) -> ()
    scf.yield %now : i32
  }
  return %last : i32
}
