// RUN: opsdialect-opt %s -p ops-decompose,ops-autodiff,prim-simplify | filecheck %s

#CSR = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>
!S = tensor<3x3xf64, #CSR>

func.func private @total(%a: !S, %b: tensor<3xf64>) -> tensor<f64> {
  %x = ops.sparse_solve_triangular %a, %b {lower = false} : (!S, tensor<3xf64>) -> tensor<3xf64>
  %sum = ops.sum %x : (tensor<3xf64>) -> tensor<f64>
  func.return %sum : tensor<f64>
}

// CHECK-LABEL: @the_gradient_substitutes_with_the_adjoint
// CHECK-NOT: prim.sparse_factors
// CHECK: prim.sparse_substitution {{.*}}lower = false, adjoint = true
func.func @the_gradient_substitutes_with_the_adjoint(%a: !S, %b: tensor<3xf64>) -> tensor<3xf64> {
  %gradient = ops.grad @total(%a, %b) wrt [1] : (!S, tensor<3xf64>) -> tensor<3xf64>
  func.return %gradient : tensor<3xf64>
}

// CHECK-LABEL: @columns
// CHECK: prim.coordinate {{.*}}axis = 1
func.func @columns(%a: !S) -> tensor<?xi32> {
  %columns = ops.coordinate %a {axis = 1} : (!S) -> tensor<?xi32>
  func.return %columns : tensor<?xi32>
}
