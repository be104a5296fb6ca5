// What SPIR-V allows of precision, narrow types, rounded conversions and images.

"spirv.module"() <{addressing_model = #spirv.addressing_model<Logical>, memory_model = #spirv.memory_model<GLSL450>, vce_triple = #spirv.vce<v1.3, [Shader, StorageBuffer16BitAccess], []>}> ({

  // CHECK-LABEL: sym_name = "relaxed"
  // CHECK-COUNT-2: "spirv.Load"
  "spirv.func"() <{function_control = #spirv.function_control<None>, function_type = (!spirv.ptr<f32, StorageBuffer>) -> f32, sym_name = "relaxed"}> ({
  ^bb0(%arg9: !spirv.ptr<f32, StorageBuffer>):
    %12 = "spirv.Load"(%arg9) {relaxed_precision} : (!spirv.ptr<f32, StorageBuffer>) -> f32
    %13 = "spirv.Load"(%arg9) : (!spirv.ptr<f32, StorageBuffer>) -> f32
    %14 = "spirv.FSub"(%13, %12) : (f32, f32) -> f32
    "spirv.ReturnValue"(%14) : (f32) -> ()
  }) : () -> ()

  // CHECK-LABEL: sym_name = "rounded"
  // CHECK: "spirv.Store"
  // CHECK-NEXT: "spirv.Load"
  "spirv.func"() <{function_control = #spirv.function_control<None>, function_type = (!spirv.ptr<f16, StorageBuffer>, f32) -> f32, sym_name = "rounded"}> ({
  ^bb0(%arg7: !spirv.ptr<f16, StorageBuffer>, %arg8: f32):
    %9 = "spirv.FConvert"(%arg8) {fp_rounding_mode = #spirv.fp_rounding_mode<RTP>} : (f32) -> f16
    "spirv.Store"(%arg7, %9) : (!spirv.ptr<f16, StorageBuffer>, f16) -> ()
    %10 = "spirv.Load"(%arg7) : (!spirv.ptr<f16, StorageBuffer>) -> f16
    %11 = "spirv.FConvert"(%10) : (f16) -> f32
    "spirv.ReturnValue"(%11) : (f32) -> ()
  }) : () -> ()

  // CHECK-LABEL: sym_name = "storage_only"
  // CHECK-NOT: spirv.Select
  // CHECK-NOT: : f16):
  "spirv.func"() <{function_control = #spirv.function_control<None>, function_type = (!spirv.ptr<f16, StorageBuffer>, i1, f32, f32) -> f32, sym_name = "storage_only"}> ({
  ^bb0(%arg3: !spirv.ptr<f16, StorageBuffer>, %arg4: i1, %arg5: f32, %arg6: f32):
    %5 = "spirv.FConvert"(%arg5) : (f32) -> f16
    "spirv.Store"(%arg3, %5) : (!spirv.ptr<f16, StorageBuffer>, f16) -> ()
    "spirv.BranchConditional"(%arg4)[^bb1, ^bb2] <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (i1) -> ()
  ^bb1:  // pred: ^bb0
    %6 = "spirv.FConvert"(%arg6) : (f32) -> f16
    "spirv.Store"(%arg3, %6) : (!spirv.ptr<f16, StorageBuffer>, f16) -> ()
    "spirv.Branch"()[^bb2] : () -> ()
  ^bb2:  // 2 preds: ^bb0, ^bb1
    %7 = "spirv.Load"(%arg3) : (!spirv.ptr<f16, StorageBuffer>) -> f16
    %8 = "spirv.FConvert"(%7) : (f16) -> f32
    "spirv.ReturnValue"(%8) : (f32) -> ()
  }) : () -> ()

  // CHECK-LABEL: sym_name = "handles"
  // CHECK: "spirv.Load"
  // CHECK: "spirv.BranchConditional"
  // CHECK: "spirv.Load"
  // CHECK: "spirv.ImageSampleImplicitLod"
  "spirv.func"() <{function_control = #spirv.function_control<None>, function_type = (!spirv.ptr<!spirv.sampled_image<!spirv.image<f32, Dim2D, NoDepth, NonArrayed, SingleSampled, NeedSampler, Unknown>>, UniformConstant>, i1, vector<2xf32>) -> vector<4xf32>, sym_name = "handles"}> ({
  ^bb0(%arg0: !spirv.ptr<!spirv.sampled_image<!spirv.image<f32, Dim2D, NoDepth, NonArrayed, SingleSampled, NeedSampler, Unknown>>, UniformConstant>, %arg1: i1, %arg2: vector<2xf32>):
    %0 = "spirv.Load"(%arg0) : (!spirv.ptr<!spirv.sampled_image<!spirv.image<f32, Dim2D, NoDepth, NonArrayed, SingleSampled, NeedSampler, Unknown>>, UniformConstant>) -> !spirv.sampled_image<!spirv.image<f32, Dim2D, NoDepth, NonArrayed, SingleSampled, NeedSampler, Unknown>>
    %1 = "spirv.ImageSampleImplicitLod"(%0, %arg2) : (!spirv.sampled_image<!spirv.image<f32, Dim2D, NoDepth, NonArrayed, SingleSampled, NeedSampler, Unknown>>, vector<2xf32>) -> vector<4xf32>
    "spirv.BranchConditional"(%arg1)[^bb1, ^bb2] <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (i1) -> ()
  ^bb1:  // pred: ^bb0
    %2 = "spirv.Load"(%arg0) : (!spirv.ptr<!spirv.sampled_image<!spirv.image<f32, Dim2D, NoDepth, NonArrayed, SingleSampled, NeedSampler, Unknown>>, UniformConstant>) -> !spirv.sampled_image<!spirv.image<f32, Dim2D, NoDepth, NonArrayed, SingleSampled, NeedSampler, Unknown>>
    %3 = "spirv.FAdd"(%arg2, %arg2) : (vector<2xf32>, vector<2xf32>) -> vector<2xf32>
    %4 = "spirv.ImageSampleImplicitLod"(%2, %3) : (!spirv.sampled_image<!spirv.image<f32, Dim2D, NoDepth, NonArrayed, SingleSampled, NeedSampler, Unknown>>, vector<2xf32>) -> vector<4xf32>
    "spirv.ReturnValue"(%4) : (vector<4xf32>) -> ()
  ^bb2:  // pred: ^bb0
    "spirv.ReturnValue"(%1) : (vector<4xf32>) -> ()
  }) : () -> ()
}) : () -> ()
