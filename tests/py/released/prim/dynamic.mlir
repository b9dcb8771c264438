builtin.module {
  func.func @main(%0: tensor<?xf64>, %1: tensor<?x?xf64>, %2: tensor<?x?xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> (tensor<?xf64>, tensor<?xf64>, tensor<?xf64>, tensor<?xf64>, tensor<?xf64>, tensor<?x2xf64>, tensor<?xi64>, tensor<?xf64>) {
    %3 = prim.dim %0 {axis = 0} : (tensor<?xf64>) -> i64
    %4 = prim.dim %1 {axis = 0} : (tensor<?x?xf64>) -> i64
    %5 = prim.dim %1 {axis = 1} : (tensor<?x?xf64>) -> i64
    %6 = prim.dim %2 {axis = 0} : (tensor<?x?xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> i64
    %7 = prim.dim %2 {axis = 1} : (tensor<?x?xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> i64
    %8 = prim.equal %7, %3 : (i64, i64) -> i1
    prim.check %8, %7, %3 {error = "ValueError", message = "the extents {} and {} do not match", where = "<string>:1: matmul(csr float64[?, ?], float64[?])"} : (i1, i64, i64) -> ()
    %9 = prim.pattern_of %2 : (tensor<?x?xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> !prim.pattern<?, ?>
    %10 = prim.values_of %2 : (tensor<?x?xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> tensor<?xf64>
    %11 = prim.reshape %0, %7 {shape = ["?"]} : (tensor<?xf64>, i64) -> tensor<?xf64>
    %12 = prim.coordinate %9 {axis = 0} : (!prim.pattern<?, ?>) -> tensor<?xi64>
    %13 = prim.coordinate %9 {axis = 1} : (!prim.pattern<?, ?>) -> tensor<?xi64>
    %14 = prim.gather %11, %13 : (tensor<?xf64>, tensor<?xi64>) -> tensor<?xf64>
    %15 = prim.product %10, %14 : tensor<?xf64>
    %16 = prim.scatter %15, %12, %6 {combiner = "sum", shape = ["?"]} : (tensor<?xf64>, tensor<?xi64>, i64) -> tensor<?xf64>
    %17 = prim.reduce %1 {combiner = "sum", keep = [1]} : (tensor<?x?xf64>) -> tensor<?xf64>
    %18 = prim.convert %4 {dtype = f64} : (i64) -> f64
    %19 = prim.from_scalar %18 : (f64) -> tensor<f64>
    %20 = prim.divide %17, %19 : (tensor<?xf64>, tensor<f64>) -> tensor<?xf64>
    %21 = prim.constant 1 : i64
    %22 = prim.constant 0 : i64
    %23 = prim.minimum %21, %3 : i64
    %24 = prim.subtract %3, %23 : i64
    %25 = prim.maximum %24, %22 : i64
    %26 = prim.slice %0, %25, %23 {starts = ["?"], steps = [1], shape = ["?"]} : (tensor<?xf64>, i64, i64) -> tensor<?xf64>
    %27 = prim.constant -1 : i64
    %28 = prim.add %27, %3 : i64
    %29 = prim.maximum %28, %22 : i64
    %30 = prim.minimum %29, %3 : i64
    %31 = prim.maximum %30, %22 : i64
    %32 = prim.slice %0, %31 {starts = [0], steps = [1], shape = ["?"]} : (tensor<?xf64>, i64) -> tensor<?xf64>
    %33 = prim.equal %25, %31 : (i64, i64) -> i1
    prim.check %33, %25, %31 {error = "ValueError", message = "the extents {} and {} do not match", where = "<string>:1: subtract(float64[?], float64[?])"} : (i1, i64, i64) -> ()
    %34 = prim.equal %31, %25 : (i64, i64) -> i1
    prim.check %34, %31, %25 {error = "ValueError", message = "the extents {} and {} do not match", where = "<string>:1: subtract(float64[?], float64[?])"} : (i1, i64, i64) -> ()
    %35 = prim.broadcast %32, %25 {axes = [0], shape = ["?"]} : (tensor<?xf64>, i64) -> tensor<?xf64>
    %36 = prim.subtract %26, %35 : tensor<?xf64>
    %37 = prim.from_scalar %3 : (i64) -> tensor<i64>
    %38 = prim.from_scalar %5 : (i64) -> tensor<i64>
    %39 = prim.multiply %37, %38 : tensor<i64>
    %40 = prim.to_scalar %39 : (tensor<i64>) -> i64
    %41 = prim.greater_equal %40, %22 : (i64, i64) -> i1
    prim.check %41, %40 {error = "ValueError", message = "an extent cannot be {}", where = "<string>:1: reshape(float64[?, ?], int)"} : (i1, i64) -> ()
    %42 = prim.multiply %4, %5 : i64
    %43 = prim.equal %42, %40 : (i64, i64) -> i1
    prim.check %43, %42 {error = "ValueError", message = "{} elements do not fill the shape (?,)", where = "<string>:1: reshape(float64[?, ?], int)"} : (i1, i64) -> ()
    %44 = prim.reshape %1, %40 {shape = ["?"]} : (tensor<?x?xf64>, i64) -> tensor<?xf64>
    %45 = prim.convert %37 {dtype = f64} : (tensor<i64>) -> tensor<f64>
    %46 = prim.divide %0, %45 : (tensor<?xf64>, tensor<f64>) -> tensor<?xf64>
    %47 = prim.greater_equal %3, %22 : (i64, i64) -> i1
    prim.check %47, %3 {error = "ValueError", message = "an extent cannot be {}", where = "<string>:1: zeros(int)"} : (i1, i64) -> ()
    %48 = prim.constant dense<0.0> : tensor<f64>
    %49 = prim.broadcast %48, %3 {axes = [], shape = ["?", 2]} : (tensor<f64>, i64) -> tensor<?x2xf64>
    %50 = prim.constant dense<0> : tensor<i64>
    %51 = prim.constant dense<1> : tensor<i64>
    %52 = prim.subtract %50, %37 : tensor<i64>
    %53 = prim.floor_divide %52, %51 : tensor<i64>
    %54 = prim.negative %53 : tensor<i64>
    %55 = prim.maximum %54, %50 : tensor<i64>
    %56 = prim.to_scalar %55 : (tensor<i64>) -> i64
    %57 = prim.greater_equal %56, %22 : (i64, i64) -> i1
    prim.check %57, %56 {error = "ValueError", message = "an extent cannot be {}", where = "<string>:1: arange(int, int, int64[])"} : (i1, i64) -> ()
    %58 = prim.iota %56 {shape = ["?"]} : (i64) -> tensor<?xi64>
    %59 = prim.concat %0, %0 {axis = 0} : tensor<?xf64>
    func.return %16, %20, %36, %44, %46, %49, %58, %59 : tensor<?xf64>, tensor<?xf64>, tensor<?xf64>, tensor<?xf64>, tensor<?xf64>, tensor<?x2xf64>, tensor<?xi64>, tensor<?xf64>
  }
}
