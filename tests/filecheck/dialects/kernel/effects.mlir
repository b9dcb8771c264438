// RUN: opsdialect-opt %s -p dce,cse | filecheck %s

// CHECK-LABEL: @an_unused_kernel_goes
// CHECK-NEXT: func.return
func.func @an_unused_kernel_goes(%x: f32) {
  %0 = kernel.tiled : tensor<f32> {
    %1 = kernel.map {outputs = [["store", []]]} : tensor<f32> {
      kernel.yield %x : (f32) -> ()
    }
    kernel.yield %1 : (tensor<f32>) -> ()
  }
  func.return
}

// CHECK-LABEL: @one_that_holds_a_check_stays
// CHECK: prim.check
func.func @one_that_holds_a_check_stays(%x: f32, %holds: i1) {
  %0 = kernel.tiled : tensor<f32> {
    %1 = kernel.map {outputs = [["store", []]]} : tensor<f32> {
      prim.check %holds {error = "ValueError", message = "bad", where = ""} : (i1) -> ()
      kernel.yield %x : (f32) -> ()
    }
    kernel.yield %1 : (tensor<f32>) -> ()
  }
  func.return
}

// CHECK-LABEL: @each_result_keeps_memory_of_its_own
// CHECK-COUNT-2: kernel.tiled
func.func @each_result_keeps_memory_of_its_own(%x: f32) -> (tensor<f32>, tensor<f32>) {
  %0 = kernel.tiled : tensor<f32> {
    %1 = kernel.map {outputs = [["store", []]]} : tensor<f32> {
      kernel.yield %x : (f32) -> ()
    }
    kernel.yield %1 : (tensor<f32>) -> ()
  }
  %2 = kernel.tiled : tensor<f32> {
    %3 = kernel.map {outputs = [["store", []]]} : tensor<f32> {
      kernel.yield %x : (f32) -> ()
    }
    kernel.yield %3 : (tensor<f32>) -> ()
  }
  func.return %0, %2 : tensor<f32>, tensor<f32>
}
