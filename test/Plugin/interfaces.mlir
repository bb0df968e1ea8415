// Our analysis asks upstream's interfaces, and our ops answer them.
// RUN: mlir-opt %s %load_plugin --pass-pipeline='builtin.module(dyn-explain-shapes)' \
// RUN:   -o /dev/null | FileCheck %s --check-prefix=REIFIED
// RUN: mlir-opt %s %load_plugin --pass-pipeline='builtin.module(func.func(test-affine-reify-value-bounds))' \
// RUN:   --verify-diagnostics | FileCheck %s

// REIFIED-LABEL: @an_op_that_reifies_its_shapes
//  REIFIED-NEXT:   result0, axis 0: arg0 + 1
func.func @an_op_that_reifies_its_shapes(%n: index) -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %size = arith.addi %n, %c1 : index
  %0 = bufferization.alloc_tensor(%size) : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @value_bounds(
//   CHECK-DAG:   %[[SUM:.+]] = affine.apply
//   CHECK-DAG:   %[[ABOVE:.+]] = arith.constant 8 : index
//       CHECK:   return %[[SUM]], %[[ABOVE]]
func.func @value_bounds(%x: tensor<?xf32>, %y: tensor<3xf32>, %mask: tensor<7xi1>) -> (index, index) {
  %joined = dyn.concat %x, %y axis 0 : tensor<?xf32>, tensor<3xf32> -> tensor<?xf32>
  %found = dyn.nonzero %mask : tensor<7xi1> -> tensor<1x?xi64>
  %0 = "test.reify_bound"(%joined) {dim = 0} : (tensor<?xf32>) -> index
  %1 = "test.reify_bound"(%found) {dim = 1, type = "UB", constant} : (tensor<1x?xi64>) -> index
  return %0, %1 : index, index
}
