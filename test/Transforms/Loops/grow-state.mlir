// RUN: dyn-opt %s --dyn-grow-state --cse | FileCheck %s

!cache = tensor<2x?x4xf32>
!row = tensor<2x1x4xf32>

// CHECK-LABEL: func.func @kernels_read_a_view(
//  CHECK-SAME:     %[[INPUT:[^:]+]]: index, %[[X:[^:]+]]: tensor
//       CHECK:   %[[OLD:.+]]:2 = dynrt.call "input_store"(%[[INPUT]], %[[AXIS:.+]]) :
//       CHECK:   %[[LENGTH:.+]] = tensor.dim %[[OLD]]#1
//       CHECK:   dynrt.check {{.+}} is above the limit
//       CHECK:   %[[NEW:.+]] = dynrt.call "store_append"(%[[OLD]]#0, %[[AXIS]], %[[LENGTH]], %[[X]], %[[LONGER:.+]], %[[INPUT]])
//       CHECK:   %[[STORE:.+]] = dynrt.view %[[NEW]]
//       CHECK:   %[[VIEW:.+]]:2 = dyn.dynamic_split %[[STORE]] axis 1 sizes [%[[LONGER]],
//       CHECK:   dyn.tanh %[[VIEW]]#0
//       CHECK:   %[[DENSE:.+]] = dynrt.call "store_compact"(%[[STORE]], %[[AXIS]], %[[LONGER]])
//       CHECK:   %[[SHAPED:.+]] = dynrt.view %[[DENSE]]
//       CHECK:   dyn.reshape %[[SHAPED]]
//       CHECK:   dynrt.call "output_store"(%[[STORE]], %[[AXIS]], %[[LONGER]])
func.func @kernels_read_a_view(%input: index, %x: !row) -> (!cache, tensor<?xf32>) {
  %past = dynrt.call "input_tensor"(%input) : (index) -> !cache
  %present = dyn.concat %past, %x axis 1 : !cache, !row -> !cache
  %read = dyn.tanh %present : !cache -> !cache
  %flat = dyn.reshape %present to [-1] : !cache -> tensor<?xf32>
  dynrt.call "output_tensor"(%present) {consumed = 1 : i32} : (!cache) -> ()
  return %read, %flat : !cache, tensor<?xf32>
}

// CHECK-LABEL: func.func @branches_yield_a_length(
//       CHECK:   dynrt.check %{{.+}}, "does not fit"
//       CHECK:   %[[BOTH:.+]]:2 = scf.if %{{.+}} -> (tensor<2x?x4xf32>, index)
//       CHECK:     dynrt.call "store_append"
//       CHECK:   } else {
//       CHECK:     %[[OTHER:.+]] = dyn.tanh
//       CHECK:     %[[LENGTH:.+]] = tensor.dim %[[OTHER]]
//       CHECK:     scf.yield %[[OTHER]], %[[LENGTH]]
//       CHECK:   dynrt.call "output_store"(%[[BOTH]]#0, %{{.+}}, %[[BOTH]]#1)
func.func @branches_yield_a_length(%input: index, %x: !row, %fits: i1, %appends: i1) {
  %past = dynrt.call "input_tensor"(%input) : (index) -> !cache
  %checked = dyn.require %past, %fits, "does not fit"() : !cache -> !cache
  %present = scf.if %appends -> !cache {
    %grown = dyn.concat %checked, %x axis 1 : !cache, !row -> !cache
    scf.yield %grown : !cache
  } else {
    %other = dyn.tanh %checked : !cache -> !cache
    scf.yield %other : !cache
  }
  dynrt.call "output_tensor"(%present) {consumed = 1 : i32} : (!cache) -> ()
  return
}

// CHECK-LABEL: func.func @only_what_is_appended_and_returned(
//   CHECK-NOT:   store
func.func @only_what_is_appended_and_returned(%input: index, %x: !row) {
  %past = dynrt.call "input_tensor"(%input) : (index) -> !cache
  %prepended = dyn.concat %x, %past axis 1 : !row, !cache -> !cache
  %appended = dyn.concat %past, %x axis 1 : !cache, !row -> !cache
  %changed = dyn.tanh %appended : !cache -> !cache
  dynrt.call "output_tensor"(%prepended) {consumed = 1 : i32} : (!cache) -> ()
  dynrt.call "output_tensor"(%changed) {consumed = 1 : i32} : (!cache) -> ()
  return
}
