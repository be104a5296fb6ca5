// A store gives memory the type of its alias tag, even if the bits stay the same.

// CHECK-LABEL: sym_name = "retyped"
// CHECK: "llvm.load"
// CHECK-NEXT: "llvm.store"{{.*}}long long
"llvm.func"() <{CConv = #llvm.cconv<ccc>, function_type = !llvm.func<void (ptr)>, linkage = #llvm.linkage<external>, sym_name = "retyped", unnamed_addr = 0 : i64, visibility_ = 0 : i64}> ({
^bb0(%arg3: !llvm.ptr):
  %1 = "llvm.load"(%arg3) <{ordering = 0 : i64, tbaa = [#llvm.tbaa_tag<base_type = <id = "long", members = {<#llvm.tbaa_root<id = "C">, 0>}>, access_type = <id = "long", members = {<#llvm.tbaa_root<id = "C">, 0>}>, offset = 0>]}> : (!llvm.ptr) -> i64
  "llvm.store"(%1, %arg3) <{ordering = 0 : i64, tbaa = [#llvm.tbaa_tag<base_type = <id = "long long", members = {<#llvm.tbaa_root<id = "C">, 0>}>, access_type = <id = "long long", members = {<#llvm.tbaa_root<id = "C">, 0>}>, offset = 0>]}> : (i64, !llvm.ptr) -> ()
  "llvm.return"() : () -> ()
}) : () -> ()

// CHECK-LABEL: sym_name = "stored_again"
// CHECK: "llvm.store"
// CHECK-NOT: "llvm.store"
"llvm.func"() <{CConv = #llvm.cconv<ccc>, function_type = !llvm.func<i64 (ptr, ptr, i64)>, linkage = #llvm.linkage<external>, sym_name = "stored_again", unnamed_addr = 0 : i64, visibility_ = 0 : i64}> ({
^bb0(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: i64):
  "llvm.store"(%arg2, %arg0) <{ordering = 0 : i64, tbaa = [#llvm.tbaa_tag<base_type = <id = "long", members = {<#llvm.tbaa_root<id = "C">, 0>}>, access_type = <id = "long", members = {<#llvm.tbaa_root<id = "C">, 0>}>, offset = 0>]}> : (i64, !llvm.ptr) -> ()
  %0 = "llvm.load"(%arg1) <{ordering = 0 : i64}> : (!llvm.ptr) -> i64
  "llvm.store"(%arg2, %arg0) <{ordering = 0 : i64, tbaa = [#llvm.tbaa_tag<base_type = <id = "long", members = {<#llvm.tbaa_root<id = "C">, 0>}>, access_type = <id = "long", members = {<#llvm.tbaa_root<id = "C">, 0>}>, offset = 0>]}> : (i64, !llvm.ptr) -> ()
  "llvm.return"(%0) : (i64) -> ()
}) : () -> ()
