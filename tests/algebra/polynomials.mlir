// CHECK-LABEL: @cancels
// CHECK-NEXT: [[R:%.*]] = arith.subi %arg2, %arg1
// CHECK-NEXT: return [[R]]
func.func @cancels(%x: i16, %y: i16, %z: i16) -> i16 {
  %0 = arith.addi %x, %z : i16
  %1 = arith.addi %y, %x : i16
  %2 = arith.subi %0, %1 : i16
  return %2 : i16
}

// CHECK-LABEL: @square_of_a_sum
// CHECK-NEXT: [[S:%.*]] = arith.addi %arg0, %arg1
// CHECK-NEXT: [[R:%.*]] = arith.muli [[S]], [[S]]
// CHECK-NEXT: return [[R]]
func.func @square_of_a_sum(%x: vector<2xi64>, %y: vector<2xi64>) -> vector<2xi64> {
  %xx = arith.muli %x, %x : vector<2xi64>
  %xy = arith.muli %x, %y : vector<2xi64>
  %yy = arith.muli %y, %y : vector<2xi64>
  %0 = arith.addi %xx, %xy : vector<2xi64>
  %1 = arith.addi %0, %yy : vector<2xi64>
  %2 = arith.addi %1, %xy : vector<2xi64>
  return %2 : vector<2xi64>
}

// CHECK-LABEL: @row_major
// CHECK-COUNT-2: index.mul
// CHECK-NOT: index.mul
func.func @row_major(%i: index, %j: index, %k: index, %rows: index, %columns: index) -> index {
  %plane = index.mul %rows, %columns
  %0 = index.mul %i, %plane
  %1 = index.mul %j, %columns
  %2 = index.add %0, %1
  %3 = index.add %2, %k
  return %3 : index
}

// A product by a constant is left to the back end.
// CHECK-LABEL: @not_expanded
// CHECK: arith.muli
// CHECK: arith.divui
// CHECK-NOT: arith.sh
func.func @not_expanded(%x: i32) -> i32 {
  %c7 = arith.constant 7 : i32
  %c9 = arith.constant 9 : i32
  %0 = arith.muli %x, %c9 : i32
  %1 = arith.divui %0, %c7 : i32
  return %1 : i32
}

// CHECK-LABEL: @wide_multiples
// CHECK-NEXT: [[C:%.*]] = arith.constant 3 : i128
// CHECK-NEXT: [[R:%.*]] = arith.shli %arg0, [[C]]
// CHECK-NEXT: return [[R]]
func.func @wide_multiples(%x: i128) -> i128 {
  %c-2 = arith.constant -2 : i128
  %c10 = arith.constant 10 : i128
  %0 = arith.muli %x, %c10 : i128
  %1 = arith.muli %x, %c-2 : i128
  %2 = arith.addi %0, %1 : i128
  return %2 : i128
}

// CHECK-LABEL: @mixed_with_bits
// CHECK-NEXT: [[R:%.*]] = arith.addi %arg0, %arg1
// CHECK-NEXT: return [[R]]
func.func @mixed_with_bits(%x: i8, %y: i8) -> i8 {
  %any = arith.ori %x, %y : i8
  %one = arith.xori %x, %y : i8
  %twice = arith.addi %any, %any : i8
  %sum = arith.subi %twice, %one : i8
  return %sum : i8
}

func.func private @use(i32)

// CHECK-LABEL: @invariants_group
// CHECK: [[S:%.*]] = arith.addi %arg1, %arg2
// CHECK: scf.for
// CHECK-NEXT: arith.addi
// CHECK-NEXT: call @use
func.func @invariants_group(%n: i32, %a: i32, %b: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 : i32 {
    %0 = arith.addi %i, %a : i32
    %1 = arith.addi %0, %b : i32
    %2 = arith.muli %1, %c1 : i32
    func.call @use(%2) : (i32) -> ()
  }
  return
}

// CHECK-LABEL: @shared_pair
// CHECK-COUNT-3: arith.xori
// CHECK-NEXT: return
func.func @shared_pair(%a: i32, %b: i32, %c: i32, %d: i32) -> (i32, i32) {
  %0 = arith.xori %a, %c : i32
  %1 = arith.xori %0, %b : i32
  %2 = arith.xori %b, %d : i32
  %3 = arith.xori %2, %a : i32
  return %1, %3 : i32, i32
}
