// Where a body is after a time t under constant jerk: x + v t + a t^2 / 2 + j t^3 / 6, with the
// divisions already in the coefficients. The flags are the consent to round differently, and satura
// turns the powers into Horner form: three products and three sums.
//
//   satura opt examples/horner.mlir

func.func @position(%x: f64, %v: f64, %half_a: f64, %sixth_j: f64, %t: f64) -> f64 {
  %two = arith.constant 2.0 : f64
  %three = arith.constant 3.0 : f64
  %t2 = math.powf %t, %two fastmath<fast> : f64
  %t3 = math.powf %t, %three fastmath<fast> : f64
  %by_speed = arith.mulf %v, %t fastmath<fast> : f64
  %by_acceleration = arith.mulf %half_a, %t2 fastmath<fast> : f64
  %by_jerk = arith.mulf %sixth_j, %t3 fastmath<fast> : f64
  %linear = arith.addf %x, %by_speed fastmath<fast> : f64
  %quadratic = arith.addf %linear, %by_acceleration fastmath<fast> : f64
  %cubic = arith.addf %quadratic, %by_jerk fastmath<fast> : f64
  return %cubic : f64
}
