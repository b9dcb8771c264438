// RUN: %roundtrip | filecheck %s
// RUN: opsdialect-opt %s -p ops-decompose --print-op-generic | opsdialect-opt | filecheck %s --check-prefix PRIM
// RUN: opsdialect-opt %s -p ops-decompose,ops-autodiff,prim-simplify,prim-fuse --print-op-generic \
// RUN:   | opsdialect-opt | filecheck %s --check-prefix KERNEL
// RUN: opsdialect-opt %s -p ops-lower-to-loops --arch avx2 --print-op-generic \
// RUN:   | opsdialect-opt | filecheck %s --check-prefix LOOPS

!V = tensor<4xf64>
!M = tensor<4x4xf64>

// CHECK-LABEL: @power
// CHECK: ops.fori_loop %one, %n, %x : (i64, i64, tensor<4xf64>) -> tensor<4xf64> {
// CHECK-NEXT: ^bb0(%i: i64, %carry: tensor<4xf64>):
// CHECK-NEXT: %next = ops.multiply %carry, %x
// CHECK-NEXT: ops.yield %next
// PRIM-LABEL: @power
// PRIM: prim.scan %x, %{{.*}} {carries = 1
// PRIM: prim.multiply
// PRIM-NEXT: prim.yield
// KERNEL-LABEL: @power
// KERNEL: prim.scan
// KERNEL: kernel.map
// KERNEL: prim.yield
// LOOPS: func.func @power(
// LOOPS: scf.for
// LOOPS: loops.poll
// LOOPS: arith.mulf
func.func @power(%x: !V, %n: i64) -> !V {
  %one = ops.constant 1 : i64
  %y = ops.fori_loop %one, %n, %x : (i64, i64, !V) -> !V {
  ^bb0(%i: i64, %carry: !V):
    %next = ops.multiply %carry, %x : !V
    ops.yield %next : (!V) -> ()
  }
  func.return %y : !V
}

// CHECK-LABEL: @sums
// CHECK: ops.scan %x, %rows {carries = 1, reverse = true}
// CHECK: ops.yield %next, %carry
// PRIM-LABEL: @sums
// PRIM: prim.scan %x, %rows {carries = 1, shape = [4], reverse = true}
// KERNEL-LABEL: @sums
// KERNEL: prim.scan %x, %rows
// LOOPS: func.func @sums(
// LOOPS: scf.for
func.func @sums(%x: !V, %rows: !M) -> (!V, !M) {
  %last, %all = ops.scan %x, %rows {carries = 1, reverse = true} : (!V, !M) -> (!V, !M) {
  ^bb0(%carry: !V, %row: !V):
    %next = ops.add %carry, %row : !V
    ops.yield %next, %carry : (!V, !V) -> ()
  }
  func.return %last, %all : !V, !M
}

// CHECK-LABEL: @double_until
// CHECK: ops.while_loop %x : tensor<f64> {
// CHECK: ops.yield %is_small
// CHECK-NEXT: } {
// PRIM-LABEL: @double_until
// PRIM: %[[FLAG:.*]] = prim.less %x, %bound
// PRIM: prim.while %[[FLAG]], %x
// KERNEL-LABEL: @double_until
// KERNEL: prim.while
// LOOPS: func.func @double_until(
// LOOPS: scf.while
// LOOPS: loops.poll
func.func @double_until(%x: tensor<f64>, %bound: tensor<f64>) -> tensor<f64> {
  %y = ops.while_loop %x : tensor<f64> {
  ^bb0(%tested: tensor<f64>):
    %is_small = ops.less %tested, %bound : (tensor<f64>, tensor<f64>) -> tensor<i1>
    ops.yield %is_small : (tensor<i1>) -> ()
  } {
  ^bb0(%carry: tensor<f64>):
    %next = ops.add %carry, %carry : tensor<f64>
    ops.yield %next : (tensor<f64>) -> ()
  }
  func.return %y : tensor<f64>
}

// CHECK-LABEL: @choose
// CHECK: ops.cond %flag, %x : (i1, tensor<4xf64>) -> tensor<4xf64> {
// CHECK: ops.checkpoint %first : tensor<4xf64> {
// CHECK: ops.custom_vjp %second : tensor<4xf64> {
// PRIM-LABEL: @choose
// PRIM: prim.cond %flag, %x
// PRIM: prim.checkpoint
// PRIM: prim.custom_vjp
// KERNEL-LABEL: @choose
// KERNEL: prim.cond
// KERNEL-NOT: prim.checkpoint
// KERNEL-NOT: prim.custom_vjp
// LOOPS: func.func @choose(
// LOOPS: scf.if
func.func @choose(%flag: i1, %x: !V) -> !V {
  %y = ops.cond %flag, %x : (i1, !V) -> !V {
  ^bb0(%first: !V):
    %kept = ops.checkpoint %first : !V {
    ^bb0(%a: !V):
      %square = ops.multiply %a, %a : !V
      ops.yield %square : (!V) -> ()
    }
    ops.yield %kept : (!V) -> ()
  } {
  ^bb0(%second: !V):
    %same = ops.custom_vjp %second : !V {
    ^bb0(%b: !V):
      ops.yield %b : (!V) -> ()
    } {
    ^bb0(%c: !V):
      ops.yield %c : (!V) -> ()
    } {
    ^bb0(%d: !V, %cotangent: !V):
      %reversed = ops.negative %cotangent : !V
      ops.yield %reversed : (!V) -> ()
    }
    ops.yield %same : (!V) -> ()
  }
  func.return %y : !V
}

// CHECK-LABEL: @solves
// CHECK: ops.solve %a, %b : (tensor<4x4xf64>, tensor<4xf64>) -> tensor<4xf64>
// CHECK: ops.solve %a, %x, %steps {method = "cg", limits = ["maxiter"]}
// CHECK-NEXT: ^bb0(%residual: tensor<4xf64>):
// PRIM-LABEL: @solves
// PRIM: prim.solve {{.*}}method = "cg", adjoint = false
// KERNEL-LABEL: @solves
// KERNEL: prim.check {{.*}}"LinAlgError"
// KERNEL: prim.while
// KERNEL: prim.not_converged
// LOOPS: func.func @solves(
// LOOPS: scf.while
func.func @solves(%a: !M, %b: !V, %steps: i64) -> !V {
  %x = ops.solve %a, %b : (!M, !V) -> !V
  %y = ops.solve %a, %x, %steps {method = "cg", limits = ["maxiter"]} : (!M, !V, i64) -> !V {
  ^bb0(%residual: !V):
    %scaled = ops.multiply %residual, %b : !V
    ops.yield %scaled : (!V) -> ()
  }
  func.return %y : !V
}
