// RUN: opsdialect-opt %s -p ops-decompose,ops-autodiff | opsdialect-opt | filecheck %s

#CSR = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>
!V = tensor<40xf64>
!S = tensor<40x40xf64, #CSR>

func.func private @residual(%x: !V) -> !V {
  %flipped = ops.flip %x : !V
  %y = ops.multiply %x, %flipped : !V
  func.return %y : !V
}

func.func private @energy(%x: !V) -> tensor<f64> {
  %y = func.call @residual(%x) : (!V) -> !V
  %total = ops.sum %y : (!V) -> tensor<f64>
  func.return %total : tensor<f64>
}

// CHECK-LABEL: @the_search_is_a_branch
// CHECK: %[[SEARCH:[0-9]+]], %[[IS_DONE:[0-9]+]] = prim.begin_search {{.*}}factors = true
// CHECK: prim.cond %[[IS_DONE]]
// CHECK: prim.scale_labels
// CHECK: prim.unite_labels
// CHECK: prim.end_search {{.*}}reversible = false
// CHECK: prim.found_pattern
// CHECK-DAG: prim.found_factor
// CHECK-DAG: prim.found_colours {{.*}}axis = 1
func.func @the_search_is_a_branch(%x: !V) -> !S {
  %jacobian = ops.sparse_jacobian @residual(%x) wrt [0] : (!V) -> !S
  func.return %jacobian : !S
}

// CHECK-LABEL: @a_hessian_needs_no_colours_of_rows
// CHECK: prim.end_search {{.*}}symmetric = true
// CHECK-NOT: prim.found_colours {{.*}}axis = 0
func.func @a_hessian_needs_no_colours_of_rows(%x: !V) -> !S {
  %hessian = ops.sparse_hessian @energy(%x) : (!V) -> !S
  func.return %hessian : !S
}

// CHECK-LABEL: @a_root_stays_whole
// CHECK: prim.at_root
// CHECK: prim.while
// CHECK: prim.sparse_factors
// CHECK: prim.not_converged
func.func @a_root_stays_whole(%x0: !V, %p: !V, %tolerance: f64, %steps: i64) -> !V {
  %root, %taken = ops.root %x0, %tolerance, %tolerance, %tolerance, %steps : (!V, f64, f64, f64, i64) -> (!V, tensor<i64>) {
  ^bb0(%x: !V):
    %y = func.call @residual(%x) : (!V) -> !V
    %f = ops.subtract %y, %p : !V
    ops.yield %f : (!V) -> ()
  } {
  ^bb0(%x: !V):
    %jacobian = ops.sparse_jacobian @residual(%x) : (!V) -> !S
    ops.yield %jacobian : (!S) -> ()
  }
  func.return %root : !V
}
