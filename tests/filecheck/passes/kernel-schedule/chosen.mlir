// RUN: opsdialect-opt %s -p prim-fuse,kernel-schedule --arch avx512 | filecheck %s --check-prefixes CHECK,AVX512
// RUN: opsdialect-opt %s -p prim-fuse,kernel-schedule --arch avx2 | filecheck %s --check-prefixes CHECK,AVX2
// RUN: opsdialect-opt %s -p prim-fuse,kernel-schedule --arch sm_90 | filecheck %s --check-prefixes CHECK,GPU

#CSR = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>

// CHECK-LABEL: @adjacent_axes_run_as_one
// AVX512: #kernel.cpu<order = [1], unroll = [1], lanes = 1, width = 16>
// AVX2: #kernel.cpu<order = [1], unroll = [1], lanes = 1, width = 8>
// GPU: #kernel.gpu<coalesced = 1, width = 4>
func.func @adjacent_axes_run_as_one(%x: tensor<100x100xf32>) -> tensor<100x100xf32> {
  %0 = ops.negative %x : tensor<100x100xf32>
  func.return %0 : tensor<100x100xf32>
}

// CHECK-LABEL: @a_product_fills_the_registers
// AVX512: #kernel.cpu<order = [1, 0, 2], unroll = [4, 6, 1], lanes = 1, width = 16>
// AVX2: #kernel.cpu<order = [1, 0, 2], unroll = [2, 6, 1], lanes = 1, width = 8>
// GPU: #kernel.gpu<squares>
func.func @a_product_fills_the_registers(%a: tensor<192x192xf32>, %b: tensor<192x192xf32>) -> tensor<192x192xf32> {
  %0 = ops.matmul %a, %b : tensor<192x192xf32>
  func.return %0 : tensor<192x192xf32>
}

// CHECK-LABEL: @short_rows_go_by_runs
// AVX512: #kernel.cpu<order = [0, 1], unroll = [1, 1], by_runs>
// AVX2: #kernel.cpu<order = [0, 1], unroll = [1, 1], by_runs>
// GPU: #kernel.gpu<coalesced = 1>
func.func @short_rows_go_by_runs(%a: tensor<?x?xf64, #CSR>, %x: tensor<?xf64>) -> tensor<?xf64> {
  %0 = ops.matmul %a, %x : (tensor<?x?xf64, #CSR>, tensor<?xf64>) -> tensor<?xf64>
  func.return %0 : tensor<?xf64>
}
