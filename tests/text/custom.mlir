#rows = affine_map<(d0, d1) -> (d1, d0)>
!grid = memref<4x4xf32>
module @all attributes {demo.map = #rows} {
  memref.global "private" constant @table : memref<2xf32> = dense<[1.5, 2.5]> {alignment = 8 : i64}
  memref.global @scratch : memref<2xi8> = uninitialized
  func.func private @"far away"(i32 {demo.in}) -> (i32 {demo.out}, (i32) -> i32) attributes {no_inline}
  func.func @scalars(%arg0: i32 loc("x"), %arg1: f32, %arg2: vector<2xi32>, %arg3: index) -> i1 {
    %0 = arith.constant -7 : i32
    %1 = arith.constant dense<3> : vector<2xi32>
    %2 = arith.addi %arg0, %0 overflow<nsw, nuw> : i32 loc(#here)
    %3 = arith.divsi %2, %0 exact {demo.note = "kept"} : i32
    %4:2 = arith.mulsi_extended %2, %3 : i32
    %5 = arith.cmpi slt, %arg2, %1 : vector<2xi32>
    %6 = arith.select %5, %arg2, %1 : vector<2xi1>, vector<2xi32>
    %7 = arith.truncf %arg1 downward fastmath<nnan,ninf> : f32 to f16
    %8 = math.clampf %arg1 to [%arg1, %arg1] : f32
    %9 = index.constant 4
    %10 = index.cmp ult(%arg3, %9)
    %11 = ub.poison : i32
    %12 = builtin.unrealized_conversion_cast %4#1, %11 : i32, i32 to i64
    %13:2 = call @"far away"(%3) : (i32) -> (i32, (i32) -> i32)
    %14 = call_indirect %13#1(%0) : (i32) -> i32
    cf.assert %10, "too large"
    cf.cond_br %10 weights([9, 1]), ^bb1(%14 : i32), ^bb2
  ^bb1(%15: i32):
    cf.switch %15 : i32, [
      default: ^bb2,
      -1: ^bb1(%0 : i32),
      7: ^bb2
    ]
  ^bb2:
    return %10 : i1
  }
  func.func @regions(%arg0: index, %arg1: i32, %arg2: i1, %arg3: tensor<4xf32>) {
    %0 = scf.for unsigned %arg4 = %arg1 to %arg1 step %arg1 iter_args(%arg5 = %arg1) -> (i32) : i32 {
      scf.if %arg2 {
      }
      scf.yield %arg5 : i32
    }
    %1 = scf.while (%arg6 = %0) : (i32) -> i32 {
      scf.condition(%arg2) %arg6 : i32
    } do {
    ^bb0(%arg7: i32):
      %2 = scf.if %arg2 -> (i32) {
        scf.yield %arg7 : i32
      } else {
        scf.yield %0 : i32
      }
      scf.yield %2 : i32
    }
    %3 = scf.parallel (%arg8) = (%arg0) to (%arg0) step (%arg0) init (%1) -> (i32) {
      scf.reduce(%1 : i32) {
      ^bb0(%arg9: i32, %arg10: i32):
        scf.reduce.return %arg9 : i32
      }
    }
    %4 = scf.forall (%arg11, %arg12) in (4, %arg0) shared_outs(%arg13 = %arg3) -> (tensor<4xf32>) {
      scf.forall.in_parallel {
      }
    }
    scf.index_switch %arg0
    case 2 {
      scf.yield
    }
    default {
      scf.execute_region no_inline {
        scf.yield
      }
    }
    return
  }
  func.func @memory(%arg0: !grid, %arg1: index, %arg2: memref<1xi32>) {
    %0 = memref.alloc(%arg1) {alignment = 16 : i64} : memref<?xf32>
    %1 = memref.load %arg0[%arg1, %arg1] : !grid
    memref.store %1, %0[%arg1] : memref<?xf32>
    %2 = memref.subview %arg0[%arg1, 0] [1, 4] [1, 1] : !grid to memref<4xf32, strided<[1], offset: ?>>
    %3 = memref.transpose %arg0 (d0, d1) -> (d1, d0) : !grid to memref<4x4xf32, strided<[1, 4]>>
    %4 = memref.collapse_shape %arg0 [[0, 1]] : !grid into memref<16xf32>
    %5:4 = memref.extract_strided_metadata %0 : memref<?xf32> -> memref<f32>, index, index, index
    memref.prefetch %0[%arg1], write, locality<2>, data : memref<?xf32>
    memref.dma_start %0[%arg1], %4[%arg1], %arg1, %arg2[%arg1] : memref<?xf32>, memref<16xf32>, memref<1xi32>
    memref.alloca_scope {
      %6 = memref.generic_atomic_rmw %0[%arg1] : memref<?xf32> {
      ^bb0(%arg3: f32):
        memref.atomic_yield %arg3 : f32
      }
    }
    return
  }
  pdl.pattern @swap : benefit(2) {
    %0 = type : i32
    %1 = operands
    %2 = attribute = 1 : i32
    %3 = operation "demo.op"(%1 : !pdl.range<value>) {"size" = %2} -> (%0 : !pdl.type)
    %4 = results 0 of %3 -> !pdl.value
    rewrite %3 {
      %5 = range %4 : !pdl.value
      replace %3 with(%5 : !pdl.range<value>)
    }
  }
}
#here = loc(callsite("inner"("a.c":1:2) at "a.c":3:4 to :9))
