builtin.module {
  func.func @main(%0: tensor<3xf64>, %1: tensor<3xf64>, %2: tensor<3x3xf64>, %3: tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> (tensor<3xf64>, tensor<3x3xf64>, tensor<3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) {
    %4 = prim.factor %2 : (tensor<3x3xf64>) -> i64
    %5 = prim.constant -2 : i64
    %6 = prim.not_equal %4, %5 : (i64, i64) -> i1
    prim.check %6 {error = "LinAlgError", message = "the matrix has an infinite or NaN element", where = "<string>:1: solve(float64[3, 3], float64[3])"} : (i1) -> ()
    %7 = prim.constant -1 : i64
    %8 = prim.not_equal %4, %7 : (i64, i64) -> i1
    prim.check %8 {error = "LinAlgError", message = "the matrix is singular to the precision of float64", where = "<string>:1: solve(float64[3, 3], float64[3])"} : (i1) -> ()
    %9 = prim.substitute %4, %1 {adjoint = false} : (i64, tensor<3xf64>) -> tensor<3xf64>
    %10 = prim.pattern_of %3 : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> !prim.pattern<3, 3>
    %11 = prim.values_of %3 : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> tensor<?xf64>
    %12 = prim.factor %11, %10 : (tensor<?xf64>, !prim.pattern<3, 3>) -> i64
    %13 = prim.not_equal %12, %5 : (i64, i64) -> i1
    prim.check %13 {error = "LinAlgError", message = "the matrix has an infinite or NaN element", where = "<string>:1: solve(csr float64[3, 3], float64[3, 3])"} : (i1) -> ()
    %14 = prim.not_equal %12, %7 : (i64, i64) -> i1
    prim.check %14 {error = "LinAlgError", message = "the matrix is singular to the precision of float64", where = "<string>:1: solve(csr float64[3, 3], float64[3, 3])"} : (i1) -> ()
    %15 = prim.substitute %12, %2 {adjoint = false} : (i64, tensor<3x3xf64>) -> tensor<3x3xf64>
    %16 = prim.constant dense<1.0> : tensor<f64>
    %17 = prim.product %16, %0 : (tensor<f64>, tensor<3xf64>) -> tensor<3xf64>
    %18 = prim.substitute %4, %17 {adjoint = true} : (i64, tensor<3xf64>) -> tensor<3xf64>
    prim.check %13 {error = "LinAlgError", message = "the matrix has an infinite or NaN element", where = "<string>:1: solve(csr float64[3, 3], float64[3])"} : (i1) -> ()
    prim.check %14 {error = "LinAlgError", message = "the matrix is singular to the precision of float64", where = "<string>:1: solve(csr float64[3, 3], float64[3])"} : (i1) -> ()
    %19 = prim.substitute %12, %1 {adjoint = false} : (i64, tensor<3xf64>) -> tensor<3xf64>
    %20 = prim.coordinate %10 {axis = 0} : (!prim.pattern<3, 3>) -> tensor<?xi32>
    %21 = prim.coordinate %10 {axis = 1} : (!prim.pattern<3, 3>) -> tensor<?xi32>
    %22 = prim.gather %19, %21 : (tensor<3xf64>, tensor<?xi32>) -> tensor<?xf64>
    %23 = prim.substitute %12, %17 {adjoint = true} : (i64, tensor<3xf64>) -> tensor<3xf64>
    %24 = prim.negative %23 : tensor<3xf64>
    %25 = prim.gather %24, %20 : (tensor<3xf64>, tensor<?xi32>) -> tensor<?xf64>
    %26 = prim.product %25, %22 : tensor<?xf64>
    %27 = prim.assemble %10, %26 {format = "csr"} : (!prim.pattern<3, 3>, tensor<?xf64>) -> tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    func.return %9, %15, %18, %27 : tensor<3xf64>, tensor<3x3xf64>, tensor<3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
  }
}
