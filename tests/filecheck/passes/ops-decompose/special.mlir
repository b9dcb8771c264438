// RUN: opsdialect-opt %s -p ops-decompose | opsdialect-opt | filecheck %s

// CHECK-LABEL: @in_the_kernel
// CHECK: prim.gamma %
// CHECK-NEXT: prim.gammaln
// CHECK-NEXT: prim.digamma
// CHECK-NEXT: prim.polygamma {{.*}}order = 2
// CHECK-NEXT: prim.erfcx {{.*}}order = 0
// CHECK-NEXT: prim.erfinv
// CHECK-NEXT: prim.ndtr
// CHECK-NEXT: prim.ndtri
// CHECK-NEXT: prim.log_ndtr
// CHECK-NEXT: prim.bessel_j {{.*}}order = 0
// CHECK-NEXT: prim.bessel_j {{.*}}order = 1
// CHECK-NEXT: prim.bessel_i {{.*}}order = 0
// CHECK-NEXT: prim.bessel_i {{.*}}order = 1
// CHECK-NEXT: prim.i0e
// CHECK-NEXT: prim.i1e
func.func @in_the_kernel(%x: tensor<8xf32>) -> tensor<8xf32> {
  %n = ops.constant dense<2.0> : tensor<f32>
  %0 = ops.gamma %x : tensor<8xf32>
  %1 = ops.gammaln %0 : tensor<8xf32>
  %2 = ops.digamma %1 : tensor<8xf32>
  %3 = ops.polygamma %n, %2 : (tensor<f32>, tensor<8xf32>) -> tensor<8xf32>
  %4 = ops.erfcx %3 : tensor<8xf32>
  %5 = ops.erfinv %4 : tensor<8xf32>
  %6 = ops.ndtr %5 : tensor<8xf32>
  %7 = ops.ndtri %6 : tensor<8xf32>
  %8 = ops.log_ndtr %7 : tensor<8xf32>
  %9 = ops.j0 %8 : tensor<8xf32>
  %10 = ops.j1 %9 : tensor<8xf32>
  %11 = ops.i0 %10 : tensor<8xf32>
  %12 = ops.i1 %11 : tensor<8xf32>
  %13 = ops.i0e %12 : tensor<8xf32>
  %14 = ops.i1e %13 : tensor<8xf32>
  func.return %14 : tensor<8xf32>
}

// CHECK-LABEL: @on_the_host
// CHECK-NEXT: prim.scipy_polygamma
// CHECK-NEXT: prim.scipy_gammainc
// CHECK-NEXT: prim.scipy_betainc
// CHECK-NEXT: prim.scipy_jv
// CHECK-NEXT: prim.scipy_yv
// CHECK-NEXT: prim.scipy_iv
// CHECK-NEXT: prim.scipy_kv
// CHECK-NEXT: prim.convert
// CHECK-NEXT: prim.scipy_hankel1
// CHECK-NEXT: prim.scipy_hankel2
// CHECK-NEXT: prim.scipy_wofz
// CHECK-NEXT: prim.scipy_gamma
// CHECK-NEXT: prim.scipy_digamma
// CHECK-NEXT: prim.scipy_erf
// CHECK-NEXT: prim.scipy_erfc
// CHECK-NEXT: prim.scipy_erfcx
// CHECK-NEXT: prim.scipy_ndtr
// CHECK-NEXT: prim.scipy_log_ndtr
func.func @on_the_host(%v: tensor<8xf64>, %x: tensor<8xf64>) -> tensor<8xcomplex<f64>> {
  %0 = ops.polygamma %v, %x : tensor<8xf64>
  %1 = ops.gammainc %v, %0 : tensor<8xf64>
  %2 = ops.betainc %v, %v, %1 : tensor<8xf64>
  %3 = ops.jv %v, %2 : tensor<8xf64>
  %4 = ops.yv %v, %3 : tensor<8xf64>
  %5 = ops.iv %v, %4 : tensor<8xf64>
  %6 = ops.kv %v, %5 : tensor<8xf64>
  %7 = ops.hankel1 %v, %6 : (tensor<8xf64>, tensor<8xf64>) -> tensor<8xcomplex<f64>>
  %8 = ops.hankel2 %v, %7 : (tensor<8xf64>, tensor<8xcomplex<f64>>) -> tensor<8xcomplex<f64>>
  %9 = ops.wofz %8 : tensor<8xcomplex<f64>>
  %10 = ops.gamma %9 : tensor<8xcomplex<f64>>
  %11 = ops.digamma %10 : tensor<8xcomplex<f64>>
  %12 = ops.special_erf %11 : tensor<8xcomplex<f64>>
  %13 = ops.special_erfc %12 : tensor<8xcomplex<f64>>
  %14 = ops.erfcx %13 : tensor<8xcomplex<f64>>
  %15 = ops.ndtr %14 : tensor<8xcomplex<f64>>
  %16 = ops.log_ndtr %15 : tensor<8xcomplex<f64>>
  func.return %16 : tensor<8xcomplex<f64>>
}
