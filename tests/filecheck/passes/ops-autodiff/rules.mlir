// RUN: opsdialect-opt %s -p ops-autodiff --split-input-file -o %t
// RUN: filecheck %s --input-file %t
// RUN: filecheck %s --input-file %t --check-prefix NOWHERE

// NOWHERE-NOT: = ops.vjp
// NOWHERE-NOT: = ops.jvp
// NOWHERE-NOT: = ops.grad

!T = tensor<8xf32>
func.func private @abs(%x: !T) -> !T {
  %0 = ops.abs %x : !T
  func.return %0 : !T
}

// CHECK-LABEL: @the_slope_of_abs_is_sign
// CHECK: %[[SIGN:.*]] = prim.sign
// CHECK: prim.scale %g, %[[SIGN]]
func.func @the_slope_of_abs_is_sign(%x: !T, %g: !T) -> !T {
  %value, %d = ops.vjp @abs(%x) with (%g) : (!T, !T) -> (!T, !T)
  func.return %d : !T
}

// -----

!T = tensor<8xcomplex<f64>>
func.func private @sin(%x: !T) -> !T {
  %0 = ops.sin %x : !T
  func.return %0 : !T
}

// CHECK-LABEL: @reverse_mode_conjugates_the_slope
// CHECK: %[[COS:.*]] = prim.cos
// CHECK: %[[CONJUGATE:.*]] = prim.conj %[[COS]]
// CHECK: prim.scale %g, %[[CONJUGATE]]
func.func @reverse_mode_conjugates_the_slope(%x: !T, %g: !T) -> !T {
  %value, %d = ops.vjp @sin(%x) with (%g) : (!T, !T) -> (!T, !T)
  func.return %d : !T
}

// -----

!T = tensor<8xcomplex<f64>>
func.func private @sin(%x: !T) -> !T {
  %0 = ops.sin %x : !T
  func.return %0 : !T
}

// CHECK-LABEL: @forward_mode_does_not
// CHECK: %[[COS:.*]] = prim.cos
// CHECK-NEXT: prim.scale %g, %[[COS]]
func.func @forward_mode_does_not(%x: !T, %g: !T) -> !T {
  %value, %d = ops.jvp @sin(%x) with (%g) : (!T, !T) -> (!T, !T)
  func.return %d : !T
}

// -----

!Rows = tensor<5x3xf32>
!Row = tensor<3xf32>
func.func private @wrap(%x: !Rows, %y: !Row) -> !Rows {
  %0 = ops.remainder %x, %y : (!Rows, !Row) -> !Rows
  func.return %0 : !Rows
}

// CHECK-LABEL: @the_divisor_gets_the_quotient_summed_over_the_broadcast_axis
// CHECK: prim.floor_divide
// CHECK: prim.reduce %{{.*}} {combiner = "sum", keep = [1]}
func.func @the_divisor_gets_the_quotient_summed_over_the_broadcast_axis(%x: !Rows, %y: !Row, %g: !Rows) -> !Row {
  %value, %dy = ops.vjp @wrap(%x, %y) wrt [1] with (%g) : (!Rows, !Row, !Rows) -> (!Rows, !Row)
  func.return %dy : !Row
}

// CHECK-LABEL: @the_dividend_gets_the_cotangent
// CHECK-NEXT: func.return %g
func.func @the_dividend_gets_the_cotangent(%x: !Rows, %y: !Row, %g: !Rows) -> !Rows {
  %value, %dx = ops.vjp @wrap(%x, %y) wrt [0] with (%g) : (!Rows, !Row, !Rows) -> (!Rows, !Rows)
  func.return %dx : !Rows
}

// -----

#COO = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed(nonunique), d1 : singleton) }>
!Sparse = tensor<?x?xf64, #COO>
func.func private @total(%a: !Sparse) -> tensor<f64> {
  %0 = ops.tanh %a : !Sparse
  %1 = ops.sum %0 : (!Sparse) -> tensor<f64>
  func.return %1 : tensor<f64>
}

// CHECK-LABEL: @a_sparse_gradient_lies_on_the_pattern
// CHECK: %[[PATTERN:.*]] = prim.pattern_of %a
// CHECK: %[[GRADIENT:.*]] = prim.assemble %[[PATTERN]], %{{.*}} {format = "coo"}
// CHECK-NEXT: func.return %[[GRADIENT]]
func.func @a_sparse_gradient_lies_on_the_pattern(%a: !Sparse) -> !Sparse {
  %0 = ops.grad @total(%a) : (!Sparse) -> !Sparse
  func.return %0 : !Sparse
}

// CHECK-LABEL: @other_ops_stay
// CHECK-NEXT: ops.sin
func.func @other_ops_stay(%x: tensor<f64>) -> tensor<f64> {
  %0 = ops.sin %x : tensor<f64>
  func.return %0 : tensor<f64>
}
