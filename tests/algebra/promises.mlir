// CHECK-LABEL: @thread_in_block
// CHECK: [[T:%.*]] = "gpu.thread_id"
// CHECK-NEXT: return [[T]]
func.func @thread_in_block() -> index {
  %c64 = arith.constant 64 : index
  %0 = "gpu.thread_id"() <{dimension = #gpu<dim x>, upper_bound = 64 : index}> : () -> index
  %1 = arith.remui %0, %c64 : index
  return %1 : index
}

// A size may reach its bound.
// CHECK-LABEL: @block_size
// CHECK: arith.andi
func.func @block_size() -> index {
  %c64 = arith.constant 64 : index
  %0 = "gpu.block_dim"() <{dimension = #gpu<dim x>, upper_bound = 64 : index}> : () -> index
  %1 = arith.remui %0, %c64 : index
  return %1 : index
}

// The range holds negative numbers, so only the signed test is decided.
// CHECK-LABEL: @argument_range
// CHECK: [[T:%.*]] = arith.constant true
// CHECK: [[U:%.*]] = arith.cmpi ult
// CHECK-NEXT: return [[T]], [[U]]
func.func @argument_range(%a: i32 {llvm.range = #llvm.constant_range<i32, -3, 10>}) -> (i1, i1) {
  %c10 = arith.constant 10 : i32
  %0 = arith.cmpi slt, %a, %c10 : i32
  %1 = arith.cmpi ult, %a, %c10 : i32
  return %0, %1 : i1, i1
}

// CHECK-LABEL: @freezes
// CHECK-NEXT: [[F:%.*]] = "llvm.freeze"(%arg1)
// CHECK-NEXT: return %arg0, [[F]]
func.func @freezes(%a: i32 {llvm.noundef}, %b: i32) -> (i32, i32) {
  %0 = "llvm.freeze"(%a) : (i32) -> i32
  %1 = "llvm.freeze"(%b) : (i32) -> i32
  %2 = "llvm.freeze"(%1) : (i32) -> i32
  return %0, %2 : i32, i32
}
