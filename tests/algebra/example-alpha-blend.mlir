// RUN: satura opt %S/../../examples/alpha-blend.mlir
// CHECK-LABEL: @blend
// CHECK-NOT: arith.divsi
// CHECK: arith.shrui
// CHECK-LABEL: @fade_change
// CHECK: arith.divsi
