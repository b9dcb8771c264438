// RUN: %diagnose | filecheck %s

func.func @f(%x: tensor<3xf32>) {
  // CHECK: error: ops.sin{{.*}}: the result is tensor<3xf32>, not tensor<3xf64>
  %0 = ops.sin %x : (tensor<3xf32>) -> tensor<3xf64>
  func.return
}

// -----

func.func @f(%x: tensor<3xf32>, %y: tensor<4xf32>) {
  // CHECK: error: ops.add{{.*}}broadcast
  %0 = ops.add %x, %y : (tensor<3xf32>, tensor<4xf32>) -> tensor<3xf32>
  func.return
}

// -----

func.func @f(%z: tensor<3xcomplex<f32>>) {
  // CHECK: error: ops.remainder{{.*}}: these dtypes are not supported
  %0 = ops.remainder %z, %z : tensor<3xcomplex<f32>>
  func.return
}

// -----

func.func @f(%x: tensor<3xf32>) {
  // CHECK: error: ops.sin{{.*}}expected the arguments (x, /)
  %0 = ops.sin %x, %x : tensor<3xf32>
  func.return
}

// -----

func.func @f(%x: tensor<3xf32>) {
  // CHECK: error: ops.sum{{.*}}axis 1
  %0 = ops.sum %x {axis = 1} : (tensor<3xf32>) -> tensor<f32>
  func.return
}

// -----

func.func @f(%x: tensor<3xf32>) {
  // CHECK: error: ops.sum{{.*}}expected a number, a string
  %0 = ops.sum %x {axis = {a = 1}} : (tensor<3xf32>) -> tensor<f32>
  func.return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>
func.func @f(%a: tensor<?x?xf64, #CSR>) {
  // CHECK: error: ops.cos{{.*}}to_dense
  %0 = ops.cos %a : tensor<?x?xf64, #CSR>
  func.return
}

// -----

func.func private @g(%x: tensor<3xf32>) -> tensor<3xf32> {
  func.return %x : tensor<3xf32>
}
func.func @f(%x: tensor<3xf32>) {
  // CHECK: error: ops.grad: the function must return one real floating scalar
  %0 = ops.grad @g(%x) : (tensor<3xf32>) -> tensor<3xf32>
  func.return
}

// -----

func.func private @g(%x: tensor<3xf32>) -> tensor<3xf32> {
  func.return %x : tensor<3xf32>
}
func.func @f(%x: tensor<3xf32>) {
  // CHECK: error: ops.grad: wrt must name distinct arguments
  %0 = ops.grad @g(%x) wrt [1] : (tensor<3xf32>) -> tensor<3xf32>
  func.return
}

// -----

func.func @f(%x: tensor<3xf32>) {
  // CHECK: error: ops.grad: there is no function @missing
  %0 = ops.grad @missing(%x) : (tensor<3xf32>) -> tensor<3xf32>
  func.return
}

// -----

func.func @f() {
  // CHECK: error: bad constant of type tensor<3xi32>: the elements do not have that shape
  %0 = ops.constant dense<[1, 2]> : tensor<3xi32>
  func.return
}

// -----

func.func @f() {
  // CHECK: error: bad constant of type ui8: {{.*}}300
  %0 = ops.constant 300 : ui8
  func.return
}

// -----

func.func @f() {
  // CHECK: error: bad constant {{.*}} at most
  %0 = ops.constant dense<0.0> : tensor<1000000x1000000xf64>
  func.return
}

// -----

func.func @f() {
  // CHECK: error: a number with an exponent needs a decimal point
  %0 = ops.constant 1e-3 : f64
  func.return
}

// -----

func.func @f() {
  // CHECK: error: bad constant of type f32
  %0 = ops.constant -0x7F800000 : f32
  func.return
}
