// RUN: satura opt %s --rules %S/rules.pdll --dialect %S/ops.facts --cost my.gather=50 --cost my.search=50
// An op without effects is an e-node even with regions.

// Bodies are equal only if they capture the same values.
// CHECK-LABEL: sym_name = "shared"
// CHECK-COUNT-3: "linalg.map"
// CHECK-NOT: "linalg.map"
"func.func"() <{function_type = (tensor<4xf32>, tensor<4xf32>, f32) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>), sym_name = "shared"}> ({
^bb0(%arg26: tensor<4xf32>, %arg27: tensor<4xf32>, %arg28: f32):
  %20 = "arith.constant"() <{value = 2.000000e+00 : f32}> : () -> f32
  %21 = "arith.constant"() <{value = 4.000000e+00 : f32}> : () -> f32
  %22 = "linalg.map"(%arg26, %arg27) ({
  ^bb0(%arg35: f32, %arg36: f32):
    %29 = "arith.divf"(%arg35, %arg28) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
    "linalg.yield"(%29) : (f32) -> ()
  }) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %23 = "linalg.map"(%arg26, %arg27) ({
  ^bb0(%arg33: f32, %arg34: f32):
    %28 = "arith.divf"(%arg33, %arg28) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
    "linalg.yield"(%28) : (f32) -> ()
  }) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %24 = "linalg.map"(%arg26, %arg27) ({
  ^bb0(%arg31: f32, %arg32: f32):
    %27 = "arith.divf"(%arg31, %20) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
    "linalg.yield"(%27) : (f32) -> ()
  }) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %25 = "linalg.map"(%arg26, %arg27) ({
  ^bb0(%arg29: f32, %arg30: f32):
    %26 = "arith.divf"(%arg29, %21) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
    "linalg.yield"(%26) : (f32) -> ()
  }) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  "func.return"(%22, %23, %24, %25) : (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> ()
}) : () -> ()

// CHECK-LABEL: sym_name = "hoisted"
// CHECK: "linalg.map"
// CHECK: "scf.for"
"func.func"() <{function_type = (tensor<4xf32>, tensor<4xf32>, index) -> (), sym_name = "hoisted"}> ({
^bb0(%arg20: tensor<4xf32>, %arg21: tensor<4xf32>, %arg22: index):
  %16 = "arith.constant"() <{value = 0 : index}> : () -> index
  %17 = "arith.constant"() <{value = 1 : index}> : () -> index
  "scf.for"(%16, %arg22, %17) ({
  ^bb0(%arg23: index):
    %18 = "linalg.map"(%arg20, %arg21) ({
    ^bb0(%arg24: f32, %arg25: f32):
      %19 = "math.exp"(%arg24) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%19) : (f32) -> ()
    }) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    "my.print"(%18) : (tensor<4xf32>) -> ()
    "scf.yield"() : () -> ()
  }) : (index, index, index) -> ()
  "func.return"() : () -> ()
}) : () -> ()

// The sizes may disagree, where the loop does not run.
// CHECK-LABEL: sym_name = "dynamic"
// CHECK: "scf.for"
// CHECK: "linalg.map"
"func.func"() <{function_type = (tensor<?xf32>, tensor<?xf32>, index) -> (), sym_name = "dynamic"}> ({
^bb0(%arg14: tensor<?xf32>, %arg15: tensor<?xf32>, %arg16: index):
  %12 = "arith.constant"() <{value = 0 : index}> : () -> index
  %13 = "arith.constant"() <{value = 1 : index}> : () -> index
  "scf.for"(%12, %arg16, %13) ({
  ^bb0(%arg17: index):
    %14 = "linalg.map"(%arg14, %arg15) ({
    ^bb0(%arg18: f32, %arg19: f32):
      %15 = "math.exp"(%arg18) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%15) : (f32) -> ()
    }) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    "my.print"(%14) : (tensor<?xf32>) -> ()
    "scf.yield"() : () -> ()
  }) : (index, index, index) -> ()
  "func.return"() : () -> ()
}) : () -> ()

// CHECK-LABEL: sym_name = "body_tested"
// CHECK-NOT: arith.negf
// CHECK-COUNT-2: math.exp
"func.func"() <{function_type = (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>, sym_name = "body_tested"}> ({
^bb0(%arg4: tensor<4xf32>, %arg5: tensor<4xf32>):
  %4 = "linalg.map"(%arg4, %arg5) ({
  ^bb0(%arg12: f32, %arg13: f32):
    %11 = "arith.negf"(%arg12) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
    "linalg.yield"(%11) : (f32) -> ()
  }) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %5 = "linalg.map"(%4, %arg5) ({
  ^bb0(%arg10: f32, %arg11: f32):
    %10 = "arith.negf"(%arg10) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
    "linalg.yield"(%10) : (f32) -> ()
  }) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %6 = "linalg.map"(%5, %arg5) ({
  ^bb0(%arg8: f32, %arg9: f32):
    %9 = "math.exp"(%arg8) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
    "linalg.yield"(%9) : (f32) -> ()
  }) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %7 = "linalg.map"(%6, %arg5) ({
  ^bb0(%arg6: f32, %arg7: f32):
    %8 = "math.exp"(%arg6) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
    "linalg.yield"(%8) : (f32) -> ()
  }) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  "func.return"(%7) : (tensor<4xf32>) -> ()
}) : () -> ()

// CHECK-LABEL: sym_name = "body_reused"
// CHECK-NOT: my.flip
// CHECK: "linalg.map"(%arg0, %arg1)
// CHECK: math.exp
// CHECK-NOT: my.flip
"func.func"() <{function_type = (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>, sym_name = "body_reused"}> ({
^bb0(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>):
  %0 = "my.flip"(%arg0) : (tensor<4xf32>) -> tensor<4xf32>
  %1 = "linalg.map"(%0, %arg1) ({
  ^bb0(%arg2: f32, %arg3: f32):
    %3 = "math.exp"(%arg2) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
    "linalg.yield"(%3) : (f32) -> ()
  }) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %2 = "my.flip"(%1) : (tensor<4xf32>) -> tensor<4xf32>
  "func.return"(%2) : (tensor<4xf32>) -> ()
}) : () -> ()
