func.func @sum(%p: tensor<8xi32>, %q: tensor<8xi32>) -> tensor<8xi32> {
  %P = "poly.ntt"(%p) : (tensor<8xi32>) -> tensor<8xi32>
  %Q = "poly.ntt"(%q) : (tensor<8xi32>) -> tensor<8xi32>
  %S = "poly.add"(%P, %Q) : (tensor<8xi32>, tensor<8xi32>) -> tensor<8xi32>
  %s = "poly.intt"(%S) : (tensor<8xi32>) -> tensor<8xi32>
  return %s : tensor<8xi32>
}
