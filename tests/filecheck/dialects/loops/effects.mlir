// RUN: opsdialect-opt %s -p dce,cse | filecheck %s

builtin.module attributes {loops.target = "avx2"} {
  // CHECK-LABEL: @checks_launches_and_allocations_stay
  // CHECK: loops.fail
  // CHECK-COUNT-2: loops.allocate
  // CHECK-COUNT-2: loops.launch
  // CHECK-COUNT-2: loops.free
  func.func @checks_launches_and_allocations_stay(%n: i64, %is_bad: i1) attributes {loops.signature = () -> ()} {
    scf.if %is_bad {
      loops.fail {error = "ValueError", message = "bad", where = ""} : () -> ()
    }
    %a = loops.allocate %n : (i64) -> memref<?xf32>
    %b = loops.allocate %n : (i64) -> memref<?xf32>
    loops.launch %n, %n, %a, %b {kernel = @loads_merge_but_not_across_a_store} : (i64, i64, memref<?xf32>, memref<?xf32>) -> ()
    loops.launch %n, %n, %a, %b {kernel = @loads_merge_but_not_across_a_store} : (i64, i64, memref<?xf32>, memref<?xf32>) -> ()
    loops.free %a : (memref<?xf32>) -> ()
    loops.free %b : (memref<?xf32>) -> ()
    func.return
  }

  // CHECK-LABEL: func.func private @loads_merge_but_not_across_a_store
  // CHECK-NEXT: loops.lanes
  // CHECK-NEXT: ^bb0
  // CHECK-NEXT: %first = loops.load %a, %lane
  // CHECK-NEXT: %sum = arith.addf %first, %first
  // CHECK-NEXT: loops.store %a, %lane, %sum
  // CHECK-NEXT: %after = loops.load %a, %lane
  // CHECK-NEXT: loops.store %b, %lane, %after
  func.func private @loads_merge_but_not_across_a_store(%task: i64, %thread: i64, %a: memref<?xf32>, %b: memref<?xf32>) {
    loops.lanes {width = 8} : () -> () {
    ^bb0(%lane: i64):
      %unused = loops.load %b, %lane : (memref<?xf32>, i64) -> f32
      %first = loops.load %a, %lane : (memref<?xf32>, i64) -> f32
      %second = loops.load %a, %lane : (memref<?xf32>, i64) -> f32
      %sum = arith.addf %first, %second : f32
      loops.store %a, %lane, %sum : (memref<?xf32>, i64, f32) -> ()
      %after = loops.load %a, %lane : (memref<?xf32>, i64) -> f32
      loops.store %b, %lane, %after : (memref<?xf32>, i64, f32) -> ()
    }
    func.return
  }
}
