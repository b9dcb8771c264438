// RUN: opsdialect-opt %s -p ops-decompose,ops-autodiff,prim-simplify,prim-fuse | filecheck %s

#CSR = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>
!T = tensor<?xf32>
!Sparse = tensor<?x?xf64, #CSR>

// CHECK-LABEL: @a_chain_and_its_sum_store_nothing
// CHECK: kernel.tiled : tensor<f32>
// CHECK-NEXT: kernel.map %{{.*}} {outputs = {{\[\[}}"sum", []]]}
// CHECK: prim.abs %{{.*}} : f32
// CHECK-NEXT: prim.sqrt %{{.*}} : f32
// CHECK-NOT: kernel.tiled
// CHECK: func.return
func.func @a_chain_and_its_sum_store_nothing(%x: !T) -> tensor<f32> {
  %0 = ops.abs %x : !T
  %1 = ops.sqrt %0 : !T
  %2 = ops.sum %1 : (!T) -> tensor<f32>
  func.return %2 : tensor<f32>
}

func.func private @loss(%a: !Sparse) -> tensor<f64> {
  %0 = ops.sin %a : !Sparse
  %1 = ops.sum %0 : (!Sparse) -> tensor<f64>
  func.return %1 : tensor<f64>
}

// CHECK-LABEL: @a_value_and_its_gradient_are_one_pass_over_the_entries
// CHECK: %[[ENTRIES:.*]] = prim.entries
// CHECK: kernel.tiled
// CHECK-NEXT: kernel.map %[[ENTRIES]] {outputs = {{\[\[}}"sum", []], ["store", [0]]]}
// CHECK-NOT: kernel.tiled
// CHECK: func.return
func.func @a_value_and_its_gradient_are_one_pass_over_the_entries(%a: !Sparse) -> (tensor<f64>, !Sparse) {
  %value = func.call @loss(%a) : (!Sparse) -> tensor<f64>
  %slope = ops.grad @loss(%a) : (!Sparse) -> !Sparse
  func.return %value, %slope : tensor<f64>, !Sparse
}

// CHECK-LABEL: @a_broadcast_is_only_an_index
// CHECK: kernel.tiled
// CHECK: ^bb0(%[[I:.*]]: i64, %[[J:.*]]: i64):
// CHECK: kernel.read %x, %[[I]], %[[J]]
// CHECK: kernel.read %y, %[[J]]
// CHECK-NOT: kernel.tiled
// CHECK: func.return
func.func @a_broadcast_is_only_an_index(%x: tensor<5x3xf32>, %y: tensor<3xf32>) -> tensor<5x3xf32> {
  %0 = ops.add %x, %y : (tensor<5x3xf32>, tensor<3xf32>) -> tensor<5x3xf32>
  func.return %0 : tensor<5x3xf32>
}

// CHECK-LABEL: @a_total_is_finished_before_it_is_used
// CHECK: %[[TOTAL:.*]] = kernel.tiled : tensor<f32>
// CHECK: kernel.tiled : tensor<?xf32>
// CHECK: kernel.read %[[TOTAL]]
// CHECK-NOT: kernel.tiled
// CHECK: func.return
func.func @a_total_is_finished_before_it_is_used(%x: !T) -> !T {
  %0 = ops.sum %x : (!T) -> tensor<f32>
  %1 = ops.divide %x, %0 : (!T, tensor<f32>) -> !T
  func.return %1 : !T
}

// CHECK-LABEL: @a_scatter_joins_the_launch_of_its_terms
// CHECK: kernel.tiled %{{.*}} -> tensor<30xf64> {
// CHECK-NEXT: %[[TERMS:.*]] = kernel.map
// CHECK: %[[SUMS:.*]] = prim.accumulate %[[TERMS]]
// CHECK-NEXT: kernel.yield %[[SUMS]]
func.func @a_scatter_joins_the_launch_of_its_terms(%y: tensor<40xf64>, %a: tensor<40x30xf64, #CSR>) -> tensor<30xf64> {
  %sums = ops.matmul %y, %a : (tensor<40xf64>, tensor<40x30xf64, #CSR>) -> tensor<30xf64>
  func.return %sums : tensor<30xf64>
}
