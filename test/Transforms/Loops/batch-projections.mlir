// RUN: dyn-opt %s --dyn-batch-projections=chunk-elements=64 --canonicalize | FileCheck %s

!state = tensor<2x4xf32>

// CHECK-LABEL: func.func @input_projection(
//  CHECK-SAME:     %[[X:[^:]+]]: tensor<?x2x3xf32>, %[[W:[^:]+]]: tensor<3x4xf32>, %[[R:[^:]+]]: tensor<4x4xf32>
//       CHECK:   %[[EIGHT:.+]] = arith.constant 8 : index
//       CHECK:   scf.for %[[CHUNK:[^ ]+]] =
//       CHECK:     %[[FIRST:.+]] = arith.muli %[[CHUNK]], %[[EIGHT]]
//       CHECK:     %[[STEPS:.+]] = dyn.dynamic_arange from %[[FIRST]]
//       CHECK:     %[[INPUTS:.+]] = dyn.gather %[[X]][%[[STEPS]]]
//       CHECK:     %[[ALL:.+]] = dyn.matmul %[[INPUTS]], %[[W]] {{.+}} -> tensor<?x2x4xf32>
//       CHECK:     scf.for %{{.+}} = %[[FIRST]] to {{.+}} iter_args(%[[H:.+]] =
//       CHECK:       dyn.gather %[[ALL]]
//  CHECK-NEXT:       dyn.matmul %[[H]], %[[R]]
func.func @input_projection(%x: tensor<?x2x3xf32>, %w: tensor<3x4xf32>, %r: tensor<4x4xf32>, %start: !state, %n: index) -> !state {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.for %i = %c0 to %n step %c1 iter_args(%h = %start) -> !state {
    %step = arith.index_cast %i : index to i64
    %at = tensor.from_elements %step : tensor<i64>
    %row = dyn.gather %x[%at] axis 0 : tensor<?x2x3xf32>, tensor<i64> -> tensor<2x3xf32>
    %input = dyn.matmul %row, %w : tensor<2x3xf32>, tensor<3x4xf32> -> !state
    %memory = dyn.matmul %h, %r : !state, tensor<4x4xf32> -> !state
    %next = dyn.add %input, %memory : !state, !state -> !state
    scf.yield %next : !state
  }
  return %0 : !state
}

// CHECK-LABEL: func.func @weights_change(
//   CHECK-NOT:   dyn.dynamic_arange
func.func @weights_change(%x: tensor<?x2x2xf32>, %start: !state, %n: index) -> !state {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.for %i = %c0 to %n step %c1 iter_args(%h = %start) -> !state {
    %step = arith.index_cast %i : index to i64
    %at = tensor.from_elements %step : tensor<i64>
    %row = dyn.gather %x[%at] axis 0 : tensor<?x2x2xf32>, tensor<i64> -> tensor<2x2xf32>
    %next = dyn.matmul %row, %h : tensor<2x2xf32>, !state -> !state
    scf.yield %next : !state
  }
  return %0 : !state
}

// CHECK-LABEL: func.func @input_and_state_are_concatenated(
//       CHECK:   %[[W:.+]] = dyn.slice %{{.+}} axes [0] from [0] to [3]
//       CHECK:   %[[R:.+]] = dyn.slice %{{.+}} axes [0] from [3] to [7]
//       CHECK:   scf.for
//       CHECK:     dyn.matmul %{{.+}}, %[[W]] {{.+}} -> tensor<?x2x4xf32>
//       CHECK:     scf.for {{.+}} iter_args(%[[H:.+]] =
//   CHECK-NOT:       dyn.concat
//       CHECK:       dyn.matmul %[[H]], %[[R]]
func.func @input_and_state_are_concatenated(%x: tensor<?x2x3xf32>, %w: tensor<7x4xf32>, %start: !state, %n: index) -> !state {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.for %i = %c0 to %n step %c1 iter_args(%h = %start) -> !state {
    %step = arith.index_cast %i : index to i64
    %at = tensor.from_elements %step : tensor<i64>
    %row = dyn.gather %x[%at] axis 0 : tensor<?x2x3xf32>, tensor<i64> -> tensor<2x3xf32>
    %both = dyn.concat %row, %h axis 1 : tensor<2x3xf32>, !state -> tensor<2x7xf32>
    %next = dyn.matmul %both, %w : tensor<2x7xf32>, tensor<7x4xf32> -> !state
    scf.yield %next : !state
  }
  return %0 : !state
}
