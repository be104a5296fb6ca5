// RUN: satura opt %S/../../examples/horner.mlir
// CHECK-NOT: math.powf
// CHECK-COUNT-3: arith.mulf
// CHECK-NOT: arith.mulf
