// RUN: opsdialect-opt %s -p ops-decompose,ops-autodiff,prim-simplify | filecheck %s

#CSR = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>
!S = tensor<3x3xf64, #CSR>

func.func private @logarithm(%a: !S) -> tensor<f64> {
  %sign, %logarithm = ops.slogdet %a : (!S) -> (tensor<f64>, tensor<f64>)
  func.return %logarithm : tensor<f64>
}

// CHECK-LABEL: @one_factorisation_serves_all
// CHECK: %[[FACTORS:[0-9]+]], {{.*}} = prim.sparse_factors
// CHECK-NOT: prim.sparse_factors
// CHECK: prim.sparse_solve %[[FACTORS]], %b {adjoint = true}
// CHECK-NOT: prim.sparse_factors
// CHECK: prim.sparse_inverse %[[FACTORS]], {{.*}}transposed = false
// CHECK-NOT: prim.sparse_factors
// CHECK: prim.sparse_slogdet %[[FACTORS]]
// CHECK-NOT: prim.sparse_factors
// CHECK: prim.sparse_inverse %[[FACTORS]], {{.*}}transposed = true
// CHECK-NOT: prim.sparse_factors
func.func @one_factorisation_serves_all(%a: !S, %b: tensor<3xf64>) -> (tensor<3xf64>, !S, tensor<f64>, !S) {
  %regular = ops.factor %a : !S
  %x = ops.solve %regular, %b {trans = "H"} : (!S, tensor<3xf64>) -> tensor<3xf64>
  %entries = ops.inverse_entries %regular : !S
  %value = func.call @logarithm(%a) : (!S) -> tensor<f64>
  %gradient = ops.grad @logarithm(%a) wrt [0] : (!S) -> !S
  func.return %x, %entries, %value, %gradient : tensor<3xf64>, !S, tensor<f64>, !S
}
