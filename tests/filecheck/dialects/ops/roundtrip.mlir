// RUN: %roundtrip | filecheck %s
// RUN: %if mlir-opt %{ opsdialect-opt %s --print-op-generic | %mlir-opt --allow-unregistered-dialect | opsdialect-opt | filecheck %s %}

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton) }>

// CHECK-LABEL: @one_type_or_a_function_type
// CHECK-NEXT: ops.sin %{{.*}} : tensor<?x3xf32>
// CHECK-NEXT: ops.remainder %{{.*}}, %{{.*}} : (tensor<?x3xf32>, f64) -> tensor<?x3xf32>
// CHECK-NEXT: ops.sum %{{.*}} {axis = [1]} : (tensor<?x3xf32>) -> tensor<?xf32>
func.func @one_type_or_a_function_type(%x: tensor<?x3xf32>, %s: f64) -> tensor<?xf32> {
  %0 = ops.sin %x : tensor<?x3xf32>
  %1 = ops.remainder %0, %s : (tensor<?x3xf32>, f64) -> tensor<?x3xf32>
  %2 = ops.sum %1 {axis = [1 : i64]} : (tensor<?x3xf32>) -> tensor<?xf32>
  func.return %2 : tensor<?xf32>
}

// CHECK-LABEL: @encodings
// CHECK-NEXT: ops.to_coo
// CHECK-SAME: (d0 : dense, d1 : compressed)
// CHECK-SAME: (d0 : compressed(nonunique), d1 : singleton)
func.func @encodings(%a: tensor<?x?xf64, #CSR>) -> tensor<?x?xf64, #COO> {
  %0 = ops.to_coo %a : (tensor<?x?xf64, #CSR>) -> tensor<?x?xf64, #COO>
  func.return %0 : tensor<?x?xf64, #COO>
}

// CHECK-LABEL: @exact_constants
// CHECK-NEXT: ops.constant dense<[0.0, -0.0]> : tensor<2xf64>
// CHECK-NEXT: ops.constant dense<[0x7FC00001, 0xFF800000, 0.1]> : tensor<3xf32>
// CHECK-NEXT: ops.constant (1.5, -0.0) : complex<f64>
// CHECK-NEXT: ops.constant 18446744073709551615 : ui64
// CHECK-NEXT: ops.constant dense<7> : tensor<1000x1000xi8>
// CHECK-NEXT: ops.constant dense<[true, false]> : tensor<2xi1>
// CHECK-NEXT: ops.constant dense<> : tensor<0x2xf32>
func.func @exact_constants() {
  %0 = ops.constant dense<[0.0, -0.0]> : tensor<2xf64>
  %1 = ops.constant dense<[0x7FC00001, 0xFF800000, 0.1]> : tensor<3xf32>
  %2 = ops.constant (1.5, -0.0) : complex<f64>
  %3 = ops.constant 18446744073709551615 : ui64
  %4 = ops.constant dense<7> : tensor<1000x1000xi8>
  %5 = ops.constant dense<"0x01"> : tensor<2xi1>
  %6 = ops.constant dense<> : tensor<0x2xf32>
  func.return
}

func.func private @product(%x: tensor<f32>, %y: tensor<f32>) -> tensor<f32> {
  %0 = ops.multiply %x, %y : tensor<f32>
  func.return %0 : tensor<f32>
}

// CHECK-LABEL: @derivatives
// CHECK-NEXT: ops.grad @product(%{{.*}}, %{{.*}}) : (
// CHECK-NEXT: ops.vjp @product(%{{.*}}, %{{.*}}) wrt [1] with (%{{.*}}) : (
// CHECK-NEXT: ops.jvp @product(%{{.*}}, %{{.*}}) wrt [0] with (%{{.*}}) : (
func.func @derivatives(%x: tensor<f32>, %y: tensor<f32>) {
  %0, %1 = ops.grad @product(%x, %y) : (tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)
  %2, %3 = ops.vjp @product(%x, %y) wrt [1] with (%0) : (tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)
  %4, %5 = ops.jvp @product(%x, %y) wrt [0] with (%1) : (tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)
  func.return
}
