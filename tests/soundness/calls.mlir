// What a declaration says holds for each call of it.

"llvm.func"() <{CConv = #llvm.cconv<ccc>, convergent, function_type = !llvm.func<void (i32)>, linkage = #llvm.linkage<external>, sym_name = "vote", unnamed_addr = 0 : i64, visibility_ = 0 : i64}> ({
}) : () -> ()
"llvm.func"() <{CConv = #llvm.cconv<ccc>, arg_attrs = [{llvm.immarg}], function_type = !llvm.func<void (i32)>, linkage = #llvm.linkage<external>, sym_name = "hint", unnamed_addr = 0 : i64, visibility_ = 0 : i64}> ({
}) : () -> ()
"llvm.func"() <{CConv = #llvm.cconv<ccc>, function_type = !llvm.func<void (i32)>, linkage = #llvm.linkage<external>, sym_name = "plain", unnamed_addr = 0 : i64, visibility_ = 0 : i64}> ({
}) : () -> ()
"llvm.func"() <{CConv = #llvm.cconv<ccc>, function_type = !llvm.func<void ()>, linkage = #llvm.linkage<external>, sym_name = "suspend", unnamed_addr = 0 : i64, visibility_ = 0 : i64}> ({
}) : () -> ()
"llvm.mlir.global"() <{addr_space = 0 : i32, global_type = i32, linkage = #llvm.linkage<external>, sym_name = "local", thread_local_, unnamed_addr = 0 : i64, visibility_ = 0 : i64}> ({
}) : () -> ()

