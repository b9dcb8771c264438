// RUN: opsdialect-opt %s --print-op-generic | opsdialect-opt | filecheck %s
// RUN: opsdialect-opt %s -p ops-decompose,prim-simplify | filecheck %s --check-prefix PRIM

// A table of five elements takes three steps.

// CHECK-LABEL: @places
// CHECK: ops.searchsorted %a, %v {side = "right"}
// PRIM-LABEL: @places
// PRIM-COUNT-3: prim.gather
// PRIM-NOT: prim.gather
func.func @places(%a: tensor<5xf32>, %v: tensor<100xf32>) -> tensor<100xi64> {
  %i = ops.searchsorted %a, %v {side = "right"} : (tensor<5xf32>, tensor<100xf32>) -> tensor<100xi64>
  func.return %i : tensor<100xi64>
}

// CHECK-LABEL: @groups
// CHECK: ops.require %x, %holds
// CHECK: ops.at_extreme
// CHECK: ops.sliding_windows
// PRIM-LABEL: @groups
// PRIM-DAG: prim.check {{.*}}it must hold
// PRIM-DAG: prim.scatter {{.*}}combiner = "min"
// PRIM-DAG: prim.sliding
func.func @groups(%x: tensor<5xf32>, %holds: tensor<5xi1>, %v: tensor<9xf32>, %i: tensor<9xi64>) -> tensor<4x2xf32> {
  %y = ops.require %x, %holds {message = "it must hold"} : (tensor<5xf32>, tensor<5xi1>) -> tensor<5xf32>
  %z = ops.at_extreme %y, %v, %i {combiner = "min"} : (tensor<5xf32>, tensor<9xf32>, tensor<9xi64>) -> tensor<5xf32>
  %w = ops.sliding_windows %z {width = 2} : (tensor<5xf32>) -> tensor<4x2xf32>
  func.return %w : tensor<4x2xf32>
}
