// RUN: opsdialect-opt %s -p 'ops-decompose{keep=sum,remainder}' | filecheck %s

// CHECK: prim.abs
// CHECK-NEXT: ops.remainder
// CHECK-NEXT: ops.sum
func.func @main(%x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<f32> {
  %0 = ops.abs %x : tensor<8xf32>
  %1 = ops.remainder %0, %y : tensor<8xf32>
  %2 = ops.sum %1 : (tensor<8xf32>) -> tensor<f32>
  func.return %2 : tensor<f32>
}
