// Inquiries about boxes, conversions and selects.
func.func private @use(!fir.box<!fir.ptr<!fir.array<?xi32>>>)

// CHECK-LABEL: @an_empty_dimension_starts_at_one
// CHECK-NOT: fir.box
// CHECK: arith.cmpi eq
// CHECK: arith.select
// CHECK-NOT: fir.box
func.func @an_empty_dimension_starts_at_one(%arg0: !fir.heap<!fir.array<?x?xf64>>, %arg1: index, %arg2: index) -> index {
  %c1 = arith.constant 1 : index
  %0 = "fir.shape_shift"(%c1, %c1, %arg1, %arg2) : (index, index, index, index) -> !fir.shapeshift<2>
  %1 = "fir.embox"(%arg0, %0) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0>}> : (!fir.heap<!fir.array<?x?xf64>>, !fir.shapeshift<2>) -> !fir.box<!fir.heap<!fir.array<?x?xf64>>>
  %2:3 = "fir.box_dims"(%1, %c1) : (!fir.box<!fir.heap<!fir.array<?x?xf64>>>, index) -> (index, index, index)
  return %2#0 : index
}

// CHECK-LABEL: @a_section_drops_a_dimension
// CHECK-NOT: fir.box
// CHECK: arith.constant 144 : index
// CHECK-NOT: fir.box
func.func @a_section_drops_a_dimension(%arg0: !fir.heap<!fir.array<?x?xf64>>) -> index {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c9 = arith.constant 9 : index
  %0 = "fir.undefined"() : () -> index
  %1 = "fir.shape"(%c9, %c9) : (index, index) -> !fir.shape<2>
  %2 = "fir.slice"(%c2, %0, %0, %c2, %c9, %c2) <{operandSegmentSizes = array<i32: 6, 0, 0>}> : (index, index, index, index, index, index) -> !fir.slice<2>
  %3 = "fir.embox"(%arg0, %1, %2) <{operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>}> : (!fir.heap<!fir.array<?x?xf64>>, !fir.shape<2>, !fir.slice<2>) -> !fir.box<!fir.array<?xf64>>
  %4:3 = "fir.box_dims"(%3, %c0) : (!fir.box<!fir.array<?xf64>>, index) -> (index, index, index)
  return %4#2 : index
}

// CHECK-LABEL: @a_length_is_in_bytes
// CHECK: arith.constant 12 : index
// CHECK-NOT: fir.box
func.func @a_length_is_in_bytes(%arg0: !fir.ref<!fir.char<4,?>>) -> index {
  %c3 = arith.constant 3 : index
  %0 = "fir.embox"(%arg0, %c3) <{operandSegmentSizes = array<i32: 1, 0, 0, 1, 0>}> : (!fir.ref<!fir.char<4,?>>, index) -> !fir.box<!fir.char<4,?>>
  %1 = "fir.box_elesize"(%0) : (!fir.box<!fir.char<4,?>>) -> index
  return %1 : index
}

// CHECK-LABEL: @a_dynamic_type_has_its_own_size
// CHECK: fir.box_elesize
func.func @a_dynamic_type_has_its_own_size(%arg0: !fir.class<!fir.type<t{a:i32}>>) -> index {
  %0 = "fir.rebox"(%arg0) <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (!fir.class<!fir.type<t{a:i32}>>) -> !fir.class<!fir.ptr<!fir.type<t{a:i32}>>>
  %1 = "fir.box_elesize"(%0) : (!fir.class<!fir.ptr<!fir.type<t{a:i32}>>>) -> index
  return %1 : index
}

// CHECK-LABEL: @one_box_is_enough
// CHECK-NOT: fir.rebox
// CHECK: fir.embox
// CHECK-NEXT: fir.call
func.func @one_box_is_enough(%arg0: !fir.ref<!fir.array<?xi32>>, %arg1: index) {
  %0 = "fir.shape"(%arg1) : (index) -> !fir.shape<1>
  %1 = "fir.embox"(%arg0, %0) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0>}> : (!fir.ref<!fir.array<?xi32>>, !fir.shape<1>) -> !fir.box<!fir.array<?xi32>>
  %2 = "fir.rebox"(%1) <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (!fir.box<!fir.array<?xi32>>) -> !fir.box<!fir.ptr<!fir.array<?xi32>>>
  "fir.call"(%2) <{callee = @use, fastmath = #arith.fastmath<none>}> : (!fir.box<!fir.ptr<!fir.array<?xi32>>>) -> ()
  return
}

// CHECK-LABEL: @an_absent_box_is_not_read
// CHECK-NOT: fir.box_dims
// CHECK: fir.if
// CHECK-NEXT: fir.box_dims
func.func @an_absent_box_is_not_read(%arg0: !fir.box<!fir.array<?xi32>>) -> index {
  %c0 = arith.constant 0 : index
  %0 = "fir.is_present"(%arg0) : (!fir.box<!fir.array<?xi32>>) -> i1
  %1 = "fir.if"(%0) ({
    %2:3 = "fir.box_dims"(%arg0, %c0) : (!fir.box<!fir.array<?xi32>>, index) -> (index, index, index)
    "fir.result"(%2#1) : (index) -> ()
  }, {
    "fir.result"(%c0) : (index) -> ()
  }) : (i1) -> index
  return %1 : index
}

// CHECK-LABEL: @a_logical_turns_two_into_one
// CHECK-COUNT-2: fir.convert
func.func @a_logical_turns_two_into_one(%arg0: i32) -> i32 {
  %0 = "fir.convert"(%arg0) : (i32) -> !fir.logical<4>
  %1 = "fir.convert"(%0) : (!fir.logical<4>) -> i32
  return %1 : i32
}

// CHECK-LABEL: @a_truth_extends_with_zeros
// CHECK: arith.constant 1 : i32
func.func @a_truth_extends_with_zeros() -> i32 {
  %true = arith.constant true
  %0 = "fir.convert"(%true) : (i1) -> !fir.logical<4>
  %1 = "fir.convert"(%0) : (!fir.logical<4>) -> i1
  %2 = "fir.convert"(%1) : (i1) -> i32
  return %2 : i32
}

// CHECK-LABEL: @a_known_case
// CHECK-NOT: fir.select_case
// CHECK: return %arg1
func.func @a_known_case(%arg0: i32, %arg1: i32) -> i32 {
  %c-5_i32 = arith.constant -5 : i32
  %c-1_i32 = arith.constant -1 : i32
  %c3_i32 = arith.constant 3 : i32
  "fir.select_case"(%c-1_i32, %c-5_i32, %c-5_i32, %c3_i32)[^bb2, ^bb1, ^bb2] <{operandSegmentSizes = array<i32: 1, 3, 0>}> {case_tags = [#fir.upper, #fir.interval, unit], compare_operand_offsets = array<i32: 1, 2, 0>, target_operand_offsets = array<i32: 0, 0, 0>} : (i32, i32, i32, i32) -> ()
^bb1:  // pred: ^bb0
  return %arg1 : i32
^bb2:  // 2 preds: ^bb0, ^bb0
  return %arg0 : i32
}
