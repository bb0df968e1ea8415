// RUN: dyn-opt %s --split-input-file --dyn-dynamic-to-static | FileCheck %s

// Making the topk static frees the reshape, whose target is the topk's shape.
// CHECK-LABEL: func.func @one_op_frees_the_next(
//  CHECK-SAME:     -> tensor<?x?xf32>
//   CHECK-NOT:   dyn.dynamic_
//       CHECK:   %[[R:.+]] = dyn.reshape %{{.+}} to [2, 3] : tensor<6xf32> -> tensor<2x3xf32>
//       CHECK:   %[[CAST:.+]] = tensor.cast %[[R]]
//       CHECK:   return %[[CAST]]
func.func @one_op_frees_the_next(%x: tensor<2x9xf32>, %y: tensor<6xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = dyn.constant dense<1> : tensor<i64>
  %two = dyn.constant dense<2> : tensor<i64>
  %sum = dyn.add %one, %two : tensor<i64>, tensor<i64> -> tensor<i64>
  %read = tensor.extract %sum[] : tensor<i64>
  %k = arith.index_cast %read : i64 to index
  %v, %i = dyn.dynamic_topk %x, %k axis 1 : tensor<2x9xf32> -> tensor<?x?xf32>, tensor<?x?xi64>
  %rows = tensor.dim %v, %c0 : tensor<?x?xf32>
  %columns = tensor.dim %v, %c1 : tensor<?x?xf32>
  %r = dyn.dynamic_reshape %y to [%rows, %columns] : tensor<6xf32> -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: func.func @constant_k_on_dynamic_axis(
//       CHECK:   dyn.topk %{{.+}} k 3 axis 0 : tensor<?xf32> -> tensor<3xf32>, tensor<3xi64>
func.func @constant_k_on_dynamic_axis(%x: tensor<?xf32>) -> tensor<?xf32> {
  %k = arith.constant 3 : index
  %v, %i = dyn.dynamic_topk %x, %k axis 0 : tensor<?xf32> -> tensor<?xf32>, tensor<?xi64>
  return %v : tensor<?xf32>
}

// -----

// CHECK-LABEL: func.func @partly_constant_sizes_refine_the_type(
//       CHECK:   dyn.dynamic_reshape {{.*}} -> tensor<?x4xf32>
func.func @partly_constant_sizes_refine_the_type(%x: tensor<?xf32>, %n: index) -> tensor<?x?xf32> {
  %c4 = arith.constant 4 : index
  %r = dyn.dynamic_reshape %x to [%n, %c4] : tensor<?xf32> -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: func.func @product_of_a_shape_becomes_scalar(
//   CHECK-NOT:   dyn.reduce
//       CHECK:   arith.muli
func.func @product_of_a_shape_becomes_scalar(%m: i64, %n: i64) -> tensor<i64> {
  %shape = tensor.from_elements %m, %n : tensor<2xi64>
  %count = dyn.reduce prod %shape axes [0] : tensor<2xi64> -> tensor<i64>
  return %count : tensor<i64>
}

// -----

// CHECK-LABEL: func.func @data_stays_in_tensors(
//       CHECK:   dyn.add
//       CHECK:   dyn.reduce
func.func @data_stays_in_tensors(%x: tensor<4xf32>) -> tensor<f32> {
  %twice = dyn.add %x, %x : tensor<4xf32>, tensor<4xf32> -> tensor<4xf32>
  %sum = dyn.reduce sum %twice axes [0] : tensor<4xf32> -> tensor<f32>
  return %sum : tensor<f32>
}

// -----

// The static op would not verify, but the branch may never be taken.
// CHECK-LABEL: func.func @certain_failure_stays(
//       CHECK:   dyn.dynamic_topk {{.*}} : tensor<2xf32> -> tensor<?xf32>
//       CHECK:   dyn.add {{.*}} : tensor<?xf32>, tensor<?xf32>
func.func @certain_failure_stays(%x: tensor<2xf32>, %y: tensor<3xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %k = arith.constant 3 : index
  %v, %i = dyn.dynamic_topk %x, %k axis 0 : tensor<2xf32> -> tensor<?xf32>, tensor<?xi64>
  %a = tensor.cast %x : tensor<2xf32> to tensor<?xf32>
  %b = tensor.cast %y : tensor<3xf32> to tensor<?xf32>
  %sum = dyn.add %a, %b : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32>
  return %v, %sum : tensor<?xf32>, tensor<?xf32>
}
