// RUN: opsdialect-opt %s -p ops-decompose,ops-autodiff,prim-simplify -o %t
// RUN: filecheck %s --input-file %t
// RUN: filecheck %s --input-file %t --check-prefix NOWHERE

// NOWHERE-NOT: prim.variable

!T = tensor<8xf64>

func.func private @loss(%x: !T) -> tensor<f64> {
  %0 = ops.exp %x : !T
  %1 = ops.sum %0 : (!T) -> tensor<f64>
  func.return %1 : tensor<f64>
}

// CHECK-LABEL: @a_value_and_its_gradient_share_their_work
// CHECK: prim.exp %x
// CHECK-NOT: prim.exp
// CHECK: func.return
func.func @a_value_and_its_gradient_share_their_work(%x: !T) -> (tensor<f64>, !T) {
  %value = func.call @loss(%x) : (!T) -> tensor<f64>
  %slope = ops.grad @loss(%x) : (!T) -> !T
  func.return %value, %slope : tensor<f64>, !T
}

// CHECK-LABEL: @markers_and_dead_code_go
// CHECK-NEXT: func.return %x
func.func @markers_and_dead_code_go(%x: !T) -> !T {
  %0 = prim.stop_gradient %x : !T
  %1 = prim.sin %0 : !T
  func.return %0 : !T
}
