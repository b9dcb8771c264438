// RUN: opsdialect-opt %s -t ptx -o %t.ptx
// RUN: filecheck %s --input-file %t.ptx
// RUN: filecheck %s --input-file %t.ptx --check-prefix NOWHERE
// RUN: %if ptxas %{ %ptxas -arch sm_80 %t.ptx -o %t.cubin %}

// NOWHERE-NOT: .extern
// NOWHERE-NOT: .ftz

// The kernels need no library and keep subnormals.
// CHECK: .target sm_80
// CHECK: .visible .entry
// CHECK-DAG: %tid.x
// CHECK-DAG: fma.rn
!Rows = tensor<?x64xf32>
!Row = tensor<64xf32>

func.func private @wrap(%x: !Rows, %y: !Row) -> !Rows {
  %0 = ops.remainder %x, %y : (!Rows, !Row) -> !Rows
  func.return %0 : !Rows
}

func.func @main(%x: !Rows, %y: !Row, %g: !Rows) -> (!Rows, !Rows, !Row) {
  %value, %dx, %dy = ops.vjp @wrap(%x, %y) with (%g) : (!Rows, !Row, !Rows) -> (!Rows, !Rows, !Row)
  func.return %value, %dx, %dy : !Rows, !Rows, !Row
}
