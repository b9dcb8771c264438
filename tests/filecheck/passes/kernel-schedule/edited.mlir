// RUN: opsdialect-opt %s -p kernel-schedule --arch avx512 | filecheck %s --check-prefix KEPT
// RUN: opsdialect-opt %s -p kernel-to-loops --arch avx512 | filecheck %s
// RUN: opsdialect-opt %s -t ptx --verify-diagnostics | filecheck %s --check-prefix GPU

// KEPT: schedule = #kernel.cpu<order = [0, 1], unroll = [1, 1], lanes = 0, width = 4>

// The machine would put 16 lanes along a row, and fold across them. Here four rows share a vector.
// CHECK: loops.lanes {width = 4}
// CHECK-NOT: loops.swap

// GPU: error: kernel.map: its schedule is for a CPU, and not for sm_80
func.func @row_sums(%x: tensor<64x100xf32>) -> tensor<64xf32> {
  %rows = prim.constant 64 : i64
  %columns = prim.constant 100 : i64
  %result = kernel.tiled : tensor<64xf32> {
    %sums = kernel.map %rows, %columns {outputs = [["sum", [0]]], schedule = #kernel.cpu<order = [0, 1], unroll = [1, 1], lanes = 0, width = 4>} : (i64, i64) -> tensor<64xf32> {
    ^bb0(%i: i64, %j: i64):
      %element = kernel.read %x, %i, %j : (tensor<64x100xf32>, i64, i64) -> f32
      kernel.yield %element : (f32) -> ()
    }
    kernel.yield %sums : (tensor<64xf32>) -> ()
  }
  func.return %result : tensor<64xf32>
}
