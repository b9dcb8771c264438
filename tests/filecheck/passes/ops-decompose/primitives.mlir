// RUN: opsdialect-opt %s -p ops-decompose -o %t
// RUN: filecheck %s --input-file %t
// RUN: filecheck %s --input-file %t --check-prefix NOWHERE

// NOWHERE-NOT: = ops.

#CSR = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>

// CHECK-LABEL: @a_scalar_is_converted_and_not_filled
// CHECK: %[[HALF:.*]] = prim.constant dense<0.5> : tensor<f32>
// CHECK-NEXT: prim.multiply %x, %[[HALF]]
func.func @a_scalar_is_converted_and_not_filled(%x: tensor<8xf32>) -> tensor<8xf32> {
  %half = arith.constant 0.5 : f64
  %0 = ops.multiply %x, %half : (tensor<8xf32>, f64) -> tensor<8xf32>
  func.return %0 : tensor<8xf32>
}

// CHECK-LABEL: @integers_divide_as_float64
// CHECK: prim.convert %x {dtype = f64}
// CHECK: prim.divide
func.func @integers_divide_as_float64(%x: tensor<8xi32>, %y: tensor<8xi32>) -> tensor<8xf64> {
  %0 = ops.divide %x, %y : (tensor<8xi32>, tensor<8xi32>) -> tensor<8xf64>
  func.return %0 : tensor<8xf64>
}

// CHECK-LABEL: @a_sparse_op_acts_on_the_values
// CHECK-DAG: %[[PATTERN:.*]] = prim.pattern_of %a
// CHECK-DAG: %[[VALUES:.*]] = prim.values_of %a
// CHECK: %[[SINES:.*]] = prim.sin %[[VALUES]] : tensor<?xcomplex<f64>>
// CHECK-NEXT: prim.assemble %[[PATTERN]], %[[SINES]]
func.func @a_sparse_op_acts_on_the_values(%a: tensor<?x?xcomplex<f64>, #CSR>) -> tensor<?x?xcomplex<f64>, #CSR> {
  %0 = ops.sin %a : tensor<?x?xcomplex<f64>, #CSR>
  func.return %0 : tensor<?x?xcomplex<f64>, #CSR>
}

// CHECK-LABEL: @one_pattern_needs_no_union
// CHECK-NOT: prim.union
// CHECK: func.return
func.func @one_pattern_needs_no_union(%a: tensor<?x?xf64, #CSR>) -> tensor<?x?xf64, #CSR> {
  %0 = ops.sin %a : tensor<?x?xf64, #CSR>
  %1 = ops.add %a, %0 : tensor<?x?xf64, #CSR>
  func.return %1 : tensor<?x?xf64, #CSR>
}

// CHECK-LABEL: @two_patterns_do
// CHECK: prim.union
func.func @two_patterns_do(%a: tensor<4x4xf64, #CSR>, %b: tensor<4x4xf64, #CSR>) -> tensor<4x4xf64, #CSR> {
  %0 = ops.add %a, %b : tensor<4x4xf64, #CSR>
  func.return %0 : tensor<4x4xf64, #CSR>
}

// CHECK-LABEL: @a_call_is_inlined
// CHECK-NEXT: prim.exp %x
// CHECK-NOT: @callee
func.func @a_call_is_inlined(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = func.call @callee(%x) : (tensor<8xf32>) -> tensor<8xf32>
  func.return %0 : tensor<8xf32>
}

func.func private @callee(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = ops.exp %x : tensor<8xf32>
  func.return %0 : tensor<8xf32>
}

// CHECK-LABEL: @a_python_integer_does_not_wrap
// CHECK: prim.multiply %m, %n
// CHECK: prim.check {{.*}}OverflowError
func.func @a_python_integer_does_not_wrap(%m: i64, %n: i64) -> i64 {
  %0 = ops.integer_operator %m, %n {name = "multiply"} : i64
  func.return %0 : i64
}
