// The only use of the second parameter is dead, but it is what makes that a pointer to float.
// CHECK: "llvm.getelementptr"(%arg1) <{elem_type = f32
// CHECK-NOT: llvm.load
// CHECK: llvm.store
"builtin.module"() ({
  "llvm.func"() <{function_type = !llvm.func<void (ptr<1>, ptr<1>, i32)>, sym_name = "k"}> ({
  ^entry(%out: !llvm.ptr<1>, %unused: !llvm.ptr<1>, %x: i32):
    %dead = "llvm.load"(%unused) : (!llvm.ptr<1>) -> f32
    "llvm.store"(%x, %out) : (i32, !llvm.ptr<1>) -> ()
    "llvm.return"() : () -> ()
  }) : () -> ()
}) {llvm.target_triple = "spirv64"} : () -> ()
