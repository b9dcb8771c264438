// RUN: opsdialect-opt %s -p ops-decompose,prim-simplify | filecheck %s

#CSR = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>
!S = tensor<300x200xf32, #CSR>

// CHECK-LABEL: @a_sum_on_one_pattern_needs_no_union
// CHECK-NOT: prim.union
// CHECK: func.return
func.func @a_sum_on_one_pattern_needs_no_union(%a: !S) -> !S {
  %0 = ops.sin %a : !S
  %1 = ops.add %a, %0 : !S
  func.return %1 : !S
}

// CHECK-LABEL: @a_product_lies_on_the_intersection
// CHECK: %[[PATTERN:.*]] = prim.intersection
// CHECK: prim.assemble %[[PATTERN]]
func.func @a_product_lies_on_the_intersection(%a: !S, %b: !S) -> !S {
  %0 = ops.multiply %a, %b : !S
  func.return %0 : !S
}

// CHECK-LABEL: @two_transposes_cancel
// CHECK-NOT: {{prim.permuted|prim.remap}}
// CHECK: func.return
func.func @two_transposes_cancel(%a: !S) -> !S {
  %0 = ops.transpose %a : (!S) -> tensor<200x300xf32, #CSR>
  %1 = ops.transpose %0 : (tensor<200x300xf32, #CSR>) -> !S
  func.return %1 : !S
}
