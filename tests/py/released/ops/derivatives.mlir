builtin.module {
  func.func private @product_1(%0: tensor<3xf64>, %1: tensor<3xf64>) -> tensor<f64> {
    %2 = ops.multiply %1, %0 : tensor<3xf64>
    %3 = ops.multiply %2, %0 : tensor<3xf64>
    %4 = ops.sum %3 : (tensor<3xf64>) -> tensor<f64>
    func.return %4 : tensor<f64>
  }
  func.func private @cubes_2(%0: tensor<3xf64>) -> tensor<f64> {
    %1 = ops.constant 3 : i64
    %2 = ops.pow %0, %1 : (tensor<3xf64>, i64) -> tensor<3xf64>
    %3 = ops.sum %2 : (tensor<3xf64>) -> tensor<f64>
    func.return %3 : tensor<f64>
  }
  func.func private @lambda_3(%0: tensor<3xf64>) -> tensor<f64> {
    %1 = ops.stop_gradient %0 : tensor<3xf64>
    %2 = ops.multiply %0, %1 : tensor<3xf64>
    %3 = ops.sum %2 : (tensor<3xf64>) -> tensor<f64>
    func.return %3 : tensor<f64>
  }
  func.func private @lambda_4(%0: tensor<3xf64>, %1: tensor<3x3xf64>) -> tensor<3xf64> {
    %2 = ops.matmul %1, %0 : (tensor<3x3xf64>, tensor<3xf64>) -> tensor<3xf64>
    func.return %2 : tensor<3xf64>
  }
  func.func private @sin_5(%0: tensor<3xf64>) -> tensor<3xf64> {
    %1 = ops.sin %0 : tensor<3xf64>
    func.return %1 : tensor<3xf64>
  }
  func.func private @cubes_21(%0: tensor<3xf64>) -> tensor<f64> {
    %1 = ops.constant 3 : i64
    %2 = ops.pow %0, %1 : (tensor<3xf64>, i64) -> tensor<3xf64>
    %3 = ops.sum %2 : (tensor<3xf64>) -> tensor<f64>
    func.return %3 : tensor<f64>
  }
  func.func private @cubes_6(%0: tensor<3xf64>) -> tensor<3xf64> {
    %1 = ops.grad @cubes_21(%0) wrt [0] : (tensor<3xf64>) -> tensor<3xf64>
    func.return %1 : tensor<3xf64>
  }
  func.func private @lambda_7(%0: tensor<3xf64>, %1: tensor<3xf64>) -> tensor<f64> {
    %2 = ops.matmul %0, %1 : (tensor<3xf64>, tensor<3xf64>) -> tensor<f64>
    func.return %2 : tensor<f64>
  }
  func.func private @lambda_8(%0: tensor<3xf64>, %1: tensor<3x3xf64>) -> tensor<3xf64> {
    %2 = ops.multiply %0, %0 : tensor<3xf64>
    %3 = ops.matmul %1, %2 : (tensor<3x3xf64>, tensor<3xf64>) -> tensor<3xf64>
    func.return %3 : tensor<3xf64>
  }
  func.func private @alone_20(%0: tensor<3xf64>, %1: tensor<3x3xf64>) -> tensor<3xf64> {
    %2 = ops.multiply %0, %0 : tensor<3xf64>
    %3 = ops.matmul %1, %2 : (tensor<3x3xf64>, tensor<3xf64>) -> tensor<3xf64>
    func.return %3 : tensor<3xf64>
  }
  func.func private @lambda_9(%0: tensor<3xf64>, %1: tensor<3xf64>, %2: tensor<3x3xf64>) -> tensor<3xf64> {
    %3 = func.call @alone_20(%1, %2) : (tensor<3xf64>, tensor<3x3xf64>) -> tensor<3xf64>
    %4, %5 = ops.vjp @alone_20(%1, %2) wrt [0] with (%0) : (tensor<3xf64>, tensor<3x3xf64>, tensor<3xf64>) -> (tensor<3xf64>, tensor<3xf64>)
    func.return %5 : tensor<3xf64>
  }
  func.func private @cubes_17(%0: tensor<3xf64>) -> tensor<f64> {
    %1 = ops.constant 3 : i64
    %2 = ops.pow %0, %1 : (tensor<3xf64>, i64) -> tensor<3xf64>
    %3 = ops.sum %2 : (tensor<3xf64>) -> tensor<f64>
    func.return %3 : tensor<f64>
  }
  func.func private @alone_19(%0: tensor<3xf64>) -> tensor<f64> {
    %1 = ops.constant 3 : i64
    %2 = ops.pow %0, %1 : (tensor<3xf64>, i64) -> tensor<3xf64>
    %3 = ops.sum %2 : (tensor<3xf64>) -> tensor<f64>
    func.return %3 : tensor<f64>
  }
  func.func private @lambda_18(%0: tensor<f64>, %1: tensor<3xf64>) -> tensor<3xf64> {
    %2 = func.call @alone_19(%1) : (tensor<3xf64>) -> tensor<f64>
    %3, %4 = ops.vjp @alone_19(%1) wrt [0] with (%0) : (tensor<3xf64>, tensor<f64>) -> (tensor<f64>, tensor<3xf64>)
    func.return %4 : tensor<3xf64>
  }
  func.func private @cubes_10(%0: tensor<3xf64>) -> tensor<3xf64> {
    %1 = func.call @cubes_17(%0) : (tensor<3xf64>) -> tensor<f64>
    %2 = ops.eye {N = 1, dtype = f64} : tensor<1x1xf64>
    %3 = ops.reshape %2 {shape = 1} : (tensor<1x1xf64>) -> tensor<1xf64>
    %4 = ops.vmap @lambda_18(%3, %0) wrt [0] : (tensor<1xf64>, tensor<3xf64>) -> tensor<1x3xf64>
    %5 = ops.reshape %4 {shape = [3]} : (tensor<1x3xf64>) -> tensor<3xf64>
    func.return %5 : tensor<3xf64>
  }
  func.func private @cubes_14(%0: tensor<3xf64>) -> tensor<f64> {
    %1 = ops.constant 3 : i64
    %2 = ops.pow %0, %1 : (tensor<3xf64>, i64) -> tensor<3xf64>
    %3 = ops.sum %2 : (tensor<3xf64>) -> tensor<f64>
    func.return %3 : tensor<f64>
  }
  func.func private @alone_16(%0: tensor<3xf64>) -> tensor<f64> {
    %1 = ops.constant 3 : i64
    %2 = ops.pow %0, %1 : (tensor<3xf64>, i64) -> tensor<3xf64>
    %3 = ops.sum %2 : (tensor<3xf64>) -> tensor<f64>
    func.return %3 : tensor<f64>
  }
  func.func private @lambda_15(%0: tensor<f64>, %1: tensor<3xf64>) -> tensor<3xf64> {
    %2 = func.call @alone_16(%1) : (tensor<3xf64>) -> tensor<f64>
    %3, %4 = ops.vjp @alone_16(%1) wrt [0] with (%0) : (tensor<3xf64>, tensor<f64>) -> (tensor<f64>, tensor<3xf64>)
    func.return %4 : tensor<3xf64>
  }
  func.func private @alone_13(%0: tensor<3xf64>) -> tensor<3xf64> {
    %1 = func.call @cubes_14(%0) : (tensor<3xf64>) -> tensor<f64>
    %2 = ops.eye {N = 1, dtype = f64} : tensor<1x1xf64>
    %3 = ops.reshape %2 {shape = 1} : (tensor<1x1xf64>) -> tensor<1xf64>
    %4 = ops.vmap @lambda_15(%3, %0) wrt [0] : (tensor<1xf64>, tensor<3xf64>) -> tensor<1x3xf64>
    %5 = ops.reshape %4 {shape = [3]} : (tensor<1x3xf64>) -> tensor<3xf64>
    func.return %5 : tensor<3xf64>
  }
  func.func private @lambda_11(%0: tensor<3xf64>, %1: tensor<3xf64>) -> tensor<3xf64> {
    %2, %3 = ops.jvp @alone_13(%1) wrt [0] with (%0) : (tensor<3xf64>, tensor<3xf64>) -> (tensor<3xf64>, tensor<3xf64>)
    func.return %3 : tensor<3xf64>
  }
  func.func private @lambda_12(%0: tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, %1: tensor<3xf64>, %2: tensor<3xf64>) -> tensor<f64> {
    %3 = ops.matmul %0, %1 : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3xf64>) -> tensor<3xf64>
    %4 = ops.matmul %2, %3 : (tensor<3xf64>, tensor<3xf64>) -> tensor<f64>
    func.return %4 : tensor<f64>
  }
  func.func @main(%0: tensor<3xf64>, %1: tensor<3xf64>, %2: tensor<3x3xf64>, %3: tensor<3x3xf64>, %4: tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> (tensor<3xf64>, tensor<f64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) {
    %5 = ops.grad @product_1(%1, %0) wrt [0] : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %6 = func.call @cubes_2(%0) : (tensor<3xf64>) -> tensor<f64>
    %7 = ops.grad @cubes_2(%0) wrt [0] : (tensor<3xf64>) -> tensor<3xf64>
    %8 = ops.grad @lambda_3(%0) wrt [0] : (tensor<3xf64>) -> tensor<3xf64>
    %9 = func.call @lambda_4(%0, %3) : (tensor<3xf64>, tensor<3x3xf64>) -> tensor<3xf64>
    %10, %11 = ops.vjp @lambda_4(%0, %3) wrt [0] with (%1) : (tensor<3xf64>, tensor<3x3xf64>, tensor<3xf64>) -> (tensor<3xf64>, tensor<3xf64>)
    %12, %13 = ops.jvp @sin_5(%0) wrt [0] with (%1) : (tensor<3xf64>, tensor<3xf64>) -> (tensor<3xf64>, tensor<3xf64>)
    %14, %15 = ops.jvp @cubes_6(%0) wrt [0] with (%1) : (tensor<3xf64>, tensor<3xf64>) -> (tensor<3xf64>, tensor<3xf64>)
    %16 = ops.transpose %3 {axes = [1, 0]} : tensor<3x3xf64>
    %17 = ops.vmap @lambda_7(%16, %0) wrt [0] : (tensor<3x3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %18 = func.call @lambda_8(%0, %3) : (tensor<3xf64>, tensor<3x3xf64>) -> tensor<3xf64>
    %19 = ops.eye {N = 3, dtype = f64} : tensor<3x3xf64>
    %20 = ops.reshape %19 {shape = [3, 3]} : tensor<3x3xf64>
    %21 = ops.vmap @lambda_9(%20, %0, %3) wrt [0] : (tensor<3x3xf64>, tensor<3xf64>, tensor<3x3xf64>) -> tensor<3x3xf64>
    %22 = ops.reshape %21 {shape = [3, 3]} : tensor<3x3xf64>
    %23 = func.call @cubes_10(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %24 = ops.eye {N = 3, dtype = f64} : tensor<3x3xf64>
    %25 = ops.reshape %24 {shape = [3, 3]} : tensor<3x3xf64>
    %26 = ops.vmap @lambda_11(%25, %0) wrt [0] : (tensor<3x3xf64>, tensor<3xf64>) -> tensor<3x3xf64>
    %27 = ops.transpose %26 {axes = [1, 0]} : tensor<3x3xf64>
    %28 = ops.reshape %27 {shape = [3, 3]} : tensor<3x3xf64>
    %29 = ops.grad @lambda_12(%4, %1, %0) wrt [0] : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3xf64>, tensor<3xf64>) -> tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    func.return %5, %6, %8, %11, %13, %15, %17, %22, %28, %29 : tensor<3xf64>, tensor<f64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
  }
}
