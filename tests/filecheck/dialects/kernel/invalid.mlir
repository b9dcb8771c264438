// RUN: %diagnose | filecheck %s

func.func @f(%x: tensor<3xf32>, %n: i64) {
  %0 = kernel.tiled : tensor<3xf32> {
    // CHECK: error: kernel.map: expected a known combiner
    %1 = kernel.map %n {outputs = [["mean", [0]]]} : (i64) -> tensor<3xf32> {
    ^bb0(%i: i64):
      %2 = kernel.read %x, %i : (tensor<3xf32>, i64) -> f32
      kernel.yield %2 : (f32) -> ()
    }
    kernel.yield %1 : (tensor<3xf32>) -> ()
  }
  func.return
}

// -----

func.func @f(%x: tensor<3xf32>, %n: i64) {
  %0 = kernel.tiled : tensor<3xf32> {
    // CHECK: error: kernel.map: expected outputs that keep axes of the domain
    %1 = kernel.map %n {outputs = [["store", [1]]]} : (i64) -> tensor<3xf32> {
    ^bb0(%i: i64):
      %2 = kernel.read %x, %i : (tensor<3xf32>, i64) -> f32
      kernel.yield %2 : (f32) -> ()
    }
    kernel.yield %1 : (tensor<3xf32>) -> ()
  }
  func.return
}

// -----

func.func @f(%x: tensor<3xf32>, %n: i64) {
  %0 = kernel.tiled : tensor<3xf32> {
    // CHECK: error: kernel.map: expected an output for each yielded value
    %1 = kernel.map %n {outputs = []} : (i64) -> tensor<3xf32> {
    ^bb0(%i: i64):
      %2 = kernel.read %x, %i : (tensor<3xf32>, i64) -> f32
      kernel.yield %2 : (f32) -> ()
    }
    kernel.yield %1 : (tensor<3xf32>) -> ()
  }
  func.return
}

// -----

func.func @f(%x: tensor<3xf32>, %n: i64) {
  %0 = kernel.tiled : tensor<3xf32> {
    %1 = kernel.map %n {outputs = [["store", [0]]]} : (i64) -> tensor<3xf32> {
    ^bb0(%i: i64):
      // CHECK: error: kernel.read: expected an index for each axis
      %2 = kernel.read %x : (tensor<3xf32>) -> f32
      kernel.yield %2 : (f32) -> ()
    }
    kernel.yield %1 : (tensor<3xf32>) -> ()
  }
  func.return
}

// -----

func.func @f(%x: tensor<3xf32>) {
  // CHECK: error: kernel.tiled: expected a body of kernel.map ops
  %0 = kernel.tiled : tensor<3xf32> {
    kernel.yield %x : (tensor<3xf32>) -> ()
  }
  func.return
}

// -----

func.func @f(%x: f32, %n: i64) {
  %0 = kernel.tiled : tensor<3xf32> {
    // CHECK: error: kernel.map: operand 'domain' {{.*}} expected an i64 or a pattern, got f32
    %1 = kernel.map %x {outputs = [["store", [0]]]} : (f32) -> tensor<3xf32> {
    ^bb0(%i: i64):
      kernel.yield %x : (f32) -> ()
    }
    kernel.yield %1 : (tensor<3xf32>) -> ()
  }
  func.return
}

// -----

func.func @f(%x: f32, %n: i64) {
  %0 = kernel.tiled : tensor<3xf64> {
    // CHECK: error: kernel.map: it yields f32 for a result of tensor<3xf64>
    %1 = kernel.map %n {outputs = [["store", [0]]]} : (i64) -> tensor<3xf64> {
    ^bb0(%i: i64):
      kernel.yield %x : (f32) -> ()
    }
    kernel.yield %1 : (tensor<3xf64>) -> ()
  }
  func.return
}

// -----

func.func @f(%x: f32, %n: i64) {
  %0 = kernel.tiled : tensor<f32> {
    // CHECK: error: kernel.map: expected a store to keep every axis
    %1 = kernel.map %n {outputs = [["store", []]]} : (i64) -> tensor<f32> {
    ^bb0(%i: i64):
      kernel.yield %x : (f32) -> ()
    }
    kernel.yield %1 : (tensor<f32>) -> ()
  }
  func.return
}

// -----

func.func @f(%x: f32, %n: i64) {
  %0 = kernel.tiled : tensor<3x3xf32> {
    // CHECK: error: kernel.map: the kept axes are [?], and the result is float32[3, 3]
    %1 = kernel.map %n {outputs = [["store", [0]]]} : (i64) -> tensor<3x3xf32> {
    ^bb0(%i: i64):
      kernel.yield %x : (f32) -> ()
    }
    kernel.yield %1 : (tensor<3x3xf32>) -> ()
  }
  func.return
}

// -----

!A = tensor<40x30xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
func.func @f(%a: !A, %places: tensor<?xi32>, %x: f64) {
  %p = prim.pattern_of %a : (!A) -> !prim.pattern<40, 30>
  // CHECK: error: kernel.tiled: expected a scatter of one of its own numbers for each entry
  %0 = kernel.tiled %p : (!prim.pattern<40, 30>) -> tensor<30xf64> {
    %1 = kernel.map %p {outputs = [["sum", [0]]]} : (!prim.pattern<40, 30>) -> tensor<40xf64> {
    ^bb0(%row: i64, %entry: i64):
      kernel.yield %x : (f64) -> ()
    }
    %2 = prim.accumulate %1, %places {combiner = "sum", shape = [30]} : (tensor<40xf64>, tensor<?xi32>) -> tensor<30xf64>
    kernel.yield %2 : (tensor<30xf64>) -> ()
  }
  func.return
}
