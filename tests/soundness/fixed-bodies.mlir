// The bodies that their parent or a later stage matches by shape stay as they are.

// CHECK-LABEL: sym_name = "named"
// CHECK: arith.muli
// CHECK-NEXT: arith.addi
"func.func"() <{function_type = (tensor<2x3xi1>, tensor<3x2xi16>, tensor<2x2xi32>) -> tensor<2x2xi32>, sym_name = "named"}> ({
^bb0(%arg2: tensor<2x3xi1>, %arg3: tensor<3x2xi16>, %arg4: tensor<2x2xi32>):
  %2 = "linalg.matmul"(%arg2, %arg3, %arg4) <{cast = #linalg.type_fn<cast_unsigned>, indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>], operandSegmentSizes = array<i32: 2, 1>}> ({
  ^bb0(%arg5: i1, %arg6: i16, %arg7: i32):
    %3 = "arith.extui"(%arg5) : (i1) -> i32
    %4 = "arith.extui"(%arg6) : (i16) -> i32
    %5 = "arith.muli"(%3, %4) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
    %6 = "arith.addi"(%arg7, %5) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
    "linalg.yield"(%6) : (i32) -> ()
  }) : (tensor<2x3xi1>, tensor<3x2xi16>, tensor<2x2xi32>) -> tensor<2x2xi32>
  "func.return"(%2) : (tensor<2x2xi32>) -> ()
}) : () -> ()

// CHECK-LABEL: sym_name = "atomic"
// CHECK: omp.atomic.update
// CHECK: arith.muli
"func.func"() <{function_type = (memref<i32>) -> (), sym_name = "atomic"}> ({
^bb0(%arg0: memref<i32>):
  %0 = "arith.constant"() <{value = 2 : i32}> : () -> i32
  "omp.atomic.update"(%arg0) ({
  ^bb0(%arg1: i32):
    %1 = "arith.muli"(%arg1, %0) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
    "omp.yield"(%1) : (i32) -> ()
  }) : (memref<i32>) -> ()
  "func.return"() : () -> ()
}) : () -> ()
