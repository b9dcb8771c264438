// RUN: %diagnose | filecheck %s

func.func @f(%x: tensor<3xf32>, %y: tensor<3xf64>) {
  // CHECK: error: prim.add: expected
  %0 = prim.add %x, %y : (tensor<3xf32>, tensor<3xf64>) -> tensor<3xf64>
  func.return
}

// -----

func.func @f(%x: tensor<3xi32>) {
  // CHECK: error: prim.sin: 
  %0 = prim.sin %x : tensor<3xi32>
  func.return
}

// -----

func.func @f(%x: tensor<3xf32>) {
  // CHECK: error: prim.reduce: expected
  %0 = prim.reduce %x {combiner = "mean", keep = []} : (tensor<3xf32>) -> tensor<f32>
  func.return
}

// -----

func.func @f(%x: tensor<3xf32>) {
  // CHECK: error: prim.reduce: {{.*}}combiner
  %0 = prim.reduce %x {keep = []} : (tensor<3xf32>) -> tensor<f32>
  func.return
}

// -----

func.func @f(%x: tensor<3xf32>) {
  // CHECK: error: prim.reshape: expected i64 extents
  %0 = prim.reshape %x {shape = ["?"]} : (tensor<3xf32>) -> tensor<?xf32>
  func.return
}

// -----

func.func @f(%x: tensor<3xf32>) {
  // CHECK: error: prim.pattern_of: expected {{.*}}sparse
  %0 = prim.pattern_of %x : (tensor<3xf32>) -> !prim.pattern<3>
  func.return
}

// -----

func.func @f(%x: tensor<4xcomplex<f32>>) {
  // CHECK: error: prim.fft_to_real: expected a length for that half
  %0 = prim.fft_to_real %x {axes = [0], inverse = true, divisor = "one", length = [9]} : (tensor<4xcomplex<f32>>) -> tensor<9xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // CHECK: error: prim.sliding: expected windows that cover the operand
  %0 = prim.sliding %x {axes = [0], shape = [3], window = [3]} : (tensor<4xf32>) -> tensor<3x3xf32>
  func.return
}
