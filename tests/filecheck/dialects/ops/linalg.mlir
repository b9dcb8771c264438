// RUN: opsdialect-opt %s --print-op-generic | opsdialect-opt | filecheck %s
// RUN: opsdialect-opt %s -p ops-decompose,prim-simplify | filecheck %s --check-prefix PRIM

// Small matrices get generated code, and others LAPACK.

!Small = tensor<100x3x3xf64>
!Large = tensor<20x20xf64>

// CHECK-LABEL: @small
// CHECK: ops.cholesky %a
// CHECK: ops.det %l
// PRIM-LABEL: @small
// PRIM: prim.small_cholesky
// PRIM: prim.small_determinant
func.func @small(%a: !Small) -> tensor<100xf64> {
  %l = ops.cholesky %a : !Small
  %d = ops.det %l : (!Small) -> tensor<100xf64>
  func.return %d : tensor<100xf64>
}

// CHECK-LABEL: @large
// CHECK: %w, %v = ops.eigh %l
// CHECK: %q, %r = ops.qr %v
// CHECK: %u, %s, %vh = ops.svd %r
// CHECK: ops.eigvals %inverse
// PRIM-LABEL: @large
// PRIM: prim.potrf
// PRIM: prim.syevd
// PRIM: prim.geqrf
// PRIM: prim.gesdd
// PRIM: prim.getrf
// PRIM: prim.geev
func.func @large(%a: !Large) -> tensor<20xcomplex<f64>> {
  %l = ops.cholesky %a : !Large
  %w, %v = ops.eigh %l : (!Large) -> (tensor<20xf64>, !Large)
  %q, %r = ops.qr %v : (!Large) -> (!Large, !Large)
  %u, %s, %vh = ops.svd %r : (!Large) -> (!Large, tensor<20xf64>, !Large)
  %inverse = ops.inv %u : !Large
  %values = ops.eigvals %inverse : (!Large) -> tensor<20xcomplex<f64>>
  func.return %values : tensor<20xcomplex<f64>>
}

// CHECK-LABEL: @fit
// CHECK: ops.least_squares %a, %b, %cutoff
// PRIM-LABEL: @fit
// PRIM: prim.svd
func.func @fit(%a: tensor<20x3xf64>, %b: tensor<20x1xf64>, %cutoff: f64) -> tensor<3x1xf64> {
  %x = ops.least_squares %a, %b, %cutoff : (tensor<20x3xf64>, tensor<20x1xf64>, f64) -> tensor<3x1xf64>
  func.return %x : tensor<3x1xf64>
}
