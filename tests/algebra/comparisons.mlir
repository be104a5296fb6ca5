// CHECK-LABEL: @is_digit
// CHECK: [[D:%.*]] = arith.addi %arg0
// CHECK-NEXT: [[R:%.*]] = arith.cmpi ult, [[D]]
// CHECK-NEXT: return [[R]]
func.func @is_digit(%c: i8) -> i1 {
  %zero = arith.constant 48 : i8
  %nine = arith.constant 57 : i8
  %false = arith.constant false
  %0 = arith.cmpi sge, %c, %zero : i8
  %1 = arith.cmpi sle, %c, %nine : i8
  %2 = arith.select %0, %1, %false : i1
  return %2 : i1
}

// CHECK-LABEL: @either_order
// CHECK-NEXT: [[R:%.*]] = arith.cmpi ne, %arg0, %arg1
// CHECK-NEXT: return [[R]]
func.func @either_order(%a: i64, %b: i64) -> i1 {
  %0 = arith.cmpi ult, %a, %b : i64
  %1 = arith.cmpi ugt, %a, %b : i64
  %2 = arith.ori %0, %1 : i1
  return %2 : i1
}

// The signed and the unsigned order differ.
// CHECK-LABEL: @two_orders
// CHECK-COUNT-2: arith.cmpi
func.func @two_orders(%a: i64, %b: i64) -> i1 {
  %0 = arith.cmpi ult, %a, %b : i64
  %1 = arith.cmpi sgt, %a, %b : i64
  %2 = arith.ori %0, %1 : i1
  return %2 : i1
}

// CHECK-LABEL: @clamp
// CHECK: arith.minsi
// CHECK-NEXT: arith.maxsi
// CHECK-NEXT: return
func.func @clamp(%x: i32) -> i32 {
  %low = arith.constant 0 : i32
  %high = arith.constant 255 : i32
  %above = arith.cmpi sgt, %x, %high : i32
  %0 = arith.select %above, %high, %x : i32
  %below = arith.cmpi slt, %x, %low : i32
  %1 = arith.select %below, %low, %0 : i32
  return %1 : i32
}

// Only the flag rules out that the sum wraps.
// CHECK-LABEL: @successor
// CHECK: [[T:%.*]] = arith.constant true
// CHECK: [[R:%.*]] = arith.cmpi
// CHECK-NEXT: return [[T]], [[R]]
func.func @successor(%x: i32, %y: i32) -> (i1, i1) {
  %c1 = arith.constant 1 : i32
  %0 = arith.addi %x, %c1 overflow<nsw> : i32
  %1 = arith.cmpi slt, %x, %0 : i32
  %2 = arith.addi %y, %c1 : i32
  %3 = arith.cmpi slt, %y, %2 : i32
  return %1, %3 : i1, i1
}
