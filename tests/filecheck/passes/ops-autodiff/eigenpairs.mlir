// RUN: %roundtrip | filecheck %s
// RUN: opsdialect-opt %s -p ops-decompose,ops-autodiff | filecheck %s --check-prefix PRIM
// RUN: opsdialect-opt %s -p ops-decompose,ops-autodiff,prim-simplify | filecheck %s --check-prefix SEARCH

!A = tensor<50x50xf64>
!V = tensor<50xf64>

// CHECK: ops.eigsh %a, %sigma {k = 3, given = ["A", "sigma"]}
func.func private @modes(%a: !A) -> tensor<f64> {
  %sigma = ops.constant 0.0 : f64
  %w, %v = ops.eigsh %a, %sigma {k = 3, given = ["A", "sigma"]} : (!A, f64) -> (tensor<3xf64>, tensor<50x3xf64>)
  %total = ops.sum %v : (tensor<50x3xf64>) -> tensor<f64>
  func.return %total : tensor<f64>
}

// The vectors' derivative is a loop of solves, in which some unknowns are pinned.
// PRIM-LABEL: func.func @slope
// PRIM: prim.eigenpairs
// PRIM: prim.eigen_pins
// PRIM: prim.scan
// PRIM: prim.dense_solve
// SEARCH-LABEL: func.func @slope
// SEARCH: prim.while
// SEARCH: prim.eigen_step
// SEARCH: prim.eigen_results
func.func @slope(%a: !A) -> !A {
  %slope = ops.grad @modes(%a) wrt [0] : (!A) -> !A
  func.return %slope : !A
}

// A region stands for a matrix.
// CHECK: ops.eigs %start {k = 2, given = ["v0"], functions = ["A"]}
// PRIM-LABEL: func.func @of_a_function
// PRIM: prim.eigenpairs {{.*}}formats = ["function", "identity", "identity"]
func.func @of_a_function(%d: !V, %start: !V) -> tensor<2xcomplex<f64>> {
  %w, %v = ops.eigs %start {k = 2, given = ["v0"], functions = ["A"]}
      : (!V) -> (tensor<2xcomplex<f64>>, tensor<50x2xcomplex<f64>>) {
  ^bb0(%x: !V):
    %y = ops.multiply %d, %x : !V
    ops.yield %y : (!V) -> ()
  }
  func.return %w : tensor<2xcomplex<f64>>
}

// CHECK: ops.svds %a {k = 2}
// PRIM-LABEL: func.func @largest
// PRIM: prim.singular_triplets
func.func @largest(%a: !A) -> tensor<2xf64> {
  %u, %s, %vh = ops.svds %a {k = 2} : (!A) -> (tensor<50x2xf64>, tensor<2xf64>, tensor<2x50xf64>)
  func.return %s : tensor<2xf64>
}
