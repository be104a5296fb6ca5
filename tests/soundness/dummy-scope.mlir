// An inlined procedure leaves neither its scope nor the names of its dummy arguments behind.

"func.func"() <{arg_attrs = [{fir.bindc_name = "a"}, {}], function_type = (!fir.ref<i32>, i32) -> (), sym_name = "_QPset", sym_visibility = "private"}> ({
^bb0(%arg2: !fir.ref<i32>, %arg3: i32):
  %0 = "fir.dummy_scope"() : () -> !fir.dscope
  %1 = "fir.declare"(%arg2, %0) <{dummy_arg_no = 1 : ui32, operandSegmentSizes = array<i32: 1, 0, 0, 1, 0>, storage_offset = 0 : ui64, uniq_name = "_QFsetEa"}> : (!fir.ref<i32>, !fir.dscope) -> !fir.ref<i32>
  "fir.store"(%arg3, %1) : (i32, !fir.ref<i32>) -> ()
  "func.return"() : () -> ()
}) : () -> ()

// CHECK-LABEL: sym_name = "_QPcaller"
// CHECK-NOT: fir.call
// CHECK-NOT: fir.dummy_scope
// CHECK-NOT: "_QFsetEa"
// CHECK: fir.store
"func.func"() <{function_type = (!fir.ref<i32>, i32) -> (), sym_name = "_QPcaller"}> ({
^bb0(%arg0: !fir.ref<i32>, %arg1: i32):
  "fir.call"(%arg0, %arg1) <{callee = @_QPset, fastmath = #arith.fastmath<none>}> : (!fir.ref<i32>, i32) -> ()
  "func.return"() : () -> ()
}) : () -> ()
