// An operand keeps its definition if a better one would break a limit of its op.

"func.func"() <{function_type = (index) -> (), sym_name = "see", sym_visibility = "private"}> ({
}) : () -> ()

// The rest of the function is still optimized.
// CHECK-LABEL: sym_name = "step"
// CHECK: arith.xori
// CHECK-NOT: arith.andi
// CHECK: scf.for
"func.func"() <{function_type = (index, memref<?xindex>) -> (), sym_name = "step"}> ({
^bb0(%arg8: index, %arg9: memref<?xindex>):
  %8 = "arith.constant"() <{value = 0 : index}> : () -> index
  %9 = "arith.xori"(%arg8, %arg8) : (index, index) -> index
  %10 = "arith.andi"(%arg8, %arg8) : (index, index) -> index
  "scf.parallel"(%8, %10, %9) <{operandSegmentSizes = array<i32: 1, 1, 1, 0>}> ({
  ^bb0(%arg11: index):
    "memref.store"(%arg11, %arg9, %arg11) : (index, memref<?xindex>, index) -> ()
    "scf.reduce"() : () -> ()
  }) : (index, index, index) -> ()
  "scf.for"(%8, %arg8, %arg8) ({
  ^bb0(%arg10: index):
    "memref.store"(%arg10, %arg9, %arg10) : (index, memref<?xindex>, index) -> ()
    "scf.yield"() : () -> ()
  }) : (index, index, index) -> ()
  "func.return"() : () -> ()
}) : () -> ()

// CHECK-LABEL: sym_name = "dimension"
// CHECK: arith.addi
// CHECK-NEXT: memref.dim
"func.func"() <{function_type = (memref<?xf32>) -> index, sym_name = "dimension"}> ({
^bb0(%arg7: memref<?xf32>):
  %5 = "arith.constant"() <{value = 1 : index}> : () -> index
  %6 = "arith.addi"(%5, %5) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
  %7 = "memref.dim"(%arg7, %6) : (memref<?xf32>, index) -> index
  "func.return"(%7) : (index) -> ()
}) : () -> ()

// A cast is a symbol only at the top level, so it may not sink to its uses.
// CHECK-LABEL: sym_name = "symbol"
// CHECK: "arith.index_cast"
// CHECK: "scf.if"
// CHECK: "affine.for"
"func.func"() <{function_type = (i16, i1, memref<?xindex>) -> (), sym_name = "symbol"}> ({
^bb0(%arg3: i16, %arg4: i1, %arg5: memref<?xindex>):
  %2 = "arith.extsi"(%arg3) : (i16) -> i32
  %3 = "arith.index_cast"(%2) : (i32) -> index
  "scf.if"(%arg4) ({
    %4 = "arith.index_cast"(%arg3) : (i16) -> index
    "affine.for"(%3) <{lowerBoundMap = affine_map<() -> (0)>, operandSegmentSizes = array<i32: 0, 1, 0>, step = 1 : index, upperBoundMap = affine_map<()[s0] -> (s0)>}> ({
    ^bb0(%arg6: index):
      "affine.store"(%4, %arg5, %arg6) <{map = affine_map<(d0) -> (d0)>}> : (index, memref<?xindex>, index) -> ()
      "affine.yield"() : () -> ()
    }) : (index) -> ()
    "scf.yield"() : () -> ()
  }, {
  }) : (i1) -> ()
  "func.return"() : () -> ()
}) : () -> ()

// A branch of the llvm dialect passes no index.
// CHECK-LABEL: sym_name = "branch"
// CHECK: memref.load
"func.func"() <{function_type = (i1, index, index) -> index, sym_name = "branch"}> ({
^bb0(%arg0: i1, %arg1: index, %arg2: index):
  %0 = "memref.alloca"() <{operandSegmentSizes = array<i32: 0, 0>}> : () -> memref<index>
  "memref.store"(%arg2, %0) : (index, memref<index>) -> ()
  "llvm.cond_br"(%arg0)[^bb1, ^bb2] <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (i1) -> ()
^bb1:  // pred: ^bb0
  "memref.store"(%arg1, %0) : (index, memref<index>) -> ()
  "func.call"(%arg2) <{callee = @see}> : (index) -> ()
  "llvm.br"()[^bb2] : () -> ()
^bb2:  // 2 preds: ^bb0, ^bb1
  %1 = "memref.load"(%0) : (memref<index>) -> index
  "func.return"(%1) : (index) -> ()
}) : () -> ()

// A branch of the llvm dialect passes no float of eight bits.
// CHECK-LABEL: sym_name = "small_float"
// CHECK: memref.load
"func.func"() <{function_type = (i1, f8E8M0FNU, f8E8M0FNU) -> f8E8M0FNU, sym_name = "small_float"}> ({
^bb0(%arg0: i1, %arg1: f8E8M0FNU, %arg2: f8E8M0FNU):
  %0 = "memref.alloca"() <{operandSegmentSizes = array<i32: 0, 0>}> : () -> memref<f8E8M0FNU>
  "memref.store"(%arg2, %0) : (f8E8M0FNU, memref<f8E8M0FNU>) -> ()
  "llvm.cond_br"(%arg0)[^bb1, ^bb2] <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (i1) -> ()
^bb1:  // pred: ^bb0
  "memref.store"(%arg1, %0) : (f8E8M0FNU, memref<f8E8M0FNU>) -> ()
  "my.see"() : () -> ()
  "llvm.br"()[^bb2] : () -> ()
^bb2:  // 2 preds: ^bb0, ^bb1
  %1 = "memref.load"(%0) : (memref<f8E8M0FNU>) -> f8E8M0FNU
  "func.return"(%1) : (f8E8M0FNU) -> ()
}) : () -> ()
