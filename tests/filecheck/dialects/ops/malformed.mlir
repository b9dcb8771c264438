// RUN: %diagnose | filecheck %s

func.func @f(%x: tensor<3xf32>) {
  // CHECK: error: {{.*}}ops.sine
  %0 = ops.sine %x : tensor<3xf32>
  func.return
}

// -----

func.func @f() {
  // CHECK: error: %x is not defined
  %0 = ops.sin %x : tensor<3xf32>
  func.return
}

// -----

func.func @f(%x: tensor<3xf32>) {
  // CHECK: error: ops.sin: an operand is used before it is defined
  %0 = ops.sin %1 : tensor<3xf32>
  %1 = ops.sin %x : tensor<3xf32>
  func.return
}

// -----

// CHECK: error: a function cannot call itself
func.func @f() {
  func.call @f() : () -> ()
  func.return
}

// -----

// CHECK: error: func.func: a function needs a body
func.func private @f()

// -----

// CHECK: error: ops.constant: a module holds functions
%0 = ops.constant 1 : i64

// -----

// CHECK: error: func.func: i7 is not a supported element type
func.func @f(%x: tensor<3xi7>) {
  func.return
}

// -----

// CHECK: error: func.func: a tensor has at most {{.*}} each shorter than 2**63
func.func @f(%x: tensor<99999999999999999999xf32>) {
  func.return
}

// -----

// CHECK: error: unsupported sparse format
#CSC = #sparse_tensor.encoding<{ map = (d0, d1) -> (d1 : dense, d0 : compressed) }>

// -----

#CSR = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>
// CHECK: error: func.func: the encoding of {{.*}} of its rank
func.func @f(%a: tensor<3xf32, #CSR>) {
  func.return
}
