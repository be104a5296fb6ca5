// CHECK-LABEL: @factored
// CHECK-NEXT: [[D:%.*]] = arith.subf %arg1, %arg2 fastmath<reassoc,nsz>
// CHECK-NEXT: arith.mulf {{.*}} fastmath<reassoc,nsz>
// CHECK-NEXT: return
func.func @factored(%k: f32, %x: f32, %y: f32) -> f32 {
  %0 = arith.mulf %k, %x fastmath<reassoc,nsz> : f32
  %1 = arith.mulf %y, %k fastmath<reassoc,nsz> : f32
  %2 = arith.subf %0, %1 fastmath<reassoc,nsz> : f32
  return %2 : f32
}

// One op without the flags keeps its rounding.
// CHECK-LABEL: @partly_strict
// CHECK-COUNT-2: arith.mulf
func.func @partly_strict(%k: f32, %x: f32, %y: f32) -> f32 {
  %0 = arith.mulf %k, %x : f32
  %1 = arith.mulf %y, %k fastmath<fast> : f32
  %2 = arith.subf %0, %1 fastmath<fast> : f32
  return %2 : f32
}

// Without `nnan` and `ninf`, an infinite term still makes the difference a NaN.
// CHECK-LABEL: @may_be_infinite
// CHECK-NEXT: arith.addf
// CHECK-NEXT: arith.subf
func.func @may_be_infinite(%x: f64, %y: f64) -> f64 {
  %0 = arith.addf %x, %y fastmath<reassoc,nsz> : f64
  %1 = arith.subf %0, %y fastmath<reassoc,nsz> : f64
  return %1 : f64
}

// CHECK-LABEL: @reciprocals
// CHECK: arith.constant 1.250000e-01
// CHECK: arith.mulf
// CHECK: arith.divf
func.func @reciprocals(%x: f32) -> (f32, f32) {
  %eight = arith.constant 8.0 : f32
  %ten = arith.constant 10.0 : f32
  %0 = arith.divf %x, %eight : f32
  %1 = arith.divf %x, %ten : f32
  return %0, %1 : f32, f32
}
