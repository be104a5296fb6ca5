// Blends two pixels with a weight in 256ths. A signed division rounds towards zero and a shift rounds
// down, so the division becomes a shift only where the ranges show that its dividend is not negative.
//
//   satura opt examples/alpha-blend.mlir

func.func @blend(%front: i8, %back: i8, %alpha: i8) -> i32 {
  %c256 = arith.constant 256 : i32
  %f = arith.extui %front : i8 to i32
  %b = arith.extui %back : i8 to i32
  %a = arith.extui %alpha : i8 to i32
  %rest = arith.subi %c256, %a : i32
  %from_front = arith.muli %f, %a : i32
  %from_back = arith.muli %b, %rest : i32
  %sum = arith.addi %from_front, %from_back : i32
  %mixed = arith.divsi %sum, %c256 : i32
  return %mixed : i32
}

// The change of a pixel may be negative, so this division stays.
func.func @fade_change(%old: i8, %new: i8, %alpha: i8) -> i32 {
  %c256 = arith.constant 256 : i32
  %o = arith.extui %old : i8 to i32
  %n = arith.extui %new : i8 to i32
  %a = arith.extui %alpha : i8 to i32
  %change = arith.subi %n, %o : i32
  %weighted = arith.muli %change, %a : i32
  %faded = arith.divsi %weighted, %c256 : i32
  return %faded : i32
}
