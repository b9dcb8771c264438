// RUN: %diagnose -p kernel-to-loops --arch avx2 | filecheck %s

func.func @row_sums(%x: tensor<64x100xf32>) -> tensor<64xf32> {
  %rows = prim.constant 64 : i64
  %columns = prim.constant 100 : i64
  %result = kernel.tiled : tensor<64xf32> {
    // CHECK: error: kernel.map: expected an order of the map's axes
    %sums = kernel.map %rows, %columns {outputs = [["sum", [0]]], schedule = #kernel.cpu<order = [0, 0], unroll = [1, 1]>} : (i64, i64) -> tensor<64xf32> {
    ^bb0(%i: i64, %j: i64):
      %element = kernel.read %x, %i, %j : (tensor<64x100xf32>, i64, i64) -> f32
      kernel.yield %element : (f32) -> ()
    }
    kernel.yield %sums : (tensor<64xf32>) -> ()
  }
  func.return %result : tensor<64xf32>
}

// -----

func.func @row_sums(%x: tensor<64x100xf32>) -> tensor<64xf32> {
  %rows = prim.constant 64 : i64
  %columns = prim.constant 100 : i64
  %result = kernel.tiled : tensor<64xf32> {
    // CHECK: error: kernel.map: expected a width that is a power of two up to 128
    %sums = kernel.map %rows, %columns {outputs = [["sum", [0]]], schedule = #kernel.cpu<order = [0, 1], unroll = [1, 1], lanes = 1, width = 12>} : (i64, i64) -> tensor<64xf32> {
    ^bb0(%i: i64, %j: i64):
      %element = kernel.read %x, %i, %j : (tensor<64x100xf32>, i64, i64) -> f32
      kernel.yield %element : (f32) -> ()
    }
    kernel.yield %sums : (tensor<64xf32>) -> ()
  }
  func.return %result : tensor<64xf32>
}

// -----

func.func @row_sums(%x: tensor<64x100xf32>) -> tensor<64xf32> {
  %rows = prim.constant 64 : i64
  %columns = prim.constant 100 : i64
  %result = kernel.tiled : tensor<64xf32> {
    // CHECK: error: kernel.map: its schedule needs a loop over axis 0, which cannot run as one with the next
    %sums = kernel.map %rows, %columns {outputs = [["sum", [0]]], schedule = #kernel.cpu<order = [1], unroll = [1]>} : (i64, i64) -> tensor<64xf32> {
    ^bb0(%i: i64, %j: i64):
      %element = kernel.read %x, %i, %j : (tensor<64x100xf32>, i64, i64) -> f32
      kernel.yield %element : (f32) -> ()
    }
    kernel.yield %sums : (tensor<64xf32>) -> ()
  }
  func.return %result : tensor<64xf32>
}

// -----

func.func @row_sums(%x: tensor<64x100xf32>) -> tensor<64xf32> {
  %rows = prim.constant 64 : i64
  %columns = prim.constant 100 : i64
  %result = kernel.tiled : tensor<64xf32> {
    // CHECK: error: kernel.map: its schedule is paired, which is only for a sum of complex products
    %sums = kernel.map %rows, %columns {outputs = [["sum", [0]]], schedule = #kernel.cpu<order = [0, 1], unroll = [1, 1], paired>} : (i64, i64) -> tensor<64xf32> {
    ^bb0(%i: i64, %j: i64):
      %element = kernel.read %x, %i, %j : (tensor<64x100xf32>, i64, i64) -> f32
      kernel.yield %element : (f32) -> ()
    }
    kernel.yield %sums : (tensor<64xf32>) -> ()
  }
  func.return %result : tensor<64xf32>
}

// -----

func.func @row_sums(%x: tensor<64x100xf32>) -> tensor<64xf32> {
  %rows = prim.constant 64 : i64
  %columns = prim.constant 100 : i64
  %result = kernel.tiled : tensor<64xf32> {
    // CHECK: error: kernel.map: its schedule is for a GPU, and not for avx2
    %sums = kernel.map %rows, %columns {outputs = [["sum", [0]]], schedule = #kernel.gpu<coalesced = 1>} : (i64, i64) -> tensor<64xf32> {
    ^bb0(%i: i64, %j: i64):
      %element = kernel.read %x, %i, %j : (tensor<64x100xf32>, i64, i64) -> f32
      kernel.yield %element : (f32) -> ()
    }
    kernel.yield %sums : (tensor<64xf32>) -> ()
  }
  func.return %result : tensor<64xf32>
}

// -----

func.func @row_sums(%x: tensor<64x100xf32>) -> tensor<64xf32> {
  %rows = prim.constant 64 : i64
  %columns = prim.constant 100 : i64
  %result = kernel.tiled : tensor<64xf32> {
    // CHECK: error: expected each of order, unroll, lanes, width, paired, by_runs, packed at most once
    %sums = kernel.map %rows, %columns {outputs = [["sum", [0]]], schedule = #kernel.cpu<tiles = 4>} : (i64, i64) -> tensor<64xf32> {
    ^bb0(%i: i64, %j: i64):
      %element = kernel.read %x, %i, %j : (tensor<64x100xf32>, i64, i64) -> f32
      kernel.yield %element : (f32) -> ()
    }
    kernel.yield %sums : (tensor<64xf32>) -> ()
  }
  func.return %result : tensor<64xf32>
}
