// RUN: dyn-opt %s --dyn-defer-softmax --dyn-clean-up | FileCheck %s

!scores = tensor<?x?xf32>

// CHECK-LABEL: func.func @the_division_follows_the_product(
//       CHECK:   %[[POWERS:.+]] = dyn.exp
//       CHECK:   %[[SUMS:.+]] = dyn.max
//       CHECK:   %[[TOTALS:.+]] = dyn.matmul %[[POWERS]],
//       CHECK:   dyn.div %[[TOTALS]], %[[SUMS]]
func.func @the_division_follows_the_product(%x: !scores, %v: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %0 = dyn.reduce max %x axes [1] : !scores -> tensor<?xf32>
  %1 = dyn.unsqueeze %0 axes [1] : tensor<?xf32> -> tensor<?x1xf32>
  %2 = dyn.sub %x, %1 : !scores, tensor<?x1xf32> -> !scores
  %3 = dyn.exp %2 : !scores -> !scores
  %4 = dyn.reduce sum %3 axes [1] : !scores -> tensor<?xf32>
  %5 = dyn.unsqueeze %4 axes [1] : tensor<?xf32> -> tensor<?x1xf32>
  %6 = dyn.div %3, %5 : !scores, tensor<?x1xf32> -> !scores
  %7 = dyn.matmul %6, %v : !scores, tensor<?x8xf32> -> tensor<?x8xf32>
  return %7 : tensor<?x8xf32>
}

// CHECK-LABEL: func.func @unbounded_powers_might_overflow(
//       CHECK:   dyn.div
//       CHECK:   dyn.matmul
func.func @unbounded_powers_might_overflow(%x: !scores, %v: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %3 = dyn.exp %x : !scores -> !scores
  %4 = dyn.reduce sum %3 axes [1] : !scores -> tensor<?xf32>
  %5 = dyn.unsqueeze %4 axes [1] : tensor<?xf32> -> tensor<?x1xf32>
  %6 = dyn.div %3, %5 : !scores, tensor<?x1xf32> -> !scores
  %7 = dyn.matmul %6, %v : !scores, tensor<?x8xf32> -> tensor<?x8xf32>
  return %7 : tensor<?x8xf32>
}