// CHECK-LABEL: sym_name = "convergent"
// CHECK-COUNT-4: "llvm.call"
"llvm.func"() <{CConv = #llvm.cconv<ccc>, function_type = !llvm.func<void (i1, i32)>, linkage = #llvm.linkage<external>, sym_name = "convergent", unnamed_addr = 0 : i64, visibility_ = 0 : i64}> ({
^bb0(%arg5: i1, %arg6: i32):
  %7 = "llvm.mlir.constant"() <{value = 0 : i32}> : () -> i32
  %8 = "llvm.mlir.constant"() <{value = 1 : i32}> : () -> i32
  "llvm.cond_br"(%arg5)[^bb1, ^bb2] <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (i1) -> ()
^bb1:  // pred: ^bb0
  "llvm.call"(%arg6) <{CConv = #llvm.cconv<ccc>, TailCallKind = #llvm.tailcallkind<none>, callee = @vote, fastmathFlags = #llvm.fastmath<none>, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 1, 0>}> : (i32) -> ()
  "llvm.call"(%arg6) <{CConv = #llvm.cconv<ccc>, TailCallKind = #llvm.tailcallkind<none>, callee = @vote, fastmathFlags = #llvm.fastmath<none>, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 1, 0>}> : (i32) -> ()
  "llvm.return"() : () -> ()
^bb2:  // pred: ^bb0
  "llvm.call"(%arg6) <{CConv = #llvm.cconv<ccc>, TailCallKind = #llvm.tailcallkind<none>, callee = @vote, fastmathFlags = #llvm.fastmath<none>, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 1, 0>}> : (i32) -> ()
  "llvm.call"(%arg6) <{CConv = #llvm.cconv<ccc>, TailCallKind = #llvm.tailcallkind<none>, callee = @vote, fastmathFlags = #llvm.fastmath<none>, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 1, 0>}> : (i32) -> ()
  "llvm.return"() : () -> ()
}) : () -> ()

// CHECK-LABEL: sym_name = "immediate"
// CHECK-COUNT-4: "llvm.call"
"llvm.func"() <{CConv = #llvm.cconv<ccc>, function_type = !llvm.func<void (i1, i32)>, linkage = #llvm.linkage<external>, sym_name = "immediate", unnamed_addr = 0 : i64, visibility_ = 0 : i64}> ({
^bb0(%arg3: i1, %arg4: i32):
  %5 = "llvm.mlir.constant"() <{value = 0 : i32}> : () -> i32
  %6 = "llvm.mlir.constant"() <{value = 1 : i32}> : () -> i32
  "llvm.cond_br"(%arg3)[^bb1, ^bb2] <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (i1) -> ()
^bb1:  // pred: ^bb0
  "llvm.call"(%5) <{CConv = #llvm.cconv<ccc>, TailCallKind = #llvm.tailcallkind<none>, callee = @hint, fastmathFlags = #llvm.fastmath<none>, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 1, 0>}> : (i32) -> ()
  "llvm.call"(%5) <{CConv = #llvm.cconv<ccc>, TailCallKind = #llvm.tailcallkind<none>, callee = @hint, fastmathFlags = #llvm.fastmath<none>, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 1, 0>}> : (i32) -> ()
  "llvm.return"() : () -> ()
^bb2:  // pred: ^bb0
  "llvm.call"(%6) <{CConv = #llvm.cconv<ccc>, TailCallKind = #llvm.tailcallkind<none>, callee = @hint, fastmathFlags = #llvm.fastmath<none>, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 1, 0>}> : (i32) -> ()
  "llvm.call"(%6) <{CConv = #llvm.cconv<ccc>, TailCallKind = #llvm.tailcallkind<none>, callee = @hint, fastmathFlags = #llvm.fastmath<none>, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 1, 0>}> : (i32) -> ()
  "llvm.return"() : () -> ()
}) : () -> ()

// CHECK-LABEL: sym_name = "merged"
// CHECK-COUNT-2: "llvm.call"
// CHECK-NOT: "llvm.call"
"llvm.func"() <{CConv = #llvm.cconv<ccc>, function_type = !llvm.func<void (i1, i32)>, linkage = #llvm.linkage<external>, sym_name = "merged", unnamed_addr = 0 : i64, visibility_ = 0 : i64}> ({
^bb0(%arg1: i1, %arg2: i32):
  %3 = "llvm.mlir.constant"() <{value = 0 : i32}> : () -> i32
  %4 = "llvm.mlir.constant"() <{value = 1 : i32}> : () -> i32
  "llvm.cond_br"(%arg1)[^bb1, ^bb2] <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (i1) -> ()
^bb1:  // pred: ^bb0
  "llvm.call"(%3) <{CConv = #llvm.cconv<ccc>, TailCallKind = #llvm.tailcallkind<none>, callee = @plain, fastmathFlags = #llvm.fastmath<none>, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 1, 0>}> : (i32) -> ()
  "llvm.call"(%3) <{CConv = #llvm.cconv<ccc>, TailCallKind = #llvm.tailcallkind<none>, callee = @plain, fastmathFlags = #llvm.fastmath<none>, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 1, 0>}> : (i32) -> ()
  "llvm.return"() : () -> ()
^bb2:  // pred: ^bb0
  "llvm.call"(%4) <{CConv = #llvm.cconv<ccc>, TailCallKind = #llvm.tailcallkind<none>, callee = @plain, fastmathFlags = #llvm.fastmath<none>, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 1, 0>}> : (i32) -> ()
  "llvm.call"(%4) <{CConv = #llvm.cconv<ccc>, TailCallKind = #llvm.tailcallkind<none>, callee = @plain, fastmathFlags = #llvm.fastmath<none>, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 1, 0>}> : (i32) -> ()
  "llvm.return"() : () -> ()
}) : () -> ()

// A coroutine may resume on another thread.
// CHECK-LABEL: sym_name = "coroutine"
// CHECK: llvm.intr.threadlocal.address
// CHECK: "llvm.call"
// CHECK-NEXT: llvm.intr.threadlocal.address
"llvm.func"() <{CConv = #llvm.cconv<ccc>, function_type = !llvm.func<void (i32)>, linkage = #llvm.linkage<external>, passthrough = ["presplitcoroutine"], sym_name = "coroutine", unnamed_addr = 0 : i64, visibility_ = 0 : i64}> ({
^bb0(%arg0: i32):
  %0 = "llvm.mlir.addressof"() <{global_name = @local}> : () -> !llvm.ptr
  %1 = "llvm.intr.threadlocal.address"(%0) : (!llvm.ptr) -> !llvm.ptr
  "llvm.store"(%arg0, %1) <{ordering = 0 : i64}> : (i32, !llvm.ptr) -> ()
  "llvm.call"() <{CConv = #llvm.cconv<ccc>, TailCallKind = #llvm.tailcallkind<none>, callee = @suspend, fastmathFlags = #llvm.fastmath<none>, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 0, 0>}> : () -> ()
  %2 = "llvm.intr.threadlocal.address"(%0) : (!llvm.ptr) -> !llvm.ptr
  "llvm.store"(%arg0, %2) <{ordering = 0 : i64}> : (i32, !llvm.ptr) -> ()
  "llvm.return"() : () -> ()
}) : () -> ()
