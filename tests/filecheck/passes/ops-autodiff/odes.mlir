// RUN: opsdialect-opt %s -p ops-decompose,ops-autodiff | filecheck %s
// RUN: opsdialect-opt %s -p ops-decompose,ops-autodiff | opsdialect-opt -p prim-simplify | filecheck %s --check-prefix=LOOPS

!V = tensor<2xf64>
!Rows = tensor<3x2xf64>

func.func private @decay(%y0: !V, %rates: !V, %times: tensor<3xf64>) -> !Rows {
  %zero = ops.constant 0.0 : f64
  %one = ops.constant 1.0 : f64
  %tolerance = ops.constant 1.0e-6 : f64
  %states = ops.solve_ivp %y0, %zero, %times, %one, %tolerance, %tolerance, %one, %zero {method = "RK23"}
      : (!V, f64, tensor<3xf64>, f64, f64, f64, f64, f64) -> !Rows {
  ^bb0(%t: tensor<f64>, %y: !V):
    %slope = ops.multiply %rates, %y : !V
    ops.yield %slope : (!V) -> ()
  }
  func.return %states : !Rows
}

// The tangent is half of a system of twice the size.
// CHECK-LABEL: @forward
// CHECK: prim.ode {{.*}}order = 1{{.*}}tensor<3x4xf64>
// LOOPS-LABEL: @forward
// LOOPS-NOT: prim.ode
// LOOPS: prim.while
// LOOPS: prim.integration_failed {{.*}}the derivative of the solution
func.func @forward(%y0: !V, %rates: !V, %times: tensor<3xf64>, %change: !V) -> !Rows {
  %states, %tangent = ops.jvp @decay(%y0, %rates, %times) wrt [1] with (%change) : (!V, !V, tensor<3xf64>, !V) -> (!Rows, !Rows)
  func.return %tangent : !Rows
}

// What the region captures becomes a parameter of the adjoint.
// CHECK-LABEL: @reverse
// CHECK: prim.ode {{.*}}order = 0
// CHECK: prim.ode_adjoint {{.*}}order = 0{{.*}} -> (tensor<2xf64>, tensor<2xf64>)
// LOOPS-LABEL: @reverse
// LOOPS-NOT: prim.ode
func.func @reverse(%y0: !V, %rates: !V, %times: tensor<3xf64>, %seed: !Rows) -> !V {
  %states, %of_rates = ops.vjp @decay(%y0, %rates, %times) wrt [1] with (%seed) : (!V, !V, tensor<3xf64>, !Rows) -> (!Rows, !V)
  func.return %of_rates : !V
}
