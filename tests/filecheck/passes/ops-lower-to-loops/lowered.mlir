// RUN: opsdialect-opt %s -p ops-lower-to-loops --arch avx2 --split-input-file -o %t
// RUN: filecheck %s --input-file %t
// RUN: filecheck %s --input-file %t --check-prefix NOWHERE
// RUN: %if mlir-opt %{ opsdialect-opt %s -p ops-lower-to-loops --print-op-generic | %mlir-opt --allow-unregistered-dialect -o %t %}

// NOWHERE-NOT: = ops.
// NOWHERE-NOT: = prim.
// NOWHERE-NOT: = kernel.

// CHECK-LABEL: @run_time_shapes_are_checked_before_the_launch
// CHECK: loops.fail {{.*}}error = "ValueError"
// CHECK: loops.launch
func.func @run_time_shapes_are_checked_before_the_launch(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %0 = ops.add %x, %y : tensor<?xf32>
  func.return %0 : tensor<?xf32>
}

// -----

// CHECK-LABEL: @a_sum_ends_by_folding_the_lanes
// CHECK: loops.lanes {width = 4}
// CHECK: loops.swap %{{.*}} {distance = 2}
// CHECK: loops.swap %{{.*}} {distance = 1}
func.func @a_sum_ends_by_folding_the_lanes(%x: tensor<?xf64>) -> tensor<f64> {
  %0 = ops.sum %x : (tensor<?xf64>) -> tensor<f64>
  func.return %0 : tensor<f64>
}

// -----

// CHECK-LABEL: @complex_numbers_become_pairs
// CHECK: loops.load {{.*}} -> (f64, f64)
func.func @complex_numbers_become_pairs(%z: tensor<?xcomplex<f64>>) -> tensor<?xcomplex<f64>> {
  %0 = ops.square %z : tensor<?xcomplex<f64>>
  func.return %0 : tensor<?xcomplex<f64>>
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>

// CHECK-LABEL: @a_union_is_a_plan
// CHECK: loops.plan {{.*}}plan = "union"
func.func @a_union_is_a_plan(%a: tensor<4x4xf64, #CSR>, %b: tensor<4x4xf64, #CSR>) -> tensor<4x4xf64, #CSR> {
  %0 = ops.add %a, %b : tensor<4x4xf64, #CSR>
  func.return %0 : tensor<4x4xf64, #CSR>
}
