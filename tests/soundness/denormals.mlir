// Constants fold only in the modes that satura computes in.

// CHECK-LABEL: sym_name = "flushed"
// CHECK: "llvm.fmul"
"llvm.func"() <{CConv = #llvm.cconv<ccc>, denormal_fp_math = "preserve-sign,preserve-sign", function_type = !llvm.func<f32 ()>, linkage = #llvm.linkage<external>, sym_name = "flushed", unnamed_addr = 0 : i64, visibility_ = 0 : i64}> ({
  %3 = "llvm.mlir.constant"() <{value = 2.000000e-38 : f32}> : () -> f32
  %4 = "llvm.mlir.constant"() <{value = 2.500000e-01 : f32}> : () -> f32
  %5 = "llvm.fmul"(%3, %4) <{fastmathFlags = #llvm.fastmath<none>}> : (f32, f32) -> f32
  "llvm.return"(%5) : (f32) -> ()
}) : () -> ()

// CHECK-LABEL: sym_name = "gradual"
// CHECK-NOT: "llvm.fmul"
"llvm.func"() <{CConv = #llvm.cconv<ccc>, function_type = !llvm.func<f32 ()>, linkage = #llvm.linkage<external>, sym_name = "gradual", unnamed_addr = 0 : i64, visibility_ = 0 : i64}> ({
  %0 = "llvm.mlir.constant"() <{value = 2.000000e-38 : f32}> : () -> f32
  %1 = "llvm.mlir.constant"() <{value = 2.500000e-01 : f32}> : () -> f32
  %2 = "llvm.fmul"(%0, %1) <{fastmathFlags = #llvm.fastmath<none>}> : (f32, f32) -> f32
  "llvm.return"(%2) : (f32) -> ()
}) : () -> ()
