// Integers that are part of constant bytes.
module attributes {dlti.dl_spec = #dlti.dl_spec<"dlti.endianness" = "little">} {
  // CHECK-LABEL: @part_of_a_store
  // CHECK: 4386 : i16
  // CHECK-NOT: llvm.load
  func.func @part_of_a_store(%p: !llvm.ptr) -> i16 {
    %word = arith.constant 0x11223344 : i32
    "llvm.store"(%word, %p) : (i32, !llvm.ptr) -> ()
    %q = "llvm.getelementptr"(%p) <{elem_type = i8, rawConstantIndices = array<i32: 2>}> : (!llvm.ptr) -> !llvm.ptr
    %half = "llvm.load"(%q) : (!llvm.ptr) -> i16
    return %half : i16
  }

  // CHECK-LABEL: @part_of_a_fill
  // CHECK: 257 : i16
  // CHECK: llvm.load{{.*}}-> i32
  // CHECK-NOT: llvm.load
  func.func @part_of_a_fill(%p: !llvm.ptr) -> (i16, i32) {
    %byte = arith.constant 1 : i8
    %size = arith.constant 3 : i64
    "llvm.intr.memset"(%p, %byte, %size) <{isVolatile = false}> : (!llvm.ptr, i8, i64) -> ()
    %within = "llvm.load"(%p) : (!llvm.ptr) -> i16
    %beyond = "llvm.load"(%p) : (!llvm.ptr) -> i32
    return %within, %beyond : i16, i32
  }
}
