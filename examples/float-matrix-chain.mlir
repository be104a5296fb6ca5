// Three linear layers applied to one vector, which is cheapest from the right. Regrouping floats
// changes their rounding, so each product gives its consent in a `fastmath` attribute.
// The last product starts from a bias, which stays where it is.
//
//   satura opt examples/float-matrix-chain.mlir

func.func @layers(%third: tensor<64x256xf32>, %second: tensor<256x256xf32>, %first: tensor<256x128xf32>,
                  %input: tensor<128x1xf32>, %bias: tensor<64x1xf32>) -> tensor<64x1xf32> {
  %zeros_256 = arith.constant dense<0.0> : tensor<64x256xf32>
  %zeros_128 = arith.constant dense<0.0> : tensor<64x128xf32>
  %two = linalg.matmul {fastmath = #arith.fastmath<reassoc>}
      ins(%third, %second : tensor<64x256xf32>, tensor<256x256xf32>)
      outs(%zeros_256 : tensor<64x256xf32>) -> tensor<64x256xf32>
  %three = linalg.matmul {fastmath = #arith.fastmath<reassoc>}
      ins(%two, %first : tensor<64x256xf32>, tensor<256x128xf32>)
      outs(%zeros_128 : tensor<64x128xf32>) -> tensor<64x128xf32>
  %output = linalg.matmul {fastmath = #arith.fastmath<reassoc>}
      ins(%three, %input : tensor<64x128xf32>, tensor<128x1xf32>)
      outs(%bias : tensor<64x1xf32>) -> tensor<64x1xf32>
  return %output : tensor<64x1xf32>
}
