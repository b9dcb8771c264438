builtin.module {
  func.func @main(%0: tensor<3xf64>, %1: tensor<3xf64>, %2: tensor<3x3xf64>, %3: i64, %4: i1) -> (tensor<3xf64>, tensor<3x3xf64>, tensor<2x3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>) {
    %5 = prim.constant 0 : i64
    %6 = prim.maximum %3, %5 : i64
    %7, %8 = prim.scan %0, %6 {carries = 1, shape = ["?"], reverse = false} : (tensor<3xf64>, i64) -> (tensor<3xf64>, tensor<?x3xf64>) {
    ^bb0(%9: i64, %10: tensor<3xf64>):
      %11 = prim.multiply %10, %1 : tensor<3xf64>
      %12 = prim.from_scalar %9 : (i64) -> tensor<i64>
      %13 = prim.convert %12 {dtype = f64} : (tensor<i64>) -> tensor<f64>
      %14 = prim.add %11, %13 : (tensor<3xf64>, tensor<f64>) -> tensor<3xf64>
      prim.yield %14, %10 : (tensor<3xf64>, tensor<3xf64>) -> ()
    }
    %15, %16, %17 = prim.scan %0, %2 {carries = 1, shape = [3], reverse = false} : (tensor<3xf64>, tensor<3x3xf64>) -> (tensor<3xf64>, tensor<3x3xf64>, tensor<3x3xf64>) {
    ^bb0(%18: i64, %19: tensor<3xf64>, %20: tensor<3xf64>):
      %21 = prim.add %19, %20 : tensor<3xf64>
      %22 = prim.multiply %19, %20 : tensor<3xf64>
      prim.yield %21, %22, %19 : (tensor<3xf64>, tensor<3xf64>, tensor<3xf64>) -> ()
    }
    %23, %24 = prim.scan %0 {carries = 1, shape = [2], reverse = true} : (tensor<3xf64>) -> (tensor<3xf64>, tensor<2x3xf64>) {
    ^bb0(%25: i64, %26: tensor<3xf64>):
      %27 = prim.constant dense<2.0> : tensor<f64>
      %28 = prim.multiply %26, %27 : (tensor<3xf64>, tensor<f64>) -> tensor<3xf64>
      prim.yield %28, %26 : (tensor<3xf64>, tensor<3xf64>) -> ()
    }
    %29 = prim.reduce %0 {combiner = "sum", keep = []} : (tensor<3xf64>) -> tensor<f64>
    %30 = prim.constant dense<10.0> : tensor<f64>
    %31 = prim.less %29, %30 : (tensor<f64>, tensor<f64>) -> tensor<i1>
    %32 = prim.while %31, %0 : (tensor<i1>, tensor<3xf64>) -> tensor<3xf64> {
    ^bb0(%33: tensor<3xf64>):
      %34 = prim.constant dense<2.0> : tensor<f64>
      %35 = prim.constant dense<10.0> : tensor<f64>
      %36 = prim.multiply %34, %33 : (tensor<f64>, tensor<3xf64>) -> tensor<3xf64>
      %37 = prim.reduce %36 {combiner = "sum", keep = []} : (tensor<3xf64>) -> tensor<f64>
      %38 = prim.less %37, %35 : (tensor<f64>, tensor<f64>) -> tensor<i1>
      prim.yield %38, %36 : (tensor<i1>, tensor<3xf64>) -> ()
    }
    %39 = prim.cond %4, %0, %1 : (i1, tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64> {
    ^bb0(%40: tensor<3xf64>, %41: tensor<3xf64>):
      %42 = prim.multiply %40, %41 : tensor<3xf64>
      prim.yield %42 : (tensor<3xf64>) -> ()
    } {
    ^bb0(%43: tensor<3xf64>, %44: tensor<3xf64>):
      %45 = prim.negative %43 : tensor<3xf64>
      prim.yield %45 : (tensor<3xf64>) -> ()
    }
    %46 = prim.constant dense<1.0> : tensor<f64>
    %47 = prim.broadcast %46 {axes = [], shape = [3]} : (tensor<f64>) -> tensor<3xf64>
    %48 = prim.after %0, %47 : tensor<3xf64>
    %49 = prim.cos %48 : tensor<3xf64>
    %50, %51 = prim.scan %1, %6 {carries = 1, shape = ["?"], reverse = false} : (tensor<3xf64>, i64) -> (tensor<3xf64>, tensor<?x3xf64>) {
    ^bb0(%52: i64, %53: tensor<3xf64>):
      %54 = prim.multiply %53, %0 : tensor<3xf64>
      prim.yield %54, %53 : (tensor<3xf64>, tensor<3xf64>) -> ()
    }
    %55 = prim.constant dense<0.0> : tensor<f64>
    %56 = prim.broadcast %55 {axes = [], shape = [3]} : (tensor<f64>) -> tensor<3xf64>
    %57, %58, %59, %60 = prim.scan %47, %56, %51, %6 {carries = 2, shape = ["?"], reverse = true} : (tensor<3xf64>, tensor<3xf64>, tensor<?x3xf64>, i64) -> (tensor<3xf64>, tensor<3xf64>, tensor<?x3xf64>, tensor<?x3xf64>) {
    ^bb0(%61: i64, %62: tensor<3xf64>, %63: tensor<3xf64>, %64: tensor<3xf64>):
      %65 = prim.scale %62, %64 : tensor<3xf64>
      %66 = prim.scale %62, %0 : tensor<3xf64>
      %67 = prim.add %63, %65 : tensor<3xf64>
      prim.yield %66, %67, %62, %63 : (tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>) -> ()
    }
    func.return %7, %16, %24, %32, %39, %49, %0, %58 : tensor<3xf64>, tensor<3x3xf64>, tensor<2x3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>
  }
}
