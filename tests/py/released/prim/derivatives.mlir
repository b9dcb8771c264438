builtin.module {
  func.func @main(%0: tensor<3xf64>, %1: tensor<3xf64>, %2: tensor<3x3xf64>, %3: tensor<3x3xf64>, %4: tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> (tensor<3xf64>, tensor<f64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) {
    %5 = prim.multiply %0, %1 : tensor<3xf64>
    %6 = prim.constant dense<1.0> : tensor<f64>
    %7 = prim.scale %1, %0 : tensor<3xf64>
    %8 = prim.add %5, %7 : tensor<3xf64>
    %9 = prim.constant dense<3.0> : tensor<f64>
    %10 = prim.pow %0, %9 : (tensor<3xf64>, tensor<f64>) -> tensor<3xf64>
    %11 = prim.reduce %10 {combiner = "sum", keep = []} : (tensor<3xf64>) -> tensor<f64>
    %12 = prim.broadcast %0 {axes = [1], shape = [3, 3]} : (tensor<3xf64>) -> tensor<3x3xf64>
    %13 = prim.broadcast %1 {axes = [0], shape = [3, 3]} : (tensor<3xf64>) -> tensor<3x3xf64>
    %14 = prim.product %13, %3 : tensor<3x3xf64>
    %15 = prim.reduce %14 {combiner = "sum", keep = [1]} : (tensor<3x3xf64>) -> tensor<3xf64>
    %16 = prim.cos %0 : tensor<3xf64>
    %17 = prim.scale %1, %16 : tensor<3xf64>
    %18 = prim.constant dense<2.0> : tensor<f64>
    %19 = prim.scale %9, %18 : tensor<f64>
    %20 = prim.pow_term %19, %0, %9 {less = 2} : (tensor<f64>, tensor<3xf64>, tensor<f64>) -> tensor<3xf64>
    %21 = prim.scale %1, %20 : tensor<3xf64>
    %22 = prim.broadcast %3 {axes = [1, 0], shape = [3, 3]} : tensor<3x3xf64>
    %23 = prim.product %22, %12 : tensor<3x3xf64>
    %24 = prim.reduce %23 {combiner = "sum", keep = [0]} : (tensor<3x3xf64>) -> tensor<3xf64>
    %25 = prim.iota {shape = [3]} : tensor<3xi64>
    %26 = prim.broadcast %25 {axes = [1], shape = [3, 3]} : (tensor<3xi64>) -> tensor<3x3xi64>
    %27 = prim.broadcast %25 {axes = [0], shape = [3, 3]} : (tensor<3xi64>) -> tensor<3x3xi64>
    %28 = prim.subtract %26, %27 : tensor<3x3xi64>
    %29 = prim.constant dense<0> : tensor<i64>
    %30 = prim.equal %28, %29 : (tensor<3x3xi64>, tensor<i64>) -> tensor<3x3xi1>
    %31 = prim.convert %30 {dtype = f64} : (tensor<3x3xi1>) -> tensor<3x3xf64>
    %32 = prim.multiply %18, %0 : (tensor<f64>, tensor<3xf64>) -> tensor<3xf64>
    %33 = prim.broadcast %31 {axes = [0, 1], shape = [3, 3, 3]} : (tensor<3x3xf64>) -> tensor<3x3x3xf64>
    %34 = prim.broadcast %3 {axes = [1, 2], shape = [3, 3, 3]} : (tensor<3x3xf64>) -> tensor<3x3x3xf64>
    %35 = prim.product %33, %34 : tensor<3x3x3xf64>
    %36 = prim.reduce %35 {combiner = "sum", keep = [0, 2]} : (tensor<3x3x3xf64>) -> tensor<3x3xf64>
    %37 = prim.broadcast %32 {axes = [1], shape = [3, 3]} : (tensor<3xf64>) -> tensor<3x3xf64>
    %38 = prim.scale %36, %37 : tensor<3x3xf64>
    %39 = prim.iota {shape = [1]} : tensor<1xi64>
    %40 = prim.broadcast %39 {axes = [1], shape = [1, 1]} : (tensor<1xi64>) -> tensor<1x1xi64>
    %41 = prim.broadcast %39 {axes = [0], shape = [1, 1]} : (tensor<1xi64>) -> tensor<1x1xi64>
    %42 = prim.subtract %40, %41 : tensor<1x1xi64>
    %43 = prim.equal %42, %29 : (tensor<1x1xi64>, tensor<i64>) -> tensor<1x1xi1>
    %44 = prim.convert %43 {dtype = f64} : (tensor<1x1xi1>) -> tensor<1x1xf64>
    %45 = prim.reshape %44 {shape = []} : (tensor<1x1xf64>) -> tensor<f64>
    %46 = prim.broadcast %20 {axes = [1], shape = [3, 3]} : (tensor<3xf64>) -> tensor<3x3xf64>
    %47 = prim.scale %31, %46 : tensor<3x3xf64>
    %48 = prim.scale %47, %45 : (tensor<3x3xf64>, tensor<f64>) -> tensor<3x3xf64>
    %49 = prim.broadcast %48 {axes = [1, 0], shape = [3, 3]} : tensor<3x3xf64>
    %50 = prim.pattern_of %4 : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> !prim.pattern<3, 3>
    %51 = prim.coordinate %50 {axis = 0} : (!prim.pattern<3, 3>) -> tensor<?xi32>
    %52 = prim.coordinate %50 {axis = 1} : (!prim.pattern<3, 3>) -> tensor<?xi32>
    %53 = prim.gather %1, %52 : (tensor<3xf64>, tensor<?xi32>) -> tensor<?xf64>
    %54 = prim.product %6, %0 : (tensor<f64>, tensor<3xf64>) -> tensor<3xf64>
    %55 = prim.gather %54, %51 : (tensor<3xf64>, tensor<?xi32>) -> tensor<?xf64>
    %56 = prim.product %55, %53 : tensor<?xf64>
    %57 = prim.assemble %50, %56 {format = "csr"} : (!prim.pattern<3, 3>, tensor<?xf64>) -> tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    func.return %8, %11, %0, %15, %17, %21, %24, %38, %49, %57 : tensor<3xf64>, tensor<f64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
  }
}
