// RUN: %roundtrip | filecheck %s

// CHECK: builtin.module attributes {loops.target = "avx2"}
builtin.module attributes {loops.target = "avx2"} {
  // CHECK: loops.allocate %n : (i64) -> memref<?xf32>
  // CHECK: loops.launch %one, %n, %x, %y {kernel = @swap_pairs}
  func.func @main(%x: memref<?xf32>, %n: i64) -> (memref<?xf32>, i64) attributes {loops.signature = (tensor<8xf32>) -> tensor<8xf32>} {
    %one = arith.constant 1 : i64
    %y = loops.allocate %n : (i64) -> memref<?xf32>
    loops.launch %one, %n, %x, %y {kernel = @swap_pairs} : (i64, i64, memref<?xf32>, memref<?xf32>) -> ()
    func.return %y, %n : memref<?xf32>, i64
  }

  // CHECK: loops.lanes {width = 8} : () -> () {
  // CHECK-NEXT: ^bb0(%lane: i64):
  // CHECK-NEXT: loops.load %x, %lane : (memref<?xf32>, i64) -> f32
  // CHECK-NEXT: loops.swap %own {distance = 1} : f32
  // CHECK-NEXT: loops.store %y, %lane, %other
  func.func private @swap_pairs(%task: i64, %thread: i64, %x: memref<?xf32>, %y: memref<?xf32>) {
    loops.lanes {width = 8} : () -> () {
    ^bb0(%lane: i64):
      %own = loops.load %x, %lane : (memref<?xf32>, i64) -> f32
      %other = loops.swap %own {distance = 1} : f32
      loops.store %y, %lane, %other : (memref<?xf32>, i64, f32) -> ()
    }
    func.return
  }
}
