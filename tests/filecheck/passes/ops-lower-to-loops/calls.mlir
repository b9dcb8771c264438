// RUN: opsdialect-opt %s -p ops-decompose,prim-simplify | filecheck %s --check-prefix PRIM
// RUN: opsdialect-opt %s -p ops-lower-to-loops,dce,cse | filecheck %s --check-prefix LOOPS

// The three ways out of a kernel.

#CSR = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>
!S = tensor<3x3xf64, #CSR>

// PRIM-LABEL: @a_plan
// PRIM: prim.permuted {{.*}} : !prim.pattern<3, 3>
// LOOPS-LABEL: @a_plan
// LOOPS-NOT: loops.host_call
// LOOPS: loops.plan {{.*}}plan = "permuted"
func.func @a_plan(%a: !S) -> !S {
  %0 = ops.transpose %a : !S
  func.return %0 : !S
}

// PRIM-LABEL: @a_host_call
// PRIM: %[[FACTORS:[0-9]+]], {{.*}} = prim.sparse_factors {{.*}} -> (!prim.factors<f64>, i1, i1)
// PRIM: prim.sparse_solve %[[FACTORS]], %b
// LOOPS-LABEL: @a_host_call
// LOOPS: %[[HANDLE:[0-9]+]], {{.*}} = loops.host_call {{.*}}function = "sparse_factors", {{.*}}!prim.factors<f64>
// LOOPS: loops.fail {{.*}}singular
// LOOPS: loops.host_call %[[HANDLE]], {{.*}}function = "sparse_solve"
func.func @a_host_call(%a: !S, %b: tensor<3xf64>) -> tensor<3xf64> {
  %x = ops.solve %a, %b {method = "lu"} : (!S, tensor<3xf64>) -> tensor<3xf64>
  func.return %x : tensor<3xf64>
}

// A native call stands in a kernel, and Python has no part in it.
// PRIM-LABEL: @a_native_call
// PRIM: %[[LU:[0-9]+]], %[[PIVOTS:[0-9]+]], {{.*}} = prim.getrf
// PRIM: prim.getrs {{.*}}, %[[LU]], %[[PIVOTS]]
// LOOPS-LABEL: @a_native_call
// LOOPS-NOT: {{loops.host_call|loops.native_call}}
// LOOPS: func.func private @kernel
// LOOPS: loops.native_call {{.*}}routine = "dgetrf"{{.*}} -> i32
// LOOPS: loops.native_call {{.*}}routine = "dgetrs"{{.*}} -> i32
func.func @a_native_call(%a: tensor<12x12xf64>, %b: tensor<12xf64>) -> tensor<12xf64> {
  %x = ops.solve %a, %b {method = "lu"} : (tensor<12x12xf64>, tensor<12xf64>) -> tensor<12xf64>
  func.return %x : tensor<12xf64>
}
