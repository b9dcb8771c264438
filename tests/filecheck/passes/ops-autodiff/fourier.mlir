// RUN: opsdialect-opt %s -p ops-decompose,ops-autodiff | filecheck %s

!X = tensor<6xf64>
!Z = tensor<6xcomplex<f64>>

func.func private @sum_of_spectrum(%z: !Z) -> tensor<f64> {
  %spectrum = ops.fft %z {norm = "ortho"} : (!Z) -> !Z
  %parts = ops.real %spectrum : (!Z) -> !X
  %total = ops.sum %parts : (!X) -> tensor<f64>
  func.return %total : tensor<f64>
}

// CHECK-LABEL: @the_transpose_has_the_other_sign
// CHECK: prim.fft {{.*}}axes = [0], inverse = true, divisor = "root"
func.func @the_transpose_has_the_other_sign(%z: !Z) -> !Z {
  %slope = ops.grad @sum_of_spectrum(%z) wrt [0] : (!Z) -> !Z
  func.return %slope : !Z
}

func.func private @there_and_back(%x: !X) -> tensor<f64> {
  %cosines = ops.dct %x {norm = "ortho"} : !X
  %half = ops.rfft %cosines : (!X) -> tensor<4xcomplex<f64>>
  %back = ops.irfft %half : (tensor<4xcomplex<f64>>) -> !X
  %total = ops.sum %back : (!X) -> tensor<f64>
  func.return %total : tensor<f64>
}

// CHECK-LABEL: @real_transforms_are_each_others_transposes
// CHECK: prim.fft_from_real {{.*}}inverse = false, divisor = "size"
// CHECK: prim.fft_to_real {{.*}}inverse = true, divisor = "one", length = [6]
// CHECK: prim.trigonometric_transform {{.*}}sine = false, type = 3, divisor = "root", orthogonal = true
func.func @real_transforms_are_each_others_transposes(%x: !X) -> !X {
  %slope = ops.grad @there_and_back(%x) wrt [0] : (!X) -> !X
  func.return %slope : !X
}

func.func private @smoothed(%x: !X, %w: tensor<3xf64>) -> tensor<f64> {
  %y = ops.convolve %x, %w {mode = "same"} : (!X, tensor<3xf64>) -> !X
  %total = ops.sum %y : (!X) -> tensor<f64>
  func.return %total : tensor<f64>
}

// CHECK-LABEL: @the_transpose_of_a_convolution_correlates
// CHECK: prim.convolution {{.*}}starts = [-1], lengths = [3], correlates = true
func.func @the_transpose_of_a_convolution_correlates(%x: !X, %w: tensor<3xf64>) -> tensor<3xf64> {
  %slope = ops.grad @smoothed(%x, %w) wrt [1] : (!X, tensor<3xf64>) -> tensor<3xf64>
  func.return %slope : tensor<3xf64>
}
