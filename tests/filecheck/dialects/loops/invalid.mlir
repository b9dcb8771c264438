// RUN: %diagnose | filecheck %s

builtin.module attributes {loops.target = "avx2"} {
  func.func @f(%b: memref<?xf32>) {
    // CHECK: error: loops.load: Expected 2 or 3 operands
    %0 = loops.load %b : (memref<?xf32>) -> f32
    func.return
  }
}

// -----

builtin.module attributes {loops.target = "avx2"} {
  func.func @f(%x: f32) {
    // CHECK: error: loops.swap: attribute 'distance' expected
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

// -----

builtin.module attributes {loops.target = "avx2"} {
  func.func @f(%x: f32, %i: i64) {
    // CHECK: error: loops.load: operand 'buffer' {{.*}} expected a buffer, such as memref<?xf32>, got f32
    %0 = loops.load %x, %i : (f32, i64) -> f32
    func.return
  }
}

// -----

builtin.module attributes {loops.target = "avx2"} {
  func.func @f(%b: memref<?xf32>, %i: i64) {
    // CHECK: error: loops.load: the result is f32, not f64
    %0 = loops.load %b, %i : (memref<?xf32>, i64) -> f64
    func.return
  }
}

// -----

builtin.module attributes {loops.target = "avx2"} {
  func.func @f(%b: memref<?xcomplex<f32>>, %i: i64, %x: f32) {
    // CHECK: error: loops.store: memref<?xcomplex<f32>> takes f32, f32 and perhaps a mask, not f32
    loops.store %b, %i, %x : (memref<?xcomplex<f32>>, i64, f32) -> ()
    func.return
  }
}

// -----

builtin.module attributes {loops.target = "avx2"} {
  func.func @f(%n: i64) attributes {loops.signature = () -> ()} {
    // CHECK: error: loops.launch: there is no kernel @nowhere
    loops.launch %n, %n {kernel = @nowhere} : (i64, i64) -> ()
    func.return
  }
}

// -----

builtin.module attributes {loops.target = "avx2"} {
  func.func @f(%n: i64) attributes {loops.signature = () -> ()} {
    // CHECK: error: loops.launch: @k is (i64, i64) -> (), but its task, thread and these make (i64, i64, i64) -> ()
    loops.launch %n, %n, %n {kernel = @k} : (i64, i64, i64) -> ()
    func.return
  }
  func.func private @k(%task: i64, %thread: i64) {
    func.return
  }
}

// -----

builtin.module attributes {loops.target = "avx2"} {
  func.func @f(%n: i64) {
    // CHECK: error: loops.allocate: it belongs in a host program
    %0 = loops.allocate %n : (i64) -> memref<?xf32>
    func.return
  }
}

// -----

builtin.module attributes {loops.target = "avx2"} {
  func.func @f(%x: f32) {
    // CHECK: error: loops.swap: expected a loops.lanes around it
    %0 = loops.swap %x {distance = 1} : f32
    func.return
  }
}

// -----

builtin.module attributes {loops.target = "avx2"} {
  func.func @f(%n: i64) attributes {loops.signature = () -> ()} {
    // CHECK: error: loops.fail: expected a detail for each {}
    loops.fail %n {error = "ValueError", message = "no", where = ""} : (i64) -> ()
    func.return
  }
}
