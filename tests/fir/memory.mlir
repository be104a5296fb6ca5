// Descriptors in memory, and the alias tags of their data.
func.func private @use(!fir.heap<!fir.array<?xi32>>, index)
func.func private @other()
func.func private @_FortranAAllocatableDeallocate(!fir.ref<!fir.box<none>>, i1)

// CHECK-LABEL: @an_allocation_takes_the_name_of_its_variable
// CHECK: fir.declare
// CHECK-NEXT: fir.allocmem{{.*}}uniq_name = "_QFEa"}
// CHECK-NOT: fir.load
func.func @an_allocation_takes_the_name_of_its_variable(%arg0: index) {
  %0 = "fir.alloca"() <{in_type = !fir.box<!fir.heap<!fir.array<?xi32>>>, operandSegmentSizes = array<i32: 0, 0>, uniq_name = "_QFEa"}> : () -> !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>
  %1 = "fir.declare"(%0) <{fortran_attrs = #fir.var_attrs<allocatable>, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, storage_offset = 0 : ui64, uniq_name = "_QFEa"}> : (!fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>
  %2 = "fir.allocmem"(%arg0) <{in_type = !fir.array<?xi32>, operandSegmentSizes = array<i32: 0, 1>, uniq_name = "_QFEa.alloc"}> : (index) -> !fir.heap<!fir.array<?xi32>>
  %3 = "fir.shape"(%arg0) : (index) -> !fir.shape<1>
  %4 = "fir.embox"(%2, %3) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0>}> : (!fir.heap<!fir.array<?xi32>>, !fir.shape<1>) -> !fir.box<!fir.heap<!fir.array<?xi32>>>
  "fir.store"(%4, %1) : (!fir.box<!fir.heap<!fir.array<?xi32>>>, !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> ()
  "fir.call"() <{callee = @other, fastmath = #arith.fastmath<none>}> : () -> ()
  %c0 = arith.constant 0 : index
  %5 = "fir.load"(%1) : (!fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> !fir.box<!fir.heap<!fir.array<?xi32>>>
  %6:3 = "fir.box_dims"(%5, %c0) : (!fir.box<!fir.heap<!fir.array<?xi32>>>, index) -> (index, index, index)
  %7 = "fir.box_addr"(%5) : (!fir.box<!fir.heap<!fir.array<?xi32>>>) -> !fir.heap<!fir.array<?xi32>>
  "fir.call"(%7, %6#1) <{callee = @use, fastmath = #arith.fastmath<none>}> : (!fir.heap<!fir.array<?xi32>>, index) -> ()
  return
}

// CHECK-LABEL: @a_target_stays_one
// CHECK: fir.allocmem
// CHECK-NOT: uniq_name
// CHECK: [[DATA:%[a-z0-9]+]] = "fir.declare"{{.*}}var_attrs<target>
// CHECK-NEXT: "fir.call"([[DATA]], %arg0)
func.func @a_target_stays_one(%arg0: index) {
  %0 = "fir.alloca"() <{in_type = !fir.box<!fir.heap<!fir.array<?xi32>>>, operandSegmentSizes = array<i32: 0, 0>, uniq_name = "_QFEa"}> : () -> !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>
  %1 = "fir.declare"(%0) <{fortran_attrs = #fir.var_attrs<allocatable, target>, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, storage_offset = 0 : ui64, uniq_name = "_QFEa"}> : (!fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>
  %2 = "fir.allocmem"(%arg0) <{in_type = !fir.array<?xi32>, operandSegmentSizes = array<i32: 0, 1>, uniq_name = "_QFEa.alloc"}> : (index) -> !fir.heap<!fir.array<?xi32>>
  %3 = "fir.shape"(%arg0) : (index) -> !fir.shape<1>
  %4 = "fir.embox"(%2, %3) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0>}> : (!fir.heap<!fir.array<?xi32>>, !fir.shape<1>) -> !fir.box<!fir.heap<!fir.array<?xi32>>>
  "fir.store"(%4, %1) : (!fir.box<!fir.heap<!fir.array<?xi32>>>, !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> ()
  %c0 = arith.constant 0 : index
  %5 = "fir.load"(%1) : (!fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> !fir.box<!fir.heap<!fir.array<?xi32>>>
  %6:3 = "fir.box_dims"(%5, %c0) : (!fir.box<!fir.heap<!fir.array<?xi32>>>, index) -> (index, index, index)
  %7 = "fir.box_addr"(%5) : (!fir.box<!fir.heap<!fir.array<?xi32>>>) -> !fir.heap<!fir.array<?xi32>>
  "fir.call"(%7, %6#1) <{callee = @use, fastmath = #arith.fastmath<none>}> : (!fir.heap<!fir.array<?xi32>>, index) -> ()
  return
}

// CHECK-LABEL: @an_argument_gives_only_its_bounds
// CHECK: fir.load
// CHECK-NEXT: fir.box_addr
// CHECK-NEXT: "fir.call"({{.*}}, %arg1)
func.func @an_argument_gives_only_its_bounds(%arg0: !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>, %arg1: index) {
  %0 = "fir.allocmem"(%arg1) <{in_type = !fir.array<?xi32>, operandSegmentSizes = array<i32: 0, 1>, uniq_name = "_QFEa.alloc"}> : (index) -> !fir.heap<!fir.array<?xi32>>
  %1 = "fir.shape"(%arg1) : (index) -> !fir.shape<1>
  %2 = "fir.embox"(%0, %1) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0>}> : (!fir.heap<!fir.array<?xi32>>, !fir.shape<1>) -> !fir.box<!fir.heap<!fir.array<?xi32>>>
  "fir.store"(%2, %arg0) : (!fir.box<!fir.heap<!fir.array<?xi32>>>, !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> ()
  %c0 = arith.constant 0 : index
  %3 = "fir.load"(%arg0) : (!fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> !fir.box<!fir.heap<!fir.array<?xi32>>>
  %4:3 = "fir.box_dims"(%3, %c0) : (!fir.box<!fir.heap<!fir.array<?xi32>>>, index) -> (index, index, index)
  %5 = "fir.box_addr"(%3) : (!fir.box<!fir.heap<!fir.array<?xi32>>>) -> !fir.heap<!fir.array<?xi32>>
  "fir.call"(%5, %4#1) <{callee = @use, fastmath = #arith.fastmath<none>}> : (!fir.heap<!fir.array<?xi32>>, index) -> ()
  return
}

// CHECK-LABEL: @data_is_no_descriptor
// CHECK-NOT: fir.box_dims
func.func @data_is_no_descriptor(%arg0: !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>, %arg1: index, %arg2: !fir.ref<f32>, %arg3: f32) {
  %0 = "fir.allocmem"(%arg1) <{in_type = !fir.array<?xi32>, operandSegmentSizes = array<i32: 0, 1>, uniq_name = "_QFEa.alloc"}> : (index) -> !fir.heap<!fir.array<?xi32>>
  %1 = "fir.shape"(%arg1) : (index) -> !fir.shape<1>
  %2 = "fir.embox"(%0, %1) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0>}> : (!fir.heap<!fir.array<?xi32>>, !fir.shape<1>) -> !fir.box<!fir.heap<!fir.array<?xi32>>>
  "fir.store"(%2, %arg0) : (!fir.box<!fir.heap<!fir.array<?xi32>>>, !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> ()
  "fir.store"(%arg3, %arg2) : (f32, !fir.ref<f32>) -> ()
  %c0 = arith.constant 0 : index
  %3 = "fir.load"(%arg0) : (!fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> !fir.box<!fir.heap<!fir.array<?xi32>>>
  %4:3 = "fir.box_dims"(%3, %c0) : (!fir.box<!fir.heap<!fir.array<?xi32>>>, index) -> (index, index, index)
  %5 = "fir.box_addr"(%3) : (!fir.box<!fir.heap<!fir.array<?xi32>>>) -> !fir.heap<!fir.array<?xi32>>
  "fir.call"(%5, %4#1) <{callee = @use, fastmath = #arith.fastmath<none>}> : (!fir.heap<!fir.array<?xi32>>, index) -> ()
  return
}

// CHECK-LABEL: @a_call_may_change_an_argument
// CHECK: fir.box_dims
func.func @a_call_may_change_an_argument(%arg0: !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>, %arg1: index) {
  %0 = "fir.allocmem"(%arg1) <{in_type = !fir.array<?xi32>, operandSegmentSizes = array<i32: 0, 1>, uniq_name = "_QFEa.alloc"}> : (index) -> !fir.heap<!fir.array<?xi32>>
  %1 = "fir.shape"(%arg1) : (index) -> !fir.shape<1>
  %2 = "fir.embox"(%0, %1) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0>}> : (!fir.heap<!fir.array<?xi32>>, !fir.shape<1>) -> !fir.box<!fir.heap<!fir.array<?xi32>>>
  "fir.store"(%2, %arg0) : (!fir.box<!fir.heap<!fir.array<?xi32>>>, !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> ()
  "fir.call"() <{callee = @other, fastmath = #arith.fastmath<none>}> : () -> ()
  %c0 = arith.constant 0 : index
  %3 = "fir.load"(%arg0) : (!fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> !fir.box<!fir.heap<!fir.array<?xi32>>>
  %4:3 = "fir.box_dims"(%3, %c0) : (!fir.box<!fir.heap<!fir.array<?xi32>>>, index) -> (index, index, index)
  %5 = "fir.box_addr"(%3) : (!fir.box<!fir.heap<!fir.array<?xi32>>>) -> !fir.heap<!fir.array<?xi32>>
  "fir.call"(%5, %4#1) <{callee = @use, fastmath = #arith.fastmath<none>}> : (!fir.heap<!fir.array<?xi32>>, index) -> ()
  return
}

// CHECK-LABEL: @the_runtime_keeps_no_address
// CHECK: @_FortranAAllocatableDeallocate
// CHECK-NOT: fir.load
func.func @the_runtime_keeps_no_address(%arg0: index, %arg1: i1) {
  %0 = "fir.alloca"() <{in_type = !fir.box<!fir.heap<!fir.array<?xi32>>>, operandSegmentSizes = array<i32: 0, 0>, uniq_name = "_QFEa"}> : () -> !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>
  %1 = "fir.declare"(%0) <{fortran_attrs = #fir.var_attrs<allocatable>, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, storage_offset = 0 : ui64, uniq_name = "_QFEa"}> : (!fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>
  %2 = "fir.convert"(%1) : (!fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> !fir.ref<!fir.box<none>>
  "fir.call"(%2, %arg1) <{callee = @_FortranAAllocatableDeallocate, fastmath = #arith.fastmath<none>}> : (!fir.ref<!fir.box<none>>, i1) -> ()
  %3 = "fir.allocmem"(%arg0) <{in_type = !fir.array<?xi32>, operandSegmentSizes = array<i32: 0, 1>, uniq_name = "_QFEa.alloc"}> : (index) -> !fir.heap<!fir.array<?xi32>>
  %4 = "fir.shape"(%arg0) : (index) -> !fir.shape<1>
  %5 = "fir.embox"(%3, %4) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0>}> : (!fir.heap<!fir.array<?xi32>>, !fir.shape<1>) -> !fir.box<!fir.heap<!fir.array<?xi32>>>
  "fir.store"(%5, %1) : (!fir.box<!fir.heap<!fir.array<?xi32>>>, !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> ()
  "fir.call"() <{callee = @other, fastmath = #arith.fastmath<none>}> : () -> ()
  %c0 = arith.constant 0 : index
  %6 = "fir.load"(%1) : (!fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> !fir.box<!fir.heap<!fir.array<?xi32>>>
  %7:3 = "fir.box_dims"(%6, %c0) : (!fir.box<!fir.heap<!fir.array<?xi32>>>, index) -> (index, index, index)
  %8 = "fir.box_addr"(%6) : (!fir.box<!fir.heap<!fir.array<?xi32>>>) -> !fir.heap<!fir.array<?xi32>>
  "fir.call"(%8, %7#1) <{callee = @use, fastmath = #arith.fastmath<none>}> : (!fir.heap<!fir.array<?xi32>>, index) -> ()
  return
}

// CHECK-LABEL: @deallocation_leaves_null
// CHECK: arith.constant 0 : i64
// CHECK: fir.store
// CHECK-NOT: fir.load
func.func @deallocation_leaves_null(%arg0: index) -> i64 {
  %0 = "fir.alloca"() <{in_type = !fir.box<!fir.heap<!fir.array<?xi32>>>, operandSegmentSizes = array<i32: 0, 0>, uniq_name = "_QFEa"}> : () -> !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>
  %1 = "fir.declare"(%0) <{fortran_attrs = #fir.var_attrs<allocatable>, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, storage_offset = 0 : ui64, uniq_name = "_QFEa"}> : (!fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>
  %2 = "fir.allocmem"(%arg0) <{in_type = !fir.array<?xi32>, operandSegmentSizes = array<i32: 0, 1>, uniq_name = "_QFEa.alloc"}> : (index) -> !fir.heap<!fir.array<?xi32>>
  %3 = "fir.shape"(%arg0) : (index) -> !fir.shape<1>
  %4 = "fir.embox"(%2, %3) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0>}> : (!fir.heap<!fir.array<?xi32>>, !fir.shape<1>) -> !fir.box<!fir.heap<!fir.array<?xi32>>>
  "fir.store"(%4, %1) : (!fir.box<!fir.heap<!fir.array<?xi32>>>, !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> ()
  %5 = "fir.convert"(%1) : (!fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> !fir.ref<!fir.box<none>>
  %false = arith.constant false
  "fir.call"(%5, %false) <{callee = @_FortranAAllocatableDeallocate, fastmath = #arith.fastmath<none>}> : (!fir.ref<!fir.box<none>>, i1) -> ()
  %6 = "fir.load"(%1) : (!fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> !fir.box<!fir.heap<!fir.array<?xi32>>>
  %7 = "fir.box_addr"(%6) : (!fir.box<!fir.heap<!fir.array<?xi32>>>) -> !fir.heap<!fir.array<?xi32>>
  %8 = "fir.convert"(%7) : (!fir.heap<!fir.array<?xi32>>) -> i64
  return %8 : i64
}

// CHECK-LABEL: @unless_it_may_fail
// CHECK: fir.load
func.func @unless_it_may_fail(%arg0: index) -> i64 {
  %0 = "fir.alloca"() <{in_type = !fir.box<!fir.heap<!fir.array<?xi32>>>, operandSegmentSizes = array<i32: 0, 0>, uniq_name = "_QFEa"}> : () -> !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>
  %1 = "fir.declare"(%0) <{fortran_attrs = #fir.var_attrs<allocatable>, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, storage_offset = 0 : ui64, uniq_name = "_QFEa"}> : (!fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>
  %2 = "fir.allocmem"(%arg0) <{in_type = !fir.array<?xi32>, operandSegmentSizes = array<i32: 0, 1>, uniq_name = "_QFEa.alloc"}> : (index) -> !fir.heap<!fir.array<?xi32>>
  %3 = "fir.shape"(%arg0) : (index) -> !fir.shape<1>
  %4 = "fir.embox"(%2, %3) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0>}> : (!fir.heap<!fir.array<?xi32>>, !fir.shape<1>) -> !fir.box<!fir.heap<!fir.array<?xi32>>>
  "fir.store"(%4, %1) : (!fir.box<!fir.heap<!fir.array<?xi32>>>, !fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> ()
  %5 = "fir.convert"(%1) : (!fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> !fir.ref<!fir.box<none>>
  %true = arith.constant true
  "fir.call"(%5, %true) <{callee = @_FortranAAllocatableDeallocate, fastmath = #arith.fastmath<none>}> : (!fir.ref<!fir.box<none>>, i1) -> ()
  %6 = "fir.load"(%1) : (!fir.ref<!fir.box<!fir.heap<!fir.array<?xi32>>>>) -> !fir.box<!fir.heap<!fir.array<?xi32>>>
  %7 = "fir.box_addr"(%6) : (!fir.box<!fir.heap<!fir.array<?xi32>>>) -> !fir.heap<!fir.array<?xi32>>
  %8 = "fir.convert"(%7) : (!fir.heap<!fir.array<?xi32>>) -> i64
  return %8 : i64
}

// CHECK-LABEL: @volatile_accesses_stay
// CHECK-COUNT-2: fir.store
// CHECK: fir.load
func.func @volatile_accesses_stay(%arg0: !fir.ref<i32, volatile>, %arg1: i32) -> i32 {
  "fir.store"(%arg1, %arg0) : (i32, !fir.ref<i32, volatile>) -> ()
  "fir.store"(%arg1, %arg0) : (i32, !fir.ref<i32, volatile>) -> ()
  %0 = "fir.load"(%arg0) : (!fir.ref<i32, volatile>) -> i32
  return %0 : i32
}

// CHECK-LABEL: @fields_are_apart
// CHECK: return %arg1
func.func @fields_are_apart(%arg0: !fir.ref<!fir.type<t{a:i32,b:i32}>>, %arg1: i32, %arg2: i32) -> i32 {
  %0 = "fir.coordinate_of"(%arg0) <{baseType = !fir.ref<!fir.type<t{a:i32,b:i32}>>, field_indices = array<i32: 0>}> : (!fir.ref<!fir.type<t{a:i32,b:i32}>>) -> !fir.ref<i32>
  %1 = "fir.coordinate_of"(%arg0) <{baseType = !fir.ref<!fir.type<t{a:i32,b:i32}>>, field_indices = array<i32: 1>}> : (!fir.ref<!fir.type<t{a:i32,b:i32}>>) -> !fir.ref<i32>
  "fir.store"(%arg1, %0) : (i32, !fir.ref<i32>) -> ()
  "fir.store"(%arg2, %1) : (i32, !fir.ref<i32>) -> ()
  %2 = "fir.load"(%0) : (!fir.ref<i32>) -> i32
  return %2 : i32
}

// CHECK-LABEL: @a_result_comes_from_its_own_variable
// CHECK: fir.store
// CHECK-NEXT: fir.load
func.func @a_result_comes_from_its_own_variable(%arg0: !fir.ref<!fir.box<!fir.ptr<i32>>>) -> !fir.box<!fir.ptr<i32>> {
  %0 = "fir.alloca"() <{in_type = !fir.box<!fir.ptr<i32>>, operandSegmentSizes = array<i32: 0, 0>}> : () -> !fir.ref<!fir.box<!fir.ptr<i32>>>
  %1 = "fir.load"(%arg0) : (!fir.ref<!fir.box<!fir.ptr<i32>>>) -> !fir.box<!fir.ptr<i32>>
  "fir.store"(%1, %0) : (!fir.box<!fir.ptr<i32>>, !fir.ref<!fir.box<!fir.ptr<i32>>>) -> ()
  %2 = "fir.load"(%0) : (!fir.ref<!fir.box<!fir.ptr<i32>>>) -> !fir.box<!fir.ptr<i32>>
  return %2 : !fir.box<!fir.ptr<i32>>
}

// CHECK-LABEL: @a_scalar_assignment_is_a_store
// CHECK: return %arg1
func.func @a_scalar_assignment_is_a_store(%arg0: !fir.ref<i32>, %arg1: i32) -> i32 {
  %0:2 = "hlfir.declare"(%arg0) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, storage_offset = 0 : ui64, uniq_name = "_QFEx"}> : (!fir.ref<i32>) -> (!fir.ref<i32>, !fir.ref<i32>)
  "hlfir.assign"(%arg1, %0#0) : (i32, !fir.ref<i32>) -> ()
  %1 = "fir.load"(%0#1) : (!fir.ref<i32>) -> i32
  return %1 : i32
}

// Flang puts the caller's memory in the place of `%first`, and leaves `%slot` behind.
// CHECK-LABEL: @an_entry_shares_its_result
// CHECK: [[FIRST:%[a-z0-9]+]] = "fir.declare"
// CHECK-NEXT: "fir.store"({{.*}}, [[FIRST]])
func.func @an_entry_shares_its_result(%null: !fir.box<!fir.heap<f32>>) -> !fir.box<!fir.heap<f32>> {
  %slot = "fir.alloca"() <{in_type = !fir.box<!fir.heap<f32>>, operandSegmentSizes = array<i32: 0, 0>}> : () -> !fir.ref<!fir.box<!fir.heap<f32>>>
  "fir.store"(%null, %slot) : (!fir.box<!fir.heap<f32>>, !fir.ref<!fir.box<!fir.heap<f32>>>) -> ()
  %first = "fir.declare"(%slot) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, uniq_name = "_QFEf"}> : (!fir.ref<!fir.box<!fir.heap<f32>>>) -> !fir.ref<!fir.box<!fir.heap<f32>>>
  "fir.store"(%null, %first) : (!fir.box<!fir.heap<f32>>, !fir.ref<!fir.box<!fir.heap<f32>>>) -> ()
  %second = "fir.declare"(%first) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, uniq_name = "_QFEe"}> : (!fir.ref<!fir.box<!fir.heap<f32>>>) -> !fir.ref<!fir.box<!fir.heap<f32>>>
  %result = "fir.load"(%second) : (!fir.ref<!fir.box<!fir.heap<f32>>>) -> !fir.box<!fir.heap<f32>>
  return %result : !fir.box<!fir.heap<f32>>
}
