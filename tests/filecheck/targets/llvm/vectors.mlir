// RUN: opsdialect-opt %s -t llvm --arch avx512 -o %t
// RUN: filecheck %s --input-file %t
// RUN: filecheck %s --input-file %t --check-prefix NOWHERE

// NOWHERE-NOT: llvm.sin
// NOWHERE-NOT: @sinf
// NOWHERE-NOT: {{ fast }}
// NOWHERE-NOT: users_name

// The sine is our own code, on two vectors at once and without fast-math, and the function's name is not in it.
// CHECK: target triple = "x86_64
// CHECK-DAG: call <32 x float> @llvm.fma.v32f32
// CHECK-DAG: @llvm.masked.store.v32f32
func.func @users_name(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = ops.sin %x : tensor<?xf32>
  func.return %0 : tensor<?xf32>
}
