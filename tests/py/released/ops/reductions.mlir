builtin.module {
  func.func @main(%0: tensor<3xf64>, %1: tensor<3xf64>, %2: tensor<3xcomplex<f32>>, %3: tensor<3xi1>, %4: tensor<3x3xf64>, %5: tensor<3x3xf64>) -> (tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xi64>, tensor<3xi64>, tensor<3x3xf64>, tensor<3x3xi64>, tensor<1x1xf64>, tensor<f64>, tensor<i1>, tensor<i1>, tensor<f64>, tensor<f64>, tensor<3xf64>, tensor<f64>, tensor<f64>, tensor<3x3xf64>, tensor<complex<f32>>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3xf64>) {
    %6 = ops.sum %5 {axis = 1} : (tensor<3x3xf64>) -> tensor<3xf64>
    %7 = ops.mean %5 {axis = 1} : (tensor<3x3xf64>) -> tensor<3xf64>
    %8 = ops.max %5 {axis = 1} : (tensor<3x3xf64>) -> tensor<3xf64>
    %9 = ops.min %5 {axis = 1} : (tensor<3x3xf64>) -> tensor<3xf64>
    %10 = ops.prod %5 {axis = 1} : (tensor<3x3xf64>) -> tensor<3xf64>
    %11 = ops.cumsum %5 {axis = 1} : tensor<3x3xf64>
    %12 = ops.cumprod %5 {axis = 1} : tensor<3x3xf64>
    %13 = ops.var %5 {axis = 1} : (tensor<3x3xf64>) -> tensor<3xf64>
    %14 = ops.std %5 {axis = 1} : (tensor<3x3xf64>) -> tensor<3xf64>
    %15 = ops.argmax %5 {axis = 1} : (tensor<3x3xf64>) -> tensor<3xi64>
    %16 = ops.argmin %5 {axis = 1} : (tensor<3x3xf64>) -> tensor<3xi64>
    %17 = ops.sort %5 {axis = 1} : tensor<3x3xf64>
    %18 = ops.argsort %5 {axis = 1} : (tensor<3x3xf64>) -> tensor<3x3xi64>
    %19 = ops.sum %5 {keepdims = true} : (tensor<3x3xf64>) -> tensor<1x1xf64>
    %20 = ops.var %1 {ddof = 1} : (tensor<3xf64>) -> tensor<f64>
    %21 = ops.any %3 : (tensor<3xi1>) -> tensor<i1>
    %22 = ops.all %3 : (tensor<3xi1>) -> tensor<i1>
    %23 = ops.norm %1 : (tensor<3xf64>) -> tensor<f64>
    %24 = ops.norm %1 {ord = 1} : (tensor<3xf64>) -> tensor<f64>
    %25 = ops.norm %5 {axis = 0} : (tensor<3x3xf64>) -> tensor<3xf64>
    %26 = ops.norm %1 {ord = 0x7ff0000000000000 : f64} : (tensor<3xf64>) -> tensor<f64>
    %27 = ops.trace %5 : (tensor<3x3xf64>) -> tensor<f64>
    %28 = ops.matmul %4, %5 : tensor<3x3xf64>
    %29 = ops.vdot %2, %2 : (tensor<3xcomplex<f32>>, tensor<3xcomplex<f32>>) -> tensor<complex<f32>>
    %30 = ops.einsum %4, %5 {subscripts = "ij,kj->ik"} : tensor<3x3xf64>
    %31 = ops.tensordot %4, %5 {axes = 1} : tensor<3x3xf64>
    %32 = ops.outer %0, %1 : (tensor<3xf64>, tensor<3xf64>) -> tensor<3x3xf64>
    %33 = ops.logsumexp %5 {axis = 0} : (tensor<3x3xf64>) -> tensor<3xf64>
    func.return %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33 : tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xi64>, tensor<3xi64>, tensor<3x3xf64>, tensor<3x3xi64>, tensor<1x1xf64>, tensor<f64>, tensor<i1>, tensor<i1>, tensor<f64>, tensor<f64>, tensor<3xf64>, tensor<f64>, tensor<f64>, tensor<3x3xf64>, tensor<complex<f32>>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3xf64>
  }
}
