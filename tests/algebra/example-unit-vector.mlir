// RUN: satura opt %S/../../examples/unit-vector.mlir --rules %S/../../examples/unit-vector.pdll
// CHECK-LABEL: @direction
// CHECK-NOT: math.sqrt
// CHECK: call @approximate_rsqrt
// CHECK-NOT: arith.divf
