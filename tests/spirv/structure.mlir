"spirv.module"() <{addressing_model = #spirv.addressing_model<Logical>, memory_model = #spirv.memory_model<GLSL450>}> ({
  // A variable becomes values, and the selection that is left becomes a select.
  // CHECK-LABEL: sym_name = "promoted"
  // CHECK-NOT: spirv.Variable
  // CHECK-NOT: spirv.mlir.selection
  // CHECK: "spirv.Select"
  // CHECK-NEXT: "spirv.ReturnValue"
  "spirv.func"() <{function_control = #spirv.function_control<None>, function_type = (i1, i32, i32) -> i32, sym_name = "promoted"}> ({
  ^entry(%c: i1, %a: i32, %b: i32):
    %v = "spirv.Variable"() <{storage_class = #spirv.storage_class<Function>}> : () -> !spirv.ptr<i32, Function>
    "spirv.Store"(%v, %a) : (!spirv.ptr<i32, Function>, i32) -> ()
    "spirv.mlir.selection"() <{selection_control = #spirv.selection_control<None>}> ({
      "spirv.BranchConditional"(%c)[^then, ^merge] <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (i1) -> ()
    ^then:
      "spirv.Store"(%v, %b) : (!spirv.ptr<i32, Function>, i32) -> ()
      "spirv.Branch"()[^merge] : () -> ()
    ^merge:
      "spirv.mlir.merge"() : () -> ()
    }) : () -> ()
    %r = "spirv.Load"(%v) : (!spirv.ptr<i32, Function>) -> i32
    "spirv.ReturnValue"(%r) : (i32) -> ()
  }) : () -> ()

  // The loop never reaches the block that continues it, which stays all the same.
  // CHECK-LABEL: sym_name = "landmarks"
  // CHECK-NOT: spirv.ISub
  // CHECK: "spirv.mlir.loop"
  // CHECK: "spirv.Branch"(){{.}}^[[HEADER:bb\d+]]
  // CHECK: "spirv.ReturnValue"
  // CHECK: "spirv.Branch"(){{.}}^[[HEADER]]
  // CHECK: "spirv.mlir.merge"
  "spirv.func"() <{function_control = #spirv.function_control<None>, function_type = (i1, i32) -> i32, sym_name = "landmarks"}> ({
  ^entry(%c: i1, %a: i32):
    "spirv.mlir.loop"() <{loop_control = #spirv.loop_control<None>}> ({
      "spirv.Branch"()[^header] : () -> ()
    ^header:
      "spirv.BranchConditional"(%c)[^body, ^merge] <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (i1) -> ()
    ^body:
      %zero = "spirv.ISub"(%a, %a) : (i32, i32) -> i32
      "spirv.ReturnValue"(%zero) : (i32) -> ()
    ^continue:
      "spirv.Branch"()[^header] : () -> ()
    ^merge:
      "spirv.mlir.merge"() : () -> ()
    }) : () -> ()
    "spirv.ReturnValue"(%a) : (i32) -> ()
  }) : () -> ()
}) : () -> ()
