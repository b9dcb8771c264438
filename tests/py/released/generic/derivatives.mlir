"builtin.module"() ({
  "func.func"() <{sym_name = "product_1", function_type = (tensor<3xf64>, tensor<3xf64>) -> tensor<f64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>, %1: tensor<3xf64>):
    %2 = "ops.multiply"(%1, %0) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %3 = "ops.multiply"(%2, %0) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %4 = "ops.sum"(%3) : (tensor<3xf64>) -> tensor<f64>
    "func.return"(%4) : (tensor<f64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "cubes_2", function_type = (tensor<3xf64>) -> tensor<f64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>):
    %1 = "ops.constant"() {value = dense<3> : tensor<i64>} : () -> i64
    %2 = "ops.pow"(%0, %1) : (tensor<3xf64>, i64) -> tensor<3xf64>
    %3 = "ops.sum"(%2) : (tensor<3xf64>) -> tensor<f64>
    "func.return"(%3) : (tensor<f64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "lambda_3", function_type = (tensor<3xf64>) -> tensor<f64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>):
    %1 = "ops.stop_gradient"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %2 = "ops.multiply"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %3 = "ops.sum"(%2) : (tensor<3xf64>) -> tensor<f64>
    "func.return"(%3) : (tensor<f64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "lambda_4", function_type = (tensor<3xf64>, tensor<3x3xf64>) -> tensor<3xf64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>, %1: tensor<3x3xf64>):
    %2 = "ops.matmul"(%1, %0) : (tensor<3x3xf64>, tensor<3xf64>) -> tensor<3xf64>
    "func.return"(%2) : (tensor<3xf64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "sin_5", function_type = (tensor<3xf64>) -> tensor<3xf64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>):
    %1 = "ops.sin"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    "func.return"(%1) : (tensor<3xf64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "cubes_21", function_type = (tensor<3xf64>) -> tensor<f64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>):
    %1 = "ops.constant"() {value = dense<3> : tensor<i64>} : () -> i64
    %2 = "ops.pow"(%0, %1) : (tensor<3xf64>, i64) -> tensor<3xf64>
    %3 = "ops.sum"(%2) : (tensor<3xf64>) -> tensor<f64>
    "func.return"(%3) : (tensor<f64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "cubes_6", function_type = (tensor<3xf64>) -> tensor<3xf64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>):
    %1 = "ops.grad"(%0) {callee = @cubes_21, arity = 1 : i64, wrt = [0 : i64]} : (tensor<3xf64>) -> tensor<3xf64>
    "func.return"(%1) : (tensor<3xf64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "lambda_7", function_type = (tensor<3xf64>, tensor<3xf64>) -> tensor<f64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>, %1: tensor<3xf64>):
    %2 = "ops.matmul"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<f64>
    "func.return"(%2) : (tensor<f64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "lambda_8", function_type = (tensor<3xf64>, tensor<3x3xf64>) -> tensor<3xf64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>, %1: tensor<3x3xf64>):
    %2 = "ops.multiply"(%0, %0) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %3 = "ops.matmul"(%1, %2) : (tensor<3x3xf64>, tensor<3xf64>) -> tensor<3xf64>
    "func.return"(%3) : (tensor<3xf64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "alone_20", function_type = (tensor<3xf64>, tensor<3x3xf64>) -> tensor<3xf64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>, %1: tensor<3x3xf64>):
    %2 = "ops.multiply"(%0, %0) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %3 = "ops.matmul"(%1, %2) : (tensor<3x3xf64>, tensor<3xf64>) -> tensor<3xf64>
    "func.return"(%3) : (tensor<3xf64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "lambda_9", function_type = (tensor<3xf64>, tensor<3xf64>, tensor<3x3xf64>) -> tensor<3xf64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>, %1: tensor<3xf64>, %2: tensor<3x3xf64>):
    %3 = "func.call"(%1, %2) <{callee = @alone_20}> : (tensor<3xf64>, tensor<3x3xf64>) -> tensor<3xf64>
    %4, %5 = "ops.vjp"(%1, %2, %0) {callee = @alone_20, arity = 2 : i64, wrt = [0 : i64]} : (tensor<3xf64>, tensor<3x3xf64>, tensor<3xf64>) -> (tensor<3xf64>, tensor<3xf64>)
    "func.return"(%5) : (tensor<3xf64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "cubes_17", function_type = (tensor<3xf64>) -> tensor<f64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>):
    %1 = "ops.constant"() {value = dense<3> : tensor<i64>} : () -> i64
    %2 = "ops.pow"(%0, %1) : (tensor<3xf64>, i64) -> tensor<3xf64>
    %3 = "ops.sum"(%2) : (tensor<3xf64>) -> tensor<f64>
    "func.return"(%3) : (tensor<f64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "alone_19", function_type = (tensor<3xf64>) -> tensor<f64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>):
    %1 = "ops.constant"() {value = dense<3> : tensor<i64>} : () -> i64
    %2 = "ops.pow"(%0, %1) : (tensor<3xf64>, i64) -> tensor<3xf64>
    %3 = "ops.sum"(%2) : (tensor<3xf64>) -> tensor<f64>
    "func.return"(%3) : (tensor<f64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "lambda_18", function_type = (tensor<f64>, tensor<3xf64>) -> tensor<3xf64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<f64>, %1: tensor<3xf64>):
    %2 = "func.call"(%1) <{callee = @alone_19}> : (tensor<3xf64>) -> tensor<f64>
    %3, %4 = "ops.vjp"(%1, %0) {callee = @alone_19, arity = 1 : i64, wrt = [0 : i64]} : (tensor<3xf64>, tensor<f64>) -> (tensor<f64>, tensor<3xf64>)
    "func.return"(%4) : (tensor<3xf64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "cubes_10", function_type = (tensor<3xf64>) -> tensor<3xf64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>):
    %1 = "func.call"(%0) <{callee = @cubes_17}> : (tensor<3xf64>) -> tensor<f64>
    %2 = "ops.eye"() {N = 1 : i64, dtype = f64} : () -> tensor<1x1xf64>
    %3 = "ops.reshape"(%2) {shape = 1 : i64} : (tensor<1x1xf64>) -> tensor<1xf64>
    %4 = "ops.vmap"(%3, %0) {callee = @lambda_18, arity = 2 : i64, wrt = [0 : i64]} : (tensor<1xf64>, tensor<3xf64>) -> tensor<1x3xf64>
    %5 = "ops.reshape"(%4) {shape = [3 : i64]} : (tensor<1x3xf64>) -> tensor<3xf64>
    "func.return"(%5) : (tensor<3xf64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "cubes_14", function_type = (tensor<3xf64>) -> tensor<f64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>):
    %1 = "ops.constant"() {value = dense<3> : tensor<i64>} : () -> i64
    %2 = "ops.pow"(%0, %1) : (tensor<3xf64>, i64) -> tensor<3xf64>
    %3 = "ops.sum"(%2) : (tensor<3xf64>) -> tensor<f64>
    "func.return"(%3) : (tensor<f64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "alone_16", function_type = (tensor<3xf64>) -> tensor<f64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>):
    %1 = "ops.constant"() {value = dense<3> : tensor<i64>} : () -> i64
    %2 = "ops.pow"(%0, %1) : (tensor<3xf64>, i64) -> tensor<3xf64>
    %3 = "ops.sum"(%2) : (tensor<3xf64>) -> tensor<f64>
    "func.return"(%3) : (tensor<f64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "lambda_15", function_type = (tensor<f64>, tensor<3xf64>) -> tensor<3xf64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<f64>, %1: tensor<3xf64>):
    %2 = "func.call"(%1) <{callee = @alone_16}> : (tensor<3xf64>) -> tensor<f64>
    %3, %4 = "ops.vjp"(%1, %0) {callee = @alone_16, arity = 1 : i64, wrt = [0 : i64]} : (tensor<3xf64>, tensor<f64>) -> (tensor<f64>, tensor<3xf64>)
    "func.return"(%4) : (tensor<3xf64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "alone_13", function_type = (tensor<3xf64>) -> tensor<3xf64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>):
    %1 = "func.call"(%0) <{callee = @cubes_14}> : (tensor<3xf64>) -> tensor<f64>
    %2 = "ops.eye"() {N = 1 : i64, dtype = f64} : () -> tensor<1x1xf64>
    %3 = "ops.reshape"(%2) {shape = 1 : i64} : (tensor<1x1xf64>) -> tensor<1xf64>
    %4 = "ops.vmap"(%3, %0) {callee = @lambda_15, arity = 2 : i64, wrt = [0 : i64]} : (tensor<1xf64>, tensor<3xf64>) -> tensor<1x3xf64>
    %5 = "ops.reshape"(%4) {shape = [3 : i64]} : (tensor<1x3xf64>) -> tensor<3xf64>
    "func.return"(%5) : (tensor<3xf64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "lambda_11", function_type = (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>, %1: tensor<3xf64>):
    %2, %3 = "ops.jvp"(%1, %0) {callee = @alone_13, arity = 1 : i64, wrt = [0 : i64]} : (tensor<3xf64>, tensor<3xf64>) -> (tensor<3xf64>, tensor<3xf64>)
    "func.return"(%3) : (tensor<3xf64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "lambda_12", function_type = (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3xf64>, tensor<3xf64>) -> tensor<f64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, %1: tensor<3xf64>, %2: tensor<3xf64>):
    %3 = "ops.matmul"(%0, %1) : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3xf64>) -> tensor<3xf64>
    %4 = "ops.matmul"(%2, %3) : (tensor<3xf64>, tensor<3xf64>) -> tensor<f64>
    "func.return"(%4) : (tensor<f64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "main", function_type = (tensor<3xf64>, tensor<3xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> (tensor<3xf64>, tensor<f64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>)}> ({
  ^bb0(%0: tensor<3xf64>, %1: tensor<3xf64>, %2: tensor<3x3xf64>, %3: tensor<3x3xf64>, %4: tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>):
    %5 = "ops.grad"(%1, %0) {callee = @product_1, arity = 2 : i64, wrt = [0 : i64]} : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %6 = "func.call"(%0) <{callee = @cubes_2}> : (tensor<3xf64>) -> tensor<f64>
    %7 = "ops.grad"(%0) {callee = @cubes_2, arity = 1 : i64, wrt = [0 : i64]} : (tensor<3xf64>) -> tensor<3xf64>
    %8 = "ops.grad"(%0) {callee = @lambda_3, arity = 1 : i64, wrt = [0 : i64]} : (tensor<3xf64>) -> tensor<3xf64>
    %9 = "func.call"(%0, %3) <{callee = @lambda_4}> : (tensor<3xf64>, tensor<3x3xf64>) -> tensor<3xf64>
    %10, %11 = "ops.vjp"(%0, %3, %1) {callee = @lambda_4, arity = 2 : i64, wrt = [0 : i64]} : (tensor<3xf64>, tensor<3x3xf64>, tensor<3xf64>) -> (tensor<3xf64>, tensor<3xf64>)
    %12, %13 = "ops.jvp"(%0, %1) {callee = @sin_5, arity = 1 : i64, wrt = [0 : i64]} : (tensor<3xf64>, tensor<3xf64>) -> (tensor<3xf64>, tensor<3xf64>)
    %14, %15 = "ops.jvp"(%0, %1) {callee = @cubes_6, arity = 1 : i64, wrt = [0 : i64]} : (tensor<3xf64>, tensor<3xf64>) -> (tensor<3xf64>, tensor<3xf64>)
    %16 = "ops.transpose"(%3) {axes = [1 : i64, 0 : i64]} : (tensor<3x3xf64>) -> tensor<3x3xf64>
    %17 = "ops.vmap"(%16, %0) {callee = @lambda_7, arity = 2 : i64, wrt = [0 : i64]} : (tensor<3x3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %18 = "func.call"(%0, %3) <{callee = @lambda_8}> : (tensor<3xf64>, tensor<3x3xf64>) -> tensor<3xf64>
    %19 = "ops.eye"() {N = 3 : i64, dtype = f64} : () -> tensor<3x3xf64>
    %20 = "ops.reshape"(%19) {shape = [3 : i64, 3 : i64]} : (tensor<3x3xf64>) -> tensor<3x3xf64>
    %21 = "ops.vmap"(%20, %0, %3) {callee = @lambda_9, arity = 3 : i64, wrt = [0 : i64]} : (tensor<3x3xf64>, tensor<3xf64>, tensor<3x3xf64>) -> tensor<3x3xf64>
    %22 = "ops.reshape"(%21) {shape = [3 : i64, 3 : i64]} : (tensor<3x3xf64>) -> tensor<3x3xf64>
    %23 = "func.call"(%0) <{callee = @cubes_10}> : (tensor<3xf64>) -> tensor<3xf64>
    %24 = "ops.eye"() {N = 3 : i64, dtype = f64} : () -> tensor<3x3xf64>
    %25 = "ops.reshape"(%24) {shape = [3 : i64, 3 : i64]} : (tensor<3x3xf64>) -> tensor<3x3xf64>
    %26 = "ops.vmap"(%25, %0) {callee = @lambda_11, arity = 2 : i64, wrt = [0 : i64]} : (tensor<3x3xf64>, tensor<3xf64>) -> tensor<3x3xf64>
    %27 = "ops.transpose"(%26) {axes = [1 : i64, 0 : i64]} : (tensor<3x3xf64>) -> tensor<3x3xf64>
    %28 = "ops.reshape"(%27) {shape = [3 : i64, 3 : i64]} : (tensor<3x3xf64>) -> tensor<3x3xf64>
    %29 = "ops.grad"(%4, %1, %0) {callee = @lambda_12, arity = 3 : i64, wrt = [0 : i64]} : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3xf64>, tensor<3xf64>) -> tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    "func.return"(%5, %6, %8, %11, %13, %15, %17, %22, %28, %29) : (tensor<3xf64>, tensor<f64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> ()
  }) : () -> ()
}) : () -> ()
