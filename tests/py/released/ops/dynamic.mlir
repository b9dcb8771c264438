builtin.module {
  func.func @main(%0: tensor<?xf64>, %1: tensor<?x?xf64>, %2: tensor<?x?xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> (tensor<?xf64>, tensor<?xf64>, tensor<?xf64>, tensor<?xf64>, tensor<?xf64>, tensor<?x2xf64>, tensor<?xi64>, tensor<?xf64>) {
    %3 = ops.matmul %2, %0 : (tensor<?x?xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<?xf64>) -> tensor<?xf64>
    %4 = ops.mean %1 {axis = 0} : (tensor<?x?xf64>) -> tensor<?xf64>
    %5 = ops.getitem %0 {key = "1:"} : tensor<?xf64>
    %6 = ops.getitem %0 {key = ":-1"} : tensor<?xf64>
    %7 = ops.subtract %5, %6 : tensor<?xf64>
    %8 = ops.dim %0 {axis = 0} : (tensor<?xf64>) -> i64
    %9 = ops.dim %1 {axis = 0} : (tensor<?x?xf64>) -> i64
    %10 = ops.dim %1 {axis = 1} : (tensor<?x?xf64>) -> i64
    %11 = ops.multiply %8, %10 : i64
    %12 = ops.reshape %1, %11 {shape = ["?"]} : (tensor<?x?xf64>, i64) -> tensor<?xf64>
    %13 = ops.dim %0 {axis = 0} : (tensor<?xf64>) -> i64
    %14 = ops.divide %0, %13 : (tensor<?xf64>, i64) -> tensor<?xf64>
    %15 = ops.dim %0 {axis = 0} : (tensor<?xf64>) -> i64
    %16 = ops.zeros %15 {shape = ["?", 2]} : (i64) -> tensor<?x2xf64>
    %17 = ops.dim %0 {axis = 0} : (tensor<?xf64>) -> i64
    %18 = ops.constant 0 : i64
    %19 = ops.astype %18 {dtype = i64} : (i64) -> tensor<i64>
    %20 = ops.astype %17 {dtype = i64} : (i64) -> tensor<i64>
    %21 = ops.constant 1 : i64
    %22 = ops.astype %21 {dtype = i64} : (i64) -> tensor<i64>
    %23 = ops.subtract %19, %20 : tensor<i64>
    %24 = ops.floor_divide %23, %22 : tensor<i64>
    %25 = ops.negative %24 : tensor<i64>
    %26 = ops.astype %25 {dtype = i64} : tensor<i64>
    %27 = ops.constant 0 : i64
    %28 = ops.maximum %26, %27 : (tensor<i64>, i64) -> tensor<i64>
    %29 = ops.constant 0 : i64
    %30 = ops.constant 1 : i64
    %31 = ops.arange %29, %30, %28 {length = ["?"], dtype = i64} : (i64, i64, tensor<i64>) -> tensor<?xi64>
    %32 = ops.concat %0, %0 : tensor<?xf64>
    func.return %3, %4, %7, %12, %14, %16, %31, %32 : tensor<?xf64>, tensor<?xf64>, tensor<?xf64>, tensor<?xf64>, tensor<?xf64>, tensor<?x2xf64>, tensor<?xi64>, tensor<?xf64>
  }
}
