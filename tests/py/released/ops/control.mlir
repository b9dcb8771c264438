builtin.module {
  func.func private @lambda_1(%0: tensor<3xf64>) -> tensor<f64> {
    %1 = ops.checkpoint %0 : tensor<3xf64> {
    ^bb0(%2: tensor<3xf64>):
      %3 = ops.sin %2 : tensor<3xf64>
      ops.yield %3 : (tensor<3xf64>) -> ()
    }
    %4 = ops.sum %1 : (tensor<3xf64>) -> tensor<f64>
    func.return %4 : tensor<f64>
  }
  func.func private @lambda_2(%0: tensor<3xf64>) -> tensor<f64> {
    %1 = ops.custom_vjp %0 : tensor<3xf64> {
    ^bb0(%2: tensor<3xf64>):
      ops.yield %2 : (tensor<3xf64>) -> ()
    } {
    ^bb0(%3: tensor<3xf64>):
      ops.yield %3 : (tensor<3xf64>) -> ()
    } {
    ^bb0(%4: tensor<3xf64>, %5: tensor<3xf64>):
      %6 = ops.multiply %4, %5 : tensor<3xf64>
      ops.yield %6 : (tensor<3xf64>) -> ()
    }
    %7 = ops.sum %1 : (tensor<3xf64>) -> tensor<f64>
    func.return %7 : tensor<f64>
  }
  func.func private @lambda_3(%0: tensor<3xf64>, %1: i64, %2: tensor<3xf64>) -> tensor<f64> {
    %3 = ops.constant 0 : i64
    %4 = ops.fori_loop %3, %1, %2 : (i64, i64, tensor<3xf64>) -> tensor<3xf64> {
    ^bb0(%5: i64, %6: tensor<3xf64>):
      %7 = ops.multiply %6, %0 : tensor<3xf64>
      ops.yield %7 : (tensor<3xf64>) -> ()
    }
    %8 = ops.sum %4 : (tensor<3xf64>) -> tensor<f64>
    func.return %8 : tensor<f64>
  }
  func.func @main(%0: tensor<3xf64>, %1: tensor<3xf64>, %2: tensor<3x3xf64>, %3: i64, %4: i1) -> (tensor<3xf64>, tensor<3x3xf64>, tensor<2x3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>) {
    %5 = ops.constant 0 : i64
    %6 = ops.fori_loop %5, %3, %0 : (i64, i64, tensor<3xf64>) -> tensor<3xf64> {
    ^bb0(%7: i64, %8: tensor<3xf64>):
      %9 = ops.multiply %8, %1 : tensor<3xf64>
      %10 = ops.add %9, %7 : (tensor<3xf64>, i64) -> tensor<3xf64>
      ops.yield %10 : (tensor<3xf64>) -> ()
    }
    %11, %12 = ops.scan %0, %2 {carries = 1, reverse = false} : (tensor<3xf64>, tensor<3x3xf64>) -> (tensor<3xf64>, tensor<3x3xf64>) {
    ^bb0(%13: tensor<3xf64>, %14: tensor<3xf64>):
      %15 = ops.add %13, %14 : tensor<3xf64>
      %16 = ops.multiply %13, %14 : tensor<3xf64>
      ops.yield %15, %16 : (tensor<3xf64>, tensor<3xf64>) -> ()
    }
    %17, %18 = ops.scan %0 {carries = 1, reverse = true, length = [2]} : (tensor<3xf64>) -> (tensor<3xf64>, tensor<2x3xf64>) {
    ^bb0(%19: tensor<3xf64>):
      %20 = ops.constant 2 : i64
      %21 = ops.multiply %19, %20 : (tensor<3xf64>, i64) -> tensor<3xf64>
      ops.yield %21, %19 : (tensor<3xf64>, tensor<3xf64>) -> ()
    }
    %22 = ops.while_loop %0 : tensor<3xf64> {
    ^bb0(%23: tensor<3xf64>):
      %24 = ops.sum %23 : (tensor<3xf64>) -> tensor<f64>
      %25 = ops.constant 10 : i64
      %26 = ops.less %24, %25 : (tensor<f64>, i64) -> tensor<i1>
      ops.yield %26 : (tensor<i1>) -> ()
    } {
    ^bb0(%27: tensor<3xf64>):
      %28 = ops.constant 2 : i64
      %29 = ops.multiply %28, %27 : (i64, tensor<3xf64>) -> tensor<3xf64>
      ops.yield %29 : (tensor<3xf64>) -> ()
    }
    %30 = ops.cond %4, %0 : (i1, tensor<3xf64>) -> tensor<3xf64> {
    ^bb0(%31: tensor<3xf64>):
      %32 = ops.multiply %31, %1 : tensor<3xf64>
      ops.yield %32 : (tensor<3xf64>) -> ()
    } {
    ^bb0(%33: tensor<3xf64>):
      %34 = ops.negative %33 : tensor<3xf64>
      ops.yield %34 : (tensor<3xf64>) -> ()
    }
    %35 = ops.grad @lambda_1(%0) wrt [0] : (tensor<3xf64>) -> tensor<3xf64>
    %36 = ops.grad @lambda_2(%0) wrt [0] : (tensor<3xf64>) -> tensor<3xf64>
    %37 = ops.grad @lambda_3(%0, %3, %1) wrt [0] : (tensor<3xf64>, i64, tensor<3xf64>) -> tensor<3xf64>
    func.return %6, %12, %18, %22, %30, %35, %36, %37 : tensor<3xf64>, tensor<3x3xf64>, tensor<2x3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>
  }
}
