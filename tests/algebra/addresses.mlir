module attributes {dlti.dl_spec = #dlti.dl_spec<i32 = dense<32> : vector<2xi64>, i64 = dense<64> : vector<2xi64>>} {

// p[i].row[j], with j sign-extended as C does it.
// CHECK-LABEL: @one_step
// CHECK-NEXT: [[R:%.*]] = "llvm.getelementptr"(%arg0, %arg1, %arg2)
// CHECK-SAME: noWrapFlags = 3 : i32, rawConstantIndices = array<i32: -2147483648, 1, -2147483648>
// CHECK-NEXT: return [[R]]
func.func @one_step(%p: !llvm.ptr, %i: i64, %j: i32) -> !llvm.ptr {
  %wide = "llvm.sext"(%j) : (i32) -> i64
  %0 = "llvm.getelementptr"(%p, %i) <{elem_type = !llvm.struct<"a, b", (i64, array<4 x i32>)>, noWrapFlags = 3 : i32, rawConstantIndices = array<i32: -2147483648>}> : (!llvm.ptr, i64) -> !llvm.ptr
  %1 = "llvm.getelementptr"(%0) <{elem_type = !llvm.struct<"a, b", (i64, array<4 x i32>)>, noWrapFlags = 7 : i32, rawConstantIndices = array<i32: 0, 1>}> : (!llvm.ptr) -> !llvm.ptr
  %2 = "llvm.getelementptr"(%1, %wide) <{elem_type = i32, noWrapFlags = 3 : i32, rawConstantIndices = array<i32: -2147483648>}> : (!llvm.ptr, i64) -> !llvm.ptr
  return %2 : !llvm.ptr
}

// Steps over different types add up in bytes, and are in bounds only if both were.
// CHECK-LABEL: @bytes
// CHECK-NEXT: "llvm.getelementptr"(%arg0) <{elem_type = i8, noWrapFlags = 0 : i32, rawConstantIndices = array<i32: 12>}>
// CHECK-NEXT: return
func.func @bytes(%p: !llvm.ptr) -> !llvm.ptr {
  %0 = "llvm.getelementptr"(%p) <{elem_type = i64, noWrapFlags = 0 : i32, rawConstantIndices = array<i32: 2>}> : (!llvm.ptr) -> !llvm.ptr
  %1 = "llvm.getelementptr"(%0) <{elem_type = i32, noWrapFlags = 3 : i32, rawConstantIndices = array<i32: -1>}> : (!llvm.ptr) -> !llvm.ptr
  return %1 : !llvm.ptr
}

// The value after a field is not the next field.
// CHECK-LABEL: @past_a_field
// CHECK-COUNT-2: "llvm.getelementptr"
func.func @past_a_field(%p: !llvm.ptr, %i: i64) -> !llvm.ptr {
  %0 = "llvm.getelementptr"(%p, %i) <{elem_type = !llvm.struct<(i32, i64)>, noWrapFlags = 3 : i32, rawConstantIndices = array<i32: -2147483648, 0>}> : (!llvm.ptr, i64) -> !llvm.ptr
  %1 = "llvm.getelementptr"(%0) <{elem_type = i32, noWrapFlags = 3 : i32, rawConstantIndices = array<i32: 1>}> : (!llvm.ptr) -> !llvm.ptr
  return %1 : !llvm.ptr
}

// CHECK-LABEL: @no_step
// CHECK-NEXT: return %arg0
func.func @no_step(%p: !llvm.ptr) -> !llvm.ptr {
  %c0 = "llvm.mlir.constant"() <{value = 0 : i64}> : () -> i64
  %0 = "llvm.getelementptr"(%p, %c0) <{elem_type = !llvm.array<4 x i32>, noWrapFlags = 3 : i32, rawConstantIndices = array<i32: 0, -2147483648>}> : (!llvm.ptr, i64) -> !llvm.ptr
  return %0 : !llvm.ptr
}

}
