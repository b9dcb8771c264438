// RUN: %roundtrip | filecheck %s

#CSR = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>

// CHECK-LABEL: @attributes
// CHECK-NEXT: prim.convert %x {dtype = f64} : (tensor<?x3xf32>) -> tensor<?x3xf64>
// CHECK-NEXT: prim.reduce %0 {combiner = "sum", keep = [0]} : (tensor<?x3xf64>) -> tensor<?xf64>
func.func @attributes(%x: tensor<?x3xf32>) -> tensor<?xf64> {
  %0 = prim.convert %x {dtype = f64} : (tensor<?x3xf32>) -> tensor<?x3xf64>
  %1 = prim.reduce %0 {combiner = "sum", keep = [0]} : (tensor<?x3xf64>) -> tensor<?xf64>
  func.return %1 : tensor<?xf64>
}

// CHECK-LABEL: @run_time_extent
// CHECK: prim.reshape %x, %n {shape = ["?", 1]} : (tensor<?xf32>, i64) -> tensor<?x1xf32>
func.func @run_time_extent(%x: tensor<?xf32>) -> tensor<?x1xf32> {
  %n = prim.dim %x {axis = 0} : (tensor<?xf32>) -> i64
  %0 = prim.reshape %x, %n {shape = ["?", 1]} : (tensor<?xf32>, i64) -> tensor<?x1xf32>
  func.return %0 : tensor<?x1xf32>
}

// CHECK-LABEL: @pattern
// CHECK: prim.entries %p : (!prim.pattern<?, 7>) -> i64
func.func @pattern(%a: tensor<?x7xf64, #CSR>) -> i64 {
  %p = prim.pattern_of %a : (tensor<?x7xf64, #CSR>) -> !prim.pattern<?, 7>
  %n = prim.entries %p : (!prim.pattern<?, 7>) -> i64
  func.return %n : i64
}
