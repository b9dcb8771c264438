// RUN: %diagnose | filecheck %s

builtin.module attributes {loops.target = "avx2"} {
  func.func @f(%b: memref<?xf32>) {
    // CHECK: error: loops.load: expected at least 2 operands
    %0 = loops.load %b : (memref<?xf32>) -> f32
    func.return
  }
}

// -----

builtin.module attributes {loops.target = "avx2"} {
  func.func @f(%x: f32) {
    // CHECK: error: loops.swap: the attribute 'distance' is missing
    %0 = loops.swap %x : f32
    func.return
  }
}

// -----

builtin.module attributes {loops.target = "avx2"} {
  func.func @f() {
    // CHECK: error: arith.constant: i128 is not a supported element type
    %0 = arith.constant 0 : i128
    func.return
  }
}

// -----

builtin.module attributes {loops.target = "avx2"} {
  func.func @f(%x: f32) {
    // CHECK: error: loops.swap: 'distance' is a power of two
    %0 = loops.swap %x {distance = 3} : f32
    func.return
  }
}

// -----

func.func @f() {
  // CHECK: error: loops.threads: its module needs the attribute loops.target
  %0 = loops.threads : i64
  func.return
}
