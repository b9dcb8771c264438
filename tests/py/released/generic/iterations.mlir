"builtin.module"() ({
  "func.func"() <{sym_name = "main", function_type = (tensor<3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> (tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>)}> ({
  ^bb0(%0: tensor<3xf64>, %1: tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>):
    %2 = "ops.solve"(%1, %0) ({
    ^bb0(%3: tensor<3xf64>):
      %4 = "ops.constant"() {value = dense<3> : tensor<i64>} : () -> i64
      %5 = "ops.divide"(%3, %4) : (tensor<3xf64>, i64) -> tensor<3xf64>
      "ops.yield"(%5) : (tensor<3xf64>) -> ()
    }) {method = "cg"} : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3xf64>) -> tensor<3xf64>
    %6 = "ops.constant"() {value = dense<1.0e-12> : tensor<f64>} : () -> f64
    %7 = "ops.constant"() {value = dense<50> : tensor<i64>} : () -> i64
    %8 = "ops.solve"(%1, %0, %6, %7) {method = "bicgstab", limits = ["rtol", "maxiter"]} : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3xf64>, f64, i64) -> tensor<3xf64>
    %9 = "ops.solve"(%1, %0) ({
    ^bb0(%10: tensor<3xf64>):
      %11 = "ops.matmul"(%1, %10) : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3xf64>) -> tensor<3xf64>
      "ops.yield"(%11) : (tensor<3xf64>) -> ()
    }) {method = "gmres"} : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3xf64>) -> tensor<3xf64>
    %12 = "ops.expm_multiply"(%1, %0) : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3xf64>) -> tensor<3xf64>
    "func.return"(%2, %8, %9, %12) : (tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>) -> ()
  }) : () -> ()
}) : () -> ()
