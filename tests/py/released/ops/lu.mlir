builtin.module {
  func.func private @lambda_1(%0: tensor<3xf64>, %1: tensor<3x3xf64>, %2: tensor<3xf64>) -> tensor<f64> {
    %3 = ops.solve %1, %0 {method = "lu"} : (tensor<3x3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %4 = ops.matmul %3, %2 : (tensor<3xf64>, tensor<3xf64>) -> tensor<f64>
    func.return %4 : tensor<f64>
  }
  func.func private @lambda_2(%0: tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, %1: tensor<3xf64>, %2: tensor<3xf64>) -> tensor<f64> {
    %3 = ops.solve %0, %1 {method = "lu"} : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3xf64>) -> tensor<3xf64>
    %4 = ops.matmul %3, %2 : (tensor<3xf64>, tensor<3xf64>) -> tensor<f64>
    func.return %4 : tensor<f64>
  }
  func.func @main(%0: tensor<3xf64>, %1: tensor<3xf64>, %2: tensor<3x3xf64>, %3: tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> (tensor<3xf64>, tensor<3x3xf64>, tensor<3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) {
    %4 = ops.solve %2, %1 {method = "lu"} : (tensor<3x3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %5 = ops.solve %3, %2 {method = "lu"} : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xf64>) -> tensor<3x3xf64>
    %6 = ops.grad @lambda_1(%1, %2, %0) wrt [0] : (tensor<3xf64>, tensor<3x3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %7 = ops.grad @lambda_2(%3, %1, %0) wrt [0] : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3xf64>, tensor<3xf64>) -> tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    func.return %4, %5, %6, %7 : tensor<3xf64>, tensor<3x3xf64>, tensor<3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
  }
}
