// Code is inlined only where it is compiled in the same mode, whichever side has the attribute.

"llvm.mlir.global"() <{addr_space = 0 : i32, global_type = i32, linkage = #llvm.linkage<external>, sym_name = "cell", unnamed_addr = 0 : i64, visibility_ = 0 : i64}> ({
}) : () -> ()
"llvm.func"() <{CConv = #llvm.cconv<ccc>, arm_locally_streaming, function_type = !llvm.func<void (ptr, i32)>, linkage = #llvm.linkage<external>, sym_name = "streams", sym_visibility = "private", unnamed_addr = 0 : i64, visibility_ = 0 : i64}> ({
^bb0(%arg4: !llvm.ptr, %arg5: i32):
  "llvm.store"(%arg5, %arg4) <{ordering = 0 : i64}> : (i32, !llvm.ptr) -> ()
  "llvm.return"() : () -> ()
}) : () -> ()
"llvm.func"() <{CConv = #llvm.cconv<ccc>, function_type = !llvm.func<i32 (ptr)>, linkage = #llvm.linkage<external>, sym_name = "reads", sym_visibility = "private", unnamed_addr = 0 : i64, visibility_ = 0 : i64}> ({
^bb0(%arg3: !llvm.ptr):
  %1 = "llvm.load"(%arg3) <{ordering = 0 : i64}> : (!llvm.ptr) -> i32
  "llvm.return"(%1) : (i32) -> ()
}) : () -> ()

// CHECK-LABEL: sym_name = "plain_caller"
// CHECK: callee = @streams
"llvm.func"() <{CConv = #llvm.cconv<ccc>, function_type = !llvm.func<void (ptr, i32)>, linkage = #llvm.linkage<external>, sym_name = "plain_caller", unnamed_addr = 0 : i64, visibility_ = 0 : i64}> ({
^bb0(%arg1: !llvm.ptr, %arg2: i32):
  "llvm.call"(%arg1, %arg2) <{CConv = #llvm.cconv<ccc>, TailCallKind = #llvm.tailcallkind<none>, callee = @streams, fastmathFlags = #llvm.fastmath<none>, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 2, 0>}> : (!llvm.ptr, i32) -> ()
  "llvm.return"() : () -> ()
}) : () -> ()

// CHECK-LABEL: sym_name = "streaming_caller"
// CHECK: callee = @reads
"llvm.func"() <{CConv = #llvm.cconv<ccc>, arm_locally_streaming, function_type = !llvm.func<i32 (ptr)>, linkage = #llvm.linkage<external>, sym_name = "streaming_caller", unnamed_addr = 0 : i64, visibility_ = 0 : i64}> ({
^bb0(%arg0: !llvm.ptr):
  %0 = "llvm.call"(%arg0) <{CConv = #llvm.cconv<ccc>, TailCallKind = #llvm.tailcallkind<none>, callee = @reads, fastmathFlags = #llvm.fastmath<none>, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 1, 0>}> : (!llvm.ptr) -> i32
  "llvm.return"(%0) : (i32) -> ()
}) : () -> ()
