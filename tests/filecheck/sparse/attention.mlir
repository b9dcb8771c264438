// RUN: opsdialect-opt %s -p ops-decompose,prim-simplify,prim-fuse | filecheck %s

#CSR = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>
!S = tensor<300x200xf32, #CSR>
!Q = tensor<300x8xf32>

// CHECK-LABEL: @attention_is_one_kernel
// CHECK: kernel.tiled %{{.*}} tensor<300x8xf32>
// CHECK-NOT: kernel.tiled
// CHECK: func.return
func.func @attention_is_one_kernel(%a: !S, %q: !Q, %k: tensor<8x200xf32>, %v: tensor<200x8xf32>) -> !Q {
  %0 = ops.matmul %q, %k : (!Q, tensor<8x200xf32>) -> tensor<300x200xf32>
  %1 = ops.multiply %a, %0 : (!S, tensor<300x200xf32>) -> !S
  %2 = ops.softmax %1 : !S
  %3 = ops.matmul %2, %v : (!S, tensor<200x8xf32>) -> !Q
  func.return %3 : !Q
}
