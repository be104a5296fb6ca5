// Three matrices, multiplied from the left: 311,040 multiplications. From the right it takes 19,008.
// Products of wrapping integers associate exactly, so satura reorders them by default.
//
//   satura opt examples/matrix-chain.mlir

func.func @project(%weights: tensor<120x12xi32>, %basis: tensor<12x144xi32>, %samples: tensor<144x6xi32>)
    -> tensor<120x6xi32> {
  %zero = arith.constant 0 : i32
  %wide = tensor.empty() : tensor<120x144xi32>
  %wide_zeros = linalg.fill ins(%zero : i32) outs(%wide : tensor<120x144xi32>) -> tensor<120x144xi32>
  %map = linalg.matmul ins(%weights, %basis : tensor<120x12xi32>, tensor<12x144xi32>)
      outs(%wide_zeros : tensor<120x144xi32>) -> tensor<120x144xi32>
  %narrow = tensor.empty() : tensor<120x6xi32>
  %narrow_zeros = linalg.fill ins(%zero : i32) outs(%narrow : tensor<120x6xi32>) -> tensor<120x6xi32>
  %result = linalg.matmul ins(%map, %samples : tensor<120x144xi32>, tensor<144x6xi32>)
      outs(%narrow_zeros : tensor<120x6xi32>) -> tensor<120x6xi32>
  return %result : tensor<120x6xi32>
}
