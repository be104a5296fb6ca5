// CHECK-LABEL: @majority
// CHECK-COUNT-4: arith.{{and|or|xor}}i
// CHECK-NEXT: return
func.func @majority(%a: i32, %b: i32, %c: i32) -> i32 {
  %ab = arith.andi %a, %b : i32
  %ac = arith.andi %a, %c : i32
  %bc = arith.andi %b, %c : i32
  %0 = arith.xori %ab, %ac : i32
  %1 = arith.xori %0, %bc : i32
  return %1 : i32
}

// Only the low byte of the sum is used, so its operand need not be masked.
// CHECK-LABEL: @undemanded_mask
// CHECK: [[S:%.*]] = arith.addi %arg0, %arg1
// CHECK-NEXT: [[R:%.*]] = arith.andi [[S]]
// CHECK-NEXT: return [[R]]
func.func @undemanded_mask(%a: i32, %b: i32) -> i32 {
  %byte = arith.constant 0xff : i32
  %half = arith.constant 0xffff : i32
  %0 = arith.andi %a, %half : i32
  %1 = arith.addi %0, %b : i32
  %2 = arith.andi %1, %byte : i32
  return %2 : i32
}

// CHECK-LABEL: @narrowed
// CHECK-NEXT: arith.muli {{.*}} : i8
// CHECK-NEXT: arith.muli {{.*}} : i8
// CHECK-NEXT: arith.xori {{.*}} : i8
// CHECK-NEXT: return
func.func @narrowed(%a: i8, %b: i8, %c: i8) -> i8 {
  %x = arith.extsi %a : i8 to i32
  %y = arith.extui %b : i8 to i32
  %z = arith.extsi %c : i8 to i32
  %0 = arith.muli %x, %y : i32
  %1 = arith.muli %z, %z : i32
  %2 = arith.xori %0, %1 : i32
  %3 = arith.trunci %2 : i32 to i8
  return %3 : i8
}

// CHECK-LABEL: @rotate
// CHECK: [[R:%.*]] = "llvm.intr.fshl"(%arg0, %arg0,
// CHECK-NEXT: return [[R]]
func.func @rotate(%x: i32) -> i32 {
  %c5 = "llvm.mlir.constant"() <{value = 5 : i32}> : () -> i32
  %c27 = "llvm.mlir.constant"() <{value = 27 : i32}> : () -> i32
  %0 = "llvm.shl"(%x, %c5) : (i32, i32) -> i32
  %1 = "llvm.lshr"(%x, %c27) : (i32, i32) -> i32
  %2 = "llvm.or"(%0, %1) : (i32, i32) -> i32
  return %2 : i32
}

// An `index` may have 64 bits, so it does not survive a trip through 32.
// CHECK-LABEL: @index_round_trips
// CHECK-COUNT-2: arith.index_cast
// CHECK-NEXT: return {{.*}}, %arg1
func.func @index_round_trips(%i: index, %n: i32) -> (index, i32) {
  %0 = arith.index_cast %i : index to i32
  %1 = arith.index_cast %0 : i32 to index
  %2 = arith.index_cast %n : i32 to index
  %3 = arith.index_cast %2 : index to i32
  return %1, %3 : index, i32
}
