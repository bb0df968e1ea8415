// RUN: dyn-opt %s --dyn-merge-equal-ops | FileCheck %s --implicit-check-not=dyn.class

// The first two regions are equal once the sums that they use are merged.
// CHECK-LABEL: func.func @regions(
//       CHECK:   %[[SUM:.+]] = arith.addi
//  CHECK-NEXT:   %[[SAME:.+]] = tensor.generate
//       CHECK:     arith.muli %{{.+}}, %[[SUM]]
//       CHECK:   %[[OTHER:.+]] = tensor.generate
//   CHECK-NOT:   tensor.generate
//       CHECK:   return %[[SAME]], %[[SAME]], %[[OTHER]]
func.func @regions(%a: index, %b: index) -> (tensor<4xindex>, tensor<4xindex>, tensor<4xindex>) {
  %sum = arith.addi %a, %b : index
  %swapped = arith.addi %b, %a : index
  %0 = tensor.generate {
  ^element(%i: index):
    %x = arith.muli %i, %sum : index
    %y = arith.maxsi %x, %x : index
    tensor.yield %y : index
  } : tensor<4xindex>
  %1 = tensor.generate {
  ^element(%i: index):
    %x = arith.muli %i, %swapped : index
    %y = arith.maxsi %x, %x : index
    tensor.yield %y : index
  } : tensor<4xindex>
  %2 = tensor.generate {
  ^element(%i: index):
    %x = arith.muli %i, %a : index
    %y = arith.maxsi %x, %x : index
    tensor.yield %y : index
  } : tensor<4xindex>
  return %0, %1, %2 : tensor<4xindex>, tensor<4xindex>, tensor<4xindex>
}
