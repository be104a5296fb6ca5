"spirv.module"() <{addressing_model = #spirv.addressing_model<Logical>, memory_model = #spirv.memory_model<GLSL450>}> ({
  // A vector that is written lane by lane becomes one construction, and a lane of it its source.
  // CHECK-LABEL: sym_name = "lane_by_lane"
  // CHECK-NOT: spirv.Variable
  // CHECK: [[V:%\d+]] = "spirv.CompositeConstruct"(%arg1, %arg1)
  // CHECK-NEXT: "spirv.ReturnValue"([[V]])
  "spirv.func"() <{function_control = #spirv.function_control<None>, function_type = (f32, f32) -> vector<2xf32>, sym_name = "lane_by_lane"}> ({
  ^entry(%a: f32, %b: f32):
    %v = "spirv.Variable"() <{storage_class = #spirv.storage_class<Function>}> : () -> !spirv.ptr<vector<2xf32>, Function>
    %c0 = "spirv.Constant"() <{value = 0 : i32}> : () -> i32
    %c1 = "spirv.Constant"() <{value = 1 : i32}> : () -> i32
    %x = "spirv.AccessChain"(%v, %c0) : (!spirv.ptr<vector<2xf32>, Function>, i32) -> !spirv.ptr<f32, Function>
    %y = "spirv.AccessChain"(%v, %c1) : (!spirv.ptr<vector<2xf32>, Function>, i32) -> !spirv.ptr<f32, Function>
    %both = "spirv.CompositeConstruct"(%a, %b) : (f32, f32) -> vector<2xf32>
    "spirv.Store"(%v, %both) : (!spirv.ptr<vector<2xf32>, Function>, vector<2xf32>) -> ()
    %second = "spirv.Load"(%y) : (!spirv.ptr<f32, Function>) -> f32
    "spirv.Store"(%x, %second) : (!spirv.ptr<f32, Function>, f32) -> ()
    %r = "spirv.Load"(%v) : (!spirv.ptr<vector<2xf32>, Function>) -> vector<2xf32>
    "spirv.ReturnValue"(%r) : (vector<2xf32>) -> ()
  }) : () -> ()

  // CHECK-LABEL: sym_name = "swizzles"
  // CHECK: [[S:%\d+]] = "spirv.VectorShuffle"(%arg1, %arg0) <{components = [0 : i32, 6 : i32]}>
  // CHECK-NEXT: "spirv.ReturnValue"([[S]])
  "spirv.func"() <{function_control = #spirv.function_control<None>, function_type = (vector<4xf32>, vector<3xf32>) -> vector<2xf32>, sym_name = "swizzles"}> ({
  ^entry(%p: vector<4xf32>, %q: vector<3xf32>):
    %mixed = "spirv.VectorShuffle"(%p, %q) <{components = [3 : i32, 4 : i32, 1 : i32]}> : (vector<4xf32>, vector<3xf32>) -> vector<3xf32>
    %x = "spirv.CompositeExtract"(%mixed) <{indices = [1 : i32]}> : (vector<3xf32>) -> f32
    %y = "spirv.CompositeExtract"(%mixed) <{indices = [0 : i32]}> : (vector<3xf32>) -> f32
    %r = "spirv.CompositeConstruct"(%x, %y) : (f32, f32) -> vector<2xf32>
    "spirv.ReturnValue"(%r) : (vector<2xf32>) -> ()
  }) : () -> ()
}) : () -> ()
