// RUN: opsdialect-opt %s -t ptx --arch sm_90 -o %t.ptx
// RUN: filecheck %s --input-file %t.ptx
// RUN: filecheck %s --input-file %t.ptx --check-prefix NOWHERE
// RUN: %if ptxas %{ %ptxas -arch sm_90 %t.ptx -o %t.cubin %}

// NOWHERE-NOT: .extern
// NOWHERE-NOT: sin.approx

// The sine is a polynomial of the project's own, and a warp sums the loss by shuffles.
// CHECK: .target sm_90
// CHECK: .visible .entry
// CHECK: fma.rn.f64
// CHECK: shfl.sync.bfly
#CSR = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>
!Complex = tensor<?x?xcomplex<f64>, #CSR>
!Real = tensor<?x?xf64, #CSR>

func.func private @loss(%a: !Complex) -> tensor<f64> {
  %0 = ops.sin %a : !Complex
  %1 = ops.real %0 : (!Complex) -> !Real
  %2 = ops.sum %1 : (!Real) -> tensor<f64>
  func.return %2 : tensor<f64>
}

func.func @main(%a: !Complex) -> (tensor<f64>, !Complex) {
  %value = func.call @loss(%a) : (!Complex) -> tensor<f64>
  %slope = ops.grad @loss(%a) : (!Complex) -> !Complex
  func.return %value, %slope : tensor<f64>, !Complex
}
