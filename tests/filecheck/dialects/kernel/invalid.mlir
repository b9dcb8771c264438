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
