// RUN: opsdialect-opt %s -t asm --arch avx512 | filecheck %s --check-prefix AVX512
// RUN: opsdialect-opt %s -t asm --arch avx2 | filecheck %s --check-prefix AVX2
// RUN: opsdialect-opt %s -t asm --arch neon | filecheck %s --check-prefix NEON

// AVX512: vfmadd{{[0-9]+}}pd {{.*}}%zmm
// AVX2: vfmadd{{[0-9]+}}pd {{.*}}%ymm
// NEON: fmla v{{[0-9]+}}.2d
func.func @main(%x: tensor<?xf64>) -> tensor<?xf64> {
  %0 = ops.expm1 %x : tensor<?xf64>
  func.return %0 : tensor<?xf64>
}
