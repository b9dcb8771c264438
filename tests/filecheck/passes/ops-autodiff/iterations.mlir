// RUN: opsdialect-opt %s -p ops-decompose,ops-autodiff --print-op-generic | opsdialect-opt | filecheck %s
// RUN: opsdialect-opt %s -p ops-decompose,ops-autodiff,prim-simplify --print-op-generic \
// RUN:   | opsdialect-opt | filecheck %s --check-prefix EXPANDED

!V = tensor<4xf64>
!A = tensor<4x4xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>

func.func private @total(%weights: !V, %b: !V) -> tensor<f64> {
  %x = ops.solve_function %b, %b {method = "minres", limits = ["x0"]} : (!V, !V) -> !V {
  ^bb0(%v: !V):
    %product = ops.multiply %weights, %v : !V
    ops.yield %product : (!V) -> ()
  }
  %sum = ops.sum %x : (!V) -> tensor<f64>
  func.return %sum : tensor<f64>
}

// The function is checked once, and the adjoint solve starts from zero.
// CHECK-LABEL: @of_a_function
// CHECK: prim.check {{.*}}must be linear
// CHECK: prim.check {{.*}}must be linear
// CHECK-NOT: prim.check
// CHECK: prim.solve {{.*}}adjoint = false{{.*}}"size", "x0"]
// CHECK-NOT: prim.check
// CHECK: prim.solve {{.*}}adjoint = true{{.*}}"size"]
// EXPANDED-LABEL: @of_a_function
// EXPANDED: prim.not_converged {{.*}}name = "minres"
// EXPANDED: prim.not_converged {{.*}}name = "the adjoint minres solve"
func.func @of_a_function(%weights: !V, %b: !V) -> !V {
  %slope = ops.grad @total(%weights, %b) wrt [0] : (!V, !V) -> !V
  func.return %slope : !V
}

func.func private @solved(%a: !A, %b: !V) -> !V {
  %x = ops.solve %a, %b {method = "cg", preconditioner = "amg"} : (!A, !V) -> !V
  func.return %x : !V
}

// One set of levels serves both solves.
// CHECK-LABEL: @with_multigrid
// EXPANDED-LABEL: @with_multigrid
// EXPANDED: prim.multigrid %
// EXPANDED-NOT: prim.multigrid %
// EXPANDED: prim.multigrid_cycle
// EXPANDED-NOT: prim.multigrid %
// EXPANDED: prim.multigrid_cycle
func.func @with_multigrid(%a: !A, %b: !V) -> (!V, !V) {
  %x, %slope = ops.vjp @solved(%a, %b) wrt [1] with (%b) : (!A, !V, !V) -> (!V, !V)
  func.return %x, %slope : !V, !V
}

// CHECK-LABEL: @transposed
// CHECK: prim.check {{.*}}must be linear
// CHECK: prim.pad
func.func @transposed(%like: !V, %y: tensor<2xf64>) -> !V {
  %x = ops.adjoint %like, %y : (!V, tensor<2xf64>) -> !V {
  ^bb0(%v: !V):
    %half = ops.getitem %v {key = ":2"} : (!V) -> tensor<2xf64>
    ops.yield %half : (tensor<2xf64>) -> ()
  }
  func.return %x : !V
}
