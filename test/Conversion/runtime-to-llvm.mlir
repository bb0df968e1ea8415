// RUN: dyn-opt %s --split-input-file --verify-diagnostics --dyn-convert-runtime-to-llvm | FileCheck %s

// CHECK-LABEL: llvm.func @check(
//  CHECK-SAME:     %[[HOLDS:.+]]: i1
//       CHECK:   llvm.cond_br %[[HOLDS]], ^{{.+}}, ^[[FAILS:.+]]
//       CHECK: ^[[FAILS]]:
//       CHECK:   llvm.call @dynrt_fail
//  CHECK-NEXT:   llvm.unreachable
func.func @check(%holds: i1, %n: index) {
  dynrt.check %holds, "n is {}"(%n)
  return
}

// -----

// CHECK-LABEL: llvm.func @polls_share_a_counter(
//       CHECK:   %[[COUNTER:.+]] = llvm.alloca
//       CHECK:   llvm.load %[[COUNTER]]
//       CHECK:   llvm.cond_br
//       CHECK:   llvm.call @dynrt_poll
//       CHECK:   llvm.load %[[COUNTER]]
func.func @polls_share_a_counter() {
  dynrt.poll
  dynrt.poll
  return
}

// -----

func.func private @kernel(%result: memref<?xf32>, %part: index, %parts: index) attributes {dynrt.kernel} {
  return
}

// CHECK-LABEL: llvm.func @only_a_launch_without_destination_allocates(
//       CHECK:   llvm.call @dynrt_allocate
//       CHECK:   llvm.call @dynrt_launch
//   CHECK-NOT:   llvm.call @dynrt_allocate
//       CHECK:   llvm.call @dynrt_launch
//       CHECK:   llvm.call @dynrt_release
func.func @only_a_launch_without_destination_allocates(%n: index) {
  %0 = dynrt.launch @kernel() [%n] work %n : () -> tensor<?xf32>
  %1 = dynrt.launch @kernel() [%n] work %n into(%0 : tensor<?xf32>) : () -> tensor<?xf32>
  dynrt.release %1 : tensor<?xf32>
  return
}

// -----

// expected-error @+1 {{tensors of type 'tensor<2xi7>' are not supported}}
func.func @odd_element_type(%x: tensor<2xi7>) {
  return
}
