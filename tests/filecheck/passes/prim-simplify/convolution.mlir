// RUN: opsdialect-opt %s -p ops-decompose,prim-simplify | filecheck %s

!Long = tensor<5000xf32>

// CHECK-LABEL: @a_short_kernel_is_a_fold
// CHECK-NOT: prim.fft
// CHECK: prim.sliding %x {axes = [0], shape = [4994], window = [7]}
// CHECK: prim.product
// CHECK-NEXT: prim.reduce
// CHECK-NEXT: func.return
func.func @a_short_kernel_is_a_fold(%x: !Long, %w: tensor<7xf32>) -> tensor<4994xf32> {
  %y = ops.correlate %x, %w {mode = "valid"} : (!Long, tensor<7xf32>) -> tensor<4994xf32>
  func.return %y : tensor<4994xf32>
}

// CHECK-LABEL: @a_long_kernel_takes_spectra_of_a_fast_length
// CHECK-COUNT-2: prim.fft_from_real {{.*}}(tensor<7680xf32>)
// CHECK: prim.fft_to_real
func.func @a_long_kernel_takes_spectra_of_a_fast_length(%x: !Long, %w: !Long) -> !Long {
  %y = ops.convolve %x, %w {mode = "same"} : (!Long, !Long) -> !Long
  func.return %y : !Long
}
