// RUN: opsdialect-opt %s -p 'kernel-to-loops{arch=avx512}' | filecheck %s --check-prefixes CHECK,AVX512
// RUN: opsdialect-opt %s -p kernel-to-loops --arch sm_90 | filecheck %s --check-prefixes CHECK,GPU

// AVX512: loops.target = "avx512"
// GPU: loops.target = "sm_90"

// The entry keeps its type, allocates the result and launches a kernel.
// CHECK: func.func @negate({{.*}}loops.signature = (tensor<?xf32>) -> tensor<?xf32>
// CHECK: %[[RESULT:.*]] = loops.allocate
// CHECK: loops.launch {{.*}}%[[RESULT]]{{.*}} {kernel = @[[KERNEL:.*]]}
// CHECK: func.return %[[RESULT]]

// The lanes are the machine's, and the body stays scalar.
// CHECK: func.func private @[[KERNEL]]
// AVX512: loops.lanes {width = 16}
// GPU: loops.thread
// GPU: loops.lanes {width = 4}
// CHECK: arith.negf %{{.*}} : f32
func.func @negate(%x: tensor<?xf32>) -> tensor<?xf32> {
  %n = prim.dim %x {axis = 0} : (tensor<?xf32>) -> i64
  %result = kernel.tiled : tensor<?xf32> {
    %stored = kernel.map %n {outputs = [["store", [0]]]} : (i64) -> tensor<?xf32> {
    ^bb0(%i: i64):
      %0 = kernel.read %x, %i : (tensor<?xf32>, i64) -> f32
      %1 = prim.negative %0 : f32
      kernel.yield %1 : (f32) -> ()
    }
    kernel.yield %stored : (tensor<?xf32>) -> ()
  }
  func.return %result : tensor<?xf32>
}
