"builtin.module"() ({
  "func.func"() <{sym_name = "lambda_1", function_type = (tensor<3xf64>, tensor<3x3xf64>, tensor<3xf64>) -> tensor<f64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3xf64>, %1: tensor<3x3xf64>, %2: tensor<3xf64>):
    %3 = "ops.solve"(%1, %0) {method = "lu"} : (tensor<3x3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %4 = "ops.matmul"(%3, %2) : (tensor<3xf64>, tensor<3xf64>) -> tensor<f64>
    "func.return"(%4) : (tensor<f64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "lambda_2", function_type = (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3xf64>, tensor<3xf64>) -> tensor<f64>, sym_visibility = "private"}> ({
  ^bb0(%0: tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, %1: tensor<3xf64>, %2: tensor<3xf64>):
    %3 = "ops.solve"(%0, %1) {method = "lu"} : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3xf64>) -> tensor<3xf64>
    %4 = "ops.matmul"(%3, %2) : (tensor<3xf64>, tensor<3xf64>) -> tensor<f64>
    "func.return"(%4) : (tensor<f64>) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "main", function_type = (tensor<3xf64>, tensor<3xf64>, tensor<3x3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> (tensor<3xf64>, tensor<3x3xf64>, tensor<3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>)}> ({
  ^bb0(%0: tensor<3xf64>, %1: tensor<3xf64>, %2: tensor<3x3xf64>, %3: tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>):
    %4 = "ops.solve"(%2, %1) {method = "lu"} : (tensor<3x3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %5 = "ops.solve"(%3, %2) {method = "lu"} : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xf64>) -> tensor<3x3xf64>
    %6 = "ops.grad"(%1, %2, %0) {callee = @lambda_1, arity = 3 : i64, wrt = [0 : i64]} : (tensor<3xf64>, tensor<3x3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %7 = "ops.grad"(%3, %1, %0) {callee = @lambda_2, arity = 3 : i64, wrt = [0 : i64]} : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3xf64>, tensor<3xf64>) -> tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    "func.return"(%4, %5, %6, %7) : (tensor<3xf64>, tensor<3x3xf64>, tensor<3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> ()
  }) : () -> ()
}) : () -> ()
