// RUN: opsdialect-opt %s -t ptx --arch sm_100 -o %t.ptx
// RUN: filecheck %s --input-file %t.ptx
// RUN: %if ptxas %{ %ptxas -arch sm_100 %t.ptx -o %t.cubin %}

// The grid strides over the tiles, and a thread moves 16 bytes at a time.
// CHECK-LABEL: .entry kernel0
// CHECK-DAG: %nctaid.x
// CHECK-DAG: ld.global.{{v4.b32|v2.b64}}
// CHECK-DAG: st.global.{{v4.b32|v2.b64}}
func.func @negate(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = ops.negative %x : tensor<?xf32>
  func.return %0 : tensor<?xf32>
}

// A block folds by shuffles within its warps, and then through shared memory. Atomics would not keep an order.
// CHECK-LABEL: .entry kernel1
// CHECK-NOT: atom
// CHECK-COUNT-5: shfl.sync.bfly
// CHECK: st.shared
// CHECK: bar.sync
// CHECK: ld.shared
// CHECK-NOT: atom
func.func @total(%x: tensor<4000xf32>) -> tensor<f32> {
  %0 = ops.sum %x : (tensor<4000xf32>) -> tensor<f32>
  func.return %0 : tensor<f32>
}

// A product copies its factors into shared memory, and each thread keeps 16 sums.
// CHECK-LABEL: .entry kernel2
// CHECK: st.shared
// CHECK: bar.sync
// CHECK: ld.shared
// CHECK-COUNT-16: fma.rn.f32
func.func @product(%a: tensor<256x256xf32>, %b: tensor<256x256xf32>) -> tensor<256x256xf32> {
  %0 = ops.matmul %a, %b : tensor<256x256xf32>
  func.return %0 : tensor<256x256xf32>
}
