// RUN: %roundtrip | filecheck %s

// CHECK: kernel.tiled : tensor<?xf32> {
// CHECK-NEXT: kernel.map %rows, %columns {outputs = {{\[\[}}"sum", [0]]]} : (i64, i64) -> tensor<?xf32> {
// CHECK-NEXT: ^bb0(%i: i64, %j: i64):
// CHECK-NEXT: kernel.read %x, %i, %j : (tensor<?x3xf32>, i64, i64) -> f32
// CHECK-NEXT: kernel.yield %element
func.func @row_sums(%x: tensor<?x3xf32>) -> tensor<?xf32> {
  %rows = prim.dim %x {axis = 0} : (tensor<?x3xf32>) -> i64
  %columns = prim.constant 3 : i64
  %result = kernel.tiled : tensor<?xf32> {
    %sums = kernel.map %rows, %columns {outputs = [["sum", [0]]]} : (i64, i64) -> tensor<?xf32> {
    ^bb0(%i: i64, %j: i64):
      %element = kernel.read %x, %i, %j : (tensor<?x3xf32>, i64, i64) -> f32
      kernel.yield %element : (f32) -> ()
    }
    kernel.yield %sums : (tensor<?xf32>) -> ()
  }
  func.return %result : tensor<?xf32>
}
