// Scales a vector to length 1. An estimate of 1 / sqrt(x) is not what the program says, so satura
// never uses one by itself: unit-vector.pdll is a user's rule that does, where `fast` allows it.
//
//   satura opt examples/unit-vector.mlir --rules examples/unit-vector.pdll

func.func @direction(%dx: f32, %dy: f32) -> (f32, f32) {
  %one = arith.constant 1.0 : f32
  %xx = arith.mulf %dx, %dx : f32
  %yy = arith.mulf %dy, %dy : f32
  %square = arith.addf %xx, %yy : f32
  %length = math.sqrt %square fastmath<fast> : f32
  %scale = arith.divf %one, %length fastmath<fast> : f32
  %x = arith.mulf %dx, %scale : f32
  %y = arith.mulf %dy, %scale : f32
  return %x, %y : f32, f32
}

// Halves and negates the exponent for a first guess y, and improves it to y (3 - x y y) / 2.
func.func @approximate_rsqrt(%x: f32) -> f32 {
  %c1 = arith.constant 1 : i32
  %magic = arith.constant 0x5F375A86 : i32
  %half = arith.constant 0.5 : f32
  %three = arith.constant 3.0 : f32
  %bits = arith.bitcast %x : f32 to i32
  %root = arith.shrui %bits, %c1 : i32
  %inverse = arith.subi %magic, %root : i32
  %y = arith.bitcast %inverse : i32 to f32
  %xy = arith.mulf %x, %y : f32
  %xyy = arith.mulf %xy, %y : f32
  %step = arith.subf %three, %xyy : f32
  %half_y = arith.mulf %y, %half : f32
  %better = arith.mulf %half_y, %step : f32
  return %better : f32
}
