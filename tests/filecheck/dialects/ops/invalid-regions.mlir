// RUN: %diagnose | filecheck %s

func.func @f(%x: tensor<4xf64>, %y: tensor<3xf64>, %n: i64) {
  // CHECK: error: ops.fori_loop{{.*}}the carries must keep their types, but float64[4] became float64[3]
  %0 = ops.fori_loop %n, %n, %x : (i64, i64, tensor<4xf64>) -> tensor<4xf64> {
  ^bb0(%i: i64, %carry: tensor<4xf64>):
    ops.yield %y : (tensor<3xf64>) -> ()
  }
  func.return
}

// -----

func.func @f(%x: tensor<4xf64>, %n: i64) {
  // CHECK: error: ops.fori_loop{{.*}}expected a region
  %0 = ops.fori_loop %n, %n, %x : (i64, i64, tensor<4xf64>) -> tensor<4xf64> {
  ^bb0(%carry: tensor<4xf64>):
    ops.yield %carry : (tensor<4xf64>) -> ()
  }
  func.return
}

// -----

func.func @f(%x: tensor<4xf64>) {
  // CHECK: error: ops.scan{{.*}}expected sequences with an axis to scan over, or a length
  %0 = ops.scan %x {carries = 1} : tensor<4xf64> {
  ^bb0(%carry: tensor<4xf64>):
    ops.yield %carry : (tensor<4xf64>) -> ()
  }
  func.return
}

// -----

func.func @f(%x: tensor<4xi1>) {
  // CHECK: error: ops.while_loop{{.*}}expected one scalar as the condition
  %0 = ops.while_loop %x : tensor<4xi1> {
  ^bb0(%tested: tensor<4xi1>):
    ops.yield %tested : (tensor<4xi1>) -> ()
  } {
  ^bb0(%carry: tensor<4xi1>):
    ops.yield %carry : (tensor<4xi1>) -> ()
  }
  func.return
}

// -----

func.func @f(%flag: i1, %x: tensor<4xf64>) {
  // CHECK: error: ops.cond{{.*}}expected 2 regions
  %0 = ops.cond %flag, %x : (i1, tensor<4xf64>) -> tensor<4xf64> {
  ^bb0(%a: tensor<4xf64>):
    ops.yield %a : (tensor<4xf64>) -> ()
  }
  func.return
}

// -----

func.func @f(%a: tensor<4x4xf64>, %b: tensor<4xf64>, %rtol: f64) {
  // CHECK: error: ops.solve{{.*}}expected a name in limits for each operand after the second
  %0 = ops.solve %a, %b, %rtol {method = "cg"} : (tensor<4x4xf64>, tensor<4xf64>, f64) -> tensor<4xf64>
  func.return
}

// -----

func.func @f(%flag: tensor<i1>, %x: tensor<4xf64>) {
  // CHECK: error: prim.while{{.*}}expected a region that yields bool[], float64[4]
  %0 = prim.while %flag, %x : (tensor<i1>, tensor<4xf64>) -> tensor<4xf64> {
  ^bb0(%carry: tensor<4xf64>):
    prim.yield %carry : (tensor<4xf64>) -> ()
  }
  func.return
}

// -----

func.func @f(%x: tensor<4xf64>) {
  // CHECK: error: prim.scan{{.*}}expected sequences of that length
  %0 = prim.scan %x {carries = 0, shape = [3], reverse = false} : (tensor<4xf64>) -> tensor<3xf64> {
  ^bb0(%i: i64, %row: tensor<f64>):
    prim.yield %row : (tensor<f64>) -> ()
  }
  func.return
}
