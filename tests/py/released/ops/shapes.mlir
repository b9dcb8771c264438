builtin.module {
  func.func @main(%0: tensor<3xf64>, %1: tensor<3xf64>, %2: tensor<3xi64>, %3: tensor<3x3xf64>, %4: tensor<3x3xf64>, %5: f64) -> (tensor<3x3xf64>, tensor<9xf64>, tensor<2x2xf64>, tensor<3x1xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3xf64>, tensor<3x1xf64>, tensor<2x3xf64>, tensor<6xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3x1xf64>, tensor<6xf64>, tensor<3x2xf64>, tensor<1x3xf64>, tensor<2xf64>, tensor<3x3xf64>, tensor<6xf64>, tensor<2xf64>, tensor<2xf64>, tensor<2x1xf64>, tensor<2xi8>, tensor<3xf64>, tensor<3xi64>, tensor<3x3xf64>, tensor<2x3xf64>, tensor<4xi64>, tensor<4xf64>, tensor<3xf64>, tensor<3xf64>) {
    %6 = ops.transpose %4 : tensor<3x3xf64>
    %7 = ops.reshape %4 {shape = -1} : (tensor<3x3xf64>) -> tensor<9xf64>
    %8 = ops.getitem %4 {key = "1:, ::-2"} : (tensor<3x3xf64>) -> tensor<2x2xf64>
    %9 = ops.getitem %4, %2 {key = "?, None, ..., 0"} : (tensor<3x3xf64>, tensor<3xi64>) -> tensor<3x1xf64>
    %10 = ops.permute_dims %4 {axes = [1, 0]} : tensor<3x3xf64>
    %11 = ops.swapaxes %4 {axis1 = 0, axis2 = 1} : tensor<3x3xf64>
    %12 = ops.matrix_transpose %4 : tensor<3x3xf64>
    %13 = ops.getitem %4 {key = ":1"} : (tensor<3x3xf64>) -> tensor<1x3xf64>
    %14 = ops.squeeze %13 {axis = 0} : (tensor<1x3xf64>) -> tensor<3xf64>
    %15 = ops.expand_dims %0 {axis = 1} : (tensor<3xf64>) -> tensor<3x1xf64>
    %16 = ops.broadcast_to %0 {shape = [2, 3]} : (tensor<3xf64>) -> tensor<2x3xf64>
    %17 = ops.tile %0 {reps = 2} : (tensor<3xf64>) -> tensor<6xf64>
    %18 = ops.flip %4 {axis = 1} : tensor<3x3xf64>
    %19 = ops.take %4, %2 {axis = 1} : (tensor<3x3xf64>, tensor<3xi64>) -> tensor<3x3xf64>
    %20 = ops.getitem %2 {key = ":, None"} : (tensor<3xi64>) -> tensor<3x1xi64>
    %21 = ops.take_along_axis %4, %20 {axis = 1} : (tensor<3x3xf64>, tensor<3x1xi64>) -> tensor<3x1xf64>
    %22 = ops.concat %0, %1 : (tensor<3xf64>, tensor<3xf64>) -> tensor<6xf64>
    %23 = ops.stack %0, %1 {axis = 1} : (tensor<3xf64>, tensor<3xf64>) -> tensor<3x2xf64>
    %24, %25, %26 = ops.split %4 {sections = 3} : (tensor<3x3xf64>) -> (tensor<1x3xf64>, tensor<1x3xf64>, tensor<1x3xf64>)
    %27, %28 = ops.split %0 {sections = [1]} : (tensor<3xf64>) -> (tensor<1xf64>, tensor<2xf64>)
    %29 = ops.constant 1 : i64
    %30 = ops.roll %4, %29 {axis = 0} : (tensor<3x3xf64>, i64) -> tensor<3x3xf64>
    %31 = ops.pad %0, %5 {pad_width = [1, 2]} : (tensor<3xf64>, f64) -> tensor<6xf64>
    %32 = ops.diagonal %4 {offset = 1} : (tensor<3x3xf64>) -> tensor<2xf64>
    %33 = ops.full %5 {shape = [2]} : (f64) -> tensor<2xf64>
    %34 = ops.zeros {shape = [2, 1]} : tensor<2x1xf64>
    %35 = ops.ones {shape = 2, dtype = i8} : tensor<2xi8>
    %36 = ops.full_like %0, %5 : (tensor<3xf64>, f64) -> tensor<3xf64>
    %37 = ops.zeros_like %2 : tensor<3xi64>
    %38 = ops.ones_like %4 : tensor<3x3xf64>
    %39 = ops.eye {N = 2, M = 3, k = 1} : tensor<2x3xf64>
    %40 = ops.constant 1 : i64
    %41 = ops.constant 2 : i64
    %42 = ops.arange %40, %41 {length = 4, dtype = i64} : (i64, i64) -> tensor<4xi64>
    %43 = ops.constant 0 : i64
    %44 = ops.linspace %43, %5 {num = 4} : (i64, f64) -> tensor<4xf64>
    %45 = ops.at_add %0, %1, %2 {key = "?"} : (tensor<3xf64>, tensor<3xf64>, tensor<3xi64>) -> tensor<3xf64>
    %46 = ops.at_set %0, %5 {key = "1:"} : (tensor<3xf64>, f64) -> tensor<3xf64>
    func.return %6, %7, %8, %9, %10, %11, %12, %14, %15, %16, %17, %18, %19, %21, %22, %23, %25, %28, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %42, %44, %45, %46 : tensor<3x3xf64>, tensor<9xf64>, tensor<2x2xf64>, tensor<3x1xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3xf64>, tensor<3x1xf64>, tensor<2x3xf64>, tensor<6xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3x1xf64>, tensor<6xf64>, tensor<3x2xf64>, tensor<1x3xf64>, tensor<2xf64>, tensor<3x3xf64>, tensor<6xf64>, tensor<2xf64>, tensor<2xf64>, tensor<2x1xf64>, tensor<2xi8>, tensor<3xf64>, tensor<3xi64>, tensor<3x3xf64>, tensor<2x3xf64>, tensor<4xi64>, tensor<4xf64>, tensor<3xf64>, tensor<3xf64>
  }
}
