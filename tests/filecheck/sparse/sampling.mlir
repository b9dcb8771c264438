// RUN: opsdialect-opt %s -p ops-decompose,prim-simplify | filecheck %s

#CSR = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>
!S = tensor<300x200xf32, #CSR>

// CHECK-LABEL: @a_sampled_product_is_a_fold_over_gathered_rows
// CHECK-NOT: {{300x200xf32>|300x200x8}}
// CHECK: prim.product {{.*}} : tensor<?x8xf32>
// CHECK-NEXT: prim.reduce
// CHECK-NEXT: prim.tanh {{.*}} : tensor<?xf32>
// CHECK-NOT: {{300x200xf32>|300x200x8}}
// CHECK: func.return
func.func @a_sampled_product_is_a_fold_over_gathered_rows(%a: !S, %x: tensor<300x8xf32>, %y: tensor<8x200xf32>) -> !S {
  %0 = ops.matmul %x, %y : (tensor<300x8xf32>, tensor<8x200xf32>) -> tensor<300x200xf32>
  %1 = ops.tanh %0 : tensor<300x200xf32>
  %2 = ops.multiply %a, %1 : (!S, tensor<300x200xf32>) -> !S
  func.return %2 : !S
}
